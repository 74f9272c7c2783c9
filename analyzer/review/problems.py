"""Tells the errors and blind spots that a change adds or touches from those that were there before."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import PurePosixPath

from analyzer.model.diagnostics import Diagnostic, Level
from analyzer.pipeline.analysis import Analysis
from analyzer.syntax.workspace import within


class Problems:
    """The diagnostics of the earlier sides of a change, seen from its head."""

    def __init__(self, bases: Sequence[Analysis], head: Analysis) -> None:
        self.head, self.base = head, bases[0]
        self._known: set[tuple[str, str]] = set()
        self._touched: dict[str, bool] = {}
        for base in bases:
            base.finish(base.sandboxes)
            base.note_empty_zones()
            self._known |= {_identity(each) for each in base.diagnostics.sorted()}

    def added(self) -> list[Diagnostic]:
        problems = (problem for problem in self.head.diagnostics.sorted() if problem.level is not Level.NOTE)
        return [problem for problem in problems if not self.had(problem)]

    def had(self, diagnostic: Diagnostic) -> bool:
        """Whether it was there before. An error in a file that the change touches is the change's own."""
        file, message = _identity(diagnostic)
        if (file, message) not in self._known:
            return bool(file) and self._has_moved(diagnostic, file)
        if not file or diagnostic.level is Level.NOTE:
            return True
        # A chart is rendered whole or not at all, so what is wrong with it bears on each of its files.
        folders = map(str, PurePosixPath(file).parents)
        chart = next((each for each in folders if self.head.workspace.tree.is_file(_chart_in(each))), None)
        if chart and not any(within(each, chart) for each in self._deployed):
            return not self._touches(chart)
        return diagnostic.level is not Level.ERROR or not self._differs(file)

    def unused_values(self) -> Iterator[str]:
        """The values files beside a chart that the change edits, and that no scanned release has."""
        workspace = self.head.workspace
        for chart in sorted(file for file in workspace.read_files if posixpath.basename(file) == "Chart.yaml"):
            for file in workspace.tree.files_in(posixpath.dirname(chart) or "."):
                is_values = "values" in posixpath.basename(file) and file.endswith((".yaml", ".yml"))
                is_unused = is_values and file not in self._deployed and not workspace.excluded(file)
                if is_unused and posixpath.basename(file) != "values.yaml" and self._differs(file):
                    yield file

    @cached_property
    def _deployed(self) -> set[str]:
        return {file for each in self.head.coverage().deployments for file in each.files}

    def _differs(self, file: str) -> bool:
        return self.base.workspace.peek(file) != self.head.workspace.peek(file)

    def _touches(self, folder: str) -> bool:
        if folder not in self._touched:
            files = self.base.workspace.tree.files | self.head.workspace.tree.files
            self._touched[folder] = any(self._differs(file) for file in files if within(file, folder))
        return self._touched[folder]

    def _has_moved(self, diagnostic: Diagnostic, file: str) -> bool:
        """Whether the same text had a problem as grave under a name that is gone."""
        text = self._moved.get(diagnostic.level) and self.head.workspace.peek(file)
        return bool(text) and text in self._moved[diagnostic.level] and not self.base.workspace.tree.is_file(file)

    @cached_property
    def _moved(self) -> dict[Level, set[str]]:
        found: dict[Level, set[str]] = {}
        for each in self.base.diagnostics.sorted():
            if each.span and not self.head.workspace.tree.is_file(each.span.file):
                found.setdefault(each.level, set()).add(self.base.workspace.peek(each.span.file))
        return found


def _chart_in(folder: str) -> str:
    return posixpath.normpath(f"{folder}/Chart.yaml")


def _identity(diagnostic: Diagnostic) -> tuple[str, str]:
    """A diagnostic without its lines, which move."""
    return diagnostic.span.file if diagnostic.span else "", "".join(filter(str.isalpha, diagnostic.message))
