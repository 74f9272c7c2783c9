"""The Kubernetes deployments that sandpath.yaml lists."""

from __future__ import annotations

from analyzer.files.workspace import folder_of
from analyzer.formats.kubernetes.builder import DeploymentBuilder
from analyzer.formats.kubernetes.entries import KubernetesChoice, KubernetesSource
from analyzer.formats.kubernetes.helm import values
from analyzer.formats.kubernetes.helm.values import Release
from analyzer.formats.kubernetes.sources import Sources
from analyzer.model.diagnostics import Code, UsageError
from analyzer.model.structs import replace


def bundle(choice: KubernetesChoice, sources: Sources) -> DeploymentBuilder:
    """Raises `UsageError` if what it names is not there."""
    _check(choice, sources)
    path, at, layout = choice.path, choice.span, sources.reader.layout
    if choice.source is KubernetesSource.CHART:
        layers = [*(sources.values_file(file, at) for file in choice.values_files), values.of([choice.values])]
        found = sources.release(Release(path, at, choice.release or "", choice.namespace or "", values.merged(layers)))
    elif choice.source is KubernetesSource.KUSTOMIZATION:
        found = sources.kustomization(path, at)
    else:
        found = sources.manifests(path, at)
        if not found.objects:
            sources.reader.diagnostics.blind_spot(
                Code.UNAPPLIED_DECLARATION, f"`{path}` holds no Kubernetes objects", at
            )
    folder = path if sources.reader.workspace.tree.is_folder(path) else folder_of(path)
    markers = [*layout.markers(folder), *filter(None, [choice.cluster])]
    markers += [marker for file in choice.values_files for marker in layout.values_markers(file)]
    return replace(
        found,
        name=choice.name or (f"{choice.release} ({path})" if choice.release else path),
        files=tuple(sorted({*found.files, *choice.values_files})),
        namespace=choice.namespace or "",
        markers=tuple(dict.fromkeys(markers)),
        cluster=choice.cluster or layout.cluster(folder),
    )


def _check(choice: KubernetesChoice, sources: Sources) -> None:
    tree = sources.reader.workspace.tree
    for path in (choice.path, *choice.values_files):
        if not tree.is_file(path) and not tree.is_folder(path):
            raise UsageError(f"{choice.span}: `{path}` is not there")
    if choice.source is KubernetesSource.CHART and not sources.charts.is_chart(choice.path):
        raise UsageError(f"{choice.span}: `{choice.path}` is not a folder with a Chart.yaml")
