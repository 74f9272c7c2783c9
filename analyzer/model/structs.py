"""What the model's records need beside `msgspec.Struct`."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING

from msgspec import Struct

if TYPE_CHECKING:
    from dataclasses import replace  # the same call, and the only spelling whose keywords mypy checks
else:
    from msgspec.structs import replace

__all__ = ["ComparedInPart", "replace", "repr_without"]


class ComparedInPart(Struct, frozen=True):
    """A record with fields that don't count when it is compared, such as the line on which it was written."""

    def _compared(self) -> Hashable:
        raise NotImplementedError

    def __eq__(self, other: object) -> bool:
        return self is other or (type(other) is type(self) and self._compared() == other._compared())

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(self._compared())


def repr_without(*hidden: str) -> Callable[[object], str]:
    """A `__repr__` that leaves out the fields which may hold a secret, or lead on to the rest of the graph."""

    def show(record: object) -> str:
        assert isinstance(record, Struct)
        shown = (f"{name}={getattr(record, name)!r}" for name in record.__struct_fields__ if name not in hidden)
        return f"{type(record).__name__}({', '.join(shown)})"

    return show
