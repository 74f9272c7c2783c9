"""The types of rules/catalog/copies.yaml: how data is copied from one place to another. The file explains each key."""

from __future__ import annotations

import re

from msgspec import field

from analyzer.catalog.globs import Globs
from analyzer.catalog.rows import Assumed, Row, Table
from analyzer.catalog.services import DataServiceRow


class SecretManager(Row, frozen=True):
    images: Globs


class DatabaseOperator(Row, frozen=True):
    """Where a custom resource for a database names the database that it is a copy of."""

    kind: str
    by_name: tuple[str, ...] = ()
    by_host: tuple[str, ...] = ()
    by_backup: tuple[str, ...] = ()
    by_entry: tuple[str, ...] = ()
    entries: str | None = None
    namespace: str | None = None


class CopyLink(Row, frozen=True):
    """Terraform resources that move data from those named at `origins` to those named at `to`.

    Without `origins` or `to`, that end is the resource itself. Without `of` or `to_types`, it may be of any type.
    """

    types: tuple[str, ...]
    origins: tuple[str, ...] = field(name="from", default=())
    of: tuple[str, ...] = ()
    in_text: str | None = None
    by_tags: tuple[str, ...] = ()
    from_all: bool = False
    to: tuple[str, ...] = ()
    to_types: tuple[str, ...] = ()
    to_name: tuple[str, str] | None = None
    block: str | None = None
    off_if: dict[str, str] = field(default_factory=dict)
    unlogged_if: dict[str, str] = field(default_factory=dict)
    how: str | None = None
    attaches: bool = False
    data: bool = False
    declared_only: bool = False
    only_data: bool = False
    assuming: Assumed | None = None
    if_set: str | None = None


class LogReaders(Row, frozen=True):
    """The grants that read the logs of every workload in a Google Cloud project."""

    types: tuple[str, ...]
    roles: tuple[str, ...]
    assuming: Assumed


class CopiesTable(Table, frozen=True):
    file = "copies"

    primary_variables: Globs
    follow_commands: tuple[str, ...]
    dump_commands: tuple[str, ...]
    dump_images: Globs
    load_commands: tuple[str, ...]
    seed_folders: tuple[str, ...]
    bucket_command: re.Pattern[str]
    alias_command: re.Pattern[str]
    mirror_command: re.Pattern[str]
    log_stores: tuple[DataServiceRow, ...]
    log_viewers: Globs
    log_shippers: Globs
    secret_managers: tuple[SecretManager, ...]
    operators: tuple[DatabaseOperator, ...]
    links: tuple[CopyLink, ...]
    log_readers: LogReaders
    lookups: tuple[str, ...]
    volumes: tuple[str, ...]
    final_snapshots: tuple[str, ...]
    names_inside: tuple[str, ...]
