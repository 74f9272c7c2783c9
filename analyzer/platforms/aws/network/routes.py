"""Route tables, and where their routes lead: to another VPC, or through a gateway to the internet."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from msgspec import Struct

from analyzer.model.assumptions import Assumption, all_of, assume
from analyzer.model.facts import terraform as tf
from analyzer.model.facts.terraform import Root
from analyzer.model.spans import Span
from analyzer.model.tree import Tree
from analyzer.model.values import Tristate
from analyzer.platforms.aws.network.links import Links, longest_match
from analyzer.platforms.aws.network.parts import Named, VpcPart, VpcParts
from analyzer.platforms.aws.network.sites import ANYWHERE, Addressing, End, VpcSite, public_blocks
from analyzer.platforms.cloud import arguments
from analyzer.platforms.cloud.network.cidr import Block
from analyzer.platforms.cloud.network.flows import CLOSED, OPEN, Flow, Hop

_DESTINATIONS = (
    "cidr_block",
    "ipv6_cidr_block",
    "destination_cidr_block",
    "destination_ipv6_cidr_block",
    "destination_prefix_list_id",
)


class Route(Struct, frozen=True):
    """One route. `kind` is a value of the catalog's `route_targets`. `span` is None if AWS puts it there."""

    block: Block
    kind: str
    target: VpcPart | None
    span: Span | None
    assumption: Assumption | None = None


