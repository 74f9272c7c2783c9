"""Finds the weakenings that show only in their effect: read without the edit, the files have what it hides."""

from __future__ import annotations

from collections.abc import Iterator

from analyzer.analysis import Analysis
from analyzer.diff.policy_changes import Weakening
from analyzer.engine.exposures import Exposed
from analyzer.model.nodes import Zone, distinct
from analyzer.model.posture import WEAKNESS
from analyzer.model.spans import Span
from analyzer.policy import keys
from analyzer.policy.evaluate import matched_paths
from analyzer.policy.keys import Weakens
from analyzer.policy.meta_findings import listed


def by_marks(head: Analysis, otherwise: Analysis, fallback: Span) -> Iterator[Weakening]:
    """The production to which the head's new marks hide a path. `otherwise` is the head without those marks."""
    targets = (exposed.target for exposed in _hidden_paths(head, otherwise))
    for node in distinct(target for target in targets if target.zone is Zone.PRODUCTION):
        key = Weakens.NOT_PRODUCTION.key(keys.of_node(node))
        yield Weakening(key, f"marks {node} as not production, which hides a path to it", node.span or fallback)


def by_section(section: str, head: Analysis, otherwise: Analysis, where: Span) -> Iterator[Weakening]:
    """What an edit of a section of sandpath.yaml hides. `otherwise` is the head under the base's settings."""
    if targets := sorted({exposed.target.name for exposed in _hidden_paths(head, otherwise)}):
        key = Weakens.HIDDEN_PATHS.key(section, keys.of_names(targets))
        yield Weakening(key, f"edits `{section}` in a way that hides paths to {listed(targets)}", where)
        return
    if section == "zones" and otherwise.settings.catalog == head.settings.catalog:
        return  # `policy_changes.of_zones` reports the nodes that a declaration moves
    if nodes := _hidden_nodes(head, otherwise):
        key = Weakens.HIDDEN_NODES.key(section, keys.of_names(nodes))
        yield Weakening(key, f"edits `{section}` in a way that hides {listed(nodes)}", where)


def _hidden_paths(head: Analysis, otherwise: Analysis) -> Iterator[Exposed]:
    """The paths of another reading of the head's files that the head's own does not have."""
    by_id, by_name = set(), set()
    for exposed in matched_paths(head):
        by_id.add((exposed.key, exposed.target.id))
        by_name.add((exposed.sandbox.name, exposed.target.name))
    ids = {node.id for node in head.graph.nodes}
    for exposed in matched_paths(otherwise):
        if WEAKNESS in exposed.target.traits or (exposed.key, exposed.target.id) in by_id:
            continue
        # A deployment that is given a name gives its nodes other ids.
        if exposed.sandbox.id in ids or (exposed.sandbox.name, exposed.target.name) not in by_name:
            yield exposed


def _hidden_nodes(head: Analysis, otherwise: Analysis) -> list[str]:
    """The names of the sandboxes that only the other reading has, and of what only it takes for production."""
    kept = {(node.name, node.zone) for node in head.graph.nodes}
    present = {name for name, _ in kept}
    production = (node for node in otherwise.graph.nodes if node.zone is Zone.PRODUCTION and node.name in present)
    lost = {node.name for node in (*otherwise.sandboxes, *production) if (node.name, node.zone) not in kept}
    return sorted(lost - {node.name for node in head.sandboxes})
