"""Decides which cluster of a cloud a set of Kubernetes manifests is deployed to."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct

from analyzer.catalog import Catalog, words
from analyzer.catalog.manifests import ManifestsTable
from analyzer.model.assumptions import Assumption, all_of, assume, if_maybe
from analyzer.model.facts import terraform as tf
from analyzer.model.facts.kubernetes import Cluster
from analyzer.model.facts.terraform import Resource, Root
from analyzer.model.nodes import Deployment, Node
from analyzer.model.tree import Mapping, Tree
from analyzer.model.values import SymbolicString, Tristate
from analyzer.platforms.bridges.provider import Cloud, ManagedCluster
from analyzer.platforms.bridges.table import ClusterType, JoinsTable
from analyzer.platforms.cloud import arguments

_UNNAMED = "cluster"  # the scope of manifests that do not say which cluster they are for


class DeclaredHost(NamedTuple):
    cluster: ManagedCluster
    resource: Resource
    assumption: Assumption | None


class Hosting(Struct, frozen=True, eq=False):
    """`hosts` are the clusters that manifests may go to, with what each assumes. `excluded` are their alternatives."""

    hosts: dict[ManagedCluster, Assumption | None]
    excluded: frozenset[Deployment] = frozenset()

    @staticmethod
    def only(cluster: ManagedCluster) -> Hosting:
        return Hosting({cluster: None})

    def admits(self, node: Node) -> bool:
        return node.deployment not in self.excluded

    def declared_in(self, cloud: Cloud) -> list[DeclaredHost]:
        return [
            DeclaredHost(host, host.resource, assumption)
            for host, assumption in self.hosts.items()
            if host.cloud is cloud and host.resource
        ]

    def is_resource(self, root: Root, cluster: Resource) -> list[Assumption | None]:
        """What must be assumed for each way in which a cluster's resource or data source is one of the hosts."""
        cluster = (cluster.finds and root.at(cluster.finds)) or cluster
        if cluster.is_data:
            return self.is_named(root, cluster.get("name"))
        return [assumption for host, assumption in self.hosts.items() if host.resource is cluster]

    def is_named(self, root: Root, value: Tree | None) -> list[Assumption | None]:
        """The same as `is_resource`, for a value that gives a cluster's name or id."""
        hosts = [host for host in self.hosts if host.root.deployment not in root.deployment.alternatives]
        if declared := _clusters_behind(root, value, hosts):
            return [way for cluster in declared for way in self.is_resource(root, cluster)]
        name = tf.text(value) or SymbolicString()
        return [
            all_of(self.hosts[host], if_maybe(is_same, f"the cluster that it names is {host}"))
            for host in hosts
            if (is_same := host.name.equals(name)) is not Tristate.NO
        ]


