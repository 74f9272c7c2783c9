"""Built-in and custom roles, by name or id."""

from __future__ import annotations

from collections.abc import Iterable

from analyzer.catalog import Catalog
from analyzer.catalog.globs import Globs
from analyzer.catalog.rows import Row, Table
from analyzer.model.facts import terraform as tf
from analyzer.model.facts.terraform import Resource, Root
from analyzer.model.tree import Tree
from analyzer.model.values import SymbolicString
from analyzer.platforms.azure.iam.rows import RoleDefinition
from analyzer.platforms.cloud import arguments
from analyzer.platforms.cloud.lookup import shown
from analyzer.platforms.cloud.roles.directory import Directory
from analyzer.platforms.cloud.roles.model import (
    Listed,
    Permissions,
    Role,
    attribute,
    listed_role,
    seen_from,
    unknown_role,
)

_PLANES = ("", "data:")
_IDS = ("id", "name", "role_definition_id", "role_definition_resource_id")


class BuiltInRole(Row, frozen=True):
    """The actions of some roles. `names` has each role with its id, where that is listed."""

    names: dict[str, str | None]
    actions: tuple[str, ...] = ()
    not_actions: tuple[str, ...] = ()
    data: tuple[str, ...] = ()
    not_data: tuple[str, ...] = ()


class AzureRolesTable(Table, frozen=True):
    file = "azure_iam_roles"

    roles: tuple[BuiltInRole, ...]
    harmless: Globs


class Roles:
    def __init__(self, directory: Directory, definitions: Iterable[RoleDefinition], catalog: Catalog) -> None:
        self._table = catalog.read(AzureRolesTable)
        self._built_in: dict[str, Role] = {}
        for row in reversed(self._table.roles):
            for name, id in row.names.items():
                self._built_in |= dict.fromkeys((name.lower(), id or name.lower()), _built_in(name, id or "", row))
        self._custom: dict[SymbolicString, list[tuple[Root, Role]]] = {}
        for definition in definitions:
            for root, resource in directory.resources(definition.type):
                self._define(root, resource, definition)

    def named(self, root: Root, given: SymbolicString) -> Role:
        """A role by its name, its id, or the GUID that ends that."""
        names = [given, given.split("/")[-1]]
        for source in root.referenced(given, "azurerm_role_definition"):
            names += filter(None, (tf.text(source.get(argument)) for argument in ("name", "role_definition_id")))
        for name in map(SymbolicString.lower, names):
            if role := seen_from(root, self._custom.get(name, ())) or self._built_in.get(name.literal or ""):
                return role
        label = shown(names[-1])
        return Role(label, (Permissions(),)) if self._table.harmless.match(label) else unknown_role(label)

    def _define(self, root: Root, resource: Resource, row: RoleDefinition) -> None:
        name = tf.text(arguments.first(resource.arguments, [row.name])) or SymbolicString.of(resource.address)
        blocks = arguments.items(resource.arguments, [row.permissions])
        lists = [(_by_plane(block, row.lists), _by_plane(block, row.withheld)) for block in blocks]
        role = listed_role(shown(name), lists, is_custom=True)
        for spelling in (name, *(attribute(resource, id) for id in _IDS)):
            self._custom.setdefault(spelling.lower(), []).append((root, role))


def _by_plane(block: Tree, keys: tuple[str, str]) -> Listed:
    return [(plane, tf.get(block, key)) for plane, key in zip(_PLANES, keys, strict=True)]


def _built_in(name: str, id: str, row: BuiltInRole) -> Role:
    held = (*row.actions, *(f"data:{action}" for action in row.data))
    withheld = (*row.not_actions, *(f"data:{action}" for action in row.not_data))
    return Role(name, (Permissions(held, withheld),), id=id)
