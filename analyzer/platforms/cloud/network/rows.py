"""The rows of the network tables of Google Cloud and Azure. Those files explain the fields."""

from __future__ import annotations

from typing import Literal

from msgspec import field

from analyzer.catalog.rows import Row
from analyzer.platforms.cloud.types import Paths


class BlockShape(Row, frozen=True, kw_only=True):
    """Where a resource, or a block of one, sets each field."""

    fields: dict[str, Paths] = field(default_factory=dict)
    annotations: dict[str, tuple[str, str]] = field(default_factory=dict)


class NetworkType(BlockShape, frozen=True, kw_only=True):
    """What a type of resource is to the network."""

    role: str
    takes: tuple[str, ...] = ()
    owners: tuple[str, ...] = ()
    nested: dict[str, str] = field(default_factory=dict)
    default_network: bool = False
    own_peering: bool = False
    firewall: Literal["open", "closed"] | None = None
    sessions: bool = False
    outbound_only: bool = False


class NetworkSections(Row, frozen=True):
    """The sections that the tables of both clouds have."""

    types: dict[str, NetworkType]
    blocks: dict[str, BlockShape]
    ids: dict[str, str]
