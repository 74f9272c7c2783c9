"""Follows references between resources, in both directions, whether or not those are nodes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from analyzer.model.facts import terraform as tf
from analyzer.model.facts.terraform import Resource, Root
from analyzer.model.tree import Mapping, Scalar, Tree
from analyzer.model.values import SymbolicString


def behind(root: Root, trees: Iterable[Tree | SymbolicString | None], through: Collection[str]) -> list[Resource]:
    """What these values refer to, and in turn what those of the types `through` refer to."""
    found: dict[Resource, None] = {}
    pending = list(trees)
    while pending:
        for resource in root.referenced(pending.pop()):
            if resource not in found and resource.type in through:
                pending.append(resource.arguments)
            found[resource] = None
    return list(found)


def referrers(root: Root, types: Iterable[str], through: Collection[str] = ()) -> dict[Resource, list[Resource]]:
    """For each resource, those of these types that refer to it."""
    found: defaultdict[Resource, list[Resource]] = defaultdict(list)
    for resource in root.managed(*types):
        for target in behind(root, [resource.arguments], through):
            found[target].append(resource)
    return dict(found)


def strings(tree: Tree) -> Iterator[str]:
    """Every key and string in a value. They may hold secrets: they are for matching, not for output."""
    pending, seen = [tree], set()
    while pending:
        value = pending.pop()
        if isinstance(value, Scalar):
            yield str(tf.text(value) or "")
        elif value not in seen:
            seen.add(value)
            if isinstance(value, Mapping):
                yield from value.entries
                pending += value.entries.values()
            else:
                pending += value.items
