"""Limits on evaluation, set well above real use, so that any configuration ends quickly."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from msgspec import Struct, field

EXPRESSION_STEPS = 300_000
ROOT_STEPS = 3_000_000
VALUE_SIZE = 200_000
STRING_LENGTH = 4 * 1024 * 1024
COUNT = 2_000
INSTANCES = 20_000  # resources and modules in one root
COPIES = 100  # of one block, in a root that is beyond a limit
_CHARACTERS_A_STEP = 100
_FEW_OVERRUNS = 10


class TooMuch(Exception):
    """A limit is reached. Unlike `Invalid`, `try` does not catch it."""


class Overruns(Struct):
    """How many values of a repository have been beyond a limit."""

    count: int = 0

    @property
    def steps(self) -> int:
        """What a value may take. What grew without bound will do so again, in this root or the next."""
        return EXPRESSION_STEPS // (1 if not self.count else 10 if self.count <= _FEW_OVERRUNS else 100)


class StepBudget(Struct):
    """The steps that one root has taken. It stops when `spent` passes `limit`, which moves for each named value."""

    spent: int = 0
    limit: int = ROOT_STEPS
    overruns: Overruns = field(default_factory=Overruns)


_current: ContextVar[StepBudget] = ContextVar("budget")


@contextmanager
def metered(budget: StepBudget) -> Iterator[None]:
    """Charge the steps that are taken inside the block to this budget."""
    token = _current.set(budget)
    try:
        yield
    finally:
        _current.reset(token)


def spend(steps: int = 1) -> None:
    budget = _current.get()
    if budget.spent + steps > budget.limit:
        raise TooMuch("takes too many steps to evaluate")
    budget.spent += steps


def share_left() -> float:
    """What is left for this value, as a part of the most that one may take."""
    budget = _current.get()
    return min((budget.limit - budget.spent) / EXPRESSION_STEPS, 1)


def spend_on_text(length: int) -> None:
    """Call this before making a string of such a length."""
    if length > STRING_LENGTH:
        raise TooMuch(f"makes a string of more than {STRING_LENGTH >> 20} MiB")
    spend(length // _CHARACTERS_A_STEP)
