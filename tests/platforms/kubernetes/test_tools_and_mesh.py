import pytest
import yaml

import analyzer
from tests.support.scans import blind_spots, findings, gains

KAGENT, TOOLHIVE, ISTIO = "kagent.dev/v1alpha2", "toolhive.stacklok.dev/v1alpha1", "security.istio.io/v1"
RBAC = "rbac.authorization.k8s.io/v1"


def thing(version, kind, path, labels=None, **body):
    namespace, _, name = path.rpartition("/")
    metadata = {"name": name, "labels": labels or {}} | ({"namespace": namespace} if namespace else {})
    return {"apiVersion": version, "kind": kind, "metadata": metadata, **body}


def pod(path, image="alpine", labels=None, container=None, **spec):
    containers = [{"name": "main", "image": image, **(container or {})}]
    labels = {"app": path.partition("/")[2], **(labels or {})}
    return thing("v1", "Pod", path, labels, spec={"containers": containers, **spec})


def write(repo, *objects):
    repo({"cluster.yaml": yaml.safe_dump_all(objects)})


def grant(account):
    rules = [{"apiGroups": [""], "resources": ["secrets", "pods/exec"], "verbs": ["get", "create"]}]
    subjects = [{"kind": "ServiceAccount", "name": account, "namespace": "ai"}]
    return (
        thing(RBAC, "Role", "prod/ops", rules=rules),
        thing(RBAC, "RoleBinding", "prod/ops", roleRef={"kind": "Role", "name": "ops"}, subjects=subjects),
        thing("v1", "Secret", "prod/login", stringData={"password": "example-login-33fa"}),
        pod("prod/api"),
    )


def agent(name, *tools):
    return thing(KAGENT, "Agent", f"ai/{name}", spec={"declarative": {"tools": list(tools)}})


def using(*names, **more):
    return {"mcpServer": {"kind": "Service", "name": "tools", "toolNames": list(names), **more}}


TOOLS = (
    pod("ai/tools", "ghcr.io/kagent-dev/kagent/tools", serviceAccountName="tools"),
    thing("v1", "Service", "ai/tools", spec={"selector": {"app": "tools"}, "ports": [{"port": 8084}]}),
    *grant("tools"),
)
NO_EGRESS = thing(
    "networking.k8s.io/v1", "NetworkPolicy", "ai/none", spec={"podSelector": {}, "policyTypes": ["Egress"]}
)


def powers():
    found = gains("tool")
    return found.get("login"), found.get("api")


@pytest.mark.parametrize(
    ("tools", "expected"),
    [
        ([using("k8s_get_resources")], ("read+", None)),
        ([using("k8s_execute_command")], ("read+", "control+")),
        ([using()], ("read+", "control+")),
        ([using("k8s_get_events", "k8s_get_pod_logs")], (None, None)),
        ([using("datetime_get_current_time")], (None, None)),
        ([using("k8s_get_pods", "k8s_apply_manifest", requireApproval=["k8s_apply_manifest"])], ("read+", "control?+")),
        ([], (None, None)),
    ],
)
def test_a_kagent_agent_has_only_its_named_tools(repo, tools, expected):
    write(repo, agent("sandbox", *tools), *TOOLS)
    assert powers() == expected


def test_a_tool_needs_a_route(repo):
    write(repo, agent("sandbox", using()), *TOOLS, NO_EGRESS)
    assert powers() == (None, None)


def test_an_agent_has_the_tools_of_the_agents_that_it_calls(repo):
    helper = agent("helper", using("k8s_get_resources"), {"agent": {"name": "sandbox"}})
    write(repo, agent("sandbox", {"agent": {"name": "helper"}}), helper, *TOOLS)
    assert powers() == ("read+", None)


@pytest.mark.parametrize(("gated", "found"), [([], True), (["k8s_delete_resource"], False)])
def test_a_sensitive_tool_should_require_approval(repo, gated, found):
    write(repo, agent("sandbox", using("k8s_delete_resource", requireApproval=gated)), *TOOLS)
    assert (("ungated-tool", "medium", "world:deployment") in findings()) is found


