"""What a scan could not read or decide, and the errors that say so."""

from __future__ import annotations

from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple

from analyzer.model.nodes import Node
from analyzer.model.records import dataclass
from analyzer.model.spans import Span


class Level(StrEnum):
    ERROR = "error"  # a file that should have been read could not be
    WARNING = "warning"  # a blind spot
    NOTE = "note"  # a choice that the scan made


class Code(StrEnum):
    """The kind of a diagnostic. Users' scripts and configuration name these, so none is ever renamed."""

    INVALID_INPUT = "invalid-input"  # it does not parse, is beyond a limit, or the real program would refuse it
    UNAVAILABLE = "unavailable"  # this machine kept it from being read: no `helm`, a sparse checkout
    UNAPPLIED_DECLARATION = "unapplied-declaration"
    NO_SANDBOX = "no-sandbox"
    NO_PRODUCTION = "no-production"
    POSSIBLE_SANDBOX = "possible-sandbox"
    RUN_TIME_SANDBOX = "run-time-sandbox"
    UNREAD_CHART = "unread-chart"
    UNREAD_MODULE = "unread-module"
    UNREAD_TEMPLATE = "unread-template"
    UNREAD_DEPLOYMENT = "unread-deployment"  # anything else that would deploy workloads, such as a remote base
    UNUSED_VALUES = "unused-values"
    IGNORED_FILE = "ignored-file"
    MISSING_FILE = "missing-file"
    MISSING_REFERENCE = "missing-reference"
    UNKNOWN_VALUE = "unknown-value"
    UNSUPPORTED = "unsupported"
    NOT_DEPLOYED = "not-deployed"
    ASSUMED = "assumed"
    POLICY = "policy"  # about the user's own exceptions, rules and boundary tests
    EXPIRING = "expiring"
    SCOPE = "scope"  # about what was scanned, compared or reported


@dataclass(frozen=True, slots=True)
class Diagnostic:
    """`message` gives the cause and what to do. It never quotes a value from the input, which may be a secret.

    One that was there `before` the change that is being scanned does not fail it.
    """

    level: Level
    code: Code
    message: str
    span: Span | None = None
    before: bool = False
    name: str | None = None


class Doubt(NamedTuple):
    """A blind spot about one node, which is reported only if a search starts there."""

    node: Node
    code: Code
    message: str
    span: Span


class Diagnostics:
    """Collects diagnostics, each once however many deployments meet it."""

    def __init__(self) -> None:
        self._found: dict[tuple[str, int, str], Diagnostic] = {}

    def add(self, diagnostic: Diagnostic) -> None:
        file, line = diagnostic.span[:2] if diagnostic.span else ("", 0)
        self._found.setdefault((file, line, diagnostic.message), diagnostic)

    def error(self, message: str, span: Span | None = None, code: Code = Code.INVALID_INPUT) -> None:
        self.add(Diagnostic(Level.ERROR, code, message, span))

    def blind_spot(self, code: Code, message: str, span: Span | None = None) -> None:
        self.add(Diagnostic(Level.WARNING, code, message, span))

    def note(self, code: Code, message: str, span: Span | None = None) -> None:
        self.add(Diagnostic(Level.NOTE, code, message, span))

    def sorted(self) -> tuple[Diagnostic, ...]:
        order = list(Level)
        return tuple(sorted((self._found[key] for key in sorted(self._found)), key=lambda d: order.index(d.level)))


class InputError(Exception):
    """A scanned file cannot be read. Whoever catches it reports it and goes on with the rest."""

    def __init__(self, message: str, span: Span) -> None:
        super().__init__(f"{span}: {message}")
        self.message = message
        self.span = span


class UsageError(Exception):
    """The arguments or the configuration are wrong, so no scan can be made."""


def suggest(wrong: str, choices: Iterable[str]) -> str:
    """A closing sentence that names the nearest choices, or nothing when none is near."""
    from difflib import get_close_matches

    near = get_close_matches(wrong, sorted(set(choices)), n=3, cutoff=0.6)
    return f" Did you mean {' or '.join(f'`{name}`' for name in near)}?" if near else ""
