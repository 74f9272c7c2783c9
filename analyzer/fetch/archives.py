"""Unpacks an archive into a folder, as plain files only."""

from __future__ import annotations

import gzip
import lzma
import posixpath
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import IO, NamedTuple

from analyzer.fetch import limits
from analyzer.fetch.job import Job
from analyzer.fetch.limits import Exceeded, FetchError
from analyzer.files.workspace import folder_of, join, within

_CHUNK_BYTES = 1024 * 1024
_LONGEST_LINK = 4096
_MOST_LINKS_IN_A_ROW = 4
# zipfile raises `RuntimeError` for encryption and for a compression that it lacks.
_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError)


class _Link(NamedTuple):
    """`target` is from the top of the archive, or None if it lies outside."""

    target: str | None


def unpack(archive: Path, folder: Path, job: Job) -> None:
    """Unpacks a zip or a tar. A link becomes a copy of what it leads to in the archive, or else is left out."""
    output = _Output(folder, job)
    links: dict[str, str] = {}
    try:
        with archive.open("rb") as file:
            is_zip = file.read(2) == b"PK"
        for name, content in _zip_members(archive) if is_zip else _tar_members(archive, job):
            output.count()
            if isinstance(content, _Link):
                links |= {_checked(name): content.target} if content.target else {}
            elif content:
                output.write(_checked(name), content)
    except (*_DAMAGE, ValueError):
        raise FetchError("it is no valid archive") from None
    for _ in range(_MOST_LINKS_IN_A_ROW):
        for name, target in links.items():
            output.copy(target, name)


def _checked(name: str) -> str:
    path = join(".", name)
    if path is None or PureWindowsPath(path).anchor or ".." in PureWindowsPath(path).parts:
        raise FetchError("its archive has a file that would lie outside its folder")
    return path


def _tar_members(archive: Path, job: Job) -> Iterator[tuple[str, IO[bytes] | _Link | None]]:
    with archive.open("rb") as file:
        is_compressed = file.read(2) == b"\x1f\x8b"
    if is_compressed:  # undone first, so that the limit holds for headers and skipped members too
        plain = archive.with_name(f"{archive.name}.tar")
        with gzip.open(archive) as stream, plain.open("wb") as written:
            while chunk := stream.read(_CHUNK_BYTES):
                written.write(chunk)
                limits.check_size(written.tell())
                job.deadline.left()
        archive = plain
    with tarfile.open(archive, "r:") as opened:
        for member in opened:
            if member.issym() or member.islnk():
                yield member.name, _Link(join(folder_of(member.name) if member.issym() else ".", member.linkname))
            else:
                yield member.name, opened.extractfile(member) if member.isfile() else None


def _zip_members(archive: Path) -> Iterator[tuple[str, IO[bytes] | _Link | None]]:
    with zipfile.ZipFile(archive) as opened:
        for member in opened.infolist():
            with opened.open(member) as stream:
                if stat.S_ISLNK(member.external_attr >> 16):
                    target = stream.read(_LONGEST_LINK).decode(errors="replace")
                    yield member.filename, _Link(join(folder_of(member.filename), target))
                else:
                    yield member.filename, None if member.is_dir() else stream


class _Output:
    """Writes files into a folder, within the limits."""

    def __init__(self, folder: Path, job: Job) -> None:
        self._folder, self._job = folder, job
        self._written: set[str] = set()
        self._bytes = self._members = 0

    def count(self) -> None:
        self._members += 1
        self._job.deadline.left()
        if self._members > limits.DOWNLOAD_FILES:
            raise Exceeded(f"it has more than {limits.DOWNLOAD_FILES:,} files")

    def write(self, name: str, content: IO[bytes]) -> None:
        if ".git" in name.lower().split("/"):
            return
        (self._folder / name).parent.mkdir(parents=True, exist_ok=True)
        with (self._folder / name).open("wb") as file:
            while chunk := content.read(_CHUNK_BYTES):
                self._bytes += len(chunk)
                limits.check_size(self._bytes)
                file.write(chunk)
        self._written.add(name)

    def copy(self, target: str, name: str) -> None:
        """Copies a file or folder that was written, as far as the copy is not there yet."""
        self._job.deadline.left()
        if within(name, target):
            return
        sources = [target] if target in self._written else [path for path in self._written if within(path, target)]
        for source in sources:
            copy = posixpath.normpath(name + source.removeprefix(target))
            if copy not in self._written:
                self.count()
                with (self._folder / source).open("rb") as content:
                    self.write(copy, content)
