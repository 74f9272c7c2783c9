"""Why the roles of an identity in Google Cloud or Azure fall short of something, for explanations."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from analyzer.model.blockers import Aspect, Blocker
from analyzer.model.nodes import Node
from analyzer.model.values import Tristate
from analyzer.platforms.cloud.roles.directory import Directory
from analyzer.platforms.cloud.roles.evaluator import Evaluator
from analyzer.platforms.cloud.roles.model import Assignment, Denial, Identity, Request, Scope, are_alternatives


def between(directory: Directory, source: Node, target: Node | None) -> Iterator[Blocker]:
    """What keeps an identity from a target, or with no target, what limits it in general."""
    identity = directory.identities.get(source)
    scopes = [scope for scope in directory.scopes if target in scope.nodes]
    if identity is None or (target and not scopes):
        return
    evaluator = Evaluator(directory)
    if source.span and not _given(evaluator, identity):
        yield Blocker(Aspect.IDENTITY, f"nothing in these files gives {source} a role", source.span)
    if target is None:
        for denial in _binding(directory, identity):
            yield Blocker(Aspect.IDENTITY, f"{denial.name} binds {source}", denial.span)
    for scope in scopes:
        yield from _on_scope(directory, evaluator, identity, scope, f"{target}")


def _on_scope(
    directory: Directory, evaluator: Evaluator, identity: Identity, scope: Scope, target: str
) -> Iterator[Blocker]:
    """Why each role of an identity falls short of one scope."""
    denials = [denial for denial in _binding(directory, identity) if scope in evaluator.below(denial.scope)]
    for assignment in _given(evaluator, identity):
        if scope in evaluator.below(assignment.scope):
            yield from _withheld(identity, assignment, _requests(directory, assignment, scope), denials, target)
        else:
            why = f"its role `{assignment.role.name}` is granted on a scope that does not hold {target}"
            yield Blocker(Aspect.IDENTITY, why, assignment.cause.span)


def _given(evaluator: Evaluator, identity: Identity) -> list[Assignment]:
    return [assignment for assignment in evaluator.assignments(identity) if not assignment.by_granting]


def _binding(directory: Directory, identity: Identity) -> list[Denial]:
    return [
        denial
        for denial in directory.denials
        if denial.binds(identity) is Tristate.YES and not are_alternatives(denial.root, identity.root)
    ]


def _requests(directory: Directory, assignment: Assignment, scope: Scope) -> list[Request]:
    """The requests that would give access to a scope, and that the role may allow."""
    wanted = (permission for way in directory.row(scope).ways for permission in way.permissions)
    return [Request(permission, scope) for permission in assignment.role.may_have(wanted, scope)]


def _withheld(
    identity: Identity, assignment: Assignment, requests: list[Request], denials: list[Denial], target: str
) -> Iterator[Blocker]:
    role, span, condition = f"its role `{assignment.role.name}`", assignment.cause.span, assignment.condition
    limit = identity.limit
    denied = [(denial, request) for denial in denials for request in requests if denial.covers(request) is Tristate.YES]
    if condition and _refuses_all(condition.holds, requests):
        yield Blocker(Aspect.IDENTITY, f"the condition on {role} does not hold for {target}", span)
    elif denied:
        for denial, request in denied:
            yield Blocker(Aspect.IDENTITY, f"{denial.name} denies {request.permission}", denial.span)
    elif limit and _refuses_all(lambda request: limit.has(request.permission), requests):
        yield Blocker(Aspect.IDENTITY, f"the machine's access scopes keep {role} from {target}", span)
    else:
        yield Blocker(Aspect.IDENTITY, f"{role} gives no access to {target}", span)


def _refuses_all(allows: Callable[[Request], Tristate], requests: list[Request]) -> bool:
    return bool(requests) and Tristate.any(map(allows, requests)) is Tristate.NO
