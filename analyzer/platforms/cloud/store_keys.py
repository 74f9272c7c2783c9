"""The keys that a cloud makes for a store, the tokens that are made from them, and what their holders gain."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from analyzer.model.assumptions import all_of, if_maybe
from analyzer.model.edges import Access, Edge, Mechanism
from analyzer.model.facts import terraform as tf
from analyzer.model.facts.terraform import Reference, Resource
from analyzer.model.inventory import ConfigValue, Inventory, ValueKind
from analyzer.model.nodes import Kind
from analyzer.model.values import SymbolicString, Tristate
from analyzer.platforms.cloud import arguments, mounts
from analyzer.platforms.cloud.assets import Asset, Assets


class _Key(NamedTuple):
    store: Asset
    made_by: Resource
    attribute: str
    access: Access

    @property
    def value(self) -> SymbolicString:
        return tf.text(self.made_by.attribute(self.attribute)) or SymbolicString()


def connect(assets: Assets, inventory: Inventory) -> None:
    """The key of a store behind a public API opens it with no route of its own, unless that API is turned off."""
    keys = [key for store in assets.all if _are_off(store) is not Tristate.YES for key in _keys(assets, store)]
    public = {(key.made_by, key.attribute): key for key in keys if key.store.type.public_api}
    roots = {asset.node: asset.root for asset in assets.all} if public else {}
    for setting in (each for each in inventory.settings if each.holder in roots):
        references = (each for each in setting.value.origins if isinstance(each, Reference))
        made = ((roots[setting.holder].at(each.address), each.attribute) for each in references)
        held = {(key.store, key.access) for by, name in made if by and (key := public.get((by, name)))}
        for store, access in sorted(held, key=lambda each: (each[0].node.id, each[1])):
            if edge := _opening(setting, store, access):
                inventory.graph.connect(edge)
    inventory.settings += [
        ConfigValue(key.store.node, key.attribute, key.value, ValueKind.SECRET, key.made_by.span)
        for key in keys
        if key.access is Access.WRITE and key.value.pieces
    ]


def _keys(assets: Assets, store: Asset) -> Iterator[_Key]:
    for names, access in ((store.type.keys, Access.WRITE), (store.type.read_keys, Access.READ)):
        yield from (_Key(store, store.resource, name, access) for name in names)
    for row in store.type.tokens:
        for token in (*store.root.managed(row.type), *store.root.data(row.type)):
            if store.resource in store.root.referenced(token.get(row.path)):
                writes = Tristate.any(map(tf.truth, arguments.items(token.arguments, row.writes)))
                access = Access.READ if writes is Tristate.NO else Access.WRITE
                yield from (_Key(store, token, name, access) for name in row.attributes)


def _opening(setting: ConfigValue, store: Asset, access: Access) -> Edge | None:
    works = ~_are_off(store) & tf.truth(store.resource.get("public_network_access_enabled"), True)
    if tf.literal(store.resource.get("network_rules", "default_action")) == "Deny":
        works &= Tristate.MAYBE
    if works is Tristate.NO:
        return None
    holding = Access.READ if setting.holder.kind is Kind.SECRET else Access.CONTROL
    why = f"{'which holds' if holding is Access.READ else 'is handed'} a key of {store.node} in `{setting.name}`"
    assumption = all_of(setting.assumption, if_maybe(works, "the store accepts its key from there"))
    return Edge(
        source=setting.holder,
        requires=holding,
        target=store.node,
        grants=access,
        via=Mechanism.SECRET,
        why=why,
        span=setting.span,
        cause=setting.cause,
        assumes=assumption,
    )


def _are_off(store: Asset) -> Tristate:
    return mounts.is_set(store.resource.arguments, store.type.keys_off)
