"""Principals that a policy takes from an input variable with no value.

Most are deployers and people. To take each for every declared role would make every sandbox a possible admin, so one
may be a declared role only if their names agree, and is otherwise a blind spot.
"""

from __future__ import annotations

from collections.abc import Iterator

from analyzer.catalog import words
from analyzer.model.spans import Span
from analyzer.model.values import SymbolicString
from analyzer.platforms.aws.iam import arns
from analyzer.platforms.aws.iam.policies import Policy
from analyzer.platforms.aws.iam.requests import Principal

_SAYS_NOTHING = frozenset({"var", "aws", "iam", "role", "user", "arn", "this", "module"})


def variable(text: SymbolicString) -> str | None:
    """The input variable that is the whole of a text."""
    name = text.symbols[0].name if len(text.pieces) == 1 and text.symbols else ""
    return name if name.startswith("var.") else None


def admitted_by(policy: Policy) -> Iterator[tuple[str, Span]]:
    for statement in policy.statements:
        if statement.allows and statement.principals and not statement.opaque:
            names = (variable(entry.text) for entry in statement.principals.entries if entry.kind == "aws")
            yield from ((name, statement.span) for name in names if name)


def is_nameable(principal: Principal) -> bool:
    """Whether a principal's ARN can be written down before it exists."""
    return principal.kind != "admin" and not any(symbol.unique for symbol in arns.last_name(principal.arn).symbols)


def suggests(name: str | None, principal: Principal) -> bool:
    """Whether the name of a variable shares a telling word with that of a principal."""
    if not name or not is_nameable(principal):
        return False
    own = words(f"{principal.node.name} {arns.last_name(principal.arn).literal or ''}")
    return not (set(words(name)) - _SAYS_NOTHING).isdisjoint(own)
