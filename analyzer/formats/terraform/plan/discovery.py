"""Finds plans and states by their content. It imports little, so that asking costs a scan without any nothing."""

from __future__ import annotations

import re

from analyzer.files.encoding import decode
from analyzer.files.tree import Refused
from analyzer.files.workspace import Workspace

BINARY = "PK\x03\x04"  # a saved plan is a zip archive
_HEAD = 4096
# Terraform prints the version first; a tool that sorts the keys puts one of the others there.
_EARLY = re.compile(r'"(format_version|planned_values|resource_changes|provider_config|root_module|applyable)"\s*:')
_CONTENT = re.compile(r'"(planned_values|resource_changes|root_module)"\s*:')


def find_plans(workspace: Workspace) -> list[str]:
    named = [path for path in workspace.paths if workspace.tree.is_file(path)]
    return [path for path in sorted({*workspace.candidates(".json"), *named}) if _is_plan(workspace, path)]


def _is_plan(workspace: Workspace, path: str) -> bool:
    try:
        head = workspace.tree.read(path, _HEAD)
    except Refused:
        return False
    if head.startswith(BINARY.encode()):
        return b"tfplan" in head
    start = decode(head).lstrip()
    if "\0" in start:  # the head ends inside a character, or `peek` reports that the file cannot be decoded
        start = workspace.peek(path)[:_HEAD].lstrip()
    # A CI wrapper may have printed a line before the plan. That is an error, and no reason to pass it over.
    if not (start.startswith("{") or path.lower().endswith(".json")) or not _EARLY.search(start):
        return False
    text = workspace.peek(path)
    return '"format_version"' in text and bool(_CONTENT.search(text))
