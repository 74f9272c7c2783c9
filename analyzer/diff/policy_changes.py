"""Finds what a change does to make the scan more lenient."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from analyzer.config.settings import Settings
from analyzer.link.zones.assign import LABEL
from analyzer.model.keys import Stable
from analyzer.model.nodes import DATA_STORE, LIKE_A_SANDBOX, Basis, Node, Zone, Zoning
from analyzer.model.policy import Suppression
from analyzer.model.spans import Span
from analyzer.policy import keys
from analyzer.policy.baseline import Baseline
from analyzer.policy.exceptions import describe
from analyzer.policy.keys import Weakens
from analyzer.policy.meta_findings import listed


class Weakening(NamedTuple):
    """`key` goes into its fingerprint, and `what` reads after "this change"."""

    key: Stable
    what: str
    span: Span


def of_settings(base: Settings, head: Settings) -> Iterator[Weakening]:
    top = Span(head.file or base.file or "sandpath.yaml")
    rules = {rule.info.id: rule for rule in head.rules}
    for rule in base.rules:
        now, where = rules.get(rule.info.id), head.place("rules") or top
        if now is None:
            key = Weakens.RULE_OFF.key(rule.info.id)
            yield Weakening(key, f"turns off the rule `{rule.info.id}`", where)
        elif now.query != rule.query or [case.query for case in now.cases] != [case.query for case in rule.cases]:
            key = Weakens.RULE_QUERY.key(rule.info.id)
            yield Weakening(key, f"changes what the rule `{rule.info.id}` matches", where)
        elif any((new.severity or 0) < (old.severity or 0) for old, new in zip(rule.cases, now.cases, strict=True)):
            key = Weakens.RULE_SEVERITY.key(rule.info.id)
            yield Weakening(key, f"lowers the severity of the rule `{rule.info.id}`", where)
    for pattern in head.excludes:
        if pattern not in base.excludes and not pattern.startswith("!"):
            key = Weakens.EXCLUDE.key(pattern)
            yield Weakening(key, f"excludes `{pattern}` from the scan", head.place("exclude") or top)
    for pattern in base.excludes:
        if pattern not in head.excludes and pattern.startswith("!") and head.excludes:
            key = Weakens.NOT_SPARED.key(pattern[1:])
            yield Weakening(key, f"no longer spares `{pattern[1:]}` from being excluded", head.place("exclude") or top)
    yield from of_suppressions(base.policy.suppressions, head.policy.suppressions)
    for new in head.policy.intended:
        ends = (new.source, new.target)
        if not any((old.source, old.target) == ends and old.access >= new.access for old in base.policy.intended):
            key = Weakens.INTENDED.key(new.access, new.source, new.target)
            yield Weakening(
                key, f"declares {new.access} from `{new.source}` on `{new.target}` to be intended", new.span
            )
    for acceptance in head.blind_spots:
        if not any(old.includes(acceptance) for old in base.blind_spots):
            key = Weakens.ACCEPTANCE.key(keys.of_acceptance(acceptance))
            yield Weakening(key, f"accepts {acceptance}", acceptance.span)
    kept = {keys.of_boundary(statement) for statement in head.policy.statements}
    for statement in base.policy.statements:
        if keys.of_boundary(statement) not in kept:
            key = Weakens.BOUNDARY.key(keys.of_boundary(statement))
            yield Weakening(key, f"drops the boundary test {statement}", head.place("boundaries") or top)


def of_suppressions(base: Sequence[Suppression], head: Sequence[Suppression]) -> Iterator[Weakening]:
    """An inline exception answers for one line, so a copy of one is a new one."""
    unclaimed = list(base)
    for new in head:
        alike = (old for old in unclaimed if (old.rule, old.source) == (new.rule, new.source))
        old = next((old for old in alike if set(new.targets) <= set(old.targets) and new.expires <= old.expires), None)
        if old is None:
            key = Weakens.EXCEPTION.key(keys.of_exception(new))
            yield Weakening(key, f"adds or extends {describe(new)}", new.span)
        elif new.source is None:
            unclaimed.remove(old)


def of_baseline(base: Baseline, head: Baseline, file: str) -> Iterator[Weakening]:
    if added := set(head.beyond(base)):
        key = Weakens.BASELINE.key(keys.of_names(sorted(added)))
        yield Weakening(key, f"adds paths to {listed(sorted(added))} to the baseline", Span(file))


def of_zones(base: Sequence[Node], head: Sequence[Node], ids: Mapping[str, str], fallback: Span) -> Iterator[Weakening]:
    """A declaration, or the loss of one, takes a node out of its zone or keeps a new sandbox out of it."""
    before: dict[str, set[Zone]] = {}
    declared = {ids.get(node.id, node.id) for node in base if is_declared(node)}
    for node in base:
        before.setdefault(ids.get(node.id, node.id), set()).add(node.zone)
    for node in {node.id: node for node in head}.values():
        if node.id not in before:
            if is_declared(node) and LIKE_A_SANDBOX in node.traits and node.zone is not Zone.SANDBOX:
                key = Weakens.NO_SANDBOX.key(keys.of_node(node))
                yield Weakening(
                    key, f"declares that {node}, which looks like a sandbox, is none", node.span or fallback
                )
        elif node.zone not in before[node.id] and (is_declared(node) or node.id in declared):
            for zone in sorted(before[node.id] - {Zone.NONE}):
                key = Weakens.ZONE.key(keys.of_node(node), zone)
                yield Weakening(key, f"takes {node} out of the {zone} zone", node.span or fallback)


def unmarked(base: Sequence[Node], head: Sequence[Node], ids: Mapping[str, str]) -> dict[str, Zoning]:
    """The base's zoning of production that the head marks as something else, by id. `ids` are those of moved nodes.

    A new node takes the place of a vanished one of its sort in its file, as `db-test` does that of `db`.
    """

    def sort(node: Node) -> object:
        return node.noun, DATA_STORE in node.traits, node.span and node.span.file

    present, known = {node.id for node in head}, {ids.get(node.id, node.id) for node in base}
    production = {ids.get(node.id, node.id): node for node in base if node.zone is Zone.PRODUCTION}
    vanished = {sort(node): node for id, node in production.items() if id not in present}
    also_other = {ids.get(node.id, node.id) for node in base if node.zone is not Zone.PRODUCTION}
    found = {}
    for node in head:
        if node.zoning and node.zone is not Zone.PRODUCTION and node.zoning.basis is not Basis.INFERRED:
            old = production.get(node.id) if node.id in known else vanished.get(sort(node))
            if old and old.zoning and node.id not in also_other and LIKE_A_SANDBOX not in node.traits:
                found[node.id] = old.zoning
    return found


def labels(base: Sequence[Node], head: Sequence[Node], ids: Mapping[str, str]) -> dict[str, str | None]:
    """The zone labels by which the base would judge the head. Nothing new can label itself away."""
    new = {
        node.id: None
        for node in head
        if is_labelled_none(node) or (LIKE_A_SANDBOX in node.traits and node.zone is not Zone.SANDBOX)
    }
    return {**new, **{ids.get(node.id, node.id): node.labels.get(LABEL) for node in base}}


def is_labelled_none(node: Node) -> bool:
    return node.labels.get(LABEL, "").lower() == "none"


def is_declared(node: Node) -> bool:
    return node.zoning is not None and node.zoning.basis is Basis.DECLARED
