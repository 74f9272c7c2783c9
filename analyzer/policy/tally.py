"""The account of a scan's paths: which it has, and which it left out as suppressed or unchanged."""

from __future__ import annotations

from collections import defaultdict

from analyzer.engine.exposures import Exposure, FindingKey, Ranking
from analyzer.engine.matches import Matcher
from analyzer.model.findings import Novelty
from analyzer.policy.exceptions import Cover
from analyzer.policy.filtering import Filtered, Outcome


class Tally:
    """A path counts once for its finding and target, in however many alternatives and on however many ports it is.

    `used` are the exceptions that named a path, and `novelties` say how the first new path of each finding is new.
    """

    def __init__(self, matcher: Matcher) -> None:
        self.used: set[Cover] = set()
        self.novelties: dict[FindingKey, Novelty] = {}
        self._matcher = matcher
        self._paths: dict[Outcome, set[tuple[FindingKey, str]]] = {outcome: set() for outcome in Outcome}
        self._passed_over: defaultdict[FindingKey, dict[tuple[Ranking, frozenset[str]], Exposure]] = defaultdict(dict)

    def add(self, exposure: Exposure, filtered: Filtered) -> None:
        for match, outcome, covers, novelty in filtered.rulings:
            self._paths[outcome].add((exposure.key, match.target.id))
            self.used.update(covers)
            if novelty:
                self.novelties.setdefault(exposure.key, novelty)
        if rest := filtered.passed_over:
            self._passed_over[exposure.key][rest.ranking, rest.excluded] = rest

    def has(self, key: FindingKey, target: str) -> bool:
        """Whether the scan of a change has this path, whatever became of it."""
        return any((key, target) in paths for paths in self._paths.values()) or self._is_passed_over(key, target)

    def passed_over(self, key: FindingKey) -> list[Exposure]:
        """The shared exposures of a finding, less the targets that were looked at one by one."""
        return list(self._passed_over.get(key, {}).values())

    def count_suppressed(self) -> int:
        return len(self._paths[Outcome.SUPPRESSED])

    def count_unchanged(self) -> int:
        in_bulk = sum(self._matcher.count(self.passed_over(key)) for key in self._passed_over)
        return in_bulk + sum(not self._is_passed_over(key, target) for key, target in self._paths[Outcome.UNCHANGED])

    def _is_passed_over(self, key: FindingKey, target: str) -> bool:
        return any(exposure.has(target) for exposure in self.passed_over(key))
