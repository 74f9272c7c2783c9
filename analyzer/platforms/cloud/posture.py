"""The posture of cloud workloads and the credentials that they inherit, by the rows of rules/catalog/posture.yaml."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property, partial

from analyzer.catalog import Catalog, words
from analyzer.catalog.posture import NamedBy, PostureTable, Safeguard, WeakSetting
from analyzer.model.blockers import Blocker
from analyzer.model.facts import terraform as tf
from analyzer.model.facts.terraform import Resource, Root
from analyzer.model.inventory import Inventory
from analyzer.model.nodes import Kind
from analyzer.model.posture import Topic, Weakness
from analyzer.model.spans import Span
from analyzer.model.tree import Tree
from analyzer.platforms.cloud import arguments, references
from analyzer.platforms.cloud.assets import Asset, Assets

_OFF = ("false", "0")


def describe(assets: Assets, inventory: Inventory, catalog: Catalog) -> None:
    inspectors = {root: _Inspector(assets, root, catalog.read(PostureTable)) for root in assets.roots}
    for asset in assets.all:
        if asset.type.kind is Kind.WORKLOAD:
            inventory.posture.inspections[asset.node] = partial(inspectors[asset.root].inspect, asset)


class _Inspector:
    """Finds the weaknesses of the workloads of one root."""

    def __init__(self, assets: Assets, root: Root, table: PostureTable) -> None:
        self._assets = assets
        self._root = root
        self._table = table

    def inspect(self, asset: Asset) -> Iterator[Weakness | Blocker]:
        for defaults in self._table.otherwise:
            if asset.resource.type in defaults.types:
                yield from (Blocker(aspect, why, asset.resource.span) for aspect, why in defaults.holds.items())
        for row in self._table.settings:
            if asset.resource.type in row.types and (span := _where_weak(asset, row)):
                yield Weakness(row.topic, row.what, span, row.advice)
        users = (user.resource for user in self._assets.users(asset.resource) if user.root is self._root)
        trees = [asset.resource.arguments, *(user.arguments for user in users)]
        yield from self._unlogged_networks(references.behind(self._root, trees, self._table.network_parts))
        yield from self._unlogged_accounts()
        yield from self._unrotated(asset)
        yield from self._standing_grants(asset)

    def _unlogged_networks(self, parts: list[Resource]) -> Iterator[Weakness]:
        for row in self._table.flow_logs:
            if any(self._is_named_by(part, row.by) for part in parts):
                continue
            for network in parts:
                is_summary = network.module in network.names  # that of a remote module leaves its flow logs out
                if _lacks(network, row) and not is_summary:
                    yield Weakness(Topic.LOGGING, f"no flow log of `{network.address}`", network.span, row.advice)

    def _is_named_by(self, resource: Resource, by: NamedBy | None) -> bool:
        return bool(by and self._assets.naming(resource, by.type, *by.paths))

    def _unlogged_accounts(self) -> Iterator[Weakness]:
        for row in self._table.audit_logs:
            owning = self._root.managed(*row.owned_if)
            if row.account != self._assets.table.account or not owning:
                continue
            logs = [log for root in self._assets.deployed_with(self._root) for log in root.managed(*row.types)]
            if all(row.switch and tf.literal(log.get(row.switch)) == "false" for log in logs):
                yield Weakness(Topic.LOGGING, row.what, (logs or owning)[0].span, row.advice)

    def _unrotated(self, asset: Asset) -> Iterator[Weakness]:
        held = references.behind(self._root, [asset.definition], self._table.secret_versions)
        for row in self._table.rotations:
            for secret in held:
                if _lacks(secret, row) and not self._is_named_by(secret, row.by):
                    yield Weakness(Topic.UNROTATED, f"`{secret.address}`", secret.span, row.advice)

    @cached_property
    def _grants(self) -> dict[Resource, list[Resource]]:
        return references.referrers(self._root, self._table.grants, self._table.policies)

    def _standing_grants(self, asset: Asset) -> Iterator[Weakness]:
        """The grants to a workload that are called temporary, and have no time limit."""
        holders = (asset.resource, *self._identities(asset))
        for grant in dict.fromkeys(grant for holder in holders for grant in self._grants.get(holder, ())):
            behind = references.behind(self._root, [grant.arguments], self._table.policies)
            parts = [grant, *(policy for policy in behind if policy.type in self._table.policies)]
            if self._is_called_temporary(parts) and not self._has_time_limit(parts):
                advice = "give this grant a condition on the time, or make it only when it is needed"
                yield Weakness(Topic.STANDING_GRANT, f"`{grant.address}`", grant.span, advice)

    def _identities(self, asset: Asset) -> list[Resource]:
        held = references.behind(self._root, [asset.resource.arguments], self._table.profiles)
        unused = references.behind(self._root, [asset.resource.get(self._table.not_held)], ())
        return [resource for resource in held if resource.type in self._table.identities and resource not in unused]

    def _is_called_temporary(self, parts: list[Resource]) -> bool:
        names = [part.name for part in parts]
        names += [
            str(tf.text(title)) for part in parts for title in arguments.items(part.arguments, self._table.titles)
        ]
        spaced = f" {' '.join(words(' '.join(names)))} "
        return any(f" {phrase} " in spaced for phrase in self._table.temporary)

    def _has_time_limit(self, parts: list[Resource]) -> bool:
        written = " ".join(text for part in parts for text in references.strings(part.arguments)).lower()
        return any(limit in written for limit in self._table.time_limits)


def _lacks(resource: Resource, safeguard: Safeguard) -> bool:
    """Whether a resource is of the safeguard's type, and does not turn it on by an argument of its own."""
    is_meant = resource.type == safeguard.type and not resource.is_data
    return is_meant and not arguments.items(resource.arguments, safeguard.unless)


def _where_weak(asset: Asset, row: WeakSetting) -> Span | None:
    """The line that makes a workload weak. A setting is looked for in the container, and in the resource around it."""
    trees = list(dict.fromkeys((asset.definition, asset.resource.arguments)))
    if _is_excused(asset, trees, row):
        return None
    if not row.when:
        return asset.definition.span if asset.container else asset.resource.span
    for tree in trees:
        for path, weak_values in row.when.items():
            for value, span in arguments.placed_items(tree, [path]):
                if not weak_values or tf.literal(value) in weak_values:
                    return span
    return None


def _is_excused(asset: Asset, trees: list[Tree], row: WeakSetting) -> bool:
    if any(tf.literal(value) not in _OFF for tree in trees for value in arguments.items(tree, row.unless)):
        return True
    if any(tf.literal(asset.resource.get(key)) == value for key, value in row.unless_value.items()):
        return True
    mounts = arguments.blocks(asset.container, "mountPoints")
    return row.writable_mounts and all(tf.literal(tf.get(mount, "readOnly")) == "true" for mount in mounts)
