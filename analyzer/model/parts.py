"""How much of a target some access is to, as patterns of the names of its objects, files or keys."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from analyzer.model import patterns


class Parts(NamedTuple):
    """The names that fit a pattern of `only` and none of `without`. Where both fit, the more exact pattern decides."""

    only: tuple[str, ...] = ("*",)
    without: tuple[str, ...] = ()

    @staticmethod
    def of(verdicts: Mapping[str, bool]) -> Parts:
        """The fewest patterns that allow and refuse the same. Verdicts that are all alike say nothing of parts."""
        if len(set(verdicts.values())) < 2:
            return WHOLE
        parts = Parts((), ())
        for pattern in sorted(verdicts, key=_exactness):
            if verdicts[pattern] and not parts.includes(pattern):
                parts = parts._replace(only=(*parts.only, pattern))
            elif not verdicts[pattern] and parts.includes(pattern):
                parts = parts._replace(without=(*parts.without, pattern))
        return parts

    def includes(self, name: str) -> bool:
        fitting = (pattern for pattern in (*self.only, *self.without) if patterns.matches_literal(pattern, name))
        return max(fitting, key=_exactness, default=None) in self.only

    def is_within(self, others: Sequence[Parts]) -> bool:
        """Whether the others, taken together, have all of this. Each pattern stands for the names that it decides."""
        if self in others:
            return True
        names = (*self.only, *(pattern for other in others for pattern in other.without))
        return all(any(other.includes(name) for other in others) for name in names if self.includes(name))


def folder(path: Iterable[str]) -> Parts:
    """All that lies in a folder of a volume."""
    return Parts(("/".join([*path, "*"]),))


def _exactness(pattern: str) -> tuple[int, int, str]:
    return len(pattern) - pattern.count("*"), -pattern.count("*"), pattern


WHOLE = Parts()
