"""Where a workload can connect to by itself, for the proxies, relays and tools that do so for others."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from analyzer.link.workloads import Workloads
from analyzer.model.assumptions import Assumption
from analyzer.model.edges import ALLOW_LIST, Access, Edge, Mechanism
from analyzer.model.graph import Graph
from analyzer.model.nodes import SYNTHETIC, Kind, Node
from analyzer.model.ports import ALL_PORTS, Ports

_PASSES_ON = (Kind.NETWORK, Kind.HOST, Kind.TOOL)


class Route(NamedTuple):
    """A way in which one workload can connect to another. A `listed` one leads to some hosts of the internet only."""

    ports: Ports
    assumption: Assumption | None = None
    listed: bool = False


class Routes:
    def __init__(self, graph: Graph, workloads: Workloads) -> None:
        self.graph = graph
        self._workloads = workloads
        self._routes: dict[Node, dict[Node, list[Route]]] = {}

    def of(self, source: Node) -> dict[Node, list[Route]]:
        """Where a workload can connect to by itself. Not for use while its own edges are being worked out."""
        if source not in self._routes:
            self._routes[source] = routes_from(self.graph, source)
        return self._routes[source]

    def destinations(self, source: Node) -> Iterator[tuple[Node, Route]]:
        """The routes to what listens. One to a store counts only on the store's own ports."""
        for target, routes in self.of(source).items():
            store = self._workloads.stores.get(target)
            listens = (store and store[0].ports) or ALL_PORTS
            if SYNTHETIC not in target.traits and target.kind is not Kind.HOST:
                yield from (
                    (target, each._replace(ports=each.ports & listens)) for each in routes if each.ports & listens
                )


def routes_from(graph: Graph, source: Node) -> dict[Node, list[Route]]:
    found: dict[Node, list[Route]] = {}
    pending = deque((edge, Route(ALL_PORTS)) for edge in graph.edges(source, Access.CONTROL))
    while pending:
        edge, before = pending.popleft()
        route, target = _go_on(before, edge), edge.target
        if not route or target is source or any(need.node not in found for need in edge.needs):
            continue
        if not any(_covers(known, route) for known in found.setdefault(target, [])):
            found[target].append(route)
            if target.kind in _PASSES_ON:
                pending += ((onward, route) for onward in graph.edges(target, Access.REACH))
    return found


def _go_on(before: Route, edge: Edge) -> Route | None:
    if edge.via is not Mechanism.NETWORK or edge.grants is not Access.REACH:
        return None
    if edge.on_ports is not None and not edge.on_ports & before.ports:
        return None
    listed = before.listed or edge.traits >= ALLOW_LIST
    return Route(edge.ports or before.ports, before.assumption or edge.assumes, listed)


def _covers(known: Route, other: Route) -> bool:
    as_sure = not known.assumption or bool(other.assumption)
    return as_sure and known.listed <= other.listed and not other.ports - known.ports
