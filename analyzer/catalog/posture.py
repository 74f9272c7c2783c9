"""The types of rules/catalog/posture.yaml: weak settings of a sandbox, lasting credentials, and what runs as several.

The file explains each key.
"""

from __future__ import annotations

from msgspec import field

from analyzer.catalog.globs import Globs
from analyzer.catalog.rows import Row, Table
from analyzer.model.blockers import Aspect
from analyzer.model.posture import Topic


class LongLivedCredential(Row, frozen=True):
    what: str
    advice: str
    names: Globs = Globs()
    values: Globs = Globs()
    resources: tuple[str, ...] = ()
    unless: Globs = Globs()


class ToolLog(Row, frozen=True):
    """A tool gateway, and the argument that turns off its log of calls."""

    images: Globs
    off: str


class WeakSetting(Row, frozen=True):
    """A weakness of a Terraform resource. Without `when`, it is the absence of what `unless` names."""

    types: tuple[str, ...]
    topic: Topic
    what: str
    advice: str
    when: dict[str, tuple[str, ...]] = field(default_factory=dict)
    unless: tuple[str, ...] = ()
    unless_value: dict[str, str] = field(default_factory=dict)
    writable_mounts: bool = False


class SoundDefaults(Row, frozen=True):
    """What can be said in favour of these types, for each aspect in which no weakness is found."""

    types: tuple[str, ...]
    holds: dict[Aspect, str]


class NamedBy(Row, frozen=True):
    """The resources of a type that name another at these paths."""

    type: str
    paths: tuple[str, ...]


class Safeguard(Row, frozen=True):
    """A flow log or a rotation. A resource has it if one of `unless` is set, or if another resource names it."""

    type: str
    advice: str
    by: NamedBy | None = None
    unless: tuple[str, ...] = ()


class AuditLog(Row, frozen=True):
    account: str
    owned_if: tuple[str, ...]
    types: tuple[str, ...]
    what: str
    advice: str
    switch: str | None = None


class ReplicaCount(Row, frozen=True):
    """Where the number of a workload's replicas is set: in the resource itself, or in those `by` which it is named."""

    types: tuple[str, ...]
    count: tuple[str, ...]
    by: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()


class PostureTable(Table, frozen=True):
    file = "posture"

    long_lived: tuple[LongLivedCredential, ...]
    tool_logs: tuple[ToolLog, ...]
    temporary: tuple[str, ...]
    own_kernels: Globs
    expiry_annotations: Globs
    pool_kinds: tuple[str, ...]
    replica_paths: tuple[str, ...]
    settings: tuple[WeakSetting, ...]
    otherwise: tuple[SoundDefaults, ...]
    network_parts: tuple[str, ...]
    flow_logs: tuple[Safeguard, ...]
    audit_logs: tuple[AuditLog, ...]
    secret_versions: tuple[str, ...]
    rotations: tuple[Safeguard, ...]
    identities: tuple[str, ...]
    profiles: tuple[str, ...]
    not_held: str
    grants: tuple[str, ...]
    policies: tuple[str, ...]
    titles: tuple[str, ...]
    time_limits: tuple[str, ...]
    replicas: tuple[ReplicaCount, ...]
    own_variable_words: frozenset[str]
