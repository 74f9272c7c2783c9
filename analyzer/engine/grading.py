"""Whether a rule matches a path, and how severe it finds it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from analyzer.engine.derivations import Derivation
from analyzer.model.findings import Severity
from analyzer.model.nodes import Node
from analyzer.model.rules import Case, NodeFilter, Query, Rule


def grade(rule: Rule, source: Node, derivation: Derivation, calls_source: bool) -> Case | None:
    """The first case of the rule that the derivation fits. `calls_source` says that the source works for the target."""
    if not _fits(rule.query, source, derivation, calls_source):
        return None
    return next((case for case in rule.cases if _fits(case.query, source, derivation, calls_source)), None)


class Grader:
    """Grades by all the rules at once. Derivations are many, but few differ in what a rule can see of them."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        self._rules = rules
        self._names = frozenset[str]().union(*(rule.node_names for rule in rules))
        self._class_of: dict[Node, int] = {}
        self._classes: dict[object, int] = {}
        self._graded: dict[object, list[tuple[int, Case, Severity]]] = {}

    def cases(self, source: Node, derivation: Derivation, calls_source: bool) -> list[tuple[int, Case, Severity]]:
        """For each rule that reports the derivation, its index, the case that fits and the severity of that."""
        edge = derivation.edge
        key = (
            self._equivalence_class(source),
            self._equivalence_class(edge.target),
            derivation.via,
            edge.grants,
            derivation.traits,
            calls_source,
        )
        if key not in self._graded:
            graded = enumerate(grade(rule, source, derivation, calls_source) for rule in self._rules)
            self._graded[key] = [(index, case, case.severity) for index, case in graded if case and case.severity]
        return self._graded[key]

    def _equivalence_class(self, node: Node) -> int:
        """The same number for nodes that no filter tells apart."""
        if node not in self._class_of:
            basis = node.zoning and node.zoning.basis
            seen = (node.kind, node.zone, basis, self._names.intersection(node.names), node.traits)
            self._class_of[node] = self._classes.setdefault(seen, len(self._classes))
        return self._class_of[node]


def source_profile(rules: Iterable[Rule], source: Node) -> tuple[bool, ...]:
    """Sources with the same profile have a derivation graded alike."""
    return tuple(_selects(wanted, source, False) for rule in rules for query in rule.queries for wanted in query.source)


def _fits(query: Query, source: Node, derivation: Derivation, calls_source: bool) -> bool:
    return (
        (not query.mechanism or derivation.via in query.mechanism)
        and (not query.access or derivation.edge.grants in query.access)
        and _has_traits(derivation.traits, query.has, query.lacks)
        and (not query.target or any(_selects(wanted, derivation.edge.target, calls_source) for wanted in query.target))
        and (not query.source or any(_selects(wanted, source, False) for wanted in query.source))
    )


def _selects(wanted: NodeFilter, node: Node, calls_source: bool) -> bool:
    return (
        (not wanted.kind or node.kind in wanted.kind)
        and (not wanted.zone or node.zone in wanted.zone)
        and (not wanted.basis or (node.zoning is not None and node.zoning.basis in wanted.basis))
        and (not wanted.name or not wanted.name.isdisjoint(node.names))
        and _has_traits(node.traits, wanted.has, wanted.lacks)
        and wanted.calls_source in (None, calls_source)
    )


def _has_traits(traits: frozenset[str], has: frozenset[str], lacks: frozenset[str]) -> bool:
    return (not has or not has.isdisjoint(traits)) and lacks.isdisjoint(traits)
