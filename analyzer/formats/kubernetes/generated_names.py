"""Keeps apart the generated objects of different applications that only Kustomize's hash would tell apart."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from analyzer.formats.kubernetes.builder import DeploymentBuilder, content
from analyzer.formats.kubernetes.kustomize import references
from analyzer.formats.kubernetes.kustomize.fields import KustomizeTables
from analyzer.formats.kubernetes.kustomize.items import Item
from analyzer.formats.kubernetes.objects import Identity, identity
from analyzer.formats.kubernetes.reader import Reader
from analyzer.formats.kubernetes.trees import child, copy_mapping, scalar
from analyzer.model.structs import replace
from analyzer.model.tree import Mapping


def separated(deployments: list[DeploymentBuilder], reader: Reader) -> Iterator[DeploymentBuilder]:
    """The deployments, such that two which each generate a `config` do not conflict: the second's is renamed."""
    if not any(deployment.hashed for deployment in deployments):
        yield from deployments
        return
    workloads = [_keys(deployment, deployment.objects, reader, running=True) for deployment in deployments]
    first = _first_definitions(deployments, workloads, reader)
    for deployment, running in zip(deployments, workloads, strict=True):
        clashing = {
            tree
            for key, tree in _keys(deployment, deployment.hashed, reader).items()
            if first[key][1].isdisjoint(running) and content(first[key][0]) != content(tree)
        }
        yield _renamed(deployment, clashing, min(running).name, reader) if clashing and running else deployment


def _first_definitions(
    deployments: list[DeploymentBuilder], workloads: list[dict[Identity, Mapping]], reader: Reader
) -> dict[Identity, tuple[Mapping, set[Identity]]]:
    """For each name, the object that keeps it, and the workloads that this comes with."""
    first: dict[Identity, tuple[Mapping, set[Identity]]] = {}
    for hashed in (False, True):  # an object that is not generated keeps its name
        for deployment, running in zip(deployments, workloads, strict=True):
            for key, tree in _keys(deployment, deployment.objects, reader).items():
                if (tree in deployment.hashed) == hashed:
                    first.setdefault(key, (tree, set(running)))
    return first


def _keys(
    deployment: DeploymentBuilder, trees: Iterable[Mapping], reader: Reader, running: bool = False
) -> dict[Identity, Mapping]:
    namespace = deployment.namespace or reader.namespace
    keyed = ((identity(tree), tree) for tree in trees)
    return {
        key._replace(namespace=key.namespace or namespace): tree
        for key, tree in keyed
        if not running or key.kind in reader.kinds.running
    }


def _renamed(deployment: DeploymentBuilder, clashing: set[Mapping], suffix: str, reader: Reader) -> DeploymentBuilder:
    found = [Item(copy_mapping(tree)) for tree in deployment.objects]
    for item, tree in zip(found, deployment.objects, strict=True):
        if tree in clashing:
            item.remember()
            names = child(item.tree, "metadata", tree.span).entries
            names["name"] = scalar(f"{item.id.name}-{suffix}", names["name"].span)
            item.changed()
    references.follow(found, reader.catalog.view(KustomizeTables).specs["name_references"], reader.kinds)
    return replace(deployment, objects=tuple(item.tree for item in found))
