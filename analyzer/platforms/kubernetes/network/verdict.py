"""Runs the policies that select a pod against the other end of a connection, for all ports at once."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import groupby
from typing import NamedTuple

from msgspec import Struct, field

from analyzer.model.assumptions import Assumption, assume
from analyzer.model.ports import ALL_PORTS, NO_PORTS, Ports
from analyzer.model.values import Tristate
from analyzer.platforms.kubernetes.network.policy import (
    Action,
    AddressBlock,
    Entity,
    NamedPort,
    NetworkRule,
    Peer,
    Pods,
    Policy,
)

Matcher = Callable[[Peer], Tristate]


class Selection(NamedTuple):
    """A policy that selects a pod, or may. `narrowed` tells whether the pod meets the `only` of each of its rules."""

    policy: Policy
    truth: Tristate
    narrowed: tuple[tuple[Pods, Tristate], ...] = ()


class PolicyStack(Struct, frozen=True, eq=False):
    """The policies that select a pod in one direction, in order. Pods that share them share one stack."""

    selections: tuple[Selection, ...]
    rules: tuple[NetworkRule, ...]
    pod_peers: frozenset[Pods]

    @staticmethod
    def of(selections: Iterable[Selection]) -> PolicyStack:
        ordered = tuple(sorted(selections, key=lambda selection: (selection.policy.tier, selection.policy.order)))
        rules = tuple(rule for selection in ordered for rule in selection.policy.rules)
        return PolicyStack(ordered, rules, frozenset(rule.peer for rule in rules if isinstance(rule.peer, Pods)))


class AllowedPorts(NamedTuple):
    """Ports that a rule allows or, with no policy and rule, that nothing denies."""

    policy: Policy | None
    rule: NetworkRule | None
    ports: Ports
    assumption: Assumption | None = None


def decide(stack: PolicyStack, matches: Matcher, named: tuple[NamedPort, ...] = ()) -> tuple[AllowedPorts, ...]:
    """What is allowed. `matches` says whether a peer is the other end, and `named` are the destination's ports.

    A rule that matches maybe is followed both ways. A port is certain if no way ends in its denial.
    """
    outcomes = _Outcomes(matches, named)
    undecided = ALL_PORTS
    for _, tier in groupby(stack.selections, key=lambda selection: selection.policy.tier):
        undecided = outcomes.run_tier(list(tier), undecided)
    return outcomes.settle(undecided)


class _Outcomes(Struct):
    """What the policies have decided so far about each port.

    `uncertain` holds, for each step that may stop some ports, the assumption under which it does not.
    """

    matches: Matcher
    named: tuple[NamedPort, ...]
    grants: list[AllowedPorts] = field(default_factory=list)
    denied: Ports = NO_PORTS
    passed: Ports = NO_PORTS
    uncertain: list[tuple[Ports, Assumption]] = field(default_factory=list)

    def run_tier(self, selections: list[Selection], undecided: Ports) -> Ports:
        """Runs the policies of one tier, and returns the ports that may go on to the next."""
        self.passed = NO_PORTS
        decided_if_in_force: dict[Policy, Ports] = {}
        for _, equals in groupby(selections, key=lambda selection: selection.policy.order):
            arriving = undecided
            for selection in equals:
                left = self._run_policy(selection, arriving)
                if _in_force(selection):
                    undecided &= left
                else:
                    decided_if_in_force[selection.policy] = arriving - left
        isolating = [selection for selection in selections if selection.policy.isolates]
        if any(map(_in_force, isolating)):
            self.denied |= undecided
            return self.passed
        for selection in isolating:
            self._deny(undecided - decided_if_in_force[selection.policy], _assume_selected(selection, holds=False))
        return undecided | self.passed

    def _run_policy(self, selection: Selection, undecided: Ports) -> Ports:
        """Runs the rules of one policy, and returns the ports that it may leave undecided if it is in force."""
        policy, narrowed = selection.policy, dict(selection.narrowed)
        for rule in policy.rules:
            truth = self.matches(rule.peer) & (Tristate.YES if rule.only is None else narrowed[rule.only])
            if truth is not Tristate.NO and rule.ports.may_be_any_on(self.named):
                self._apply(policy, rule, undecided - rule.ports.on(self.named), _assume_covered(policy, rule))
            if truth is Tristate.NO or not (ports := rule.ports.on(self.named) & undecided):
                continue
            if truth is Tristate.YES and not rule.vague:
                undecided -= ports
                assumption = None if _in_force(selection) else _assume_selected(selection, rule.action is Action.ALLOW)
            else:
                assumption = _assume_covered(policy, rule)
            self._apply(policy, rule, ports, assumption)
        return undecided

    def _apply(self, policy: Policy, rule: NetworkRule, ports: Ports, assumption: Assumption | None) -> None:
        if rule.action is Action.ALLOW:
            self.grants.append(AllowedPorts(policy, rule, ports, assumption))
        elif rule.action is Action.DENY:
            self._deny(ports, assumption)
        else:
            self.passed |= ports
            if assumption:
                self.uncertain.append((ports, assumption))

    def _deny(self, ports: Ports, unless: Assumption | None) -> None:
        self.denied |= ports
        if unless:
            self.uncertain.append((ports, unless))

    def settle(self, undecided: Ports) -> tuple[AllowedPorts, ...]:
        settled = []
        for grant in (*self.grants, AllowedPorts(None, None, undecided)):
            contested = grant.ports & self.denied
            # What an uncertain rule allows and nothing denies is also allowed, for certain, further on.
            if grant.assumption is None and (certain := grant.ports - contested):
                settled.append(grant._replace(ports=certain))
            if contested:
                settled.append(
                    grant._replace(ports=contested, assumption=grant.assumption or self._assume_open(contested))
                )
        return tuple(settled)

    def _assume_open(self, ports: Ports) -> Assumption:
        tie = assume("of the policies with equal priority, the one that allows it is applied first")
        return next((unless for stopped, unless in self.uncertain if stopped & ports), tie)


def _in_force(selection: Selection) -> bool:
    return selection.truth is Tristate.YES and selection.policy.caveat is None


def _assume_selected(selection: Selection, holds: bool) -> Assumption:
    policy = selection.policy
    if policy.caveat:
        return assume(f"{policy} {'takes' if holds else 'does not take'} effect ({policy.caveat})")
    return assume(f"{policy} {'selects' if holds else 'does not select'} the pod, which these files do not settle")


def _assume_covered(policy: Policy, rule: NetworkRule) -> Assumption:
    allows = rule.action is Action.ALLOW
    if isinstance(rule.peer, AddressBlock) and not rule.vague:
        if allows:
            return assume(f"the other end has an address that {policy} lists, and the network plugin goes by it")
        return assume(f"the other end has no address that {policy} lists")
    if rule.peer is Entity.SOME_NODES:
        return assume(f"the node is {'one' if allows else 'not one'} that {policy} selects")
    return assume(f"a rule of {policy} {'covers' if allows else 'does not cover'} it, which these files do not settle")
