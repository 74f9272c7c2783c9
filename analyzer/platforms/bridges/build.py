"""Joins the platforms of one scan to each other."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from analyzer.catalog import Catalog
from analyzer.model.blockers import Blocker
from analyzer.model.diagnostics import Diagnostics
from analyzer.model.edges import Access, Edge, Mechanism
from analyzer.model.facts.kubernetes import Cluster
from analyzer.model.graph import EdgeSource
from analyzer.model.inventory import Inventory
from analyzer.model.nodes import Kind, Node
from analyzer.platforms.bridges.blockers import between
from analyzer.platforms.bridges.cluster_match import Candidates
from analyzer.platforms.bridges.hostnames import Hostnames
from analyzer.platforms.bridges.node_identity import Machines
from analyzer.platforms.bridges.pods import Pods
from analyzer.platforms.bridges.provider import Cloud
from analyzer.platforms.bridges.routes import Routes
from analyzer.platforms.bridges.secret_sync.sync import Synced
from analyzer.platforms.bridges.workload_identity import Tokens
from analyzer.platforms.kubernetes import build as kubernetes


def build(
    clusters: Sequence[Cluster],
    clouds: Sequence[Cloud],
    inventory: Inventory,
    catalog: Catalog,
    diagnostics: Diagnostics,
) -> None:
    """Builds the clusters too, because what their Secrets hold comes from the clouds. Other platforms are built."""
    candidates = Candidates(clouds, clusters, catalog)
    hostings = {cluster: candidates.hosting(cluster) for cluster in clusters}
    synced = Synced(clouds, hostings, inventory)
    platforms = kubernetes.build(clusters, inventory, catalog, diagnostics, synced.fill)
    hostnames = Hostnames(inventory, clouds, clusters, catalog)
    graph = inventory.graph
    graph.attach(hostnames)
    all_pods: list[Pods] = []
    for built in platforms:
        all_pods.append(pods := Pods(built, hostings[built.objects.cluster]))
        synced.connect(built)
        graph.attach(Tokens(pods, clouds))
        if clouds:
            graph.attach(Machines(pods))
            graph.attach(Routes(pods, clouds, hostnames))
            graph.attach(_admissions(pods, clouds))

    def barriers(source: Node, target: Node | None) -> Iterator[Blocker]:
        return between(all_pods, clouds, source, target)

    graph.barriers.append(barriers)


def _admissions(pods: Pods, clouds: Sequence[Cloud]) -> EdgeSource:
    """From the identities of a cloud into the cluster's own RBAC."""

    def edges(node: Node, holding: Access) -> Iterator[Edge]:
        if holding is Access.CONTROL and node.kind is Kind.IDENTITY and pods.hosting.admits(node):
            for cloud in clouds:
                for target, why, span, cause, assumption in cloud.admissions(pods.hosting, pods.built, node):
                    yield Edge(
                        source=node,
                        requires=holding,
                        target=target,
                        grants=holding,
                        via=Mechanism.IDENTITY,
                        why=why,
                        span=span,
                        cause=cause,
                        assumes=assumption,
                    )

    return edges
