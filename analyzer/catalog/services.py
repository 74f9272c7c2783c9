"""Recognises data stores and container engines, and tells whether they ask for a credential."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from functools import cache, cached_property
from typing import Any

from msgspec import Struct

from analyzer.catalog import Catalog, image_name, patterns, words
from analyzer.catalog.globs import CasedGlobs, Globs
from analyzer.catalog.rows import Row, Table, TcpPorts
from analyzer.catalog.sandboxes import Signals
from analyzer.catalog.tools import ToolFacts
from analyzer.model.inventory import WorkloadSpec
from analyzer.model.ports import Ports
from analyzer.model.values import SymbolicString, Tristate

Variables = Mapping[str, SymbolicString]


class ServiceRow(Row, frozen=True):
    """What stores and engines have in common. None is a key that is left out, which differs from an empty list."""

    name: str
    images: CasedGlobs
    ports: TcpPorts | None = None
    unsure_if: tuple[str, ...] = ()


class StoreRow(ServiceRow, frozen=True):
    names: CasedGlobs = CasedGlobs()
    data_paths: CasedGlobs = CasedGlobs()
    variables: CasedGlobs = CasedGlobs()
    passwords: CasedGlobs | None = None
    open_if: tuple[str, ...] = ()
    open_unless: tuple[str, ...] | None = None


class EngineRow(ServiceRow, frozen=True, kw_only=True):
    open_if: tuple[str, ...]
    inspect_if: tuple[str, ...] = ()
    tags: CasedGlobs | None = None
    certificates: str | None = None


class ServicesTable(Table, frozen=True):
    file = "services"

    stores: tuple[StoreRow, ...]
    clients: frozenset[str]
    engines: tuple[EngineRow, ...]


class Service(Struct, frozen=True, eq=False, dict=True):
    """A row of rules/catalog/services.yaml."""

    row: Mapping[str, Any]

    @property
    def name(self) -> str:
        return str(self.row["name"])

    @cached_property
    def ports(self) -> Ports | None:
        return Ports.tcp(*self.row["ports"]) if "ports" in self.row else None

    @property
    def certificates(self) -> str | None:
        """Where an engine keeps the certificates that let a client in."""
        return str(self.row["certificates"]) if "certificates" in self.row else None

    def fits(self, section: str, values: Iterable[str]) -> bool:
        return section in self.row and any(map(_globs(*self.row[section]).match, values))

    def accepts(self, variable: str) -> bool:
        return "passwords" not in self.row or self.fits("passwords", [variable])

    def is_open(self, program: WorkloadSpec, variables: Variables) -> Tristate:
        answer = self.holds("open_if", program, variables)
        if "open_unless" in self.row:
            answer |= ~self.holds("open_unless", program, variables)
        return answer & (~self.holds("unsure_if", program, variables) | Tristate.MAYBE)

    def holds(self, section: str, program: WorkloadSpec, variables: Variables) -> Tristate:
        return Tristate.any(_holds(condition, program, variables) for condition in self.row.get(section, ()))


@cache
def _globs(*globs: str) -> Globs:
    return Globs(globs, any_case=False)


def _holds(condition: str, program: WorkloadSpec, variables: Variables) -> Tristate:
    if condition.startswith("run:"):
        return Tristate.of(condition.removeprefix("run:") in " ".join(map(str, program.command)))
    if condition.startswith("mount:"):
        return Tristate.of(any(map(_globs(condition.removeprefix("mount:")).match, program.data_paths)))
    pattern, equals, wanted = condition.partition("=")
    values = [variables[name] for name in filter(_globs(pattern).match, variables)]
    if not equals:
        return Tristate.of(any(value.pieces for value in values))
    return Tristate.any(
        Tristate.MAYBE if value.literal is None else Tristate.of(value.literal.lower() in wanted.split("|"))
        for value in values
    )


class Services:
    def __init__(self, catalog: Catalog) -> None:
        table = catalog.table("services")
        self._stores = [Service(row) for row in table["stores"]]
        self._engines = [Service(row) for row in table["engines"]]
        self._signals = catalog.view(Signals)
        self._tools = catalog.view(ToolFacts)
        self._clients = frozenset(table["clients"])
        self._store_images = patterns(image for row in table["stores"] for image in row.get("images", ()))

    def store(self, program: WorkloadSpec, variables: Variables) -> tuple[Service, bool] | None:
        """The store that a workload is, and whether its image says so, which makes its defaults known."""
        name = words(program.node.name)
        for image in (image_name(str(each)) for each in program.images):
            if self._tools.listed("server_images", image):
                return None
            if self._store_images.match(image) and not self._is_client(program, name):
                return next((store, True) for store in self._stores if store.fits("images", [image]))
        if not self._clients.isdisjoint(name):
            return None
        # A sandbox may well be handed a store's files and variables: that is the leak, and makes it no store.
        suspect = any(self._signals.word_in(section, program.node.name) for section in ("strong_names", "weak_names"))
        clues = {
            "names": name,
            "data_paths": () if suspect else program.data_paths,
            "variables": () if suspect or program.command else tuple(variables),
        }
        for section in ("data_paths", "variables", "names"):
            if found := next((store for store in self._stores if store.fits(section, clues[section])), None):
                return found, False
        return None

    def engine(self, program: WorkloadSpec) -> Service | None:
        for reference in map(str, program.images):
            tag = re.sub(r"@.*", "", reference).rpartition("/")[2].partition(":")[2] or "dind"
            for engine in self._engines:
                image = image_name(reference)
                if engine.fits("images", [image]) and (
                    "/" in image or "tags" not in engine.row or engine.fits("tags", [tag])
                ):
                    return engine
        return None

    def _is_client(self, program: WorkloadSpec, name: tuple[str, ...]) -> bool:
        """A store's image also serves to run its client, for a migration or a backup."""
        return bool(program.command) and not self._clients.isdisjoint(name[-1:]) and name[-1] not in ("service", "api")
