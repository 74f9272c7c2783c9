"""Reads Calico's NetworkPolicy and GlobalNetworkPolicy, with the tiers and network sets that they refer to."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from math import inf

from msgspec import Struct

from analyzer.model.addresses import EVERY_ADDRESS, IPV4, IPV6, Addresses
from analyzer.model.diagnostics import Code
from analyzer.model.ports import PROTOCOLS
from analyzer.model.structs import replace
from analyzer.model.tree import Scalar
from analyzer.model.values import SymbolicString, Tristate
from analyzer.platforms.kubernetes.fields import Field
from analyzer.platforms.kubernetes.network import reading
from analyzer.platforms.kubernetes.network.calico_selectors import GLOBAL, Not, SelectorError, parse_selector
from analyzer.platforms.kubernetes.network.native import read_directions
from analyzer.platforms.kubernetes.network.policy import (
    ACCOUNT_NAME,
    DEFAULT_TIER,
    NAMESPACE_NAME,
    OF_ACCOUNT,
    OF_NAMESPACE,
    Action,
    Block,
    Direction,
    Entity,
    Labels,
    Peer,
    Pods,
    Policy,
    PortList,
    Rule,
    Tier,
    in_namespace,
)
from analyzer.platforms.kubernetes.network.services import Services
from analyzer.platforms.kubernetes.selectors import Requirement, Selector

# Calico gives every pod this label.
POD_LABELS = {"projectcalico.org/orchestrator": SymbolicString.of("k8s")}

_ACTIONS = {"Allow": Action.ALLOW, "Deny": Action.DENY, "Pass": Action.PASS}
_PROTOCOL_NUMBERS = {"6": "tcp", "17": "udp", "132": "sctp"}
_NAME_LABEL = "projectcalico.org/name"
_SPEC_KEYS = (
    *("tier", "order", "selector", "namespaceSelector", "serviceAccountSelector", "types", *Direction),
    *("doNotTrack", "preDNAT", "applyOnForward", "performanceHints"),
)
_RULE_KEYS = ("action", "protocol", "notProtocol", "icmp", "notICMP", "ipVersion", "source", "destination", "metadata")
_END_KEYS = (
    *("nets", "notNets", "selector", "notSelector", "namespaceSelector"),
    *("ports", "notPorts", "serviceAccounts", "services", "domains"),
)
_IN_A_NAMESPACE = Pods(Selector((Requirement(GLOBAL, "DoesNotExist"),)))


class NetworkSet(Struct, frozen=True):
    """Addresses that selectors match as they would a pod with these labels."""

    labels: Labels
    addresses: Addresses
    domains: tuple[Peer, ...]
    vague: bool


def read_network_set(root: Field, namespace_labels: Labels) -> NetworkSet:
    place = {GLOBAL: SymbolicString()} if root.resource.kind == "GlobalNetworkSet" else namespace_labels
    spec = root["spec"]
    domains = tuple(map(reading.read_domain, spec["allowedEgressDomains"].items()))
    labels = {**root.at("metadata.labels").text_map(), **place}
    return NetworkSet(labels, reading.read_ranges(spec["nets"]), domains, reading.has_unknown(spec))


class CalicoReader(Struct, frozen=True):
    """`tiers` are the cluster's Tier objects by name."""

    services: Services
    sets: Sequence[NetworkSet]
    tiers: Mapping[str, Field]

    def read(self, root: Field) -> Iterator[Policy]:
        spec = root["spec"]
        reading.check_keys(spec, _SPEC_KEYS)
        if Tristate.YES in (spec["doNotTrack"].truth(), spec["preDNAT"].truth()):
            return  # these govern only the interfaces of nodes
        subject = (
            _selector(spec["selector"], _pod_label)
            & _selector(spec["namespaceSelector"], _namespace_label)
            & _selector(spec["serviceAccountSelector"], _account_label)
            & _own_namespace(spec)
        )
        implied = [each for each in Direction if reading.listed(spec[each])] or [Direction.INGRESS]
        directions, doubt = read_directions(spec["types"], implied)
        tier, isolates = self._tier(spec["tier"])
        if tier is None or spec["order"].unknown:
            doubt = "its place in the order is not known"
        order = (_order(spec["order"]), root.resource.name)
        for direction in directions:
            rules = tuple(rule for item in reading.listed(spec[direction]) for rule in self._rules(item, direction))
            yield Policy(root.resource, direction, subject, rules, isolates, tier or Tier(0, ""), order, doubt)

    def _tier(self, field: Field) -> tuple[Tier | None, bool]:
        """The tier, and whether it denies what none of its rules decides."""
        name = field.string(DEFAULT_TIER.name)
        if name == DEFAULT_TIER.name:
            return DEFAULT_TIER, True
        if name not in self.tiers:
            field.blind_spot(
                Code.MISSING_REFERENCE, "names a Tier that is not in these files, so the policy may or may not decide"
            )
            return None, True
        spec = self.tiers[name]["spec"]
        tier = None if reading.has_unknown(spec) else Tier(_order(spec["order"]), name)
        return tier, spec["defaultAction"].string() != "Pass"

    def _rules(self, rule: Field, direction: Direction) -> Iterator[Rule]:
        if rule["action"].string() == "Log":
            return
        action = Action.ALLOW if rule.unknown else reading.read_action(rule["action"], _ACTIONS)
        source, destination = rule["source"], rule["destination"]
        own, other = (source, destination) if direction is Direction.EGRESS else (destination, source)
        understood = [reading.check_keys(rule, (*_RULE_KEYS, "http"))]
        understood += [reading.check_keys(end, _END_KEYS) for end in (source, destination)]
        # No manifest tells a pod's own address, the port that a connection comes from, or what is said over it.
        undecidable = [own["nets"], own["notNets"], own["services"], source["ports"], source["notPorts"]]
        undecidable += [rule["http"]] if action is not Action.ALLOW else []
        ports, exact = _ports(rule)
        vague = not (all(understood) and exact) or reading.has_unknown(rule) or any(f.present for f in undecidable)
        template = Rule(action, Entity.ANYONE, ports, rule.span, vague, _endpoints(own))
        if not other["services"].present:
            family = {4: IPV4, 6: IPV6}.get(rule["ipVersion"].integer() or 0, EVERY_ADDRESS)
            for peer, unsure in self._peers(other, family):
                yield replace(template, peer=peer, vague=vague or unsure)
        elif behind := self._service(other["services"]):
            yield replace(template, peer=behind[0], ports=behind[1] if direction is Direction.EGRESS else ports)

    def _service(self, field: Field) -> tuple[Peer, PortList] | None:
        namespace = field["namespace"].string(field.resource.namespace)
        return self.services.behind(namespace, field["name"].string(), field)

    def _peers(self, end: Field, family: Addresses) -> Iterator[tuple[Peer, bool]]:
        """Each peer, and whether it is in doubt. All that one end of a rule says must hold together."""
        nets = reading.listed(end["nets"])
        addresses = (reading.read_ranges(end["nets"]) if nets else EVERY_ADDRESS) & family
        addresses -= reading.read_exceptions(end["notNets"])
        pods, domains = _endpoints(end), reading.listed(end["domains"])
        yield from ((reading.read_domain(item), False) for item in domains)
        if domains and not nets:
            return
        if pods is None:
            yield Entity.ANYONE if addresses == EVERY_ADDRESS else Block(addresses, pods=Tristate.YES), False
            return
        if addresses & IPV4:
            yield pods, not addresses.covers(IPV4)
        if not _selects(end) and end.resource.kind == "GlobalNetworkPolicy":
            # With no namespace to stay in, notSelector alone also matches the addresses that no selector knows.
            excluded = [each.addresses for each in self.sets if pods.matches(each.labels) is Tristate.NO]
            yield Block(addresses - Addresses.union(excluded), pods=Tristate.NO), False
            return
        for each in self.sets:
            if (matches := pods.matches(each.labels)) is not Tristate.NO:
                peers = (Block(each.addresses & addresses, pods=Tristate.YES), *each.domains)
                yield from ((peer, each.vague or matches is Tristate.MAYBE) for peer in peers)


