"""Connections between pods, which both ends must allow. They are decided for classes, from the source outwards.

Where each application has a policy of its own there are many classes, too many to pair. But most selectors only allow,
and match few classes. Leaving those out can only take connections away, and leaves a few groups of classes that look
alike. So connections are decided between groups, and then exactly for the pairs that such a selector joins.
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
from analyzer.platforms.kubernetes.network.verdict import AllowedPorts, PolicyStack, decide


class Arrival(NamedTuple):
    """A connection that gets to a class of pods.

    `grant` is what admits it, with the ports that both ends allow. One from the `same_node` needs no grant.
    """

    target: PodClass
    grant: AllowedPorts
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
    """Decides which classes of pods each class can connect to, and on which ports."""

    def __init__(self, classes: Sequence[PodClass], parties: Parties) -> None:
        self._parties = parties
        self._positions = {pods: position for position, pods in enumerate(classes)}
        # For each peer of a rule, the classes that it matches, and those whose ingress rules name it.
        self._matching: defaultdict[Pods, list[PodClass]] = defaultdict(list)
        self._expecting: defaultdict[Pods, list[PodClass]] = defaultdict(list)
        for pods in classes:
            for peer in pods.selected_by:
                self._matching[peer].append(pods)
            for peer in pods.ingress.pod_peers:
                self._expecting[peer].append(pods)
        self._narrow = self._narrow_peers(classes)
        self._looks: dict[Hashable, _Look] = {}
        self._group_of = {pods: self._look(pods, ignored=self._narrow) for pods in classes}
        self._groups: defaultdict[_Look, list[PodClass]] = defaultdict(list)
        for pods, look in self._group_of.items():
            self._groups[look].append(pods)
        self._exact = {pods: self._look(pods, ignored=set()) for pods in classes}
        self._verdicts: dict[Hashable, tuple[AllowedPorts, ...]] = {}
        self._destinations: dict[Hashable, Destinations] = {}

    def _narrow_peers(self, classes: Sequence[PodClass]) -> set[Pods]:
        """The selectors that are only ever allowed, and match few classes."""
        stacks = {stack for pods in classes for stack in (pods.egress, pods.ingress)}
        blocking = {rule.peer for stack in stacks for rule in stack.rules if rule.action is not Action.ALLOW}
        peers = (self._matching.keys() | self._expecting.keys()) - blocking
        few = isqrt(len(classes))
        return {peer for peer in peers if len(self._matching[peer]) <= few}

    def routes(self, source: PodClass) -> list[tuple[AllowedPorts, Destinations]]:
        if source not in self._exact:
            self._group_of[source], self._exact[source] = self._look(source, self._narrow), self._look(source, set())
        routes = [*self._to_groups(source), *self._to_partners(source)]
        return [(grant, destinations) for grant, destinations in routes if destinations.arrivals]

    def _to_groups(self, source: PodClass) -> Iterator[tuple[AllowedPorts, Destinations]]:
        caller = self._group_of[source]
        for group, targets in self._groups.items():
            for grant in self._decide(source.egress, group, group.named_ports):
                key = (caller, group, grant.ports)
                if key not in self._destinations:
                    arrivals = (
                        arrival for target in targets for arrival in self._arrivals(caller, target, grant.ports)
                    )
                    self._destinations[key] = Destinations(tuple(arrivals))
                yield grant, self._destinations[key]

    def _to_partners(self, source: PodClass) -> Iterator[tuple[AllowedPorts, Destinations]]:
        """The exact connections to the classes that a narrow selector joins with the source."""
        partners = {pods for peer in source.egress.pod_peers & self._narrow for pods in self._matching[peer]}
        partners.update(pods for peer in source.selected_by.keys() & self._narrow for pods in self._expecting[peer])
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
            yield Arrival(
                target, AllowedPorts(None, None, rest, assume("both pods run on the same node")), same_node=True
            )

    def _look(self, pods: PodClass, ignored: set[Pods]) -> _Look:
        selected_by = {peer: truth for peer, truth in pods.selected_by.items() if peer not in ignored}
        nodes = pods.hosts if pods.on_node else None
        key = (tuple(selected_by.items()), pods.named_ports, nodes)
        return self._looks.setdefault(key, _Look(selected_by, pods.named_ports, nodes))

    def _decide(self, stack: PolicyStack, other: _Look, named: tuple[NamedPort, ...]) -> tuple[AllowedPorts, ...]:
        relevant = {peer: truth for peer, truth in other.selected_by.items() if peer in stack.pod_peers}
        key = (stack, other.nodes is None, tuple(relevant.items()), named)
        if key not in self._verdicts:
            matches = partial(self._parties.pod, relevant) if other.nodes is None else self._parties.node
            self._verdicts[key] = decide(stack, matches, named)
        return self._verdicts[key]
