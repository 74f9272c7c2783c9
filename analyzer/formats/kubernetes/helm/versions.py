"""Version ranges, as a Chart.yaml gives them for a dependency or for Kubernetes."""

from __future__ import annotations

import re

_VERSION = r"v?((?:[0-9]{1,18}|[xX*])(?:\.(?:[0-9]{1,18}|[xX*])){0,2})(-[\w.-]+)?(?:\+[\w.-]+)?"
_TERM = re.compile(rf"(!=|>=|=>|<=|=<|~>|[=<>~^]|) *{_VERSION}[ ,]*")
_LONGEST = 500


def allows(constraint: str, version: str) -> bool:
    """Whether a version is in a range. What cannot be parsed allows nothing, and an empty range any release."""
    found = re.fullmatch(_VERSION, version)
    if found is None or len(constraint) > _LONGEST:
        return False
    alternatives = (re.sub(r"(\S+) +- +(\S+)", r">=\1 <=\2", part).strip() for part in (constraint or "*").split("||"))
    return any(
        terms and not _TERM.sub("", terms) and all(_meets(found, term) for term in _TERM.finditer(terms))
        for terms in alternatives
    )


def _meets(version: re.Match[str], term: re.Match[str]) -> bool:
    if version[2] and not term[3]:  # a pre-release counts only where the range names one
        return False
    numbers, bound = (*_numbers(version[1]), 0, 0, 0)[:3], _numbers(term[2])
    # Only the parts that the bound gives are compared. A release comes after its pre-releases.
    have, wanted = (numbers[: len(bound)], version[2] or "~"), (bound, term[3] or "~")
    if term[1] in ("~", "~>", "^"):
        fixed = _fixed_part(term[1], bound)
        return have >= wanted and numbers[: len(fixed)] == fixed
    if len(bound) < len(numbers):
        wanted = (bound, have[1])
    return _order(have, wanted) in {"": "=", "!=": "<>"}.get(term[1], term[1])


def _order(have: tuple[tuple[int, ...], str], wanted: tuple[tuple[int, ...], str]) -> str:
    return "<" if have < wanted else ">" if have > wanted else "="


def _fixed_part(operator: str, bound: tuple[int, ...]) -> tuple[int, ...]:
    """The numbers that may not change: for `~` the first two, and for `^` those up to the first that is not zero."""
    first_set = next((index for index, number in enumerate(bound) if number), 2)
    return bound[: first_set + 1 if operator == "^" else 2]


def _numbers(dotted: str) -> tuple[int, ...]:
    """The numbers before the first wildcard."""
    return tuple(map(int, re.findall(r"[0-9]+", re.split(r"[xX*]", dotted)[0])))
