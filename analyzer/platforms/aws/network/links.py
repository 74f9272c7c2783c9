"""What joins one VPC to another: peering connections, and transit gateways with their own route tables."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import product
from typing import TypeVar

from analyzer.model.assumptions import Assumption, all_of, assume, if_maybe
from analyzer.model.facts import terraform as tf
from analyzer.model.values import Tristate
from analyzer.platforms.aws.network.parts import Named, VpcPart, VpcParts, same
from analyzer.platforms.aws.network.sites import Addressing, End
from analyzer.platforms.cloud.network.cidr import Block
from analyzer.platforms.cloud.network.flows import CLOSED, OPEN, Flow

T = TypeVar("T")

_TRANSIT = "aws_ec2_transit_gateway"
_TABLE_ID = "transit_gateway_route_table_id"
_ATTACHMENT_ID = "transit_gateway_attachment_id"
# A block that is not known is most likely that of one network, and so more specific than a default route.
_UNKNOWN_LENGTH = 16


def longest_match(
    addressing: Addressing, routes: Iterable[tuple[Block, T, Assumption | None]], to: End
) -> list[tuple[T, Assumption | None]]:
    """The routes that may apply, most specific first, down to the first that surely does."""
    matches = []
    for block, route, assumption in sorted(routes, key=lambda entry: -_length(entry[0])):
        covered = addressing.covers(block, to)
        if covered is not Tristate.NO:
            assumed = all_of(assumption, if_maybe(covered, f"`{block.text}` covers the address"))
            matches.append((route, assumed))
            if not assumed:
                break
    return matches


def _length(block: Block) -> int:
    return _UNKNOWN_LENGTH if block.length is None else block.length


class Links:
    """The peering connections and transit gateways of some roots, and what each carries."""

    def __init__(self, parts: VpcParts, addressing: Addressing) -> None:
        self.parts = parts
        self.addressing = addressing
        self._attachments: defaultdict[VpcPart, list[VpcPart]] = defaultdict(list)
        for attachment in parts.declared("attachment"):
            for gateway, _ in self._at(attachment, "transit", "transit_gateway_id"):
                self._attachments[gateway].append(attachment)
        self._peerings = parts.declared("peering")
        self._associations = parts.index("attachment", f"{_TRANSIT}_route_table_association", _ATTACHMENT_ID)
        self._propagations = parts.index("attachment", f"{_TRANSIT}_route_table_propagation", _ATTACHMENT_ID)
        self._static = parts.index("transit_table", f"{_TRANSIT}_route", _TABLE_ID)

    def any(self, vpc: VpcPart, to: End) -> Flow:
        """Whether anything that is declared joins a VPC to the other end's."""
        return Flow.any(self.carries(link, vpc, to) for link in (*self._peerings, *self._attachments))

    def carries(self, link: VpcPart, vpc: VpcPart, to: End) -> Flow:
        if to.site is None:
            return CLOSED
        if link.kind == "peering":
            return self._peered(link, vpc, to.site.vpc)
        if link.kind != "transit":
            return CLOSED
        return Flow.any(
            attached & arrives & self._switches(link, entry, exit, to)
            for entry, attached in self._attached(link, vpc)
            for exit, arrives in self._attached(link, to.site.vpc)
        )

    def outward(self, gateway: VpcPart, vpc: VpcPart, to: End) -> Flow:
        """Whether a transit gateway leads to the internet, by a static route to a VPC that lets traffic out."""
        onward = OPEN.assuming(assume(f"{gateway} leads to a VPC that lets it out"))
        if not gateway.is_known:
            return onward
        tables = (table for entry, _ in self._attached(gateway, vpc) for table in self._tables(gateway, entry))
        return onward if any(exit for table in tables for exit, _ in self._static_routes(table, to)) else CLOSED

    def _peered(self, peering: VpcPart, first: VpcPart, second: VpcPart) -> Flow:
        """Whether a peering connects these very two VPCs, since peering is not transitive."""
        if not peering.resource:
            return OPEN.assuming(assume(f"{peering} joins the two VPCs"))
        near, far = ([named.part for named in self._at(peering, "vpc", path)] for path in ("vpc_id", "peer_vpc_id"))
        connects = Tristate.any(
            _is_end(first_end, first, second) & _is_end(second_end, second, first)
            for first_end, second_end in (*product(near, far), *product(far, near))
        )
        return Flow.when(connects, f"{peering} joins the two VPCs").assuming(peering.resource.assumption)

    def _attached(self, gateway: VpcPart, vpc: VpcPart) -> Iterator[tuple[VpcPart | None, Flow]]:
        is_attached = False
        for attachment in self._attachments.get(gateway, ()):
            connects = Tristate.any(same(named.part, vpc) for named in self._at(attachment, "vpc", "vpc_id"))
            is_attached = is_attached or connects is Tristate.YES
            if attachment.resource and (flow := Flow.when(connects, f"{attachment} is that of {vpc}")):
                yield attachment, flow.assuming(attachment.resource.assumption)
        if not is_attached and not gateway.is_known and not vpc.is_known:
            yield None, OPEN.assuming(assume(f"{vpc} is attached to {gateway}"))

    def _switches(self, gateway: VpcPart, entry: VpcPart | None, exit: VpcPart | None, to: End) -> Flow:
        """Whether the table that is associated with one attachment has a route to the other."""
        flow = CLOSED
        for table in self._tables(gateway, entry):
            static = self._static_routes(table, to)
            flow |= Flow.any(OPEN.assuming(assumption) for target, assumption in static if target and target is exit)
            one_surely_applies = any(not assumption for _, assumption in static)
            if not (one_surely_applies and self._is_specific(table, to)):
                flow |= self._by_propagation(gateway, table, exit)
        return flow

    def _by_propagation(self, gateway: VpcPart, table: VpcPart, exit: VpcPart | None) -> Flow:
        """Whether a table has learnt a route to an attachment."""
        is_known = gateway.is_known or table.is_known
        if exit and table in self._propagated(gateway, exit):
            return OPEN if is_known else OPEN.assuming(assume(f"{gateway} routes by default"))
        return CLOSED if is_known else OPEN.assuming(assume(f"the route table of {gateway} leads there"))

    def _is_specific(self, table: VpcPart, to: End) -> bool:
        """Whether a static route is specific enough to beat a propagated one, which is to the whole VPC."""
        least = _length(to.address.within[-1]) if to.address.within else _UNKNOWN_LENGTH
        return any(
            _length(block) >= least and self.addressing.covers(block, to) is Tristate.YES
            for block, _, _ in self._static_entries(table)
        )

    def _static_routes(self, table: VpcPart, to: End) -> list[tuple[VpcPart | None, Assumption | None]]:
        return longest_match(self.addressing, self._static_entries(table), to)

    def _static_entries(self, table: VpcPart) -> Iterator[tuple[Block, VpcPart | None, Assumption | None]]:
        """The static routes of a table. One with no attachment is a black hole."""
        for root, resource, assumption in self._static.get(table, ()):
            exits = [named.part for named in self.parts.at("attachment", root, resource.arguments, _ATTACHMENT_ID)]
            for block, assumed in self.addressing.blocks(root, resource.arguments, "destination_cidr_block"):
                yield block, next(iter(exits), None), all_of(assumption, assumed)

    def _tables(self, gateway: VpcPart, attachment: VpcPart | None) -> list[VpcPart]:
        return self._listed(self._associations, attachment) or self._default(gateway, attachment, "association")

    def _propagated(self, gateway: VpcPart, attachment: VpcPart) -> list[VpcPart]:
        listed = self._listed(self._propagations, attachment)
        # Unless it is told otherwise, a gateway has one table for both.
        return listed + self._default(gateway, attachment, "propagation")

    def _listed(
        self, index: dict[VpcPart, list[tuple[tf.Root, tf.Resource, Assumption | None]]], key: VpcPart | None
    ) -> list[VpcPart]:
        links = index.get(key, ()) if key else ()
        return [
            table
            for root, link, _ in links
            for table, _ in self.parts.at("transit_table", root, link.arguments, _TABLE_ID)
        ]

    def _default(self, gateway: VpcPart, attachment: VpcPart | None, use: str) -> list[VpcPart]:
        wish = (
            attachment.resource.get(f"transit_gateway_default_route_table_{use}")
            if attachment and attachment.resource
            else None
        )
        offer = gateway.resource.get(f"default_route_table_{use}") if gateway.resource else None
        if tf.truth(wish, True) is Tristate.NO or tf.literal(offer) == "disable":
            return []
        ids = filter(
            None, (gateway.attribute(f"{role}_default_route_table_id") for role in ("association", "propagation"))
        )
        tables = [named.part for id in ids for named in self.parts.named("transit_table", gateway.root, id)]
        return tables or [self.parts.unknown("transit_table", gateway.root, gateway)]

    def _at(self, part: VpcPart, kind: str, path: str) -> list[Named]:
        return self.parts.at(kind, part.root, part.resource.arguments, path) if part.resource else []


def _is_end(end: VpcPart, vpc: VpcPart, other: VpcPart) -> Tristate:
    """Whether an end of a peering is this VPC. One that is given by id may be a VPC of another root."""
    if not end.is_known and end is not other and not any(root in end.roots for root in vpc.roots):
        return Tristate.MAYBE
    return same(end, vpc)
