"""Selectors: a node's name, or its `path:`, `image:`, `account:` or `host:`. `*` is the only wildcard."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from analyzer.catalog import image_name
from analyzer.model.diagnostics import Code, Diagnostic, Diagnostics, Level, UsageError, suggest
from analyzer.model.nodes import OUTSIDE_HOST, RESERVED, SYNTHETIC, UNMODELLED, Kind, Node, Zone
from analyzer.model.options import Declaration
from analyzer.model.values import SymbolicString

_RESERVED = ("internet", "metadata", "host", "admin")
_PROPERTIES = ("path:", "image:", "account:", "host:")
_HOST = re.compile(r"host:[\w.*-]+")  # with a port, a scheme or a path it could never match


def matches(selector: str, name: str) -> bool:
    first, *rest = selector.split("*")
    if not rest:
        return name == selector
    *middle, last = rest
    if not name.startswith(first):
        return False
    position = len(first)
    for part in middle:
        position = name.find(part, position)
        if position < 0:
            return False
        position += len(part)
    return name[position:].endswith(last)


def is_broad(selector: str) -> bool:
    """Whether a selector may stand for many nodes, and so yields to one that is an exact name."""
    return "*" in selector or selector.startswith(_PROPERTIES)


def _places(node: Node) -> Iterator[str]:
    """The file that declares a node, those that lead to it, such as a module's call, and every folder above them."""
    files = [place.file for place in node.span.with_chain()] if node.span else []
    if node.deployment and not node.deployment.members:
        files += node.deployment.origins or (node.deployment.name,)
    elif node.deployment:
        files += (name for name, objects in node.deployment.members.items() if not objects.isdisjoint(node.names))
    for place in files:
        while place.strip("/"):
            yield place
            place = posixpath.dirname(place)
    yield "."


def _spellings(image: str) -> tuple[str, ...]:
    """An image as it is written, without its registry and by its last segment, each with its tag and without."""
    name, tagged = image_name(image), image.partition("@")[0]
    untagged = re.sub(r":[^/]*$", "", tagged)
    names = (untagged, name, name.rpartition("/")[2])
    return image, *names, *(spelling + tagged.removeprefix(untagged) for spelling in names)


def _gives_way(node: Node, selector: str) -> bool:
    """Whether a node is selected only if no other is: it is opaque, and the selector does not spell out its type."""
    if selector.startswith(_PROPERTIES):
        return False
    return UNMODELLED in node.traits and _block_type(selector) != _block_type(node.name)


def _block_type(address: str) -> str:
    """All of a Terraform address but the name and key of its block."""
    return re.sub(r"\[[^]]*]", "", address).rpartition(".")[0]


