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
    Block,
    Direction,
    Entity,
    Peer,
    Pods,
    Policy,
    PortList,
    Rule,
)
from analyzer.platforms.kubernetes.selectors import Selector

_ACTIONS = {"Allow": Action.ALLOW, "Accept": Action.ALLOW, "Deny": Action.DENY, "Pass": Action.PASS}


def read_admin_policy(root: Field) -> Iterator[Policy]:
    spec = root["spec"]
    reading.check_keys(spec, ("tier", "priority", "subject", *Direction))
    lone_baseline = root.resource.kind == "BaselineAdminNetworkPolicy"
    if root.resource.kind == "ClusterNetworkPolicy" and spec["tier"].string() not in ("Admin", "Baseline"):
        _require(spec["tier"], "must be Admin or Baseline")
    tier = BASELINE_TIER if lone_baseline or spec["tier"].string() == "Baseline" else ADMIN_TIER
    priority = spec["priority"].integer()
    if priority is None and not lone_baseline:
        _require(spec["priority"], "must be a whole number")
    doubt = "its place in the order is not known" if spec["priority"].unknown or spec["tier"].unknown else None
    subject = _pods(spec["subject"])
    if subject is None:
        _require(spec["subject"], "must have `namespaces` or `pods`")
        subject = Pods(Selector(partial=True))
    for direction in Direction:
        rules = tuple(rule for item in reading.listed(spec[direction]) for rule in _rules(item, direction))
        if rules:
            yield Policy(root.resource, direction, subject, rules, False, tier, (priority or 0, ""), doubt)


def _require(field: Field, problem: str) -> None:
    if not field.unknown:
        field.error(problem)


def _rules(rule: Field, direction: Direction) -> Iterator[Rule]:
    side = "from" if direction is Direction.INGRESS else "to"
    understood = reading.check_keys(rule, ("name", "action", side, "ports", "protocols"))
    if rule.unknown:
        yield Rule(Action.ALLOW, Entity.ANYONE, reading.any_of([]), rule.span, vague=True)
        return
    action = reading.read_action(rule["action"], _ACTIONS)
    ports = [_port(item) for item in rule["ports"].items()] + [_protocol(item) for item in rule["protocols"].items()]
    vague = not understood or reading.has_unknown(rule)
    for item in reading.listed(rule[side]):
        known = reading.check_keys(item, ("namespaces", "pods", "nodes", "networks", "domainNames"))
        for key in ("namespaces", "pods"):
            known &= not _is_relative(item[key])
        for peer in _peers(item) if known and not item.unknown else [Entity.ANYONE]:
            yield Rule(action, peer, reading.any_of(ports), item.span, vague or not known)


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
        yield Block(reading.read_ranges(item["networks"]), pods=Tristate.YES)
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
