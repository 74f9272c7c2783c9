"""Manifests that the files around them leave undeployed. They are scanned, but seal and replace nothing."""

from __future__ import annotations

from collections.abc import Container, Iterable

from analyzer.formats.kubernetes.objects import identity
from analyzer.formats.kubernetes.reader import Reader
from analyzer.formats.kubernetes.shelves import Shelf
from analyzer.formats.kubernetes.trees import entries, items, string
from analyzer.model.diagnostics import Code
from analyzer.model.tree import Mapping, Tree


def without_patches(found: list[Mapping], built: Container[tuple[str, str]], reader: Reader) -> list[Mapping]:
    """`built` holds the kinds and names in the kustomizations, which a fragment beside one would be a patch for."""
    kept = []
    for tree in found:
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


def runs(found: Iterable[Mapping], reader: Reader) -> bool:
    return any(string(tree, "kind") in reader.kinds.running for tree in found)


def restricts(found: Iterable[Mapping], reader: Reader) -> bool:
    return any(string(tree, "kind") in reader.kinds.restricting for tree in found)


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


def without_policies(found: Iterable[Mapping], reason: str, reader: Reader) -> list[Mapping]:
    """Policies stay only if they come with the workloads that they are presumably for."""
    objects = list(found)
    if runs(objects, reader):
        return objects
    dropped = [tree for tree in objects if string(tree, "kind") in reader.kinds.restricting]
    for tree in {tree.span.file: tree for tree in reversed(dropped)}.values():
        reader.diagnostics.note(
            Code.NOT_DEPLOYED, f"{reason}, so the policies in this file are taken as not deployed", tree.span
        )
    return [tree for tree in objects if tree not in dropped]


def without_passing_policies(found: Iterable[Mapping], reader: Reader) -> list[Mapping]:
    """A policy that is a hook for some other moment, or is skipped, is not there while the workloads run."""
    kept = []
    for tree in found:
        if string(tree, "kind") in reader.kinds.restricting and (annotation := _passing_hook(tree, reader)):
            reader.diagnostics.note(
                Code.NOT_DEPLOYED, f"by its `{annotation}`, this policy is taken as not deployed", tree.span
            )
        else:
            kept.append(tree)
    return kept


def _passing_hook(tree: Mapping, reader: Reader) -> str | None:
    annotations = entries(tree, "metadata", "annotations")
    for row in reader.kinds.passing_hooks:
        name: str = row["annotation"]
        if name in annotations and row.get("with", name) in annotations:
            said = {word.strip() for word in string(annotations[name]).split(",")}
            if said.issubset(row.get("only", ())) or not said.isdisjoint(row.get("any", ())):
                return name
    return None


def _runs_an_image(tree: Mapping, is_built_in: bool) -> bool:
    """A patch names the containers that it changes, but seldom gives their images, and the selector too."""
    spec = entries(tree, "spec")
    if is_built_in and "template" in spec and "selector" not in spec and string(tree, "kind") != "Job":
        return False
    containers = _containers(tree)
    return all(string(each, "image") for each in containers) if containers else "image" in spec


def _containers(tree: Tree) -> list[Tree]:
    return items(tree, "containers") or [each for value in entries(tree).values() for each in _containers(value)]
