"""ECS tasks: their network mode, the ports of their containers, and the machines that they run on."""

from __future__ import annotations

import re
from collections.abc import Iterator

from analyzer.catalog import image_name
from analyzer.catalog.secrets import decoded
from analyzer.model.assumptions import assume
from analyzer.model.edges import Cause
from analyzer.model.facts import terraform as tf
from analyzer.model.graph import GraphBuilder
from analyzer.model.nodes import Basis, Zone
from analyzer.model.ports import ALL_PORTS, Ports
from analyzer.model.tree import Tree
from analyzer.platforms.aws.network import relays
from analyzer.platforms.cloud import arguments, environment
from analyzer.platforms.cloud.assets import Asset, Assets
from analyzer.platforms.cloud.lookup import Match, cloud_names
from analyzer.platforms.cloud.network.flows import CLOSED, OPEN, Flow

TASK = "aws_ecs_task_definition"
_CLUSTER = "aws_ecs_cluster"
_PROVIDERS = "aws_ecs_cluster_capacity_providers"


def network_mode(asset: Asset) -> str | None:
    """The network mode of a task, or None for what is no task. An unknown one is taken to be Fargate's `awsvpc`."""
    if asset.resource.type != TASK:
        return None
    mode = asset.resource.get("network_mode")
    return "bridge" if mode is None and not _fits(asset, "FARGATE") else tf.literal(mode) or "awsvpc"


def _fits(asset: Asset, launch_type: str) -> bool:
    return launch_type in map(tf.literal, tf.elements(asset.resource.get("requires_compatibilities")))


def on_machines(assets: Assets, asset: Asset) -> bool:
    """Whether a task runs on EC2 instances, as opposed to Fargate."""
    if network_mode(asset) != "awsvpc":
        return asset.resource.type == TASK
    services = [user.resource for user in assets.users(asset.resource)]
    said = [
        tf.literal(value)
        for service in services
        for value in arguments.items(service.arguments, ["launch_type", "capacity_provider_strategy.capacity_provider"])
    ]
    if said and all(said):
        return any(not str(launch).startswith("FARGATE") for launch in said)
    return not _fits(asset, "FARGATE") and (_fits(asset, "EC2") or bool(services))


def mapped_ports(asset: Asset, key: str = "containerPort") -> Ports:
    ranges = []
    for mapping in arguments.items(asset.container, ["portMappings"]):
        port = tf.integer(tf.get(mapping, key))
        protocol = "udp" if tf.literal(tf.get(mapping, "protocol")) == "udp" else "tcp"
        ranges += (
            [(protocol, port, port)]
            if port
            else [port_range for port_range in ALL_PORTS.ranges if port_range[0] == protocol]
        )
    return Ports.of(ranges)


def listens(assets: Assets, asset: Asset) -> Flow:
    """Where a container takes connections. A bridge passes only mapped ports; elsewhere they are just a hint."""
    if network_mode(asset) == "bridge":
        return Flow.through(ports=mapped_ports(asset, "hostPort"))
    if ports := mapped_ports(asset):
        return Flow.through(ports=ports)
    if any(map(mapped_ports, assets.of(asset.resource))) or is_preparatory(assets, asset):
        return CLOSED
    return OPEN.assuming(assume(f"{asset.node} listens, though it maps no port"))


def is_preparatory(assets: Assets, asset: Asset) -> bool:
    """Whether a container only prepares for the others: they wait for its end, or it is an inessential shell."""
    waits = (wait for other in assets.of(asset.resource) for wait in arguments.blocks(other.container, "dependsOn"))
    for wait in waits:
        if tf.literal(tf.get(wait, "containerName")) == asset.container_name:
            return tf.literal(tf.get(wait, "condition")) in ("SUCCESS", "COMPLETE")
    is_shell = image_name(str(tf.text(tf.get(asset.container, "image")) or "")) in assets.table.shell_images
    return is_shell and tf.literal(tf.get(asset.container, "essential")) == "false" and not mapped_ports(asset)


