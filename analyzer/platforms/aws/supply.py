"""The S3 objects that compute takes its code from, and the roles that trust a CI service's tokens."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from analyzer.catalog import Catalog
from analyzer.model.assumptions import Assumption, all_of, assume, if_maybe
from analyzer.model.edges import Access, Edge
from analyzer.model.facts import terraform as tf
from analyzer.model.facts.terraform import Resource
from analyzer.model.inventory import Inventory
from analyzer.model.nodes import SYNTHETIC, Kind, Node
from analyzer.model.patterns import has_wildcard
from analyzer.model.spans import Span
from analyzer.model.structs import replace
from analyzer.model.supply import WIDE_SUBJECT, Federation, supplied
from analyzer.model.tree import Tree
from analyzer.model.values import SymbolicString, Tristate
from analyzer.platforms.aws import amis, images
from analyzer.platforms.aws.iam import grants
from analyzer.platforms.aws.iam.answers import Answer
from analyzer.platforms.aws.iam.build import Iam
from analyzer.platforms.aws.iam.evaluator import mentions
from analyzer.platforms.aws.iam.policies import Statement
from analyzer.platforms.aws.iam.requests import Principal, Target
from analyzer.platforms.aws.resource_index import ResourceIndex
from analyzer.platforms.cloud import arguments, federation, references
from analyzer.platforms.cloud.assets import Asset

Row = dict[str, Any]

_PUT = "s3:PutObject"
_WEB_IDENTITY = "sts:AssumeRoleWithWebIdentity"


class _Object(NamedTuple):
    """With no `bucket`, that is not declared."""

    node: Node
    bucket: Resource | None
    target: Target
    assumption: Assumption | None


def connect(resource_index: ResourceIndex, iam: Iam, inventory: Inventory, catalog: Catalog) -> None:
    objects: dict[Node | None, list[_Object]] = {}
    for row in catalog.table("supply")["objects"]:
        for asset in resource_index.of_type(*row["types"]):
            for bucket, key, span, assumption in _places(resource_index, asset, row):
                for each in _objects(resource_index, asset, bucket, key, bool(row.get("prefix"))):
                    objects.setdefault(resource_index.of(each.bucket)[0].node if each.bucket else None, []).append(each)
                    assumed = all_of(assumption, assume(row.get("assuming")))
                    inventory.graph.connect(supplied(each.node, asset.node, row["what"], span, assumed))

    def edges(node: Node, holding: Access) -> Iterator[Edge]:
        caller = iam.principal(node) if holding is Access.CONTROL else None
        if caller and caller.kind != "admin":
            written = dict.fromkeys(each.target for each in iam.data_edges(caller) if each.grants is Access.WRITE)
            buckets = [*written, None] if mentions(caller.policies, _PUT) else written
            for each in (each for bucket in buckets for each in objects.get(bucket, ())):
                decision = iam.may(caller, _PUT, each.bucket, each.target).provided(Answer.given(each.assumption))
                yield from grants.edges(caller, decision, each.node, Access.WRITE, f"which may {_PUT} on {each.node}")

    if objects:
        inventory.graph.attach(edges)
    for edge in _installs(resource_index, iam, catalog.table("supply")["installed_by_grant"]):
        inventory.graph.connect(edge)
    images.connect(resource_index, iam, inventory, catalog)
    amis.connect(resource_index, iam, inventory.graph, catalog.table("supply")["machine_images"])
    for role in iam.directory.of_kind("role"):
        for policy in role.trust or ():
            for statement, answer in policy.covering(_WEB_IDENTITY):
                inventory.supply.federations += _federations(iam, role, statement, answer.assumption, catalog)


def _installs(resource_index: ResourceIndex, iam: Iam, row: Row) -> Iterator[Edge]:
    """Compute whose role is granted a package repository by name installs from it, whatever its script says."""
    stores = resource_index.of_type(*row["types"])
    for use in resource_index.role_uses if stores else ():
        for role, assumption in iam.directory.named(use.root, use.compute.resource, use.role, "role"):
            for store in stores if mentions(role.policies, row["action"]) else ():
                for grant in iam.evaluator.decide(role, row["action"], Target(store.full_name, store.account)).grants:
                    is_named = grant.pattern and not has_wildcard(grant.pattern)
                    installing = all_of(
                        assumption, None if is_named else assume("it installs from there, as its role may")
                    )
                    assumed = all_of(installing, grant.answer.assumption)
                    if not grant.policy.aws_managed and not grant.statement.opaque:
                        yield supplied(store.node, use.compute.node, row["what"], grant.statement.span, assumed)


def _places(
    resource_index: ResourceIndex, asset: Asset, row: Row
) -> Iterator[tuple[SymbolicString, SymbolicString, Span, Assumption | None]]:
    blocks: list[Tree] = [*arguments.blocks(asset.definition, row["block"])] if "block" in row else [asset.definition]
    if through := row.get("through"):
        blocks = [
            each.resource.arguments
            for each in resource_index.at(asset.root, asset.definition, through["paths"], through["type"])
        ]
    for block in blocks:
        tests = {
            f"its `{key}` is `{value}`": (tf.text(tf.get(block, key)) or SymbolicString()).equals(
                SymbolicString.of(value)
            )
            for key, value in row.get("when", {}).items()
        }
        assumption = all_of(*(if_maybe(truth, words) for words, truth in tests.items()))
        pins = arguments.items(block if through else asset.definition, row.get("pinned", ()))
        if Tristate.NO in tests.values() or any(not _is_latest(asset, each) for each in pins):
            continue
        for value, span in arguments.placed_items(block, row["paths"]):
            text = tf.text(value) or SymbolicString()
            if "key" in row:
                key = next(iter(arguments.items(block, [row["key"]])), None)
                yield text, tf.text(key) or SymbolicString(), span, all_of(value.assumption, assumption)
            elif found := text.match(row["pattern"]):
                yield found[0], found[1], span, all_of(value.assumption, assumption)


def _is_latest(user: Asset, version: Tree) -> bool:
    """A version that a data source looks up is whatever was written last."""
    sources = user.root.referenced(version, "aws_s3_object", "aws_s3_bucket_object")
    return any(each.is_data and not each.get("version_id") for each in sources)


def _objects(
    resource_index: ResourceIndex, user: Asset, bucket: SymbolicString, key: SymbolicString, is_prefix: bool
) -> Iterator[_Object]:
    """A key that ends in a slash is a folder, in which any object will do."""
    is_folder = str(key)[-1:] in ("", "/")
    key = SymbolicString.of(key, "/") if is_prefix and not is_folder else key
    is_prefix = is_prefix or is_folder
    declared = resource_index.named(user.root, SymbolicString(bucket.pieces), "aws_s3_bucket")
    declared = declared or resource_index.named(user.root, bucket, "aws_s3_bucket")
    partition = user.resource.provider.settings.get("partition", SymbolicString.of("aws"))
    places: list[tuple[Resource | None, SymbolicString, str, Assumption | None]]
    places = [(each.resource, each.full_name, each.node.name, assumption) for each, assumption in declared]
    for resource, arn, name, assumption in places or [
        (None, SymbolicString.of("arn:", partition, ":s3:::", bucket), "", None)
    ]:
        is_hidden = any(origin.secret for origin in bucket.origins | key.origins)
        shown = name or user.node.name if is_hidden else f"{bucket}/{key}"
        node = Node(f"{user.node.id}/object/{shown}", Kind.STORE, (shown,), "object", traits=frozenset({SYNTHETIC}))
        node.deployment = user.node.deployment
        target = Target(arn, user.account, (SymbolicString.of(arn, "/", key),), open_ended=is_prefix)
        yield _Object(node, resource, target, assumption)


def _federations(
    iam: Iam, role: Principal, statement: Statement, assumption: Assumption | None, catalog: Catalog
) -> Iterator[Federation]:
    if not statement.allows or not statement.principals:
        return
    root = iam.directory.root_of(role)
    for entry in (each for each in statement.principals.entries if each.kind == "federated"):
        providers = (text for each in root.referenced(entry.text) for text in references.strings(each.arguments))
        said = [str(entry.text), *providers, *(str(each.key) for each in statement.conditions)]
        if forge := federation.forge_of(" ".join(said), catalog):
            trust = Federation(role.node, forge, "", statement.span, all_of(assumption, entry.assumption))
            sure = _repositories(statement, or_unknown=False)
            yield from (replace(trust, repositories=each) for each in sure)
            trust = replace(trust, assumption=all_of(trust.assumption, WIDE_SUBJECT), unknown_subject=True)
            possible = _repositories(statement, or_unknown=True)
            yield from (replace(trust, repositories=each) for each in possible if each not in sure)


def _repositories(statement: Statement, or_unknown: bool) -> list[str]:
    """Every condition must hold, so one that allows a single branch is enough."""
    tests = [each for each in statement.conditions if not str(each.key).lower().endswith(":aud")]
    tests = [each for each in tests if "not" not in (each.operator or "").lower()]
    subjects = [each for each in tests if str(each.key).lower().endswith(":sub")]
    if not subjects:
        return ["${owner}/*" if tests else "*"]
    found = []
    for condition in subjects:
        # Only the `Like` operators read a star as a wildcard.
        has_wildcards = "like" in (condition.operator or "").lower()
        values = [str(each.text) for each in condition.values if has_wildcards or "*" not in str(each.text)]
        unknown = [federation.perhaps_wide(each, has_wildcards) for each in values if or_unknown]
        found.append(list(filter(None, [*map(federation.wide, values), *unknown])))
    return max(found, key=lambda each: min((len(pattern) for pattern in each), default=0)) if all(found) else []
