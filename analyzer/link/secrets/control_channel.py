"""Tells the keys of a sandbox's own channel from the secrets that leak into it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection
from enum import Enum, auto
from typing import NamedTuple

from analyzer.catalog import Catalog, words
from analyzer.catalog.sandboxes import Signals
from analyzer.catalog.tools import ToolFacts
from analyzer.link.workloads import Workloads
from analyzer.model.graph import GraphBuilder
from analyzer.model.nodes import Node, Zone


class Channel(Enum):
    INBOUND = auto()  # the key only lets its other holders call into the sandbox
    OUTBOUND = auto()  # the sandbox shows the key to the broker or gateway that it works for


class Key(NamedTuple):
    """All that a secret is called, and for each holder outside the sandbox zone, the names of each of its uses."""

    names: set[str]
    uses: dict[Node, list[tuple[str, ...]]]


class Channels:
    def __init__(self, graph: GraphBuilder, workloads: Workloads, catalog: Catalog) -> None:
        self._programs = workloads
        self._signals = catalog.view(Signals)
        self._tools = catalog.view(ToolFacts)
        self._addresses = {(call.setting.holder, call.target) for call in workloads.calls}
        self._peers: defaultdict[Node, set[Node]] = defaultdict(set)
        for caller, sandbox in graph.callers:
            self._peers[sandbox].add(caller)

    def of(self, sandbox: Node, key: Key) -> Channel | None:
        """The channel of this sandbox that a key belongs to, if that is all it is for."""
        if sandbox.zone is not Zone.SANDBOX or any(self._signals.word_in("foreign_words", name) for name in key.names):
            return None
        if key.uses and all(self._is_asked_by(holder, uses) for holder, uses in key.uses.items()):
            return Channel.OUTBOUND  # what the tools behind it open is a path of its own
        peers = {peer for peer in self._peers.get(sandbox, ()) if peer in key.uses}
        peers |= {
            holder
            for holder, uses in key.uses.items()
            if (sandbox, holder) in self._addresses and all(self._is_named_for(sandbox, names[:1]) for names in uses)
        }
        named = bool(peers) and self._is_named_for(sandbox, key.names)
        gateways = bool(key.uses) and all(self._is_gateway(sandbox, other) for other in key.uses)
        if not (named or gateways) or self._has_other_use(sandbox, key, gateways, peers):
            return None
        return Channel.INBOUND if any((peer, sandbox) in self._addresses for peer in peers) else Channel.OUTBOUND

    def _is_asked_by(self, holder: Node, uses: list[tuple[str, ...]]) -> bool:
        """Whether the holder is a tool server, and the key only what it asks of its callers."""
        is_server = any(self._tools.says("server_words", name) for name in holder.names)
        return is_server and all(self._tools.listed("caller_tokens", names[0]) for names in uses)

    def _has_other_use(self, sandbox: Node, key: Key, gateways: bool, peers: set[Node]) -> bool:
        """The other end may call the key what it likes. Under a second name, or elsewhere, it opens something else."""
        return any(
            not self._is_named_for(sandbox, names) and (len(uses) > 1 or not (gateways or holder in peers))
            for holder, uses in key.uses.items()
            for names in uses
        )

    def _is_named_for(self, sandbox: Node, names: Collection[str]) -> bool:
        own = "_".join(words(sandbox.name))
        return any(self._signals.word_in("channel_words", name) or own in "_".join(words(name)) for name in names)

    def _is_gateway(self, sandbox: Node, node: Node) -> bool:
        """A gateway is the sandbox's own if either has the other's address, or its settings speak of the sandbox."""
        if not self._signals.word_in("gateway_names", node.name) or node.zone is Zone.PRODUCTION:
            return False
        said = [node.name, *map(str, self._programs.variables(node).values())]
        mentions = not set(words(sandbox.name)).isdisjoint(word for text in said for word in words(text))
        nearby = self._programs.environment(node) is self._programs.environment(sandbox)
        return node in self._peers.get(sandbox, ()) or (nearby and mentions)
