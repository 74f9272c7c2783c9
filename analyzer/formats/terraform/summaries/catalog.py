"""Which summary stands in for a call, and how the call's arguments become its inputs."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from msgspec import Struct, field

from analyzer.catalog import Catalog, patterns
from analyzer.catalog.globs import Globs
from analyzer.formats.terraform import choices, values
from analyzer.formats.terraform.bodies import Arguments
from analyzer.formats.terraform.configuration import Configuration
from analyzer.formats.terraform.summaries import functions, language
from analyzer.model.assumptions import assume
from analyzer.model.facts import terraform as facts
from analyzer.model.structs import replace
from analyzer.model.tree import Mapping, Scalar, Sequence, Tree
from analyzer.syntax.hcl import nodes

__all__ = ["Summaries", "Summary", "functions"]  # importing `functions` registers them

_LATEST = 1000
_BOUND = re.compile(r"\s*+(=|<=?|~>)?\s*v?([0-9]{1,4})((?:\.[0-9]+)*)(?:-\S*)?\s*")
_PASSED_ON = "inputs"  # by this argument one summary hands another a whole map of inputs


class Row(Struct, frozen=True, eq=False, dict=True):
    """rules/catalog/terraform_modules.yaml explains the fields."""

    module: str
    files: list[str]
    folders: list[str] = field(default_factory=lambda: ["."])
    since: int = 0
    main: list[str] = field(default_factory=list)
    renamed: dict[str, str] = field(default_factory=dict)
    defaults: dict[str, str] = field(default_factory=dict)
    before: dict[str, Any] = field(default_factory=dict)
    harmless: list[str] = field(default_factory=list)

    @cached_property
    def configuration(self) -> Configuration:
        return language.load(["common", *self.files], self.defaults)

    @cached_property
    def harmless_names(self) -> Globs:
        return patterns(self.harmless)

    def major_of(self, version: str | None, call: nodes.Body) -> int:
        """The latest major version that a call allows."""
        allowed = min((_bound(part) for part in (version or "").split(",")), default=_LATEST)
        if allowed < _LATEST or not self.before:
            return allowed
        is_old = any(map(patterns(self.before["inputs"]).match, call.attributes))
        is_old |= any(isinstance(call.value(name), nodes.Tuple) for name in self.before.get("lists", ()))
        return self.before["major"] - 1 if is_old else allowed


class Summary(Struct, frozen=True):
    row: Row
    major: int
    folder: str

    def input(self, arguments: Arguments, name: str) -> Tree | None:
        """What a call gives for an input, under any of its names. The modules take an empty string for nothing."""
        if name.startswith(language.ASKS):
            return Scalar(self.input(arguments, name.removeprefix(language.ASKS)) is not None, arguments.span)
        spellings = [other for other, own in self.row.renamed.items() if own == name]
        for spelling in spellings if name in self.row.renamed else [name, *spellings]:
            value = _argument(arguments, spelling)
            if value is not None and not values.is_null(value) and facts.literal(value) != "":
                return _without_nulls(value)
        own: dict[str, int | str] = {"major": self.major, "submodule": posixpath.basename(self.folder)}
        return Scalar(own[name], arguments.span) if name in own else None

    def left_out(self, arguments: Arguments) -> Iterator[tuple[str, Tree]]:
        """The arguments that may open a path, and that the summary does not model."""
        known = self.row.configuration.blocks["variable"]
        for name in _names(arguments):
            if self.row.renamed.get(name, name) not in known and not self.row.harmless_names.match(name):
                value = _argument(arguments, name)
                if value is not None and not _is_off(value):
                    yield name, value


class Summaries:
    def __init__(self, catalog: Catalog) -> None:
        table = catalog.table("terraform_modules")
        self._rows: dict[tuple[str, str], list[Row]] = {}
        for fields in table["modules"]:
            row = Row(**fields | {"harmless": [*table["harmless"], *fields.get("harmless", ())]})
            packages = [each.format(module=row.module) for forms in table["publishers"] for each in forms.values()]
            for key in ((package, folder) for package in packages for folder in row.folders):
                self._rows.setdefault(key, []).append(row)

    def find(self, package: str, folder: str, version: str | None, call: nodes.Body) -> Summary | None:
        for row in self._rows.get((package.lower(), folder), ()):
            if (major := row.major_of(version, call)) >= row.since:
                return Summary(row, major, folder)
        return None


def _bound(constraint: str) -> int:
    match = _BOUND.fullmatch(constraint)
    if not match:
        return _LATEST
    return int(match[2]) - (match[1] == "<" and not match[3].strip(".0"))


def _passed_on(arguments: Arguments) -> Mapping:
    passed = arguments.get(_PASSED_ON)
    return passed if isinstance(passed, Mapping) else Mapping({}, {}, arguments.span)


def _names(arguments: Arguments) -> list[str]:
    return [name for name in dict.fromkeys([*arguments, *_passed_on(arguments).entries]) if name != _PASSED_ON]


def _argument(arguments: Arguments, name: str) -> Tree | None:
    if name in arguments:
        return arguments.given(name)
    passed = _passed_on(arguments)
    if name not in passed.entries and (rest := choices.rest_of(passed)):
        unknown = values.child(values.certain(rest), f".{name}", rest.span)
        return facts.assuming(unknown, assume(f"{values.subject(unknown)} is set"))
    return passed.entries.get(name)


def _without_nulls(tree: Tree) -> Tree:
    """An optional attribute that is null is one that is not set."""
    if isinstance(tree, Sequence):
        return replace(tree, items=[_without_nulls(each) for each in tree.items])
    if isinstance(tree, Mapping):
        kept = {key: _without_nulls(each) for key, each in tree.entries.items() if not values.is_null(each)}
        return replace(tree, entries=kept)
    return tree


def _is_off(value: Tree) -> bool:
    if isinstance(value, Scalar):
        return all(
            isinstance(each, Scalar) and facts.literal(each) in ("", "false") for each in facts.alternatives(value)
        )
    return not (value.items if isinstance(value, Sequence) else value.entries or facts.is_open(value))
