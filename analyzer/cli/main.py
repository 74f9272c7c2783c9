"""The entry point. It imports next to nothing until a crash and Ctrl-C each have their own exit status."""

from __future__ import annotations

import atexit
import errno
import gc
import os
import sys
import traceback
from types import TracebackType

OUT_OF_MEMORY = 3  # as whenever this machine keeps something from being checked
INTERNAL_ERROR = 70  # EX_SOFTWARE. Python's own status for a crash is 1, which here means findings.
INTERRUPTED = 130  # as shells report SIGINT
_SHORTEST_WAIT, _FIRST_WAIT, _LONGEST_WAIT = 200_000, 2_000_000, 20_000_000  # new objects, until cycles are collected
_SPARE_BYTES = 16 << 20  # more than any library needs to load
_NO_MEMORY = b"error: Sandpath ran out of memory, so there is no verdict. Give it more, or scan fewer folders.\n"


def main() -> None:
    sys.excepthook = _end_on_exception
    if sys.getfilesystemencoding() != "utf-8" and "utf8" not in sys._xoptions:
        # The names in a repository are UTF-8 whatever the locale, and Python settles how to read them as it starts.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    # Nearly all that a run allocates lives until it ends, so looking for cycles often, or at exit, is time lost.
    gc.set_threshold(_FIRST_WAIT, 50)
    gc.callbacks.append(_pace_collections)
    atexit.register(gc.freeze)
    from analyzer.cli.commands import run

    run(sys.argv[1:])


def _pace_collections(phase: str, outcome: dict[str, int]) -> None:
    """After a collection that freed next to nothing, the next can wait far longer."""
    if phase == "stop":
        waited = gc.get_threshold()[0]
        is_fruitless = outcome["collected"] < waited // 100
        gc.set_threshold(min(waited * 10, _LONGEST_WAIT) if is_fruitless else _SHORTEST_WAIT, 50)


def _end_on_exception(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
    if _is_memory_nearly_gone() or _is_for_lack_of_memory(error):
        try:
            os.write(2, _NO_MEMORY)
        finally:
            os._exit(OUT_OF_MEMORY)  # an orderly exit needs memory too
    interrupted = issubclass(kind, KeyboardInterrupt)
    try:
        if not interrupted:
            _report_crash(error)
    finally:
        sys.exit(INTERRUPTED if interrupted else INTERNAL_ERROR)


def _is_memory_nearly_gone() -> bool:
    """Whether a lack of memory explains another error: loading a module then raises ImportError or SystemError."""
    try:
        bytes(_SPARE_BYTES)
    except MemoryError:
        return True
    return False


def _is_for_lack_of_memory(error: BaseException | None) -> bool:
    """Whether memory ran out, be it this error or one that was being handled when it arose."""
    while error is not None:
        if isinstance(error, MemoryError) or (isinstance(error, OSError) and error.errno == errno.ENOMEM):
            return True
        error = error.__context__
    return False


def _report_crash(error: BaseException) -> None:
    if os.environ.get("SANDPATH_DEBUG"):
        traceback.print_exception(error)
    # An exception's message may quote a secret, so it is shown only when asked for.
    frame = traceback.extract_tb(error.__traceback__)[-1]
    print(
        f"error: internal {type(error).__name__} at {frame.filename}:{frame.lineno}, so there is no verdict.\n"
        "This is a bug in Sandpath. Set SANDPATH_DEBUG=1 for the traceback, which may show secret values.",
        file=sys.stderr,
    )
