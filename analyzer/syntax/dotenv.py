"""Env files, in the dialect of Docker Compose. Variables in values are left for the caller to expand."""

from __future__ import annotations

import re

from msgspec import Struct

from analyzer.model.diagnostics import InputError
from analyzer.model.spans import Span
from analyzer.model.structs import repr_without

_GAP = re.compile(r"(?:\s+|#.*)*+")
_NAME = re.compile(r"(?:export[^\S\n]+)?([\w.\[\]-]+)[^\S\n]*+(?:([=:])[^\S\n]*|$)", re.MULTILINE)
_QUOTED = {quote: re.compile(rf"{quote}((?:[^{quote}\\]+|\\.)*+){quote}", re.DOTALL) for quote in "'\""}
_ESCAPE = re.compile(r"\\(0[0-3][0-7]{2}|.)", re.DOTALL)
_IN_DOUBLE_QUOTES = dict(zip('abfnrtv"\\', '\a\b\f\n\r\t\v"\\', strict=True)) | {"$": "$$"}


class Entry(Struct, frozen=True):
    """One variable of an env file.

    `value` is None for a bare name, which takes its value from the caller. A `literal` one is not expanded.
    """

    name: str
    value: str | None
    span: Span
    literal: bool = False

    __repr__ = repr_without("value")


def parse(text: str, file: str) -> tuple[list[Entry], list[InputError]]:
    """The entries in order, and an error for each line that is not one."""
    entries: list[Entry] = []
    errors: list[InputError] = []
    position, counted, line = 0, 0, 1
    while True:
        gap = _GAP.match(text, position)
        start = gap.end() if gap else position
        if start >= len(text):
            return entries, errors
        line += text.count("\n", counted, start)
        counted = start
        try:
            entry, position = _entry(text, start, Span(file, line))
            entries.append(entry)
        except InputError as error:
            errors.append(error)
            position = _line_end(text, start)


def parse_raw(text: str, file: str) -> list[Entry]:
    """The entries of a file in the format of `docker run --env-file`, where quotes and `$` mean nothing."""
    entries = []
    for number, line in enumerate(text.split("\n"), 1):
        name, equals, value = line.lstrip().partition("=")
        if name and not name.startswith("#"):
            entries.append(Entry(name, value if equals else None, Span(file, number), literal=True))
    return entries


def _entry(text: str, start: int, span: Span) -> tuple[Entry, int]:
    head = _NAME.match(text, start)
    if not head:
        raise InputError("invalid env file: expected NAME=value, with no spaces or symbols in the name", span)
    name, position = head[1], head.end()
    if not head[2]:
        return Entry(name, None, span), position
    quote = text[position : position + 1]
    if quote not in _QUOTED:
        end = _line_end(text, position)
        return Entry(name, text[position:end].partition(" #")[0].rstrip(), span), end
    quoted = _QUOTED[quote].match(text, position)
    if not quoted:
        raise InputError("invalid env file: the quote that opens this value is never closed", span)
    span = span._replace(end_line=span.line + quoted[1].count("\n"))
    value = _ESCAPE.sub(_single_quoted if quote == "'" else _double_quoted, quoted[1])
    return Entry(name, value, span, literal=quote == "'"), quoted.end()


def _single_quoted(escape: re.Match[str]) -> str:
    return "'" if escape[1] == "'" else escape[0]


def _double_quoted(escape: re.Match[str]) -> str:
    return chr(int(escape[1], 8)) if len(escape[1]) > 1 else _IN_DOUBLE_QUOTES.get(escape[1], escape[0])


def _line_end(text: str, position: int) -> int:
    end = text.find("\n", position)
    return len(text) if end < 0 else end
