"""What stands for a release whose chart was not read: an opaque workload, or the objects of a summary."""

import json
from pathlib import Path

import pytest

import analyzer
from analyzer.model.diagnostics import Code
from tests.support.manifests import PASSWORD, binding, gains, obj, pod, rule, secret, write
from tests.support.scans import findings

ZONE = {"sandpath-zone": "sandbox"}
RUNNERS = "gha-runner-scale-set"
ADMIN = binding("admin", "cluster-admin", to="agents/deployer")
ROLE_ARN = {"eks.amazonaws.com/role-arn": "arn:aws:iam::111122223333:role/jobs"}


def release(name, chart, values=None, version="1.0.0", labels=None):
    source = {"chart": chart, "version": version, "sourceRef": {"kind": "HelmRepository", "name": "charts"}}
    spec = {"chart": {"spec": source}, "values": values or {}}
    return obj("helm.toolkit.fluxcd.io/v2", "HelmRelease", name, labels, spec=spec)


def egress(*rules, selector=None):
    spec = {"podSelector": selector or {}, "policyTypes": ["Egress"], "egress": list(rules)}
    return obj("networking.k8s.io/v1", "NetworkPolicy", "agents/egress", spec=spec)


def to(port=None, **labels):
    peer = {"namespaceSelector": {}, "podSelector": {"matchLabels": labels}}
    return {"to": [peer], "ports": [{"port": port}] if port else []}


def box(**container):
    return pod("agents/box", container, labels=ZONE)


def unread_charts():
    result = analyzer.scan()
    assert not result.unread(), result.diagnostics
    return [diagnostic for diagnostic in result.diagnostics if diagnostic.code is Code.UNREAD_CHART]


def sandboxes(**options):
    return {node.name for node in analyzer.scan(**options).sandboxes}


@pytest.fixture(autouse=True)
def _in_a_repository(repo):
    repo({})


@pytest.mark.parametrize(
    ("allowed", "severity"),
    [
        (to(6379), "high"),
        (to(**{"app.kubernetes.io/instance": "sessions"}), "high"),
        (to(role="primary"), "medium"),
        (to("tcp-redis"), "medium"),
        (to(443), "low"),
        (to(53), None),
        (to("dns-tcp"), None),
        (to(**{"app.kubernetes.io/instance": "other"}), None),
        (to(app="proxy"), None),
    ],
)
def test_a_route_to_the_release_of_a_store_is_a_path(allowed, severity):
    write(box(), egress(allowed), pod("tools/proxy", labels={"app": "proxy"}), release("shop/sessions", "redis"))
    assert findings() == ({("network-path", severity, "sessions")} if severity else set())


def test_a_rule_for_dns_is_no_route_to_a_release_in_production():
    write(box(), egress(to(53)), release("production/shop", "storefront"))
    assert findings() == set()
    write(box(), egress(to(8080)), release("production/shop", "storefront"))
    assert findings() == {("network-path", "high", "shop")}


def test_a_policy_that_the_values_turn_on_makes_the_route_possible():
    write(box(), egress(to()), release("shop/sessions", "redis", {"networkPolicy": {"enabled": True}}))
    assert gains("network")["sessions"] == "reach?"


def test_many_releases_behind_one_rule_are_one_finding():
    tools = [release(f"tools/{chart}", chart) for chart in ("metrics-server", "redis-operator", "postgres-exporter")]
    write(box(), egress(to()), tools, [release(f"team-{number}/cache", "redis") for number in range(20)])
    [finding] = [finding for finding in analyzer.scan().findings if finding.paths[0].via == "network"]
    assert [path.target.name for path in finding.paths] == ["cache"] * 20


@pytest.mark.parametrize(
    ("given", "found"),
    [
        (release("agents/jobs", "worker"), set()),
        (release("agents/jobs", "worker", labels=ZONE), {"jobs"}),
        (release("agents/jobs", "worker", {"podLabels": ZONE}), {"jobs"}),
        (release("agents/jobs", "worker", {"cell": {"podLabels": ZONE}}), {"jobs-cell"}),
        (release("agents/jobs", "code-interpreter"), {"jobs"}),
        (release("agents/sandbox", "sandbox-controller"), set()),
        (release("agents/jobs", "worker", {"image": {"repository": "e2bdev/base", "tag": 1}}), {"jobs"}),
        (release("agents/jobs", "worker", {"cell": {"image": "e2bdev/base"}}), {"jobs-cell"}),
        (release("agents/jobs", "worker", {"cell": {"image": "e2bdev/base", "enabled": False}}), set()),
    ],
)
def test_a_release_is_labelled_or_recognised_as_a_sandbox(given, found):
    write(given)
    assert sandboxes() == found


