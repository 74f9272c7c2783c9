"""Which escalations of the catalog a set of grants allows."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product
from typing import NamedTuple

from msgspec import Struct

from analyzer.catalog import Catalog
from analyzer.catalog.kubernetes import WorkloadKind
from analyzer.model.assumptions import Assumption
from analyzer.model.facts.kubernetes import OPAQUE_GROUP
from analyzer.model.values import Tristate
from analyzer.platforms.kubernetes.kinds import workload_kinds
from analyzer.platforms.kubernetes.rbac.authorizer import CLUSTER, EVERY_NAMESPACE, Grant, Request, allows
from analyzer.platforms.kubernetes.rbac.roles import Rule, split_rule
from analyzer.platforms.kubernetes.rbac.table import EscalationRow, RbacTable

# Requests that carry no name, so that a rule with `resourceNames` never allows them.
_NAMELESS = ("create", "deletecollection", "*")


class Escalation(Struct, frozen=True):
    """One row of the catalog for one resource. `kind` is set where that is a kind of workload."""

    gain: str
    verbs: Sequence[str]
    group: str
    resource: str
    does: str
    also: Sequence[Sequence[str]]
    assuming: Assumption | None
    kind: WorkloadKind | None


class Permit(NamedTuple):
    """A grant allows an escalation within `scope`, by `verb`."""

    escalation: Escalation
    grant: Grant
    scope: str
    verb: str
    sure: Tristate


class Permits:
    """Matches rules against the catalog's escalations, each rule once."""

    def __init__(self, catalog: Catalog) -> None:
        table = catalog.read(RbacTable)
        kinds = [kind for kind in catalog.view(workload_kinds).values() if kind.template != ""]
        kinds = [kind for kind in kinds if kind.group != OPAQUE_GROUP]  # no API server has that group
        self._cluster_scoped = table.cluster_scoped
        self._escalations = [escalation for row in table.escalations for escalation in _escalations(row, kinds)]
        self._matches: dict[Rule, list[tuple[Escalation, str, Tristate]]] = {}

    def of(self, grants: Sequence[Grant]) -> Iterator[Permit]:
        for grant in grants:
            for escalation, verb, matched in self.matching(grant.rule):
                if grant.scope == CLUSTER or escalation.resource.partition("/")[0] not in self._cluster_scoped:
                    for scope, met in _scopes(escalation, grant, grants):
                        yield Permit(escalation, grant, scope, verb, grant.sure & matched & met)

    def matching(self, rule: Rule) -> list[tuple[Escalation, str, Tristate]]:
        """The escalations that a rule has a verb for, each with its surest verb."""
        if rule not in self._matches:
            self._matches[rule] = matches = []
            for escalation in self._escalations:
                verbs = [
                    verb
                    for verb in escalation.verbs
                    if not rule.names or verb not in _NAMELESS or "/" in escalation.resource
                ]
                answers = [(verb, rule.covers(verb, escalation.group, escalation.resource)) for verb in verbs]
                verb, matched = max(answers, key=lambda answer: answer[1].value, default=("", Tristate.NO))
                if matched is not Tristate.NO:
                    matches.append((escalation, verb, matched))
        return self._matches[rule]


def _escalations(row: EscalationRow, kinds: Sequence[WorkloadKind]) -> Iterator[Escalation]:
    """One escalation for each resource of a row. `WORKLOADS` stands for each of the kinds that have a pod template."""
    verbs, groups, resources, _ = split_rule(row.may)
    escalation = partial(Escalation, gain=row.gain, verbs=verbs, also=row.also, assuming=row.assuming)
    if resources != ["WORKLOADS"]:
        for group, resource in product(groups, resources):
            yield escalation(group=group, resource=resource, does=row.does, kind=None)
        return
    for kind in kinds:
        if "create" in verbs or not kind.fixed:
            does = row.does.replace("workloads", f"`{kind.plural}`")
            yield escalation(group=kind.group, resource=kind.plural, does=does, kind=kind)


def may(grants: Sequence[Grant], rule: Sequence[str], scope: str) -> Tristate:
    """Whether the grants allow any one request of a rule that is written as in the catalog."""
    verbs, groups, resources, names = split_rule(rule)
    return Tristate.any(
        allows(grants, Request(*request)) for request in product(verbs, groups, resources, [scope], names or [""])
    )


def _scopes(escalation: Escalation, grant: Grant, grants: Sequence[Grant]) -> Iterator[tuple[str, Tristate]]:
    """Where the rest of what it takes is allowed too: all of the grant's scope, or namespaces within it."""
    scopes = [grant.scope]
    if grant.scope in (CLUSTER, EVERY_NAMESPACE) and escalation.also:
        scopes += [other.scope for other in grants if other.scope != CLUSTER]
    for scope in dict.fromkeys(scopes):
        met = Tristate.all(may(grants, rule, scope) for rule in escalation.also)
        if met is not Tristate.NO:
            yield scope, met
        if met is Tristate.YES and scope == grant.scope:
            return
