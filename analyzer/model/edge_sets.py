"""Many edges that many nodes have in common, kept once. Unlike a hub, an edge set is no step of a path."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from msgspec import field

from analyzer.model.edges import Cause, Edge
from analyzer.model.nodes import SYNTHETIC, Kind, Node
from analyzer.model.spans import Span
from analyzer.model.structs import replace

MOST_REPEATED_EDGES = 64  # up to this many, edges are cheaper to repeat than to share


class EdgeSet(Node, eq=False, kw_only=True):
    """A node has all of the `edges`, as if it were their source, by having one entrance. They agree in `requires`.

    Unless it `keeps_spans`, the edges are placed where the entrance is.
    """

    edges: list[Edge]
    keeps_spans: bool
    _spliced: dict[tuple[Edge, Edge], Edge] = field(default_factory=dict)

    @staticmethod
    def of(edges: Iterable[Edge], keeps_spans: bool = True) -> EdgeSet:
        traits = frozenset({SYNTHETIC})
        return EdgeSet(
            "bundle", Kind.NETWORK, ("bundle",), "bundle", traits=traits, edges=list(edges), keeps_spans=keeps_spans
        )

    def entrance(self, source: Node, span: Span | None = None, cause: Cause | None = None) -> Edge:
        """The one edge that gives `source` all of the set. A `cause` becomes that of every edge."""
        first = self.edges[0]
        return Edge(
            source=source,
            requires=first.requires,
            target=self,
            grants=first.requires,
            via=first.via,
            why="",
            span=span or first.span,
            cause=cause,
        )

    def spliced(self, entrance: Edge, edge: Edge) -> Edge:
        """One of the edges as the source of the entrance has it, and always the same object."""
        if (entrance, edge) not in self._spliced:
            span, cause = edge.span if self.keeps_spans else entrance.span, entrance.cause or edge.cause
            self._spliced[entrance, edge] = replace(edge, source=entrance.source, span=span, cause=cause)
        return self._spliced[entrance, edge]


def expand_edge_sets(edges: Iterable[Edge]) -> Iterator[Edge]:
    """The edges, with each entrance to an edge set replaced by the edges that it stands for."""
    for edge in edges:
        if isinstance(edge_set := edge.target, EdgeSet):
            yield from (edge_set.spliced(edge, inner) for inner in edge_set.edges if inner.target is not edge.source)
        else:
            yield edge
