"""What a team has decided about paths: exceptions that end, access that is intended, and what must hold."""

from __future__ import annotations

from datetime import date
from enum import StrEnum

from msgspec import Struct

from analyzer.model.edges import Access
from analyzer.model.spans import Span


class Suppression(Struct, frozen=True):
    """An exception. `targets` are exact names. An inline one has no `source`: it is about its own line."""

    rule: str
    source: str | None
    targets: tuple[str, ...]
    expires: date
    span: Span


class Intended(Struct, frozen=True):
    source: str
    target: str
    access: Access
    span: Span


class Claim(StrEnum):
    NEVER = "never"
    ONLY = "only"
    REACHES = "reaches"


class Statement(Struct, frozen=True):
    """A boundary test. Its source and targets are selectors."""

    source: str
    claim: Claim
    targets: tuple[str, ...]
    span: Span

    def __str__(self) -> str:
        targets = ", ".join(f"`{target}`" for target in self.targets) or "nothing"
        verb = {Claim.NEVER: "never gets to", Claim.ONLY: "gets only to", Claim.REACHES: "still reaches"}[self.claim]
        return f"`{self.source}` {verb} {targets}"


class Policy(Struct, frozen=True):
    suppressions: tuple[Suppression, ...] = ()
    intended: tuple[Intended, ...] = ()
    statements: tuple[Statement, ...] = ()
