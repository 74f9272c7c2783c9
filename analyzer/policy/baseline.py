"""A record of every gain that rules match, by which paths are known again in another commit or in a baseline file."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from enum import StrEnum
from typing import Any, NamedTuple

from analyzer.engine.matches import Exposed, Exposure, Gain, Matcher, Ranking
from analyzer.model.diagnostics import UsageError
from analyzer.model.edges import Access
from analyzer.model.findings import Severity
from analyzer.model.nodes import Node
from analyzer.model.parts import WHOLE, Parts
from analyzer.model.ports import ALL_PORTS, NO_PORTS, Ports
from analyzer.model.structs import replace
from analyzer.policy.environments import Environments, Placements

VERSION = 2


class Novelty(StrEnum):
    """How a path goes beyond an earlier state."""

    PATH = "new path"
    TARGET = "new target"
    STRONGER = "stronger access"
    WIDER = "wider access"


class Key(NamedTuple):
    """What a finding's fingerprint is made of."""

    rule: str
    sandbox: str
    cause: str

    @staticmethod
    def of(exposed: Exposed) -> Key:
        return Key(exposed.rule, exposed.sandbox.id, exposed.cause.key)

    @staticmethod
    def behind(exposure: Exposure) -> Key:
        return Key(exposure.rule.info.id, exposure.sandbox.id, exposure.cause.key)


class Unvisited:
    """Paths that a scan passes over in bulk: shared exposures, but for the targets that it asks about."""

    def __init__(self) -> None:
        self._exposures: dict[Key, dict[tuple[Ranking, frozenset[str]], Exposure]] = {}

    def add(self, exposure: Exposure, asked: frozenset[str]) -> None:
        rest = replace(exposure, apart=exposure.apart | asked)
        self._exposures.setdefault(Key.behind(exposure), {})[rest.ranking, rest.apart] = rest

    def of(self, key: Key) -> list[Exposure]:
        return list(self._exposures.get(key, {}).values())

    def has(self, key: Key, target: str) -> bool:
        return any(target in ranking.targets and target not in apart for ranking, apart in self._exposures.get(key, ()))

    def count_with(self, others: Iterable[tuple[Key, str]], matcher: Matcher) -> int:
        """How many pairs of a key and a target there are, here or among some distinct `others`."""
        here = sum(matcher.count(self.of(key)) for key in self._exposures)
        return here + sum(not self.has(key, target) for key, target in others)


class Entry(NamedTuple):
    """A baseline of version 1 has no `environments`, and then an entry holds in all of them."""

    gain: Gain
    environments: Environments | None

    def holds_in(self, environments: Environments | None) -> bool:
        return self.environments is None or (environments is not None and environments.is_within(self.environments))


