"""Services that take only internal calls, and the compute whose calls count as internal."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

from analyzer.model.assumptions import all_of, assume
from analyzer.model.edges import FROM_WITHIN, Access, Edge, Mechanism
from analyzer.model.nodes import SYNTHETIC, Kind, Node
from analyzer.model.values import SymbolicString, Tristate
from analyzer.platforms.cloud.assets import Asset
from analyzer.platforms.cloud.network.vpc import Networks
from analyzer.platforms.cloud.roles.model import Gate
from analyzer.platforms.gcp.network import is_public
from analyzer.platforms.gcp.resource_index import ResourceIndex


class Ingress:
    """The edges from compute to the inside of each project that has such a service."""

    def __init__(self, resource_index: ResourceIndex, networks: Networks) -> None:
        self._resource_index = resource_index
        self._networks = networks

    def __call__(self, node: Node, held: Access, /) -> Iterator[Edge]:
        if held is not Access.CONTROL or node not in self._networks.placed:
            return
        for project, inside in self._insides.items():
            for site, placed in self._networks.sites(self._networks.placed[node]):
                if site.circle and (same := site.circle.equals(project)) is not Tristate.NO:
                    why = "calls from a network of the project, which counts as internal"
                    assumption = all_of(placed, None if same is Tristate.YES else assume("the two are in one project"))
                    yield Edge(
                        source=node,
                        requires=held,
                        target=inside,
                        grants=Access.REACH,
                        via=Mechanism.NETWORK,
                        why=why,
                        span=site.span,
                        assumes=assumption,
                        traits=FROM_WITHIN,
                    )

    def gate(self, service: Asset) -> Gate | None:
        inside = self._insides.get(self._resource_index.project(service.resource))
        return Gate(~is_public(self._networks.fields(service)), inside) if inside else None

    @cached_property
    def _insides(self) -> dict[SymbolicString, Node]:
        rows = self._networks.table.types
        services = (asset for asset in self._networks.placed.values() if rows[asset.resource.type].role == "service")
        return {
            self._resource_index.project(service.resource): Node(
                f"{service.node.id}/project", Kind.NETWORK, ("its project",), "network", traits=frozenset({SYNTHETIC})
            )
            for service in services
            if is_public(self._networks.fields(service)) is not Tristate.YES
        }
