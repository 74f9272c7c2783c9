"""Version constraints, as the `version` of a module call gives them."""

from __future__ import annotations

import operator
import re
from collections.abc import Iterable

_TERM = r"\s*+(=|!=|>=|<=|>|<|~>|)\s*+v?([0-9]{1,18}(?:\.[0-9]{1,18}){0,2})(-[\w.-]+)?(?:\+[\w.-]+)?\s*"
_COMPARISONS = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}


def allows(constraint: str, version: str) -> bool:
    """Whether a version meets every term of a constraint. What cannot be parsed meets nothing."""
    found = re.fullmatch(_TERM, version)
    terms = [re.fullmatch(_TERM, term) for term in constraint.split(",")]
    return all(found and term and _meets(found, term) for term in terms)


def newest(constraint: str, offered: Iterable[str]) -> str | None:
    """The version that Terraform would pick. With no constraint, that is the latest release."""
    allowed = [re.fullmatch(_TERM, version) for version in offered if allows(constraint or ">= 0", version)]
    best = max(filter(None, allowed), key=lambda version: _numbers(version[2]), default=None)
    return best[0] if best else None


def _meets(version: re.Match[str], term: re.Match[str]) -> bool:
    sign, have, bound = term[1], _numbers(version[2]), _numbers(term[2])
    is_same = (have, version[3]) == (bound, term[3])
    if sign in ("", "=", "!="):
        return is_same != (sign == "!=")
    if version[3]:  # Terraform takes a pre-release only where it is asked for by name
        return is_same and sign not in ("<", ">")
    if sign == "~>":
        fixed = max(term[2].count("."), 1)
        return have >= bound and have[:fixed] == bound[:fixed]
    return bool(_COMPARISONS[sign](have, bound))


def _numbers(dotted: str) -> tuple[int, ...]:
    return (*map(int, dotted.split(".")), 0, 0)[:3]
