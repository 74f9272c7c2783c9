"""Reads NetworkPolicy, and the policies that controllers write in its form."""

from __future__ import annotations

from collections.abc import Iterator

from analyzer.model.diagnostics import Diagnostics
from analyzer.model.spans import Span
from analyzer.model.tree import Mapping, Scalar, Sequence, Tree
from analyzer.model.values import SymbolicString, Tristate
from analyzer.platforms.kubernetes.fields import Field
from analyzer.platforms.kubernetes.network import reading
from analyzer.platforms.kubernetes.network.conventions import GeneratedPolicy
from analyzer.platforms.kubernetes.network.policy import (
    Action,
    AddressBlock,
    Direction,
    Domain,
    Entity,
    NetworkRule,
    Peer,
    Pods,
    Policy,
    PortList,
    in_namespace,
)


def read_network_policy(root: Field) -> Iterator[Policy]:
    spec = root["spec"]
    reading.check_keys(spec, ("podSelector", "policyTypes", *Direction))
    subject = in_namespace(root.resource.namespace) & Pods(reading.label_selector(spec["podSelector"]))
    # Without policyTypes a policy isolates ingress, and egress only if it has an egress rule.
    implied = [Direction.INGRESS, Direction.EGRESS] if reading.listed(spec["egress"]) else [Direction.INGRESS]
    directions, caveat = read_directions(spec["policyTypes"], implied)
    for direction in directions:
        yield Policy(root.resource, direction, subject, _rules(spec, direction), isolates=True, caveat=caveat)


def read_fqdn_policy(root: Field) -> Iterator[Policy]:
    """GKE's policy isolates egress, and adds to what NetworkPolicy allows."""
    spec = root["spec"]
    reading.check_keys(spec, ("podSelector", "egress"))
    subject = in_namespace(root.resource.namespace) & Pods(reading.label_selector(spec["podSelector"]))
    rules = []
    for rule in reading.listed(spec["egress"]):
        ports, vague = reading.any_of([_port(item) for item in rule["ports"].items()]), reading.has_unknown(rule)
        is_read = reading.check_keys(rule, ("matches", "ports"))
        names = [item[key] for item in rule["matches"].items() for key in ("name", "pattern") if item[key].present]
        rules += [NetworkRule(Action.ALLOW, reading.read_domain(name), ports, name.span, vague) for name in names]
        if not names and (vague or not is_read):
            rules.append(NetworkRule(Action.ALLOW, Domain("*"), ports, rule.span, vague=True))
    yield Policy(root.resource, Direction.EGRESS, subject, tuple(rules), isolates=True)


def read_directions(types: Field, implied: list[Direction]) -> tuple[list[Direction], str | None]:
    """The directions that a policy governs, and a caveat if they are not known."""
    if reading.has_unknown(types):
        return list(Direction), "its types are not known until deployment"
    written = types.strings()
    if any(word not in ("Ingress", "Egress") for word in written):
        types.error("may hold only Ingress and Egress")
    return [direction for direction in Direction if direction.title() in written] or implied, None


def read_generated(root: Field, generated: GeneratedPolicy) -> Iterator[Policy]:
    switch = root.at(generated.unless.field).text()
    off = Tristate.NO if switch is None else switch.equals(SymbolicString.of(generated.unless.value))
    if off is Tristate.YES:
        return
    resource, spec = root.resource, root.at(generated.rules)
    if not spec.present:
        spec = Field(_tree(generated.default, resource.span), resource.span, "", resource, Diagnostics())
    caveat = "it may be turned off at deployment" if off is Tristate.MAYBE else None
    for direction in Direction:
        yield Policy(resource, direction, resource, _rules(spec, direction), isolates=True, caveat=caveat)


def _tree(data: object, span: Span) -> Tree:
    if isinstance(data, dict):
        return Mapping({key: _tree(value, span) for key, value in data.items()}, dict.fromkeys(data, span), span)
    if isinstance(data, list):
        return Sequence([_tree(item, span) for item in data], span)
    return Scalar(data if isinstance(data, int | str) else None, span)


def _rules(spec: Field, direction: Direction) -> tuple[NetworkRule, ...]:
    side = "from" if direction is Direction.INGRESS else "to"
    rules = []
    written = [spec] if spec.unknown else reading.listed(spec[direction])
    for rule in written:
        reading.check_keys(rule, (side, "ports"))
        ports = reading.any_of([_port(item) for item in rule["ports"].items()])
        vague = reading.has_unknown(rule["ports"])
        peers = reading.listed(rule[side])
        rules += [
            NetworkRule(Action.ALLOW, peer, ports, item.span, vague or reading.has_unknown(item))
            for item in peers
            for peer in _peer(item)
        ]
        if not peers:
            rules.append(NetworkRule(Action.ALLOW, Entity.ANYONE, ports, rule.span, vague or rule.unknown))
    return tuple(rules)


def _port(item: Field) -> PortList:
    reading.check_keys(item, ("protocol", "port", "endPort"))
    return reading.read_port(reading.read_protocol(item["protocol"]), item["port"], item["endPort"])


def _peer(item: Field) -> Iterator[Peer]:
    reading.check_keys(item, ("podSelector", "namespaceSelector", "ipBlock"))
    pods, namespaces, block = item["podSelector"], item["namespaceSelector"], item["ipBlock"]
    if item.unknown or block.unknown:
        yield Entity.ANYONE
    elif block.present:
        reading.check_keys(block, ("cidr", "except"))
        # Whether an ipBlock is compared with pod addresses is left to the network plugin.
        yield AddressBlock(
            reading.read_range(block["cidr"]) - reading.read_exceptions(block["except"]), pods=Tristate.MAYBE
        )
    elif namespaces.present:
        yield Pods.in_namespaces(reading.label_selector(namespaces)) & Pods(reading.label_selector(pods))
    elif pods.present:
        yield in_namespace(item.resource.namespace) & Pods(reading.label_selector(pods))
    else:
        item.error("must have a podSelector, a namespaceSelector or an ipBlock")
