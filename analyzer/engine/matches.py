"""Applies the rules to what each sandbox gains, and yields the matches by rule and cause."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property

from msgspec import Struct, field

from analyzer.engine.derivations import Derivation
from analyzer.engine.exposures import Exposed, Exposure, Match, Ranking
from analyzer.engine.grading import Grader, source_profile
from analyzer.engine.search import Gains, Line, Searcher, SharedSummary
from analyzer.model.findings import Severity
from analyzer.model.nodes import SYNTHETIC, Node
from analyzer.model.rules import Rule
from analyzer.model.structs import replace


class Matcher(Struct, eq=False, dict=True):
    """Ranks what lies beyond a large hub once, for all the sandboxes that the rules treat alike."""

    searcher: Searcher
    rules: Sequence[Rule]
    _shared: dict[object, list[tuple[Rule, Ranking]]] = field(default_factory=dict)
    _cuts: dict[tuple[Ranking, Severity], Ranking] = field(default_factory=dict)
    _unions: dict[tuple[Ranking, ...], frozenset[str]] = field(default_factory=dict)

    def exposures(self, sandboxes: Iterable[Node]) -> Iterator[Exposure]:
        """The exposures of some sandboxes. The nodes of one that stands in alternative deployments come in a row."""
        alternatives: defaultdict[str, list[Node]] = defaultdict(list)
        for sandbox in sorted(sandboxes, key=_plainest_first):
            alternatives[sandbox.id].append(sandbox)
        for nodes in alternatives.values():
            for node in nodes:
                yield from self.exposures_of(node)

    def paths(self, sandboxes: Iterable[Node], concerns: Callable[[Node], bool] | None = None) -> Iterator[Exposed]:
        """Every path that a rule matches, one by one, or those whose target `concerns` picks."""
        for exposure in self.exposures(sandboxes):
            yield from map(exposure.exposed, exposure.matches(concerns))

    def exposures_of(self, sandbox: Node, without: frozenset[Line] = frozenset()) -> Iterator[Exposure]:
        """The exposures of one node, as if the lines in `without` were mended."""
        gains = self.searcher.search(sandbox, without)
        # Rules grade a path to a caller differently, so a shared ranking cannot speak for those.
        callers = self._callers.get(sandbox, {})
        for rule, ranking in self._rank(sandbox, [*gains.own, *_shared_to(callers, gains)], callers):
            yield Exposure(rule, ranking)
        if gains.shared:
            excluded = frozenset(node.id for node in (sandbox, *callers))
            for rule, ranking in self._rank_shared(sandbox, gains.shared):
                if not ranking.targets <= excluded:
                    yield Exposure(rule, ranking, shared_with=gains, excluded=excluded)

    def at_least(self, exposure: Exposure, least: Severity) -> Exposure:
        """The part of an exposure that is this severe. A shared ranking is cut only once."""
        key = (exposure.ranking, least)
        if key not in self._cuts:
            self._cuts[key] = Ranking([match for match in exposure.ranking.matches if match.severity >= least])
        return replace(exposure, ranking=self._cuts[key])

    def count(self, exposures: Sequence[Exposure]) -> int:
        """How many targets there are in all, without going through those that sandboxes share."""
        own = _targets_of(exposure.ranking for exposure in exposures if not exposure.shared_with)
        shared = [exposure for exposure in exposures if exposure.shared_with]
        rankings = tuple(exposure.ranking for exposure in shared)
        if rankings not in self._unions:
            self._unions[rankings] = _targets_of(rankings)
        union = self._unions[rankings]
        return len(union) - len(_excluded_from_all(shared, union) - own) + len(own - union)

    @cached_property
    def _grader(self) -> Grader:
        return Grader(self.rules)

    @cached_property
    def _callers(self) -> dict[Node, dict[Node, None]]:
        callers: dict[Node, dict[Node, None]] = {}
        for caller, sandbox in sorted(self.searcher.graph.callers, key=lambda pair: pair[0].id):
            callers.setdefault(sandbox, {})[caller] = None
        return callers

    def _rank_shared(self, sandbox: Node, summary: SharedSummary) -> list[tuple[Rule, Ranking]]:
        key = (summary, source_profile(self.rules, sandbox))
        if key not in self._shared:
            self._shared[key] = self._rank(sandbox, summary.derivations, {})
        return self._shared[key]

    def _rank(
        self, sandbox: Node, derivations: Iterable[Derivation], callers: Collection[Node]
    ) -> list[tuple[Rule, Ranking]]:
        groups: defaultdict[tuple[int, object], list[Match]] = defaultdict(list)
        for derivation in derivations:
            target = derivation.edge.target
            if SYNTHETIC in target.traits:
                continue
            for index, case, severity in self._grader.cases(sandbox, derivation, target in callers):
                if not derivation.certain:
                    severity = Severity(max(severity - 1, Severity.LOW))
                groups[index, derivation.cause or derivation.first()].append(Match(severity, sandbox, derivation, case))
        return [(self.rules[index], Ranking.of(matches)) for (index, _), matches in groups.items()]


def _plainest_first(sandbox: Node) -> tuple[int, int]:
    """Among alternatives, a finding is shown in the base, not in an overlay or a variant with a longer name."""
    return (len(sandbox.deployment.files), len(sandbox.deployment.name)) if sandbox.deployment else (0, 0)


def _shared_to(targets: Iterable[Node], gains: Gains) -> Iterator[Derivation]:
    """The shared derivations to some targets, as they run from the source of the gains."""
    if gains.shared:
        for target in targets:
            yield from map(gains.adopt, gains.shared.by_target.get(target, ()))


def _targets_of(rankings: Iterable[Ranking]) -> frozenset[str]:
    return frozenset[str]().union(*(ranking.targets for ranking in rankings))


def _excluded_from_all(exposures: Sequence[Exposure], targets: frozenset[str]) -> set[str]:
    """Those of the targets in the rankings that none of the exposures speaks for."""
    excluded = {target for exposure in exposures for target in exposure.excluded & targets}
    return {target for target in excluded if not any(exposure.has(target) for exposure in exposures)}
