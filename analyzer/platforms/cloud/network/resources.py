"""Reads a cloud's network resources by its table. rules/catalog/gcp_network.yaml explains the rows."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct

from analyzer.model.assumptions import Assumption, all_of, assume
from analyzer.model.facts import terraform as tf
from analyzer.model.facts.terraform import Resource, Root
from analyzer.model.keys import Stable
from analyzer.model.spans import Span
from analyzer.model.structs import ComparedInPart, replace
from analyzer.model.tree import Tree
from analyzer.model.values import Symbol, SymbolicString, Tristate
from analyzer.platforms.cloud import arguments
from analyzer.platforms.cloud.assets import Assets
from analyzer.platforms.cloud.lookup import Match, is_spelt_alike
from analyzer.platforms.cloud.network.cidr import Block
from analyzer.platforms.cloud.network.rows import BlockShape, NetworkSections, NetworkType

_API_HOST = re.compile(r"^https://.*?/(?=projects/)")


class Given(NamedTuple):
    """A value, and the resource and line that set it."""

    value: Tree
    span: Span
    root: Root
    holder: Resource

    @property
    def text(self) -> SymbolicString:
        return tf.text(self.value) or SymbolicString()

    @property
    def assumption(self) -> Assumption | None:
        return self.value.assumption


class Fields(Struct, frozen=True):
    """What a resource, or a block of it, says. With `incomplete`, it takes more from something that is not declared."""

    root: Root
    resource: Resource
    span: Span
    given: Mapping[str, list[Given]]
    assumption: Assumption | None = None
    incomplete: bool = False

    def __getitem__(self, name: str) -> list[Given]:
        return self.given.get(name, [])

    def over(self, other: Fields) -> Fields:
        """These values, and the other's where there are none."""
        assumption, incomplete = all_of(self.assumption, other.assumption), self.incomplete or other.incomplete
        return replace(self, given={**other.given, **self.given}, assumption=assumption, incomplete=incomplete)

    def has(self, name: str) -> Tristate:
        return Tristate.any(self._exists(given) for given in self[name])

    def says(self, name: str, *wanted: str, default: bool = False) -> Tristate:
        """Whether a field has one of these lower-case values. `default` is the answer if it is not set."""
        spellings = [given.text.literal for given in self[name]]
        answers = {
            Tristate.MAYBE if literal is None else Tristate.of(literal.lower() in wanted) for literal in spellings
        }
        if len(spellings) < 2 and self.has(name) is not Tristate.YES:
            answers.add(Tristate.of(default))
        return answers.pop() if len(answers) == 1 else Tristate.MAYBE

    def blocks(self, name: str) -> tuple[Block, ...]:
        return tuple(Block.of(given.text) for given in self[name])

    def line(self, *names: str) -> Span:
        return next((given.span for name in names for given in self[name]), self.span)

    def assumption_for(self, given: Given) -> Assumption | None:
        """What must hold for a value to be set, beyond what must for this block to exist."""
        return given.assumption and given.assumption.without(self.assumption)

    def _exists(self, given: Given) -> Tristate:
        return Tristate.MAYBE if self.assumption_for(given) else Tristate.YES


class Part(ComparedInPart, frozen=True):
    """A network, subnet or the like. One that is not declared has no `resource`, and is known by its `id` alone."""

    id: SymbolicString
    resource: Resource | None = None
    root: Root | None = None

    def _compared(self) -> Hashable:
        return self.id, self.resource

    @staticmethod
    def of(root: Root, resource: Resource) -> Part:
        return Part(tf.text(resource.attribute("id")) or SymbolicString(), resource, root)

    @staticmethod
    def unknown(key: object, name: Stable, unique: bool = False) -> Part:
        return Part(SymbolicString.of(Symbol(f"{key}:{name}", name, unique)))

    @property
    def name(self) -> str:
        return self.resource.address if self.resource else str(self.id).rpartition("/")[2]

    def same(self, other: Part) -> Tristate:
        if self.resource and other.resource:
            return Tristate.of(self.resource is other.resource)
        return self.id.equals(other.id)