def test_a_server_that_is_not_declared_is_a_blind_spot(repo):
    write(repo, agent("sandbox", {"mcpServer": {"name": "elsewhere"}}), *TOOLS)
    assert any("`ai/elsewhere`" in message for message in blind_spots(analyzer.scan()))


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ({}, ("read+", "control+")),
        ({"args": ["--read-write=false"]}, ("read+", None)),
        ({"toolConfigRef": {"name": "few"}}, ("read+", None)),
        ({"oidcConfig": {"type": "kubernetes"}}, ("read?+", "control?+")),
        ({"image": "ghcr.io/stackloklabs/gofetch/server"}, (None, "reach+")),
    ],
)
def test_a_toolhive_server_serves_whoever_has_a_route(repo, spec, expected):
    server = thing(TOOLHIVE, "MCPServer", "ai/ops", spec={"image": "ghcr.io/stackloklabs/mkp/server", **spec})
    few = thing(TOOLHIVE, "MCPToolConfig", "ai/few", spec={"toolsFilter": ["get_resource"]})
    write(repo, pod("ai/sandbox"), server, few, *grant("ops-sa"))
    assert powers() == expected


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ({}, (None, None)),
        ({"declarative": {"executeCodeBlocks": True}}, ("read+", "control+")),
        ({"skills": {"refs": ["example/skill"]}}, ("read+", "control+")),
    ],
)
def test_an_agent_that_runs_code_calls_any_server(repo, spec, expected):
    write(repo, thing(KAGENT, "Agent", "ai/sandbox", spec={"declarative": {}, **spec}), *TOOLS)
    assert powers() == expected


@pytest.mark.parametrize(("key", "api"), [("example-live-4be1", "credential"), ("example-own-90cd", None)])
def test_an_agent_holds_the_headers_of_its_remote_servers(repo, key, api):
    header = {"name": "Authorization", "valueFrom": {"type": "Secret", "name": "crm", "key": "token"}}
    write(
        repo,
        agent("sandbox", {"mcpServer": {"kind": "RemoteMCPServer", "name": "crm"}}),
        thing(KAGENT, "RemoteMCPServer", "ai/crm", spec={"url": "https://mcp.example.com", "headersFrom": [header]}),
        thing("v1", "Secret", "ai/crm", stringData={"token": key}),
        pod("prod/api", container={"env": [{"name": "CRM_TOKEN", "value": "example-live-4be1"}]}),
    )
    assert gains("secret").get("api") == api


def test_a_server_that_is_not_known_may_use_all_that_its_account_can(repo):
    write(repo, agent("sandbox", using()), pod("ai/tools", "example/own", serviceAccountName="tools"), *TOOLS[1:])
    assert powers() == ("read+", "control?+")


def only_to(name):
    peer = {"podSelector": {"matchLabels": {"app.kubernetes.io/name": name}}}
    spec = {
        "podSelector": {"matchExpressions": [{"key": "toolhive", "operator": "DoesNotExist"}]},
        "egress": [{"to": [peer]}],
        "policyTypes": ["Egress"],
    }
    return thing("networking.k8s.io/v1", "NetworkPolicy", "ai/only", spec=spec)


def ops(**spec):
    return thing(TOOLHIVE, "MCPServer", "ai/ops", spec={"image": "ghcr.io/stackloklabs/mkp/server", **spec})


@pytest.mark.parametrize(("label", "expected"), [("mcpserver", ("read+", "control+")), ("other", (None, None))])
def test_a_policy_selects_a_toolhive_server_by_the_operators_labels(repo, label, expected):
    write(repo, pod("ai/sandbox"), ops(), only_to(label), *grant("ops-sa"))
    assert powers() == expected


def test_a_server_that_is_named_for_a_store_is_not_one(repo):
    write(repo, pod("ai/sandbox"), thing(TOOLHIVE, "MCPServer", "ai/postgres", spec={"image": "example/own"}))
    assert "high" not in {level for _, level, _ in findings()}


def grouped(**aggregation):
    return {"config": {"groupRef": "team", "aggregation": aggregation}}


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        (grouped(), ("read+", "control+")),
        ({"groupRef": {"name": "team"}, "incomingAuth": {"type": "anonymous"}}, ("read+", "control+")),
        ({"groupRef": {"name": "other"}}, (None, None)),
        (grouped() | {"incomingAuth": {"type": "oidc"}}, ("read?+", "control?+")),
        (grouped(tools=[{"workload": "ops", "filter": ["get_resource"]}]), ("read+", None)),
        (grouped(tools=[{"workload": "ops", "excludeAll": True}]), (None, None)),
        (grouped(excludeAllTools=True), (None, None)),
        (grouped(excludeAllTools=True) | {"compositeTools": [{"name": "fix"}]}, ("read?+", "control?+")),
    ],
)
def test_a_virtual_server_passes_on_the_tools_of_its_group(repo, spec, expected):
    virtual = thing(TOOLHIVE, "VirtualMCPServer", "ai/all", spec=spec)
    write(repo, pod("ai/sandbox"), virtual, ops(groupRef="team"), only_to("virtualmcpserver"), *grant("ops-sa"))
    assert powers() == expected


