"""The roles that trust the tokens of a CI service, and for which repositories."""

from __future__ import annotations

from collections.abc import Iterator

from analyzer.catalog import Catalog
from analyzer.model.assumptions import Assumption, all_of
from analyzer.model.facts.terraform import Root
from analyzer.model.inventory import Inventory
from analyzer.model.structs import replace
from analyzer.model.supply import WIDE_SUBJECT, Federation
from analyzer.platforms.aws.iam.build import Iam
from analyzer.platforms.aws.iam.policies import Condition, Entry, Statement
from analyzer.platforms.aws.iam.requests import Principal
from analyzer.platforms.cloud import federation, references

_WEB_IDENTITY = "sts:AssumeRoleWithWebIdentity"


def connect(iam: Iam, inventory: Inventory, catalog: Catalog) -> None:
    for role in iam.directory.of_kind("role"):
        root = iam.directory.root_of(role)
        for policy in role.trust or ():
            for statement, answer in policy.covering(_WEB_IDENTITY):
                if statement.allows:
                    inventory.supply.federations += _federations(root, role, statement, answer.assumption, catalog)


def _federations(
    root: Root, role: Principal, statement: Statement, assumption: Assumption | None, catalog: Catalog
) -> Iterator[Federation]:
    for entry in statement.named_principals:
        if entry.kind != "federated":
            continue
        if provider := federation.forge_of(_issuer_hints(root, entry, statement), catalog):
            trust = Federation(role.node, provider, "", statement.span, all_of(assumption, entry.assumption))
            sure = _repositories(statement, or_unknown=False)
            yield from (replace(trust, repositories=pattern) for pattern in sure)
            trust = replace(trust, assumption=all_of(trust.assumption, WIDE_SUBJECT), unknown_subject=True)
            possible = _repositories(statement, or_unknown=True)
            yield from (replace(trust, repositories=pattern) for pattern in possible if pattern not in sure)


def _issuer_hints(root: Root, principal: Entry, statement: Statement) -> str:
    """The texts that may name the issuer: the principal, the arguments of its provider, and the condition keys."""
    given = (text for provider in root.referenced(principal.text) for text in references.strings(provider.arguments))
    return " ".join([str(principal.text), *given, *(str(condition.key) for condition in statement.conditions)])


def _repositories(statement: Statement, or_unknown: bool) -> list[str]:
    """Patterns for the repositories that a statement trusts in more than one branch."""
    tests = list(filter(_narrows_jobs, statement.conditions))
    subjects = [test for test in tests if str(test.key).lower().endswith(":sub")]
    if not subjects:
        return ["${owner}/*" if tests else "*"]
    allowed = [_widely_allowed(condition, or_unknown) for condition in subjects]
    # Every condition must hold, so one that allows only single branches is enough, and otherwise the narrowest counts.
    return max(allowed, key=lambda patterns: min(map(len, patterns))) if all(allowed) else []


def _narrows_jobs(condition: Condition) -> bool:
    return not str(condition.key).lower().endswith(":aud") and "not" not in (condition.operator or "").lower()


def _widely_allowed(condition: Condition, or_unknown: bool) -> list[str]:
    # Only the `Like` operators read a star as a wildcard.
    has_wildcards = "like" in (condition.operator or "").lower()
    subjects = [str(entry.text) for entry in condition.values if has_wildcards or "*" not in str(entry.text)]
    patterns = list(map(federation.wide, subjects))
    if or_unknown:
        patterns += [federation.perhaps_wide(subject, has_wildcards) for subject in subjects]
    return list(filter(None, patterns))
