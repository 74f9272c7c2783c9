"""What controllers and platforms add to the pods that the files ask for, and which workloads only serve sandboxes."""

import pytest

import analyzer
from tests.support.manifests import PASSWORD, deployment, gains, grant, obj, pod, rule, secret, spec, write

EXTENSIONS = "extensions.agents.x-k8s.io/v1beta1"
LOGIN = {"env": [{"name": "DB_PASSWORD", "value": PASSWORD}]}
TEMPLATE = obj(EXTENSIONS, "SandboxTemplate", "box", spec={"podTemplate": {"spec": spec()}})

pytestmark = pytest.mark.usefixtures("repo")


def sandboxes():
    return [node.name for node in analyzer.scan().sandboxes]


def claim(name, **fields):
    return obj(EXTENSIONS, "SandboxClaim", name, spec={"sandboxTemplateRef": {"name": "box"}, **fields})


def policy(name, **fields):
    return obj("networking.k8s.io/v1", "NetworkPolicy", name, spec=fields)


@pytest.mark.parametrize("kind", ["RunnerDeployment", "Runner"])
@pytest.mark.parametrize(
    ("settings", "access"),
    [
        ({}, "control"),
        ({"dockerEnabled": False}, None),
        ({"dockerEnabled": False, "dockerdWithinRunnerContainer": True}, "control"),
        ({"containerMode": "kubernetes"}, None),
        ({"runtimeClassName": "sysbox-runc"}, None),
        ({"containers": [{"name": "docker", "securityContext": {"privileged": False}}]}, None),
        ({"dockerEnabled": False, "sidecarContainers": [{"securityContext": {"privileged": True}}]}, "control"),
    ],
)
def test_a_runner_is_given_a_privileged_engine_unless_it_declines(kind, settings, access):
    body = {"repository": "acme/shop", **settings}
    write(
        obj(
            "actions.summerwind.dev/v1alpha1",
            kind,
            "box",
            spec=body if kind == "Runner" else {"template": {"spec": body}},
        )
    )
    assert gains("escape").get("host") == access
    assert sandboxes() == ["box"]


@pytest.mark.parametrize(("account", "access"), [("default-editor", "write"), ("own", None)])
def test_a_notebook_edits_its_namespace(account, access):
    template = {"spec": spec(serviceAccountName=account)}
    write(obj("kubeflow.org/v1", "Notebook", "team/box", spec={"template": template}), secret("team/login"))
    assert gains("identity").get("login") == access
    assert sandboxes() == ["box"]


@pytest.mark.parametrize(("added", "access"), [(LOGIN, "credential"), ({}, None)])
def test_a_claim_adds_variables(added, access):
    write(TEMPLATE, claim("one", **added), pod("shop/web", LOGIN))
    assert gains("secret").get("web") == access


@pytest.mark.parametrize(
    ("tiers", "access"), [(["open"], "reach"), (["open", "shut"], "reach?"), (["shut"], None), ([], None)]
)
def test_a_claim_adds_labels(tiers, access):
    label = "sandbox.users.io/tier"
    claims = [claim(tier, additionalPodMetadata={"labels": {label: tier}}) for tier in tiers]
    opening = policy("out", podSelector={"matchLabels": {label: "open"}}, egress=[{}])
    write(TEMPLATE, claims, opening, pod("shop/web"))
    assert gains("network").get("web") == access


@pytest.mark.parametrize(
    ("volumes", "access"), [([], "credential?"), ([{"name": "work", "emptyDir": {}}], "credential")]
)
def test_an_application_beside_its_runner_is_like_a_sidecar(volumes, access):
    both = pod("box", LOGIN, volumes=volumes)
    containers = both["spec"]["containers"]
    containers.append({"name": "runner", "image": "n8nio/runners", "volumeMounts": containers[0]["volumeMounts"]})
    write(both, pod("shop/web", LOGIN))
    assert gains("secret")["web"] == access


@pytest.mark.parametrize(
    ("name", "verb", "is_sandbox"),
    [
        ("sandbox-manager", "create", False),
        ("sandbox-server", "list", True),
        ("agent-sandbox", "create", True),
        ("sandbox-image-prepuller", "list", False),
        ("sandbox-gc", "list", False),
    ],
)
def test_what_only_serves_sandboxes_is_none(name, verb, is_sandbox):
    write(deployment(f"agents/{name}", serviceAccountName="agent"), grant("agents", rule(verb, "pods")))
    assert sandboxes() == [name] * is_sandbox


@pytest.mark.parametrize(
    ("match", "is_open"), [({"name": "packages.example.com"}, False), ({"pattern": "*.com"}, True)]
)
def test_a_gke_policy_allows_its_names_and_nothing_else(match, is_open):
    names = {"podSelector": {}, "egress": [{"matches": [match], "ports": [{"protocol": "TCP", "port": 443}]}]}
    write(pod("sandbox"), pod("shop/web"), obj("networking.gke.io/v1alpha1", "FQDNNetworkPolicy", "out", spec=names))
    assert gains("network", "sandbox") == {"internet": "reach"}
    assert any(finding.rule.id == "open-egress" for finding in analyzer.scan().findings) == is_open
