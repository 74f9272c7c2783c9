"""Connects the pods of a cluster to each other and to the outside, as its policies allow."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence

from msgspec import Struct

from analyzer.model.addresses import Addresses
from analyzer.model.assumptions import Assumption
from analyzer.model.blockers import Blocker
from analyzer.model.edges import Cause
from analyzer.model.facts.kubernetes import Resource
from analyzer.model.graph import EdgeSource
from analyzer.model.nodes import Node
from analyzer.model.ports import Ports
from analyzer.model.spans import Span
from analyzer.model.values import Tristate
from analyzer.platforms.kubernetes.network import outbound, wording
from analyzer.platforms.kubernetes.network.blockers import between
from analyzer.platforms.kubernetes.network.classes import PodClass, PodIndex, classify
from analyzer.platforms.kubernetes.network.conventions import conventions
from analyzer.platforms.kubernetes.network.declared import DeclaredNetwork, read_declared
from analyzer.platforms.kubernetes.network.inbound import Inbound
from analyzer.platforms.kubernetes.network.label_spoofing import LabelSpoofing
from analyzer.platforms.kubernetes.network.listening import Listening, listeners
from analyzer.platforms.kubernetes.network.outside import read_outside
from analyzer.platforms.kubernetes.network.parties import Parties
from analyzer.platforms.kubernetes.network.policy import Domain, Pods, picks_pods
from analyzer.platforms.kubernetes.network.published import openings
from analyzer.platforms.kubernetes.network.routes import Routes
from analyzer.platforms.kubernetes.network.unread_pods import PodNetwork
from analyzer.platforms.kubernetes.network.verdict import PolicyStack, decide
from analyzer.platforms.kubernetes.objects import Objects
from analyzer.platforms.kubernetes.pod import Endpoint


class Egress(Struct, frozen=True):
    """Ports on which a pod may leave, with what an edge needs to tell of it. `reason` reads after a colon."""

    ports: Ports
    reason: str
    span: Span
    cause: Cause
    assumption: Assumption | None


class Network:
    """What the rest of the platform may ask about the network of one cluster."""

    def __init__(
        self,
        declared: DeclaredNetwork,
        index: PodIndex,
        classes: Mapping[Endpoint, PodClass],
        parties: Parties,
        routes: Routes,
        inbound: Inbound,
        listening: Listening,
    ) -> None:
        self.inbound = inbound
        self.listening = listening
        self.ipv6_metadata = routes.ipv6_metadata
        self.has_ipv6 = declared.ipv6
        self.services = declared.services
        self.spoofing = LabelSpoofing(declared, classes, routes)
        self._declared = declared
        self.policies = declared.policies
        self._index = index
        self._classes = classes
        self._parties = parties
        self._api_routes: dict[PolicyStack, Tristate] = {}

    def api_route(self, endpoint: Endpoint) -> Tristate:
        """Whether a pod can connect to the API server: no only if policy blocks every route."""
        egress = self._classes[endpoint].egress
        if egress not in self._api_routes:
            grants = decide(egress, self._parties.api_server)
            ports = self._parties.known.table.api_server_ports
            self._api_routes[egress] = outbound.certainty(grant for grant in grants if grant.ports & ports)
        return self._api_routes[egress]

    def selected(self, subject: Pods | Resource) -> list[Endpoint]:
        """The pods that a selector picks, or may."""
        return list(self._index.seen(subject))

    def unused_policies(self) -> list[Resource]:
        """The policies that pick pods by label, and select none that is declared."""
        used = {policy.resource for policy in self.policies if self._index.seen(policy.subject)}
        picky = (policy.resource for policy in self.policies if picks_pods(policy.subject))
        return [resource for resource in dict.fromkeys(picky) if resource not in used]

    def view_from(self, endpoint: Endpoint) -> PodNetwork:
        namespace, pods = endpoint.resource.namespace, self._classes[endpoint]
        return PodNetwork(
            namespace=namespace,
            account=endpoint.service_account,
            endpoint=endpoint,
            egress=pods.egress,
            declared=self._declared,
            index=self._index,
            parties=self._parties,
        )

    def goes_by_name(self, endpoint: Endpoint) -> bool:
        """Whether a host name can change what a pod may send."""
        return any(isinstance(rule.peer, Domain) for rule in self._classes[endpoint].egress.rules)

    def egress_to(self, endpoint: Endpoint, cidr: str, hostname: str | None = None) -> tuple[Egress, ...]:
        """What a pod may send to something outside the cluster, with an address in `cidr` and perhaps a `hostname`.

        Raises ValueError if `cidr` is no address range.
        """
        grants = outbound.to_range(self._classes[endpoint].egress, Addresses.parse(cidr), hostname and hostname.lower())
        return tuple(Egress(grant.ports, *wording.leaving(endpoint, grant), grant.assumption) for grant in grants)


def connect(
    objects: Objects, endpoints: Sequence[Endpoint], mesh: Callable[[EdgeSource], EdgeSource] | None = None
) -> Network:
    """Gives the graph the network edges of these pods. Most are worked out only when a search asks for them."""
    known = objects.catalog.view(conventions)
    declared = read_declared(objects, known)
    index = PodIndex(endpoints, declared)
    classes = {endpoint: pods for pods in classify(index, declared.policies) for endpoint in pods.members}
    parties = Parties(known, declared.pod_addresses)
    listening, outside = Listening(index, declared.services), read_outside(objects, declared.services, known)
    routes = Routes(
        objects.cluster, objects.graph, classes, parties, ipv6=declared.ipv6, listening=listening, outside=outside
    )
    published = list(openings(declared.services, index))
    for opening in published:
        routes.publish(opening)
    objects.graph.attach(mesh(routes) if mesh else routes)

    def blockers(source: Node, target: Node | None) -> Iterable[Blocker]:
        return between(objects.graph, classes, parties, source, target)

    objects.graph.add_blockers(blockers)
    objects.inventory.listeners.append(lambda: listeners(index, declared.services, outside))
    inbound = Inbound(classes, parties, listening, published)
    return Network(declared, index, classes, parties, routes=routes, inbound=inbound, listening=listening)
