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


class DirectRoute(NamedTuple):
    """A way in which one workload can connect to another. A `listed` one leads to some hosts of the internet only."""

    ports: Ports
    assumption: Assumption | None = None
    listed: bool = False


class DirectRoutes:
    """The routes of each workload, worked out once."""

    def __init__(self, graph: Graph, workloads: Workloads) -> None:
        self._graph = graph
        self._workloads = workloads
        self._routes: dict[Node, dict[Node, list[DirectRoute]]] = {}

    def of(self, source: Node) -> dict[Node, list[DirectRoute]]:
        """Where a workload can connect to by itself. Not for use while its own edges are being worked out."""
        if source not in self._routes:
            self._routes[source] = routes_from(self._graph, source)
        return self._routes[source]

    def destinations(self, source: Node) -> Iterator[tuple[Node, DirectRoute]]:
        """The routes to what listens. One to a store counts only on the store's own ports."""
        for target, routes in self.of(source).items():
            if SYNTHETIC in target.traits or target.kind is Kind.HOST:
                continue
            listens = self._workloads.store_ports(target) or ALL_PORTS
            for route in routes:
                if ports := route.ports & listens:
                    yield target, route._replace(ports=ports)

    def assumptions(self, source: Node, target: Node, ports: Ports | None) -> list[Assumption | None]:
        """What each route to one of these ports assumes. The list is empty if there is no route."""
        return [route.assumption for route in self.of(source).get(target, ()) if ports is None or ports & route.ports]


def routes_from(graph: Graph, source: Node) -> dict[Node, list[DirectRoute]]:
    """A search through networks, hosts and tools that keeps each route which no earlier one covers."""
    routes: dict[Node, list[DirectRoute]] = {}
    pending = deque((edge, DirectRoute(ALL_PORTS)) for edge in graph.edges(source, Access.CONTROL))
    while pending:
        edge, before = pending.popleft()
        route, target = _extended(before, edge), edge.target
        if not route or target is source or any(need.node not in routes for need in edge.needs):
            continue
        if not _is_covered(route, routes.setdefault(target, [])):
            routes[target].append(route)
            if target.kind in _PASSES_ON:
                pending += ((onward, route) for onward in graph.edges(target, Access.REACH))
    return routes


def _extended(before: DirectRoute, edge: Edge) -> DirectRoute | None:
    if edge.via is not Mechanism.NETWORK or edge.grants is not Access.REACH:
        return None
    if edge.on_ports is not None and not edge.on_ports & before.ports:
        return None
    listed = before.listed or edge.traits >= ALLOW_LIST
    return DirectRoute(edge.ports or before.ports, before.assumption or edge.assumes, listed)


def _is_covered(route: DirectRoute, known: list[DirectRoute]) -> bool:
    """Whether a known route is as certain, as unrestricted, and open on all the same ports."""
    return any(
        (route.assumption or not other.assumption) and other.listed <= route.listed and not route.ports - other.ports
        for other in known
    )
