"""Hands what a cloud says about a caller to the cluster's RBAC evaluator: as a user, a group, or a role's holder."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache

from analyzer.model import patterns
from analyzer.model.assumptions import Assumption, all_of, if_maybe
from analyzer.model.edges import Cause
from analyzer.model.facts import terraform as tf
from analyzer.model.spans import Span
from analyzer.model.tree import Tree
from analyzer.model.values import SymbolicString, Tristate
from analyzer.platforms.bridges.provider import Admission
from analyzer.platforms.bridges.table import CloudRole, RbacRule
from analyzer.platforms.kubernetes.build import Built
from analyzer.platforms.kubernetes.contents import where
from analyzer.platforms.kubernetes.rbac.authorizer import CLUSTER, Subject
from analyzer.platforms.kubernetes.rbac.roles import Role, Rule, Words, split_rule


def as_subject(built: Built, subject: Subject, how: str, span: Span, cause: Cause | None = None) -> Admission:
    target = built.identities.user_or_group(subject, span)
    return Admission(target, f"{how} {subject.kind.lower()} `{subject.name}` in the cluster", span, cause)


def with_role(built: Built, given: CloudRole, *, title: str, scope: str, cause: Cause) -> Iterator[Admission]:
    """The caller has a role in one namespace or in the whole cluster."""
    role = built.identities.roles.get(("", given.role)) if given.role else _role(given.name, title, given.rules)
    if role:
        why = f"which has {title} {'in the cluster' if scope == CLUSTER else where(scope)}"
        yield Admission(built.identities.with_role(role, scope, cause.span), why, cause.span, cause)


def namespaces(built: Built, value: Tree) -> Iterator[tuple[str, Assumption | None]]:
    """The namespaces that a name or pattern stands for, each with what that assumes."""
    pattern = tf.text(value) or SymbolicString()
    if pattern.literal and not patterns.has_wildcard(pattern):
        yield pattern.literal, value.assumption
        return
    for name in list(built.objects.namespaces):
        if (fits := patterns.matches(pattern, SymbolicString.of(name))) is not Tristate.NO:
            yield name, all_of(value.assumption, if_maybe(fits, f"its scope includes namespace `{name}`"))


@cache
def _role(name: str, title: str, rows: tuple[RbacRule, ...]) -> Role:
    lists = ([Words(frozenset(words)) for words in split_rule(row)] for row in rows)
    rules = (Rule(verbs, groups, resources, names, title) for verbs, groups, resources, names in lists)
    return Role("", name, tuple(rules))
