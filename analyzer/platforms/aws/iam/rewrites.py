"""Edges from a principal that can change permissions: to `admin`, or as far as boundaries and denies let it go.

A principal with changed permissions is a hub of its own, whose edges are worked out like any other's.
"""

from __future__ import annotations

from collections.abc import Iterator

from msgspec import Struct

from analyzer.model.assumptions import assume
from analyzer.model.edges import Access, Edge, Need
from analyzer.model.keys import Stable
from analyzer.model.nodes import SYNTHETIC, Node
from analyzer.model.structs import replace
from analyzer.model.values import SymbolicString, Tristate
from analyzer.platforms.aws.iam import abilities, grants, managed, policies, tagging
from analyzer.platforms.aws.iam.answers import YES, Answer
from analyzer.platforms.aws.iam.arns import ANY
from analyzer.platforms.aws.iam.conditions import Key
from analyzer.platforms.aws.iam.directory import Directory, arn_of
from analyzer.platforms.aws.iam.evaluator import Decision, Evaluator, mentions
from analyzer.platforms.aws.iam.policies import Policy
from analyzer.platforms.aws.iam.requests import Keys, Principal, Target
from analyzer.platforms.aws.iam.stores import Row

_ANYTHING = Stable("a policy that it writes itself")
_POLICY_ARN = SymbolicString.of("iam:PolicyARN")
_BOUNDARY = SymbolicString.of("iam:PermissionsBoundary")


class Change(Struct, frozen=True):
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


