"""Random clusters against a reference that asks about one pair of pods and one port at a time."""

import copy
import json
import random

import pytest
import yaml

from analyzer.model.ports import Ports

NAMESPACES = {"n0": {"team": "x"}, "n1": {"team": "z"}, "n2": {}}
PROBES = [(protocol, number) for protocol in ("TCP", "UDP") for number in range(1, 7)]


def some(rng, make, most=2):
    return [make() for _ in range(rng.randint(0, most))]


def selector(rng, key):
    operator = rng.choice(["In", "NotIn", "Exists", "DoesNotExist"])
    expression = {"key": key, "operator": operator} | ({"values": [rng.choice("xz")]} if "In" in operator else {})
    return rng.choice([{}, {"matchLabels": {key: rng.choice("xz")}}, {"matchExpressions": [expression]}])


def network_policy(rng):
    def peer():
        pods, namespaces = {"podSelector": selector(rng, "role")}, {"namespaceSelector": selector(rng, "team")}
        return rng.choice([pods, namespaces, pods | namespaces])

    def port():
        number = rng.randint(1, 4)
        which = rng.choice([{}, {"port": "named"}, {"port": number}, {"port": number, "endPort": number + 1}])
        return {"protocol": rng.choice(["TCP", "UDP"])} | which

    spec = {
        "podSelector": selector(rng, "role"),
        "policyTypes": rng.choice([[], ["Ingress"], ["Egress"], ["Ingress", "Egress"]]),
        "ingress": some(rng, lambda: {"from": some(rng, peer), "ports": some(rng, port)}),
        "egress": some(rng, lambda: {"to": some(rng, peer), "ports": some(rng, port)}),
    }
    return "networking.k8s.io/v1", "NetworkPolicy", rng.choice(list(NAMESPACES)), spec


def admin_policy(rng, priority):
    def peer():
        both = {"namespaceSelector": selector(rng, "team"), "podSelector": selector(rng, "role")}
        return rng.choice([{"namespaces": selector(rng, "team")}, {"pods": both}])

    def port():
        return rng.choice([{"namedPort": "named"}, {"portNumber": {"protocol": "TCP", "port": rng.randint(1, 5)}}])

    def rule(side):
        action = rng.choice(["Allow", "Deny", "Pass"] if priority else ["Allow", "Deny"])
        return {"action": action, side: [peer(), *some(rng, peer, 1)], "ports": some(rng, port)}

    spec = {"subject": peer(), "ingress": some(rng, lambda: rule("from")), "egress": some(rng, lambda: rule("to"))}
    kind = "AdminNetworkPolicy" if priority else "BaselineAdminNetworkPolicy"
    return "policy.networking.k8s.io/v1alpha1", kind, "", spec | ({"priority": priority} if priority else {})


def selects(wanted, labels):
    for expression in wanted.get("matchExpressions", []):
        holds = (
            labels.get(expression["key"]) in expression["values"]
            if "values" in expression
            else expression["key"] in labels
        )
        if holds == ("Not" in expression["operator"]):
            return False
    return wanted.get("matchLabels", {}).items() <= labels.items()


def is_peer(peer, pod, home=None):
    peer = peer.get("pods", peer)
    namespaces = peer.get("namespaces", peer.get("namespaceSelector"))
    there = pod["namespace"] == home if namespaces is None else selects(namespaces, NAMESPACES[pod["namespace"]])
    return there and selects(peer.get("podSelector", {}), pod["labels"])


def is_port(port, probe, named):
    port = port.get("portNumber", port)
    if "namedPort" in port:
        return probe == named
    if port["protocol"] != probe[0] or "port" not in port:
        return port["protocol"] == probe[0]
    return probe == named if port["port"] == "named" else port["port"] <= probe[1] <= port.get("endPort", port["port"])


def allows(policies, direction, pod, other, probe, named):
    def matching(spec, home=None):
        for rule in spec[direction]:
            peers, ports = rule["to" if direction == "egress" else "from"], rule["ports"]
            to_peer = not peers or any(is_peer(peer, other, home) for peer in peers)
            if to_peer and (not ports or any(is_port(port, probe, named) for port in ports)):
                yield rule

    def action(wanted):
        specs = [spec for _, kind, _, spec in policies if kind == wanted and is_peer(spec["subject"], pod)]
        specs.sort(key=lambda spec: spec.get("priority", 0))
        return next((rule["action"] for spec in specs for rule in matching(spec)), "Pass")

    if action("AdminNetworkPolicy") != "Pass":
        return action("AdminNetworkPolicy") == "Allow"
    isolating = [
        spec
        for _, _, home, spec in policies
        if home == pod["namespace"]
        and selects(spec["podSelector"], pod["labels"])
        and direction.title() in (spec["policyTypes"] or ["Ingress", "Egress" if spec["egress"] else ""])
    ]
    if isolating:
        return any(list(matching(spec, pod["namespace"])) for spec in isolating)
    return action("BaselineAdminNetworkPolicy") != "Deny"


