"""Marks data stores, and lets a route alone open the services that ask for no credential."""

from __future__ import annotations

from analyzer.catalog.services import Service, Services
from analyzer.link.context import Context
from analyzer.model.assumptions import assume
from analyzer.model.edges import Access, Edge, Mechanism
from analyzer.model.graph import GraphBuilder
from analyzer.model.inventory import WorkloadSpec
from analyzer.model.nodes import DATA_STORE
from analyzer.model.values import Tristate


def connect(context: Context) -> None:
    graph, workloads, catalog = context.graph, context.workloads, context.catalog
    for program in workloads.all:
        node, variables = program.node, workloads.variables(program.node)
        if node in workloads.stores:
            node.traits |= {DATA_STORE}
            store, by_image = workloads.stores[node]
            # An image of the user's own may well set a password that no file here shows.
            if by_image:
                _open(graph, program, store, store.is_open(program, variables), Access.WRITE)
        if engine := catalog.view(Services).engine(program):
            _open(graph, program, engine, engine.is_open(program, variables), Access.CONTROL)


def _open(graph: GraphBuilder, program: WorkloadSpec, service: Service, is_open: Tristate, access: Access) -> None:
    node = program.node
    if is_open is Tristate.NO or node.span is None:
        return
    graph.connect(
        Edge(
            source=node,
            requires=Access.REACH,
            target=node,
            grants=access,
            via=Mechanism.NETWORK,
            why=f"which is {service.name} and asks for no credential",
            span=node.span,
            assumes=None
            if is_open is Tristate.YES
            else assume(f"settings of `{node.name}` that are not known leave it open"),
            on_ports=service.ports,
        )
    )
