"""Reports configuration files that the scan does not use, because of their folder or their name."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Collection, Iterator
from difflib import SequenceMatcher
from pathlib import PurePosixPath

from analyzer.config import settings
from analyzer.files.workspace import Workspace, folder_of, within
from analyzer.model.diagnostics import Code, InputError
from analyzer.model.spans import Span
from analyzer.model.tree import Mapping
from analyzer.syntax import yaml_tree

_NEAR_NAME = r"(?:^|/)[._]?(s[a-z_-]{5,9}?)(?:rc|[./_-](?:config|conf|settings))?(?:\.(?:ya?ml|json|toml))*$"
_KEY_OR_TABLE = r"(?m)^\[*([\w-]+) *[:=.\]]"


def report(workspace: Workspace, nearest: Collection[str], given: str | None, is_replaced: bool) -> None:
    """`nearest` are the files that a scan of these paths finds by itself, and `given` is the one in use.

    With `is_replaced`, the user chose a file, so others beside and above the scanned paths are left out on purpose.
    """
    for path in sorted({*workspace.in_view(), *_above(workspace)} - {*nearest, given}):
        if not has_near_name(path) or not _holds_settings(workspace.peek(path), path):
            continue
        if not _is_overridden(path, nearest) and (advice := _advice(path, workspace.paths, is_replaced)):
            workspace.diagnostics.error(f"`{path}` is not applied: {advice}", Span(path), Code.UNAPPLIED_DECLARATION)


def _is_overridden(path: str, nearest: Collection[str]) -> bool:
    """Whether a file further down, and so nearer to the scanned paths, is used in its place."""
    folder = folder_of(path)
    return any(within(folder_of(file), folder) and folder_of(file) != folder for file in nearest)


def _advice(path: str, scanned: Collection[str], is_replaced: bool) -> str | None:
    """What to do about a file that is not applied. None if the user's choice of another leaves it out on purpose."""
    folder = folder_of(path)
    is_on_top = all(within(top, folder) for top in scanned)
    if posixpath.basename(path) in settings.FILE_NAMES and not is_on_top:
        return (
            f"a scan has one configuration, at or above all its paths. Move its entries there, or scan `{folder}` "
            "on its own and list that folder under `exclude` here"
        )
    if is_replaced:
        return None
    return "move its entries to a file named sandpath.yaml at the top of the scan, or pass it with --config"


def _above(workspace: Workspace) -> Iterator[str]:
    """The files in the folders around the scanned paths."""
    folders = {str(folder) for path in workspace.paths for folder in PurePosixPath(path).parents}
    for folder in folders:
        for path in workspace.tree.files_in(folder):
            if path in workspace.tree.files and not workspace.excluded(path):
                yield path


def has_near_name(path: str) -> bool:
    found = re.search(_NEAR_NAME, path.lower())
    if found is None or "p" not in found[1]:
        return False
    return SequenceMatcher(a=found[1], b="sandpath").ratio() > 0.85


def _holds_settings(text: str, path: str) -> bool:
    """Whether it has our keys. A CI workflow or a saved report is often named after the program too."""
    try:
        documents = yaml_tree.parse(text, path, yaml_tree.YAML_12)
    except InputError:
        documents = []
    if documents and isinstance(documents[0], Mapping):
        keys = documents[0].entries.keys() - {"version"}
        return bool(keys) and len(keys & set(settings.KEYS)) * 2 >= len(keys)
    return not set(re.findall(_KEY_OR_TABLE, text)).isdisjoint(settings.KEYS)
