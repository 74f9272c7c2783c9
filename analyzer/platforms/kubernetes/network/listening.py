"""The ports that pods are known to listen on, and the traits of a connection that may use none of them."""

from __future__ import annotations

from analyzer.model.edges import DNS_ONLY, NO_TRAITS
from analyzer.model.ports import ALL_PORTS, Ports
from analyzer.platforms.kubernetes.network.classes import PodIndex, named_ports
from analyzer.platforms.kubernetes.network.outbound import DNS
from analyzer.platforms.kubernetes.network.services import Services
from analyzer.platforms.kubernetes.pod import Endpoint

_OTHER_PORTS = frozenset({"other-ports"})


def known_ports(index: PodIndex, services: Services) -> dict[Endpoint, Ports]:
    ports = {
        endpoint: endpoint.usual_ports | Ports.of((port.protocol, port.number, port.number) for port in endpoint.ports)
        for endpoint in index.endpoints
    }
    for service in services.all:
        if service.pods is None:
            continue
        for endpoint in index.seen(service.pods):
            for port in service.ports:
                ports[endpoint] |= port.target.on(named_ports(endpoint))
    # Pods that no file shows may listen on anything, but a rule for DNS is not a way to them.
    return {
        endpoint: known or (ALL_PORTS - DNS if endpoint.resource.is_opaque else known)
        for endpoint, known in ports.items()
    }


def traits(allowed: Ports, known: Ports) -> frozenset[str]:
    """A pod of which no port is known may listen on any."""
    if not known or allowed & known:
        return NO_TRAITS
    return _OTHER_PORTS if allowed - DNS else DNS_ONLY
