"""The manifests, kustomizations and charts that users list under `deployments` in sandpath.yaml."""

from __future__ import annotations

from collections.abc import Sequence
from enum import StrEnum

from msgspec import Struct

from analyzer.config import fields
from analyzer.config.deployments import Entry, EntryType, overlaps
from analyzer.files.workspace import folder_of
from analyzer.model.spans import Span
from analyzer.model.structs import repr_without
from analyzer.model.tree import Mapping, describe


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

    @property
    def paths(self) -> tuple[str, ...]:
        return (self.path, *self.values_files)

    def is_scanned(self, scanned: Sequence[str]) -> bool:
        return overlaps(self.path, self.values_files, scanned)


def _parse(entry: Entry) -> KubernetesChoice:
    source, path = KubernetesSource(entry.key), entry.path()
    if source is not KubernetesSource.MANIFESTS and path.endswith((".yaml", ".yml")):
        path = folder_of(path)
    values = entry.values.get("values")
    if values is not None and not isinstance(values, Mapping):
        fields.fail(
            values.span, f"`values` must be a mapping, but is {describe(values)}; list files under `values_files`"
        )
    return KubernetesChoice(
        source=source,
        path=path,
        span=entry.span,
        name=entry.string("name"),
        namespace=entry.string("namespace"),
        cluster=entry.string("cluster"),
        release=entry.string("release"),
        values_files=entry.paths("values_files"),
        values=values,
    )


_KEYS = ("name", "namespace", "cluster")
TYPES = (
    EntryType(KubernetesSource.MANIFESTS, _KEYS, _parse),
    EntryType(KubernetesSource.KUSTOMIZATION, _KEYS, _parse),
    EntryType(KubernetesSource.CHART, (*_KEYS, "release", "values_files", "values"), _parse),
)
