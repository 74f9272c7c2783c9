"""Grants on the ARN of an opaque node, for the services whose data is not modelled."""

from __future__ import annotations

from collections.abc import Iterator

from analyzer.model.assumptions import assume
from analyzer.model.edges import Access, Edge
from analyzer.platforms.aws.iam import grants
from analyzer.platforms.aws.iam.answers import Answer
from analyzer.platforms.aws.iam.directory import Directory
from analyzer.platforms.aws.iam.evaluator import Evaluator
from analyzer.platforms.aws.iam.policies import Statement
from analyzer.platforms.aws.iam.requests import Principal, Tags, Target
from analyzer.platforms.aws.iam.tables import IamTable
from analyzer.platforms.cloud.opaque.table import OpaqueTable


def edges(caller: Principal, directory: Directory, evaluator: Evaluator) -> Iterator[Edge]:
    index, root = directory.resource_index.opaque, directory.root_of(caller)
    if not index.all:
        return
    statements = (statement for policy in caller.policies for statement in policy.statements)
    for statement in statements:
        if not statement.allows or statement.opaque or statement.resources.negated:
            continue
        for entry in statement.resources.entries:
            if thing := index.behind(root, entry.text):
                target = Target(entry.text, caller.account.id, tags=Tags(partial=True), policies=None)
                holds = Answer.given(assume(f"{thing.node}, which is not read, holds data that this opens"))
                for access, actions in _actions(statement, directory).items():
                    decision = evaluator.decide_any(caller, actions, target).provided(holds)
                    yield from grants.edges(
                        caller, decision, thing.node, access, f"which may {{action}} on {thing.node}"
                    )


def _actions(statement: Statement, directory: Directory) -> dict[Access, list[str]]:
    """A statement's actions by what they seem to give. Those of a modelled service lead to a store of their own."""
    table, types = directory.catalog.read(OpaqueTable), directory.resource_index.types
    modelled = {"iam", "sts", *(types[row.types[0]].service for row in directory.catalog.read(IamTable).data)}
    by_access: dict[Access, list[str]] = {}
    for entry in () if statement.actions.negated else statement.actions.entries:
        action = entry.text.literal
        if action and action.partition(":")[0].lower() not in modelled and not table.listing.search(action):
            by_access.setdefault(Access.READ if table.reading.search(action) else Access.WRITE, []).append(action)
    return by_access
