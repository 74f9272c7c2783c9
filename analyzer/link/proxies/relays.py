"""Port relays: a workload that runs `socat` passes each connection on to one fixed address."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

from analyzer.link.context import Context
from analyzer.link.placeholders import placeholder_for
from analyzer.link.routes import DirectRoutes
from analyzer.link.workloads import command_line
from analyzer.model.edges import Access, Edge, Mechanism
from analyzer.model.graph import Graph
from analyzer.model.nodes import Node
from analyzer.model.ports import ALL_PORTS, LAST_PORT, Ports
from analyzer.model.spans import Span

_SOCAT = re.compile(
    r"\btcp[46]?-l(?:isten)?:([^\s,]{1,80}+)\S{0,200}+\s++[\"']?tcp[46]?(?:-connect)?:([\w.-]++):([^\s,\"';&]++)",
    re.IGNORECASE,
)


class _Relay(NamedTuple):
    """A workload `listens` on some ports, and connects to `ports` of a `host`."""

    node: Node
    listens: Ports
    host: str
    ports: Ports


def connect(context: Context) -> None:
    context.graph.attach_derived(partial(Relays, context))


class Relays:
    """An `EdgeSource`. Each relayed port has a placeholder, which is all of the workload that a caller gains."""

    def __init__(self, context: Context, graph: Graph) -> None:
        self._context = context
        self._routes = DirectRoutes(graph, context.workloads)
        self._relays: dict[Node, _Relay] = {}
        self._entrances: defaultdict[Node, list[Node]] = defaultdict(list)
        for workload in context.workloads.all:
            for listens, host, port in _SOCAT.findall(command_line(workload)):
                entrance = placeholder_for(workload.node)
                self._relays[entrance] = _Relay(workload.node, _ports(listens), host, _ports(port))
                self._entrances[workload.node].append(entrance)

    def __call__(self, node: Node, held: Access, /) -> Iterable[Edge]:
        if node.span and held is Access.REACH and node in self._entrances:
            return self._entering(node, node.span)
        if node.span and held is Access.CONTROL and node in self._relays:
            return self._leaving(node, node.span)
        return ()

    def _entering(self, workload: Node, span: Span) -> Iterator[Edge]:
        for entrance in self._entrances[workload]:
            yield Edge(
                source=workload,
                requires=Access.REACH,
                target=entrance,
                grants=Access.CONTROL,
                via=Mechanism.NETWORK,
                why="which relays connections",
                span=span,
                on_ports=self._relays[entrance].listens,
            )

    def _leaving(self, entrance: Node, span: Span) -> Iterator[Edge]:
        relay = self._relays[entrance]
        for target in self._context.hostnames.resolve(relay.node, relay.host):
            for route in self._routes.of(relay.node).get(target, ()):
                if ports := route.ports & relay.ports:
                    yield Edge(
                        source=entrance,
                        requires=Access.CONTROL,
                        target=target,
                        grants=Access.REACH,
                        via=Mechanism.NETWORK,
                        why=f"to {target}",
                        span=span,
                        assumes=route.assumption,
                        ports=ports,
                    )


def _ports(written: str) -> Ports:
    is_number = written.isdecimal() and len(written) < 6 and 0 < int(written) <= LAST_PORT
    return Ports.tcp(int(written)) if is_number else ALL_PORTS
