"""What cloud workloads take their code from: image registries, package repositories and artifact stores."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from analyzer.catalog import Catalog
from analyzer.catalog.supply import (
    Artifact,
    CodeRepository,
    ManagedRegistry,
    PipelineStage,
    SplitImage,
    SupplyTable,
    Upstream,
)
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

# The store in an address or a bare name, and the container of an Azure blob.
_STORE = r"(?:\w+://)?([^/]+?)(?:\.blob\.[^/]*/?([^/]*).*|/.*)?"


def connect(assets: Assets, inventory: Inventory, catalog: Catalog) -> None:
    table = catalog.read(SupplyTable)
    for row in table.registries:
        inventory.supply.registries += filter(None, (registry(asset, row) for asset in assets.of_type(*row.types)))
    for image in table.split_images:
        inventory.supply.pulls += _split_images(assets, image)
    for asset in assets.all:
        if asset.type.machine:
            inventory.supply.pulls += _scripted_images(assets, asset, table.runs)
    for edge in _edges(assets, table):
        inventory.graph.connect(edge)


def _edges(assets: Assets, table: SupplyTable) -> Iterator[Edge]:
    for repository in table.repositories:
        yield from _repositories(assets, repository)
    for artifact in table.artifacts:
        yield from _artifacts(assets, artifact, table.parts_of_stores)
    for stage in table.stages:
        yield from _stages(assets, stage)
    for upstream in table.upstreams:
        yield from _upstreams(assets, upstream)


def registry(asset: Asset, row: ManagedRegistry) -> Registry | None:
    resource, pieces = asset.resource, []
    for index, part in enumerate(re.split(r"[{}]", row.address)):
        piece = tf.text(resource.attribute(part)) if index % 2 else SymbolicString.of(part)
        if piece is None:
            return None
        pieces.append(piece)
    immutable = Tristate.any(
        Tristate.MAYBE if tf.literal(value) is None else Tristate.of(tf.literal(value) == wanted)
        for path, wanted in row.immutable_if.items()
        for value in arguments.values(resource.arguments, path)
    )
    return Registry(asset.node, SymbolicString.of(*pieces), row.marks, immutable)


def _split_images(assets: Assets, row: SplitImage) -> Iterator[Pull]:
    for asset in assets.of_type(*row.types):
        for block in arguments.blocks(asset.definition, row.block):
            url, name = (tf.text(tf.get(block, key)) for key in row.parts)
            if url and name and (host := url.match(r"(?:\w+://)?(.*?)/?")):
                yield Pull(asset.node, SymbolicString.of(host[0], "/", name), block.span)


def _scripted_images(assets: Assets, machine: Asset, runs: re.Pattern[str]) -> Iterator[Pull]:
    """Any word with a slash, in a line of a machine's script that runs an image."""
    for file in environment.handed(assets, machine):
        if file.kind is not ValueKind.FILE:
            continue
        script = Spelt(file.value)
        for line in filter(runs.search, script.string.replace("\\\n", " ").splitlines()):
            words = re.findall(r"""[^\s"']+""", line)
            yield from (Pull(machine.node, script.text(word), file.span) for word in words if "/" in word[1:])


def _repositories(assets: Assets, row: CodeRepository) -> Iterator[Edge]:
    """Compute that refers to a repository of packages or source, or spells its address, is taken to install from it."""
    stores = [store for store in assets.of_type(*row.types) if _format(store) != row.unless_format]
    if not stores:
        return
    for asset in assets.all:
        if asset.type.kind in (Kind.WORKLOAD, Kind.PIPELINE):
            for store in _used_by(asset, stores, row):
                yield supplied(store.node, asset.node, row.what, asset.node.span or asset.resource.span)


def _used_by(compute: Asset, stores: list[Asset], row: CodeRepository) -> Iterator[Asset]:
    referred = references.behind(compute.root, [compute.definition], row.through)
    addresses = [text for text in references.strings(compute.definition) if row.host in text]
    for store in stores:
        name = re.escape(str(tf.text(store.resource.get(row.name))))
        if store.resource in referred or any(re.search(rf"[/ ]{name}(?![\w-])", address) for address in addresses):
            yield store


def _upstreams(assets: Assets, row: Upstream) -> Iterator[Edge]:
    """A repository serves what is published to those behind it."""
    for store in assets.of_type(*row.types):
        for value, span in arguments.placed_items(store.resource.arguments, row.paths):
            for upstream, assumption in assets.named(store.root, value, *row.types):
                edge = supplied(upstream.node, store.node, "what it serves", span, assumption)
                yield replace(edge, grants=Access.WRITE)


def _format(repository: Asset) -> str:
    return (tf.literal(repository.resource.get("format")) or "").upper()


def _artifacts(assets: Assets, row: Artifact, parts: Sequence[str]) -> Iterator[Edge]:
    for asset in assets.of_type(*row.types):
        for value, span in arguments.placed_items(asset.resource.arguments, row.paths):
            stores, containers = _storage(assets, asset, value, row, parts)
            for storage in containers or stores:
                yield supplied(storage.node, asset.node, row.what, span, value.assumption)
            if containers:
                # A write to a store may be to another container, but its key opens them all.
                for store in stores:
                    edge = supplied(store.node, asset.node, row.what, span, value.assumption)
                    yield replace(edge, requires=Access.CREDENTIAL)


def _storage(
    assets: Assets, user: Asset, value: Tree, row: Artifact, parts: Sequence[str]
) -> tuple[list[Asset], list[Asset]]:
    """The stores, and the containers in them, that a value refers to or spells out."""
    referred = [asset for resource in references.behind(user.root, [value], parts) for asset in assets.of(resource)]
    names = (tf.text(value) or SymbolicString()).match(_STORE) or (SymbolicString(), SymbolicString())

    def among(types: Sequence[str], name: SymbolicString) -> list[Asset]:
        named = assets.named(user.root, SymbolicString(name.pieces), *types) if types and name.pieces else []
        return [asset for asset in referred if asset.type.name in types] or [asset for asset, _ in named]

    whole = [asset for asset, _ in assets.named(user.root, value, *row.stores)]
    return among(row.stores, names[0]) or whole, among([row.containers] if row.containers else [], names[1])


def _stages(assets: Assets, row: PipelineStage) -> Iterator[Edge]:
    """A pipeline hands its source on to the builds of its stages."""
    for pipeline in assets.of_type(*row.types):
        for value, span in arguments.placed_items(pipeline.resource.arguments, row.paths):
            for build, assumption in assets.named(pipeline.root, value, *row.runs):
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
