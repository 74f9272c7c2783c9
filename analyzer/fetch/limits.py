"""How much `fetch` may download, and the error with which one download fails."""

from __future__ import annotations

import time

DOWNLOAD_BYTES = 256 * 1024 * 1024  # as it arrives, and again when unpacked
DOWNLOAD_FILES = 50_000
PROGRAM_MEMORY_BYTES = 2 * 1024**3
RUN_SECONDS = 30 * 60
RUN_DOWNLOADS = 500
DEPTH = 8  # of downloads that name further ones


class FetchError(Exception):
    """One source cannot be downloaded. The message says why, and holds no credential."""


class Exceeded(FetchError):
    """A download is beyond a limit, so no other way to get it is tried."""


def check_size(size: int) -> None:
    if size > DOWNLOAD_BYTES:
        raise Exceeded(f"it is larger than the limit of {DOWNLOAD_BYTES >> 20} MiB")


class Deadline:
    def __init__(self, seconds: float) -> None:
        self._seconds, self._end = seconds, time.monotonic() + seconds

    def left(self) -> float:
        """The seconds that are left. Raises `Exceeded` if there are none."""
        left = self._end - time.monotonic()
        if left <= 0:
            raise Exceeded(f"it did not finish in {self._seconds:.0f} s")
        return left
