"""Reads role assignments, and the grants that vaults and databases keep for themselves."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial

from analyzer.model.assumptions import Assumption, all_of, assume
from analyzer.model.facts.terraform import Resource, Root
from analyzer.model.spans import Span
from analyzer.model.tree import Tree
from analyzer.model.values import SymbolicString
from analyzer.platforms.azure.iam import conditions
from analyzer.platforms.azure.iam.hierarchy import Hierarchy
from analyzer.platforms.azure.iam.principals import Principals
from analyzer.platforms.azure.iam.roles import Roles
from analyzer.platforms.azure.iam.rows import GrantResource
from analyzer.platforms.cloud import arguments
from analyzer.platforms.cloud.lookup import shown
from analyzer.platforms.cloud.roles.directory import Directory
from analyzer.platforms.cloud.roles.model import (
    Assignment,
    Permissions,
    Role,
    Scope,
    attribute,
    listed_role,
    texts,
    unknown_role,
)


class Grants:
    """Turns Azure's grants into the assignments of the directory's identities."""

    def __init__(self, directory: Directory, hierarchy: Hierarchy, principals: Principals, roles: Roles) -> None:
        self._directory = directory
        self._hierarchy = hierarchy
        self._principals = principals
        self._roles = roles

    def read(self, rows: Iterable[GrantResource]) -> None:
        for row in rows:
            for root, resource in self._directory.resources(*row.types):
                blocks = arguments.items(resource.arguments, [row.block]) if row.block else [resource.arguments]
                for block in blocks:
                    self._read(root, resource, block, row)

    def _read(self, root: Root, resource: Resource, block: Tree, row: GrantResource) -> None:
        holders = [
            (identity, all_of(listed, meant))
            for id, listed in _texts(block, row.principal)
            for identity, meant in self._principals.granted(root, id)
        ]
        if not holders:
            return
        written = next(iter(_texts(block, row.condition)), None)
        condition = written and conditions.read(written[0], partial(self._roles.named, root))
        span = _line(block, row)
        assumption = resource.assumption
        if written and written[1]:
            condition, assumption = None, all_of(assumption, assume("the grant has no condition, or one that holds"))
        for scope, placed in self._scopes(root, resource, row):
            for role, chosen in self._granted(root, block, row):
                cause = self._directory.cause(role, scope, span)
                for identity, meant in holders:
                    assumed = all_of(assumption, placed, chosen, meant)
                    identity.assignments.append(Assignment(role, scope, root, cause, assumed, condition))

    def _scopes(self, root: Root, resource: Resource, row: GrantResource) -> Iterator[tuple[Scope, Assumption | None]]:
        if by_name := row.named:
            group, name = self._hierarchy.group_of(root, resource), attribute(resource, by_name.argument)
            yield self._directory.refer(root, by_name.kind, name, group, resource.span), None
        elif row.scope:
            for id, assumption in _texts(resource.arguments, row.scope):
                yield self._hierarchy.at(root, id, resource.span), assumption
        else:
            yield self._directory.by_resource[resource], None

    def _granted(self, root: Root, block: Tree, row: GrantResource) -> Iterator[tuple[Role, Assumption | None]]:
        if row.lists:
            listed = [
                (plane, granted) for path, plane in row.lists.items() for granted in arguments.values(block, path)
            ]
            yield listed_role(row.name, [(listed, [])]), None
        elif row.gives:
            names = _texts(block, row.role) or [(SymbolicString.of(row.name), None)]
            yield from ((self._database_role(root, name, row), assumption) for name, assumption in names)
        else:
            yield from ((self._roles.named(root, name), assumption) for name, assumption in _texts(block, row.role))

    def _database_role(self, root: Root, name: SymbolicString, row: GrantResource) -> Role:
        last = name.split("/")[-1]
        if given := row.gives.get(last.literal or "") or row.gives.get("*"):
            return Role(shown(last), (Permissions(given),))
        if not row.custom or not (definitions := root.referenced(name, row.custom.type)):
            return unknown_role(shown(last), Permissions(("database:*",)))
        definition = definitions[0]
        if definition.is_data:
            return self._database_role(root, SymbolicString(attribute(definition, "role_definition_id").pieces), row)
        listed = [(row.custom.plane, actions) for actions in arguments.values(definition.arguments, row.custom.path)]
        return listed_role(shown(attribute(definition, "name")), [(listed, [])])


def _line(block: Tree, row: GrantResource) -> Span:
    """The line of a grant's role, or else of its principal."""
    return next(filter(None, (arguments.line(block, path) for path in (*row.role, *row.principal))), block.span)


def _texts(block: Tree, paths: Iterable[str]) -> list[tuple[SymbolicString, Assumption | None]]:
    return [text for value in arguments.items(block, paths) for text in texts(value)]
