"""Selectors: a node's name, with `*` as the only wildcard."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable

from analyzer.model.diagnostics import Code, Diagnostic, Diagnostics, Level, UsageError, suggest
from analyzer.model.nodes import RESERVED, SYNTHETIC, UNMODELLED, Kind, Node, Zone
from analyzer.model.options import Declaration

_RESERVED = ("internet", "metadata", "host", "admin")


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


def _gives_way(node: Node, selector: str) -> bool:
    """Whether a node is selected only if no other is: it is opaque, and the selector does not spell out its type."""
    return UNMODELLED in node.traits and _block_type(selector) != _block_type(node.name)


def _block_type(address: str) -> str:
    """All of a Terraform address but the name and key of its block."""
    return re.sub(r"\[[^]]*]", "", address).rpartition(".")[0]


class Names:
    """The nodes by each of their names."""

    def __init__(self, nodes: Iterable[Node]) -> None:
        self._nodes: defaultdict[str, list[Node]] = defaultdict(list)
        self._parents: set[Node | None] = set()
        for node in nodes:
            self._parents.add(node.parent)
            for name in node.names:
                self._nodes[name].append(node)

    def select(self, selector: str, prefer_workloads: bool = False, for_zone: bool = False) -> list[Node]:
        """The nodes that a selector names. With `prefer_workloads`, only the workloads among them, if there are any."""
        selected = [node for node in self._named(selector) if self._can_select(node, selector, for_zone)]
        selected = [node for node in selected if not _gives_way(node, selector)] or selected
        workloads = [node for node in selected if node.kind is Kind.WORKLOAD]
        return workloads if prefer_workloads and workloads else selected

    def _named(self, selector: str) -> Iterable[Node]:
        names = [name for name in self._nodes if matches(selector, name)] if "*" in selector else [selector]
        return dict.fromkeys(node for name in names for node in self._nodes.get(name, ()))

    def _can_select(self, node: Node, selector: str, for_zone: bool) -> bool:
        """A zone can be given to what only holds other nodes, such as a namespace, but not to `host` by a wildcard."""
        if not for_zone:
            return SYNTHETIC not in node.traits
        if RESERVED in node.traits and selector not in node.names:
            return False
        return SYNTHETIC not in node.traits or node in self._parents

    def is_reserved(self, selector: str) -> bool:
        """Whether the name is right even where no deployment has such a node."""
        return selector in _RESERVED

    def suggest(self, selector: str) -> str:
        return suggest(selector, (name for name in self._nodes if self.select(name)))


class Selectors:
    """The selectors that a user gave. One that matches nothing is an error, unless the request is `lenient`."""

    def __init__(self, nodes: Iterable[Node], diagnostics: Diagnostics, lenient: bool, partial: bool) -> None:
        self.names = Names(nodes)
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
        return selected or self._unmatched(selector, where)

    def _unmatched(self, selector: str, where: str) -> list[Node]:
        if self._lenient or self.names.is_reserved(selector):
            return []
        message = f"{where} `{selector}` matches nothing.{self.names.suggest(selector)}"
        if not any(diagnostic.level is Level.ERROR for diagnostic in self._diagnostics.sorted()):
            raise UsageError(message)
        # What it names may well be in the file that could not be read, and that error is the one to see.
        self._diagnostics.add(Diagnostic(Level.ERROR, Code.INVALID_INPUT, message, subject=selector))
        return []
