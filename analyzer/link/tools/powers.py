"""What the enabled tools of a server gain for its caller: a part of what the server itself has."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct

from analyzer.catalog.tools import ToolFacts
from analyzer.link.context import Context, hosts_in, stand_in
from analyzer.link.routes import Routes
from analyzer.link.tools.credentials import LIVE_KEY, Credential, Credentials
from analyzer.link.tools.servers import Offer, Server
from analyzer.model.assumptions import Assumption, all_of, assume
from analyzer.model.edges import ALLOW_LIST, Access, Edge, Mechanism
from analyzer.model.graph import Graph
from analyzer.model.inventory import ValueKind
from analyzer.model.nodes import RESERVED, SYNTHETIC, Kind, Node, Zone
from analyzer.model.ports import LAST_PORT, Ports
from analyzer.model.spans import Span
from analyzer.model.structs import replace
from analyzer.model.values import Tristate

UNGATED = frozenset({"ungated"})  # by a tool that could be made to wait for approval, and is not

_ANY_POWER = assume("the server, whose tools are not known, has one that does this")


class _Limit(NamedTuple):
    """An identity as far as a server's tools use it."""

    server: Node
    identity: Node
    writes: Tristate
    unbounded: bool


class Session(Struct, frozen=True, eq=False):
    """Calls to some tools of one offer. `node` stands in for the server, and the edges start at it."""

    node: Node
    server: Server
    offer: Offer
    ungated: bool = False

    def edge(self, target: Node, access: Access, does: str, span: Span, assumption: Assumption | None = None) -> Edge:
        why = f"whose server `{self.offer.name}` {does}" if self.offer.name else f"which {does}"
        assumption = all_of(self.offer.assumption, assumption)
        return Edge(
            source=self.node,
            requires=Access.CONTROL,
            target=target,
            grants=access,
            via=Mechanism.TOOL,
            why=why,
            span=span,
            assumes=assumption,
        )


