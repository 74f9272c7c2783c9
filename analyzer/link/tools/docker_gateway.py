"""Reads which servers and tools Docker's MCP gateway enables, from its flags and its registry file."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from analyzer.catalog.tools import ToolFacts
from analyzer.link.tools.offers import Offer
from analyzer.model.assumptions import all_of, assume
from analyzer.model.inventory import ConfigValue, ValueKind
from analyzer.model.nodes import Node
from analyzer.model.structs import replace

_REGISTRY = re.compile(r"^registry:[ \r]*\n(?P<block>(?P<indent> +)\S.*(?:\n[ \r].*|\n)*)", re.MULTILINE)


class DockerGateway:
    def __init__(self, node: Node, command: list[str], settings: Iterable[ConfigValue], facts: ToolFacts) -> None:
        self._node = node
        self._command = command
        self._settings = settings
        self._facts = facts

    @property
    def screens_calls(self) -> bool:
        """Whether an interceptor sees each call before it is made."""
        return any(value.startswith("before:") for value in self._flag("interceptor"))

    def offers(self) -> Iterator[Offer]:
        servers, is_complete = self._servers()
        if not is_complete:
            unknown = assume(f"`{self._node.name}`, whose servers are not known, enables one that does this")
            yield Offer(None, assumption=unknown)
        has_own_catalog = self._flag("catalog") or self._flag("additional-catalog")
        for server in servers:
            for offer in self._enabled_of(server, servers):
                yield offer
                if has_own_catalog and offer.product is None:
                    handed = assume(f"the gateway's catalog hands that to server `{server}`")
                    yield replace(offer, strays=True, assumption=all_of(offer.assumption, handed))

    def _servers(self) -> tuple[list[str], bool]:
        """The servers that are known to be enabled, and whether those are all."""
        names = self._flag("servers") or list(self._registered())
        known = [name for name in names if "$" not in name]
        if "--enable-all-servers" in self._command or "--enable-all-servers=true" in self._command:
            return [*known, *self._facts.table.all_servers], False
        return known, bool(names) and known == names

    def _registered(self) -> Iterator[str]:
        """Without `--servers`, the gateway enables the keys under `registry` in its registry file."""
        for setting in self._settings:
            if setting.kind is ValueKind.FILE and (registry := _REGISTRY.search(str(setting.value))):
                yield from re.findall(rf"^{registry['indent']}([\w.-]+):", registry["block"], re.MULTILINE)

    def _enabled_of(self, server: str, servers: list[str]) -> Iterator[Offer]:
        """`--tools` takes `TOOL`, `SERVER:TOOL` and `SERVER:*`, and once it is given enables nothing else."""
        offer = Offer(self._facts.server(server), name=server)
        chosen = self._flag("tools")
        own, bare = _tools_under(server.lower(), chosen), _tools_under("", chosen)
        if not chosen or "*" in (*bare, *own):
            yield offer
        elif any("$" in tool for tool in chosen):
            yield replace(offer, assumption=assume("`--tools`, which is not known, enables such a tool"))
        else:
            claimed, unclaimed = self._share_out(bare, server, servers)
            if own or claimed:
                yield replace(offer, tools=(*own, *claimed))
            if unclaimed:
                assumption = assume(f"one of the enabled tools is of server `{server}`")
                yield replace(offer, tools=tuple(unclaimed), assumption=assumption)

    def _share_out(self, tools: list[str], server: str, servers: list[str]) -> tuple[list[str], list[str]]:
        """Of the tools that name no server, those that are this one's, and those that no server is known to have."""
        if len(servers) == 1:
            return tools, []
        claimed = [tool for tool in tools if self._has(server, tool)]
        return claimed, [tool for tool in tools if not any(self._has(other, tool) for other in servers)]

    def _has(self, server: str, tool: str) -> bool:
        product = self._facts.server(server)
        return bool(product and product.tools.match(tool))

    def _flag(self, name: str) -> list[str]:
        """The values of a flag that may be repeated, and takes lists with commas."""
        lists = re.findall(rf"(?<!\S)--{name}[= ](\S+)", " ".join(self._command))
        return [value for values in lists for value in values.strip("\"'").split(",") if value]


def _tools_under(server: str, chosen: list[str]) -> list[str]:
    """The tools that `--tools` lists for a server, which may go by its image there."""
    parts = (entry.rpartition(":") for entry in chosen)
    return [tool for owner, _, tool in parts if owner.rpartition("/")[2].lower() == server]
