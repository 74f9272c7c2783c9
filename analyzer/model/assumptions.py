"""What must hold for something that the files leave open, as a set of conditions."""

from __future__ import annotations

from enum import Enum, auto
from itertools import takewhile
from typing import NamedTuple, overload

from msgspec import Struct

from analyzer.model.values import Tristate

_MOST_ALTERNATIVES = 8  # simple conditions in one "or", which would otherwise double with each nested choice


class ConditionKind(Enum):
    PLAIN = auto()
    NOT_EMPTY = auto()  # an unknown collection has elements, so the value that assumes it stands for any number


class Condition(NamedTuple):
    """`words` read after "assuming that". `size` counts the simple conditions that an "or" is made of."""

    kind: ConditionKind
    words: str
    size: int = 1


class Assumption(Struct, frozen=True):
    """Conditions that must all hold, each once and in the order in which they were met.

    There is always at least one: where nothing is assumed, there is None. Make one with `assume`.
    """

    conditions: tuple[Condition, ...]

    def has(self, kind: ConditionKind) -> bool:
        return any(condition.kind is kind for condition in self.conditions)

    def implies(self, other: Assumption) -> bool:
        return all(condition in self.conditions for condition in other.conditions)

    def without(self, other: Assumption | None) -> Assumption | None:
        """What is left to assume once `other` is taken to hold."""
        left = tuple(condition for condition in self.conditions if not other or condition not in other.conditions)
        return Assumption(left) if left else None

    def negated(self) -> Assumption:
        return assume(f"it is not so that {self}")

    def __str__(self) -> str:
        return " and ".join(condition.words for condition in self.conditions)


@overload
def assume(words: str, kind: ConditionKind = ...) -> Assumption: ...
@overload
def assume(words: None) -> None: ...
def assume(words: str | None, kind: ConditionKind = ConditionKind.PLAIN) -> Assumption | None:
    """The assumption of one condition. No words, as from a catalog row that has none, assume nothing."""
    return None if words is None else Assumption((Condition(kind, words),))


def if_maybe(truth: Tristate, words: str) -> Assumption | None:
    """The assumption that a maybe is a yes."""
    return assume(words) if truth is Tristate.MAYBE else None


def all_of(*assumptions: Assumption | None) -> Assumption | None:
    """The assumption that all of these hold."""
    given = [assumption for assumption in assumptions if assumption]
    if len(given) < 2:
        return given[0] if given else None
    return Assumption(tuple(dict.fromkeys(condition for assumption in given for condition in assumption.conditions)))


def either(one: Assumption | None, other: Assumption | None) -> Assumption | None:
    """The assumption that at least one of two holds. Where that is too long to read, one stands for both."""
    if not one or not other or one == other:
        return one and other
    if _size(one) + _size(other) > _MOST_ALTERNATIVES:
        return other if other.has(ConditionKind.NOT_EMPTY) else one
    shared = tuple(takewhile(lambda condition: condition in other.conditions, one.conditions[:-1]))
    rest = Assumption(one.conditions[len(shared) :])
    is_repeated = rest.has(ConditionKind.NOT_EMPTY) or other.has(ConditionKind.NOT_EMPTY)
    kind = ConditionKind.NOT_EMPTY if is_repeated else ConditionKind.PLAIN
    return Assumption((*shared, Condition(kind, f"{rest}, or {other}", _size(rest) + _size(other))))


def _size(assumption: Assumption) -> int:
    return sum(condition.size for condition in assumption.conditions)
