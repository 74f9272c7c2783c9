"""The S3 objects and the package repositories from which compute takes its code."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from analyzer.catalog import Catalog
from analyzer.catalog.supply import InstalledByGrant, S3Object, SupplyTable
from analyzer.model.assumptions import Assumption, all_of, assume, if_maybe
from analyzer.model.edges import Access, Edge
from analyzer.model.facts import terraform as tf
from analyzer.model.facts.terraform import Resource
from analyzer.model.inventory import Inventory
from analyzer.model.nodes import SYNTHETIC, Kind, Node
from analyzer.model.patterns import has_wildcard
from analyzer.model.spans import Span
from analyzer.model.supply import supplied
from analyzer.model.tree import Tree
from analyzer.model.values import SymbolicString, Tristate
from analyzer.platforms.aws.iam import grants
from analyzer.platforms.aws.iam.answers import Answer
from analyzer.platforms.aws.iam.build import Iam
from analyzer.platforms.aws.iam.evaluator import Grant, mentions
from analyzer.platforms.aws.iam.requests import Target
from analyzer.platforms.aws.resource_index import ResourceIndex
from analyzer.platforms.cloud import arguments
from analyzer.platforms.cloud.assets import Asset

_PUT = "s3:PutObject"


class _CodeObject(NamedTuple):
    """An object, or a folder of them, that compute runs. With no `bucket`, that is not declared."""

    node: Node
    bucket: Resource | None
    target: Target
    assumption: Assumption | None


class _Location(NamedTuple):
    """An object as the arguments of compute give it."""

    bucket: SymbolicString
    key: SymbolicString
    span: Span
    assumption: Assumption | None


def connect(resource_index: ResourceIndex, iam: Iam, inventory: Inventory, catalog: Catalog) -> None:
    table, graph = catalog.read(SupplyTable), inventory.graph
    by_bucket: defaultdict[Node | None, list[_CodeObject]] = defaultdict(list)
    for row in table.objects:
        for asset in resource_index.of_type(*row.types):
            for bucket, key, span, assumption in _locations(resource_index, asset, row):
                for code in _objects(resource_index, asset, bucket, key, is_prefix=row.prefix):
                    by_bucket[resource_index.of(code.bucket)[0].node if code.bucket else None].append(code)
                    graph.connect(supplied(code.node, asset.node, row.what, span, all_of(assumption, row.assuming)))
    if by_bucket:
        graph.attach(partial(_writes, iam, by_bucket))
    for edge in _installs(resource_index, iam, table.installed_by_grant):
        graph.connect(edge)


def _writes(iam: Iam, by_bucket: dict[Node | None, list[_CodeObject]], node: Node, held: Access) -> Iterator[Edge]:
    """Edges from a principal to the objects that it may replace. Those under None are in undeclared buckets."""
    caller = iam.caller(node, held)
    if not caller or caller.kind == "admin":
        return
    written = dict.fromkeys(edge.target for edge in iam.data_edges(caller) if edge.grants is Access.WRITE)
    buckets = [*written, None] if mentions(caller.policies, _PUT) else written
    for bucket in buckets:
        for code in by_bucket.get(bucket, ()):
            decision = iam.may(caller, _PUT, code.bucket, code.target).provided(Answer.given(code.assumption))
            yield from grants.edges(caller, decision, code.node, Access.WRITE, f"which may {_PUT} on {code.node}")


def _installs(resource_index: ResourceIndex, iam: Iam, row: InstalledByGrant) -> Iterator[Edge]:
    """Edges from package repositories to the compute whose role is granted them, whatever its script says."""
    stores = resource_index.of_type(*row.types)
    if not stores:
        return
    for use in resource_index.role_uses:
        for role, assumption in iam.directory.named(use.root, use.compute.resource, use.role, "role"):
            if not mentions(role.policies, row.action):
                continue
            for store in stores:
                for grant in iam.evaluator.decide(role, row.action, Target(store.full_name, store.account)).grants:
                    if not grant.policy.aws_managed and not grant.statement.opaque:
                        assumed = all_of(assumption, _installing(grant), grant.answer.assumption)
                        yield supplied(store.node, use.compute.node, row.what, grant.statement.span, assumed)


def _installing(grant: Grant) -> Assumption | None:
    """What must be assumed for a grant to be in use: nothing, if it names its repository."""
    is_named = grant.pattern and not has_wildcard(grant.pattern)
    return None if is_named else assume("it installs from there, as its role may")


def _locations(resource_index: ResourceIndex, asset: Asset, row: S3Object) -> Iterator[_Location]:
    """The objects of which an asset runs whatever version was written last."""
    for block in _blocks(resource_index, asset, row):
        tests = {f"its `{key}` is `{value}`": _has_value(block, key, value) for key, value in row.when.items()}
        versions = arguments.items(block if row.through else asset.definition, row.pinned)
        if Tristate.NO in tests.values() or not all(_is_latest(asset, version) for version in versions):
            continue
        assumption = all_of(*(if_maybe(truth, words) for words, truth in tests.items()))
        for value, span in arguments.placed_items(block, row.paths):
            if parts := _bucket_and_key(block, value, row):
                yield _Location(parts[0], parts[1], span, all_of(value.assumption, assumption))


def _blocks(resource_index: ResourceIndex, asset: Asset, row: S3Object) -> list[Tree]:
    """The blocks at which the paths of a row start."""
    if row.through:
        named = resource_index.at(asset.root, asset.definition, row.through.paths, row.through.type)
        return [match.resource.arguments for match in named]
    return [*arguments.blocks(asset.definition, row.block)] if row.block else [asset.definition]


def _has_value(block: Tree, key: str, value: str) -> Tristate:
    return (tf.text(tf.get(block, key)) or SymbolicString()).equals(SymbolicString.of(value))


def _bucket_and_key(block: Tree, value: Tree, row: S3Object) -> tuple[SymbolicString, ...] | None:
    text = tf.text(value) or SymbolicString()
    if row.key:
        key = next(iter(arguments.items(block, [row.key])), None)
        return text, tf.text(key) or SymbolicString()
    return text.match(row.pattern) if row.pattern else None


def _is_latest(user: Asset, version: Tree) -> bool:
    """Whether a version is whatever was written last, as one that a data source looks up is."""
    sources = user.root.referenced(version, "aws_s3_object", "aws_s3_bucket_object")
    return any(source.is_data and not source.get("version_id") for source in sources)


def _objects(
    resource_index: ResourceIndex, user: Asset, bucket: SymbolicString, key: SymbolicString, is_prefix: bool
) -> Iterator[_CodeObject]:
    """The object with this key in each bucket that may be meant. In a folder, any object will do."""
    is_folder = str(key)[-1:] in ("", "/")
    key = SymbolicString.of(key, "/") if is_prefix and not is_folder else key
    is_hidden = any(origin.secret for origin in bucket.origins | key.origins)
    for resource, arn, name, assumption in _buckets(resource_index, user, bucket):
        shown = name if is_hidden else f"{bucket}/{key}"
        node = Node(f"{user.node.id}/object/{shown}", Kind.STORE, (shown,), "object", traits=frozenset({SYNTHETIC}))
        node.deployment = user.node.deployment
        target = Target(arn, user.account, (SymbolicString.of(arn, "/", key),), open_ended=is_prefix or is_folder)
        yield _CodeObject(node, resource, target, assumption)


def _buckets(
    resource_index: ResourceIndex, user: Asset, bucket: SymbolicString
) -> list[tuple[Resource | None, SymbolicString, str, Assumption | None]]:
    """The buckets that a name may mean: the resource, its ARN, a name that holds no secret, and what is assumed."""
    declared = resource_index.named(user.root, SymbolicString(bucket.pieces), "aws_s3_bucket")
    declared = declared or resource_index.named(user.root, bucket, "aws_s3_bucket")
    if declared:
        return [(asset.resource, asset.full_name, asset.node.name, assumption) for asset, assumption in declared]
    partition = user.resource.provider.settings.get("partition", SymbolicString.of("aws"))
    return [(None, SymbolicString.of("arn:", partition, ":s3:::", bucket), user.node.name, None)]
