"""Terraform roots to the nodes and edges of their AWS resources."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import Struct

from analyzer.catalog import Catalog
from analyzer.model.diagnostics import Diagnostics
from analyzer.model.facts import Facts
from analyzer.model.facts.terraform import Root
from analyzer.model.inventory import Inventory
from analyzer.platforms.aws import (
    files,
    logs,
    machines,
    retrieval,
    security_group_edits,
    storage,
    supply,
    tools,
    workloads,
)
from analyzer.platforms.aws.iam import build as iam
from analyzer.platforms.aws.network.build import Networks
from analyzer.platforms.aws.resource_index import ResourceIndex
from analyzer.platforms.cloud import stores
from analyzer.platforms.cloud.build import uses_provider


class Built(Struct, frozen=True):
    """For the joins to other platforms."""

    estate: ResourceIndex
    networks: Networks
    iam: iam.Iam


def build(facts: Facts, inventory: Inventory, catalog: Catalog, diagnostics: Diagnostics) -> None:
    roots = facts.of(Root)
    if uses_provider(roots, "aws", "awscc"):
        built = _build(roots, inventory, catalog, diagnostics)
        facts.add([built, built.estate])


def _build(roots: Sequence[Root], inventory: Inventory, catalog: Catalog, diagnostics: Diagnostics) -> Built:
    graph = inventory.graph
    estate = ResourceIndex(roots, catalog, graph)
    workloads.describe(estate, inventory, catalog, diagnostics)
    stores.connect(estate, graph)
    storage.connect(estate, graph, catalog)
    machines.connect(estate, inventory, catalog)
    networks = Networks(estate, catalog.table("aws_network"), graph)
    graph.attach(networks.edges)
    inventory.addresses.append(networks.addresses)
    estate.api_route = networks.api_route
    estate.endpoints = networks.endpoints
    principals = iam.connect(estate, inventory, catalog, diagnostics)
    security_group_edits.connect(estate, networks, principals, graph, catalog)
    files.connect(estate, principals, inventory)
    tools.connect(estate, principals, inventory, catalog)
    retrieval.connect(estate, principals, graph, catalog)
    supply.connect(estate, principals, inventory, catalog)
    logs.connect(estate, principals, graph, catalog)
    return Built(estate, networks, principals)