class Powers:
    def __init__(self, context: Context, credentials: Credentials, graph: Graph) -> None:
        catalog = context.catalog
        self._context, self._graph = context, graph
        self._routes = Routes(graph, context.workloads)
        self._credentials = credentials
        self._facts = catalog.view(ToolFacts)
        self._model_keys = catalog.table("sandboxes")["model_keys"]
        self._http = Ports.of([("tcp", 1, LAST_PORT)]) - Ports.tcp(*self._facts.table["not_http"])
        self._limited: dict[_Limit, Node] = {}
        self._limits: dict[Node, _Limit] = {}

    def of(self, session: Session) -> Iterator[Edge]:
        node, offer = session.server.node, session.offer
        uses, writes = self._uses(offer), self._writes(offer)
        own = self._graph.edges(node, Access.CONTROL)
        held = [each for each in self._credentials.of(node) if self._is_for(offer, each.names)]
        found: list[Edge] = []
        if "shell" in uses and writes is Tristate.YES and not session.server.is_gateway:
            yield session.edge(node, Access.CONTROL, "runs commands for its caller", session.server.span)
        if "engine" in uses and writes is not Tristate.NO:
            found += (edge for edge in own if edge.via is Mechanism.ESCAPE)
        # Of a server of which neither the product nor the tools are known, any power may be a tool.
        unbounded = (
            offer.row is None and offer.tools is None and writes is Tristate.YES and not session.server.is_gateway
        )
        if unbounded:
            escapes = (edge for edge in own if edge.via is Mechanism.ESCAPE)
            found += (replace(edge, assumes=all_of(edge.assumes, _ANY_POWER)) for edge in escapes)
        if "api" in uses and writes is Tristate.YES:
            found += (edge for edge in own if _is_identity(edge))
        elif not uses.isdisjoint({"api", "identity"}):
            for edge in filter(_is_identity, own):
                found.append(replace(edge, target=self._limit(_Limit(node, edge.target, writes, unbounded))))
        if "files" in uses:
            mounts = (edge for edge in own if edge.via is Mechanism.MOUNT)
            found += (edge for edge in mounts if edge.grants is Access.READ or writes is not Tristate.NO)
        for edge in found:
            yield from self.borrowed(node, replace(edge, assumes=all_of(offer.assumption, edge.assumes)), session.node)
        if "stores" in uses:
            yield from self._stores(session, held, writes)
        if not uses.isdisjoint({"keys", "stores"}):
            yield from self._keys(session, held, own, "keys" in uses)
        if not uses.isdisjoint({"web", "service", "shell"}):
            yield from self._connections(session, anywhere=uses != uses - {"web", "shell"})
        if offer.row is None and not offer.name and not offer.uses:
            yield from self._services(session)
        if writes is not Tristate.NO:
            yield from self.actions(session, held)

    def borrowed(self, server: Node, edge: Edge, source: Node) -> Iterator[Edge]:
        """One of the server's edges for its stand-in. The server has to meet the needs, and not its caller."""
        assumption = edge.assumes
        for need in edge.needs:
            routes = self._routes.of(server).get(need.node, ())
            ways = [each.assumption for each in routes if need.ports is None or need.ports & each.ports]
            if need.access is not Access.REACH:
                ways = [each.assumes for each in self._graph.edges(server, Access.CONTROL) if each.target is need.node]
            if not ways:
                return
            assumption = all_of(assumption, min(ways, key=bool))
        why = f"which {edge.why}" if edge.source is server else edge.why  # an identity's edges are clauses already
        yield replace(edge, source=source, why=why, assumes=assumption, needs=())

    def of_identity(self, limited: Node) -> Iterator[Edge]:
        """What a tool does with an identity: it reads and writes data, and takes nothing over for sure."""
        if limited not in self._limits:
            return
        limit = self._limits[limited]
        server, identity, writes, unbounded = limit
        for edge in self._graph.edges(identity, Access.CONTROL):
            if _is_identity(edge) and SYNTHETIC not in edge.target.traits and RESERVED not in identity.traits:
                edge = replace(edge, target=self._limit(limit._replace(identity=edge.target)))
            elif edge.grants is Access.WRITE and writes is not Tristate.YES:
                if edge.needs:  # a login to a database, which serves for reading too
                    yield from self.borrowed(server, replace(edge, grants=Access.READ), limited)
                if writes is Tristate.NO:
                    continue
                edge = replace(edge, assumes=all_of(edge.assumes, assume("a tool writes, though none is named so")))
            elif edge.grants is Access.CONTROL and unbounded:
                edge = replace(edge, assumes=all_of(edge.assumes, _ANY_POWER))
            elif edge.grants not in (Access.READ, Access.WRITE):
                continue
            yield from self.borrowed(server, edge, limited)

    def actions(self, session: Session, held: list[Credential]) -> Iterator[Edge]:
        """What the tools do in the world, unless all the keys for that are test keys."""
        facts, offer = self._facts, session.offer
        usual = (offer.row or {}).get("does")
        if offer.tools is None:
            done = [usual] if offer.row else [each.action for each in held]
        else:
            done = [facts.action_of_tool(tool) or usual for tool in offer.tools if not facts.only_reads(tool)]
        for action in dict.fromkeys(filter(None, done)):
            keys = [each for each in held if each.action == action]
            if not keys or not all(each.test for each in keys):
                target, live = facts.world[action], any(each.live for each in keys)
                does = f"has tools for {target}{', and a live key' if live else ''}"
                traits = (LIVE_KEY if live else frozenset()) | (UNGATED if session.ungated else frozenset())
                yield replace(session.edge(target, Access.WRITE, does, session.server.span), traits=traits)

    def _uses(self, offer: Offer) -> set[str]:
        facts = self._facts
        if offer.tools and all(facts.listed("harmless_tools", tool) for tool in offer.tools):
            return set()
        uses = set(offer.uses or (offer.row["uses"] if offer.row else facts.table["unknown_uses"]))
        if offer.row and "api" in uses and offer.tools and "tools" in offer.row:
            # Such servers bundle tools that have nothing to do with the API.
            uses -= set() if facts.fits(offer.row["tools"], *offer.tools) or offer.row.get("reads") else {"api"}
        named = (row["uses"] for row in facts.table["tool_uses"] if facts.fits(row["tools"], *(offer.tools or ())))
        return uses.union(*named)

    def _writes(self, offer: Offer) -> Tristate:
        """Of code that is not known, the names of its tools are only a hint."""
        if offer.read_only or (offer.row and offer.row.get("reads")):
            return Tristate.NO
        if offer.tools is None or not all(map(self._facts.only_reads, offer.tools)):
            return Tristate.YES
        return Tristate.NO if offer.row or "api" in self._uses(offer) else Tristate.MAYBE

    def _is_for(self, offer: Offer, names: tuple[str, ...]) -> bool:
        """A gateway hands each server the secrets that are named `SERVER.KEY`."""
        facts = self._facts
        if facts.listed("caller_tokens", *names) or any(name in self._model_keys for name in names):
            return False
        if offer.strays:
            return not any("." in name for name in names)
        stem = facts.bare(offer.name).partition("-")[0]
        return not offer.name or facts.fits([f"*{stem or offer.name}*", *(offer.row or {}).get("keys", ())], *names)

    def _limit(self, limit: _Limit) -> Node:
        if limit not in self._limited:
            self._limited[limit] = stand_in(limit.identity)
            self._limits[self._limited[limit]] = limit
        return self._limited[limit]

    def _stores(self, session: Session, held: list[Credential], writes: Tristate) -> Iterator[Edge]:
        products = (session.offer.row or {}).get("stores")
        routes = self._routes.of(session.server.node)
        for store, span, assumption in self._logins(session, held):
            known = self._context.workloads.stores.get(store)
            if products and known and known[1] and known[0].name not in products:
                continue
            ports = known[0].ports if known else None
            ways = [each.assumption for each in routes.get(store, ()) if ports is None or ports & each.ports]
            if ways:
                access = Access.WRITE if writes is Tristate.YES else Access.READ
                yield session.edge(store, access, f"logs in to {store}", span, all_of(assumption, min(ways, key=bool)))

    def _logins(self, session: Session, held: list[Credential]) -> Iterator[tuple[Node, Span, Assumption | None]]:
        """The stores whose password or address the server is given, and those that its unknown settings may name."""
        context, node, offer = self._context, session.server.node, session.offer
        for credential in held:
            for other in self._credentials.sharers(credential):
                if self._is_store(other.setting.holder):
                    yield other.setting.holder, credential.holding.setting.span, credential.holding.assumption
        for setting in context.settings.get(node, ()):
            text = str(setting.value)
            lines = (
                [(setting.name, text)]
                if setting.form is ValueKind.VARIABLE
                else [_named(each, setting.name) for each in text.splitlines()]
            )
            for name, value in lines:
                if self._is_for(offer, (name,)) or (setting.form is ValueKind.FILE and offer.row):
                    stores = (each for host in hosts_in(name, value) for each in context.resolve(node, host))
                    yield from ((each, setting.span, setting.assumption) for each in stores if self._is_store(each))
            if setting.form is ValueKind.SECRET and setting.value.literal is None and (offer.row or {}).get("stores"):
                assumption = assume(f"`{setting.name}`, whose content is not known, has its address and password")
                yield from (
                    (each, setting.span, assumption)
                    for each in self._routes.of(node)
                    if each in context.workloads.stores
                )

    def _is_store(self, node: Node) -> bool:
        return node.kind is Kind.STORE or node in self._context.workloads.stores

    def _keys(self, session: Session, held: list[Credential], own: list[Edge], shared: bool) -> Iterator[Edge]:
        """The caller has the use of a credential, and never its value."""
        real = [each for each in held if not each.test]
        lines = {each.holding.setting.span for each in real}
        for edge in own:
            if edge.target.kind is Kind.SECRET and SYNTHETIC not in edge.target.traits and edge.span in lines:
                yield session.edge(edge.target, Access.CREDENTIAL, f"acts with {edge.target}", edge.span, edge.assumes)
        for credential in real if shared else ():
            setting, others = credential.holding.setting, self._credentials.sharers(credential)
            users = dict.fromkeys(each.setting.holder for each in others)
            for user in () if any(map(self._is_store, users)) else users:
                if user.kind in (Kind.WORKLOAD, Kind.PIPELINE) and user.zone is not Zone.SANDBOX:
                    does = f"acts with a credential in `{setting.name}` that {user} holds too"
                    yield session.edge(user, Access.CREDENTIAL, does, setting.span, credential.holding.assumption)

    def _services(self, session: Session) -> Iterator[Edge]:
        """A server that is not known calls the workloads whose addresses it is given."""
        context, node = self._context, session.server.node
        for setting in (each for each in context.settings.get(node, ()) if each.form is ValueKind.VARIABLE):
            for host in hosts_in(setting.name, str(setting.value)):
                for target in (each for each in context.resolve(node, host) if not self._is_store(each)):
                    for route in self._routes.of(node).get(target, ()):
                        edge = session.edge(target, Access.REACH, f"calls {target}", setting.span, route.assumption)
                        yield replace(edge, ports=route.ports)

    def _connections(self, session: Session, anywhere: bool) -> Iterator[Edge]:
        for target, route in self._routes.destinations(session.server.node):
            if (ports := route.ports & self._http) and (anywhere or target is self._graph.internet):
                does = f"sends any request to {target}" if anywhere else f"calls its service on {target}"
                edge = session.edge(target, Access.REACH, does, session.server.span, route.assumption)
                yield replace(edge, ports=ports, traits=ALLOW_LIST if route.listed or not anywhere else frozenset())


def _is_identity(edge: Edge) -> bool:
    return edge.target.kind is Kind.IDENTITY and edge.grants is Access.CONTROL


def _named(line: str, otherwise: str) -> tuple[str, str]:
    name, equals, value = line.partition("=")
    return (name.strip(), value.strip()) if equals and "://" not in name else (otherwise, line)
