"""Reads the tool servers that a client's settings name: in an MCP configuration file, or in a variable."""

from __future__ import annotations

import json
import posixpath
import re
import tomllib
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from analyzer.catalog.tools import ToolFacts
from analyzer.link.addresses import has_unknown_host, hosts_in
from analyzer.link.context import Context
from analyzer.model.diagnostics import BlindSpot, Code
from analyzer.model.inventory import ConfigValue, ValueKind
from analyzer.model.nodes import Zone

# Editors allow comments and trailing commas in these files.
_NOT_JSON = re.compile(r'("(?:[^"\\\n]|\\.)*+"?)|//[^\n]*|/\*(?:(?!\*/).)*+(?:\*/)?|,(?=\s*[}\]])', re.DOTALL)
_ADDRESS_NAME = re.compile(r"(ur[li]|endpoint|host|addr|address|server|gateway)s?$", re.IGNORECASE)
_ENDPOINT = re.compile(r"://(?:[^\s/@]*@)?([\w.-]+)(?::[^\s/]{1,40})?(?:/[\w-]+){0,3}/(?:mcp|sse)\b(?![.-])")


class McpEntry(NamedTuple):
    """One server of an MCP file. With no `hosts`, the client runs it itself. `names` may say what product it is.

    `approved` are the tools that the client calls without asking; `*` is all of them.
    """

    setting: ConfigValue
    names: tuple[str, ...]
    hosts: list[str]
    approved: tuple[str, ...]


def read_mounted_files(context: Context) -> None:
    """Adds the MCP files that a sandbox mounts to its settings, so that the keys in them count as its own."""
    is_wanted = partial(is_mcp_file, context.catalog.view(ToolFacts))
    for workload in context.workloads.all:
        if workload.node.zone is Zone.SANDBOX:
            files = list(context.mounted_files.of(workload.node, is_wanted))
            context.inventory.settings += files
            context.settings[workload.node] += files


def is_mcp_file(facts: ToolFacts, path: str) -> bool:
    return bool(facts.table.files.match(posixpath.basename(path)) or facts.table.file_paths.match(path))


def entries(setting: ConfigValue, context: Context, facts: ToolFacts) -> Iterator[McpEntry]:
    """The servers that a setting lists, if it is an MCP configuration."""
    document = _document(setting, context, facts)
    for section in facts.table.file_sections:
        for name, server in _servers(document, section.split(".")):
            command = [*_strings(server.get("command")), *_strings(server.get("args"))]
            urls = _urls(server, command, facts)
            if any(map(has_unknown_host, urls)):
                report_unknown_address(setting, context)
            packages = [word.rpartition("/")[2] for word in command if facts.names_server(word) or "@" in word]
            hosts = [host for url in urls for host in hosts_in("", url)]
            yield McpEntry(setting, (name, *packages), hosts, _approved(server, facts))


def _document(setting: ConfigValue, context: Context, facts: ToolFacts) -> object:
    """The parsed MCP configuration, or None. A file with the name of one that cannot be parsed is a blind spot."""
    text, path = str(setting.value), setting.at or setting.name
    is_named = is_mcp_file(facts, path) or is_mcp_file(facts, setting.name)
    if setting.kind is ValueKind.COMMAND or not text.strip() or not (is_named or '"mcpServers"' in text):
        return None
    language = "TOML" if path.endswith(".toml") else "JSON"
    try:
        return tomllib.loads(text) if language == "TOML" else _json(text)
    except (ValueError, RecursionError):
        if is_named:
            message = f"`{setting.name}` is not {language}, so the tools that it gives {setting.holder} are not known"
            context.inventory.blind_spots.append(BlindSpot(setting.holder, Code.INVALID_INPUT, message, setting.span))
        return None


def _urls(server: dict[str, object], command: list[str], facts: ToolFacts) -> list[str]:
    urls = [url for key in ("url", "serverUrl", "httpUrl") for url in _strings(server.get(key))]
    # A bridge such as mcp-remote takes the address as an argument.
    if facts.table.bridges.match_any(command):
        urls += (word for word in command if word.startswith("http"))
    return urls


def _approved(server: dict[str, object], facts: ToolFacts) -> tuple[str, ...]:
    if server.get("disabled") is True or server.get("enabled") is False:
        return ()
    return tuple(tool for key in facts.table.approved_keys for tool in _strings(server.get(key)))


def has_unknown_address(setting: ConfigValue, facts: ToolFacts) -> bool:
    """Whether the setting is a variable that gives the address of a tool server, with a host that is not known."""
    value = str(setting.value)
    if setting.kind is not ValueKind.VARIABLE or not has_unknown_host(value):
        return False
    is_address = "://" in value or bool(_ADDRESS_NAME.search(setting.name))
    return value.rstrip("/").endswith("/mcp") or (
        is_address and bool(facts.table.address_variables.match(setting.name))
    )


def report_unknown_address(setting: ConfigValue, context: Context) -> None:
    message = (
        f"`{setting.name}` gives {setting.holder} a tool server whose address is not known, so neither are its powers; "
        "give the address a value"
    )
    context.inventory.blind_spots.append(BlindSpot(setting.holder, Code.UNKNOWN_VALUE, message, setting.span))


def endpoints(value: str) -> list[str]:
    """The hosts of the addresses whose paths are those of MCP."""
    if "/mcp" not in value and "/sse" not in value:
        return []
    return [host.lower() for host in _ENDPOINT.findall(value)]


def _json(text: str) -> object:
    for _ in ("comments", "the commas before them"):
        text = _NOT_JSON.sub(lambda match: match[1] or "", text)
    return json.loads(text)


def _servers(document: object, path: list[str]) -> Iterator[tuple[str, dict[str, object]]]:
    for name, value in _mapping(document).items():
        if not path and isinstance(value, dict):
            yield name, value
        elif path and path[0] in (name, "*"):
            yield from _servers(value, path[1:])


def _mapping(value: object) -> dict[str, object]:
    return value if isinstance(value, dict) else {}


def _strings(value: object) -> list[str]:
    items = value if isinstance(value, list) else ["*" if value is True else value]
    return [item for item in items if isinstance(item, str)]
