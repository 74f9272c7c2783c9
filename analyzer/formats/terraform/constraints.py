"""Converts the value of a variable to its declared type, filling in `optional()` attributes."""

from __future__ import annotations

from analyzer.formats.terraform import choices, members, values
from analyzer.formats.terraform.budget import spend
from analyzer.formats.terraform.configuration import dotted_name
from analyzer.formats.terraform.expressions import Scope, evaluate
from analyzer.formats.terraform.values import Invalid, Lazy, certain, is_known, is_null
from analyzer.model.facts.terraform import Choice, PartialMapping, assuming
from analyzer.model.structs import replace
from analyzer.model.tree import Mapping, Scalar, Sequence, Tree
from analyzer.model.values import SymbolicString
from analyzer.syntax.hcl import nodes
from analyzer.syntax.hcl.nodes import Node


def convert(value: Tree, constraint: Node | None, scope: Scope) -> Tree:
    """A value that does not fit is left as it is: it says more than an unknown would."""
    spend()
    if constraint is None or is_null(value):
        return value
    if value.assumption:
        return assuming(convert(certain(value), constraint, scope), value.assumption)
    if isinstance(value, Choice):
        return replace(value, options=tuple(convert(option, constraint, scope) for option in value.options))
    if isinstance(constraint, nodes.Parentheses):
        return convert(value, constraint.inner, scope)
    try:
        if isinstance(constraint, nodes.Call) and constraint.arguments:
            return _collection(value, constraint.name, constraint.arguments[0], scope)
        return _primitive(value, dotted_name(constraint))
    except Invalid:
        return value


def _primitive(value: Tree, kind: str | None) -> Tree:
    if not isinstance(value, Scalar) or not is_known(value):
        return value
    if kind == "string" and not isinstance(value.value, str | SymbolicString):
        return Scalar(values.to_string(value), value.span)
    if kind == "number":
        return Scalar(values.to_number(value), value.span)
    return Scalar(values.to_bool(value), value.span) if kind == "bool" else value


def _collection(value: Tree, kind: str, inner: Node, scope: Scope) -> Tree:
    if kind == "object" and isinstance(inner, nodes.Object):
        return value if isinstance(value, Sequence) else _object(value, inner, scope)
    if kind in ("list", "set") and (isinstance(value, Sequence) or kind == "set"):
        items = [convert(item, inner, scope) for item in choices.as_list(value)]
        return choices.make_set(items, value.span) if kind == "set" else Sequence(items, value.span)
    if kind == "tuple" and isinstance(value, Sequence) and isinstance(inner, nodes.Tuple):
        kinds = [*inner.items, *[None] * len(value.items)]
        return Sequence(
            [convert(item, each, scope) for item, each in zip(value.items, kinds, strict=False)], value.span
        )
    if kind == "map" and isinstance(value, Mapping):
        return replace(value, entries={key: convert(each, inner, scope) for key, each in value.entries.items()})
    return value


def _object(value: Tree, attributes: nodes.Object, scope: Scope) -> Tree:
    if isinstance(value, Scalar) and is_known(value):
        return value
    result = PartialMapping({}, {}, value.span)
    for key, constraint in attributes.items:
        name, default = dotted_name(key) or "", None
        is_optional = isinstance(constraint, nodes.Call) and constraint.name == "optional" and constraint.arguments
        if is_optional and isinstance(constraint, nodes.Call):
            default = constraint.arguments[1] if len(constraint.arguments) > 1 else None
            constraint = constraint.arguments[0]
        try:
            found = members.member(value, Scalar(name, value.span), value.span)
        except members.Missing:
            found = Scalar(None, value.span)
        # An unknown that may be unset is just as unknown, unless a default would take its place.
        if not is_optional or (default is None and not is_known(found) and not isinstance(value, Mapping | Lazy)):
            found = certain(found)
        elif found.assumption or is_null(found) or isinstance(found, Choice):
            found = choices.or_default(found, evaluate(default, scope) if default else Scalar(None, value.span))
        result.entries[name] = convert(found, constraint, scope)
        result.keys[name] = value.keys.get(name, found.span) if isinstance(value, Mapping) else found.span
    return result
