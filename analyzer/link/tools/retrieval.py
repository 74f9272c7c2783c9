"""Vector stores that a workload fills from another store, whose data a query then returns."""

from __future__ import annotations

from analyzer.catalog.tools import ToolFacts
from analyzer.link.context import Context, hosts_in
from analyzer.model.assumptions import assume
from analyzer.model.edges import Access, Edge, Mechanism
from analyzer.model.nodes import Node, Zone


def connect(context: Context) -> None:
    facts = context.catalog.view(ToolFacts)
    stores = context.workloads.stores

    def is_index(node: Node) -> bool:
        return stores[node][0].name in facts.table["vector_stores"] or facts.says("vector_words", node.name)

    for indexer in (program.node for program in context.workloads.all):
        if indexer.zone is Zone.SANDBOX or not facts.says("indexer_words", indexer.name):
            continue
        used = {
            store: setting
            for setting in context.settings.get(indexer, ())
            for host in hosts_in(setting.name, str(setting.value))
            for store in context.resolve(indexer, host)
            if store in stores
        }
        for index in filter(is_index, used):
            for origin in (store for store in used if not is_index(store)):
                why, span = f"which {indexer} fills from {origin}", used[origin].span
                assumption = assume(f"`{indexer.name}`, which is given both addresses, copies the one into the other")
                # A login to a store is a write, and lets it be queried too.
                for holding in (Access.READ, Access.WRITE):
                    edge = Edge(
                        source=index,
                        requires=holding,
                        target=origin,
                        grants=Access.READ,
                        via=Mechanism.SUPPLY,
                        why=why,
                        span=span,
                        assumes=assumption,
                    )
                    context.graph.connect(edge)
