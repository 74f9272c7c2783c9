"""Vector stores that a workload fills from another store, whose data a query then returns."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product

from analyzer.catalog.tools import ToolsTable, has_word
from analyzer.link.context import Context
from analyzer.model.assumptions import assume
from analyzer.model.edges import Access, Edge, Mechanism
from analyzer.model.nodes import Node, Zone


def connect(context: Context) -> None:
    table = context.catalog.read(ToolsTable)
    for workload in context.workloads.all:
        if workload.node.zone is not Zone.SANDBOX and has_word(table.indexer_words, workload.node.name):
            for edge in _filled_by(workload.node, context, table):
                context.graph.connect(edge)


def _filled_by(indexer: Node, context: Context, table: ToolsTable) -> Iterator[Edge]:
    """The edges from each vector store whose address an indexer has to each other store whose address it has."""
    stores = context.workloads.stores
    named_at = {
        store: setting.span
        for setting in context.settings.get(indexer, ())
        for store in context.hostnames.named_in(setting)
        if store in stores
    }
    indexes = [
        store
        for store in named_at
        if stores[store].product.name in table.vector_stores or has_word(table.vector_words, store.name)
    ]
    origins = [store for store in named_at if store not in indexes]
    # A login to a store is a write, and lets it be queried too.
    for index, origin, access in product(indexes, origins, (Access.READ, Access.WRITE)):
        yield Edge(
            source=index,
            requires=access,
            target=origin,
            grants=Access.READ,
            via=Mechanism.SUPPLY,
            why=f"which {indexer} fills from {origin}",
            span=named_at[origin],
            assumes=assume(f"`{indexer.name}`, which is given both addresses, copies the one into the other"),
        )
