"""Terraform values as the trees that Kubernetes reads, and provider blocks as the fields that they stand for."""

from __future__ import annotations

import re

from analyzer.catalog import Catalog
from analyzer.model.facts import terraform as facts
from analyzer.model.facts.terraform import Choice, Encoded, PartialMapping
from analyzer.model.structs import replace
from analyzer.model.tree import Mapping, Scalar, Sequence, Tree
from analyzer.model.values import SymbolicString

_TYPED = re.compile(r"-?[0-9]+|true|false")


def settled(tree: Tree, as_strings: bool = False) -> Tree:
    """Plain data in which whatever may be there is. A choice of strings is an unknown one."""
    tree = _widest(tree)
    if isinstance(tree, Sequence):
        return Sequence([settled(item, as_strings) for item in facts.elements(tree)], tree.span)
    if isinstance(tree, Mapping):
        entries = {key: settled(value, as_strings) for key, value in tree.entries.items() if facts.alternatives(value)}
        return Mapping(entries, {key: tree.keys[key] for key in entries}, tree.span)
    text = facts.text(tree)
    if isinstance(tree, Encoded) and text and text.literal is None:
        return replace(tree, assumption=None)
    if text is None or not (as_strings or isinstance(tree.value, str | SymbolicString)):
        return Scalar(tree.value, tree.span, tree.raw)
    # The provider converts between strings, numbers and booleans, and a `SymbolicString` is read as any of them.
    is_plain = text.literal is not None and not text.origins and not _TYPED.fullmatch(text.literal)
    return Scalar(text.literal if is_plain else text, tree.span, text.literal or "")


def _widest(tree: Tree) -> Tree:
    options = facts.alternatives(tree) if isinstance(tree, Choice) else []
    return next((each for each in options if not isinstance(each, Scalar)), tree)


class Blocks:
    def __init__(self, catalog: Catalog) -> None:
        table = catalog.table("terraform_kubernetes")
        self._lists: dict[str, str] = table["lists"]
        self._renamed: dict[str, str] = table["renamed"]
        self._maps = frozenset(table["maps"])
        self._strings = frozenset(table["strings"])
        self._defaults: dict[str, dict[str, bool | str]] = table["defaults"]

    def fields(self, block: Mapping, parent: str) -> Mapping:
        found = Mapping({}, {}, block.span)
        for name, given in block.entries.items():
            if not facts.alternatives(given) or (facts.literal(given) == "" and name != "value"):
                continue
            key, value = self._field(name, _widest(given), parent)
            if key:
                found.entries[key], found.keys[key] = value, block.keys[name]
            elif isinstance(value, Mapping):
                found.entries |= value.entries
                found.keys |= value.keys
        is_account = parent != "subject" or facts.literal(block.entries.get("kind")) == "ServiceAccount"
        defaults = self._defaults.get("pod" if "container" in block.entries else parent, {}) if is_account else {}
        for key, default in defaults.items():
            found.entries.setdefault(key, Scalar(default, block.span))
            found.keys.setdefault(key, block.span)
        return found

    def _field(self, name: str, value: Tree, parent: str) -> tuple[str, Tree]:
        key = self._renamed.get(f"{parent}.{name}", self._renamed.get(name, _camel(name)))
        if name in self._maps and not isinstance(value, Sequence) and not _is_selector_block(value):
            return key, _map(value, holds_secrets=key == "stringData")
        # JSON syntax spells a lone block as a map.
        blocks = [each for each in facts.elements(value) if isinstance(each, Mapping)]
        if not blocks:
            is_text = name in self._strings or not (isinstance(value, Scalar) and isinstance(value.value, bool))
            return key, settled(value, is_text)
        items = [self.fields(each, name) for each in blocks]
        if plural := self._lists.get(f"{parent}.{name}") or self._lists.get(name):
            return plural, Sequence([part for item in items for part in _parted(item, name)], value.span)
        return key, items[0]


def _parted(item: Mapping, name: str) -> list[Tree]:
    """The provider lets one `sources` block hold several projections, of which the API takes one to an item."""
    if name != "sources":
        return [item]
    return [Mapping({key: value}, {key: item.keys[key]}, item.span) for key, value in item.entries.items()]


def _is_selector_block(value: Tree) -> bool:
    return isinstance(value, Mapping) and not value.entries.keys().isdisjoint(["match_labels", "match_expressions"])


def _map(value: Tree, holds_secrets: bool) -> Tree:
    """A Secret whose keys are not known still holds the secrets that its data was made from."""
    found = settled(value, as_strings=True)
    rest = value.rest if isinstance(value, PartialMapping) else value if facts.is_unknown(value) else None
    if not holds_secrets or rest is None:
        return found
    known = found if isinstance(found, Mapping) else Mapping({}, {}, value.span)
    return Mapping(known.entries | {"*": settled(rest)}, known.keys | {"*": rest.span}, value.span)


def _camel(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(word.capitalize() for word in rest)
