"""What each escalation leads to: Secrets, pods, other identities, the nodes, or the whole cluster."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import islice
from typing import NamedTuple

from msgspec import Struct

from analyzer.model.assumptions import Assumption, assume, if_maybe
from analyzer.model.edges import Access, Edge, Mechanism
from analyzer.model.keys import Stable
from analyzer.model.nodes import Kind, Node
from analyzer.model.spans import Span
from analyzer.model.values import Tristate
from analyzer.platforms.kubernetes.contents import (
    ACCOUNTS,
    CLAIMS,
    MOUNTABLE,
    PODS,
    SERVED,
    SPECS,
    TOKENS,
    Contents,
    Member,
    hub_name,
    is_wide,
    where,
    workloads_of,
)
from analyzer.platforms.kubernetes.data import CONFIG_MAP, SECRET
from analyzer.platforms.kubernetes.network.label_spoofing import LabelSpoofing, SpoofableLabels
from analyzer.platforms.kubernetes.objects import Objects
from analyzer.platforms.kubernetes.pools import Pools
from analyzer.platforms.kubernetes.rbac.authorizer import CLUSTER, Grant
from analyzer.platforms.kubernetes.rbac.permits import Permit
from analyzer.platforms.kubernetes.rbac.table import RbacTable

# Gains that are one access to the objects of one sort.
_PLAIN = {
    "secrets": (SECRET, Access.READ),
    "change-secrets": (SECRET, Access.WRITE),
    "config": (CONFIG_MAP, Access.READ),
    "change-config": (CONFIG_MAP, Access.WRITE),
    "specs": (SPECS, Access.READ),
    "pods": (PODS, Access.CONTROL),
    "ports": (PODS, Access.REACH),
    "accounts": (ACCOUNTS, Access.CONTROL),
    "traffic": (SERVED, Access.WRITE),
    "delete-claims": (CLAIMS, Access.WRITE),
}
_ALWAYS_THERE = ("default", "kube-system")


class Gain(NamedTuple):
    """What an escalation leads to. `how` goes on from the words for the escalation."""

    target: Node
    access: Access = Access.CONTROL
    how: str = ""
    assumption: Assumption | None = None


class Holder(Struct, frozen=True):
    """Everything that one identity may do. `home` is the namespace of a service account, and `name` its name."""

    grants: Sequence[Grant]
    permits: Sequence[Permit]
    home: str | None
    name: str = "default"


class Gains:
    """Turns each escalation that an identity is permitted into what it gains in this cluster."""

    def __init__(self, objects: Objects, contents: Contents, pools: Pools, spoofing: LabelSpoofing) -> None:
        self._spoofing = spoofing
        self._objects = objects
        self._contents = contents
        self._pools = pools
        cluster = objects.cluster
        self.admin = objects.graph.reserve(f"{cluster.scope}/admin", "admin", Kind.IDENTITY, "the whole cluster")
        self.admin.deployment = cluster.deployment
        administrators = objects.catalog.read(RbacTable).administrators
        self._admin_homes = {row.namespace for row in administrators if row.namespace}
        kinds = {f"{resource.group}/{resource.kind}" for resource in cluster.resources}
        self._has_admission_policies = objects.table.admission.match_any(kinds)
        self._with_policies = {
            resource.namespace for resource in cluster.resources if resource.kind.endswith("NetworkPolicy")
        }
        self._special: dict[str, Callable[[Permit, Holder, Span], Iterator[Gain]]] = {
            "admin": self._admin,
            "new-pod": self._create,
            "change-workloads": self._change,
            "kubelet": self._kubelet,
            "volumes": self._volumes,
            "relabel": self._relabel,
            "policies": self._policies,
            "pod-labels": self._pod_labels,
            "namespace-labels": self._namespace_labels,
            "delete-workloads": self._delete_workloads,
            "delete-namespaces": self._delete_namespaces,
        }

    def of(self, permit: Permit, holder: Holder, span: Span) -> Iterator[Gain]:
        """What a holder gains by one permit. `span` is the line of the rule."""
        gain = permit.escalation.gain
        if gain in _PLAIN:
            yield from self._objects_of(permit, *_PLAIN[gain])
            if permit.escalation.resource == "serviceaccounts/token":
                yield from self._objects_of(permit, TOKENS, Access.CONTROL)
        elif gain in self._special:
            yield from self._special[gain](permit, holder, span)

    def of_admin(self) -> Iterator[Edge]:
        """The edges from the cluster's administrator to its nodes and to all that it holds."""

        def edge(target: Node, access: Access, span: Span) -> Edge:
            return Edge(
                source=self.admin,
                requires=Access.CONTROL,
                target=target,
                grants=access,
                via=Mechanism.IDENTITY,
                why=f"including {target}",
                span=span,
            )

        for host in self._pools.hosts:
            # No file declares a pool, so a pod that runs on it has to stand witness.
            yield from (edge(host, Access.CONTROL, guest.root.span) for guest, _ in islice(self._pools.guests(host), 1))
        for sort, access, _ in ((PODS, Access.CONTROL, ""), *MOUNTABLE):
            yield from (edge(member.node, access, member.span) for member in self._contents.members(sort, CLUSTER))

    def _objects_of(self, permit: Permit, sort: str, access: Access) -> Iterator[Gain]:
        scope, contents = permit.scope, self._contents
        if permit.grant.rule.names:
            for member, assumption in self._named(permit, sort):
                yield Gain(member.node, access, f", namely {member.node}", assumption)
            return
        everything = sort == SECRET and access is Access.READ
        yield Gain(
            contents.every_secret(scope) if everything else contents.every(sort, scope, access),
            access,
            f" {where(scope)}",
        )
        if sort == ACCOUNTS and self._holds_admin(scope):
            yield Gain(self.admin, how=f" {where(scope)}, among them those of the cluster's own controllers")

    def _named(self, permit: Permit, sort: str) -> Iterator[tuple[Member, Assumption | None]]:
        """The members of a sort in the permit's scope that its `resourceNames` cover, each with what that assumes."""
        names = permit.grant.rule.names
        for member in self._contents.members(sort, permit.scope):
            if not names or any(fnmatchcase(name, pattern) for name in names.known - {"*"} for pattern in member.names):
                yield member, None
            elif (listed := names.has(*member.names)) is not Tristate.NO:
                yield member, if_maybe(listed, "the name in `resourceNames`, which is not known, is its name")

    def _holds_admin(self, scope: str) -> bool:
        return is_wide(scope) or scope in self._admin_homes

    def _admin(self, permit: Permit, holder: Holder, span: Span) -> Iterator[Gain]:
        if permit.scope == CLUSTER:
            yield Gain(self.admin, how=" in the cluster")

    def _create(self, permit: Permit, holder: Holder, span: Span) -> Iterator[Gain]:
        yield Gain(self._new_pod(permit.scope, span), how=f" {where(permit.scope)}")

    def _change(self, permit: Permit, holder: Holder, span: Span) -> Iterator[Gain]:
        """Whoever edits a pod template has the pods, and can make them any pod that the namespace allows."""
        kind = permit.escalation.kind
        sort = workloads_of(kind.group, kind.kind) if kind else PODS
        yield from self._objects_of(permit, sort, Access.CONTROL)
        namespaces = {member.namespace: assumption for member, assumption in self._named(permit, sort)}
        for namespace, assumption in namespaces.items():
            yield Gain(self._new_pod(namespace, span), how=f" {where(namespace)}", assumption=assumption)
        if is_wide(permit.scope) or not namespaces:
            assumption = assume("one that these files do not show runs there")
            yield Gain(self._new_pod(permit.scope, span), how=f" {where(permit.scope)}", assumption=assumption)

    def _new_pod(self, scope: str, span: Span) -> Node:
        def edges(hub: Node) -> Iterator[Edge]:
            gains = [
                Gain(self._contents.every(sort, scope, access), access, f"which can {why} there")
                for sort, access, why in MOUNTABLE
            ]
            if self._holds_admin(scope):
                gains.append(Gain(self.admin, how="which can run as one of the cluster's own controllers"))
            for target, access, why, _ in gains:
                yield Edge(
                    source=hub,
                    requires=Access.CONTROL,
                    target=target,
                    grants=access,
                    via=Mechanism.IDENTITY,
                    why=why,
                    span=span,
                )
            if is_wide(scope) or not self._objects.pod_security(scope):
                place = None if is_wide(scope) else self._objects.namespace_span(scope)
                why = "which can be privileged, as no Pod Security level is enforced"
                for host in self._pools.hosts:
                    yield Edge(
                        source=hub,
                        requires=Access.CONTROL,
                        target=host,
                        grants=Access.CONTROL,
                        via=Mechanism.ESCAPE,
                        why=why,
                        span=place or span,
                        assumes=self._admitted(scope),
                        traits=frozenset({"privileged-pod"}),
                    )

        return self._contents.hub(("new pod", scope, span), hub_name(Stable("a new pod"), scope), Access.CONTROL, edges)

    def _admitted(self, scope: str) -> Assumption | None:
        """What must be assumed for a privileged pod to be admitted in a scope."""
        if self._has_admission_policies:
            return assume("the cluster's admission policies, which are not evaluated, let such a pod in")
        if is_wide(scope) or scope in _ALWAYS_THERE or self._objects.namespace_span(scope):
            return None
        return assume(f"namespace `{scope}`, which these files do not declare, enforces no Pod Security level")

    def _kubelet(self, permit: Permit, holder: Holder, span: Span) -> Iterator[Gain]:
        named = assume("the pod runs on one of the nodes that the rule names") if permit.grant.rule.names else None
        yield Gain(self._contents.every(PODS, CLUSTER, Access.CONTROL), how=" in any pod", assumption=named)
        for host in self._pools.hosts:
            yield Gain(
                host,
                how=" in the node's own pods",
                assumption=assume("a privileged one, such as kube-proxy, has a shell"),
            )

    def _volumes(self, permit: Permit, holder: Holder, span: Span) -> Iterator[Gain]:
        if any(_overlap(scope, permit.scope) for scope in _pod_scopes(holder)):
            for host in self._pools.hosts:
                yield Gain(host, how=" of a node's root folder, and pods that mount them")

    def _relabel(self, permit: Permit, holder: Holder, span: Span) -> Iterator[Gain]:
        """A RoleBinding is enough: to the authorizer, a Namespace lies within itself."""
        for scope in _pod_scopes(holder):
            guarded = not is_wide(scope) and self._objects.pod_security(scope)
            if guarded and _overlap(scope, permit.scope) and permit.grant.rule.covers_name(scope) is not Tristate.NO:
                how = f" to lift Pod Security {where(scope)}, and then create a privileged pod there"
                yield from (Gain(host, how=how, assumption=self._admitted(scope)) for host in self._pools.hosts)

    def _pod_labels(self, permit: Permit, holder: Holder, span: Span) -> Iterator[Gain]:
        for namespace, assumption in self._where_labels_are_chosen(permit, holder).items():
            account = holder.name if namespace == holder.home else "default"
            relabels = any(_relabels(other, namespace) is Tristate.YES for other in holder.permits)
            hub = self._spoofed_pod(SpoofableLabels(namespace, account, of_pod=True, of_namespace=relabels), span)
            yield Gain(hub, how=f" {where(namespace)}", assumption=assumption)

    def _where_labels_are_chosen(self, permit: Permit, holder: Holder) -> dict[str, Assumption | None]:
        """A right in every namespace gives all their pods outright, so only the holder's own is tried."""
        if permit.verb == "create":
            return {(holder.home or "default") if is_wide(permit.scope) else permit.scope: None}
        kind = permit.escalation.kind
        sort = workloads_of(kind.group, kind.kind) if kind else PODS
        namespaces: dict[str, Assumption | None] = {}
        for member, assumption in self._named(permit, sort):
            is_certain = member.namespace in namespaces and namespaces[member.namespace] is None
            if member.namespace in (permit.scope, holder.home) and not is_certain:
                namespaces[member.namespace] = assumption
        return namespaces

    def _namespace_labels(self, permit: Permit, holder: Holder, span: Span) -> Iterator[Gain]:
        if holder.home is not None and (named := _relabels(permit, holder.home)) is not Tristate.NO:
            hub = self._spoofed_pod(SpoofableLabels(holder.home, holder.name, of_pod=False, of_namespace=True), span)
            yield Gain(hub, assumption=if_maybe(named, "the rule names its own namespace"))

    def _spoofed_pod(self, spoofable: SpoofableLabels, span: Span) -> Node:
        name = hub_name(Stable("a pod with chosen labels"), spoofable.namespace)
        return self._contents.hub(
            spoofable, name, Access.CONTROL, lambda hub: self._spoofing.edges(hub, spoofable, span)
        )

    def _delete_workloads(self, permit: Permit, holder: Holder, span: Span) -> Iterator[Gain]:
        if kind := permit.escalation.kind:
            yield from self._objects_of(permit, workloads_of(kind.group, kind.kind), Access.WRITE)

    def _delete_namespaces(self, permit: Permit, holder: Holder, span: Span) -> Iterator[Gain]:
        rule = permit.grant.rule
        scopes = self._objects.namespaces if rule.names else [permit.scope]
        for scope in scopes:
            if _overlap(scope, permit.scope) and (named := rule.covers_name(scope)) is not Tristate.NO:
                assumption = if_maybe(named, "the rule names this namespace")
                pods = self._contents.every(PODS, scope, Access.WRITE)
                yield Gain(pods, Access.WRITE, f", with {pods}", assumption)

    def _policies(self, permit: Permit, holder: Holder, span: Span) -> Iterator[Gain]:
        """A connection opens once neither end has a policy that the holder cannot change."""
        editable = {other.scope for other in holder.permits if other.escalation.gain == "policies"}
        no_other_policy = self._assume_no_other_policy(permit)
        can_leave = holder.home is not None and self._is_open(holder.home, editable)
        leaves = None if can_leave else assume("its own egress policy lets it through")
        how = f" {where(permit.scope)}, and so connect to "
        lifts_own = self._lifts(permit, holder.home)
        if lifts_own:
            for target in (self._objects.graph.internet, self._objects.graph.metadata):
                yield Gain(target, Access.REACH, f"{how}{target}", no_other_policy)
        for pods in self._opened_pods(permit, editable, lifts_own):
            yield Gain(pods, Access.REACH, f"{how}{pods}", no_other_policy or leaves)

    def _opened_pods(self, permit: Permit, editable: set[str], lifts_own: bool) -> Iterator[Node]:
        """The hub for the pods of each namespace whose policies the permit lifts, or that only its own kept it from."""
        for namespace in list(self._objects.namespaces):
            if self._lifts(permit, namespace) or (lifts_own and self._is_open(namespace, editable)):
                yield self._contents.every(PODS, namespace, Access.REACH)

    def _is_open(self, namespace: str, editable: set[str]) -> bool:
        """Whether a namespace has no network policy outside the `editable` scopes."""
        return namespace not in self._with_policies or any(_overlap(namespace, scope) for scope in editable)

    def _lifts(self, permit: Permit, namespace: str | None) -> bool:
        """Whether a namespace has network policies, which the permit can change."""
        if namespace is None or self._with_policies.isdisjoint({namespace, CLUSTER}):
            return False
        return _overlap(namespace, permit.scope)

    def _assume_no_other_policy(self, permit: Permit) -> Assumption | None:
        if CLUSTER in self._with_policies and permit.scope != CLUSTER:
            return assume("no cluster-wide policy is in the way")
        return assume("the policy that the rule names is the one in the way") if permit.grant.rule.names else None


def _pod_scopes(holder: Holder) -> list[str]:
    return list(dict.fromkeys(permit.scope for permit in holder.permits if permit.escalation.gain == "new-pod"))


def _relabels(permit: Permit, namespace: str) -> Tristate:
    applies = permit.escalation.gain == "namespace-labels" and _overlap(namespace, permit.scope)
    return permit.sure & permit.grant.rule.covers_name(namespace) if applies else Tristate.NO


def _overlap(one: str, other: str) -> bool:
    return one == other or is_wide(one) or is_wide(other)