@pytest.mark.parametrize(
    ("tool", "expected"),
    [
        ("ops_get_resource", ("read+", None)),
        ("ops_apply_resource", ("read+", "control+")),
        ("pay_create_refund", (None, None)),
    ],
)
def test_an_agent_has_only_its_named_tools_of_a_virtual_server(repo, tool, expected):
    write(
        repo,
        agent("sandbox", {"mcpServer": {"name": "all", "toolNames": [tool]}}),
        thing(KAGENT, "RemoteMCPServer", "ai/all", spec={"url": "http://vmcp-all.ai:4483/mcp"}),
        thing(TOOLHIVE, "VirtualMCPServer", "ai/all", spec=grouped()),
        thing(TOOLHIVE, "MCPRemoteProxy", "ai/pay", spec={"remoteURL": "https://mcp.stripe.com", "groupRef": "team"}),
        ops(groupRef={"name": "team"}),
        *grant("ops-sa"),
    )
    assert powers() == expected
    assert (("ungated-tool", "medium", "world:payment") in findings()) is tool.startswith("pay")


@pytest.mark.parametrize(("verb", "api"), [("allow", "reach+"), ("deny", None)])
def test_squid_is_read_from_a_config_map(repo, verb, api):
    mounts = {"volumeMounts": [{"name": "conf", "mountPath": "/etc/squid"}]}
    only = {
        "podSelector": {"matchLabels": {"app": "sandbox"}},
        "egress": [{"to": [{"podSelector": {"matchLabels": {"app": "proxy"}}}]}],
    }
    write(
        repo,
        pod("ai/sandbox"),
        pod("prod/api"),
        pod("ai/proxy", "ubuntu/squid", container=mounts, volumes=[{"name": "conf", "configMap": {"name": "squid"}}]),
        thing(
            "v1",
            "ConfigMap",
            "ai/squid",
            data={"squid.conf": f"acl pods src 10.0.0.0/8\nhttp_access {verb} pods\nhttp_access deny all"},
        ),
        thing("networking.k8s.io/v1", "NetworkPolicy", "ai/only", spec=only),
    )
    assert gains("network").get("api") == api


SIDECARS, AMBIENT = {"istio-injection": "enabled"}, {"istio.io/dataplane-mode": "ambient"}


def policy(action, *rules, at="prod", **spec):
    return thing(
        ISTIO, "AuthorizationPolicy", f"{at}/{action.lower()}", spec={"action": action, "rules": list(rules), **spec}
    )


def mtls(mode, at="prod", **spec):
    return thing(ISTIO, "PeerAuthentication", f"{at}/mtls-{len(spec)}", spec={"mtls": {"mode": mode}, **spec})


def source(**fields):
    return {"from": [{"source": fields}]}


def mesh(repo, *objects, ours=SIDECARS, theirs=SIDECARS, labels=None):
    namespaces = thing("v1", "Namespace", "ai", ours), thing("v1", "Namespace", "prod", theirs)
    write(repo, *namespaces, pod("ai/sandbox"), pod("prod/api", labels=labels), *objects)
    return gains("network").get("api")


API = {"matchLabels": {"app": "api"}}


@pytest.mark.parametrize(
    ("objects", "api"),
    [
        ([mtls("STRICT")], "reach"),
        ([policy("ALLOW")], None),
        ([policy("ALLOW", {})], "reach"),
        ([policy("ALLOW", at="istio-system")], None),
        ([policy("ALLOW", at="ai")], "reach"),
        ([policy("ALLOW", selector={"matchLabels": {"app": "other"}})], "reach"),
        ([policy("AUDIT", {})], "reach"),
        ([policy("CUSTOM", {})], "reach?"),
        ([policy("ALLOW", source(principals=["*/sa/default"]))], "reach"),
        ([policy("ALLOW", source(principals=["cluster.local/ns/prod/*"]))], None),
        ([policy("ALLOW", source(namespaces=["a*i"]))], "reach"),
        ([policy("ALLOW", source(namespaces=["p*d"]))], None),
        ([policy("ALLOW", source(ipBlocks=["203.0.113.0/24"]))], None),
        ([policy("ALLOW", source(ipBlocks=["10.8.0.0/14"]))], "reach?"),
        ([policy("ALLOW", source(serviceAccounts=["default"]))], None),
        ([policy("ALLOW", source(namespaces=["ai"])), policy("DENY", {})], None),
        ([policy("ALLOW", source(requestPrincipals=["*"]))], "reach?"),
        ([policy("ALLOW", {"when": [{"key": "source.namespace", "values": ["prod"]}]})], None),
        ([policy("ALLOW", {"when": [{"key": "request.headers[x-team]", "values": ["shop"]}]})], "reach"),
        ([policy("DENY", {"to": [{"operation": {"paths": ["/admin"]}}]})], "reach"),
        ([policy("DENY", source(notNamespaces=["prod"]))], None),
        ([policy("DENY", source(namespaces=["ai"]))], "reach"),
        ([policy("DENY", source(namespaces=["ai"])), mtls("STRICT")], None),
        ([policy("DENY", source(namespaces=["ai"])), mtls("STRICT", "istio-system")], None),
        ([policy("DENY", source(namespaces=["ai"])), mtls("STRICT"), mtls("PERMISSIVE", selector=API)], "reach"),
        ([policy("ALLOW", targetRefs=[{"kind": "Service", "name": "api"}])], "reach"),
    ],
)
def test_the_destinations_policies_decide(repo, objects, api):
    assert mesh(repo, *objects) == api


