"""What Azure's virtual networks carry: security groups on both ends, peerings, routes, and the ways to the internet."""

from __future__ import annotations

from collections.abc import Iterator

from analyzer.catalog.rows import Table
from analyzer.model.assumptions import Assumption, all_of, assume, if_maybe
from analyzer.model.ports import ALL_PORTS
from analyzer.model.values import Tristate
from analyzer.platforms.azure import groups
from analyzer.platforms.azure.groups import INTERNET_TAG, VIRTUAL_NETWORK
from analyzer.platforms.azure.places import Places
from analyzer.platforms.cloud.assets import Asset
from analyzer.platforms.cloud.network import firewall
from analyzer.platforms.cloud.network.cidr import Block, covers
from analyzer.platforms.cloud.network.firewall import End, FirewallRule
from analyzer.platforms.cloud.network.flows import CLOSED, OPEN, Flow, Hop, Passage, first_match
from analyzer.platforms.cloud.network.resources import Fields, NetworkResources, Part
from analyzer.platforms.cloud.network.rows import NetworkSections
from analyzer.platforms.cloud.network.vpc import INTERNET, NetworkFabric, NetworkSite, Position

_Guards = list[tuple[Part, Assumption | None]]


class AzureNetworkTable(NetworkSections, Table, frozen=True):
    file = "azure_network"


class VirtualNetworks(NetworkFabric):
    provider = "Azure"

    def __init__(self, resources: NetworkResources) -> None:
        super().__init__(resources)
        self.places = Places(resources)
        self._rules: dict[Part, list[FirewallRule]] = {}

    def positions(self, asset: Asset, fields: Fields) -> Iterator[Position]:
        return self.places.positions(fields, self.listens(asset, fields))

    def between(self, source: NetworkSite, target: NetworkSite) -> Flow:
        flow = super().between(source, target)
        if source.subnet and target.subnet and not target.network:
            # A service endpoint leads from a listed subnet to the store's public address.
            listed = Flow.when(source.subnet.same(target.subnet), "its subnet is the listed one")
            service = INTERNET._replace(marks=(groups.service_tag("Sql"),))
            flow |= listed and listed & self.sent(source, service) & target.front
        return flow

    def private(self, source: NetworkSite, target: NetworkSite) -> Flow:
        if not source.network or not target.network or source.managed:
            return CLOSED
        system, tagged = self._system_route(source.network, target.network)
        if not system and not self._share_a_hub(source.network, target.network):
            return CLOSED
        route = self._route(source, target.end, system, self._shortest_prefix(target.network) if system else 0)
        link = Flow.through(Hop("to a private endpoint", target.span)) if target.managed else OPEN
        sent, admitted = self._filters(source, target, tagged)
        return sent & route & link & admitted

    def _system_route(self, source: Part, target: Part) -> tuple[Flow, Tristate]:
        """Azure's own route between two networks, and whether each is `VirtualNetwork` to the other."""
        together = source.same(target)
        route = Flow.when(together, "the two are in one network")
        if together is Tristate.YES or not (peered := self.peered(source, target)):
            return route, Tristate.YES
        halves = [*self.peerings(source, target), *self.peerings(target, source)]
        return route | peered, Tristate.all(half.says("access", "true", default=True) for half, _ in halves)

    def _shortest_prefix(self, network: Part) -> int:
        own = self.resources.of(network)
        return min((block.length or 1 for block in own.blocks("range")), default=1) if own else 1

    def _filters(self, source: NetworkSite, target: NetworkSite, tagged: Tristate) -> tuple[Flow, Flow]:
        """What the groups of the source let out, and what those of the target let in."""
        marks = () if tagged is Tristate.NO else (VIRTUAL_NETWORK._replace(unsure=tagged is Tristate.MAYBE),)
        ends = source.marked(*marks), target.marked(*marks)
        sent = self._filtered(source, *ends, inbound=False)
        if tagged is not Tristate.YES and not self.rules_of(target):
            return sent, Flow.when(tagged, "the peering allows access")
        return sent, self._filtered(target, *ends, inbound=True)

    def _share_a_hub(self, one: Part, other: Part) -> bool:
        peerings = self.resources.children(one, "peering")
        hubs = (hub for peering in peerings for hub, _ in self.resources.parts(peering, "peer", "network"))
        return any(self.peerings(other, hub) for hub in hubs)

    def sent(self, site: NetworkSite, to: End) -> Flow:
        return self._filtered(
            site, site.marked(VIRTUAL_NETWORK), to._replace(marks=(*to.marks, INTERNET_TAG)), inbound=False
        )

    def admitted(self, site: NetworkSite) -> Flow:
        """A standard public address is closed until a security group opens it."""
        if not self.rules_of(site) and site.subnet and site.subnet.resource:
            return OPEN.assuming(assume("its public address is of the basic kind"))
        return self._filtered(
            site, INTERNET._replace(marks=(INTERNET_TAG,)), site.marked(VIRTUAL_NETWORK), inbound=True
        )

    def routed(self, site: NetworkSite, to: End) -> Flow:
        own = self.resources.of(site.subnet)
        by_default = own.says("default_outbound", "true", default=True) if own else Tristate.YES
        translated = Flow.when(site.public | by_default, "it has an outbound address")
        for gateway, assumption in self._linked(site, "nat"):
            hop = Hop(f"through NAT gateway `{gateway.name}`", gateway.resource.span if gateway.resource else site.span)
            translated |= Flow.through(hop, assumption=assumption)
        return self._route(site, to, translated, 0)

    def _route(self, site: NetworkSite, to: End, system: Flow, shortest: int) -> Flow:
        """The longest prefix decides. The system's route, of length `shortest`, loses a tie."""
        routes = sorted(self._own_routes(site, to, shortest), key=lambda route: -route[0])
        ways = [way for _, route, assumption in routes for way in _ways(route, system, assumption)]
        return first_match([*ways, *((True, passage) for passage in system.passages)])

    def _own_routes(self, site: NetworkSite, to: End, shortest: int) -> Iterator[tuple[int, Fields, Assumption | None]]:
        """The routes of its table that may take the traffic, each with the length of its prefix."""
        for table, if_linked in self._linked(site, "route_table"):
            for route in self.resources.children(table, "route"):
                for prefix in route.blocks("range"):
                    applies = _applies(route, prefix, to)
                    if applies is not Tristate.NO and (prefix.length is None or prefix.length >= shortest):
                        assumption = all_of(if_linked, if_maybe(applies, "the route applies"), route.assumption)
                        yield 32 if prefix.length is None else prefix.length, route, assumption

    def rules_of(self, site: NetworkSite) -> list[FirewallRule]:
        return [rule for guards in self._layers(site) for group, _ in guards for rule in self._group(group)]

    def _group(self, group: Part) -> list[FirewallRule]:
        if group not in self._rules:
            self._rules[group] = groups.rules(self.resources, group)
        return self._rules[group]

    def _layers(self, site: NetworkSite) -> list[_Guards]:
        """The groups of a site's interface, and those of its subnet, which must both allow.

        A private endpoint is behind its subnet's only if the subnet says so.
        """
        around = self._linked(site, "group")
        if site.managed and (own := self.resources.of(site.subnet)):
            applies = own.says("endpoint_policies", "enabled", "networksecuritygroupenabled", "true")
            assumption = if_maybe(applies, "its subnet filters endpoints")
            around = [(group, all_of(unsure, assumption)) for group, unsure in around if applies is not Tristate.NO]
        return [guards for guards in (list(site.guards), around) if guards]

    def _linked(self, site: NetworkSite, role: str) -> _Guards:
        """What is attached to its subnet, by an argument or by an association."""
        if not site.subnet:
            return []
        own = self.resources.of(site.subnet)
        found = self.resources.parts(own, role) if own else []
        for link in self.resources.children(site.subnet, "subnet_link"):
            found += [
                (part, all_of(link.assumption, assumption)) for part, assumption in self.resources.parts(link, role)
            ]
        return found

    def _filtered(self, site: NetworkSite, source: End, target: End, *, inbound: bool) -> Flow:
        layers = self._layers(site)
        advice = "attach a network security group that denies what the sandbox does not need"
        unguarded = Flow.through(
            Hop(f"with no security group on the way {'in' if inbound else 'out'}", site.span, advice)
        )
        flow = OPEN if layers else unguarded
        if site.subnet and not site.subnet.resource and not self._linked(site, "group"):
            flow = flow.assuming(assume(f"subnet `{site.subnet.name}`, which is not in these files, allows it"))
        for guards in layers:
            decisions = (
                firewall.decide(self._group(group), source, target, site.span, inbound=inbound) for group, _ in guards
            )
            flow &= _by_attached(guards, Flow.any(decisions), unguarded)
        return flow


