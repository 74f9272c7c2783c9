"""Connections between pods, which both ends must allow. They are decided for classes, from the source outwards.

Where each application has a policy of its own there are many classes, too many to pair. But most selectors only allow,
and match few classes. Leaving those out can only take connections away, and leaves a few crowds of classes that look
alike. So connections are decided between crowds, and then exactly for the pairs that such a selector joins.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from functools import partial
from math import isqrt
from typing import NamedTuple

from msgspec import Struct

from analyzer.model.assumptions import assume
from analyzer.model.nodes import Node
from analyzer.model.ports import Ports
from analyzer.model.values import Tristate
from analyzer.platforms.kubernetes.network.classes import PodClass
from analyzer.platforms.kubernetes.network.outbound import all_ports
from analyzer.platforms.kubernetes.network.parties import Parties
from analyzer.platforms.kubernetes.network.policy import Action, NamedPort, Pods
from analyzer.platforms.kubernetes.network.verdict import Grant, Stack, decide


class Arrival(NamedTuple):
    """`grant` is what admits the connection, with the ports that both ends allow. `same_node` needs no grant."""

    target: PodClass
    grant: Grant
    same_node: bool = False


class Destinations(Struct, frozen=True, eq=False):
    """Where an egress grant leads. Sources that get to the same pods in the same way share one."""

    arrivals: tuple[Arrival, ...]


class _Look(Struct, frozen=True, eq=False):
    """How some pods appear to the policies of others. Pods in the network of `nodes` appear as those."""

    selected_by: dict[Pods, Tristate]
    named_ports: tuple[NamedPort, ...]
    nodes: tuple[Node, ...] | None


class Inside:
    def __init__(self, classes: Sequence[PodClass], parties: Parties) -> None:
        self._parties = parties
        self._positions = {each: position for position, each in enumerate(classes)}
        self._matching: defaultdict[Pods, list[PodClass]] = defaultdict(list)
        self._expecting: defaultdict[Pods, list[PodClass]] = defaultdict(list)
        for each in classes:
            for peer in each.selected_by:
                self._matching[peer].append(each)
            for peer in each.ingress.pod_peers:
                self._expecting[peer].append(each)
        stacks = {stack for each in classes for stack in (each.egress, each.ingress)}
        blocking = {rule.peer for stack in stacks for rule in stack.rules if rule.action is not Action.ALLOW}
        few = isqrt(len(classes))
        peers = (self._matching.keys() | self._expecting.keys()) - blocking
        self._narrow = {peer for peer in peers if len(self._matching[peer]) <= few}
        self._looks: dict[Hashable, _Look] = {}
        self._crowd_of = {each: self._look(each, self._narrow) for each in classes}
        self._crowds: defaultdict[_Look, list[PodClass]] = defaultdict(list)
        for each, look in self._crowd_of.items():
            self._crowds[look].append(each)
        self._exact = {each: self._look(each, set()) for each in classes}
        self._verdicts: dict[Hashable, tuple[Grant, ...]] = {}
        self._destinations: dict[Hashable, Destinations] = {}

    def routes(self, source: PodClass) -> list[tuple[Grant, Destinations]]:
        if source not in self._exact:
            self._crowd_of[source], self._exact[source] = self._look(source, self._narrow), self._look(source, set())
        found = [*self._to_crowds(source), *self._to_partners(source)]
        return [(grant, destinations) for grant, destinations in found if destinations.arrivals]

    def _to_crowds(self, source: PodClass) -> Iterator[tuple[Grant, Destinations]]:
        caller = self._crowd_of[source]
        for crowd, targets in self._crowds.items():
            for grant in self._decide(source.egress, crowd, crowd.named_ports):
                key = (caller, crowd, grant.ports)
                if key not in self._destinations:
                    arrivals = (each for target in targets for each in self._arrivals(caller, target, grant.ports))
                    self._destinations[key] = Destinations(tuple(arrivals))
                yield grant, self._destinations[key]

    def _to_partners(self, source: PodClass) -> Iterator[tuple[Grant, Destinations]]:
        partners = {each for peer in source.egress.pod_peers & self._narrow for each in self._matching[peer]}
        partners.update(each for peer in source.selected_by.keys() & self._narrow for each in self._expecting[peer])
        for target in sorted(partners, key=self._positions.__getitem__):
            for grant in self._decide(source.egress, self._exact[target], target.named_ports):
                for arrival in self._arrivals(self._exact[source], target, grant.ports):
                    yield grant, self._destinations.setdefault(arrival, Destinations((arrival,)))

    def _arrivals(self, caller: _Look, target: PodClass, sent: Ports) -> Iterator[Arrival]:
        grants = self._decide(target.ingress, caller, target.named_ports)
        for grant in grants:
            if ports := grant.ports & sent:
                yield Arrival(target, grant._replace(ports=ports))
        shares_node = any(host in target.hosts for host in caller.nodes or ())
        if shares_node and (rest := sent - all_ports(grant for grant in grants if grant.assumption is None)):
            yield Arrival(target, Grant(None, None, rest, assume("both pods run on the same node")), same_node=True)

    def _look(self, pods: PodClass, ignored: set[Pods]) -> _Look:
        selected_by = {peer: truth for peer, truth in pods.selected_by.items() if peer not in ignored}
        nodes = pods.hosts if pods.on_node else None
        key = (tuple(selected_by.items()), pods.named_ports, nodes)
        return self._looks.setdefault(key, _Look(selected_by, pods.named_ports, nodes))

    def _decide(self, stack: Stack, other: _Look, named: tuple[NamedPort, ...]) -> tuple[Grant, ...]:
        relevant = {peer: truth for peer, truth in other.selected_by.items() if peer in stack.pod_peers}
        key = (stack, other.nodes is None, tuple(relevant.items()), named)
        if key not in self._verdicts:
            matches = partial(self._parties.pod, relevant) if other.nodes is None else self._parties.node
            self._verdicts[key] = decide(stack, matches, named)
        return self._verdicts[key]