@pytest.mark.parametrize(
    ("theirs", "labels", "api"),
    [
        ({}, {}, "reach"),
        ({}, {"sidecar.istio.io/inject": "true"}, None),
        (SIDECARS, {"sidecar.istio.io/inject": "false"}, "reach"),
        ({"istio.io/rev": "stable"}, {}, None),
        (AMBIENT, {}, None),
        (AMBIENT, {"istio.io/dataplane-mode": "none"}, "reach"),
    ],
)
def test_a_policy_protects_only_a_pod_in_the_mesh(repo, theirs, labels, api):
    assert mesh(repo, policy("ALLOW"), theirs=theirs, labels=labels) == api


@pytest.mark.parametrize(("mode", "api"), [("STRICT", None), ("PERMISSIVE", "reach")])
def test_strict_mode_keeps_out_a_sandbox_that_is_not_in_the_mesh(repo, mode, api):
    assert mesh(repo, mtls(mode), ours={}) == api


def test_a_port_can_be_left_open(repo):
    mesh(repo, mtls("STRICT", selector=API, portLevelMtls={"9090": {"mode": "DISABLE"}}), ours={})
    assert [path.ports.names() for path in analyzer.reach(targets=["api"]).paths] == [["tcp/9090"]]


@pytest.mark.parametrize(("allowed", "api"), [("ai", "reach"), ("prod", None)])
def test_a_waypoint_passes_on_whom_its_own_policy_allows(repo, allowed, api):
    only_waypoint = policy("ALLOW", source(principals=["cluster.local/ns/prod/sa/gate"]))
    at_waypoint = policy("DENY", source(notNamespaces=[allowed]), targetRefs=[{"kind": "Gateway", "name": "gate"}])
    assert mesh(repo, only_waypoint, at_waypoint, theirs=AMBIENT | {"istio.io/use-waypoint": "gate"}) == api


def test_the_sandboxs_own_sidecar_is_no_barrier(repo):
    spec = {"egress": [{"hosts": ["./*"]}], "outboundTrafficPolicy": {"mode": "REGISTRY_ONLY"}}
    assert mesh(repo, thing("networking.istio.io/v1", "Sidecar", "ai/default", spec=spec), mtls("STRICT")) == "reach"
    assert gains("network")["internet"] == "reach"


@pytest.mark.parametrize("home", ["prod", "mesh"])
@pytest.mark.parametrize(
    ("service", "allowed", "api"), [("api", "ai", "reach"), ("api", "prod", None), ("other", "prod", "reach")]
)
def test_a_service_may_name_the_waypoint(repo, home, service, allowed, api):
    labels = {"istio.io/use-waypoint": "gate", "istio.io/use-waypoint-namespace": home}
    objects = (
        thing("v1", "Service", "prod/api", labels, spec={"selector": {"app": "api"}, "ports": [{"port": 80}]}),
        policy("ALLOW", source(principals=[f"cluster.local/ns/{home}/sa/gate"])),
        policy("DENY", source(notNamespaces=[allowed]), targetRefs=[{"kind": "Service", "name": service}]),
    )
    assert mesh(repo, *objects, theirs=AMBIENT) == api


@pytest.mark.parametrize(("first", "api"), [("PERMISSIVE", "reach?"), ("STRICT", None)])
def test_of_two_modes_for_one_namespace_either_may_count(repo, first, api):
    assert mesh(repo, mtls(first), mtls("STRICT", selector={}), ours={}) == api


@pytest.mark.parametrize(("mode", "api"), [("NONE", "reach"), ("TPROXY", None)])
def test_a_sidecar_that_intercepts_nothing_protects_nothing(repo, mode, api):
    target = pod("prod/api")
    target["metadata"]["annotations"] = {"sidecar.istio.io/interceptionMode": mode}
    write(repo, thing("v1", "Namespace", "prod", SIDECARS), pod("ai/sandbox"), target, policy("ALLOW"))
    assert gains("network").get("api") == api


@pytest.mark.parametrize(("gateway", "count"), [("istio-system/public", 1), ("mesh", 0)])
def test_routes_through_a_gateway_are_said_not_to_be_followed(repo, gateway, count):
    mesh(
        repo,
        policy("ALLOW"),
        thing("networking.istio.io/v1", "VirtualService", "prod/api", spec={"gateways": [gateway]}),
    )
    assert sum("gateways are not followed" in diagnostic.message for diagnostic in analyzer.scan().diagnostics) == count
