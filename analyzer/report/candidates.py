"""How a candidate is offered: its signs, what it would get to, and the line that declares it."""

from __future__ import annotations

import json

from analyzer.model.findings import Candidate
from analyzer.model.zone_label import LABEL
from analyzer.report.hops import place
from analyzer.report.page import Display, Page, Piece, Style
from analyzer.report.wording import count

_MOST_FINDINGS = 3
_HANG = 14


def declaration(candidate: Candidate) -> str:
    """The line for sandpath.yaml or, if no name selects the candidate alone, its label."""
    if candidate.selector is None:
        return f"{LABEL}: sandbox"
    return f"zones: {{sandbox: [{json.dumps(candidate.selector)}]}}"


def outlook(candidate: Candidate) -> str:
    """The worst that it would get to, in a phrase."""
    return f"it {candidate.findings[0].claim}" if candidate.findings else "it would have no finding above low"


def add_candidate(page: Page, candidate: Candidate) -> None:
    _add_case(page, candidate)
    where = "  in sandpath.yaml" if candidate.selector else "  as its label, since others share its names"
    page.add("  declare it  ", Piece(declaration(candidate), Style.PLACE), where, hang=_HANG)
    page.gap()


def render_case(candidate: Candidate, display: Display) -> str:
    """What a user needs to know to say whether it is a sandbox."""
    page = Page(display)
    _add_case(page, candidate)
    return f"\n{page}"


def _add_case(page: Page, candidate: Candidate) -> None:
    node = candidate.node
    where: list[Piece | str] = ["  ", place(node.span)] if node.span else []
    page.add(Piece("candidate", Style.CAUTION), Piece(f": {node} may be a sandbox", Style.STRONG), *where, hang=2)
    page.add(f"  signs       {candidate.evidence.reason}", hang=_HANG)
    rows = [f"{finding.severity}: it {finding.claim}" for finding in candidate.findings[:_MOST_FINDINGS]]
    if (rest := len(candidate.findings) - _MOST_FINDINGS) > 0:
        rows.append(f"and {count(rest, 'more finding')}")
    for index, row in enumerate(rows or [outlook(candidate)]):
        page.add(("" if index else "  if it is").ljust(_HANG), row, hang=_HANG)