def _own_namespace(field: Field) -> Pods:
    resource = field.resource
    return in_namespace(resource.namespace) if resource.kind == "NetworkPolicy" else Pods()


def _selects(end: Field) -> bool:
    return bool(end["selector"].string() or end["namespaceSelector"].string() or end["serviceAccounts"].present)


def _endpoints(end: Field) -> Pods | None:
    """What the selectors of one end of a rule match, if it has any."""
    excludes = bool(end["notSelector"].string())
    if not _selects(end) and not excludes:
        return None
    accounts, namespaces = end["serviceAccounts"], end["namespaceSelector"]
    pods = _selector(end["selector"], _pod_label) & _selector(accounts["selector"], _account_label)
    if accounts["names"].texts():
        pods &= Pods(Selector((Requirement(ACCOUNT_NAME, "In", tuple(accounts["names"].texts())),)))
    if excludes:
        pods &= Pods(conditions=(Not(_selector(end["notSelector"], _pod_label)),))
    if not namespaces.string():
        return pods & _own_namespace(end)
    scope = Pods() if "global(" in namespaces.string() else _IN_A_NAMESPACE
    return pods & _selector(namespaces, _namespace_label) & scope


def _selector(field: Field, rename: Callable[[str], str]) -> Pods:
    if not field.unknown:
        try:
            return parse_selector(field.string(), rename)
        except SelectorError:
            field.blind_spot(Code.UNSUPPORTED, "is not a selector that Sandpath can read, so it may or may not match")
    return Pods(Selector(partial=True))


