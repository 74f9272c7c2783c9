"""Files to facts to an inventory. A new format is added in `declared`, and a new platform here.

A platform is imported only if there are facts for it, since start-up is most of a small scan.
"""

from __future__ import annotations

from analyzer.loader import load, withheld
from analyzer.loader.repository import Repository
from analyzer.model.inventory import Inventory
from analyzer.model.nodes import Deployment
from analyzer.platforms.bridges import build as joins
from analyzer.platforms.bridges import clouds
from analyzer.platforms.docker import build as docker


def take_inventory(repository: Repository) -> tuple[Inventory, list[Deployment]]:
    inventory, catalog, diagnostics = Inventory(), repository.catalog, repository.workspace.diagnostics
    found = load.read(repository)
    if found.projects:
        docker.build(found.projects, inventory, catalog)
    built = clouds.build(found.roots, inventory, catalog, diagnostics)
    if found.clusters or (found.projects and found.roots):
        joins.build(found.clusters, clouds.for_joins(built, catalog), inventory, catalog, diagnostics)
    found.finish(inventory)
    withheld.report(repository.workspace, catalog)
    return inventory, found.deployments
