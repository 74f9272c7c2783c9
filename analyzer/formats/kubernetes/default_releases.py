"""Charts that nothing installs, as deployments."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from analyzer.files.workspace import folder_of
from analyzer.formats.kubernetes import (
    shelves,
)
from analyzer.formats.kubernetes.builder import DeploymentBuilder, discovered_at
from analyzer.formats.kubernetes.gitops.walk import Walk
from analyzer.formats.kubernetes.helm.discovery import file_of
from analyzer.formats.kubernetes.helm.values import Release
from analyzer.formats.kubernetes.reader import Reader
from analyzer.formats.kubernetes.sources import Sources
from analyzer.model.diagnostics import Code
from analyzer.model.spans import Span
from analyzer.model.structs import replace

_MOST_ENVIRONMENTS = 12


def default_releases(sources: Sources, walk: Walk, used: set[str]) -> list[DeploymentBuilder]:
    """Each chart that nothing installs, with its default values, and with those of each environment beside it."""
    reader = sources.reader
    rendered = []
    for folder in sorted(sources.charts.installable(), key=lambda folder: not _deploys_others(folder, reader)):
        entry = file_of(folder)
        if entry not in used and entry not in walk.files:
            releases = list(_releases(folder, sources))
            walk.start_at(releases)
            rendered += releases
    kept = [release for release in rendered if release.objects and release.entry not in walk.files]
    kept = _without_dependencies(kept)
    _note_values(kept, reader)
    return [_shelved(release, reader) for release in kept]


def _without_dependencies(releases: list[DeploymentBuilder]) -> list[DeploymentBuilder]:
    """The releases less those of charts that are rendered as part of another, and have no environment of their own."""
    parts = {path for release in releases for path in release.files if path != release.entry}
    counts = Counter(release.entry for release in releases)
    return [release for release in releases if release.entry not in parts or counts[release.entry] > 1] or releases


def _deploys_others(chart: str, reader: Reader) -> bool:
    texts = (reader.workspace.peek(path) for path in reader.files_in(chart) if "templates/" in path)
    return any("argoproj.io/" in text or "toolkit.fluxcd.io/" in text for text in texts)


def _note_values(releases: list[DeploymentBuilder], reader: Reader) -> None:
    """Say which values each chart is scanned with."""
    environments: Counter[str] = Counter()
    for release in releases:
        if release.name == folder_of(release.entry):
            message = f"the Helm chart `{release.name}` is scanned with its default values"
            advice = "list its releases under `deployments` in sandpath.yaml"
            reader.diagnostics.note(Code.ASSUMED, f"{message}; {advice}", Span(release.entry))
        else:
            environments[release.entry] += 1
    for entry, count in environments.items():
        message = f"the Helm chart `{folder_of(entry)}` is scanned with each environment's values file: {count} in all"
        reader.diagnostics.note(Code.ASSUMED, message, Span(entry))


def _shelved(release: DeploymentBuilder, reader: Reader) -> DeploymentBuilder:
    shelf = shelves.by_name(release.entry, reader)
    return replace(release, shelf=shelf.name) if shelf else release


def _releases(folder: str, sources: Sources) -> Iterator[DeploymentBuilder]:
    """The releases of a chart. No file says which is deployed, so they are alternatives, and none seals another."""
    reader, entry = sources.reader, file_of(folder)
    yield replace(discovered_at(sources.release(Release(folder, Span(entry))), entry, reader), family=entry)
    files = sources.charts.environment_values(folder)
    for path in files[:_MOST_ENVIRONMENTS]:
        release = Release(folder, Span(path), values=sources.values_file(path, Span(path)))
        deployment = discovered_at(sources.release(release), entry, reader)
        yield replace(
            deployment,
            name=f"{folder} ({path.removeprefix(f'{folder}/')})",
            files=tuple(sorted({*deployment.files, path})),
            markers=tuple(dict.fromkeys(deployment.markers + reader.layout.values_markers(path))),
            family=entry,
        )
    for path in files[_MOST_ENVIRONMENTS:]:
        message = f"only {_MOST_ENVIRONMENTS} values files of a chart are scanned unasked"
        reader.diagnostics.blind_spot(
            Code.UNUSED_VALUES, f"{message}; list this one under `deployments` in sandpath.yaml", Span(path)
        )
