"""Adds Azure's identities to the graph: those that compute holds, and on demand all that they allow."""

from __future__ import annotations

from analyzer.catalog import Catalog
from analyzer.model.diagnostics import Diagnostics
from analyzer.model.inventory import Inventory
from analyzer.platforms.azure.iam.grants import Grants
from analyzer.platforms.azure.iam.hierarchy import Hierarchy
from analyzer.platforms.azure.iam.principals import Principals
from analyzer.platforms.azure.iam.roles import Roles
from analyzer.platforms.azure.iam.rows import AzureIamTable
from analyzer.platforms.azure.resource_index import ResourceIndex
from analyzer.platforms.cloud.roles.access import CloudLookups, HeldIdentity, Iam
from analyzer.platforms.cloud.roles.directory import Directory


def connect(resource_index: ResourceIndex, inventory: Inventory, catalog: Catalog, diagnostics: Diagnostics) -> Iam:
    table = catalog.read(AzureIamTable)
    directory = Directory(resource_index, inventory.graph, table)
    hierarchy = Hierarchy(directory, table)
    principals = Principals(directory)
    held_identities = [
        HeldIdentity(use, identity, assumption)
        for use in resource_index.identity_uses
        for identity, assumption in principals.held(use)
    ]
    principals.join_groups()
    Grants(directory, hierarchy, principals, Roles(directory, table.definitions, catalog)).read(table.grants)
    hierarchy.settle()
    keys = [*principals.keys(table.keys), *principals.kubeconfigs(table.kubeconfigs)]
    cloud = CloudLookups(
        principals.find, resource_index.needs_route, lambda asset: resource_index.api_route(asset), resource_index.gate
    )
    return Iam(directory, cloud, held_identities, keys, inventory)
