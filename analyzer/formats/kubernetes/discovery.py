"""Finds the kustomizations and loose manifests of a repository, and which of them are only kept for reference."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import PurePosixPath

from analyzer.files.stdin import STANDARD_INPUT
from analyzer.files.workspace import folder_of
from analyzer.formats.kubernetes import (
    documents,
    folders,
    shelves,
    unlisted,
)
from analyzer.formats.kubernetes.builder import DeploymentBuilder, discovered_at, files_of
from analyzer.formats.kubernetes.kustomize.discovery import Kustomizations
from analyzer.formats.kubernetes.objects import identity
from analyzer.formats.kubernetes.shelves import Shelf
from analyzer.formats.kubernetes.sources import Sources
from analyzer.model.spans import Span
from analyzer.model.structs import replace
from analyzer.model.tree import Mapping

_UNLISTED = "no kustomization lists this file"


class Discovered:
    """The kustomizations that no other includes, and the files of objects that none uses."""

    def __init__(self, sources: Sources, taken: set[str]) -> None:
        self._sources = sources
        self._reader = reader = sources.reader
        self._kustomizations = Kustomizations(reader, sources.charts)
        entries = (self._kustomizations.found[folder].tree.span.file for folder in self._kustomizations.leaves())
        self.leaves = [
            discovered_at(sources.kustomization(folder_of(entry), Span(entry)), entry, reader)
            for entry in entries
            if entry not in taken
        ]
        self._used = taken | self._kustomizations.parts | files_of(self.leaves)
        self.loose = {path: found for path in self._candidates() if (found := reader.discovered(path))}
        if reader.workspace.is_named(STANDARD_INPUT) and STANDARD_INPUT not in self.loose:
            reader.diagnostics.error("standard input holds no Kubernetes objects", Span(STANDARD_INPUT))

    def is_accounted_for(self, path: str) -> bool:
        is_read = path in self._used or path in self._reader.workspace.read_files
        return is_read or self._sources.charts.owner(path) is not None

    def folders(self, files: dict[str, list[Mapping]]) -> list[DeploymentBuilder]:
        by_folder: dict[str, dict[str, list[Mapping]]] = {}
        for path, objects in files.items():
            by_folder.setdefault(path if path == STANDARD_INPUT else folder_of(path), {})[path] = objects
        return [
            deployment
            for folder, inside in by_folder.items()
            for deployment in folders.read(folder, inside, self._reader)
        ]

    def remaining(self, deployed: set[str], synced: set[str]) -> Iterator[DeploymentBuilder]:
        """What no GitOps object deploys. `synced` are the folders that those deploy from."""
        leaves = [leaf for leaf in self.leaves if leaf.entry not in deployed]
        loose = self._without_patches(deployed)
        shelved = {path: self._shelf_of_file(path, synced) for path in loose}
        shelved |= {leaf.entry: self._shelf_of_leaf(leaf, synced) for leaf in leaves}
        contents = loose | {leaf.entry: list(leaf.objects) for leaf in leaves}
        kept = unlisted.without_idle_policies(contents, shelved, self._reader)
        for leaf in leaves:
            shelf = shelved[leaf.entry]
            yield replace(leaf, objects=tuple(kept[leaf.entry]), shelf=shelf.name if shelf else "")
        for name, files in self._by_shelf(loose, shelved, kept).items():
            yield from (replace(deployment, shelf=name) for deployment in self.folders(files))

    def _by_shelf(
        self, paths: Iterable[str], shelved: dict[str, Shelf | None], kept: dict[str, list[Mapping]]
    ) -> dict[str, dict[str, list[Mapping]]]:
        """The files of each shelf that still holds a policy, so that the cluster can be scanned without them.

        All other files are under the empty name.
        """
        apart = {
            shelf.name for path, shelf in shelved.items() if shelf and unlisted.restricts(kept[path], self._reader)
        }
        by_shelf: dict[str, dict[str, list[Mapping]]] = {"": {}}
        for path in paths:
            shelf = shelved[path]
            by_shelf.setdefault(shelf.name if shelf and shelf.name in apart else "", {})[path] = kept[path]
        return by_shelf

    def _without_patches(self, deployed: set[str]) -> dict[str, list[Mapping]]:
        built = {(key.kind, key.name) for leaf in self.leaves for key in map(identity, leaf.objects)}
        files = {}
        for path, objects in self.loose.items():
            if path in deployed:
                continue
            is_beside = self._is_beside_listed(path)
            if is_beside or not self._kustomizations.found.keys().isdisjoint(_folders_around(path)):
                objects = unlisted.without_patches(objects, built if is_beside else (), self._reader)
            files[path] = objects
        return files

    @cached_property
    def _listing(self) -> set[str]:
        return {folder_of(path) for path in self._kustomizations.parts if self._reader.workspace.tree.is_file(path)}

    def _is_beside_listed(self, path: str) -> bool:
        return folder_of(path) in self._listing and not self._reader.workspace.is_named(path)

    def _shelf_of_file(self, path: str, synced: set[str]) -> Shelf | None:
        if self._is_beside_listed(path):
            return Shelf(path, _UNLISTED)
        return self._shelf(path, synced) or self._below_kustomization(path)

    def _shelf_of_leaf(self, leaf: DeploymentBuilder, synced: set[str]) -> Shelf | None:
        """The shelf of a kustomization. One that runs workloads is on none just for lying in another's folder."""
        shelf = self._shelf(leaf.entry, synced)
        if shelf or unlisted.runs(leaf.objects, self._reader):
            return shelf
        return self._below_kustomization(folder_of(leaf.entry))

    def _shelf(self, path: str, synced: set[str]) -> Shelf | None:
        if self._reader.workspace.is_named(path):
            return None
        around = _folders_around(path)
        if not self._kustomizations.left_out.isdisjoint([path, *around]):
            return Shelf(path, "a kustomization has this commented out")
        if not synced.isdisjoint(around):
            return Shelf(path, "Argo CD or Flux deploys the folder around it without this file")
        return shelves.by_name(path, self._reader)

    def _below_kustomization(self, path: str) -> Shelf | None:
        around = shelves.folders_around(path, self._reader)
        return next((Shelf(folder, _UNLISTED) for folder in around if folder in self._kustomizations.found), None)

    def _candidates(self) -> list[str]:
        workspace = self._reader.workspace
        named = (path for path in workspace.paths if PurePosixPath(path).suffix in ("", ".txt"))
        paths = {*workspace.candidates(*documents.ENDINGS), *(path for path in named if workspace.tree.is_file(path))}
        return sorted(path for path in paths - self._used if not self._sources.charts.owner(path))


def _folders_around(path: str) -> list[str]:
    return [str(folder) for folder in PurePosixPath(path).parents]
