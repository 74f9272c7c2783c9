"""Edges from a principal that can change permissions: to `admin`, or as far as boundaries and denies let it go.

A principal with changed permissions is a hub of its own, whose edges are worked out like any other's.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

from msgspec import Struct

from analyzer.model.edges import Access, Edge, Need
from analyzer.model.keys import Stable
from analyzer.model.nodes import SYNTHETIC, Node
from analyzer.model.spans import Span
from analyzer.model.structs import replace
from analyzer.model.values import SymbolicString, Tristate
from analyzer.platforms.aws.iam import abilities, grants, managed, policies, tagging
from analyzer.platforms.aws.iam.answers import YES, Answer
from analyzer.platforms.aws.iam.arns import ANY
from analyzer.platforms.aws.iam.conditions import Key
from analyzer.platforms.aws.iam.directory import Directory, arn_of
from analyzer.platforms.aws.iam.evaluator import Decision, Evaluator, mentions
from analyzer.platforms.aws.iam.policies import Policy, statements_of, statements_on
from analyzer.platforms.aws.iam.requests import Keys, Principal, Target
from analyzer.platforms.aws.iam.tables import EscalationsTable, NewPrincipalRow, RewriteRow, actions_in

_ANYTHING = Stable("a policy that it writes itself")
_POLICY_ARN = SymbolicString.of("iam:PolicyARN")
_BOUNDARY = SymbolicString.of("iam:PermissionsBoundary")


class PermissionChange(Struct, frozen=True):
    """Something that can be done to a principal's permissions. `on` is what the action is taken on, in words."""

    key: str
    decision: Decision
    on: str
    adds: tuple[Policy, ...] = ()
    drops: tuple[str, ...] = ()
    unbinds: bool = False
    tags: tuple[str, ...] = ()

    @property
    def grants_anything(self) -> bool:
        return any(policy.key == _ANYTHING for policy in self.adds)

    @property
    def brings_denies(self) -> bool:
        return any(policy.has_denies for policy in self.adds)

    def helps_after(self, done: frozenset[str]) -> bool:
        """Whether the change is allowed, and gains something once those with these keys are made."""
        if not self.decision.grants or self.key in done:
            return False
        return "anything" not in done or bool(self.drops or self.unbinds or self.tags)


