"""Links the supply chain and the copies of data, and adds what is weak in the sandboxes themselves."""

from __future__ import annotations

from collections.abc import Sequence

from analyzer.catalog import Catalog
from analyzer.link import posture, tenants, unknowns
from analyzer.link.supply_chain import ci_oidc, data_copies, log_and_secret_stores, registries
from analyzer.link.workloads import Workloads
from analyzer.model.diagnostics import Diagnostics
from analyzer.model.inventory import Inventory
from analyzer.model.nodes import Node


def connect(
    inventory: Inventory, sandboxes: Sequence[Node], programs: Workloads, catalog: Catalog, diagnostics: Diagnostics
) -> None:
    """The last step of linking: the graph keeps the edges that the last three ask for, so no source may follow."""
    registries.connect(inventory, programs, catalog)
    log_and_secret_stores.connect(inventory, programs, catalog)
    ci_oidc.connect(inventory, sandboxes, catalog, diagnostics)
    posture.connect(inventory, sandboxes, programs, catalog)
    data_copies.connect(inventory, programs, catalog)
    tenants.connect(inventory, sandboxes)
    unknowns.doubt(inventory, sandboxes, programs, catalog)
