"""The transformers that set namespaces, name affixes, labels, annotations, replicas and images."""

from __future__ import annotations

import re
from collections.abc import Iterator

from analyzer.formats.kubernetes.kinds import Kinds
from analyzer.formats.kubernetes.kustomize.fields import BuildFields, FieldSpec, field_specs, places
from analyzer.formats.kubernetes.kustomize.items import Item
from analyzer.formats.kubernetes.kustomize.targets import expression
from analyzer.formats.kubernetes.trees import child, entries, get, is_true, items, put, scalar, string
from analyzer.model.tree import Mapping, Scalar, Sequence, Tree

_IMAGE = re.compile(r"((?:[^/@]*/)*+[^:@]*)(?::([^@]*))?(?:@(.*))?", re.DOTALL)
_NAME = FieldSpec(("metadata", "name"))
_LABELS = FieldSpec(("metadata", "labels"), create=True)
_ANNOTATIONS = FieldSpec(("metadata", "annotations"), create=True)


def set_namespace(
    resources: list[Item], given: Tree, fields: BuildFields, kinds: Kinds, options: Tree | None = None
) -> None:
    """Move the objects to a namespace. `options` is a NamespaceTransformer, where one is used for that."""
    namespace = scalar(string(given), given.span)
    targets: list[tuple[Mapping, str]] = []
    for item in resources:
        item.remember()
        if not kinds.is_cluster_scoped(*item.id[:2]):
            targets.append((child(item.tree, "metadata", given.span), "namespace"))
        targets += [(subject, "namespace") for subject in _moving_subjects(item, options)]
    specs = field_specs(items(options, "fieldSpecs")) or fields["namespace_fields"]
    specs = [spec for spec in specs if spec.path != ("metadata", "namespace")]
    targets += [(parent, key) for _, _, parent, key in places(resources, specs, given.span)]
    for parent, key in targets:
        if _may_set(parent, key, options):
            put(parent, key, namespace)
    for item in resources:
        item.changed()


def _moving_subjects(item: Item, options: Tree | None) -> list[Mapping]:
    """The subjects of a role binding that get the new namespace too."""
    if not item.id.kind.endswith("RoleBinding"):
        return []
    subjects = [subject for subject in items(item.tree, "subjects") if isinstance(subject, Mapping)]
    mode = string(options, "setRoleBindingSubjects")
    if mode in ("", "defaultOnly"):
        return [subject for subject in subjects if string(subject, "name") == "default"]
    if mode == "allServiceAccounts":
        return [subject for subject in subjects if string(subject, "kind") == "ServiceAccount"]
    return []


def _may_set(parent: Mapping, key: str, options: Tree | None) -> bool:
    if isinstance(get(parent, key), Mapping | Sequence):
        return False
    return not (is_true(options, "unsetOnly") and string(parent, key))


def add_affix(resources: list[Item], given: Tree, is_prefix: bool, fields: BuildFields, only: list[FieldSpec]) -> None:
    affix = string(given)
    specs = only or [_NAME, *fields["prefix_fields" if is_prefix else "suffix_fields"]]
    affixed = [item for item in resources if item.id.kind not in fields.tables.never_affixed]
    for item, spec, parent, key in places(affixed, list(dict.fromkeys(specs)), given.span):
        if spec.path == _NAME.path:
            item.remember()
            (item.prefixes if is_prefix else item.suffixes).append(affix)
        old = string(parent, key)
        parent.entries[key] = scalar(affix + old if is_prefix else old + affix, (get(parent, key) or given).span)
        parent.keys.setdefault(key, given.span)
        item.changed()


def label_specs(fields: BuildFields, selectors: bool, templates: bool) -> list[FieldSpec]:
    specs = [_LABELS]
    if selectors or templates:
        specs += fields["template_labels"]
    if selectors:
        specs += fields["selector_labels"]
    return specs


def annotation_specs(fields: BuildFields) -> list[FieldSpec]:
    return [_ANNOTATIONS, *fields["template_annotations"]]


def add_pairs(resources: list[Item], pairs: Tree | None, specs: list[FieldSpec]) -> None:
    if isinstance(pairs, Mapping) and pairs.entries:
        for _, _, parent, key in places(resources, specs, pairs.span):
            target = child(parent, key, pairs.span)
            for name, value in pairs.entries.items():
                put(target, name, scalar(string(value), value.span), pairs.keys[name])


def set_replicas(resources: list[Item], entry: Tree, fields: BuildFields) -> None:
    name, count = string(entry, "name"), get(entry, "count") or Scalar(0, entry.span, "0")
    named = [item for item in resources if any(key.name == name for key in (*item.earlier, item.id))]
    for _, _, parent, key in places(named, fields["replica_fields"], entry.span):
        put(parent, key, count)


def set_image(resources: list[Item], entry: Tree, fields: BuildFields) -> None:
    wanted = expression(string(entry, "name"), entry.span)
    holders = [
        (container, "image")
        for item in resources
        for container in _containers(item.tree, fields.tables.container_lists)
    ]
    holders += [(parent, key) for _, _, parent, key in places(resources, fields["image_fields"], entry.span)]
    for parent, key in dict.fromkeys(holders):
        parts = _IMAGE.fullmatch(string(parent, key))
        if parts and parts[1] and (wanted.fullmatch(parts[1]) or string(entry, "name") == parts[0]):
            image = _new_image(entry, name=parts[1], tag=parts[2] or "", digest=parts[3] or "")
            put(parent, key, scalar(image, entry.span))


def _new_image(entry: Tree, name: str, tag: str, digest: str) -> str:
    if string(entry, "newTag") or string(entry, "digest"):
        tag, digest = string(entry, "newTag"), string(entry, "digest")
    elif string(entry, "tagSuffix"):
        tag, digest = tag + string(entry, "tagSuffix"), ""
    return (string(entry, "newName") or name) + (f":{tag}" if tag else "") + (f"@{digest}" if digest else "")


def _containers(tree: Tree, lists: frozenset[str]) -> Iterator[Mapping]:
    """The containers anywhere in an object, of whatever kind it is."""
    for item in items(tree):
        yield from _containers(item, lists)
    for key, value in entries(tree).items():
        if key in lists:
            yield from (item for item in items(value) if isinstance(item, Mapping))
        elif not isinstance(value, Scalar):
            yield from _containers(value, lists)
