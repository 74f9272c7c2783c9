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
from analyzer.formats.kubernetes.sources import Sources
from analyzer.model.facts.kubernetes import Manifests
from analyzer.model.options import Options
from analyzer.model.structs import replace


def read(workspace: Workspace, options: Options, catalog: Catalog) -> list[Manifests]:
    """The deployments. What the configuration or GitOps deploys is read as they say, and the rest as it stands."""
    reader = Reader(workspace, catalog, options.namespace)
    sources = Sources(reader)
    choices = options.chosen(KubernetesChoice)
    chosen = [configured.read(choice, sources) for choice in choices]
    discovered = Discovered(sources, files_of(chosen))
    context = GitOpsContext(sources)
    walk = Walk(context)
    walk.start_at([*chosen, *discovered.leaves, *discovered.folders(discovered.loose)])
    charts = default_releases(sources, walk, files_of([*chosen, *discovered.leaves]))
    rest = list(without_stray_policies(discovered.remaining(walk.files, context.folders), walk.deployed, reader))
    listed = [*_kustomizations(chosen, choices), *walk.deployed, *filter(_is_deployed_leaf, rest)]
    everything = [*chosen, *walk.deployed, *with_lone_policies_shelved([*rest, *charts], listed, reader)]
    unread.report(workspace, catalog, reader.empty_submodules, discovered.is_accounted_for)
    if not context.destinations:  # with no other cluster to tell it from, Argo CD's own needs no name
        everything = [
            replace(deployment, cluster=None) if deployment.cluster == OWN_CLUSTER else deployment
            for deployment in everything
        ]
    return builder.finish(list(generated_names.separated(everything, reader)), reader)


def _kustomizations(chosen: list[DeploymentBuilder], choices: Iterable[KubernetesChoice]) -> list[DeploymentBuilder]:
    pairs = zip(chosen, choices, strict=True)
    return [deployment for deployment, choice in pairs if choice.source is KubernetesSource.KUSTOMIZATION]


def _is_deployed_leaf(deployment: DeploymentBuilder) -> bool:
    return bool(deployment.entry) and not deployment.shelf
