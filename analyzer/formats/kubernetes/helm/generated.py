"""Turns what differs between two renderings of a chart into symbols, so that results are the same on every run."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Container

from analyzer.formats.kubernetes.trees import child, decoded, entries, put, remove, string
from analyzer.model.tree import Mapping, Scalar, Sequence, Tree
from analyzer.model.values import Piece, Symbol, SymbolicString

_PEM = r"-----BEGIN [A-Z ]+-----[^-]*-----END [A-Z ]+-----"
_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_LINES = re.compile(rf"{_PEM}|\n|(?:(?!-----BEGIN ).)+|.")
_WORDS = re.compile(rf"{_PEM}|{_UUID}|[A-Za-z0-9]+|.", re.DOTALL)
_SHORTEST_ENCODED = 8


class Generated:
    """The generated values of a release. Each is known by what it was in the two renderings, and has one symbol."""

    def __init__(self, release: str) -> None:
        self._release = release
        self._symbols: dict[tuple[str, str], Symbol] = {}
        self._names: Counter[str] = Counter()

    def object(self, first: Tree, second: Tree) -> Tree:
        tree = self._compare(first, second, "value")
        if isinstance(tree, Mapping) and string(tree, "kind") == "Secret":
            # What is partly unknown cannot be encoded, so it moves to the field for values that are not.
            for key, value in list(entries(tree, "data").items()):
                if isinstance(value, Scalar) and isinstance(value.value, SymbolicString):
                    remove(child(tree, "data", value.span), key)
                    put(child(tree, "stringData", value.span), key, value)
        return tree

    def _compare(self, first: Tree, second: Tree, name: str) -> Tree:
        if isinstance(first, Mapping) and isinstance(second, Mapping):
            return self._compare_mappings(first, second, name)
        if isinstance(first, Sequence) and isinstance(second, Sequence):
            pairs = zip(first.items, second.items, strict=False)
            return Sequence([self._compare(left, right, name) for left, right in pairs], first.span)
        if isinstance(first, Scalar) and isinstance(second, Scalar) and first.raw == second.raw:
            return first
        return Scalar(SymbolicString.of(*self._pieces(*_unwrapped(string(first), string(second)), name)), first.span)

    def _compare_mappings(self, first: Mapping, second: Mapping, name: str) -> Mapping:
        """The keys that both have. A generated value is named for its key, or for the `name` beside its `value`."""
        if isinstance(first.entries.get("value"), Scalar) and string(first, "name") == string(second, "name"):
            name = string(first, "name")
        values = {
            key: self._compare(value, second.entries[key], name if key == "value" else key)
            for key, value in first.entries.items()
            if key in second.entries
        }
        return Mapping(values, {key: first.keys[key] for key in values}, first.span)

    def _pieces(self, first: str, second: str, name: str) -> list[Piece]:
        left, right = _LINES.findall(first), _LINES.findall(second)
        lines = zip(left, right, strict=True) if len(left) == len(right) else [(first, second)]
        return [piece for old, new in lines for piece in self._line(old, new, name)]

    def _line(self, first: str, second: str, name: str) -> list[Piece]:
        if first == second:
            return [first]
        left, right = _WORDS.findall(first), _WORDS.findall(second)
        start = _agreeing(left, right)
        end = _agreeing(left[start:][::-1], right[start:][::-1])
        head, tail = left[:start], left[len(left) - end :]
        left, right = left[start : len(left) - end], right[start : len(right) - end]
        words = list(zip(left, right, strict=False))
        # Random text has punctuation in other places each time; a URL with two generated parts has it in the same.
        if len(left) != len(right) or any(old != new and min(len(old), len(new)) == 1 for old, new in words):
            words = [("".join(left), "".join(right))]
        return [*head, *(old if old == new else self._symbol(old, new, name) for old, new in words), *tail]

    def _symbol(self, first: str, second: str, name: str) -> Symbol:
        key = _unwrapped(first, second)
        if key not in self._symbols:
            self._names[name] += 1
            self._symbols[key] = Symbol(
                f"helm:{self._release}:{name}:{self._names[name]}", name, unique=True, generated=True
            )
        return self._symbols[key]


def agree(first: list[Tree], second: list[Tree], ignored: Container[str]) -> bool:
    """Whether trees are the same, but for what is generated in the first and for what is below `ignored` keys."""
    return len(first) == len(second) and all(_agree(*pair, ignored) for pair in zip(first, second, strict=True))


def _agree(first: Tree | None, second: Tree | None, ignored: Container[str]) -> bool:
    if isinstance(first, Sequence) and isinstance(second, Sequence):
        return agree(first.items, second.items, ignored)
    if isinstance(first, Scalar) and isinstance(second, Scalar):
        return isinstance(first.value, SymbolicString) or first.value == second.value
    if isinstance(first, Mapping) and isinstance(second, Mapping):
        keys = (key for key in first.entries | second.entries if key not in ignored)
        return all(_agree(first.entries.get(key), second.entries.get(key), ignored) for key in keys)
    return False


def _agreeing(left: list[str], right: list[str]) -> int:
    pairs = enumerate(zip(left, right, strict=False))
    return next((index for index, (old, new) in pairs if old != new), min(len(left), len(right)))


def _unwrapped(first: str, second: str) -> tuple[str, str]:
    """The two texts with base64 taken off, as often as it was put on."""
    while len(first) >= _SHORTEST_ENCODED:
        left, right = decoded(first), decoded(second)
        if not left or not right or not "".join((left + right).split()).isprintable():
            break
        first, second = left, right
    return first, second
