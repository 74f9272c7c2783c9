"""GKE's Workload Identity: the IAM members that a pod's token is, and the Google accounts that trust those."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from analyzer.model.assumptions import Assumption, all_of, if_maybe
from analyzer.model.facts import terraform as tf
from analyzer.model.facts.terraform import Resource
from analyzer.model.nodes import Node
from analyzer.model.oidc import Acceptance, Claims, Trust
from analyzer.model.values import SymbolicString, Tristate
from analyzer.platforms.bridges.trusts.claims import Account, PodClaims
from analyzer.platforms.cloud.roles.evaluator import Permit
from analyzer.platforms.cloud.roles.model import Identity
from analyzer.platforms.gcp.iam.build import GoogleIam
from analyzer.platforms.gcp.iam.members import WorkloadMember

if TYPE_CHECKING:
    from analyzer.platforms.bridges.cluster_match import Hosting

CLOUD = "gcp"

_POOL_ENDING = "svc.id.goog"

_Members = list[tuple[WorkloadMember, Assumption | None]]


def is_autopilot(cluster: Resource) -> bool:
    return tf.truth(cluster.get("enable_autopilot")) is Tristate.YES


def has_workload_pool(cluster: Resource) -> bool:
    return is_autopilot(cluster) or cluster.get("workload_identity_config") is not None


def google_accounts(iam: GoogleIam) -> list[Identity]:
    """The identities that are no Kubernetes service account."""
    members = {member.node for member in iam.workloads}
    return [identity for identity in iam.directory.identities.values() if identity.node not in members]


class WorkloadPools:
    """Says what the members of clusters' workload pools are trusted with, and remembers its answers."""

    def __init__(self, iam: GoogleIam) -> None:
        self._iam = iam
        self._members: dict[tuple[Hosting, Account], _Members] = {}
        self._permits: dict[tuple[Node, Node], list[Permit]] = {}

    def trusts(self) -> Iterator[Trust]:
        if not self._iam.workloads:
            return
        for member in self._iam.workloads:
            yield Trust(identity=member.node, cloud=CLOUD, evaluate=partial(self._as_member, member.node))
        for account in google_accounts(self._iam):
            yield Trust(identity=account.node, cloud=CLOUD, evaluate=partial(self._as_account, account.node))

    def _as_member(self, identity: Node, claims: Claims) -> Iterator[Acceptance]:
        for member, assumption in self._members_of(claims):
            if member.node is identity and identity.span:
                yield Acceptance(identity, identity.span, assumption, chosen=True, why=f"which is {identity}")

    def _as_account(self, account: Node, claims: Claims) -> Iterator[Acceptance]:
        for member, assumption in self._members_of(claims):
            for permit in self._impersonations(member.node, account):
                assumed = all_of(assumption, permit.assumption)
                yield Acceptance(account, permit.span, assumed, broad=not member.name.pieces, on_request=True)

    def _members_of(self, claims: Claims) -> _Members:
        if not isinstance(claims, PodClaims) or (claims.audience and not str(claims.audience).endswith(_POOL_ENDING)):
            return []
        key = (claims.hosting, claims.account)
        if key not in self._members:
            self._members[key] = [
                (member, all_of(hosted, if_maybe(is_it, f"{member.node} is this service account")))
                for pool, hosted in _pools(claims.hosting)
                for member, is_it in self._iam.workload_members(pool, *claims.account)
            ]
        return self._members[key]

    def _impersonations(self, member: Node, account: Node) -> list[Permit]:
        """The grants that give no edge by themselves, since the pod must ask for the account too."""
        if (member, account) not in self._permits:
            permits = self._iam.permits(member, ["iam.serviceAccounts.getAccessToken"], account)
            self._permits[member, account] = [permit for permit in permits if permit.assignment.dormant]
        return self._permits[member, account]


def _pools(hosting: Hosting) -> Iterator[tuple[SymbolicString | None, Assumption | None]]:
    """The workload pool of each cluster that it may be, or None where that is not known."""
    if not hosting.hosts:
        yield None, None
    for cluster, assumption in hosting.hosts.items():
        if cluster.cloud.name != CLOUD:
            continue
        if not cluster.resource:
            yield None, assumption
        elif has_workload_pool(cluster.resource):
            yield tf.text(cluster.resource.get("workload_identity_config", "workload_pool")), assumption