def shared_with_application(assets: Assets, graph: GraphBuilder, asset: Asset) -> Cause | None:
    """The task as a cause, if a sandbox shares it with the application that it works for.

    The sandbox then has the role and the groups that the application needs, so only parting the two helps.
    """
    if asset.node.zone is not Zone.SANDBOX:
        return None
    for other in assets.of(asset.resource):
        zoning = other.node.zoning
        is_production = zoning and zoning.zone is Zone.PRODUCTION and zoning.basis is not Basis.INFERRED
        if is_production or (other.node.zone is not Zone.SANDBOX and (other.node, asset.node) in graph.callers):
            advice = "run the sandbox as a task of its own, with a role and security groups of its own"
            return Cause(
                "task", f"the task that it shares with `{other.container_name}`", asset.definition.span, advice
            )
    return None


def clusters(assets: Assets, asset: Asset) -> list[Match]:
    """The clusters that a task's services name or, if it has no service, all in its root."""
    users = assets.users(asset.resource)
    if not users:
        declared = asset.root.managed(_CLUSTER)
        return [
            Match(asset.root, cluster, assume(f"it is run in `{cluster.address}`") if declared[1:] else None)
            for cluster in declared
        ]
    paths = ["cluster", "arn", "target.arn"]
    return [cluster for user in users for cluster in assets.at(user.root, user.resource.arguments, paths, _CLUSTER)]


def cluster_machines(assets: Assets, cluster: Match) -> list[Asset]:
    """The machines of a cluster's capacity providers, and those whose start-up script joins it."""
    provided = [machine for group in _scaling_groups(assets, cluster) for machine in relays.machines(assets, group)]
    others = assets.of_type("aws_instance", "aws_launch_template", "aws_launch_configuration")
    joining = [machine for machine in others if machine.root is cluster.root and _joins(machine, cluster.resource)]
    return list(dict.fromkeys(provided + joining))


def _scaling_groups(assets: Assets, cluster: Match) -> Iterator[Match]:
    """The autoscaling groups of the capacity providers that a cluster or its services name."""
    listers = [
        cluster,
        *assets.naming(cluster.resource, _PROVIDERS, "cluster_name"),
        *assets.naming(cluster.resource, "aws_ecs_service", "cluster"),
    ]
    to_provider = ["capacity_providers", "capacity_provider_strategy.capacity_provider"]
    to_group = ["auto_scaling_group_provider.auto_scaling_group_arn"]
    for root, lister, _ in listers:
        for provider in assets.at(root, lister.arguments, to_provider, "aws_ecs_capacity_provider"):
            yield from assets.at(provider.root, provider.resource.arguments, to_group, "aws_autoscaling_group")


def _joins(machine: Asset, cluster: tf.Resource) -> bool:
    """Whether a machine's start-up script refers to the cluster, or sets `ECS_CLUSTER` to its name."""
    given = arguments.first(machine.resource.arguments, machine.type.files)
    if cluster in machine.root.referenced(given, _CLUSTER):
        return True
    names = "|".join(map(re.escape, cloud_names(cluster))) or "(?!)"
    return any(re.search(rf"ECS_CLUSTER=[\"']?(?:{names})(?![\w-])", script) for script in scripts(machine))


def scripts(machine: Asset) -> Iterator[str]:
    for path in machine.type.files:
        for file in environment.files(machine.resource.arguments, path):
            yield from (str(file.value), *decoded(str(file.value)))


def mounts(asset: Asset) -> Iterator[tuple[Tree, Tree]]:
    """Each mount point of a container, with the task's volume that it names."""
    for mount in arguments.blocks(asset.container, "mountPoints"):
        for volume in arguments.blocks(asset.resource.arguments, "volume"):
            if tf.text(tf.get(volume, "name")) == tf.text(tf.get(mount, "sourceVolume")):
                yield mount, volume
