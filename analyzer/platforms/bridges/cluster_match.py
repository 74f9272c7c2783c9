"""Decides which cluster of a cloud a set of Kubernetes manifests is deployed to."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from msgspec import Struct

from analyzer.catalog import Catalog, words
from analyzer.model.assumptions import Assumption, all_of, assume
from analyzer.model.facts import terraform as tf
from analyzer.model.facts.kubernetes import Cluster
from analyzer.model.facts.terraform import Resource, Root
from analyzer.model.nodes import Deployment, Node
from analyzer.model.tree import Mapping, Tree
from analyzer.model.values import SymbolicString, Tristate
from analyzer.platforms.bridges.provider import Cloud, Managed
from analyzer.platforms.cloud import arguments

_UNNAMED = "cluster"


class Hosting(Struct, frozen=True):
    """`hosts` are the clusters that it may be, each with what that assumes. `excluded` are their alternatives."""

    hosts: dict[Managed, Assumption | None]
    excluded: frozenset[Deployment]

    def admits(self, node: Node) -> bool:
        return node.deployment not in self.excluded

    def declared_as(self, cloud: Cloud) -> list[tuple[Managed, Resource, Assumption | None]]:
        return [(each, each.resource, why) for each, why in self.hosts.items() if each.cloud is cloud and each.resource]

    def is_resource(self, root: Root, cluster: Resource) -> list[Assumption | None]:
        """What must be assumed for each way in which a cluster's resource or data source is this one."""
        cluster = (cluster.finds and root.at(cluster.finds)) or cluster
        if cluster.is_data:
            return self.is_named(root, cluster.get("name"))
        return [why for each, why in self.hosts.items() if each.resource is cluster]

    def is_named(self, root: Root, value: Tree | None) -> list[Assumption | None]:
        """The same for a value that gives a cluster's name or id."""
        hosts = {
            each: why for each, why in self.hosts.items() if each.root.deployment not in root.deployment.alternatives
        }
        types = {each.resource.type for each in hosts if each.resource}
        if declared := [each for each in root.referenced(value) if each.type in types and not each.is_data]:
            return [why for each in declared for why in self.is_resource(root, each)]
        name, found = tf.text(value) or SymbolicString(), []
        for each, why in hosts.items():
            if (same := each.name.equals(name)) is not Tristate.NO:
                found.append(
                    why if same is Tristate.YES else all_of(why, assume(f"the cluster that it names is {each}"))
                )
        return found


class Candidates:
    """The clusters that Terraform declares or refers to."""

    def __init__(self, clouds: Sequence[Cloud], clusters: Sequence[Cluster], catalog: Catalog) -> None:
        table = catalog.table("joins")
        self._annotations = {row["annotation"]: row["cloud"] for row in table["identities"]}
        self._environments = {word: row[0] for row in catalog.table("manifests")["environments"] for word in row}
        rows = [(cloud, row) for cloud in clouds for row in table["clusters"] if row["cloud"] == cloud.name]
        self._declared = [
            Managed(cloud, root, tf.text(resource.attribute("name")) or SymbolicString(), resource)
            for cloud, row in rows
            for root in cloud.assets.roots
            for resource in root.managed(row["type"])
        ]
        known = {each.name for each in self._declared}
        referred = (each for cloud, row in rows for each in _referred(cloud, row["type"], row.get("named_by", ())))
        self._referred = list({(each.root, each.name): each for each in referred if each.name not in known}.values())
        scopes = dict.fromkeys(cluster.scope for cluster in clusters)
        self._named = {scope: self._called(scope) for scope in scopes}

    def hosting(self, cluster: Cluster) -> Hosting:
        chosen, shared = self._named[cluster.scope], False
        if not chosen:
            taken = {each for named in self._named.values() for each in named}
            chosen = [each for each in self._declared or self._referred if each not in taken]
            chosen = [each for each in chosen if cluster.scope == _UNNAMED or not each.root.cluster]
            chosen = self._of_its_cloud(cluster, chosen)
            shared = sum(not named for named in self._named.values()) > 1
        chosen = self._of_its_environment(cluster, chosen)
        hosts = {
            each: assume(f"the cluster is {each}") if shared or _has_others(each, chosen) else None for each in chosen
        }
        here = {each.root.deployment for each in chosen}
        return Hosting(hosts, frozenset(alternative for each in here for alternative in each.alternatives) - here)

    def _called(self, scope: str) -> list[Managed]:
        if scope == _UNNAMED:
            return []
        candidates, wanted = [*self._declared, *self._referred], set(words(scope))
        name = scope.rpartition("/")[2]
        said = [each for each in candidates if each.root.cluster == name]
        candidates = said or [each for each in candidates if not each.root.cluster or each.name.literal == name]
        exact = [each for each in candidates if each.name.literal == name]
        return exact or [each for each in candidates if wanted and wanted <= _words_of(each)] or said

    def _of_its_cloud(self, cluster: Cluster, candidates: list[Managed]) -> list[Managed]:
        keys = (key for each in cluster.resources if each.kind == "ServiceAccount" for key in _annotations(each.tree))
        clouds = {self._annotations.get(key) for key in keys}
        return [each for each in candidates if each.cloud.name in clouds] or candidates

    def _of_its_environment(self, cluster: Cluster, candidates: list[Managed]) -> list[Managed]:
        """Only what sets it apart from its alternatives says which environment it is."""
        said = cluster.deployment.origins if cluster.deployment.alternatives else (cluster.scope,)
        own = self._environments_in({word for name in said for word in words(name)})
        return [each for each in candidates if own & self._environments_in(_words_of(each))] or candidates

    def _environments_in(self, said: set[str]) -> set[str]:
        return {self._environments[word] for word in said if word in self._environments}


def _referred(cloud: Cloud, kind: str, named_by: Sequence[str]) -> Iterator[Managed]:
    for root in cloud.assets.roots:
        values = [each.get("name") for each in root.data(kind) if not each.finds]
        for naming in named_by:
            resource_type, _, path = naming.partition(".")
            values += [
                value for each in root.managed(resource_type) for value in arguments.items(each.arguments, [path])
            ]
        yield from (Managed(cloud, root, name) for name in map(tf.text, values) if name)


def _has_others(candidate: Managed, chosen: list[Managed]) -> bool:
    alternatives = candidate.root.deployment.alternatives
    return any(
        each is not candidate
        and each.root.deployment not in alternatives
        and (each.resource or each.name != candidate.name)
        for each in chosen
    )


def _words_of(candidate: Managed) -> set[str]:
    address = candidate.resource.address.replace(candidate.resource.type, "") if candidate.resource else ""
    known = (piece for piece in candidate.name.pieces if isinstance(piece, str))
    return set(words(" ".join([*known, address, candidate.root.deployment.name])))


def _annotations(tree: Mapping) -> list[str]:
    metadata = tree.entries.get("metadata")
    found = metadata.entries.get("annotations") if isinstance(metadata, Mapping) else None
    return list(found.entries) if isinstance(found, Mapping) else []
