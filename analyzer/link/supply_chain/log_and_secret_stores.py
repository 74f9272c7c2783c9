"""Secret managers and log stores that run as workloads: a read of one exposes the workloads that use it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from analyzer.catalog.copies import CopiesTable
from analyzer.catalog.globs import Globs
from analyzer.catalog.services import DataServiceRow
from analyzer.link.context import Context
from analyzer.link.unauthenticated import open_access
from analyzer.link.workloads import Workloads, image_names
from analyzer.model.assumptions import Assumption, assume
from analyzer.model.edges import Access, Edge, Mechanism
from analyzer.model.inventory import Inventory, WorkloadSpec
from analyzer.model.nodes import Kind, Node, Zone
from analyzer.model.ports import Ports
from analyzer.model.spans import Span
from analyzer.model.supply import copied
from analyzer.model.values import Tristate

_ADDRESS = re.compile(r"(?:\w+://)?(?:[^/@]*@)?([\w.-]+)(?::(\d{1,5}))?")
_THE_HOST = ("localhost", "127.0.0.1", "host.docker.internal")


class _LogWriter(NamedTuple):
    """A workload whose log goes to a store, and the line that sends it there."""

    node: Node
    span: Span
    assumption: Assumption | None = None


def connect(context: Context) -> None:
    table = context.catalog.read(CopiesTable)
    log_images = Globs.union(product.images for product in table.log_stores)
    manager_images = Globs.union(product.images for product in table.secret_managers)
    edges: list[Edge] = []
    for workload in context.workloads.all:
        for image in image_names(workload):
            if log_images.match(image):
                product = next(product for product in table.log_stores if product.images.match(image))
                edges += _from_log_store(context, workload, product)
            elif manager_images.match(image):
                edges += _from_secret_manager(context.workloads, workload.node)
    for edge in edges:
        context.graph.connect(edge)


def _from_secret_manager(workloads: Workloads, manager: Node) -> Iterator[Edge]:
    """Whoever logs in with the manager's own token, or runs it, reads what it keeps for its clients."""
    for setting in workloads.callers_of(manager):
        for access in (Access.WRITE, Access.CONTROL):
            yield Edge(
                source=manager,
                requires=access,
                target=setting.holder,
                grants=Access.CREDENTIAL,
                via=Mechanism.SECRET,
                why=f"which keeps the secrets of {setting.holder}",
                span=setting.span,
                assumes=setting.assumption,
            )


def _from_log_store(context: Context, store: WorkloadSpec, product: DataServiceRow) -> Iterator[Edge]:
    writers = (*_log_drivers(context, store), *_log_senders(context, store.node))
    # A store that only sandboxes write to holds nothing of anyone else's.
    outsiders = [writer for writer in writers if writer.node.zone is not Zone.SANDBOX]
    if not outsiders:
        return
    for writer in outsiders:
        yield from copied(store.node, writer.node, "holds the log of", writer.span, writer.assumption)
    is_open = product.is_open(store, context.workloads.variables(store.node))
    # One that is called over TLS may ask for a client certificate, or stand behind a proxy that asks for a login.
    if _is_called_over_tls(context.workloads, store):
        is_open &= Tristate.MAYBE
    if edge := open_access(store.node, product, is_open, Access.READ):
        yield edge


def _log_drivers(context: Context, store: WorkloadSpec) -> Iterator[_LogWriter]:
    """The workloads whose log the container engine sends to the store."""
    for writer, address, span in context.inventory.supply.log_addresses:
        if context.workloads.are_neighbours(writer, store.node) and _is_at(context.inventory, store, address):
            yield _LogWriter(writer, span)


def _log_senders(context: Context, store: Node) -> Iterator[_LogWriter]:
    """The workloads that have the store's address, or whose log a shipper that has it may collect."""
    table, workloads = context.catalog.read(CopiesTable), context.workloads
    for setting in workloads.callers_of(store):
        caller = setting.holder
        images = image_names(workloads.specs[caller])
        if table.log_viewers.match_any(images):
            continue
        if not table.log_shippers.match_any(images):
            yield _LogWriter(caller, setting.span, setting.assumption)
            continue
        for node in workloads.specs:
            if node.kind is Kind.WORKLOAD and node not in (store, caller) and workloads.are_neighbours(node, store):
                yield _LogWriter(node, setting.span, assume(f"{caller} collects its log"))


def _is_called_over_tls(workloads: Workloads, store: WorkloadSpec) -> bool:
    addresses = [str(setting.value) for setting in workloads.callers_of(store.node)]
    return any(f"https://{hostname}" in address for address in addresses for hostname in store.hostnames)


def _is_at(inventory: Inventory, store: WorkloadSpec, address: str) -> bool:
    """Whether a log driver's address is the store's. A driver runs on the host, so it often names a published port."""
    parsed = _ADDRESS.match(address.lower())
    if not parsed:
        return False
    host, port = parsed[1], int(parsed[2] or 80)
    if host not in _THE_HOST:
        return host in map(str.lower, store.hostnames)
    published = inventory.supply.published.get(store.node, ())
    return 0 < port < 2**16 and any(ports is None or ports & Ports.tcp(port) for ports in published)
