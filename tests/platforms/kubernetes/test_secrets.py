"""The secrets that a pod is handed, and who else holds them."""

import base64

import pytest

import analyzer
from tests.support.manifests import PASSWORD, gains, obj, pod, secret, write

ENCODED = base64.b64encode(PASSWORD.encode()).decode()
STORE = pod("shop/web", {"env": [{"name": "DB_PASSWORD", "value": PASSWORD}]})
BUNDLE = secret("bundle", password=PASSWORD, token="only-mine-51fa", username="orders")
FILES = {"name": "files", "secret": {"secretName": "bundle"}}

pytestmark = pytest.mark.usefixtures("repo")


def key(name, of="bundle", variable="VALUE"):
    return {"env": [{"name": variable, "valueFrom": {"secretKeyRef": {"name": of, "key": name}}}]}


def whole(of="bundle", kind="secretRef"):
    return {"envFrom": [{kind: {"name": of}}]}


def items(name):
    return [{"name": "files", "secret": {"secretName": "bundle", "items": [{"key": name, "path": "file"}]}}]


def part(name):
    return {"volumeMounts": [{"name": "files", "mountPath": "/file", "subPath": name}]}


@pytest.mark.parametrize(
    ("box", "bundle", "leaks"),
    [
        (pod("box", whole()), "read", True),
        (pod("box", key("password")), "credential", True),
        (pod("box", key("token")), "credential", False),
        (pod("box", key("username")), None, False),
        (pod("box", volumes=[FILES]), "read", True),
        (pod("box", volumes=items("password")), "credential", True),
        (pod("box", volumes=items("token")), "credential", False),
        (pod("box", part("password"), volumes=[FILES]), "credential", True),
        (pod("box", part("token"), volumes=[FILES]), "credential", False),
        (pod("box", {"volumeMounts": []}, volumes=[FILES]), None, False),
        (
            pod("box", volumes=[{"name": "all", "projected": {"sources": [{"secret": {"name": "bundle"}}]}}]),
            "read",
            True,
        ),
        (pod("box", imagePullSecrets=[{"name": "bundle"}]), None, False),
        (pod("box", {"args": ["--password", PASSWORD]}), "credential", True),
        (pod("box", {"env": [{"name": "URL", "value": f"postgres://app:{PASSWORD}@db/orders"}]}), "credential", True),
        (pod("box", ephemeralContainers=[{"name": "debug", **whole()}]), "read", True),
        (pod("box", initContainers=[{"name": "clone", **whole()}]), None, False),
    ],
)
def test_ways_to_be_handed_a_secret(box, bundle, leaks):
    write(box, BUNDLE, STORE)
    found = gains("secret")
    assert (found.get("bundle"), found.get("web")) == (bundle, "credential" if leaks else None)


def test_an_init_container_may_leave_its_secret_in_a_shared_volume():
    clone = {"name": "clone", "volumeMounts": [{"name": "work", "mountPath": "/work"}], **whole()}
    write(pod("box", initContainers=[clone], volumes=[{"name": "work", "emptyDir": {}}]), BUNDLE, STORE)
    assert gains("secret")["web"] == "credential?"


@pytest.mark.parametrize(
    ("fields", "leaks"),
    [
        ({"data": {"password": ENCODED}}, True),
        ({"data": {"password": ENCODED}, "stringData": {"password": "overridden-0b7e"}}, False),
    ],
)
def test_equal_values_meet_across_namespaces(fields, leaks):
    write(pod("box", whole()), obj("v1", "Secret", "bundle", **fields), STORE)
    assert ("web" in gains("secret")) == leaks


def test_a_credential_in_a_config_map():
    settings = obj("v1", "ConfigMap", "settings", data={"app.ini": f"[db]\npassword = {PASSWORD}\n"})
    write(pod("box", volumes=[{"name": "settings", "configMap": {"name": "settings"}}]), settings, STORE)
    assert gains("secret") == {"web": "credential"}


def test_plain_settings_and_certificates_in_a_secret_are_no_leak():
    values = {"LOG_LEVEL": "info", "DB_HOST": "orders.internal", "ca.crt": "MIIBszCCAVmgAwIBAgIU"}
    write(*([pod(f"{name}/{name}", whole()), secret(f"{name}/bundle", **values)] for name in ("box", "web")))
    assert "web" not in gains("secret", "Pod/box/box")


