"""What is known of each opaque node, and which of them a value comes from."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from msgspec import Struct

from analyzer.model.assumptions import Assumption, all_of
from analyzer.model.facts import terraform as tf
from analyzer.model.facts.terraform import Resource, Root
from analyzer.model.nodes import Deployment, Node
from analyzer.model.spans import Span
from analyzer.model.tree import Mapping, Sequence, Tree
from analyzer.model.values import SymbolicString

MODULE = "module"  # the type of the resource that stands for a module call
_STEP = re.compile(r"[.\[]")


class Argument(NamedTuple):
    """A string among the arguments. `key` is the dotted path to it in lower case, and `name` what it is called."""

    key: str
    name: str
    text: SymbolicString
    span: Span
    assumption: Assumption | None


class Site(NamedTuple):
    """A place in a network of a cloud, as a resource of the type `unread` whose arguments are the fields of that."""

    cloud: str
    resource: Resource


class Opaque(Struct, frozen=True, eq=False):
    node: Node
    root: Root
    resource: Resource
    arguments: tuple[Argument, ...]
    site: Site | None


class OpaqueIndex:
    def __init__(self, things: Iterable[Opaque] = ()) -> None:
        self.all = list(things)
        self._by_address = {(thing.root.deployment, thing.resource.address): thing for thing in self.all}

    def at(self, root: Root, address: str) -> Opaque | None:
        return self._by_address.get((root.deployment, address))

    def sites(self, cloud: str) -> list[tuple[Opaque, Resource]]:
        return [(thing, thing.site.resource) for thing in self.all if thing.site and thing.site.cloud == cloud]

    def maker(self, deployment: Deployment | None, output: str) -> Opaque | None:
        """The one of which a name such as `module.db.arn` is an output or an attribute."""
        if deployment is None:
            return None
        found = (self._by_address.get((deployment, address)) for address in addresses_in(output))
        return next(filter(None, found), None)

    def behind(self, root: Root, text: SymbolicString) -> Opaque | None:
        """The one whose output a text is, or starts with."""
        first = text.pieces[0] if text.pieces else ""
        return None if isinstance(first, str) else self.maker(root.deployment, first.name)


def addresses_in(output: str) -> list[str]:
    """The addresses that the name of an unknown may start with, longest first."""
    return [output[: step.start()] for step in _STEP.finditer(output)][::-1]


def arguments_of(tree: Mapping) -> Iterator[Argument]:
    """Every string in a block, at any depth. A `value` beside a `name` goes by that name."""
    pending: list[tuple[Tree, str, str, Span, Assumption | None]] = [(tree, "", "", tree.span, None)]
    seen: set[tuple[Tree, str]] = set()
    while pending:
        value, key, name, span, outer = pending.pop()
        if (value, name) in seen:
            continue
        seen.add((value, name))
        assumption = all_of(outer, value.assumption)
        if isinstance(value, Mapping):
            pending += (
                (
                    inner,
                    f"{key}.{entry.lower()}".lstrip("."),
                    _name(value, entry),
                    _line(value, entry, span),
                    assumption,
                )
                for entry, inner in reversed(value.entries.items())
            )
        elif isinstance(value, Sequence | tf.Choice):
            parts = value.items if isinstance(value, Sequence) else value.options
            pending += ((part, key, name, span, assumption) for part in reversed(parts))
        elif isinstance(value.value, str | SymbolicString) and (text := tf.text(value)) and text.pieces:
            yield Argument(key, name, text, span, assumption)


def _name(block: Mapping, key: str) -> str:
    return (key == "value" and tf.literal(block.entries.get("name"))) or key


def _line(block: Mapping, key: str, outer: Span) -> Span:
    """The line of a key, unless its block is spelt in another file."""
    own = block.keys.get(key, outer)
    return own if own.file == outer.file else outer
