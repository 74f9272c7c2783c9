"""Secrets in the S3 objects that Terraform writes for others to fetch."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from analyzer.model.edges import Access, Cause, Edge, Mechanism
from analyzer.model.facts import terraform as tf
from analyzer.model.facts.terraform import Resource
from analyzer.model.inventory import ConfigValue, Inventory
from analyzer.model.nodes import SYNTHETIC, Kind, Node
from analyzer.model.values import Piece, SymbolicString
from analyzer.platforms.aws import tasks
from analyzer.platforms.aws.iam import grants
from analyzer.platforms.aws.iam.answers import Answer
from analyzer.platforms.aws.iam.build import Iam
from analyzer.platforms.aws.iam.requests import Target
from analyzer.platforms.aws.resource_index import ResourceIndex
from analyzer.platforms.cloud import arguments, environment
from analyzer.platforms.cloud.assets import Asset, node_for

_GET = "s3:GetObject"


class _SecretObject(NamedTuple):
    node: Node
    resource: Resource
    arn: SymbolicString


def connect(resource_index: ResourceIndex, iam: Iam, inventory: Inventory) -> None:
    by_bucket = {
        bucket: objects
        for bucket in resource_index.of_type("aws_s3_bucket")
        if (objects := list(_secret_objects(resource_index, bucket)))
    }
    if not by_bucket:
        return
    files = [file for objects in by_bucket.values() for file in objects]
    for file in files:
        inventory.settings += _contents(file)
    by_arn = {file.arn.pieces: file.node for file in files}
    for container in resource_index.of_type(tasks.TASK):
        for edge in _environment_files(container, by_arn):
            inventory.graph.connect(edge)
    inventory.graph.attach(partial(_reads, iam, by_bucket))


def _secret_objects(resource_index: ResourceIndex, bucket: Asset) -> Iterator[_SecretObject]:
    for kind in ("aws_s3_object", "aws_s3_bucket_object"):
        for root, resource, _ in resource_index.naming(bucket.resource, kind, "bucket"):
            if any(origin.secret for origin in tf.origins(resource.arguments)):
                node = node_for(root, resource, Kind.MOUNT, "object")
                node.traits = frozenset({SYNTHETIC})
                arn = SymbolicString.of(bucket.full_name, "/", tf.text(resource.get("key")) or "")
                yield _SecretObject(node, resource, arn)


def _contents(file: _SecretObject) -> Iterator[ConfigValue]:
    for path in ("content", "content_base64"):
        for given in environment.files(file.resource.arguments, path):
            yield ConfigValue(file.node, given.name, given.value, given.kind, given.span, assumption=given.assumption)


def _environment_files(container: Asset, by_arn: dict[tuple[Piece, ...], Node]) -> Iterator[Edge]:
    """Edges to the objects from which ECS loads a container's variables."""
    for value, span in arguments.placed_items(container.container, ["environmentFiles.value"]):
        if file := by_arn.get((tf.text(value) or SymbolicString()).pieces):
            yield Edge(
                source=container.node,
                requires=Access.CONTROL,
                target=file,
                grants=Access.READ,
                via=Mechanism.SECRET,
                why=f"loads {file}",
                span=span,
                cause=Cause("environmentFiles", "its `environmentFiles`", span, "give the sandbox a file of its own"),
                assumes=value.assumption,
            )


def _reads(iam: Iam, by_bucket: dict[Asset, list[_SecretObject]], node: Node, held: Access) -> Iterator[Edge]:
    """Edges from a principal to the objects that it may fetch."""
    caller = iam.caller(node, held)
    if not caller:
        return
    readable = {edge.target for edge in iam.data_edges(caller) if edge.grants is Access.READ}
    for bucket, objects in by_bucket.items():
        if bucket.node not in readable:
            continue
        for file, resource, arn in objects:
            decision = iam.may(caller, _GET, bucket.resource, Target(bucket.full_name, bucket.account, (arn,)))
            decision = decision.provided(Answer.given(resource.assumption))
            yield from grants.edges(caller, decision, file, Access.READ, f"which may {_GET} on {file}")