class Rewrites:
    def __init__(self, directory: Directory, evaluator: Evaluator) -> None:
        self._directory = directory
        self._evaluator = evaluator
        self._table = directory.catalog.table("aws_iam_escalations")
        self._groups = directory.of_kind("group")
        self._history: dict[Node, tuple[Principal, frozenset[str]]] = {}
        self._hubs: dict[tuple[Principal, frozenset[str]], Principal] = {}
        self.changed: dict[Node, Principal] = {}

    def of_itself(self, caller: Principal) -> Iterator[Edge]:
        yield from self._edges(caller, caller, self._rows(caller))
        for row in self._table["new_principals"]:
            if abilities.might(caller, row["steps"]):
                yield from self._new_principal(caller, row)

    def of_others(self, caller: Principal) -> Iterator[Edge]:
        """These help only once the other is gained too."""
        rows = self._rows(caller)
        for other in self._directory.principals if rows else ():
            if other.kind != "group" and other.account is caller.account and other.arn != caller.arn:
                yield from self._edges(caller, other, rows)

    def _rows(self, caller: Principal) -> list[Row]:
        return [row for row in self._table["rewrites"] if mentions(caller.policies, *row["actions"])]

    def _edges(self, caller: Principal, subject: Principal, rows: list[Row]) -> Iterator[Edge]:
        done = self._history.get(subject.node, (subject, frozenset()))[1]
        found = [change for row in rows for change in self._changes(caller, subject, row)]
        found = [change for change in found if change.decision.grants and change.key not in done]
        if "anything" in done:  # there is nothing more to add
            found = [change for change in found if change.drops or change.unbinds or change.tags]
        needs = () if subject is caller else (Need(subject.node, Access.CONTROL),)
        whose = "itself" if subject is caller else str(subject.node)
        for changes in _combinations(found, first=not done):
            target = self._after(subject, changes)
            granting = [each for each in changes if each.grants_anything]
            # With nothing to hold it back, one grant is all that it takes.
            together = YES if granting and _is_free(subject) else Answer.all(each.decision.answer for each in changes)
            for change in granting or changes:
                gain = "any permission" if granting else "more permissions"
                why = f"which may {{action}} on {change.on or whose}, and so give {whose} {gain}"
                yield from grants.edges(caller, change.decision.provided(together), target, Access.CONTROL, why, needs)

    def _changes(self, caller: Principal, subject: Principal, row: Row) -> Iterator[Change]:
        def decide(target: Target, keys: Keys | None = None) -> Decision:
            bounds = tuple(each.arn for each in subject.boundary if each.arn) or Key.ABSENT
            found = self._evaluator.decide_any(caller, row["actions"], target, {_BOUNDARY: bounds, **(keys or {})})
            return found.provided(Answer.given(assume(row.get("assuming"))))

        anything = (policies.allowing(_ANYTHING, subject.span),)
        if row["on"] in ("policy", "boundary"):
            for policy in subject.policies if row["on"] == "policy" else subject.boundary:
                if policy.arn and not policy.aws_managed:
                    decision = decide(Target(policy.arn, subject.account.id))
                    if row["change"] == "unbound":
                        yield Change("unbound", decision, policy.summary, unbinds=True)
                    else:
                        drops = (policy.key,) if policy.has_denies else ()
                        yield Change(" ".join(("anything", *drops)), decision, policy.summary, anything, drops)
            return
        for holder in self._holders(subject, row["on"]):
            on, target = str(holder.node) if holder.kind == "group" else "", holder.as_target()
            match row["change"]:
                case "grant":
                    yield Change("anything", decide(target), on, anything)
                case "attach":
                    free = decide(target, {_POLICY_ARN: (_administrator(subject),)})
                    yield Change("anything", free, on, anything)
                    for policy in () if free.answer.certain else self._listed(caller, row["actions"], _POLICY_ARN):
                        yield Change(
                            policy.key, decide(target, {_POLICY_ARN: (policy.arn or SymbolicString(),)}), on, (policy,)
                        )
                case "tag":
                    for tag in tagging.of_principal((*subject.policies, *subject.boundary)):
                        yield Change(f"tag {tag}", decide(target, tagging.on_tag(tag)), on, tags=(tag.lower(),))
                case "join":
                    yield Change(holder.node.id, decide(target), on, holder.policies)
                case "unbound" if subject.boundary:
                    keys: Keys = {_BOUNDARY: (_administrator(subject),)}
                    yield Change("unbound", decide(target, keys), on, unbinds=True)
                case "detach" | "delete":
                    for policy in subject.policies:
                        if policy.has_denies and bool(policy.arn) == (row["change"] == "detach"):
                            decision = decide(target, {_POLICY_ARN: (policy.arn or SymbolicString(),)})
                            yield Change(f"without {policy.key}", decision, on, drops=(policy.key,))

    def _holders(self, subject: Principal, on: str) -> list[Principal]:
        if on == "any group" and subject.kind == "user":
            return [each for each in self._groups if each.account is subject.account and each not in subject.groups]
        return list(subject.groups) if on == "group" else [subject] if on == subject.kind else []

    def _listed(self, caller: Principal, actions: list[str], key: SymbolicString) -> list[Policy]:
        """The policies to which conditions on this key hold the caller's use of the actions."""
        root, found = caller.account.root, {}
        patterns = [
            (entry.text, statement.span)
            for policy in (*caller.policies, *caller.boundary)
            for action in actions
            for statement, _ in policy.covering(action)
            for condition in statement.conditions
            if str(condition.key).lower() == str(key).lower()
            for entry in condition.values
        ]
        for pattern, span in patterns:
            for where, resource in self._directory.resources("aws_iam_policy"):
                alternative = where.deployment in root.deployment.alternatives
                if not alternative and self._evaluator.arns.covers(pattern, arn_of(resource)) is not Tristate.NO:
                    found[resource.address] = self._directory.customer_policy(resource)
            if (name := managed.name_in(pattern)) and (policy := managed.find(name, span, self._directory.catalog)):
                found[name] = policy
        return list(found.values())

    def _after(self, subject: Principal, changes: list[Change]) -> Node:
        base, done = self._history.get(subject.node, (subject, frozenset()))
        done |= {change.key for change in changes}
        if (base, done) not in self._hubs:
            dropped = {key for change in changes for key in change.drops}
            added = {policy.key: policy for change in changes for policy in change.adds}
            kept = (_only_allows(each) if each.key in dropped else each for each in subject.policies)
            boundary = () if any(change.unbinds for change in changes) else subject.boundary
            tags = subject.chosen_tags.union(*(change.tags for change in changes))
            changed = replace(subject, policies=(*kept, *added.values()), boundary=boundary, chosen_tags=tags)
            self._hub(base, done, changed)
        return self._node(self._hubs[base, done])

    def _hub(self, base: Principal, done: frozenset[str], changed: Principal) -> None:
        changed.node = replace(base.node, id=f"{base.node.id}/changed", traits=frozenset({SYNTHETIC}), zoning=None)
        self._hubs[base, done] = self.changed[changed.node] = changed
        self._history[changed.node] = (base, done)

    def _node(self, changed: Principal) -> Node:
        unlimited = any(policy.key == _ANYTHING for policy in changed.policies) and _is_free(changed)
        return changed.account.admin if unlimited else changed.node

    def _new_principal(self, caller: Principal, row: Row) -> Iterator[Edge]:
        """One with no boundary is an admin. Where a condition forces a boundary on it, it has all that that allows."""
        kind, account = row["kind"], caller.account
        actions = [action for step in row["steps"] for action in step]
        arn = SymbolicString.of("arn:", account.partition, ":iam::", account.id, f":{kind}/", ANY)
        for boundary in (None, *self._listed(caller, actions, _BOUNDARY)):
            keys = {_POLICY_ARN: (_administrator(caller),)} | (
                {_BOUNDARY: (boundary.arn or SymbolicString(),)} if boundary else {}
            )
            decision = abilities.make(self._evaluator, caller, row["steps"], f"{kind}/", keys=keys)
            if decision.grants and kind == "role":
                trust = (policies.allowing(Stable("a new trust policy"), caller.span, caller.arn),)
                role = Target(arn, account.id, policies=trust, guarded=True)
                decision = decision.provided(self._evaluator.decide(caller, "sts:AssumeRole", role).answer)
            target = self._bounded(caller, kind, arn, boundary) if boundary else account.admin
            within = f"that {boundary.summary} allows" if boundary else "at all"
            why = f"which may {{action}}, and give the new {kind} any permission {within}"
            yield from grants.edges(caller, decision, target, Access.CONTROL, why)

    def _bounded(self, caller: Principal, kind: str, arn: SymbolicString, boundary: Policy) -> Node:
        base = self._history.get(caller.node, (caller,))[0]
        done = frozenset({"anything", f"new {kind} within {boundary.key}"})
        if (base, done) not in self._hubs:
            anything = (policies.allowing(_ANYTHING, caller.span),)
            self._hub(base, done, Principal(kind, arn, caller.account, caller.node, None, anything, (boundary,)))
        return self._hubs[base, done].node


def _combinations(found: list[Change], first: bool) -> list[list[Change]]:
    """All that is sure, then all that is possible. What brings a deny with it is tried alone, and only at first."""
    gains = [change for change in found if not change.brings_denies]
    sure = [change for change in gains if change.decision.answer.certain]
    sure_keys = {change.key for change in sure}
    doubtful = [change for change in gains if change.key not in sure_keys]
    alone = [[change] for change in found if change.brings_denies and first]
    return [each for each in (sure, doubtful and sure + doubtful, *alone) if each]


def _is_free(principal: Principal) -> bool:
    """Whether nothing binds it that would not bind every other principal of its account."""
    controls = (each for level in principal.account.controls for policy in level for each in policy.statements)
    singled_out = any(
        str(each.key).lower().startswith("aws:principal") for statement in controls for each in statement.conditions
    )
    return not principal.boundary and not singled_out and not any(policy.has_denies for policy in principal.policies)


def _only_allows(policy: Policy) -> Policy:
    return replace(policy, statements=tuple(each for each in policy.statements if each.allows))


def _administrator(principal: Principal) -> SymbolicString:
    return SymbolicString.of("arn:", principal.account.partition, ":iam::aws:policy/AdministratorAccess")
