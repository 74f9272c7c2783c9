"""Finds and reads the sandpath.yaml that applies to a scan."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from analyzer.config import rules, settings
from analyzer.config.combining import combine
from analyzer.config.deployments import EntryType
from analyzer.config.settings import Settings
from analyzer.files.multi_root import Mounts, mounted
from analyzer.files.tree import FileTree, Refused, WorkTree, as_text, read_given
from analyzer.files.workspace import Workspace, folder_of, within
from analyzer.loader.request import PathLike, Request
from analyzer.loader.roots import Roots, as_one_tree, existing
from analyzer.model.diagnostics import InputError, UsageError
from analyzer.syntax import limits


class FoundSettings(NamedTuple):
    """The settings of a scan, and the `folders` that they speak of."""

    settings: Settings
    folders: tuple[str, ...]


def find(request: Request, roots: Roots, entry_types: Sequence[EntryType]) -> FoundSettings:
    """The settings that the request gives, or else those nearest to the scanned paths in each repository."""
    if request.settings:
        return _applied(request.settings)
    trees = {name: request.viewed(WorkTree(root)) for name, root in roots.folders.items()}
    try:
        if request.config:
            reader = Workspace(as_one_tree(trees))
            return _applied(_given(request.config, roots, reader, entry_types, is_viewed=request.view is not None))
        return _combined([_nearest(name, tree, roots, entry_types) for name, tree in trees.items()])
    except UsageError:
        if not request.lenient:
            raise
        return _applied(Settings(rules.built_in()))


def nearest_file(mount: str, tree: FileTree, roots: Roots) -> str | None:
    """The first sandpath.yaml at or above all the scanned paths of one repository."""
    start = PurePosixPath(os.path.commonpath(roots.starts_in(mount)).replace(os.sep, "/"))
    folders = (mounted(mount, str(folder)) for folder in (start, *start.parents))
    files = (str(PurePosixPath(folder, name)) for folder in folders for name in settings.FILE_NAMES)
    return next(filter(tree.is_file, files), None)


def _applied(chosen: Settings) -> FoundSettings:
    return FoundSettings(chosen, (folder_of(chosen.file or "."),))


def _combined(parts: Sequence[FoundSettings]) -> FoundSettings:
    if len(parts) == 1:
        return parts[0]
    folders = tuple(folder for part in parts for folder in part.folders)
    return FoundSettings(combine([part.settings for part in parts]), folders)


def _given(
    config: PathLike, roots: Roots, reader: Workspace, entry_types: Sequence[EntryType], is_viewed: bool
) -> Settings:
    """The settings in the file that the user names. If it lies outside the repository, its paths start at the top."""
    path = existing(config)
    inside = roots.place(path)
    file = inside or path.name
    try:
        text = reader.text(file) if is_viewed and inside else as_text(read_given(Path(config), limits.FILE_BYTES))
    except InputError as error:
        raise UsageError(error.message) from None
    except Refused as refusal:
        raise UsageError(f"`{config}` {refusal}") from None
    return _parse(text, file, reader, entry_types)


def _nearest(mount: str, tree: FileTree, roots: Roots, entry_types: Sequence[EntryType]) -> FoundSettings:
    reader = Workspace(Mounts({mount: tree}) if mount else tree)
    file = nearest_file(mount, reader.tree, roots)
    if file is None:
        return FoundSettings(Settings(rules.built_in()), (mount or ".",))
    try:
        own = _parse(reader.text(file), file, reader, entry_types)
    except InputError as error:
        raise UsageError(str(error)) from None
    for choice in own.options.choices:
        if mount and not all(within(path, mount) for path in choice.paths):
            raise UsageError(f"{choice.span}: a path must be relative to this file and stay inside the repository")
    return _applied(own)


def _parse(text: str, file: str, reader: Workspace, entry_types: Sequence[EntryType]) -> Settings:
    return settings.parse(
        text, file, folder=folder_of(file), rules=rules.built_in(), reader=reader, entry_types=entry_types
    )
