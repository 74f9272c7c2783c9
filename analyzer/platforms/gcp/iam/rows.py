"""The types of rules/catalog/gcp_iam.yaml, which explains each key."""

from __future__ import annotations

from analyzer.catalog.rows import Row, Table
from analyzer.platforms.cloud.roles.rows import AccessSections


class AccountKey(Row, frozen=True):
    type: str
    attribute: str
    of: str
    scope: str


class DefaultAccount(Row, frozen=True):
    """The pattern of a default account's `email`, and the data `source` that gives it."""

    email: str
    source: str
    by_number: bool = False


class OrganizationPolicy(Row, frozen=True):
    """A resource that enforces a constraint `on` a scope of some `kind`."""

    type: str
    on: str
    kind: str
    constraint: str
    enforced: str


class DefaultGrant(Row, frozen=True):
    """The role that a default account starts with, and what takes it away."""

    role: str
    removed_by: str
    constraint: str
    policies: tuple[OrganizationPolicy, ...]


class GoogleIamTable(AccessSections, Table, frozen=True):
    file = "gcp_iam"

    keys: tuple[AccountKey, ...]
    default_accounts: dict[str, DefaultAccount]
    default_grant: DefaultGrant
    denied_as: dict[str, str]
    present_years: tuple[int, int]
