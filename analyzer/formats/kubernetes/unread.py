"""Files that may hide infrastructure and cannot be read as they are: each is a named blind spot."""

from __future__ import annotations

import re
from collections.abc import Callable, Container

from analyzer.catalog import Catalog, words
from analyzer.catalog.manifests import ManifestsTable
from analyzer.files.workspace import Workspace, join, within
from analyzer.formats.kubernetes import documents
from analyzer.formats.kubernetes.inputs import Inputs
from analyzer.model.diagnostics import Code
from analyzer.model.spans import Span
from analyzer.model.unread import Unread

PIPE_IT = "pipe the result into `sandpath scan -`"

_CHART = re.compile(r"""\bchart: *["']?([\w./:-]+)""")
_SUBMODULES = ".gitmodules"
_SUBMODULE_PATH = re.compile(r'^[ \t]*path[ \t]*=[ \t]*"?([^"\n]+)', re.MULTILINE)


def may_be_infrastructure(path: str, catalog: Catalog) -> bool:
    table = catalog.read(ManifestsTable)
    has_word = not set(words(path)).isdisjoint(table.infrastructure_words)
    return has_word or path.lower().endswith(table.infrastructure_endings)


def empty_submodules(workspace: Workspace) -> dict[str, Span]:
    text = workspace.peek(_SUBMODULES)
    found = {}
    for match in _SUBMODULE_PATH.finditer(text):
        if path := join(".", match[1].strip()):
            found[path] = Span(_SUBMODULES, text.count("\n", 0, match.start()) + 1)
    if not found:
        return {}
    for file in workspace.tree.files:
        while file := file.rpartition("/")[0]:
            found.pop(file, None)
    return found


def report(
    workspace: Workspace,
    catalog: Catalog,
    submodules: dict[str, Span],
    is_used: Callable[[str], bool],
    evaluated: Container[str] = (),
) -> None:
    """Report empty submodules, templates, and the generators' files that were not `evaluated`.

    `is_used` tells the files that something has taken care of.
    """
    _report_submodules(workspace, catalog, submodules)
    table = catalog.read(ManifestsTable)
    for path in workspace.candidates(*table.template_endings):
        is_prose = path.lower().rpartition(".")[0].endswith(table.prose_endings)
        if not is_prose and not is_used(path) and documents.looks_like_manifest(workspace.peek(path)):
            language = template_language(workspace.peek(path), path)
            message = f"`{path}` is {language} for manifests, so it is not scanned; render it and {PIPE_IT}"
            workspace.diagnostics.blind_spot(Code.UNREAD_TEMPLATE, message, Span(path))
    _report_generators(workspace, table, evaluated)


def _report_submodules(workspace: Workspace, catalog: Catalog, submodules: dict[str, Span]) -> None:
    for path, at in submodules.items():
        in_scope = any(within(path, top) or within(top, path) for top in workspace.paths)
        is_library = not catalog.read(ManifestsTable).library_words.isdisjoint(words(path))
        if in_scope and not workspace.excluded(path + "/") and (not is_library or may_be_infrastructure(path, catalog)):
            message = f"submodule `{path}` is empty, so it is not scanned; run `git submodule update --init`"
            workspace.diagnostics.blind_spot(Code.UNAVAILABLE, message, at)


def _report_generators(workspace: Workspace, table: ManifestsTable, evaluated: Container[str]) -> None:
    inputs, diagnostics = Inputs(workspace), workspace.diagnostics
    for generator in table.generators:
        for path in workspace.candidates(*generator.endings):
            text = workspace.peek(path)
            if generator.indicator.search(text) and path not in evaluated:
                message = f"{generator.name} is not evaluated, so what `{path}` would deploy is not scanned"
                diagnostics.blind_spot(Code.UNREAD_DEPLOYMENT, f"{message}; render it and {PIPE_IT}", Span(path))
                names = ("", *_CHART.findall(text))  # an acceptance names the file alone
                diagnostics.describe(Span(path), Unread(names, files=(path, *inputs.of_file(path))))


def template_language(text: str, path: str) -> str:
    if re.search(r"\{\{-? *(\.|\$|(if|end|range|include|with)\b)", text):
        return "a Go template"
    if "{%" in text or "{{" in text or path.endswith((".j2", ".jinja", ".jinja2")):
        return "a Jinja template"
    return "an envsubst template" if "$" in text else "a template"
