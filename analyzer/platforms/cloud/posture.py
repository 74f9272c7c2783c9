"""The posture of cloud workloads and the credentials that they inherit, by the rows of rules/catalog/posture.yaml."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property, partial
from typing import Any

from analyzer.catalog import Catalog, words
from analyzer.model.blockers import Aspect, Blocker
from analyzer.model.facts import terraform as tf
from analyzer.model.facts.terraform import Resource, Root
from analyzer.model.inventory import Inventory
from analyzer.model.nodes import Kind
from analyzer.model.posture import Topic, Weakness
from analyzer.model.spans import Span
from analyzer.platforms.cloud import arguments, references
from analyzer.platforms.cloud.assets import Asset, Assets

Row = dict[str, Any]

_OFF = ("false", "0")


def describe(assets: Assets, inventory: Inventory, catalog: Catalog) -> None:
    inspectors = {root: _Inspector(assets, root, catalog.table("posture")) for root in assets.roots}
    for asset in assets.all:
        if asset.type.kind is Kind.WORKLOAD:
            inventory.posture.inspections[asset.node] = partial(inspectors[asset.root].inspect, asset)


class _Inspector:
    def __init__(self, assets: Assets, root: Root, table: Row) -> None:
        self._assets = assets
        self._root = root
        self._table = table
        self._alternatives = root.deployment.alternatives

    def inspect(self, asset: Asset) -> Iterator[Weakness | Blocker]:
        for row in self._table["otherwise"]:
            if asset.resource.type in row["types"]:
                yield from (Blocker(Aspect(aspect), why, asset.resource.span) for aspect, why in row["holds"].items())
        for row in self._table["settings"]:
            if asset.resource.type in row["types"] and (span := _where_weak(asset, row)):
                yield Weakness(Topic(row["topic"]), row["what"], span, row["advice"])
        users = (each.resource for each in self._assets.users(asset.resource) if each.root is self._root)
        trees = [asset.resource.arguments, *(each.arguments for each in users)]
        yield from self._unlogged_networks(references.behind(self._root, trees, self._table["network_parts"]))
        yield from self._unlogged_accounts()
        yield from self._unrotated(asset)
        yield from self._standing_grants(asset)

    def _unlogged_networks(self, parts: list[Resource]) -> Iterator[Weakness]:
        for row in self._table["flow_logs"]:
            # The summary of a remote module leaves its flow logs out.
            owned = [each for each in parts if each.type == row["type"] and not each.is_data]
            owned = [each for each in owned if each.module not in each.names]
            if "by" in row and any(self._is_named_by(each, row["by"]) for each in parts):
                continue
            for network in owned:
                if not arguments.items(network.arguments, row.get("unless", ())):
                    yield Weakness(Topic.LOGGING, f"no flow log of `{network.address}`", network.span, row["advice"])

    def _is_named_by(self, resource: Resource, by: Row) -> bool:
        return bool(self._assets.naming(resource, by["type"], *by["paths"]))

    def _unlogged_accounts(self) -> Iterator[Weakness]:
        roots = [each for each in self._assets.roots if each.deployment not in self._alternatives]
        for row in self._table["audit_logs"]:
            owning = self._root.managed(*row["owned_if"]) if row["account"] == self._assets.table.account else []
            logs = [each for root in roots for each in root.managed(*row["types"])] if owning else []
            if owning and all(tf.literal(each.get(row.get("switch", ""))) == "false" for each in logs):
                yield Weakness(Topic.LOGGING, row["what"], (logs or owning)[0].span, row["advice"])

    def _unrotated(self, asset: Asset) -> Iterator[Weakness]:
        held = references.behind(self._root, [asset.definition], self._table["secret_versions"])
        for row in self._table["rotations"]:
            for secret in (each for each in held if each.type == row["type"] and not each.is_data):
                rotates = "by" in row and self._is_named_by(secret, row["by"])
                if not rotates and not arguments.items(secret.arguments, row.get("unless", ())):
                    yield Weakness(Topic.UNROTATED, f"`{secret.address}`", secret.span, row["advice"])

    @cached_property
    def _grants(self) -> dict[Resource, list[Resource]]:
        return references.referrers(self._root, self._table["grants"], self._table["policies"])

    def _standing_grants(self, asset: Asset) -> Iterator[Weakness]:
        table = self._table
        held = references.behind(self._root, [asset.resource.arguments], table["profiles"])
        unused = references.behind(self._root, [asset.resource.get(table["not_held"])], ())
        identities = [each for each in held if each.type in table["identities"] and each not in unused]
        for grant in dict.fromkeys(each for to in (asset.resource, *identities) for each in self._grants.get(to, ())):
            behind = references.behind(self._root, [grant.arguments], table["policies"])
            parts = [grant, *(each for each in behind if each.type in table["policies"])]
            said = [each.name for each in parts]
            said += [str(tf.text(name)) for each in parts for name in arguments.items(each.arguments, table["titles"])]
            spaced = f" {' '.join(words(' '.join(said)))} "
            written = " ".join(text for each in parts for text in references.strings(each.arguments)).lower()
            is_temporary = any(f" {each} " in spaced for each in table["temporary"])
            if is_temporary and not any(each in written for each in table["time_limits"]):
                advice = "give this grant a condition on the time, or make it only when it is needed"
                yield Weakness(Topic.STANDING_GRANT, f"`{grant.address}`", grant.span, advice)


def _where_weak(asset: Asset, row: Row) -> Span | None:
    """A setting is looked for in the container, and in the resource around it."""
    trees = dict.fromkeys((asset.definition, asset.resource.arguments))
    if any(tf.literal(each) not in _OFF for tree in trees for each in arguments.items(tree, row.get("unless", ()))):
        return None
    if any(tf.literal(asset.resource.get(key)) == value for key, value in row.get("unless_value", {}).items()):
        return None
    mounts = arguments.blocks(asset.container, "mountPoints")
    if row.get("writable_mounts") and all(tf.literal(tf.get(each, "readOnly")) == "true" for each in mounts):
        return None
    if "when" not in row:
        return asset.definition.span if asset.container else asset.resource.span
    found = (
        span
        for tree in trees
        for path, values in row["when"].items()
        for value, span in arguments.placed_items(tree, [path])
        if not values or tf.literal(value) in values
    )
    return next(found, None)
