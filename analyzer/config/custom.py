"""Reads the user's own folder of rules and catalog rows. They are data, and nothing in them is run."""

from __future__ import annotations

import posixpath
from collections.abc import Collection, Iterator
from typing import NamedTuple

from analyzer.catalog import Additions
from analyzer.config import additions, fields, rules
from analyzer.files.workspace import Workspace, join
from analyzer.model.diagnostics import InputError, UsageError, suggest
from analyzer.model.nodes import CREDENTIAL_HOLDER, HOST_CREDENTIAL
from analyzer.model.rules import Rule
from analyzer.model.spans import Span
from analyzer.model.tree import Mapping, Tree

_ENDINGS = (".yaml", ".yml")


class Custom(NamedTuple):
    rules: tuple[Rule, ...]
    catalog: Additions


def read(tree: Tree | None, folder: str, reader: Workspace, taken: Collection[str]) -> Custom:
    """`tree` is the value of `custom`, and `taken` are the ids of the built-in rules."""
    if tree is None:
        return Custom((), {})
    own = join(folder, fields.string(tree, "`custom`"))
    if own is None or not reader.tree.is_folder(own):
        fields.fail(tree.span, "`custom` must be a folder of the repository, relative to this file")
    by_id: dict[str, Rule] = {}
    for file, text in _files(own, reader):
        rule = rules.parse(text, file)
        if rule.info.id in taken or rule.info.id in by_id:
            fields.fail(Span(file), f"there is a rule `{rule.info.id}` already; give this one another id")
        _check_words(fields.document(text, file, rules.KEYS, rules.VERSION))
        by_id[rule.info.id] = rule
    tables = {_table_of(file): _rows(text, file) for file, text in _files(posixpath.join(own, "catalog"), reader)}
    return Custom(tuple(by_id.values()), additions.parse(Mapping(dict(tables), {}, tree.span)))


def _check_words(entries: dict[str, Tree]) -> None:
    """A misspelt trait or a wildcard would match nothing, and the rule would pass in silence."""
    for key, value in entries.items():
        for item in fields.items(value):
            if isinstance(item, Mapping):
                _check_words(item.entries)
            elif key == "name" and "*" in fields.string(item, "`name`"):
                fields.fail(item.span, "a `name` in a rule is exact; list the names, or select by `zone` or `kind`")
            elif key in ("has", "lacks") and (trait := fields.string(item, f"`{key}`")) not in (known := _traits()):
                fields.fail(item.span, f"there is no trait `{trait}`.{suggest(trait, known)}")


def _traits() -> set[str]:
    """The traits that a rule may name: those that the built-in rules test, and a few that they have no use for."""
    queries = [query for rule in rules.built_in() for query in rule.queries]
    ends = [end for query in queries for end in (*query.source, *query.target)]
    tested = [query.has | query.lacks for query in queries] + [end.has | end.lacks for end in ends]
    return {CREDENTIAL_HOLDER, HOST_CREDENTIAL, "through-proxy"}.union(*tested)


def _files(folder: str, reader: Workspace) -> Iterator[tuple[str, str]]:
    if not reader.tree.is_folder(folder):
        return
    for file in reader.tree.files_in(folder):
        if file.endswith(_ENDINGS):
            try:
                yield file, reader.text(file)
            except InputError as error:
                raise UsageError(str(error)) from None


def _table_of(file: str) -> str:
    name = posixpath.splitext(posixpath.basename(file))[0]
    if name not in additions.TABLES:
        tables = ", ".join(additions.TABLES)
        fields.fail(Span(file), f"a catalog file is named for its table: {tables}.{suggest(name, additions.TABLES)}")
    return name


def _rows(text: str, file: str) -> Mapping:
    sections = fields.document(text, file, additions.sections(_table_of(file)), rules.VERSION)
    del sections["version"]
    return Mapping(sections, {}, Span(file))
