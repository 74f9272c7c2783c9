"""The trust graph: nodes, edges that are stored, and edges that are worked out on demand."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Protocol

from analyzer.model.blockers import BlockerSource
from analyzer.model.edge_sets import EdgeSet, unbundled
from analyzer.model.edges import Access, Edge
from analyzer.model.nodes import RESERVED, Kind, Node

_NO_EDGES: list[Edge] = []  # most answers, so they share it


class EdgeSource(Protocol):
    def __call__(self, node: Node, holding: Access, /) -> Iterable[Edge]:
        """The edges out of `node` for exactly this access. Asked at most once, and only if a search gets there."""


class Graph:
    def __init__(self) -> None:
        self.nodes: list[Node] = []
        # Pairs of (caller, sandbox): the sandbox exists to serve the caller, or must itself call it to get work.
        self.callers: set[tuple[Node, Node]] = set()
        self.barriers: list[BlockerSource] = []
        self._edges: defaultdict[tuple[Node, Access], list[Edge]] = defaultdict(list)
        self._sources: list[EdgeSource] = []
        self._pulled: dict[tuple[Node, Access], list[Edge]] = {}
        self.internet = self.reserve("internet", "internet", Kind.EXTERNAL, "the internet")
        self.metadata = self.reserve("metadata", "metadata", Kind.EXTERNAL, "the instance metadata service")

    def add(self, node: Node) -> Node:
        self.nodes.append(node)
        return node

    def reserve(self, id: str, name: str, kind: Kind, noun: str) -> Node:
        """Add a node with one of the reserved names: internet, metadata, host or admin."""
        return self.add(Node(id, kind, (name,), noun, traits=frozenset({RESERVED})))

    def connect(self, edge: Edge) -> None:
        self._edges[edge.source, edge.requires].append(edge)

    def attach(self, source: EdgeSource) -> None:
        """Add edges on demand. Their targets need `add`ing beforehand if they are to have a zone or be selected."""
        self._sources.append(source)

    def stored_edges(self) -> Iterator[Edge]:
        for edges in self._edges.values():
            yield from edges

    def edges(self, node: Node, holding: Access) -> list[Edge]:
        return list(unbundled(self.bundled_edges(node, holding)))

    def bundled_edges(self, node: Node, holding: Access) -> list[Edge]:
        """With the entrance of a bundle in place of its edges."""
        if isinstance(node, EdgeSet):
            return node.edges
        key = (node, holding)
        if key not in self._pulled:
            self._pulled[key] = [edge for source in self._sources for edge in source(node, holding)] or _NO_EDGES
        pulled, stored = self._pulled[key], self._edges.get(key, _NO_EDGES)
        return stored + pulled if stored and pulled else stored or pulled
