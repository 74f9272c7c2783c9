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


def read(choice: KubernetesChoice, sources: Sources) -> DeploymentBuilder:
    """The deployment that an entry describes. Raises `UsageError` if what it names is not there."""
    _check(choice, sources)
    path, layout = choice.path, sources.reader.layout
    built = _built(choice, sources)
    folder = path if sources.reader.workspace.tree.is_folder(path) else folder_of(path)
    markers = [*layout.markers(folder), *filter(None, [choice.cluster])]
    markers += [marker for file in choice.values_files for marker in layout.values_markers(file)]
    return replace(
        built,
        name=choice.name or (f"{choice.release} ({path})" if choice.release else path),
        files=tuple(sorted({*built.files, *choice.values_files})),
        namespace=choice.namespace or "",
        markers=tuple(dict.fromkeys(markers)),
        cluster=choice.cluster or layout.cluster(folder),
    )


def _built(choice: KubernetesChoice, sources: Sources) -> DeploymentBuilder:
    path, at = choice.path, choice.span
    if choice.source is KubernetesSource.CHART:
        layers = [*(sources.values_file(file, at) for file in choice.values_files), values.of([choice.values])]
        release = Release(
            path, at, name=choice.release or "", namespace=choice.namespace or "", values=values.merged(layers)
        )
        return sources.release(release)
    if choice.source is KubernetesSource.KUSTOMIZATION:
        return sources.kustomization(path, at)
    built = sources.manifests(path, at)
    if not built.objects:
        sources.reader.diagnostics.blind_spot(Code.UNAPPLIED_DECLARATION, f"`{path}` holds no Kubernetes objects", at)
    return built


def _check(choice: KubernetesChoice, sources: Sources) -> None:
    tree = sources.reader.workspace.tree
    for path in (choice.path, *choice.values_files):
        if not tree.is_file(path) and not tree.is_folder(path):
            raise UsageError(f"{choice.span}: `{path}` is not there")
    if choice.source is KubernetesSource.CHART and not sources.charts.is_chart(choice.path):
        raise UsageError(f"{choice.span}: `{choice.path}` is not a folder with a Chart.yaml")
