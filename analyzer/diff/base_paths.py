"""The paths of one earlier state, held so that those which sandboxes share are compared once for all of them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from weakref import WeakKeyDictionary

from analyzer.analysis import Analysis
from analyzer.diff.renames import Alternatives, deployment_of, renamed
from analyzer.engine import findings
from analyzer.engine.matches import Exposed, Exposure, Gain, Match, Matcher, Ranking
from analyzer.engine.search import Searcher
from analyzer.model.nodes import Node
from analyzer.policy.baseline import Baseline, Key, Novelty, Unvisited


class _Index:
    """For the head's id of each target of some rankings: which of them has it, in what place, and the match."""

    def __init__(self, rankings: Sequence[Ranking], ids: dict[str, str]) -> None:
        self.entries: dict[str, list[tuple[int, int, Match]]] = {}
        for which, ranking in enumerate(rankings):
            for place, match in enumerate(ranking.with_twins):
                self.entries.setdefault(ids.get(match.target.id, match.target.id), []).append((which, place, match))
        # Weak, or the graph of every trial would be kept.
        self._unmatched: WeakKeyDictionary[Ranking, frozenset[str]] = WeakKeyDictionary()
        self._missing: dict[tuple[Ranking, ...], frozenset[str]] = {}

    def unmatched(self, now: Ranking, covers: Callable[[Match, Match], bool]) -> frozenset[str]:
        """The targets of a ranking of the head with a match that none of these `covers`."""
        if now not in self._unmatched:
            self._unmatched[now] = frozenset(
                new.target.id
                for new in now.with_twins
                if not any(covers(old, new) for _, _, old in self.entries.get(new.target.id, ()))
            )
        return self._unmatched[now]

    def missing_from(self, now: tuple[Ranking, ...]) -> frozenset[str]:
        if now not in self._missing:
            self._missing[now] = frozenset(self.entries).difference(*(each.targets for each in now))
        return self._missing[now]


class _Paths:
    """The exposures that have one key. Targets go by the head's ids."""

    def __init__(
        self, exposures: list[Exposure], ids: dict[str, str], indexes: dict[tuple[Ranking, ...], _Index]
    ) -> None:
        self._own = [(order, each) for order, each in enumerate(exposures) if not each.shared_with]
        self._shared = [(order, each) for order, each in enumerate(exposures) if each.shared_with]
        rankings = tuple(each.ranking for _, each in self._shared)
        if rankings not in indexes:
            indexes[rankings] = _Index(rankings, ids)
        self.own, self.shared = _Index([each.ranking for _, each in self._own], ids), indexes[rankings]
        self.apart = {ids.get(id, id) for _, each in self._shared for id in each.apart}
        self.deployments = {deployment_of(each.sandbox) for _, each in self._shared}

    def to(self, target: str) -> dict[tuple[int, int], Exposed]:
        """The paths to a target, by the order in which a scan comes to them."""
        found = {}
        for exposures, index in ((self._own, self.own), (self._shared, self.shared)):
            for which, place, match in index.entries.get(target, ()):
                order, exposure = exposures[which]
                if match.target.id not in exposure.apart:
                    found[order, place] = exposure.exposed(match)
        return found


class Side:
    """The paths of one earlier state, under the ids that the head gives their nodes."""

    def __init__(self, base: Analysis, head: Analysis) -> None:
        self.ids = renamed(base, head)
        self._alternatives = Alternatives(base.graph.nodes, head.graph.nodes, self.ids)
        matcher = Matcher(Searcher(base.graph), base.rules)
        sandboxes = (sandbox for same in findings.alternatives_of(base.sandboxes) for sandbox in same)
        exposures: defaultdict[Key, list[Exposure]] = defaultdict(list)
        causes: dict[str, str] = {}
        for exposure in (each for sandbox in sandboxes for each in matcher.exposures(sandbox)):
            cause = exposure.cause.key
            if cause not in causes:
                old = max((old for old in self.ids if old in cause), key=len, default=None)
                causes[cause] = cause.replace(old, self.ids[old]) if old else cause
            exposures[Key(exposure.rule.info.id, self.id(exposure.sandbox), causes[cause])].append(exposure)
        indexes: dict[tuple[Ranking, ...], _Index] = {}
        self._paths = {key: _Paths(each, self.ids, indexes) for key, each in exposures.items()}

    def id(self, node: Node) -> str:
        return self.ids.get(node.id, node.id)

    def has(self, exposed: Exposed) -> bool:
        """Whether the sandbox got to that target by that rule and cause, in any environment and however far."""
        paths = self._paths.get(Key.of(exposed))
        return bool(paths and paths.to(exposed.target.id))

    def novelty(self, exposed: Exposed) -> Novelty | None:
        key, sandbox, target = Key.of(exposed), exposed.sandbox, exposed.target
        if key not in self._paths:
            return Novelty.PATH
        known = list(self._paths[key].to(target.id).values())
        if not known:
            return Novelty.TARGET

        def is_among(paths: list[Exposed]) -> bool:
            has_own = (
                target.deployment and target.deployment.alternatives and target.deployment is not sandbox.deployment
            )
            return self._alternatives.had(sandbox, {deployment_of(each.sandbox) for each in paths}) and (
                not has_own or self._alternatives.had(target, {deployment_of(each.target) for each in paths})
            )

        def covers(gain: Gain) -> bool:
            """Each environment must have had all of it: a port in one and a port in another do not add up."""
            by_environment: defaultdict[tuple[str, str], list[Exposed]] = defaultdict(list)
            for each in known:
                by_environment[deployment_of(each.sandbox), deployment_of(each.target)].append(each)
            covering = [paths[0] for paths in by_environment.values() if gain.is_within(each.gain for each in paths)]
            return bool(covering) and is_among(covering)

        if covers(exposed.gain):
            return None
        if not is_among(known):
            return Novelty.PATH
        strong = [each for each in known if each.gain.is_as_strong_as(exposed.gain)]
        return Novelty.WIDER if strong and is_among(strong) else Novelty.STRONGER

    def suspects(self, exposure: Exposure) -> frozenset[str] | None:
        """The only targets of a shared exposure for which `novelty` may have an answer; None if it may for any.

        Each of the others has one earlier path that alone makes it old, and further paths cannot undo that.
        """
        paths = self._paths.get(Key.behind(exposure))
        if paths is None or not paths.deployments:
            return None
        if not all(self._alternatives.had(exposure.sandbox, {name}) for name in paths.deployments):
            return None
        return paths.shared.unmatched(exposure.ranking, self._covers) | paths.apart

    def lost(self, seen: Baseline, unvisited: Unvisited) -> Iterator[tuple[Key, list[Exposed]]]:
        """For each key, the paths to the targets that the head does not have, target by target."""
        for key in sorted(self._paths):
            paths, now = self._paths[key], unvisited.of(key)
            doubtful = paths.shared.missing_from(tuple(each.ranking for each in now))
            doubtful = doubtful.union(paths.own.entries, *(each.apart for each in now))
            gone = (paths.to(id) for id in doubtful if not seen.has(key, id) and not unvisited.has(key, id))
            yield key, [each[order] for each in sorted(filter(None, gone), key=min) for order in sorted(each)]

    def _covers(self, old: Match, new: Match) -> bool:
        has_alternatives = new.target.deployment and new.target.deployment.alternatives
        return new.gain.is_within([old.gain]) and (
            not has_alternatives or self._alternatives.had(new.target, {deployment_of(old.target)})
        )
