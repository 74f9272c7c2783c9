"""Adds Google Cloud's identities to the graph: the accounts that compute holds, and on demand all that those allow."""

from __future__ import annotations

from collections.abc import Iterator

from analyzer.catalog import Catalog
from analyzer.model.diagnostics import Diagnostics
from analyzer.model.inventory import Inventory
from analyzer.model.keys import Stable
from analyzer.model.nodes import SYNTHETIC, Kind
from analyzer.model.values import SymbolicString, Tristate
from analyzer.platforms.cloud.compute import IdentityUse
from analyzer.platforms.cloud.roles.access import CloudLookups, HeldIdentity, Iam
from analyzer.platforms.cloud.roles.directory import Directory
from analyzer.platforms.cloud.roles.model import texts
from analyzer.platforms.gcp.iam.hierarchy import Hierarchy
from analyzer.platforms.gcp.iam.members import Members, WorkloadMember
from analyzer.platforms.gcp.iam.policies import Policies
from analyzer.platforms.gcp.iam.roles import Roles
from analyzer.platforms.gcp.iam.rows import GoogleIamTable
from analyzer.platforms.gcp.ingress import Ingress
from analyzer.platforms.gcp.resource_index import ResourceIndex


class GoogleIam(Iam):
    """Google Cloud's identities. `workloads` are the Kubernetes service accounts that policies name."""

    workloads: list[WorkloadMember]

    def workload_members(
        self, pool: SymbolicString | None, namespace: str, name: str
    ) -> list[tuple[WorkloadMember, Tristate]]:
        """The members that a Kubernetes service account is, or may be; with no `pool`, in any pool.

        Control of a member's `node` yields the roles that it is granted directly. `roles/iam.workloadIdentityUser`
        gives no edge, since it needs an annotation too: ask `permits(member.node,
        ["iam.serviceAccounts.getAccessToken"], account)`.
        """
        found = ((member, member.covers(pool, namespace, name)) for member in self.workloads)
        return [(member, truth) for member, truth in found if truth is not Tristate.NO]


def connect(
    resource_index: ResourceIndex, ingress: Ingress, inventory: Inventory, catalog: Catalog, diagnostics: Diagnostics
) -> GoogleIam:
    table = catalog.read(GoogleIamTable)
    directory = Directory(resource_index, inventory.graph, table)
    hierarchy = Hierarchy(directory)
    members, roles = Members(directory, hierarchy, table), Roles(directory, catalog)
    held_identities, keys = list(_held_identities(resource_index, hierarchy, members, roles)), list(members.keys(roles))
    policies = Policies(directory, hierarchy, members, roles, table, diagnostics)
    policies.read_grants()
    policies.read_denials()
    hierarchy.settle()
    policies.grant_defaults()
    if directory.public:
        held_identities += _anonymous(resource_index, directory)
    cloud = CloudLookups(
        members.find, resource_index.needs_route, lambda asset: resource_index.api_route(asset), ingress.gate
    )
    iam = GoogleIam(directory, cloud, held_identities, keys, inventory)
    iam.workloads = list(members.workloads.values())
    return iam


def _held_identities(
    resource_index: ResourceIndex, hierarchy: Hierarchy, members: Members, roles: Roles
) -> Iterator[HeldIdentity]:
    for use in resource_index.identity_uses:
        limit = roles.limit(use.scopes)
        if use.implied:
            project = hierarchy.project_of(use.compute.root, use.compute.resource)
            yield HeldIdentity(use, members.default(use.root, project, use.implied, use.span), limit=limit)
        for email, _ in texts(use.identity):
            for account, assumption in members.accounts(use.root, email, use.span):
                yield HeldIdentity(use, account, assumption, limit)


def _anonymous(resource_index: ResourceIndex, directory: Directory) -> Iterator[HeldIdentity]:
    """What is granted to everyone needs no service account."""
    named = {use.compute for use in resource_index.identity_uses}
    for asset in resource_index.all:
        if asset.type.kind is not Kind.WORKLOAD or asset in named:
            continue
        root, span = asset.root, asset.resource.span
        caller = directory.stranger(root, SymbolicString.of("allUsers"), Stable("the anonymous caller"), span)
        caller.is_declared, caller.node.traits = True, frozenset({SYNTHETIC})
        yield HeldIdentity(IdentityUse(asset, None, root, span), caller)
