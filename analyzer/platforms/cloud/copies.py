"""Snapshots, replicas, clones, replication and logs: where the data in a resource comes from."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from analyzer.catalog import Catalog, words
from analyzer.model.assumptions import Assumption, all_of, assume
from analyzer.model.facts import terraform as tf
from analyzer.model.facts.terraform import Resource, Root
from analyzer.model.graph import GraphBuilder
from analyzer.model.nodes import Kind, Node
from analyzer.model.spans import Span
from analyzer.model.supply import copied
from analyzer.model.tree import Scalar, Tree
from analyzer.model.values import Spelt, SymbolicString
from analyzer.platforms.cloud import arguments
from analyzer.platforms.cloud.assets import Assets, node_for
from analyzer.platforms.cloud.lookup import Match

Row = dict[str, Any]


class _Link(NamedTuple):
    """One step back towards an origin: a resource, or the name of something that is not declared.

    With no `how`, it copies nothing: a volume is only attached, or an endpoint only names a store.
    """

    root: Root
    source: Resource | SymbolicString
    how: str | None
    span: Span
    assumption: Assumption | None


def connect(assets: Assets, graph: GraphBuilder, catalog: Catalog) -> None:
    copies = _Copies(assets, graph, catalog)
    for asset in assets.all:
        for origin, link in copies.origins(asset.resource):
            if origin is not asset.node and link.how:
                served = asset.type.ports is not None and not asset.type.public_api
                for edge in copied(asset.node, origin, link.how, link.span, link.assumption, served):
                    graph.connect(edge)


def _placed(resource: Resource, row: Row) -> Iterator[tuple[Tree, Span]]:
    """The values that name a row's origins."""
    for value, span in arguments.placed_items(resource.arguments, row.get("from", ())):
        if "in_text" not in row:
            yield value, span
            continue
        spelt = Spelt(tf.text(value) or SymbolicString())
        for name in re.findall(row["in_text"], spelt.string, re.IGNORECASE):
            yield Scalar(spelt.text(name), span), span


