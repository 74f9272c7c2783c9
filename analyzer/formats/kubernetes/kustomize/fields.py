"""The fields that Kustomize's transformers set, from the catalog and from a kustomization's `configurations`."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import Struct, field

from analyzer.catalog import Catalog
from analyzer.formats.kubernetes.kinds import Kinds
from analyzer.formats.kubernetes.kustomize.items import Item
from analyzer.formats.kubernetes.trees import child, get, is_true, items, string
from analyzer.model.spans import Span
from analyzer.model.tree import Mapping, Sequence, Tree
from analyzer.syntax import limits

# Each section of a `configurations` file, and the section of the catalog that it extends.
_CONFIGURED = {
    "commonLabels": "selector_labels",
    "templateLabels": "template_labels",
    "commonAnnotations": "template_annotations",
    "namespace": "namespace_fields",
    "replicas": "replica_fields",
    "images": "image_fields",
    "namePrefix": "prefix_fields",
    "nameSuffix": "suffix_fields",
    "varReference": "variable_fields",
}


class FieldSpec(Struct, frozen=True):
    """A path in objects of a kind. No kind, or no group, is any. `to` is the kind that a reference there names."""

    path: tuple[str, ...]
    kind: str = ""
    group: str | None = None
    create: bool = False
    to: str = ""


class Tables:
    def __init__(self, catalog: Catalog) -> None:
        table = catalog.table("manifests")
        self._groups = catalog.view(Kinds).built_in
        self._pods = {kind: row["path"] for row in table["pod_templates"] for kind in row["kinds"]}
        self.merge_keys = {name: tuple(row["keys"]) for row in table["merge_keys"] for name in row["lists"]}
        self.never_affixed = frozenset(table["never_affixed"])
        self.container_lists = frozenset(table["container_lists"])
        self.specs = {
            section: [spec for row in table.get(section, ()) for spec in self._specs(row)]
            for section in (*_CONFIGURED.values(), "name_references")
        }

    def _specs(self, row: dict[str, Any]) -> Iterator[FieldSpec]:
        for kind in row.get("kinds", self._pods):
            in_pods = [f"{self._pods[kind]}/{path}" for path in row.get("in_pods", ())]
            for path in (*row.get("paths", ()), *in_pods):
                for to in row.get("to", [""]):
                    yield FieldSpec(_split(path), kind, self._groups.get(kind), row.get("create", False), to)


class Fields(Struct):
    """The tables, with what the kustomizations of one build add to them."""

    tables: Tables
    added: dict[str, dict[FieldSpec, None]] = field(default_factory=dict)

    def __getitem__(self, section: str) -> list[FieldSpec]:
        return [*self.tables.specs[section], *self.added.get(section, ())]

    def configure(self, configuration: Tree) -> None:
        for key, section in _CONFIGURED.items():
            self.added.setdefault(section, {}).update(dict.fromkeys(field_specs(items(configuration, key))))
        for reference in items(configuration, "nameReference"):
            specs = field_specs(items(reference, "fieldSpecs"), string(reference, "kind"))
            self.added.setdefault("name_references", {}).update(dict.fromkeys(specs))


def field_specs(rows: Iterable[Tree], to: str = "") -> list[FieldSpec]:
    return [
        FieldSpec(path, string(row, "kind"), string(row, "group") or None, is_true(row, "create"), to)
        for row in rows
        if (path := _split(string(row, "path")))
    ]


def places(found: Iterable[Item], specs: list[FieldSpec], at: Span) -> Iterator[tuple[Item, FieldSpec, Mapping, str]]:
    """Each mapping and key that the specs lead to. What they create on the way is placed `at` the cause."""
    by_kind: dict[str, list[FieldSpec]] = {}
    for spec in specs:
        by_kind.setdefault(spec.kind, []).append(spec)
    for item in found:
        group, kind, _, _ = item.id
        for spec in (*by_kind.get("", ()), *by_kind.get(kind, ())):
            if spec.group in (None, group):
                for parent, key in _walk(item.tree, spec.path, spec.create, at):
                    yield item, spec, parent, key


def _walk(tree: Tree | None, path: tuple[str, ...], create: bool, at: Span) -> Iterator[tuple[Mapping, str]]:
    if isinstance(tree, Sequence):
        for item in tree.items:
            yield from _walk(item, path, create, at)
    elif isinstance(tree, Mapping):
        key = path[0].removesuffix("[]")
        below = get(tree, key)
        if below is None and not (create and key == path[0]):
            return
        if len(path) == 1:
            yield tree, key
        else:
            yield from _walk(below or child(tree, key, at), path[1:], create, at)


def _split(path: str) -> tuple[str, ...]:
    return tuple(part.replace("\\/", "/") for part in re.split(r"(?<!\\)/", path) if part)[: limits.NESTING]
