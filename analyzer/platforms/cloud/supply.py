"""What cloud workloads take their code from: image registries, package repositories and artifact stores."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from analyzer.catalog import Catalog
from analyzer.model.edges import Access, Edge, Mechanism
from analyzer.model.facts import terraform as tf
from analyzer.model.inventory import Inventory, ValueKind
from analyzer.model.nodes import Kind
from analyzer.model.structs import replace
from analyzer.model.supply import SUPPLIED, Pull, Registry, supplied
from analyzer.model.tree import Tree
from analyzer.model.values import Spelt, SymbolicString, Tristate
from analyzer.platforms.cloud import arguments, environment, references
from analyzer.platforms.cloud.assets import Asset, Assets

Row = dict[str, Any]

# The store in an address or a bare name, and the container of an Azure blob.
_STORE = r"(?:\w+://)?([^/]+?)(?:\.blob\.[^/]*/?([^/]*).*|/.*)?"


def connect(assets: Assets, inventory: Inventory, catalog: Catalog) -> None:
    table = catalog.table("supply")
    for row in table["registries"]:
        inventory.supply.registries += filter(None, (registry(each, row) for each in assets.of_type(*row["types"])))
    inventory.supply.pulls += (pull for row in table["split_images"] for pull in _split_images(assets, row))
    inventory.supply.pulls += _scripted_images(assets, table["runs"])
    edges = [edge for row in table["repositories"] for edge in _repositories(assets, row)]
    edges += [edge for row in table["artifacts"] for edge in _artifacts(assets, row, table["parts_of_stores"])]
    edges += [edge for row in table["stages"] for edge in _stages(assets, row)]
    edges += [edge for row in table["upstreams"] for edge in _upstreams(assets, row)]
    for edge in edges:
        inventory.graph.connect(edge)


def registry(asset: Asset, row: Row) -> Registry | None:
    resource, pieces = asset.resource, []
    for index, part in enumerate(re.split(r"[{}]", row["address"])):
        piece = tf.text(resource.attribute(part)) if index % 2 else SymbolicString.of(part)
        if piece is None:
            return None
        pieces.append(piece)
    immutable = Tristate.any(
        Tristate.MAYBE if tf.literal(each) is None else Tristate.of(tf.literal(each) == wanted)
        for path, wanted in row.get("immutable_if", {}).items()
        for each in arguments.values(resource.arguments, path)
    )
    return Registry(asset.node, SymbolicString.of(*pieces), row["marks"], immutable)


def _split_images(assets: Assets, row: Row) -> Iterator[Pull]:
    for asset in assets.of_type(*row["types"]):
        for block in arguments.blocks(asset.definition, row["block"]):
            url, name = (tf.text(tf.get(block, key)) for key in row["parts"])
            if url and name and (host := url.match(r"(?:\w+://)?(.*?)/?")):
                yield Pull(asset.node, SymbolicString.of(host[0], "/", name), block.span)


def _scripted_images(assets: Assets, runs: str) -> Iterator[Pull]:
    """Any word with a slash, in a line of a machine's script that runs an image."""
    for asset in (each for each in assets.all if each.type.machine):
        for file in (each for each in environment.handed(assets, asset) if each.form is ValueKind.FILE):
            script = Spelt(file.value)
            for line in script.string.replace("\\\n", " ").splitlines():
                words = re.findall(r"""[^\s"']+""", line) if re.search(runs, line) else []
                yield from (Pull(asset.node, script.text(each), file.span) for each in words if "/" in each[1:])


def _repositories(assets: Assets, row: Row) -> Iterator[Edge]:
    """Compute that refers to a repository of packages or source, or spells its address, is taken to install from it."""
    stores = assets.of_type(*row["types"])
    stores = [each for each in stores if not ("unless_format" in row and _has_format(each, row["unless_format"]))]
    for asset in (each for each in assets.all if stores and each.type.kind in (Kind.WORKLOAD, Kind.PIPELINE)):
        referred = references.behind(asset.root, [asset.definition], row.get("through", ()))
        addresses = [each for each in references.strings(asset.definition) if row["host"] in each]
        for store in stores:
            name = re.escape(str(tf.text(store.resource.get(row["name"]))))
            if store.resource in referred or any(re.search(rf"[/ ]{name}(?![\w-])", each) for each in addresses):
                yield supplied(store.node, asset.node, row["what"], asset.node.span or asset.resource.span)


def _upstreams(assets: Assets, row: Row) -> Iterator[Edge]:
    """A repository serves what is published to those behind it."""
    for store in assets.of_type(*row["types"]):
        for value, span in arguments.placed_items(store.resource.arguments, row["paths"]):
            for upstream, assumption in assets.named(store.root, value, *row["types"]):
                edge = supplied(upstream.node, store.node, "what it serves", span, assumption)
                yield replace(edge, grants=Access.WRITE)


def _has_format(asset: Asset, wanted: str) -> bool:
    return (tf.literal(asset.resource.get("format")) or "").upper() == wanted


def _artifacts(assets: Assets, row: Row, parts: list[str]) -> Iterator[Edge]:
    for asset in assets.of_type(*row["types"]):
        for value, span in arguments.placed_items(asset.resource.arguments, row["paths"]):
            stores, containers = _holding(assets, asset, value, row, parts)
            assumption = value.assumption
            yield from (supplied(each.node, asset.node, row["what"], span, assumption) for each in containers or stores)
            for store in stores if containers else ():
                # A write to a store may be to another container, but its key opens them all.
                yield replace(
                    supplied(store.node, asset.node, row["what"], span, assumption), requires=Access.CREDENTIAL
                )


def _holding(assets: Assets, user: Asset, value: Tree, row: Row, parts: list[str]) -> tuple[list[Asset], list[Asset]]:
    """The stores, and the containers in them, that a value refers to or spells out."""
    referred = [each for resource in references.behind(user.root, [value], parts) for each in assets.of(resource)]
    names = (tf.text(value) or SymbolicString()).match(_STORE) or (SymbolicString(), SymbolicString())

    def among(types: list[str], name: SymbolicString) -> list[Asset]:
        named = assets.named(user.root, SymbolicString(name.pieces), *types) if types and name.pieces else []
        return [each for each in referred if each.type.name in types] or [each for each, _ in named]

    whole = [each for each, _ in assets.named(user.root, value, *row["stores"])]
    return among(row["stores"], names[0]) or whole, among([row["containers"]] if "containers" in row else [], names[1])


def _stages(assets: Assets, row: Row) -> Iterator[Edge]:
    """A pipeline hands its source on to the builds of its stages."""
    for pipeline in assets.of_type(*row["types"]):
        for value, span in arguments.placed_items(pipeline.resource.arguments, row["paths"]):
            for build, assumption in assets.named(pipeline.root, value, *row["runs"]):
                yield Edge(
                    source=pipeline.node,
                    requires=Access.CONTROL,
                    target=build.node,
                    grants=Access.CONTROL,
                    via=Mechanism.SUPPLY,
                    why=f"which hands its source to {build.node}",
                    span=span,
                    assumes=assumption,
                    traits=SUPPLIED,
                )
