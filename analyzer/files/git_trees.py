"""File trees that are not on disk: a commit, git's index, and any tree with some files changed."""

from __future__ import annotations

import os
import posixpath
import subprocess
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, NoReturn

from analyzer.files import git
from analyzer.files.tree import FileTree, Refused, Withheld, WorkTree
from analyzer.model.diagnostics import UsageError

_MOST_LINKS = 40
_MISSING_OBJECT = (
    "git lacks the content of a file that is to be compared, and a scan fetches nothing. If this is a partial clone, "
    "run `git fetch --refetch --no-filter`, or clone without a filter"
)


class Entry(NamedTuple):
    """A file in git's objects. `repository` is the work tree, or a submodule of it, that stores it."""

    repository: Path
    mode: str
    object: str


def commit_entries(root: Path, commit: str) -> dict[str, Entry]:
    listing = git.run(root, "ls-tree", "-r", "-z", "--full-tree", commit)
    if listing is None:
        raise UsageError(f"git cannot list commit {commit[:12]}. Run `git fetch --refetch --no-filter`")
    return dict(_entries(root, listing, object_at=2))


def index_entries(root: Path) -> dict[str, Entry]:
    listing = git.run(root, "ls-files", "-z", "--stage")
    if listing is None or git.run(root, "ls-files", "--unmerged"):
        raise UsageError("git's index cannot be read, or has conflicts; resolve and stage them first")
    return dict(_entries(root, listing, object_at=1))


def _entries(root: Path, listing: bytes, object_at: int) -> Iterator[tuple[str, Entry]]:
    for record in filter(None, listing.split(b"\0")):
        details, _, name = record.partition(b"\t")
        path, columns = os.fsdecode(name), details.decode().split()
        if columns[0] != git.SUBMODULE_MODE:
            yield path, Entry(root, columns[0], columns[object_at])
        elif os.path.lexists(root / path / ".git") and not (root / path).is_symlink():
            inner = git.run(root / path, "ls-tree", "-r", "-z", columns[object_at], nested=True)
            if inner is None:
                raise UsageError(
                    f"git cannot read commit {columns[object_at][:12]} of submodule `{path}`, so there is nothing to "
                    f"compare with. Run `git fetch origin {columns[object_at]}` in the submodule"
                )
            yield from ((f"{path}/{below}", entry) for below, entry in _entries(root / path, inner, object_at=2))


class Objects:
    """Reads git's objects through one process for each repository. Close it when done.

    An object that git lacks is a `UsageError`. `close` raises it again, since some readers go on without a file that
    they take to be invalid, and no comparison holds without it.
    """

    def __init__(self, root: Path) -> None:
        self._root = root
        self._readers: dict[Path, subprocess.Popen[bytes]] = {}
        self._has_failed = False

    def read(self, entry: Entry, most: int) -> bytes:
        if entry.repository not in self._readers:
            self._readers[entry.repository] = git.start(
                entry.repository, "cat-file", "--batch", nested=entry.repository != self._root
            )
        reader = self._readers[entry.repository]
        assert reader.stdin and reader.stdout
        try:
            reader.stdin.write(f"{entry.object}\n".encode())
            reader.stdin.flush()
            header = reader.stdout.readline().split()
        except OSError:
            header = []
        if len(header) != 3:
            self._fail(entry.repository)
        size = int(header[2])
        data = reader.stdout.read(min(size, most))
        if len(data) < min(size, most):
            self._fail(entry.repository)
        if size > most:
            self._stop(entry.repository)
        else:
            reader.stdout.read(1)
        return data

    def close(self) -> None:
        for repository in list(self._readers):
            self._stop(repository)
        if self._has_failed:
            raise UsageError(_MISSING_OBJECT)

    def _fail(self, repository: Path) -> NoReturn:
        self._has_failed = True
        self._stop(repository)
        raise UsageError(_MISSING_OBJECT)

    def _stop(self, repository: Path) -> None:
        reader = self._readers.pop(repository)
        reader.kill()
        reader.communicate()


def _folders(files: Iterable[str]) -> frozenset[str]:
    found = {"."}
    for path in files:
        while (path := posixpath.dirname(path)) and path not in found:
            found.add(path)
    return frozenset(found)


def _directly_in(folder: str, files: Iterable[str]) -> set[str]:
    return {path for path in files if (posixpath.dirname(path) or ".") == folder}


