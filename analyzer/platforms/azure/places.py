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
from analyzer.platforms.cloud.network.firewall import End
from analyzer.platforms.cloud.network.flows import CLOSED, Flow, Hop
from analyzer.platforms.cloud.network.resources import Fields, Given, NetworkResources, Part, before
from analyzer.platforms.cloud.network.vpc import HTTPS, Position, Site, opened

_ANY = Block.of("0.0.0.0/0")
_WIDE = 1 << 24  # a range of this many addresses lists nobody in particular


class Places:
    def __init__(self, survey: NetworkResources) -> None:
        self.survey = survey

    def positions(self, fields: Fields, listens: Flow) -> Iterator[Position]:
        role = self.survey.rows[fields.resource.type]["role"]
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

    def _sites(self, fields: Fields) -> Iterator[tuple[Site, Assumption | None]]:
        span = fields.line("subnet")
        own = Part.of(fields.root, fields.resource)
        holders = [fields, *self.survey.children(own, "interface_link")]
        guards = tuple(
            (group, all_of(assumption, holder.assumption if holder is not fields else None))
            for holder in holders
            for group, assumption in self.survey.parts(holder, "group")
        )
        marks = tuple(mark for holder in holders for mark in groups.applications(self.survey, holder, "applications"))
        for given in fields["subnet"]:
            for subnet, assumption in self.survey.find(given, given.text, "subnet"):
                for network, unsure in self._networks(given, subnet):
                    around = [self.survey.of(each) for each in (subnet, network)]
                    # Of several ranges, it is not known which holds the address.
                    ranges = [found for each in around if each and len(found := each.blocks("range")) == 1]
                    end = End(Address((*fields.blocks("address")[:1], *(each[0] for each in ranges))), marks)
                    site = Site(span, network, subnet, end, guards, fields.has("public_address"))
                    yield site, all_of(fields.assumption, given.assumption, assumption, unsure)
        if fields.incomplete and not fields["subnet"]:
            unknown = Part.unknown(fields.resource.address, Stable("its network"))
            yield Site(span, unknown, unknown), assume("what it runs in, which is not in these files, is in a network")

    def _networks(self, given: Given, subnet: Part) -> list[tuple[Part, Assumption | None]]:
        if declared := self.survey.of(subnet):
            return self.survey.parts(declared, "network")
        if start := before(subnet.id, "/subnets/"):
            return self.survey.find(given, start, "network")
        # A subnet that is written inside its network is referred to through that.
        around = [each for each in self.survey.find(given, given.text, "network") if each[0].resource]
        return around or [(Part.unknown(subnet.id.pieces, Stable("its network")), None)]

    def _machine(self, fields: Fields, listens: Flow) -> Iterator[Position]:
        interfaces = self.survey.nested(fields, "interfaces")
        for part, _ in self.survey.parts(fields, "interface"):
            interfaces.append(self.survey.of(part) or replace(fields, incomplete=True))
        sites = [each for interface in interfaces or [fields] for each in self._sites(interface)]
        if not sites:
            # AKS makes a network of its own for a cluster that names none.
            cluster = next((part for part, _ in self.survey.parts(fields, "cluster")), None)
            own = Part.unknown(
                (cluster or Part.of(fields.root, fields.resource)).id.pieces, Stable("its own network"), True
            )
            sites = [(Site(fields.span, own, direct=Tristate.YES), None)]
        yield from (Position(site, listens, assumption) for site, assumption in sites)

    def _app(self, fields: Fields) -> Iterator[Position]:
        """The apps of one environment reach each other's ingress. An external one is open to the internet, or to the
        network if the environment is internal."""
        is_pool = self.survey.rows[fields.resource.type].get("sessions", False)
        online = fields.says("egress", "egressenabled") if is_pool else Tristate.YES
        circle = next((part.id for part, _ in self.survey.parts(fields, "environment")), None)
        external, internal = fields.says("external", "true"), fields.says("internal", "true")
        serves = Flow.through(ports=Ports.tcp(80, 443, *filter(None, (tf.integer(e.value) for e in fields["tcp"]))))
        if online is not Tristate.NO:
            offline = if_maybe(online, "its egress is enabled")
            for site, assumption in self._sites(fields):
                listens = Flow.when(external & internal, "its ingress is open to its network") & serves
                yield Position(replace(site, circle=circle), listens, all_of(assumption, offline))
            if fields.has("subnet") is not Tristate.YES:
                yield Position(
                    Site(fields.line("egress"), direct=~fields.has("subnet"), circle=circle), CLOSED, offline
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
            yield Position(Site(span, open_to=circle, front=front, website=website), serves)

    def _hosted(self, fields: Fields, listens: Flow) -> Iterator[Position]:
        """Container groups, and apps on App Service, whose integration with a subnet only carries traffic out."""
        for link in self.survey.children(Part.of(fields.root, fields.resource), "integration"):
            fields = fields.over(link)
        direct = Tristate.NO
        if self.survey.rows[fields.resource.type].get("outbound_only"):
            direct = ~fields.says("route_all", "true", "1")
        yield from (
            Position(replace(site, direct=direct), listens, assumption) for site, assumption in self._sites(fields)
        )
        if fields.has("subnet") is not Tristate.YES:
            public = Flow.when(fields.says("address_type", "public", default=True), "it has a public address")
            exposed = public & Flow.through(Hop("to a public address", fields.span))
            yield Position(Site(fields.span, direct=~fields.has("subnet"), exposed=exposed), listens)

    def _managed(self, fields: Fields, listens: Flow) -> Iterator[Position]:
        yield from (Position(site, listens, assumption) for site, assumption in self._sites(fields))
        row, own = self.survey.rows[fields.resource.type], Part.of(fields.root, fields.resource)
        public = fields.says("public", "true", "enabled", default=True) & ~fields.has("subnet")
        if "firewall" not in row or public is Tristate.NO:
            return
        is_public = Flow.when(public, "its public endpoint is on")
        entries = self.survey.children(own, "client_range")
        exposed = Flow.any(map(_opened, entries))
        if row["firewall"] == "open" and not entries:
            exposed = Flow.through(Hop("to a public address with no firewall", fields.span, "turn public access off"))
        if exposed:
            yield Position(Site(fields.span, exposed=is_public & exposed), listens)
        for rule in self.survey.children(own, "client_subnet"):
            hop = Hop("to a store that lists its subnet", rule.span, "take the sandbox's subnet off the list")
            for subnet, assumption in self.survey.parts(rule, "subnet"):
                front = is_public & Flow.through(hop, assumption=all_of(rule.assumption, assumption))
                yield Position(Site(rule.span, subnet=subnet, front=front), listens)

    def _endpoints(self, fields: Fields, listens: Flow) -> Iterator[Position]:
        """A private endpoint gives a service, and the databases in it, an address in a subnet."""
        owners = [Part.of(fields.root, fields.resource)]
        owners += [part for part, _ in self.survey.parts(fields, "whole", "managed")]
        for endpoint in (each for owner in owners for each in self.survey.children(owner, "endpoint")):
            approved = (
                assume("its connection is approved") if endpoint.says("manual", "true") is not Tristate.NO else None
            )
            for site, assumption in self._sites(endpoint):
                yield Position(replace(site, managed=True), listens, all_of(assumption, approved))


def _opened(entry: Fields) -> Flow:
    """The range from 0.0.0.0 to 0.0.0.0 stands for everything that runs in Azure, whoever's it is."""
    ends = [entry[name][0].text if entry[name] else SymbolicString() for name in ("first", "last")]
    try:
        first, last = (int(IPv4Address(each.literal or "")) for each in ends)
    except ValueError:
        is_own = any("public_ip" in each.type for each in entry.root.referenced(ends[0]))
        block = Block.of(
            SymbolicString.of(ends[0], "/32") if ends[0] == ends[1] else SymbolicString.of(ends[0], "-", ends[1])
        )
        return opened(block, entry.span, entry.assumption, is_own)
    return opened(_ANY, entry.span, entry.assumption, False) if last == 0 or last - first >= _WIDE - 1 else CLOSED
