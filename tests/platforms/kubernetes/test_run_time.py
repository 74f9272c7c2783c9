"""Sandbox pods that no file declares."""

import base64
from pathlib import Path

import pytest
import yaml

import analyzer
from tests.support.manifests import binding, deployment, gains, grant, namespace, obj, pod, rule, said, spec, write

DB = pod("shop/db", {"image": "postgres:17", "ports": [{"containerPort": 5432}]})
MAY_CREATE = grant("lab", rule("create", "pods"), to="lab/portal")
NOTEBOOK = "quay.io/jupyter/base-notebook"

pytestmark = pytest.mark.usefixtures("repo")


def sandboxes():
    return [node.name for node in analyzer.scan().sandboxes]


def policy(name, labels, egress=()):
    fields = {"podSelector": {"matchLabels": labels}, "policyTypes": ["Egress"], "egress": list(egress)}
    return obj("networking.k8s.io/v1", "NetworkPolicy", f"lab/{name}", spec=fields)


def portal(container=None, volumes=(), **variables):
    env = [{"name": name, "value": value} for name, value in variables.items()]
    return deployment("lab/portal", {"env": env, **(container or {})}, serviceAccountName="portal", volumes=[*volumes])


def configured(name, text, **container):
    files = [{"name": "config", "configMap": {"name": "config"}}]
    return [portal(container, files), obj("v1", "ConfigMap", "lab/config", data={name: text})]


@pytest.mark.parametrize(("egress", "reached"), [([{"to": [{"namespaceSelector": {}}]}], {"db": "reach"}), ([], {})])
def test_a_policy_that_selects_no_pod_stands_for_its_pods(egress, reached):
    write(DB, policy("users", {"component": "singleuser-server"}, egress))
    assert sandboxes() == ["users"]
    assert gains("network", "singleuser-server") == reached
    assert not any(finding.rule.id.startswith("posture") for finding in analyzer.scan().findings)


def open_to_all(**labels):
    return {"endpointSelector": {"matchLabels": labels}, "egress": [{"toEntities": ["all"]}]}


def test_each_of_a_policys_several_specs_may_stand_for_pods():
    write(DB, obj("cilium.io/v2", "CiliumNetworkPolicy", "lab/egress", specs=[open_to_all(app="sandbox")]))
    assert gains("network", "sandbox")["db"] == "reach"


def test_a_policy_of_the_whole_cluster_may_stand_for_pods_in_a_sandbox_namespace():
    selected = open_to_all(app="cell", **{"k8s:io.kubernetes.pod.namespace": "lab"})
    marked = obj("v1", "Namespace", "lab")
    marked["metadata"]["labels"] = {"sandpath-zone": "sandbox"}
    write(DB, marked, obj("cilium.io/v2", "CiliumClusterwideNetworkPolicy", "egress", spec=selected))
    assert gains("network", "egress")["db"] == "reach"


@pytest.mark.parametrize(
    "unused",
    [
        policy("orders", {"app": "orders"}),
        policy("allow-from-sandbox", {"app": "orders"}),
        policy("sandbox", {"app": "sandbox-postgres"}),
        policy("workflow", {"app": "workflow"}),
        binding("backup", "cluster-admin", to="lab/backup"),
        binding("operator", "cluster-admin", to="lab/sandbox-operator"),
        binding("tests", "cluster-admin", to="lab/test-runner"),
        [portal(POSTGRES_IMAGE="postgres:17"), *MAY_CREATE],
        portal(NOTEBOOK_IMAGE=NOTEBOOK),
        [*configured("helperPod.yaml", yaml.safe_dump(pod("helper-pod"))), *MAY_CREATE],
    ],
)
def test_what_an_ordinary_application_leaves_unused_is_no_sandbox(unused):
    write(DB, unused)
    assert sandboxes() == []


def test_a_weak_word_needs_a_launcher_and_is_otherwise_a_blind_spot():
    unused = policy("executor", {"app": "executor"})
    write(unused)
    assert sandboxes() == []
    assert any("run_time_sandboxes" in message for message in said("warning"))
    write(unused, portal(), MAY_CREATE)
    assert sandboxes() == ["executor"]


def test_a_bound_account_that_no_pod_uses_stands_for_its_pods():
    write(DB, binding("ci", "cluster-admin", to="ci/ci-runner"))
    assert gains("identity", "Pod/ci/ci-runner")["admin"] == "control"


def test_signs_of_the_same_pods_make_one_sandbox():
    account = binding("lab/reader", "view", to="lab/sandbox")
    write(DB, portal(NOTEBOOK_IMAGE=NOTEBOOK), MAY_CREATE, account, policy("deny", {"role": "sandbox"}))
    assert sandboxes() == ["sandbox"]
    assert gains("network", "started-by/portal") == {}


@pytest.mark.parametrize(
    "launcher",
    [
        portal(SESSION_IMAGE=NOTEBOOK, SESSION_NAMESPACE="users", TEMPORAL_NAMESPACE="other"),
        portal({"args": ["--sandbox-image", "acme/python", "--namespace=users"]}),
        configured("config.toml", f'[spawner]\nimage = "{NOTEBOOK}"\nnamespace = "users"\n'),
        configured("config.yaml", "sandbox: {image: {repository: acme/python}, namespace: users}"),
    ],
)
def test_a_launchers_settings_place_its_sandboxes(launcher):
    write(launcher, MAY_CREATE)
    assert [node.names[-1] for node in analyzer.scan().sandboxes] == ["Pod/users/started-by/portal"]


