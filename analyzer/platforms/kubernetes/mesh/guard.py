"""Takes the connections that the mesh refuses out of a cluster's routes.

Only the destination's proxy counts. Hostile code can go round its own, and so calls either as its service account or
in plain text as nobody, whichever gets in.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from analyzer.model.assumptions import assume
from analyzer.model.diagnostics import Code
from analyzer.model.edges import Access, Edge
from analyzer.model.graph import EdgeSource
from analyzer.model.nodes import SYNTHETIC, Node
from analyzer.model.ports import ALL_PORTS
from analyzer.model.spans import Span
from analyzer.model.structs import replace
from analyzer.model.values import Tristate
from analyzer.platforms.kubernetes.mesh.authorization import Caller, Extent, admitted
from analyzer.platforms.kubernetes.mesh.members import SECURITY, Members, MeshMember
from analyzer.platforms.kubernetes.objects import Objects
from analyzer.platforms.kubernetes.workloads import Workload

_NETWORKING = "networking.istio.io"
_UNSETTLED = assume("the mesh lets it in, which these files do not settle")

_Client = tuple[Caller, Tristate]  # who a pod is in the mesh, and whether it is in it


def guard(objects: Objects, workloads: Sequence[Workload], routes: EdgeSource) -> EdgeSource:
    """The routes, less what the mesh refuses. Also notes the parts of a mesh that are not followed."""
    for kind in ("Sidecar", "ServiceEntry"):
        if roots := objects.of_kind(_NETWORKING, kind):
            message = f"an Istio {kind} steers a pod's own proxy, which hostile code can go round, so it is no barrier"
            objects.diagnostics.note(Code.ASSUMED, message, roots[0].span)
    if not any(resource.group == SECURITY for resource in objects.cluster.resources):
        return routes
    for root in objects.of_kind(_NETWORKING, "VirtualService"):
        if set(root.at("spec.gateways").strings()) - {"mesh"}:
            message = "routes through Istio's gateways are not followed: a sandbox that can call one has those too"
            objects.diagnostics.note(Code.UNSUPPORTED, message, root.span)
            break
    return _Guard(Members(objects), workloads, routes)


class _Guard:
    """An `EdgeSource` around the routes. Pods that are the same to the mesh share a copy of each network hub."""

    def __init__(self, members: Members, workloads: Sequence[Workload], routes: EdgeSource) -> None:
        self._routes = routes
        self._members = {workload.node: members.of(workload) for workload in workloads}
        self._clients = {
            workload.node: (
                Caller(members.domain, workload.namespace, str(workload.account)),
                members.is_inside(workload)[0],
            )
            for workload in workloads
        }
        self._copies: dict[tuple[Node, _Client], Node] = {}
        self._originals: dict[Node, tuple[Node, _Client]] = {}
        self._onward: dict[Node, list[Edge]] = {}
        self._verdicts: dict[tuple[MeshMember, _Client], tuple[Extent, Span | None]] = {}

    def __call__(self, node: Node, held: Access, /) -> Iterable[Edge]:
        if held is Access.REACH and node in self._originals:
            hub, client = self._originals[node]
            if hub not in self._onward:
                self._onward[hub] = list(self._routes(hub, held))
            return [
                screened for edge in self._onward[hub] for screened in self._screen(replace(edge, source=node), client)
            ]
        edges = self._routes(node, held)
        if held is Access.CONTROL and node in self._clients:
            return [screened for edge in edges for screened in self._screen(edge, self._clients[node])]
        return edges

    def _screen(self, edge: Edge, client: _Client) -> Iterator[Edge]:
        if SYNTHETIC in edge.target.traits:
            key = (edge.target, client)
            if key not in self._copies:
                self._copies[key] = replace(edge.target)
                self._originals[self._copies[key]] = key
            yield replace(edge, target=self._copies[key])
        elif edge.target in self._members:
            yield from self._let_in(edge, client)
        else:
            yield edge

    def _let_in(self, edge: Edge, client: _Client) -> Iterator[Edge]:
        key = (self._members[edge.target], client)
        if key not in self._verdicts:
            self._verdicts[key] = _verdict(*key)
        (sure, maybe), line = self._verdicts[key]
        if sure == Extent.of(Tristate.YES).sure:
            sure = ALL_PORTS
        if line:
            edge = replace(edge, why=f"{edge.why}, and an AuthorizationPolicy allows the caller", span=line)
        ports = edge.ports or ALL_PORTS
        if ports & sure:
            yield replace(edge, ports=ports & sure)
        if possible := ports & (maybe - sure):
            yield replace(edge, ports=possible, assumes=edge.assumes or _UNSETTLED)


def _verdict(member: MeshMember, client: _Client) -> tuple[Extent, Span | None]:
    caller, inside = client
    plain, plain_line = admitted(member.policies, Caller(), not member.ambient)
    known, line = admitted(member.policies, caller, not member.ambient)
    if member.waypoint:
        relayed, _ = admitted(member.policies, member.waypoint, False)
        passed, passed_line = admitted(member.at_waypoint, caller, True)
        known, line = known | (relayed & passed), line or passed_line
    allowed = ~member.guarded | (plain & ~member.strict) | (known & Extent.of(inside))
    return allowed, (line or plain_line) if member.guarded.maybe else None
