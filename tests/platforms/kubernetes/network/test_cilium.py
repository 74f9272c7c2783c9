import pytest

from analyzer.model.edges import ALLOW_LIST
from analyzer.model.values import Tristate

PODS = ["a/box", "a/web", "b/db @owner"]
TARGETS = ("web", "db", "internet", "metadata")
SUPPORT = """
---
{apiVersion: v1, kind: Namespace, metadata: {name: b, labels: {team: data}}}
---
{apiVersion: v1, kind: Service, metadata: {name: sql, namespace: b, labels: {x: z}}, spec: {selector: {app: db}}}
---
{apiVersion: cilium.io/v2, kind: CiliumCIDRGroup, metadata: {name: vendor}, spec: {externalCIDRs: [8.8.8.0/24]}}
"""


@pytest.fixture
def cilium(net, manifest):
    return lambda spec: net(PODS, manifest("CiliumNetworkPolicy", "a/p", f"endpointSelector: {{}}, {spec}") + SUPPORT)


def reached(cluster):
    return [target for target in TARGETS if cluster.reach("box", target)]


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("", []),
        ("toEndpoints: [{}]", ["web"]),
        ("toEndpoints: [], toPorts: [{ports: [{port: '80'}]}]", []),
        ("toEndpoints: [{matchLabels: {app: db}}]", []),
        ("toEndpoints: [{matchLabels: {'k8s:io.kubernetes.pod.namespace': b}}]", ["db"]),
        ("toEndpoints: [{matchLabels: {io.cilium.k8s.namespace.labels.team: data}}]", ["db"]),
        ("toEndpoints: [{matchLabels: {io.kubernetes.pod.namespace: b, io.cilium.k8s.policy.serviceaccount: x}}]", []),
        ("toEndpoints: [{}], icmps: [{fields: [{type: 8}]}]", []),
        ("toEntities: [world]", ["internet", "metadata"]),
        ("toEntities: [cluster]", ["web", "db"]),
        ("toEntities: [all]", list(TARGETS)),
        ("toCIDRSet: [{cidr: 0.0.0.0/0, except: [169.254.0.0/16]}]", ["internet"]),
        ("toCIDRSet: [{cidrGroupRef: vendor}]", ["internet"]),
        ("toCIDR: [10.0.0.0/8]", []),
        ("toFQDNs: [{matchName: metadata.google.internal}]", ["metadata"]),
        ("toServices: [{k8sService: {serviceName: sql, namespace: b}}]", ["db"]),
        ("toServices: [{k8sServiceSelector: {namespace: b, selector: {matchLabels: {x: z}}}}]", ["db"]),
        ("toPorts: [{ports: [{port: '443', protocol: TCP}]}]", ["web", "db", "internet"]),
    ],
)
def test_egress_peers(cilium, rule, expected):
    cluster = cilium(f"egress: [{{{rule}}}]")
    assert (reached(cluster), cluster.problems) == (expected, [])


@pytest.mark.parametrize(("pattern", "listed"), [("*.github.com", True), ("*", False), ("*.com", False)])
def test_names_are_an_allow_list_unless_anyone_can_have_one(cilium, pattern, listed):
    [path] = cilium(f"egress: [{{toFQDNs: [{{matchPattern: '{pattern}'}}]}}]").paths("box", "internet")
    assert (path[0].traits == ALLOW_LIST) == listed


def test_egress_to_a_named_host(cilium):
    cluster = cilium("egress: [{toFQDNs: [{matchPattern: '*.db.example.com'}]}]")
    box = cluster.pods["box"]
    assert cluster.network.egress_to(box, "10.0.0.0/16", "orders.db.example.com")
    assert not cluster.network.egress_to(box, "10.0.0.0/16", "example.org")


def test_ports(cilium):
    cluster = cilium("egress: [{toPorts: [{ports: [{port: '53'}, {port: '80', endPort: 81, protocol: TCP}]}]}]")
    assert cluster.reach("box", "db") == "sctp/53 tcp/53 tcp/80-81 udp/53"


def test_deny_beats_the_allow_of_a_network_policy(net, manifest):
    deny = "endpointSelector: {}, egressDeny: [{toEntities: [world]}]"
    policies = manifest("CiliumClusterwideNetworkPolicy", "d", deny) + manifest("NetworkPolicy", "a/p", "egress: [{}]")
    assert reached(net(["a/box", "b/db"], policies)) == ["db"]


def test_default_deny_can_be_turned_off(cilium):
    deny = "egressDeny: [{toCIDR: [169.254.169.254/32]}]"
    assert reached(cilium(deny)) == []
    assert reached(cilium(f"{deny}, enableDefaultDeny: {{egress: false}}")) == ["web", "db", "internet"]


def test_specs_and_an_empty_ingress_rule(net):
    cluster = net(
        PODS,
        """
        apiVersion: cilium.io/v2
        kind: CiliumNetworkPolicy
        metadata: {name: p, namespace: a}
        specs:
          - {endpointSelector: {matchLabels: {app: web}}, ingress: [{}]}
          - {endpointSelector: {matchLabels: {app: box}}, ingress: []}
        """,
    )
    assert (cluster.reach("box", "web"), cluster.reach("web", "box")) == ("", "all")


@pytest.mark.parametrize(("entity", "route"), [("kube-apiserver", Tristate.YES), ("health", Tristate.NO)])
def test_route_to_the_api_server(cilium, entity, route):
    cluster = cilium(f"egress: [{{toEntities: [{entity}]}}]")
    assert cluster.network.api_route(cluster.pods["box"]) is route


@pytest.mark.parametrize("rule", ["toPlanets: [mars]", "toEntities: [mars]"])
def test_what_is_not_understood_does_not_seal(cilium, rule):
    cluster = cilium(f"egress: [{{{rule}}}]")
    assert (cluster.reach("box", "db"), cluster.problems) == ("all?", [("warning", 3)])
