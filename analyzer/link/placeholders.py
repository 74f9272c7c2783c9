"""Placeholders, by which a caller gains only a part of what a proxy, a relay or a tool server has."""

from __future__ import annotations

from analyzer.model.nodes import SYNTHETIC, Kind, Node
from analyzer.model.structs import replace


def placeholder_for(node: Node, kind: Kind | None = None) -> Node:
    """A new node that reports show as the given one, but that has none of its edges and is in no zone."""
    return replace(node, kind=kind or node.kind, traits=node.traits | {SYNTHETIC}, zoning=None)
