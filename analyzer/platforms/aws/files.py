"""Secrets in what Terraform writes for others to fetch: S3 objects, and the private halves of key pairs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import cache

from analyzer.model.edges import Access, Cause, Edge, Mechanism, Need
from analyzer.model.facts import terraform as tf
from analyzer.model.facts.terraform import Resource
from analyzer.model.inventory import ConfigValue, Inventory
from analyzer.model.nodes import SYNTHETIC, Kind, Node
from analyzer.model.ports import Ports
from analyzer.model.structs import replace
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
_PRIVATE_HALVES = ("private_key_pem", "private_key_openssh", "private_key_pem_pkcs8")

_Object = tuple[Node, Resource, SymbolicString]


def connect(resource_index: ResourceIndex, iam: Iam, inventory: Inventory) -> None:
    if objects := {
        each: found for each in resource_index.of_type("aws_s3_bucket") if (found := _objects(resource_index, each))
    }:
        _connect_objects(resource_index, iam, inventory, objects)
    if any(root.managed("aws_key_pair") for root in resource_index.roots):
        _connect_key_pairs(resource_index, inventory)


def _objects(resource_index: ResourceIndex, bucket: Asset) -> list[_Object]:
    """Those whose content has a secret in it, each with its ARN."""
    found = []
    for kind in ("aws_s3_object", "aws_s3_bucket_object"):
        for root, resource, _ in resource_index.naming(bucket.resource, kind, "bucket"):
            if any(origin.secret for origin in tf.origins(resource.arguments)):
                node = node_for(root, resource, Kind.MOUNT, "object")
                node.traits = frozenset({SYNTHETIC})
                found.append(
                    (node, resource, SymbolicString.of(bucket.full_name, "/", tf.text(resource.get("key")) or ""))
                )
    return found


def _connect_objects(
    resource_index: ResourceIndex, iam: Iam, inventory: Inventory, objects: dict[Asset, list[_Object]]
) -> None:
    by_arn = {arn.pieces: node for found in objects.values() for node, _, arn in found}
    for node, resource, _ in (each for found in objects.values() for each in found):
        for each in (
            each for path in ("content", "content_base64") for each in environment.files(resource.arguments, path)
        ):
            inventory.settings.append(
                ConfigValue(node, each.name, each.value, each.form, each.span, assumption=each.assumption)
            )
    for asset in resource_index.of_type(tasks.TASK):
        for value, span in arguments.placed_items(asset.container, ["environmentFiles.value"]):
            if file := by_arn.get((tf.text(value) or SymbolicString()).pieces):
                cause = Cause("environmentFiles", "its `environmentFiles`", span, "give the sandbox a file of its own")
                edge = Edge(
                    source=asset.node,
                    requires=Access.CONTROL,
                    target=file,
                    grants=Access.READ,
                    via=Mechanism.SECRET,
                    why=f"loads {file}",
                    span=span,
                    cause=cause,
                )
                inventory.graph.connect(replace(edge, assumes=value.assumption))

    def edges(node: Node, holding: Access) -> Iterator[Edge]:
        caller = iam.principal(node) if holding is Access.CONTROL else None
        if not caller:
            return
        read = {each.target for each in iam.data_edges(caller) if each.grants is Access.READ}
        for bucket, found in objects.items():
            for file, resource, arn in found if bucket.node in read else ():
                decision = iam.may(caller, _GET, bucket.resource, Target(bucket.full_name, bucket.account, (arn,)))
                decision = decision.provided(Answer.given(resource.assumption))
                yield from grants.edges(caller, decision, file, Access.READ, f"which may {_GET} on {file}")

    inventory.graph.attach(edges)


def _connect_key_pairs(resource_index: ResourceIndex, inventory: Inventory) -> None:
    """A machine has only the public half, so two that share a key pair get nothing from each other."""
    opens: defaultdict[Piece, list[Asset]] = defaultdict(list)
    for machine in (each for each in resource_index.all if each.type.machine):
        given = (
            each
            for root, it in resource_index.templates(machine)
            for each in resource_index.at(root, it.arguments, ["key_name"], "aws_key_pair")
        )
        for root, pair, _ in given:
            for key in root.referenced(pair.get("public_key"), "tls_private_key"):
                for half in filter(None, (tf.text(key.attribute(name)) for name in _PRIVATE_HALVES)):
                    opens[half.pieces[0]].append(machine)

    @cache
    def by_holder() -> dict[tuple[Node, Access], list[Edge]]:
        found: defaultdict[tuple[Node, Access], list[Edge]] = defaultdict(list)
        for setting in inventory.settings:
            holding = Access.READ if setting.holder.kind in (Kind.SECRET, Kind.MOUNT) else Access.CONTROL
            pieces = (*setting.value.pieces, *(piece for origin in setting.value.origins for piece in origin.value))
            for machine in dict.fromkeys(each.node for piece in pieces for each in opens.get(piece, ())):
                why = f"{'which holds' if holding is Access.READ else 'is handed'} the private key of {machine}"
                edge = Edge(
                    source=setting.holder,
                    requires=holding,
                    target=machine,
                    grants=Access.CREDENTIAL,
                    via=Mechanism.SECRET,
                    why=why,
                    span=setting.span,
                    cause=setting.cause,
                    assumes=setting.assumption,
                )
                login = replace(edge, grants=Access.CONTROL, needs=(Need(machine, Access.REACH, Ports.tcp(22)),))
                found[setting.holder, holding] += [edge, login]
        return found

    if opens:
        inventory.graph.attach(lambda node, holding: by_holder().get((node, holding), ()))
