"""Which of the things in a store, such as the objects of a bucket, a policy allows an action on."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from analyzer.model.parts import WHOLE, Parts
from analyzer.model.structs import replace
from analyzer.model.values import SymbolicString
from analyzer.platforms.aws.iam import arns
from analyzer.platforms.aws.iam.answers import Answer
from analyzer.platforms.aws.iam.evaluator import Decision, Grant
from analyzer.platforms.aws.iam.policies import Policy
from analyzer.platforms.aws.iam.requests import Target
from analyzer.platforms.cloud.lookup import shown


class Prefixes:
    """Decides a request on an open-ended target once for each way in which the `patterns` of statements end."""

    def __init__(self, target: Target, patterns: list[SymbolicString], decide: Callable[[Target], Decision]) -> None:
        endings = dict.fromkeys(
            [SymbolicString.of("*"), *(arns.ending(target.spellings[0], pattern) for pattern in patterns)]
        )
        self._decisions: dict[str, Decision] = {}
        if len(endings) > 1:
            for ending in endings:
                spellings = tuple(SymbolicString.of(start, arns.example(ending)) for start in target.spellings)
                self._decisions[shown(ending)] = decide(replace(target, spellings=spellings, open_ended=False))

    def split(self, grant: Grant) -> Iterator[tuple[Grant, Parts]]:
        """A grant with the parts that its policy allows, and another if the policy possibly allows more."""
        answers = {ending: _answer_of(grant.policy, decision) for ending, decision in self._decisions.items()}
        possible = Parts.of({ending: answer.possible for ending, answer in answers.items()})
        unsure = [answer for answer in answers.values() if answer.possible and not answer.certain]
        if grant.answer.certain and unsure:
            yield grant, Parts.of({ending: answer.certain for ending, answer in answers.items()})
            yield grant.provided(unsure[0]), possible
        else:
            yield grant, possible


def _answer_of(policy: Policy, decision: Decision) -> Answer:
    return Answer.any(grant.answer for grant in decision.grants if grant.policy.key == policy.key)


def split(decision: Decision, prefixes: Prefixes | None) -> list[tuple[Grant, Parts]]:
    """The grants of a decision, each with the parts that it is for."""
    if prefixes is None:
        return [(grant, WHOLE) for grant in decision.grants]
    return [limited for grant in decision.grants for limited in prefixes.split(grant)]
