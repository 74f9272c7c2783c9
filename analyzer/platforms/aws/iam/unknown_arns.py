"""Grants on an ARN that is not known.

To take each for a wildcard would give a possible path to every resource of its service. So one is a blind spot where
it would have led to a declared resource, had it been a wildcard.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from analyzer.model.diagnostics import BlindSpot, Code
from analyzer.model.facts.terraform import Reference
from analyzer.model.nodes import Node
from analyzer.model.values import Symbol, SymbolicString, Tristate
from analyzer.platforms.aws.iam import arns
from analyzer.platforms.aws.iam.directory import Directory
from analyzer.platforms.aws.iam.policies import Statement
from analyzer.platforms.aws.iam.requests import Account, Principal


class _Declared(NamedTuple):
    node: Node
    arn: SymbolicString


class UnknownArns:
    """Finds the grants on unknown ARNs that would have led to a declared resource."""

    def __init__(self, directory: Directory, known: arns.Arns) -> None:
        self._known = known
        self._declared: defaultdict[Account, defaultdict[str, list[_Declared]]] = defaultdict(lambda: defaultdict(list))
        for asset in directory.resource_index.all:
            account = directory.account_of(asset.root, asset.resource)
            self._declared[account][asset.type.service].append(_Declared(asset.node, asset.full_name))
        for principal in directory.principals:
            if principal.resource:
                for service in ("iam", "sts"):
                    self._declared[principal.account][service].append(_Declared(principal.node, principal.arn))

    def blind_spots(self, holder: Node, principal: Principal) -> Iterator[BlindSpot]:
        """The blind spots in a principal's policies. `holder` is its own node, or a workload that runs as it."""
        for policy in principal.policies:
            for statement in policy.statements:
                if not statement.allows or statement.opaque or statement.resources.negated:
                    continue
                for entry in statement.resources.entries:
                    unknown = self._possible_wildcard(entry.text)
                    if unknown and (missed := self._first_missed(statement, entry.text, holder, principal)):
                        message = (
                            f"{policy.summary} has a grant on `{unknown.name}`, which is not known and may cover "
                            f"{missed}; give it a value, as with `--var-file`"
                        )
                        yield BlindSpot(holder, Code.UNKNOWN_VALUE, message, statement.span)

    def _possible_wildcard(self, pattern: SymbolicString) -> Symbol | None:
        """The unknown that is all of an ARN, or all of the name in it."""
        arn = arns.parse(pattern)
        name = arn.resource if arn else pattern
        unknown = next((symbol for symbol in name.symbols if not symbol.unique), None)
        if not unknown or self._known.anchor(pattern):
            return None
        is_whole = _is_whole_name(unknown, arn) if arn else _is_whole_arn(pattern)
        return unknown if is_whole else None

    def _first_missed(
        self, statement: Statement, pattern: SymbolicString, holder: Node, principal: Principal
    ) -> Node | None:
        """A resource of the statement's and the pattern's service that none of its ARNs is taken to cover."""
        wanted = arns.parse(pattern)
        for service, resources in self._declared[principal.account].items():
            if not _may_speak_of(statement, service):
                continue
            for node, arn in resources:
                given = arns.parse(arn)
                if node in (holder, principal.node) or (wanted and given and wanted.service != given.service):
                    continue
                if not self._covers(statement, arn):
                    return node
        return None

    def _covers(self, statement: Statement, arn: SymbolicString) -> bool:
        patterns = (entry.text for entry in statement.resources.entries)
        return any(self._known.anchor(pattern) == arn or self._may_cover(pattern, arn) for pattern in patterns)

    def _may_cover(self, pattern: SymbolicString, arn: SymbolicString) -> bool:
        """Whether a pattern may cover the resource, or something inside it."""
        spellings = (arn, SymbolicString.of(arn, "/", arns.ANY))
        return Tristate.any(self._known.covers(pattern, spelling, arn) for spelling in spellings) is not Tristate.NO


def _is_whole_name(unknown: Symbol, arn: arns.Arn) -> bool:
    starred = SymbolicString.of(*("*" if piece == unknown else piece for piece in arn.resource.pieces))
    return arns.is_bare(arn._replace(resource=starred).text)


def _is_whole_arn(pattern: SymbolicString) -> bool:
    """Whether a pattern may be any ARN at all. An ARN or id that a provider gives names one thing."""
    attributes = (origin.attribute for origin in pattern.origins if isinstance(origin, Reference))
    is_one_thing = any(attribute.endswith(("arn", "arns")) or attribute == "id" for attribute in attributes)
    return arns.is_opaque(pattern) and not is_one_thing


def _may_speak_of(statement: Statement, service: str) -> bool:
    return statement.actions.negated or service in statement.by_service or "" in statement.by_service
