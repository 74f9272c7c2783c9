"""The one interface through which a repository is read, and its implementation on a work tree."""

from __future__ import annotations

import errno
import os
import stat
from collections.abc import Callable, Collection, Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import Protocol

from msgspec import Struct
from pathspec import GitIgnoreSpec

from analyzer.files import garbled, git, gitignore
from analyzer.files.encoding import decode
from analyzer.syntax import limits

_IGNORE_FILE_BYTES = 1024 * 1024
_LONGEST_PATH = 4096
_SHELL_PIPES = ("/dev/fd/", "/dev/stdin", "/proc/self/fd/")
_NOT_THERE = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.ENAMETOOLONG)
_SPARSE = "this is a sparse checkout; run `git sparse-checkout disable`, or scan only the folders that are checked out"
_NO_GIT = (
    "git is not installed or refuses this checkout, so tracked files cannot be told from others. `git status` says "
    "why; if another user owns the checkout, run as that user or add it to git's `safe.directory`"
)


class Refused(Exception):
    """A file is there but is not to be read. The message reads after the file's name."""


class Unreadable(Refused):
    """The system fails to read a file, as when the user has no permission."""


class Withheld(Struct):
    """A file that may be part of the repository, and that discovery cannot see in this checkout.

    `read` gives its content if that can be had. `was_missed` says that something looked for it in vain.
    """

    reason: str
    read: Callable[[], bytes | None]
    was_missed: bool = False


def read_given(path: Path, most: int, is_exempt: Callable[[bytes], bool] = lambda _: False) -> bytes:
    """A file that the user names, wherever it lies. It may be a pipe of the shell's. Raises `Refused`.

    One that is too large is read all the same if its start `is_exempt`.
    """
    try:
        if not stat.S_ISREG(path.stat().st_mode) and not str(path).startswith(_SHELL_PIPES):
            raise Refused("is not a regular file")
        with path.open("rb") as file:
            data = file.read(most + 1)
            if len(data) > most and is_exempt(data):
                return data + file.read()
    except OSError as error:
        raise Refused(f"cannot be read: {error.strerror}") from None
    if len(data) > most:
        raise Refused(f"is larger than the limit of {most >> 20} MiB")
    return data


def as_text(data: bytes) -> str:
    """The content of a file that has to be text. Raises `Refused`."""
    text = decode(data)
    if garbled.is_garbled(text):
        raise Refused(garbled.REASON)
    return text


class FileTree(Protocol):
    """The files of a repository. Paths are normalised, relative to it and written with `/`. Its top is `.`."""

    @property
    def name(self) -> str:
        """The name of the repository's folder."""

    @property
    def files(self) -> frozenset[str]:
        """Every file that discovery may look at: not the ignored ones."""

    @property
    def unlisted(self) -> dict[str, str]:
        """The folders whose files could not be listed, each with the reason."""

    @property
    def withheld(self) -> dict[str, Withheld]: ...

    def ignored(self, folder: str, skipped: Collection[str]) -> list[str]:
        """The files below a folder that git ignores. Folders with the lower-case names `skipped` are not entered."""

    def is_file(self, path: str) -> bool:
        """Whether there is something other than a folder to `read`, ignored or not."""

    def is_folder(self, path: str) -> bool: ...

    def files_in(self, folder: str) -> list[str]:
        """The path of everything directly in a folder that `is_file`, ignored or not, sorted."""

    def real_path(self, path: str) -> str | None:
        """The path with its symbolic links followed, or None if they lead out of the repository."""

    def read(self, path: str, most: int) -> bytes:
        """Up to `most` bytes. Raises `Refused`."""