def written(policies):
    objects = [
        {"apiVersion": version, "kind": kind, "metadata": {"name": f"o{number}", "namespace": home}, "spec": spec}
        for number, (version, kind, home, spec) in enumerate(policies)
    ] + [
        {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}}
        for name, labels in NAMESPACES.items()
    ]
    return "\n---\n".join(map(json.dumps, objects))


def describe(name, pod):
    labels = " ".join(f"{key}={value}" for key, value in pod["labels"].items())
    return f"{pod['namespace']}/{name} {labels} named:{pod['named'][0].lower()}/{pod['named'][1]}"


@pytest.mark.parametrize("seed", range(60))
def test_classes_agree_with_all_pairs(net, seed):
    rng = random.Random(seed)
    pods = {
        f"p{number}": {
            "namespace": rng.choice(list(NAMESPACES)),
            "labels": rng.choice([{}, {"role": "x"}, {"role": "z"}]),
            "named": rng.choice(PROBES[3:8]),
        }
        for number in range(7)
    }
    policies = some(rng, lambda: network_policy(rng), 6)
    policies += [admin_policy(rng, priority) for priority in rng.sample(range(4), rng.randint(0, 3))]
    cluster = net([describe(name, pod) for name, pod in pods.items()], written(policies))
    assert cluster.problems == []
    for source, client in pods.items():
        for target, server in pods.items():
            certain, possible = cluster.ports(source, target)
            expected = [
                probe
                for probe in PROBES
                if allows(policies, "egress", client, server, probe, server["named"])
                and allows(policies, "ingress", server, client, probe, server["named"])
            ]
            assert [(p, n) for p, n in PROBES if certain & Ports.of([(p.lower(), n, n)])] == expected
            assert not possible


SPECS = {
    "networking.k8s.io/v1 NetworkPolicy": """
        {podSelector: {matchLabels: {app: box}}, policyTypes: [Egress], egress: [{ports: [{port: 1, endPort: 2}],
         to: [{ipBlock: {cidr: 0.0.0.0/0, except: [8.0.0.0/8]}}, {namespaceSelector: {}}]}]}""",
    "policy.networking.k8s.io/v1alpha1 AdminNetworkPolicy": """
        {priority: 1, subject: {pods: {namespaceSelector: {}, podSelector: {}}}, egress: [{action: Deny,
         to: [{networks: [8.0.0.0/8]}, {nodes: {}}], ports: [{portRange: {start: 1, end: 2}}, {namedPort: a}]}]}""",
    "cilium.io/v2 CiliumNetworkPolicy": """
        {endpointSelector: {}, enableDefaultDeny: {egress: true}, egress: [{toEndpoints: [{}], toEntities: [world],
         toCIDRSet: [{cidr: 8.0.0.0/8}], toFQDNs: [{matchName: a.b}], toServices: [{k8sService: {serviceName: s}}],
         toPorts: [{ports: [{port: '1', protocol: TCP}]}]}]}""",
    "projectcalico.org/v3 NetworkPolicy": """
        {order: 1, tier: default, selector: all(), types: [Egress], egress: [{action: Allow, protocol: TCP,
         ipVersion: 4, destination: {nets: [8.0.0.0/8], ports: ['1:2'], serviceAccounts: {names: [a]}}}]}""",
    "v1 Service": "{type: NodePort, selector: {app: db}, ports: [{port: 1, targetPort: 2, nodePort: 30000}]}",
}


def damaged(value, junk):
    """Each copy of the value that has junk in one place."""
    yield junk
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for key in keys:
        for part in damaged(value[key], junk):
            changed = copy.copy(value)
            changed[key] = part
            yield changed


@pytest.mark.parametrize("junk", [None, True, -1, 1.5, "hunter2", "$unknown", ["hunter2"], [[]], {"k": "hunter2"}])
@pytest.mark.parametrize("kind", SPECS)
def test_any_value_in_any_field_is_survived_and_never_quoted(net, kind, junk):
    for spec in damaged(yaml.safe_load(SPECS[kind]), junk):
        cluster = net(["n0/box", "n0/db"], written([(*kind.split(), "n0", spec)]))
        edges = [edge for target in ("db", "internet") for path in cluster.paths("box", target) for edge in path]
        said = [diagnostic.message for diagnostic in cluster.diagnostics.sorted()] + [
            f"{e.why} {e.assumption}" for e in edges
        ]
        assert "hunter2" not in " ".join(said)
