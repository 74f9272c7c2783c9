"""Lists of shell patterns. Most are plain names, prefixes or suffixes, which need no regular expression compiled."""

from __future__ import annotations

import re
from collections.abc import Iterable
from fnmatch import translate
from functools import cache, lru_cache
from typing import Literal

_SPECIAL = re.compile(r"\[[^\]]*\]+|[*?\[]")


class Globs:
    """`match` accepts what any of the patterns does. Like that of `re`, it gives None otherwise."""

    __slots__ = ("_any_case", "_ends", "_others", "_parts", "_starts", "_whole", "patterns")

    def __init__(self, globs: Iterable[str] = (), any_case: bool = True) -> None:
        self.patterns = tuple(globs)
        self._any_case = any_case
        whole, starts, others = set(), [], []
        ends: list[str] = []
        parts: list[str] = []
        for pattern in self.patterns:
            glob = pattern.lower() if any_case else pattern
            core = glob.strip("*")
            if _SPECIAL.search(core):
                others.append((_SPECIAL.split(glob), glob))
            elif glob.startswith("*"):
                (parts if glob.endswith("*") else ends).append(core)
            elif glob.endswith("*"):
                starts.append(core)
            else:
                whole.add(core)
        self._whole, self._starts, self._ends, self._parts = whole, tuple(starts), tuple(ends), parts
        # Each other pattern is compiled only when a text holds its longest plain run.
        self._others = [(runs[0] if "[" in glob else max(runs, key=len), glob) for runs, glob in others]

    @staticmethod
    def union(lists: Iterable[Globs]) -> Globs:
        """One matcher for all of these, which ignores case."""
        return _union(*lists)

    def match_any(self, texts: Iterable[str]) -> bool:
        return any(map(self.match, texts))

    def match(self, text: str) -> Literal[True] | None:
        text = text.lower() if self._any_case else text
        if text in self._whole or text.startswith(self._starts) or text.endswith(self._ends):
            return True
        for part in self._parts:
            if part in text:
                return True
        for run, glob in self._others:
            if run in text and _compiled(glob).match(text):
                return True
        return None


class CasedGlobs(Globs):
    """Patterns in which case counts."""

    __slots__ = ()

    def __init__(self, globs: Iterable[str] = ()) -> None:
        super().__init__(globs, any_case=False)


@lru_cache(maxsize=1 << 8)  # the built-in lists are the same in every scan, and `fix` makes many
def _union(*lists: Globs) -> Globs:
    return Globs(pattern for globs in lists for pattern in globs.patterns)


@cache
def _compiled(glob: str) -> re.Pattern[str]:
    return re.compile(translate(glob))
