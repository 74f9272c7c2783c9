"""A write to a registry or a package cache is control of the workloads that take their code from it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property

from analyzer.catalog.globs import Globs
from analyzer.catalog.services import any_holds
from analyzer.catalog.supply import RegistryServer, SupplyTable
from analyzer.link.context import Context
from analyzer.link.workloads import image_names
from analyzer.model import patterns as wildcards
from analyzer.model.assumptions import all_of, if_maybe
from analyzer.model.edges import Access, Edge, Mechanism, Need
from analyzer.model.inventory import Inventory, ValueKind, WorkloadSpec
from analyzer.model.nodes import Node
from analyzer.model.ports import Ports
from analyzer.model.structs import replace
from analyzer.model.supply import Pull, Registry, supplied
from analyzer.model.values import SymbolicString, Tristate

_LOOPBACK = ("localhost", "127.0.0.1")


def connect(context: Context) -> None:
    if context.inventory.supply.registries:
        context.graph.attach(_ManagedRegistries(context.inventory))
    products = context.catalog.read(SupplyTable).servers
    server_images = Globs.union(product.images for product in products)
    servers = _RegistryServers(context)
    for workload in context.workloads.all:
        for image in filter(server_images.match, image_names(workload)):
            product = next(product for product in products if product.images.match(image))
            for edge in servers.edges(workload, product):
                context.graph.connect(edge)


class _ManagedRegistries:
    """An `EdgeSource` from the registries of clouds to the workloads that pull from them."""

    def __init__(self, inventory: Inventory) -> None:
        self._inventory = inventory
        self._registries = {registry.node: registry for registry in inventory.supply.registries}

    def __call__(self, node: Node, held: Access, /) -> Iterator[Edge]:
        registry = self._registries.get(node)
        if held is Access.WRITE and registry and registry.immutable is not Tristate.YES:
            # An image of which nothing is known is not put down to every registry: it must spell the name.
            name = str(registry.address).rpartition("/")[2].lower()
            yield from _to_pullers(registry, [pull for image, pull in self._pulls if name in image])

    @cached_property
    def _pulls(self) -> list[tuple[str, Pull]]:
        return [(str(pull.image).lower(), pull) for pull in self._inventory.pulls()]


def _to_pullers(registry: Registry, pulls: list[Pull]) -> Iterator[Edge]:
    endings = ["", *(f"{mark}*" for mark in registry.marks)]
    patterns = [SymbolicString.of(registry.address, ending) for ending in endings]
    for pull in pulls:
        is_there = Tristate.any(
            wildcards.matches(pattern, pull.image, ignore_case=True, separators="/") for pattern in patterns
        )
        if is_there is not Tristate.NO:
            assumption = all_of(
                if_maybe(is_there, f"its image is the one in {registry.node}"),
                if_maybe(registry.immutable, "the tags there can be replaced"),
            )
            yield supplied(registry.node, pull.node, "its image", pull.span, assumption)


class _RegistryServers:
    """Works out who pulls from a registry that runs as a workload, and what it takes to push there."""

    def __init__(self, context: Context) -> None:
        self._inventory = context.inventory
        self._workloads = context.workloads
        self._settings = context.settings
        self._table = context.catalog.read(SupplyTable)

    def edges(self, server: WorkloadSpec, product: RegistryServer) -> Iterator[Edge]:
        """The edges to the server's clients and, if it has any, those by which something is pushed to it."""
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
        is_open = self._is_open(server, product)
        if is_open is None:
            return
        route = (Need(node, Access.REACH),)
        yield replace(push, requires=Access.CREDENTIAL, why="and pushes with that secret", needs=route)
        if is_open is not Tristate.NO:
            assumption = if_maybe(is_open, f"the settings of `{node.name}` let anyone push")
            why = f"which is {product.name} that anyone may push to"
            yield replace(push, requires=Access.REACH, why=why, assumes=assumption)

    def _is_open(self, server: WorkloadSpec, product: RegistryServer) -> Tristate | None:
        """Whether a push needs no credential. None if the server takes no push at all."""
        variables, file = self._workloads.variables(server.node), product.file
        texts = [str(setting.value) for setting in self._settings.get(server.node, ()) if file.at.match(setting.at)]

        def file_has(pattern: str | None) -> bool:
            return pattern is not None and any(re.search(pattern, text, re.MULTILINE) for text in texts)

        if file_has(file.read_only) or any_holds(product.read_only_if, server, variables) is Tristate.YES:
            return None
        if not texts:
            return product.is_open(server, variables)
        return Tristate.NO if file_has(file.locked) else ~any_holds(product.open_unless or (), server, variables)

    @cached_property
    def _pulls_by_host(self) -> dict[str, list[tuple[str, Pull]]]:
        """The pulls from each host, with their ports. A first part with no dot or port is an account on Docker Hub."""
        by_host: dict[str, list[tuple[str, Pull]]] = {}
        for pull in self._inventory.pulls():
            address, _, path = str(pull.image).lower().partition("/")
            if path and re.search("[.:]", address):
                host, _, port = address.partition(":")
                by_host.setdefault(host, []).append((port, pull))
        return by_host

    def _image_clients(self, server: WorkloadSpec) -> Iterator[Edge]:
        node = server.node
        for host in dict.fromkeys((*map(str.lower, server.hostnames), *_LOOPBACK)):
            for port, pull in self._pulls_by_host.get(host, ()):
                serves = self._is_published(node, port) if host in _LOOPBACK else Tristate.YES
                if (
                    serves is not Tristate.NO
                    and pull.node is not node
                    and self._workloads.are_neighbours(pull.node, node)
                ):
                    assumption = if_maybe(serves, f"`{node.name}` answers on that port of the host")
                    yield supplied(node, pull.node, "its image", pull.span, assumption)

    def _is_published(self, server: Node, port: str) -> Tristate:
        published = self._inventory.supply.published.get(server, [None])
        wanted = Ports.tcp(int(port)) if re.fullmatch(r"[1-9][0-9]{0,3}|[1-5][0-9]{4}", port) else None
        return Tristate.any(
            Tristate.of(bool(ports & wanted)) if ports and wanted else Tristate.MAYBE for ports in published
        )

    def _package_clients(self, server: WorkloadSpec) -> Iterator[Edge]:
        options = "|".join(self._table.package_options)
        hosts = "|".join(map(re.escape, server.hostnames))
        option = re.compile(rf"(?:{options})[ =]+\W?\w+://(?:\S{{0,200}}@)?(?:{hosts})[:/]")
        for setting in self._workloads.callers_of(server.node):
            if setting.kind is ValueKind.VARIABLE:
                installs = bool(self._table.package_variables.match(setting.name))
            else:
                installs = bool(option.search(f"{setting.value}/"))
            if installs:
                yield supplied(server.node, setting.holder, "its packages", setting.span, setting.assumption)
