import pytest

from analyzer.model.edges import Access

PODS = ["a/box", "b/db sql:tcp/5432"]
PORTS = "selector: {app: db}, ports: [{port: 5000, targetPort: sql, nodePort: 30001}]"
PUBLIC_ONLY = "egress: [{to: [{ipBlock: {cidr: 0.0.0.0/0, except: [10.0.0.0/8, 172.16.0.0/12, 192.168.0.0/16]}}]}]"


def forwarded(cluster):
    edges = cluster.graph.edges(cluster.host, Access.REACH)
    return [(edge.on_ports.names(), edge.target.name, edge.ports.names()) for edge in edges]


def test_hostnames_follow_aliases(net, manifest):
    cluster = net(
        PODS,
        manifest("Service", "b/sql", "selector: {app: db}")
        + manifest("Service", "a/elsewhere", "selector: {app: db}")
        + manifest("Service", "a/alias", "type: ExternalName, externalName: sql.b.svc.cluster.local.")
        + manifest("Service", "a/loop", "type: ExternalName, externalName: loop.a.svc"),
    )
    names = [base + end for base in ("sql.b", "alias.a") for end in ("", ".svc", ".svc.cluster.local")]
    assert set(cluster.network.listening.hostnames(cluster.pods["db"])) == {"sql", "alias", *names}
    assert cluster.network.listening.hostnames(cluster.pods["box"]) == ()


def test_a_node_port_is_reached_through_the_host(net, manifest):
    cluster = net(PODS, manifest("Service", "b/sql", f"type: NodePort, {PORTS}"))
    assert cluster.reach("box", "host") == "tcp/30001"
    assert forwarded(cluster) == [(["tcp/30001"], "db", ["tcp/5432"])]


def test_a_cluster_ip_publishes_nothing(net, manifest):
    cluster = net(PODS, manifest("Service", "b/sql", PORTS))
    assert (cluster.reach("box", "host"), forwarded(cluster)) == ("", [])


def test_ingress_policy_guards_a_published_port(net, manifest):
    service = manifest("Service", "b/sql", f"type: NodePort, {PORTS}")
    assert forwarded(net(PODS, service + manifest("NetworkPolicy", "b/p", "podSelector: {}"))) == []


def test_host_port(net):
    assert forwarded(net(["a/box", "b/db sql:tcp/5432:15432"])) == [(["tcp/15432"], "db", ["tcp/5432"])]


@pytest.mark.parametrize(("more", "expected"), [("", "tcp/5000?"), ("loadBalancerSourceRanges: [8.8.8.0/24]", "")])
def test_open_egress_may_come_back_through_a_public_load_balancer(net, manifest, more, expected):
    service = manifest("Service", "b/sql", f"type: LoadBalancer, {PORTS}, {more}")
    assert net(PODS, service + manifest("NetworkPolicy", "a/p", PUBLIC_ONLY)).reach("box", "host") == expected


def test_a_public_web_site_is_just_the_internet(net, manifest):
    service = manifest("Service", "b/site", "type: LoadBalancer, selector: {app: db}, ports: [{port: 443}]")
    assert net(PODS, service + manifest("NetworkPolicy", "a/p", PUBLIC_ONLY)).reach("box", "host") == ""


def test_policy_does_not_hold_a_pod_in_the_host_network(net, manifest):
    seal = manifest("NetworkPolicy", "a/p", "policyTypes: [Ingress, Egress]")
    cluster = net(["a/box hostNetwork", "a/web", "b/db"], seal)
    targets = ("db", "web", "host", "internet", "metadata")
    assert [cluster.reach("box", target) for target in targets] == ["all", "all?", "all", "all", "tcp/80"]
    assert (cluster.reach("db", "box"), cluster.reach("web", "box")) == ("all", "")
