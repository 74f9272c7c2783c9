"""Regular expressions, translated from Go's dialect and run under a time limit."""

from __future__ import annotations

import re
import time
from functools import lru_cache
from math import prod
from typing import Any

import regex

from analyzer.formats.terraform import budget, choices, values
from analyzer.formats.terraform.functions.registry import FunctionCall, partly_known, pure
from analyzer.formats.terraform.functions.strings import separated, split_around
from analyzer.formats.terraform.values import Invalid, NotKnown
from analyzer.model.facts.terraform import is_unknown
from analyzer.model.tree import Tree
from analyzer.model.values import SymbolicString, Tristate

# Go matches in linear time and Python may not, so a match that takes this long is one that would never end.
_SECONDS = 1.0
_MOST_REPEATS = 100_000
_LONGEST = 10_000
_DIFFERENCES = re.compile(r"\\Q(.*?)(?:\\E|$)|\\x\{(\w+)\}|\\.|\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]\\])*+\]|\$|\(\?<?[=!]")
_GROUP = re.compile(r"\$(?:\$|(\w+)|\{(\w+)\})", re.ASCII)


@lru_cache(maxsize=256)
def _compile(pattern: str) -> Any:
    def translate(match: re.Match[str]) -> str:
        if match[1] is not None or match[2]:
            return re.escape(chr(int(match[2], 16)) if match[2] else match[1])
        if match[0].startswith("(?") or match[0][1:].isdigit():
            raise Invalid("the pattern uses a look-around or a back reference, which Go does not have")
        at_end = match[0] == r"\z" or (match[0] == "$" and not re.search(r"\(\?[isU]*m", pattern))
        return r"\Z" if at_end else match[0]

    if len(pattern) > _LONGEST:
        raise budget.TooMuch(f"has a regular expression of more than {_LONGEST:,} characters")
    if _repetitions(pattern) > _MOST_REPEATS:
        raise Invalid("the pattern repeats too often")
    try:
        return regex.compile(_DIFFERENCES.sub(translate, pattern), 0 if r"\p" in pattern.lower() else regex.ASCII)
    except regex.error:
        raise Invalid("the pattern is not valid") from None


def _repetitions(pattern: str) -> int:
    """How often counts such as `{9}` may repeat a part of a pattern, if all its groups are nested."""
    repeats = [(bool(group), int(count)) for group, count in re.findall(r"([)}]?)\{([0-9]{1,9})", pattern)]
    longest = max((count for group, count in repeats if not group), default=1)
    return longest * prod(count or 1 for group, count in repeats if group)


def _matches(pattern: str, text: str, most: int | None = None) -> list[Any]:
    found: list[Any] = []
    started = time.process_time()
    try:
        for match in _compile(pattern).finditer(text, timeout=_SECONDS * max(budget.share_left(), 0.01)):
            budget.spend()
            if match[0] or not found or found[-1].end() != match.start():  # Go has no empty match after a match
                found.append(match)
            if len(found) == most:
                break
    except TimeoutError:
        raise budget.TooMuch("has a regular expression that takes too long") from None
    budget.spend(int((time.process_time() - started) / _SECONDS * 10) * budget.EXPRESSION_STEPS // 10)
    return found


def _captures(match: Any) -> object:
    if match.re.groupindex and len(match.re.groupindex) < match.re.groups:
        raise Invalid("the pattern has both named and unnamed groups")
    return match.groupdict() or list(match.groups()) or match[0]


@pure("regex")
def _regex(pattern: str, text: str) -> object:
    found = _matches(pattern, text, most=1)
    if not found:
        raise Invalid("the pattern does not match")
    return _captures(found[0])


@pure("regexall")
def _regexall(pattern: str, text: str) -> list[object]:
    return [_captures(match) for match in _matches(pattern, text)]


def _is_pattern(old: str) -> bool:
    return len(old) > 1 and old[0] == old[-1] == "/"


@pure("replace")
def _replace(text: str, old: str, new: str) -> str:
    if not _is_pattern(old):
        budget.spend_on_text(text.count(old) * len(new))
        return text.replace(old, new)
    parts, end, length = [], 0, 0
    for match in _matches(old[1:-1], text):
        length += len(new) + new.count("$") * len(match[0])
        if length > budget.STRING_LENGTH:
            budget.spend_on_text(length)
        parts += [text[end : match.start()], _expand(new, match)]
        end = match.end()
    return "".join([*parts, text[end:]])


def _expand(template: str, match: Any) -> str:
    def group(reference: re.Match[str]) -> str:
        name = reference[1] or reference[2]
        if name is None:
            return "$"
        groups = match.groupdict() | {str(number): text for number, text in enumerate([match[0], *match.groups()])}
        return groups.get(name) or ""

    return _GROUP.sub(group, template)


@partly_known("replace")
def _replace_in_pieces(at: FunctionCall, tree: Tree, old: Tree, new: Tree) -> Tree:
    text, wanted = values.to_text(tree), values.to_string(old)
    if _is_pattern(wanted) or not wanted or is_unknown(tree):
        raise NotKnown
    if text.literal is not None:
        parts = [SymbolicString.of(part, origins=text.origins) for part in text.literal.split(wanted)]
    elif not wanted.endswith("://"):
        parts = split_around(text, wanted)
    elif text.startswith(wanted) is Tristate.YES:  # a URL has one scheme
        parts = [SymbolicString(), text.trimprefix(wanted)]
    else:
        raise NotKnown
    return choices.join(separated([values.string(part, at.span) for part in parts], new), at.span)
