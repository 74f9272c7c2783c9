"""What facts allow, as nodes and edges. Each platform has a function of the type `Platform`, listed in pipeline.py."""

from __future__ import annotations

from collections.abc import Callable

from analyzer.catalog import Catalog
from analyzer.model.diagnostics import Diagnostics
from analyzer.model.facts import Facts
from analyzer.model.inventory import Inventory

# Takes the facts that it knows, and fills the inventory with nodes, edges, workloads and their settings.
# What it adds to the facts is there for the bridges, which come after it.
Platform = Callable[[Facts, Inventory, Catalog, Diagnostics], None]
