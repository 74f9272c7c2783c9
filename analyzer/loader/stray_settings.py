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
        folder, name = folder_of(path), posixpath.basename(path)
        if not has_near_name(path) or not _holds_settings(workspace.peek(path), path):
            continue
        is_overridden = any(within(folder_of(file), folder) and folder_of(file) != folder for file in nearest)
        is_on_top = all(within(scanned, folder) for scanned in workspace.paths)
        if is_overridden or (is_replaced and (is_on_top or name not in settings.FILE_NAMES)):
            continue
        if name in settings.FILE_NAMES and not is_on_top:
            advice = (
                f"a scan has one configuration, at or above all its paths. Move its entries there, or scan `{folder}` "
                "on its own and list that folder under `exclude` here"
            )
        else:
            advice = "move its entries to a file named sandpath.yaml at the top of the scan, or pass it with --config"
        workspace.diagnostics.error(f"`{path}` is not applied: {advice}", Span(path), Code.UNAPPLIED_DECLARATION)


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