def _by_attached(guards: _Guards, allowed: Flow, unguarded: Flow) -> Flow:
    """What gets through where one of these groups is attached, or perhaps none. `allowed` is what any allows."""
    if len(guards) == 1 and (if_attached := guards[0][1]):
        return allowed | unguarded.assuming(if_attached.negated())
    if len({group for group, _ in guards}) > 1:
        return allowed.assuming(assume("the group that allows it is the one attached"))
    return allowed


def _applies(route: Fields, prefix: Block, to: End) -> Tristate:
    """Whether a route, for one of its prefixes, takes the traffic to an address."""
    is_service_tag = not prefix.network and prefix.text.literal is not None  # which leads to that service alone
    drops_only_part = to.address.anywhere and prefix.length and route.says("next_hop", "none") is not Tristate.NO
    return Tristate.NO if is_service_tag or drops_only_part else covers(prefix, to.address)


def _ways(route: Fields, system: Flow, assumption: Assumption | None) -> Iterator[tuple[bool, Passage]]:
    """What a route lets through, then that nothing else goes by a shorter one."""
    if route.says("next_hop", "internet", "vnetlocal") is Tristate.YES:
        yield from ((True, passage) for passage in system.assuming(assumption).passages)
    elif route.says("next_hop", "none") is not Tristate.YES:
        hop = Hop("and is routed to an appliance", route.span)
        yield True, Passage(ALL_PORTS, (hop,), all_of(assumption, assume("the appliance passes it on")))
    yield False, Passage(ALL_PORTS, (), assumption)
