"""Paths that no single object spells out, and restrictions that only seem to close one."""

import pytest
import yaml

import analyzer
from tests.support.manifests import PASSWORD, deployment, gains, grant, namespace, obj, pod, rule, said, secret, write

SANDBOX = {"sandpath-zone": "sandbox"}
SHOP = namespace("shop", **{"sandpath-zone": "production"})
AGENTS = namespace("agents", "restricted")
FROM_SECRET = {"name": "POSTGRES_PASSWORD", "valueFrom": {"secretKeyRef": {"name": "pg", "key": "password"}}}
DB = pod("shop/db", {"image": "postgres:16", "env": [FROM_SECRET]}, {"app": "db"})
DB_SERVICE = obj("v1", "Service", "shop/db", spec={"selector": {"app": "db"}, "ports": [{"port": 5432}]})


@pytest.fixture(autouse=True)
def _in_a_repository(repo):
    pass


def box(container=None, **fields):
    return pod("agents/box", container, SANDBOX, serviceAccountName="agent", **fields)


def policy(name, selects=None, version="networking.k8s.io/v1", annotations=None, **rules):
    spec = {"podSelector": {"matchLabels": selects or {}}, "policyTypes": [key.title() for key in rules], **rules}
    return obj(version, "NetworkPolicy", name, None, annotations, spec=spec)


def deny(**options):
    return policy("agents/deny", egress=[], **options)


def severities(target="db"):
    found = analyzer.scan().findings
    return [str(finding.severity) for finding in found if any(path.target.name == target for path in finding.paths)]


def text(*objects):
    return yaml.safe_dump_all(objects, sort_keys=False)


@pytest.mark.parametrize(
    ("target", "port", "expected"),
    [
        ([DB], {"port": 53, "protocol": "UDP"}, []),
        ([DB], {"port": 443}, ["low"]),
        ([DB], {"port": 5432}, ["high"]),
        (
            [DB, obj("v1", "Service", "shop/s", spec={"selector": {"app": "db"}, "ports": [{"port": 443}]})],
            {"port": 443},
            ["high"],
        ),
        ([pod("shop/db", {"ports": [{"containerPort": 80}]})], {"port": 443}, ["low"]),
        ([pod("shop/db")], {"port": 443}, ["high"]),
    ],
)
def test_a_route_is_rated_by_whether_the_target_listens_on_it(target, port, expected):
    write(SHOP, box(), target, policy("agents/out", egress=[{"to": [{"namespaceSelector": {}}], "ports": [port]}]))
    assert severities() == expected
    assert gains("network") == {"db": "reach"}


@pytest.mark.parametrize(
    ("workload", "restriction", "is_open"),
    [("prod", "staging", True), ("base", "staging", True), ("base", "prod", False), ("staging/a", "staging/b", False)],
)
def test_a_policy_seals_only_its_own_environment(repo, workload, restriction, is_open):
    repo(
        {f"{workload}/box.yaml": text(box()), f"{restriction}/deny.yaml": text(deny()), "shop/db.yaml": text(SHOP, DB)}
    )
    assert severities() == (["high"] if is_open else [])


def test_pod_security_of_another_environment_rejects_nothing(repo):
    repo({"app/box.yaml": text(box({"securityContext": {"privileged": True}})), "staging/ns.yaml": text(AGENTS)})
    assert severities("host") == ["critical"]


@pytest.mark.parametrize(("folder", "expected"), [("old", ["high"]), ("app", []), ("argo", [])])
def test_a_policy_that_gitops_does_not_deploy_seals_nothing(repo, folder, expected):
    source = {"repoURL": "https://example.com/r.git", "path": "app"}
    application = obj("argoproj.io/v1alpha1", "Application", "argocd/a", spec={"source": source})
    repo({"argo/a.yaml": text(application), "app/all.yaml": text(SHOP, DB, box()), f"{folder}/deny.yaml": text(deny())})
    assert severities() == expected


@pytest.mark.parametrize(
    ("annotations", "expected"),
    [
        ({"helm.sh/hook": "pre-delete, post-rollback"}, ["high"]),
        ({"helm.sh/hook": "pre-install,pre-delete"}, []),
        ({"helm.sh/hook": "pre-install", "helm.sh/hook-delete-policy": "hook-succeeded"}, ["high"]),
        ({"argocd.argoproj.io/hook": "Skip"}, ["high"]),
        ({"argocd.argoproj.io/hook": "PreSync"}, []),
    ],
)
def test_a_policy_that_is_a_passing_hook_seals_nothing(annotations, expected):
    write(SHOP, DB, box(), deny(annotations=annotations))
    assert severities() == expected


