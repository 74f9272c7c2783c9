"""Whether a wildcard pattern matches a string, where either may be partly unknown. Nothing here backtracks."""

from __future__ import annotations

import re
from functools import lru_cache

from analyzer.model.values import FIRST_UNIQUE, FIRST_UNKNOWN, SYMBOL_RANGE, Alphabet, SymbolicString, Tristate

_MOST_STATES = 250_000


def matches(
    pattern: SymbolicString, value: SymbolicString, *, ignore_case: bool = False, separators: str = ""
) -> Tristate:
    """`*` is any run of characters and `?` is one.

    Yes if it matches whatever the symbols turn out to be, and maybe if it does for some values, of which none holds
    one of the `separators`. A unique symbol is matched only by itself, by `*`, or by a run of `?` written to fit it.
    """
    alphabet = Alphabet()
    wanted, given = alphabet.spell(pattern.pieces), alphabet.spell(value.pieces)
    if ignore_case:
        wanted, given = wanted.lower(), given.lower()
    if matches_literal(wanted, given):
        return Tristate.YES
    if all(symbol.unique for symbol in alphabet.symbols):
        return Tristate.NO
    return Tristate.MAYBE if _can_match(*_without_common_ends(wanted, given), separators) else Tristate.NO


def matches_literal(pattern: str, value: str) -> bool:
    """The parts between stars are each taken at their first place, which never loses a match."""
    if "*" not in pattern and "?" not in pattern:
        return pattern == value
    position = 0
    for part in _parts(pattern):
        match = part.search(value, position)
        if not match:
            return False
        position = match.end()
    return True


def has_wildcard(text: SymbolicString) -> bool:
    return any(isinstance(piece, str) and ("*" in piece or "?" in piece) for piece in text.pieces)


@lru_cache(maxsize=4096)
def _parts(pattern: str) -> tuple[re.Pattern[str], ...]:
    parts = ["".join(map(_expression, re.findall(r"\?+|[^?]+", part))) for part in pattern.split("*")]
    parts[0] = rf"\A{parts[0]}"
    parts[-1] = rf"{parts[-1]}\Z"
    return tuple(re.compile(part) for part in parts if part)


def _expression(run: str) -> str:
    if not run.startswith("?"):
        return re.escape(run)
    unique_symbol = f"(?!{FIRST_UNKNOWN})[{FIRST_UNIQUE}-{FIRST_UNKNOWN}]"
    return f"(?:[^{SYMBOL_RANGE}]{{{len(run)}}}|{unique_symbol})"


def _without_common_ends(pattern: str, value: str) -> tuple[str, str]:
    """A symbol equals itself, so `${prefix}-a` is never `${prefix}-b`."""
    for _ in ("the start", "the end"):
        same = 0
        while same < min(len(pattern), len(value)) and pattern[same] == value[same] and pattern[same] not in "*?":
            same += 1
        pattern, value = pattern[same:][::-1], value[same:][::-1]
    return pattern, value


def _can_match(pattern: str, value: str, separators: str) -> bool:
    """Walks both at once, visiting each pair of positions at most once."""
    end = (len(pattern), len(value))
    pending, seen = [(0, 0)], {(0, 0)}
    while pending:
        i, j = pending.pop()
        if (i, j) == end or len(seen) > _MOST_STATES:
            return True
        for forward, onward in _moves(pattern[i : i + 1], pattern[i + 1 : i + 2], value[j : j + 1], separators):
            if (state := (i + forward, j + onward)) not in seen:
                seen.add(state)
                pending.append(state)
    return False


def _moves(wanted: str, after: str, given: str, separators: str) -> list[tuple[int, int]]:
    """How far the pattern and the value may each advance from these characters. `after` follows `wanted`."""
    moves = []
    if wanted == "*" or _is_unknown(wanted) or _may_hold(given, wanted, separators):
        moves.append((1, 0))
    if _is_unknown(given) or (given and wanted == "*") or _may_hold(wanted, given, separators):
        moves.append((0, 1))
    if given and wanted in (given, "?"):
        moves.append((1, 1))
    if wanted == after == "?" and given >= FIRST_UNIQUE:
        moves.append((1, 0))
    return moves


def _is_unknown(character: str) -> bool:
    return character >= FIRST_UNKNOWN


def _may_hold(symbol: str, character: str, separators: str) -> bool:
    return _is_unknown(symbol) and "" < character < FIRST_UNIQUE and character not in separators
