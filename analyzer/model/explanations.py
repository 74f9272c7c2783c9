"""What one sandbox can see, reach and change, and what holds it back."""

from __future__ import annotations

from enum import StrEnum
from typing import NamedTuple

from msgspec import Struct

from analyzer.model.findings import Path, Plan, Result
from analyzer.model.nodes import Node
from analyzer.model.spans import Span


class State(StrEnum):
    CONTAINED = "contained"
    OPEN = "open"
    UNKNOWN = "unknown"


class Reason(NamedTuple):
    why: str
    span: Span | None = None


class Verdict(Struct, frozen=True):
    """The state of one aspect, with the lines that decide it."""

    aspect: str
    state: State
    reasons: tuple[Reason, ...]


class Answer(Struct, frozen=True):
    """The paths to one target or, where there is none, what blocks them and what `may_hide` one."""

    target: Node
    paths: tuple[Path, ...]
    blocks: tuple[Reason, ...] = ()
    may_hide: tuple[Reason, ...] = ()


class Account(Struct, frozen=True):
    """`radius` is the strongest path to each thing beyond the sandbox's own."""

    sandbox: Node
    verdicts: tuple[Verdict, ...]
    radius: tuple[Path, ...]
    plan: Plan | None
    answers: tuple[Answer, ...]


class Explanation(Result, frozen=True):
    accounts: tuple[Account, ...]
