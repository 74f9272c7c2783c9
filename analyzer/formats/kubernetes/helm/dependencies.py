"""Finds the dependencies that a chart does not carry: in the next folder, or among the downloads."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from typing import NamedTuple

from analyzer.files.workspace import folder_of, join
from analyzer.formats.kubernetes.helm import values, versions
from analyzer.formats.kubernetes.helm.chart import Chart, Loader
from analyzer.formats.kubernetes.helm.discovery import CHART_FILE, description_of, is_published_as
from analyzer.formats.kubernetes.helm.values import Values
from analyzer.formats.kubernetes.reader import Reader
from analyzer.formats.kubernetes.trees import entries, items, string
from analyzer.model.diagnostics import Code
from analyzer.model.remotes import RemoteChart
from analyzer.model.tree import Tree, plain


class Missing(NamedTuple):
    """A dependency that is turned on and is nowhere, with its own values. `remote` is where it can be fetched."""

    dependency: Tree
    values: Tree | None
    remote: RemoteChart | None


def add_to(chart: Chart, given: Values, loader: Loader, depth: int = 0) -> Iterator[Missing]:
    """Adds the dependencies that these values turn on, at any depth, and yields those that are not found."""
    settings = values.merged([chart.defaults, given]) if chart.dependencies else {}
    for dependency in chart.dependencies:
        if not _is_enabled(dependency, settings):
            continue
        loader.spend(0)
        name, remote = string(dependency, "name"), _remote(dependency, chart)
        if name not in chart.subcharts and (folder := _folder(dependency, remote, chart, loader.reader)):
            chart.subcharts[name] = loader.folder(folder, depth + 1)
        own = settings.get(string(dependency, "alias") or name)
        if name in chart.subcharts:
            yield from add_to(chart.subcharts[name], entries(own), loader, depth + 1)
        else:
            yield Missing(dependency, own, remote)


def _is_enabled(dependency: Tree, settings: Values) -> bool:
    """Whether a dependency is on. The first of its conditions that is set decides, or else any of its tags."""

    def switches(paths: list[str]) -> list[bool]:
        found = (plain(value) for path in paths if (value := values.lookup(settings, path)))
        return [switch for switch in found if isinstance(switch, bool)]

    conditions = switches(string(dependency, "condition").split(","))
    tags = switches([f"tags.{string(tag)}" for tag in items(dependency, "tags")])
    return any(conditions[:1] or tags or [True])


def _remote(dependency: Tree, chart: Chart) -> RemoteChart | None:
    repository = string(dependency, "repository")
    if not repository.startswith(("https://", "http://", "oci://")):
        return None
    return RemoteChart(repository, string(dependency, "name"), chart.version_of(dependency))


def _folder(dependency: Tree, remote: RemoteChart | None, chart: Chart, reader: Reader) -> str | None:
    if folder := _beside(dependency, chart, reader):
        message = f"the chart's dependency `{string(dependency, 'name')}` is taken to be `{folder}`"
        reader.diagnostics.note(Code.ASSUMED, f"{message}, which has its name and version", dependency.span)
        return folder
    return reader.workspace.downloaded(remote, dependency.span) if remote else None


def _beside(dependency: Tree, chart: Chart, reader: Reader) -> str | None:
    """The one folder next to a chart's that holds a fitting version of a dependency."""
    own = chart.files[CHART_FILE]
    parent = None if own.packed else join(folder_of(own.path), "..")
    if parent is None:
        return None
    charts = (folder_of(path) for path in reader.files_in(parent) if posixpath.basename(path) == CHART_FILE)
    described = {folder: description_of(folder, reader) for folder in charts if folder_of(folder) == parent}
    fitting = [
        folder
        for folder, description in described.items()
        if is_published_as(description, string(dependency, "name"))
        and versions.allows(chart.version_of(dependency), string(description, "version"))
    ]
    return fitting[0] if len(fitting) == 1 else None
