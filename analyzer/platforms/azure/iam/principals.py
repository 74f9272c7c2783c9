"""Managed identities, service principals and groups, and the ids that name them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from analyzer.model.assumptions import Assumption, all_of, assume
from analyzer.model.edges import Cause
from analyzer.model.facts import terraform as tf
from analyzer.model.facts.terraform import Resource, Root
from analyzer.model.keys import Stable
from analyzer.model.nodes import SYNTHETIC, Kind, Node
from analyzer.model.values import SymbolicString
from analyzer.platforms.azure.iam.rows import KubeconfigAttribute, PrincipalKey
from analyzer.platforms.cloud.assets import node_for
from analyzer.platforms.cloud.compute import IdentityUse
from analyzer.platforms.cloud.lookup import shown
from analyzer.platforms.cloud.roles.access import Candidates, IdentityKey
from analyzer.platforms.cloud.roles.directory import Directory, referred
from analyzer.platforms.cloud.roles.model import Assignment, Identity, Permissions, Role, attribute, computed, texts

_MANAGED = Stable("managed identity")
_USER_ASSIGNED = "microsoft.managedidentity/userassignedidentities"


class Principals:
    """Declares Azure's identities and groups in the directory, and finds those that an id names."""

    def __init__(self, directory: Directory) -> None:
        self._directory = directory
        # Identities that compute is given by an id alone, so that their principal ids are not known.
        self._unplaced: list[Identity] = []
        self._system: dict[Resource, Identity] = {}
        for root, resource in directory.resources("azurerm_user_assigned_identity", _USER_ASSIGNED):
            directory.by_resource[resource].nodes = [self._declare(root, resource, _MANAGED).node]
        for root, resource in directory.resources("azuread_service_principal"):
            self._declare(root, resource, Stable("service principal"))
        for root in directory.resource_index.roots:
            self._look_up(root)
        self._read_groups()

    def find(self, root: Root, id: SymbolicString) -> Candidates:
        """The known identities that a principal id, a client id or a resource id stands for."""
        found = self._directory.names.find(root, id)
        if not found and (path := id.match(r".*/resourceGroups/([^/]+)/.*/userAssignedIdentities/([^/]+)")):
            found = self._directory.names.find(root, SymbolicString.of(path[0], "/", path[1]))
        if not found and id.is_one_symbol:
            found = self._from_azapi(root, id)
        return [
            (identity, None if len(found) == 1 else assume(f"it is {identity.node} that is meant"))
            for identity in found
        ]

    def _from_azapi(self, root: Root, id: SymbolicString) -> list[Identity]:
        """What `azapi` gives back is known only by the resource that it came from."""
        scopes = (self._directory.by_resource.get(resource) for resource in root.referenced(id, _USER_ASSIGNED))
        return [self._directory.identities[node] for scope in scopes if scope for node in scope.nodes]

    def granted(self, root: Root, id: SymbolicString) -> Candidates:
        """The identities that the principal of a grant may be. An id that Azure will assign is no input's value."""
        found = self.find(root, id) or [(group, None) for group in self._directory.names.find(root, id, "group")]
        if not found and id.is_one_symbol:
            # However the output of a workload is taken apart, its only principal is its own identity.
            found = [(self._system[compute], None) for compute in root.referenced(id) if compute in self._system]
        maker = self._directory.resource_index.opaque.behind(root, id) if id.is_one_symbol else None
        if maker and all(identity.name == id for identity, _ in found):
            return [
                (self._directory.stranger(root, id, _MANAGED, maker.resource.span), None),
                *self._maybe_unplaced(root, id),
            ]
        return found or self._maybe_unplaced(root, id)

    def _maybe_unplaced(self, root: Root, id: SymbolicString) -> Candidates:
        if root.referenced(id):
            return []
        return [
            (identity, assume(f"the grant's principal is {identity.node}"))
            for identity in self._unplaced
            if identity.root is root
        ]

    def held(self, use: IdentityUse) -> Iterator[tuple[Identity, Assumption | None]]:
        for id, _ in texts(use.identity):
            if found := self.find(use.root, id):
                yield from found
            elif use.implied:
                yield self._implied(use, id), None
            else:
                identity = self._directory.stranger(use.root, id, _MANAGED, use.span)
                identity.node.names = (shown(id.split("/")[-1]), *identity.node.names)
                self._unplaced.append(identity)
                yield identity, None

    def keys(self, rows: Iterable[PrincipalKey]) -> Iterator[IdentityKey]:
        for row in rows:
            for root, resource in self._directory.resources(row.type):
                for owner in root.referenced(resource.arguments, *row.of):
                    for identity, _ in self.find(root, attribute(owner, "client_id")):
                        yield IdentityKey(resource, attribute(resource, row.attribute), identity)
        for root, application in self._directory.resources("azuread_application"):
            for identity, _ in self.find(root, attribute(application, "client_id")):
                yield IdentityKey(application, computed(application, "password", "value"), identity)

    def kubeconfigs(self, rows: Iterable[KubeconfigAttribute]) -> Iterator[IdentityKey]:
        """Whoever is handed one has what the action that lists it would give."""
        for row in rows:
            for root, cluster in self._directory.resources(row.type):
                name, scope = f"{cluster.address}.{row.attribute}", self._directory.by_resource[cluster]
                node = referred(root, SymbolicString.of(name), Kind.IDENTITY, Stable("the user in"), cluster.span)
                node.traits = frozenset({SYNTHETIC})
                cause = Cause(name, f"`{name}`", cluster.span, "hand the sandbox no kubeconfig of the cluster")
                given = Assignment(Role(row.attribute, (Permissions((row.action,)),)), scope, root, cause)
                identity = self._directory.enrol(Identity(node, SymbolicString(), root, assignments=[given]))
                yield IdentityKey(cluster, attribute(cluster, row.attribute), identity)

    def _declare(self, root: Root, resource: Resource, noun: str) -> Identity:
        node = node_for(root, resource, Kind.IDENTITY, noun)
        identity = Identity(node, attribute(resource, "id"), root, is_declared=not resource.is_data)
        return self._directory.enrol(identity, *_spellings(resource))

    def _look_up(self, root: Root) -> None:
        """A data source stands for an identity of another root, or for one that is not declared."""
        for kind, noun in (
            ("azurerm_user_assigned_identity", _MANAGED),
            ("azuread_service_principal", Stable("service principal")),
        ):
            for source in root.data(kind):
                if source.finds:
                    continue
                known = [match for id in _spellings(source) for match in self._directory.names.find(root, id)]
                identity = known[0] if known else self._declare(root, source, noun)
                for id in (attribute(source, "id"), *_spellings(source)):
                    self._directory.names.add(identity, id)

    def _implied(self, use: IdentityUse, id: SymbolicString) -> Identity:
        compute = use.compute.node
        attributes = {"system": "identity", "kubelet": "kubelet_identity"}
        name = f"{compute.name}.{attributes.get(use.implied or '', use.implied)}"
        node = Node(
            f"terraform/{use.root.scope}/{name}", Kind.IDENTITY, (name,), _MANAGED, use.span, compute.deployment
        )
        client = tf.text(tf.get(use.compute.resource.attribute("kubelet_identity"), "client_id"))
        identity = Identity(node, id, use.root)
        if use.implied == "system":
            self._system[use.compute.resource] = identity
        return self._directory.enrol(identity, *([client] if client and use.implied == "kubelet" else []))

    def join_groups(self) -> None:
        """Puts members in their groups. Compute must have its identities by now, since those may be members."""
        directory = self._directory
        listed = [(root, group, "object_id", "members") for root, group in directory.resources("azuread_group")]
        listed += [
            (root, link, "group_object_id", "member_object_id")
            for root, link in directory.resources("azuread_group_member")
        ]
        for root, resource, group, members in listed:
            outer = directory.group(root, attribute(resource, group), resource.span)
            for id, assumption in texts(resource.get(members)):
                for member, assumed in self.granted(root, id):
                    member.groups[outer] = all_of(resource.assumption, assumption, assumed)

    def _read_groups(self) -> None:
        directory = self._directory
        for root, resource in directory.resources("azuread_group"):
            group = directory.group(root, attribute(resource, "object_id"), resource.span)
            directory.names.add(group, attribute(resource, "id"), "group")


def _spellings(resource: Resource) -> list[SymbolicString]:
    found = [attribute(resource, key) for key in ("principal_id", "object_id", "client_id", "application_id")]
    group = tf.text(resource.get("resource_group_name"))
    return [*found, SymbolicString.of(group, "/", attribute(resource, "name"))] if group else found
