"""JSON patches (RFC 6902), as lenient as Kustomize is."""

from __future__ import annotations

import re

from analyzer.formats.kubernetes.kustomize.items import BuildBudget, failure
from analyzer.formats.kubernetes.trees import copy, entries, get, put, remove, string
from analyzer.model.spans import Span
from analyzer.model.tree import Mapping, Sequence, Tree, plain


def apply(tree: Mapping, operation: Tree, budget: BuildBudget) -> None:
    """Apply one operation. Raises `InputError` if it does not fit the object."""
    at, verb = operation.span, string(operation, "op")
    path = _pointer(operation, "path")
    value = entries(operation).get("value")
    if verb in ("move", "copy"):
        source = _pointer(operation, "from")
        value = _take(tree, source, at) if verb == "move" else _find(tree, source)
        if value is None:
            raise failure("this patch copies a field that is not there", at)
    if verb == "remove":
        _take(tree, path, at)
    elif verb == "test":
        found = _find(tree, path)
        if (found and plain(found)) != (value and plain(value)):
            raise failure("this patch's test does not hold", at)
    elif verb in ("add", "replace", "move", "copy") and value is not None:
        budget.spend_on(value, len(path))
        _set(tree, path, copy(value), verb == "replace", at)
    else:
        raise failure("this patch has no valid `op` and `value`", at)


def _pointer(operation: Tree, key: str) -> list[str]:
    text = string(operation, key)
    if "/" not in text:
        raise failure(f"this patch has no valid `{key}`", operation.span)
    return [part.replace("~1", "/").replace("~0", "~") for part in text.split("/")[1:]]


def _find(tree: Tree | None, path: list[str]) -> Tree | None:
    for key in path:
        if isinstance(tree, Sequence):
            index = _index(key, len(tree.items))
            tree = None if index is None else tree.items[index]
        else:
            tree = get(tree, key)
    return tree


def _take(tree: Tree, path: list[str], at: Span) -> Tree:
    parent, key = _find(tree, path[:-1]), path[-1]
    if isinstance(parent, Mapping) and key in parent.entries:
        taken = parent.entries[key]
        remove(parent, key)
        return taken
    if isinstance(parent, Sequence) and (index := _index(key, len(parent.items))) is not None:
        return parent.items.pop(index)
    raise failure("this patch removes a field that is not there", at)


def _set(tree: Tree, path: list[str], value: Tree, replace: bool, at: Span) -> None:
    parent, key = _find(tree, path[:-1]), path[-1]
    if isinstance(parent, Mapping):
        put(parent, key, value)
        return
    if isinstance(parent, Sequence):
        index = _index("-1" if key == "-" else key, len(parent.items) + (not replace))
        if index is not None:
            parent.items[index : index + replace] = [value]
            return
    raise failure("this patch sets a field below one that is not there", at)


def _index(key: str, length: int) -> int | None:
    if re.fullmatch(r"-?[0-9]{1,9}", key) and -length <= int(key) < length:
        return int(key) % length
    return None
