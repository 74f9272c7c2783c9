"""Which objects a patch or a replacement selects."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable

from analyzer.formats.kubernetes.kustomize.items import Item, NotCovered, failure, placed
from analyzer.formats.kubernetes.trees import string, strings
from analyzer.model.spans import Span
from analyzer.model.tree import Tree

_REQUIREMENT = re.compile(r"(!?) ?([\w./-]+) ?(?:(==?|!=) ?([\w.-]*)|(in|notin) ?\(([^()]*)\))?")
_MOST_REPEATS = 4


def select(resources: Iterable[Item], target: Tree) -> list[Item]:
    """The objects that a target's regular expressions match. A name or namespace may be an object's first one."""
    group, version, kind, name, namespace = (
        expression(string(target, key) or ".*", target.span)
        for key in ("group", "version", "kind", "name", "namespace")
    )
    labels = _selector(string(target, "labelSelector"), target.span)
    annotations = _selector(string(target, "annotationSelector"), target.span)

    def matches(item: Item) -> bool:
        now = item.id
        ids = (*item.earlier[:1], now)
        return bool(
            kind.fullmatch(now.kind)
            and any(name.fullmatch(key.name) for key in ids)
            and group.fullmatch(now.group)
            and version.fullmatch(string(item.tree, "apiVersion").rpartition("/")[2])
            and any(namespace.fullmatch(placed(key).namespace) for key in ids)
            and labels(strings(item.tree, "metadata", "labels"))
            and annotations(strings(item.tree, "metadata", "annotations"))
        )

    return [item for item in resources if matches(item)]


def expression(pattern: str, at: Span) -> re.Pattern[str]:
    # Go's expressions run in linear time and Python's do not, so refuse those that could backtrack for ever.
    repeats = len(re.findall(r"[*+?{]", pattern)) + pattern.count("(") // 2
    if re.search(r"\)[*+{]|\[[\[:]", pattern) or repeats > _MOST_REPEATS:
        raise NotCovered("this regular expression is too intricate to follow, so what it selects is left as it is", at)
    try:
        return re.compile(pattern)
    except (re.error, OverflowError):
        raise failure("this is not a valid regular expression", at) from None


def _selector(text: str, at: Span) -> Callable[[dict[str, str]], bool]:
    requirements = []
    for part in re.findall(r"(?:[^,(]|\([^()]*\)?)++", " ".join(text.split())):
        match = _REQUIREMENT.fullmatch(part.strip())
        if match is None:
            raise failure("this selector is not valid", at)
        absent, key, operator, value, set_operator, values = match.groups()
        allowed = [value] if operator else [choice.strip() for choice in values.split(",")] if set_operator else None
        requirements.append((key, allowed, bool(absent) or operator == "!=" or set_operator == "notin"))
    return lambda labels: all(
        (key in labels and (allowed is None or labels[key] in allowed)) != negated
        for key, allowed, negated in requirements
    )
