"""Reads AdminNetworkPolicy, BaselineAdminNetworkPolicy, and ClusterNetworkPolicy, which succeeds both."""

from __future__ import annotations

from collections.abc import Iterator

from analyzer.model.values import Tristate
from analyzer.platforms.kubernetes.fields import Field
from analyzer.platforms.kubernetes.network import reading
from analyzer.platforms.kubernetes.network.policy import (
    ADMIN_TIER,
    BASELINE_TIER,
    Action,
    AddressBlock,
    Direction,
    Entity,
    NetworkRule,
    Peer,
    Pods,
    Policy,
    PortList,
    Tier,
)
from analyzer.platforms.kubernetes.selectors import Selector

_LONE_BASELINE = "BaselineAdminNetworkPolicy"  # a cluster has one at most, so it has no priority
_ACTIONS = {"Allow": Action.ALLOW, "Accept": Action.ALLOW, "Deny": Action.DENY, "Pass": Action.PASS}


def read_admin_policy(root: Field) -> Iterator[Policy]:
    """One policy for each direction that has rules. None of them isolates: what it leaves goes to the next tier."""
    spec = root["spec"]
    reading.check_keys(spec, ("tier", "priority", "subject", *Direction))
    tier, order = _tier(root), (_priority(root), "")
    caveat = "its place in the order is not known" if spec["priority"].unknown or spec["tier"].unknown else None
    subject = _pods(spec["subject"])
    if subject is None:
        _require(spec["subject"], "must have `namespaces` or `pods`")
        subject = Pods(Selector(partial=True))
    for direction in Direction:
        rules = tuple(rule for item in reading.listed(spec[direction]) for rule in _rules(item, direction))
        if rules:
            yield Policy(
                root.resource, direction, subject, rules, isolates=False, tier=tier, order=order, caveat=caveat
            )


def _tier(root: Field) -> Tier:
    kind, tier = root.resource.kind, root.at("spec.tier")
    if kind == "ClusterNetworkPolicy" and tier.string() not in ("Admin", "Baseline"):
        _require(tier, "must be Admin or Baseline")
    return BASELINE_TIER if kind == _LONE_BASELINE or tier.string() == "Baseline" else ADMIN_TIER


def _priority(root: Field) -> int:
    field = root.at("spec.priority")
    priority = field.integer()
    if priority is None and root.resource.kind != _LONE_BASELINE:
        _require(field, "must be a whole number")
    return priority or 0


def _require(field: Field, problem: str) -> None:
    if not field.unknown:
        field.error(problem)


def _rules(rule: Field, direction: Direction) -> Iterator[NetworkRule]:
    side = "from" if direction is Direction.INGRESS else "to"
    understood = reading.check_keys(rule, ("name", "action", side, "ports", "protocols"))
    if rule.unknown:
        yield NetworkRule(Action.ALLOW, Entity.ANYONE, reading.any_of([]), rule.span, vague=True)
        return
    action = reading.read_action(rule["action"], _ACTIONS)
    ports = reading.any_of([*map(_port, rule["ports"].items()), *map(_protocol, rule["protocols"].items())])
    vague = not understood or reading.has_unknown(rule)
    for item in reading.listed(rule[side]):
        is_readable = _is_readable(item)
        if is_readable and not item.unknown:
            yield from (NetworkRule(action, peer, ports, item.span, vague=vague) for peer in _peers(item))
        else:
            yield NetworkRule(action, Entity.ANYONE, ports, item.span, vague=vague or not is_readable)


def _is_readable(peer: Field) -> bool:
    known = reading.check_keys(peer, ("namespaces", "pods", "nodes", "networks", "domainNames"))
    relative = [_is_relative(peer[key]) for key in ("namespaces", "pods")]
    return known and not any(relative)


def _is_relative(field: Field) -> bool:
    """Early drafts of the API could name namespaces by their likeness to the subject's."""
    return any(place[key].present for place in (field, field["namespaces"]) for key in ("sameLabels", "notSameLabels"))


def _peers(item: Field) -> Iterator[Peer]:
    if pods := _pods(item):
        yield pods
    if item["nodes"].present:
        yield Entity.NODES if reading.label_selector(item["nodes"]).empty else Entity.SOME_NODES
    if item["networks"].present:
        # Unlike an ipBlock, these are specified to apply to traffic inside the cluster too.
        yield AddressBlock(reading.read_ranges(item["networks"]), pods=Tristate.YES)
    yield from map(reading.read_domain, reading.listed(item["domainNames"]))


def _pods(field: Field) -> Pods | None:
    namespaces, pods = field["namespaces"], field["pods"]
    if namespaces.present:
        return _namespaces(namespaces)
    if not pods.present:
        return None
    reading.check_keys(pods, ("namespaceSelector", "podSelector", "namespaces"))
    scope = _namespaces(pods["namespaces"] if pods["namespaces"].present else pods["namespaceSelector"])
    return scope & Pods(Selector(partial=True) if pods.unknown else reading.label_selector(pods["podSelector"]))


def _namespaces(field: Field) -> Pods:
    """Early drafts of the API put the selector one level down."""
    nested = field["namespaceSelector"]
    return Pods.in_namespaces(reading.label_selector(nested if nested.present else field))


def _port(item: Field) -> PortList:
    reading.check_keys(item, ("portNumber", "portRange", "namedPort"))
    number, span = item["portNumber"], item["portRange"]
    if number.present:
        return reading.read_port(reading.read_protocol(number["protocol"]), number["port"])
    if span.present:
        return reading.read_port(reading.read_protocol(span["protocol"]), span["start"], span["end"])
    if not item["namedPort"].present:
        _require(item, "must have a portNumber, a portRange or a namedPort")
    return reading.read_port("", item["namedPort"])


def _protocol(item: Field) -> PortList:
    reading.check_keys(item, ("tcp", "udp", "sctp", "destinationNamedPort"))
    for protocol in ("tcp", "udp", "sctp"):
        if item[protocol].present:
            port = item[protocol]["destinationPort"]
            if port["range"].present:
                return reading.read_port(protocol, port["range"]["start"], port["range"]["end"])
            return reading.read_port(protocol, port["number"])
    if not item["destinationNamedPort"].present:
        _require(item, "must have tcp, udp, sctp or a destinationNamedPort")
    return reading.read_port("", item["destinationNamedPort"])
