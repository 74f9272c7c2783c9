"""Finds the identities that a resource of Google Cloud or Azure opens to a CI service."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property

from analyzer.catalog.supply import Federation
from analyzer.model.facts.terraform import Resource, Root
from analyzer.model.nodes import Deployment, Kind, Node
from analyzer.platforms.cloud import references
from analyzer.platforms.cloud.assets import Assets


class DeclaredIdentities:
    def __init__(self, nodes: Sequence[Node]) -> None:
        self._nodes = nodes

    def opened_by(self, assets: Assets, root: Root, resource: Resource, row: Federation) -> list[Node]:
        """The identities that the resource names, and those that are held by them, as a service principal is."""
        holders = references.referrers(root, row.held_by)
        names = []
        for owner in assets.at(root, resource.arguments, row.identity, *row.of):
            names += [owner.resource.address, *(holder.address for holder in holders.get(owner.resource, ()))]
        return self.named(root, names)

    def named(self, root: Root, names: Iterable[str]) -> list[Node]:
        return [node for name in names if (node := self._by_name.get((root.deployment, name)))]

    @cached_property
    def _by_name(self) -> dict[tuple[Deployment | None, str], Node]:
        return {(node.deployment, node.name): node for node in self._nodes if node.kind is Kind.IDENTITY}
