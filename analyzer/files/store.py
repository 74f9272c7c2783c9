"""The downloads in the user's cache folder: an entry for each source and version, there whole or not at all."""

from __future__ import annotations

import hashlib
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec import Struct

from analyzer.model.remotes import Remote

_FILES, _START = "files", "start"


class Entry(Struct):
    """A download's `files`. What its source names is their folder `start`, which only a module registry sets."""

    files: Path
    start: str = "."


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
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=self.folder) as temporary:
            new, place = Path(temporary, "new"), self.folder / entry_name(remote)
            entry = Entry(new / _FILES)
            entry.files.mkdir(parents=True)
            yield entry
            (new / _START).write_text(entry.start, "utf-8")
            if place.exists():
                place.rename(Path(temporary, "old"))
            new.rename(place)
