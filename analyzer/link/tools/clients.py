"""Who is set up to call which tool server: by a platform's objects, by an MCP configuration file or by a variable."""

from __future__ import annotations

import json
import posixpath
import re
import tomllib
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

from analyzer.catalog.tools import ToolFacts
from analyzer.link.context import Context, has_unknown_host, hosts_in
from analyzer.model.diagnostics import BlindSpot, Code
from analyzer.model.inventory import ConfigValue, ValueKind
from analyzer.model.nodes import Zone

# Editors allow comments and trailing commas in these files.
_NOT_JSON = re.compile(r'("(?:[^"\\\n]|\\.)*+"?)|//[^\n]*|/\*(?:(?!\*/).)*+(?:\*/)?|,(?=\s*[}\]])', re.DOTALL)
_ADDRESS_NAME = re.compile(r"(ur[li]|endpoint|host|addr|address|server|gateway)s?$", re.IGNORECASE)
_ENDPOINT = re.compile(r"://(?:[^\s/@]*@)?([\w.-]+)(?::[^\s/]{1,40})?(?:/[\w-]+){0,3}/(?:mcp|sse)\b(?![.-])")


class Entry(NamedTuple):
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
            files = list(context.mounted(workload.node, is_wanted))
            context.inventory.settings += files
            context.settings[workload.node] += files


def is_mcp_file(facts: ToolFacts, path: str) -> bool:
    return facts.listed("files", posixpath.basename(path)) or facts.listed("file_paths", path)


def entries(setting: ConfigValue, context: Context, facts: ToolFacts) -> Iterator[Entry]:
    text, path = str(setting.value), setting.at or setting.name
    is_named = is_mcp_file(facts, path) or is_mcp_file(facts, setting.name)
    if setting.form is ValueKind.COMMAND or not text.strip() or not (is_named or '"mcpServers"' in text):
        return
    language = "TOML" if path.endswith(".toml") else "JSON"
    try:
        document = _toml(text) if language == "TOML" else _json(text)
    except (ValueError, RecursionError):
        if is_named:
            message = f"`{setting.name}` is not {language}, so the tools that it gives {setting.holder} are not known"
            context.inventory.blind_spots.append(BlindSpot(setting.holder, Code.INVALID_INPUT, message, setting.span))
        return
    for section in facts.table["file_sections"]:
        for name, server in _servers(document, section.split(".")):
            run = [*_strings(server.get("command")), *_strings(server.get("args"))]
            urls = [url for key in ("url", "serverUrl", "httpUrl") for url in _strings(server.get(key))]
            # A bridge such as mcp-remote takes the address as an argument.
            urls += [word for word in run if word.startswith("http") and facts.listed("bridges", *run)]
            packages = [word.rpartition("/")[2] for word in run if facts.says("server_words", word) or "@" in word]
            is_on = server.get("disabled") is not True and server.get("enabled") is not False
            approved = [tool for key in facts.table["approved_keys"] for tool in _strings(server.get(key)) if is_on]
            if any(map(has_unknown_host, urls)):
                doubt_address(setting, context)
            hosts = [host for url in urls for host in hosts_in("", url)]
            yield Entry(setting, (name, *packages), hosts, tuple(approved))


def has_unknown_address(setting: ConfigValue, facts: ToolFacts) -> bool:
    """Whether it is a variable that gives the address of a tool server, with a host that is not known."""
    value = str(setting.value)
    if setting.form is not ValueKind.VARIABLE or not has_unknown_host(value):
        return False
    is_address = "://" in value or bool(_ADDRESS_NAME.search(setting.name))
    return value.rstrip("/").endswith("/mcp") or (is_address and facts.listed("address_variables", setting.name))


def doubt_address(setting: ConfigValue, context: Context) -> None:
    message = (
        f"`{setting.name}` gives {setting.holder} a tool server whose address is not known, so neither are its powers; "
        "give the address a value"
    )
    context.inventory.blind_spots.append(BlindSpot(setting.holder, Code.UNKNOWN_VALUE, message, setting.span))


def endpoints(value: str) -> list[str]:
    """The hosts of the addresses whose paths are those of MCP."""
    return [host.lower() for host in _ENDPOINT.findall(value)]


def _json(text: str) -> object:
    for _ in ("comments", "the commas before them"):
        text = _NOT_JSON.sub(lambda found: found[1] or "", text)
    return json.loads(text)


def _toml(text: str) -> dict[str, Any]:
    return tomllib.loads(text)


def _servers(document: object, path: list[str]) -> Iterator[tuple[str, dict[str, Any]]]:
    for name, value in _mapping(document).items():
        if not path and isinstance(value, dict):
            yield name, value
        elif path and path[0] in (name, "*"):
            yield from _servers(value, path[1:])


def _mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _strings(value: object) -> list[str]:
    items = value if isinstance(value, list) else ["*" if value is True else value]
    return [item for item in items if isinstance(item, str)]
