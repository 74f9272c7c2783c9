"""Tells the linker what each workload runs and holds, and by which names workloads call each other."""

from __future__ import annotations

import re
from collections.abc import Iterator

from analyzer.catalog import Catalog
from analyzer.model.diagnostics import BlindSpot, Code, Diagnostics
from analyzer.model.facts import terraform as tf
from analyzer.model.inventory import Inventory, ValueKind
from analyzer.model.nodes import Kind
from analyzer.model.ports import Ports
from analyzer.model.structs import replace
from analyzer.model.tree import Mapping
from analyzer.model.values import Piece, SymbolicString
from analyzer.platforms.aws import tasks
from analyzer.platforms.aws.resource_index import ResourceIndex
from analyzer.platforms.cloud import arguments, environment, secrets, startup_scripts
from analyzer.platforms.cloud.assets import Asset
from analyzer.platforms.cloud.environment import Handed
from analyzer.platforms.cloud.workload_specs import Describer, hostname

_LOOPBACK = re.compile(r"(?<![\w.-])(?:localhost|127\.0\.0\.1)(?=:(\d{1,5})\b)")


def describe(resource_index: ResourceIndex, inventory: Inventory, catalog: Catalog, diagnostics: Diagnostics) -> None:
    compute = [asset for asset in resource_index.all if asset.type.kind in (Kind.WORKLOAD, Kind.HOST)]
    handed = {asset: _handed_to(resource_index, asset) for asset in compute}
    secrets.connect(resource_index, handed, inventory, catalog)
    describer = Describer(resource_index, catalog)
    specs = []
    for asset in compute:
        _report_unread_containers(asset, diagnostics)
        inventory.blind_spots += _missing_role(resource_index, asset)
        if asset.type.kind is Kind.WORKLOAD and not tasks.is_preparatory(resource_index, asset):
            names = list(_service_names(resource_index, asset))
            paths = filter(None, (tf.literal(tf.get(mount, "containerPath")) for mount, _ in tasks.mounts(asset)))
            specs.append(describer.spec(asset, handed[asset], hostnames=names, data_paths=paths))
    inventory.workloads += specs
    startup_scripts.name_secrets(specs, inventory, catalog)


def _handed_to(resource_index: ResourceIndex, asset: Asset) -> list[Handed]:
    return [_addressed(resource_index, asset, handed) for handed in environment.handed(resource_index, asset)]


def _missing_role(resource_index: ResourceIndex, asset: Asset) -> Iterator[BlindSpot]:
    """The blind spot of compute that takes its role from a resource which is not declared."""
    if not asset.type.template_type or arguments.items(asset.definition, asset.type.role):
        return
    if len(resource_index.templates(asset)) == 1:
        message = f"{asset.node} takes its role from an `{asset.type.template_type}` that is not in these files"
        yield BlindSpot(asset.node, Code.MISSING_REFERENCE, message, asset.resource.span)


def _report_unread_containers(asset: Asset, diagnostics: Diagnostics) -> None:
    listed = arguments.items(asset.resource.arguments, (f"{path}:" for path in asset.type.containers))
    if not all(isinstance(container, Mapping) for container in listed):
        message = f"some containers of `{asset.resource.address}` cannot be read from these files"
        diagnostics.blind_spot(
            Code.UNKNOWN_VALUE, f"{message}; only its role and network are followed for them", asset.resource.span
        )


def _addressed(resource_index: ResourceIndex, asset: Asset, handed: Handed) -> Handed:
    """A variable with host names in place of workloads' unassigned addresses, and of its task's loopback address."""
    if handed.kind is not ValueKind.VARIABLE or handed.injected:
        return handed
    names = _host_names(resource_index, asset.root, handed.value)

    def listener(match: re.Match[str]) -> str:
        others = (other for other in resource_index.of(asset.resource) if other is not asset)
        return next(
            (hostname(other) for other in others if tasks.mapped_ports(other) & Ports.tcp(int(match[1]))), match[0]
        )

    pieces = (
        names.get(piece) or (_LOOPBACK.sub(listener, piece) if isinstance(piece, str) else piece)
        for piece in handed.value.pieces
    )
    return replace(handed, value=SymbolicString.of(*pieces, origins=handed.value.origins))


def _host_names(resource_index: ResourceIndex, root: tf.Root, value: SymbolicString) -> dict[Piece, str]:
    """The host names of the workloads that a value refers to, by the unknown address of each."""
    return {
        address.pieces[0]: hostname(other)
        for resource in root.referenced(value)
        for other in resource_index.of(resource)
        for attribute in other.type.addresses
        if (address := tf.text(resource.attribute(attribute))) and len(address.pieces) == 1
    }


def _service_names(resource_index: ResourceIndex, asset: Asset) -> Iterator[str]:
    """A container's names in Cloud Map and Service Connect, which lead to the containers that map a port."""
    if not tasks.mapped_ports(asset) and any(map(tasks.mapped_ports, resource_index.of(asset.resource))):
        return
    if not asset.container:
        return
    for root, service, _ in resource_index.users(asset.resource):
        aliases = arguments.items(service.arguments, ["service_connect_configuration.service.client_alias.dns_name"])
        yield from (name.lower() for name in map(tf.literal, aliases) if name)
        for entry in resource_index.at(
            root, service.arguments, ["service_registries.registry_arn"], "aws_service_discovery_service"
        ):
            paths = ["dns_config.namespace_id", "namespace_id"]
            for space in resource_index.at(
                entry.root, entry.resource.arguments, paths, "aws_service_discovery_private_dns_namespace"
            ):
                yield f"{tf.text(entry.resource.get('name'))}.{tf.text(space.resource.get('name'))}".lower()
