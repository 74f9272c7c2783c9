"""The trust graph, or the part of it that lies on paths, as a networkx graph of plain values."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from analyzer.model.edges import Access, Edge
from analyzer.model.graph import Graph
from analyzer.model.nodes import Node
from analyzer.model.posture import PLACEHOLDER
from analyzer.model.spans import Span

if TYPE_CHECKING:
    from networkx import MultiDiGraph


def every_edge(graph: Graph) -> Iterator[Edge]:
    """All edges of the graph: also those that are worked out on demand, and those of the hubs that they lead to."""
    nodes, seen = list(graph.nodes), set(graph.nodes)
    for node in nodes:
        for edge in (edge for access in Access for edge in graph.edges(node, access)):
            if PLACEHOLDER in edge.target.traits:
                continue
            yield edge
            if edge.target not in seen:
                seen.add(edge.target)
                nodes.append(edge.target)


def to_networkx(nodes: Iterable[Node], edges: Iterable[Edge]) -> MultiDiGraph[str]:
    """Nodes are keyed by id, so one thing that stands in several alternative deployments is one node."""
    from networkx import MultiDiGraph

    edges = list(edges)
    graph: MultiDiGraph[str] = MultiDiGraph()
    for node in sorted((*nodes, *(end for edge in edges for end in (edge.source, edge.target))), key=lambda n: n.id):
        if node.id not in graph:
            graph.add_node(node.id, name=node.name, kind=node.kind.value, zone=node.zone.value, **_place(node.span))
    rows = {
        (edge.source.id, edge.target.id, edge.requires, edge.grants, edge.why, str(edge.span)): edge for edge in edges
    }
    for _, edge in sorted(rows.items(), key=lambda row: row[0]):
        details = {"assumption": edge.assumption} if edge.assumption else {}
        if edge.needs:
            details["needs"] = ", ".join(f"{need.access} on {need.node.id}" for need in edge.needs)
        graph.add_edge(
            edge.source.id,
            edge.target.id,
            mechanism=edge.via.value,
            holding=str(edge.requires),
            access=str(edge.grants),
            why=edge.why,
            **details,
            **_place(edge.span),
        )
    return graph


def _place(span: Span | None) -> dict[str, str | int]:
    return {"file": span.file, "line": span.line} if span else {}
