"""Turns the arguments of a resource into its sites in VPCs, or finds that it runs outside them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from msgspec import Struct

from analyzer.model.assumptions import Assumption, all_of, assume
from analyzer.model.facts import terraform as tf
from analyzer.model.facts.terraform import Reference, Resource, Root
from analyzer.model.spans import Span
from analyzer.model.structs import replace
from analyzer.model.values import Tristate
from analyzer.platforms.aws.network.parts import Named, VpcPart, VpcParts
from analyzer.platforms.aws.network.sites import VpcSite, host_block, public_blocks
from analyzer.platforms.cloud.network import placements
from analyzer.platforms.cloud.network.cidr import Block
from analyzer.platforms.cloud.network.placements import Given, Placement, PlacementRow

_INTERFACE = "aws_network_interface"
_RULES = (
    "aws_security_group",
    "aws_security_group_rule",
    "aws_vpc_security_group_ingress_rule",
    "aws_vpc_security_group_egress_rule",
)


class Position(Struct, frozen=True):
    """Where a resource runs. With no `site`, that is a network of AWS's own which leads to the internet."""

    site: VpcSite | None
    span: Span
    assumption: Assumption | None = None


class Places:
    """Finds the positions of resources, by the `placements` of rules/catalog/aws_network.yaml."""

    def __init__(self, parts: VpcParts) -> None:
        self.parts = parts
        self.assets = parts.assets
        self.rows = {row.type: row for row in reversed(parts.table.placements)}
        self._spare: dict[Root, list[VpcPart]] = {}

    def positions(self, root: Root, resource: Resource, adrift: bool = False) -> list[Position]:
        """Where a resource may run. One that is `adrift` runs on machines that are not in these files."""
        row = self.rows.get(resource.type)
        if row is None:
            return []
        placed = [Placement()] if adrift else placements.placements(self.assets, self.rows, root, resource)
        if row.runs_in and (hosts := root.managed(row.runs_in)):
            placed = [placed[0].over(self._hosted(root, host, len(hosts) > 1)) for host in hosts]
        if resource.type == "aws_instance":
            placed += self._further_interfaces(root, resource)
        return [position for placement in placed for position in self._positions(root, resource, row, placement)]

    def _further_interfaces(self, root: Root, instance: Resource) -> list[Placement]:
        """The placements of the other network interfaces that are attached to an instance."""
        assets = self.assets
        interfaces = assets.at(root, instance.arguments, ["network_interface.network_interface_id"], _INTERFACE)[1:]
        interfaces += assets.naming(instance, _INTERFACE, "attachment.instance")
        for where, attachment, assumption in assets.naming(instance, f"{_INTERFACE}_attachment", "instance_id"):
            attached = assets.at(where, attachment.arguments, ["network_interface_id"], _INTERFACE)
            interfaces += [match._replace(assumption=assumption) for match in attached]
        return [
            Placement(assumption=match.assumption).over(
                placements.settings(assets, self.rows, match.root, match.resource)
            )
            for match in interfaces
        ]

    def _hosted(self, root: Root, host: Resource, is_choice: bool) -> Placement:
        settings = placements.settings(self.assets, self.rows, root, host)
        return Placement(assumption=assume(f"it runs in `{host.address}`") if is_choice else None).over(settings)

    def _positions(self, root: Root, resource: Resource, row: PlacementRow, placement: Placement) -> Iterator[Position]:
        where = [*placement.fields.get("subnets", ()), *placement.fields.get("groups", ())]
        is_placed = bool(where or placement.missing & {"subnets", "groups"})
        has_site = is_placed or row.unplaced in ("default", "anywhere")
        for mode, span, assumption in _modes(row, placement, resource.span):
            assumption = all_of(assumption, placement.assumption)
            if mode in ("outside", "both"):
                yield Position(None, span, assumption)
            elif mode == "vpc" and row.unplaced == "outside":
                yield from _outside_if_unplaced(where, is_placed, Position(None, span, assumption))
            if mode in ("vpc", "both") and has_site:
                span = where[-1].span if where else span
                yield Position(self._site(root, resource, row, placement, span), span, assumption)

    def _site(self, root: Root, resource: Resource, row: PlacementRow, placement: Placement, span: Span) -> VpcSite:
        parts = self.parts
        subnets, groups = self._named("subnet", placement), self._named("group", placement)
        attachments = self.assets.naming(resource, f"{_INTERFACE}_sg_attachment", "network_interface_id")
        added = [
            Named(group, all_of(assumption, assumed))
            for where, attachment, assumption in attachments
            for group, assumed in parts.at("group", where, attachment.arguments, "security_group_id")
        ]
        is_adrift = row.unplaced == "anywhere" and not subnets and placement.user is None
        vpc = self._vpc(root, [*subnets, *groups], bool(placement.missing) or is_adrift)
        vpc = vpc or parts.default_vpc(root, resource)
        subnets = subnets or [Named(parts.unknown("subnet", root, vpc, vague=True))]
        groups = groups or self._groups_by_default(root, row, placement, vpc, is_adrift)
        public, host = self._public(resource, row, placement), self._host(resource, placement)
        listed = self._listed_addresses(resource)
        return VpcSite(
            vpc=vpc,
            subnets=_distinct(subnets),
            groups=_distinct(groups + added) or None,
            public=public,
            host=host,
            span=span,
            public_addresses=listed,
        )

    def _listed_addresses(self, resource: Resource) -> tuple[Block, ...]:
        named = self._named_hosts["public_ip"]
        if not named or resource.type != "aws_instance":
            return ()
        owners = [resource, *(match.resource for match in self.assets.naming(resource, "aws_eip", "instance"))]
        for root, association, _ in self.assets.naming(resource, "aws_eip_association", "instance_id"):
            owners += root.referenced(association.get("allocation_id"), "aws_eip")
        return tuple(public_blocks([owner for owner in owners if owner in named]))

    def _vpc(self, root: Root, named: list[Named], is_unsaid: bool) -> VpcPart | None:
        """The VPC of some subnets and groups, or None for the default one."""
        vpc = next(filter(None, (self.parts.vpc(given.part) for given in named)), None)
        if vpc or not (named or is_unsaid):
            return vpc
        near = named[0].part if named else None
        # What a missing module makes, and what is launched later, may well be in a VPC that is declared.
        vpc = self.parts.unknown("vpc", root, near, vague=near is None or near.name.startswith("module."))
        vpc.foreign = bool(near and near.foreign)
        return vpc

    def _groups_by_default(
        self, root: Root, row: PlacementRow, placement: Placement, vpc: VpcPart, is_adrift: bool
    ) -> list[Named]:
        if row.no_groups == "open":
            return []
        if is_adrift or "groups" in placement.missing or row.no_groups == "unknown":
            spare = self._spare_groups(root) if is_adrift else []
            unknown = Named(self.parts.unknown("group", root))
            return [*(Named(group, assume(f"it is launched with {group}")) for group in spare), unknown]
        return [Named(self.parts.default("group", vpc))]

    def _named(self, kind: str, placement: Placement) -> list[Named]:
        given = placement.fields.get(f"{kind}s", ())
        return [
            named
            for root, value, _ in given
            if not (kind == "group" and len(given) == 1 and tf.literal(value) == "default")
            for named in self.parts.named(kind, root, value)
        ]

    def _public(self, resource: Resource, row: PlacementRow, placement: Placement) -> Tristate | None:
        """Whether a resource has a public address, or None if its subnet decides."""
        if resource.type == "aws_instance" and self._has_elastic_address(resource):
            return Tristate.YES
        if flags := placement.fields.get("public"):
            answers = set(map(_flag, flags))
            answer = answers.pop() if len(answers) == 1 else Tristate.MAYBE
            return ~answer if row.inverted else answer
        if row.unplaced == "anywhere" and placement.user is None and row.public is None:
            return Tristate.MAYBE
        return None if row.public == "subnet" else Tristate.of(bool(row.public))

    def _has_elastic_address(self, instance: Resource) -> bool:
        naming = self.assets.naming
        return bool(naming(instance, "aws_eip", "instance") or naming(instance, "aws_eip_association", "instance_id"))

    def _host(self, resource: Resource, placement: Placement) -> Block | None:
        """The private address of a resource, if that is fixed or some rule names it."""
        text = None
        if fixed := placement.fields.get("address"):
            text = tf.text(fixed[0].value)
        elif resource in self._named_hosts["private_ip"]:
            text = tf.text(resource.attribute("private_ip"))
        return host_block(text) if text else None

    @cached_property
    def _named_hosts(self) -> defaultdict[str, set[Resource | None]]:
        """For each attribute, the resources of which some rule names it."""
        by_attribute: defaultdict[str, set[Resource | None]] = defaultdict(set)
        for root, rule in self.parts.resources(*_RULES):
            for origin in tf.origins(rule.arguments):
                if isinstance(origin, Reference):
                    by_attribute[origin.attribute].add(root.at(origin.address))
        return by_attribute

    def _spare_groups(self, root: Root) -> list[VpcPart]:
        """The groups that are declared and put on nothing, and so are there for what is launched at run time."""
        if root not in self._spare:
            taken = {group for resource in root.resources for group, _ in self._groups_on(root, resource)}
            declared = (self.parts.of("group", root, resource) for resource in root.managed("aws_security_group"))
            self._spare[root] = [group for group in declared if group not in taken]
        return self._spare[root]

    def _groups_on(self, root: Root, resource: Resource) -> list[Named]:
        row = self.rows.get(resource.type)
        if row is None or resource.is_data:
            return []
        return self.parts.at("group", root, resource.arguments, *row.fields.get("groups", ()))


