"""A release of a chart, and its values with their positions."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from msgspec import Struct, field

from analyzer.formats.kubernetes.trees import entries, get, mapping, scalar
from analyzer.model.spans import Span
from analyzer.model.structs import repr_without
from analyzer.model.tree import Mapping, Scalar, Sequence, Tree, plain

Values = dict[str, Tree]
KeyPath = tuple[str, ...]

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
    return merged(entries(document) for document in documents)


def merged(layers: Iterable[Values]) -> Values:
    """Later layers win. A null is kept, since it tells helm to drop the chart's default."""
    result: Values = {}
    for layer in layers:
        result |= {key: _overlaid(result.get(key), value) for key, value in layer.items()}
    return result


def _overlaid(old: Tree | None, new: Tree) -> Tree:
    if isinstance(old, Mapping) and isinstance(new, Mapping):
        return Mapping(merged([old.entries, new.entries]), old.keys | new.keys, new.span)
    return new


def data(values: Values) -> dict[str, object]:
    """The values without their positions."""
    return {key: plain(value) for key, value in values.items()}


def leaves(values: Values) -> Iterator[tuple[KeyPath, Scalar]]:
    """Each scalar in order, with the keys that lead to it. A list adds no key."""
    pending: list[tuple[KeyPath, Tree]] = [((key,), value) for key, value in reversed(values.items())]
    while pending:
        path, tree = pending.pop()
        if isinstance(tree, Scalar):
            yield path, tree
        elif isinstance(tree, Sequence):
            pending += ((path, item) for item in reversed(tree.items))
        else:
            pending += (((*path, key), value) for key, value in reversed(tree.entries.items()))


def lookup(values: Values, path: str) -> Tree | None:
    first, *rest = path.strip().split(".")
    return get(values.get(first), *rest)


def assigned(values: Values, path: str, text: str, at: Span, as_string: bool = False) -> Values:
    """The values after `--set path=text`, which is written `at` a place."""
    keys = re.findall(r"\[([0-9]{1,9})\]|((?:\\.|[^.\[])+)", path)[:_MOST_KEYS]
    steps = [min(int(index), _MOST_ITEMS) if index else key.replace("\\", "") for index, key in keys]
    result = _set(mapping(values, at), steps, scalar(text, at) if as_string else _typed(text, at))
    return result.entries if isinstance(result, Mapping) else values


def _set(old: Tree | None, steps: list[int | str], value: Tree) -> Tree:
    if not steps:
        return value
    step, at = steps[0], value.span
    if isinstance(step, str):
        return mapping(entries(old) | {step: _set(get(old, step), steps[1:], value)}, at)
    items = list(old.items) if isinstance(old, Sequence) else []
    items += [Scalar(None, at)] * (step + 1 - len(items))
    items[step] = _set(items[step], steps[1:], value)
    return Sequence(items, at)


def _typed(text: str, at: Span) -> Tree:
    if text.startswith("{") and text.endswith("}"):
        return Sequence([_typed(item.strip("{}"), at) for item in text[1:-1].split(",")], at)
    if re.fullmatch(r"-?(0|[1-9][0-9]{0,17})", text):
        return Scalar(int(text), at, text)
    return Scalar({"true": True, "false": False, "null": None}.get(text.lower(), text), at, text)
