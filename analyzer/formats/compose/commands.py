"""The `docker compose -f ... -f ...` commands that a repository's scripts and documents show."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from analyzer.files.workspace import Workspace, join
from analyzer.formats.compose.context import ComposeContext

_COMMAND = re.compile(r"(?i)compose[)}]? +-[^\n;&|`]{1,1000}")
_FILE_OPTION = re.compile(r"""(?<!\S)(?:-f|--file)[ =]+["']?([^\s"']+)""")


def documented_stacks(context: ComposeContext) -> list[tuple[str, ...]]:
    """The lists of several files that some command merges, where all of them are here."""
    workspace = context.workspace
    stacks = set()
    for path in workspace.in_view():
        if context.conventions.command_files.match(PurePosixPath(path).name):
            for command in _COMMAND.findall(workspace.glance(path).replace("\\\n", " ")):
                stacks.add(next(_resolved(workspace, _FILE_OPTION.findall(command), path), ()))
    return sorted(stack for stack in stacks if len(stack) > 1)


def _resolved(workspace: Workspace, written: list[str], holder: str) -> Iterator[tuple[str, ...]]:
    """The files as seen from each folder that the command may be run in, the nearest to its `holder` first."""
    for folder in PurePosixPath(holder).parents:
        files = tuple(dict.fromkeys(join(str(folder), name) or "" for name in written))
        if all(path in workspace.tree.files and not workspace.excluded(path) for path in files):
            yield files
