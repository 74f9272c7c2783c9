"""The trails of a sandbox that each rule matches, gathered by rule and cause."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial, reduce
from typing import NamedTuple

from msgspec import Struct, field

from analyzer.engine.derivations import Derivation
from analyzer.engine.grading import Grader, source_profile
from analyzer.engine.search import Gains, Line, Searcher, SharedSummary, way_out
from analyzer.model.edges import Access, Cause
from analyzer.model.findings import Path, Severity
from analyzer.model.nodes import DATA_STORE, SYNTHETIC, Kind, Node
from analyzer.model.parts import WHOLE, Parts
from analyzer.model.ports import ALL_PORTS, NO_PORTS, Ports
from analyzer.model.rules import Case, Rule
from analyzer.model.structs import replace


class Match(NamedTuple):
    severity: Severity
    sandbox: Node
    derivation: Derivation
    case: Case

    @property
    def target(self) -> Node:
        return self.derivation.edge.target

    @property
    def cause(self) -> Cause:
        return self.derivation.cause or way_out(_first(self.derivation).edge)

    @property
    def gain(self) -> Gain:
        derivation = self.derivation
        return Gain(
            self.severity,
            derivation.edge.grants,
            derivation.certain,
            derivation.ports or NO_PORTS,
            derivation.edge.parts,
        )


class Gain(NamedTuple):
    """What a path gets: how strong it is and, in `ports` and `parts`, how wide. Only a connection has ports."""

    severity: Severity
    access: Access
    certain: bool
    ports: Ports = ALL_PORTS
    parts: Parts = WHOLE

    def is_as_strong_as(self, other: Gain) -> bool:
        return self.access >= other.access and self.certain >= other.certain and self.severity >= other.severity

    def is_within(self, others: Iterable[Gain]) -> bool:
        """Whether the others that are as strong have, taken together, all of its ports and parts."""
        strong = [each for each in others if each.is_as_strong_as(self)]
        if self in strong or any(each.access is Access.CONTROL for each in strong):
            return True
        if self.access is Access.REACH:
            return not self.ports - reduce(Ports.__or__, (each.ports for each in strong), NO_PORTS)
        return self.parts.is_within([each.parts for each in strong])


class Exposed(NamedTuple):
    """One target that one cause exposes to one sandbox under one rule. The path is worked out only when asked for."""

    rule: str
    sandbox: Node
    cause: Cause
    target: Node
    gain: Gain
    path: Callable[[], Path]


Keep = Callable[[Exposed], bool]


class Selective(Struct, frozen=True):
    """A `Keep` that would keep every target but those that it `concerns`, and so need not be asked about them."""

    keep: Keep
    concerns: Callable[[Node], bool]

    def __call__(self, exposed: Exposed) -> bool:
        return not self.concerns(exposed.target) or self.keep(exposed)


class Narrow(Struct, frozen=True):
    """A `Keep` that would drop every target of a shared exposure but those that it `asks` about. None is all."""

    keep: Keep
    asks: Callable[[Exposure], frozenset[str] | None]

    def __call__(self, exposed: Exposed) -> bool:
        return self.keep(exposed)


def worst_first(match: Match) -> tuple[object, ...]:
    derivation, target = match.derivation, match.target
    holds_data = target.kind is Kind.STORE or DATA_STORE in target.traits
    return (
        -match.severity,
        target.kind is not Kind.HOST,
        -derivation.edge.grants,
        not derivation.certain,
        not derivation.direct,
        not holds_data,
        bool(target.condition),
        derivation.length,
        target.id,
    )


class Ranking(Struct, eq=False, dict=True, weakref=True):
    """The worst match for each target, worst first. One beyond a large hub serves many sandboxes.

    `twins` are further matches for the same targets: in other alternative deployments, or on other ports or parts.
    """

    matches: list[Match]
    twins: Sequence[Match] = ()
    _concerned: dict[Callable[[Node], bool], list[Match]] = field(default_factory=dict)

    @staticmethod
    def of(matches: Iterable[Match]) -> Ranking:
        by_target: dict[str, Match] = {}
        by_extent: dict[tuple[Node, Ports | None, Parts], Match] = {}
        for match in sorted(matches, key=worst_first):
            by_target.setdefault(match.target.id, match)
            by_extent.setdefault((match.target, match.derivation.ports, match.derivation.edge.parts), match)
        twins = (match for match in by_extent.values() if by_target[match.target.id] is not match)
        return Ranking(list(by_target.values()), tuple(twins))

    @cached_property
    def targets(self) -> frozenset[str]:
        return frozenset(match.target.id for match in self.matches)

    @cached_property
    def with_twins(self) -> list[Match]:
        return [*self.matches, *self.twins] if self.twins else self.matches

    def only(self, ids: frozenset[str]) -> list[Match]:
        """Those of `with_twins` to some targets, in their order."""
        return [self.with_twins[at] for at in sorted(at for id in ids for at in self._places.get(id, ()))]

    @cached_property
    def _places(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for at, match in enumerate(self.with_twins):
            found.setdefault(match.target.id, []).append(at)
        return found

    def among(self, concerns: Callable[[Node], bool]) -> list[Match]:
        if concerns not in self._concerned:
            self._concerned[concerns] = [each for each in self.with_twins if concerns(each.target)]
        return self._concerned[concerns]


class Exposure(Struct, frozen=True, eq=False, dict=True):
    """What one line exposes to one sandbox under one rule. A shared ranking does not speak for the nodes `apart`."""

    rule: Rule
    ranking: Ranking
    shared_with: Gains | None = None
    apart: frozenset[str] = frozenset()

    def __iter__(self) -> Iterator[Match]:
        """Worst first."""
        for match in self.ranking.matches:
            if match.target.id not in self.apart:
                yield self._own(match)

    @property
    def sandbox(self) -> Node:
        return self.shared_with.source if self.shared_with else self.ranking.matches[0].sandbox

    @cached_property
    def cause(self) -> Cause:
        return next(iter(self)).cause

    def exposed(self, match: Match) -> Exposed:
        """One of the matches of the ranking."""
        path = partial(self._path, match)
        return Exposed(self.rule.info.id, self.sandbox, self.cause, match.target, match.gain, path)

    def sifted(self, keep: Keep) -> Exposure | None:
        """What is left when only some targets are kept."""
        exposed = self.exposed
        if isinstance(keep, Selective) and self.shared_with:
            asked = [each for each in self.ranking.among(keep.concerns) if each.target.id not in self.apart]
            verdicts = {(each.target.id, keep(exposed(each))) for each in asked}
            if len(verdicts) == len(dict(verdicts)):  # each target goes or stays with all of its twins
                gone = {target for target, stays in verdicts if not stays}
                left = replace(self, apart=self.apart | gone)
                return left if next(iter(left), None) else None
        ids = keep.asks(self) if isinstance(keep, Narrow) and self.shared_with else None
        matches = self.ranking.with_twins if ids is None else self.ranking.only(ids)
        kept = [match for match in matches if match.target.id not in self.apart and keep(exposed(match))]
        if len(kept) == len(self.ranking.with_twins):
            return self
        return replace(self, ranking=Ranking.of(kept) if self.ranking.twins else Ranking(kept)) if kept else None

    def _own(self, match: Match) -> Match:
        gains = self.shared_with
        return match._replace(sandbox=gains.source, derivation=gains.adopt(match.derivation)) if gains else match

    def _path(self, match: Match) -> Path:
        own = self._own(match)
        return own.derivation.path(own.sandbox)


class Matcher(Struct, eq=False, dict=True):
    searcher: Searcher
    rules: Sequence[Rule]
    _shared: dict[object, list[tuple[Rule, Ranking]]] = field(default_factory=dict)
    _cuts: dict[tuple[Ranking, Severity], Ranking] = field(default_factory=dict)
    _unions: dict[tuple[Ranking, ...], frozenset[str]] = field(default_factory=dict)

    def exposures(self, sandbox: Node, without: frozenset[Line] = frozenset()) -> Iterator[Exposure]:
        gains = self.searcher.search(sandbox, without)
        callers = self._callers.get(sandbox, {})
        derivations = list(gains.own)
        if gains.beyond:
            derivations += (gains.adopt(each) for node in callers for each in gains.beyond.by_target.get(node, ()))
        yield from (Exposure(rule, ranking) for rule, ranking in self._rank(sandbox, derivations, callers))
        if gains.beyond:
            apart = frozenset(node.id for node in (sandbox, *callers))
            for rule, ranking in self._rank_shared(sandbox, gains.beyond):
                if len(ranking.targets) > len(apart) or not ranking.targets <= apart:
                    yield Exposure(rule, ranking, gains, apart)

    def at_least(self, exposure: Exposure, least: Severity) -> Exposure:
        """The part of an exposure that is this severe. A shared ranking is cut only once."""
        key = (exposure.ranking, least)
        if key not in self._cuts:
            self._cuts[key] = Ranking([match for match in exposure.ranking.matches if match.severity >= least])
        return replace(exposure, ranking=self._cuts[key])

    def count(self, exposures: Sequence[Exposure]) -> int:
        """How many targets there are in all, without going through those that sandboxes share."""
        own = frozenset[str]().union(*(each.ranking.targets for each in exposures if not each.shared_with))
        shared = [each for each in exposures if each.shared_with]
        rankings = tuple(each.ranking for each in shared)
        if rankings not in self._unions:
            self._unions[rankings] = frozenset[str]().union(*(each.targets for each in rankings))
        union = self._unions[rankings]
        gone = {
            target
            for each in shared
            for target in each.apart & union
            if all(target in other.apart or target not in other.ranking.targets for other in shared)
        }
        return len(union) - len(gone - own) + len(own - union)

    @cached_property
    def _grader(self) -> Grader:
        return Grader(self.rules)

    @cached_property
    def _callers(self) -> dict[Node, dict[Node, None]]:
        found: dict[Node, dict[Node, None]] = {}
        for caller, sandbox in sorted(self.searcher.graph.callers, key=lambda pair: pair[0].id):
            found.setdefault(sandbox, {})[caller] = None
        return found

    def _rank_shared(self, sandbox: Node, beyond: SharedSummary) -> list[tuple[Rule, Ranking]]:
        key = (beyond, source_profile(self.rules, sandbox))
        if key not in self._shared:
            self._shared[key] = self._rank(sandbox, beyond.derivations, {})
        return self._shared[key]

    def _rank(
        self, sandbox: Node, derivations: Iterable[Derivation], callers: dict[Node, None]
    ) -> list[tuple[Rule, Ranking]]:
        groups: defaultdict[tuple[int, object], list[Match]] = defaultdict(list)
        for derivation in derivations:
            target = derivation.edge.target
            if SYNTHETIC in target.traits:
                continue
            for index, case, severity in self._grader.cases(sandbox, derivation, target in callers):
                if not derivation.certain:
                    severity = Severity(max(severity - 1, Severity.LOW))
                groups[index, derivation.cause or _first(derivation)].append(Match(severity, sandbox, derivation, case))
        return [(self.rules[index], Ranking.of(matches)) for (index, _), matches in groups.items()]


def _first(derivation: Derivation) -> Derivation:
    *_, first = derivation.chain()
    return first
