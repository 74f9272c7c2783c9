"""What the Secrets Store CSI driver mounts. It fetches as the pod's own service account."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from analyzer.model.diagnostics import Code
from analyzer.model.facts import terraform as tf
from analyzer.model.spans import Span
from analyzer.model.structs import replace
from analyzer.model.tree import Mapping, Tree
from analyzer.model.values import SymbolicString
from analyzer.platforms.bridges.cluster_match import Hosting
from analyzer.platforms.bridges.provider import Cloud
from analyzer.platforms.bridges.secret_sync.external_secrets import Copy
from analyzer.platforms.bridges.secret_sync.stores import Readers, Row, Vault, Vaults
from analyzer.platforms.bridges.workload_identity import account_of
from analyzer.platforms.kubernetes.data import SECRET, Data, Entry
from analyzer.platforms.kubernetes.fields import Field
from analyzer.platforms.kubernetes.objects import Objects
from analyzer.platforms.kubernetes.workloads import Workload
from analyzer.syntax.embedded import decode

_GROUP, _KIND = "secrets-store.csi.x-k8s.io", "SecretProviderClass"


class _Wanted(NamedTuple):
    """`files` gives the key of the secret that each file has, or nothing for all of it."""

    name: SymbolicString
    files: dict[str, str]
    span: Span


def fill(
    objects: Objects, data: Data, workloads: Sequence[Workload], hosting: Hosting, vaults: Vaults
) -> Iterator[Copy]:
    rows = [row for row in objects.catalog.table("joins")["vaults"] if row["cloud"] in vaults.clouds]
    for workload in workloads if rows else ():
        volumes = (mount.volume for each in workload.pod.exposed for mount in each.mounts if mount.volume)
        for name in (volume.at("csi.volumeAttributes.secretProviderClass") for volume in volumes):
            if not (root := objects.find(_GROUP, _KIND, workload.namespace, name.string())):
                continue
            for row in (row for row in rows if root.at("spec.provider").string() in row["drivers"]):
                for entry, copy in _fetched(objects, workload, root, row, hosting, vaults, data):
                    yield replace(copy, only=workload)
                    yield from _mirrored(root, data, entry, copy)


def _fetched(
    objects: Objects, workload: Workload, root: Field, row: Row, hosting: Hosting, vaults: Vaults, data: Data
) -> Iterator[tuple[Entry, Copy]]:
    parameters, cloud = root.at("spec.parameters"), vaults.clouds[row["cloud"]]
    vault = Vault(cloud, row, parameters[row["class_place"]].string() if "class_place" in row else "")
    readers = vaults.readers(cloud, objects, hosting, account_of(workload), parameters["clientID"].text())
    if parameters["useVMManagedIdentity"].string().lower() == "true":
        readers = _of_nodes(cloud, hosting, parameters["userAssignedIdentityID"].text())
    bundle = data.outside(_KIND, f"{workload.namespace}/{root.resource.name}", root.span)
    for wanted in _wanted(parameters[row["objects"]], row):
        for asset, assumption in vaults.permitted(cloud, readers, vaults.named(vault, wanted.name, hosting)):
            for file, part in wanted.files.items():
                entry = bundle.entries[file] = Entry(vaults.value(asset, part), wanted.span)
                yield entry, Copy(bundle, file, asset, not part, wanted.span, assumption)


def _of_nodes(cloud: Cloud, hosting: Hosting, name: SymbolicString | None) -> Readers:
    """The identity that is named, or else any that the cluster's nodes have."""
    if named := cloud.identities(name) if name else None:
        return [(each, None) for each in named]
    return [
        (each, why) for _, cluster, why in hosting.declared_as(cloud) for each in cloud.node_identities(cluster)
    ] or None


def _wanted(listed: Field, row: Row) -> Iterator[_Wanted]:
    """The list is YAML in a string. Azure's is under `array`, and each of its items is such a string again."""
    document = decode(listed.tree)
    items = tf.elements(document.entries.get("array") if isinstance(document, Mapping) else document)
    decoded = [decode(item) for item in items]
    if listed.present and not (decoded and all(isinstance(each, Mapping) for each in decoded)):
        listed.blind_spot(
            Code.UNKNOWN_VALUE,
            "is no list of secrets that can be read, so what the pod gets from the cloud is not known",
        )
    for item in (each for each in decoded if isinstance(each, Mapping)):
        name = tf.text(item.entries.get(row["object_name"]))
        if name and _string(item, "objectType") in ("", row.get("object_type", "")):
            files = {_string(item, "objectAlias") or _string(item, "path") or str(name): ""}
            parts = tf.elements(item.entries.get("jmesPath"))
            files |= {_string(part, "objectAlias"): _string(part, "path").strip('"') for part in parts}
            span = item.entries[row["object_name"]].span
            yield _Wanted(name, files, span if span.file == listed.span.file else listed.span)


def _mirrored(root: Field, data: Data, entry: Entry, copy: Copy) -> Iterator[Copy]:
    """Once a pod mounts the class, the driver keeps some of its files in Secrets too."""
    for mirror in root.at("spec.secretObjects").items():
        for item in mirror["data"].items():
            if item["objectName"].string() == copy.key and mirror["secretName"].string():
                bundle = data.get(SECRET, (root.resource.namespace, mirror["secretName"].string()), mirror.span)
                bundle.entries[item["key"].string()] = entry
                yield replace(copy, bundle=bundle, key=item["key"].string())


def _string(tree: Tree, key: str) -> str:
    return tf.literal(tf.get(tree, key)) or ""