@pytest.mark.parametrize("name", ["jobs", "agents/jobs"])
def test_a_release_that_is_named_has_no_weakness_that_no_value_asks_for(name):
    write(release("agents/jobs", "worker", {"securityContext": "odd", "volumes": [1], "hostPID": False}), egress())
    result = analyzer.scan(sandboxes=[name])
    assert ([node.name for node in result.sandboxes], result.findings, result.unread()) == (["jobs"], (), False)
    assert [spot.matters for spot in result.diagnostics if spot.fails()] == ["`jobs` runs in it or can take it over"]


@pytest.mark.parametrize(
    ("values", "via", "target", "access"),
    [
        ({"serviceAccount": {"create": False, "name": "deployer"}}, "identity", "admin", "control?"),
        ({"rbac": {"serviceAccountName": "deployer"}}, "identity", "admin", "control?"),
        ({"auth": {"existingSecret": "orders"}}, "secret", "orders", "read?"),
        ({"envFrom": [{"secretRef": {"name": "orders"}}]}, "secret", "orders", "read?"),
        ({"database": {"password": PASSWORD}}, "secret", "orders-db", "credential?"),
        ({"dind": {"securityContext": {"privileged": True}}}, "escape", "host", "control?"),
        ({"extraVolumes": [{"name": "root", "hostPath": {"path": "/"}}]}, "escape", "host", "control?"),
    ],
)
def test_a_release_possibly_holds_what_its_values_name(values, via, target, access):
    others = [ADMIN, egress(), release("shop/orders-db", "postgresql", {"auth": {"password": PASSWORD}})]
    write(release("agents/box", "worker", values, labels=ZONE), others)
    assert gains(via)[target] == access
    write(release("agents/box", "worker", {"extra": {"enabled": False, **values}}, labels=ZONE), others)
    assert gains(via).get(target) is None


def test_a_release_possibly_holds_the_cloud_identity_of_its_account(repo):
    subject = {"StringEquals": {"oidc.example.com:sub": "system:serviceaccount:agents:box-worker"}}
    provider = {"Federated": "arn:aws:iam::111122223333:oidc-provider/oidc.example.com"}
    trust = {"Effect": "Allow", "Action": "sts:AssumeRoleWithWebIdentity", "Principal": provider, "Condition": subject}
    policy = json.dumps({"Statement": [trust]})
    arguments = f'name = "jobs"\n assume_role_policy = jsonencode({policy})'
    repo({"main.tf": f'resource "aws_iam_role" "jobs" {{\n {arguments}\n}}'})
    write(release("agents/box", "worker", {"serviceAccount": {"annotations": ROLE_ARN}}, labels=ZONE))
    assert gains("identity")["aws_iam_role.jobs"] == "control?"


def test_a_pod_template_in_the_values_is_a_workload_with_their_lines():
    spec = {"serviceAccountName": "deployer", "containers": [{"name": "job", "image": "buildkite/agent"}]}
    write(release("agents/ci", "stack", {"jobs": {"template": {"spec": spec}}}), ADMIN)
    [path] = [path for path in analyzer.reach().paths if path.target.name == "admin" and not path.pivots]
    line = Path("cluster.yaml").read_text().splitlines()[path.steps[0].span.line - 1]
    assert (path.source.name, line.strip()) == ("ci-jobs", "serviceAccountName: deployer")


def test_a_policy_for_sandboxes_that_only_a_release_may_match_stands_for_pods_of_its_own():
    write(release("agents/hub", "portal"), egress(selector={"matchLabels": {"component": "singleuser"}}))
    assert ["singleuser" in node.names for node in analyzer.scan().sandboxes] == [True]


@pytest.mark.parametrize(
    ("values", "via", "gained"),
    [
        ({}, "escape", {}),
        ({}, "secret", {}),
        ({"containerMode": {"type": "dind"}, "runnerScaleSetName": "builds"}, "escape", {"host": "control"}),
        ({"containerMode": {"type": "kubernetes"}}, "identity", {"github-app": "read"}),
        ({"template": {"spec": {"serviceAccountName": "deployer"}}}, "identity", {"admin": "control"}),
    ],
)
def test_the_summary_of_a_runner_scale_set(values, via, gained):
    write(release("agents/box", RUNNERS, {"githubConfigSecret": "github-app"} | values), ADMIN)
    found = gains(via)
    assert found.items() >= gained.items() and bool(found) == bool(gained)
    assert unread_charts() == []


