"""A first sandpath.yaml, from what a scan recognised."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence

from analyzer.link.zones.selectors import Names
from analyzer.model.findings import ScanResult
from analyzer.model.nodes import DATA_STORE, Basis, Kind, Node, Zone
from analyzer.report.candidates import outlook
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


def render(result: ScanResult, confirmed: Sequence[Node] = ()) -> str:
    """Only what is sure is declared: declaring a workload as production makes any route to it a high finding.

    `confirmed` are the candidates of which the user has said that they are sandboxes.
    """
    return "\n".join([_HEAD, *_sandboxes(result, confirmed), "", *_production(result, confirmed), _TAIL])


def _sandboxes(result: ScanResult, confirmed: Sequence[Node]) -> Iterator[str]:
    sure = [*result.sandboxes, *confirmed]
    yield from ("  # What runs untrusted code. Paths start here.", "  sandbox:")
    yield from _rows(result, Zone.SANDBOX, sure, lead="")
    if unsure := [node for node in result.candidates if node not in confirmed]:
        yield "    # Unsure. Uncomment those that run untrusted code:"
        yield from _rows(result, Zone.SANDBOX, unsure, lead="# ")
    elif not sure:
        yield from ("    # None was recognised. Name yours:", "    # - runner")


def _production(result: ScanResult, confirmed: Sequence[Node]) -> Iterator[str]:
    taken = {node.id for node in confirmed}
    production = [node for node in result.production if node.id not in taken]
    sure = [node for node in production if _is_surely_production(node) and not _may_be_own(node, confirmed)]
    yield from ("  # What sandboxes must not get to.", "  production:")
    yield from _rows(result, Zone.PRODUCTION, sure, lead="")
    if inferred := [node for node in production if node not in sure]:
        yield "    # Unsure, and taken for production. Uncomment those that are:"
        yield from _rows(result, Zone.PRODUCTION, inferred, lead="# ")


def _rows(result: ScanResult, zone: Zone, nodes: Sequence[Node], lead: str) -> Iterator[str]:
    """A row for each node, under a name that takes no other node into the zone. If it has none, it is a comment."""
    names = Names(result.nodes)
    for (name, is_shared), node in {names.best_for(node, zone, meant=nodes): node for node in nodes[:_MOST]}.items():
        row = f"- {json.dumps(name)}  # {visible(_comment(result, zone, node))}"
        yield f"    # {row}; {_SHARED_NAME}" if is_shared else f"    {lead}{row}"


def _comment(result: ScanResult, zone: Zone, node: Node) -> str:
    where = f" ({node.span})" if node.span else ""
    if node.zoning and node.zone is zone:
        return node.zoning.reason + where
    for candidate in result.offered:
        if candidate.node is node:
            return f"{candidate.evidence.reason}{where}; {outlook(candidate)}"
    return f"it has a sign of a sandbox{where}"


def _may_be_own(node: Node, confirmed: Sequence[Node]) -> bool:
    """Whether a store was inferred to be production before a sandbox beside it was known, which may own it."""
    is_inferred = node.zoning is not None and node.zoning.basis is Basis.INFERRED
    return is_inferred and any(sandbox.deployment is node.deployment for sandbox in confirmed)


def _is_surely_production(node: Node) -> bool:
    """A secret may be known by a variable's name, which is found only after zones are declared."""
    holds_data = node.kind is Kind.STORE or DATA_STORE in node.traits
    return node.kind is not Kind.SECRET and (
        holds_data or (node.zoning is not None and node.zoning.basis is not Basis.INFERRED)
    )
