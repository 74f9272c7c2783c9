"""A graph as DOT, Mermaid, GraphML or JSON."""

from __future__ import annotations

import re
from enum import StrEnum
from typing import TYPE_CHECKING, Any

from analyzer.report.escaping import visible
from analyzer.report.json_report import SCHEMA
from analyzer.report.json_text import to_json

if TYPE_CHECKING:
    from networkx import MultiDiGraph

_COLOURS = {"sandbox": "#fde68a", "production": "#fca5a5", "none": "#e5e7eb"}


class GraphFormat(StrEnum):
    DOT = "dot"
    MERMAID = "mermaid"
    GRAPHML = "graphml"
    JSON = "json"


def render(format: GraphFormat, graph: MultiDiGraph[str]) -> str:
    if format is GraphFormat.JSON:
        nodes = [{"id": id, **data} for id, data in graph.nodes(data=True)]
        edges = [{"source": source, "target": target, **data} for source, target, data in graph.edges(data=True)]
        return to_json({"schema": SCHEMA, "complete": graph.graph["complete"], "nodes": nodes, "edges": edges})
    lines = {GraphFormat.DOT: _dot, GraphFormat.MERMAID: _mermaid, GraphFormat.GRAPHML: _graphml}[format](graph)
    return "\n".join(lines) + "\n"


def _arrows(graph: MultiDiGraph[str]) -> list[tuple[str, str, str, bool]]:
    """The distinct edges between numbered nodes, each with a label and whether it is only possible."""
    numbers = {id: f"n{index}" for index, id in enumerate(graph)}
    arrows = (
        (numbers[source], numbers[target], f"{data['mechanism']}: {data['access']}", "assumption" in data)
        for source, target, data in graph.edges(data=True)
    )
    return list(dict.fromkeys(arrows))


def _dot(graph: MultiDiGraph[str]) -> list[str]:
    lines = ["digraph sandpath {", "  rankdir=LR;", '  node [shape=box, style="rounded,filled"];']
    for index, data in enumerate(graph.nodes.values()):
        name = visible(data["name"]).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
        lines.append(f'  n{index} [label="{name}\\n{data["kind"]}", fillcolor="{_COLOURS[data["zone"]]}"];')
    for source, target, label, possible in _arrows(graph):
        style = ", style=dashed" if possible else ""
        lines.append(f'  {source} -> {target} [label="{label}"{style}];')
    return [*lines, "}"]


def _mermaid(graph: MultiDiGraph[str]) -> list[str]:
    lines = ["flowchart LR"]
    for index, data in enumerate(graph.nodes.values()):
        name = re.sub(r"[^\w ./-]", lambda match: f"#{ord(match[0])};", visible(data["name"]))
        lines.append(f'  n{index}["{name} ({data["kind"]})"]:::{data["zone"]}')
    for source, target, label, possible in _arrows(graph):
        lines.append(f'  {source} {"-.->" if possible else "-->"}|"{label}"| {target}')
    return lines + [f"  classDef {zone} fill:{colour},color:#111" for zone, colour in _COLOURS.items()]


def _graphml(graph: MultiDiGraph[str]) -> list[str]:
    import networkx

    def printable(data: dict[str, Any]) -> dict[str, Any]:
        return {key: visible(value) if isinstance(value, str) else value for key, value in data.items()}

    # XML cannot hold control characters, even escaped.
    safe: MultiDiGraph[str] = networkx.MultiDiGraph(complete=graph.graph["complete"])
    safe.add_nodes_from((visible(id), printable(data)) for id, data in graph.nodes(data=True))
    for key, (source, target, data) in enumerate(graph.edges(data=True)):
        safe.add_edge(visible(source), visible(target), key, **printable(data))
    return list(networkx.generate_graphml(safe, named_key_ids=True))
