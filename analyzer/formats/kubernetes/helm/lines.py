"""Finds for each line of a rendered document the line of the template that most likely made it."""

from __future__ import annotations

import re
from bisect import bisect_left
from typing import NamedTuple

from msgspec import Struct

_LINE = re.compile(r"( *(?:- +)?)(?:([^\s:{#][^:{]*|\{\{[^:]*\}\}):(?: +|$))?(.*)")
_ACTIONS_ONLY = re.compile(r"\s*\{\{(?!.*\}\}:)")
_SILENT = re.compile(
    r"\s*\{\{-? *(if|else|end|range|with|define|/\*|\$\w+ *:?=)(?!.*\}\}.*\{\{-? *(toYaml|include|tpl))"
)
_MOST_CANDIDATES = 40


class _Line(NamedTuple):
    number: int
    indent: int
    key: str
    value: str


class _Match(Struct, frozen=True):
    """The last pair of a run of pairs of lines that keep their order."""

    score: int
    rendered: int
    template: int
    before: _Match | None


class TemplateLines:
    def __init__(self, text: str) -> None:
        self._inserts: list[int] = []
        self._documents: list[dict[str, list[_Line]]] = [{}]
        for number, raw in enumerate(text.split("\n"), 1):
            if raw.startswith("---"):
                self._documents.append({})
            elif _ACTIONS_ONLY.match(raw):
                if not _SILENT.match(raw):
                    self._inserts.append(number)
            elif line := _split(number, raw):
                self._documents[-1].setdefault(line.key, []).append(line)

    def trace(self, rendered: list[str]) -> list[tuple[int, bool]]:
        """For each rendered line, a line of the template and whether that is a guess."""
        lines = [_split(index, raw) for index, raw in enumerate(rendered)]
        real = list(filter(None, lines))
        runs = [(_best_run(real, document), document) for document in self._documents]
        last, document = max(runs, key=lambda run: run[0].score if run[0] else 0)
        pairs = _pairs(last)
        anchors = sorted(pairs)
        found = []
        for index, line in enumerate(lines):
            if index in pairs:
                found.append((pairs[index], False))
            else:
                at = bisect_left(anchors, index)
                around = pairs[anchors[at - 1]] if at else 0, pairs[anchors[at]] if at < len(anchors) else None
                found.append((self._guess(line, document, *around), True))
        return found

    def _guess(self, line: _Line | None, document: dict[str, list[_Line]], after: int, before: int | None) -> int:
        """A line between two known ones: an action that inserts text there, or else a line that a loop repeats."""
        at = bisect_left(self._inserts, after)
        if at < len(self._inserts) and (before is None or self._inserts[at] < before):
            return self._inserts[at]
        alike = [written.number for written in document.get(line.key, ()) if _likeness(line, written)] if line else []
        return min(alike, key=lambda number: abs(number - after), default=after or before or 1)


def _split(number: int, raw: str) -> _Line | None:
    match = _LINE.match(raw[:500])
    if match is None or not raw.strip() or raw.lstrip().startswith("#"):
        return None
    return _Line(number, len(match[1]), match[2] or "", match[3].strip())


def _likeness(rendered: _Line, template: _Line) -> int:
    same_place = rendered.indent == template.indent
    if rendered.value == template.value:
        return 3 + 2 * same_place
    start, action, _ = template.value.partition("{{")
    if action and rendered.value.startswith(start.rstrip()) and (same_place or template.key):
        return 1 + 2 * same_place
    return 0


def _pairs(last: _Match | None) -> dict[int, int]:
    """The template's line for each rendered line of a run."""
    pairs = {}
    while last:
        pairs[last.rendered] = last.template
        last = last.before
    return pairs


def _candidates(line: _Line, template: dict[str, list[_Line]]) -> list[tuple[int, int]]:
    """The number and likeness of each line that may have made this one. There are none if they are too many to tell."""
    scored = [(written.number, score) for written in template.get(line.key, ()) if (score := _likeness(line, written))]
    return scored if len(scored) <= _MOST_CANDIDATES else []


def _best_run(rendered: list[_Line], template: dict[str, list[_Line]]) -> _Match | None:
    """The heaviest common subsequence. `best` rises in both template line and score."""
    ends: list[int] = []
    best: list[_Match] = []
    for line in rendered:
        for number, score in reversed(_candidates(line, template)):
            at = bisect_left(ends, number)
            before = best[at - 1] if at else None
            match = _Match(score + (before.score if before else 0), line.number, number, before)
            if at < len(ends) and ends[at] == number and best[at].score >= match.score:
                continue
            beaten = next((index for index in range(at, len(best)) if best[index].score > match.score), len(best))
            ends[at:beaten], best[at:beaten] = [number], [match]
    return best[-1] if best else None
