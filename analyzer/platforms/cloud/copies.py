"""Snapshots, replicas, clones, replication and logs: where the data in a resource comes from."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from analyzer.catalog import Catalog, words
from analyzer.catalog.copies import CopiesTable, CopyLink
from analyzer.catalog.environments import EnvironmentsTable
from analyzer.model.assumptions import Assumption, all_of, assume
from analyzer.model.facts import terraform as tf
from analyzer.model.facts.terraform import Resource, Root
from analyzer.model.graph import GraphBuilder
from analyzer.model.nodes import Kind, Node
from analyzer.model.spans import Span
from analyzer.model.supply import copied
from analyzer.model.tree import Mapping, Scalar, Tree
from analyzer.model.values import Spelt, SymbolicString
from analyzer.platforms.cloud import arguments
from analyzer.platforms.cloud.assets import Assets, node_for
from analyzer.platforms.cloud.lookup import Match


class _Link(NamedTuple):
    """One step back towards an origin: a resource, or the name of something that is not declared.

    With no `how`, it copies nothing: a volume is only attached, or an endpoint only names a store.
    """

    root: Root
    source: Resource | SymbolicString
    how: str | None
    span: Span
    assumption: Assumption | None = None


def connect(assets: Assets, graph: GraphBuilder, catalog: Catalog) -> None:
    copies = _Copies(assets, graph, catalog)
    for asset in assets.all:
        for origin, link in copies.origins(asset.resource):
            if origin is not asset.node and link.how:
                served = asset.type.ports is not None and not asset.type.public_api
                for edge in copied(asset.node, origin, link.how, link.span, link.assumption, served):
                    graph.connect(edge)


def _origin_names(resource: Resource, row: CopyLink) -> Iterator[tuple[Tree, Span]]:
    """The values that name a row's origins, each with its line."""
    for value, span in arguments.placed_items(resource.arguments, row.origins):
        if not row.in_text:
            yield value, span
            continue
        spelt = Spelt(tf.text(value) or SymbolicString())
        for name in re.findall(row.in_text, spelt.string, re.IGNORECASE):
            yield Scalar(spelt.text(name), span), span


def _is_off(block: Mapping, row: CopyLink) -> bool:
    return any(tf.literal(block.entries.get(key)) == value for key, value in row.off_if.items())


