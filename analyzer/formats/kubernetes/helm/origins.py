"""Finds the line of the user's values that a rendered scalar most likely comes from."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from analyzer.formats.kubernetes.helm.values import KeyPath, Values, leaves
from analyzer.formats.kubernetes.trees import decoded, string
from analyzer.model.remotes import is_downloaded
from analyzer.model.spans import Span
from analyzer.model.tree import Scalar

_REFERENCE = re.compile(r"\.Values((?:\.\w+)+)")
_SHORTEST_TELLING = 8
_MOST_CANDIDATES = 50


class _Setting(NamedTuple):
    path: KeyPath
    text: str
    span: Span


class Origins:
    """The values of one chart or subchart that are written in the repository."""

    def __init__(self, values: Values) -> None:
        self._by_text: defaultdict[str, list[_Setting]] = defaultdict(list)
        self._by_key_and_text: defaultdict[tuple[str, str], list[_Setting]] = defaultdict(list)
        self._by_path: dict[KeyPath, _Setting] = {}
        for path, value in leaves(values):
            if string(value) and not is_downloaded(value.span) and not value.span.file.endswith(".tgz"):
                setting = self._by_path[path] = _Setting(path, string(value), value.span)
                self._by_text[setting.text].append(setting)
                self._by_key_and_text[path[-1], setting.text].append(setting)

    def of(self, path: KeyPath, value: Scalar, written: str) -> Span | None:
        """Where the scalar at a path of an object is set. `written` is the line of the template that made it."""
        text = string(value)
        if not text or "{{" not in written:
            return None
        if path[0] == "data" and text not in self._by_text:
            text = decoded(text) or text
        references = [tuple(keys.split(".")[1:]) for keys in _REFERENCE.findall(written)]
        best = max(
            self._candidates(path, text, references), key=lambda found: _shared_end(found.path, path), default=None
        )
        return best.span if best else None

    def _candidates(self, path: KeyPath, text: str, references: list[KeyPath]) -> list[_Setting]:
        """The settings that the line names; or else, if it names none, those with the same key or a telling text."""
        same_key = self._by_key_and_text.get((path[-1], text), [])[:_MOST_CANDIDATES]
        same_text = self._by_text.get(text, [])[:_MOST_CANDIDATES]
        if references:
            return list(self._named(references, text, [*same_key, *same_text]))
        return same_key or (same_text if len(text) >= _SHORTEST_TELLING else [])

    def _named(self, references: list[KeyPath], text: str, alike: list[_Setting]) -> Iterator[_Setting]:
        for reference in references:
            if (setting := self._by_path.get(reference)) and setting.text in text:
                yield setting
            yield from (setting for setting in alike if setting.path[: len(reference)] == reference)


def _shared_end(one: KeyPath, other: KeyPath) -> int:
    pairs = enumerate(zip(reversed(one), reversed(other), strict=False))
    return next((count for count, (left, right) in pairs if left != right), min(len(one), len(other)))
