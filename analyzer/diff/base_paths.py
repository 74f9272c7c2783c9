"""The paths of one earlier state, held so that those which sandboxes share are compared once for all of them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from weakref import WeakKeyDictionary

from analyzer.analysis import Analysis
from analyzer.diff.renames import Alternatives, deployment_of, renamed
from analyzer.engine.exposures import Exposed, Exposure, FindingKey, Gain, Match, Ranking
from analyzer.model.findings import Novelty
from analyzer.model.nodes import Node
from analyzer.policy.evaluate import matcher_of
from analyzer.policy.tally import Tally


class _TargetIndex:
    """The matches of some rankings by the head's id of their target, each with its ranking's number and its place."""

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
        """The targets that none of these rankings of the head has."""
        if now not in self._missing:
            self._missing[now] = frozenset(self.entries).difference(*(ranking.targets for ranking in now))
        return self._missing[now]


class _FindingPaths:
    """The exposures of one finding of the base. Targets go by the head's ids. `indexes` serve many findings."""

    def __init__(
        self, exposures: list[Exposure], ids: dict[str, str], indexes: dict[tuple[Ranking, ...], _TargetIndex]
    ) -> None:
        self._own: list[tuple[int, Exposure]] = []
        self._shared: list[tuple[int, Exposure]] = []
        self.excluded: set[str] = set()  # from a shared exposure
        self.deployments: set[str] = set()  # in which the sandbox has a shared exposure
        for order, exposure in enumerate(exposures):
            if exposure.shared_with:
                self._shared.append((order, exposure))
                self.excluded.update(ids.get(id, id) for id in exposure.excluded)
                self.deployments.add(deployment_of(exposure.sandbox))
            else:
                self._own.append((order, exposure))
        rankings = tuple(exposure.ranking for _, exposure in self._shared)
        if rankings not in indexes:
            indexes[rankings] = _TargetIndex(rankings, ids)
        self.shared = indexes[rankings]
        self.own = _TargetIndex([exposure.ranking for _, exposure in self._own], ids)

    def to(self, target: str) -> dict[tuple[int, int], Exposed]:
        """The paths to a target, by the order in which a scan comes to them."""
        paths = {}
        for exposures, index in ((self._own, self.own), (self._shared, self.shared)):
            for which, place, match in index.entries.get(target, ()):
                order, exposure = exposures[which]
                if match.target.id not in exposure.excluded:
                    paths[order, place] = exposure.exposed(match)
        return paths


class BasePaths:
    """The paths of one earlier state, under the ids that the head gives their nodes."""

    def __init__(self, base: Analysis, head: Analysis) -> None:
        self.ids = renamed(base, head)
        self._alternatives = Alternatives(base.graph.nodes, head.graph.nodes, self.ids)
        exposures: defaultdict[FindingKey, list[Exposure]] = defaultdict(list)
        cause_in_head = cache(self._cause_in_head)
        for exposure in matcher_of(base).exposures(base.sandboxes):
            key = exposure.key._replace(sandbox=self.id(exposure.sandbox), cause=cause_in_head(exposure.key.cause))
            exposures[key].append(exposure)
        indexes: dict[tuple[Ranking, ...], _TargetIndex] = {}
        self._paths = {key: _FindingPaths(alike, self.ids, indexes) for key, alike in exposures.items()}

    def id(self, node: Node) -> str:
        return self.ids.get(node.id, node.id)

    def has(self, exposed: Exposed) -> bool:
        """Whether the sandbox got to that target by that rule and cause, in any environment and however far."""
        paths = self._paths.get(exposed.key)
        return bool(paths and paths.to(exposed.target.id))

    def novelty(self, exposed: Exposed) -> Novelty | None:
        """How a path of the head goes beyond these, if it does."""
        if exposed.key not in self._paths:
            return Novelty.PATH
        known = list(self._paths[exposed.key].to(exposed.target.id).values())
        if not known:
            return Novelty.TARGET
        if self._is_placed_among(exposed, _having_all_of(exposed.gain, known)):
            return None
        if not self._is_placed_among(exposed, known):
            return Novelty.PATH
        strong = [old for old in known if old.gain.is_as_strong_as(exposed.gain)]
        return Novelty.WIDER if self._is_placed_among(exposed, strong) else Novelty.STRONGER

    def suspects(self, exposure: Exposure) -> frozenset[str] | None:
        """The only targets of a shared exposure for which `novelty` may have an answer; None if it may for any.

        Each of the others has one earlier path that alone makes it old, and further paths cannot undo that.
        """
        paths = self._paths.get(exposure.key)
        if paths is None or not paths.deployments:
            return None
        if not all(self._alternatives.had(exposure.sandbox, {name}) for name in paths.deployments):
            return None
        return paths.shared.unmatched(exposure.ranking, self._covers) | paths.excluded

    def lost(self, head: Tally) -> Iterator[tuple[FindingKey, list[Exposed]]]:
        """For each finding, the paths to the targets that the head does not have, target by target."""
        for key in sorted(self._paths):
            paths, now = self._paths[key], head.passed_over(key)
            to_check = paths.shared.missing_from(tuple(exposure.ranking for exposure in now))
            to_check = to_check.union(paths.own.entries, *(exposure.excluded for exposure in now))
            by_target = filter(None, (paths.to(target) for target in to_check if not head.has(key, target)))
            yield key, [gone[order] for gone in sorted(by_target, key=min) for order in sorted(gone)]

    def _cause_in_head(self, cause: str) -> str:
        """The key of a cause, with the head's id for the node that it names."""
        old = max((old for old in self.ids if old in cause), key=len, default=None)
        return cause.replace(old, self.ids[old]) if old else cause

    def _is_placed_among(self, exposed: Exposed, earlier: list[Exposed]) -> bool:
        """Whether both ends of a path are in deployments that descend from those of some earlier paths."""
        sandbox, target = exposed.sandbox, exposed.target
        if not earlier or not self._alternatives.had(sandbox, {deployment_of(old.sandbox) for old in earlier}):
            return False
        if not target.deployment or not target.deployment.alternatives or target.deployment is sandbox.deployment:
            return True
        return self._alternatives.had(target, {deployment_of(old.target) for old in earlier})

    def _covers(self, old: Match, new: Match) -> bool:
        has_alternatives = new.target.deployment and new.target.deployment.alternatives
        return new.gain.is_within([old.gain]) and (
            not has_alternatives or self._alternatives.had(new.target, {deployment_of(old.target)})
        )


def _having_all_of(gain: Gain, paths: list[Exposed]) -> list[Exposed]:
    """One path from each environment that had all of a gain. A port in one and a port in another do not add up."""
    by_environment: defaultdict[tuple[str, str], list[Exposed]] = defaultdict(list)
    for exposed in paths:
        by_environment[deployment_of(exposed.sandbox), deployment_of(exposed.target)].append(exposed)
    return [alike[0] for alike in by_environment.values() if gain.is_within(old.gain for old in alike)]