class Names:
    """The nodes by each of their names, and by their other properties."""

    def __init__(self, nodes: Iterable[Node], images: Mapping[Node, Iterable[SymbolicString]] | None = None) -> None:
        self._all = list(nodes)
        self._images = images or {}
        self._nodes: defaultdict[str, list[Node]] = defaultdict(list)
        self._parents: set[Node | None] = set()
        for node in self._all:
            self._parents.add(node.parent)
            for name in node.names if OUTSIDE_HOST not in node.traits else ():
                self._nodes[name].append(node)

    def select(self, selector: str, prefer_workloads: bool = False, for_zone: bool = False) -> list[Node]:
        """The nodes that a selector names. With `prefer_workloads`, only the workloads among them, if there are any."""
        selected = [node for node in self._named(selector) if self._can_select(node, selector, for_zone)]
        selected = [node for node in selected if not _gives_way(node, selector)] or selected
        workloads = [node for node in selected if node.kind is Kind.WORKLOAD]
        return workloads if prefer_workloads and workloads else selected

    def best_for(self, node: Node, zone: Zone, meant: Iterable[Node]) -> tuple[str, bool]:
        """The selector by which to put a node into a zone, and whether even that takes others than those `meant`."""
        if OUTSIDE_HOST in node.traits:
            return f"host:{node.name}", False
        wanted = {(other.id, other.zone) for other in meant}

        def spread(name: str) -> tuple[bool, int]:
            selected = self.select(name, prefer_workloads=zone is Zone.SANDBOX, for_zone=True)
            return any((other.id, other.zone) not in wanted for other in selected), len(
                {other.id for other in selected}
            )

        name = min(node.names, key=spread)
        return name, spread(name)[0]

    def _named(self, selector: str) -> Iterable[Node]:
        if selector.startswith(_PROPERTIES):
            return self._with_property(*selector.split(":", 1))
        names = [name for name in self._nodes if matches(selector, name)] if "*" in selector else [selector]
        return dict.fromkeys(node for name in names for node in self._nodes.get(name, ()))

    def _with_property(self, key: str, pattern: str) -> list[Node]:
        if key == "path":
            pattern = posixpath.normpath(pattern) if pattern else ""
        elif key == "host":
            pattern = pattern.lower()
        return [node for node in self._all if any(matches(pattern, value) for value in self._values(node, key))]

    def _values(self, node: Node, key: str) -> Iterable[str]:
        if OUTSIDE_HOST in node.traits:
            return [node.name.lower()] if key == "host" else []
        if key == "path":
            return _places(node) if node.span else []
        if key == "image":
            return (spelling for image in self._images.get(node, ()) for spelling in _spellings(str(image)))
        return [node.account] if key == "account" and node.account else []

    def _can_select(self, node: Node, selector: str, for_zone: bool) -> bool:
        """A zone can be given to what only holds other nodes, such as a namespace, but not to `host` by a wildcard."""
        if not for_zone:
            return SYNTHETIC not in node.traits
        if RESERVED in node.traits and selector not in node.names:
            return False
        return SYNTHETIC not in node.traits or node in self._parents

    def is_reserved(self, selector: str) -> bool:
        """Whether the name is right even where no deployment has such a node."""
        return selector in _RESERVED or bool(_HOST.fullmatch(selector))

    def suggest(self, selector: str) -> str:
        return suggest(selector, (name for name in self._nodes if self.select(name)))


class Selectors:
    """The selectors that a user gave. One that matches nothing is an error, unless the request is `lenient`."""

    def __init__(self, names: Names, diagnostics: Diagnostics, lenient: bool, partial: bool) -> None:
        self.names = names
        self._diagnostics = diagnostics
        self._lenient = lenient
        self._partial = partial

    def select(self, selectors: Iterable[str], flag: str, prefer_workloads: bool = False) -> list[Node]:
        selected: list[Node] = []
        for selector in selectors:
            selected += self.names.select(selector, prefer_workloads) or self._unmatched(selector, flag)
        return list(dict.fromkeys(selected))

    def declared(self, declaration: Declaration) -> list[Node]:
        selector, span = declaration.selector, declaration.span
        selected = self.names.select(selector, declaration.zone is Zone.SANDBOX, for_zone=True)
        if not selected and span and self._partial:
            self._diagnostics.note(
                Code.POLICY, f"`{selector}` matches nothing in the part of the repository that was scanned", span
            )
            return []
        where = f"{span}: selector" if span else declaration.argument or f"--{declaration.zone}"
        needs_match = declaration.zone is Zone.SANDBOX and selector.startswith("host:")
        return selected or self._unmatched(selector, where, needs_match=needs_match)

    def _unmatched(self, selector: str, where: str, needs_match: bool = False) -> list[Node]:
        if self._lenient or (self.names.is_reserved(selector) and not needs_match):
            return []
        message = f"{where} `{selector}` matches nothing.{self.names.suggest(selector)}"
        if not any(diagnostic.level is Level.ERROR for diagnostic in self._diagnostics.sorted()):
            raise UsageError(message)
        # What it names may well be in the file that could not be read, and that error is the one to see.
        self._diagnostics.add(Diagnostic(Level.ERROR, Code.INVALID_INPUT, message, subject=selector))
        return []
