"""Load balancers, database proxies and PrivateLink endpoints: where each takes connections and sends them on to."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct

from analyzer.model.assumptions import Assumption, all_of
from analyzer.model.facts import terraform as tf
from analyzer.model.facts.terraform import Resource
from analyzer.model.ports import ALL_PORTS, LAST_PORT, Ports
from analyzer.model.spans import Span
from analyzer.model.tree import Tree
from analyzer.platforms.cloud import arguments, stores
from analyzer.platforms.cloud.assets import Asset, Assets
from analyzer.platforms.cloud.lookup import Match

BALANCERS = ("aws_lb", "aws_alb")
_MACHINES = ("aws_launch_template", "aws_launch_configuration")
_TARGET_GROUPS = ("aws_lb_target_group", "aws_alb_target_group")
_FORWARDS = (
    "default_action.target_group_arn",
    "default_action.forward.target_group.arn",
    "action.target_group_arn",
    "action.forward.target_group.arn",
)


class Forward(Struct, frozen=True):
    """What arrives on `listens` goes to `target` on `ports`. An invocation has no ports, and needs no route."""

    listens: Ports
    target: Asset
    ports: Ports | None
    span: Span
    assumption: Assumption | None = None


class _GroupTarget(NamedTuple):
    """What a target group sends to. With no `port`, that of the group counts."""

    target: Asset
    port: Tree | None
    assumption: Assumption | None


def listening(assets: Assets, relay: Asset) -> Ports:
    """Where a relay takes connections, whether or not its targets are in these files."""
    if relay.resource.type in BALANCERS:
        listened = [_port(listener.resource.get("port")) for listener in _listeners(assets, relay)]
    elif relay.resource.type == "aws_elb":
        listened = [_port(port) for port in arguments.items(relay.resource.arguments, ["listener.lb_port"])]
    else:
        listened = [forward.listens for forward in forwards(assets, relay)]
    return Ports.of(port_range for ports in listened for port_range in ports.ranges)


def forwards(assets: Assets, relay: Asset) -> Iterator[Forward]:
    if relay.resource.type in BALANCERS:
        yield from _balanced(assets, relay)
    elif relay.resource.type == "aws_elb":
        yield from _classic(assets, relay)
    elif relay.resource.type == "aws_db_proxy":
        for root, target, assumption in assets.naming(relay.resource, "aws_db_proxy_target", "db_proxy_name"):
            for value in arguments.items(target.arguments, ["db_instance_identifier", "db_cluster_identifier"]):
                for store, assumed in assets.named(root, value, "aws_db_instance", "aws_rds_cluster"):
                    ports = stores.ports(assets, store) or ALL_PORTS
                    yield Forward(ports, store, ports, target.span, all_of(assumption, assumed))


def offered(assets: Assets, root: tf.Root, endpoint: Resource) -> Iterator[Asset]:
    """The load balancers behind the service that an interface endpoint connects to."""
    for service in root.referenced(endpoint.get("service_name"), "aws_vpc_endpoint_service"):
        for value in arguments.items(service.arguments, ["network_load_balancer_arns"]):
            yield from (balancer for balancer, _ in assets.named(root, value, *BALANCERS))


def _listeners(assets: Assets, balancer: Asset) -> list[Match]:
    return [
        listener
        for kind in BALANCERS
        for listener in assets.naming(balancer.resource, f"{kind}_listener", "load_balancer_arn")
    ]


def _balanced(assets: Assets, balancer: Asset) -> Iterator[Forward]:
    for listener in _listeners(assets, balancer):
        listens = _port(listener.resource.get("port"))
        rules = [
            rule
            for kind in BALANCERS
            for rule in assets.naming(listener.resource, f"{kind}_listener_rule", "listener_arn")
        ]
        for root, rule, assumption in (listener, *rules):
            for group in assets.at(root, rule.arguments, _FORWARDS, *_TARGET_GROUPS):
                for target, port, assumed in _targets(assets, group.resource):
                    is_invoked = target.resource.type == "aws_lambda_function"
                    ports = None if is_invoked else _port(port or group.resource.get("port"))
                    yield Forward(listens, target, ports, rule.span, all_of(assumption, group.assumption, assumed))


def _targets(assets: Assets, group: Resource) -> Iterator[_GroupTarget]:
    yield from _attached(assets, group)
    yield from _containers(assets, group)
    yield from _scaled(assets, group)


def _attached(assets: Assets, group: Resource) -> Iterator[_GroupTarget]:
    types = ("aws_instance", "aws_lambda_function", *BALANCERS)
    for kind in _TARGET_GROUPS:
        for root, attachment, assumption in assets.naming(group, f"{kind}_attachment", "target_group_arn"):
            for target, assumed in assets.named(root, attachment.get("target_id"), *types):
                yield _GroupTarget(target, attachment.get("port"), all_of(assumption, assumed))


def _containers(assets: Assets, group: Resource) -> Iterator[_GroupTarget]:
    for root, service, assumption in assets.naming(group, "aws_ecs_service", "load_balancer.target_group_arn"):
        for block in arguments.blocks(service.arguments, "load_balancer"):
            if any(match.resource is group for match in assets.at(root, block, ["target_group_arn"], group.type)):
                for container, _ in assets.named(root, service.get("task_definition"), "aws_ecs_task_definition"):
                    if tf.literal(tf.get(block, "container_name")) in (container.container_name, None):
                        yield _GroupTarget(container, tf.get(block, "container_port"), assumption)


def _scaled(assets: Assets, group: Resource) -> Iterator[_GroupTarget]:
    scalers = list(assets.naming(group, "aws_autoscaling_group", "target_group_arns", "traffic_source.identifier"))
    attachments = assets.naming(group, "aws_autoscaling_attachment", "lb_target_group_arn", "alb_target_group_arn")
    for root, attachment, _ in attachments:
        scalers += assets.at(root, attachment.arguments, ["autoscaling_group_name"], "aws_autoscaling_group")
    return (
        _GroupTarget(machine, None, scaler.assumption) for scaler in scalers for machine in machines(assets, scaler)
    )


def _classic(assets: Assets, balancer: Asset) -> Iterator[Forward]:
    resource = balancer.resource
    targets = [target for target, _ in assets.named(balancer.root, resource.get("instances"), "aws_instance")]
    for root, attachment, _ in assets.naming(resource, "aws_elb_attachment", "elb"):
        targets += [target for target, _ in assets.named(root, attachment.get("instance"), "aws_instance")]
    for group in assets.naming(resource, "aws_autoscaling_group", "load_balancers"):
        targets += machines(assets, group)
    for listener in arguments.blocks(resource.arguments, "listener"):
        listens, ports = (_port(tf.get(listener, key)) for key in ("lb_port", "instance_port"))
        yield from (Forward(listens, target, ports, listener.span, listener.assumption) for target in targets)


def machines(assets: Assets, group: Match) -> list[Asset]:
    """The templates that an autoscaling group launches."""
    paths = [path for row in assets.table.users if row.type == group.resource.type for path in row.paths]
    return [
        asset
        for template in assets.at(group.root, group.resource.arguments, paths, *_MACHINES)
        for asset in assets.of(template.resource)
    ]


def _port(value: Tree | None) -> Ports:
    number = tf.integer(value)
    return Ports.tcp(number) if number else Ports.of([("tcp", 1, LAST_PORT)])
