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
    AddressBlock,
    Direction,
    Entity,
    Labels,
    NetworkRule,
    Peer,
    Pods,
    Policy,
    PortList,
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
    """Reads the Calico policies of one cluster. `tiers` are its Tier objects by name."""

    services: Services
    sets: Sequence[NetworkSet]
    tiers: Mapping[str, Field]

    def read(self, root: Field) -> Iterator[Policy]:
        spec = root["spec"]
        reading.check_keys(spec, _SPEC_KEYS)
        if Tristate.YES in (spec["doNotTrack"].truth(), spec["preDNAT"].truth()):
            return  # these govern only the interfaces of nodes
        subject = _subject(spec)
        directions, caveat = read_directions(spec["types"], _implied_directions(spec))
        tier, isolates = self._tier(spec["tier"])
        if tier is None or spec["order"].unknown:
            caveat = "its place in the order is not known"
        order = (_order(spec["order"]), root.resource.name)
        for direction in directions:
            rules = tuple(rule for item in reading.listed(spec[direction]) for rule in self._rules(item, direction))
            yield Policy(
                root.resource,
                direction,
                subject,
                rules,
                isolates=isolates,
                tier=tier or Tier(0, ""),
                order=order,
                caveat=caveat,
            )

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

    def _rules(self, rule: Field, direction: Direction) -> Iterator[NetworkRule]:
        if rule["action"].string() == "Log":
            return
        action = Action.ALLOW if rule.unknown else reading.read_action(rule["action"], _ACTIONS)
        source, destination = rule["source"], rule["destination"]
        own, other = (source, destination) if direction is Direction.EGRESS else (destination, source)
        ports, is_exact = _ports(rule)
        vague = not _is_decidable(rule, own, action) or not is_exact
        template = NetworkRule(action, Entity.ANYONE, ports, rule.span, vague=vague, only=_endpoints(own))
        if other["services"].present:
            yield from self._to_service(template, other["services"], direction)
            return
        family = {4: IPV4, 6: IPV6}.get(rule["ipVersion"].integer() or 0, EVERY_ADDRESS)
        for peer, unsure in self._peers(other, family):
            yield replace(template, peer=peer, vague=vague or unsure)

    def _to_service(self, rule: NetworkRule, service: Field, direction: Direction) -> Iterator[NetworkRule]:
        """The rule with the pods of a Service as its peer. For egress, the Service decides the ports too."""
        namespace = service["namespace"].string(service.resource.namespace)
        if behind := self.services.behind(namespace, service["name"].string(), service):
            peer, ports = behind
            yield replace(rule, peer=peer, ports=ports if direction is Direction.EGRESS else rule.ports)

    def _peers(self, end: Field, family: Addresses) -> Iterator[tuple[Peer, bool]]:
        """Each peer at one end of a rule, and whether it is uncertain. All that the end says must hold together."""
        nets = reading.listed(end["nets"])
        addresses = (reading.read_ranges(end["nets"]) if nets else EVERY_ADDRESS) & family
        addresses -= reading.read_exceptions(end["notNets"])
        pods, domains = _endpoints(end), reading.listed(end["domains"])
        yield from ((reading.read_domain(item), False) for item in domains)
        if domains and not nets:
            return
        if pods is None:
            yield Entity.ANYONE if addresses == EVERY_ADDRESS else AddressBlock(addresses, pods=Tristate.YES), False
            return
        if addresses & IPV4:
            yield pods, not addresses.covers(IPV4)
        if not _selects(end) and end.resource.kind == "GlobalNetworkPolicy":
            # With no namespace to stay in, notSelector alone also matches the addresses that no selector knows.
            yield AddressBlock(addresses - self._in_other_sets(pods), pods=Tristate.NO), False
        else:
            yield from self._in_sets(pods, addresses)

    def _in_sets(self, selector: Pods, addresses: Addresses) -> Iterator[tuple[Peer, bool]]:
        """The addresses and domains of the network sets that a selector matches, or may."""
        for network_set in self.sets:
            matches = selector.matches(network_set.labels)
            if matches is not Tristate.NO:
                peers = (AddressBlock(network_set.addresses & addresses, pods=Tristate.YES), *network_set.domains)
                yield from ((peer, network_set.vague or matches is Tristate.MAYBE) for peer in peers)

    def _in_other_sets(self, selector: Pods) -> Addresses:
        """The addresses of the network sets that a selector surely does not match."""
        return Addresses.union(other.addresses for other in self.sets if selector.matches(other.labels) is Tristate.NO)


def _subject(spec: Field) -> Pods:
    return (
        _selector(spec["selector"], _pod_label)
        & _selector(spec["namespaceSelector"], _namespace_label)
        & _selector(spec["serviceAccountSelector"], _account_label)
        & _own_namespace(spec)
    )


def _implied_directions(spec: Field) -> list[Direction]:
    """What a policy without `types` governs: the directions that it has rules for, or else ingress."""
    return [direction for direction in Direction if reading.listed(spec[direction])] or [Direction.INGRESS]


def _is_decidable(rule: Field, own_end: Field, action: Action) -> bool:
    """Whether the files say all that a rule goes by. Reports each key that is not known."""
    source = rule["source"]
    understood = [
        reading.check_keys(rule, (*_RULE_KEYS, "http")),
        reading.check_keys(source, _END_KEYS),
        reading.check_keys(rule["destination"], _END_KEYS),
    ]
    # No manifest tells a pod's own address, the port that a connection comes from, or what is said over it.
    undecidable = [own_end["nets"], own_end["notNets"], own_end["services"], source["ports"], source["notPorts"]]
    if action is not Action.ALLOW:
        undecidable.append(rule["http"])
    return all(understood) and not reading.has_unknown(rule) and not any(field.present for field in undecidable)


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
    """The `order` of a policy or tier, which may be a fraction. What has none comes last."""
    value = field.tree.value if isinstance(field.tree, Scalar) else None
    order = value if isinstance(value, float) else field.integer()
    return inf if order is None else order


def _protocol(field: Field) -> str:
    word = str(field.integer_or_string() or "").lower()
    return _PROTOCOL_NUMBERS.get(word, word)


def _protocols(rule: Field) -> list[str]:
    wanted, unwanted = _protocol(rule["protocol"]), _protocol(rule["notProtocol"])
    return [protocol for protocol in PROTOCOLS if wanted in ("", protocol) and protocol != unwanted]


def _ports(rule: Field) -> tuple[PortList, bool]:
    """The destination ports, and whether that is exact: a name among `notPorts` is not taken out."""
    protocols = _protocols(rule)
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
