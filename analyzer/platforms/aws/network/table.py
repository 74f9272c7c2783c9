"""The types of rules/catalog/aws_network.yaml, whose comments explain the fields."""

from __future__ import annotations

from analyzer.catalog.rows import Row, Table
from analyzer.platforms.cloud.network.placements import PlacementRow


class PartRow(Row, frozen=True):
    """A kind of part of a network, such as subnets, and the resources that declare, adopt or look up one."""

    kind: str
    noun: str
    type: str
    adopted_by: str | None = None
    adopts: str | None = None
    defaults: tuple[str, ...] = ()
    lookups: tuple[str, ...] = ()

    @property
    def types(self) -> tuple[str, ...]:
        return (self.type, self.adopted_by) if self.adopted_by else (self.type,)


class NetworkTable(Table, frozen=True):
    file = "aws_network"

    placements: tuple[PlacementRow, ...]
    parts: tuple[PartRow, ...]
    default_vpc_block: str
    route_targets: dict[str, str]
    protocols: dict[str, str]
