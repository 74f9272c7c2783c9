"""Helm's own words for a failure, on one line and without the values that they may quote."""

from __future__ import annotations

import base64
import json
import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from analyzer.catalog import Catalog
from analyzer.catalog.manifests import ManifestsTable
from analyzer.catalog.secrets import MASK, SecretFinder
from analyzer.files.encoding import decode
from analyzer.formats.kubernetes.helm.chart import Chart
from analyzer.formats.kubernetes.helm.values import Values, leaves
from analyzer.formats.kubernetes.trees import string

_ERROR = re.compile(r"^Error: (.*?)(?:^Use --debug flag.*)?\Z", re.DOTALL | re.MULTILINE)
_AUTHORS_WORDS = re.compile(r"(execution error at \([^)]*\):)(.*)", re.DOTALL)
_WORD = re.compile(r"\w+")
_SHORTEST_MASKED = 4
_SHORTEST_INSIDE_WORDS = 6
_MOST_READ = 20_000
_HEAD, _TAIL = 400, 150


class Messages:
    def __init__(self, chart: Chart, given: Values, catalog: Catalog) -> None:
        self._chart, self._given = chart, given
        self._finder = catalog.view(SecretFinder)
        self._quotations = catalog.read(ManifestsTable).helm_quotations

    def shown(self, errors: str) -> str:
        """The error in what helm wrote to standard error."""
        error = _ERROR.search(errors)
        if error is None:
            return "`helm template` fails"
        text = " ".join(self._masked(error[1][:_MOST_READ]).split())
        if len(text) <= _HEAD + _TAIL and len(error[1]) <= _MOST_READ:
            return text
        # The end of a text that was cut may be half of a secret.
        return f"{text[:_HEAD]} ... {text[-_TAIL:]}" if len(error[1]) <= _MOST_READ else f"{text[:-_TAIL][:_HEAD]} ..."

    def _masked(self, text: str) -> str:
        for quotation in self._quotations:
            text = quotation.sub(rf"\1{MASK}", text)
        for value in self._private:
            if len(value) >= _SHORTEST_INSIDE_WORDS and value in self._secrets:
                text = re.sub(re.escape(value), MASK, text, flags=re.IGNORECASE)
            elif value in text:
                text = re.sub(rf"(?<!\w){re.escape(value)}(?!\w)", MASK, text)
        for secret in [
            text[spot.start : spot.end] for spot in self._finder.inside(text) if self._is_quoted(spot.value)
        ]:
            text = text.replace(secret, MASK)
        # What `fail` is given may be computed from a secret in any way, so only the templates' own words are kept.
        return _AUTHORS_WORDS.sub(lambda said: said[1] + _WORD.sub(self._if_written, said[2]), text)

    def _is_quoted(self, value: str) -> bool:
        """Whether what follows a word such as `password:` is more than the next word of a sentence."""
        return not value.isalpha() or self._finder.is_distinctive(value)

    def _if_written(self, word: re.Match[str]) -> str:
        return word[0] if word[0] in self._words else MASK

    @cached_property
    def _words(self) -> set[str]:
        """The words of the templates, in which an escape such as `\\n` ends one."""
        files = (
            file for chart in self._chart.all_charts() for name, file in chart.files.items() if "templates/" in name
        )
        return {word for file in files for word in _WORD.findall(re.sub(r"\\[nt]", " ", decode(file.data)))}

    @cached_property
    def _named_values(self) -> list[tuple[str, str]]:
        layers = [self._given, *(chart.defaults for chart in self._chart.all_charts())]
        return [(path[-1], string(value)) for layer in layers for path, value in leaves(layer)]

    @cached_property
    def _secrets(self) -> set[str]:
        """The values that are masked even where a template has joined them to other text or changed their case."""
        named = self._named_values
        return set(_spellings(value for key, value in named if self._finder.is_secret(key, value) or _is_mixed(value)))

    @cached_property
    def _private(self) -> list[str]:
        """The values that are named as secrets or are no word of a template, longest first."""
        private = (
            value
            for key, value in self._named_values
            if self._finder.is_secret(key, value) or (len(value) >= _SHORTEST_MASKED and value not in self._words)
        )
        public = {chart.name for chart in self._chart.all_charts()}
        return sorted(set(_spellings(private)) - public, key=lambda value: (-len(value), value))


def _is_mixed(value: str) -> bool:
    """Whether a value has both letters and digits, as most generated secrets have and no word of a message."""
    return any(map(str.isalpha, value)) and any(map(str.isdigit, value))


def _spellings(values: Iterable[str]) -> Iterator[str]:
    for value in values:
        yield from (value, base64.b64encode(value.encode(errors="replace")).decode())
        for line in map(str.strip, value.splitlines()):
            if len(line) >= _SHORTEST_MASKED:
                yield from (line, json.dumps(line, ensure_ascii=False)[1:-1])
