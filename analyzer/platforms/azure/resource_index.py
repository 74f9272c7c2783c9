"""The Azure resources of every root in a scan, their scopes, and the managed identities that compute runs as."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from analyzer.catalog import Catalog
from analyzer.catalog.rows import Row, Table
from analyzer.model.assumptions import all_of, assume
from analyzer.model.facts import terraform as tf
from analyzer.model.facts.terraform import Resource, Root
from analyzer.model.graph import GraphBuilder
from analyzer.model.nodes import Kind
from analyzer.model.tree import Scalar, Tree
from analyzer.model.values import SymbolicString, Tristate
from analyzer.platforms.azure import azapi
from analyzer.platforms.cloud import arguments
from analyzer.platforms.cloud.assets import Asset, Assets
from analyzer.platforms.cloud.compute import IdentityUse
from analyzer.platforms.cloud.roles.model import Gate, computed
from analyzer.platforms.cloud.types import Link, Paths, ResourceSections, Switches

_PARENTS = ("parent_id", "key_vault_id", "storage_account_id", "server_id", "kubernetes_cluster_id")
_DEEPEST = 6


class PublicAccess(Link, frozen=True):
    off: Switches
    rules: Paths
    clients: Paths


class AnonymousAccess(Row, frozen=True):
    type: str
    level: str
    open: tuple[str, ...]
    account: Paths
    accounts: tuple[str, ...]
    allowed_by: Paths


class AzureResources(ResourceSections, Table, frozen=True):
    file = "azure_resources"

    add_ons: dict[str, str]
    public_access: PublicAccess
    anonymous_access: AnonymousAccess


class ResourceIndex(Assets):
    """The assets of Azure. `full_name` is the resource id, and `type.service` its type in Resource Manager.

    In `roots`, an `azapi_resource` has the type that it declares, in lower case (`microsoft.app/sessionpools`), and a
    `body` that is a tree. `lookup.find` also finds resources that are no asset, such as identities.
    """

    table: AzureResources

    def __init__(self, roots: Sequence[Root], catalog: Catalog, graph: GraphBuilder) -> None:
        super().__init__([azapi.typed(root) for root in roots], catalog.read(AzureResources), graph)
        for asset in self.all:
            self._inherit(asset)
        self.identity_uses: list[IdentityUse] = []
        for asset in self.all:
            if asset.type.kind is Kind.HOST:
                self.identity_uses += self._of_nodes(asset)
            elif asset.type.kind is Kind.WORKLOAD and self._lends_identity(asset):
                self.identity_uses += self._of_workload(asset)
        # Whether compute can call Azure's APIs. The networks, once read, say no where they block every route.
        self.api_route: Callable[[Asset], Tristate] = lambda _: Tristate.YES

    def ids(self, root: Root, resource: Resource) -> list[SymbolicString]:
        """A resource's id, then those of what it lies in, up to one that spells out the group and the subscription.

        A role assignment covers the resource if its scope is one of these, or a whole-segment prefix of one.
        """
        found = [tf.text(resource.attribute(name)) for name in self._id_attributes(resource)]
        for _ in range(_DEEPEST):
            value = arguments.first(resource.arguments, _PARENTS)
            found.append(tf.text(value))
            if not (parent := self.parent(root, resource)):
                break
            resource = parent
        return list(dict.fromkeys(filter(None, found)))

    def parent(self, root: Root, resource: Resource) -> Resource | None:
        """The declared resource that this one is part of, as a secret is of its vault."""
        value = tf.text(arguments.first(resource.arguments, _PARENTS))
        referred = (other for other in root.referenced(value) if not other.is_data and other is not resource)
        return next((other for other in referred if tf.text(other.attribute("id")) == value), None)

    def needs_route(self, asset: Asset) -> bool:
        """Whether its data is served on its own ports, so that a grant needs reach to it as well."""
        return asset.type.ports is not None and not asset.type.public_api

    def gate(self, asset: Asset) -> Gate | None:
        """A store whose public access is off, or is denied to all, takes calls only by a private endpoint."""
        if not asset.type.public_api:
            return None
        table, resource = self.table.public_access, asset.resource
        rules = self.network_rules(asset)
        denying = (rule for rule in rules if not arguments.items(rule, table.clients) and not rule.assumption)
        closed = arguments.any_is(resource.arguments, table.off)
        closed |= Tristate.any(Tristate.of(tf.literal(tf.get(rule, "default_action")) == "Deny") for rule in denying)
        return Gate(closed, asset.node, assume(f"it finds a way to {asset.node}, which is closed to the public"))

    def network_rules(self, asset: Asset) -> list[Tree]:
        table, resource = self.table.public_access, asset.resource
        apart = (match.resource.arguments for match in self.naming(resource, table.type, table.path))
        return [*arguments.items(resource.arguments, table.rules), *apart]

    def _id_attributes(self, resource: Resource) -> tuple[str, ...]:
        return (self.types[resource.type].ids if resource.type in self.types else ()) or ("id",)

    def _inherit(self, asset: Asset) -> None:
        """A part, such as a container or a secret, is in the zone of its whole unless it says otherwise."""
        parent = self.parent(asset.root, asset.resource)
        asset.node.parent = next((whole.node for whole in self.of(parent)), None) if parent else None

    def _of_workload(self, asset: Asset) -> Iterator[IdentityUse]:
        resource = asset.resource
        use = partial(IdentityUse, compute=asset, root=asset.root, through_metadata=asset.type.machine)
        for kind, span in arguments.placed_items(resource.arguments, ["identity.type", "body.identity.type"]):
            literal = tf.literal(kind)
            if literal is None or "systemassigned" in literal.lower():
                principal = tf.get(resource.attribute("identity"), "principal_id")
                assumption = all_of(kind.assumption, None if literal else assume("its identity is system-assigned"))
                yield use(identity=principal, span=span, assumption=assumption, implied="system")
        for identity, span in arguments.placed_items(resource.arguments, ["identity.identity_ids"]):
            yield use(identity=identity, span=span, assumption=identity.assumption)
        for id, entry in tf.entries(resource.get("body", "identity", "userAssignedIdentities")):
            yield use(identity=Scalar(id, entry.span), span=entry.span, assumption=entry.assumption)

    def _of_nodes(self, nodes: Asset) -> Iterator[IdentityUse]:
        """Nodes hold the identities of the kubelet and the add-ons. The cluster's own is its control plane's."""
        cluster = self.parent(nodes.root, nodes.resource) or nodes.resource
        if not self.types.get(cluster.type, nodes.type).kubelet:
            return
        use = partial(IdentityUse, compute=nodes, root=nodes.root, through_metadata=True)
        if given := cluster.get("kubelet_identity", "user_assigned_identity_id"):
            yield use(identity=given, span=nodes.resource.span)
        else:
            principal = tf.get(cluster.attribute("kubelet_identity"), "object_id")
            yield use(identity=principal, span=nodes.resource.span, implied="kubelet")
        for add_on, name in self.table.add_ons.items():
            for block, span in arguments.placed_items(cluster.arguments, [add_on]):
                principal = Scalar(computed(cluster, add_on, f"{name}[0].object_id"), span)
                yield use(identity=principal, span=span, assumption=block.assumption, implied=name)

    def _lends_identity(self, asset: Asset) -> bool:
        """A session pool keeps its identity for pulling images, unless a setting hands it to the sessions."""
        paths = asset.type.identity_lifecycle
        stages = map(tf.literal, arguments.items(asset.resource.arguments, paths))
        return not paths or any(stage is None or stage.lower() in ("main", "all") for stage in stages)
