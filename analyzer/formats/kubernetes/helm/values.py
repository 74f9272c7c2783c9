"""A release of a chart, and its values as plain data."""

from __future__ import annotations

import re
from collections.abc import Iterable

from msgspec import Struct, field

from analyzer.model.spans import Span
from analyzer.model.structs import repr_without
from analyzer.model.tree import Mapping, Tree, plain

Values = dict[str, object]

_MOST_ITEMS = 1000
_MOST_KEYS = 50


class Release(Struct, frozen=True):
    """`span` is what asks for it. With no `name` it has the chart's. `values` add to the chart's, or stand `alone`."""

    chart: str
    span: Span
    name: str = ""
    namespace: str = ""
    values: Values = field(default_factory=dict)
    alone: bool = False

    __repr__ = repr_without("values")


def of(documents: Iterable[Tree | None]) -> Values:
    found = (plain(document) for document in documents if isinstance(document, Mapping))
    return merged(layer for layer in found if isinstance(layer, dict))


def merged(layers: Iterable[Values]) -> Values:
    """Later layers win. A null is kept, since it tells helm to drop the chart's default."""
    result: Values = {}
    for layer in layers:
        for key, value in layer.items():
            old = result.get(key)
            result[key] = merged([old, value]) if isinstance(old, dict) and isinstance(value, dict) else value
    return result


def lookup(values: object, path: str) -> object:
    for key in path.strip().split("."):
        values = values.get(key) if isinstance(values, dict) else None
    return values


def assigned(values: Values, path: str, text: str, as_string: bool = False) -> Values:
    """The values after `--set path=text`."""
    keys = re.findall(r"\[([0-9]{1,9})\]|((?:\\.|[^.\[])+)", path)[:_MOST_KEYS]
    steps = [min(int(index), _MOST_ITEMS) if index else key.replace("\\", "") for index, key in keys]
    result = _set(values, steps, text if as_string else _typed(text))
    return result if isinstance(result, dict) else values


def _set(old: object, steps: list[int | str], value: object) -> object:
    if not steps:
        return value
    step = steps[0]
    if isinstance(step, str):
        entries = old if isinstance(old, dict) else {}
        return entries | {step: _set(entries.get(step), steps[1:], value)}
    items = list(old) if isinstance(old, list) else []
    items += [None] * (step + 1 - len(items))
    items[step] = _set(items[step], steps[1:], value)
    return items


def _typed(text: str) -> object:
    if text.startswith("{") and text.endswith("}"):
        return [_typed(item.strip("{}")) for item in text[1:-1].split(",")]
    if re.fullmatch(r"-?(0|[1-9][0-9]{0,17})", text):
        return int(text)
    return {"true": True, "false": False, "null": None}.get(text.lower(), text)
