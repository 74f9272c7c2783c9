"""Reads the rows that users add to the catalog, and checks each against the class of its table."""

from __future__ import annotations

from types import NoneType, UnionType
from typing import Any, get_args, get_origin

import msgspec

from analyzer.catalog import Additions
from analyzer.catalog.environments import EnvironmentsTable
from analyzer.catalog.folders import FoldersTable
from analyzer.catalog.host import HostTable
from analyzer.catalog.kubernetes import KubernetesTable
from analyzer.catalog.rows import Row, convert, written_as
from analyzer.catalog.sandboxes import SandboxesTable
from analyzer.catalog.services import ServicesTable
from analyzer.config import fields
from analyzer.model.tree import Mapping, Sequence, Tree, describe, plain

# The tables that users may add to. Each of their sections is a list.
TABLES = {
    table.file: table
    for table in (EnvironmentsTable, FoldersTable, HostTable, KubernetesTable, SandboxesTable, ServicesTable)
}

# What `describe` says of a tree that fits each type. Any other type is a row, which is a mapping.
_DESCRIPTIONS = {str: "a string", bool: "true or false", int: "a number", NoneType: "empty"}
_DESCRIPTIONS |= dict.fromkeys((list, tuple, frozenset), "a list")


def parse(tree: Tree | None) -> Additions:
    additions: Additions = {}
    for name, given in fields.entries(tree, "`catalog`", TABLES).items():
        shapes = sections(name)
        for section, rows in fields.entries(given, f"the catalog table `{name}`", shapes).items():
            for row in fields.items(rows):
                checked = _row(row, shapes[section], f"a row of `{section}`")
                additions.setdefault(name, {}).setdefault(section, []).append(checked)
    return additions


def sections(table: str) -> dict[str, Any]:
    """The type of a row in each section of a table."""
    return {field.encode_name: get_args(written_as(field.type))[0] for field in msgspec.structs.fields(TABLES[table])}


def merged(*parts: Additions) -> Additions:
    additions: Additions = {}
    for part in parts:
        for table, rows_by_section in part.items():
            for section, rows in rows_by_section.items():
                additions.setdefault(table, {}).setdefault(section, []).extend(rows)
    return additions


def _row(tree: Tree, shape: Any, what: str) -> object:
    """The row as plain data, once it is sure to convert."""
    _check(tree, shape, what)
    row = plain(tree)
    try:
        convert(row, shape)
    except msgspec.ValidationError as error:
        fields.fail(tree.span, f"{what} is wrong: {error}")
    return row


def _check(tree: Tree, shape: Any, what: str, may_be_empty: bool = False) -> None:
    """Finds a wrong key or type with its own line and a hint, which the conversion cannot give."""
    shape = _fitting_type(tree, shape, what, may_be_empty)
    if isinstance(tree, Sequence):
        for item in tree.items:
            _check(item, get_args(shape)[0], f"each item of {what}")
    elif isinstance(tree, Mapping) and get_origin(shape) is dict:
        for key, value in tree.entries.items():
            _check(value, get_args(shape)[1], f"`{key}`", may_be_empty=True)
    elif isinstance(tree, Mapping):
        _check_keys(tree, shape, what)


def _fitting_type(tree: Tree, shape: Any, what: str, may_be_empty: bool) -> Any:
    """The one of a field's types that the tree is written as."""
    options = get_args(shape) if isinstance(shape, UnionType) else (shape,)
    allowed = [written_as(option) for option in options if may_be_empty or option is not NoneType]
    fitting = {_DESCRIPTIONS.get(get_origin(option) or option, "a mapping"): option for option in allowed}
    if describe(tree) not in fitting:
        fields.fail(tree.span, f"{what} must be {' or '.join(sorted(fitting))}, but is {describe(tree)}")
    return fitting[describe(tree)]


def _check_keys(tree: Mapping, row: type[Row], what: str) -> None:
    known = {field.encode_name: field for field in msgspec.structs.fields(row)}
    if row.__struct_config__.forbid_unknown_fields:
        fields.entries(tree, what, known)
    for key, field in known.items():
        if key in tree.entries:
            _check(tree.entries[key], field.type, f"`{key}`")
        elif field.required:
            fields.fail(tree.span, f"{what} needs `{key}`")
