"""Finds the candidates to which a change gives a path that would fail the scan, if they were sandboxes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from analyzer.analysis import Analysis
from analyzer.diff.renames import renamed
from analyzer.model.diagnostics import Code
from analyzer.model.findings import Finding, Severity
from analyzer.model.nodes import Node
from analyzer.policy.candidates import findings_of


def report_new(bases: Sequence[Analysis], head: Analysis, least: Severity) -> list[Node]:
    """Adds a blind spot for each candidate that would fail now and not before, and returns those candidates.

    The new ones are tried apart from the old ones, which may be the production that they get to.
    """
    if not head.candidates:
        return []
    known: set[str] = set()
    failed: set[str] = set()
    for base in bases:
        ids = renamed(base, head)
        known.update(ids.get(node.id, node.id) for node in base.candidates)
        before = [*base.sandboxes, *(node for node, _ in _failing(base, base.candidates, least))]
        failed.update(ids.get(node.id, node.id) for node in before)
    reported: dict[str, Node] = {}
    for is_known in (False, True):
        group = [node for node in head.candidates if (node.id in known) is is_known]
        for node, finding in _failing(head, group, least):
            if node.id not in failed and node.id not in reported:
                reported[node.id] = node
                _report(head, node, finding)
    return list(reported.values())


def _failing(analysis: Analysis, nodes: Sequence[Node], least: Severity) -> Iterator[tuple[Node, Finding]]:
    for finding in findings_of(analysis, nodes):
        if finding.sandbox and finding.severity >= least:
            yield finding.sandbox, finding


def _report(head: Analysis, node: Node, worst: Finding) -> None:
    message = (
        f"{node} may be a sandbox ({head.evidence[node].reason}), and after this change it {worst.claim}; "
        "label it `sandpath-zone: sandbox` if it runs untrusted code, and otherwise `production` or `none`"
    )
    head.diagnostics.blind_spot(Code.POSSIBLE_SANDBOX, message, node.span, name=node.name)
