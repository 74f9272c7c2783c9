"""From a pod to what is in its cloud's network: first its own network policy, then the filters of its node."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from analyzer.model import edge_sets
from analyzer.model.assumptions import Assumption, all_of, assume
from analyzer.model.edge_sets import EdgeSet
from analyzer.model.edges import FROM_WITHIN, Access, Cause, Edge, Mechanism
from analyzer.model.graph import Graph
from analyzer.model.nodes import SYNTHETIC, Kind, Node
from analyzer.model.ports import ALL_PORTS, Ports
from analyzer.model.spans import Span
from analyzer.model.structs import replace
from analyzer.platforms.bridges.hostnames import Hostnames
from analyzer.platforms.bridges.pods import Pod, Pods
from analyzer.platforms.bridges.provider import Cloud, NodeGroup, hub
from analyzer.platforms.bridges.table import JoinsTable
from analyzer.platforms.cloud.assets import Asset
from analyzer.platforms.cloud.network.flows import Flow
from analyzer.platforms.kubernetes.network.build import Egress

_LONGEST = 24  # steps of one route

_Blocks = tuple[str, ...]  # the ranges in which an address may be
_Line = tuple[Span, Cause]  # a line of policy that lets a pod out


class _Route(NamedTuple):
    """The steps from a node group to a target, copied behind `entry` so that they lead nowhere else."""

    entry: Node
    target: Node
    ports: Ports
    assumption: Assumption | None


class Routes:
    """An `EdgeSource`, from pods to the resources of clouds."""

    def __init__(self, pods: Pods, clouds: Sequence[Cloud], hostnames: Hostnames, graph: Graph) -> None:
        self._pods = pods
        self._hostnames = hostnames
        self._graph = graph
        self._table = pods.built.objects.catalog.read(JoinsTable)
        self._assets = {
            asset.node: (cloud, asset) for cloud in clouds for asset in (*cloud.assets.all, *cloud.assets.guests)
        }
        self._routes: dict[NodeGroup, dict[_Blocks, list[_Route]]] = {}
        self._within: dict[NodeGroup, list[Edge]] = {}
        self._edge_sets: dict[Hashable, list[tuple[int, EdgeSet]]] = {}
        self._onward: defaultdict[Node, list[Edge]] = defaultdict(list)

    def __call__(self, node: Node, held: Access, /) -> Iterator[Edge]:
        if held is Access.REACH:
            yield from self._onward.get(node, ())
        elif held is Access.CONTROL and (pod := self._pods.all.get(node)):
            seats = self._pods.seats(pod)
            for group, assumption in seats:
                yield from self._by_network(pod, group, assumption)
                yield from self._from_within(pod, group, assumption)
            yield from self._by_name(pod, is_placed=bool(seats))

    def _by_network(self, pod: Pod, group: NodeGroup, seated: Assumption | None) -> Iterator[Edge]:
        for blocks, routes in self._of_group(group).items():
            if len(routes) > edge_sets.MOST_REPEATED_EDGES and not self._pods.goes_by_name(pod):
                yield from self._entrances(pod, group, blocks, seated)
            else:
                for route in routes:
                    yield from self._leaving(pod, route, seated)

    def _from_within(self, pod: Pod, group: NodeGroup, seated: Assumption | None) -> Iterator[Edge]:
        """A service that takes only internal calls still has a public name."""
        if group not in self._within:
            edges = self._graph.edges(group.node, Access.CONTROL)
            self._within[group] = [edge for edge in edges if edge.traits >= FROM_WITHIN]
        for edge in self._within[group]:
            flow = Flow.through(ports=Ports.tcp(443), assumption=all_of(seated, edge.assumes))
            yield from _through(pod, edge.target, edge.why, self._pods.egress(pod, self._table.public_address), flow)

    def _of_group(self, group: NodeGroup) -> dict[_Blocks, list[_Route]]:
        if group not in self._routes:
            routes = self._routes[group] = {}
            for chain in self._chains(group.node, Access.CONTROL, ()):
                routes.setdefault(self._blocks(*self._assets[chain[-1].target]), []).append(self._copy(group, chain))
        return self._routes[group]

    def _entrances(self, pod: Pod, group: NodeGroup, blocks: _Blocks, seated: Assumption | None) -> Iterator[Edge]:
        """Pods whose policies let the same out to some blocks share the edges to all that is there."""
        ways_by_block = [self._pods.egress(pod, block) for block in blocks]
        lines = list(dict.fromkeys((way.span, way.cause) for ways in ways_by_block for way in ways))
        key = (group, blocks, seated, *(_without_lines(ways, lines) for ways in ways_by_block))
        if key not in self._edge_sets:
            edges = [edge for route in self._routes[group][blocks] for edge in self._leaving(pod, route, seated)]
            self._edge_sets[key] = list(_by_line(edges, lines))
        return (edge_set.entrance(pod.node, *lines[index]) for index, edge_set in self._edge_sets[key])

    def _blocks(self, cloud: Cloud, asset: Asset) -> _Blocks:
        known = dict.fromkeys(str(block.network) for block in cloud.blocks(asset))
        return tuple(known or self._table.private_blocks)

    def _chains(self, node: Node, held: Access, before: tuple[Edge, ...]) -> Iterator[tuple[Edge, ...]]:
        for edge in self._graph.edges(node, held):
            if edge.via is not Mechanism.NETWORK or edge.grants is not Access.REACH or edge.needs:
                continue
            if edge.target in self._assets:
                yield (*before, edge)
            elif SYNTHETIC in edge.target.traits and len(before) < _LONGEST and edge not in before:
                yield from self._chains(edge.target, Access.REACH, (*before, edge))

    def _copy(self, group: NodeGroup, chain: tuple[Edge, ...]) -> _Route:
        target = chain[-1].target
        stops = [
            hub(
                f"{group.node.id}/route/{target.id}/{step}", "network", group.node.name, target.deployment, Kind.NETWORK
            )
            for step in range(len(chain))
        ]
        ports, assumption = ALL_PORTS, None
        for edge, source, onward in zip(chain, stops, [*stops[1:], target], strict=True):
            ports &= edge.ports or ALL_PORTS
            assumption = all_of(assumption, edge.assumes)
            why = f"from {group.title}, which {edge.why}" if edge is chain[0] else edge.why
            self._onward[source].append(
                Edge(
                    source=source,
                    requires=Access.REACH,
                    target=onward,
                    grants=Access.REACH,
                    via=edge.via,
                    why=why,
                    span=edge.span,
                )
            )
        return _Route(stops[0], target, ports, assumption)

    def _leaving(self, pod: Pod, route: _Route, seated: Assumption | None) -> Iterator[Edge]:
        """The cloud's filter is often right to admit the nodes, so the pod's own policy is the one to change."""
        for way in self._egress(pod, *self._assets[route.target]):
            if ports := way.ports & route.ports:
                assumption = all_of(seated, way.assumption, route.assumption)
                yield _out(pod, route.entry, f"connects out of the cluster: {way.reason}", way, ports, assumption)

    def _egress(self, pod: Pod, cloud: Cloud, asset: Asset) -> list[Egress]:
        """An asset's address is in one of its blocks, so only what is allowed to them all is sure."""
        hostname = self._hostnames.called(pod.node, asset.node)
        ways_by_block = [self._pods.egress(pod, block, hostname) for block in self._blocks(cloud, asset)]
        sure = ALL_PORTS
        for ways in ways_by_block:
            sure &= _sure_ports(ways)
        parts: list[Egress] = []
        for way in itertools.chain(*ways_by_block):
            assumption = way.assumption or assume(f"the address of {asset.node} is one that policy allows")
            parts.append(replace(way, ports=way.ports & sure, assumption=None))
            parts.append(replace(way, ports=way.ports - sure, assumption=assumption))
        return [way for way in dict.fromkeys(parts) if way.ports]

    def _by_name(self, pod: Pod, is_placed: bool) -> Iterator[Edge]:
        """What a pod names is worth a route over the internet, or a guess where its nodes are not known."""
        for mention in self._hostnames.mentions(pod.node):
            if mention.target not in self._assets or not self._pods.hosting.admits(mention.target):
                continue
            cloud, asset = self._assets[mention.target]
            why = f"connects to {asset.node}, which `{mention.setting.name}` names"
            exposure = cloud.exposure(asset)
            public = self._pods.egress(pod, self._table.public_address, mention.hostname) if exposure else []
            yield from _through(pod, asset.node, why, public, exposure.assuming(mention.assumption))
            if not is_placed and not asset.type.public_api:
                assumption = assume("the cluster's network, which is not in these files, leads to it")
                guess = Flow.through(ports=asset.type.ports or ALL_PORTS, assumption=assumption)
                ways = self._egress(pod, cloud, asset) if asset.type.ports or asset.node.kind is not Kind.STORE else []
                yield from _through(pod, asset.node, why, ways, guess)


