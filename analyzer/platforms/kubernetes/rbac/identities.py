"""The edges out of each identity, with the ways in which it becomes another: impersonate, bind and escalate."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from analyzer.model.assumptions import assume
from analyzer.model.edges import THROUGH_HOST, Access, Cause, Edge, Mechanism
from analyzer.model.keys import Stable
from analyzer.model.nodes import Node
from analyzer.model.spans import Span
from analyzer.model.values import SymbolicString, Tristate
from analyzer.platforms.kubernetes.accounts import NO_ROUTE, Accounts
from analyzer.platforms.kubernetes.contents import Contents, hub_name, is_wide, where
from analyzer.platforms.kubernetes.objects import Objects
from analyzer.platforms.kubernetes.rbac.authorizer import (
    ANONYMOUS,
    CLUSTER,
    EVERY_NAMESPACE,
    Authorizer,
    Binding,
    Grant,
    Subject,
)
from analyzer.platforms.kubernetes.rbac.gains import Gain, Gains, Holder
from analyzer.platforms.kubernetes.rbac.permits import Permit, Permits, may
from analyzer.platforms.kubernetes.rbac.roles import GROUP, Role
from analyzer.platforms.kubernetes.rbac.table import RbacTable

_EVERYTHING = ("", "cluster-admin")


class _Principal(NamedTuple):
    """`span` stands in for the line of a built-in rule that no binding gives."""

    grants: Sequence[Grant]
    span: Span
    home: str | None = None
    name: str = "default"


class Identities:
    def __init__(
        self, objects: Objects, authorizer: Authorizer, accounts: Accounts, contents: Contents, gains: Gains
    ) -> None:
        self._objects = objects
        self._authorizer = authorizer
        self._contents = contents
        self._gains = gains
        self.admin = gains.admin
        self.roles = authorizer.roles
        self._permits = Permits(objects.catalog)
        self._accounts = {account.node: account for account in accounts.all.values()}
        self._administrators = {
            Subject.account(row.namespace, row.name)
            if row.namespace
            else Subject(row.kind, SymbolicString.of(row.name))
            for row in objects.catalog.read(RbacTable).administrators
        }
        objects.graph.attach(self._edges)

    def grants_of(self, node: Node) -> list[Grant]:
        """None unless it is a service account."""
        account = self._accounts.get(node)
        return self._authorizer.grants(account.subject) if account else []

    def anyone_may(self, gain: str) -> bool:
        roles = {binding.role for binding in self._authorizer.bindings if binding.role}
        rules = (rule for role in roles for rule, _ in self._authorizer.roles.rules(role))
        return any(escalation.gain == gain for rule in rules for escalation, *_ in self._permits.matching(rule))

    def connect_anonymous(self, routes: Iterable[tuple[Node, Tristate]]) -> None:
        """What is granted to callers without a token needs only a route."""
        subject = Subject("User", SymbolicString.of(ANONYMOUS))
        if binding := self._first_binding(subject):
            anonymous = self.user_or_group(subject, binding.span)
            for node, route in routes:
                why, assumption = "may call the API server with no token", NO_ROUTE if route is Tristate.NO else None
                self._objects.graph.connect(
                    Edge(
                        source=node,
                        requires=Access.CONTROL,
                        target=anonymous,
                        grants=Access.CONTROL,
                        via=Mechanism.IDENTITY,
                        why=why,
                        span=binding.span,
                        assumes=assumption,
                    )
                )

    def connect_kubelets(self, hosts: Iterable[Node]) -> None:
        subject = Subject("Group", SymbolicString.of("system:nodes"))
        if binding := self._first_binding(subject):
            group, why = self.user_or_group(subject, binding.span), "whose kubelet is in group `system:nodes`"
            for host in hosts:
                self._objects.graph.connect(
                    Edge(
                        source=host,
                        requires=Access.CONTROL,
                        target=group,
                        grants=Access.CONTROL,
                        via=Mechanism.IDENTITY,
                        why=why,
                        span=binding.span,
                        traits=THROUGH_HOST,
                    )
                )

    def _first_binding(self, subject: Subject) -> Binding | None:
        return next(
            (binding for binding, named in self._authorizer.bindings_of(subject) if named is Tristate.YES), None
        )

    def _edges(self, node: Node, holding: Access) -> Iterable[Edge]:
        if holding is not Access.CONTROL:
            return ()
        if node is self._gains.admin:
            return self._gains.of_admin()
        if account := self._accounts.get(node):
            if account.subject in self._administrators:
                why = "which may change any ClusterRole"
                return [
                    Edge(
                        source=node,
                        requires=holding,
                        target=self._gains.admin,
                        grants=holding,
                        via=Mechanism.IDENTITY,
                        why=why,
                        span=account.span,
                    )
                ]
            return self._out_of(node, _Principal(self._authorizer.grants(account.subject), account.span, *account.key))
        return ()

    def _out_of(self, node: Node, principal: _Principal) -> list[Edge]:
        """One edge for each binding and gain: the surest, and of those the first in the catalog."""
        permits = list(self._permits.of(principal.grants))
        holder = Holder(principal.grants, permits, principal.home, principal.name)
        found: dict[tuple[Binding | None, Node, Access], Edge] = {}
        for permit in permits:
            binding = permit.grant.binding
            if (
                (best := found.get((binding, self._gains.admin, Access.CONTROL)))
                and not best.assumes
                and permit.escalation.gain != "secrets"
            ):
                continue
            span = _line(permit.grant, principal.span)
            for gain in (*self._gains.of(permit, holder, span), *self._becomes(permit, holder, span)):
                edge, key = _edge(node, permit, gain, span), (binding, gain.target, gain.access)
                if gain.target is not node and (key not in found or (found[key].assumes and not edge.assumes)):
                    found[key] = edge
        return list(found.values())

    def _becomes(self, permit: Permit, holder: Holder, span: Span) -> Iterator[Gain]:
        gain = permit.escalation.gain
        # A group can only be claimed together with some user.
        has_user = any(each.verb == "impersonate" and each.escalation.gain != "groups" for each in holder.permits)
        if gain == "users" or (gain == "groups" and has_user):
            yield from self._impersonate(permit, "User" if gain == "users" else "Group", span)
        elif gain in ("bind", "escalate"):
            found = self._bindable(permit, holder.grants) if gain == "bind" else self._editable(permit, holder.grants)
            for role, scope, sure in found:
                how = f", such as {role}" if gain == "bind" else ""
                assumption = (
                    None
                    if sure is Tristate.YES
                    else assume("the rest of what that takes, which is not known, is allowed")
                )
                target = self.with_role(role, scope, span)
                yield Gain(
                    target, how=f"{how} {'in the cluster' if scope == CLUSTER else where(scope)}", assumption=assumption
                )

    def _impersonate(self, permit: Permit, kind: str, span: Span) -> Iterator[Gain]:
        names = permit.grant.rule.names
        if not names or names.unknown:
            yield Gain(
                self._gains.admin,
                how=", any of them",
                assumption=assume("the name is an administrator's") if names else None,
            )
        for name in sorted(names.known):
            yield Gain(self.user_or_group(Subject(kind, SymbolicString.of(name)), span), how=f", namely `{name}`")

    def user_or_group(self, subject: Subject, span: Span) -> Node:
        """A user or group that is no service account."""
        if subject in self._administrators:
            return self._gains.admin
        return self._contents.hub(
            subject,
            Stable(f"{subject.kind.lower()} `{subject.name}`"),
            Access.CONTROL,
            lambda hub: self._out_of(hub, _Principal(self._authorizer.grants(subject), span)),
        )

    def with_role(self, role: Role, scope: str, span: Span) -> Node:
        if scope == CLUSTER and (role.namespace, role.name) == _EVERYTHING:
            return self._gains.admin
        grants = [Grant(rule, role, scope, sure) for rule, sure in self._authorizer.roles.rules(role)]
        principal = _Principal(grants, span, None if is_wide(scope) else scope)
        name = hub_name(Stable(f"{role.kind} `{role.name}`"), scope)
        return self._contents.hub((role, scope, span), name, Access.CONTROL, lambda hub: self._out_of(hub, principal))

    def _bindable(self, permit: Permit, grants: Sequence[Grant]) -> Iterator[tuple[Role, str, Tristate]]:
        """`bind` needs the right to write a binding too, and a Role can only be bound in its own namespace."""
        rule, roles = permit.grant.rule, self._authorizer.roles
        scopes = (
            [EVERY_NAMESPACE, *(each.scope for each in grants if each.scope)]
            if is_wide(permit.scope)
            else [permit.scope]
        )
        places = {
            scope: may(grants, ["create update patch", GROUP, "rolebindings"], scope) for scope in dict.fromkeys(scopes)
        }
        of_cluster = permit.escalation.resource == "clusterroles"
        if of_cluster and permit.scope == CLUSTER:
            places[CLUSTER] = may(grants, ["create update patch", GROUP, "clusterrolebindings"], CLUSTER)
        for scope, writes in places.items():
            if writes is Tristate.NO:
                continue
            invents = Tristate.all(
                may(grants, [verbs, GROUP, "roles"], scope) for verbs in ("create update patch", "escalate")
            )
            if not rule.names and (of_cluster or invents is Tristate.YES):
                yield from ((role, scope, writes) for role in [roles.get(_EVERYTHING)] if role)
                continue
            for role in roles.all():
                fits = (
                    not role.namespace if of_cluster else role.namespace and scope in (role.namespace, EVERY_NAMESPACE)
                )
                if fits and (named := rule.covers_name(role.name)) is not Tristate.NO:
                    yield role, role.namespace or scope, writes & named

    def _editable(self, permit: Permit, grants: Sequence[Grant]) -> Iterator[tuple[Role, str, Tristate]]:
        """`escalate` needs the right to change a role that the holder is bound to. Everyone has `system:basic-user`."""
        resource, everything = permit.escalation.resource, self._authorizer.roles.get(_EVERYTHING)
        held = [
            ("", "system:basic-user", CLUSTER),
            *((each.role.namespace, each.role.name, each.scope) for each in grants),
        ]
        for namespace, name, scope in dict.fromkeys(held):
            if everything and bool(namespace) == (resource == "roles") and permit.grant.holds_in(namespace):
                sure = permit.grant.rule.covers_name(name) & may(
                    grants, ["update patch", GROUP, resource, name], namespace
                )
                if sure is not Tristate.NO:
                    yield everything, scope, sure


def _line(grant: Grant, otherwise: Span) -> Span:
    binding, span = grant.binding, grant.rule.span
    if span and binding:
        return span.through("bound at", binding.span)
    return span or (binding.span if binding else otherwise)


def _edge(node: Node, permit: Permit, gain: Gain, span: Span) -> Edge:
    grant, escalation = permit.grant, permit.escalation
    rule, binding = grant.rule, grant.binding
    source = str(grant.role) if rule.role == str(grant.role) or not rule.span else f"{rule.role}, part of {grant.role},"
    why = f"which may {escalation.does}{gain.how}: {source} allows `{permit.verb}` on `{escalation.resource}`"
    if escalation.resource not in rule.resources.known and "*" in rule.resources.known:
        why += (
            " by its `*`"
            if escalation.group in rule.groups.known
            else ", as `*` covers every resource of every API group"
        )
    unknown = (
        None if permit.sure is Tristate.YES else assume("the parts of the role or binding that are not known allow it")
    )
    cause = None
    if binding:
        advice = f"take this subject out of {binding}, or bind it to a role that allows less than {grant.role}"
        cause = Cause(
            f"{binding.kind}/{binding.scope}/{binding.name}", f"{grant.role} ({binding})", binding.span, advice
        ).removable(in_item=True)
        if binding.implied:
            advice = f"run it as an account of its own: its platform binds this one to {grant.role}"
            cause = Cause(cause.key, f"{grant.role} ({binding})", binding.span, advice)
    assumption = unknown or escalation.assuming or gain.assumption
    return Edge(
        source=node,
        requires=Access.CONTROL,
        target=gain.target,
        grants=gain.access,
        via=Mechanism.IDENTITY,
        why=why,
        span=span,
        cause=cause,
        assumes=assumption,
    )
