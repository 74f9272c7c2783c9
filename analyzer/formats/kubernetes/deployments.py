"""Finds the Kubernetes deployments of a repository, and reads each into the objects that it would apply."""

from __future__ import annotations

from collections.abc import Iterable

from analyzer.catalog import Catalog
from analyzer.files.workspace import Workspace
from analyzer.formats.kubernetes import (
    builder,
    configured,
    generated_names,
    unread,
)
from analyzer.formats.kubernetes.builder import DeploymentBuilder, files_of
from analyzer.formats.kubernetes.default_releases import default_releases
from analyzer.formats.kubernetes.discovery import Discovered
from analyzer.formats.kubernetes.entries import KubernetesChoice, KubernetesSource
from analyzer.formats.kubernetes.gitops.context import OWN_CLUSTER, GitOpsContext
from analyzer.formats.kubernetes.gitops.walk import Walk
from analyzer.formats.kubernetes.lone_policies import with_lone_policies_shelved, without_stray_policies
from analyzer.formats.kubernetes.reader import Reader
from analyzer.formats.kubernetes.releases import helmfile
from analyzer.formats.kubernetes.releases.request import NamedRequest
from analyzer.formats.kubernetes.sources import Sources
from analyzer.model.facts.kubernetes import UNNAMED_CLUSTER, Manifests
from analyzer.model.options import Options
from analyzer.model.structs import replace


def read(
    workspace: Workspace, options: Options, catalog: Catalog, releases: Iterable[NamedRequest] = ()
) -> list[Manifests]:
    """The deployments. What the configuration or GitOps deploys is read as they say, and the rest as it stands.

    `releases` are those that an earlier format asks for.
    """
    reader = Reader(workspace, catalog, options.namespace)
    sources = Sources(reader)
    choices = options.chosen(KubernetesChoice)
    chosen = [configured.read(choice, sources) for choice in choices]
    listed = _kustomizations(chosen, choices)
    chosen += (_installed(release, sources) for release in releases)
    helmfiles = helmfile.find(reader.workspace)
    chosen += (deployment for tree in helmfiles.values() for deployment in helmfile.deployments(tree, sources))
    discovered = Discovered(sources, files_of(chosen))
    context = GitOpsContext(sources)
    walk = Walk(context)
    walk.start_at([*chosen, *discovered.leaves, *discovered.folders(discovered.loose)])
    charts = default_releases(sources, walk, files_of([*chosen, *discovered.leaves]))
    rest = list(without_stray_policies(discovered.remaining(walk.files, context.folders), walk.deployed, reader))
    listed += [*walk.deployed, *filter(_is_deployed_leaf, rest)]
    everything = [*chosen, *walk.deployed, *with_lone_policies_shelved([*rest, *charts], listed, reader)]
    unread.report(workspace, catalog, reader.empty_submodules, discovered.is_accounted_for, evaluated=helmfiles)
    everything = _with_cluster_names(everything, context)
    return builder.finish(list(generated_names.separated(everything, reader)), reader)


def _installed(release: NamedRequest, sources: Sources) -> DeploymentBuilder:
    deployment, layout = sources.installer.install(release.request), sources.reader.layout
    folder = deployment.name
    return replace(deployment, name=release.name, markers=layout.markers(folder), cluster=layout.cluster(folder))


def _with_cluster_names(deployments: list[DeploymentBuilder], context: GitOpsContext) -> list[DeploymentBuilder]:
    """Argo CD's own cluster needs no name, if there is no other to tell it from.

    A cluster's name starts the ids of its nodes, so a destination that only remote sources go to renames no other.
    """
    if context.destinations:
        return deployments
    names: dict[str | None, str | None] = {OWN_CLUSTER: None}
    if context.sends_remote_sources_elsewhere:
        named = {deployment.cluster for deployment in deployments if deployment.cluster and deployment.objects}
        names = {OWN_CLUSTER: UNNAMED_CLUSTER} if len(named) > 1 else dict.fromkeys(named)
    return [
        replace(deployment, cluster=names.get(deployment.cluster, deployment.cluster)) for deployment in deployments
    ]


def _kustomizations(chosen: list[DeploymentBuilder], choices: Iterable[KubernetesChoice]) -> list[DeploymentBuilder]:
    pairs = zip(chosen, choices, strict=True)
    return [deployment for deployment, choice in pairs if choice.source is KubernetesSource.KUSTOMIZATION]


def _is_deployed_leaf(deployment: DeploymentBuilder) -> bool:
    return bool(deployment.entry) and not deployment.shelf
