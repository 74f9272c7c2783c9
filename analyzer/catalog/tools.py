"""What tool servers act with, which tools only read, and what tools and credentials do in the world."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from analyzer.catalog import Catalog, patterns, rows, words
from analyzer.catalog.globs import Globs
from analyzer.model.nodes import RESERVED, Kind, Node

Row = Mapping[str, Any]

IN_THE_WORLD = "in-the-world"  # the trait of the nodes for email, payments and the like


class ServerRow(rows.Row, frozen=True):
    uses: frozenset[str]
    names: Globs = Globs()
    exactly: frozenset[str] = frozenset()
    stores: tuple[str, ...] = ()
    keys: Globs = Globs()
    tools: Globs = Globs()
    reads: bool = False
    does: str | None = None


class ToolUse(rows.Row, frozen=True):
    tools: Globs
    uses: frozenset[str]


class Action(rows.Row, frozen=True):
    name: str
    noun: str
    words: frozenset[str]
    credentials: Globs
    aws: tuple[str, ...] = ()


class ToolsTable(rows.Table, frozen=True):
    file = "tools"

    servers: tuple[ServerRow, ...]
    unknown_uses: frozenset[str]
    tool_uses: tuple[ToolUse, ...]
    harmless_tools: Globs
    packaging: frozenset[str]
    server_images: Globs
    server_words: frozenset[str]
    client_words: frozenset[str]
    launchers: Globs
    address_variables: Globs
    docker_gateways: Globs
    all_servers: tuple[str, ...]
    relays: Globs
    caller_tokens: Globs
    read_only: Globs
    reading_words: frozenset[str]
    writing_words: frozenset[str]
    not_http: rows.TcpPorts
    files: Globs
    file_paths: Globs
    file_sections: tuple[str, ...]
    bridges: Globs
    approved_keys: tuple[str, ...]
    actions: tuple[Action, ...]
    live_keys: Globs
    test_keys: Globs
    test_words: frozenset[str]
    vector_stores: frozenset[str]
    vector_words: frozenset[str]
    indexer_words: frozenset[str]


class ToolFacts:
    """rules/catalog/tools.yaml, ready to match."""

    def __init__(self, catalog: Catalog) -> None:
        self.table = catalog.table("tools")
        self._patterns: dict[tuple[str, ...], Globs] = {}
        traits = frozenset({RESERVED, IN_THE_WORLD})
        self.world = {
            row["name"]: Node(
                f"world/{row['name']}", Kind.EXTERNAL, (f"world:{row['name']}",), row["noun"], traits=traits
            )
            for row in self.table["actions"]
        }

    def fits(self, globs: Iterable[str], *names: str) -> bool:
        key = tuple(globs)
        if key not in self._patterns:
            self._patterns[key] = patterns(key)
        return any(map(self._patterns[key].match, names))

    def listed(self, section: str, *names: str) -> bool:
        return self.fits(self.table[section], *names)

    def says(self, section: str, name: str) -> bool:
        return any(word in self.table[section] for word in words(name))

    def bare(self, name: str) -> str:
        """The name of a server without its packaging: `mcp-server-fetch` is `fetch`."""
        return "-".join(word for word in words(name) if word not in self.table["packaging"])

    def server(self, *names: str) -> Row | None:
        """The row for the first of these names that has one."""
        servers: list[Row] = self.table["servers"]
        for name in names:
            for row in servers:
                if name in row.get("exactly", ()) or self.fits(row.get("names", ()), self.bare(name)):
                    return row
        return None

    def only_reads(self, tool: str) -> bool:
        return self.says("reading_words", tool) and not self.says("writing_words", tool)

    def action_of_tool(self, tool: str) -> str | None:
        said = set(words(tool))
        return next((row["name"] for row in self.table["actions"] if not said.isdisjoint(row["words"])), None)

    def action_of_credential(self, *names: str) -> str | None:
        return next((row["name"] for row in self.table["actions"] if self.fits(row["credentials"], *names)), None)

    def is_test_key(self, value: str | None) -> bool:
        return value is not None and self.listed("test_keys", value)
