"""What the pods of a cluster admit from something outside it, directly and through the ports that they publish."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from analyzer.model.addresses import Addresses
from analyzer.model.assumptions import Assumption, all_of, assume
from analyzer.model.ports import Ports
from analyzer.model.spans import Span
from analyzer.platforms.kubernetes.network import outbound, wording
from analyzer.platforms.kubernetes.network.classes import PodClass
from analyzer.platforms.kubernetes.network.listening import Listening
from analyzer.platforms.kubernetes.network.parties import Parties
from analyzer.platforms.kubernetes.network.published import Opening
from analyzer.platforms.kubernetes.network.verdict import decide
from analyzer.platforms.kubernetes.pod import Endpoint


class Entry(NamedTuple):
    """A way in to a pod. `why` reads after the name of the nodes."""

    endpoint: Endpoint
    ports: Ports
    why: str
    span: Span
    assumption: Assumption | None
    traits: frozenset[str] = frozenset()


class Inbound:
    """Each method takes the addresses that the caller may have, and the ports that the cloud's filters let through."""

    def __init__(
        self,
        classes: Mapping[Endpoint, PodClass],
        parties: Parties,
        listening: Listening,
        openings: Sequence[Opening],
    ) -> None:
        self._classes = list(dict.fromkeys(classes.values()))
        self._class_of = classes
        self._parties = parties
        self._listening = listening
        self._openings = openings

    def to_addresses(self, caller: Addresses, ports: Ports) -> Iterator[Entry]:
        """The pods that take a connection to their own address."""
        for pods in self._classes:
            for grant in outbound.to_range(pods.ingress, caller, None, pods.named_ports):
                for endpoint in pods.members if grant.ports & ports else ():
                    reason, span, _ = wording.entering(endpoint, grant)
                    yield Entry(
                        endpoint,
                        ports=grant.ports & ports,
                        why=f"where {endpoint.node} accepts it: {reason}",
                        span=span,
                        assumption=all_of(grant.assumption, None if grant.policy else endpoint.unless_guarded),
                        traits=self._listening.traits(grant.ports & ports, endpoint),
                    )

    def to_nodes(self, caller: Addresses, ports: Ports) -> Iterator[Entry]:
        """The pods behind a node port or a `hostPort`."""
        for opening in self._openings:
            if open_ports := opening.on_nodes & ports:
                is_sure = open_ports == opening.on_nodes
                yield from self._behind(opening, caller, None if is_sure else assume("its node port is an open one"))

    def to_balancers(self, caller: Addresses, ports: Ports) -> Iterator[Entry]:
        """The pods behind an internal load balancer."""
        for opening in self._openings:
            if opening.internal & ports and opening.callers & caller:
                is_listed = opening.callers.covers(caller)
                assumption = None if is_listed else assume("its address is among the load balancer's source ranges")
                yield from self._behind(opening, caller, assumption)

    def _behind(self, opening: Opening, caller: Addresses, assumption: Assumption | None) -> Iterator[Entry]:
        """The pod's policy sees the node as the caller, unless the caller's own address is kept."""
        endpoint, pods = opening.endpoint, self._class_of[opening.endpoint]
        if opening.keeps_address:
            grants = outbound.to_range(pods.ingress, caller, None, pods.named_ports)
        else:
            grants = list(decide(pods.ingress, self._parties.node, pods.named_ports))
        for grant in grants:
            if ports := grant.ports & opening.inner:
                why = f"where {opening.cause.summary} forwards to {endpoint.node}"
                assumed = all_of(assumption, opening.assumption, grant.assumption)
                yield Entry(endpoint, ports, why, opening.cause.span, assumed)
