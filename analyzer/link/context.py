"""What every pass is given: the graph's builder, the workloads with their settings, and what earlier passes found."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

from analyzer.catalog import Catalog
from analyzer.files.workspace import Workspace, within
from analyzer.link.secrets.occurrences import Occurrence
from analyzer.link.workloads import Workloads
from analyzer.model.diagnostics import Code, InputError
from analyzer.model.edges import Access, Edge
from analyzer.model.inventory import ConfigValue, FileAccess, Inventory, ValueKind
from analyzer.model.nodes import SYNTHETIC, Kind, Node
from analyzer.model.options import Declaration
from analyzer.model.spans import Span
from analyzer.model.structs import replace
from analyzer.model.values import SymbolicString
from analyzer.syntax import limits

_URL_HOST = re.compile(r"(?:://(?:[^\s/@]*@)?|\b(?:host|server)=)([\w.-]+)", re.IGNORECASE)
_BARE_HOST = re.compile(
    r"(?:[^\s=]*(?:host|addr|address|url|proxy|endpoint)=([\w.-]+)|[^\s=]*=([\w.-]+):\d+)(?::\d+)?", re.I
)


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
    """`sandboxes` are there from the declare phase on, and `secrets` once they are connected."""

    def __init__(
        self,
        inventory: Inventory,
        workspace: Workspace,
        catalog: Catalog,
        declared: Sequence[tuple[Declaration, list[Node]]],
    ) -> None:
        self.inventory = inventory
        self.graph = inventory.graph
        self.workspace = workspace
        self.diagnostics = workspace.diagnostics
        self.catalog = catalog
        self.declared = declared
        self.workloads = Workloads(inventory, catalog)
        self.sandboxes: list[Node] = []
        self.secrets: list[Occurrence] = []
        self.settings: defaultdict[Node, list[ConfigValue]] = defaultdict(list)
        for setting in inventory.settings:
            self.settings[setting.holder].append(setting)
        self._starts: dict[ConfigValue, Span | None] = {}
        self._wanted: dict[Callable[[str], bool], list[str]] = {}

    @cached_property
    def hostnames(self) -> dict[Node, tuple[str, ...]]:
        found = {program.node: program.hostnames for program in self.workloads.all}
        for server in self.inventory.tools.servers:
            found[server.node] = found.get(server.node, ()) + server.hostnames
        return found

    def resolve(self, caller: Node, host: str) -> list[Node]:
        """What a host name means to a caller. Where namespaces share a name, it is the caller's own."""
        alternatives = caller.deployment.alternatives if caller.deployment else set()
        named = self._by_hostname.get((self.workloads.environment(caller), host.lower()), ())
        found = [node for node in named if node is not caller and node.deployment not in alternatives]
        return [node for node in found if node.parent is caller.parent] or found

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
                found.setdefault((self.workloads.environment(node), name), []).append(node)
        return found

    @cached_property
    def _folders(self) -> dict[Node, list[tuple[Edge, FileAccess]]]:
        folders = {each.holder: each for each in self.inventory.file_access if each.holder.kind is Kind.MOUNT}
        found: dict[Node, list[tuple[Edge, FileAccess]]] = {}
        for edge in self.graph.stored_edges() if folders else ():
            if edge.target in folders and edge.grants is Access.READ:
                found.setdefault(edge.source, []).append((edge, folders[edge.target]))
        return found
