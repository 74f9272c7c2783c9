"""Services that stand for something outside the cluster: by an external name, or by addresses that are listed."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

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
from analyzer.platforms.kubernetes.network.verdict import Grant, Stack
from analyzer.platforms.kubernetes.objects import Key, Objects


class Outside(Struct, frozen=True):
    """No ingress policy protects it, as it is no pod."""

    node: Node
    addresses: Addresses
    hostname: str | None
    ports: Ports

    def grants(self, egress: Stack) -> Iterator[Grant]:
        for grant in outbound.to_range(egress, self.addresses, self.hostname):
            if ports := grant.ports & self.ports:
                yield grant._replace(ports=ports)


def read_outside(objects: Objects, services: Services, known: Conventions) -> list[Outside]:
    listed = _listed_endpoints(objects)
    store_ports = objects.catalog.view(_store_ports) - known.table.web_ports
    found = []
    for service in services.all:
        key, name = (service.resource.namespace, service.resource.name), service.external_name
        if name:
            usual = next((row.ports for row in known.table.store_hosts if row.hosts.match(name)), NO_PORTS)
            addresses, ports = known.private, _front(service) or usual
            is_store = bool(usual or ports & store_ports)
            # Any other name is a Service of this cluster, or only more of the internet.
            if services.is_inner(name) or not (is_store or known.table.private_hosts.match(name)):
                continue
        elif service.pods is None and key in listed and key != ("default", "kubernetes"):
            addresses = Addresses.union(_address(item, known) for group, _ in listed[key] for item in group)
            numbers = (_port(item) for _, group in listed[key] for item in group)
            ports = Ports.of(each for port in numbers for each in port.ranges) or _front(service)
            is_store = bool(ports & store_ports)
        else:
            continue
        kind = Kind.STORE if is_store else Kind.WORKLOAD
        node = objects.node(kind, "Service", key, "Service", objects.root(service.resource))
        objects.inventory.workloads.append(
            WorkloadSpec(node, hostnames=(*services.hostnames(service), *filter(None, [name])))
        )
        found.append(Outside(node, addresses, name or None, ports or ALL_PORTS - outbound.DNS))
    return found


def _listed_endpoints(objects: Objects) -> dict[Key, list[tuple[list[Field], list[Field]]]]:
    """The groups of addresses and ports that are given for each Service."""
    found: defaultdict[Key, list[tuple[list[Field], list[Field]]]] = defaultdict(list)
    for root in objects.of_kind("", "Endpoints"):
        for subset in root["subsets"].items():
            addresses = [item["ip"] for item in subset["addresses"].items()]
            found[root.resource.namespace, root.resource.name].append((addresses, subset["ports"].items()))
    for root in objects.of_kind("discovery.k8s.io", "EndpointSlice"):
        name = root.at("metadata.labels")["kubernetes.io/service-name"].string()
        addresses = [item for each in root["endpoints"].items() for item in reading.listed(each["addresses"])]
        found[root.resource.namespace, name].append((addresses, root["ports"].items()))
    return found


def _address(item: Field, known: Conventions) -> Addresses:
    try:
        return Addresses.parse(item.string())
    except ValueError:  # a host name, or a value that is filled in later
        return known.private


def _port(item: Field) -> Ports:
    return reading.read_port(reading.read_protocol(item["protocol"]), item["port"]).numbers


def _front(service: Service) -> Ports:
    return Ports.of(each for port in service.ports for each in port.front.ranges)


def _store_ports(catalog: Catalog) -> Ports:
    stores = catalog.read(ServicesTable).stores
    return Ports.of(port_range for store in stores if store.ports for port_range in store.ports.ranges)
