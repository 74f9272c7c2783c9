"""The base classes that give the files of rules/catalog/ their types, and the field types that are ready to match."""

from __future__ import annotations

import re
from abc import ABCMeta
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, TypeVar, get_origin

import msgspec

from analyzer.catalog.globs import CasedGlobs, Globs
from analyzer.model.assumptions import Assumption, assume
from analyzer.model.ports import Ports

T = TypeVar("T")

# msgspec would read a field that is declared as a record from a mapping, so these two have a second name for fields.
if TYPE_CHECKING:
    TcpPorts = Ports
    Assumed = Assumption
else:
    TcpPorts = ABCMeta("TcpPorts", (), {})
    TcpPorts.register(Ports)
    Assumed = ABCMeta("Assumed", (), {})
    Assumed.register(Assumption)


class Row(msgspec.Struct, frozen=True, eq=False, forbid_unknown_fields=True):
    """A mapping in a catalog file. Its fields are the keys; those without a default are required."""


class Table(Row, frozen=True):
    """The whole of rules/catalog/FILE.yaml. Its fields are the sections."""

    file: ClassVar[str]


class Conversion(NamedTuple):
    """How a field type is `written` in a file, and how to `make` it of that."""

    written: Any
    make: Callable[[Any], object]


_CONVERSIONS: dict[type, Conversion] = {
    Globs: Conversion(list[str], Globs),
    CasedGlobs: Conversion(list[str], CasedGlobs),
    re.Pattern: Conversion(str, re.compile),
    TcpPorts: Conversion(list[int], lambda numbers: Ports.tcp(*numbers)),
    Assumed: Conversion(str, assume),
}


def written_as(shape: Any) -> Any:
    """The type that a field of this type has in the file."""
    conversion = _CONVERSIONS.get(get_origin(shape) or shape)
    return conversion.written if conversion else shape


def convert(data: object, shape: type[T]) -> T:
    """Plain data as a table or a part of one. Raises `msgspec.ValidationError`, which names the place in the data."""
    return msgspec.convert(data, shape, dec_hook=_convert_field)


def _convert_field(shape: type, data: object) -> object:
    written, make = _CONVERSIONS[get_origin(shape) or shape]
    try:
        return make(msgspec.convert(data, written))
    except (msgspec.ValidationError, re.error) as error:
        raise ValueError(str(error)) from None  # to which msgspec adds the place of the field
