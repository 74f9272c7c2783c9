"""Asks git about a repository, without letting the repository run anything."""

from __future__ import annotations

import os
import subprocess
from pathlib import Path
from typing import NamedTuple

SYMLINK_MODE = "120000"
SUBMODULE_MODE = "160000"

_TIMEOUT_S = 60
_LOCATING = ("GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE")
# A partial clone would fetch what it lacks. Older versions of git do not know the first variable, so the second allows
# no protocol. Unlike `protocol.allow`, it also overrides what a configuration allows for one protocol.
_OFFLINE = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}


class Listing(NamedTuple):
    names: list[str]
    has_warnings: bool


def find_root(folder: Path) -> Path | None:
    """The work tree around a folder."""
    return next((parent for parent in (folder, *folder.parents) if os.path.lexists(parent / ".git")), None)


def list_files(root: Path, *options: str, nested: bool = False) -> Listing | None:
    """The output of `git ls-files`, or None if git is not installed or will not answer."""
    answer = _ask(root, "ls-files", "-z", *options, nested=nested)
    if answer is None:
        return None
    output, warnings = answer
    return Listing([os.fsdecode(name) for name in output.split(b"\0") if name], has_warnings=bool(warnings))


def run(root: Path, *arguments: str, nested: bool = False) -> bytes | None:
    """The output of a command, or None if it fails."""
    answer = _ask(root, *arguments, nested=nested)
    return None if answer is None else answer[0]


def _ask(root: Path, *arguments: str, nested: bool) -> tuple[bytes, bytes] | None:
    try:
        process = start(root, *arguments, nested=nested, stderr=subprocess.PIPE)
    except OSError:
        return None
    with process:
        try:
            answer = process.communicate(timeout=_TIMEOUT_S)
        except subprocess.TimeoutExpired:
            process.kill()
            return None
    return answer if process.returncode == 0 else None


def start(
    root: Path, *arguments: str, nested: bool = False, stderr: int = subprocess.DEVNULL
) -> subprocess.Popen[bytes]:
    """Start git. In a hook its variables point at the outer repository, so a `nested` one is asked without them."""
    environment = {name: value for name, value in os.environ.items() if not (nested and name in _LOCATING)}
    # The repository's own configuration could name a program as its file system monitor.
    command = ["git", "-c", "core.fsmonitor=false", "-c", "protocol.allow=never", *arguments]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, cwd=root, env=environment | _OFFLINE, stdin=pipe, stdout=pipe, stderr=stderr)