class NetworkResources:
    """The resources of some roots that are deployed together."""

    def __init__(self, assets: Assets, roots: Sequence[Root], table: NetworkSections) -> None:
        self.assets = assets
        self.roots = roots
        self.table = table
        self._types: defaultdict[str, list[str]] = defaultdict(list)
        for kind, row in table.types.items():
            self._types[row.role].append(kind)
        self._fields: dict[Resource, Fields] = {}
        self._owned: dict[str, dict[Part, list[Fields]]] = {}
        self._children: dict[tuple[Part, str], list[Fields]] = {}

    def row(self, resource: Resource) -> NetworkType:
        return self.table.types[resource.type]

    def with_role(self, role: str) -> Iterator[Fields]:
        for root in self.roots:
            yield from (self.read(root, resource) for resource in root.managed(*self._types[role]))

    def read(self, root: Root, resource: Resource) -> Fields:
        if resource not in self._fields:
            row = self.row(resource)
            found = replace(_fields(root, resource, resource.arguments, row), assumption=resource.assumption)
            self._fields[resource] = replace(found, span=resource.span)
            self._fields[resource] = self.completed(self._fields[resource], row)
        return self._fields[resource]

    def of(self, part: Part | None) -> Fields | None:
        return self.read(part.root, part.resource) if part and part.root and part.resource else None

    def completed(self, fields: Fields, row: NetworkType) -> Fields:
        """The fields, with those that they lack taken from the resource named for each role in `takes`."""
        for role in row.takes:
            for part, _ in self.parts(fields, role):
                taken = self.of(part)
                fields = fields.over(replace(taken, assumption=None)) if taken else replace(fields, incomplete=True)
        return fields

    def nested(self, fields: Fields, name: str, shape: str | None = None) -> list[Fields]:
        """The blocks of a field, each read by the row of `blocks` that its resource's row names for it."""
        found = []
        for value, span, root, holder in fields[name]:
            row = self.table.blocks[shape or self.row(holder).nested[name]]
            inner = _fields(root, holder, value, row)
            found.append(replace(inner, span=span if tf.is_unknown(value) else value.span))
        return found

    def parts(self, fields: Fields, name: str, *roles: str) -> list[tuple[Part, Assumption | None]]:
        """What a field names, among the resources of some roles: by default the role that has the field's name."""
        return [
            (part, all_of(fields.assumption_for(given), assumption))
            for given in fields[name]
            for part, assumption in self.find(given, given.text, *(roles or [name]))
        ]

    def find(self, given: Given, text: SymbolicString, *roles: str) -> list[tuple[Part, Assumption | None]]:
        types = [kind for role in roles for kind in self._types[role]]
        spelt = self._as_id(given.holder, text, roles[0])
        matches = self.assets.lookup.find(given.root, text if "/" not in str(text) else spelt, *types)
        if len(matches) == 1 and is_spelt_alike((only := Part.of(matches[0].root, matches[0].resource)).id, spelt):
            return [(only, None)]
        if len(matches) > 1 and (meant := _singled_out(matches, given.root.referenced(text, *types), spelt)):
            return [(meant, None)]
        declared = [(Part.of(match.root, match.resource), match.assumption) for match in matches]
        return declared or [(Part(spelt, root=given.root), None)]

    def children(self, part: Part, role: str) -> list[Fields]:
        """A part's blocks of this name, and the resources of this role whose `owner` it is or may be."""
        if (part, role) not in self._children:
            own, owned = self.of(part), self._by_owner(role)
            found = [*(self.nested(own, role) if own else ()), *owned.get(part, ())]
            for owner, children in owned.items():
                if owner != part and not (owner.resource and part.resource) and part.same(owner) is not Tristate.NO:
                    assumption = assume(f"`{owner.name}` is `{part.name}`")
                    found += [replace(child, assumption=all_of(child.assumption, assumption)) for child in children]
            self._children[part, role] = found
        return self._children[part, role]

    def _by_owner(self, role: str) -> dict[Part, list[Fields]]:
        if role not in self._owned:
            index = self._owned[role] = {}
            for fields in self.with_role(role):
                for owner, assumption in self.parts(fields, "owner", *self.row(fields.resource).owners):
                    index.setdefault(owner, []).append(
                        replace(fields, assumption=all_of(fields.assumption, assumption))
                    )
        return self._owned[role]

    def _as_id(self, holder: Resource, text: SymbolicString, role: str) -> SymbolicString:
        """A link or a bare name as an id. A bare name lies in the scope of the resource that uses it."""
        first, *rest = text.pieces or ("",)
        if isinstance(first, str) and "/" in str(text):
            return SymbolicString.of(_API_HOST.sub("", first), *rest, origins=text.origins)
        if role not in self.table.ids or "/" in str(text) or text.is_one_symbol:
            return text
        words = re.split(r"[{}]", self.table.ids[role])
        start = (tf.text(holder.attribute(word)) or "" if at % 2 else word for at, word in enumerate(words))
        return SymbolicString.of(*SymbolicString.of(*start).pieces, text)


def _singled_out(matches: list[Match], referred: Sequence[Resource], id: SymbolicString) -> Part | None:
    """The only one of several namesakes that is referred to, or else the only one with this id."""
    parts = [Part.of(match.root, match.resource) for match in matches]
    by_reference = [part for part in parts if part.resource in referred]
    narrowed = by_reference if len(by_reference) == 1 else [part for part in parts if part.id == id]
    return narrowed[0] if len(narrowed) == 1 else None


def before(text: SymbolicString, marker: str) -> SymbolicString | None:
    """What stands before a marker, if that is spelt out."""
    for at, piece in enumerate(text.pieces):
        if isinstance(piece, str) and marker in piece:
            return SymbolicString.of(*text.pieces[:at], piece.partition(marker)[0], origins=text.origins)
    return None


def _fields(root: Root, holder: Resource, tree: Tree, row: BlockShape) -> Fields:
    given = {
        name: found
        for name, paths in row.fields.items()
        if (found := [Given(*placed, root, holder) for placed in arguments.placed_items(tree, paths)])
    }
    for name, (path, key) in row.annotations.items():
        for value in filter(None, (tf.get(mapping, key) for mapping in arguments.values(tree, path))):
            content = arguments.document(value) if str(tf.text(value)).startswith("[") else value
            given[name] = [Given(item, value.span, root, holder) for item in tf.elements(content)]
    return Fields(root, holder, tree.span, given, all_of(holder.assumption, tree.assumption))
