"""Symbolic links that are only another name for a Compose file."""

from __future__ import annotations

import posixpath
from collections import Counter, defaultdict

from analyzer.files.workspace import folder_of
from analyzer.formats.compose.context import ComposeContext


def second_names(context: ComposeContext, files: list[str]) -> set[str]:
    """The files that would repeat the project of another. A link with its own inputs or overlay does not."""
    tree, standard = context.workspace.tree, context.conventions.standard_names
    names: dict[str, list[str]] = defaultdict(list)
    for path in files:
        names[tree.real_path(path) or path].append(path)
    neighbours = Counter(folder for paths in names.values() for folder in set(map(folder_of, paths)))

    def preference(path: str) -> tuple[bool, int, bool]:
        name, real = posixpath.basename(path), tree.real_path(path) or path
        return folder_of(path) != folder_of(real), (*standard, name).index(name), path != real

    repeats = set()
    for paths in names.values():
        first, *others = sorted(paths, key=preference)
        seen = {folder_of(first)}
        for path in others:
            folder = folder_of(path)
            if folder in seen or not (neighbours[folder] > 1 or _has_own_inputs(context, path)):
                repeats.add(path)
            seen.add(folder)
    return repeats


def _has_own_inputs(context: ComposeContext, link: str) -> bool:
    """Whether a file beside a link may make its project another: a `.env`, or one that the Compose file names."""
    workspace = context.workspace
    names = (posixpath.basename(path) for path in workspace.tree.files_in(folder_of(link)) if path != link)
    return any(name.startswith(".env") or name in workspace.peek(link) for name in names)
