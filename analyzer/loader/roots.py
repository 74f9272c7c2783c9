"""Finds the repositories around the scanned paths, and where in them each path lies."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path

from analyzer.files import git
from analyzer.files.multi_root import Mounts, mounted
from analyzer.files.stdin import NoFiles
from analyzer.files.tree import FileTree, WorkTree
from analyzer.loader.request import PathLike, Request
from analyzer.model.diagnostics import UsageError


class Roots:
    """The repositories of a request.

    `folders` has the top of each, by the name under which its files are reported. A lone one has an empty name.
    `given` are the paths to scan, made absolute. There are none if standard input is all that is scanned.
    """

    def __init__(self, request: Request) -> None:
        self._request = request
        self.given = [existing(path) for path in request.paths or ["."] if str(path) != "-"]
        self._starts = self.given or [Path.cwd().resolve()]
        self.folders = _named(_repositories_around(self._starts))

    @property
    def are_several(self) -> bool:
        return "" not in self.folders

    def scanned_paths(self) -> list[str]:
        return list(dict.fromkeys(filter(None, map(self.place, self.given))))

    def starts_in(self, name: str) -> list[str]:
        """The given paths that lie in one repository, relative to it. With none given, the working directory."""
        root = self.folders[name]
        return [path.relative_to(root).as_posix() for path in self._starts if path.is_relative_to(root)]

    def place(self, path: Path) -> str | None:
        """An absolute path as reports show it, or None if it lies in none of the repositories."""
        for name, root in self.folders.items():
            if path.is_relative_to(root):
                return mounted(name, path.relative_to(root).as_posix())
        return None

    def places(self, files: Iterable[PathLike]) -> tuple[str, ...]:
        """The places of the files that an option names. Raises `UsageError` if one lies outside."""
        places = []
        for file in files:
            if (place := self.place(existing(file))) is None:
                raise UsageError(f"`{file}` lies outside the scanned repository; give its folder as the path to scan")
            places.append(place)
        return tuple(places)

    def scanned_tree(self, name: str) -> FileTree:
        if not self.given:
            return NoFiles()
        local = WorkTree(self.folders[name], self._request.tracked_only, tuple(self.starts_in(name)))
        return self._request.viewed(local)


def as_one_tree(trees: dict[str, FileTree]) -> FileTree:
    return trees[""] if "" in trees else Mounts(trees)


def work_tree_of(request: Request) -> Path:
    """The one git work tree that a request is about."""
    if request.reads_standard_input:
        raise UsageError("standard input has no history to compare with")
    paths = map(existing, request.paths or ["."])
    first, *others = {git.find_root(path if path.is_dir() else path.parent) for path in paths}
    if first is None or others:
        raise UsageError("to scan a change, the paths must lie in one git repository")
    return first


def existing(path: PathLike) -> Path:
    """The absolute path. A link to a file is not followed: it may lead out of the repository that it lies in."""
    given = Path(path)
    try:
        given.lstat()
        return given.resolve() if given.is_dir() else given.parent.resolve() / given.name
    except (OSError, ValueError) as error:
        raise UsageError(f"`{path}` cannot be opened: {getattr(error, 'strerror', error)}") from None


def _repositories_around(paths: Iterable[Path]) -> set[Path]:
    """The git work trees and other folders that hold the paths. Without git, one folder holds them all."""
    here = Path.cwd().resolve()
    work_trees, others = set(), set()
    for path in paths:
        folder = path if path.is_dir() else path.parent
        if work_tree := git.find_root(folder):
            work_trees.add(work_tree)
        else:
            others.add(here if folder.is_relative_to(here) else folder)
    return work_trees | others if work_trees else {Path(os.path.commonpath(others))}


def _named(roots: set[Path]) -> dict[str, Path]:
    """The outermost roots, each under its folder's name, or under a longer one where two would share that."""
    common = Path(os.path.commonpath(roots))
    if common in roots:
        return {"": common}
    named: dict[str, Path] = {}
    for root in sorted(roots):
        if roots.isdisjoint(root.parents):
            is_shared = any(other.name == root.name for other in roots - {root})
            named["-".join(root.relative_to(common).parts) if is_shared else root.name] = root
    return named
