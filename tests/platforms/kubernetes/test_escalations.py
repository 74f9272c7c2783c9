"""What each permission leads to, beside the near miss that leads nowhere."""

import pytest

import analyzer
from tests.support.manifests import (
    RBAC,
    all_gains,
    binding,
    deployment,
    gains,
    grant,
    namespace,
    obj,
    pod,
    role,
    rule,
    said,
    secret,
    write,
)

CERTIFICATES = "certificates.k8s.io"
BOX = pod("agents/box", serviceAccountName="agent")
WORLD = [
    BOX,
    namespace("agents", "restricted"),
    namespace("shop", "baseline"),
    namespace("open"),
    secret("shop/login"),
    secret("shop/other", token="other-token-77c1"),
    deployment("shop/web", serviceAccountName="shopper"),
    obj("v1", "PersistentVolumeClaim", "shop/orders", spec={}),
]
NEW_POD = {"login": "read", "other": "read", "shopper": "control", "orders": "write"}

pytestmark = pytest.mark.usefixtures("repo")


def gained(*objects):
    write(WORLD, *objects)
    return {name: access for name, access in gains("identity").items() if name != "agent"}


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (rule("list", "secrets"), {"login": "read", "other": "read", "Secret/shop/*": "read"}),
        (rule("get", "secrets", names="login"), {"login": "read"}),
        (rule("get", "secrets", names="undeclared"), {"undeclared": "read"}),
        (rule("get", "secrets", names="*"), {}),
        (rule("create delete", "secrets"), {}),
        (rule("patch", "secrets", names="login"), {"login": "write"}),
        (rule("create", "pods"), NEW_POD),
        (rule("create", "pods", names="one"), {}),
        (rule("create", "cronjobs", "batch"), NEW_POD),
        (rule("create", "sandboxes", "agents.x-k8s.io"), NEW_POD),
        (rule("patch", "deployments", "apps"), NEW_POD | {"web": "control"}),
        (rule("patch", "deployments", "apps", "web"), NEW_POD | {"web": "control"}),
        (rule("patch", "statefulsets", "apps"), {name: f"{access}?" for name, access in NEW_POD.items()}),
        (rule("patch", "jobs", "batch"), {}),
        (rule("patch", "deployments/scale", "apps"), {}),
        (rule("create", "pods/exec"), {"web": "control"}),
        (rule("create", "pods/exec", names="db-0"), {}),
        (rule("get", "pods/exec"), {"web": "control?"}),
        (rule("create", "pods/attach"), {"web": "control?"}),
        (rule("patch", "pods"), {"web": "control"}),
        (rule("patch", "pods/ephemeralcontainers"), {"web": "control"}),
        (rule("create", "pods/portforward"), {"web": "reach"}),
        (rule("get list watch", "pods pods/log services"), {}),
        (rule("create", "serviceaccounts/token"), {"shopper": "control"}),
        (rule("create", "serviceaccounts/token", names="someone"), {}),
        (rule("impersonate", "serviceaccounts"), {"shopper": "control"}),
        (rule("impersonate", "users groups"), {}),
        (rule("get", "nodes/proxy"), {}),
        (rule("create", "rolebindings", RBAC), {}),
        (rule("bind", "clusterroles", RBAC), {}),
    ],
)
def test_a_rule_bound_in_a_guarded_namespace(given, expected):
    assert gained(grant("shop", given)) == expected


@pytest.mark.parametrize(
    ("rules", "admin"),
    [
        ([rule("*", "*", "*")], True),
        ([rule("impersonate", "users")], True),
        ([rule("impersonate", "users", names="jo")], False),
        ([rule("impersonate", "groups")], False),
        ([rule("impersonate", "users", names="jo"), rule("impersonate", "groups", names="system:masters")], True),
        ([rule("create", "clusterrolebindings", RBAC), rule("bind", "clusterroles", RBAC)], True),
        ([rule("create", "clusterrolebindings", RBAC), rule("bind", "clusterroles", RBAC, "view")], False),
        ([rule("create", "clusterrolebindings", RBAC), rule("bind", "roles", RBAC)], False),
        ([rule("update escalate", "clusterroles", RBAC)], True),
        ([rule("update", "clusterroles", RBAC)], False),
        ([rule("escalate", "clusterroles", RBAC)], False),
        ([rule("create", "mutatingwebhookconfigurations", "admissionregistration.k8s.io")], True),
        ([rule("create", "pods")], True),
        ([rule("create", "serviceaccounts/token")], True),
        ([rule("*", "certificatesigningrequests certificatesigningrequests/approval signers", CERTIFICATES)], True),
        ([rule("*", "certificatesigningrequests certificatesigningrequests/approval", CERTIFICATES)], False),
    ],
)
def test_rules_bound_in_the_cluster(rules, admin):
    assert gained(grant(None, *rules)).get("admin") == ("control" if admin else None)


def test_an_administrator_has_everything():
    assert gained(binding("it", "cluster-admin")).items() >= (NEW_POD | {"host": "control", "web": "control"}).items()


def test_cluster_admin_bound_in_a_namespace_stays_there():
    found = gained(binding("shop/it", "cluster-admin"), secret("open/elsewhere", token="far-away-5d21"))
    assert found["web"] == "control"
    assert not {"admin", "elsewhere"} & found.keys()


@pytest.mark.parametrize(("scope", "host"), [("open", "control"), ("shop", None), ("undeclared", "control?")])
def test_pod_security_decides_whether_a_new_pod_gets_the_node(scope, host):
    assert gained(grant(scope, rule("create", "pods"))).get("host") == host


