"""The transformers that set namespaces, name affixes, labels, annotations, replicas and images."""

from __future__ import annotations

import re
from collections.abc import Iterator

from analyzer.formats.kubernetes.kinds import Kinds
from analyzer.formats.kubernetes.kustomize.fields import Fields, FieldSpec, field_specs, places
from analyzer.formats.kubernetes.kustomize.items import Item
from analyzer.formats.kubernetes.kustomize.targets import expression
from analyzer.formats.kubernetes.trees import child, entries, get, is_true, items, put, scalar, string
from analyzer.model.tree import Mapping, Scalar, Sequence, Tree

_IMAGE = re.compile(r"((?:[^/@]*/)*+[^:@]*)(?::([^@]*))?(?:@(.*))?", re.DOTALL)
_NAME = FieldSpec(("metadata", "name"))
_LABELS = FieldSpec(("metadata", "labels"), create=True)
_ANNOTATIONS = FieldSpec(("metadata", "annotations"), create=True)


def set_namespace(found: list[Item], given: Tree, fields: Fields, kinds: Kinds, options: Tree | None = None) -> None:
    """`options` is a NamespaceTransformer, where one is used in place of the `namespace` field."""
    namespace = scalar(string(given), given.span)
    subjects = string(options, "setRoleBindingSubjects") or "defaultOnly"
    targets: list[tuple[Mapping, str]] = []
    for item in found:
        item.remember()
        if not kinds.is_cluster_scoped(*item.id[:2]):
            targets.append((child(item.tree, "metadata", given.span), "namespace"))
        for subject in items(item.tree, "subjects") if item.id.kind.endswith("RoleBinding") else ():
            is_account, is_default = string(subject, "kind") == "ServiceAccount", string(subject, "name") == "default"
            chosen = {"defaultOnly": is_default, "allServiceAccounts": is_account}.get(subjects)
            if chosen and isinstance(subject, Mapping):
                targets.append((subject, "namespace"))
    specs = field_specs(items(options, "fieldSpecs")) or fields["namespace_fields"]
    specs = [spec for spec in specs if spec.path != ("metadata", "namespace")]
    targets += [(parent, key) for _, _, parent, key in places(found, specs, given.span)]
    for parent, key in targets:
        if not isinstance(get(parent, key), Mapping | Sequence) and not (
            is_true(options, "unsetOnly") and string(parent, key)
        ):
            put(parent, key, namespace)
    for item in found:
        item.changed()


def add_affix(found: list[Item], given: Tree, is_prefix: bool, fields: Fields, only: list[FieldSpec]) -> None:
    affix = string(given)
    specs = only or [_NAME, *fields["prefix_fields" if is_prefix else "suffix_fields"]]
    affixed = [item for item in found if item.id.kind not in fields.tables.never_affixed]
    for item, spec, parent, key in places(affixed, list(dict.fromkeys(specs)), given.span):
        if spec.path == _NAME.path:
            item.remember()
            (item.prefixes if is_prefix else item.suffixes).append(affix)
        old = string(parent, key)
        parent.entries[key] = scalar(affix + old if is_prefix else old + affix, (get(parent, key) or given).span)
        parent.keys.setdefault(key, given.span)
        item.changed()


def label_specs(fields: Fields, selectors: bool, templates: bool) -> list[FieldSpec]:
    return [_LABELS, *fields["template_labels"] * (selectors or templates), *fields["selector_labels"] * selectors]


def annotation_specs(fields: Fields) -> list[FieldSpec]:
    return [_ANNOTATIONS, *fields["template_annotations"]]


def add_pairs(found: list[Item], pairs: Tree | None, specs: list[FieldSpec]) -> None:
    if isinstance(pairs, Mapping) and pairs.entries:
        for _, _, parent, key in places(found, specs, pairs.span):
            target = child(parent, key, pairs.span)
            for name, value in pairs.entries.items():
                put(target, name, scalar(string(value), value.span), pairs.keys[name])


def set_replicas(found: list[Item], entry: Tree, fields: Fields) -> None:
    name, count = string(entry, "name"), get(entry, "count") or Scalar(0, entry.span, "0")
    named = [item for item in found if any(each.name == name for each in (*item.earlier, item.id))]
    for _, _, parent, key in places(named, fields["replica_fields"], entry.span):
        put(parent, key, count)


def set_image(found: list[Item], entry: Tree, fields: Fields) -> None:
    wanted = expression(string(entry, "name"), entry.span)
    holders = [(each, "image") for item in found for each in _containers(item.tree, fields.tables.container_lists)]
    holders += [(parent, key) for _, _, parent, key in places(found, fields["image_fields"], entry.span)]
    for parent, key in dict.fromkeys(holders):
        parts = _IMAGE.fullmatch(string(parent, key))
        if parts and parts[1] and (wanted.fullmatch(parts[1]) or string(entry, "name") == parts[0]):
            name, tag, digest = string(entry, "newName") or parts[1], parts[2] or "", parts[3] or ""
            if string(entry, "newTag") or string(entry, "digest"):
                tag, digest = string(entry, "newTag"), string(entry, "digest")
            elif string(entry, "tagSuffix"):
                tag, digest = tag + string(entry, "tagSuffix"), ""
            put(parent, key, scalar(name + (tag and f":{tag}") + (digest and f"@{digest}"), entry.span))


def _containers(tree: Tree, lists: frozenset[str]) -> Iterator[Mapping]:
    """The containers anywhere in an object, of whatever kind it is."""
    for item in items(tree):
        yield from _containers(item, lists)
    for key, value in entries(tree).items():
        if key in lists:
            yield from (item for item in items(value) if isinstance(item, Mapping))
        elif not isinstance(value, Scalar):
            yield from _containers(value, lists)
