"""What the user chose, from the command line and sandpath.yaml together. Paths are relative to the repository."""

from __future__ import annotations

from enum import StrEnum

from msgspec import Struct

from analyzer.model.nodes import Zone
from analyzer.model.spans import Span
from analyzer.model.structs import repr_without
from analyzer.model.tree import Mapping


class Declaration(Struct, frozen=True):
    """Puts what a selector matches into a zone. One from the command line has no `span`.

    `argument` is what an error calls it, if that is not its zone's flag.
    """

    zone: Zone
    selector: str
    span: Span | None = None
    argument: str = ""


class ComposeChoice(Struct, frozen=True):
    """Files that are merged, in order, into one project. `env_files` replace `.env` for interpolation.

    Projects with the same `host` run on one Docker host.
    """

    files: tuple[str, ...]
    name: str | None = None
    env_files: tuple[str, ...] = ()
    host: str | None = None
    span: Span | None = None


class KubernetesSource(StrEnum):
    MANIFESTS = "manifests"
    KUSTOMIZATION = "kustomization"
    CHART = "chart"


class KubernetesChoice(Struct, frozen=True):
    """What is applied to a cluster. `namespace` is for objects that have none; `values` win over `values_files`."""

    source: KubernetesSource
    path: str
    span: Span
    name: str | None = None
    namespace: str | None = None
    cluster: str | None = None
    release: str | None = None
    values_files: tuple[str, ...] = ()
    values: Mapping | None = None

    __repr__ = repr_without("values")


class TerraformChoice(Struct, frozen=True):
    """The root at `path` with these variable files, or with none given, every root at or below `path`.

    Roots with the same `account` work in one cloud account. `cluster` and `host` are where their Kubernetes and Docker
    objects go.
    """

    path: str
    span: Span
    name: str | None = None
    var_files: tuple[str, ...] = ()
    account: str | None = None
    cluster: str | None = None
    host: str | None = None


class Options(Struct, frozen=True):
    """`compose_files` is the one Compose project. Otherwise `compose` are projects, and discovery finds the others."""

    compose_files: tuple[str, ...] = ()
    compose: tuple[ComposeChoice, ...] = ()
    kubernetes: tuple[KubernetesChoice, ...] = ()
    terraform: tuple[TerraformChoice, ...] = ()
    var_files: tuple[str, ...] = ()
    namespace: str = "default"
