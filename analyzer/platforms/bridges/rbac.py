"""Hands what a cloud says about a caller to the cluster's RBAC evaluator: as a user, a group, or a role's holder."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

from analyzer.model import patterns
from analyzer.model.assumptions import Assumption, all_of, assume, if_maybe
from analyzer.model.edges import Cause
from analyzer.model.facts import terraform as tf
from analyzer.model.spans import Span
from analyzer.model.tree import Tree
from analyzer.model.values import SymbolicString, Tristate
from analyzer.platforms.bridges.provider import Admission
from analyzer.platforms.kubernetes.build import Built
from analyzer.platforms.kubernetes.contents import where
from analyzer.platforms.kubernetes.rbac.authorizer import CLUSTER, Subject
from analyzer.platforms.kubernetes.rbac.roles import Role, Rule, Words, split_rule

_EVERYTHING = "cluster-admin"


def as_subject(
    built: Built, kind: str, name: SymbolicString, how: str, span: Span, cause: Cause | None = None
) -> Admission:
    target = built.identities.user_or_group(Subject(kind, name), span)
    return Admission(target, f"{how} {kind.lower()} `{name}` in the cluster", span, cause)


def with_role(
    built: Built,
    row: Mapping[str, Any] | None,
    noun: str,
    name: str,
    scope: str,
    cause: Cause,
    assumption: Assumption | None,
) -> Iterator[Admission]:
    """`row` names a built-in `role` or has `rules`. With no row, the role may allow anything."""
    title = f"{noun} `{name}`"
    if row is None:
        row, assumption = {"role": _EVERYTHING}, all_of(assumption, assume(f"{title}, which is not known, allows it"))
    role = (
        built.identities.roles.get(("", row["role"]))
        if "role" in row
        else _role(name, title, *map(tuple, row["rules"]))
    )
    if role:
        why = f"which has {title} {'in the cluster' if scope == CLUSTER else where(scope)}"
        yield Admission(built.identities.with_role(role, scope, cause.span), why, cause.span, cause, assumption)


def namespaces(built: Built, value: Tree) -> Iterator[tuple[str, Assumption | None]]:
    """The namespaces that a name or pattern stands for, each with what that assumes."""
    pattern = tf.text(value) or SymbolicString()
    if pattern.literal and not patterns.has_wildcard(pattern):
        yield pattern.literal, value.assumption
        return
    for name in list(built.objects.namespaces):
        if (fits := patterns.matches(pattern, SymbolicString.of(name))) is not Tristate.NO:
            yield name, all_of(value.assumption, if_maybe(fits, f"its scope includes namespace `{name}`"))


def assuming(admission: Admission, assumption: Assumption | None) -> Admission:
    return admission._replace(assumption=all_of(assumption, admission.assumption))


@cache
def _role(name: str, title: str, *rows: tuple[str, ...]) -> Role:
    lists = ([Words(frozenset(words)) for words in split_rule(row)] for row in rows)
    rules = (Rule(verbs, groups, resources, names, title) for verbs, groups, resources, names in lists)
    return Role("", name, tuple(rules))
