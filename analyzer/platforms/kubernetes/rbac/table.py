"""Built-in roles and escalations. The comments of rules/catalog/kubernetes_rbac.yaml explain the fields."""

from __future__ import annotations

from analyzer.catalog.globs import Globs
from analyzer.catalog.rows import Assumed, Row, Table

WrittenRule = tuple[str, ...]  # verbs, API groups, resources and perhaps names, each with spaces between its words


class BuiltInRole(Row, frozen=True):
    name: str
    rules: tuple[WrittenRule, ...] = ()
    includes: str | None = None
    part_of: str | None = None


class Administrator(Row, frozen=True):
    kind: str
    name: str
    namespace: str | None = None


class ImpliedBinding(Row, frozen=True):
    group: str
    kind: str
    at: str
    account: str
    role: str


class EscalationRow(Row, frozen=True):
    gain: str
    may: WrittenRule
    does: str
    also: tuple[WrittenRule, ...] = ()
    assuming: Assumed | None = None


class RbacTable(Table, frozen=True):
    file = "kubernetes_rbac"

    roles: tuple[BuiltInRole, ...]
    harmless_roles: Globs
    administrators: tuple[Administrator, ...]
    implied_bindings: tuple[ImpliedBinding, ...]
    cluster_scoped: frozenset[str]
    escalations: tuple[EscalationRow, ...]
