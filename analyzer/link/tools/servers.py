"""Recognises tool servers, and works out what each can do with the tools that are enabled."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise

from msgspec import Struct

from analyzer.catalog import image_name
from analyzer.catalog.tools import Row, ToolFacts
from analyzer.link.context import Context
from analyzer.model.assumptions import Assumption, all_of, assume
from analyzer.model.diagnostics import Code
from analyzer.model.inventory import ValueKind, WorkloadSpec
from analyzer.model.nodes import Node, Zone
from analyzer.model.spans import Span
from analyzer.model.structs import replace
from analyzer.model.tools import ToolServer

_WORD = re.compile(r"[\w@./:=-]+(?<!:)")
_LONGEST_START = 8  # words from a launcher to its package


class Offer(Struct, frozen=True, eq=False):
    """The tools of one product: all that it has if `tools` is None. `row` is None for a product that is not known.

    In a gateway it has a `name`, and only the credentials that are meant for it, or with `strays` those that are named
    for no server. `uses` is what it acts with, if that is known in place of the product.
    """

    row: Row | None
    tools: tuple[str, ...] | None = None
    name: str = ""
    read_only: bool = False
    assumption: Assumption | None = None
    strays: bool = False
    uses: tuple[str, ...] = ()


class Server(Struct, frozen=True, eq=False):
    """`span` is where its tools are chosen. `screened` says whether calls pass a gate, or is None if it offers none."""

    node: Node
    span: Span
    offers: tuple[Offer, ...]
    guard: Assumption | None = None
    screened: bool | None = None
    is_gateway: bool = False


class Servers:
    """`evident` are the servers that are known for such before anything calls them."""

    def __init__(self, context: Context, facts: ToolFacts) -> None:
        self._context = context
        self._facts = facts
        self._programs = {program.node: program for program in context.workloads.all}
        self._declared = {server.node: server for server in context.inventory.tools.servers}
        self._found: dict[Node, Server] = {}
        recognised = [node for node, program in self._programs.items() if self._is_server(program)]
        self.evident = [self.of(node, node.span) for node in dict.fromkeys((*self._declared, *recognised)) if node.span]

    def of(self, node: Node, span: Span) -> Server:
        if node not in self._found:
            self._found[node] = self._describe(self._programs.get(node) or WorkloadSpec(node), node.span or span)
        return self._found[node]

    def _is_server(self, program: WorkloadSpec) -> bool:
        facts, node, images = self._facts, program.node, _images(program)
        if any(facts.listed(section, *images) for section in ("docker_gateways", "relays", "server_images")):
            return True
        if node.zone is Zone.SANDBOX or node in self._context.workloads.stores:
            return False
        words = _words(program)
        if facts.listed("launchers", *words) and any(self._products(words)):
            return True
        names = (node.name, *(image.rpartition("/")[2] for image in images))
        return any(facts.says("server_words", name) and not facts.says("client_words", name) for name in names)

    def _describe(self, program: WorkloadSpec, span: Span) -> Server:
        facts, node, images = self._facts, program.node, _images(program)
        command = _words(program)
        if facts.listed("docker_gateways", *images):
            lines = (each.span for each in self._context.settings.get(node, ()) if each.form is ValueKind.COMMAND)
            screened = any(value.startswith("before:") for value in _flag(command, "interceptor"))
            offers = tuple(self._enabled(node, command))
            span = next(lines, span)
            for name in (each.name for each in offers if each.row and "files" in each.row["uses"]):
                message = f"the folders of the host that {node} hands to its server `{name}` are not followed"
                self._context.workspace.diagnostics.blind_spot(Code.UNSUPPORTED, message, span)
            return Server(node, span, offers, screened=screened, is_gateway=True)
        declared = self._declared.get(node)
        if declared and declared.relays:
            offers = (Offer(None, uses=declared.acts_with),) if declared.acts_with else ()
            return Server(node, span, offers, declared.guard, is_gateway=True)
        if facts.listed("relays", *images):
            offers = tuple(self._started(node, command))
            return Server(node, span, offers, is_gateway=not offers)
        parts = (part for image in images for part in reversed(image.split("/")))
        row = facts.server(*parts) or next(filter(None, self._products(command)), None)
        row = row or (None if declared and not images and node.span else facts.server(node.name))
        variables = [f"{name}={value}" for name, value in self._context.workloads.variables(node).items()]
        offer = Offer(row, read_only=facts.listed("read_only", *command, *variables))
        if not declared:
            guard = None if row else assume(f"`{node.name}` asks its callers for no credential")
            declared = ToolServer(node, guard=guard)
        return Server(node, span, (replace(offer, tools=declared.tools),), declared.guard)

    def _products(self, words: list[str]) -> Iterator[Row | None]:
        """For each package of a tool server among some words, its row."""
        for word in words:
            if self._facts.says("server_words", word) and not word.startswith("-") and "://" not in word:
                yield self._facts.server(*reversed(re.sub(r"(?<=\w)(@|==)[^/]*$", "", word).split("/")))

    def _started(self, node: Node, command: list[str]) -> Iterator[Offer]:
        """The servers that a relay runs itself, and which so have all that it has."""
        files = (
            str(each.value) for each in self._context.settings.get(node, ()) if each.form is not ValueKind.VARIABLE
        )
        in_files = (word for text in files if "stdio" in text or "mcpServers" in text for word in _WORD.findall(text))
        words = command if self._facts.listed("launchers", *command) else list(in_files)
        starts = [index for index, word in enumerate(words) if self._facts.listed("launchers", word)]
        for start, end in pairwise([*starts, len(words)]):
            yield Offer(next(filter(None, self._products(words[start:end][:_LONGEST_START])), None))

    def _enabled(self, node: Node, command: list[str]) -> Iterator[Offer]:
        names = _flag(command, "servers") or self._registered(node)
        known = [name for name in names if "$" not in name]
        everything = not {"--enable-all-servers", "--enable-all-servers=true"}.isdisjoint(command)
        if everything or not names or known != names:
            yield Offer(
                None, assumption=assume(f"`{node.name}`, whose servers are not known, enables one that does this")
            )
        own_catalog = _flag(command, "catalog") or _flag(command, "additional-catalog")
        for offer in self._chosen([*known, *self._facts.table["all_servers"] * everything], _flag(command, "tools")):
            yield offer
            if own_catalog and offer.row is None:
                assumption = all_of(
                    offer.assumption, assume(f"the gateway's catalog hands that to server `{offer.name}`")
                )
                yield replace(offer, strays=True, assumption=assumption)

    def _chosen(self, names: list[str], tools: list[str]) -> Iterator[Offer]:
        """`--tools` takes `TOOL`, `SERVER:TOOL` and `SERVER:*`, and once it is given enables nothing else.

        A server may go by its image there.
        """
        owned = [
            (owner.rpartition("/")[2].lower(), tool) for owner, _, tool in (each.rpartition(":") for each in tools)
        ]
        bare = [tool for owner, tool in owned if not owner]
        strays = tuple(tool for tool in bare if not any(self._has(name, tool) for name in names))
        for name in names:
            offer, own = (
                Offer(self._facts.server(name), name=name),
                [tool for owner, tool in owned if owner == name.lower()],
            )
            if not tools or "*" in (*bare, *own):
                yield offer
            elif any("$" in tool for tool in tools):
                yield replace(offer, assumption=assume("`--tools`, which is not known, enables such a tool"))
            else:
                if claimed := (*own, *(tool for tool in bare if self._has(name, tool) or len(names) == 1)):
                    yield replace(offer, tools=claimed)
                if strays and len(names) > 1:
                    yield replace(
                        offer, tools=strays, assumption=assume(f"one of the enabled tools is of server `{name}`")
                    )

    def _has(self, server: str, tool: str) -> bool:
        return self._facts.fits((self._facts.server(server) or {}).get("tools", ()), tool)

    def _registered(self, node: Node) -> list[str]:
        """Without `--servers`, the gateway enables the keys under `registry` in its registry file."""
        files = (str(each.value) for each in self._context.settings.get(node, ()) if each.form is ValueKind.FILE)
        found = (re.search(r"^registry:[ \r]*\n(( +)\S.*(?:\n[ \r].*|\n)*)", text, re.MULTILINE) for text in files)
        return [name for each in found if each for name in re.findall(rf"^{each[2]}([\w.-]+):", each[1], re.MULTILINE)]


def _words(program: WorkloadSpec) -> list[str]:
    return [word.strip("\"'") for argument in program.command for word in str(argument).split()]


def _images(program: WorkloadSpec) -> list[str]:
    return [image_name(str(image)) for image in program.images]


def _flag(command: list[str], name: str) -> list[str]:
    """The values of a flag that may be repeated, and takes lists with commas."""
    found = re.findall(rf"(?<!\S)--{name}[= ](\S+)", " ".join(command))
    return [value for values in found for value in values.strip("\"'").split(",") if value]
