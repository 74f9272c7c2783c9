"""Built-in and custom roles, by name or id."""

from __future__ import annotations

from fnmatch import fnmatchcase

from analyzer.catalog import Catalog
from analyzer.model.facts import terraform as tf
from analyzer.model.facts.terraform import Resource, Root
from analyzer.model.values import SymbolicString
from analyzer.platforms.cloud import arguments
from analyzer.platforms.cloud.lookup import shown
from analyzer.platforms.cloud.roles.directory import Directory
from analyzer.platforms.cloud.roles.model import (
    Permissions,
    Role,
    Row,
    are_alternatives,
    attribute,
    listed_role,
    unknown_role,
)

_PLANES = ("", "data:")


class Roles:
    def __init__(self, directory: Directory, catalog: Catalog) -> None:
        self._table = catalog.table("azure_iam_roles")
        self._built_in: dict[str, Role] = {}
        for row in reversed(self._table["roles"]):
            for name, id in row["names"].items():
                self._built_in |= dict.fromkeys((name.lower(), id or name.lower()), _built_in(name, id or "", row))
        self._custom: dict[SymbolicString, list[tuple[Root, Role]]] = {}
        for row in directory.table["definitions"]:
            for root, resource in directory.resources(row["type"]):
                self._define(root, resource, row)

    def named(self, root: Root, given: SymbolicString) -> Role:
        """A role by its name, its id, or the GUID that ends that."""
        last = given.split("/")[-1]
        spellings = [given, last]
        for source in root.referenced(given, "azurerm_role_definition"):
            spellings += filter(None, (tf.text(source.get(each)) for each in ("name", "role_definition_id")))
        for each in map(SymbolicString.lower, spellings):
            if declared := [found for found in self._custom.get(each, ()) if not are_alternatives(found[0], root)]:
                return next((role for home, role in declared if home is root), declared[0][1])
            if role := self._built_in.get(each.literal or ""):
                return role
        name = shown(spellings[-1])
        if any(fnmatchcase(name.lower(), each.lower()) for each in self._table["harmless"]):
            return Role(name, (Permissions(),))
        return unknown_role(name)

    def _define(self, root: Root, resource: Resource, row: Row) -> None:
        name = tf.text(arguments.first(resource.arguments, [row["name"]])) or SymbolicString.of(resource.address)
        blocks = arguments.items(resource.arguments, [row["permissions"]])
        lists = [
            tuple(
                [(plane, tf.get(block, key)) for plane, key in zip(_PLANES, row[side], strict=True)]
                for side in ("lists", "not")
            )
            for block in blocks
        ]
        role = listed_role(shown(name), [(included, excluded) for included, excluded in lists], True)
        ids = (
            attribute(resource, each) for each in ("id", "name", "role_definition_id", "role_definition_resource_id")
        )
        for each in (name, *ids):
            self._custom.setdefault(each.lower(), []).append((root, role))


def _built_in(name: str, id: str, row: Row) -> Role:
    held = (*row.get("actions", ()), *(f"data:{each}" for each in row.get("data", ())))
    withheld = (*row.get("not_actions", ()), *(f"data:{each}" for each in row.get("not_data", ())))
    return Role(name, (Permissions(held, withheld),), id=id)
