"""Which cloud workloads run as several: by a count of replicas, or as the instances of one block."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, partial

from analyzer.catalog import Catalog
from analyzer.catalog.posture import PostureTable, ReplicaCount
from analyzer.model.assumptions import Assumption, assume
from analyzer.model.facts import terraform as tf
from analyzer.model.facts.terraform import Resource, Root
from analyzer.model.inventory import Inventory
from analyzer.model.nodes import SYNTHETIC, Kind, Node
from analyzer.model.posture import Tenancy
from analyzer.model.spans import Span
from analyzer.platforms.cloud import arguments
from analyzer.platforms.cloud.assets import Asset, Assets

_KEY = re.compile(r'\[(?:\d+|"(?:[^"\\]|\\.)*")\]')
_SEVERAL = assume("there is more than one of it")


def describe(assets: Assets, inventory: Inventory, catalog: Catalog) -> None:
    rows = catalog.read(PostureTable).replicas
    blocks: defaultdict[tuple[Root, str], list[Asset]] = defaultdict(list)
    for asset in assets.all:
        if asset.type.kind is Kind.WORKLOAD:
            blocks[asset.root, _KEY.sub("", asset.node.name)].append(asset)
    for instances in blocks.values():
        tenancy = cache(partial(_tenancy, assets, rows, instances))
        inventory.posture.tenancies |= {instance.node: tenancy for instance in instances}


def _tenancy(assets: Assets, rows: Sequence[ReplicaCount], instances: list[Asset]) -> Tenancy | None:
    """The surest reason to say that these instances of one block run as several."""
    resource, members = instances[0].resource, tuple(instance.node for instance in instances)
    if len(members) > 1:
        return Tenancy(members, f"one block makes {len(members)} of them", resource.span, None, _is_private)
    tenancies = []
    if "[*]" in resource.address:
        tenancies.append(Tenancy(members, "one block makes them", resource.span, _SEVERAL, _is_private))
    for row in rows:
        for how, span, assumption in _replicas(assets, resource, row):
            tenancies.append(Tenancy(members, how, span, assumption, _is_private))
    return min(tenancies, key=lambda tenancy: bool(tenancy.assumption), default=None)


def _replicas(assets: Assets, resource: Resource, row: ReplicaCount) -> Iterator[tuple[str, Span, Assumption | None]]:
    for holder in _counting(assets, resource, row):
        for value, span in arguments.placed_items(holder.arguments, row.count):
            number = tf.integer(value)
            if number is None:
                yield "it has replicas", span, _SEVERAL
            elif number > 1:
                yield f"it has up to {number} replicas", span, value.assumption


def _counting(assets: Assets, resource: Resource, row: ReplicaCount) -> list[Resource]:
    """The resources that say how many there are of this one."""
    if resource.type not in row.types:
        return []
    if not row.by:
        return [resource]
    return [match.resource for kind in row.by for match in assets.naming(resource, kind, *row.paths)]


def _is_private(storage: Node) -> bool:
    """Whether storage is a task's own volume. What is shared is a file system or bucket, or a directory of one."""
    return storage.kind is Kind.MOUNT and SYNTHETIC not in storage.traits
