"""The label that declares a zone, and the near misses of it that a file may hold."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from analyzer.model.diagnostics import Code, Diagnostic, Level
from analyzer.model.spans import Span
from analyzer.model.tree import Mapping, Scalar, Sequence, Tree

LABEL = "sandpath-zone"
SPELLING = re.compile(r"(?i)sand[-_]?path(?:\.[a-z]{2,3})?[-_./: ]{0,2}zones?")

_PREFIX = re.compile(r"(?i)x-|[a-z0-9.-]+[./]")  # of a Compose extension, or a domain
_JOINED_ZONE = re.compile(r"""(?i)[\W_]*(?:(?:sandbox|production|none)\W*)?|["']?\s*:.*""")  # with no `=` between
_LABEL_MAPS = frozenset(("labels", "tags", "tag", "user_labels", "resource_labels", "dockerLabels"))
_OTHER_MAPS = frozenset(("", "annotations", "metadata"))
_SELECTORS = frozenset(("selector", "selectors", "filter"))


class Mention(NamedTuple):
    """A key that is meant as the label. `holder` is the key of the mapping or list that it stands in."""

    key: str
    value: str
    holder: str
    span: Span | None

    @property
    def is_label(self) -> bool:
        return self.key == LABEL and self.holder in _LABEL_MAPS

    def unapplied(self, where: str) -> Diagnostic:
        """`where` is the place of the label in this format."""
        problem = "is not read here" if self.key == LABEL else "is not the zone label"
        message = f"`{self.key}` {problem}, so it declares nothing; write `{LABEL}` in {where}"
        return Diagnostic(Level.ERROR, Code.UNAPPLIED_DECLARATION, message, self.span)


def is_meant_as_label(key: str) -> bool:
    """A list item such as `sandpath-zone: sandbox` has no `=`, so its key holds the value too."""
    key = key.strip(" \"'")
    spelling = SPELLING.search(key)
    if spelling is None or not _JOINED_ZONE.fullmatch(key[spelling.end() :]):
        return False
    return not spelling.start() or _PREFIX.fullmatch(key[: spelling.start()]) is not None


def mentions(tree: Tree, holder: str = "") -> Iterator[Mention]:
    """The mentions among the labels, tags and annotations of an object, at any depth."""
    if holder in _LABEL_MAPS or holder in _OTHER_MAPS:
        for key, value, span in _pairs(tree):
            if is_meant_as_label(key):
                yield Mention(key=key, value=value.lower(), holder=holder, span=span)
    if isinstance(tree, Sequence):
        for item in tree.items:
            yield from mentions(item, holder)
    elif isinstance(tree, Mapping):
        for key, inner in tree.entries.items():
            if key not in _SELECTORS:
                yield from mentions(inner, key)


def _pairs(tree: Tree) -> Iterator[tuple[str, str, Span]]:
    """Labels are written as a mapping, as `key=value`, or as a block with a `key` and a `value`."""
    if isinstance(tree, Scalar):
        key, _, value = _text(tree).partition("=")
        yield key, value, tree.span
    elif isinstance(tree, Mapping) and tree.entries.keys() >= {"key", "value"}:
        yield _text(tree.entries["key"]), _text(tree.entries["value"]), tree.entries["key"].span
    elif isinstance(tree, Mapping):
        for key, inner in tree.entries.items():
            yield key, _text(inner), tree.keys.get(key, inner.span)


def _text(tree: Tree) -> str:
    return str(tree.value) if isinstance(tree, Scalar) else ""
