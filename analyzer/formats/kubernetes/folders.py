"""Folders of loose manifests as deployments."""

from __future__ import annotations

from collections.abc import Iterator

from analyzer.formats.kubernetes.builder import DeploymentBuilder, content
from analyzer.formats.kubernetes.objects import Identity, has_own_name, identity
from analyzer.formats.kubernetes.reader import Reader
from analyzer.model.tree import Mapping


def read(folder: str, files: dict[str, list[Mapping]], reader: Reader) -> Iterator[DeploymentBuilder]:
    """The folder; and apart from it, each file that is another version of one beside it."""
    markers, cluster = reader.layout.markers(folder), reader.layout.cluster(folder)
    versions = _versions(files, reader)
    common = tuple(path for path in files if path not in versions)
    if common:
        objects = tuple(tree for path in common for tree in files[path])
        yield DeploymentBuilder(folder, objects, files=common, markers=markers, cluster=cluster)
    for path in sorted(versions):
        own_markers = markers + reader.layout.file_markers(path)
        yield DeploymentBuilder(path, tuple(files[path]), files=(path,), markers=own_markers, cluster=cluster)


def _versions(files: dict[str, list[Mapping]], reader: Reader) -> set[str]:
    """The files that redefine each other's objects, and so are applied one instead of another.

    Files that run different workloads and only disagree on something they share are applied together.
    """
    definitions = _definitions(files, reader)
    running = set[str]().union(*(by_file for key, by_file in definitions.items() if key.kind in reader.kinds.running))
    versions: set[str] = set()
    for key, by_file in definitions.items():
        if len(by_file) > 1 and key.kind != "Namespace":
            first, *others = map(content, by_file.values())
            differ = any(other != first for other in others)
            if key.kind in reader.kinds.running or (differ and running.isdisjoint(by_file)):
                versions.update(by_file)
    return versions


def _definitions(files: dict[str, list[Mapping]], reader: Reader) -> dict[Identity, dict[str, Mapping]]:
    """For each object, its definition in each file that has one."""
    definitions: dict[Identity, dict[str, Mapping]] = {}
    for path, trees in files.items():
        for tree in filter(has_own_name, trees):
            key = identity(tree)
            definitions.setdefault(key._replace(namespace=key.namespace or reader.namespace), {})[path] = tree
    return definitions
