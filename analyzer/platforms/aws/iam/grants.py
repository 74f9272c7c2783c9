"""Turns the evaluator's decisions into edges, each with its cause and its fix."""

from __future__ import annotations

from collections.abc import Iterator

from analyzer.model import patterns
from analyzer.model.edges import AS_ADMIN, NO_TRAITS, Access, Cause, Edge, Mechanism, Need
from analyzer.model.nodes import Node
from analyzer.model.values import SymbolicString
from analyzer.platforms.aws.iam import arns
from analyzer.platforms.aws.iam.evaluator import Decision, Grant
from analyzer.platforms.aws.iam.prefixes import Prefixes, split
from analyzer.platforms.aws.iam.requests import Principal


def edges(
    caller: Principal,
    decision: Decision,
    target: Node,
    access: Access,
    why: str,
    needs: tuple[Need, ...] = (),
    prefixes: Prefixes | None = None,
) -> Iterator[Edge]:
    """One edge for each policy that allows a request. In `why`, `{action}` stands for the allowed action."""
    for grant, parts in split(decision, prefixes):
        yield Edge(
            source=caller.node,
            requires=Access.CONTROL,
            target=target,
            grants=access,
            via=Mechanism.IDENTITY,
            why=why.replace("{action}", grant.action, 1),
            span=grant.statement.span,
            cause=_cause(grant),
            assumes=grant.answer.assumption,
            needs=needs,
            traits=AS_ADMIN if caller.kind == "admin" else NO_TRAITS,
            parts=parts,
        )


def _cause(grant: Grant) -> Cause:
    """The cause of a grant. It cannot be removed if it names principals, and so may serve others, or is not here."""
    statement = grant.statement
    cause = Cause(grant.policy.key, grant.policy.summary, statement.span, _advice(grant))
    return (
        cause if statement.opaque or statement.principals or grant.policy.aws_managed else cause.removable(in_item=True)
    )


def _advice(grant: Grant) -> str:
    statement = grant.statement
    if statement.opaque:
        return "declare this policy in these files, or detach it"
    if grant.policy.aws_managed:
        return "replace this managed policy with one that names the resources that the sandbox needs"
    if statement.principals:
        return "narrow this statement's principals or conditions so that they leave out the sandbox's identity"
    if statement.actions.negated:
        return "replace `NotAction` with the actions that the sandbox needs"
    if not grant.pattern or _has_open_name(grant.pattern):
        return "replace the wildcard in this statement's resources with those that the sandbox needs"
    return "remove this resource from the statement, or give the sandbox a role of its own without it"


def _has_open_name(pattern: SymbolicString) -> bool:
    """Whether a wildcard stands in the name. A bucket's objects are written `NAME/*`, and that star is no fault."""
    arn = arns.parse(pattern)
    if not arn:
        return patterns.has_wildcard(pattern) and not arns.is_opaque(pattern)
    return patterns.has_wildcard(arn.resource if arn.account.pieces else arns.split(arn.resource, "/", 1)[0])
