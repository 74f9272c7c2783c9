"""Joins the holders of secrets, and then follows what surrounds a sandbox: tools, retrieval and proxies."""

from __future__ import annotations

from functools import partial

from analyzer.catalog import Catalog
from analyzer.catalog.tools import ToolFacts
from analyzer.files.workspace import Workspace
from analyzer.link.context import Context
from analyzer.link.proxies.forwarding import Proxies
from analyzer.link.proxies.relays import Relays
from analyzer.link.secrets import sharing
from analyzer.link.secrets.occurrences import Occurrence
from analyzer.link.tools import clients, retrieval
from analyzer.link.tools.calls import Calls
from analyzer.link.workloads import Workloads
from analyzer.model.inventory import Inventory
from analyzer.model.nodes import Zone


def connect(inventory: Inventory, programs: Workloads, workspace: Workspace, catalog: Catalog) -> list[Occurrence]:
    """Returns every holding of a secret. The keys in a sandbox's MCP files are its own, so those are read first."""
    around, facts = Context(inventory, programs, workspace), catalog.view(ToolFacts)
    is_mcp_file = partial(clients.is_mcp_file, facts)
    for node in (program.node for program in programs.all if program.node.zone is Zone.SANDBOX):
        files = list(around.mounted(node, is_mcp_file))
        inventory.settings += files
        around.settings[node] += files
    held = sharing.connect(inventory, programs, catalog)
    retrieval.connect(around, facts)
    inventory.graph.attach(Calls(around, held, catalog))
    inventory.graph.attach(Proxies(around, catalog))
    inventory.graph.attach(Relays(around))
    return held
