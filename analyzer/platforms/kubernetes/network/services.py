"""Services: the names that they give to pods, and the ports that they open on nodes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec import Struct

from analyzer.model.addresses import EVERY_ADDRESS, Addresses
from analyzer.model.diagnostics import Code
from analyzer.model.facts.kubernetes import Resource
from analyzer.model.memo import remembered
from analyzer.model.ports import Ports
from analyzer.model.spans import Span
from analyzer.model.values import Tristate
from analyzer.platforms.kubernetes.fields import Field
from analyzer.platforms.kubernetes.network import reading
from analyzer.platforms.kubernetes.network.conventions import Conventions
from analyzer.platforms.kubernetes.network.policy import Entity, Labels, Peer, Pods, PortList, in_namespace
from analyzer.platforms.kubernetes.selectors import read_label_map

_NODE_PORTS = (30000, 32767)


class ServicePort(Struct, frozen=True):
    """One port of a Service. `on_nodes` is its node port, or the range from which one will be picked."""

    front: Ports
    on_nodes: Ports
    target: PortList


class Service(Struct, frozen=True, eq=False):
    """A Service. `span` is the line of its type. A `public` one asks for a load balancer that anyone may call.

    An `internal` one asks for one in the cloud's network, which takes calls from `callers`. With `keeps_address`, its
    pods see the caller's address and not a node's.
    """

    resource: Resource
    labels: Labels
    pods: Pods | None
    ports: tuple[ServicePort, ...]
    external_name: str
    published: Tristate
    public: bool
    internal: bool
    callers: Addresses
    keeps_address: bool
    headless: bool
    span: Span

    def __str__(self) -> str:
        return f"Service `{self.resource.namespace}/{self.resource.name}`"


def read_service(root: Field, known: Conventions) -> Service:
    spec = root["spec"]
    kind, selector = spec["type"], read_label_map(spec["selector"])
    alias = kind.string() == "ExternalName"
    balanced = kind.string() == "LoadBalancer"
    internal, ranges = _is_internal(root, known), spec["loadBalancerSourceRanges"].strings()
    return Service(
        resource=root.resource,
        labels=root.at("metadata.labels").text_map(),
        pods=None if selector.empty or alias else in_namespace(root.resource.namespace) & Pods(selector),
        ports=tuple(_port(item) for item in spec["ports"].items()),
        external_name=spec["externalName"].string().lower().rstrip(".") if alias else "",
        published=Tristate.MAYBE if kind.unknown else Tristate.of(balanced or kind.string() == "NodePort"),
        public=balanced and not internal and (not ranges or "0.0.0.0/0" in ranges),
        internal=balanced and internal,
        callers=_callers(ranges),
        keeps_address=spec["externalTrafficPolicy"].string() == "Local",
        headless=spec["clusterIP"].string() == "None",
        span=kind.span,
    )


def _is_internal(root: Field, known: Conventions) -> bool:
    annotations = root.at("metadata.annotations").text_map()
    return any(known.table.internal_load_balancers.match(f"{key}={value}") for key, value in annotations.items())


def _callers(ranges: list[str]) -> Addresses:
    try:
        return Addresses.parse(*ranges) or EVERY_ADDRESS
    except ValueError:  # a value that is filled in later
        return EVERY_ADDRESS


def _port(item: Field) -> ServicePort:
    protocol = reading.read_protocol(item["protocol"])
    front = reading.read_port(protocol, item["port"])
    node_port = item["nodePort"].integer()
    on_nodes = reading.port_range(protocol, *((node_port, node_port) if node_port else _NODE_PORTS))
    same = not item["targetPort"].unknown and not item["targetPort"].integer_or_string()
    target = front if same else reading.read_port(protocol, item["targetPort"])
    return ServicePort(front.numbers, on_nodes.numbers, target)


class Services:
    def __init__(self, services: Sequence[Service], known: Conventions) -> None:
        self.all = services
        self._known = known
        self._by_name = {(service.resource.namespace, service.resource.name): service for service in services}
        self._aliases: defaultdict[str, list[Service]] = defaultdict(list)
        for service in services:
            if service.external_name:
                self._aliases[service.external_name].append(service)

    @remembered
    def hostnames(self, service: Service) -> tuple[str, ...]:
        """A Service's own names, then those of the ExternalName Services that lead to it."""
        chain, names = [service], []
        for link in chain:
            own = list(self.names(link.resource.namespace, link.resource.name))
            names += own
            # A bare name in externalName is not looked up in any namespace.
            chain += [alias for name in own[1:] for alias in self._aliases.get(name, ()) if alias not in chain]
        return tuple(names)

    def is_inner(self, hostname: str) -> bool:
        """Whether a host name is that of a Service of this cluster, declared or not."""
        name, _, namespace = hostname.partition(".")
        return namespace.endswith(".svc") or ".svc." in hostname or (namespace, name) in self._by_name

    def names(self, namespace: str, name: str) -> Iterator[str]:
        qualified = f"{name}.{namespace}"
        yield from (name, qualified, f"{qualified}.svc")
        yield from (f"{qualified}.svc.{domain}" for domain in self._known.table.cluster_domains)

    def full_names(self, namespace: str, name: str) -> tuple[str, ...]:
        """The names that cannot be something else's, in the caller's namespace or on the internet. Longest first."""
        return tuple(reversed(list(self.names(namespace, name))[2:]))

    def behind(self, namespace: str, name: str, place: Field) -> tuple[Peer, PortList] | None:
        """What a policy means by naming a Service, and the ports that it serves on."""
        if (namespace, name) == ("default", "kubernetes"):
            return Entity.API_SERVER, PortList(self._known.table.api_server_ports)
        service = self._by_name.get((namespace, name))
        if service is not None and service.pods is not None:
            return service.pods, reading.any_of([port.target for port in service.ports])
        if service is not None or namespace != "kube-system":
            place.blind_spot(
                Code.MISSING_REFERENCE,
                "names a Service whose pods are not known from these files, so it leads nowhere here",
            )
        return None