class _Copies:
    def __init__(self, assets: Assets, graph: GraphBuilder, catalog: Catalog) -> None:
        self._assets = assets
        self._graph = graph
        self._table = table = catalog.table("copies")
        self._production = frozenset(catalog.table("environments")["production"])
        self._types = {kind for row in table["links"] for kind in row["types"]} | assets.types.keys()
        self._links: defaultdict[Resource, list[_Link]] = defaultdict(list)
        self._attached: defaultdict[Resource, list[Resource]] = defaultdict(list)
        self._nodes: dict[object, Node] = {}
        for root in assets.roots:
            self._known = sorted({each.type for each in root.resources} & self._types)
            for row in table["links"]:
                for resource in (
                    *([] if row.get("only_data") else root.managed(*row["types"])),
                    *root.data(*row["types"]),
                ):
                    self._read(root, resource, row)

    def _read(self, root: Root, resource: Resource, row: Row) -> None:
        targets = list(self._targets(root, resource, row))
        assumed = assume(row.get("assuming")) if "if_set" not in row or resource.get(row["if_set"]) else None
        for link in self._sources(root, resource, row) if targets else ():
            for target in targets:
                assumption = all_of(link.assumption, target.assumption, assumed)
                self._links[target.resource].append(link._replace(assumption=assumption))
                if row.get("attaches") and isinstance(link.source, Resource):
                    self._attached[link.source].append(target.resource)

    def _targets(self, root: Root, resource: Resource, row: Row) -> Iterator[Match]:
        if "to" not in row:
            yield Match(root, resource)
            return
        for block in arguments.blocks(resource.arguments, row["block"]) if "block" in row else [resource.arguments]:
            if not any(tf.literal(block.entries.get(key)) == value for key, value in row.get("off_if", {}).items()):
                for value in arguments.items(block, row["to"]):
                    yield from self._named(root, value, resource, row.get("to_types", self._known))
        if "to_name" in row and not arguments.items(resource.arguments, row["to"]):
            start, argument = row["to_name"]
            yield from self._assets.lookup.find(
                root, SymbolicString.of(start, tf.text(resource.get(argument)) or ""), *row["to_types"]
            )

    def _sources(self, root: Root, resource: Resource, row: Row) -> Iterator[_Link]:
        how = row.get("how")
        if row.get("from_all"):
            workloads = (each for each in self._assets.all if each.root is root and each.type.kind is Kind.WORKLOAD)
            yield from (_Link(root, each.resource, how, resource.span, None) for each in workloads)
        elif "from" not in row:
            yield _Link(root, resource, how, arguments.line(resource.arguments, row["to"][0]) or resource.span, None)
        for path in row.get("by_tags", ()):
            for block in arguments.blocks(resource.arguments, path):
                yield from (_Link(root, each, how, block.span, None) for each in self._tagged(root, block))
        for value, span in _placed(resource, row):
            types = [each for each in self._known if each in row["of"]] if "of" in row else self._known
            matches = self._named(root, value, resource, types)
            yield from (_Link(each.root, each.resource, how, span, each.assumption) for each in matches)
            if not matches and (name := tf.text(value)) and not any(each.secret for each in name.origins):
                says_production = not self._production.isdisjoint(words(str(name)))
                if (says_production or row.get("data")) and not row.get("declared_only"):
                    assumption = (
                        None if says_production else assume("what it is made from, which is not here, holds real data")
                    )
                    yield _Link(root, name, how, span, all_of(value.assumption, assumption))

    def _named(self, root: Root, value: Tree, user: Resource, types: list[str]) -> list[Match]:
        """By reference, data sources included, failing that by name, or by the name inside that of a snapshot."""
        referred = [each for each in root.referenced(value) if each.type in types and each is not user]
        looked_up = [Match(root, each, value.assumption) for each in referred if each.is_data]
        if any(each.resource.type in self._table["lookups"] for each in looked_up):
            return [each for each in looked_up if each.resource.type in self._table["lookups"]]
        text = tf.text(value) or SymbolicString()
        stems = (parts[0] for pattern in self._table["names_inside"] if (parts := text.match(pattern)))
        for name in (value, *stems):
            if found := [each for each in self._assets.lookup.find(root, name, *types) if each.resource is not user]:
                return found
        leaving = ((each, key) for each in root.managed(*types) for key in self._table["final_snapshots"])
        return [
            Match(root, each)
            for each, key in leaving
            if each is not user and text.pieces and (tf.text(each.get(key)) or SymbolicString()).pieces == text.pieces
        ]

    def _tagged(self, root: Root, block: Tree) -> list[Resource]:
        key = (tf.literal(tf.get(block, "key")) or "").removeprefix("aws:ResourceTag/")
        value = tf.literal(tf.get(block, "value"))
        own = (each for each in self._assets.all if each.root is root and each.type.kind is not Kind.MOUNT)
        return [each.resource for each in own if value and each.node.labels.get(key) == value]

    def origins(self, copy: Resource) -> Iterator[tuple[Node, _Link]]:
        """The nearest nodes behind a copy, each with the first step on the way that copies anything."""
        pending = [(link, link) for link in self._links.get(copy, ())]
        seen: set[Resource] = {copy}
        while pending:
            first, link = pending.pop(0)
            source = link.source
            if isinstance(source, SymbolicString):
                yield from [(self._undeclared(link.root, source, link.span), first)] if first.how else ()
            elif source not in seen:
                seen.add(source)
                nodes = self._nodes_of(link.root, source) if first.how else []
                yield from ((node, first) for node in nodes)
                for step in () if nodes and self._assets.of(source) else self._links.get(source, ()):
                    assumption = all_of(first.assumption, step.assumption)
                    pending.append(((first if first.how else step)._replace(assumption=assumption), step))

    def _nodes_of(self, root: Root, resource: Resource) -> list[Node]:
        """A volume holds the data of whatever it is attached to. It is production only if it says so."""
        found = [
            asset.node for each in (resource, *self._attached.get(resource, ())) for asset in self._assets.of(each)
        ]
        if not self._assets.of(resource) and resource.type in self._table["volumes"]:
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
