"""Reads a resource's arguments by the paths that catalog rows give: dotted, and after a colon inside a JSON string."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from analyzer.model.facts import terraform as tf
from analyzer.model.spans import Span
from analyzer.model.tree import Mapping, Tree
from analyzer.model.values import Tristate
from analyzer.syntax.embedded import decode


def values(tree: Tree | None, path: str) -> list[Tree]:
    """All that may stand at a path, through nested blocks and choices. An unknown on the way stands for it."""
    reached = [tree] if tree else []
    for key in re.findall(r":|[^.:]+", path):
        reached = [document(value) for value in reached] if key == ":" else _inside(reached, key)
    return [option for value in reached for option in tf.alternatives(value)]


def _inside(trees: list[Tree], key: str) -> list[Tree]:
    return [value for tree in trees for block in tf.elements(tree) if (value := tf.get(block, key))]


def items(tree: Tree | None, paths: Iterable[str]) -> list[Tree]:
    """The values at several paths, with lists taken apart and empty strings left out."""
    found = (item for path in paths for value in values(tree, path) for item in tf.elements(value))
    return [item for item in found if tf.literal(item) != ""]


def placed_items(tree: Tree | None, paths: Iterable[str]) -> Iterator[tuple[Tree, Span]]:
    """Each item with the line of the argument that holds it."""
    for path in paths:
        for item in items(tree, [path]):
            yield item, line(tree, path) or item.span


def blocks(tree: Tree | None, path: str) -> list[Mapping]:
    return [item for item in items(tree, [path]) if isinstance(item, Mapping)]


def first(tree: Tree | None, paths: Iterable[str]) -> Tree | None:
    """The value at the first of these paths that is set, as it stands: it may be a list or a choice."""
    return next(filter(None, (tf.get(tree, *path.split(".")) for path in paths)), None)


def line(tree: Tree | None, path: str) -> Span | None:
    """Where the argument at a path is set. Its value is placed where that was spelt, which may be another block."""
    found = None
    for key in path.partition(":")[0].split("."):
        block = next((item for item in tf.elements(tree) if isinstance(item, Mapping) and key in item.entries), None)
        if block is None:
            break
        found, tree = block.keys.get(key, found), block.entries[key]
    return found


def document(value: Tree) -> Tree:
    """The tree inside a JSON string. Anything else, or a string that cannot be read, is itself."""
    inner = decode(value) if tf.text(value) else None
    return tf.assuming(inner, value.assumption) if inner else value


def any_is(tree: Tree, wanted: dict[str, str]) -> Tristate:
    """Whether the argument at any of these paths has the value given for it."""
    return Tristate.any(
        Tristate.MAYBE if tf.literal(value) is None or value.assumption not in (None, tree.assumption) else Tristate.YES
        for path, literal in wanted.items()
        for value in values(tree, path)
        if tf.literal(value) in (literal, None)
    )
