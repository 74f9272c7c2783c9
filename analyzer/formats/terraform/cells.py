"""Named values, each evaluated when it is first needed and only once. Cycles and limits end here, as diagnostics."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Generic, TypeVar

from analyzer.formats.terraform import budget
from analyzer.formats.terraform.budget import StepBudget, TooMuch
from analyzer.formats.terraform.values import Invalid
from analyzer.model.assumptions import Assumption
from analyzer.model.diagnostics import Code, Diagnostics
from analyzer.model.facts.terraform import Choice, Encoded
from analyzer.model.spans import Span
from analyzer.model.tree import Mapping, Scalar, Sequence, Tree
from analyzer.syntax import limits

T = TypeVar("T")
_DEEPEST = 16  # cells on Python's stack at once
_CYCLE_SHOWN = 8
_MOST_OVERRUNS = 10


class Cell(Generic[T]):
    """One value that is computed at most once.

    `fallback` gives the value when `compute` cannot. A cell that is done keeps only its value and its span.

    A `probe` only looks for something, so a cycle through it is no fault of the configuration: it gives up instead.
    """

    __slots__ = ("compute", "done", "fallback", "name", "open", "probe", "span", "value")
    value: T

    def __init__(
        self, name: str, span: Span, compute: Callable[[], T], fallback: Callable[[], T], probe: bool = False
    ) -> None:
        self.name = name
        self.span = span
        self.compute = compute
        self.fallback = fallback
        self.probe = probe
        self.open = self.done = False


class _Unwind(Exception):
    """Empties Python's stack. The cells that were open stay on `Cells.stack`, and start again from the top."""

    def __init__(self, cells: Cells) -> None:
        self.cells = cells


