"""Terraform values as the trees that Kubernetes reads, and provider blocks as the fields that they stand for."""

from __future__ import annotations

import re

from analyzer.catalog import Catalog
from analyzer.formats.terraform.schema import KubernetesProviderTable
from analyzer.model.facts import terraform as facts
from analyzer.model.facts.terraform import Choice, Encoded, PartialMapping
from analyzer.model.structs import replace
from analyzer.model.tree import Mapping, Scalar, Sequence, Tree
from analyzer.model.values import SymbolicString

_TYPED = re.compile(r"-?[0-9]+|true|false")


def settled(tree: Tree, as_strings: bool = False) -> Tree:
    """A value as plain data, in which every optional member is there and a choice of strings is an unknown string."""
    tree = _widest(tree)
    if isinstance(tree, Sequence):
        return Sequence([settled(item, as_strings) for item in facts.elements(tree)], tree.span)
    if isinstance(tree, Mapping):
        entries = {key: settled(value, as_strings) for key, value in tree.entries.items() if facts.alternatives(value)}
        return Mapping(entries, {key: tree.keys[key] for key in entries}, tree.span)
    return _settled_scalar(tree, as_strings)


def _settled_scalar(scalar: Scalar, as_string: bool) -> Scalar:
    text = facts.text(scalar)
    if text is None:
        return Scalar(scalar.value, scalar.span, scalar.raw)
    if isinstance(scalar, Encoded) and text.literal is None:
        return replace(scalar, assumption=None)
    if not as_string and not isinstance(scalar.value, str | SymbolicString):
        return Scalar(scalar.value, scalar.span, scalar.raw)
    # The provider converts between strings, numbers and booleans, and a `SymbolicString` is read as any of them.
    is_plain = text.literal is not None and not text.origins and not _TYPED.fullmatch(text.literal)
    return Scalar(text.literal if is_plain else text, scalar.span, text.literal or "")


def _widest(tree: Tree) -> Tree:
    options = facts.alternatives(tree) if isinstance(tree, Choice) else []
    return next((option for option in options if not isinstance(option, Scalar)), tree)


class Blocks:
    """Turns the blocks of the Kubernetes provider's resources into the fields of the API."""

    def __init__(self, catalog: Catalog) -> None:
        self._table = catalog.read(KubernetesProviderTable)

    def fields(self, block: Mapping, parent: str) -> Mapping:
        """The fields of a block. `parent` is its name, or at the top the object's kind."""
        fields = Mapping({}, {}, block.span)
        for name, given in block.entries.items():
            if not facts.alternatives(given) or (facts.literal(given) == "" and name != "value"):
                continue
            key, value = self._field(name, _widest(given), parent)
            if key:
                fields.entries[key], fields.keys[key] = value, block.keys[name]
            elif isinstance(value, Mapping):
                fields.entries |= value.entries
                fields.keys |= value.keys
        for key, default in self._defaults(block, parent).items():
            fields.entries.setdefault(key, Scalar(default, block.span))
            fields.keys.setdefault(key, block.span)
        return fields

    def _defaults(self, block: Mapping, parent: str) -> dict[str, bool | str]:
        if parent == "subject" and facts.literal(block.entries.get("kind")) != "ServiceAccount":
            return {}
        return self._table.defaults.get("pod" if "container" in block.entries else parent, {})

    def _field(self, name: str, value: Tree, parent: str) -> tuple[str, Tree]:
        table = self._table
        key = table.renamed.get(f"{parent}.{name}", table.renamed.get(name, _camel(name)))
        if self._is_map(name, value):
            return key, _map(value, holds_secrets=key == "stringData")
        # JSON syntax spells a lone block as a map.
        items = [self.fields(block, name) for block in facts.elements(value) if isinstance(block, Mapping)]
        if not items:
            return key, settled(value, as_strings=self._is_text(name, value))
        if plural := table.lists.get(f"{parent}.{name}") or table.lists.get(name):
            return plural, Sequence([part for item in items for part in _parted(item, name)], value.span)
        return key, items[0]

    def _is_map(self, name: str, value: Tree) -> bool:
        return name in self._table.maps and not isinstance(value, Sequence) and not _is_selector_block(value)

    def _is_text(self, name: str, value: Tree) -> bool:
        return name in self._table.strings or not (isinstance(value, Scalar) and isinstance(value.value, bool))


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
