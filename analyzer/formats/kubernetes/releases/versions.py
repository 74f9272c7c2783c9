"""Tells whether a chart's version is in a range, as Helm writes ranges: `1.2.3`, `^1.2`, `1.x`, `>=1 <2 || 3 - 4`."""

from __future__ import annotations

import re

_VERSION = r"v?([0-9]{1,18}|[xX*])(?:\.([0-9]{1,18}|[xX*]))?(?:\.([0-9]{1,18}|[xX*]))?(?:-([\w.-]+))?(?:\+[\w.-]+)?"
_COMPARISON = re.compile(rf"(!=|>=|<=|=>|=<|~>|[=<>~^])?{_VERSION}")


def satisfies(version: str, wanted: str) -> bool:
    """Every version satisfies an empty range, and none a range that does not parse."""
    if not wanted.strip() or version == wanted:
        return True
    found = re.fullmatch(_VERSION, version)
    if found is None:
        return False
    numbers = (*_numbers(found.groups()[:3]), 0, 0, 0)[:3]
    spans = re.sub(r"(\S+) +- +(\S+)", r">=\1 <=\2", wanted[:200])
    alternatives = re.sub(r"([=<>~^]) +", r"\1", spans).replace(",", " ").split("||")
    return any(
        comparisons and all(_holds(numbers, found[4] or "", comparison) for comparison in comparisons)
        for comparisons in map(str.split, alternatives)
    )


def _numbers(parts: tuple[str | None, ...]) -> tuple[int, ...]:
    """The numbers before the first part that is left out or is a wildcard."""
    numbers = []
    for part in parts:
        if not part or not part.isdigit():
            break
        numbers.append(int(part))
    return tuple(numbers)


def _fixed_part(operator: str, bound: tuple[int, ...]) -> tuple[int, ...]:
    """The numbers that may not change: for `~` the first two, and for `^` those up to the first that is not zero."""
    first_not_zero = next((index for index, number in enumerate(bound) if number), 2)
    return bound[: first_not_zero + 1 if operator == "^" else 2]


def _holds(numbers: tuple[int, ...], prerelease: str, comparison: str) -> bool:
    found = _COMPARISON.fullmatch(comparison)
    if found is None or (prerelease and not found[5]):  # only a range that names a prerelease admits one
        return False
    bound = _numbers(found.groups()[1:4])
    # A release comes after its prereleases.
    given, limit = (numbers[: len(bound)], not prerelease, prerelease), (bound, not found[5], found[5] or "")
    operator = found[1] or "="
    if operator.startswith(("~", "^")):
        fixed = _fixed_part(operator, bound)
        return given >= limit and numbers[: len(fixed)] == fixed
    if operator == "!=":
        return given != limit
    return ("<" if given < limit else ">" if given > limit else "=") in operator