def test_pod_security_that_only_warns_stops_nothing():
    warned = namespace("warned", **{"pod-security.kubernetes.io/warn": "restricted"})
    assert gained(warned, grant("warned", rule("create", "pods")))["host"] == "control"


def test_an_admission_policy_makes_a_privileged_pod_only_possible():
    policy = obj("kyverno.io/v1", "ClusterPolicy", "no-privilege", spec={})
    assert gained(policy, grant("open", rule("create", "pods")))["host"] == "control?"


def test_relabelling_its_namespace_lifts_pod_security():
    assert "host" not in gained(grant("shop", rule("patch", "namespaces")))
    assert gained(grant("shop", rule("patch", "namespaces"), rule("create", "pods")))["host"] == "control"


def test_a_new_volume_gets_round_pod_security():
    volumes = grant(None, rule("create", "persistentvolumes"), name="volumes")
    assert "host" not in gained(volumes)
    assert gained(volumes, grant("shop", rule("create", "pods persistentvolumeclaims")))["host"] == "control"


def test_the_kubelet_runs_commands_in_any_pod():
    assert gained(grant(None, rule("get", "nodes/proxy"))) == {"web": "control", "host": "control?"}


def test_hops_through_a_new_pod_and_another_account():
    onward = grant("shop", rule("get", "secrets", names="login"), to="delivery/deployer", name="onward")
    found = gained(namespace("delivery", "restricted"), grant("delivery", rule("create", "pods")), onward)
    assert found == {"deployer": "control", "login": "read"}


def test_binds_only_the_role_that_it_may():
    reader = role("shop/reader", rule("get", "secrets", names="login"))
    binder = grant("shop", rule("create", "rolebindings", RBAC), rule("bind", "roles", RBAC, "reader"))
    assert gained(reader, role("shop/all", rule("*", "*", "*")), binder) == {"login": "read"}


def test_escalates_a_role_that_it_holds():
    own = [role("shop/own", rule("patch escalate", "roles", RBAC)), binding("shop/own", "own", kind="Role")]
    assert gained(own)["web"] == "control"


def test_impersonates_a_named_user():
    theirs = grant("shop", rule("get", "secrets", names="login"), to={"kind": "User", "name": "jo"}, name="theirs")
    assert gained(theirs, grant(None, rule("impersonate", "users", names="jo"))) == {"login": "read"}


def test_a_token_secret_is_its_account():
    annotations = {"kubernetes.io/service-account.name": "shopper"}
    token = obj("v1", "Secret", "shop/token", annotations=annotations, type="kubernetes.io/service-account-token")
    assert gained(token, grant("shop", rule("get", "secrets", names="token")))["shopper"] == "control"
    assert gained(grant("shop", rule("create get", "secrets")))["shopper"] == "control"


def test_a_secret_that_is_read_leads_to_those_who_use_it():
    user = pod("shop/api", {"envFrom": [{"secretRef": {"name": "login"}}]})
    assert gained(user, grant("shop", rule("get", "secrets", names="login")))["api"] == "credential"


def test_viewing_shows_the_credentials_in_config_maps_and_specs():
    settings = obj("v1", "ConfigMap", "shop/settings", data={"API_TOKEN": "in-config-4e1f"})
    users = [
        pod("shop/by-config", {"envFrom": [{"configMapRef": {"name": "settings"}}]}),
        pod("shop/by-spec", {"env": [{"name": "DB_PASSWORD", "value": "in-spec-7c2a"}]}),
    ]
    assert gained(settings, users, binding("shop/it", "view")) == {"by-config": "credential", "by-spec": "credential"}


def test_editing_its_own_network_policy_opens_the_way_out():
    deny = {"podSelector": {}, "policyTypes": ["Ingress", "Egress"]}
    own, theirs = (
        obj("networking.k8s.io/v1", "NetworkPolicy", f"{name}/deny", spec=deny) for name in ("agents", "shop")
    )
    editor = grant("agents", rule("delete", "networkpolicies", "networking.k8s.io"))
    assert gained(editor) == {}
    assert gained(own, editor).keys() == {"internet", "metadata", "web"}
    assert gained(own, theirs, editor).keys() == {"internet", "metadata"}


def test_what_is_granted_to_anonymous_callers_needs_no_token():
    everyone = grant(
        "shop", rule("get", "secrets", names="login"), to={"kind": "Group", "name": "system:unauthenticated"}
    )
    write(pod("agents/box", automountServiceAccountToken=False), everyone)
    assert gains("identity") == {"login": "read"}


def test_a_pod_that_is_taken_over_is_a_pivot_to_what_it_may_do():
    onward = grant("open", rule("get", "secrets", names="far"), to="shop/shopper", name="onward")
    write(WORLD, grant("shop", rule("create", "pods/exec")), onward)
    assert all_gains("identity")["far"] == "read+"


def test_a_wildcard_that_reads_every_secret_is_made_plain():
    write(BOX, grant(None, rule("list", "*", "*"), name="all-but-secrets"))
    (finding,) = (finding for finding in analyzer.scan(sandboxes=["box"]).findings if finding.rule.id == "every-secret")
    assert "can read every Secret in every namespace through ClusterRole `all-but-secrets`" in finding.message
    assert "`*` covers every resource of every API group" in finding.paths[0].steps[-1].why


def test_a_role_that_is_not_here_is_a_blind_spot_for_its_holder_alone():
    write(WORLD, binding("shop/it", "from-a-chart"))
    assert "ClusterRole `from-a-chart`, which is not in these files" in said("warning", sandboxes=["box"])[0]
    assert said("warning", sandboxes=["web"]) == []