class ClusterMatcher:
    """Chooses among the clusters that Terraform declares or refers to."""

    def __init__(self, clouds: Sequence[Cloud], clusters: Sequence[Cluster], catalog: Catalog) -> None:
        table = catalog.read(JoinsTable)
        self._cloud_of_annotation = {row.annotation: row.cloud for row in table.identities}
        self._environments = catalog.read(ManifestsTable).environment_names()
        self._declared: list[ManagedCluster] = []
        referred: list[ManagedCluster] = []
        for cloud in clouds:
            for row in table.clusters:
                if row.cloud == cloud.name:
                    self._declared += _declared(cloud, row)
                    referred += _referred(cloud, row)
        known = {cluster.name for cluster in self._declared}
        self._referred = list({(host.root, host.name): host for host in referred if host.name not in known}.values())
        self._by_scope = {cluster.scope: self._called(cluster.scope) for cluster in clusters}

    def hosting(self, cluster: Cluster) -> Hosting:
        named = self._by_scope[cluster.scope]
        chosen = self._of_its_environment(cluster, named or self._of_its_cloud(cluster, self._unclaimed(cluster)))
        is_contested = not named and list(self._by_scope.values()).count([]) > 1
        hosts = {
            host: assume(f"the cluster is {host}") if is_contested or _has_others(host, chosen) else None
            for host in chosen
        }
        here = {host.root.deployment for host in chosen}
        return Hosting(hosts, frozenset(other for deployment in here for other in deployment.alternatives) - here)

    def _called(self, scope: str) -> list[ManagedCluster]:
        """The clusters that a scope names: exactly, or by all of its words, or through the user's settings."""
        if scope == _UNNAMED:
            return []
        name, known = scope.rpartition("/")[2], [*self._declared, *self._referred]
        assigned = [cluster for cluster in known if cluster.root.cluster == name]
        candidates = assigned or [host for host in known if not host.root.cluster or host.name.literal == name]
        return _best_named(candidates, scope) or assigned

    def _unclaimed(self, cluster: Cluster) -> list[ManagedCluster]:
        """The clusters that no set of manifests names."""
        claimed = {host for hosts in self._by_scope.values() for host in hosts}
        free = [host for host in self._declared or self._referred if host not in claimed]
        return [host for host in free if cluster.scope == _UNNAMED or not host.root.cluster]

    def _of_its_cloud(self, cluster: Cluster, candidates: list[ManagedCluster]) -> list[ManagedCluster]:
        """The annotations of service accounts say which cloud the manifests are for."""
        accounts = (resource for resource in cluster.resources if resource.kind == "ServiceAccount")
        clouds = {self._cloud_of_annotation.get(key) for account in accounts for key in _annotations(account.tree)}
        return [host for host in candidates if host.cloud.name in clouds] or candidates

    def _of_its_environment(self, cluster: Cluster, candidates: list[ManagedCluster]) -> list[ManagedCluster]:
        """Only what sets the manifests apart from their alternatives says which environment they are."""
        names = cluster.deployment.origins if cluster.deployment.alternatives else (cluster.scope,)
        own = self._environments_in(word for name in names for word in words(name))
        return [host for host in candidates if own & self._environments_in(_words_of(host))] or candidates

    def _environments_in(self, said: Iterable[str]) -> set[str]:
        return {self._environments[word] for word in said if word in self._environments}


def _clusters_behind(root: Root, value: Tree | None, hosts: list[ManagedCluster]) -> list[Resource]:
    """The declared clusters, of the types of these hosts, that a value refers to."""
    types = {host.resource.type for host in hosts if host.resource}
    return [resource for resource in root.referenced(value) if resource.type in types and not resource.is_data]


def _declared(cloud: Cloud, row: ClusterType) -> Iterator[ManagedCluster]:
    for root in cloud.assets.roots:
        for resource in root.managed(row.type):
            yield ManagedCluster(cloud, root, tf.text(resource.attribute("name")) or SymbolicString(), resource)


def _referred(cloud: Cloud, row: ClusterType) -> Iterator[ManagedCluster]:
    for root in cloud.assets.roots:
        values = [source.get("name") for source in root.data(row.type) if not source.finds]
        for argument in row.named_by:
            resource_type, _, path = argument.partition(".")
            for resource in root.managed(resource_type):
                values += arguments.items(resource.arguments, [path])
        yield from (ManagedCluster(cloud, root, name) for name in map(tf.text, values) if name)


def _best_named(candidates: list[ManagedCluster], scope: str) -> list[ManagedCluster]:
    name, wanted = scope.rpartition("/")[2], set(words(scope))
    exact = [cluster for cluster in candidates if cluster.name.literal == name]
    return exact or [cluster for cluster in candidates if wanted and wanted <= _words_of(cluster)]


def _has_others(host: ManagedCluster, chosen: list[ManagedCluster]) -> bool:
    """Whether a different cluster, which runs beside this one, was chosen too."""
    alternatives = host.root.deployment.alternatives
    return any(
        other is not host and other.root.deployment not in alternatives and (other.resource or other.name != host.name)
        for other in chosen
    )


def _words_of(cluster: ManagedCluster) -> set[str]:
    address = cluster.resource.address.replace(cluster.resource.type, "") if cluster.resource else ""
    known = (piece for piece in cluster.name.pieces if isinstance(piece, str))
    return set(words(" ".join([*known, address, cluster.root.deployment.name])))


def _annotations(tree: Mapping) -> list[str]:
    metadata = tree.entries.get("metadata")
    annotations = metadata.entries.get("annotations") if isinstance(metadata, Mapping) else None
    return list(annotations.entries) if isinstance(annotations, Mapping) else []