class _Copies:
    """The links from each resource back to what it is copied from."""

    def __init__(self, assets: Assets, graph: GraphBuilder, catalog: Catalog) -> None:
        self._assets = assets
        self._graph = graph
        self._table = catalog.read(CopiesTable)
        self._production_words = catalog.read(EnvironmentsTable).production
        self._links: defaultdict[Resource, list[_Link]] = defaultdict(list)
        self._attached: defaultdict[Resource, list[Resource]] = defaultdict(list)
        self._nodes: dict[object, Node] = {}
        linkable = {kind for row in self._table.links for kind in row.types} | assets.types.keys()
        for root in assets.roots:
            self._types_in_root = sorted({resource.type for resource in root.resources} & linkable)
            for row in self._table.links:
                managed = [] if row.only_data else root.managed(*row.types)
                for resource in (*managed, *root.data(*row.types)):
                    self._read(root, resource, row)

    def _read(self, root: Root, resource: Resource, row: CopyLink) -> None:
        targets = list(self._targets(root, resource, row))
        if not targets:
            return
        assumed = row.assuming if not row.if_set or resource.get(row.if_set) else None
        for link in self._sources(root, resource, row):
            for target in targets:
                assumption = all_of(link.assumption, target.assumption, assumed)
                self._links[target.resource].append(link._replace(assumption=assumption))
                if row.attaches and isinstance(link.source, Resource):
                    self._attached[link.source].append(target.resource)

    def _targets(self, root: Root, resource: Resource, row: CopyLink) -> Iterator[Match]:
        """The resources that the data goes to."""
        if not row.to:
            yield Match(root, resource)
            return
        blocks = arguments.blocks(resource.arguments, row.block) if row.block else [resource.arguments]
        for block in blocks:
            if not _is_off(block, row):
                for value in arguments.items(block, row.to):
                    yield from self._named(root, value, resource, row.to_types or self._types_in_root)
        if row.to_name and not arguments.items(resource.arguments, row.to):
            start, argument = row.to_name
            name = SymbolicString.of(start, tf.text(resource.get(argument)) or "")
            yield from self._assets.lookup.find(root, name, *row.to_types)

    def _sources(self, root: Root, resource: Resource, row: CopyLink) -> Iterator[_Link]:
        """The links to where the data comes from."""
        if row.from_all:
            for asset in self._assets.all:
                if asset.root is root and asset.type.kind is Kind.WORKLOAD:
                    yield _Link(root, asset.resource, row.how, resource.span)
        elif not row.origins:
            yield _Link(root, resource, row.how, arguments.line(resource.arguments, row.to[0]) or resource.span)
        selections = [block for path in row.by_tags for block in arguments.blocks(resource.arguments, path)]
        for selection in selections:
            for tagged in self._tagged(root, selection):
                yield _Link(root, tagged, row.how, selection.span)
        yield from self._named_sources(root, resource, row)

    def _named_sources(self, root: Root, resource: Resource, row: CopyLink) -> Iterator[_Link]:
        types = [kind for kind in self._types_in_root if not row.of or kind in row.of]
        for value, span in _origin_names(resource, row):
            matches = self._named(root, value, resource, types)
            for match in matches:
                yield _Link(match.root, match.resource, row.how, span, match.assumption)
            if not matches and not row.declared_only:
                yield from self._undeclared_source(root, value, span, row)

    def _undeclared_source(self, root: Root, value: Tree, span: Span, row: CopyLink) -> Iterator[_Link]:
        """What is not declared counts if its name says production, and possibly if the row always copies data."""
        name = tf.text(value)
        if not name or any(origin.secret for origin in name.origins):
            return
        if not self._production_words.isdisjoint(words(str(name))):
            yield _Link(root, name, row.how, span, value.assumption)
        elif row.data:
            is_real = assume("what it is made from, which is not here, holds real data")
            yield _Link(root, name, row.how, span, all_of(value.assumption, is_real))

    def _named(self, root: Root, value: Tree, user: Resource, types: Sequence[str]) -> list[Match]:
        """The resources other than `user` that a value names: through a data source, by name, or by a snapshot."""
        text = tf.text(value) or SymbolicString()
        matches = self._looked_up(root, value, user, types) or self._by_name(root, value, user, types)
        return matches or [
            Match(root, owner) for owner in self._leaving_snapshot(root, text, types) if owner is not user
        ]

    def _looked_up(self, root: Root, value: Tree, user: Resource, types: Sequence[str]) -> list[Match]:
        return [
            Match(root, source, value.assumption)
            for source in root.referenced(value)
            if source.is_data and source is not user and source.type in types and source.type in self._table.lookups
        ]

    def _by_name(self, root: Root, value: Tree, user: Resource, types: Sequence[str]) -> list[Match]:
        """The name of a snapshot or a backup often has that of its origin inside."""
        text = tf.text(value) or SymbolicString()
        stems = (groups[0] for pattern in self._table.names_inside if (groups := text.match(pattern)))
        for name in (value, *stems):
            if matches := [
                match for match in self._assets.lookup.find(root, name, *types) if match.resource is not user
            ]:
                return matches
        return []

    def _leaving_snapshot(self, root: Root, name: SymbolicString, types: Sequence[str]) -> Iterator[Resource]:
        """The resources that leave a snapshot of this name when they are destroyed."""
        for resource in root.managed(*types):
            for argument in self._table.final_snapshots:
                if name.pieces and tf.text(resource.get(argument)) == name:
                    yield resource

    def _tagged(self, root: Root, block: Tree) -> list[Resource]:
        key = (tf.literal(tf.get(block, "key")) or "").removeprefix("aws:ResourceTag/")
        value = tf.literal(tf.get(block, "value"))
        own = (asset for asset in self._assets.all if asset.root is root and asset.type.kind is not Kind.MOUNT)
        return [asset.resource for asset in own if value and asset.node.labels.get(key) == value]

    def origins(self, copy: Resource) -> Iterator[tuple[Node, _Link]]:
        """The nearest nodes behind a copy, each with the first step on the way that copies anything."""
        pending = [(link, link) for link in self._links.get(copy, ())]
        seen: set[Resource] = {copy}
        while pending:
            first, link = pending.pop(0)
            source = link.source
            if isinstance(source, SymbolicString):
                if first.how:
                    yield self._undeclared(link.root, source, link.span), first
            elif source not in seen:
                seen.add(source)
                if first.how:
                    yield from ((node, first) for node in self._nodes_of(link.root, source))
                if not (first.how and self._assets.of(source)):
                    pending += self._steps_behind(source, first)

    def _steps_behind(self, resource: Resource, first: _Link) -> Iterator[tuple[_Link, _Link]]:
        for step in self._links.get(resource, ()):
            copying = first if first.how else step
            yield copying._replace(assumption=all_of(first.assumption, step.assumption)), step

    def _nodes_of(self, root: Root, resource: Resource) -> list[Node]:
        """A volume holds the data of whatever it is attached to. It is production only if it says so."""
        found = [
            asset.node for holder in (resource, *self._attached.get(resource, ())) for asset in self._assets.of(holder)
        ]
        if not self._assets.of(resource) and resource.type in self._table.volumes:
            if resource not in self._nodes:
                self._nodes[resource] = self._graph.add(node_for(root, resource, Kind.MOUNT, "volume"))
            found.append(self._nodes[resource])
        return found

    def _undeclared(self, root: Root, name: SymbolicString, span: Span) -> Node:
        if (root, name) not in self._nodes:
            shown = re.sub(r"^arn:.*?:(?:db|cluster|snapshot|cluster-snapshot):", "", str(name))
            node = Node(f"terraform/{root.scope}/origin/{name}", Kind.STORE, (shown,), "data in", span, root.deployment)
            self._nodes[root, name] = self._graph.add(node)
        return self._nodes[root, name]
