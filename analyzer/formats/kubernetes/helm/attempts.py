"""Renders a chart again and again, each time without the template that failed, until the rest comes out."""

from __future__ import annotations

import posixpath
import re

from msgspec import Struct

from analyzer.catalog.manifests import ManifestsTable
from analyzer.formats.kubernetes.helm import actions, program
from analyzer.formats.kubernetes.helm.actions import Files
from analyzer.formats.kubernetes.helm.chart import Chart, ChartFile, Unrenderable
from analyzer.formats.kubernetes.helm.discovery import CHART_FILE
from analyzer.formats.kubernetes.helm.messages import Messages
from analyzer.formats.kubernetes.helm.program import HelmFailed, Rendering
from analyzer.formats.kubernetes.reader import Reader

# How many templates are left out one by one: of a release, and in a whole scan.
MOST_RETRIES = 16
MOST_RETRIES_IN_ALL = 64

_PLACE = re.compile(r"([\w.-]+/(?:charts/[\w.-]+/)*templates/[^\s:()\"]+)(?::([0-9]{1,9}))?")


class Failure(Struct, frozen=True):
    """A template that is left out. `reason` reads after "because"."""

    file: ChartFile
    line: int
    reason: str


class Outcome(Struct, frozen=True):
    """What helm printed for `files`, which lack the templates that failed."""

    output: str
    files: Files
    failures: list[Failure]


class Attempts:
    """The attempts at one rendering, of which the `first` is under way."""

    def __init__(self, chart: Chart, first: Rendering, messages: Messages, reader: Reader) -> None:
        self._chart, self._first, self._messages, self._reader = chart, first, messages, reader
        self._invocation = first.invocation
        self._originals = dict(chart.copy())
        self._failures: dict[ChartFile, Failure] = {}

    def render(self) -> Outcome:
        """Raises `Unrenderable` if no template is to blame, or if too many are."""
        files, is_last = self._first.files, False
        while True:
            try:
                output = self._output(files)
            except HelmFailed as failed:
                errors = failed.errors
            else:
                return Outcome(output, files, list(self._failures.values()))
            if not self._places(errors) or is_last:
                raise self._refusal(errors)
            if not self._failures and (blamable := actions.rewritten(files, actions.blamable)) != files:
                files = blamable
                continue
            self._reader.helm_retries += 1
            is_last = len(self._failures) >= MOST_RETRIES or self._reader.helm_retries > MOST_RETRIES_IN_ALL
            self._blame(errors)
            if is_last:
                self._blame_alike()
            files = self._without_failed(files)

    def _output(self, files: Files) -> str:
        is_first = files is self._first.files
        return self._first.output() if is_first else program.template(files, self._invocation, self._reader)

    def _places(self, errors: str) -> list[tuple[ChartFile, int]]:
        """The templates still in use that an error passed through, outermost first."""
        named = (place for index, place in enumerate(_PLACE.finditer(errors[:10_000])) if place[2] or not index)
        places = ((self._chart.template(place[1]), int(place[2] or 1)) for place in named)
        return [(file, line) for file, line in places if file.name != CHART_FILE and file not in self._failures]

    def _blame(self, errors: str) -> None:
        """Blames the innermost template that gives objects. A helper is to blame only if it does not parse."""
        places = self._places(errors)
        file, line = next((place for place in reversed(places) if not place[0].is_helper), places[0])
        self._failures[file] = Failure(file, line, f"helm says: {self._messages.shown(errors)}")

    def _blame_alike(self) -> None:
        """Blames each template that has an action at which another has failed."""
        lines = (
            b"".join(file.data.split(b"\n")[failure.line - 1 : failure.line])
            for file, failure in self._failures.items()
        )
        failed = {action[0] for line in lines for action in actions.found_in(line)}
        for path, file in self._originals.items():
            if actions.is_template(path) and not file.is_helper:
                alike = (action for action in actions.found_in(file.data) if action[0] in failed)
                if action := next(alike, None):
                    reason = "too many templates fail, and one does at an action like this"
                    self._failures.setdefault(file, Failure(file, file.line_at(action.start()), reason))

    def _without_failed(self, files: Files) -> Files:
        """The files with each failed template emptied. If it parses, it lives on as a helper for what it defines."""
        files = dict(files)
        for path, file in self._originals.items():
            if file in self._failures and files[path]:
                if not file.is_helper and b"define" in files[path] and self._parses(files, path):
                    files[_as_helper(path)] = files[path]
                files[path] = b""
        return files

    def _parses(self, files: Files, path: str) -> bool:
        alone = {CHART_FILE: b'{"apiVersion": "v2", "name": "x", "version": "1.0.0"}', "templates/_x": files[path]}
        try:
            program.template(alone, self._invocation, self._reader)
        except HelmFailed:
            return False
        return True

    def _refusal(self, errors: str) -> Unrenderable:
        if places := self._places(errors):
            file, line = places[0]
            return Unrenderable(f"too many templates fail. Helm says: {self._messages.shown(errors)}", file.span(line))
        known = (row.means for row in self._reader.catalog.read(ManifestsTable).helm_errors if row.says in errors)
        return Unrenderable(next(known, None) or f"helm says: {self._messages.shown(errors)}")


def _as_helper(path: str) -> str:
    folder, name = posixpath.split(path)
    return f"{folder}/_{name}.failed"
