"""What sandboxes that are made from one template have of each other: a route, a credential or a writable volume.

The others are one node, so that a pool of any size costs as much as one sandbox.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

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
    tenancies, sandboxes = context.inventory.posture.tenancies, set(context.sandboxes)
    described = (tenancies[node]() for node in context.sandboxes if node in tenancies)
    networks = _Networks(graph)
    for tenancy in dict.fromkeys(filter(None, described)):
        yield from _edges(graph, networks, tenancy, sandboxes)


def _edges(graph: Graph, networks: _Networks, tenancy: Tenancy, sandboxes: set[Node]) -> Iterator[Edge]:
    members = frozenset(sandboxes.intersection(tenancy.members))
    has_replicas = len(tenancy.members) == 1
    held = {member: list(_held(graph, member, tenancy)) for member in tenancy.members if member in members}
    holders = Counter(target for edges in held.values() for target in {edge.target for edge in edges})
    noun = "the other sandboxes of its template"
    for sandbox, edges in held.items():
        others = Node("tenants", Kind.WORKLOAD, sandbox.names, noun, tenancy.span, traits=_TRAITS)
        for route in networks.routes(sandbox, members, has_replicas):
            yield _to_others(route, others, tenancy)
        for edge in edges:
            if has_replicas or holders[edge.target] > 1:
                yield _to_others(edge, others, tenancy)


def _held(graph: Graph, sandbox: Node, tenancy: Tenancy) -> Iterator[Edge]:
    """The edges to a sandbox's secrets, less the token of its own channel, and to the storage that it can write."""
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


class _Exits(NamedTuple):
    """The edges that leave a network: to further networks, and by target to everything else."""

    onward: list[Edge]
    ends: dict[Node, list[Edge]]


class _Networks:
    """Follows connections through networks alone, sorting out the edges of each network once."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._exits: dict[Node, _Exits] = {}

    def routes(self, sandbox: Node, members: frozenset[Node], has_replicas: bool) -> Iterator[Edge]:
        """A sandbox's connections to a member, each as one edge. A route to itself is one to its replicas."""
        for route in self._entered(sandbox):
            ends = self._exits_of(route.target).ends
            fewer, more = sorted((members, ends.keys()), key=len)
            reached = (node for node in fewer if node in more and (has_replicas or node is not sandbox))
            if first := min(reached, key=lambda node: node.id, default=None):
                yield from filter(None, (_joined(route, edge) for edge in ends[first]))

    def _entered(self, sandbox: Node) -> Iterator[Edge]:
        """The networks that a sandbox can send into, each as one edge from the sandbox."""
        # A workload's own edge sets lead out to a cloud, where no member is.
        pending = list(filter(_enters_network, self._graph.compact_edges(sandbox, Access.CONTROL)))
        seen: set[tuple[Node, Ports | None, bool]] = set()
        while pending:
            route = pending.pop()
            state = (route.target, route.ports, bool(route.assumes))
            if state not in seen:
                seen.add(state)
                pending += filter(None, (_joined(route, edge) for edge in self._exits_of(route.target).onward))
                yield route

    def _exits_of(self, network: Node) -> _Exits:
        if network not in self._exits:
            exits = self._exits[network] = _Exits([], {})
            for edge in self._graph.compact_edges(network, Access.REACH):
                if _enters_network(edge):
                    exits.onward.append(edge)
                elif edge.grants is Access.REACH and not edge.needs:
                    exits.ends.setdefault(edge.target, []).append(edge)
        return self._exits[network]


def _enters_network(edge: Edge) -> bool:
    """Whether the edge leads into a network that others may share. Each replica has a loopback of its own."""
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
