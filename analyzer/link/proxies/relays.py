"""Port relays: a workload that runs `socat` passes each connection on to one fixed address."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from analyzer.link.context import Context, stand_in
from analyzer.link.routes import Routes
from analyzer.model.edges import Access, Edge, Mechanism
from analyzer.model.graph import Graph
from analyzer.model.nodes import Node
from analyzer.model.ports import ALL_PORTS, LAST_PORT, Ports

_SOCAT = re.compile(
    r"\btcp[46]?-l(?:isten)?:([^\s,]{1,80}+)\S{0,200}+\s++[\"']?tcp[46]?(?:-connect)?:([\w.-]++):([^\s,\"';&]++)",
    re.IGNORECASE,
)


class _Relay(NamedTuple):
    node: Node
    listens: Ports
    host: str
    ports: Ports


def connect(context: Context) -> None:
    context.graph.attach_derived(partial(Relays, context))


class Relays:
    """An `EdgeSource`. Each relayed port has a stand-in, which is all of the workload that a caller gains."""

    def __init__(self, context: Context, graph: Graph) -> None:
        self._context = context
        self._routes = Routes(graph, context.workloads)
        self._relays: dict[Node, _Relay] = {}
        self._entrances: defaultdict[Node, list[Node]] = defaultdict(list)
        for program in context.workloads.all:
            for listens, host, port in _SOCAT.findall(" ".join(map(str, program.command))):
                entrance = stand_in(program.node)
                self._relays[entrance] = _Relay(program.node, _ports(listens), host, _ports(port))
                self._entrances[program.node].append(entrance)

    def __call__(self, node: Node, holding: Access, /) -> Iterator[Edge]:
        if node.span is None:
            return
        for entrance in self._entrances.get(node, ()) if holding is Access.REACH else ():
            ports = self._relays[entrance].listens
            why = "which relays connections"
            yield Edge(
                source=node,
                requires=holding,
                target=entrance,
                grants=Access.CONTROL,
                via=Mechanism.NETWORK,
                why=why,
                span=node.span,
                on_ports=ports,
            )
        if holding is Access.CONTROL and (relay := self._relays.get(node)):
            for target in self._context.resolve(relay.node, relay.host):
                for route in self._routes.of(relay.node).get(target, ()):
                    if ports := route.ports & relay.ports:
                        yield Edge(
                            source=node,
                            requires=holding,
                            target=target,
                            grants=Access.REACH,
                            via=Mechanism.NETWORK,
                            why=f"to {target}",
                            span=node.span,
                            assumes=route.assumption,
                            ports=ports,
                        )


def _ports(written: str) -> Ports:
    is_number = written.isdecimal() and len(written) < 6 and 0 < int(written) <= LAST_PORT
    return Ports.tcp(int(written)) if is_number else ALL_PORTS
