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
from analyzer.platforms.bridges.secret_sync import readers
from analyzer.platforms.bridges.secret_sync.copies import SecretCopy
from analyzer.platforms.bridges.secret_sync.stores import Vault, Vaults
from analyzer.platforms.bridges.service_accounts import account_of
from analyzer.platforms.bridges.table import JoinsTable, VaultType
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
) -> Iterator[SecretCopy]:
    rows = [row for row in objects.catalog.read(JoinsTable).vaults if row.cloud in vaults.clouds]
    if not rows:
        return
    driver = _Driver(objects, data, hosting, vaults)
    for workload in workloads:
        for provider_class in _mounted_classes(objects, workload):
            for row in rows:
                if provider_class.at("spec.provider").string() in row.drivers:
                    yield from driver.mount(workload, provider_class, row)


class _Driver(NamedTuple):
    objects: Objects
    data: Data
    hosting: Hosting
    vaults: Vaults

    def mount(self, workload: Workload, provider_class: Field, row: VaultType) -> Iterator[SecretCopy]:
        parameters, cloud = provider_class.at("spec.parameters"), self.vaults.clouds[row.cloud]
        vault = Vault(cloud, row, parameters[row.class_place].string() if row.class_place else "")
        fetchers = self._readers(cloud, workload, parameters)
        volume = self.data.outside(_KIND, f"{workload.namespace}/{provider_class.resource.name}", provider_class.span)
        for wanted in _wanted(parameters[row.objects], row):
            named = self.vaults.named(vault, wanted.name, self.hosting)
            for secret, assumption in self.vaults.permitted(cloud, fetchers, named):
                for file, part in wanted.files.items():
                    entry = volume.entries[file] = Entry(self.vaults.value(secret, part), wanted.span)
                    copy = SecretCopy(
                        secret=secret, target=volume, key=file, whole=not part, span=wanted.span, assumption=assumption
                    )
                    yield replace(copy, only=workload)
                    yield from self._mirrored(provider_class, entry, copy)

    def _readers(self, cloud: Cloud, workload: Workload, parameters: Field) -> readers.Readers:
        client = parameters["clientID"].text()
        if parameters["useVMManagedIdentity"].string().lower() == "true":
            return readers.of_nodes(cloud, self.hosting, parameters["userAssignedIdentityID"].text())
        return readers.of_account(cloud, self.objects, self.hosting, account_of(workload), client)

    def _mirrored(self, provider_class: Field, entry: Entry, copy: SecretCopy) -> Iterator[SecretCopy]:
        """Once a pod mounts the class, the driver keeps some of its files in Secrets too."""
        for mirror in provider_class.at("spec.secretObjects").items():
            for item in mirror["data"].items():
                if item["objectName"].string() == copy.key and (name := mirror["secretName"].string()):
                    secret = self.data.get(SECRET, (provider_class.resource.namespace, name), mirror.span)
                    secret.entries[item["key"].string()] = entry
                    yield replace(copy, target=secret, key=item["key"].string())


def _mounted_classes(objects: Objects, workload: Workload) -> Iterator[Field]:
    volumes = [mount.volume for container in workload.pod.exposed for mount in container.mounts if mount.volume]
    for volume in volumes:
        name = volume.at("csi.volumeAttributes.secretProviderClass").string()
        if provider_class := objects.find(_GROUP, _KIND, workload.namespace, name):
            yield provider_class


def _wanted(listed: Field, row: VaultType) -> Iterator[_Wanted]:
    for item in _items(listed):
        name = tf.text(item.entries.get(row.object_name))
        if name and _string(item, "objectType") in ("", row.object_type):
            files = {_string(item, "objectAlias") or _string(item, "path") or str(name): ""}
            for part in tf.elements(item.entries.get("jmesPath")):
                files[_string(part, "objectAlias")] = _string(part, "path").strip('"')
            span = item.entries[row.object_name].span
            yield _Wanted(name, files, span if span.file == listed.span.file else listed.span)


def _items(listed: Field) -> list[Mapping]:
    """The list is YAML in a string. Azure's is under `array`, and each of its items is such a string again."""
    document = decode(listed.tree)
    items = tf.elements(document.entries.get("array") if isinstance(document, Mapping) else document)
    mappings = [item for item in map(decode, items) if isinstance(item, Mapping)]
    if listed.present and (not items or len(mappings) < len(items)):
        message = "is no list of secrets that can be read, so what the pod gets from the cloud is not known"
        listed.blind_spot(Code.UNKNOWN_VALUE, message)
    return mappings


def _string(tree: Tree, key: str) -> str:
    return tf.literal(tf.get(tree, key)) or ""
