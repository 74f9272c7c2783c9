"""Tells the keys of a sandbox's own channel from the secrets that leak into it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection
from enum import Enum, auto
from typing import NamedTuple

from analyzer.catalog import Catalog, words
from analyzer.catalog.sandboxes import SandboxesTable, phrase_in
from analyzer.catalog.tools import ToolFacts
from analyzer.link.workloads import Workloads
from analyzer.model.graph import GraphBuilder
from analyzer.model.nodes import Node, Zone


class Channel(Enum):
    INBOUND = auto()  # the key only lets its other holders call into the sandbox
    OUTBOUND = auto()  # the sandbox shows the key to the broker or gateway that it works for


class SharedKey(NamedTuple):
    """All that a secret is called, and for each holder outside the sandbox zone, the names of each of its uses."""

    names: set[str]
    uses: dict[Node, list[tuple[str, ...]]]


class Channels:
    """Decides whether a secret that a sandbox holds is only the key of its own channel."""

    def __init__(self, graph: GraphBuilder, workloads: Workloads, catalog: Catalog) -> None:
        self._workloads = workloads
        self._sandboxes = catalog.read(SandboxesTable)
        self._tools = catalog.view(ToolFacts)
        self._addresses = {(call.setting.holder, call.target) for call in workloads.calls}
        self._callers: defaultdict[Node, set[Node]] = defaultdict(set)
        for caller, sandbox in graph.callers:
            self._callers[sandbox].add(caller)

    def of(self, sandbox: Node, key: SharedKey) -> Channel | None:
        """The channel of this sandbox that a key belongs to, if that is all it is for."""
        if sandbox.zone is not Zone.SANDBOX or not key.uses or self._is_foreign(key):
            return None
        if all(self._is_asked_by(holder, uses) for holder, uses in key.uses.items()):
            return Channel.OUTBOUND  # what the tools behind it open is a path of its own
        peers = self._peers(sandbox, key)
        if not self._only_joins(sandbox, peers, key):
            return None
        return Channel.INBOUND if any((peer, sandbox) in self._addresses for peer in peers) else Channel.OUTBOUND

    def _is_foreign(self, key: SharedKey) -> bool:
        """Whether one of the key's names says that it opens something else, such as a database."""
        return any(phrase_in(self._sandboxes.foreign_words, name) for name in key.names)

    def _is_asked_by(self, holder: Node, uses: list[tuple[str, ...]]) -> bool:
        """Whether the holder is a tool server, and the key only what it asks of its callers."""
        is_server = any(map(self._tools.names_server, holder.names))
        return is_server and all(self._tools.table.caller_tokens.match(names[0]) for names in uses)

    def _peers(self, sandbox: Node, key: SharedKey) -> set[Node]:
        """The key's holders that the sandbox works for, and those that it calls and that name the key for it."""
        callers = {caller for caller in self._callers.get(sandbox, ()) if caller in key.uses}
        return callers | {
            holder
            for holder, uses in key.uses.items()
            if (sandbox, holder) in self._addresses and all(self._is_named_for(sandbox, names[:1]) for names in uses)
        }

    def _only_joins(self, sandbox: Node, peers: set[Node], key: SharedKey) -> bool:
        """Whether the key is for the channel between a sandbox and its peers or gateways, and for nothing else.

        The other end may call the key what it likes. Under a second name, or elsewhere, it opens something else.
        """
        if all(self._is_gateway(sandbox, holder) for holder in key.uses):
            other_ends = set(key.uses)
        elif peers and self._is_named_for(sandbox, key.names):
            other_ends = peers
        else:
            return False
        return all(
            self._is_named_for(sandbox, names) or (len(uses) == 1 and holder in other_ends)
            for holder, uses in key.uses.items()
            for names in uses
        )

    def _is_named_for(self, sandbox: Node, names: Collection[str]) -> bool:
        own = "_".join(words(sandbox.name))
        return any(phrase_in(self._sandboxes.channel_words, name) or own in "_".join(words(name)) for name in names)

    def _is_gateway(self, sandbox: Node, node: Node) -> bool:
        """A gateway is the sandbox's own if either has the other's address, or its settings speak of the sandbox."""
        if not phrase_in(self._sandboxes.gateway_names, node.name) or node.zone is Zone.PRODUCTION:
            return False
        texts = [node.name, *map(str, self._workloads.variables(node).values())]
        mentions = not set(words(sandbox.name)).isdisjoint(word for text in texts for word in words(text))
        return node in self._callers.get(sandbox, ()) or (mentions and self._workloads.are_neighbours(node, sandbox))
