"""Claims that are cloned or restored from another, and the databases that an operator makes from another."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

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
    copies = _Copies(objects, {(CLAIM, key): node for key, node, _ in storage.claims})
    for key, node, _ in storage.claims:
        copies.fill(node, key[0], volumes.claims[key].declared, "is a copy of")
    for restore in objects.of_kind("velero.io", "Restore"):
        copies.restore(restore)
    for workload, own in uses.items():
        # A part of a claim is a node of its own, and an ephemeral claim is none.
        claims = [use.source.declared for use in own if use.place != use.source.place]
        mounts = (mount for container in workload.pod.exposed for mount in container.mounts)
        claims += [mount.volume.at("ephemeral.volumeClaimTemplate") for mount in mounts if mount.volume]
        for claim in claims:
            copies.fill(workload.node, workload.namespace, claim, "mounts a copy of")


def connect_databases(objects: Objects, databases: Sequence[Database]) -> None:
    for copy in databases:
        for row in (each for each in objects.catalog.table("copies")["operators"] if each["kind"] == copy.row["kind"]):
            for origin, field in _origins(objects, copy.root, row, [each for each in databases if each is not copy]):
                for edge in copied(copy.pods.node, origin.pods.node, "is a copy of", field.span, served=True):
                    objects.graph.connect(edge)


def _origins(
    objects: Objects, root: Field, row: dict[str, Any], others: list[Database]
) -> Iterator[tuple[Database, Field]]:
    def given(holders: list[Field], key: str) -> list[Field]:
        return [field for each in holders for path in row.get(key, ()) if (field := each.at(path)).string()]

    home = root.resource.namespace
    wanted = {each.string() for each in given([root], "by_entry")}
    holders = (
        [each for each in root.at(row["entries"]).items() if each["name"].string() in wanted] if wanted else [root]
    )
    for field in given(holders, "by_host"):
        service, namespace, *_ = (*field.string().split("."), home)
        found = (each for each in others if service in each.named("services"))
        yield from ((each, field) for each in found if each.root.resource.namespace == namespace)
    backups = (objects.find(root.resource.group, "Backup", home, each.string()) for each in given([root], "by_backup"))
    names = given(holders, "by_name")[:1] if not given(holders, "by_host") else []
    for field in (*names, *(each.at("spec.cluster.name") for each in backups if each)):
        # An archive of backups may be that of a cluster in any namespace.
        named = [each for each in others if each.root.resource.name == field.string()]
        namespace = root.at(row["namespace"]).string(home) if "namespace" in row else home
        near = [each for each in named if each.root.resource.namespace == namespace]
        yield from ((each, field) for each in near or named)


class _Copies:
    def __init__(self, objects: Objects, nodes: dict[tuple[str, Key], Node]) -> None:
        self._objects = objects
        self._nodes = nodes

    def fill(self, copy: Node, namespace: str, claim: Field | None, how: str) -> None:
        for source in (claim.at(path) for path in ("spec.dataSourceRef", "spec.dataSource")) if claim else ():
            kind, key = source["kind"].string(), (source["namespace"].string(namespace), source["name"].string())
            if kind in (CLAIM, _SNAPSHOT) and key[1]:
                grants = self._objects.of_kind("gateway.networking.k8s.io", "ReferenceGrant")
                allowed = key[0] == namespace or any(each.resource.namespace == key[0] for each in grants)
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
            for origin, field in self._taken_of(declared) if declared else ():
                self._connect(copied(node, self._node(CLAIM, origin), "is taken of", field.span))
        return self._nodes[kind, key]

    def _taken_of(self, snapshot: Field) -> Iterator[tuple[Key, Field]]:
        """The claim that it names, or that of another snapshot whose content it shares."""
        for each in (snapshot, *self._sharing_content(snapshot)):
            if name := (field := each.at("spec.source.persistentVolumeClaimName")).string():
                yield (each.resource.namespace, name), field

    def _sharing_content(self, snapshot: Field) -> Iterator[Field]:
        own = self._objects.find(
            _SNAPSHOTS, _CONTENT, "", snapshot.at("spec.source.volumeSnapshotContentName").string()
        )
        for content in self._objects.of_kind(_SNAPSHOTS, _CONTENT) if own and _handle(own) else ():
            if own and _handle(content) == _handle(own):
                key = (content.at(f"spec.volumeSnapshotRef.{part}").string() for part in ("namespace", "name"))
                yield from filter(None, [self._objects.find(_SNAPSHOTS, _SNAPSHOT, *key)])

    def _connect(self, edges: Iterator[Edge]) -> None:
        for edge in edges:
            self._objects.graph.connect(edge)


def _handle(content: Field) -> str:
    return content.at("spec.source.snapshotHandle").string() or content.at("status.snapshotHandle").string()
