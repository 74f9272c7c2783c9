"""The blob containers that anyone may read."""

from __future__ import annotations

from collections.abc import Iterator

from analyzer.model.assumptions import all_of, assume
from analyzer.model.edges import Access, Cause
from analyzer.model.facts import terraform as tf
from analyzer.model.values import Tristate
from analyzer.platforms.azure.resource_index import ResourceIndex
from analyzer.platforms.cloud import arguments
from analyzer.platforms.cloud.assets import Asset
from analyzer.platforms.cloud.public_access import Opening


def openings(resource_index: ResourceIndex) -> Iterator[Opening]:
    table = resource_index.table.anonymous_access
    for container in resource_index.of_type(table.type):
        given = container.resource.arguments
        for value, span in arguments.placed_items(given, [table.level]):
            level = tf.literal(value)
            if level is not None and level not in table.open:
                continue
            assumption = all_of(value.assumption, None if level else assume(f"`{table.level}` is not `private`"))
            assumption = all_of(assumption, container.assumption)
            advice = f'set `{table.level} = "private"`'
            cause = Cause(f"anonymous:{container.node.name}", f"anonymous access to {container.node}", span, advice)
            named = arguments.items(given, table.account)
            accounts = [
                each for name in named for each, _ in resource_index.named(container.root, name, *table.accounts)
            ]
            allowed = Tristate.any(_allows(resource_index, each) for each in accounts) if accounts else Tristate.MAYBE
            if allowed is Tristate.MAYBE:
                assumption = all_of(assumption, assume("its account lets in an anonymous call from the sandbox"))
            for store in (container, *accounts) if allowed is not Tristate.NO else ():
                within = "" if store is container else f", in {store.node}"
                yield Opening(
                    store.node, Access.READ, f"and anyone may read {container.node}{within}", cause, assumption
                )


def _allows(resource_index: ResourceIndex, account: Asset) -> Tristate:
    flags = arguments.items(account.resource.arguments, resource_index.table.anonymous_access.allowed_by)
    allowed = Tristate.all(tf.truth(each, default=True) for each in flags)
    gate = resource_index.gate(account)
    is_filtered = any(
        tf.literal(tf.get(each, "default_action")) != "Allow" for each in resource_index.network_rules(account)
    )
    return allowed & (~gate.closed if gate else Tristate.YES) & (Tristate.MAYBE if is_filtered else Tristate.YES)
