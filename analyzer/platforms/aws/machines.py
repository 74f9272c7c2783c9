"""What code gets from the machine under it: the metadata service, its neighbours in a task, and the host itself."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from analyzer.catalog import Catalog
from analyzer.catalog.host import Host
from analyzer.model.assumptions import Assumption, all_of, assume, if_maybe
from analyzer.model.edges import THROUGH_HOST, Access, Cause, Edge, Mechanism
from analyzer.model.facts import terraform as tf
from analyzer.model.graph import GraphBuilder
from analyzer.model.inventory import Inventory
from analyzer.model.nodes import SYNTHETIC, Kind, Node
from analyzer.model.ports import ALL_PORTS, Ports
from analyzer.model.spans import Span
from analyzer.model.values import Tristate
from analyzer.platforms.aws import metadata, tasks
from analyzer.platforms.aws.resource_index import ResourceIndex
from analyzer.platforms.cloud import arguments
from analyzer.platforms.cloud.assets import Asset

_HTTP = Ports.tcp(80)
_BLOCKS_METADATA = "ECS_AWSVPC_BLOCK_IMDS=true"
_SHARED_TASK = (
    "the containers of a task have one role and one set of security groups, so what you take from one you take from "
    "all. Run the sandbox as a task of its own"
)
_ADVICE = {
    None: 'set `http_endpoint = "disabled"`, or run the sandbox in a container behind a hop limit of 1',
    "bridge": 'set `http_tokens = "required"` and `http_put_response_hop_limit = 1` on the cluster\'s machines',
    "awsvpc": f"set `{_BLOCKS_METADATA}` on the cluster's machines",
    "host": "take the task off the host's network",
}


def connect(resource_index: ResourceIndex, inventory: Inventory, catalog: Catalog) -> None:
    graph = inventory.graph
    pools: defaultdict[tuple[tf.Root, str], list[Asset]] = defaultdict(list)
    for asset in resource_index.all:
        for machine, assumption in _machines_under(resource_index, asset):
            _connect_metadata(resource_index, graph, asset, machine=machine, assumption=assumption)
        for name in _pools_of(resource_index, asset):
            pools[asset.root, name].append(asset)
    for (root, name), containers in pools.items():
        host = graph.reserve(f"terraform/{root.scope}/{name}/host", "host", Kind.HOST, "the ECS host")
        _connect_host(resource_index, graph, host, containers, catalog)
    for resource in dict.fromkeys(asset.resource for asset in resource_index.of_type(tasks.TASK)):
        containers = resource_index.of(resource)
        _connect_neighbours(resource_index, graph, containers)
        inventory.inseparable.append(([container.node for container in containers], _SHARED_TASK))


def _machines_under(resource_index: ResourceIndex, asset: Asset) -> Sequence[tuple[Asset | None, Assumption | None]]:
    """The machines that an asset is or may run on, with what each assumes. None stands for an undeclared one."""
    if asset.type.machine:
        return [(asset, None)]
    if not tasks.on_machines(resource_index, asset):
        return []
    return resource_index.hosts(asset) or [(None, assume("its machine, which is not in these files, allows it"))]


def _pools_of(resource_index: ResourceIndex, asset: Asset) -> list[str]:
    """The names of the pools of ECS machines that a container may run on: its clusters', or else its task's."""
    if not tasks.on_machines(resource_index, asset):
        return []
    return [cluster.resource.address for cluster in tasks.clusters(resource_index, asset)] or [asset.resource.address]


def _connect_metadata(
    resource_index: ResourceIndex,
    graph: GraphBuilder,
    asset: Asset,
    machine: Asset | None,
    assumption: Assumption | None,
) -> None:
    mode = tasks.network_mode(asset)
    options = metadata.options(resource_index, machine) if machine else None
    served = metadata.route(options, extra_hop=mode == "bridge")
    blocked = mode == "awsvpc" and machine and any(_BLOCKS_METADATA in script for script in tasks.scripts(machine))
    if served is Tristate.NO or mode == "none" or blocked:
        return
    resource = (machine or asset).resource
    span = arguments.line(resource.arguments, "metadata_options") or resource.span
    cause = Cause("metadata", "its machine's metadata options", span, _ADVICE.get(mode, _ADVICE[None]))
    assumed = all_of(assumption, if_maybe(served, "metadata options that are not known allow it"))
    why = "runs on a machine whose metadata service answers it"
    graph.connect(
        Edge(
            source=asset.node,
            requires=Access.CONTROL,
            target=graph.metadata,
            grants=Access.REACH,
            via=Mechanism.NETWORK,
            why=why,
            span=span,
            cause=cause,
            assumes=assumed,
            ports=_HTTP,
        )
    )


def _connect_neighbours(resource_index: ResourceIndex, graph: GraphBuilder, containers: list[Asset]) -> None:
    """Connects the containers of a task, which share a loopback address or a bridge whatever their groups say."""
    first = containers[0]
    if len(containers) < 2 or tasks.network_mode(first) == "none":
        return
    hub = Node(f"{first.node.id}/loopback", Kind.NETWORK, ("loopback",), "network", traits=frozenset({SYNTHETIC}))
    for asset in containers:
        node, span = asset.node, asset.definition.span
        cause = Cause("task", "the task that they share", span, "run the sandbox as a task of its own")
        why = f"shares the network of task `{asset.resource.address}`"
        graph.connect(
            Edge(
                source=node,
                requires=Access.CONTROL,
                target=hub,
                grants=Access.REACH,
                via=Mechanism.NETWORK,
                why=why,
                span=span,
                cause=cause,
            )
        )
        if not tasks.is_preparatory(resource_index, asset):
            why, ports = f"where {node} listens", tasks.mapped_ports(asset) or ALL_PORTS
            graph.connect(
                Edge(
                    source=hub,
                    requires=Access.REACH,
                    target=node,
                    grants=Access.REACH,
                    via=Mechanism.NETWORK,
                    why=why,
                    span=span,
                    assumes=asset.assumption,
                    ports=ports,
                )
            )


def _connect_host(
    resource_index: ResourceIndex, graph: GraphBuilder, host: Node, containers: list[Asset], catalog: Catalog
) -> None:
    host.deployment = containers[0].root.deployment
    machines = dict.fromkeys(machine for asset in containers for machine, _ in resource_index.hosts(asset))
    for asset in (*containers, *machines):
        why = f"which {'runs' if asset in containers else 'is'} {asset.node}"
        span = asset.node.span or asset.resource.span
        graph.connect(
            Edge(
                source=host,
                requires=Access.CONTROL,
                target=asset.node,
                grants=Access.CONTROL,
                via=Mechanism.ESCAPE,
                why=why,
                span=span,
                traits=THROUGH_HOST,
            )
        )
    for asset in containers:
        for option, why, span, assumption in _escapes(asset, catalog.view(Host)):
            cause = Cause(option, f"`{option}`", span, f"remove `{option}` from the sandbox, or run it on Fargate")
            graph.connect(
                Edge(
                    source=asset.node,
                    requires=Access.CONTROL,
                    target=host,
                    grants=Access.CONTROL,
                    via=Mechanism.ESCAPE,
                    why=why,
                    span=span,
                    cause=cause,
                    assumes=assumption,
                )
            )


class _Escape(NamedTuple):
    """A way from a container to its host. `option` is what the user is told to remove."""

    option: str
    why: str
    span: Span
    assumption: Assumption | None


def _escapes(asset: Asset, host: Host) -> Iterator[_Escape]:
    for value, span in arguments.placed_items(asset.container, ["privileged"]):
        if (truth := tf.truth(value)) is not Tristate.NO:
            yield _Escape("privileged", "is privileged", span, if_maybe(truth, "`privileged` is true"))
    for value, span in arguments.placed_items(asset.container, ["linuxParameters.capabilities.add"]):
        if capability := host.capability(tf.literal(value) or ""):
            yield _Escape(capability.name, f"has the capability {capability.name}", span, capability.assumes)
    for mount, volume in tasks.mounts(asset):
        path = tf.literal(tf.get(volume, "host_path"))
        if path and _gives_host(host, path, writable=tf.truth(tf.get(mount, "readOnly")) is not Tristate.YES):
            yield _Escape(path, f"mounts `{path}` of its host", mount.span, mount.assumption)


def _gives_host(host: Host, path: str, writable: bool) -> bool:
    return host.holds_engine_socket(path) or host.read_exposes_host(path) or (writable and host.write_controls(path))
