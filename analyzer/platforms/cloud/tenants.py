"""Which cloud workloads run as several: by a count of replicas, or as the instances of one block."""

from __future__ import annotations

import re
from collections import defaultdict
from functools import cache, partial
from typing import Any

from analyzer.catalog import Catalog
from analyzer.model.assumptions import assume
from analyzer.model.facts import terraform as tf
from analyzer.model.facts.terraform import Resource, Root
from analyzer.model.inventory import Inventory
from analyzer.model.nodes import SYNTHETIC, Kind, Node
from analyzer.model.posture import Tenancy
from analyzer.platforms.cloud import arguments
from analyzer.platforms.cloud.assets import Asset, Assets

_KEY = re.compile(r'\[(?:\d+|"(?:[^"\\]|\\.)*")\]')
_SEVERAL = assume("there is more than one of it")


def describe(assets: Assets, inventory: Inventory, catalog: Catalog) -> None:
    rows = catalog.table("posture")["replicas"]
    blocks: defaultdict[tuple[Root, str], list[Asset]] = defaultdict(list)
    for asset in assets.all:
        if asset.type.kind is Kind.WORKLOAD:
            blocks[asset.root, _KEY.sub("", asset.node.name)].append(asset)
    for instances in blocks.values():
        tenancy = cache(partial(_tenancy, assets, rows, instances))
        inventory.posture.tenancies |= {each.node: tenancy for each in instances}


def _tenancy(assets: Assets, rows: list[dict[str, Any]], instances: list[Asset]) -> Tenancy | None:
    resource, members = instances[0].resource, tuple(each.node for each in instances)
    if len(members) > 1:
        return Tenancy(members, f"one block makes {len(members)} of them", resource.span, None, _is_private)
    found = [Tenancy(members, "one block makes them", resource.span, _SEVERAL, _is_private)] * (
        "[*]" in resource.address
    )
    for row in rows:
        for holder in _counting(assets, resource, row):
            for value, span in arguments.placed_items(holder.arguments, row["count"]):
                number = tf.integer(value)
                if number is None or number > 1:
                    how = f"it has up to {number} replicas" if number else "it has replicas"
                    found.append(Tenancy(members, how, span, value.assumption if number else _SEVERAL, _is_private))
    return min(found, key=lambda each: bool(each.assumption), default=None)


def _counting(assets: Assets, resource: Resource, row: dict[str, Any]) -> list[Resource]:
    """The resources that say how many there are of this one."""
    if resource.type not in row["types"]:
        return []
    if "by" not in row:
        return [resource]
    return [each.resource for kind in row["by"] for each in assets.naming(resource, kind, *row["paths"])]


def _is_private(storage: Node) -> bool:
    """A task's own volume. What is shared is a file system or bucket, or a directory of one."""
    return storage.kind is Kind.MOUNT and SYNTHETIC not in storage.traits
