"""Finds the forward proxies, and gives their clients the routes that each passes on."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from ipaddress import ip_network
from itertools import product

from analyzer.catalog import patterns
from analyzer.link.context import Context, hosts_in, stand_in
from analyzer.link.proxies import acls
from analyzer.link.proxies.acls import Block, Party, Passage, Request
from analyzer.link.proxies.recognition import Proxy, recognise
from analyzer.link.routes import Route, Routes
from analyzer.model.assumptions import Assumption, all_of, assume
from analyzer.model.edges import ALLOW_LIST, Access, Cause, Edge, Mechanism, Need
from analyzer.model.graph import Graph
from analyzer.model.inventory import ConfigValue, ValueKind
from analyzer.model.nodes import RESERVED, Kind, Node, Zone
from analyzer.model.ports import NO_PORTS, Ports
from analyzer.model.spans import Span
from analyzer.model.structs import replace
from analyzer.syntax import squid

THROUGH_PROXY = frozenset({"through-proxy"})
_AROUND_PROXY = frozenset({RESERVED, "around-proxy"})


def connect(context: Context) -> None:
    context.graph.attach_derived(partial(Proxies, context))


class Proxies:
    """An `EdgeSource`. Rules may ask who the client is, so each client has its own stand-in for a proxy."""

    def __init__(self, context: Context, graph: Graph) -> None:
        self._context, self._graph = context, graph
        self._routes = Routes(graph, context.workloads)
        self._table = table = context.catalog.table("proxies")
        self._match = {key: patterns(rows).match for key, rows in table.items() if isinstance(rows, list)}
        self._told: defaultdict[Node, list[ConfigValue]] = defaultdict(list)
        for setting in context.inventory.settings:
            if setting.form is ValueKind.VARIABLE and setting.value.pieces and self._match["variables"](setting.name):
                self._told[setting.holder].append(setting)
        named = {node for settings in self._told.values() for each in settings for node in self._named(each)}
        found = (recognise(context, self._match, program, program.node in named) for program in context.workloads.all)
        self._proxies = {proxy.node: proxy for proxy in found if proxy}
        self._networks = {program.node: dict(program.networks) for program in context.workloads.all if self._proxies}
        self._visits: dict[tuple[Node, Proxy], Node] = {}
        self._clients: dict[Node, tuple[Node, Proxy]] = {}
        self._bypassing: dict[Node, Node] = {}
        self._unproxied = Node("internet/unproxied", Kind.EXTERNAL, ("internet:unproxied",), "the internet")
        self._unproxied.traits = _AROUND_PROXY

    def __call__(self, node: Node, holding: Access, /) -> Iterable[Edge]:
        if holding is not Access.CONTROL:
            return ()
        if node in self._clients:
            return self._forwarded(node, *self._clients[node])
        if node in self._bypassing:
            return self._direct(node, self._bypassing[node])
        if node in self._told or (node.zone is Zone.SANDBOX and node.kind is Kind.WORKLOAD):
            return [*self._to_proxies(node), *self._past_proxy(node)]
        return ()

    def _named(self, setting: ConfigValue) -> list[Node]:
        hosts = hosts_in(setting.name, str(setting.value))
        return [node for host in hosts for node in self._context.resolve(setting.holder, host)]

    def _visit(self, client: Node, proxy: Proxy) -> Node:
        if (client, proxy) not in self._visits:
            visit = self._visits[client, proxy] = stand_in(proxy.node)
            self._clients[visit] = client, proxy
        return self._visits[client, proxy]

    def _to_proxies(self, client: Node) -> Iterator[Edge]:
        for node, proxy in self._proxies.items():
            if node is not client:
                advice = f"have {node} deny private addresses, and allow only the hosts that the sandbox needs"
                yield Edge(
                    source=client,
                    requires=Access.CONTROL,
                    target=self._visit(client, proxy),
                    grants=Access.CONTROL,
                    via=Mechanism.NETWORK,
                    why=f"uses {node} as a forward proxy",
                    span=proxy.span,
                    cause=Cause(f"proxy:{node.id}", f"the proxy `{node.name}`", proxy.span, advice),
                    needs=(Need(node, Access.REACH, proxy.ports),),
                    traits=THROUGH_PROXY,
                )

    def _forwarded(self, visit: Node, client: Node, proxy: Proxy) -> Iterator[Edge]:
        """What the client can connect to by itself is left out, for the proxy is not the cause of that."""
        direct = self._routes.of(client)
        for target, route in self._routes.destinations(proxy.node):
            had = NO_PORTS
            for own in direct.get(target, ()):
                if not own.listed and own.assumption in (None, route.assumption):
                    had |= own.ports
            for edge in self._passed(visit, client, proxy, target, route._replace(ports=route.ports - had)):
                yield edge
                if onward := self._proxies.get(target):
                    yield replace(edge, target=self._visit(client, onward), grants=Access.CONTROL)

    def _passed(self, visit: Node, client: Node, proxy: Proxy, target: Node, route: Route) -> Iterator[Edge]:
        def edge(
            why: str, span: Span, ports: Ports, assumption: Assumption | None, listed: bool = False
        ) -> Iterator[Edge]:
            if ports := ports & route.ports:
                yield Edge(
                    source=visit,
                    requires=Access.CONTROL,
                    target=target,
                    grants=Access.REACH,
                    via=Mechanism.NETWORK,
                    why=why,
                    span=span,
                    assumes=all_of(assumption, route.assumption),
                    ports=ports,
                    traits=ALLOW_LIST if listed or route.listed else frozenset(),
                )

        if proxy.config is None:
            assumption = assume(f"the rules of `{proxy.node.name}`, which were not read, allow it")
            yield from edge(f"which can connect to {target}", proxy.span, acls.TCP, assumption)
            return
        for passage, listed in self._passages(client, proxy.node, proxy.config, target):
            line, place = passage.rule.line, f"listed hosts on {target}" if listed else target
            file = next((each for each in proxy.files if each.name == line.file), None)
            span = (file and self._context.line_of(file, line.number)) or proxy.span
            assumed = (
                None if passage.certain else assume("addresses or rules that these files do not settle let it through")
            )
            yield from edge(f"whose `http_access` rules allow {place}", span, passage.ports, assumed, listed)

    def _passages(
        self, client: Node, proxy: Node, config: squid.Config, target: Node
    ) -> Iterator[tuple[Passage, bool]]:
        """The client picks the method, and whether to call the target by one of its names or by its address."""
        graph = self._graph
        if target is graph.internet:
            lists = [acl for acl in config.acls.values() if acl.type in acls.NAME_TYPES]
            parties = [Party(), *(Party(name=name.lstrip(".").lower()) for acl in lists for name in acl.values[:3])]
        elif target is graph.metadata:
            blocks = _blocks([self._table["metadata"]])
            parties = [Party(blocks, name=name) for name in ("", *self._table["metadata_names"])]
        else:
            places = self._parties(target, proxy)
            parties = [replace(place, name=name) for place in places for name in ("", *place.names)]
        has_password = any("@" in str(setting.value) for setting in self._told.get(client, ()))
        found: dict[tuple[int, bool, bool], Passage] = {}
        for caller, party, method in product(self._parties(client, proxy), parties, ("GET", "CONNECT")):
            for each in acls.passages(config, Request(caller, party, method, has_password)):
                key = (id(each.rule.line), each.certain, target is graph.internet and bool(party.name))
                found[key] = each._replace(ports=each.ports | found.get(key, each).ports)
        return ((passage, listed) for (_, _, listed), passage in found.items())

    def _parties(self, node: Node, proxy: Node) -> list[Party]:
        """A workload as the proxy sees it: once for each network that they share, and each family of addresses."""
        own, proxys = self._networks.get(node, {}), self._networks.get(proxy, {})
        names = tuple(name.lower() for name in self._context.hostnames.get(node, ()))
        usual = _blocks(self._table["usual"].get(node.deployment.format if node.deployment else "", ()))
        in_cloud = [block for find in self._context.inventory.addresses for block in find(node)]
        found = []
        for network in [name for name in own if name in proxys] or [""]:
            blocks = _blocks(own.get(network) or in_cloud)
            by_family = [tuple(each for each in blocks if each.version == version) for version in (4, 6)]
            found += [Party(ranges, names=names) for ranges in by_family if ranges]
            if not by_family[0]:
                others = (each for name, each in (own | proxys).items() if network not in ("", name))
                taken = tuple(block for each in others for block in _blocks(each))
                found.append(Party(_blocks(self._table["private"]), () if own.get(network) else usual, taken, names))
        return found

    def _past_proxy(self, client: Node) -> Iterator[Edge]:
        # A variable that is only passed through from the host names no proxy.
        told = (each for each in self._told.get(client, ()) if hosts_in(each.name, str(each.value)))
        if (setting := next(told, None)) and client.zone is Zone.SANDBOX:
            hub = stand_in(client, Kind.NETWORK)
            self._bypassing[hub] = client
            advice = "close the direct route, so that the proxy is the only way out"
            cause = Cause("proxy-variable", f"`{setting.name}`", setting.span, advice)
            why = f"is asked by `{setting.name}` to use a proxy"
            yield Edge(
                source=client,
                requires=Access.CONTROL,
                target=hub,
                grants=Access.CONTROL,
                via=Mechanism.NETWORK,
                why=why,
                span=setting.span,
                cause=cause,
            )

    def _direct(self, hub: Node, client: Node) -> Iterator[Edge]:
        for edge in self._graph.edges(client, Access.CONTROL):
            if edge.target is hub:
                for route in self._routes.of(client).get(self._graph.internet, ()):
                    if not route.listed:
                        yield Edge(
                            source=hub,
                            requires=Access.CONTROL,
                            target=self._unproxied,
                            grants=Access.REACH,
                            via=Mechanism.NETWORK,
                            why="but has a route of its own to the internet",
                            span=client.span or edge.span,
                            assumes=route.assumption,
                            ports=route.ports,
                        )


def _blocks(written: Iterable[str]) -> tuple[Block, ...]:
    """None at all if one of them is not known."""
    try:
        return tuple(ip_network(each, strict=False) for each in written)
    except ValueError:
        return ()
