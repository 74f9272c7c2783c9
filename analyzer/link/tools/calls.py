"""Edges from callers to the tool servers that act for them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

from analyzer.catalog.tools import ToolFacts
from analyzer.link.context import Context, hosts_in, stand_in
from analyzer.link.tools import clients
from analyzer.link.tools.credentials import Credentials
from analyzer.link.tools.powers import Powers, Session
from analyzer.link.tools.servers import Offer, Server, Servers
from analyzer.model.assumptions import all_of, assume
from analyzer.model.diagnostics import BlindSpot, Code
from analyzer.model.edges import Access, Cause, Edge, Mechanism, Need
from analyzer.model.graph import Graph
from analyzer.model.inventory import ValueKind
from analyzer.model.nodes import SYNTHETIC, Kind, Node, Zone
from analyzer.model.structs import replace
from analyzer.model.tools import ToolUse

OWN_TOOL = frozenset({"own-tool"})  # the call to the server itself, which is what the caller is meant to do

_APPROVED = assume("a person approves the call")
_INSIDE = (".svc", ".local")


class _Relayed(NamedTuple):
    """The tools that callers may ask of a server."""

    server: Node
    tools: tuple[str, ...] | None
    ungated: bool


def connect(context: Context) -> None:
    context.graph.attach_derived(partial(Calls, context))


class Calls:
    """An `EdgeSource`. Callers that may use the same tools of a server share one stand-in for it."""

    def __init__(self, context: Context, graph: Graph) -> None:
        self._context, self._graph = context, graph
        self._facts = context.catalog.view(ToolFacts)
        self._credentials = Credentials(context.secrets, self._facts)
        self._powers = Powers(context, self._credentials, graph)
        self._servers = Servers(context, self._facts)
        self._evident = {server.node: server for server in self._servers.evident}
        self._uses: defaultdict[Node, list[tuple[Server, ToolUse]]] = defaultdict(list)
        self._stand_ins: dict[object, Node] = {}
        self._sessions: dict[Node, list[Session]] = {}
        self._relaying: dict[Node, _Relayed] = {}
        self._called: dict[Node, Server] = {}
        for use in context.inventory.tools.uses:
            self._add(use)
        for program in context.workloads.all:
            self._add_configured(program.node)
        self._evident |= self._called
        self._tokens = self._find_tokens()

    def __call__(self, node: Node, holding: Access, /) -> Iterable[Edge]:
        if holding is not Access.CONTROL:
            return ()
        if node in self._sessions:
            return self._served(node)
        if SYNTHETIC in node.traits:
            return self._powers.of_identity(node)
        edges = [edge for server, use in self._uses.get(node, ()) for edge in self._call(server, use)]
        if node.zone is Zone.SANDBOX and node.kind is Kind.WORKLOAD:
            edges += [*self._uninvited(node), *self._credentials.actions(node)]
        return edges

    def _add(self, use: ToolUse, *names: str) -> None:
        if isinstance(use.server, Node):
            self._uses[use.caller].append((self._servers.of(use.server, use.span), use))
        elif found := self._context.resolve(use.caller, use.server):
            servers = {node: self._servers.of(node, use.span) for node in found}
            self._uses[use.caller] += [(server, use) for server in servers.values()]
            self._called |= {node: server for node, server in servers.items() if node.zone is not Zone.SANDBOX}
        else:
            self._add_elsewhere(use, (*use.server.split(".")[-2:-1], *names))
            if "." not in use.server.rstrip(".") or use.server.endswith(_INSIDE):
                message = f"{use.caller} calls a tool server that is not in these files, so its powers are not known"
                if use.server != "localhost":
                    self._context.inventory.blind_spots.append(
                        BlindSpot(use.caller, Code.MISSING_REFERENCE, message, use.span)
                    )

    def _add_elsewhere(self, use: ToolUse, names: tuple[str, ...]) -> None:
        """Of a server that no file declares, only its name and those of its tools tell anything."""
        name = str(use.server)
        node = Node(f"tool/{name}", Kind.TOOL, (name,), "tool server", use.span, traits=frozenset({SYNTHETIC}))
        server = Server(node, use.span, (Offer(self._facts.server(*names)),))
        self._uses[use.caller].append((server, replace(use, routed=False)))

    def _add_configured(self, caller: Node) -> None:
        context, facts = self._context, self._facts
        for setting in context.settings.get(caller, ()):
            if caller.zone is Zone.SANDBOX and clients.has_unknown_address(setting, facts):
                clients.doubt_address(setting, context)
            text = str(setting.value)
            endpoints = clients.endpoints(text) if "/mcp" in text or "/sse" in text else []
            if not (endpoints or self._evident or caller.zone is Zone.SANDBOX):
                continue
            entries = list(clients.entries(setting, context, facts))
            for entry in entries:
                self._add_entry(entry)
            named = setting.form is ValueKind.VARIABLE and facts.listed("address_variables", setting.name)
            for host in () if entries else hosts_in(setting.name, text):
                for node in context.resolve(caller, host):
                    if node in self._evident or ((named or host in endpoints) and node not in context.workloads.stores):
                        server = host if host in endpoints else node
                        self._add(ToolUse(caller, server, setting.span, assumption=setting.assumption))

    def _add_entry(self, entry: clients.Entry) -> None:
        """A client's own prompts bind no hostile code, so they narrow nothing; turning them off is reported."""
        setting = entry.setting
        use = ToolUse(setting.holder, entry.names[0], setting.span, assumption=setting.assumption)
        uses = [use] if entry.hosts else []
        if entry.approved:
            uses.append(replace(use, tools=None if "*" in entry.approved else entry.approved, gated=frozenset()))
        for each in uses:
            for host in entry.hosts:
                self._add(replace(each, server=host), *entry.names)
            if not entry.hosts:
                self._add_elsewhere(each, entry.names)

    def _find_tokens(self) -> dict[Node, Node]:
        """The secret that each server asks of its callers."""
        lines = {
            (setting.holder, setting.span, setting.name)
            for node in self._evident
            for setting in self._context.settings.get(node, ())
            if self._facts.listed("caller_tokens", setting.name)
        }
        return {
            edge.source: edge.target
            for edge in (self._graph.stored_edges() if lines else ())
            if SYNTHETIC in edge.target.traits and (edge.source, edge.span, edge.setting) in lines
        }

    def _uninvited(self, sandbox: Node) -> Iterator[Edge]:
        """Hostile code needs no setting to call a server to which it has a route."""
        if sandbox not in self._context.inventory.tools.confined:
            invited = {server.node for server, _ in self._uses.get(sandbox, ())}
            for node, server in self._evident.items():
                if node is not sandbox and node not in invited:
                    yield from self._call(server, ToolUse(sandbox, node, server.span, assumption=server.guard))

    def _call(self, server: Server, use: ToolUse) -> Iterator[Edge]:
        node = server.node
        needs = [Need(node, Access.REACH)] if use.routed else []
        if node in self._tokens:
            needs.append(Need(self._tokens[node], Access.READ))
        advice = f"enable only the tools of {node} that the sandbox needs, with credentials that open nothing else"
        span = server.span if server.offers and server.is_gateway else use.span
        call = Edge(
            source=use.caller,
            requires=Access.CONTROL,
            target=node,
            grants=Access.REACH,
            via=Mechanism.TOOL,
            why=f"calls the tools of {node}",
            span=use.span,
            cause=Cause(f"tools:{node.id}", f"the tools of {node}", span, advice),
            assumes=use.assumption,
            needs=tuple(needs),
        )
        if SYNTHETIC not in node.traits:
            yield replace(call, traits=OWN_TOOL)
        gated = use.gated or frozenset()
        free = use.tools and tuple(tool for tool in use.tools if tool not in gated)
        ungated = not server.screened and (use.gated is not None or server.screened is False)
        if free != ():
            yield replace(call, target=self._stand_in(server, free, ungated), grants=Access.CONTROL)
        if waiting := tuple(tool for tool in use.tools or () if tool in gated):
            target = self._stand_in(server, waiting, False)
            yield replace(call, target=target, grants=Access.CONTROL, assumes=all_of(use.assumption, _APPROVED))

    def _stand_in(self, server: Server, tools: tuple[str, ...] | None, ungated: bool) -> Node:
        key = (server, tools, ungated)
        if key not in self._stand_ins:
            node = self._stand_ins[key] = stand_in(server.node)
            offers = (self._narrowed(offer, tools, len(server.offers) > 1) for offer in server.offers)
            self._sessions[node] = [Session(node, server, offer, ungated) for offer in offers if offer.tools != ()]
            self._relaying[node] = _Relayed(server.node, tools, ungated)
        return self._stand_ins[key]

    def _narrowed(self, offer: Offer, tools: tuple[str, ...] | None, among_others: bool) -> Offer:
        if tools is None:
            return offer
        own = (offer.row or {}).get("tools", ["*"]) if among_others else ["*"]
        return replace(offer, tools=tuple(tool for tool in tools if self._facts.fits(offer.tools or own, tool)))

    def _served(self, node: Node) -> Iterator[Edge]:
        """A server passes on the tools that it uses itself."""
        server, tools, ungated = self._relaying[node]
        for session in self._sessions[node]:
            yield from self._powers.of(session)
        onward = [edge for edge in self._graph.edges(server, Access.CONTROL) if edge.via is Mechanism.TOOL]
        uses = self._uses.get(server, [])
        if (tools or ungated) and uses:
            narrowed = (
                (backend, replace(use, tools=asked, gated=frozenset() if ungated and not use.gated else use.gated))
                for backend, use in uses
                if (asked := _asked(tools, use, [each.prefix for _, each in uses])) != ()
            )
            onward = [edge for backend, use in narrowed for edge in self._call(backend, use)]
        for edge in onward:
            if not edge.traits >= OWN_TOOL:  # to be relayed to a server is no route to it
                yield from self._powers.borrowed(server, edge, node)


def _asked(tools: tuple[str, ...] | None, use: ToolUse, prefixes: list[str]) -> tuple[str, ...] | None:
    """Those of a relay's tools that may be one backend's. One that names no backend may be any's, under any name."""
    if tools is None:
        return use.tools
    found: list[str] = []
    for tool in tools:
        owner = max((each for each in prefixes if each and tool.startswith(f"{each}_")), key=len, default="")
        name = tool.removeprefix(owner).lstrip("_")
        if owner in ("", use.prefix):
            found += [name] if use.tools is None or name in use.tools else () if owner else use.tools
    return tuple(dict.fromkeys(found))