@pytest.mark.parametrize("version", ["extensions/v1beta1", "networking.k8s.io/v2", "v1"])
def test_a_policy_of_a_version_that_is_not_served_may_not_be_in_force(version):
    write(SHOP, DB, box(), deny(version=version))
    assert gains("network")["db"] == "reach?"
    assert sum("`apiVersion`" in message for message in said("warning")) == 1


BY_POD = {"namespaceSelector": {}, "podSelector": {"matchLabels": {"role": "api"}}}
BY_NAMESPACE = {"namespaceSelector": {"matchLabels": {"team": "shop"}}}
BY_NAME = {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "shop"}}}


@pytest.mark.parametrize(
    ("rules", "caller", "opens"),
    [
        ([rule("create", "pods")], BY_POD, True),
        ([rule("patch", "pods", names="box")], BY_POD, True),
        ([rule("patch", "pods", names="other")], BY_POD, False),
        ([rule("create", "pods")], BY_NAMESPACE, False),
        ([rule("patch", "namespaces")], BY_NAMESPACE, True),
        ([rule("patch", "namespaces", names="other")], BY_NAMESPACE, False),
        ([rule("patch", "namespaces")], BY_NAME, False),
        ([rule("patch", "namespaces")], BY_POD, False),
        ([rule("patch", "namespaces pods")], BY_POD | BY_NAMESPACE, True),
    ],
)
def test_chosen_labels_open_the_connections_that_they_are_admitted_to(rules, caller, opens):
    write(SHOP, AGENTS, DB, box(), grant("agents", *rules), policy("shop/in", ingress=[{"from": [caller]}]))
    assert gains("identity").get("db") == ("reach" if opens else None)


@pytest.mark.parametrize(
    ("policies", "opens"),
    [
        ([deny()], False),
        ([deny(selects=SANDBOX)], True),
        ([deny(), policy("agents/out", {"client": "yes"}, egress=[{}])], True),
    ],
)
def test_chosen_labels_are_still_held_by_egress_policy(policies, opens):
    admits = policy("shop/in", ingress=[{"from": [BY_POD]}])
    write(SHOP, AGENTS, DB, box(), grant("agents", rule("create", "pods")), admits, policies)
    assert ("db" in gains("identity")) is opens


def external(name, **spec):
    return obj("external-secrets.io/v1", "ExternalSecret", name, spec=spec)


def whole(*paths):
    return {"dataFrom": [{"extract": {"key": path}} for path in paths]}


ONE_KEY = {"data": [{"secretKey": "password", "remoteRef": {"key": "prod/db", "property": "pw"}}]}
TAKES_ALL = {"envFrom": [{"secretRef": {"name": "pg"}}]}


@pytest.mark.parametrize(
    ("mine", "theirs", "shared"),
    [
        (whole("prod/db"), whole("prod/db"), True),
        (whole("prod/db"), ONE_KEY, True),
        (whole("prod/db", "box"), whole("prod/db", "other"), True),
        (whole("box"), whole("prod/db"), False),
    ],
)
def test_external_secrets_match_by_remote_path(mine, theirs, shared):
    write(SHOP, DB, deny(), box(TAKES_ALL), external("agents/pg", **mine), external("shop/pg", **theirs))
    assert ("db" in gains("secret")) is shared


REFLECTOR = "reflector.v1.k8s.emberstack.com/"


def test_a_reflected_secret_has_the_values_of_its_original():
    copy = obj("v1", "Secret", "agents/pg", None, {f"{REFLECTOR}reflects": "shop/pg"})
    write(SHOP, DB, deny(), box(TAKES_ALL), secret("shop/pg"), copy)
    assert gains("secret")["db"] == "credential"


@pytest.mark.parametrize(("namespaces", "shared"), [("web,ag.*", True), ("web", False)])
def test_a_secret_is_reflected_into_the_namespaces_that_it_lists(namespaces, shared):
    pushes = {f"{REFLECTOR}reflection-auto-enabled": "true", f"{REFLECTOR}reflection-auto-namespaces": namespaces}
    write(
        SHOP,
        DB,
        deny(),
        box(TAKES_ALL),
        obj("v1", "Secret", "shop/pg", None, pushes, stringData={"password": PASSWORD}),
    )
    assert ("db" in gains("secret")) is shared


