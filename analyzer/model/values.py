"""Strings that are only partly known, and the three-valued answers that comparing them gives."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from enum import Enum
from typing import NoReturn

from msgspec import Struct

from analyzer.model.spans import Span
from analyzer.model.structs import ComparedInPart, repr_without


class Tristate(Enum):
    """Yes, no or maybe. It has no truth value of its own, so that a maybe cannot pass for either by accident."""

    NO = 0
    MAYBE = 1
    YES = 2

    @staticmethod
    def of(value: bool) -> Tristate:
        return Tristate.YES if value else Tristate.NO

    @staticmethod
    def any(values: Iterable[Tristate]) -> Tristate:
        result = Tristate.NO
        for value in values:
            if value is Tristate.YES:
                return value
            result |= value
        return result

    @staticmethod
    def all(values: Iterable[Tristate]) -> Tristate:
        return ~Tristate.any(~value for value in values)

    def __and__(self, other: Tristate) -> Tristate:
        return self if self.value <= other.value else other

    def __or__(self, other: Tristate) -> Tristate:
        return self if self.value >= other.value else other

    def __invert__(self) -> Tristate:
        return Tristate(2 - self.value)

    def __bool__(self) -> NoReturn:
        raise TypeError("compare a Truth with `is`")


class Symbol(ComparedInPart, frozen=True):
    """A value that exists only at deploy time. Symbols with the same `id` stand for the same value.

    `name` is how reports show it. A `unique` one, such as an id that a cloud will assign, equals nothing else.
    """

    id: str
    name: str
    unique: bool = False

    def _compared(self) -> Hashable:
        return self.id


Piece = str | Symbol


class Origin(Struct, frozen=True):
    """A named place that part of a value came from: a variable, a key of a file, a generated password.

    `span` is where it is set, or would be if its file were here. `secret` marks one that is secret whatever its
    name, and `sample` one that was read from an example file.
    """

    name: str
    value: tuple[Piece, ...]
    span: Span | None = None
    secret: bool = False
    sample: bool = False

    __repr__ = repr_without("value")


_NO_ORIGINS: frozenset[Origin] = frozenset()  # an empty set takes 216 bytes, so texts share one


class SymbolicString(ComparedInPart, frozen=True):
    """A string of literal pieces and symbols. Build one with `SymbolicString.of`, which keeps it in normal form."""

    pieces: tuple[Piece, ...] = ()
    origins: frozenset[Origin] = _NO_ORIGINS

    __repr__ = repr_without("pieces")

    def _compared(self) -> Hashable:
        return self.pieces

    @staticmethod
    def of(*parts: Piece | SymbolicString, origins: Iterable[Origin] = ()) -> SymbolicString:
        if len(parts) == 1 and not origins and isinstance(only := parts[0], str):
            return SymbolicString((only,) if only else ())
        pieces: list[Piece] = []
        sets = [frozenset(origins)] if origins else []
        for part in parts:
            if isinstance(part, SymbolicString) and part.origins:
                sets.append(part.origins)
            for piece in part.pieces if isinstance(part, SymbolicString) else (part,):
                if isinstance(piece, str) and pieces and isinstance(pieces[-1], str):
                    pieces[-1] += piece
                elif piece != "":
                    pieces.append(piece)
        found = sets[0].union(*sets[1:]) if sets[1:] else sets[0] if sets else None  # a lone set is shared
        return SymbolicString(tuple(pieces), found or _NO_ORIGINS)

    @property
    def literal(self) -> str | None:
        """The string, if all of it is known."""
        if not self.pieces:
            return ""
        first = self.pieces[0]
        return first if len(self.pieces) == 1 and isinstance(first, str) else None

    @property
    def symbols(self) -> list[Symbol]:
        return [piece for piece in self.pieces if isinstance(piece, Symbol)]

    def equals(self, other: SymbolicString) -> Tristate:
        if self.pieces == other.pieces:
            return Tristate.YES
        if self.literal is not None and other.literal is not None:
            return Tristate.NO
        left, right = _atoms(self), _atoms(other)
        for _ in ("from the end", "from the start"):
            while left and right and left[-1] == right[-1]:
                del left[-1], right[-1]
            if left and right and _is_fixed(left[-1]) and _is_fixed(right[-1]):
                return Tristate.NO
            left.reverse()
            right.reverse()
        if not left or not right:
            return Tristate.NO if any(map(_is_fixed, left + right)) else Tristate.MAYBE
        return Tristate.MAYBE

    def __str__(self) -> str:
        """Symbols appear as `${name}`. The result may hold a secret: it is for matching and naming, not for output."""
        if len(self.pieces) == 1 and isinstance(only := self.pieces[0], str):
            return only
        return "".join([piece if isinstance(piece, str) else f"${{{piece.name}}}" for piece in self.pieces])


def _atoms(text: SymbolicString) -> list[Piece]:
    return [atom for piece in text.pieces for atom in (piece if isinstance(piece, str) else (piece,))]


def _is_fixed(atom: Piece) -> bool:
    return isinstance(atom, str) or atom.unique
