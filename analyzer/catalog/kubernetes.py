"""What Sandpath knows about Kubernetes objects. The comments of rules/catalog/kubernetes.yaml explain the fields."""

from __future__ import annotations

from msgspec import field

from analyzer.catalog.globs import Globs
from analyzer.catalog.rows import Row, Table, TcpPorts


class WorkloadKind(Row, frozen=True):
    group: str
    kind: str
    resource: str = ""
    template: str | None = None
    inline: list[str] = field(default_factory=list)
    sandbox: str = ""
    account: str = "default"
    automount: bool = True
    fixed: bool = False
    labels: dict[str, str | None] = field(default_factory=dict)
    claims: str = ""
    pods: list[str] = field(default_factory=lambda: ["{name}-*"])
    secret_keys: str = ""
    secret_refs: str = ""
    host_paths: str = ""
    docker: str = ""
    controller_secret: str = ""
    linked_secret: dict[str, str] = field(default_factory=dict)

    @property
    def plural(self) -> str:
        return self.resource or f"{self.kind.lower()}s"


class ListedKind(WorkloadKind, frozen=True):
    """A row of `workloads`. Unlike an unlisted kind, it has to say where its pods are described."""

    def __post_init__(self) -> None:
        if self.template is None and not self.inline:
            raise ValueError("it needs `template` or `inline`")
        if self.linked_secret and self.linked_secret.keys() != {"name", "kind", "secret", "key"}:
            raise ValueError("`linked_secret` needs `name`, `kind`, `secret` and `key`")


class ReferringKind(Row, frozen=True):
    group: str
    kind: str
    to: str
    names: tuple[str, ...]
    claim: bool = False


class DatabaseKind(Row, frozen=True):
    group: str
    kind: str
    noun: str
    ports: TcpPorts
    labels: dict[str, str]
    services: tuple[str, ...]
    more_labels: str | None = None
    secrets: tuple[str, ...] = ()
    secret_names: tuple[str, ...] = ()
    key: str = "password"
    more_keys: tuple[str, ...] = ()


class SandboxLabel(Row, frozen=True):
    label: str
    reason: str


# Users' rows may have keys of their own in these two mappings.
class SourceItems(Row, frozen=True, forbid_unknown_fields=False):
    at: str
    key: str
    remote: tuple[str, ...]
    property: str


class SourceWholes(Row, frozen=True, forbid_unknown_fields=False):
    at: str
    remote: tuple[str, ...]
    search: str


class SecretSourceKind(Row, frozen=True):
    group: str
    kind: str
    name: str | None = None
    keys: str | None = None
    items: SourceItems | None = None
    wholes: SourceWholes | None = None
    remote: tuple[str, ...] | None = None


class MirrorAnnotations(Row, frozen=True):
    original: str = field(name="from")
    to: tuple[str, ...]
    switch: str | None = None


class SharedVolume(Row, frozen=True):
    source: str
    noun: str
    store: tuple[str, ...]
    path: str | None = None


class CsiDriver(Row, frozen=True):
    driver: str
    source: str | None = None
    store: tuple[str, ...] = ()
    path: tuple[str, ...] = ()
    handle_is_store: bool = False
    handle_has_path: bool = False


class KubernetesTable(Table, frozen=True):
    file = "kubernetes"

    workloads: tuple[ListedKind, ...]
    references: tuple[ReferringKind, ...]
    databases: tuple[DatabaseKind, ...]
    not_workloads: Globs
    sandbox_labels: tuple[SandboxLabel, ...]
    control_plane_endings: frozenset[str]
    deviceless_handlers: Globs
    public_keys: Globs
    log_folders: tuple[str, ...]
    general_node_labels: Globs
    api_audiences: Globs
    account_annotations: Globs
    admission: Globs
    secret_sources: tuple[SecretSourceKind, ...]
    mirrors: tuple[MirrorAnnotations, ...]
    shared_volumes: tuple[SharedVolume, ...]
    csi_drivers: tuple[CsiDriver, ...]
    sure_run_time_words: frozenset[str]
    run_time_words: frozenset[str]
    launched_words: frozenset[str]
    not_run_time_words: frozenset[str]
