"""What reading Kubernetes files needs to know about kinds, layouts, Kustomize, Helm and templates."""

from __future__ import annotations

import re

from msgspec import field

from analyzer.catalog.globs import Globs
from analyzer.catalog.rows import Row, Table


class ApiGroup(Row, frozen=True):
    group: str
    kinds: tuple[str, ...]


class PassingHook(Row, frozen=True):
    """An annotation by which an object is gone while the workloads run."""

    annotation: str
    beside: str | None = field(name="with", default=None)
    only: frozenset[str] = frozenset()
    any_of: frozenset[str] = field(name="any", default=frozenset())


class PodTemplatePath(Row, frozen=True):
    kinds: tuple[str, ...]
    path: str


class MergeKeys(Row, frozen=True):
    """The keys by which a strategic patch pairs the items of some lists."""

    keys: tuple[str, ...]
    lists: tuple[str, ...]


class TransformedFields(Row, frozen=True):
    """Fields that a Kustomize transformer sets. A row with no `kinds` is for every kind that holds a pod's template."""

    kinds: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    in_pods: tuple[str, ...] = ()
    create: bool = False
    to: tuple[str, ...] = ()


class HelmError(Row, frozen=True):
    says: str
    means: str


class ManifestGenerator(Row, frozen=True):
    """A language that generates manifests, and what is found in a file that does so."""

    name: str
    endings: tuple[str, ...]
    indicator: re.Pattern[str] = field(name="sign")


class ManifestsTable(Table, frozen=True):
    file = "manifests"

    built_in: tuple[ApiGroup, ...]
    retired_groups: frozenset[str]
    foreign_groups: Globs
    cluster_scoped: tuple[str, ...]
    restricting: frozenset[str]
    granting: frozenset[str]
    supplying: frozenset[str]
    passing_hooks: tuple[PassingHook, ...]
    running: frozenset[str]

    environments: tuple[tuple[str, ...], ...]
    sample_values: frozenset[str]
    shelved_folders: frozenset[str]
    shelved_files: frozenset[str]
    shelved_endings: frozenset[str]
    environment_folders: frozenset[str]
    cluster_folders: frozenset[str]
    shared_folders: frozenset[str]

    pod_templates: tuple[PodTemplatePath, ...]
    merge_keys: tuple[MergeKeys, ...]
    never_affixed: frozenset[str]
    template_labels: tuple[TransformedFields, ...]
    selector_labels: tuple[TransformedFields, ...]
    template_annotations: tuple[TransformedFields, ...]
    namespace_fields: tuple[TransformedFields, ...]
    replica_fields: tuple[TransformedFields, ...]
    container_lists: frozenset[str]
    name_references: tuple[TransformedFields, ...]

    kubernetes_version: str
    served_apis: dict[str, tuple[str, ...]]
    immaterial_fields: frozenset[str]
    generating_functions: tuple[str, ...]
    helm_errors: tuple[HelmError, ...]
    helm_quotations: tuple[re.Pattern[str], ...]

    free_text: frozenset[str]
    own_templates: Globs
    template_endings: tuple[str, ...]
    prose_endings: tuple[str, ...]
    generators: tuple[ManifestGenerator, ...]
    infrastructure_endings: tuple[str, ...]
    infrastructure_words: frozenset[str]
    library_words: frozenset[str]

    def environment_names(self) -> dict[str, str]:
        """The usual name of an environment, for each of its spellings."""
        return {spelling: spellings[0] for spellings in self.environments for spelling in spellings}