def _sure_ports(ways: list[Egress]) -> Ports:
    return Ports.of(span for way in ways if not way.assumption for span in way.ports.ranges)


def _without_lines(ways: list[Egress], lines: list[_Line]) -> Hashable:
    """What some ways out allow, in a form that is equal for pods whose policies differ only in where they are."""
    return tuple((way.ports, way.reason, way.assumption, lines.index((way.span, way.cause))) for way in ways)


def _by_line(edges: list[Edge], lines: list[_Line]) -> Iterator[tuple[int, EdgeSet]]:
    """The edges that each line of policy allows, with the index of that line."""
    for index, line in enumerate(lines):
        if allowed := [replace(edge, cause=None) for edge in edges if (edge.span, edge.cause) == line]:
            yield index, EdgeSet.of(allowed, keeps_spans=False)


def _through(pod: Pod, target: Node, why: str, ways: list[Egress], flow: Flow) -> Iterator[Edge]:
    for way in ways:
        for passage in flow.passages:
            if ports := way.ports & passage.ports:
                assumption = all_of(way.assumption, passage.assumption)
                yield _out(pod, target, f"{why}: {way.reason}", way, ports, assumption)


def _out(pod: Pod, target: Node, why: str, way: Egress, ports: Ports, assumption: Assumption | None) -> Edge:
    return Edge(
        source=pod.node,
        requires=Access.CONTROL,
        target=target,
        grants=Access.REACH,
        via=Mechanism.NETWORK,
        why=why,
        span=way.span,
        cause=way.cause,
        assumes=assumption,
        ports=ports,
    )
