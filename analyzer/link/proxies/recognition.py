"""Tells which workloads are forward proxies, and reads the rules of those that are Squid."""

from __future__ import annotations

import posixpath
import re
from functools import partial

from msgspec import Struct

from analyzer.catalog.globs import Globs
from analyzer.catalog.rows import Table
from analyzer.link.context import Context
from analyzer.link.workloads import command_line, image_names
from analyzer.model.inventory import ConfigValue, ValueKind, WorkloadSpec
from analyzer.model.nodes import Node, Zone
from analyzer.model.ports import Ports
from analyzer.model.spans import Span
from analyzer.syntax import squid

_DEEPEST_INCLUDE = 4


class ProxiesTable(Table, frozen=True):
    file = "proxies"

    images: Globs
    names: Globs
    helpers: Globs
    squid_files: Globs
    reverse_commands: Globs
    variables: Globs
    private: tuple[str, ...]
    usual: dict[str, tuple[str, ...]]
    metadata: str
    metadata_names: tuple[str, ...]


class Proxy(Struct, frozen=True, eq=False):
    """A forward proxy. `config` is None if its rules are not known. `span` is the line that hands them over."""

    node: Node
    span: Span
    config: squid.Config | None = None
    files: tuple[ConfigValue, ...] = ()

    @property
    def ports(self) -> Ports | None:
        listed = self.config.ports if self.config else []
        return Ports.tcp(*filter(None, listed)) if listed and None not in listed else None


def recognise(context: Context, workload: WorkloadSpec, is_named: bool) -> Proxy | None:
    """The forward proxy that a workload is, if any. It `is_named` if a proxy variable gives its address."""
    table, node, command = context.catalog.read(ProxiesTable), workload.node, command_line(workload)
    is_proxy = is_named or _looks_like_proxy(workload, table)
    files = [file for file in context.settings.get(node, ()) if file.kind in (ValueKind.FILE, ValueKind.SECRET)]
    if is_proxy:
        files += context.mounted_files.of(node, _may_configure)
    if main := _main_file([file for file in files if _is_squid_file(file, table, is_proxy)], command):
        return _squid(node, main, _with_included(context, node, files, main), table)
    return Proxy(node, node.span) if is_proxy and not table.reverse_commands.match(command) and node.span else None


def _looks_like_proxy(workload: WorkloadSpec, table: ProxiesTable) -> bool:
    node = workload.node
    by_name = node.zone is not Zone.SANDBOX and table.names.match(node.name) and not table.helpers.match(node.name)
    return bool(by_name) or table.images.match_any(image_names(workload))


def _is_squid_file(file: ConfigValue, table: ProxiesTable, of_proxy: bool) -> bool:
    text = str(file.value)
    listens, has_rules = "http_port" in text, "http_access" in text
    if listens == has_rules:
        return listens
    return of_proxy or bool(table.squid_files.match(_base_name(file)))


def _main_file(files: list[ConfigValue], command: str) -> ConfigValue | None:
    """The file that Squid starts with: the one after `-f`, else `squid.conf`, else one that is like it."""
    if files and (chosen := re.search(r"(?<!\S)-[A-Z]*f +[\"']?([\w./-]+\.conf)\b", command)):
        files = [file for file in files if _may_be_called(file, posixpath.basename(chosen[1]))]
    return min(
        files, key=lambda file: (_base_name(file) != "squid.conf", "http_port" not in str(file.value)), default=None
    )


def _may_be_called(file: ConfigValue, name: str) -> bool:
    """A template is filled in at the start. A script or a ConfigMap's key may become a file of any name."""
    return _base_name(file).startswith(name) or not (file.at or file.mounted)


def _squid(node: Node, main: ConfigValue, files: tuple[ConfigValue, ...], table: ProxiesTable) -> Proxy | None:
    """The proxy that these files configure, unless they make it only a reverse proxy."""
    config = squid.parse(main.name, {file.name: squid.File(str(file.value), file.at) for file in files})
    if config.reverse_ports and not config.ports:
        return None
    if not config.ports and not table.squid_files.match(_base_name(main)):
        # The file is a snippet, after which the image's own rules go on.
        config.rules.append(squid.AccessRule(allows=True, acls=None, line=squid.Line([], "", 0)))
    return Proxy(node, main.span, config, files)


def _with_included(
    context: Context, node: Node, given: list[ConfigValue], main: ConfigValue
) -> tuple[ConfigValue, ...]:
    """The given files, and the mounted ones that they include or take lists from."""
    files = {file.name: file for file in (*given, main)}
    latest = list(files.values())
    for _ in range(_DEEPEST_INCLUDE):
        paths = [path for file in latest for path in squid.referred(str(file.value))]
        if not paths:
            break
        mounted = context.mounted_files.of(node, partial(squid.may_be, paths))
        latest = [file for file in mounted if file.name not in files]
        files |= {file.name: file for file in latest}
    return tuple(files.values())


def _base_name(setting: ConfigValue) -> str:
    return posixpath.basename(setting.at or setting.name)


def _may_configure(path: str) -> bool:
    return ".conf" in posixpath.basename(path) and not path.endswith((".js", ".ts", ".json"))
