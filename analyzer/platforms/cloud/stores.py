"""The ports of managed stores, and the stores that ask for no credential."""

from __future__ import annotations

from analyzer.model.assumptions import assume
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
        numbers = [tf.integer(each) for each in tf.alternatives(port)]
        return None if None in numbers else Ports.tcp(*filter(None, numbers))
    engine = tf.literal(asset.resource.get("engine")) or ""
    by_engine = (Ports.tcp(port) for start, port in assets.table.engine_ports.items() if engine.startswith(start))
    return next(by_engine, asset.type.ports)


def connect(assets: Assets, graph: GraphBuilder) -> None:
    for asset in assets.all:
        is_open = _is_open(assets, asset)
        if is_open is not Tristate.NO:
            node, span = asset.node, asset.resource.span
            assumption = (
                None
                if is_open is Tristate.YES
                else assume(f"settings of `{node.name}` that are not known leave it open")
            )
            why = "which asks for no credential"
            graph.connect(
                Edge(
                    source=node,
                    requires=Access.REACH,
                    target=node,
                    grants=Access.WRITE,
                    via=Mechanism.NETWORK,
                    why=why,
                    span=span,
                    assumes=assumption,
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
