"""Many edges that many nodes have in common, kept once. Unlike a hub, a bundle is no step of a path."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from msgspec import field

from analyzer.model.edges import Cause, Edge
from analyzer.model.nodes import SYNTHETIC, Kind, Node
from analyzer.model.spans import Span
from analyzer.model.structs import replace

WORTH_BUNDLING = 64  # fewer edges are cheaper to repeat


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
        """A `cause` becomes that of every edge."""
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


def unbundled(edges: Iterable[Edge]) -> Iterator[Edge]:
    for edge in edges:
        if isinstance(bundle := edge.target, EdgeSet):
            yield from (bundle.spliced(edge, each) for each in bundle.edges if each.target is not edge.source)
        else:
            yield edge