class Cells:
    """Evaluates the cells of one root. It finds cycles, keeps to the budget, and keeps the stack of Python shallow."""

    def __init__(self, diagnostics: Diagnostics, spending: StepBudget, folder: str) -> None:
        self.diagnostics = diagnostics
        self.budget = spending
        self.folder = folder
        self.stack: list[Cell[Any]] = []
        self.depth = 0
        self.exhausted = False
        # What must hold for the lookups so far to succeed; `try` and `can` read it.
        self.assumption: Assumption | None = None
        self._overruns = 0
        self._gave_up: list[Cell[Any]] = []
        self._measures: dict[Tree, tuple[int, int]] = {}

    def get(self, cell: Cell[T]) -> T:
        if cell.done:
            return cell.value
        if cell.open:
            return self._cycle(cell)
        cell.open = True
        self.stack.append(cell)
        if self.depth >= _DEEPEST:
            raise _Unwind(self)
        if self.depth:
            self._run(cell)
        while not cell.done:
            try:
                self._run(self.stack[-1])
            except _Unwind as unwind:
                if unwind.cells is not self:
                    raise
        return cell.value

    def entered(self, compute: Callable[[], T]) -> T:
        """Evaluate something of this root, on its own budget, while another root may be waiting for it."""
        height = len(self.stack)
        try:
            with budget.metered(self.budget):
                return compute()
        except (_Unwind, RecursionError) as stop:
            # Another root starts again, and will ask anew for what was open here.
            while getattr(stop, "cells", None) is not self and len(self.stack) > height:
                self.stack.pop().open = False
            raise

    def report(self, name: str, error: Invalid, span: Span) -> None:
        message = f"`{_without_keys(name)}` cannot be evaluated, so it is taken as unknown: {error.message}"
        self.diagnostics.blind_spot(Code.UNKNOWN_VALUE, message, error.span or span)

    def retry_probes(self) -> bool:
        """Let the probes that gave up look again, since what they waited for may be known by now."""
        probes, self._gave_up = self._gave_up, []
        for probe in probes:
            probe.done = False
        return bool(probes)

    def exhaust(self, cause: str, span: Span) -> None:
        """Report, once, that the root is beyond a limit."""
        if not self.exhausted:
            self.diagnostics.error(f"the Terraform root in `{self.folder}` {cause}", span)
        self.exhausted = True

    def measure(self, tree: Tree) -> tuple[int, int]:
        """The size and height of a value, counting what it shares each time. Raises `TooMuch`."""
        if type(tree) is Scalar:
            return 1, 0
        if tree not in self._measures:
            inner = [self.measure(child) for child in _children(tree)]
            size = 1 + sum(size for size, _ in inner)
            height = 1 + max((height for _, height in inner), default=0)
            if size > budget.VALUE_SIZE:
                raise TooMuch(f"has more than {budget.VALUE_SIZE:,} values in it")
            if height > limits.NESTING:
                raise TooMuch(f"is nested more than {limits.NESTING} levels deep")
            self._measures[tree] = size, height
        return self._measures[tree]

    def forget_measures(self) -> None:
        """Drop the recorded sizes, which keep values alive that were only steps on the way to others."""
        self._measures.clear()

    def _run(self, cell: Cell[Any]) -> None:
        spending, assumption = self.budget, self.assumption
        left = spending.limit - spending.spent
        spending.limit = spending.spent + spending.overruns.steps
        self.depth += 1
        try:
            cell.value = self._value(cell)
        finally:
            self.depth -= 1
            spending.limit, self.assumption = spending.spent + left, assumption
        cell.open, cell.done = False, True
        self.stack.pop()
        del cell.name, cell.compute, cell.fallback  # they take more room than most values

    def _value(self, cell: Cell[T]) -> T:
        if self._overruns > _MOST_OVERRUNS:
            self.exhaust("has many values that are too large; the rest is left out", cell.span)
            return cell.fallback()
        if self.budget.spent > budget.ROOT_STEPS:
            self.exhaust(f"takes more than {budget.ROOT_STEPS:,} steps to evaluate; the rest is left out", cell.span)
            return cell.fallback()
        try:
            value = cell.compute()
            if isinstance(value, Scalar | Sequence | Mapping):
                self.measure(value)
        except Invalid as error:
            self.report(cell.name, error, cell.span)
        except TooMuch as error:
            self._overruns += 1
            self.budget.overruns.count += 1
            self.diagnostics.error(f"`{_without_keys(cell.name)}` {error}, so it is taken as unknown", cell.span)
        except RecursionError:
            self._close_above(cell)
            self.diagnostics.error(
                f"`{_without_keys(cell.name)}` is nested too deeply, so it is taken as unknown", cell.span
            )
        else:
            return value
        return cell.fallback()

    def _cycle(self, cell: Cell[T]) -> T:
        cycle = self.stack[self.stack.index(cell) :]
        if probe := next((member for member in reversed(cycle) if member.probe), None):
            self._close_above(probe)
            self.stack.pop()
            probe.value, probe.open, probe.done = probe.fallback(), False, True
            self._gave_up.append(probe)
            raise _Unwind(self)
        names = list(dict.fromkeys(f"`{member.name}`" for member in cycle))
        shown = names if len(names) <= _CYCLE_SHOWN else [*names[:_CYCLE_SHOWN], "..."]
        message = (
            f"these refer to each other in a cycle, so they are taken as unknown: {' -> '.join([*shown, names[0]])}"
        )
        self.diagnostics.error(message, cell.span)
        return cell.fallback()

    def _close_above(self, cell: Cell[Any]) -> None:
        while self.stack[-1] is not cell:
            self.stack.pop().open = False


def _without_keys(name: str) -> str:
    """A name without instance keys, so that one fault is reported once however many instances have it."""
    return "".join(part.rpartition("]")[2] for part in name.split("["))


def _children(tree: Tree) -> list[Tree]:
    if isinstance(tree, Sequence):
        return tree.items
    if isinstance(tree, Mapping):
        return list(tree.entries.values())
    if isinstance(tree, Choice):
        return list(tree.options)
    return [tree.tree] if isinstance(tree, Encoded) and tree.tree else []
