"""Whether a wildcard pattern matches a string, where either may be partly unknown. Nothing here backtracks."""

from __future__ import annotations

import re
from functools import lru_cache

from analyzer.model.values import Piece, Symbol, SymbolicString, Tristate

# While a pattern is matched, one private-use character stands for each symbol.
_ASSIGNED, _UNKNOWN = 0xF0000, 0x100000
_PLANE = 0xFFFE
_STAND_INS = re.compile("[\U000f0000-\U0010ffff]")
_MOST_STATES = 250_000


def matches(
    pattern: SymbolicString, value: SymbolicString, *, ignore_case: bool = False, separators: str = ""
) -> Tristate:
    """`*` is any run of characters and `?` is one.

    Yes if it matches whatever the symbols turn out to be, and maybe if it does for some values, of which none holds
    one of the `separators`. A unique symbol is matched only by itself, by `*`, or by a run of `?` written to fit it.
    """
    stand_ins: dict[Symbol, str] = {}
    wanted, given = (_spell(text.pieces, stand_ins, ignore_case) for text in (pattern, value))
    if matches_literal(wanted, given):
        return Tristate.YES
    if all(symbol.unique for symbol in stand_ins):
        return Tristate.NO
    return Tristate.MAYBE if _can_match(*_without_common_ends(wanted, given), separators) else Tristate.NO


def matches_literal(pattern: str, value: str) -> bool:
    """The parts between stars are each taken at their first place, which never loses a match."""
    if "*" not in pattern and "?" not in pattern:
        return pattern == value
    position = 0
    for part in _parts(pattern):
        found = part.search(value, position)
        if not found:
            return False
        position = found.end()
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
    return f"(?:[^\U000f0000-\U0010ffff]{{{len(run)}}}|[\U000f0000-\U000fffff])"


def _spell(pieces: tuple[Piece, ...], stand_ins: dict[Symbol, str], ignore_case: bool) -> str:
    spelt = []
    for piece in pieces:
        if isinstance(piece, str):
            spelt.append(_STAND_INS.sub("\ufffd", piece.lower() if ignore_case else piece))
        else:
            first = _ASSIGNED if piece.unique else _UNKNOWN
            spelt.append(stand_ins.setdefault(piece, chr(first + len(stand_ins) % _PLANE)))
    return "".join(spelt)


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
    moves = []
    if wanted == "*" or _is_unknown(wanted) or (_is_unknown(given) and _fits_unknown(wanted, separators)):
        moves.append((1, 0))
    if _is_unknown(given) or (given and wanted == "*") or (_is_unknown(wanted) and _fits_unknown(given, separators)):
        moves.append((0, 1))
    if given and wanted in (given, "?"):
        moves.append((1, 1))
    if wanted == after == "?" and given >= chr(_ASSIGNED):
        moves.append((1, 0))
    return moves


def _is_unknown(character: str) -> bool:
    return character >= chr(_UNKNOWN)


def _fits_unknown(character: str, separators: str) -> bool:
    return "" < character < chr(_ASSIGNED) and character not in separators