class Rewrites:
    """Works out what a caller gains by changing permissions. `changed` has the principals that come of it."""

    def __init__(self, directory: Directory, evaluator: Evaluator) -> None:
        self._directory = directory
        self._evaluator = evaluator
        self._table = directory.catalog.read(EscalationsTable)
        self._groups = directory.of_kind("group")
        self._history: dict[Node, tuple[Principal, frozenset[str]]] = {}
        self._hubs: dict[tuple[Principal, frozenset[str]], Principal] = {}
        self.changed: dict[Node, Principal] = {}

    def of_itself(self, caller: Principal) -> Iterator[Edge]:
        yield from self._edges(caller, caller, self._rows(caller))
        for row in self._table.new_principals:
            if abilities.might(caller, row.steps):
                yield from self._new_principal(caller, row)

    def of_others(self, caller: Principal) -> Iterator[Edge]:
        """Edges from changing the permissions of another principal, which help only once that is gained too."""
        if rows := self._rows(caller):
            for other in self._directory.roles_and_users(caller.account):
                if other.arn != caller.arn:
                    yield from self._edges(caller, other, rows)

    def _rows(self, caller: Principal) -> list[RewriteRow]:
        return [row for row in self._table.rewrites if mentions(caller.policies, *row.actions)]

    def _edges(self, caller: Principal, subject: Principal, rows: list[RewriteRow]) -> Iterator[Edge]:
        _, done = self._origin(subject)
        useful = [change for row in rows for change in self._changes(caller, subject, row) if change.helps_after(done)]
        for changes in _combinations(useful, first=not done):
            yield from _edges_of(changes, caller, subject, target=self._after(subject, changes))

    def _origin(self, principal: Principal) -> tuple[Principal, frozenset[str]]:
        """The principal as the files declare it, and the keys of the changes that made this one of it."""
        return self._history.get(principal.node, (principal, frozenset()))

    def _changes(self, caller: Principal, subject: Principal, row: RewriteRow) -> Iterator[PermissionChange]:
        if row.on in ("policy", "boundary"):
            yield from self._new_versions(caller, subject, row)
        else:
            for holder in self._holders(subject, row.on):
                yield from self._changes_on(holder, caller, subject, row)

    def _decide(
        self, caller: Principal, subject: Principal, row: RewriteRow, target: Target, keys: Keys | None = None
    ) -> Decision:
        bounds = tuple(policy.arn for policy in subject.boundary if policy.arn) or Key.ABSENT
        decision = self._evaluator.decide_any(caller, row.actions, target, {_BOUNDARY: bounds, **(keys or {})})
        return decision.provided(Answer.given(row.assuming))

    def _new_versions(self, caller: Principal, subject: Principal, row: RewriteRow) -> Iterator[PermissionChange]:
        """The changes that rewrite a customer managed policy which the subject has, or is bounded by."""
        attached = subject.policies if row.on == "policy" else subject.boundary
        for policy in attached:
            if not policy.arn or policy.aws_managed:
                continue
            decision = self._decide(caller, subject, row, Target(policy.arn, subject.account.id))
            if row.change == "unbound":
                yield PermissionChange("unbound", decision, policy.summary, unbinds=True)
            else:
                drops = (policy.key,) if policy.has_denies else ()
                key = " ".join(("anything", *drops))
                yield PermissionChange(key, decision, policy.summary, adds=_anything(subject), drops=drops)

    def _changes_on(
        self, holder: Principal, caller: Principal, subject: Principal, row: RewriteRow
    ) -> Iterator[PermissionChange]:
        """The changes that are made on the subject itself, or on a group that it is in or could join."""
        decide = partial(self._decide, caller, subject, row, holder.as_target())
        on = str(holder.node) if holder.kind == "group" else ""
        match row.change:
            case "grant":
                yield PermissionChange("anything", decide(), on, adds=_anything(subject))
            case "attach":
                free = decide({_POLICY_ARN: (_administrator(subject),)})
                yield PermissionChange("anything", free, on, adds=_anything(subject))
                if not free.answer.certain:
                    for policy in self._listed(caller, row.actions, _POLICY_ARN):
                        yield PermissionChange(policy.key, decide(_naming(policy)), on, adds=(policy,))
            case "tag":
                for tag in tagging.of_principal((*subject.policies, *subject.boundary)):
                    yield PermissionChange(f"tag {tag}", decide(tagging.on_tag(tag)), on, tags=(tag.lower(),))
            case "join":
                yield PermissionChange(holder.node.id, decide(), on, adds=holder.policies)
            case "unbound" if subject.boundary:
                yield PermissionChange("unbound", decide({_BOUNDARY: (_administrator(subject),)}), on, unbinds=True)
            case "detach" | "delete":
                for policy in _denying(subject, is_managed=row.change == "detach"):
                    yield PermissionChange(f"without {policy.key}", decide(_naming(policy)), on, drops=(policy.key,))

    def _holders(self, subject: Principal, on: str) -> list[Principal]:
        if on == "any group" and subject.kind == "user":
            return [group for group in self._groups if group.account is subject.account and group not in subject.groups]
        if on == "group":
            return list(subject.groups)
        return [subject] if on == subject.kind else []

    def _listed(self, caller: Principal, actions: Sequence[str], key: SymbolicString) -> list[Policy]:
        """The policies to which conditions on this key hold the caller's use of the actions."""
        alternatives = caller.account.root.deployment.alternatives
        listed = {}
        for pattern, span in _condition_values(caller, actions, key):
            for root, resource in self._directory.resources("aws_iam_policy"):
                if root.deployment in alternatives:
                    continue
                if self._evaluator.arns.covers(pattern, arn_of(resource)) is not Tristate.NO:
                    listed[resource.address] = self._directory.customer_policy(resource)
            if (name := managed.name_in(pattern)) and (policy := managed.find(name, span, self._directory.catalog)):
                listed[name] = policy
        return list(listed.values())

    def _after(self, subject: Principal, changes: list[PermissionChange]) -> Node:
        """The node of the subject once the changes are made."""
        base, done = self._origin(subject)
        done |= {change.key for change in changes}
        if (base, done) not in self._hubs:
            self._hub(base, done, _changed(subject, changes))
        return self._node(self._hubs[base, done])

    def _hub(self, base: Principal, done: frozenset[str], changed: Principal) -> None:
        changed.node = replace(base.node, id=f"{base.node.id}/changed", traits=frozenset({SYNTHETIC}), zoning=None)
        self._hubs[base, done] = self.changed[changed.node] = changed
        self._history[changed.node] = (base, done)

    def _node(self, changed: Principal) -> Node:
        unlimited = any(policy.key == _ANYTHING for policy in changed.policies) and _is_free(changed)
        return changed.account.admin if unlimited else changed.node

    def _new_principal(self, caller: Principal, row: NewPrincipalRow) -> Iterator[Edge]:
        """Edges from making a principal. It is an admin, unless a condition forces a boundary on it."""
        kind, account = row.kind, caller.account
        actions = actions_in(row.steps)
        arn = SymbolicString.of("arn:", account.partition, ":iam::", account.id, f":{kind}/", ANY)
        for boundary in (None, *self._listed(caller, actions, _BOUNDARY)):
            keys = {_POLICY_ARN: (_administrator(caller),)}
            if boundary:
                keys[_BOUNDARY] = (boundary.arn or SymbolicString(),)
            decision = abilities.make(self._evaluator, caller, row.steps, f"{kind}/", keys=keys)
            if decision.grants and kind == "role":
                trust = (policies.allowing(Stable("a new trust policy"), caller.span, caller.arn),)
                role = Target(arn, account.id, policies=trust, guarded=True)
                decision = decision.provided(self._evaluator.decide(caller, "sts:AssumeRole", role).answer)
            target = self._bounded(caller, kind, arn, boundary) if boundary else account.admin
            within = f"that {boundary.summary} allows" if boundary else "at all"
            why = f"which may {{action}}, and give the new {kind} any permission {within}"
            yield from grants.edges(caller, decision, target, Access.CONTROL, why)

    def _bounded(self, caller: Principal, kind: str, arn: SymbolicString, boundary: Policy) -> Node:
        base, _ = self._origin(caller)
        done = frozenset({"anything", f"new {kind} within {boundary.key}"})
        if (base, done) not in self._hubs:
            new = Principal(kind, arn, caller.account, caller.node, policies=_anything(caller), boundary=(boundary,))
            self._hub(base, done, new)
        return self._hubs[base, done].node


