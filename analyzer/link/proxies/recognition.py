"""Tells which workloads are forward proxies, and reads the rules of those that are Squid."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Mapping
from functools import partial

from msgspec import Struct

from analyzer.catalog import image_name
from analyzer.link.context import Context
from analyzer.model.inventory import ConfigValue, ValueKind, WorkloadSpec
from analyzer.model.nodes import Node, Zone
from analyzer.model.ports import Ports
from analyzer.model.spans import Span
from analyzer.syntax import squid

Matchers = Mapping[str, Callable[[str], object]]

_DEEPEST_INCLUDE = 4


class Proxy(Struct, frozen=True, eq=False):
    """`config` is None if its rules are not known. `span` is the line that hands them over."""

    node: Node
    span: Span
    config: squid.Config | None = None
    files: tuple[ConfigValue, ...] = ()

    @property
    def ports(self) -> Ports | None:
        listed = self.config.ports if self.config else []
        return Ports.tcp(*filter(None, listed)) if listed and None not in listed else None


def recognise(context: Context, match: Matchers, program: WorkloadSpec, named: bool) -> Proxy | None:
    """It is `named` if a proxy variable gives its address."""
    node, command = program.node, " ".join(map(str, program.command))
    images = [image_name(str(image)) for image in program.images]
    by_name = node.zone is not Zone.SANDBOX and match["names"](node.name) and not match["helpers"](node.name)
    is_proxy = named or by_name or any(map(match["images"], images))
    given = [each for each in context.settings.get(node, ()) if each.form in (ValueKind.FILE, ValueKind.SECRET)]
    if is_proxy:
        given += context.mounted(node, _may_configure)
    if main := _main(given, command, match, bool(is_proxy)):
        files = _with_included(context, node, given, main)
        config = squid.parse(main.name, {each.name: squid.File(str(each.value), each.at) for each in files})
        if not config.ports and not config.reverse_ports and not match["squid_files"](_base_name(main)):
            config.rules.append(
                squid.AccessRule(True, None, squid.Line([], "", 0))
            )  # a snippet: the image's rules go on
        return Proxy(node, main.span, config, files) if config.ports or not config.reverse_ports else None
    return Proxy(node, node.span) if is_proxy and not match["reverse_commands"](command) and node.span else None


def _main(given: list[ConfigValue], command: str, match: Matchers, is_proxy: bool) -> ConfigValue | None:
    """The file that Squid starts with: the one after `-f`, else `squid.conf`, else one that is like it."""
    found = []
    for each in given:
        text = str(each.value)
        listens, rules = "http_port" in text, "http_access" in text
        if (listens and rules) or ((listens or rules) and (is_proxy or match["squid_files"](_base_name(each)))):
            found.append(each)
    chosen = re.search(r"(?<!\S)-[A-Z]*f +[\"']?([\w./-]+\.conf)\b", command) if found else None
    if chosen:
        found = [each for each in found if _is_called(each, posixpath.basename(chosen[1]))]
    return min(
        found,
        key=lambda each: (_base_name(each) != "squid.conf", "http_port" not in str(each.value)),
        default=None,
    )


def _is_called(setting: ConfigValue, name: str) -> bool:
    """A template is filled in at the start. A script or a ConfigMap's key may become a file of any name."""
    return _base_name(setting).startswith(name) or not (setting.at or setting.mounted)


def _with_included(
    context: Context, node: Node, given: list[ConfigValue], main: ConfigValue
) -> tuple[ConfigValue, ...]:
    files = {each.name: each for each in (*given, main)}
    latest = list(files.values())
    for _ in range(_DEEPEST_INCLUDE):
        paths = [path for each in latest for path in squid.referred(str(each.value))]
        found = context.mounted(node, partial(squid.may_be, paths)) if paths else ()
        latest = [each for each in found if each.name not in files]
        files |= {each.name: each for each in latest}
    return tuple(files.values())


def _base_name(setting: ConfigValue) -> str:
    return posixpath.basename(setting.at or setting.name)


def _may_configure(path: str) -> bool:
    return ".conf" in posixpath.basename(path) and not path.endswith((".js", ".ts", ".json"))
