"""Databases that an operator runs, whose pods, Services and Secrets no file spells out."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from msgspec import Struct

from analyzer.model.inventory import ConfigValue, ValueKind, WorkloadSpec
from analyzer.model.nodes import Kind
from analyzer.model.ports import Ports
from analyzer.model.values import SymbolicString
from analyzer.platforms.kubernetes.data import SECRET, Data
from analyzer.platforms.kubernetes.fields import Field
from analyzer.platforms.kubernetes.network.build import Network
from analyzer.platforms.kubernetes.objects import Objects
from analyzer.platforms.kubernetes.pod import Endpoint
from analyzer.platforms.kubernetes.workloads import Workload


class Database(Struct, frozen=True):
    """`row` is one of `databases` in rules/catalog/kubernetes.yaml."""

    root: Field
    row: dict[str, Any]
    pods: Endpoint

    def named(self, section: str) -> list[str]:
        return [each.replace("{name}", self.root.resource.name) for each in self.row.get(section, ())]


def read_databases(objects: Objects, workloads: Iterable[Workload]) -> list[Database]:
    """One that spells out a pod template is a workload already."""
    taken = {workload.root.resource for workload in workloads}
    return [
        _database(objects, row, root)
        for row in objects.table["databases"]
        for root in objects.of_kind(row["group"], row["kind"])
        if root.resource not in taken
    ]


def _database(objects: Objects, row: dict[str, Any], root: Field) -> Database:
    resource = root.resource
    node = objects.node(Kind.STORE, resource.kind, (resource.namespace, resource.name), row["noun"], root)
    labels = root.at(row["more_labels"]).text_map() if "more_labels" in row else {}
    labels |= {key: SymbolicString.of(value.replace("{name}", resource.name)) for key, value in row["labels"].items()}
    return Database(root, row, Endpoint(node, resource, labels, resource.name, (), (), None, Ports.tcp(*row["ports"])))


def publish(objects: Objects, database: Database, network: Network, data: Data) -> None:
    """Tell the linker by which names it is called, and which passwords it accepts."""
    root, node = database.root, database.pods.node
    namespace = root.resource.namespace
    names = (name for each in database.named("services") for name in network.services.names(namespace, each))
    objects.inventory.workloads.append(WorkloadSpec(node, hostnames=(*names, *network.hostnames(database.pods))))
    given = [root.at(path).string() for path in database.row.get("secret_names", ())]
    for name in dict.fromkeys(filter(None, given + database.named("secrets"))):
        bundle, key = data.get(SECRET, (namespace, name), root.span), database.row.get("key", "password")
        objects.inventory.settings.append(
            ConfigValue(node, "password", bundle.entry(key, root.span).value, ValueKind.SECRET, root.span)
        )
        for other in (each for each in database.row.get("more_keys", ()) if not bundle.complete):
            bundle.entries.setdefault(other, bundle.entry(key, root.span))
