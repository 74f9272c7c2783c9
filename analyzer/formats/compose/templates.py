"""Compose files under another ending, and the templates of Compose files that cannot be read as they are."""

from __future__ import annotations

import json
import posixpath
import re
from collections.abc import Container, Iterator
from pathlib import PurePosixPath

from analyzer.formats.compose.context import ComposeContext, beside
from analyzer.formats.compose.recognition import ENDINGS, is_template
from analyzer.model.diagnostics import Code
from analyzer.model.spans import Span

_DIRECTIVE = re.compile(r"\{\{|\{%|<%|%\{|@[A-Z_]+@")
_CONTROL = re.compile(r"(?m)^[ \t#]*+(\{\{|\{%|<%|%\{)")  # a line of its own decides which other lines are there
_HELM_VALUE = re.compile(r"\{\{[^{}\n]{0,80}\.Values\b")
_SERVICES = re.compile(r"(?m)^services *:")
_RUNNABLE = re.compile(r"(?m)^[ \t]++(image|build|extends) *:")
_TOP_KEY = re.compile(r"(?m)^([\w.-]++) *:")


def readable(context: ComposeContext) -> Iterator[str]:
    """The files that are not named as YAML, and have a Compose file's structure before they are rendered."""
    for path in _candidates(context):
        if not path.lower().endswith(ENDINGS) and _is_meant_as_compose(context, path):
            if path.lower().endswith(context.conventions.backup_endings):
                context.workspace.skipped.add(path)
            elif not _CONTROL.search(context.workspace.peek(path)):
                yield path


def report_unread(context: ComposeContext, used: Container[str]) -> None:
    """Report the templates that are not read, or not filled in. `used` are the files that the projects are made of."""
    workspace = context.workspace
    for path in _candidates(context):
        if path in workspace.skipped or workspace.is_named(path):
            continue
        if path in used:
            is_unread = is_template(context, path) and _needs_rendering(context, path)
            outcome = "its placeholders are not filled in"
        else:
            is_plain_yaml = path.lower().endswith(ENDINGS) and not _needs_rendering(context, path)
            is_unread = not is_plain_yaml and _is_meant_as_compose(context, path)
            outcome = "it is not scanned"
        if is_unread:
            message = f"`{path}` is a template for a Compose file, so {outcome}; render it and scan the result"
            workspace.diagnostics.blind_spot(Code.UNREAD_TEMPLATE, message, Span(path))


def _candidates(context: ComposeContext) -> list[str]:
    workspace = context.workspace
    by_ending = workspace.candidates(*ENDINGS, ".json", *context.conventions.template_endings)
    by_name = (path for path in workspace.in_view() if ".y" in path and _has_compose_name(context, path))
    return sorted({*by_ending, *by_name})


def _has_compose_name(context: ComposeContext, path: str) -> bool:
    """Whether the name is a Compose file's with one more ending, as in `compose.yaml.j2`."""
    return bool(context.conventions.file_names.match(posixpath.basename(posixpath.splitext(path)[0])))


def _needs_rendering(context: ComposeContext, path: str) -> bool:
    is_filled_in = not path.lower().endswith((".json", *context.conventions.sample_endings))
    return is_filled_in and _DIRECTIVE.search(context.workspace.peek(path)) is not None


def _is_meant_as_compose(context: ComposeContext, path: str) -> bool:
    conventions, text = context.conventions, context.workspace.peek(path)
    if any(conventions.foreign_paths.match(f"/{name}") for name in (path, posixpath.splitext(path)[0])):
        return False
    if path.lower().endswith(conventions.template_endings) and _has_compose_name(context, path):
        return True
    if "services" not in text or _HELM_VALUE.search(text) or _is_in_chart(context, path):
        return False
    if path.lower().endswith(".json"):
        return _is_json_compose(context, path, text)
    return _has_yaml_services(text, conventions.foreign_keys)


def _has_yaml_services(text: str, foreign_keys: frozenset[str]) -> bool:
    return bool(_SERVICES.search(text) and _RUNNABLE.search(text)) and foreign_keys.isdisjoint(_TOP_KEY.findall(text))


def _is_json_compose(context: ComposeContext, path: str, text: str) -> bool:
    is_named = context.conventions.file_names.match(f"{PurePosixPath(path).stem}.yaml") and '"services"' in text
    return bool(is_named) or _has_json_services(text, context.conventions.foreign_keys)


def _has_json_services(text: str, foreign_keys: frozenset[str]) -> bool:
    try:
        document = json.loads(text)
        services = document["services"].values()
        is_runnable = any(isinstance(service.get("image"), str) or "build" in service for service in services)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return False  # it is some other JSON
    return is_runnable and foreign_keys.isdisjoint(document)


def _is_in_chart(context: ComposeContext, path: str) -> bool:
    files, names = context.workspace.tree.files, context.conventions.chart_files
    return any(beside(str(folder), name) in files for folder in PurePosixPath(path).parents for name in names)
