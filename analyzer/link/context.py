"""What tools and proxies work with: their settings, mounted files, routes, and the names of their neighbours."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

from analyzer.files.workspace import Workspace, within
from analyzer.link.workloads import Workloads
from analyzer.model.assumptions import Assumption
from analyzer.model.diagnostics import Code, InputError
from analyzer.model.edges import ALLOW_LIST, Access, Edge, Mechanism
from analyzer.model.graph import Graph
from analyzer.model.inventory import ConfigValue, FileAccess, Inventory, ValueKind
from analyzer.model.nodes import SYNTHETIC, Kind, Node
from analyzer.model.ports import ALL_PORTS, Ports
from analyzer.model.spans import Span
from analyzer.model.structs import replace
from analyzer.model.values import SymbolicString
from analyzer.syntax import limits

_URL_HOST = re.compile(r"(?:://(?:[^\s/@]*@)?|\b(?:host|server)=)([\w.-]+)", re.IGNORECASE)
_BARE_HOST = re.compile(
    r"(?:[^\s=]*(?:host|addr|address|url|proxy|endpoint)=([\w.-]+)|[^\s=]*=([\w.-]+):\d+)(?::\d+)?", re.I
)
_PASSES_ON = (Kind.NETWORK, Kind.HOST, Kind.TOOL)


class Route(NamedTuple):
    """A way in which one workload can connect to another. A `listed` one leads to some hosts of the internet only."""

    ports: Ports
    assumption: Assumption | None = None
    listed: bool = False


def hosts_in(name: str, value: str) -> list[str]:
    """The host names in a named value."""
    bare = _BARE_HOST.fullmatch(f"{name}={value}".strip()) if len(value) < 300 else None
    return [host.lower() for host in ([bare[1] or bare[2]] if bare else _URL_HOST.findall(value))]


def has_unknown_host(value: str) -> bool:
    """Whether an address, with or without a scheme, has an unknown in the name of its host."""
    host = value.split("://", 1)[-1].partition("/")[0].rpartition("@")[2].partition(":")[0]
    return "${" in host


def stand_in(node: Node, kind: Kind | None = None) -> Node:
    """A node that is shown as another, and has only some of its edges."""
    return replace(node, kind=kind or node.kind, traits=node.traits | {SYNTHETIC}, zoning=None)


class Context:
    def __init__(self, inventory: Inventory, programs: Workloads, workspace: Workspace) -> None:
        self.inventory = inventory
        self.graph = inventory.graph
        self.programs = programs
        self.workspace = workspace
        self.settings: defaultdict[Node, list[ConfigValue]] = defaultdict(list)
        for setting in inventory.settings:
            self.settings[setting.holder].append(setting)
        self._routes: dict[Node, dict[Node, list[Route]]] = {}
        self._starts: dict[ConfigValue, Span | None] = {}
        self._wanted: dict[Callable[[str], bool], list[str]] = {}

    @cached_property
    def hostnames(self) -> dict[Node, tuple[str, ...]]:
        found = {program.node: program.hostnames for program in self.programs.all}
        for server in self.inventory.tools.servers:
            found[server.node] = found.get(server.node, ()) + server.hostnames
        return found

    def resolve(self, caller: Node, host: str) -> list[Node]:
        """What a host name means to a caller. Where namespaces share a name, it is the caller's own."""
        rivals = caller.deployment.rivals if caller.deployment else set()
        named = self._by_hostname.get((self.programs.realm(caller), host.lower()), ())
        found = [node for node in named if node is not caller and node.deployment not in rivals]
        return [node for node in found if node.parent is caller.parent] or found

    def routes(self, source: Node) -> dict[Node, list[Route]]:
        """Where a workload can connect to by itself. Not for use while its own edges are being worked out."""
        if source not in self._routes:
            self._routes[source] = routes_from(self.graph, source)
        return self._routes[source]

    def destinations(self, source: Node) -> Iterator[tuple[Node, Route]]:
        """The routes to what listens. One to a store counts only on the store's own ports."""
        for target, routes in self.routes(source).items():
            store = self.programs.stores.get(target)
            listens = (store and store[0].ports) or ALL_PORTS
            if SYNTHETIC not in target.traits and target.kind is not Kind.HOST:
                yield from (
                    (target, each._replace(ports=each.ports & listens)) for each in routes if each.ports & listens
                )

    def mounted(self, holder: Node, wanted: Callable[[str], bool]) -> Iterator[ConfigValue]:
        """The wanted files of the repository that lie in a folder which the holder mounts."""
        for edge, access in self._folders.get(holder, ()):
            for path in self._files(wanted):
                if within(path, access.path) and not any(within(path, hidden) for hidden in access.hidden):
                    try:
                        content = SymbolicString.of(self.workspace.text(path, edge.span))
                    except InputError as error:
                        self.workspace.diagnostics.blind_spot(Code.INVALID_INPUT, error.message, error.span)
                        continue
                    if len(str(content)) > limits.MOUNTED_CHARACTERS:
                        message = f"`{path}` is larger than the limit of {limits.MOUNTED_CHARACTERS >> 20} MiB"
                        self.workspace.diagnostics.blind_spot(Code.INVALID_INPUT, message, edge.span)
                        continue
                    yield ConfigValue(
                        holder,
                        path,
                        content,
                        ValueKind.FILE,
                        edge.span,
                        "by a mount",
                        edge.cause,
                        edge.assumes,
                        mounted=True,
                    )

    def line_of(self, file: ConfigValue, line: int) -> Span | None:
        """A line of a file that something is given, which may be written inside another file of the repository."""
        if file not in self._starts:
            self._starts[file] = self._find(file)
        start = self._starts[file]
        return start and Span(start.file, start.line + line - 1)

    def _find(self, file: ConfigValue) -> Span | None:
        wanted = [line.strip() for line in str(file.value).rstrip().split("\n")]
        deployed = file.holder.deployment.files if file.holder.deployment else ()
        for path in dict.fromkeys((posixpath.normpath(file.name), file.written_in, file.span.file, *deployed)):
            text = self.workspace.peek(path) if path in self.workspace.tree.files else ""
            lines = [line.strip() for line in text.split("\n")] if wanted[-1] in text else []
            for start, first in enumerate(lines):
                if path and first == wanted[0] and lines[start : start + len(wanted)] == wanted:
                    self.workspace.read_files.add(path)
                    return Span(path, start + 1)
        return None

    def _files(self, wanted: Callable[[str], bool]) -> list[str]:
        if wanted not in self._wanted:
            self._wanted[wanted] = sorted(filter(wanted, self.workspace.tree.files))
        return self._wanted[wanted]

    @cached_property
    def _by_hostname(self) -> dict[tuple[object, str], list[Node]]:
        found: dict[tuple[object, str], list[Node]] = {}
        for node, names in self.hostnames.items():
            for name in dict.fromkeys(map(str.lower, names)):
                found.setdefault((self.programs.realm(node), name), []).append(node)
        return found

    @cached_property
    def _folders(self) -> dict[Node, list[tuple[Edge, FileAccess]]]:
        folders = {each.holder: each for each in self.inventory.file_access if each.holder.kind is Kind.MOUNT}
        found: dict[Node, list[tuple[Edge, FileAccess]]] = {}
        for edge in self.graph.stored_edges() if folders else ():
            if edge.target in folders and edge.grants is Access.READ:
                found.setdefault(edge.source, []).append((edge, folders[edge.target]))
        return found


def routes_from(graph: Graph, source: Node) -> dict[Node, list[Route]]:
    found: dict[Node, list[Route]] = {}
    pending = deque((edge, Route(ALL_PORTS)) for edge in graph.edges(source, Access.CONTROL))
    while pending:
        edge, before = pending.popleft()
        route, target = _go_on(before, edge), edge.target
        if not route or target is source or any(need.node not in found for need in edge.needs):
            continue
        if not any(_covers(known, route) for known in found.setdefault(target, [])):
            found[target].append(route)
            if target.kind in _PASSES_ON:
                pending += ((onward, route) for onward in graph.edges(target, Access.REACH))
    return found


def _go_on(before: Route, edge: Edge) -> Route | None:
    if edge.via is not Mechanism.NETWORK or edge.grants is not Access.REACH:
        return None
    if edge.on_ports is not None and not edge.on_ports & before.ports:
        return None
    listed = before.listed or edge.traits >= ALLOW_LIST
    return Route(edge.ports or before.ports, before.assumption or edge.assumes, listed)


def _covers(known: Route, other: Route) -> bool:
    as_sure = not known.assumption or bool(other.assumption)
    return as_sure and known.listed <= other.listed and not other.ports - known.ports
