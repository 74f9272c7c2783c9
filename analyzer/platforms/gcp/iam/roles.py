"""Basic, predefined and custom roles, and the access scopes that limit a machine's tokens."""

from __future__ import annotations

from msgspec import field

from analyzer.catalog import Catalog
from analyzer.catalog.globs import CasedGlobs
from analyzer.catalog.rows import Row, Table
from analyzer.model.facts import terraform as tf
from analyzer.model.facts.terraform import Root
from analyzer.model.structs import replace
from analyzer.model.tree import Tree
from analyzer.model.values import SymbolicString
from analyzer.platforms.cloud.lookup import shown
from analyzer.platforms.cloud.roles.directory import Directory
from analyzer.platforms.cloud.roles.model import (
    ALL,
    Permissions,
    Role,
    attribute,
    listed_role,
    seen_from,
    unknown_role,
)

_CUSTOM = ("google_project_iam_custom_role", "google_organization_iam_custom_role")


class PredefinedRole(Row, frozen=True):
    names: tuple[str, ...]
    permissions: tuple[str, ...]
    withheld: tuple[str, ...] = field(name="except", default=())
    by_default: tuple[str, ...] = ()


class GoogleRolesTable(Table, frozen=True):
    file = "gcp_iam_roles"

    roles: tuple[PredefinedRole, ...]
    harmless: CasedGlobs
    confined: frozenset[str]
    access_scopes: dict[str, tuple[str, ...]]


class Roles:
    """Finds a role by its name."""

    def __init__(self, directory: Directory, catalog: Catalog) -> None:
        self._table = catalog.read(GoogleRolesTable)
        self._rows = {name: row for row in reversed(self._table.roles) for name in row.names}
        self._predefined: dict[str, Role] = {}
        self._limits: dict[str, Role] = {}
        self._custom: dict[SymbolicString, list[tuple[Root, Role]]] = {}
        for root, resource in directory.resources(*_CUSTOM):
            is_off = tf.literal(resource.get("stage")) == "DISABLED"
            listed = [("", None if is_off else resource.get("permissions"))]
            role = listed_role(
                attribute(resource, "role_id").literal or resource.address, [(listed, [])], is_custom=True
            )
            self._custom.setdefault(attribute(resource, "name"), []).append((root, role))

    def named(self, root: Root, name: SymbolicString) -> Role:
        if custom := seen_from(root, self._custom.get(name, ())):
            return custom
        spelt = name.literal or ""
        if not spelt.startswith("roles/") and spelt not in self._rows:
            return unknown_role(shown(name))
        if spelt not in self._predefined:
            self._predefined[spelt] = replace(self._predefined_role(spelt), id=spelt)
        return self._predefined[spelt]

    def limit(self, scopes: tuple[Tree, ...] | None) -> Role | None:
        """What tokens with these OAuth scopes can be used for; None if that is everything."""
        if scopes is None:
            return None
        return self.limit_to(*(None if scope.assumption else tf.literal(scope) for scope in scopes))

    def limit_to(self, *names: str | None) -> Role | None:
        """What tokens with scopes of these names can be used for. A name that is not known is None."""
        known = sorted({name.rpartition("/")[2] for name in names if name})
        allowed = tuple(permission for name in known for permission in self._table.access_scopes.get(name, ()))
        if "*" in allowed:
            return None
        key = ",".join([*known, "?"] if None in names else known)
        return self._limits.setdefault(key, Role(key, (Permissions(allowed),), (ALL,) if None in names else ()))

    def _predefined_role(self, name: str) -> Role:
        short = name.removeprefix("roles/")
        if row := self._rows.get(short):
            held = Permissions(row.permissions, row.withheld)
            return Role(name, (held,), by_default=Permissions(row.by_default))
        if self._table.harmless.match(short):
            return Role(name, (Permissions(),))
        service = short.partition(".")[0]
        is_confined = service in self._table.confined and not short.lower().endswith("serviceagent")
        return unknown_role(name, Permissions((f"{service}.*",)) if is_confined else ALL)
