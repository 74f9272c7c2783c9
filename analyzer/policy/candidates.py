"""What the workloads with too few signs of a sandbox would get to, if they were sandboxes."""

from __future__ import annotations

from collections.abc import Sequence

from analyzer.analysis import Analysis
from analyzer.engine import findings
from analyzer.engine.matches import Matcher
from analyzer.engine.search import Searcher
from analyzer.model.findings import Candidate, Finding, Severity
from analyzer.model.nodes import Node, Zone, distinct

MOST_OFFERED = 5


def ranked(analysis: Analysis) -> tuple[Node, ...]:
    """One node for each candidate, the one with the heaviest signs first."""
    heaviest_first = sorted(analysis.candidates, key=lambda node: -analysis.evidence[node].weight)
    return tuple(sorted(distinct(heaviest_first), key=lambda node: -analysis.evidence[node].weight))


def offered(analysis: Analysis, first: Sequence[Node] = ()) -> tuple[Candidate, ...]:
    """The best few candidates, each tried alone. Some may be asked for `first`."""
    ids = {node.id for node in first}
    nodes = sorted(ranked(analysis), key=lambda node: node.id not in ids)[:MOST_OFFERED]
    return tuple(_tried(analysis, node) for node in nodes)


def findings_of(analysis: Analysis, nodes: Sequence[Node]) -> list[Finding]:
    """The findings that some nodes would have as sandboxes, worst first, less the low ones."""
    if not nodes:
        return []
    with analysis.supposing_sandboxes(nodes):
        matcher = Matcher(Searcher(analysis.graph), analysis.rules)
        grouped = findings.group(matcher, matcher.exposures(nodes))
    return [finding for finding in grouped if finding.severity > Severity.LOW]


def _tried(analysis: Analysis, node: Node) -> Candidate:
    alternatives = [other for other in analysis.candidates if other.id == node.id]
    name, is_shared = analysis.names.best_for(node, Zone.SANDBOX, meant=alternatives)
    return Candidate(
        node=node,
        evidence=analysis.evidence[node],
        findings=tuple(findings_of(analysis, alternatives)),
        selector=None if is_shared else name,
    )
