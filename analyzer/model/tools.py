"""Tool servers and who is set up to call them, as far as a platform's own objects say so."""

from __future__ import annotations

from msgspec import Struct, field

from analyzer.model.assumptions import Assumption
from analyzer.model.nodes import Node
from analyzer.model.spans import Span


class ToolServer(Struct, frozen=True):
    """`tools` are those that it exposes, or None for all that it has. `hostnames` are further names for it.

    One that `relays` has no tools of its own, and passes on those that it uses. `guard` is what must be assumed for it
    to answer a caller that is not set up to use it. `acts_with` is what it acts with itself, in the words of
    rules/catalog/tools.yaml, where its platform says so.
    """

    node: Node
    tools: tuple[str, ...] | None = None
    hostnames: tuple[str, ...] = ()
    relays: bool = False
    guard: Assumption | None = None
    acts_with: tuple[str, ...] = ()


class ToolUse(Struct, frozen=True):
    """A caller is set up to use a server, which is a node or a host name, for `tools` or with None for all.

    `gated` are the tools that wait for a person's approval, or None where the configuration has no such setting.
    `routed` is false if the platform makes the call, so that it takes no connection. A caller that relays these tools
    may put `prefix` before their names.
    """

    caller: Node
    server: Node | str
    span: Span
    tools: tuple[str, ...] | None = None
    gated: frozenset[str] | None = None
    routed: bool = True
    assumption: Assumption | None = None
    prefix: str = ""


class Tools(Struct):
    """`confined` are the agents that run no code of their own, and so call only what they are set up to use."""

    servers: list[ToolServer] = field(default_factory=list)
    uses: list[ToolUse] = field(default_factory=list)
    confined: set[Node] = field(default_factory=set)
