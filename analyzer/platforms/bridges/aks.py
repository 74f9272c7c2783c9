"""Azure as the joins see it: federated credentials, node pools, and who may use an AKS cluster."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from analyzer.catalog import Catalog, patterns
from analyzer.model.assumptions import Assumption, all_of, if_maybe
from analyzer.model.edges import Cause, Edge
from analyzer.model.facts import terraform as tf
from analyzer.model.facts.terraform import Resource, Root
from analyzer.model.nodes import Node
from analyzer.model.tree import Tree
from analyzer.model.values import SymbolicString, Tristate
from analyzer.platforms.azure.build import Azure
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
from analyzer.platforms.cloud.roles.access import Iam
from analyzer.platforms.cloud.roles.model import Identity, Scope, attribute, texts
from analyzer.platforms.kubernetes.build import Built
from analyzer.platforms.kubernetes.rbac.authorizer import CLUSTER

_CLUSTER_KIND = "microsoft.containerservice/managedclusters"
_ENTRA = "azure_active_directory_role_based_access_control"
_SUBJECT = re.compile(r"system:serviceaccount:([\w.-]+):([\w.-]+)")
_ADVICE = "block 169.254.169.254 with a network policy, or take these roles from the kubelet's identity"


class _Credential(NamedTuple):
    root: Root
    resource: Resource
    subject: SymbolicString
    audiences: list[SymbolicString]
    identities: list[tuple[Node, Assumption | None]]


class Aks:
    name = "azure"

    def __init__(self, azure: Azure, catalog: Catalog) -> None:
        self.assets: Assets = azure.resource_index
        self._azure = azure
        self._iam: Iam = azure.iam
        self._table = catalog.table("joins")
        self._roles = CloudRoles(self.name, self._iam.directory, self._table)
        self._credentials = list(self._read_credentials())

    def identities(self, name: SymbolicString) -> list[Node]:
        return [node for node, _ in self._iam.identities(None, name)]

    def accounts(self) -> Iterable[Account]:
        matches = (_SUBJECT.fullmatch(each.subject.literal or "") for each in self._credentials)
        return [(match[1], match[2]) for match in matches if match]

    def trusts(self, hosting: Hosting, claim: Claim) -> Iterator[Trust]:
        for root, resource, subject, audiences, identities in self._credentials:
            fits = subject.equals(claim.subject) & claim.is_for(audiences)
            if fits is Tristate.NO:
                continue
            clusters = root.referenced(resource.get("issuer"), *(row["type"] for row in self._table["clusters"]))
            issued = [why for each in clusters for why in hosting.is_resource(root, each)] if clusters else [None]
            span = arguments.line(resource.arguments, "subject") or resource.span
            for node, meant in identities if issued else ():
                assumption = all_of(min(issued, key=bool), meant, resource.assumption)
                assumption = all_of(assumption, if_maybe(fits, f"`{resource.address}` is for this service account"))
                yield Trust(node, f"and {node} trusts that service account", span, assumption, chosen=True)

    def data_edges(self, identity: Node) -> Iterable[Edge]:
        return self._iam.gains(identity)

    def node_groups(self, cluster: Managed, built: Built) -> list[NodeGroup]:
        if not cluster.resource:
            return []
        pools = self.assets.naming(cluster.resource, "azurerm_kubernetes_cluster_node_pool", "kubernetes_cluster_id")
        found = [_group(asset, cluster.resource.get("default_node_pool")) for asset in self.assets.of(cluster.resource)]
        return found + [
            _group(asset, asset.resource.arguments) for each in pools for asset in self.assets.of(each.resource)
        ]

    def node_identities(self, cluster: Resource) -> list[Node]:
        uses = (use for use in self._azure.resource_index.identity_uses if use.compute.resource is cluster)
        return [node for use in uses for node, _ in self._iam.identities(use.root, use.identity)]

    def admissions(self, hosting: Hosting, built: Built, identity: Node) -> Iterator[Admission]:
        caller = self._iam.directory.identities.get(identity)
        for cluster, why in hosting.hosts.items():
            if caller and cluster.cloud is self:
                declared = cluster.resource
                found = (
                    self._into(built, caller, declared) if declared else self._into_undeclared(built, caller, cluster)
                )
                yield from (rbac.assuming(each, why) for each in found)

    def blocks(self, asset: Asset) -> list[Block]:
        return self._azure.networks.blocks(asset)

    def exposure(self, asset: Asset) -> Flow:
        return self._azure.networks.exposure(asset)

    def _read_credentials(self) -> Iterator[_Credential]:
        others = patterns(self._table["other_issuers"])
        for row in self._table["federated_credentials"]:
            for root, resource in self._iam.directory.resources(row["type"]):
                if others.match(str(attribute(resource, "issuer"))):
                    continue
                owner = arguments.first(resource.arguments, row["of"])
                applications = root.referenced(owner, "azuread_application", "azuread_application_registration")
                ids = [owner, *(each.attribute("client_id") for each in applications)]
                identities = [found for each in ids for found in self._iam.identities(root, each)]
                audiences = [text for text, _ in texts(resource.get(row["audiences"]))]
                yield _Credential(root, resource, attribute(resource, "subject"), audiences, identities)

    def _into(self, built: Built, caller: Identity, cluster: Resource) -> Iterator[Admission]:
        ways, entra = self._table["aks_administration"], cluster.get(_ENTRA)
        scope = self._iam.directory.by_resource.get(cluster)
        permissions = [*ways["always"], *([] if entra else ways["without_entra"])]
        permissions += ways["local"] if tf.truth(cluster.get("local_account_disabled")) is not Tristate.YES else []
        yield from self._roles.administration(built, caller, permissions, scope)
        if entra:
            yield from self._as_administrator(built, caller, entra)
            yield from self._as_subject(built, caller)
        if scope and (by_azure := tf.truth(tf.get(entra, "azure_rbac_enabled"))) is not Tristate.NO:
            assumption = if_maybe(by_azure, "the cluster uses Azure RBAC")
            yield from (rbac.assuming(each, assumption) for each in self._by_azure_rbac(built, caller, scope))

    def _into_undeclared(self, built: Built, caller: Identity, cluster: Managed) -> Iterator[Admission]:
        """Its settings are not known, so it is taken to honour what is granted on it."""
        ways = self._table["aks_administration"]
        yield from self._as_subject(built, caller)
        for scope in self._iam.directory.find(cluster.root, _CLUSTER_KIND, cluster.name):
            yield from self._roles.administration(built, caller, [*ways["always"], *ways["local"]], scope)
            yield from self._by_azure_rbac(built, caller, scope)

    def _by_azure_rbac(self, built: Built, caller: Identity, scope: Scope) -> Iterator[Admission]:
        yield from self._roles.within(built, caller, scope, CLUSTER)
        for inner in (each for each in scope.inner if each.kind == f"{_CLUSTER_KIND}/namespaces"):
            yield from self._roles.within(built, caller, inner, str(inner.name))

    def _as_administrator(self, built: Built, caller: Identity, entra: Tree) -> Iterator[Admission]:
        memberships = caller.memberships()
        for value, span in arguments.placed_items(entra, ["admin_group_object_ids"]):
            for group in self._iam.directory.names.find(caller.root, tf.text(value) or SymbolicString(), "group"):
                if group in memberships:
                    cause = Cause("aks-admins", "the cluster's administrators", span, "take it out of this group")
                    why = f"which is in {group.node}, whose members administer the cluster"
                    yield Admission(built.identities.admin, why, span, cause, memberships[group])

    def _as_subject(self, built: Built, caller: Identity) -> Iterator[Admission]:
        """Bindings name a caller and its groups by their object ids."""
        own = self.assets.lookup.find(caller.root, caller.name, "azurerm_user_assigned_identity")
        subjects = [("Group", each.name, why) for each, why in caller.memberships().items() if each is not caller]
        subjects += [("User", attribute(each.resource, "principal_id"), None) for each in own]
        for kind, name, why in subjects:
            if span := caller.node.span:
                yield rbac.assuming(rbac.as_subject(built, kind, name, "which signs in as", span), why)


def _group(asset: Asset, block: Tree | None) -> NodeGroup:
    """Every pod can ask the metadata service for the kubelet's identity."""
    name, own, span = (
        tf.text(tf.get(block, "name")) or SymbolicString(),
        tf.get(block, "node_labels"),
        asset.resource.span,
    )
    labels = {"agentpool": name, "kubernetes.azure.com/agentpool": name, **labels_in(own)}
    taints = taints_in(tf.get(block, "node_taints"))
    if tf.truth(tf.get(block, "only_critical_addons_enabled")) is Tristate.YES:
        taints |= {"CriticalAddonsOnly"}
    runtime = "kata" if (tf.literal(tf.get(block, "workload_runtime")) or "").startswith("Kata") else ""
    served = Metadata(Tristate.YES, Tristate.YES, span, _ADVICE)
    return NodeGroup(
        asset.node,
        str(asset.node),
        span,
        served,
        labels,
        tf.is_open(own),
        taints,
        assumption=asset.assumption,
        runtime=runtime,
    )
