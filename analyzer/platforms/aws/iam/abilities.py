"""Questions that several escalations put to the evaluator."""

from __future__ import annotations

from collections import defaultdict

from analyzer.model.assumptions import assume
from analyzer.model.structs import replace
from analyzer.model.values import SymbolicString
from analyzer.platforms.aws.iam.answers import Answer
from analyzer.platforms.aws.iam.arns import ANY
from analyzer.platforms.aws.iam.conditions import Key
from analyzer.platforms.aws.iam.evaluator import Decision, Evaluator, mentions
from analyzer.platforms.aws.iam.policies import service_of
from analyzer.platforms.aws.iam.requests import RETAGGED, Keys, Principal, Target
from analyzer.platforms.aws.iam.tables import Actions, Steps, actions_in


def might(caller: Principal, steps: Steps) -> bool:
    """A quick test: whether the caller's policies speak of every step."""
    return all(mentions(caller.policies, *step) for step in steps)


def take_steps(
    evaluator: Evaluator, caller: Principal, steps: Steps, target: Target, keys: Keys | None = None
) -> Decision:
    """The grants of the first step, provided that all are allowed on one and the same resource."""
    decision = Decision()
    for spellings in evaluator.choices(caller, actions_in(steps), target):
        chosen = replace(target, spellings=spellings, open_ended=False)
        first = evaluator.decide_any(caller, steps[0], chosen, keys)
        if first.grants:
            decision |= first.provided(
                Answer.all(evaluator.decide_any(caller, step, chosen, keys).answer for step in steps[1:])
            )
    return decision


def make(
    evaluator: Evaluator, caller: Principal, steps: Steps, on: str = "", apart: bool = False, keys: Keys | None = None
) -> Decision:
    """Whether the caller may take the steps on resources that it names itself.

    The steps of one service share a resource, unless they are `apart`. `on` starts that of the first step's service.
    """
    if not might(caller, steps):
        return Decision()
    groups: defaultdict[tuple[str, int], Steps] = defaultdict(tuple)
    for position, step in enumerate(steps):
        groups[_only_service(step), position if apart else 0] += (step,)
    first, *rest = (
        _make(evaluator, caller, group, service, on=on if position == 0 else "", keys=keys)
        for position, ((service, _), group) in enumerate(groups.items())
    )
    return first.provided(Answer.all(decision.answer for decision in rest))


def _make(evaluator: Evaluator, caller: Principal, steps: Steps, service: str, on: str, keys: Keys | None) -> Decision:
    if not service:  # alternatives of several services
        first, *rest = (
            Decision.of(grant for action in step for grant in make(evaluator, caller, ((action,),), keys=keys).grants)
            for step in steps
        )
        return first.provided(Answer.all(decision.answer for decision in rest))
    account = caller.account
    start = SymbolicString.of(
        "arn:", account.partition, f":{service}:", "" if service == "iam" else ANY, ":", account.id, f":{on}"
    )
    # What the caller makes has the tags that it chooses.
    return take_steps(
        evaluator, caller, steps, Target(start, account.id, open_ended=True), {**(keys or {}), RETAGGED: Key.CHOSEN}
    )


def may_pass(evaluator: Evaluator, caller: Principal, role: Principal, service: str) -> Decision:
    """Whether the caller may hand a role of its own account to a service, which the role must trust."""
    name = SymbolicString.of(f"{service}.amazonaws.com")
    keys: Keys = {
        SymbolicString.of("iam:PassedToService"): (name,),
        SymbolicString.of("iam:AssociatedResourceArn"): Key.CHOSEN,
    }
    decision = evaluator.decide(caller, "iam:PassRole", role.as_target(), keys)
    return decision.provided(trusts_service(evaluator, role, name)) if decision.grants else decision


def trusts_service(evaluator: Evaluator, role: Principal, name: SymbolicString) -> Answer:
    if role.trust is None:
        return Answer.given(assume(f"{role.node} trusts `{name}`"))
    keys: Keys = {
        SymbolicString.of("aws:SourceAccount"): (role.account.id,),
        SymbolicString.of("aws:SourceArn"): Key.CHOSEN,
        SymbolicString.of("aws:PrincipalIsAWSService"): (SymbolicString.of("true"),),
    }
    return evaluator.trusts(role, "service", name, "sts:AssumeRole", keys).answer


def _only_service(step: Actions) -> str:
    """The service of all the actions of a step, or "" if they are of several."""
    services = set(map(service_of, step))
    return services.pop() if len(services) == 1 else ""
