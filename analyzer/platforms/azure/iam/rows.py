"""The types of rules/catalog/azure_iam.yaml, which explains each key."""

from __future__ import annotations

from msgspec import field

from analyzer.catalog.rows import Row, Table
from analyzer.platforms.cloud.roles.rows import AccessSections, NamedScope
from analyzer.platforms.cloud.types import Paths


class DatabaseRoleDefinition(Row, frozen=True):
    type: str
    path: str = field(name="list")
    plane: str


class GrantResource(Row, frozen=True):
    types: tuple[str, ...]
    principal: Paths
    block: str | None = None
    scope: Paths = ()
    named: NamedScope | None = None
    role: Paths = ()
    condition: Paths = ()
    name: str = ""
    lists: dict[str, str] = field(default_factory=dict)
    gives: dict[str, tuple[str, ...]] = field(default_factory=dict)
    custom: DatabaseRoleDefinition | None = None


class RoleDefinition(Row, frozen=True):
    """A resource that defines a custom role. `lists` and `withheld` each name the actions, then the data actions."""

    type: str
    name: str
    permissions: str
    lists: tuple[str, str]
    withheld: tuple[str, str] = field(name="not")


class PrincipalKey(Row, frozen=True):
    type: str
    attribute: str
    of: tuple[str, ...]


class KubeconfigAttribute(Row, frozen=True):
    type: str
    attribute: str
    action: str


class AzureIamTable(AccessSections, Table, frozen=True):
    file = "azure_iam"

    parents: Paths
    mere_paths: tuple[str, ...]
    kinds: dict[str, str]
    grants: tuple[GrantResource, ...]
    definitions: tuple[RoleDefinition, ...]
    keys: tuple[PrincipalKey, ...]
    kubeconfigs: tuple[KubeconfigAttribute, ...]