class Routes:
    """The route tables of subnets, and what they carry."""

    def __init__(self, parts: VpcParts, addressing: Addressing) -> None:
        self.parts = parts
        self.addressing = addressing
        self.links = Links(parts, addressing)
        self._routes: dict[VpcPart, list[Route]] = {}
        self._separate = parts.index("table", "aws_route", "route_table_id")
        self._associated = parts.index("subnet", "aws_route_table_association", "subnet_id")
        self._main = parts.index("vpc", "aws_main_route_table_association", "vpc_id")
        self._in_vpc: defaultdict[VpcPart | None, list[VpcPart]] = defaultdict(list)
        for table in parts.declared("table"):
            self._in_vpc[parts.vpc(table)].append(table)

    def tables(self, subnet: VpcPart, vpc: VpcPart) -> list[Named]:
        """The table of a subnet, or those that it may have."""
        associated = self._associated_with(subnet)
        if not all(assumption for _, assumption in associated):
            return associated
        main, declared = self._main_table(vpc), self._in_vpc.get(vpc, [])
        if subnet.is_known or (vpc.is_default and not declared):
            return [*associated, Named(main, assume(f"{subnet} has the main route table") if associated else None)]
        # A module that is not here may have given the subnet a table of its own.
        others = [self.parts.unknown("table", vpc.root)] if subnet.name.startswith("module.") else []
        return [Named(table, assume(f"the subnet has {table}")) for table in (*declared, main, *others)]

    def _associated_with(self, subnet: VpcPart) -> list[Named]:
        return [
            Named(table, all_of(assumption, assumed))
            for root, association, assumption in self._associated.get(subnet, ())
            for table, assumed in self.parts.at("table", root, association.arguments, "route_table_id")
        ]

    def _main_table(self, vpc: VpcPart) -> VpcPart:
        chosen = [
            table
            for root, association, _ in self._main.get(vpc, ())
            for table, _ in self.parts.at("table", root, association.arguments, "route_table_id")
        ]
        return chosen[0] if chosen else self.parts.default("table", vpc)

    def routes(self, table: VpcPart) -> list[Route]:
        if table not in self._routes:
            inline = table.inline("route")
            routes = [
                route for block in inline for route in self._read(table.root, block, block.span, block.assumption)
            ]
            for root, resource, assumption in self._separate.get(table, ()):
                routes += self._read(root, resource.arguments, resource.span, assumption)
            if table.owner and table.owner.is_default and not table.resource:
                routes.append(Route(Block.of("0.0.0.0/0"), "gateway", target=None, span=None))
            self._routes[table] = routes
        return self._routes[table]

    def _read(self, root: Root, tree: Tree, span: Span, assumption: Assumption | None) -> Iterator[Route]:
        for path, kind in self.parts.table.route_targets.items():
            for value in arguments.items(tree, [path]):
                hops = self._next_hops(root, kind, value)
                for block, listed in self.addressing.blocks(root, tree, *_DESTINATIONS):
                    for leads, target, assumed in hops:
                        yield Route(block, leads, target, span, all_of(assumption, listed, assumed))

    def _next_hops(self, root: Root, kind: str, value: Tree) -> list[tuple[str, VpcPart | None, Assumption | None]]:
        """Where the target of a route may lead: the kind of place, the part if it is one, and what that assumes."""
        is_private = kind == "gateway" and root.referenced(value, "aws_vpn_gateway", "aws_vpc_endpoint")
        if is_private or (tf.literal(value) or "").startswith(("local", "vgw-", "vpce-")):
            return [("nowhere", None, value.assumption)]
        if kind in ("gateway", "appliance"):
            return [(kind, None, value.assumption)]
        return [(kind, part, assumption) for part, assumption in self.parts.named(kind, root, value)]

    def chosen(self, subnet: VpcPart, vpc: VpcPart, to: End) -> Iterator[tuple[Route | None, Assumption | None]]:
        """The routes that may carry a packet, with what each assumes. None stands for one that no file shows."""
        for table, assumption in self.tables(subnet, vpc):
            routes = [(route.block, route, route.assumption) for route in self.routes(table)]
            matched = longest_match(self.addressing, routes, to)
            yield from ((route, all_of(assumption, assumed)) for route, assumed in matched)
            if not table.is_known and all(assumed for _, assumed in matched):
                yield None, None

    def across(self, source: End, target: End) -> Flow:
        """What is routed from one VPC into another, one way."""
        if not (source.site and source.subnet and target.site):
            return CLOSED
        vpc, flow = source.site.vpc, CLOSED
        for route, assumption in self.chosen(source.subnet, vpc, target):
            if route is None:
                flow |= self.links.any(vpc, target).assuming(
                    assume(f"routes of {vpc} that are not in these files lead there")
                )
            elif route.target and route.span:
                hop = Hop(f"and has a route through {route.target}", route.span)
                flow |= Flow.through(hop, assumption=assumption) & self.links.carries(route.target, vpc, target)
            elif route.kind == "appliance" and route.span:
                hop = Hop("and has a route to an appliance", route.span)
                onward = self.links.any(vpc, target).assuming(assume("the appliance forwards it"))
                flow |= Flow.through(hop, assumption=assumption) & onward
        return flow

    def outward(self, site: VpcSite, subnet: VpcPart, to: End) -> Flow:
        """What is routed from a subnet to an address on the internet."""
        flow = CLOSED
        for route, assumption in self.chosen(subnet, site.vpc, to):
            if route is None:
                flow |= OPEN.assuming(
                    assume("its subnet, whose routes are not in these files, has one to the internet")
                )
                continue
            name = route.target or {"gateway": "an internet gateway"}.get(route.kind, "an appliance")
            hop = Hop(f"by a route through {name}", route.span or site.span)
            flow |= Flow.through(hop, assumption=assumption) & self._beyond(route, site, subnet, to)
        return flow

    def _beyond(self, route: Route, site: VpcSite, subnet: VpcPart, to: End) -> Flow:
        if route.kind == "gateway":
            return OPEN if to.address.version == 6 else public_address(site, subnet)
        if route.kind == "nat" and route.target:
            return self._through_nat(route.target, site.vpc, to)
        if route.kind == "transit" and route.target:
            return self.links.outward(route.target, site.vpc, to)
        return OPEN.assuming(assume("the appliance forwards it")) if route.kind == "appliance" else CLOSED

    def _through_nat(self, nat: VpcPart, vpc: VpcPart, to: End) -> Flow:
        """What gets out through a NAT gateway, which itself goes by the routes of its subnet."""
        given = nat.resource.arguments if nat.resource else None
        subnets = [subnet for subnet, _ in self.parts.at("subnet", nat.root, given, "subnet_id") if subnet.is_known]
        is_public = tf.literal(tf.get(given, "connectivity_type")) != "private"
        flow = OPEN if is_public and not subnets else CLOSED
        for subnet in subnets:
            for route, assumption in self.chosen(subnet, vpc, to):
                if route is None or route.kind == "gateway":
                    flow |= OPEN.assuming(assumption) if is_public else CLOSED
                elif route.kind in ("transit", "appliance"):
                    flow |= OPEN.assuming(assume(f"what {nat} routes to forwards it"))
        return flow

    def seen_as(self, near: End) -> Iterator[Block]:
        """The public addresses that connections from an end may come from."""
        if not (near.site and near.subnet):
            return
        for route, _ in self.chosen(near.subnet, near.site.vpc, ANYWHERE[4]):
            if route is None:
                continue
            if route.kind == "gateway":
                yield from near.site.public_addresses
            elif route.kind == "nat" and route.target and (nat := route.target.resource):
                yield from public_blocks([nat, *route.target.root.referenced(nat.get("allocation_id"), "aws_eip")])

    def inward(self, site: VpcSite, subnet: VpcPart, source: End) -> Flow:
        """What is routed from the internet, which takes a public address and a route back through a gateway."""
        back = Flow.any(
            OPEN.assuming(assumption if route else assume("its subnet, whose routes are not in these files, is public"))
            for route, assumption in self.chosen(subnet, site.vpc, source)
            if route is None or route.kind == "gateway"
        )
        return public_address(site, subnet) & back


def public_address(site: VpcSite, subnet: VpcPart) -> Flow:
    public = site.public
    if public is None and subnet.resource:
        public = tf.truth(subnet.resource.get("map_public_ip_on_launch"), subnet.resource.type == "aws_default_subnet")
    elif public is None:
        public = Tristate.YES if site.vpc.is_default else Tristate.MAYBE
    return Flow.when(public, "it has a public address")