class Snapshot:
    """The files of a commit or the index. Local files that git ignores are there too, as they are on disk."""

    def __init__(self, local: WorkTree, entries: Mapping[str, Entry], objects: Objects) -> None:
        self.name = local.name
        self.files = frozenset(entries)
        self.unlisted: dict[str, str] = {}
        self.withheld: dict[str, Withheld] = {}
        self._local = local
        self._entries = entries
        self._objects = objects

    def ignored(self, folder: str, skipped: Collection[str]) -> list[str]:
        return [path for path in self._local.ignored(folder, skipped) if path not in self.files]

    def is_file(self, path: str) -> bool:
        if path in self._entries:
            return not self.is_folder(path)
        real = self.real_path(path)
        return real is not None and (real in self._entries or self._is_ignored(real))

    def is_folder(self, path: str) -> bool:
        real = self.real_path(path)
        return real is not None and (
            real in self._folders or (real not in self._listed and self._local.is_folder(real))
        )

    def files_in(self, folder: str) -> list[str]:
        real = self.real_path(folder) or folder
        found = _directly_in(real, self.files).union(filter(self._is_ignored, self._local.files_in(real)))
        paths = (posixpath.normpath(posixpath.join(folder, posixpath.basename(file))) for file in found)
        return sorted(filter(self.is_file, paths))

    def real_path(self, path: str) -> str | None:
        done: list[str] = []
        rest, links = path.split("/")[::-1], 0
        while rest:
            part = rest.pop()
            if part == "..":
                if not done:
                    return None
                done.pop()
            elif part not in ("", "."):
                entry = self._entries.get("/".join([*done, part]))
                if entry is None or entry.mode != git.SYMLINK_MODE:
                    done.append(part)
                    continue
                links += 1
                target = os.fsdecode(self._objects.read(entry, 4096))
                if links > _MOST_LINKS or target.startswith("/"):
                    return None
                rest += target.split("/")[::-1]
        return "/".join(done) or "."

    def read(self, path: str, most: int) -> bytes:
        real = self.real_path(path)
        if real is None:
            raise Refused("leads outside the repository, so it is not read")
        if real in self._entries:
            return self._objects.read(self._entries[real], most)
        if not self._is_ignored(real):
            raise Refused("cannot be read: No such file or directory")
        return self._local.read(real, most)

    def _is_ignored(self, path: str) -> bool:
        return path not in self._local.files and self._local.is_file(path)

    @cached_property
    def _folders(self) -> frozenset[str]:
        return _folders(self.files)

    @cached_property
    def _listed(self) -> frozenset[str]:
        return _folders(self._local.files)


class FilledIn(Snapshot):
    """A sparse work tree, with the `entries` that it leaves out read from git's objects."""

    def __init__(self, local: WorkTree, entries: Mapping[str, Entry], objects: Objects) -> None:
        super().__init__(local, entries, objects)
        self.files |= local.files
        self.unlisted = local.unlisted
        self.withheld = {path: file for path, file in local.withheld.items() if path not in entries}

    def _is_ignored(self, path: str) -> bool:
        """Here every file on disk is read from there, as an ignored one is."""
        return self._local.is_file(path)


class Changed:
    """A tree in which some files have other content, or with None are gone."""

    def __init__(self, tree: FileTree, changes: Mapping[str, bytes | None]) -> None:
        added = {path for path, content in changes.items() if content is not None}
        self.name = tree.name
        self.files = tree.files - changes.keys() | added
        self.unlisted = tree.unlisted
        self.withheld = tree.withheld
        self._tree = tree
        self._changes = changes
        self._folders = _folders(added)

    def ignored(self, folder: str, skipped: Collection[str]) -> list[str]:
        return [path for path in self._tree.ignored(folder, skipped) if path not in self._changes]

    def is_file(self, path: str) -> bool:
        return path in self.files if path in self._changes else self._tree.is_file(path)

    def is_folder(self, path: str) -> bool:
        return path in self._folders or self._tree.is_folder(path)

    def files_in(self, folder: str) -> list[str]:
        return sorted(filter(self.is_file, _directly_in(folder, self._changes).union(self._tree.files_in(folder))))

    def real_path(self, path: str) -> str | None:
        return self._tree.real_path(path)

    def read(self, path: str, most: int) -> bytes:
        if path not in self._changes:
            return self._tree.read(path, most)
        content = self._changes[path]
        if content is None:
            raise Refused("cannot be read: No such file or directory")
        return content[:most]
