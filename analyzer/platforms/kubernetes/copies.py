"""Claims that are cloned or restored from another, and the databases that an operator makes from another."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from analyzer.catalog.copies import CopiesTable, DatabaseOperator
from analyzer.model.assumptions import assume
from analyzer.model.edges import Edge
from analyzer.model.nodes import Kind, Node
from analyzer.model.supply import copied
from analyzer.platforms.kubernetes.databases import Database
from analyzer.platforms.kubernetes.fields import Field
from analyzer.platforms.kubernetes.objects import Key, Objects
from analyzer.platforms.kubernetes.storage import Storage
from analyzer.platforms.kubernetes.volumes import CLAIM, Use, Volumes
from analyzer.platforms.kubernetes.workloads import Workload

_SNAPSHOTS = "snapshot.storage.k8s.io"
_SNAPSHOT = "VolumeSnapshot"
_CONTENT = "VolumeSnapshotContent"


def connect(objects: Objects, volumes: Volumes, storage: Storage, uses: dict[Workload, list[Use]]) -> None:
    """Connects each claim that is a copy, and each pod that mounts one, to the origin of the data."""
    copies = _Copies(objects, {(CLAIM, key): node for key, node, _ in storage.claims})
    for key, node, _ in storage.claims:
        copies.fill(node, key[0], volumes.claims[key].declared, "is a copy of")
    for restore in objects.of_kind("velero.io", "Restore"):
        copies.restore(restore)
    for workload, own in uses.items():
        for claim in _claims_without_node(workload, own):
            copies.fill(workload.node, workload.namespace, claim, "mounts a copy of")


def _claims_without_node(workload: Workload, uses: list[Use]) -> list[Field | None]:
    """The claims that a pod mounts without a path through their node: ephemeral ones, and those mounted in part."""
    in_part = [use.source.declared for use in uses if use.place != use.source.place]
    mounts = (mount for container in workload.pod.exposed for mount in container.mounts)
    return in_part + [mount.volume.at("ephemeral.volumeClaimTemplate") for mount in mounts if mount.volume]


def connect_databases(objects: Objects, databases: Sequence[Database]) -> None:
    """Connects each database that is cloned, restored or replicated to the one that it is made from."""
    for copy in databases:
        others = [database for database in databases if database is not copy]
        for row in objects.catalog.read(CopiesTable).operators:
            if row.kind != copy.row.kind:
                continue
            for origin, field in _origins(objects, copy.root, row, others):
                for edge in copied(copy.pods.node, origin.pods.node, "is a copy of", field.span, served=True):
                    objects.graph.connect(edge)


def _origins(
    objects: Objects, root: Field, row: DatabaseOperator, others: list[Database]
) -> Iterator[tuple[Database, Field]]:
    """The databases that one is a copy of, each with the field that names it."""
    resource, holders = root.resource, _origin_holders(root, row)
    hosts = _given(holders, row.by_host)
    for host in hosts:
        yield from ((origin, host) for origin in _at_host(others, host.string(), resource.namespace))
    names = [] if hosts else _given(holders, row.by_name)[:1]
    for reference in _given([root], row.by_backup):
        if backup := objects.find(resource.group, "Backup", resource.namespace, reference.string()):
            names.append(backup.at("spec.cluster.name"))
    for name in names:
        namespace = root.at(row.namespace).string(resource.namespace) if row.namespace else resource.namespace
        yield from ((origin, name) for origin in _named(others, name.string(), namespace))


def _origin_holders(root: Field, row: DatabaseOperator) -> list[Field]:
    """The mappings that describe the origin: the entries that the object picks from its list, or else itself."""
    picked = {field.string() for field in _given([root], row.by_entry)}
    if not picked or row.entries is None:
        return [root]
    return [entry for entry in root.at(row.entries).items() if entry["name"].string() in picked]


def _given(holders: list[Field], paths: Iterable[str]) -> list[Field]:
    """The fields at these paths that are not empty."""
    return [field for holder in holders for path in paths if (field := holder.at(path)).string()]


def _at_host(databases: list[Database], host: str, home: str) -> list[Database]:
    service, namespace, *_ = (*host.split("."), home)
    return [
        database
        for database in databases
        if service in database.services and database.root.resource.namespace == namespace
    ]


def _named(databases: list[Database], name: str, namespace: str) -> list[Database]:
    """An archive of backups may be that of a cluster in any namespace, so `namespace` is only preferred."""
    named = [database for database in databases if database.root.resource.name == name]
    return [database for database in named if database.root.resource.namespace == namespace] or named


class _Copies:
    """Adds the edges from copies to their origins, and the nodes of the snapshots between them."""

    def __init__(self, objects: Objects, nodes: dict[tuple[str, Key], Node]) -> None:
        self._objects = objects
        self._nodes = nodes

    def fill(self, copy: Node, namespace: str, claim: Field | None, how: str) -> None:
        """Connects `copy` to the claim or snapshot that `claim` is filled from, if there is one."""
        if claim is None:
            return
        for path in ("spec.dataSourceRef", "spec.dataSource"):
            source = claim.at(path)
            kind, key = source["kind"].string(), (source["namespace"].string(namespace), source["name"].string())
            if kind in (CLAIM, _SNAPSHOT) and key[1]:
                grants = self._objects.of_kind("gateway.networking.k8s.io", "ReferenceGrant")
                allowed = key[0] == namespace or any(grant.resource.namespace == key[0] for grant in grants)
                assumption = None if allowed else assume(f"a ReferenceGrant in `{key[0]}` allows the copy")
                self._connect(copied(copy, self._node(kind, key), how, source.span, assumption))
                return

    def restore(self, restore: Field) -> None:
        """Velero makes the claims of one namespace again in another."""
        for origin, target in restore.at("spec.namespaceMapping").entries().items():
            for (kind, (namespace, name)), node in list(self._nodes.items()):
                known = self._nodes.get((CLAIM, (origin, name)))
                if known and kind == CLAIM and namespace == target.string() != origin:
                    self._connect(copied(node, known, "is restored from", target.span))

    def _node(self, kind: str, key: Key) -> Node:
        if (kind, key) not in self._nodes:
            declared = self._objects.find(_SNAPSHOTS, _SNAPSHOT, *key) if kind == _SNAPSHOT else None
            noun = "claim" if kind == CLAIM else "snapshot"
            node = self._nodes[kind, key] = self._objects.node(Kind.MOUNT, kind, key, noun, declared)
            if declared:
                for origin, field in self._taken_of(declared):
                    self._connect(copied(node, self._node(CLAIM, origin), "is taken of", field.span))
        return self._nodes[kind, key]

    def _taken_of(self, snapshot: Field) -> Iterator[tuple[Key, Field]]:
        """The claim that a snapshot names, or that of another snapshot whose content it shares."""
        for candidate in (snapshot, *self._sharing_content(snapshot)):
            if name := (field := candidate.at("spec.source.persistentVolumeClaimName")).string():
                yield (candidate.resource.namespace, name), field

    def _sharing_content(self, snapshot: Field) -> Iterator[Field]:
        """The snapshots whose content has the same handle in the storage system."""
        name = snapshot.at("spec.source.volumeSnapshotContentName").string()
        own = self._objects.find(_SNAPSHOTS, _CONTENT, "", name)
        if not own or not _handle(own):
            return
        for content in self._objects.of_kind(_SNAPSHOTS, _CONTENT):
            if _handle(content) == _handle(own):
                reference = content.at("spec.volumeSnapshotRef")
                key = (reference["namespace"].string(), reference["name"].string())
                if other := self._objects.find(_SNAPSHOTS, _SNAPSHOT, *key):
                    yield other

    def _connect(self, edges: Iterator[Edge]) -> None:
        for edge in edges:
            self._objects.graph.connect(edge)


def _handle(content: Field) -> str:
    return content.at("spec.source.snapshotHandle").string() or content.at("status.snapshotHandle").string()
