"""Why the roles of an identity in Google Cloud or Azure fall short of something, for explanations."""

from __future__ import annotations

from collections.abc import Iterator

from analyzer.model.blockers import Aspect, Blocker
from analyzer.model.nodes import Node
from analyzer.model.values import Tristate
from analyzer.platforms.cloud.roles.directory import Directory
from analyzer.platforms.cloud.roles.evaluator import Evaluator
from analyzer.platforms.cloud.roles.model import Assignment, Denial, Identity, Request, are_alternatives


def between(directory: Directory, source: Node, target: Node | None) -> Iterator[Blocker]:
    identity = directory.identities.get(source)
    if identity is None:
        return
    evaluator = Evaluator(directory)
    held = [each for each in evaluator.assignments(identity) if not each.by_granting]
    denials = [
        each
        for each in directory.denials
        if each.binds(identity) is Tristate.YES and not are_alternatives(each.root, identity.root)
    ]
    scopes = [scope for scope in directory.scopes if target in scope.nodes]
    if not held and source.span and (scopes or target is None):
        yield Blocker(Aspect.IDENTITY, f"nothing in these files gives {source} a role", source.span)
    if target is None:
        yield from (Blocker(Aspect.IDENTITY, f"{each.name} binds {source}", each.span) for each in denials)
    for scope in scopes:
        wanted = [each for way in directory.row(scope).get("ways", ()) for each in way["any"]]
        near = [each for each in denials if scope in evaluator.below(each.scope)]
        for assignment in held:
            requests = [Request(each, scope) for each in wanted if assignment.role.has(each, scope) is not Tristate.NO]
            if scope in evaluator.below(assignment.scope):
                yield from _withheld(identity, assignment, requests, near, f"{target}")
            else:
                why = f"its role `{assignment.role.name}` is granted on a scope that does not hold {target}"
                yield Blocker(Aspect.IDENTITY, why, assignment.cause.span)


def _withheld(
    identity: Identity, assignment: Assignment, requests: list[Request], denials: list[Denial], target: str
) -> Iterator[Blocker]:
    role, span, condition = f"its role `{assignment.role.name}`", assignment.cause.span, assignment.condition
    denied = [(denial, each) for denial in denials for each in requests if denial.covers(each) is Tristate.YES]
    if condition and requests and all(condition.holds(each) is Tristate.NO for each in requests):
        yield Blocker(Aspect.IDENTITY, f"the condition on {role} does not hold for {target}", span)
    elif denied:
        for denial, request in denied:
            yield Blocker(Aspect.IDENTITY, f"{denial.name} denies {request.permission}", denial.span)
    elif requests and identity.limit and all(identity.limit.has(each.permission) is Tristate.NO for each in requests):
        yield Blocker(Aspect.IDENTITY, f"the machine's access scopes keep {role} from {target}", span)
    else:
        yield Blocker(Aspect.IDENTITY, f"{role} gives no access to {target}", span)
