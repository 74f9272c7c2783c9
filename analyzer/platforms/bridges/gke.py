"""Google Cloud as the joins see it: Workload Identity, node pools, and who may use a GKE cluster."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from analyzer.catalog import Catalog
from analyzer.model.assumptions import Assumption, all_of, if_maybe
from analyzer.model.edges import Edge
from analyzer.model.facts import terraform as tf
from analyzer.model.facts.terraform import Resource
from analyzer.model.nodes import Node
from analyzer.model.tree import Tree
from analyzer.model.values import SymbolicString, Tristate
from analyzer.platforms.bridges import rbac
from analyzer.platforms.bridges.cloud_roles import CloudRoles
from analyzer.platforms.bridges.cluster_match import Hosting
from analyzer.platforms.bridges.provider import (
    Account,
    Admission,
    Claim,
    Managed,
    Metadata,
    NodeGroup,
    Trust,
    labels_in,
    taints_in,
)
from analyzer.platforms.cloud import arguments
from analyzer.platforms.cloud.assets import Asset, Assets
from analyzer.platforms.cloud.network.cidr import Block
from analyzer.platforms.cloud.network.flows import Flow
from analyzer.platforms.cloud.roles.model import Scope, attribute
from analyzer.platforms.gcp.build import Gcp
from analyzer.platforms.gcp.iam.build import GoogleIam
from analyzer.platforms.gcp.iam.hierarchy import PROJECT
from analyzer.platforms.gcp.iam.members import WorkloadMember
from analyzer.platforms.kubernetes.build import Built
from analyzer.platforms.kubernetes.rbac.authorizer import CLUSTER

_POOL_ENDING = "svc.id.goog"
_RUNTIME = "sandbox.gke.io/runtime"
_MODE = "node_config.workload_metadata_config.mode"
_ADVICE = 'turn on Workload Identity, and set `workload_metadata_config { mode = "GKE_METADATA" }` on the node pool'


class Gke:
    name = "gcp"

    def __init__(self, gcp: Gcp, catalog: Catalog) -> None:
        self.assets: Assets = gcp.resource_index
        self._gcp = gcp
        self._iam: GoogleIam = gcp.iam
        self._table = catalog.table("joins")
        self._roles = CloudRoles(self.name, self._iam.directory, self._table)
        members = {each.node for each in self._iam.workloads}
        self._accounts = [each for each in self._iam.directory.identities.values() if each.node not in members]
        self._trusting: dict[Node, list[Trust]] = {}

    def identities(self, name: SymbolicString) -> list[Node]:
        """An email in a manifest has the project that Terraform may not know."""
        start = str(name).partition("@")[0] + "@"
        alike = (each for each in self._accounts if str(each.name).startswith(start))
        found = [node for node, _ in self._iam.identities(None, name)]
        return found or [each.node for each in alike if each.name.equals(name) is not Tristate.NO]

    def accounts(self) -> Iterable[Account]:
        named = ((each.namespace.literal, each.name.literal) for each in self._iam.workloads)
        return [(namespace, name) for namespace, name in named if namespace and name]

    def trusts(self, hosting: Hosting, claim: Claim) -> Iterator[Trust]:
        if claim.audience and not str(claim.audience).endswith(_POOL_ENDING):
            return
        for pool, hosted in self._pools(hosting):
            for member, truth in self._iam.workload_members(pool, *claim.account):
                assumption = all_of(hosted, if_maybe(truth, f"{member.node} is this service account"))
                if span := member.node.span:
                    yield Trust(member.node, f"which is {member.node}", span, assumption, chosen=True)
                for trust in self._trusting_in(member):
                    yield trust._replace(assumption=all_of(assumption, trust.assumption))

    def data_edges(self, identity: Node) -> Iterable[Edge]:
        return self._iam.gains(identity)

    def node_groups(self, cluster: Managed, built: Built) -> list[NodeGroup]:
        alone, resource = Hosting({cluster: None}, frozenset()), cluster.resource
        found = [
            _group(asset, asset.resource.arguments, resource, why)
            for asset in self.assets.of_type("google_container_node_pool")
            for why in alone.is_named(asset.root, asset.resource.get("cluster"))[:1]
        ]
        for asset in self.assets.of(resource) if resource else ():
            inline = arguments.items(asset.resource.arguments, ["node_pool"])
            is_removed = tf.truth(asset.resource.get("remove_default_node_pool")) is Tristate.YES
            is_removed &= tf.truth(asset.resource.get("cluster_autoscaling", "enabled")) is Tristate.NO
            blocks = inline or ([] if is_removed and found else [asset.resource.arguments])
            found += [_group(asset, block, resource, None) for block in blocks]
        return found

    def node_identities(self, cluster: Resource) -> list[Node]:
        return []

    def admissions(self, hosting: Hosting, built: Built, identity: Node) -> Iterator[Admission]:
        if not (caller := self._iam.directory.identities.get(identity)):
            return
        for cluster, why in hosting.hosts.items():
            scope = self._scope(cluster) if cluster.cloud is self else None
            found = [*self._roles.within(built, caller, scope, CLUSTER)]
            found += self._roles.administration(built, caller, self._table["gke_administration"], scope)
            yield from (rbac.assuming(each, why) for each in found)
        # Any Google account can sign in, so a binding that names its email is enough.
        is_here = not hosting.hosts or any(each.cloud is self for each in hosting.hosts)
        if is_here and "@" in str(caller.name) and not caller.limit and identity.span:
            yield rbac.as_subject(built, "User", caller.name, "which signs in as", identity.span)

    def blocks(self, asset: Asset) -> list[Block]:
        return self._gcp.networks.blocks(asset)

    def exposure(self, asset: Asset) -> Flow:
        return self._gcp.networks.exposure(asset)

    def _scope(self, cluster: Managed) -> Scope | None:
        """A cluster that is only looked up inherits the grants of its project."""
        directory = self._iam.directory
        if cluster.resource:
            return directory.by_resource.get(cluster.resource)
        sources = cluster.root.data("google_container_cluster")
        projects = [attribute(each, "project") for each in sources if attribute(each, "name") == cluster.name]
        return next((each for each in directory.of_kind(PROJECT) if each.name in projects), None)

    def _pools(self, hosting: Hosting) -> Iterator[tuple[SymbolicString | None, Assumption | None]]:
        """The cluster's workload pool, or None where that is not known."""
        if not hosting.hosts:
            yield None, None
        for cluster, why in hosting.hosts.items():
            if cluster.cloud is self and (not cluster.resource or _has_pool(cluster.resource)):
                given = cluster.resource.get("workload_identity_config", "workload_pool") if cluster.resource else None
                yield tf.text(given), why

    def _trusting_in(self, member: WorkloadMember) -> list[Trust]:
        if member.node not in self._trusting:
            self._trusting[member.node] = [
                Trust(
                    account.node,
                    f"and {account.node} trusts that service account",
                    permit.span,
                    permit.assumption,
                    broad=not member.name.pieces,
                    on_request=True,
                )
                for account in self._accounts
                for permit in self._iam.permits(member.node, ["iam.serviceAccounts.getAccessToken"], account.node)
                if permit.assignment.dormant
            ]
        return self._trusting[member.node]


