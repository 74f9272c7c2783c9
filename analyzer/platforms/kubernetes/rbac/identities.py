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
_WRITE = "create update patch"


class _Principal(NamedTuple):
    """Someone with grants. `span` stands in for the line of a built-in rule that no binding gives."""

    grants: Sequence[Grant]
    span: Span
    home: str | None = None
    name: str = "default"


class Identities:
    """Gives the graph, on demand, the edges that RBAC allows each service account, user and group."""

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
        """The grants of a service account. Any other node has none."""
        account = self._accounts.get(node)
        return self._authorizer.grants(account.subject) if account else []

    def anyone_may(self, gain: str) -> bool:
        """Whether any bound role has a rule for an escalation with this gain."""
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

    def _edges(self, node: Node, held: Access) -> Iterable[Edge]:
        if held is not Access.CONTROL:
            return ()
        if node is self._gains.admin:
            return self._gains.of_admin()
        if account := self._accounts.get(node):
            if account.subject in self._administrators:
                why = "which may change any ClusterRole"
                return [
                    Edge(
                        source=node,
                        requires=held,
                        target=self._gains.admin,
                        grants=held,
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
        edges: dict[tuple[Binding | None, Node, Access], Edge] = {}
        for permit in permits:
            binding = permit.grant.binding
            # Once a binding surely makes an administrator, only its grants on Secrets are still worth an edge.
            to_admin = edges.get((binding, self._gains.admin, Access.CONTROL))
            if to_admin and not to_admin.assumes and permit.escalation.gain != "secrets":
                continue
            span = _line(permit.grant, principal.span)
            for gain in (*self._gains.of(permit, holder, span), *self._becomes(permit, holder, span)):
                edge, key = _edge(node, permit, gain, span), (binding, gain.target, gain.access)
                if gain.target is not node and (key not in edges or (edges[key].assumes and not edge.assumes)):
                    edges[key] = edge
        return list(edges.values())

    def _becomes(self, permit: Permit, holder: Holder, span: Span) -> Iterator[Gain]:
        """The other identities that a permit lets its holder act as."""
        gain = permit.escalation.gain
        if gain == "users":
            yield from self._impersonate(permit, "User", span)
        elif gain == "groups" and _can_claim_a_user(holder):
            yield from self._impersonate(permit, "Group", span)
        elif gain == "bind":
            for role, scope, sure in self._bindable(permit, holder.grants):
                yield _role_gain(self.with_role(role, scope, span), f", such as {role}", scope, sure)
        elif gain == "escalate":
            for role, scope, sure in self._editable(permit, holder.grants):
                yield _role_gain(self.with_role(role, scope, span), "", scope, sure)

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
        """The node for whoever has a role within a scope."""
        if scope == CLUSTER and (role.namespace, role.name) == _EVERYTHING:
            return self._gains.admin
        grants = [Grant(rule, role, scope, sure) for rule, sure in self._authorizer.roles.rules(role)]
        principal = _Principal(grants, span, None if is_wide(scope) else scope)
        name = hub_name(Stable(f"{role.kind} `{role.name}`"), scope)
        return self._contents.hub((role, scope, span), name, Access.CONTROL, lambda hub: self._out_of(hub, principal))

    def _bindable(self, permit: Permit, grants: Sequence[Grant]) -> Iterator[tuple[Role, str, Tristate]]:
        """The roles that the holder can bind to itself, each with its scope. That takes writing a binding too."""
        of_cluster, everything = permit.escalation.resource == "clusterroles", self.roles.get(_EVERYTHING)
        for scope, writes in _may_write_bindings(permit, grants).items():
            if writes is Tristate.NO:
                continue
            if permit.grant.rule.names or not (of_cluster or _may_invent_roles(grants, scope)):
                for role, named in self._named_roles(permit, scope):
                    yield role, role.namespace or scope, writes & named
            elif everything:
                yield everything, scope, writes

    def _named_roles(self, permit: Permit, scope: str) -> Iterator[tuple[Role, Tristate]]:
        """The roles that a `bind` rule covers, or may. A Role can only be bound in its own namespace."""
        for role in self.roles.all():
            if permit.escalation.resource == "clusterroles":
                fits = not role.namespace
            else:
                fits = bool(role.namespace) and scope in (role.namespace, EVERY_NAMESPACE)
            if fits and (named := permit.grant.rule.covers_name(role.name)) is not Tristate.NO:
                yield role, named

    def _editable(self, permit: Permit, grants: Sequence[Grant]) -> Iterator[tuple[Role, str, Tristate]]:
        """`escalate` needs the right to change a role that the holder is bound to. Everyone has `system:basic-user`."""
        resource, everything = permit.escalation.resource, self._authorizer.roles.get(_EVERYTHING)
        held = [
            ("", "system:basic-user", CLUSTER),
            *((grant.role.namespace, grant.role.name, grant.scope) for grant in grants),
        ]
        for namespace, name, scope in dict.fromkeys(held):
            if everything and bool(namespace) == (resource == "roles") and permit.grant.holds_in(namespace):
                sure = permit.grant.rule.covers_name(name) & may(
                    grants, ["update patch", GROUP, resource, name], namespace
                )
                if sure is not Tristate.NO:
                    yield everything, scope, sure


def _can_claim_a_user(holder: Holder) -> bool:
    """A group can only be impersonated together with some user."""
    return any(permit.verb == "impersonate" and permit.escalation.gain != "groups" for permit in holder.permits)


def _role_gain(target: Node, how: str, scope: str, sure: Tristate) -> Gain:
    place = "in the cluster" if scope == CLUSTER else where(scope)
    assumption = None if sure is Tristate.YES else assume("the rest of what that takes, which is not known, is allowed")
    return Gain(target, how=f"{how} {place}", assumption=assumption)


def _may_write_bindings(permit: Permit, grants: Sequence[Grant]) -> dict[str, Tristate]:
    """For each scope in which a `bind` permit holds, whether the grants allow writing a binding there."""
    scopes = [permit.scope]
    if is_wide(permit.scope):
        scopes = [EVERY_NAMESPACE, *(grant.scope for grant in grants if grant.scope)]
    writes = {scope: may(grants, [_WRITE, GROUP, "rolebindings"], scope) for scope in dict.fromkeys(scopes)}
    if permit.escalation.resource == "clusterroles" and permit.scope == CLUSTER:
        writes[CLUSTER] = may(grants, [_WRITE, GROUP, "clusterrolebindings"], CLUSTER)
    return writes


def _may_invent_roles(grants: Sequence[Grant], scope: str) -> bool:
    """Whether the grants surely allow writing a Role with any rules."""
    return all(may(grants, [verbs, GROUP, "roles"], scope) is Tristate.YES for verbs in (_WRITE, "escalate"))


def _line(grant: Grant, otherwise: Span) -> Span:
    binding, span = grant.binding, grant.rule.span
    if span and binding:
        return span.through("bound at", binding.span)
    return span or (binding.span if binding else otherwise)


def _edge(node: Node, permit: Permit, gain: Gain, span: Span) -> Edge:
    is_sure = permit.sure is Tristate.YES
    unknown = None if is_sure else assume("the parts of the role or binding that are not known allow it")
    return Edge(
        source=node,
        requires=Access.CONTROL,
        target=gain.target,
        grants=gain.access,
        via=Mechanism.IDENTITY,
        why=f"which may {permit.escalation.does}{gain.how}: {_what_allows(permit)}",
        span=span,
        cause=_cause(permit.grant),
        assumes=unknown or permit.escalation.assuming or gain.assumption,
    )


def _what_allows(permit: Permit) -> str:
    """The role, verb and resource behind a permit, in words."""
    role, rule, escalation = permit.grant.role, permit.grant.rule, permit.escalation
    source = str(role) if rule.role == str(role) or not rule.span else f"{rule.role}, part of {role},"
    allows = f"{source} allows `{permit.verb}` on `{escalation.resource}`"
    if escalation.resource in rule.resources.known or "*" not in rule.resources.known:
        return allows
    if escalation.group in rule.groups.known:
        return f"{allows} by its `*`"
    return f"{allows}, as `*` covers every resource of every API group"


def _cause(grant: Grant) -> Cause | None:
    binding = grant.binding
    if binding is None:
        return None
    key, summary = f"{binding.kind}/{binding.scope}/{binding.name}", f"{grant.role} ({binding})"
    if binding.implied:
        advice = f"run it as an account of its own: its platform binds this one to {grant.role}"
        return Cause(key, summary, binding.span, advice)
    advice = f"take this subject out of {binding}, or bind it to a role that allows less than {grant.role}"
    return Cause(key, summary, binding.span, advice).removable(in_item=True)
