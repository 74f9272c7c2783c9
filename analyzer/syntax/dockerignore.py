"""Docker's patterns for paths, as in .dockerignore and `COPY`. Nothing here backtracks.

Unlike one of git's, a pattern always starts at the top of the context, and an exception holds in an excluded folder.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import NamedTuple

_TOKEN = re.compile(r"\*{2,}/?|[*?]|\[[^\]]+\]|\\.|[^*?\[\\]+|.")


class IgnoreRule(NamedTuple):
    pattern: str
    excludes: bool


def parse(lines: Iterable[str]) -> list[IgnoreRule]:
    written = (line.strip() for line in lines if not line.startswith("#"))
    return [IgnoreRule(cleaned(line.removeprefix("!").strip()), line[0] != "!") for line in written if line]


def cleaned(pattern: str) -> str:
    return posixpath.normpath(pattern).lstrip("/")


def is_excluded(rules: Sequence[IgnoreRule], path: str) -> bool:
    """The last rule that matches the path, or a folder above it, decides."""
    return next((rule.excludes for rule in reversed(rules) if matched_part(rule.pattern, path)), False)


def matched_part(pattern: str, path: str) -> str | None:
    """The topmost of a path and the folders above it that a pattern matches."""
    if _longest_text(pattern) not in path:
        return None
    ends = {0}
    for token in _tokens(pattern):
        if not (ends := _advanced(token, path, ends)):
            return None
    whole = [end for end in ends if end and path[end : end + 1] in ("", "/")]
    return path[: min(whole)] if whole else None


@lru_cache(maxsize=4096)
def _tokens(pattern: str) -> list[str]:
    return _TOKEN.findall(pattern)


@lru_cache(maxsize=4096)
def _longest_text(pattern: str) -> str:
    """Plain text that is in every path which the pattern matches."""
    return max((token for token in _tokens(pattern) if token[0] not in "*?[\\"), key=len, default="")


def _advanced(token: str, path: str, starts: set[int]) -> set[int]:
    """Where in the path a token may end, if it begins at one of `starts`."""
    if token.startswith("**"):
        later = range(min(starts) + 1, len(path) + 1)
        return starts | {end for end in later if not token.endswith("/") or path[end - 1] == "/"}
    if token == "*":
        return {end for start in starts for end in range(start, f"{path}/".index("/", start) + 1)}
    return {start + length for start in starts if (length := _length_at(token, path, start)) is not None}


def _length_at(token: str, path: str, start: int) -> int | None:
    """How much of a path is taken by plain text, `?` or a class of characters. None if it does not match there."""
    if token == "?" or (token[0] == "[" and token[1:]):
        character = path[start : start + 1]
        return 1 if character != "/" and fnmatchcase(character, token.replace("[^", "[!", 1)) else None
    literal = token.removeprefix("\\")
    return len(literal) if path.startswith(literal, start) else None
