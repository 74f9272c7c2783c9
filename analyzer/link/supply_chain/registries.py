"""A write to a registry or a package cache is control of the workloads that take their code from it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache, cached_property

from analyzer.catalog import Catalog, image_name, patterns
from analyzer.catalog.services import Service
from analyzer.link.context import Context
from analyzer.link.workloads import Workloads
from analyzer.model import patterns as wildcards
from analyzer.model.assumptions import all_of, assume, if_maybe
from analyzer.model.edges import Access, Edge, Mechanism, Need
from analyzer.model.inventory import Inventory, ValueKind, WorkloadSpec
from analyzer.model.nodes import Node
from analyzer.model.ports import Ports
from analyzer.model.structs import replace
from analyzer.model.supply import Pull, Registry, supplied
from analyzer.model.values import SymbolicString, Tristate

_LOOPBACK = ("localhost", "127.0.0.1")


def connect(context: Context) -> None:
    inventory, workloads, catalog = context.inventory, context.workloads, context.catalog
    managed = {each.node: each for each in inventory.supply.registries}

    @cache
    def spelt() -> list[tuple[str, Pull]]:
        return [(str(each.image).lower(), each) for each in inventory.pulls()]

    def edges(node: Node, holding: Access) -> Iterator[Edge]:
        if holding is Access.WRITE and node in managed:
            # An image of which nothing is known is not put down to every registry: it must spell the name.
            name = str(managed[node].address).rpartition("/")[2].lower()
            yield from _pulling(managed[node], [pull for image, pull in spelt() if name in image])

    if managed:
        inventory.graph.attach(edges)
    rows = catalog.table("supply")["servers"]
    any_server, servers = (
        patterns(image for row in rows for image in row["images"]),
        _Servers(inventory, workloads, catalog),
    )
    for program in workloads.all:
        for image in filter(any_server.match, (image_name(str(each)) for each in program.images)):
            service = next(Service(row) for row in rows if patterns(row["images"]).match(image))
            for edge in servers.edges(program, service):
                inventory.graph.connect(edge)


def _pulling(registry: Registry, pulls: list[Pull]) -> Iterator[Edge]:
    addresses = [SymbolicString.of(registry.address, each) for each in ("", *(f"{mark}*" for mark in registry.marks))]
    for pull in pulls if registry.immutable is not Tristate.YES else ():
        held = Tristate.any(wildcards.matches(each, pull.image, ignore_case=True, separators="/") for each in addresses)
        if held is not Tristate.NO:
            assumption = all_of(
                if_maybe(held, f"its image is the one in {registry.node}"),
                if_maybe(registry.immutable, "the tags there can be replaced"),
            )
            yield supplied(registry.node, pull.node, "its image", pull.span, assumption)


class _Servers:
    """Registries that run as workloads."""

    def __init__(self, inventory: Inventory, workloads: Workloads, catalog: Catalog) -> None:
        self._inventory = inventory
        self._programs = workloads
        self._table = catalog.table("supply")

    def edges(self, server: WorkloadSpec, service: Service) -> Iterator[Edge]:
        """What it takes to push matters only if something pulls."""
        node = server.node
        clients = [*self._image_clients(server), *self._package_clients(server)]
        if not clients or not node.span:
            return
        yield from clients
        push = Edge(
            source=node,
            requires=Access.CONTROL,
            target=node,
            grants=Access.WRITE,
            via=Mechanism.SUPPLY,
            why="and decides what it serves",
            span=node.span,
        )
        yield push
        is_open = self._is_open(server, service)
        if is_open is None:
            return
        route = (Need(node, Access.REACH),)
        yield replace(push, requires=Access.CREDENTIAL, why="and pushes with that secret", needs=route)
        if is_open is not Tristate.NO:
            assumption = None if is_open is Tristate.YES else assume(f"the settings of `{node.name}` let anyone push")
            why = f"which is {service.name} that anyone may push to"
            yield replace(push, requires=Access.REACH, why=why, assumes=assumption)

    def _is_open(self, server: WorkloadSpec, service: Service) -> Tristate | None:
        """Whether a push needs no credential. None if it takes no push at all."""
        variables, file = self._programs.variables(server.node), service.row.get("file", {})
        is_own = patterns(file.get("at", ())).match
        texts = [str(each.value) for each in self._inventory.settings if each.holder is server.node and is_own(each.at)]

        def says(key: str) -> bool:
            return key in file and any(re.search(file[key], text, re.MULTILINE) for text in texts)

        if says("read_only") or service.holds("read_only_if", server, variables) is Tristate.YES:
            return None
        if texts:
            return Tristate.NO if says("locked") else ~service.holds("open_unless", server, variables)
        return service.is_open(server, variables)

    @cached_property
    def _by_host(self) -> dict[str, list[tuple[str, Pull]]]:
        """With the port. Only a first part with a dot or a port is a host; any other is an account on Docker Hub."""
        found: dict[str, list[tuple[str, Pull]]] = {}
        for pull in self._inventory.pulls():
            address, _, path = str(pull.image).lower().partition("/")
            if path and re.search("[.:]", address):
                host, _, port = address.partition(":")
                found.setdefault(host, []).append((port, pull))
        return found

    def _image_clients(self, server: WorkloadSpec) -> Iterator[Edge]:
        node, environment = server.node, self._programs.environment
        for host in dict.fromkeys((*map(str.lower, server.hostnames), *_LOOPBACK)):
            for port, pull in self._by_host.get(host, ()):
                serves = self._is_published(node, port) if host in _LOOPBACK else Tristate.YES
                if serves is not Tristate.NO and pull.node is not node and environment(pull.node) is environment(node):
                    assumption = (
                        None if serves is Tristate.YES else assume(f"`{node.name}` answers on that port of the host")
                    )
                    yield supplied(node, pull.node, "its image", pull.span, assumption)

    def _is_published(self, server: Node, port: str) -> Tristate:
        published = self._inventory.supply.published.get(server, [None])
        wanted = Ports.tcp(int(port)) if re.fullmatch(r"[1-9][0-9]{0,3}|[1-5][0-9]{4}", port) else None
        return Tristate.any(
            Tristate.of(bool(each & wanted)) if each and wanted else Tristate.MAYBE for each in published
        )

    def _package_clients(self, server: WorkloadSpec) -> Iterator[Edge]:
        variables = patterns(self._table["package_variables"])
        hosts = "|".join(map(re.escape, server.hostnames))
        option = re.compile(
            rf"(?:{'|'.join(self._table['package_options'])})[ =]+\W?\w+://(?:\S{{0,200}}@)?(?:{hosts})[:/]"
        )
        for setting, target in self._programs.calls:
            is_variable = setting.form is ValueKind.VARIABLE
            if target is server.node and (
                variables.match(setting.name) if is_variable else option.search(f"{setting.value}/")
            ):
                yield supplied(target, setting.holder, "its packages", setting.span, setting.assumption)
