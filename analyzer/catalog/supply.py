"""The types of rules/catalog/supply.yaml: where workloads take their code from, and which CI services hold identities.

The file explains each key.
"""

from __future__ import annotations

import re

from msgspec import field

from analyzer.catalog.globs import Globs
from analyzer.catalog.rows import Assumed, Row, Table
from analyzer.catalog.services import DataServiceRow


class ManagedRegistry(Row, frozen=True):
    types: tuple[str, ...]
    address: str
    marks: str
    immutable_if: dict[str, str] = field(default_factory=dict)


class SplitImage(Row, frozen=True):
    """An image whose registry and name are two arguments."""

    types: tuple[str, ...]
    block: str
    parts: tuple[str, str]


class MachineImages(Row, frozen=True):
    types: tuple[str, ...]
    paths: tuple[str, ...]
    what: str


class RegistryFile(Row, frozen=True):
    """The configuration file of a registry, with expressions for the lines that limit a push."""

    at: Globs = Globs()
    locked: str | None = None
    read_only: str | None = None


class RegistryServer(DataServiceRow, frozen=True):
    """A registry or package cache that runs as a workload."""

    read_only_if: tuple[str, ...] = ()
    file: RegistryFile = RegistryFile()


class CodeRepository(Row, frozen=True):
    """A managed repository of packages or source."""

    types: tuple[str, ...]
    name: str
    host: str
    what: str
    through: tuple[str, ...] = ()
    unless_format: str | None = None


class InstalledByGrant(Row, frozen=True):
    """Repositories from which a workload is taken to install if its role is granted the action."""

    types: tuple[str, ...]
    action: str
    what: str


class Upstream(Row, frozen=True):
    types: tuple[str, ...]
    paths: tuple[str, ...]


class NamedResources(Row, frozen=True):
    """The resources of a type that another names at these paths."""

    type: str
    paths: tuple[str, ...]


class S3Object(Row, frozen=True):
    """Where a resource names an S3 object that it runs. A row has either `key` or `pattern`."""

    types: tuple[str, ...]
    paths: tuple[str, ...]
    what: str
    block: str | None = None
    when: dict[str, str] = field(default_factory=dict)
    through: NamedResources | None = None
    key: str | None = None
    pattern: str | None = None
    prefix: bool = False
    pinned: tuple[str, ...] = ()
    assuming: Assumed | None = None


class GcsObject(Row, frozen=True):
    """Where a resource names a Cloud Storage object that it runs."""

    types: tuple[str, ...]
    paths: tuple[str, ...]
    what: str
    names: tuple[str, ...] = ()
    pinned: tuple[str, ...] = ()
    assuming: Assumed | None = None


class Artifact(Row, frozen=True):
    """Where a resource names a whole store, or a container in one, that it takes code from."""

    types: tuple[str, ...]
    paths: tuple[str, ...]
    stores: tuple[str, ...]
    what: str
    containers: str | None = None


class PipelineStage(Row, frozen=True):
    types: tuple[str, ...]
    paths: tuple[str, ...]
    runs: tuple[str, ...]


class CiProvider(Row, frozen=True):
    """A CI service, and the ways in which a workload can have a job run there."""

    name: str
    issuer: str
    runners: Globs
    registers: re.Pattern[str]
    address: re.Pattern[str]
    tokens: Globs
    formats: Globs
    places: tuple[str, ...]
    runner_sets: bool = False


class RunnerSet(Row, frozen=True):
    """A custom resource that starts CI runners, and where it names their repository or organization."""

    kind: str
    places: tuple[str, ...]


class Federation(Row, frozen=True):
    """Resources by which an identity outside AWS trusts a CI service."""

    account: str
    types: tuple[str, ...]
    identity: tuple[str, ...]
    of: tuple[str, ...]
    roles: tuple[str, ...] = ()
    held_by: tuple[str, ...] = ()
    subjects: tuple[str, ...] = ()
    direct: re.Pattern[str] | None = None
    providers: str | None = None


class SupplyTable(Table, frozen=True):
    file = "supply"

    registries: tuple[ManagedRegistry, ...]
    split_images: tuple[SplitImage, ...]
    runs: re.Pattern[str]
    machine_images: MachineImages
    servers: tuple[RegistryServer, ...]
    package_options: tuple[str, ...]
    package_variables: Globs
    repositories: tuple[CodeRepository, ...]
    installed_by_grant: InstalledByGrant
    upstreams: tuple[Upstream, ...]
    objects: tuple[S3Object, ...]
    gcs_objects: tuple[GcsObject, ...]
    parts_of_stores: tuple[str, ...]
    artifacts: tuple[Artifact, ...]
    stages: tuple[PipelineStage, ...]
    ci_providers: tuple[CiProvider, ...] = field(name="forges")
    runner_sets: tuple[RunnerSet, ...]
    federations: tuple[Federation, ...]
