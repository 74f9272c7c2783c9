import pytest

PODS = ["a/box", "b/db sql:tcp/5432"]
EVERY = "subject: {namespaces: {}}"
SEAL = "podSelector: {}, policyTypes: [Egress]"


def rule(action, more=""):
    return f"{{action: {action}, to: [{{namespaces: {{}}}}], {more}}}"


@pytest.fixture
def admin(manifest):
    def write(priority, *rules):
        spec = f"priority: {priority}, {EVERY}, egress: [{', '.join(rules)}]"
        return manifest("AdminNetworkPolicy", f"p{priority}", spec)

    return write


@pytest.mark.parametrize(("priority", "expected"), [(1, "tcp/5432"), (9, ""), (5, "tcp/5432?")])
def test_the_lower_priority_number_wins(net, admin, priority, expected):
    policies = admin(5, rule("Deny")) + admin(priority, rule("Allow", "ports: [{namedPort: sql}]"))
    assert net(PODS, policies).reach("box", "db") == expected


def test_allow_overrides_a_network_policy(net, admin, manifest):
    allow = admin(1, rule("Allow", "ports: [{portRange: {protocol: UDP, start: 5, end: 9}}]"))
    assert net(PODS, allow + manifest("NetworkPolicy", "a/p", SEAL)).reach("box", "db") == "udp/5-9"


def test_pass_leaves_it_to_network_policy_and_then_to_the_baseline(net, admin, manifest):
    passing = admin(1, rule("Pass", "ports: [{portNumber: {port: 80}}]"), rule("Deny"))
    baseline = manifest("BaselineAdminNetworkPolicy", "default", f"{EVERY}, egress: [{rule('Deny')}]")
    own = manifest("NetworkPolicy", "a/p", f"{SEAL}, egress: [{{}}]")
    results = [
        net(PODS, policies).reach("box", "db") for policies in (passing, passing + baseline, passing + baseline + own)
    ]
    assert results == ["tcp/80", "", "tcp/80"]


@pytest.mark.parametrize(
    ("peer", "expected"),
    [
        ("namespaces: {}", ["", "all", "tcp/80"]),
        ("networks: [0.0.0.0/0]", ["", "", ""]),
        ("networks: [169.254.169.254/32]", ["all", "all", ""]),
        ("networks: [10.0.0.0/8]", ["all?", "all", "tcp/80"]),
        ("nodes: {}", ["all", "all", "tcp/80"]),
        ("planets: {}", ["all?", "all?", "tcp/80?"]),
    ],
)
def test_what_a_deny_covers(net, admin, peer, expected):
    cluster = net(PODS, admin(1, f"{{action: Deny, to: [{{{peer}}}]}}"))
    assert [cluster.reach("box", target) for target in ("db", "internet", "metadata")] == expected


def test_a_dual_stack_cluster_leaks_past_a_deny_of_ipv4(net, admin, manifest):
    deny = admin(1, "{action: Deny, to: [{networks: [0.0.0.0/0]}]}")
    cluster = net(PODS, deny + manifest("Service", "b/s", "ipFamilies: [IPv4, IPv6]"))
    assert (cluster.reach("box", "internet"), cluster.reach("box", "metadata")) == ("all", "tcp/80?")


@pytest.mark.parametrize(("tier", "expected"), [("Admin", "tcp/1-2 udp/7"), ("Baseline", "")])
def test_cluster_network_policy(net, manifest, tier, expected):
    ports = "{tcp: {destinationPort: {range: {start: 1, end: 2}}}}, {udp: {destinationPort: {number: 7}}}"
    spec = f"tier: {tier}, priority: 1, {EVERY}, egress: [{rule('Accept', f'protocols: [{ports}]')}]"
    cluster = net(PODS, manifest("ClusterNetworkPolicy", "c", spec) + manifest("NetworkPolicy", "a/p", SEAL))
    assert (cluster.reach("box", "db"), cluster.problems) == (expected, [])
