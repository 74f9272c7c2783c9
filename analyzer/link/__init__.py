"""The passes: what holds on every platform, such as zones, shared secrets and proxies. pipeline.py lists them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from analyzer.link.context import Context
from analyzer.model.edges import Edge
from analyzer.model.graph import Graph


class Passes(NamedTuple):
    """The passes of each phase, in order. The graph is frozen between `connect` and `derive`.

    A pass that declares says what the sandboxes are and hold. One that connects adds to the context's builder, which
    answers no question about edges on demand. One that derives asks the frozen graph, and returns further edges.
    """

    declare: Sequence[Callable[[Context], None]]
    connect: Sequence[Callable[[Context], None]]
    derive: Sequence[Callable[[Context, Graph], Iterable[Edge]]]

    def run(self, context: Context) -> Graph:
        for add in (*self.declare, *self.connect):
            add(context)
        graph = context.graph.freeze()
        for derive in self.derive:
            graph = graph.with_edges(derive(context, graph))
        return graph
