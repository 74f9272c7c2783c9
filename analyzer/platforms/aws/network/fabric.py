"""Puts routes, network ACLs and security groups together into what one site may send to another."""

from __future__ import annotations

from collections.abc import Iterator

from analyzer.model.facts import terraform as tf
from analyzer.model.ports import Ports
from analyzer.model.values import SymbolicString, Tristate
from analyzer.platforms.aws.network.filters import EGRESS, INGRESS, Acls, Groups
from analyzer.platforms.aws.network.parts import Parts, same
from analyzer.platforms.aws.network.routes import Routes
from analyzer.platforms.aws.network.sites import ANYWHERE, Addressing, End, Site, has_ipv6
from analyzer.platforms.cloud.network.cidr import Address, Block
from analyzer.platforms.cloud.network.flows import CLOSED, Flow, Hop
from analyzer.platforms.cloud.network.reachability import Egress, Label

_HTTPS = Ports.tcp(443)


class Vpcs:
    def __init__(self, parts: Parts) -> None:
        self.addressing = Addressing(parts)
        self.groups = Groups(parts, self.addressing)
        self.acls = Acls(parts, self.addressing)
        self.routes = Routes(parts, self.addressing)
        self._endpoints = parts.index("vpc", "aws_vpc_endpoint", "vpc_id")
        self._exposures: dict[Site, Flow] = {}
        self._api_routes: dict[Site, Tristate] = {}

    def label(self, place: Site) -> Label:
        groups = [each.part for each in place.groups or () if each.part.name]
        if not groups:
            return Label(place.vpc.name or "vpc", "its VPC", f"is in {place.vpc}")
        summary = str(groups[0]) + (f" and {len(groups) - 1} more" if groups[1:] else "")
        return Label("+".join(sorted(group.name for group in groups)), summary, f"is in {summary}")

    def between(self, source: Site, target: Site) -> Flow:
        found = CLOSED
        for near in self.addressing.ends(source):
            admitted = self.groups.flow(target, INGRESS, near)
            for far in self.addressing.ends(target) if admitted else ():
                if sent := self.groups.flow(source, EGRESS, far):
                    flow = sent & self._carried(near, far) & admitted
                    found |= flow.assuming(near.assumption).assuming(far.assumption)
        return found if target.public is Tristate.NO else found | self._from_listed_address(source, target)

    def _from_listed_address(self, source: Site, target: Site) -> Flow:
        """Over the internet, where a rule of the target names the public address that the source has."""
        rules = (rule for group, _ in target.groups or () for rule in self.groups.rules(group, INGRESS))
        named = {block for rule in rules for block, _ in rule.blocks if not block.network}
        found = CLOSED
        for near in self.addressing.ends(source) if named else ():
            for block in (each for each in self.routes.seen_as(near) if each in named):
                arrives = self._arrival(target, End(Address((block,), anywhere=True)))
                found |= self._out(near, ANYWHERE[4]) & arrives
        return found

    def _carried(self, near: End, far: End) -> Flow:
        if not (near.site and near.subnet and far.site and far.subnet):
            return CLOSED
        together = same(near.site.vpc, far.site.vpc)
        if together is Tristate.MAYBE and self.groups.names(far.site, near.site):
            together = Tristate.YES
        route = Flow.when(together, "the two are in one VPC")
        if together is not Tristate.YES and (there := self.routes.across(near, far)):
            back = self.routes.across(far, near)
            route |= there & Flow(tuple(each._replace(hops=()) for each in back.passages))
        if not route or (near.subnet is far.subnet and near.subnet.name):
            return route
        leaves = self.acls.flow(near.subnet, near.site.vpc, EGRESS, far)
        return route & leaves & self.acls.flow(far.subnet, far.site.vpc, INGRESS, near)

    def egress(self, place: Site) -> Egress:
        ends = self.addressing.ends(place)
        anywhere = Flow.any(self._out(near, to) for near in ends for to in ANYWHERE.values())
        listed = (
            self._out(near, End(Address((block,), version=block.version)))
            for near in ends
            for block in dict.fromkeys(self._listed(place, near))
        )
        return Egress(anywhere, CLOSED if anywhere else Flow.any(listed))

    def _out(self, near: End, to: End) -> Flow:
        if not (near.site and near.subnet):
            return CLOSED
        flow = self.groups.flow(near.site, EGRESS, to).assuming(near.assumption)
        if to.address.version == 6:
            flow &= Flow.when(has_ipv6(near.subnet), "its subnet has IPv6 addresses")
        if not flow:
            return CLOSED
        flow &= self.routes.outward(near.site, near.subnet, to) & self.acls.flow(near.subnet, near.site.vpc, EGRESS, to)
        return flow if near.site.groups is not None else Flow.through(Hop("with no filter", near.site.span)) & flow

    def _listed(self, site: Site, near: End) -> Iterator[Block]:
        """The public blocks that some rule or route on the way out names."""
        rules = [rule for group, _ in site.groups or () for rule in self.groups.rules(group, EGRESS)]
        blocks = []
        if near.subnet:
            rules += [rule for acl, _ in self.acls.of(near.subnet, site.vpc) for rule in self.acls.rules(acl, EGRESS)]
            tables = self.routes.tables(near.subnet, site.vpc)
            blocks = [route.block for table, _ in tables for route in self.routes.routes(table)]
        blocks += [block for rule in rules if rule.allows for block, _ in rule.blocks]
        return (block for block in blocks if block.is_public is Tristate.YES and block.is_wide is Tristate.NO)

    def exposure(self, place: Site) -> Flow:
        if place not in self._exposures:
            self._exposures[place] = self._arrival(place, ANYWHERE[4])
        return self._exposures[place]

    def _arrival(self, place: Site, caller: End) -> Flow:
        admitted = CLOSED if place.public is Tristate.NO else self.groups.flow(place, INGRESS, caller)
        arrives = Flow.any(
            (self.routes.inward(place, subnet, caller) & self.acls.flow(subnet, place.vpc, INGRESS, caller)).assuming(
                why
            )
            for subnet, why in (place.subnets if admitted else ())
        )
        return Flow.through(Hop("to a public address", place.span)) & arrives & admitted

    def endpoints(self, site: Site, service: str) -> list[tuple[SymbolicString, SymbolicString] | None]:
        """The ways to a service's API, as `Estate.endpoints` gives them."""
        found: list[tuple[SymbolicString, SymbolicString] | None] = []
        vpc = tf.text(site.vpc.attribute("id"))
        if not vpc or not site.vpc.resource or site.vpc.resource.is_data:
            return []
        for _, endpoint, assumption in self._endpoints.get(site.vpc, ()):
            name = str(tf.text(endpoint.get("service_name")))
            is_it = name.endswith(f".{service}")
            if name.endswith("}") or (is_it and assumption):
                return []
            found += [(vpc, tf.text(endpoint.attribute("id")) or SymbolicString())] if is_it else []
        return [*found, None] if self.egress(site).anywhere else found

    def api_route(self, site: Site) -> Tristate:
        """No only if its groups let no HTTPS out at all: any that they do may go to an endpoint or a proxy."""
        if site not in self._api_routes:
            self._api_routes[site] = self._api_route(site)
        return self._api_routes[site]

    def _api_route(self, site: Site) -> Tristate:
        rules = [rule for group, _ in site.groups or () for rule in self.groups.rules(group, EGRESS)]
        if site.groups is not None and not any(rule.ports & _HTTPS for rule in rules):
            return Tristate.NO
        return self.egress(site).anywhere.allows(_HTTPS) | Tristate.MAYBE
