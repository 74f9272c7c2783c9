"""Replacements, and the older `vars`: values copied from one field to others."""

from __future__ import annotations

import re
from collections.abc import Iterator

from analyzer.formats.kubernetes.kustomize import targets
from analyzer.formats.kubernetes.kustomize.items import Budget, Item, NotCovered, failure
from analyzer.formats.kubernetes.trees import (
    copy,
    get,
    is_null,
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


def apply(found: list[Item], replacement: Tree, budget: Budget) -> None:
    """Raises `InputError`."""
    value = get(replacement, "sourceValue") or _source(found, get(replacement, "source") or replacement)
    for target in items(replacement, "targets"):
        select = get(target, "select")
        if select is None:
            raise failure("this target has no `select`", target.span)
        rejected = {item for each in items(target, "reject") for item in _ever(found, each)}
        for item in _ever(found, select):
            for path in [string(each) for each in items(target, "fieldPaths")] or ["metadata.name"]:
                if item not in rejected:
                    _write(item, path, value, target, budget)


def variable(found: list[Item], entry: Tree) -> tuple[Item, str]:
    """The object and field that a var stands for. It is read once the build is done."""
    reference = get(entry, "objref")
    matches = _ever(found, reference) if reference else []
    if not matches:
        raise failure("this var refers to no object", entry.span)
    path = string(entry, "fieldref", "fieldpath") or string(entry, "fieldref", "fieldPath")
    return matches[0], path or "metadata.name"


def expand(found: list[Item], variables: dict[str, tuple[Item, str]], in_data: bool, budget: Budget) -> None:
    values = {f"$({name})": string(_read(item, path)) for name, (item, path) in variables.items()}

    def value_of(match: re.Match[str]) -> str:
        value = values.get(match[0], match[0])
        budget.spend(len(value) // 100)
        return value

    def change(old: Scalar) -> Tree:
        if not isinstance(old.value, str) or "$(" not in old.value:
            return old
        return scalar(re.sub(r"\$\([^()]*\)", value_of, old.value), old.span)

    for item in found:
        item.tree = rewritten_mapping(item.tree, change, () if in_data else ("data",))


def _ever(found: list[Item], selector: Tree) -> list[Item]:
    """Unlike a patch's target, these selectors match any name that an object has had."""
    selected = set(targets.select(found, selector))
    for item in found:
        for earlier in item.earlier[1:] if item not in selected and string(selector, "name") else ():
            if earlier.name == string(selector, "name") and targets.select([Item(item.tree, [earlier])], selector):
                selected.add(item)
    return [item for item in found if item in selected]


def _source(found: list[Item], source: Tree) -> Tree:
    matches = _ever(found, source)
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


def _write(item: Item, path: str, value: Tree, target: Tree, budget: Budget) -> None:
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
    here: list[_Slot] = []
    if isinstance(tree, Mapping):
        key = path[0].removeprefix("[").removesuffix("]")
        if create_at and get(tree, key) is None:
            put(tree, key, _empty(path[1:], create_at))
        here = [(tree, key)] if key in tree.entries else []
    elif isinstance(tree, Sequence):
        here = [(tree, index) for index in _indices(tree, path, create_at, exact)]
    elif not exact and not is_null(tree) and ":" in string(tree):
        raise NotCovered(
            "a replacement inside the text of this field is not covered, so it is left as it is", tree.span
        )
    for slot in here:
        yield from _slots(_value(slot), path[1:], create_at, exact) if path[1:] else [slot]


def _indices(tree: Sequence, path: list[str], create_at: Span | None, exact: bool) -> list[int]:
    if path[0] == "*":
        return list(range(len(tree.items)))
    if position := _INDEX.fullmatch(path[0]):
        if create_at and int(position[1]) == len(tree.items):
            tree.items.append(_empty(path[1:], create_at))
        return [int(position[1])] if int(position[1]) < len(tree.items) else []
    key, equals, wanted = path[0].strip("[]").partition("=")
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
