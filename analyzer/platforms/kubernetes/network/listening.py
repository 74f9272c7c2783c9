"""The names and ports at which pods are known to listen."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain

from analyzer.model.edges import DNS_ONLY, NO_TRAITS
from analyzer.model.live import Listener
from analyzer.model.memo import remembered
from analyzer.model.ports import ALL_PORTS, NO_PORTS, Ports
from analyzer.platforms.kubernetes.network.classes import PodIndex, named_ports
from analyzer.platforms.kubernetes.network.outbound import DNS
from analyzer.platforms.kubernetes.network.outside import Outside
from analyzer.platforms.kubernetes.network.services import Service, Services
from analyzer.platforms.kubernetes.pod import Endpoint

_OTHER_PORTS = frozenset({"other-ports"})


class Listening:
    """What the Services in front of each pod, and the pod itself, say about its names and ports."""

    def __init__(self, index: PodIndex, services: Services) -> None:
        self._services = services
        self._in_front: defaultdict[Endpoint, list[Service]] = defaultdict(list)
        for service in services.all:
            for endpoint in index.seen(service.pods) if service.pods is not None else ():
                self._in_front[endpoint].append(service)

    def hostnames(self, endpoint: Endpoint) -> tuple[str, ...]:
        """The DNS names of the Services that select a pod, and of the ExternalName Services that lead to those."""
        return tuple(dict.fromkeys(chain.from_iterable(map(self._services.hostnames, self._in_front[endpoint]))))

    def service_ports(self, endpoint: Endpoint) -> tuple[tuple[Ports, Ports], ...]:
        """Each port of the Services that select a pod, with the ports of the pod that it leads to."""
        ports = (port for service in self._in_front[endpoint] for port in service.ports)
        return tuple((port.front, port.target.on(named_ports(endpoint))) for port in ports)

    def traits(self, allowed: Ports, endpoint: Endpoint) -> frozenset[str]:
        """The traits of a connection to a pod. One of which no port is known may listen on any."""
        known = self._known_ports(endpoint)
        if not known or allowed & known:
            return NO_TRAITS
        return _OTHER_PORTS if allowed - DNS else DNS_ONLY

    @remembered
    def _known_ports(self, endpoint: Endpoint) -> Ports:
        known = endpoint.usual_ports | _declared_ports(endpoint)
        for _, behind in self.service_ports(endpoint):
            known |= behind
        # Pods that no file shows may listen on anything, but a rule for DNS is not a way to them.
        return known or (ALL_PORTS - DNS if endpoint.resource.is_opaque else known)


def listeners(index: PodIndex, services: Services, outside: Sequence[Outside]) -> Iterator[Listener]:
    """The addresses that Services give, to pods and to what is outside the cluster."""
    beyond = {each.node.names[-1]: each for each in outside}
    for service in services.all:
        namespace, name = service.resource.namespace, service.resource.name
        names = services.full_names(namespace, name)
        if far := beyond.get(f"Service/{namespace}/{name}"):
            yield from (Listener(far.node, names, port.front, behind=far.ports) for port in service.ports)
            if not service.ports:
                yield Listener(far.node, names, NO_PORTS if far.ports == ALL_PORTS - DNS else far.ports)
        for endpoint in index.seen(service.pods) if service.pods is not None else ():
            yield from _at_pod(service, names, endpoint)


def _at_pod(service: Service, names: tuple[str, ...], endpoint: Endpoint) -> Iterator[Listener]:
    """The addresses that a Service gives a pod. A headless one names the pod itself, and so maps no port."""
    for port in service.ports:
        own = port.target.on(named_ports(endpoint))
        yield Listener(endpoint.node, names, own if service.headless else port.front, behind=own)
    if service.headless and not service.ports:
        yield Listener(endpoint.node, names, _declared_ports(endpoint))


def _declared_ports(endpoint: Endpoint) -> Ports:
    return Ports.of((port.protocol, port.number, port.number) for port in endpoint.ports)
