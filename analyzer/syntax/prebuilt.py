"""Tables that are slow to make. The build (setup.py) makes them once, and installs them as JSON beside the code."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from hashlib import sha256
from pathlib import Path
from typing import Generic, TypeVar

import msgspec

T = TypeVar("T")

FOLDER = Path(__file__).with_name("built")


class Prebuilt(msgspec.Struct, Generic[T], frozen=True):
    """A table, and how to `make` it. `sources` are all the files, data and code, that its content depends on.

    The built file is named for a digest of the sources, so a table whose sources were edited since is made anew.
    """

    name: str
    sources: Sequence[Path]
    make: Callable[[], T]
    shape: type[T]

    def load(self) -> T:
        try:
            data = (FOLDER / self._file_name()).read_bytes()
        except FileNotFoundError:
            data = self._encoded()  # by way of JSON too, so that a checkout reads just what an install does
        return msgspec.json.decode(data, type=self.shape)

    def write(self, folder: Path) -> None:
        (folder / self._file_name()).write_bytes(self._encoded())

    def _encoded(self) -> bytes:
        return msgspec.json.encode(self.make())

    def _file_name(self) -> str:
        digest = sha256(b"\0".join(source.read_bytes() for source in self.sources))
        return f"{self.name}-{digest.hexdigest()[:16]}.json"
