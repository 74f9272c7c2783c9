"""Joins the platforms of one scan to each other."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from analyzer.catalog import Catalog
from analyzer.model.blockers import Blocker
from analyzer.model.diagnostics import Diagnostics
from analyzer.model.edges import Access, Edge, Mechanism
from analyzer.model.facts import Facts
from analyzer.model.facts.docker import Project
from analyzer.model.facts.kubernetes import Cluster
from analyzer.model.facts.terraform import Root
from analyzer.model.graph import EdgeSource
from analyzer.model.inventory import Inventory
from analyzer.model.nodes import Kind, Node
from analyzer.platforms.aws import build as aws
from analyzer.platforms.azure import build as azure
from analyzer.platforms.bridges.aks import Aks
from analyzer.platforms.bridges.blockers import between
from analyzer.platforms.bridges.cluster_match import Candidates, Hosting
from analyzer.platforms.bridges.eks.provider import Eks
from analyzer.platforms.bridges.gke import Gke
from analyzer.platforms.bridges.hostnames import Hostnames
from analyzer.platforms.bridges.node_identity import Machines
from analyzer.platforms.bridges.pods import Pods
from analyzer.platforms.bridges.provider import Cloud
from analyzer.platforms.bridges.routes import Routes
from analyzer.platforms.bridges.secret_sync.sync import Synced
from analyzer.platforms.bridges.workload_identity import Tokens
from analyzer.platforms.gcp import build as gcp
from analyzer.platforms.kubernetes import build as kubernetes


class _Matched(NamedTuple):
    """The clouds of a scan, which of their clusters each set of manifests goes to, and the secrets that it fetches."""

    clouds: list[Cloud]
    hostings: dict[Cluster, Hosting]
    synced: Synced


def fill_secrets(facts: Facts, inventory: Inventory, catalog: Catalog, diagnostics: Diagnostics) -> None:
    """Puts into each cluster's Secrets what its controllers fetch from a cloud."""
    clusters = facts.of(Cluster)
    projects, roots = facts.of(Project), facts.of(Root)
    if not clusters and not (projects and roots):
        return
    clouds: list[Cloud] = [
        *(Eks(built, catalog) for built in facts.of(aws.Aws)),
        *(Gke(built, catalog) for built in facts.of(gcp.Gcp)),
        *(Aks(built, catalog) for built in facts.of(azure.Azure)),
    ]
    candidates = Candidates(clouds, clusters, catalog)
    hostings = {cluster: candidates.hosting(cluster) for cluster in clusters}
    synced = Synced(clouds, hostings, inventory)
    for declared in facts.of(kubernetes.Declared):
        synced.fill(declared.objects, declared.data, declared.workloads)
    facts.add([_Matched(clouds, hostings, synced)])


def connect(facts: Facts, inventory: Inventory, catalog: Catalog, diagnostics: Diagnostics) -> None:
    """Adds the edges from one platform into another: host names, tokens, nodes' identities and routes."""
    for matched in facts.of(_Matched):
        _connect(matched, facts.of(kubernetes.Built), inventory, catalog)


def _connect(matched: _Matched, clusters: list[kubernetes.Built], inventory: Inventory, catalog: Catalog) -> None:
    clouds, hostings, synced = matched
    hostnames = Hostnames(inventory, clouds, list(hostings), catalog)
    graph = inventory.graph
    graph.attach(hostnames)
    all_pods: list[Pods] = []
    for built in clusters:
        all_pods.append(pods := Pods(built, hostings[built.objects.cluster]))
        synced.connect(built)
        graph.attach(Tokens(pods, clouds))
        if clouds:
            graph.attach_derived(Machines(pods).source)
            graph.attach_derived(partial(Routes, pods, clouds, hostnames))
            graph.attach(_admissions(pods, clouds))

    def blockers(source: Node, target: Node | None) -> Iterator[Blocker]:
        return between(all_pods, clouds, source, target)

    graph.add_blockers(blockers)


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
