"""Turns what policy allows into edges, when a search gets to a pod."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from analyzer.model.addresses import IPV6, Addresses
from analyzer.model.assumptions import Assumption, all_of, assume
from analyzer.model.edges import ALLOW_LIST, Access, Edge, Mechanism
from analyzer.model.facts.kubernetes import Cluster
from analyzer.model.graph import GraphBuilder
from analyzer.model.nodes import SYNTHETIC, Kind, Node
from analyzer.model.ports import ALL_PORTS, NO_PORTS, Ports
from analyzer.platforms.kubernetes.network import outbound, wording
from analyzer.platforms.kubernetes.network.classes import PodClass
from analyzer.platforms.kubernetes.network.inside import Arrival, Destinations, Inside
from analyzer.platforms.kubernetes.network.listening import Listening
from analyzer.platforms.kubernetes.network.outside import Outside
from analyzer.platforms.kubernetes.network.parties import Parties
from analyzer.platforms.kubernetes.network.published import Opening, forwarding
from analyzer.platforms.kubernetes.network.verdict import AllowedPorts, PolicyStack, decide
from analyzer.platforms.kubernetes.pod import Endpoint


class Exit(NamedTuple):
    """A first hop that all pods of a class have. `place` reads after "connects to"."""

    target: Node
    place: str
    grant: AllowedPorts
    traits: frozenset[str] = frozenset()
    advice: str | None = None


class Routes:
    """An `EdgeSource`. A pod leads to a hub for each egress grant, and the hub to the pods that admit it.

    Hubs that lead to the same pods in the same way are one node, so a flat network is one hub.
    `ipv6_metadata` has, for each host whose nodes a cloud declares, the IPv6 addresses at which the metadata service
    answers its pods, with what that assumes.
    """

    def __init__(
        self,
        cluster: Cluster,
        graph: GraphBuilder,
        classes: Mapping[Endpoint, PodClass],
        parties: Parties,
        ipv6: bool,
        listening: Listening,
        outside: Sequence[Outside],
    ) -> None:
        self._cluster = cluster
        self._graph = graph
        self._classes = classes
        self._parties = parties
        self._ipv6 = ipv6
        self._listening = listening
        self._outside = outside
        self.ipv6_metadata: dict[Node, dict[str, Assumption | None]] = {}
        self._inside = Inside(list(dict.fromkeys(classes.values())), parties)
        self._endpoints = {endpoint.node: endpoint for endpoint in classes}
        self._exits: dict[PodClass, list[Exit]] = {}
        self._outward: dict[PolicyStack, list[Exit]] = {}
        self._hubs: dict[Destinations, Node] = {}
        self._arrivals: dict[Node, tuple[Arrival, ...]] = {}
        self._node_ports: defaultdict[Node, Ports] = defaultdict(Ports)
        self._public_ports: defaultdict[Node, Ports] = defaultdict(Ports)

    def publish(self, opening: Opening) -> None:
        for edge in forwarding(opening, self._classes, self._parties):
            self._graph.connect(edge)
            self._node_ports[edge.source] |= opening.outer
            self._public_ports[edge.source] |= opening.public - self._parties.known.table.web_ports

    def __call__(self, node: Node, held: Access, /) -> Iterable[Edge]:
        if held is Access.CONTROL and node in self._endpoints:
            return self._leaving(self._endpoints[node])
        if held is Access.REACH and node in self._arrivals:
            return self._entering(node)
        return ()

    def exits(self, source: PodClass) -> list[Exit]:
        """The first hops of a class of pods, which need not be one that a declared pod is in."""
        if source not in self._exits:
            outward = (*self._to_outside(source.egress), *self._to_metadata_over_ipv6(source))
            self._exits[source] = [*self._to_pods(source), *outward, *self._to_hosts(source)]
        return self._exits[source]

    def _leaving(self, endpoint: Endpoint) -> Iterator[Edge]:
        for target, place, grant, traits, advice in self.exits(self._classes[endpoint]):
            reason, span, cause = wording.leaving(endpoint, grant)
            yield Edge(
                source=endpoint.node,
                requires=Access.CONTROL,
                target=target,
                grants=Access.REACH,
                via=Mechanism.NETWORK,
                why=f"connects to {place}: {reason}",
                span=span,
                cause=cause.advising(advice),
                assumes=_assumed(endpoint, grant),
                ports=grant.ports,
                traits=traits,
            )

    def _entering(self, hub: Node) -> Iterator[Edge]:
        for target, grant, same_node in self._arrivals[hub]:
            for endpoint in target.members:
                reason, span, cause = wording.entering(endpoint, grant)
                yield Edge(
                    source=hub,
                    requires=Access.REACH,
                    target=endpoint.node,
                    grants=Access.REACH,
                    via=Mechanism.NETWORK,
                    why=f"where {endpoint.node} accepts it: {'no policy stops its own node' if same_node else reason}",
                    span=span,
                    cause=None if same_node else cause,
                    assumes=_assumed(endpoint, grant),
                    ports=grant.ports,
                    traits=self._listening.traits(grant.ports, endpoint),
                )

    def _to_pods(self, source: PodClass) -> Iterator[Exit]:
        for grant, destinations in self._inside.routes(source):
            if destinations not in self._hubs:
                scope, deployment = self._cluster.scope, self._cluster.deployment
                hub = Node(f"{scope}/pod-network", Kind.NETWORK, ("pods",), "network", deployment=deployment)
                hub.traits = frozenset({SYNTHETIC})
                self._hubs[destinations], self._arrivals[hub] = hub, destinations.arrivals
            yield Exit(self._hubs[destinations], "the pod network", grant)

    def _to_outside(self, egress: PolicyStack) -> list[Exit]:
        if egress not in self._outward:
            self._outward[egress] = list(self._outward_exits(egress))
        return self._outward[egress]

    def _outward_exits(self, egress: PolicyStack) -> Iterator[Exit]:
        internet, metadata, known = self._graph.internet, self._graph.metadata, self._parties.known
        for grant, is_list in outbound.to_internet(egress, known, self._ipv6):
            if is_list:
                yield Exit(internet, f"listed hosts on {internet}", grant, ALLOW_LIST)
            else:
                yield Exit(internet, str(internet), grant)
        for grant in outbound.to_metadata(egress, known):
            yield Exit(metadata, str(metadata), grant)
        for service in self._outside:
            for grant in service.grants(egress):
                yield Exit(service.node, f"what {service.node} stands for", grant)

    def _to_metadata_over_ipv6(self, source: PodClass) -> Iterator[Exit]:
        """What a policy surely allows over IPv4 is not told again."""
        metadata = self._graph.metadata
        told = {
            hop.grant.policy
            for hop in self._to_outside(source.egress)
            if hop.target is metadata and not hop.grant.assumption
        }
        for address, assumption, has_ipv6 in self._ipv6_services(source):
            for grant in outbound.to_metadata_over_ipv6(source.egress, Addresses.parse(address), has_ipv6):
                if grant.policy not in told:
                    assumed = grant._replace(assumption=all_of(grant.assumption, assumption))
                    advice = f"leave `{address}`, the metadata service's IPv6 address, out of what this rule allows"
                    yield Exit(metadata, f"{metadata} over IPv6", assumed, advice=advice if grant.rule else None)

    def _ipv6_services(self, source: PodClass) -> Iterator[tuple[str, Assumption | None, bool]]:
        """Each address at which the service may answer, what that assumes, and whether pods are known to have IPv6."""
        hosts = source.hosts or tuple(self.ipv6_metadata)  # a pod that is yet to be made may be on any
        for host in hosts:
            yield from ((*served, True) for served in self.ipv6_metadata.get(host, {}).items())
        if not hosts or any(host not in self.ipv6_metadata for host in hosts):
            for address in self._parties.known.table.metadata_addresses:
                if Addresses.parse(address) & IPV6:
                    yield address, assume("the metadata service answers on IPv6"), self._ipv6

    def _to_hosts(self, source: PodClass) -> Iterator[Exit]:
        """A pod in the node's network has all of it. For any other, a node matters only for what it publishes."""
        own = source.hosts if source.on_node else ()
        yield from (Exit(host, str(host), AllowedPorts(None, None, ALL_PORTS)) for host in own)
        grants = decide(source.egress, self._parties.node)
        certain = outbound.all_ports(grant for grant in grants if grant.assumption is None)
        for host, published in self._node_ports.items():
            for grant in grants:
                if host not in own and (ports := grant.ports & published):
                    yield Exit(host, f"a published port of {host}", grant._replace(ports=ports))
            yield from self._by_internet(source.egress, host, self._public_ports.get(host, NO_PORTS) - certain)

    def _by_internet(self, egress: PolicyStack, host: Node, public: Ports) -> Iterator[Exit]:
        for target, _, grant, traits, _ in self._to_outside(egress):
            if target is self._graph.internet and not traits and (ports := grant.ports & public):
                assumption = all_of(grant.assumption, assume("the load balancer gets a public address"))
                place = f"a public load balancer in front of {host}"
                yield Exit(host, place, grant._replace(ports=ports, assumption=assumption))


def _assumed(endpoint: Endpoint, grant: AllowedPorts) -> Assumption | None:
    """What a connection assumes at one of its ends."""
    return grant.assumption if grant.policy else all_of(grant.assumption, endpoint.unless_guarded)
