"""JSON text to HCL's tree. Strings stay literal and keys may repeat: what they mean depends on where they stand."""

from __future__ import annotations

import json
import re
from bisect import bisect_right
from collections.abc import Iterator

from analyzer.model.diagnostics import InputError
from analyzer.model.spans import Span
from analyzer.syntax import limits
from analyzer.syntax.hcl.native import number
from analyzer.syntax.hcl.nodes import Literal, Node, Object, Tuple

_SPACE = re.compile(r"[ \t\r\n]*")
_STRING = re.compile(r'"(?:[^"\\\n]++|\\.)*+"')
_QUOTED = re.compile(_STRING.pattern + "?")  # taking one that is not closed keeps the search linear
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?")
_WORD = re.compile("true|false|null")
_HALF_A_PAIR = re.compile("[\ud800-\udfff]")


def parse(text: str, file: str) -> Node:
    """Raises `InputError`."""
    if _marks(text) > limits.FILE_VALUES and _marks(_QUOTED.sub("", text)) > limits.FILE_VALUES:
        raise InputError(f"this file has more than {limits.FILE_VALUES:,} values", Span(file))
    reader = _Reader(text, file)
    value = reader.value(0)
    if reader.peek():
        raise reader.error("the end of the file")
    return value


def _marks(text: str) -> int:
    """One stands before each member of a list or an object."""
    return sum(map(text.count, ",[{"))


class _Reader:
    def __init__(self, text: str, file: str) -> None:
        self.text = text
        self.file = file
        self.offset = 0
        self.lines = [0, *(match.end() for match in re.finditer("\n", text.rstrip()))]

    def place(self, start: int) -> Span:
        first, last = bisect_right(self.lines, start), bisect_right(self.lines, self.offset)
        return Span(self.file, first, start - self.lines[first - 1] + 1, last, self.offset - self.lines[last - 1] + 1)

    def error(self, expected: str) -> InputError:
        return InputError(f"invalid JSON: {expected} is expected here", self.place(self.offset))

    def take(self, pattern: re.Pattern[str]) -> str:
        match = pattern.match(self.text, self.offset)
        self.offset = match.end() if match else self.offset
        return match[0] if match else ""

    def peek(self) -> str:
        self.take(_SPACE)
        return self.text[self.offset : self.offset + 1]

    def expect(self, mark: str) -> None:
        if self.peek() != mark:
            raise self.error(f"`{mark}`")
        self.offset += 1

    def value(self, depth: int) -> Node:
        first, start = self.peek(), self.offset
        if depth > limits.NESTING:
            raise InputError(f"JSON is nested more than {limits.NESTING} levels deep", self.place(start))
        if first == "[":
            items = [self.value(depth + 1) for _ in self.members("]")]
            return Tuple(self.place(start), tuple(items))
        if first == "{":
            entries = [(self.key(), self.value(depth + 1)) for _ in self.members("}")]
            return Object(self.place(start), tuple(entries))
        if spelt := self.take(_NUMBER):
            return Literal(self.place(start), number(spelt, self.place(start)))
        if spelt := self.take(_WORD):
            return Literal(self.place(start), json.loads(spelt))
        return self.string("a value")

    def members(self, closer: str) -> Iterator[None]:
        self.offset += 1
        if self.peek() != closer:
            yield
            while self.peek() == ",":
                self.offset += 1
                yield
        self.expect(closer)

    def key(self) -> Node:
        self.peek()
        key = self.string("a quoted key")
        self.expect(":")
        return key

    def string(self, expected: str) -> Node:
        start = self.offset
        try:
            value = json.loads(self.take(_STRING))
        except ValueError:
            raise self.error(expected) from None
        return Literal(self.place(start), _HALF_A_PAIR.sub("\ufffd", value))
