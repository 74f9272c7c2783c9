"""Tells the manifests that are kept for reference, by the names of their folders and files."""

from __future__ import annotations

import posixpath
from collections.abc import Collection
from pathlib import PurePosixPath
from typing import NamedTuple

from analyzer.catalog import words
from analyzer.catalog.manifests import ManifestsTable
from analyzer.files.workspace import folder_of, within
from analyzer.formats.kubernetes.reader import Reader


class Shelf(NamedTuple):
    """Files that nothing is seen to deploy. Those of one `name` are presumably applied together, if ever."""

    name: str
    reason: str


def by_name(path: str, reader: Reader) -> Shelf | None:
    table = reader.catalog.read(ManifestsTable)
    for folder in reversed(folders_around(path, reader)):
        is_scanned = folder in reader.workspace.paths
        if not is_scanned and not set(words(posixpath.basename(folder))).isdisjoint(table.shelved_folders):
            return Shelf(folder, f"nothing is seen to deploy `{folder}`")
    said = words(PurePosixPath(path).stem)
    if said and (said[-1] in table.shelved_endings or not set(said).isdisjoint(table.shelved_files)):
        return Shelf(f"the examples in {folder_of(path)}", "the name marks an example or an old copy")
    return None


def is_named_apart(path: str, others: Collection[str], reader: Reader) -> bool:
    """Whether the command line names this file, or a folder around it that holds none of the others."""
    tops = [top for top in reader.workspace.paths if top != "." and within(path, top)]
    return reader.workspace.is_named(path) or any(not any(within(other, top) for other in others) for top in tops)


def folders_around(path: str, reader: Reader) -> list[str]:
    """Nearest first, up to the scanned path. Those above it say where the user keeps it, not whether it is used."""
    tops = [top for top in reader.workspace.paths if top != "." and within(path, top)]
    top = max(tops, key=len, default=".")
    return [str(folder) for folder in PurePosixPath(path).parents if within(str(folder), top)]
