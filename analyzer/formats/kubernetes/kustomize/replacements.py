"""Replacements, and the older `vars`: values copied from one field to others."""

from __future__ import annotations

import re
from collections.abc import Iterator

from analyzer.formats.kubernetes.kustomize import targets
from analyzer.formats.kubernetes.kustomize.items import BuildBudget, Item, NotCovered, failure
from analyzer.formats.kubernetes.trees import (
    copy,
    get,
    is_true,
    items,
    mapping,
    put,
    rewritten_mapping,
    scalar,
    string,
    typed,
)
from analyzer.model.spans import Span
from analyzer.model.tree import Mapping, Scalar, Sequence, Tree
from analyzer.syntax import limits

_SEGMENT = re.compile(r"\[[^\]]*\]|(?:\\\.|[^.\[])+")
_INDEX = re.compile(r"\[?([0-9]{1,9})\]?")
_Slot = tuple[Mapping, str] | tuple[Sequence, int]


def apply(resources: list[Item], replacement: Tree, budget: BuildBudget) -> None:
    """Copy a replacement's source to its targets. Raises `InputError`."""
    value = get(replacement, "sourceValue") or _source(resources, get(replacement, "source") or replacement)
    for target in items(replacement, "targets"):
        paths = [string(path) for path in items(target, "fieldPaths")] or ["metadata.name"]
        for item in _selected(resources, target):
            for path in paths:
                _write(item, path, value, target, budget)


def _selected(resources: list[Item], target: Tree) -> list[Item]:
    select = get(target, "select")
    if select is None:
        raise failure("this target has no `select`", target.span)
    rejected = {item for selector in items(target, "reject") for item in _ever(resources, selector)}
    return [item for item in _ever(resources, select) if item not in rejected]


def variable(resources: list[Item], entry: Tree) -> tuple[Item, str]:
    """The object and field that a var stands for. It is read once the build is done."""
    reference = get(entry, "objref")
    matches = _ever(resources, reference) if reference else []
    if not matches:
        raise failure("this var refers to no object", entry.span)
    path = string(entry, "fieldref", "fieldpath") or string(entry, "fieldref", "fieldPath")
    return matches[0], path or "metadata.name"


