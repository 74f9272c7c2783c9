"""Calico's selector language, such as `role == 'db' && !has(legacy)`."""

from __future__ import annotations

import re
from collections.abc import Callable

from msgspec import Struct

from analyzer.model.values import SymbolicString, Tristate
from analyzer.platforms.kubernetes.network.policy import Condition, Labels, Pods
from analyzer.platforms.kubernetes.selectors import Requirement, Selector, may_have

# The label of what belongs to no namespace, which `global()` asks for.
GLOBAL = ":global"

_TOKEN = re.compile(r"""'[^']*'|"[^"]*"|[\w./-]+|&&|\|\||[=!]=|\S""")
_KEY = re.compile(r"[\w./-]+")
_DEEPEST = 50
_TEXT_TESTS: dict[str, Callable[[str, str], bool]] = {
    "contains": str.__contains__,
    "starts": str.startswith,
    "ends": str.endswith,
}


class SelectorError(Exception):
    pass


class Not(Struct, frozen=True):
    condition: Condition

    def matches(self, labels: Labels) -> Tristate:
        return ~self.condition.matches(labels)


class _AnyOf(Struct, frozen=True):
    conditions: tuple[Condition, ...]

    def matches(self, labels: Labels) -> Tristate:
        return Tristate.any(condition.matches(labels) for condition in self.conditions)


class _TextTest(Struct, frozen=True):
    key: str
    test: str
    text: str

    def matches(self, labels: Labels) -> Tristate:
        value = labels.get(self.key)
        if value is None:
            return Tristate.MAYBE if may_have(labels, self.key) else Tristate.NO
        return (
            Tristate.MAYBE if value.literal is None else Tristate.of(_TEXT_TESTS[self.test](value.literal, self.text))
        )


def parse_selector(text: str, rename: Callable[[str], str]) -> Pods:
    """The pods that a selector matches. `rename` turns each label key into the one to look up. Raises SelectorError."""
    parser = _Parser(_TOKEN.findall(text)[::-1], rename)
    pods = parser.either(0) if parser.ahead else Pods()
    if parser.ahead:
        raise SelectorError
    return pods


def _requiring(key: str, operator: str, *values: str) -> Pods:
    return Pods(Selector((Requirement(key, operator, tuple(SymbolicString.of(value) for value in values)),)))


class _Parser(Struct):
    """A recursive-descent parser. `ahead` holds the tokens still to read, the next one last."""

    ahead: list[str]
    rename: Callable[[str], str]

    def either(self, depth: int) -> Pods:
        choices = [self._both(depth)]
        while self._skip("||"):
            choices.append(self._both(depth))
        return choices[0] if len(choices) == 1 else Pods(conditions=(_AnyOf(tuple(choices)),))

    def _both(self, depth: int) -> Pods:
        pods = self._term(depth)
        while self._skip("&&"):
            pods &= self._term(depth)
        return pods

    def _term(self, depth: int) -> Pods:
        if depth > _DEEPEST:
            raise SelectorError
        if self._skip("!"):
            return Pods(conditions=(Not(self._term(depth + 1)),))
        if self._skip("("):
            pods = self.either(depth + 1)
        else:
            word = self._key()
            if not self._skip("("):
                return self._comparison(self.rename(word))
            pods = self._call(word)
        self._expect(")")
        return pods

    def _call(self, function: str) -> Pods:
        if function == "has":
            return _requiring(self.rename(self._key()), "Exists")
        if function == "global":
            return _requiring(GLOBAL, "Exists")
        if function != "all":
            raise SelectorError
        return Pods()

    def _comparison(self, key: str) -> Pods:
        operator = self._next()
        if operator in ("==", "!="):
            return _requiring(key, "In" if operator == "==" else "NotIn", self._string())
        if operator in _TEXT_TESTS:
            if operator != "contains":
                self._expect("with")
            return Pods(conditions=(_TextTest(key, operator, self._string()),))
        if operator == "not":
            self._expect("in")
        elif operator != "in":
            raise SelectorError
        self._expect("{")
        values = []
        while not self._skip("}"):
            values.append(self._string())
            self._skip(",")
        return _requiring(key, "In" if operator == "in" else "NotIn", *values)

    def _key(self) -> str:
        token = self._next()
        if not _KEY.fullmatch(token):
            raise SelectorError
        return token

    def _string(self) -> str:
        token = self._next()
        if len(token) < 2 or token[0] not in "'\"":
            raise SelectorError
        return token[1:-1]

    def _next(self) -> str:
        if not self.ahead:
            raise SelectorError
        return self.ahead.pop()

    def _skip(self, token: str) -> bool:
        is_next = self.ahead[-1:] == [token]
        if is_next:
            self.ahead.pop()
        return is_next

    def _expect(self, token: str) -> None:
        if not self._skip(token):
            raise SelectorError