def _is_autopilot(cluster: Resource) -> bool:
    return tf.truth(cluster.get("enable_autopilot")) is Tristate.YES


def _has_pool(cluster: Resource) -> bool:
    return _is_autopilot(cluster) or cluster.get("workload_identity_config") is not None


def _group(asset: Asset, block: Tree, cluster: Resource | None, assumption: Assumption | None) -> NodeGroup:
    """A pool that does not say runs GKE's metadata server if its cluster has Workload Identity."""
    modes = [tf.literal(each) for each in arguments.items(block, [_MODE])]
    answers = {Tristate.of(mode == "GKE_METADATA") if mode else Tristate.MAYBE for mode in modes}
    by_default = Tristate.of(_has_pool(cluster)) if cluster else Tristate.MAYBE
    agent = answers.pop() if len(answers) == 1 else Tristate.MAYBE if answers else by_default
    is_managed = cluster is not None and _is_autopilot(cluster)
    span = arguments.line(block, _MODE) or asset.resource.span
    own = tf.get(block, "node_config", "labels")
    name = (
        SymbolicString.of("default-pool") if block is asset.resource.arguments and asset.resource is cluster else None
    )
    labels = {
        "cloud.google.com/gke-nodepool": name or tf.text(tf.get(block, "name")) or SymbolicString(),
        **labels_in(own),
    }
    taints, runtime = taints_in(tf.get(block, "node_config", "taint")), ""
    if (sandbox := tf.get(block, "node_config", "sandbox_config")) and not any(
        each.assumption for each in tf.elements(sandbox)
    ):
        runtime = "gvisor"
        labels[_RUNTIME], taints = SymbolicString.of(runtime), taints | {_RUNTIME}
    return NodeGroup(
        asset.node,
        str(asset.node),
        asset.resource.span,
        Metadata(~agent, Tristate.of(not is_managed), span, _ADVICE),
        labels,
        more_labels=is_managed or tf.is_open(own),
        taints=taints,
        runtime=runtime,
        agent=agent,
        assumption=all_of(assumption, asset.assumption),
    )
