"""The paths that were there before a change: which of today's are new, and what became of the others."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from analyzer.analysis import Analysis
from analyzer.diff.base_paths import Side
from analyzer.diff.lost_coverage import Loss, Sight
from analyzer.engine import findings
from analyzer.engine.matches import Exposed, Exposure
from analyzer.model.diagnostics import Diagnostic
from analyzer.model.findings import Closed, Finding
from analyzer.model.nodes import distinct
from analyzer.model.posture import WEAKNESS
from analyzer.policy import meta_findings
from analyzer.policy.baseline import Baseline, Novelty, Unvisited


class Before:
    """The earlier sides of a change, seen from its head. A path is old if any of them has it."""

    def __init__(self, bases: Sequence[Analysis], head: Analysis) -> None:
        self.head, self.base = head, bases[0]
        self._sides = [Side(base, head) for base in bases]

    def has(self, exposed: Exposed) -> bool:
        return any(side.has(exposed) for side in self._sides)

    def novelty(self, exposed: Exposed) -> Novelty | None:
        found = [side.novelty(exposed) for side in self._sides]
        return found[0] if all(found) else None

    def suspects(self, exposure: Exposure) -> frozenset[str] | None:
        """The only targets of a shared exposure that may be new; None if any may."""
        found = (side.suspects(exposure) for side in self._sides)
        return min((each for each in found if each is not None), key=len, default=None)

    def gone(
        self, seen: Baseline, unvisited: Unvisited, problems: Sequence[Diagnostic], excused: Collection[str] = ()
    ) -> Iterator[Closed | Finding]:
        """What the change closed, and a finding for each path or sandbox that it only put out of sight.

        `problems` are the errors and blind spots that it adds. The sandboxes with the ids `excused` may go unseen.
        """
        side = self._sides[0]
        sight = Sight(self.base, self.head, side.ids, problems)
        lost: defaultdict[tuple[str, Loss], list[Exposed]] = defaultdict(list)
        for key, missing in side.lost(seen, unvisited):
            paths = [each for each in missing if WEAKNESS not in each.target.traits]
            if not paths or paths[0].sandbox.id in excused:
                continue
            if loss := sight.lost(paths[0].sandbox, paths):
                lost[key.sandbox, loss] += paths
            else:
                message = f"{_subject(paths)} no longer gets to {_targets(paths)} through {paths[0].cause.summary}"
                yield Closed(key.rule, max(each.gain.severity for each in paths), message, findings.fingerprint(*key))
        for (id, loss), paths in lost.items():
            message = f"the paths from {_subject(paths)} to {_targets(paths)} are not closed but unseen: {loss.why}"
            yield meta_findings.finding("lost-coverage", id, message, loss.span)
        # A sealed sandbox has no path to lose, but once it is out of sight anything may be opened for it.
        settled = {id for id, _ in lost}
        for node in distinct(self.base.sandboxes):
            if side.id(node) not in settled and node.id not in excused and (loss := sight.lost(node)):
                message = f"sandbox `{node.name}` can no longer be checked: {loss.why}"
                yield meta_findings.finding("lost-coverage", side.id(node), message, loss.span)


def _subject(paths: list[Exposed]) -> str:
    return f"sandbox `{paths[0].sandbox.name}`"


def _targets(paths: list[Exposed]) -> str:
    return meta_findings.listed(list(dict.fromkeys(each.target.name for each in paths)))
