"""The downloads in the user's cache folder: an entry for each source and version, there whole or not at all."""

from __future__ import annotations

import hashlib
import os
import re
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec import Struct

from analyzer.model.remotes import Remote

_FILES, _START, _SCRATCH = "files", "start", "scratch"
_PARTIAL = ".partial-"
_ABANDONED_AFTER_S = 24 * 60 * 60


class Entry(Struct):
    """A download's `files`. What its source names is their folder `start`, which only a module registry sets."""

    files: Path
    start: str = "."

    @property
    def scratch(self) -> Path:
        """While the entry is being added, an empty folder to work in."""
        return self.files.parent.with_name(_SCRATCH)


def entry_name(remote: Remote) -> str:
    """A name that tells what an entry holds, and that no other source or version has."""
    digest = hashlib.sha256(f"{type(remote).__name__} {remote}".encode(errors="replace")).hexdigest()
    words = re.sub(r"[^A-Za-z0-9.]+", "-", str(remote).rpartition("/")[2])[:60].strip("-.")
    return f"{words}-{digest[:32]}"


class Store(Struct, frozen=True):
    folder: Path

    @staticmethod
    def of_user() -> Store:
        """The store in `$XDG_CACHE_HOME`. A relative one would lie in the scanned repository, so it does not count."""
        cache = Path(os.environ.get("XDG_CACHE_HOME", ""))
        if not cache.is_absolute():
            cache = Path(os.path.expanduser("~/.cache"))  # noqa: PTH111 - never raises
        return Store(cache / "sandpath" / "downloads")

    def find(self, remote: Remote) -> Entry | None:
        place = self.folder / entry_name(remote)
        try:
            return Entry(place / _FILES, (place / _START).read_text("utf-8")) if place.is_absolute() else None
        except (OSError, ValueError):
            return None

    @contextmanager
    def adding(self, remote: Remote) -> Iterator[Entry]:
        """An empty entry to fill. It takes the place of any earlier one, unless the block raises."""
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        (self.folder / ".gitignore").write_text("*\n")  # for a cache folder that lies in a checkout
        self._sweep()
        with tempfile.TemporaryDirectory(prefix=_PARTIAL, dir=self.folder) as temporary:
            new, place = Path(temporary, "new"), self.folder / entry_name(remote)
            entry = Entry(new / _FILES)
            entry.files.mkdir(parents=True)
            entry.scratch.mkdir()
            yield entry
            (new / _START).write_text(entry.start, "utf-8")
            if place.exists():
                place.rename(Path(temporary, "old"))
            new.rename(place)

    def _sweep(self) -> None:
        """Removes what a run that was killed has left behind."""
        for path in self.folder.glob(f"{_PARTIAL}*"):
            with suppress(OSError):
                if time.time() - path.stat().st_mtime > _ABANDONED_AFTER_S:
                    shutil.rmtree(path)
