"""Secret managers and log stores that run as workloads: a read of one exposes the workloads that use it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from analyzer.catalog import image_name, patterns
from analyzer.catalog.services import Service
from analyzer.link.context import Context
from analyzer.link.workloads import Workloads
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


def connect(context: Context) -> None:
    inventory, workloads, catalog = context.inventory, context.workloads, context.catalog
    table = catalog.table("copies")
    rows = [(patterns(row["images"]), row) for row in (*table["log_stores"], *table["secret_managers"])]
    is_keeper = patterns(image for _, row in rows for image in row["images"]).match
    for program in workloads.all:
        for image in filter(is_keeper, (image_name(str(each)) for each in program.images)):
            row = next(row for images, row in rows if images.match(image))
            if row in table["log_stores"]:
                edges = _logs(inventory, workloads, program, Service(row), table)
            else:
                edges = _secrets(workloads, program.node)
            for edge in edges:
                inventory.graph.connect(edge)


def _secrets(workloads: Workloads, manager: Node) -> Iterator[Edge]:
    """Whoever logs in with the manager's own token, or runs it, reads what it keeps for its clients."""
    for setting, target in workloads.calls:
        for holding in (Access.WRITE, Access.CONTROL) if target is manager else ():
            why = f"which keeps the secrets of {setting.holder}"
            yield Edge(
                source=manager,
                requires=holding,
                target=setting.holder,
                grants=Access.CREDENTIAL,
                via=Mechanism.SECRET,
                why=why,
                span=setting.span,
                assumes=setting.assumption,
            )


def _logs(
    inventory: Inventory, workloads: Workloads, store: WorkloadSpec, service: Service, table: dict[str, Any]
) -> Iterator[Edge]:
    node, environment = store.node, workloads.environment
    viewers, shippers = patterns(table["log_viewers"]), patterns(table["log_shippers"])
    images = {each.node: [image_name(str(image)) for image in each.images] for each in workloads.all}
    writers: list[tuple[Node, Span, Assumption | None]] = [
        (writer, span, None)
        for writer, address, span in inventory.supply.log_addresses
        if environment(writer) is environment(node) and _is_at(inventory, store, address)
    ]
    for setting, target in workloads.calls:
        if target is not node or any(map(viewers.match, images[setting.holder])):
            continue
        if any(map(shippers.match, images[setting.holder])):
            assumed = assume(f"{setting.holder} collects its log")
            others = (
                each for each in images if each not in (node, setting.holder) and environment(each) is environment(node)
            )
            writers += ((each, setting.span, assumed) for each in others if each.kind is Kind.WORKLOAD)
        else:
            writers.append((setting.holder, setting.span, setting.assumption))
    # A store that only sandboxes write to holds nothing of anyone else's.
    writers = [each for each in writers if each[0].zone is not Zone.SANDBOX]
    for writer, span, assumption in writers:
        yield from copied(node, writer, "holds the log of", span, assumption)
    is_open = service.is_open(store, workloads.variables(node))
    # One that is called over TLS may ask for a client certificate, or stand behind a proxy that asks for a login.
    secured = tuple(f"https://{name}" for name in store.hostnames)
    if any(target is node and url in str(each.value) for each, target in workloads.calls for url in secured):
        is_open &= Tristate.MAYBE
    if writers and node.span and is_open is not Tristate.NO:
        yield Edge(
            source=node,
            requires=Access.REACH,
            target=node,
            grants=Access.READ,
            via=Mechanism.NETWORK,
            why=f"which is {service.name} and asks for no credential",
            span=node.span,
            assumes=None
            if is_open is Tristate.YES
            else assume(f"settings of `{node.name}` that are not known leave it open"),
            on_ports=service.ports,
        )


def _is_at(inventory: Inventory, store: WorkloadSpec, address: str) -> bool:
    """A log driver runs on the host, so it usually sends to a published port."""
    found = _ADDRESS.match(address.lower())
    if not found or found[1] not in _THE_HOST:
        return bool(found and found[1] in map(str.lower, store.hostnames))
    port = int(found[2] or 80)
    published = inventory.supply.published.get(store.node, ())
    return 0 < port < 2**16 and any(each is None or each & Ports.tcp(port) for each in published)