class Baseline:
    """A target has several gains where none has all of another: a certain read, say, and a possible write."""

    def __init__(self, file: str = "", version: int = VERSION) -> None:
        self.file, self.version = file, version
        self._entries: dict[tuple[Key, str], set[Entry]] = {}
        self._recorded: dict[tuple[Key, str], list[tuple[Gain, Node, Node]]] = {}
        self._placements = Placements()

    def add(self, key: Key, target: str, entry: Entry) -> None:
        self._entries.setdefault((key, target), set()).add(entry)

    def record(self, exposed: Exposed) -> bool:
        """Notes a path for `has` and `to_json` and, as a filter, drops it."""
        paths = self._recorded.setdefault((Key.of(exposed), exposed.target.id), [])
        paths.append((exposed.gain, exposed.sandbox, exposed.target))
        return False

    def has(self, key: Key, target: str) -> bool:
        return (key, target) in self._recorded

    def covers(self, exposed: Exposed, follows_moves: bool) -> bool:
        """Whether the entries have all of a path's gain, for each deployment that the path is in."""
        entries = self._entries.get((Key.of(exposed), exposed.target.id), set())
        if not exposed.gain.is_within(each.gain for each in entries):
            return False
        here = self._placements.of(exposed.sandbox, exposed.target)
        lacking = {name for each in entries if each.environments for name in each.environments.alternatives}
        return all(
            exposed.gain.is_within(
                gain for gain, accepted in entries if not accepted or here.admitted_by(accepted, name, follows_moves)
            )
            for name in here.environments.declare | (here.together & lacking)
        )

    def beyond(self, other: Baseline) -> Iterator[str]:
        """The targets of the entries that accept more than those of another baseline do."""
        for (key, target), entries in self._entries.items():
            known = other._entries.get((key, target), set())
            for gain, environments in entries:
                if not gain.is_within(each.gain for each in known if each.holds_in(environments)):
                    yield target

    def to_json(self) -> str:
        """One path a line, sorted, so that a change to the file reads well in a review."""
        rows = [json.dumps(_row(key, target, entry)) for key, target, entry in self._merged()]
        lines = ",\n".join(f"    {row}" for row in sorted(rows))
        lines = lines.replace("##", r"\u0023\u0023")  # a CI runner obeys `##[` in a name that is printed
        return f'{{\n  "version": {VERSION},\n  "paths": [\n{lines}\n  ]\n}}\n'.replace("[\n\n  ]", "[]")

    def _merged(self) -> Iterator[tuple[Key, str, Entry]]:
        """One entry for each gain that was recorded, with all the environments that have it."""
        for (key, target), paths in self._recorded.items():
            by_gain: dict[Gain, Environments] = {}
            for gain, start, end in paths:
                environments = self._placements.of(start, end).environments
                by_gain[gain] = by_gain.get(gain, environments) | environments
            yield from ((key, target, Entry(*each)) for each in by_gain.items())

    @staticmethod
    def from_json(text: str, file: str) -> Baseline:
        try:
            document = json.loads(text)
            if document["version"] not in (1, VERSION):
                raise UsageError(f"{file}:1: this release reads baselines of versions 1 and {VERSION} only")
            ledger = Baseline(file, document["version"])
            for row in document["paths"]:
                key = Key(*(str(row[name]) for name in Key._fields))
                ledger.add(key, str(row["target"]), _entry(row, ledger.version))
        except json.JSONDecodeError as error:
            raise UsageError(f"{file}:{error.lineno}: the baseline is not valid JSON: {error.msg}") from None
        except (KeyError, TypeError, ValueError, RecursionError, MemoryError):
            raise UsageError(f"{file}:1: this is not a baseline; write one with `sandpath baseline`") from None
        return ledger


def _row(key: Key, target: str, entry: Entry) -> dict[str, object]:
    gain, environments = entry
    row: dict[str, object] = {**key._asdict(), "target": target}
    row |= {"access": str(gain.access), "certain": gain.certain, "severity": str(gain.severity)}
    if gain.ports:
        row["ports"] = gain.ports.names()
    if gain.parts != WHOLE:
        row |= {"parts": gain.parts.only, "not_parts": gain.parts.without}
    if environments:
        row |= {"in": sorted(environments.declare), "not_in": sorted(environments.alternatives)}
    return row


def _entry(row: Any, version: int) -> Entry:
    gain = Gain(Severity[str(row["severity"]).upper()], Access[str(row["access"]).upper()], row["certain"] is True)
    if version == 1:
        return Entry(gain, None)
    parts = Parts(_strings(row["parts"]), _strings(row["not_parts"])) if "parts" in row else WHOLE
    ports = _ports(_strings(row["ports"])) if gain.access is Access.REACH else NO_PORTS
    environments = Environments(frozenset(_strings(row["in"])), frozenset(_strings(row["not_in"])))
    return Entry(gain._replace(ports=ports, parts=parts), environments)


def _strings(value: object) -> tuple[str, ...]:
    if not isinstance(value, list) or not all(isinstance(each, str) for each in value):
        raise TypeError
    return tuple(value)


def _ports(names: tuple[str, ...]) -> Ports:
    """The inverse of `Ports.names`."""
    if names == ("all",):
        return ALL_PORTS
    ranges = []
    for name in names:
        protocol, numbers = name.split("/")
        first, _, last = numbers.partition("-")
        ranges.append((protocol, int(first), int(last or first)))
    return Ports.of(ranges)
