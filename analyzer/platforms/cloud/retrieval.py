"""Search indexes of Google Cloud and Azure, and the stores whose data a query of one returns."""

from __future__ import annotations

import re
from collections.abc import Iterator

from analyzer.model.assumptions import Assumption, all_of
from analyzer.model.edges import Access, Edge, Mechanism
from analyzer.model.facts import terraform as tf
from analyzer.model.facts.terraform import Resource
from analyzer.model.graph import GraphBuilder
from analyzer.model.nodes import DATA_STORE
from analyzer.model.tree import Tree
from analyzer.model.values import SymbolicString
from analyzer.platforms.cloud import arguments
from analyzer.platforms.cloud.assets import Asset, Assets
from analyzer.platforms.cloud.types import IndexSource


def connect(assets: Assets, graph: GraphBuilder) -> None:
    """An index that is no store is as sensitive as what it is made from. If that is not known, it counts as one."""
    for index in assets.all:
        if not index.type.filled:
            continue
        edges = [edge for row in index.type.filled for edge in _filled(assets, index, row)]
        for edge in edges:
            graph.connect(edge)
        if not edges:
            index.node.traits |= {DATA_STORE}


def _filled(assets: Assets, index: Asset, row: IndexSource) -> Iterator[Edge]:
    links = index.root.managed(row.type) if row.type else [index.resource]
    # A key that writes lets it be queried too.
    querying = (Access.READ, Access.WRITE) if index.type.keys else (Access.READ,)
    for link in links:
        if link is not index.resource and not _is_for(index, link, row):
            continue
        for value, span in arguments.placed_items(link.arguments, row.paths):
            for origin, assumption in _stores(assets, index, value):
                why = f"which is filled from {origin.node}"
                assumption = all_of(link.assumption, assumption, row.assumes)
                for access in querying:
                    yield Edge(
                        source=index.node,
                        requires=access,
                        target=origin.node,
                        grants=Access.READ,
                        via=Mechanism.SUPPLY,
                        why=why,
                        span=span,
                        assumes=assumption,
                    )


def _is_for(index: Asset, link: Resource, row: IndexSource) -> bool:
    return any(index.resource in index.root.referenced(value) for value in arguments.items(link.arguments, [row.by]))


def _stores(assets: Assets, index: Asset, value: Tree) -> list[tuple[Asset, Assumption | None]]:
    found = [(asset, value.assumption) for resource in index.root.referenced(value) for asset in assets.of(resource)]
    if not found and (bucket := re.match(r"gs://([^/$]+)(/|$)", str(tf.text(value)))):
        found = assets.named(index.root, SymbolicString.of(bucket[1]), "google_storage_bucket")
    return [(asset, assumption) for asset, assumption in found if asset.type.service in index.type.indexes]