class WorkTree:
    """The files on disk. A `named` folder is listed even if git ignores it whole, as it may one of rendered files."""

    def __init__(self, root: Path, tracked_only: bool = False, named: Collection[str] = ()) -> None:
        self.named = () if tracked_only else named
        self.root = root.resolve()
        self.tracked_only = tracked_only
        self.unlisted: dict[str, str] = {}
        self._withheld: dict[str, Withheld] = {}
        self._real: dict[str, str | None] = {".": "."}

    @property
    def name(self) -> str:
        return self.root.name

    @cached_property
    def files(self) -> frozenset[str]:
        found = set(self._list(self.root, ""))
        for folder in self.named:
            if folder != "." and self.is_folder(folder) and not any(path.startswith(folder + "/") for path in found):
                found.update(self._walk(self.root / folder, folder + "/"))
        return frozenset(found)

    @property
    def withheld(self) -> dict[str, Withheld]:
        listed = self.files
        return {path: file for path, file in self._withheld.items() if path not in listed}

    def ignored(self, folder: str, skipped: Collection[str]) -> list[str]:
        if self.tracked_only:
            return []
        return [path for path in self._on_disk(folder, skipped) if path not in self.files]

    def every_file(self) -> Iterator[str]:
        """All that is on disk, whatever git would ignore."""
        return self._on_disk(".", skipped=())

    def is_file(self, path: str) -> bool:
        found = self._is_file(path)
        if not found and path in self._withheld:
            self._withheld[path].was_missed = True
        return found

    def _is_file(self, path: str) -> bool:
        if self.tracked_only and path not in self.files and self.real_path(path) not in self.files:
            return False
        return os.path.lexists(os.path.join(self.root, path)) and not self.is_folder(path)  # noqa: PTH118 - quicker

    def is_folder(self, path: str) -> bool:
        is_there = os.path.isdir(os.path.join(self.root, path))  # noqa: PTH112, PTH118 - never raises
        return is_there and self.real_path(path) is not None

    def files_in(self, folder: str) -> list[str]:
        try:
            names = os.listdir(self.root / folder) if self.is_folder(folder) else []  # noqa: PTH208 - only names
        except OSError:
            names = []  # `unlisted` has the reason
        return sorted(filter(self._is_file, (name if folder == "." else f"{folder}/{name}" for name in names)))

    def real_path(self, path: str) -> str | None:
        if len(path) > _LONGEST_PATH:
            return None
        if path not in self._real:
            is_real = self._lies_in_real_folder(path) and self._is_no_link(path)
            self._real[path] = path if is_real else self._resolved(path)
        return self._real[path]

    def _lies_in_real_folder(self, path: str) -> bool:
        """Whether only the last name of a path can be a link, which one look at that name then tells."""
        folder, _, name = path.rpartition("/")
        folder = folder or ("" if path.startswith("/") else ".")
        if folder not in self._real and folder:
            self._real[folder] = self._resolved(folder)
        return self._real.get(folder) == folder and name not in ("", ".", "..") and not path.startswith("./")

    def _is_no_link(self, path: str) -> bool:
        try:
            return os.name == "posix" and not stat.S_ISLNK(os.lstat(f"{self.root}/{path}").st_mode)
        except FileNotFoundError:
            return True
        except (OSError, ValueError):
            return False

    def _resolved(self, path: str) -> str | None:
        try:
            real = Path(os.path.realpath(self.root / path))
            # At a loop, `realpath` gives up and leaves the links after it as they are, and one may lead anywhere.
            if Path(os.path.realpath(real)) != real:
                return None
        except (ValueError, RecursionError):  # no file can have this name, or its links are far too many
            return None
        return real.relative_to(self.root).as_posix() if real.is_relative_to(self.root) else None

    def read(self, path: str, most: int) -> bytes:
        real = self.real_path(path)
        if real is None:
            raise Refused("leads outside the repository, so it is not read")
        if ".git" in real.split("/"):
            raise Refused("is part of git's own data, so it is not read")
        try:
            place = self.root / real
            status = place.stat()
            if not stat.S_ISREG(status.st_mode):
                raise Refused("is not a regular file")
            with place.open("rb") as file:
                return file.read(most if status.st_size > most else None)
        except OSError as error:
            refusal = Refused if error.errno in _NOT_THERE else Unreadable
            raise refusal(f"cannot be read: {error.strerror}") from None

    def _list(self, folder: Path, prefix: str) -> Iterator[str]:
        if not os.path.lexists(folder / ".git"):
            return self._walk(folder, prefix)
        options = ["--cached"] if self.tracked_only else ["--cached", "--others", "--exclude-standard"]
        listing = git.list_files(folder, "-t", *options, nested=bool(prefix))
        if listing is None:
            return self._list_without_git(folder, prefix)
        if listing.has_warnings:  # git only warns of a folder that it cannot open; a walk records which
            list(self._walk(folder, prefix))
        return self._present(folder, prefix, listing.names)

    def _list_without_git(self, folder: Path, prefix: str) -> Iterator[str]:
        """List a checkout that git refuses. Ignored files may be tracked all the same, so they count as withheld."""
        top = prefix.rstrip("/") or "."
        if self.tracked_only:
            self.unlisted[top] = _NO_GIT
        else:
            for path in self._on_disk(top, skipped=()):
                self._withheld[path] = Withheld(_NO_GIT, partial(self._content, path))
        return self._walk(folder, prefix)

    def _content(self, path: str) -> bytes | None:
        try:
            return self.read(path, limits.FILE_BYTES)
        except Refused:
            return None

    def _on_disk(self, top: str, skipped: Collection[str]) -> Iterator[str]:
        for folder, subfolders, names in os.walk(self.root / top):
            subfolders[:] = [name for name in subfolders if name != ".git" and name.lower() not in skipped]
            prefix = Path(folder).relative_to(self.root).as_posix()
            yield from (name if prefix == "." else f"{prefix}/{name}" for name in names)

    def _present(self, folder: Path, prefix: str, tagged_names: list[str]) -> Iterator[str]:
        """The files on disk, of those that `git ls-files -t` lists."""
        for tagged in tagged_names:
            tag, _, name = tagged.partition(" ")
            try:
                is_folder = stat.S_ISDIR((folder / name).lstat().st_mode)
            except (FileNotFoundError, NotADirectoryError):
                if tag == "S":  # with any other tag, it was deleted from the work tree
                    read = partial(git.run, folder, "cat-file", "blob", f":0:{name}", nested=bool(prefix))
                    self._withheld[prefix + name] = Withheld(_SPARSE, read)
                continue
            except OSError:
                is_folder = False  # reading it will say why
            if is_folder:  # a submodule, or a repository inside this one
                yield from self._list(folder / name, f"{prefix}{name.rstrip('/')}/")
            else:
                yield prefix + name

    def _walk(self, top: Path, top_prefix: str) -> Iterator[str]:
        """List files where git cannot, honouring .gitignore files as it would."""
        pending: list[tuple[Path, str, list[tuple[str, GitIgnoreSpec]]]] = [(top, top_prefix, [])]
        while pending:
            folder, prefix, rules = pending.pop()
            entries = self._entries(folder, prefix)
            if any(entry.name == ".gitignore" for entry in entries):
                rules = [(prefix, self._ignore_file(prefix + ".gitignore")), *rules]
            for entry in entries:
                is_folder = entry.is_dir(follow_symlinks=False)
                path = f"{prefix}{entry.name}/" if is_folder else prefix + entry.name
                if entry.name == ".git" or _is_ignored(path, rules):
                    continue
                if not is_folder:
                    yield path
                elif os.path.lexists(Path(entry.path, ".git")):
                    yield from self._list(Path(entry.path), path)
                else:
                    pending.append((Path(entry.path), path, rules))

    def _entries(self, folder: Path, prefix: str) -> list[os.DirEntry[str]]:
        """What a folder holds. One that cannot be listed is recorded in `unlisted`."""
        try:
            return list(os.scandir(folder))
        except OSError as error:
            self.unlisted[prefix.rstrip("/") or "."] = error.strerror or "it cannot be listed"
            return []

    def _ignore_file(self, path: str) -> GitIgnoreSpec:
        try:
            return gitignore.parse(decode(self.read(path, _IGNORE_FILE_BYTES)).splitlines())
        except (Refused, ValueError):
            return gitignore.parse([])  # ignoring nothing hides nothing


def _is_ignored(path: str, rules: list[tuple[str, GitIgnoreSpec]]) -> bool:
    """Whether the nearest .gitignore that speaks of a path ignores it. `rules` has each with its folder."""
    for folder, spec in rules:
        if (verdict := spec.check_file(path.removeprefix(folder)).include) is not None:
            return verdict
    return False
