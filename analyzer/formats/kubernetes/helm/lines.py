"""Finds for each line of a rendered document the line of the template that most likely made it."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections import Counter
from itertools import chain
from typing import NamedTuple

from msgspec import Struct

_LINE = re.compile(r"( *(?:- +)?)(?:([^\s:{#][^:{]*|\{\{[^:]*\}\}):(?: +|$))?(.*)")
_ACTIONS_ONLY = re.compile(r"\s*\{\{(?!.*\}\}:)")
_SILENT = re.compile(
    r"\s*\{\{-? *(if|else|end|range|with|define|/\*|\$\w+ *:?=)(?!.*\}\}.*\{\{-? *(toYaml|include|tpl))"
)
_MOST_CANDIDATES = 40
_MOST_DOCUMENTS = 8
_LONGEST_LINE = 500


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


class _Index:
    """Lines of a template, found by what a rendered line must have in common with one to be made by it."""

    def __init__(self) -> None:
        self._whole: dict[tuple[str, str], list[_Line]] = {}
        self._by_start: dict[tuple[str, int, str], list[_Line]] = {}
        self._start_lengths: dict[str, set[int]] = {}

    def add(self, line: _Line) -> None:
        start, action, _ = line.value.partition("{{")
        if action:
            self._by_start.setdefault(_beginning(line, start.rstrip()), []).append(line)
            self._start_lengths.setdefault(line.key, set()).add(len(start.rstrip()))
        else:
            self._whole.setdefault((line.key, line.value), []).append(line)

    def alike(self, line: _Line) -> list[list[_Line]]:
        """The lines that may have made a rendered one, in groups that are each in order."""
        starts = (line.value[:length] for length in self._start_lengths.get(line.key, ()) if length <= len(line.value))
        groups = (self._by_start.get(_beginning(line, start)) for start in starts)
        return [group for group in (self._whole.get((line.key, line.value)), *groups) if group]

    def candidates(self, line: _Line) -> list[_Line]:
        """The same lines in order. There are none if they are too many to tell."""
        groups = self.alike(line)
        return sorted(chain(*groups)) if sum(map(len, groups)) <= _MOST_CANDIDATES else []


class TemplateLines:
    def __init__(self, text: str) -> None:
        self._text = [raw[:_LONGEST_LINE] for raw in text.split("\n")]
        self._inserts: list[int] = []
        self._separators: list[int] = []
        self._documents, self._all = [_Index()], _Index()
        for number, raw in enumerate(self._text, 1):
            if raw.startswith("---"):
                self._separators.append(number)
                self._documents.append(_Index())
            elif _ACTIONS_ONLY.match(raw):
                if not _SILENT.match(raw):
                    self._inserts.append(number)
            elif line := _split(number, raw):
                self._documents[-1].add(line)
                self._all.add(line)

    def text_of(self, number: int) -> str:
        return self._text[number - 1]

    def trace(self, rendered: list[str]) -> list[tuple[int, bool]]:
        """For each rendered line, a line of the template and whether that is a guess."""
        lines = [_split(index, raw) for index, raw in enumerate(rendered)]
        real = list(filter(None, lines))
        runs = [(_best_run(real, document), document) for document in self._likely_documents(real)]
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

    def _likely_documents(self, rendered: list[_Line]) -> list[_Index]:
        """The template's documents; or, of many, those that share most rare lines with the rendered one."""
        if len(self._documents) <= _MOST_DOCUMENTS:
            return self._documents
        rare = (group for line in rendered for group in self._all.alike(line) if len(group) <= _MOST_CANDIDATES)
        votes = Counter(bisect_left(self._separators, written.number) for group in rare for written in group)
        likely = sorted(number for number, _ in votes.most_common(_MOST_DOCUMENTS))
        return [self._documents[number] for number in likely] or self._documents[:_MOST_DOCUMENTS]

    def _guess(self, line: _Line | None, document: _Index, after: int, before: int | None) -> int:
        """A line between two known ones: an action that inserts text there, or else a line that a loop repeats."""
        at = bisect_left(self._inserts, after)
        if at < len(self._inserts) and (before is None or self._inserts[at] < before):
            return self._inserts[at]
        near: list[int] = []
        for group in document.alike(line) if line else ():
            at = bisect_left(group, after, key=lambda written: written.number)
            near += (written.number for written in group[max(at - 1, 0) : at + 1])
        return min(sorted(near), key=lambda number: abs(number - after), default=after or before or 1)


def _beginning(line: _Line, start: str) -> tuple[str, int, str]:
    """What a line shares with those that its action makes. One that has no key is told by its indent."""
    return line.key, 0 if line.key else line.indent, start


def _split(number: int, raw: str) -> _Line | None:
    match = _LINE.match(raw[:_LONGEST_LINE])
    if match is None or not raw.strip() or raw.lstrip().startswith("#"):
        return None
    return _Line(number, len(match[1]), match[2] or "", match[3].strip())


def _likeness(rendered: _Line, template: _Line) -> int:
    return (3 if rendered.value == template.value else 1) + 2 * (rendered.indent == template.indent)


def _pairs(last: _Match | None) -> dict[int, int]:
    """The template's line for each rendered line of a run."""
    pairs = {}
    while last:
        pairs[last.rendered] = last.template
        last = last.before
    return pairs


def _best_run(rendered: list[_Line], template: _Index) -> _Match | None:
    """The heaviest common subsequence. `best` rises in both template line and score."""
    ends: list[int] = []
    best: list[_Match] = []
    for line in rendered:
        for written in reversed(template.candidates(line)):
            number, score = written.number, _likeness(line, written)
            at = bisect_left(ends, number)
            before = best[at - 1] if at else None
            match = _Match(score + (before.score if before else 0), line.number, number, before)
            if at < len(ends) and ends[at] == number and best[at].score >= match.score:
                continue
            beaten = next((index for index in range(at, len(best)) if best[index].score > match.score), len(best))
            ends[at:beaten], best[at:beaten] = [number], [match]
    return best[-1] if best else None
