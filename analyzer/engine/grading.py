"""Whether a rule matches a path, and how severe it finds it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from analyzer.engine.derivations import Derivation
from analyzer.model.findings import Severity
from analyzer.model.nodes import Node
from analyzer.model.rules import Case, NodeFilter, Query, Rule


def grade(rule: Rule, source: Node, derivation: Derivation, calls_source: bool) -> Case | None:
    """The first case of the rule that the trail fits. `calls_source` says that the source works for the target."""
    if not _fits(rule.query, source, derivation, calls_source):
        return None
    return next((case for case in rule.cases if _fits(case.query, source, derivation, calls_source)), None)


class Grader:
    """Grades by all the rules at once. Trails are many, but few differ in what a rule can see of them."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        self._rules = rules
        filters = [each for query in _queries(rules) for each in (*query.source, *query.target)]
        self._names = frozenset[str]().union(*(each.name for each in filters))
        self._looks: dict[Node, int] = {}
        self._distinct: dict[object, int] = {}
        self._graded: dict[object, list[tuple[int, Case, Severity]]] = {}

    def cases(self, source: Node, derivation: Derivation, calls_source: bool) -> list[tuple[int, Case, Severity]]:
        """For each rule that reports the trail, its index, the case that fits and the severity of that."""
        edge = derivation.edge
        key = (
            self._look(source),
            self._look(edge.target),
            derivation.via,
            edge.grants,
            derivation.traits,
            calls_source,
        )
        if key not in self._graded:
            found = enumerate(grade(rule, source, derivation, calls_source) for rule in self._rules)
            self._graded[key] = [(index, case, case.severity) for index, case in found if case and case.severity]
        return self._graded[key]

    def _look(self, node: Node) -> int:
        """The same number for nodes that no filter tells apart."""
        if node not in self._looks:
            basis = node.zoning and node.zoning.basis
            seen = (node.kind, node.zone, basis, self._names.intersection(node.names), node.traits)
            self._looks[node] = self._distinct.setdefault(seen, len(self._distinct))
        return self._looks[node]


def _queries(rules: Iterable[Rule]) -> Iterator[Query]:
    return (query for rule in rules for query in (rule.query, *(case.query for case in rule.cases)))


def source_profile(rules: Iterable[Rule], source: Node) -> tuple[bool, ...]:
    """Sources with the same profile have a trail graded alike."""
    return tuple(_selects(each, source, False) for query in _queries(rules) for each in query.source)


def _fits(query: Query, source: Node, derivation: Derivation, calls_source: bool) -> bool:
    return (
        (not query.mechanism or derivation.via in query.mechanism)
        and (not query.access or derivation.edge.grants in query.access)
        and _has_traits(derivation.traits, query.has, query.lacks)
        and (not query.target or any(_selects(each, derivation.edge.target, calls_source) for each in query.target))
        and (not query.source or any(_selects(each, source, False) for each in query.source))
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
