"""What Azure's virtual networks carry: security groups on both ends, peerings, routes, and the ways to the internet."""

from __future__ import annotations

from collections.abc import Iterator

from analyzer.model.assumptions import Assumption, all_of, assume, if_maybe
from analyzer.model.ports import ALL_PORTS
from analyzer.model.values import Tristate
from analyzer.platforms.azure import groups
from analyzer.platforms.azure.groups import INTERNET_TAG, VIRTUAL_NETWORK
from analyzer.platforms.azure.places import Places
from analyzer.platforms.cloud.assets import Asset
from analyzer.platforms.cloud.network import firewall
from analyzer.platforms.cloud.network.cidr import covers
from analyzer.platforms.cloud.network.firewall import End, Rule
from analyzer.platforms.cloud.network.flows import CLOSED, OPEN, Flow, Hop, Passage, first_match
from analyzer.platforms.cloud.network.resources import Fields, NetworkResources, Part
from analyzer.platforms.cloud.network.vpc import INTERNET, Fabric, Position, Site

_Guards = list[tuple[Part, Assumption | None]]


class VirtualNetworks(Fabric):
    provider = "Azure"

    def __init__(self, survey: NetworkResources) -> None:
        super().__init__(survey)
        self.places = Places(survey)
        self._rules: dict[Part, list[Rule]] = {}

    def positions(self, asset: Asset, fields: Fields) -> Iterator[Position]:
        return self.places.positions(fields, self.listens(asset, fields))

    def between(self, source: Site, target: Site) -> Flow:
        flow = super().between(source, target)
        if source.subnet and target.subnet and not target.network:
            # A service endpoint leads from a listed subnet to the store's public address.
            listed = Flow.when(source.subnet.same(target.subnet), "its subnet is the listed one")
            service = INTERNET._replace(marks=(groups.service_tag("Sql"),))
            flow |= listed and listed & self.sent(source, service) & target.front
        return flow

    def private(self, source: Site, target: Site) -> Flow:
        if not source.network or not target.network or source.managed:
            return CLOSED
        together = source.network.same(target.network)
        route, tagged = Flow.when(together, "the two are in one network"), Tristate.YES
        if together is not Tristate.YES and (peered := self.peered(source.network, target.network)):
            route |= peered
            halves = [*self.peerings(source.network, target.network), *self.peerings(target.network, source.network)]
            tagged = Tristate.all(half.says("access", "true", default=True) for half, _ in halves)
        if not route and not self._share_a_hub(source.network, target.network):
            return CLOSED
        own = self.survey.of(target.network)
        lengths = [block.length or 1 for block in (own.blocks("range") if own else ())]
        route = self._route(source, target.end, route, min(lengths, default=1) if route else 0)
        marks = () if tagged is Tristate.NO else (VIRTUAL_NETWORK._replace(unsure=tagged is Tristate.MAYBE),)
        sender, receiver = source.marked(*marks), target.marked(*marks)
        sent, admitted = self._filtered(source, False, sender, receiver), self._filtered(target, True, sender, receiver)
        if tagged is not Tristate.YES and not self.rules_of(target):
            admitted = Flow.when(tagged, "the peering allows access")
        link = Flow.through(Hop("to a private endpoint", target.span)) if target.managed else OPEN
        return sent & route & link & admitted

    def _share_a_hub(self, one: Part, other: Part) -> bool:
        peerings = self.survey.children(one, "peering")
        hubs = (hub for each in peerings for hub, _ in self.survey.parts(each, "peer", "network"))
        return any(self.peerings(other, hub) for hub in hubs)

    def sent(self, site: Site, to: End) -> Flow:
        return self._filtered(site, False, site.marked(VIRTUAL_NETWORK), to._replace(marks=(*to.marks, INTERNET_TAG)))

    def admitted(self, site: Site) -> Flow:
        """A standard public address is closed until a security group opens it."""
        if not self.rules_of(site) and site.subnet and site.subnet.resource:
            return OPEN.assuming(assume("its public address is of the basic kind"))
        return self._filtered(site, True, INTERNET._replace(marks=(INTERNET_TAG,)), site.marked(VIRTUAL_NETWORK))

    def routed(self, site: Site, to: End) -> Flow:
        own = self.survey.of(site.subnet)
        by_default = own.says("default_outbound", "true", default=True) if own else Tristate.YES
        translated = Flow.when(site.public | by_default, "it has an outbound address")
        for gateway, assumption in self._linked(site, "nat"):
            hop = Hop(f"through NAT gateway `{gateway.name}`", gateway.resource.span if gateway.resource else site.span)
            translated |= Flow.through(hop, assumption=assumption)
        return self._route(site, to, translated, 0)

    def _route(self, site: Site, to: End, system: Flow, shortest: int) -> Flow:
        """The longest prefix decides. The system's route, of length `shortest`, loses a tie."""
        found: list[tuple[int, bool, Passage]] = []
        for table, assumption in self._linked(site, "route_table"):
            for route in self.survey.children(table, "route"):
                for block in route.blocks("range"):
                    # A service tag for a prefix leads to that service alone.
                    fits = covers(block, to.address) if block.network or block.text.literal is None else Tristate.NO
                    drops = route.says("next_hop", "none")
                    if to.address.anywhere and block.length and drops is not Tristate.NO:
                        fits = Tristate.NO
                    if fits is not Tristate.NO and (block.length is None or block.length >= shortest):
                        unsure = all_of(assumption, if_maybe(fits, "the route applies"))
                        ways = _ways(route, system, all_of(unsure, route.assumption))
                        found += [(-(32 if block.length is None else block.length), *way) for way in ways]
        ranked = [(allows, passage) for _, allows, passage in sorted(found, key=lambda each: each[0])]
        return first_match([*ranked, *((True, passage) for passage in system.passages)])

    def rules_of(self, site: Site) -> list[Rule]:
        return [rule for guards in self._layers(site) for group, _ in guards for rule in self._group(group)]

    def _group(self, group: Part) -> list[Rule]:
        if group not in self._rules:
            self._rules[group] = groups.rules(self.survey, group)
        return self._rules[group]

    def _layers(self, site: Site) -> list[_Guards]:
        """The group of its interface and that of its subnet must both allow. A private endpoint is behind its
        subnet's only if the subnet says so."""
        around = self._linked(site, "group")
        if site.managed and (own := self.survey.of(site.subnet)):
            applies = own.says("endpoint_policies", "enabled", "networksecuritygroupenabled", "true")
            assumption = if_maybe(applies, "its subnet filters endpoints")
            around = [(group, all_of(unsure, assumption)) for group, unsure in around if applies is not Tristate.NO]
        return [guards for guards in (list(site.guards), around) if guards]

    def _linked(self, site: Site, role: str) -> _Guards:
        """What is attached to its subnet, by an argument or by an association."""
        own = self.survey.of(site.subnet)
        found = self.survey.parts(own, role) if own else []
        for link in self.survey.children(site.subnet, "subnet_link") if site.subnet else ():
            found += [(part, all_of(link.assumption, assumption)) for part, assumption in self.survey.parts(link, role)]
        return found

    def _filtered(self, site: Site, inbound: bool, source: End, target: End) -> Flow:
        layers = self._layers(site)
        advice = "attach a network security group that denies what the sandbox does not need"
        hop = Hop(f"with no security group on the way {'in' if inbound else 'out'}", site.span, advice)
        flow = OPEN if layers else Flow.through(hop)
        if site.subnet and not site.subnet.resource and not self._linked(site, "group"):
            flow = flow.assuming(assume(f"subnet `{site.subnet.name}`, which is not in these files, allows it"))
        for guards in layers:
            each = [firewall.decide(self._group(group), inbound, source, target, site.span) for group, _ in guards]
            either = Flow.any(each)
            if len(guards) == 1 and guards[0][1]:
                either |= Flow.through(hop, assumption=guards[0][1].negated())
            elif len({group for group, _ in guards}) > 1:
                either = either.assuming(assume("the group that allows it is the one attached"))
            flow &= either
        return flow


def _ways(route: Fields, system: Flow, assumption: Assumption | None) -> Iterator[tuple[bool, Passage]]:
    """What a route lets through, then that nothing else goes by a shorter one."""
    if route.says("next_hop", "internet", "vnetlocal") is Tristate.YES:
        yield from ((True, passage) for passage in system.assuming(assumption).passages)
    elif route.says("next_hop", "none") is not Tristate.YES:
        hop = Hop("and is routed to an appliance", route.span)
        yield True, Passage(ALL_PORTS, (hop,), all_of(assumption, assume("the appliance passes it on")))
    yield False, Passage(ALL_PORTS, (), assumption)