def _pod_label(key: str) -> str:
    if key.startswith(("pcns.", "pcsa.")):
        return _namespace_label(key[5:]) if key.startswith("pcns.") else _account_label(key[5:])
    own = {"projectcalico.org/namespace": NAMESPACE_NAME, "projectcalico.org/serviceaccount": ACCOUNT_NAME}
    return own.get(key, key)


def _namespace_label(key: str) -> str:
    return NAMESPACE_NAME if key == _NAME_LABEL else OF_NAMESPACE + key


def _account_label(key: str) -> str:
    return ACCOUNT_NAME if key == _NAME_LABEL else OF_ACCOUNT + key


def _order(field: Field) -> float:
    """It may be a fraction. What has none comes last."""
    value = field.tree.value if isinstance(field.tree, Scalar) else None
    order = value if isinstance(value, float) else field.integer()
    return inf if order is None else order


def _protocol(field: Field) -> str:
    word = str(field.integer_or_string() or "").lower()
    return _PROTOCOL_NUMBERS.get(word, word)


def _ports(rule: Field) -> tuple[PortList, bool]:
    """The destination ports, and whether that is exact: a name among `notPorts` is not taken out."""
    wanted, unwanted = _protocol(rule["protocol"]), _protocol(rule["notProtocol"])
    protocols = [each for each in PROTOCOLS if wanted in ("", each) and each != unwanted]
    if not protocols:
        return PortList(), True
    included, excluded = (rule["destination"][key].items() for key in ("ports", "notPorts"))
    listed = PortList.union(_port(protocol, item) for protocol in protocols for item in included)
    ports = listed if included else PortList.union(reading.port_range(protocol) for protocol in protocols)
    left_out = PortList.union(_port("", item) for item in excluded if not item.unknown)
    return PortList(ports.numbers - left_out.numbers, ports.names), not left_out.names


def _port(protocol: str, item: Field) -> PortList:
    written = item.integer_or_string()
    if not isinstance(written, str) or ":" not in written:
        return reading.read_port(protocol, item)
    first, last = (reading.port_number(part) for part in written.split(":", 1))
    if first is None or last is None:
        item.error("must be a port, a name, or a range such as 8000:8080")
        return PortList()
    return reading.port_range(protocol, first, last)
