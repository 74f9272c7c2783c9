"""Reads CiliumNetworkPolicy and CiliumClusterwideNetworkPolicy."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from math import inf

from msgspec import Struct

from analyzer.model.addresses import EVERY_ADDRESS, IPV4, IPV6, Addresses
from analyzer.model.diagnostics import Code
from analyzer.model.spans import Span
from analyzer.model.structs import replace
from analyzer.model.values import SymbolicString, Tristate
from analyzer.platforms.kubernetes.fields import Field
from analyzer.platforms.kubernetes.network import reading
from analyzer.platforms.kubernetes.network.policy import (
    ACCOUNT_NAME,
    ANY_PORT,
    NAMESPACE_NAME,
    OF_NAMESPACE,
    Action,
    AddressBlock,
    Direction,
    Entity,
    NetworkRule,
    Peer,
    Pods,
    Policy,
    PortList,
    in_namespace,
)
from analyzer.platforms.kubernetes.network.services import Services
from analyzer.platforms.kubernetes.objects import Key
from analyzer.platforms.kubernetes.selectors import Selector

_NAMESPACE_LABEL = "io.cilium.k8s.namespace.labels."
_CLUSTER_LABEL = "io.cilium.k8s.policy.cluster"
_RESERVED = "reserved:"
_OWN_LABELS = {"io.kubernetes.pod.namespace": NAMESPACE_NAME, "io.cilium.k8s.policy.serviceaccount": ACCOUNT_NAME}
_SPEC_KEYS = (
    *("endpointSelector", "nodeSelector", "enableDefaultDeny", "description", "labels", "log"),
    *("ingress", "ingressDeny", "egress", "egressDeny"),
)
_PEER_KEYS = ("Endpoints", "Entities", "CIDR", "CIDRSet", "FQDNs", "Services", "Nodes", "Groups")


def _outside(addresses: Addresses) -> AddressBlock:
    """Cilium knows pods and nodes by identity, and never compares them with a range."""
    return AddressBlock(addresses, pods=Tristate.NO, nodes=Tristate.NO)


_ENTITIES: dict[str, tuple[Peer, ...]] = {
    "all": (Entity.ANYONE,),
    "world": (_outside(EVERY_ADDRESS),),
    "world-ipv4": (_outside(IPV4),),
    "world-ipv6": (_outside(IPV6),),
    "cluster": (Pods(), Entity.NODES, Entity.API_SERVER),
    "host": (Entity.NODES,),
    "remote-node": (Entity.NODES,),
    "kube-apiserver": (Entity.API_SERVER,),
    **dict.fromkeys(("health", "ingress", "init", "unmanaged", "none"), ()),
}


class CiliumReader(Struct, frozen=True):
    """Reads the Cilium policies of one cluster. `groups` are its CiliumCIDRGroups."""

    services: Services
    groups: Sequence[Field]

    def read(self, root: Field) -> Iterator[Policy]:
        for spec in (root["spec"], *root["specs"].items()):
            reading.check_keys(spec, _SPEC_KEYS)
            # A policy with a nodeSelector instead is a firewall for nodes, and governs no pod.
            if spec["endpointSelector"].present:
                yield from self._policies(spec)
            elif spec.is_mapping and not spec["nodeSelector"].present:
                spec.error("must have an endpointSelector or a nodeSelector")

    def _policies(self, spec: Field) -> Iterator[Policy]:
        subject = _endpoints(spec["endpointSelector"]) & _own_namespace(spec)
        for direction in Direction:
            allows, denies = reading.listed(spec[direction]), reading.listed(spec[f"{direction}Deny"])
            if not allows and not denies:
                continue
            isolates = spec["enableDefaultDeny"][direction].truth(default=True)
            caveat = "enableDefaultDeny is not known until deployment" if isolates is Tristate.MAYBE else None
            rules = self._rules(allows, direction, Action.ALLOW)
            yield Policy(spec.resource, direction, subject, rules, isolates=isolates is not Tristate.NO, caveat=caveat)
            if rules := self._rules(denies, direction, Action.DENY):
                # A deny rule beats every allow rule, a NetworkPolicy's too.
                yield Policy(spec.resource, direction, subject, rules, isolates=False, order=(-inf, ""))

    def _rules(self, items: list[Field], direction: Direction, action: Action) -> tuple[NetworkRule, ...]:
        side = "from" if direction is Direction.INGRESS else "to"
        return tuple(rule for item in items for rule in self._read_rule(item, side, action))

    def _read_rule(self, rule: Field, side: str, action: Action) -> Iterator[NetworkRule]:
        """One `NetworkRule` for each peer of a written one. `side` starts the keys that list peers."""
        peer_keys = [side + key for key in _PEER_KEYS]
        understood = reading.check_keys(rule, (*peer_keys, "toPorts", "icmps", "authentication"))
        vague = not understood or reading.has_unknown(rule)
        ports = _ports(rule)
        if any(rule[key].present for key in peer_keys):
            for peer, span in self._listed_peers(rule, side):
                yield NetworkRule(action, peer or Entity.ANYONE, ports, span, vague=vague or peer is None)
        elif _is_for_anyone(rule, side, vague):
            yield NetworkRule(action, Entity.ANYONE, ports, rule.span, vague=vague)

    def _listed_peers(self, rule: Field, side: str) -> Iterator[tuple[Peer | None, Span]]:
        for key in _PEER_KEYS:
            for item in reading.listed(rule[side + key]):
                if item.unknown and key != "FQDNs":
                    yield None, item.span
                else:
                    yield from ((peer, item.span) for peer in self._peers(key, item))

    def _peers(self, key: str, item: Field) -> Sequence[Peer | None]:
        """The peers that one item under a key such as `toEndpoints` stands for. None could be anyone."""
        match key:
            case "Endpoints":
                return _endpoint_peers(item)
            case "Entities":
                return _entity(item.string(), item)
            case "CIDR":
                return [_outside(reading.read_range(item))]
            case "CIDRSet":
                return [_outside(self._cidr_set(item) - reading.read_exceptions(item["except"]))]
            case "FQDNs":
                return [reading.read_domain(name) for name in (item["matchName"], item["matchPattern"]) if name.present]
            case "Services":
                return list(self._services(item))
            case "Nodes":
                return [Entity.NODES if reading.label_selector(item).empty else Entity.SOME_NODES]
        item.blind_spot(
            Code.UNKNOWN_VALUE, "names addresses that the cloud provider supplies, so where it leads is not known"
        )
        return []

    def _cidr_set(self, item: Field) -> Addresses:
        name, selector = item["cidrGroupRef"], item["cidrGroupSelector"]
        if not name.present and not selector.present:
            return reading.read_range(item["cidr"])
        wanted = reading.label_selector(selector)
        groups = [
            group
            for group in self.groups
            if group.resource.name == name.string()
            or (selector.present and wanted.matches(group.at("metadata.labels").text_map()) is not Tristate.NO)
        ]
        ranges = [group.at("spec.externalCIDRs") for group in groups]
        if not ranges or any(map(reading.has_unknown, ranges)):
            item.blind_spot(Code.MISSING_REFERENCE, "names a CiliumCIDRGroup whose addresses are not in these files")
        return Addresses.union(map(reading.read_exceptions, ranges))

    def _services(self, item: Field) -> Iterator[Peer]:
        named, selected = item["k8sService"], item["k8sServiceSelector"]
        namespace = (named if named.present else selected)["namespace"].string(item.resource.namespace)
        name, selector = named["serviceName"].string(), reading.label_selector(selected["selector"])
        keys = self._matching_services(namespace, name, selector) or [(namespace, name)]
        for key in keys:
            if behind := self.services.behind(*key, item):
                yield behind[0]

    def _matching_services(self, namespace: str, name: str, selector: Selector) -> list[Key]:
        """The Services with this name or, if it is empty, these labels. An empty namespace is any."""
        if name and namespace:
            return [(namespace, name)]
        return [
            (service.resource.namespace, service.resource.name)
            for service in self.services.all
            if namespace in ("", service.resource.namespace)
            and (service.resource.name == name if name else selector.matches(service.labels) is not Tristate.NO)
        ]


def _is_for_anyone(rule: Field, side: str, vague: bool) -> bool:
    """Whether a rule that lists no peer applies to all. Ports alone do, but an empty rule applies to none."""
    return bool(reading.listed(rule["toPorts"])) or (vague and not rule[f"{side}Requires"].present)


def _own_namespace(field: Field) -> Pods:
    resource = field.resource
    return in_namespace(resource.namespace) if resource.kind == "CiliumNetworkPolicy" else Pods()


def _endpoints(field: Field) -> Pods:
    """The name of the cluster is in no manifest, so a selector that asks for one matches maybe."""
    selector = reading.label_selector(field)
    renamed = [replace(wanted, key=_label(wanted.key)) for wanted in selector.requirements]
    about_cluster = [wanted for wanted in renamed if wanted.key == _CLUSTER_LABEL]
    unsure = any(
        wanted.operator != "Exists" and wanted.values != (SymbolicString.of("default"),) for wanted in about_cluster
    )
    return Pods(
        Selector(tuple(wanted for wanted in renamed if wanted.key != _CLUSTER_LABEL), selector.partial or unsure)
    )


def _label(written: str) -> str:
    key = written.removeprefix("k8s:").removeprefix("any:")
    if key.startswith(_NAMESPACE_LABEL):
        return OF_NAMESPACE + key.removeprefix(_NAMESPACE_LABEL)
    return _OWN_LABELS.get(key, key)


def _endpoint_peers(item: Field) -> Sequence[Peer | None]:
    pods = _endpoints(item)
    requirements = pods.selector.requirements
    for wanted in requirements:
        if wanted.key.startswith(_RESERVED) and wanted.operator in ("In", "Exists"):
            return _entity(wanted.key.removeprefix(_RESERVED), item)
    # A selector stays in the policy's namespace unless it speaks of namespaces itself.
    return [
        pods if any(wanted.key.startswith(OF_NAMESPACE) for wanted in requirements) else pods & _own_namespace(item)
    ]


def _entity(name: str, place: Field) -> Sequence[Peer | None]:
    if name not in _ENTITIES:
        place.blind_spot(Code.UNSUPPORTED, "is not an entity that Sandpath knows, so it may stand for anything")
    return _ENTITIES.get(name, (None,))


def _ports(rule: Field) -> PortList:
    """Rules about HTTP, DNS or TLS narrow what is said on a port, and still let the connection through."""
    groups = rule["toPorts"].items()
    if not groups:
        return PortList() if rule["icmps"].items() else ANY_PORT
    return PortList.union(reading.any_of([_port(item) for item in group["ports"].items()]) for group in groups)


def _port(item: Field) -> PortList:
    written = item["protocol"].string("ANY").upper()
    if written not in ("ANY", "TCP", "UDP", "SCTP") and not item["protocol"].unknown:
        return PortList()  # such as VRRP or IGMP, which have no ports
    protocol = "" if written == "ANY" else reading.read_protocol(item["protocol"])
    if item["port"].integer_or_string() in (0, "0"):
        return reading.port_range(protocol)
    return reading.read_port(protocol, item["port"], item["endPort"])
