"""A pod as the network sees it."""

from __future__ import annotations

from collections.abc import Mapping

from msgspec import Struct

from analyzer.model.assumptions import Assumption
from analyzer.model.facts.kubernetes import Resource
from analyzer.model.nodes import Node
from analyzer.model.ports import NO_PORTS, Ports
from analyzer.model.spans import Span
from analyzer.model.values import SymbolicString


class ContainerPort(Struct, frozen=True):
    name: str
    protocol: str  # tcp, udp or sctp
    number: int
    host_port: int | None
    span: Span


class Endpoint(Struct, frozen=True, eq=False):
    """The pods of one workload. `labels` are theirs, with those that their controller adds.

    `hosts` are the node pools that they may be scheduled on. `host_network` is the line that turns that on.
    `usual_ports` are those that its software is known to listen on, declared or not.
    `unless_guarded` is what a connection assumes that no policy decides, where the pods may have one that was not read.
    """

    node: Node
    resource: Resource
    labels: Mapping[str, SymbolicString]
    service_account: str
    ports: tuple[ContainerPort, ...]
    hosts: tuple[Node, ...]
    host_network: Span | None = None
    usual_ports: Ports = NO_PORTS
    unless_guarded: Assumption | None = None
