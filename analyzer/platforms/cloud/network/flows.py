"""The ports that a filter lets through, surely or possibly, and how filters combine."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from msgspec import Struct

from analyzer.model.assumptions import Assumption, all_of, if_maybe
from analyzer.model.ports import ALL_PORTS, NO_PORTS, Ports
from analyzer.model.spans import Span
from analyzer.model.values import Tristate


class Hop(NamedTuple):
    """One line that a connection owes to. `why` is its sentence, and `advice` the change that would stop it there."""

    why: str
    span: Span
    advice: str = ""


class Passage(NamedTuple):
    """Ports that get through by the same lines, under the same assumption."""

    ports: Ports
    hops: tuple[Hop, ...] = ()
    assumption: Assumption | None = None


class Flow(Struct, frozen=True):
    """Passages with no port in common, the sure ones first. `&` is one filter after another, and `|` is either."""

    passages: tuple[Passage, ...] = ()

    @staticmethod
    def of(passages: Iterable[Passage]) -> Flow:
        kept, taken = [], NO_PORTS
        for passage in sorted(passages, key=lambda passage: passage.assumption is not None):
            if fresh := passage.ports - taken if taken else passage.ports:
                kept.append(passage._replace(ports=fresh))
                taken |= fresh
        return Flow(tuple(kept))

    @staticmethod
    def any(flows: Iterable[Flow]) -> Flow:
        return Flow.of(passage for flow in flows for passage in flow.passages)

    @staticmethod
    def through(*hops: Hop, ports: Ports = ALL_PORTS, assumption: Assumption | None = None) -> Flow:
        return Flow.of([Passage(ports, hops, assumption)])

    @staticmethod
    def when(truth: Tristate, words: str) -> Flow:
        return CLOSED if truth is Tristate.NO else OPEN.assuming(if_maybe(truth, words))

    def assuming(self, assumption: Assumption | None) -> Flow:
        if not assumption:
            return self
        return Flow(
            tuple(passage._replace(assumption=all_of(passage.assumption, assumption)) for passage in self.passages)
        )

    def allows(self, ports: Ports = ALL_PORTS) -> Tristate:
        """Whether any of these ports gets through."""
        return Tristate.any(
            Tristate.MAYBE if passage.assumption else Tristate.YES for passage in self.passages if passage.ports & ports
        )

    def __and__(self, other: Flow) -> Flow:
        return Flow.of(
            Passage(first.ports & second.ports, first.hops + second.hops, all_of(first.assumption, second.assumption))
            for first in self.passages
            for second in other.passages
        )

    def __or__(self, other: Flow) -> Flow:
        return Flow.of(self.passages + other.passages)

    def __bool__(self) -> bool:
        return bool(self.passages)


OPEN = Flow((Passage(ALL_PORTS),))
CLOSED = Flow()


def first_match(rules: Iterable[tuple[bool, Passage]]) -> Flow:
    """What gets through rules that allow or deny, of which the first that fits decides. By default nothing does."""
    found: list[Passage] = []
    undecided = OPEN
    for allows, rule in rules:
        if allows:
            found += (undecided & Flow((rule,))).passages
        rest = undecided & Flow.through(ports=~rule.ports)
        if rule.assumption and not allows:
            undecided = rest | undecided.assuming(rule.assumption.negated())
        elif not rule.assumption:
            undecided = rest
    return Flow.of(found)
