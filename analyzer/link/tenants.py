"""What sandboxes that are made from one template have of each other: a route, a credential or a writable volume.

The others are one node, so that a pool of any size costs as much as one sandbox.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from analyzer.link.context import Context
from analyzer.link.secrets.sharing import OWN_CHANNEL
from analyzer.model.assumptions import all_of
from analyzer.model.edges import Access, Cause, Edge, Mechanism
from analyzer.model.graph import Graph
from analyzer.model.nodes import RESERVED, Kind, Node
from analyzer.model.ports import ALL_PORTS, Ports
from analyzer.model.posture import PLACEHOLDER, Tenancy
from analyzer.model.structs import replace

_TRAITS = frozenset({PLACEHOLDER, RESERVED, "tenants"})
_ADVICE = {
    Mechanism.NETWORK: "deny traffic between these sandboxes, and admit only their callers",
    Mechanism.SECRET: "give each sandbox a short-lived credential of its own, or keep this one in a proxy outside them",
    Mechanism.MOUNT: "give each sandbox storage of its own, or mount this read-only",
}


def derive(context: Context, graph: Graph) -> Iterator[Edge]:
    tenancies, started = context.inventory.posture.tenancies, set(context.sandboxes)
    described = (tenancies[node]() for node in context.sandboxes if node in tenancies)
    hubs = _Hubs(graph)
    for tenancy in dict.fromkeys(filter(None, described)):
        yield from _edges(hubs, tenancy, started)


def _edges(hubs: _Hubs, tenancy: Tenancy, started: set[Node]) -> Iterator[Edge]:
    members = frozenset(started.intersection(tenancy.members))
    replicas = len(tenancy.members) == 1
    held = {each: list(_held(hubs.graph, each, tenancy)) for each in tenancy.members if each in members}
    holders = Counter(target for edges in held.values() for target in {edge.target for edge in edges})
    for sandbox, edges in held.items():
        noun = "the other sandboxes of its template"
        others = Node("tenants", Kind.WORKLOAD, sandbox.names, noun, tenancy.span, traits=_TRAITS)
        shared = [edge for edge in edges if replicas or holders[edge.target] > 1]
        for edge in (*hubs.routes(sandbox, members, replicas), *shared):
            yield _to_others(edge, others, tenancy)


def _held(graph: Graph, sandbox: Node, tenancy: Tenancy) -> Iterator[Edge]:
    """The edges to its secrets, less the token of its own channel, and to the storage that it can write."""
    for edge in graph.compact_edges(sandbox, Access.CONTROL):
        if edge.via is Mechanism.SECRET and edge.target.kind is Kind.SECRET and not OWN_CHANNEL & edge.traits:
            yield replace(edge, grants=Access.CREDENTIAL)
        elif edge.via is Mechanism.MOUNT and edge.grants is Access.WRITE and not tenancy.is_private(edge.target):
            yield edge


def _to_others(edge: Edge, others: Node, tenancy: Tenancy) -> Edge:
    summary = edge.cause.summary if edge.cause else str(edge.target)
    cause = Cause(f"tenants:{edge.via}", summary, (edge.cause or edge).span, _ADVICE[edge.via])
    assumption = all_of(edge.assumes, tenancy.assumption)
    why = f"{edge.why}, as do the others: {tenancy.how}"
    return replace(edge, target=others, why=why, cause=cause, assumes=assumption, traits=frozenset())


class _Hubs:
    """Follows connections through networks alone, sorting out the edges of each network once."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self._sorted: dict[Node, tuple[list[Edge], dict[Node, list[Edge]]]] = {}

    def routes(self, sandbox: Node, members: frozenset[Node], itself: bool) -> Iterator[Edge]:
        """Its connections to a member, each as one edge. A route to `itself` is one to its replicas."""
        # A workload's own bundles lead out to a cloud, where no member is.
        pending = [each for each in self.graph.compact_edges(sandbox, Access.CONTROL) if _enters_network(each)]
        seen: set[tuple[Node, Ports | None, bool]] = set()
        while pending:
            route = pending.pop()
            if (state := (route.target, route.ports, bool(route.assumes))) in seen:
                continue
            seen.add(state)
            onward, ends = self._leaving(route.target)
            pending += filter(None, (_joined(route, each) for each in onward))
            fewer, more = sorted((members, ends.keys()), key=len)
            reached = (node for node in fewer if node in more and (itself or node is not sandbox))
            if first := min(reached, key=lambda node: node.id, default=None):
                yield from filter(None, (_joined(route, each) for each in ends[first]))

    def _leaving(self, hub: Node) -> tuple[list[Edge], dict[Node, list[Edge]]]:
        if hub not in self._sorted:
            onward, ends = self._sorted[hub] = [], {}
            for edge in self.graph.compact_edges(hub, Access.REACH):
                if _enters_network(edge):
                    onward.append(edge)
                elif edge.grants is Access.REACH and not edge.needs:
                    ends.setdefault(edge.target, []).append(edge)
        return self._sorted[hub]


def _enters_network(edge: Edge) -> bool:
    """Each replica has a loopback address of its own."""
    is_network = edge.target.kind is Kind.NETWORK and edge.target.name != "loopback"
    return is_network and edge.grants is Access.REACH and not edge.needs


def _joined(first: Edge, second: Edge) -> Edge | None:
    if second.on_ports is not None and not second.on_ports & (first.ports or ALL_PORTS):
        return None
    return replace(
        first,
        target=second.target,
        cause=first.cause or second.cause,
        assumes=first.assumes or second.assumes,
        ports=second.ports or first.ports,
    )
