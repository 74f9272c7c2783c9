"""Runs `git` or `helm` for a download: outside the repository, with no terminal, and under the limits."""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO

from analyzer.fetch import limits
from analyzer.fetch.job import Job
from analyzer.fetch.limits import FetchError
from analyzer.model.remotes import without_credentials

if sys.platform == "linux":
    import resource

_POLL_S = 0.2
_MOST_OUTPUT = 1024 * 1024
_LONGEST_REASON = 300


def run(command: Sequence[str], job: Job, environment: Mapping[str, str], login: str = "") -> str:
    """The program's output. Raises `FetchError` with its complaint, from which the `login` is struck."""
    program = shutil.which(command[0])
    # A relative entry of PATH would be looked up in the scanned repository.
    if program is None or not Path(program).is_absolute():
        raise FetchError(f"{command[0]} is not on PATH; install it")
    with tempfile.TemporaryFile(dir=job.scratch) as output, tempfile.TemporaryFile(dir=job.scratch) as errors:
        process = subprocess.Popen(
            [program, *command[1:]],
            cwd=job.scratch,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=errors,
            start_new_session=True,
        )
        try:
            _set_limits(process.pid)
            _watch(process, job)
        finally:
            _stop(process)
        if process.returncode:
            raise FetchError(f"{command[0]} says: {_complaint(_text(errors) + _text(output), login)}")
        return _text(output)


def _set_limits(pid: int) -> None:
    if sys.platform == "linux":
        caps = {resource.RLIMIT_DATA: limits.PROGRAM_MEMORY_BYTES, resource.RLIMIT_FSIZE: limits.DOWNLOAD_BYTES + 1}
        for kind, most in caps.items():
            with contextlib.suppress(OSError, ValueError):  # it has ended, or the limit is lower already
                resource.prlimit(pid, kind, (most, most))


def _watch(process: subprocess.Popen[bytes], job: Job) -> None:
    before = _size(job.scratch)
    while process.returncode is None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(min(_POLL_S, job.deadline.left()))
        limits.check_size(_size(job.scratch) - before)


def _size(top: Path) -> int:
    size = 0
    for folder, _, names in os.walk(top):
        for name in names:
            with contextlib.suppress(FileNotFoundError):
                size += Path(folder, name).lstat().st_size
    return size


def _stop(process: subprocess.Popen[bytes]) -> None:
    """Ends a program that still runs, with the helpers that it has started."""
    if process.poll() is None:
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def _text(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read(_MOST_OUTPUT).decode(errors="replace")


def _complaint(text: str, login: str) -> str:
    text = re.sub(r"\b[a-z]{1,10}://[^\s\"]+", lambda url: without_credentials(url[0]), text)
    if secret := login.partition(":")[2] or login:
        text = text.replace(secret, "***")
    return " ".join(text.split())[:_LONGEST_REASON] or "nothing, and fails"