CLUSTER = obj("postgresql.cnpg.io/v1", "Cluster", "shop/db", spec={"instances": 3})
LISTED = [
    obj("v1", "Service", "shop/db", spec={"ports": [{"port": 5432}]}),
    obj("v1", "Endpoints", "shop/db", subsets=[{"addresses": [{"ip": "10.9.0.5"}], "ports": [{"port": 5432}]}]),
]


def alias(host):
    return obj("v1", "Service", "shop/db", spec={"type": "ExternalName", "externalName": host})


@pytest.mark.parametrize("target", [CLUSTER, LISTED, alias("a.b.rds.amazonaws.com"), alias("erp.corp")])
def test_targets_without_a_pod_template_are_reached_as_egress_allows(target):
    write(SHOP, box(), target)
    assert severities() == ["high"]
    write(SHOP, box(), target, deny())
    assert severities() == []


@pytest.mark.parametrize("host", ["api.example.com", "other.web.svc.cluster.local"])
def test_another_name_for_a_public_api_or_a_service_is_no_target(host):
    write(SHOP, box(), alias(host))
    assert severities() == []


def test_an_operators_database_has_its_labels_and_its_secret():
    closed = policy("shop/in", {"cnpg.io/cluster": "db"}, ingress=[])
    write(SHOP, box(), CLUSTER, closed, grant("shop", rule("get", "secrets", names="db-app")))
    assert "db" not in gains("network")
    assert gains("identity")["db"] == "credential"


@pytest.mark.parametrize(
    ("host", "others", "expected"),
    [
        ("db.shop.svc", [], "write?"),
        ("db.shop.svc", [deny()], "credential?"),
        ("db.shop.svc", [secret("shop/pg", password="another-pw-17cd")], None),
        ("db", [], None),
    ],
)
def test_a_password_in_a_url_may_be_that_of_the_store_it_names(host, others, expected):
    url = {"name": "DATABASE_URL", "value": f"postgres://app:{PASSWORD}@{host}/orders"}
    write(SHOP, DB, DB_SERVICE, box({"env": [url]}), others)
    assert gains("secret").get("db") == expected


@pytest.mark.parametrize(
    "path", ["/var/lib/etcd", "/var/lib/rancher/k3s", "/etc/rancher/rke2", "/var/lib/kubelet/kubeconfig"]
)
def test_the_state_of_the_control_plane_exposes_the_node(path):
    write(box(volumes=[{"name": "v", "hostPath": {"path": path}}]))
    assert gains("escape")["host"] == "read"


@pytest.mark.parametrize(
    "source", [{"kind": "PersistentVolumeClaim", "name": "data"}, {"kind": "VolumeSnapshot", "name": "s"}]
)
def test_a_copy_of_a_claim_exposes_its_origin(source):
    def mounting(claim):
        return [{"name": "v", "persistentVolumeClaim": {"claimName": claim}}]

    write(
        box(volumes=mounting("copy")),
        pod("agents/billing", volumes=mounting("data")),
        obj("v1", "PersistentVolumeClaim", "agents/copy", spec={"dataSource": source}),
        obj(
            "snapshot.storage.k8s.io/v1",
            "VolumeSnapshot",
            "agents/s",
            spec={"source": {"persistentVolumeClaimName": "data"}},
        ),
    )
    assert gains("mount") == {"copy": "write", source["name"]: "read", "data": "read", "billing": "read"}


@pytest.mark.parametrize(
    ("allowed", "target", "expected"),
    [
        (rule("create", "workflows", "argoproj.io"), "pg", "read"),
        (rule("create", "applications", "argoproj.io"), "pg", "read?"),
        (rule("patch", "services", names="db"), "db", "write?"),
        (rule("patch", "services", names="other"), "db", None),
        (rule("delete", "deployments", "apps"), "web", "write"),
        (rule("delete", "statefulsets", "apps"), "web", None),
        (rule("delete", "persistentvolumeclaims"), "data", "write"),
        (rule("delete", "namespaces", names="shop"), "db", "write"),
        (rule("delete", "namespaces", names="other"), "db", None),
    ],
)
def test_permissions_that_act_through_other_objects(allowed, target, expected):
    claim = obj("v1", "PersistentVolumeClaim", "shop/data")
    write(namespace("shop", "restricted"), DB, DB_SERVICE, deployment("shop/web"), claim, box(), grant("shop", allowed))
    assert gains("identity").get(target) == expected


def test_one_wrong_type_is_one_error():
    write(obj("v1", "Pod", "agents/box", SANDBOX, spec={"containers": "x"}))
    assert said("error") == ["`spec.containers` of Pod `box` must be a list, but is a string"]