def test_labels_in_a_mounted_secret_count():
    values = yaml.safe_dump({"singleuser": {"image": {"name": NOTEBOOK}, "extraLabels": {"db": "yes"}}})
    config = obj("v1", "Secret", "lab/config", data={"values.yaml": base64.b64encode(values.encode()).decode()})
    hub = portal(volumes=[{"name": "config", "secret": {"secretName": "config"}}])
    write(hub, config, MAY_CREATE)
    assert analyzer.scan().sandboxes[0].labels == {"db": "yes"}


@pytest.mark.parametrize(("privileged", "escape"), [(True, "control"), (False, None)])
def test_a_template_in_a_config_map_is_a_pod(privileged, escape):
    template = yaml.safe_dump({"spec": spec({"securityContext": {"privileged": privileged}})})
    write(configured("worker.yaml", "metadata:\n  name: {{ id }}\n" + template), MAY_CREATE)
    assert sandboxes() == ["config"]
    assert gains("escape", "started-by/portal").get("host") == escape


@pytest.mark.parametrize(("privileged", "escape"), [("true", "control"), ("false", None)])
def test_a_setting_makes_sandboxes_privileged(privileged, escape):
    write(portal(SANDBOX_IMAGE="acme/python", SANDBOX_PRIVILEGED=privileged), MAY_CREATE)
    assert gains("escape", "started-by/portal").get("host") == escape


@pytest.mark.parametrize(("label", "is_open"), [("job", False), ("other", True)])
def test_a_described_pod_is_checked(label, is_open):
    write(DB, policy("deny", {"app": "job"}))
    described = [{"name": "job", "namespace": "lab", "labels": {"app": label}}]
    Path("sandpath.yaml").write_text(yaml.safe_dump({"version": 1, "run_time_sandboxes": described}))
    assert sandboxes() == ["job"]
    assert ("db" in gains("network", "job")) == is_open


@pytest.mark.parametrize(("level", "count"), [(None, 1), ("baseline", 0)])
def test_a_launcher_of_pods_is_advised_pod_security_which_closes_the_path(level, count):
    write(portal({"image": "woodpeckerci/woodpecker-agent"}), MAY_CREATE, namespace("lab", level))
    fixes = [finding.fixes[0] for finding in analyzer.scan().findings if finding.rule.id == "host-escape"]
    assert ["Pod Security" in fix.advice for fix in fixes] == [True] * count


@pytest.mark.parametrize(("image", "count"), [(NOTEBOOK, 1), ("acme/report", 0)])
def test_a_template_written_as_text_in_the_values_of_an_unread_chart_is_a_pod(image, count):
    values = {"spawner": {"template": yaml.safe_dump({"spec": spec({"image": image})})}}
    chart = {"spec": {"chart": "portal", "sourceRef": {"kind": "HelmRepository", "name": "acme"}}}
    write(obj("helm.toolkit.fluxcd.io/v2", "HelmRelease", "lab/portal", spec={"chart": chart, "values": values}))
    assert sandboxes() == ["portal-spawner"] * count


def unread_templates():
    """The name of each template that was not read, and whether it keeps the scan from passing."""
    return {each.name: each.fails() for each in analyzer.scan().diagnostics if each.code == "unread-template"}


@pytest.mark.parametrize(
    ("name", "text", "unread"),
    [
        ("worker", f"spec:\n  containers:\n  - image: {NOTEBOOK}\n   name: [", {"worker": True}),
        ("report", "spec:\n  containers:\n  - image: acme/report\n   name: [", {"report": False}),
        ("settings.toml", f'image = "{NOTEBOOK}"\n[', {"settings.toml": True}),
        ("start.sh", "echo: no containers: here", {}),
    ],
)
def test_a_file_in_a_config_map_that_does_not_parse_is_a_blind_spot(name, text, unread):
    write(configured(name, text), MAY_CREATE)
    assert unread_templates() == unread


def test_a_template_in_the_values_of_an_unread_chart_that_does_not_parse_is_a_blind_spot():
    values = {"spawner": {"template": f"spec:\n  containers:\n  - image: {NOTEBOOK}\n   name: ["}}
    chart = {"spec": {"chart": "portal", "sourceRef": {"kind": "HelmRepository", "name": "acme"}}}
    write(obj("helm.toolkit.fluxcd.io/v2", "HelmRelease", "lab/portal", spec={"chart": chart, "values": values}))
    assert unread_templates() == {"template": True}


@pytest.mark.parametrize(("settings", "is_assumed"), [({}, True), ({"POD_LABELS": "role=sandbox"}, False)])
def test_labels_that_only_a_policy_tells_of_are_a_blind_spot(settings, is_assumed):
    write(DB, portal(NOTEBOOK_IMAGE=NOTEBOOK, **settings), MAY_CREATE, policy("deny", {"role": "sandbox"}))
    assert any("assumed to have the label `role`" in message for message in said("warning")) is is_assumed
