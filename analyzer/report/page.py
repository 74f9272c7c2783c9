"""Lines of styled text, and how they are shown on a terminal or written plainly."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from enum import Enum
from typing import NamedTuple

from msgspec import Struct

from analyzer.report.escaping import inert, visible

_WORD = re.compile(r" *[^ ]+ *| +")


class Style(Enum):
    """Each value is a style as rich spells it."""

    PLAIN = "none"
    STRONG = "bold"
    FAINT = "dim"
    PLACE = "cyan"
    GUTTER = "blue"
    GOOD = "bold green"
    MINOR = "bold blue"
    CAUTION = "bold yellow"
    BAD = "bold red"
    WORST = "bold magenta"


class Piece(NamedTuple):
    text: str
    style: Style = Style.PLAIN


class Display(Struct, frozen=True):
    """Where text goes. With no `width`, as in a pipe or a file, lines are never broken."""

    colour: bool = False
    width: int | None = None


class Page:
    """All text passes through `add`, which makes it safe to print. Nothing in it is read as markup."""

    def __init__(self, display: Display) -> None:
        self.written_out: set[str] = set()  # documents, which are shown once
        self.display = display
        self._lines: list[list[Piece]] = []

    def add(self, *parts: Piece | str, hang: int | None = None) -> None:
        """Add a line. One with `hang` is broken to fit the display, and goes on at that indent."""
        pieces = [Piece(part) if isinstance(part, str) else part for part in parts]
        pieces = [Piece(visible(text), style) for text, style in pieces]
        if hang is None or self.display.width is None:
            self._lines.append(pieces)
        else:
            self._lines.extend(_wrap(pieces, self.display.width, hang))

    def gap(self) -> None:
        if self._lines and self._lines[-1]:
            self._lines.append([])

    def __str__(self) -> str:
        show = _coloured if self.display.colour else _plain
        return "".join(inert(show(line).rstrip()) + "\n" for line in self._lines)


def _wrap(pieces: Iterable[Piece], width: int, hang: int) -> Iterator[list[Piece]]:
    line: list[Piece] = []
    used = 0
    for text, style in pieces:
        part = ""
        for word in _WORD.findall(text):
            if used > hang and used + len(word.rstrip()) > width:
                yield [*line, Piece(part.rstrip(), style)]
                line, used, part, word = [Piece(" " * hang)], hang, "", word.lstrip()
            part += word
            used += len(word)
        line.append(Piece(part, style))
    yield line


def _plain(line: Iterable[Piece]) -> str:
    return "".join(piece.text for piece in line)


def _coloured(line: Iterable[Piece]) -> str:
    from rich.style import Style as RichStyle

    return "".join(RichStyle.parse(style.value).render(text) for text, style in line)
