"""What every cloud has beside routes and grants: a supply chain, copies of data, tenants and posture."""

from __future__ import annotations

from analyzer.catalog import Catalog
from analyzer.model.inventory import Inventory
from analyzer.platforms.cloud import copies, federation, posture, supply, tenants
from analyzer.platforms.cloud.assets import Assets


def connect(assets: Assets, inventory: Inventory, catalog: Catalog) -> None:
    """The cloud's identities must be in the graph by now."""
    supply.connect(assets, inventory, catalog)
    federation.describe(assets, inventory, catalog)
    copies.connect(assets, inventory.graph, catalog)
    tenants.describe(assets, inventory, catalog)
    posture.describe(assets, inventory, catalog)
