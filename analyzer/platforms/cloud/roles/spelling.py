"""Lets regular expressions read strings that are partly unknown: each symbol is spelt as one private-use character."""

from __future__ import annotations

import re

from analyzer.model.values import SymbolicString

_FIRST, _COUNT = 0xF0000, 0xFFFE
_STAND_IN = re.compile("[\U000f0000-\U000ffffd]")


class Spelt:
    def __init__(self, text: SymbolicString) -> None:
        self._origins = text.origins
        self._symbols = list(dict.fromkeys(text.symbols))
        stand_ins = {symbol: chr(_FIRST + index % _COUNT) for index, symbol in enumerate(self._symbols)}
        self.string = "".join(
            _STAND_IN.sub("\ufffd", piece) if isinstance(piece, str) else stand_ins[piece] for piece in text.pieces
        )

    def text(self, part: str) -> SymbolicString:
        """What a part of the string stands for."""
        pieces = (self._symbols[ord(each) - _FIRST] if _STAND_IN.match(each) else each for each in part)
        return SymbolicString.of(*pieces, origins=self._origins)


def parts(pattern: str, text: SymbolicString) -> tuple[SymbolicString, ...] | None:
    """The groups of an expression that matches the whole text, in any case. One that took no part is empty."""
    spelt = Spelt(text)
    match = re.fullmatch(pattern, spelt.string, re.IGNORECASE | re.DOTALL)
    return tuple(spelt.text(each or "") for each in match.groups()) if match else None


def fits(pattern: str, text: SymbolicString) -> bool:
    return parts(pattern, text) is not None


def split(text: SymbolicString, separator: str) -> list[SymbolicString]:
    spelt = Spelt(text)
    return [spelt.text(each) for each in spelt.string.split(separator)]


def lower(text: SymbolicString) -> SymbolicString:
    return SymbolicString(tuple(each.lower() if isinstance(each, str) else each for each in text.pieces), text.origins)
