"""Where Azure's resources are: in subnets, behind private endpoints, or at public addresses."""

from __future__ import annotations

from collections.abc import Iterator
from ipaddress import IPv4Address

from analyzer.model.assumptions import Assumption, all_of, assume, if_maybe
from analyzer.model.facts import terraform as tf
from analyzer.model.keys import Stable
from analyzer.model.ports import Ports
from analyzer.model.structs import replace
from analyzer.model.values import SymbolicString, Tristate
from analyzer.platforms.azure import groups
from analyzer.platforms.cloud.network.cidr import Address, Block
from analyzer.platforms.cloud.network.firewall import End, Mark
from analyzer.platforms.cloud.network.flows import CLOSED, Flow, Hop
from analyzer.platforms.cloud.network.resources import Fields, Given, NetworkResources, Part, before
from analyzer.platforms.cloud.network.vpc import HTTPS, NetworkSite, Position, opened

_ANY = Block.of("0.0.0.0/0")
_WIDE = 1 << 24  # a range of this many addresses lists nobody in particular


class Places:
    """Finds the positions of each kind of resource."""

    def __init__(self, resources: NetworkResources) -> None:
        self.resources = resources

    def positions(self, fields: Fields, listens: Flow) -> Iterator[Position]:
        role = self.resources.row(fields.resource).role
        if role in ("machine", "cluster"):
            yield from self._machine(fields, listens)
        elif role == "managed":
            yield from self._managed(fields, listens)
        elif role == "app":
            yield from self._app(fields)
        else:
            yield from self._hosted(fields, listens)
        if role in ("managed", "hosted"):
            yield from self._endpoints(fields, listens or Flow.through(ports=HTTPS))

    def _sites(self, fields: Fields) -> Iterator[tuple[NetworkSite, Assumption | None]]:
        span = fields.line("subnet")
        guards, marks = self._groups(fields)
        for given in fields["subnet"]:
            for subnet, assumption in self.resources.find(given, given.text, "subnet"):
                for network, unsure in self._networks(given, subnet):
                    end = End(self._address(fields, subnet, network), marks)
                    site = NetworkSite(
                        span, network, subnet, end=end, guards=guards, public=fields.has("public_address")
                    )
                    yield site, all_of(fields.assumption, given.assumption, assumption, unsure)
        if fields.incomplete and not fields["subnet"]:
            unknown = Part.unknown(fields.resource.address, Stable("its network"))
            yield (
                NetworkSite(span, unknown, unknown),
                assume("what it runs in, which is not in these files, is in a network"),
            )

    def _groups(self, interface: Fields) -> tuple[tuple[tuple[Part, Assumption | None], ...], tuple[Mark, ...]]:
        """The network and the application security groups of an interface, by its arguments and by associations."""
        guards = self.resources.parts(interface, "group")
        marks = groups.applications(self.resources, interface, "applications")
        for link in self.resources.children(Part.of(interface.root, interface.resource), "interface_link"):
            guards += [
                (group, all_of(assumption, link.assumption))
                for group, assumption in self.resources.parts(link, "group")
            ]
            marks += groups.applications(self.resources, link, "applications")
        return tuple(guards), marks

    def _address(self, fields: Fields, subnet: Part, network: Part) -> Address:
        within = list(fields.blocks("address")[:1])
        for part in (subnet, network):
            # Of several ranges, it is not known which holds the address.
            if (declared := self.resources.of(part)) and len(ranges := declared.blocks("range")) == 1:
                within += ranges
        return Address(tuple(within))

    def _networks(self, given: Given, subnet: Part) -> list[tuple[Part, Assumption | None]]:
        if declared := self.resources.of(subnet):
            return self.resources.parts(declared, "network")
        if start := before(subnet.id, "/subnets/"):
            return self.resources.find(given, start, "network")
        # A subnet that is written inside its network is referred to through that.
        around = [network for network in self.resources.find(given, given.text, "network") if network[0].resource]
        return around or [(Part.unknown(subnet.id.pieces, Stable("its network")), None)]

    def _machine(self, fields: Fields, listens: Flow) -> Iterator[Position]:
        interfaces = self.resources.nested(fields, "interfaces")
        for part, _ in self.resources.parts(fields, "interface"):
            interfaces.append(self.resources.of(part) or replace(fields, incomplete=True))
        sites = [placed for interface in interfaces or [fields] for placed in self._sites(interface)]
        if not sites:
            # AKS makes a network of its own for a cluster that names none.
            cluster = next((part for part, _ in self.resources.parts(fields, "cluster")), None)
            own = Part.unknown(
                (cluster or Part.of(fields.root, fields.resource)).id.pieces, Stable("its own network"), unique=True
            )
            sites = [(NetworkSite(fields.span, own, direct=Tristate.YES), None)]
        yield from (Position(site, listens, assumption) for site, assumption in sites)

    def _app(self, fields: Fields) -> Iterator[Position]:
        """The apps of one environment reach each other's ingress.

        An external one is open to the internet, or to the network if the environment is internal.
        """
        is_pool = self.resources.row(fields.resource).sessions
        online = fields.says("egress", "egressenabled") if is_pool else Tristate.YES
        circle = next((part.id for part, _ in self.resources.parts(fields, "environment")), None)
        external, internal = fields.says("external", "true"), fields.says("internal", "true")
        serves = Flow.through(
            ports=Ports.tcp(80, 443, *filter(None, (tf.integer(port.value) for port in fields["tcp"])))
        )
        if online is not Tristate.NO:
            offline = if_maybe(online, "its egress is enabled")
            for site, assumption in self._sites(fields):
                listens = Flow.when(external & internal, "its ingress is open to its network") & serves
                yield Position(replace(site, circle=circle), listens, all_of(assumption, offline))
            if fields.has("subnet") is not Tristate.YES:
                yield Position(
                    NetworkSite(fields.line("egress"), direct=~fields.has("subnet"), circle=circle), CLOSED, offline
                )
        if fields["ingress"]:
            span = fields.line("ingress")
            front = Flow.when(fields.has("ingress"), "it has an ingress") & Flow.through(
                Hop("to an app in the same environment", span, "run the sandbox in an environment of its own")
            )
            website = Flow.when(external & ~internal, "its ingress is public") & Flow.through(
                Hop("to a public ingress", span, "make the ingress internal, or restrict its clients"),
                assumption=assume("it is among the listed clients") if fields["restrictions"] else None,
            )
            yield Position(NetworkSite(span, open_to=circle, front=front, website=website), serves)

    def _hosted(self, fields: Fields, listens: Flow) -> Iterator[Position]:
        """Container groups, and apps on App Service, whose integration with a subnet only carries traffic out."""
        for link in self.resources.children(Part.of(fields.root, fields.resource), "integration"):
            fields = fields.over(link)
        direct = Tristate.NO
        if self.resources.row(fields.resource).outbound_only:
            direct = ~fields.says("route_all", "true", "1")
        yield from (
            Position(replace(site, direct=direct), listens, assumption) for site, assumption in self._sites(fields)
        )
        if fields.has("subnet") is not Tristate.YES:
            public = Flow.when(fields.says("address_type", "public", default=True), "it has a public address")
            exposed = public & Flow.through(Hop("to a public address", fields.span))
            yield Position(NetworkSite(fields.span, direct=~fields.has("subnet"), exposed=exposed), listens)

    def _managed(self, fields: Fields, listens: Flow) -> Iterator[Position]:
        yield from (Position(site, listens, assumption) for site, assumption in self._sites(fields))
        row, own = self.resources.row(fields.resource), Part.of(fields.root, fields.resource)
        public = fields.says("public", "true", "enabled", default=True) & ~fields.has("subnet")
        if not row.firewall or public is Tristate.NO:
            return
        is_public = Flow.when(public, "its public endpoint is on")
        entries = self.resources.children(own, "client_range")
        exposed = Flow.any(map(_opened, entries))
        if row.firewall == "open" and not entries:
            exposed = Flow.through(Hop("to a public address with no firewall", fields.span, "turn public access off"))
        if exposed:
            yield Position(NetworkSite(fields.span, exposed=is_public & exposed), listens)
        for rule in self.resources.children(own, "client_subnet"):
            hop = Hop("to a store that lists its subnet", rule.span, "take the sandbox's subnet off the list")
            for subnet, assumption in self.resources.parts(rule, "subnet"):
                front = is_public & Flow.through(hop, assumption=all_of(rule.assumption, assumption))
                yield Position(NetworkSite(rule.span, subnet=subnet, front=front), listens)

    def _endpoints(self, fields: Fields, listens: Flow) -> Iterator[Position]:
        """A private endpoint gives a service, and the databases in it, an address in a subnet."""
        owners = [Part.of(fields.root, fields.resource)]
        owners += [part for part, _ in self.resources.parts(fields, "whole", "managed")]
        endpoints = [endpoint for owner in owners for endpoint in self.resources.children(owner, "endpoint")]
        for endpoint in endpoints:
            approved = (
                assume("its connection is approved") if endpoint.says("manual", "true") is not Tristate.NO else None
            )
            for site, assumption in self._sites(endpoint):
                yield Position(replace(site, managed=True), listens, all_of(assumption, approved))


def _opened(entry: Fields) -> Flow:
    """The range from 0.0.0.0 to 0.0.0.0 stands for everything that runs in Azure, whoever's it is."""
    ends = [entry[name][0].text if entry[name] else SymbolicString() for name in ("first", "last")]
    try:
        first, last = (int(IPv4Address(end.literal or "")) for end in ends)
    except ValueError:
        is_own = any("public_ip" in source.type for source in entry.root.referenced(ends[0]))
        block = Block.of(
            SymbolicString.of(ends[0], "/32") if ends[0] == ends[1] else SymbolicString.of(ends[0], "-", ends[1])
        )
        return opened(block, entry.span, entry.assumption, is_own)
    return (
        opened(_ANY, entry.span, entry.assumption, own_address=False)
        if last == 0 or last - first >= _WIDE - 1
        else CLOSED
    )