def _modes(row: PlacementRow, placement: Placement, span: Span) -> list[tuple[str, Span, Assumption | None]]:
    modes = row.modes
    possible: list[tuple[str, Span, Assumption | None]] = []
    for _, value, line in placement.fields.get("mode", ()):
        if (spelt := tf.literal(value)) in modes:
            possible.append((modes[spelt], line, value.assumption))
        else:
            possible += [
                (mode, line, assume("its network mode, which is not known, allows it"))
                for mode in dict.fromkeys(modes.values())
            ]
    return possible or [(modes[""], span, None)]


def _flag(given: Given) -> Tristate:
    named = {"ENABLED": Tristate.YES, "DISABLED": Tristate.NO}
    return named.get(tf.literal(given.value) or "", tf.truth(given.value))


def _outside_if_unplaced(where: list[Given], is_placed: bool, outside: Position) -> Iterator[Position]:
    """The position outside any VPC, if a resource has no subnets and groups, or may turn out to have none."""
    if not is_placed:
        yield outside
    elif where and all(given.value.assumption for given in where):
        yield replace(outside, assumption=assume("it is given no subnets"))


def _distinct(named: list[Named]) -> tuple[Named, ...]:
    return tuple(sorted(dict.fromkeys(named), key=lambda member: member.part.name))