def expand(resources: list[Item], variables: dict[str, tuple[Item, str]], in_data: bool, budget: BuildBudget) -> None:
    values = {f"$({name})": string(_read(item, path)) for name, (item, path) in variables.items()}

    def value_of(match: re.Match[str]) -> str:
        value = values.get(match[0], match[0])
        budget.spend(len(value) // 100)
        return value

    def change(old: Scalar) -> Tree:
        if not isinstance(old.value, str) or "$(" not in old.value:
            return old
        return scalar(re.sub(r"\$\([^()]*\)", value_of, old.value), old.span)

    for item in resources:
        item.tree = rewritten_mapping(item.tree, change, () if in_data else ("data",))


def _ever(resources: list[Item], selector: Tree) -> list[Item]:
    """The objects that a selector matches. Unlike a patch's target, it matches any name that an object has had."""
    selected = set(targets.select(resources, selector))
    return [item for item in resources if item in selected or _matched_earlier(item, selector)]


def _matched_earlier(item: Item, selector: Tree) -> bool:
    name = string(selector, "name")
    namesakes = (Item(item.tree, [earlier]) for earlier in item.earlier[1:] if earlier.name == name)
    return bool(name) and any(targets.select([namesake], selector) for namesake in namesakes)


def _source(resources: list[Item], source: Tree) -> Tree:
    matches = _ever(resources, source)
    if len(matches) != 1:
        raise failure(f"this replacement's source is {'several objects' if matches else 'no object'}", source.span)
    value = _read(matches[0], string(source, "fieldPath") or "metadata.name")
    if value is None:
        raise failure("this replacement's source has no such field", source.span)
    if delimiter := string(source, "options", "delimiter"):
        parts, index = string(value).split(delimiter), _position(source)
        if not 0 <= index < len(parts):
            raise failure("this replacement's `index` is out of range", source.span)
        return scalar(parts[index], value.span)
    return copy(value)


def _read(item: Item, path: str) -> Tree | None:
    return next(map(_value, _slots(item.tree, _segments(path), None, exact=True)), None)


def _write(item: Item, path: str, value: Tree, target: Tree, budget: BuildBudget) -> None:
    segments = _segments(path)
    slots = list(_slots(item.tree, segments, target.span if is_true(target, "options", "create") else None))
    if not slots:
        raise failure("this replacement's target has no such field", target.span)
    item.changed()
    for slot in slots:
        new = _replaced(_value(slot), value, target)
        budget.spend_on(new, len(segments))
        parent, key = slot
        if isinstance(parent, Mapping):
            put(parent, str(key), new)
        else:
            parent.items[int(key)] = new


def _replaced(old: Tree, value: Tree, target: Tree) -> Tree:
    if not isinstance(value, Scalar):
        return copy(value)
    span, text = value.span.through("copied by", target.span), string(value)
    if delimiter := string(target, "options", "delimiter"):
        parts, index = string(old).split(delimiter), _position(target)
        before, after = ([], parts) if index < 0 else (parts[:index], parts[index + 1 :])
        text = delimiter.join([*before, text, *after])
    if not isinstance(old, Scalar):
        return Scalar(value.value, span, value.raw)
    # The field keeps its type.
    return scalar(text, span) if isinstance(old.value, str) or not text else typed(text, span)


def _position(entry: Tree) -> int:
    index = get(entry, "options", "index")
    return index.value if isinstance(index, Scalar) and isinstance(index.value, int) else 0


def _segments(path: str) -> list[str]:
    return [segment.replace("\\.", ".") for segment in _SEGMENT.findall(path)][: limits.NESTING] or [""]


def _value(slot: _Slot) -> Tree:
    parent, key = slot
    return parent.entries[str(key)] if isinstance(parent, Mapping) else parent.items[int(key)]


def _slots(tree: Tree, path: list[str], create_at: Span | None, exact: bool = False) -> Iterator[_Slot]:
    """The places that a path leads to. With `create_at`, those that are missing are made there."""
    for slot in _first_slots(tree, path, create_at, exact):
        if len(path) == 1:
            yield slot
        else:
            yield from _slots(_value(slot), path[1:], create_at, exact)


def _first_slots(tree: Tree, path: list[str], create_at: Span | None, exact: bool) -> list[_Slot]:
    """The places that the first segment of a path leads to."""
    if isinstance(tree, Mapping):
        key = path[0].removeprefix("[").removesuffix("]")
        if create_at and get(tree, key) is None:
            put(tree, key, _empty(path[1:], create_at))
        return [(tree, key)] if key in tree.entries else []
    if isinstance(tree, Sequence):
        return [(tree, index) for index in _indices(tree, path, create_at, exact)]
    if not exact and ":" in string(tree):
        raise NotCovered(
            "a replacement inside the text of this field is not covered, so it is left as it is", tree.span
        )
    return []


def _indices(tree: Sequence, path: list[str], create_at: Span | None, exact: bool) -> list[int]:
    if path[0] == "*":
        return list(range(len(tree.items)))
    if position := _INDEX.fullmatch(path[0]):
        if create_at and int(position[1]) == len(tree.items):
            tree.items.append(_empty(path[1:], create_at))
        return [int(position[1])] if int(position[1]) < len(tree.items) else []
    return _matching_indices(tree, path[0], create_at, exact)


def _matching_indices(tree: Sequence, segment: str, create_at: Span | None, exact: bool) -> list[int]:
    """The items that a segment such as `[name=app]` selects."""
    key, equals, wanted = segment.strip("[]").partition("=")
    if not equals:
        return []
    # In a target the value is a regular expression that may match any part.
    matches = wanted.__eq__ if exact else targets.expression(wanted, tree.span).search
    found = [index for index, item in enumerate(tree.items) if matches(string(item, key) if key else string(item))]
    if create_at and not found:
        name = scalar(wanted, create_at)
        tree.items.append(mapping({key: name}, create_at) if key else name)
        return [len(tree.items) - 1]
    return found


def _empty(rest: list[str], at: Span) -> Tree:
    if not rest:
        return Scalar(None, at)
    return Sequence([], at) if _INDEX.fullmatch(rest[0]) or "=" in rest[0] or rest[0] == "*" else Mapping({}, {}, at)
