"""Tells a file that is made at deploy time from one that is missing by mistake."""

from __future__ import annotations

import posixpath
import re
from contextlib import suppress
from pathlib import PurePosixPath

from analyzer.files import gitignore
from analyzer.files.workspace import Workspace, folder_of

_MOST_NEIGHBOURS = 200


def why_generated(workspace: Workspace, path: str) -> str | None:
    """The sign that something makes an absent file, to follow "but"; None if there is none."""
    if _is_ignored(workspace, path):
        return "git ignores it"
    folder, name = folder_of(path), posixpath.basename(path)
    beside = workspace.tree.files_in(folder)
    stem, ending = posixpath.splitext(path)
    marks = "example|sample|dist|template|tmpl|tpl|j2|in|envsubst|enc|sops|gpg|age"
    origin = re.compile(rf"{re.escape(path)}\.({marks})|{re.escape(stem)}[._-]({marks}){re.escape(ending)}")
    if source := next(filter(origin.fullmatch, beside), None):
        return f"it is presumably made from `{source}`"
    around = dict.fromkeys([*beside, *workspace.tree.files_in(folder_of(folder)), *workspace.tree.files_in(".")])
    for other in [other for other in around if other in workspace.tree.files][:_MOST_NEIGHBOURS]:
        target = name if other in beside else posixpath.relpath(f"/{path}", f"/{folder_of(other)}")
        command = rf"""(?: >>? *|\btee +| -o +| --output[= ])["']?(?:\S*/)?{re.escape(target)}(?![\w.-])"""
        if re.search(command, workspace.glance(other)):
            return f"a command in `{other}` writes it"
    return None


def _is_ignored(workspace: Workspace, path: str) -> bool:
    for folder in PurePosixPath(path).parents:
        with suppress(ValueError):
            rules = gitignore.parse(workspace.glance(str(folder / ".gitignore")).splitlines())
            verdict = rules.check_file(PurePosixPath(path).relative_to(folder)).include
            if verdict is not None:
                return verdict
    return False