def _edges_of(changes: list[PermissionChange], caller: Principal, subject: Principal, target: Node) -> Iterator[Edge]:
    """The edges to `target`, which the subject becomes once the caller has made all the changes."""
    needs = () if subject is caller else (Need(subject.node, Access.CONTROL),)
    whose = "itself" if subject is caller else str(subject.node)
    granting = [change for change in changes if change.grants_anything]
    gain = "any permission" if granting else "more permissions"
    # With nothing to hold it back, one grant is all that it takes.
    one_is_enough = granting and _is_free(subject)
    together = YES if one_is_enough else Answer.all(change.decision.answer for change in changes)
    for change in granting or changes:
        why = f"which may {{action}} on {change.on or whose}, and so give {whose} {gain}"
        yield from grants.edges(caller, change.decision.provided(together), target, Access.CONTROL, why, needs=needs)


def _changed(subject: Principal, changes: list[PermissionChange]) -> Principal:
    dropped = {key for change in changes for key in change.drops}
    added = {policy.key: policy for change in changes for policy in change.adds}
    kept = (_only_allows(policy) if policy.key in dropped else policy for policy in subject.policies)
    boundary = () if any(change.unbinds for change in changes) else subject.boundary
    tags = subject.chosen_tags.union(*(change.tags for change in changes))
    return replace(subject, policies=(*kept, *added.values()), boundary=boundary, chosen_tags=tags)


def _combinations(changes: list[PermissionChange], first: bool) -> Iterator[list[PermissionChange]]:
    """The sets of changes worth trying: all that are sure, then all that are possible.

    One that brings a deny with it is tried alone, and only as the `first` change.
    """
    sure, unsure = _by_certainty([change for change in changes if not change.brings_denies])
    if sure:
        yield sure
    if unsure:
        yield sure + unsure
    if first:
        yield from ([change] for change in changes if change.brings_denies)


def _by_certainty(changes: list[PermissionChange]) -> tuple[list[PermissionChange], list[PermissionChange]]:
    """The changes that are sure, and those that no sure one makes as well."""
    sure = [change for change in changes if change.decision.answer.certain]
    sure_keys = {change.key for change in sure}
    return sure, [change for change in changes if change.key not in sure_keys]


def _condition_values(
    caller: Principal, actions: Sequence[str], key: SymbolicString
) -> Iterator[tuple[SymbolicString, Span]]:
    for statement in statements_on((*caller.policies, *caller.boundary), actions):
        for condition in statement.conditions:
            if str(condition.key).lower() == str(key).lower():
                yield from ((entry.text, statement.span) for entry in condition.values)


def _denying(subject: Principal, is_managed: bool) -> list[Policy]:
    """The subject's managed, or else inline, policies that deny something."""
    return [policy for policy in subject.policies if policy.has_denies and bool(policy.arn) == is_managed]


def _naming(policy: Policy) -> Keys:
    return {_POLICY_ARN: (policy.arn or SymbolicString(),)}


def _anything(principal: Principal) -> tuple[Policy, ...]:
    return (policies.allowing(_ANYTHING, principal.span),)


def _is_free(principal: Principal) -> bool:
    """Whether nothing binds it that would not bind every other principal of its account."""
    controls = statements_of(principal.account.control_policies())
    singled_out = any(
        str(condition.key).lower().startswith("aws:principal")
        for statement in controls
        for condition in statement.conditions
    )
    return not principal.boundary and not singled_out and not any(policy.has_denies for policy in principal.policies)


def _only_allows(policy: Policy) -> Policy:
    return policy.keeping(lambda statement: statement.allows)


def _administrator(principal: Principal) -> SymbolicString:
    return SymbolicString.of("arn:", principal.account.partition, ":iam::aws:policy/AdministratorAccess")
