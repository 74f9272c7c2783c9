import pytest

from analyzer.model.values import SymbolicString, Tristate
from analyzer.platforms.kubernetes.network.calico_selectors import SelectorError, parse_selector

PODS = ["a/box", "a/web", "b/db @owner"]
LOCAL, GLOBAL = "projectcalico.org/NetworkPolicy", "projectcalico.org/GlobalNetworkPolicy"


def reached(cluster):
    return [target for target in ("web", "db", "internet", "metadata") if cluster.reach("box", target)]


@pytest.mark.parametrize(
    ("selector", "expected"),
    [
        ("", True),
        ("all()", True),
        ("!all()", False),
        ("role == 'db' && has(tier)", True),
        ('role != "db" || !has(tier)', False),
        ("missing != 'x' && missing not in {'x'}", True),
        ("role in {'web', 'db'}", True),
        ("role == 'db' || role == 'x' && has(missing)", True),
        ("(role == 'db' || role == 'x') && has(missing)", False),
        ("tier starts with 'ba' && tier ends with 'end' && tier contains 'ck'", True),
    ],
)
def test_selectors(selector, expected):
    labels = {"role": SymbolicString.of("db"), "tier": SymbolicString.of("backend")}
    assert parse_selector(selector, str).matches(labels) is Tristate.of(expected)


@pytest.mark.parametrize("selector", ["role = 'db'", "role == db", "has(", "a in {'x'", "all() all()", "(" * 5000])
def test_malformed_selectors(selector):
    with pytest.raises(SelectorError):
        parse_selector(selector, str)


@pytest.mark.parametrize(
    ("destination", "expected"),
    [
        ("", ["web", "db", "internet", "metadata"]),
        ("selector: all()", ["web"]),
        ("namespaceSelector: all()", ["web", "db"]),
        ("namespaceSelector: \"projectcalico.org/name == 'b'\"", ["db"]),
        ("namespaceSelector: all(), serviceAccounts: {names: [owner]}", ["db"]),
        ("notSelector: \"app == 'box'\"", ["web"]),
        ("selector: has(projectcalico.org/orchestrator)", ["web"]),
        ("notNets: [10.0.0.0/8, 172.16.0.0/12, 192.168.0.0/16, 169.254.0.0/16]", ["internet"]),
        ("namespaceSelector: global(), selector: has(vendor)", ["internet"]),
        ("selector: has(vendor)", []),
        ("services: {name: sql, namespace: b}", ["db"]),
        ("domains: [example.com]", ["internet"]),
    ],
)
def test_destinations(net, manifest, destination, expected):
    cluster = net(
        PODS,
        manifest(LOCAL, "a/p", f"egress: [{{action: Log}}, {{action: Allow, destination: {{{destination}}}}}]")
        + manifest("projectcalico.org/GlobalNetworkSet", "s", "nets: [8.8.8.0/24]", labels="vendor: x")
        + manifest("Service", "b/sql", "selector: {app: db}"),
    )
    assert (reached(cluster), cluster.problems) == (expected, [])


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("protocol: TCP, destination: {ports: [80, '90:99'], notPorts: [99]}", "tcp/80 tcp/90-98"),
        ("protocol: 17", "udp/1-65535"),
        ("protocol: ICMP", ""),
        ("notProtocol: SCTP", "tcp/1-65535 udp/1-65535"),
        ("source: {selector: \"app == 'box'\"}", "all"),
        ("source: {selector: \"app == 'web'\"}", ""),
        ("source: {nets: [10.1.0.0/16]}", "all?"),
        ("destination: {selector: 'app ~ db'}", "all?"),
    ],
)
def test_rules(net, manifest, rule, expected):
    assert net(PODS, manifest(GLOBAL, "p", f"egress: [{{action: Allow, {rule}}}]")).reach("box", "db") == expected


@pytest.mark.parametrize(("order", "expected"), [("order: 999.5,", ""), ("order: 1001,", "all"), ("", "all")])
def test_a_network_policy_has_order_1000(net, manifest, order, expected):
    deny = manifest(GLOBAL, "p", f"{order} egress: [{{action: Deny}}]")
    assert net(PODS, deny + manifest("NetworkPolicy", "a/p", "egress: [{}]")).reach("box", "db") == expected


@pytest.mark.parametrize(("tier", "expected"), [("order: 1", ""), ("order: 1, defaultAction: Pass", "all")])
def test_the_end_of_a_tier(net, manifest, tier, expected):
    policy = manifest(GLOBAL, "guard.p", "tier: guard, types: [Egress]")
    assert net(PODS, policy + manifest("projectcalico.org/Tier", "guard", tier)).reach("box", "db") == expected


def test_a_policy_in_an_undeclared_tier_does_not_seal(net, manifest):
    cluster = net(PODS, manifest(GLOBAL, "guard.p", "tier: guard, egress: [{action: Deny}]"))
    assert (cluster.reach("box", "db"), cluster.problems) == ("all?", [("warning", 3)])


def test_an_ip_pool_declares_the_addresses_of_pods(net, manifest):
    policy = manifest(GLOBAL, "p", "egress: [{action: Allow, destination: {nets: [100.64.0.0/10]}}]")
    pool = manifest("projectcalico.org/IPPool", "pool", "cidr: 100.64.0.0/16")
    assert (net(PODS, policy).reach("box", "db"), net(PODS, policy + pool).reach("box", "db")) == ("", "all")


def test_a_lone_not_selector_in_a_global_policy_matches_the_outside_too(net, manifest):
    policy = manifest(GLOBAL, "p", "egress: [{action: Allow, destination: {notSelector: \"app == 'web'\"}}]")
    assert reached(net(PODS, policy)) == ["db", "internet", "metadata"]
