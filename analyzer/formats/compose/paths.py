"""Paths on the host, as Compose files write them."""

from __future__ import annotations

import posixpath
import re

from analyzer.formats.compose.context import ComposeContext
from analyzer.model.facts.docker import Base, HostPath

DRIVE = re.compile(r"[A-Za-z]:[\\/]")
_PIPE = re.compile(r"//[.?]/")


def anchor(path: str, folder: str) -> str:
    """A path that is relative to `folder`, as one relative to the repository. Others stay as they are."""
    if path.startswith(("/", "\\", "~", "${")) or DRIVE.match(path):
        return path
    return f"./{folder}/{path}"


def host_path(context: ComposeContext, anchored: str, project_folder: str) -> HostPath:
    """Where an anchored path lies, with the symbolic links inside the repository followed."""
    written = written_path(context, anchored, project_folder)
    inside = repository_path(written)
    real = context.workspace.tree.real_path(inside) if inside else None
    return HostPath(Base.REPOSITORY, _parts(real)) if real else written


def written_path(context: ComposeContext, anchored: str, project_folder: str) -> HostPath:
    path = anchored.replace("\\", "/")
    first, _, rest = path.partition("/")
    if first == "~" or first in (f"${{{name}}}" for name in context.conventions.home_variables):
        return HostPath(Base.HOME, _parts(rest))
    if first == "${PWD}":
        return HostPath(Base.REPOSITORY, _parts(f"{project_folder}/{rest}"))
    if first.startswith("~"):
        return HostPath(Base.HOME, _parts(f"{first[1:]}/{rest}"))  # Compose drops the `~` whatever follows it
    if first.startswith("${"):
        return HostPath(Base.UNKNOWN, (first, *_parts(rest)))
    if DRIVE.match(path):
        return HostPath(Base.ROOT, (first.lower(), *_rooted(rest)))
    if not first:
        return HostPath(Base.ROOT, _rooted(path[4:] if _PIPE.match(path) else path))
    return HostPath(Base.REPOSITORY, _parts(path))


def repository_path(path: HostPath) -> str | None:
    """The path in the file tree, if it is known to lie inside the repository."""
    if path.base is not Base.REPOSITORY or path.parts[:1] == ("..",) or any("${" in part for part in path.parts):
        return None
    return "/".join(path.parts) or "."


def _parts(path: str) -> tuple[str, ...]:
    return tuple(part for part in posixpath.normpath(path.lstrip("/")).split("/") if part != ".")


def _rooted(path: str) -> tuple[str, ...]:
    return tuple(part for part in _parts(path) if part != "..")