@pytest.mark.parametrize(
    "declared",
    [
        [],
        [obj("v1", "Secret", "bundle", stringData=dict.fromkeys(("password", "token"), "ENC[AES256_GCM,data:eA==]"))],
        [
            obj(
                "bitnami.com/v1alpha1",
                "SealedSecret",
                "bundle",
                spec={"encryptedData": {"password": "Ag", "token": "Ag"}},
            )
        ],
    ],
)
@pytest.mark.parametrize(("taken", "leaks"), [(key("password"), True), (whole(), True), (key("token"), False)])
def test_unknown_values_match_by_name_and_key(declared, taken, leaks):
    write(pod("box", taken), pod("web", key("password")), pod("shop/far", key("password")), declared)
    assert gains("secret").keys() - {"bundle"} == ({"web"} if leaks else set())


@pytest.mark.parametrize(("remote", "leaks"), [("shop/db", True), ("agents/db", False)])
def test_external_secrets_match_by_what_they_fetch(remote, leaks):
    def fetched(name, path):
        data = [{"secretKey": "password", "remoteRef": {"key": path}}]
        return obj("external-secrets.io/v1", "ExternalSecret", name, spec={"target": {"name": "bundle"}, "data": data})

    write(pod("box", whole()), fetched("one", remote), pod("shop/web", whole()), fetched("shop/two", "shop/db"))
    assert ("web" in gains("secret")) == leaks


@pytest.mark.parametrize(("path", "leaks"), [("kv/shop/db", True), ("kv/agents/db", False)])
def test_vault_injects_by_path(path, leaks):
    def injected(name, path):
        prefix = "vault.hashicorp.com/agent-inject"
        return pod(name, annotations={prefix: "true", f"{prefix}-secret-db": path})

    write(injected("box", path), injected("shop/web", "kv/shop/db"))
    assert ("web" in gains("secret")) == leaks


def test_a_tool_server_and_an_agent_take_secrets_their_own_way():
    secrets = [{"name": "bundle", "key": "password", "targetEnvName": "TOKEN"}]
    server = obj("toolhive.stacklok.dev/v1beta1", "MCPServer", "server", spec={"image": "fetch", "secrets": secrets})
    model = obj(
        "kagent.dev/v1alpha2", "ModelConfig", "model", spec={"apiKeySecret": "bundle", "apiKeySecretKey": "password"}
    )
    agent = obj("kagent.dev/v1alpha2", "Agent", "box", spec={"declarative": {"modelConfig": "model"}})
    write(server, model, agent, BUNDLE)
    assert gains("secret") == {"bundle": "credential", "server": "credential"}


def test_the_key_that_callers_show_to_a_sandbox_is_no_leak():
    url = {"name": "CODE_EXECUTION_ENDPOINT", "value": "http://box:8194"}
    caller = pod("web", {"env": [url, *key("API_KEY", variable="CODE_EXECUTION_API_KEY")["env"]]})
    service = obj("v1", "Service", "box", spec={"selector": {"app": "box"}, "ports": [{"port": 8194}]})
    write(pod("box", whole(), {"app": "box"}), service, caller, secret("bundle", API_KEY="inbound-key-3c9d"))
    result = analyzer.scan()
    assert [node.name for node in result.sandboxes] == ["box"]
    assert "shared-secret" not in {finding.rule.id for finding in result.findings}


def test_variables_that_double_each_other_stay_small():
    env = [{"name": "V0", "value": "abcdefgh"}, *({"name": f"V{n + 1}", "value": f"$(V{n})$(V{n})"} for n in range(60))]
    write(pod("box", {"env": env}))
    assert gains("secret") == {}


@pytest.mark.parametrize(("value", "leaks"), [(PASSWORD, True), ("orders_production", False)])
def test_a_key_named_for_a_database_may_hold_its_password(value, leaks):
    write(
        pod("box", whole()), secret("bundle", db=value), pod("shop/web", {"env": [{"name": "DB_PASS", "value": value}]})
    )
    assert ("web" in gains("secret")) == leaks


@pytest.mark.parametrize(("theirs", "access"), [(PASSWORD, "credential"), ("another-pw-17cd", None)])
def test_a_secret_that_no_pod_takes_stands_for_its_users(theirs, access):
    write(pod("box", whole()), BUNDLE, secret("shop/login", password=theirs))
    assert gains("secret").get("login") == access


def test_a_secret_that_no_pod_takes_is_not_matched_by_a_common_value():
    write(pod("box", whole()), secret("bundle", password="changeme"), secret("shop/login", password="changeme"))
    assert "login" not in gains("secret")
