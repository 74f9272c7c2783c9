"""Data that is served to anyone, and so to every sandbox that reaches the internet."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from analyzer.model.assumptions import Assumption
from analyzer.model.edges import NO_TRAITS, Access, Cause, Edge, Mechanism, Need
from analyzer.model.graph import GraphBuilder
from analyzer.model.nodes import SYNTHETIC, Deployment, Kind, Node, Zone
from analyzer.model.parts import WHOLE, Parts
from analyzer.model.ports import Ports

_WEB = Ports.tcp(80) | Ports.tcp(443)


class Opening(NamedTuple):
    """Access to a store that anyone has. `why` reads after "calls the service with no credential"."""

    store: Node
    access: Access
    why: str
    cause: Cause
    assumption: Assumption | None
    traits: frozenset[str] = NO_TRAITS
    parts: Parts = WHOLE


def connect(graph: GraphBuilder, service: str, openings: Callable[[], Iterable[Opening]]) -> None:
    """Lets every sandbox call a service anonymously. `openings` is asked once, when a search first needs them."""
    graph.attach(_AnonymousCalls(graph.internet, service, openings))


class _AnonymousCalls:
    """The edges from each sandbox to one hub for each deployment, and from there to its open stores."""

    def __init__(self, internet: Node, service: str, openings: Callable[[], Iterable[Opening]]) -> None:
        self._internet = internet
        self._service = service
        self._openings = openings
        self._onward: dict[Node, list[Edge]] = {}

    def __call__(self, node: Node, held: Access, /) -> Iterator[Edge]:
        if held is Access.REACH:
            yield from self._onward.get(node, ())
        elif held is Access.CONTROL and node.zone is Zone.SANDBOX and node.kind is Kind.WORKLOAD and node.span:
            alternatives = node.deployment.alternatives if node.deployment else ()
            for deployment, hub in self._hubs.items():
                if deployment not in alternatives:
                    yield Edge(
                        source=node,
                        requires=held,
                        target=hub,
                        grants=Access.REACH,
                        via=Mechanism.IDENTITY,
                        why=f"calls {self._service} with no credential",
                        span=node.span,
                    )

    @cached_property
    def _hubs(self) -> dict[Deployment | None, Node]:
        hubs: dict[Deployment | None, Node] = {}
        for opening in self._openings():
            store = opening.store
            if store.deployment not in hubs:
                names, synthetic = ("the anonymous caller",), frozenset({SYNTHETIC})
                hubs[store.deployment] = Node(f"{store.id}/anonymous", Kind.NETWORK, names, "caller", traits=synthetic)
            hub = hubs[store.deployment]
            self._onward.setdefault(hub, []).append(self._to_store(hub, opening))
        return hubs

    def _to_store(self, hub: Node, opening: Opening) -> Edge:
        """This last step is the one that needs the internet, so that the grant is blamed."""
        return Edge(
            source=hub,
            requires=Access.REACH,
            target=opening.store,
            grants=opening.access,
            via=Mechanism.IDENTITY,
            why=opening.why,
            span=opening.cause.span,
            cause=opening.cause,
            assumes=opening.assumption,
            needs=(Need(self._internet, Access.REACH, _WEB),),
            traits=opening.traits,
            parts=opening.parts,
        )
