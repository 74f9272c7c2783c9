"""Applies exceptions and intended access, and reports those that have expired or cover nothing."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from datetime import date, timedelta
from typing import NamedTuple

from analyzer.engine.matches import Exposed
from analyzer.model.findings import Finding
from analyzer.model.nodes import Kind, Node
from analyzer.model.policy import Intended, Suppression
from analyzer.model.spans import Span
from analyzer.policy import keys, meta_findings

_NOTICE = timedelta(weeks=2)


class Use(NamedTuple):
    """One target of an exception or, with no `rule`, of intended access, wherever and however that is written."""

    rule: str | None
    source: str | None
    target: str

    @staticmethod
    def of(decision: Suppression | Intended, target: str) -> Use:
        return Use(decision.rule if isinstance(decision, Suppression) else None, decision.source, target)


def _names(node: Node) -> tuple[str, ...]:
    return (*node.names, node.id)


def describe(suppression: Suppression) -> str:
    source = f" from `{suppression.source}`" if suppression.source else ""
    return f"the exception for `{suppression.rule}`{source} to {meta_findings.listed(suppression.targets)}"


class Waivers:
    """An exception holds through the day on which it expires."""

    def __init__(self, suppressions: Iterable[Suppression], intended: Iterable[Intended], today: date) -> None:
        self._all, self._intended, self._today = list(suppressions), list(intended), today
        self._by_target: defaultdict[str, list[Suppression | Intended]] = defaultdict(list)
        for suppression in self._all:
            for target in suppression.targets if suppression.expires >= today else ():
                self._by_target[target].append(suppression)
        for each in self._intended:
            self._by_target[each.target].append(each)
        self._used: set[tuple[Suppression | Intended, str]] = set()

    def __bool__(self) -> bool:
        return bool(self._by_target)

    def concern(self, target: Node) -> bool:
        return any(name in self._by_target for name in _names(target))

    def cover(self, exposed: Exposed) -> bool:
        covering = self._covering(exposed)
        self._used.update(covering)
        return bool(covering)

    def uses(self, exposed: Exposed) -> set[Use]:
        """What covers a path."""
        return {Use.of(decision, name) for decision, name in self._covering(exposed)}

    def drop_ambiguous(self, nodes: Iterable[Node], paths: Callable[[], Iterable[Exposed]]) -> list[tuple[str, Span]]:
        """A name that would cover several things covers none, as one may have been added later. Returns why."""
        written = {*self._by_target, *(each.source for same in self._by_target.values() for each in same)}
        named = {(name, node.id) for node in nodes for name in node.names if name in written}
        if len(named) == len(dict(named)):
            return []
        covered: defaultdict[tuple[Suppression | Intended, str, Kind], set[str]] = defaultdict(set)
        sources: defaultdict[Suppression | Intended, set[str]] = defaultdict(set)
        for exposed in paths():
            for decision, name in self._covering(exposed):
                covered[decision, name, exposed.target.kind].add(exposed.target.id)
                sources[decision].add(exposed.sandbox.id)
        dropped = []
        for (decision, name, _), targets in covered.items():
            if len(targets) > 1:
                why = _ambiguity(name, "targets", targets)
            elif decision.source and len(sources[decision]) > 1:
                why = _ambiguity(decision.source, "sandboxes", sources[decision])
            else:
                continue
            if decision in self._by_target[name]:
                self._by_target[name].remove(decision)
                self._used.add((decision, name))
                dropped.append((why, decision.span))
        return dropped

    def _covering(self, exposed: Exposed) -> list[tuple[Suppression | Intended, str]]:
        named = ((each, name) for name in _names(exposed.target) for each in self._by_target.get(name, ()))
        return [(each, name) for each, name in named if _covers(each, exposed)]

    def expired(self) -> Iterator[Finding]:
        for suppression in self._all:
            if suppression.expires < self._today:
                message = f"{describe(suppression)} expired on {suppression.expires}"
                yield meta_findings.finding(
                    "expired-exception", keys.of_exception(suppression), message, suppression.span
                )

    def expiring(self) -> Iterator[tuple[str, Span]]:
        for suppression in self._all:
            if timedelta() <= suppression.expires - self._today <= _NOTICE:
                yield (
                    f"{describe(suppression)} ends after {suppression.expires}; close the path or renew it",
                    suppression.span,
                )

    def unused(self) -> Iterator[Finding]:
        for suppression in self._all:
            idle = [target for target in suppression.targets if (suppression, target) not in self._used]
            if idle and suppression.expires >= self._today:
                message = f"{describe(suppression)} covers no path to {meta_findings.listed(idle)}"
                yield meta_findings.finding(
                    "unused-exception", keys.of_exception(suppression), message, suppression.span
                )
        for each in self._intended:
            if (each, each.target) not in self._used:
                message = f"the intended access from `{each.source}` to `{each.target}` covers no finding"
                yield meta_findings.finding("unused-exception", keys.of_unused(each), message, each.span)


def _ambiguity(name: str, what: str, ids: set[str]) -> str:
    advice = f"give the ids of those that are meant: {meta_findings.listed(sorted(ids))}"
    return f"`{name}` names several {what}, so it covers none; {advice}"


def _covers(decision: Suppression | Intended, exposed: Exposed) -> bool:
    if isinstance(decision, Intended):
        return decision.source in _names(exposed.sandbox) and exposed.gain.access <= decision.access
    if decision.rule != exposed.rule:
        return False
    if decision.source is not None:
        return decision.source in _names(exposed.sandbox)
    cause = exposed.cause.span
    places = (cause, *(link.span for link in cause.chain))
    return any((each.file, each.line) == (decision.span.file, decision.span.end_line) for each in places)