def app(version="4.1.0", controller=None, container=None, **sections):
    containers = {"app": {"image": {"repository": "e2bdev/base", "tag": 1}, **(container or {})}}
    values = {"controllers": {"main": {"containers": containers, **(controller or {})}}, **sections}
    return release("agents/box", "app-template", values, version)


@pytest.mark.parametrize(
    ("version", "accounts", "identifier", "pod_options", "has_token"),
    [
        ("3.7.3", {"create": True}, "default", {}, True),
        ("4.1.0", {"bot": {}}, "bot", {}, True),
        ("5.0.1", {"bot": {}}, "bot", {}, False),
        ("5.0.1", {"bot": {}}, "bot", {"automountServiceAccountToken": True}, True),
    ],
)
def test_app_template_binds_its_own_roles(version, accounts, identifier, pod_options, has_token):
    bound = {"type": "ClusterRoleBinding", "roleRef": {"identifier": "read"}, "subjects": [{"identifier": identifier}]}
    rbac = {"roles": {"read": {"type": "ClusterRole", "rules": [rule("get", "secrets")]}}, "bindings": {"read": bound}}
    write(app(version, serviceAccount=accounts, rbac=rbac, defaultPodOptions=pod_options), secret("shop/orders"))
    assert gains("identity").get("orders") == ("read" if has_token else None)
    assert unread_charts() == []


@pytest.mark.parametrize(
    ("given", "via", "target"),
    [
        (app(container={"envFrom": [{"secretRef": {"name": "{{ .Release.Name }}-keys"}}]}), "secret", "box-keys"),
        (app(container={"env": {"N": 1, "KEY": {"secretKeyRef": {"name": "api", "key": "token"}}}}), "secret", "api"),
        (app(persistence={"keys": {"type": "secret", "name": "api"}}), "secret", "api"),
        (app(persistence={"engine": {"type": "hostPath", "hostPath": "/var/run/docker.sock"}}), "escape", "host"),
        (app(controller={"defaultContainerOptions": {"securityContext": {"privileged": True}}}), "escape", "host"),
        (app(controller={"type": "cronjob"}, defaultPodOptions={"hostPID": True}), "escape", "host"),
    ],
)
def test_app_template_hands_its_pods_what_the_values_say(given, via, target):
    write(given)
    assert not gains(via)[target].endswith("?")
    write(app())
    assert target not in gains(via)


@pytest.mark.parametrize(("account", "gained"), [({"staticToken": True}, "control"), ({}, None)])
def test_app_template_keeps_the_lasting_token_of_an_account(account, gained):
    token = {"type": "secret", "name": "box-bot-sa-token"}
    accounts = {"bot": {"forceRename": "deployer", **account}, "idle": {}}
    write(app(serviceAccount=accounts, persistence={"token": token}), ADMIN)
    assert {path.target.name: str(path.access) for path in analyzer.reach().paths}.get("admin") == gained


def test_app_template_mounts_a_volume_only_where_the_values_say():
    volume = {"type": "hostPath", "hostPath": "/", "advancedMounts": {"other": {"app": [{"path": "/host"}]}}}
    write(app(persistence={"root": volume}))
    assert gains("escape") == {}


@pytest.mark.parametrize("version", ["3.7.3", "4.1.0"])
def test_a_network_policy_of_app_template_seals_its_controller(version):
    write(app(version))
    assert "internet" in gains("network")
    write(app(version, networkpolicies={"deny": {"controller": "main", "policyTypes": ["Egress"], "rules": {}}}))
    assert gains("network") == {}


@pytest.mark.parametrize(
    "given",
    [
        app(rawResources={"extra": {"apiVersion": "v1", "kind": "Pod"}}),
        app(persistence="{{ .Values.shared }}"),
        app(version="2.6.0"),
        release("agents/box", RUNNERS, {"containerMode": {"type": "virtual"}}),
        release("agents/box", RUNNERS, {"proxy": {"http": {"credentialSecretRef": "proxy"}}}),
    ],
)
def test_what_a_summary_leaves_out_is_a_blind_spot(given):
    write(given)
    assert [diagnostic.fails() for diagnostic in unread_charts()] == [True]
    assert sandboxes()
