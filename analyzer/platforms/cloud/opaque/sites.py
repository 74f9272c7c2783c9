"""Finds the place in a network that the arguments of an opaque node suggest."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property, partial

from analyzer.model.assumptions import all_of, assume
from analyzer.model.facts import terraform as tf
from analyzer.model.facts.terraform import Provider, Resource, Root
from analyzer.model.spans import Span
from analyzer.model.structs import replace
from analyzer.model.tree import Mapping, Scalar, Tree
from analyzer.model.tree import Sequence as List
from analyzer.model.values import Symbol, SymbolicString
from analyzer.platforms.cloud import arguments
from analyzer.platforms.cloud.opaque.index import MODULE, Argument, Site, addresses_in, arguments_of
from analyzer.platforms.cloud.opaque.table import CloudRow, NetworkField, OpaqueTable

UNREAD = "unread"  # the row of each cloud's network table that reads a site


class Sites:
    """Places the opaque nodes of one root."""

    def __init__(self, root: Root, table: OpaqueTable) -> None:
        self._root = root
        self._table = table

    def of(self, resource: Resource, given: Sequence[Argument], source: str) -> Site | None:
        own = [argument for argument in given if not self._table.foreign_keys.search(argument.key)]
        own += self._lent(own)
        for cloud in self._clouds(resource, own, source):
            row = self._table.clouds[cloud]
            fields = {name: [found for found in own if self._gives(found, field)] for name, field in row.fields.items()}
            if row.own_groups:
                fields["groups"] += self._groups_in_rules.get(resource.address, ())
            if any(found and row.fields[name].places for name, found in fields.items()):
                return Site(cloud, self._stand_in(resource, row, fields))
        return None

    def _lent(self, given: list[Argument]) -> list[Argument]:
        """The arguments of what it refers to for its settings, such as a group of subnets."""
        return [
            lent._replace(span=argument.span)
            for argument in given
            for donor in self._root.referenced(argument.text, *self._table.through)
            for lent in arguments_of(donor.arguments)
        ]

    def _clouds(self, resource: Resource, given: list[Argument], source: str) -> list[str]:
        """The clouds that it may be for: by its type, else by its source, its root's providers or its keys."""
        clouds = self._table.clouds.items()
        if resource.type != MODULE:
            return [cloud for cloud, row in clouds if resource.type.partition("_")[0] in row.providers]
        keys = " ".join(argument.key for argument in given)
        return (
            self._suggested_by(source.lower())
            or [cloud for cloud, row in clouds if self._provider(row)]
            or self._suggested_by(keys)
            or list(self._table.clouds)
        )

    def _suggested_by(self, text: str) -> list[str]:
        return [cloud for cloud, row in self._table.clouds.items() if row.signs.search(text)]

    def _gives(self, argument: Argument, field: NetworkField) -> bool:
        text = argument.text
        if field.types and (referred := self._root.referenced(text, *field.types)):
            return any(_identifies(resource, text) for resource in referred)
        if not field.keys or self._root.referenced(text, *self._table.through):
            return False
        if not text.is_one_symbol:
            return bool(field.keys.search(argument.key) and field.literal and field.literal.search(str(text)))
        is_output = text.symbols[0].name.startswith(f"{MODULE}.")
        keys = (field.keys, field.loose_keys if is_output else None)
        return any(pattern.search(argument.key) for pattern in keys if pattern)

    @cached_property
    def _groups_in_rules(self) -> dict[str, list[Argument]]:
        """The unknown groups that rules name, by each address that they may be an output of."""
        groups: defaultdict[str, dict[SymbolicString, Argument]] = defaultdict(dict)
        for text, span in self._named_in_rules():
            for address in addresses_in(text.symbols[0].name):
                groups[address].setdefault(text, Argument("", "", text, span, None))
        return {address: list(named.values()) for address, named in groups.items()}

    def _named_in_rules(self) -> Iterator[tuple[SymbolicString, Span]]:
        for row in self._table.clouds.values():
            for kind, paths in (row.own_groups or {}).items():
                for rule in self._root.managed(kind):
                    placed = ((tf.text(value), span) for value, span in arguments.placed_items(rule.arguments, paths))
                    yield from ((text, span) for text, span in placed if text and text.is_one_symbol)

    def _provider(self, row: CloudRow) -> Provider | None:
        providers = [provider for provider in self._root.providers if provider.name in row.providers]
        return min(providers, key=lambda provider: provider.alias is not None, default=None)

    def _stand_in(self, resource: Resource, row: CloudRow, fields: dict[str, list[Argument]]) -> Resource:
        entries: dict[str, Tree] = {
            name: List([Scalar(one.text, one.span, assumption=one.assumption) for one in found], found[0].span)
            for name, found in fields.items()
            if found
        }
        provider = (resource.type == MODULE and self._provider(row)) or resource.provider
        unread = assume(f"`{resource.address}`, which is not read, runs in the network that it names")
        return replace(
            resource,
            type=UNREAD,
            arguments=Mapping(entries, {name: value.span for name, value in entries.items()}, resource.span),
            provider=provider,
            attribute=partial(attribute, self._root.scope, resource.address, resource.arguments, provider),
            assumption=all_of(resource.assumption, unread),
        )


def attribute(scope: str, address: str, given: Mapping, provider: Provider, name: str) -> Tree:
    """An attribute of something unread: its argument, else its provider's setting, else a symbol."""
    unknown = SymbolicString.of(Symbol(f"{scope}:{address}.{name}", f"{address}.{name}"))
    return tf.get(given, name) or Scalar(provider.settings.get(name, unknown), given.span)


def _identifies(resource: Resource, text: SymbolicString) -> bool:
    """Whether a text is a name or id of a resource, and not another attribute such as its range of addresses."""
    spellings = (tf.text(resource.attribute(name)) for name in ("id", "name", "self_link", "email"))
    return resource.is_data or any(spelling and spelling.pieces == text.pieces for spelling in spellings)
