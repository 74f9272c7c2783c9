"""Data that is served to anyone, and so to every sandbox that reaches the internet."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import NamedTuple

from analyzer.model.assumptions import Assumption
from analyzer.model.edges import NO_TRAITS, Access, Cause, Edge, Mechanism, Need
from analyzer.model.graph import GraphBuilder
from analyzer.model.nodes import SYNTHETIC, Deployment, Kind, Node, Zone
from analyzer.model.parts import WHOLE, Parts
from analyzer.model.ports import Ports

_WEB = Ports.tcp(80) | Ports.tcp(443)


class Opening(NamedTuple):
    """`why` reads after "calls the service with no credential"."""

    store: Node
    access: Access
    why: str
    cause: Cause
    assumption: Assumption | None
    traits: frozenset[str] = NO_TRAITS
    parts: Parts = WHOLE


def connect(graph: GraphBuilder, service: str, openings: Callable[[], Iterable[Opening]]) -> None:
    """`openings` is asked once, when a search first starts from a sandbox."""
    onward: dict[Node, list[Edge]] = {}
    needs = (Need(graph.internet, Access.REACH, _WEB),)  # of the last step, so that the grant is blamed

    @cache
    def hubs() -> dict[Deployment | None, Node]:
        found: dict[Deployment | None, Node] = {}
        for store, access, why, cause, assumption, traits, parts in openings():
            if store.deployment not in found:
                names, synthetic = ("the anonymous caller",), frozenset({SYNTHETIC})
                found[store.deployment] = Node(f"{store.id}/anonymous", Kind.NETWORK, names, "caller", traits=synthetic)
            hub = found[store.deployment]
            edge = Edge(
                source=hub,
                requires=Access.REACH,
                target=store,
                grants=access,
                via=Mechanism.IDENTITY,
                why=why,
                span=cause.span,
                cause=cause,
                assumes=assumption,
                needs=needs,
                traits=traits,
                parts=parts,
            )
            onward.setdefault(hub, []).append(edge)
        return found

    def edges(node: Node, holding: Access) -> Iterator[Edge]:
        if holding is Access.REACH:
            yield from onward.get(node, ())
        elif holding is Access.CONTROL and node.zone is Zone.SANDBOX and node.kind is Kind.WORKLOAD and node.span:
            alternatives = node.deployment.alternatives if node.deployment else ()
            why = f"calls {service} with no credential"
            for hub in (hub for deployment, hub in hubs().items() if deployment not in alternatives):
                yield Edge(
                    source=node,
                    requires=holding,
                    target=hub,
                    grants=Access.REACH,
                    via=Mechanism.IDENTITY,
                    why=why,
                    span=node.span,
                )

    graph.attach(edges)
