"""Patterns as in a .gitignore file, within limits: they become regular expressions, which backtrack."""

from __future__ import annotations

import re
from collections.abc import Sequence

from pathspec import GitIgnoreSpec

from analyzer.syntax import limits


def parse(lines: Sequence[str]) -> GitIgnoreSpec:
    """A matcher for these lines. Raises `ValueError`, with words that read after "and"."""
    patterns = [line for line in lines if line.strip() and not line.startswith("#")]
    if len(patterns) > limits.IGNORE_PATTERNS:
        raise ValueError(f"there are more than {limits.IGNORE_PATTERNS:,}")
    if any(
        len(re.findall(r"\*+", pattern.removeprefix("**/").rstrip("*/"))) > limits.IGNORE_STARS for pattern in patterns
    ):
        raise ValueError(f"one of these has more than {limits.IGNORE_STARS} wildcards inside it")
    try:
        return GitIgnoreSpec.from_lines(patterns)
    except (ValueError, re.error):
        raise ValueError("one of these is not valid") from None
