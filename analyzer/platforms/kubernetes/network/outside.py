"""Services that stand for something outside the cluster: by an external name, or by addresses that are listed."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct

from analyzer.catalog import Catalog
from analyzer.catalog.services import ServicesTable
from analyzer.model.addresses import Addresses
from analyzer.model.inventory import WorkloadSpec
from analyzer.model.nodes import Kind, Node
from analyzer.model.ports import ALL_PORTS, NO_PORTS, Ports
from analyzer.platforms.kubernetes.fields import Field
from analyzer.platforms.kubernetes.network import outbound, reading
from analyzer.platforms.kubernetes.network.conventions import Conventions
from analyzer.platforms.kubernetes.network.services import Service, Services
from analyzer.platforms.kubernetes.network.verdict import AllowedPorts, PolicyStack
from analyzer.platforms.kubernetes.objects import Key, Objects


class Outside(Struct, frozen=True):
    """What a Service stands for outside the cluster. No ingress policy protects it, as it is no pod."""

    node: Node
    addresses: Addresses
    hostname: str | None
    ports: Ports

    def grants(self, egress: PolicyStack) -> Iterator[AllowedPorts]:
        for grant in outbound.to_range(egress, self.addresses, self.hostname):
            if ports := grant.ports & self.ports:
                yield grant._replace(ports=ports)


class _Destination(NamedTuple):
    addresses: Addresses
    ports: Ports
    is_store: bool


class _Subset(NamedTuple):
    """Addresses and ports that an Endpoints or EndpointSlice object lists together."""

    addresses: list[Field]
    ports: list[Field]


def read_outside(objects: Objects, services: Services, known: Conventions) -> list[Outside]:
    """Adds a node for each Service that leads to a store or a private host outside the cluster."""
    listed = _listed_endpoints(objects)
    store_ports = objects.catalog.view(_store_ports) - known.table.web_ports
    outside = []
    for service in services.all:
        key = (service.resource.namespace, service.resource.name)
        destination = None
        if service.external_name:
            destination = _by_name(service, services, known, store_ports)
        elif service.pods is None and key in listed and key != ("default", "kubernetes"):
            destination = _by_endpoints(service, listed[key], known, store_ports)
        if destination:
            outside.append(_add(objects, services, service, destination))
    return outside


def _by_name(service: Service, services: Services, known: Conventions, store_ports: Ports) -> _Destination | None:
    name = service.external_name
    usual = next((row.ports for row in known.table.store_hosts if row.hosts.match(name)), NO_PORTS)
    ports = _front(service) or usual
    is_store = bool(usual or ports & store_ports)
    # Any other name is a Service of this cluster, or only more of the internet.
    if services.is_inner(name) or not (is_store or known.table.private_hosts.match(name)):
        return None
    return _Destination(known.private, ports, is_store)


def _by_endpoints(service: Service, subsets: list[_Subset], known: Conventions, store_ports: Ports) -> _Destination:
    addresses = Addresses.union(_address(item, known) for subset in subsets for item in subset.addresses)
    ranges = (port_range for subset in subsets for item in subset.ports for port_range in _port(item).ranges)
    ports = Ports.of(ranges) or _front(service)
    return _Destination(addresses, ports, is_store=bool(ports & store_ports))


def _add(objects: Objects, services: Services, service: Service, destination: _Destination) -> Outside:
    resource, kind = service.resource, Kind.STORE if destination.is_store else Kind.WORKLOAD
    node = objects.node(kind, "Service", (resource.namespace, resource.name), "Service", objects.root(resource))
    hostnames = services.hostnames(service)
    if service.external_name:
        hostnames += (service.external_name,)
    objects.inventory.workloads.append(WorkloadSpec(node, hostnames=hostnames))
    ports = destination.ports or ALL_PORTS - outbound.DNS
    return Outside(node, destination.addresses, hostname=service.external_name or None, ports=ports)


def _listed_endpoints(objects: Objects) -> dict[Key, list[_Subset]]:
    """The groups of addresses and ports that are given for each Service."""
    subsets: defaultdict[Key, list[_Subset]] = defaultdict(list)
    for root in objects.of_kind("", "Endpoints"):
        for subset in root["subsets"].items():
            addresses = [item["ip"] for item in subset["addresses"].items()]
            subsets[root.resource.namespace, root.resource.name].append(_Subset(addresses, subset["ports"].items()))
    for root in objects.of_kind("discovery.k8s.io", "EndpointSlice"):
        name = root.at("metadata.labels")["kubernetes.io/service-name"].string()
        addresses = [item for endpoint in root["endpoints"].items() for item in reading.listed(endpoint["addresses"])]
        subsets[root.resource.namespace, name].append(_Subset(addresses, root["ports"].items()))
    return subsets


def _address(item: Field, known: Conventions) -> Addresses:
    try:
        return Addresses.parse(item.string())
    except ValueError:  # a host name, or a value that is filled in later
        return known.private


def _port(item: Field) -> Ports:
    return reading.read_port(reading.read_protocol(item["protocol"]), item["port"]).numbers


def _front(service: Service) -> Ports:
    return Ports.of(port_range for port in service.ports for port_range in port.front.ranges)


def _store_ports(catalog: Catalog) -> Ports:
    stores = catalog.read(ServicesTable).stores
    return Ports.of(port_range for store in stores if store.ports for port_range in store.ports.ranges)
