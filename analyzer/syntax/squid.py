"""Squid's configuration: its listening ports, access lists and `http_access` rules."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from typing import NamedTuple

from msgspec import Struct, field

_NOT_FORWARDING = frozenset({"accel", "vhost", "vport"})


class File(NamedTuple):
    """A file that the proxy is given. `at` is where Squid finds it, if that is known."""

    text: str
    at: str = ""


class Line(NamedTuple):
    words: list[str]
    file: str
    number: int


class Acl(Struct):
    """An access list, which matches if any value does. It is not `complete` if some values are unknown or not here."""

    type: str
    values: list[str] = field(default_factory=list)
    complete: bool = True
    lines: list[list[str]] = field(default_factory=list)  # the values again, line by line


class AccessRule(NamedTuple):
    """An `http_access` line. It applies if all of `acls` match; `!` negates one. None stands for unknown rules."""

    allows: bool
    acls: tuple[str, ...] | None
    line: Line


class Config(Struct):
    """What a configuration lets clients do.

    `ports` are those that take requests for any destination, with None for one that is not known.

    With `cuts_tunnels`, its `ssl_bump` rules may end a tunnel that `http_access` has let through.
    """

    ports: list[int | None] = field(default_factory=list)
    reverse_ports: int = 0
    cuts_tunnels: bool = False
    acls: dict[str, Acl] = field(default_factory=dict)
    rules: list[AccessRule] = field(default_factory=list)


def parse(main: str, files: Mapping[str, File]) -> Config:
    """The configuration that starts in the file `main`. `files` are all that the proxy is given."""
    config = Config()
    conditions = 0
    for line in _included(main, files):
        directive, *rest = line.words
        if directive in ("if", "endif"):
            conditions = max(conditions + (1 if directive == "if" else -1), 0)
        elif directive in ("http_port", "https_port"):
            _add_port(config, rest)
        elif directive == "ssl_bump":
            config.cuts_tunnels |= rest[:1] in (["terminate"], ["bump"])
        elif directive == "acl" and len(rest) > 1:
            _extend(config.acls.setdefault(rest[0], Acl(rest[1])), rest[2:], files)
        elif rule := _rule(line, is_conditional=conditions > 0):
            config.rules.append(rule)
    return config


def _add_port(config: Config, arguments: list[str]) -> None:
    if not _NOT_FORWARDING.isdisjoint(arguments):
        config.reverse_ports += 1
    elif arguments:
        config.ports.append(number(arguments[0].rpartition(":")[2]))


def _rule(line: Line, is_conditional: bool) -> AccessRule | None:
    """The rule that a line is or may stand for. A `deny` that may not apply is left out."""
    directive, *rest = line.words
    if directive != "http_access":
        return AccessRule(True, None, line) if directive == "include" or "$" in directive else None
    action = rest[0] if rest else ""
    if action in ("allow", "deny") and not is_conditional:
        return AccessRule(action == "allow", tuple(rest[1:]), line)
    return None if action == "deny" else AccessRule(True, None, line)


def number(word: str) -> int | None:
    return int(word) if re.fullmatch(r"[0-9]{1,5}", word) else None


def referred(text: str) -> list[str]:
    """The paths of the lists and further files that a configuration reads."""
    if "include" not in text and "acl" not in text:
        return []
    included, lists = [], []
    for line in _lines("", text):
        directive, *rest = line.words
        if directive == "include":
            included += rest
        elif directive == "acl":
            lists += [word for word in rest if word.startswith(('"', "'"))]
    return [path.strip("\"'") for path in included + lists]


def may_be(paths: Iterable[str], name: str) -> bool:
    """Whether a file of a mounted folder may be at one of these paths."""
    return any(_ends_like(name, path, 2 if "*" in path else 1) for path in paths)


def _ends_like(name: str, path: str, parts: int) -> bool:
    return fnmatchcase("/".join(name.split("/")[-parts:]), "/".join(path.split("/")[-parts:]))


def _lines(file: str, text: str) -> Iterator[Line]:
    pending: list[str] = []
    for count, line in enumerate([*text.split("\n"), ""], start=1):
        pending.append(re.sub(r"(^|\s)#.*", "", line).rstrip())
        if not pending[-1].endswith("\\"):
            if found := " ".join(part.removesuffix("\\") for part in pending).split():
                yield Line(found, file, count - len(pending) + 1)
            pending = []


def _included(main: str, files: Mapping[str, File]) -> Iterator[Line]:
    """The lines in order, each file once. An `include` is left in only if it finds nothing."""
    seen, reading = {main}, [_lines(main, files[main].text)]
    while reading:
        line = next(reading[-1], None)
        if line is None:
            reading.pop()
            continue
        wanted = line.words[1:] if line.words[0] == "include" else []
        found = [name for path in wanted for name in _named(path, files) if name not in seen]
        seen.update(found)
        reading += [_lines(name, files[name].text) for name in reversed(found)]
        if not found:
            yield line


def _named(path: str, files: Mapping[str, File]) -> list[str]:
    """The files that a path names. One whose mount point is not known goes by the end of its name."""
    path = path.strip("\"'")
    places = {name: file.at or name for name, file in files.items()}
    near = [name for name, place in places.items() if _ends_like(place, path, 2)]
    alike = (name for name, place in places.items() if _ends_like(place, path, 1))
    found = near or [name for name in alike if "*" not in path or "http_port" not in files[name].text]
    return sorted(found, key=lambda name: posixpath.basename(places[name]))


def _extend(acl: Acl, values: list[str], files: Mapping[str, File]) -> None:
    acl.lines.append(values)
    for value in values:
        if value.startswith(('"', "'")):
            found = _named(value, files)
            acl.complete &= bool(found)
            acl.values += [word for name in found for line in _lines(name, files[name].text) for word in line.words]
        elif re.search(r"\$[{\w]", value):
            acl.complete = False
        elif not value.startswith(("-", "+")):
            acl.values.append(value)
