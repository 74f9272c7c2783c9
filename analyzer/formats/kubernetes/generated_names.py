"""Keeps apart the generated objects of different applications that only Kustomize's hash would tell apart."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from analyzer.formats.kubernetes.builder import DeploymentBuilder, content
from analyzer.formats.kubernetes.kustomize import references
from analyzer.formats.kubernetes.kustomize.fields import Tables
from analyzer.formats.kubernetes.kustomize.items import Item
from analyzer.formats.kubernetes.objects import Identity, identity
from analyzer.formats.kubernetes.reader import Reader
from analyzer.formats.kubernetes.trees import child, copy_mapping, scalar
from analyzer.model.structs import replace
from analyzer.model.tree import Mapping


def separated(bundles: list[DeploymentBuilder], reader: Reader) -> Iterator[DeploymentBuilder]:
    """Two applications that each generate a `config` are not alternatives: the second's is named for its workload."""
    if not any(bundle.hashed for bundle in bundles):
        yield from bundles
        return
    first: dict[Identity, tuple[Mapping, set[Identity]]] = {}
    workloads = [_keys(bundle, bundle.objects, reader, running=True) for bundle in bundles]
    for hashed in (False, True):  # an object that is not generated keeps its name
        for bundle, running in zip(bundles, workloads, strict=True):
            for key, tree in _keys(bundle, bundle.objects, reader).items():
                if (tree in bundle.hashed) == hashed:
                    first.setdefault(key, (tree, set(running)))
    for bundle, running in zip(bundles, workloads, strict=True):
        clashing = {
            tree
            for key, tree in _keys(bundle, bundle.hashed, reader).items()
            if first[key][1].isdisjoint(running) and content(first[key][0]) != content(tree)
        }
        yield _renamed(bundle, clashing, min(running).name, reader) if clashing and running else bundle


def _keys(
    bundle: DeploymentBuilder, trees: Iterable[Mapping], reader: Reader, running: bool = False
) -> dict[Identity, Mapping]:
    namespace = bundle.namespace or reader.namespace
    keyed = ((identity(tree), tree) for tree in trees)
    return {
        key._replace(namespace=key.namespace or namespace): tree
        for key, tree in keyed
        if not running or key.kind in reader.kinds.running
    }


def _renamed(bundle: DeploymentBuilder, clashing: set[Mapping], suffix: str, reader: Reader) -> DeploymentBuilder:
    found = [Item(copy_mapping(tree)) for tree in bundle.objects]
    for item, tree in zip(found, bundle.objects, strict=True):
        if tree in clashing:
            item.remember()
            names = child(item.tree, "metadata", tree.span).entries
            names["name"] = scalar(f"{item.id.name}-{suffix}", names["name"].span)
            item.changed()
    references.follow(found, reader.catalog.view(Tables).specs["name_references"], reader.kinds)
    return replace(bundle, objects=tuple(item.tree for item in found))
