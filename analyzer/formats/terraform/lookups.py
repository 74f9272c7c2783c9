"""Which managed resource a data source finds. No data source is ever run."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

from analyzer.formats.terraform import values
from analyzer.formats.terraform.cells import Cell, Cells
from analyzer.formats.terraform.resources import Instance
from analyzer.model.facts import terraform as facts
from analyzer.model.spans import Span
from analyzer.model.tree import Mapping, Sequence, Tree
from analyzer.model.values import SymbolicString, Tristate

_Key = tuple[SymbolicString | None, SymbolicString]  # the key of a map, if the attribute is one, and the value
_Index = dict[_Key, list[Instance]]


class Lookups:
    """Matches the data sources of a root with its managed resources.

    `managed` lists the instances of a type in the whole root.
    """

    def __init__(self, cells: Cells, managed: Callable[[str], list[Instance]]) -> None:
        self.cells = cells
        self.managed = managed
        self._found: dict[Instance, Cell[Instance | None]] = {}
        self._indexes: dict[tuple[str, str], Cell[_Index]] = {}
        self._probes: dict[tuple[Instance, str], Cell[list[_Key]]] = {}
        self._first: dict[tuple[str, str, tuple[SymbolicString | None, ...]], Instance] = {}

    def find(self, source: Instance) -> Instance | None:
        if not source.is_data or not source.row.finds:
            return None
        if source not in self._found:
            if not any(index.open for index in self._indexes.values()) and self.cells.retry_probes():
                self._indexes.clear()
            compute = partial(self._find, source)
            self._found[source] = Cell(source.address, source.arguments.span, compute, lambda: None)
        return self.cells.get(self._found[source])

    def first_alike(self, source: Instance) -> Instance:
        """The first data source that makes the same lookup as this one, which may be itself."""
        given = [value for name in source.row.same_for if (value := source.arguments.get(name))]
        if not given:
            return source
        provider = source.provider()
        settings = tuple(provider.setting(name) for name in provider.row.settings)
        identity = values.fingerprint(Sequence(given, source.arguments.span))
        return self._first.setdefault((source.type, identity, settings), source)

    def _find(self, source: Instance) -> Instance | None:
        nearby = [instance for instance in self._matches(source) if not _is_elsewhere(source, instance)]
        if len(nearby) > 1:
            nearby = [instance for instance in nearby if instance.provider() is source.provider()]
        return nearby[0] if len(nearby) == 1 else None

    def _matches(self, source: Instance) -> list[Instance]:
        """The managed instances that have every value which the data source asks for."""
        kind = source.row.finds_type or source.type
        matches: list[Instance] | None = None
        for attribute, key in _wanted(source):
            having = self._index(kind, attribute, source.arguments.span).get(key, [])
            matches = having if matches is None else [instance for instance in matches if instance in having]
        return matches or []

    def _index(self, kind: str, attribute: str, span: Span) -> _Index:
        def build() -> _Index:
            index: _Index = {}
            for instance in self.managed(kind):
                probe = Cell[list[_Key]](
                    instance.address, span, partial(_keys_of, instance, attribute), list, probe=True
                )
                for key in self.cells.get(self._probes.setdefault((instance, attribute), probe)):
                    index.setdefault(key, []).append(instance)
            return index

        return self.cells.get(self._indexes.setdefault((kind, attribute), Cell(kind, span, build, dict)))


def _keys_of(instance: Instance, attribute: str) -> list[_Key]:
    return _keys(instance.attribute(attribute))


def _keys(value: Tree | None) -> list[_Key]:
    if isinstance(value, Mapping):
        return [(key, text) for key, entry in facts.entries(value) if (text := facts.text(entry)) is not None]
    return [(None, text)] if (text := facts.text(value)) is not None else []


def _wanted(source: Instance) -> Iterator[tuple[str, _Key]]:
    """The attributes and values that a data source asks for."""
    for entry in source.row.finds:
        argument, _, attribute = entry.partition("=")
        for key in _keys(source.arguments.get(argument)):
            yield attribute or argument, key
    if "tags" in source.row.finds:
        yield from _wanted_by_filters(source)


def _wanted_by_filters(source: Instance) -> Iterator[tuple[str, _Key]]:
    for block in facts.elements(source.arguments.get("filter")):
        name, wanted = facts.literal(facts.get(block, "name")) or "", facts.elements(facts.get(block, "values"))
        if len(wanted) == 1 and (text := facts.text(wanted[0])) is not None:
            if name.startswith("tag:"):
                yield "tags", (SymbolicString.of(name.removeprefix("tag:")), text)
            elif name.replace("-", "_") in source.row.finds:
                yield name.replace("-", "_"), (None, text)


def _is_elsewhere(source: Instance, candidate: Instance) -> bool:
    """Whether their providers surely differ in a setting that credentials decide, such as the account."""
    ours, theirs = source.provider(), candidate.provider()
    names = [name for name, rule in ours.row.settings.items() if rule.same_for and ours is not theirs]
    pairs = ((ours.setting(name), theirs.setting(name)) for name in names)
    return any(own and other and own.equals(other) is Tristate.NO for own, other in pairs)
