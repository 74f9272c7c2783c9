"""From a pod to what is in its cloud's network: first its own network policy, then the filters of its node."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from analyzer.model import edge_sets
from analyzer.model.assumptions import Assumption, all_of, assume
from analyzer.model.edge_sets import EdgeSet
from analyzer.model.edges import FROM_WITHIN, Access, Edge, Mechanism
from analyzer.model.graph import Graph
from analyzer.model.nodes import SYNTHETIC, Kind, Node
from analyzer.model.ports import ALL_PORTS, Ports
from analyzer.model.structs import replace
from analyzer.platforms.bridges.hostnames import Hostnames
from analyzer.platforms.bridges.pods import Pod, Pods
from analyzer.platforms.bridges.provider import Cloud, NodeGroup, hub
from analyzer.platforms.cloud.assets import Asset
from analyzer.platforms.cloud.network.flows import Flow
from analyzer.platforms.kubernetes.network.build import Egress

_LONGEST = 24  # steps of one route

_Blocks = tuple[str, ...]  # the ranges in which an address may be


class _Route(NamedTuple):
    """The steps from a node group to a target, copied behind `entry` so that they lead nowhere else."""

    entry: Node
    target: Node
    ports: Ports
    assumption: Assumption | None


class Routes:
    """An `EdgeSource`."""

    def __init__(self, pods: Pods, clouds: Sequence[Cloud], hostnames: Hostnames, graph: Graph) -> None:
        self._pods = pods
        self._hostnames = hostnames
        self._graph = graph
        self._table = pods.built.objects.catalog.table("joins")
        self._assets = {asset.node: (cloud, asset) for cloud in clouds for asset in cloud.assets.all}
        self._routes: dict[NodeGroup, dict[_Blocks, list[_Route]]] = {}
        self._within: dict[NodeGroup, list[Edge]] = {}
        self._bundles: dict[Hashable, list[tuple[int, EdgeSet]]] = {}
        self._onward: defaultdict[Node, list[Edge]] = defaultdict(list)

    def __call__(self, node: Node, holding: Access, /) -> Iterator[Edge]:
        if holding is Access.REACH:
            yield from self._onward.get(node, ())
        elif holding is Access.CONTROL and (pod := self._pods.all.get(node)):
            seats = self._pods.seats(pod)
            for group, assumption in seats:
                for blocks, routes in self._of_group(group).items():
                    if len(routes) > edge_sets.MOST_REPEATED_EDGES and not self._pods.goes_by_name(pod):
                        yield from self._entrances(pod, group, blocks, assumption)
                    else:
                        yield from (edge for route in routes for edge in self._leaving(pod, route, assumption))
                yield from self._from_within(pod, group, assumption)
            yield from self._by_name(pod, bool(seats))

    def _from_within(self, pod: Pod, group: NodeGroup, seated: Assumption | None) -> Iterator[Edge]:
        """A service that takes only internal calls still has a public name."""
        if group not in self._within:
            edges = self._graph.edges(group.node, Access.CONTROL)
            self._within[group] = [each for each in edges if each.traits >= FROM_WITHIN]
        for edge in self._within[group]:
            flow = Flow.through(ports=Ports.tcp(443), assumption=all_of(seated, edge.assumes))
            yield from _through(pod, edge.target, edge.why, self._pods.egress(pod, self._table["public_address"]), flow)

    def _of_group(self, group: NodeGroup) -> dict[_Blocks, list[_Route]]:
        if group not in self._routes:
            found: dict[_Blocks, list[_Route]] = {}
            for chain in self._chains(group.node, Access.CONTROL, ()):
                found.setdefault(self._blocks(*self._assets[chain[-1].target]), []).append(self._copy(group, chain))
            self._routes[group] = found
        return self._routes[group]

    def _entrances(self, pod: Pod, group: NodeGroup, blocks: _Blocks, seated: Assumption | None) -> Iterator[Edge]:
        """Pods whose policies let the same out to some blocks share the edges to all that is there."""
        each_block = [self._pods.egress(pod, block) for block in blocks]
        lines = list(dict.fromkeys((way.span, way.cause) for ways in each_block for way in ways))
        alike = (
            tuple((way.ports, way.reason, way.assumption, lines.index((way.span, way.cause))) for way in ways)
            for ways in each_block
        )
        key = (group, blocks, seated, *alike)
        if key not in self._bundles:
            edges = [edge for route in self._routes[group][blocks] for edge in self._leaving(pod, route, seated)]
            by_line = (
                [replace(each, cause=None) for each in edges if (each.span, each.cause) == line] for line in lines
            )
            self._bundles[key] = [(at, EdgeSet.of(each, keeps_spans=False)) for at, each in enumerate(by_line) if each]
        return (bundle.entrance(pod.node, *lines[at]) for at, bundle in self._bundles[key])

    def _blocks(self, cloud: Cloud, asset: Asset) -> _Blocks:
        known = dict.fromkeys(str(block.network) for block in cloud.blocks(asset))
        return tuple(known or self._table["private_blocks"])

    def _chains(self, node: Node, holding: Access, before: tuple[Edge, ...]) -> Iterator[tuple[Edge, ...]]:
        for edge in self._graph.edges(node, holding):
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
                f"{group.node.id}/route/{target.id}/{index}",
                "network",
                group.node.name,
                target.deployment,
                Kind.NETWORK,
            )
            for index in range(len(chain))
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
        """Its address is in one of its blocks, so only what is allowed to them all is sure."""
        hostname = self._hostnames.called(pod.node, asset.node)
        each_block = [self._pods.egress(pod, block, hostname) for block in self._blocks(cloud, asset)]
        sure = ALL_PORTS
        for ways in each_block:
            sure &= Ports.of(part for way in ways if not way.assumption for part in way.ports.ranges)
        found: dict[Egress, None] = {}
        for way in (way for ways in each_block for way in ways):
            assumption = way.assumption or assume(f"the address of {asset.node} is one that policy allows")
            found[replace(way, ports=way.ports & sure, assumption=None)] = None
            found[replace(way, ports=way.ports - sure, assumption=assumption)] = None
        return [way for way in found if way.ports]

    def _by_name(self, pod: Pod, is_placed: bool) -> Iterator[Edge]:
        """What a pod names is worth a route over the internet, or a guess where its nodes are not known."""
        for mention in self._hostnames.mentions(pod.node):
            if mention.target not in self._assets or not self._pods.hosting.admits(mention.target):
                continue
            cloud, asset = self._assets[mention.target]
            why = f"connects to {asset.node}, which `{mention.setting.name}` names"
            exposure = cloud.exposure(asset)
            public = self._pods.egress(pod, self._table["public_address"], mention.hostname) if exposure else []
            yield from _through(pod, asset.node, why, public, exposure.assuming(mention.assumption))
            if not is_placed and not asset.type.public_api:
                assumption = assume("the cluster's network, which is not in these files, leads to it")
                guess = Flow.through(ports=asset.type.ports or ALL_PORTS, assumption=assumption)
                ways = self._egress(pod, cloud, asset) if asset.type.ports or asset.node.kind is not Kind.STORE else []
                yield from _through(pod, asset.node, why, ways, guess)


def _through(pod: Pod, target: Node, why: str, ways: list[Egress], flow: Flow) -> Iterator[Edge]:
    for way in ways:
        for passage in flow.passages:
            if ports := way.ports & passage.ports:
                assumption = all_of(way.assumption, passage.assumption)
                yield _out(pod, target, f"{why}: {way.reason}", way, ports, assumption)


def _out(pod: Pod, target: Node, why: str, way: Egress, ports: Ports, assumption: Assumption | None) -> Edge:
    edge = Edge(
        source=pod.node,
        requires=Access.CONTROL,
        target=target,
        grants=Access.REACH,
        via=Mechanism.NETWORK,
        why=why,
        span=way.span,
        cause=way.cause,
        assumes=assumption,
    )
    return replace(edge, ports=ports)
