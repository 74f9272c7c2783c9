"""A first sandpath.yaml, from what a scan recognised."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from functools import partial

from analyzer.link.zones.selectors import Names
from analyzer.model.findings import ScanResult
from analyzer.model.nodes import DATA_STORE, Basis, Kind, Node, Zone
from analyzer.report.escaping import visible

_MOST = 100
_SHARED_NAME = "something else has this name too, so give this one a `sandpath-zone` label"

_HEAD = """\
# Sandpath's configuration. It works without one; what is declared here no longer depends on being recognised.
version: 1

zones:"""
_TAIL = """\

  # What is no sandbox and no production, whatever it looks like.
  none:

# Files to leave out of the scan, as in .gitignore.
exclude:

# Paths to let pass until a date.
exceptions:
  # - {rule: network-path, source: runner, targets: [db], reason: until it moves, expires: 2030-01-31}

# What must hold.
boundaries:
  # - {from: runner, never: db}
"""


def render(result: ScanResult) -> str:
    """Only what is sure is declared: declaring a workload as production makes any route to it a high finding."""
    sure = [node for node in result.production if _is_surely_production(node)]
    sandboxes, production = partial(_rows, result, Zone.SANDBOX), partial(_rows, result, Zone.PRODUCTION)
    lines = [_HEAD, "  # What runs untrusted code. Paths start here.", "  sandbox:", *sandboxes(result.sandboxes, "")]
    if result.candidates:
        lines += ["    # Unsure. Uncomment those that run untrusted code:", *sandboxes(result.candidates, "# ")]
    elif not result.sandboxes:
        lines += ["    # None was recognised. Name yours:", "    # - runner"]
    lines += ["", "  # What sandboxes must not get to.", "  production:", *production(sure, "")]
    if inferred := [node for node in result.production if node not in sure]:
        lines += ["    # Unsure, and taken for production. Uncomment those that are:", *production(inferred, "# ")]
    return "\n".join([*lines, _TAIL])


def _rows(result: ScanResult, zone: Zone, nodes: Sequence[Node], lead: str) -> Iterator[str]:
    """A row for each node, under a name that takes no other node into the zone. If it has none, it is a comment."""
    names, meant = Names(result.nodes), {(node.id, node.zone) for node in nodes}

    def preference(name: str) -> tuple[bool, int]:
        selected = names.select(name, prefer_workloads=zone is Zone.SANDBOX, for_zone=True)
        return any((node.id, node.zone) not in meant for node in selected), len({node.id for node in selected})

    for name, node in {min(node.names, key=preference): node for node in nodes[:_MOST]}.items():
        reason = (
            node.zoning.reason if node.zoning and node not in result.candidates else "its name or image suggests it"
        )
        where = f" ({node.span})" if node.span else ""
        row = f"- {json.dumps(name)}  # {visible(reason + where)}"
        is_shared, _ = preference(name)
        yield f"    # {row}; {_SHARED_NAME}" if is_shared else f"    {lead}{row}"


def _is_surely_production(node: Node) -> bool:
    """A secret may be known by a variable's name, which is found only after zones are declared."""
    holds_data = node.kind is Kind.STORE or DATA_STORE in node.traits
    return node.kind is not Kind.SECRET and (
        holds_data or (node.zoning is not None and node.zoning.basis is not Basis.INFERRED)
    )
