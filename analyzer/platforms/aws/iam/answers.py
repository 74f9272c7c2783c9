"""Yes, no or maybe, where a maybe says in words what must be assumed."""

from __future__ import annotations

from collections.abc import Iterable

from msgspec import Struct

from analyzer.model.assumptions import Assumption, all_of, assume
from analyzer.model.values import Tristate


class Answer(Struct, frozen=True):
    """A truth value, with the assumption that makes a maybe a yes."""

    truth: Tristate
    assumption: Assumption | None = None

    @staticmethod
    def of(truth: Tristate, words: str) -> Answer:
        if truth is Tristate.MAYBE:
            return Answer(truth, assume(words))
        return YES if truth is Tristate.YES else NO

    @staticmethod
    def given(assumption: Assumption | None) -> Answer:
        return Answer(Tristate.MAYBE, assumption) if assumption else YES

    @staticmethod
    def any(answers: Iterable[Answer]) -> Answer:
        result = NO
        for answer in answers:
            if answer.certain:
                return answer
            result |= answer
        return result

    @staticmethod
    def all(answers: Iterable[Answer]) -> Answer:
        result = YES
        for answer in answers:
            if not answer.possible:
                return NO
            result &= answer
        return result

    @property
    def certain(self) -> bool:
        return self.truth is Tristate.YES

    @property
    def possible(self) -> bool:
        return self.truth is not Tristate.NO

    def __and__(self, other: Answer) -> Answer:
        return Answer.given(all_of(self.assumption, other.assumption)) if self.possible and other.possible else NO

    def __or__(self, other: Answer) -> Answer:
        return other if other.truth.value > self.truth.value else self


YES = Answer(Tristate.YES)
NO = Answer(Tristate.NO)
