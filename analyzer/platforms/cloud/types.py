"""The rows of a cloud's table of resources. rules/catalog/aws_resources.yaml explains the fields."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from analyzer.model.nodes import Kind
from analyzer.model.ports import Ports


class ResourceType(Struct, frozen=True, eq=False):
    row: Mapping[str, Any]

    @property
    def name(self) -> str:
        return str(self.row["type"])

    @property
    def service(self) -> str:
        return str(self.row["service"])

    @property
    def kind(self) -> Kind:
        return Kind(self.row["kind"])

    @property
    def noun(self) -> str:
        return str(self.row["noun"])

    @property
    def traits(self) -> frozenset[str]:
        """Those of its nodes."""
        return frozenset(self.row.get("traits", ()))

    @property
    def ports(self) -> Ports | None:
        """Where it listens if nothing else is said."""
        return Ports.tcp(*self.row["ports"]) if "ports" in self.row else None

    def paths(self, field: str) -> list[str]:
        return list(self.row.get(field, ()))
