"""Databases that an operator runs, whose pods, Services and Secrets no file spells out."""

from __future__ import annotations

from collections.abc import Iterable

from msgspec import Struct

from analyzer.catalog.kubernetes import DatabaseKind
from analyzer.model.inventory import ConfigValue, ValueKind, WorkloadSpec
from analyzer.model.live import Listener
from analyzer.model.nodes import Kind
from analyzer.model.values import SymbolicString
from analyzer.platforms.kubernetes.data import SECRET, Data
from analyzer.platforms.kubernetes.fields import Field
from analyzer.platforms.kubernetes.network.build import Network
from analyzer.platforms.kubernetes.objects import Objects
from analyzer.platforms.kubernetes.pod import Endpoint
from analyzer.platforms.kubernetes.workloads import Workload


class Database(Struct, frozen=True):
    """One object that an operator turns into a database, with the catalog's row for its kind."""

    root: Field
    row: DatabaseKind
    pods: Endpoint

    @property
    def services(self) -> list[str]:
        """The names of the Services that the operator makes for it."""
        return [name.replace("{name}", self.root.resource.name) for name in self.row.services]

    @property
    def secrets(self) -> list[str]:
        """The names of the Secrets that hold its passwords: those that it names, and those that the operator makes."""
        given = [self.root.at(path).string() for path in self.row.secret_names]
        made = [name.replace("{name}", self.root.resource.name) for name in self.row.secrets]
        return list(dict.fromkeys(filter(None, given + made)))


def read_databases(objects: Objects, workloads: Iterable[Workload]) -> list[Database]:
    """The cluster's databases, less those that spell out a pod template and so are workloads already."""
    taken = {workload.root.resource for workload in workloads}
    return [
        _database(objects, row, root)
        for row in objects.table.databases
        for root in objects.of_kind(row.group, row.kind)
        if root.resource not in taken
    ]


def _database(objects: Objects, row: DatabaseKind, root: Field) -> Database:
    resource = root.resource
    node = objects.node(Kind.STORE, resource.kind, (resource.namespace, resource.name), row.noun, root)
    labels = root.at(row.more_labels).text_map() if row.more_labels else {}
    labels |= {key: SymbolicString.of(value.replace("{name}", resource.name)) for key, value in row.labels.items()}
    pods = Endpoint(node, resource, labels, service_account=resource.name, ports=(), hosts=(), usual_ports=row.ports)
    return Database(root, row, pods)


def publish(objects: Objects, database: Database, network: Network, data: Data) -> None:
    """Tells the linker by which names a database is called, and which passwords it accepts."""
    node, namespace, span = database.pods.node, database.root.resource.namespace, database.root.span
    names = (name for service in database.services for name in network.services.names(namespace, service))
    hostnames = (*names, *network.listening.hostnames(database.pods))
    objects.inventory.workloads.append(WorkloadSpec(node, hostnames=hostnames))
    full_names = [network.services.full_names(namespace, service) for service in database.services]
    objects.inventory.listeners.append(lambda: (Listener(node, each, database.row.ports) for each in full_names))
    for name in database.secrets:
        secret = data.get(SECRET, (namespace, name), span)
        password = secret.entry(database.row.key, span)
        objects.inventory.settings.append(ConfigValue(node, "password", password.value, ValueKind.SECRET, span))
        if not secret.complete:
            for key in database.row.more_keys:
                secret.entries.setdefault(key, password)
