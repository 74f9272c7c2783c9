"""The ports of managed stores, and the stores that ask for no credential."""

from __future__ import annotations

from analyzer.model.assumptions import if_maybe
from analyzer.model.edges import Access, Edge, Mechanism
from analyzer.model.facts import terraform as tf
from analyzer.model.graph import GraphBuilder
from analyzer.model.ports import Ports
from analyzer.model.tree import Tree
from analyzer.model.values import Tristate
from analyzer.platforms.cloud import arguments
from analyzer.platforms.cloud.assets import Asset, Assets


def ports(assets: Assets, asset: Asset) -> Ports | None:
    """Where a store listens. None if its port is set to something that is not known."""
    if port := asset.resource.get("port"):
        numbers = [tf.integer(option) for option in tf.alternatives(port)]
        return None if None in numbers else Ports.tcp(*filter(None, numbers))
    return usual_ports(assets, asset, tf.literal(asset.resource.get("engine")) or "")


def usual_ports(assets: Assets, asset: Asset, engine: str) -> Ports | None:
    """The port of a store's engine, or else those of its type."""
    by_engine = (Ports.tcp(port) for start, port in assets.table.engine_ports.items() if engine.startswith(start))
    return next(by_engine, asset.type.ports)


def connect(assets: Assets, graph: GraphBuilder) -> None:
    for asset in assets.all:
        connect_open(asset, _is_open(assets, asset), Access.WRITE, graph)


def connect_open(store: Asset, is_open: Tristate, access: Access, graph: GraphBuilder) -> None:
    """Gives access to whoever reaches a store that is, or may be, open."""
    if is_open is Tristate.NO:
        return
    graph.connect(
        Edge(
            source=store.node,
            requires=Access.REACH,
            target=store.node,
            grants=access,
            via=Mechanism.NETWORK,
            why="which asks for no credential",
            span=store.resource.span,
            assumes=if_maybe(is_open, f"settings of `{store.node.name}` that are not known leave it open"),
        )
    )


def _is_open(assets: Assets, asset: Asset) -> Tristate:
    row, given = asset.type, asset.resource.arguments
    answer = Tristate.any(
        Tristate.MAYBE if tf.literal(value) is None or value.assumption else Tristate.YES
        for path, wanted in row.open_if.items()
        for value in arguments.values(given, path)
        if tf.literal(value) in (wanted, None)
    )
    if row.open_unless is not None:
        answer |= ~Tristate.any(map(_is_set, arguments.items(given, row.open_unless)))
    if row.policy:
        guards = assets.naming(asset.resource, row.policy.type, row.policy.path)
        answer &= ~Tristate.any(Tristate.MAYBE if guard.assumption else Tristate.YES for guard in guards)
    return answer


def _is_set(value: Tree) -> Tristate:
    if tf.literal(value) == "false":
        return Tristate.NO
    return Tristate.MAYBE if value.assumption else Tristate.YES
