"""The fields that Kustomize's transformers set, from the catalog and from a kustomization's `configurations`."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from msgspec import Struct, field

from analyzer.catalog import Catalog
from analyzer.catalog.manifests import ManifestsTable, TransformedFields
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


class KustomizeTables:
    """What the catalog says of the fields of the built-in kinds."""

    def __init__(self, catalog: Catalog) -> None:
        table = catalog.read(ManifestsTable)
        self._groups = catalog.view(Kinds).built_in
        self._pods = {kind: row.path for row in table.pod_templates for kind in row.kinds}
        self.merge_keys = {name: row.keys for row in table.merge_keys for name in row.lists}
        self.never_affixed = table.never_affixed
        self.container_lists = table.container_lists
        sections = {
            "selector_labels": table.selector_labels,
            "template_labels": table.template_labels,
            "template_annotations": table.template_annotations,
            "namespace_fields": table.namespace_fields,
            "replica_fields": table.replica_fields,
            "name_references": table.name_references,
        }
        self.specs = {
            section: [spec for row in rows for spec in self._specs(row)] for section, rows in sections.items()
        }

    def _specs(self, row: TransformedFields) -> Iterator[FieldSpec]:
        for kind in row.kinds or self._pods:
            in_pods = [f"{self._pods[kind]}/{path}" for path in row.in_pods]
            for path in (*row.paths, *in_pods):
                for to in row.to or [""]:
                    yield FieldSpec(_split(path), kind=kind, group=self._groups.get(kind), create=row.create, to=to)


class BuildFields(Struct):
    """The tables, with what the kustomizations of one build add to them."""

    tables: KustomizeTables
    added: dict[str, dict[FieldSpec, None]] = field(default_factory=dict)

    def __getitem__(self, section: str) -> list[FieldSpec]:
        return [*self.tables.specs.get(section, ()), *self.added.get(section, ())]

    def configure(self, configuration: Tree) -> None:
        for key, section in _CONFIGURED.items():
            self.added.setdefault(section, {}).update(dict.fromkeys(field_specs(items(configuration, key))))
        for reference in items(configuration, "nameReference"):
            specs = field_specs(items(reference, "fieldSpecs"), string(reference, "kind"))
            self.added.setdefault("name_references", {}).update(dict.fromkeys(specs))


def field_specs(rows: Iterable[Tree], to: str = "") -> list[FieldSpec]:
    return [
        FieldSpec(
            path, kind=string(row, "kind"), group=string(row, "group") or None, create=is_true(row, "create"), to=to
        )
        for row in rows
        if (path := _split(string(row, "path")))
    ]


def places(
    resources: Iterable[Item], specs: list[FieldSpec], at: Span
) -> Iterator[tuple[Item, FieldSpec, Mapping, str]]:
    """Each mapping and key that the specs lead to. What they create on the way is placed `at` the cause."""
    by_kind: dict[str, list[FieldSpec]] = {}
    for spec in specs:
        by_kind.setdefault(spec.kind, []).append(spec)
    for item in resources:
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
