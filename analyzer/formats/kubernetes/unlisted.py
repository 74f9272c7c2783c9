"""Manifests that the files around them leave undeployed. They are scanned, but seal and replace nothing."""

from __future__ import annotations

from collections.abc import Container, Iterable

from analyzer.formats.kubernetes.objects import identity
from analyzer.formats.kubernetes.reader import Reader
from analyzer.formats.kubernetes.shelves import Shelf
from analyzer.formats.kubernetes.trees import entries, items, string
from analyzer.model.diagnostics import Code
from analyzer.model.tree import Mapping, Tree


def without_patches(trees: list[Mapping], built: Container[tuple[str, str]], reader: Reader) -> list[Mapping]:
    """The objects that are no unused patch. `built` holds the kinds and names that a patch could be for."""
    kept = []
    for tree in trees:
        _, kind, _, name = identity(tree)
        is_partial = kind in reader.kinds.running and not _runs_an_image(tree, kind in reader.kinds.built_in)
        is_namesake = (kind, name) in built and (is_partial or kind not in reader.kinds.running)
        if is_namesake or "$patch" in tree.entries or (is_partial and kind in reader.kinds.built_in):
            reader.diagnostics.note(
                Code.NOT_DEPLOYED, "no kustomization uses this patch, so it is not applied", tree.span
            )
        else:
            kept.append(tree)
    return kept


def runs(trees: Iterable[Mapping], reader: Reader) -> bool:
    return any(string(tree, "kind") in reader.kinds.running for tree in trees)


def restricts(trees: Iterable[Mapping], reader: Reader) -> bool:
    return any(string(tree, "kind") in reader.kinds.restricting for tree in trees)


def without_idle_policies(
    files: dict[str, list[Mapping]], shelves: dict[str, Shelf | None], reader: Reader
) -> dict[str, list[Mapping]]:
    """The objects of each file, less the policies of a shelf that has no workload."""
    in_use = {shelf.name for path, shelf in shelves.items() if shelf and runs(files[path], reader)}
    return files | {
        path: without_policies(files[path], shelf.reason, reader)
        for path, shelf in shelves.items()
        if shelf and shelf.name not in in_use
    }


def without_policies(trees: Iterable[Mapping], reason: str, reader: Reader) -> list[Mapping]:
    """The objects less their policies, unless those come with the workloads that they are presumably for."""
    objects = list(trees)
    if runs(objects, reader):
        return objects
    dropped = [tree for tree in objects if string(tree, "kind") in reader.kinds.restricting]
    for tree in {tree.span.file: tree for tree in reversed(dropped)}.values():
        reader.diagnostics.note(
            Code.NOT_DEPLOYED, f"{reason}, so the policies in this file are taken as not deployed", tree.span
        )
    return [tree for tree in objects if tree not in dropped]


def without_passing_policies(trees: Iterable[Mapping], reader: Reader) -> list[Mapping]:
    """The objects less the policies that are a hook for some other moment, or are skipped."""
    kept = []
    for tree in trees:
        if string(tree, "kind") in reader.kinds.restricting and (annotation := _passing_hook(tree, reader)):
            reader.diagnostics.note(
                Code.NOT_DEPLOYED, f"by its `{annotation}`, this policy is taken as not deployed", tree.span
            )
        else:
            kept.append(tree)
    return kept


def _passing_hook(tree: Mapping, reader: Reader) -> str | None:
    """The annotation by which an object is gone while the workloads run."""
    annotations = entries(tree, "metadata", "annotations")
    for hook in reader.kinds.passing_hooks:
        if hook.annotation in annotations and (hook.beside is None or hook.beside in annotations):
            said = {word.strip() for word in string(annotations[hook.annotation]).split(",")}
            if said <= hook.only or said & hook.any_of:
                return hook.annotation
    return None


def _runs_an_image(tree: Mapping, is_built_in: bool) -> bool:
    """Whether a workload is whole. A patch names the containers that it changes, but seldom has images and selector."""
    spec = entries(tree, "spec")
    if is_built_in and "template" in spec and "selector" not in spec and string(tree, "kind") != "Job":
        return False
    containers = _containers(tree)
    return all(string(container, "image") for container in containers) if containers else "image" in spec


def _containers(tree: Tree) -> list[Tree]:
    return items(tree, "containers") or [
        container for value in entries(tree).values() for container in _containers(value)
    ]
