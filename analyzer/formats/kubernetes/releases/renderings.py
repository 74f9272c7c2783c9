"""Finds the output of `helm template` that a repository keeps, by the labels that charts put on their objects."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from analyzer.catalog import words
from analyzer.catalog.manifests import ManifestsTable
from analyzer.files.stdin import STANDARD_INPUT
from analyzer.files.workspace import folder_of, within
from analyzer.formats.kubernetes import documents, shelves
from analyzer.formats.kubernetes.helm import versions
from analyzer.formats.kubernetes.helm.discovery import Charts
from analyzer.formats.kubernetes.reader import Reader
from analyzer.formats.kubernetes.releases.request import ReleaseRequest
from analyzer.formats.kubernetes.trees import string
from analyzer.model.tree import Mapping
from analyzer.model.unread import flattened

_SIGN = re.compile(r"""helm\.sh/chart|# Source: |\bheritage["']?:""")
_CHART_LABELS = ("helm.sh/chart", "chart")
_RELEASE_LABELS = ("app.kubernetes.io/instance", "release")


class Rendering(NamedTuple):
    """The rendering of one release, whose first workload is in the file `place`.

    `files` hold nothing else. A file that also holds other things is not among them, and is deployed as it stands.
    """

    place: str
    files: tuple[str, ...]
    objects: tuple[Mapping, ...]


class Renderings:
    def __init__(self, reader: Reader, charts: Charts) -> None:
        self._reader = reader
        self._charts = charts

    def of(self, request: ReleaseRequest, values_files: Sequence[str]) -> Rendering | None:
        """The rendering with a workload of this release, of this version of its chart, in its namespace."""
        paths = [path for path in self._files if self._is_meant_for(request, values_files, path)]
        places = [path for path in paths if any(self._is_workload_of(request, tree) for tree in self._files[path])]
        if not places:
            return None
        files = tuple(path for path in paths if _is_beside(path, places) and self._holds_only(request, path))
        return Rendering(places[0], files, tuple(tree for path in files for tree in self._files[path]))

    @cached_property
    def _files(self) -> dict[str, list[Mapping]]:
        """The objects of each scanned file that may have come out of Helm."""
        workspace = self._reader.workspace
        paths = [*workspace.candidates(*documents.ENDINGS), *filter(workspace.is_named, [STANDARD_INPUT])]
        return {
            path: self._reader.discovered(path)
            for path in paths
            if not self._charts.owner(path)
            and _SIGN.search(workspace.peek(path))
            and not shelves.by_name(path, self._reader)
        }

    def _is_workload_of(self, request: ReleaseRequest, tree: Mapping) -> bool:
        return (
            _label(tree, _RELEASE_LABELS) == request.name
            and _is_of_chart(request, tree)
            and _is_in_namespace(request, tree)
            and string(tree, "kind") in self._reader.kinds.running
            and "image:" in flattened(tree).split("\n")  # a patch has the labels too
        )

    def _holds_only(self, request: ReleaseRequest, path: str) -> bool:
        """Whether all of a file is of this release. An object with no labels is, if Helm's comment names the chart."""
        objects, chart = self._files[path], request.chart.name
        sources = re.findall(r"(?m)^# Source: ([^/\n]+)/", self._reader.workspace.peek(path))
        allowed = {request.name, ""} if set(sources) == {chart} else {request.name}
        own = [tree for tree in objects if _label(tree, _CHART_LABELS).startswith(f"{chart}-")]
        workloads = [tree for tree in objects if string(tree, "kind") in self._reader.kinds.running]
        return (
            path != request.span.file
            and all(_label(tree, _RELEASE_LABELS) in allowed for tree in objects)
            and all(_is_of_chart(request, tree) for tree in own)
            and all(_is_in_namespace(request, tree) for tree in workloads)
        )

    def _is_meant_for(self, request: ReleaseRequest, values_files: Sequence[str], path: str) -> bool:
        """Whether a file may be for this release: its path names no other cluster or environment."""
        layout, asked_in = self._reader.layout, (request.span.file, *values_files)
        if len({layout.cluster(folder_of(file)) for file in (path, *asked_in)} - {None}) > 1:
            return False
        wanted = self._environments(asked_in)
        rendered = self._environments([path])
        return not wanted or not rendered or not wanted.isdisjoint(rendered)

    def _environments(self, paths: Sequence[str]) -> set[str]:
        names = self._reader.catalog.read(ManifestsTable).environment_names()
        markers = (marker for path in paths for marker in self._reader.layout.values_markers(path))
        return {names[word] for marker in markers for word in words(marker) if word in names}


def _is_beside(path: str, places: Sequence[str]) -> bool:
    """Whether a file lies with one of these, as in the folders that `helm template --output-dir` makes."""
    return any(within(path, folder_of(place).partition("/templates")[0]) for place in places)


def _label(tree: Mapping, keys: Sequence[str]) -> str:
    return next(filter(None, (string(tree, "metadata", "labels", key) for key in keys)), "")


def _is_of_chart(request: ReleaseRequest, tree: Mapping) -> bool:
    """Whether the object's label `NAME-VERSION` fits. A label has `_` for the `+` of a version."""
    chart = request.chart
    found = re.fullmatch(rf"{re.escape(chart.name)}-(v?[0-9].*)", _label(tree, _CHART_LABELS))
    return bool(found and chart.version is not None and versions.allows(chart.version, found[1].replace("_", "+")))


def _is_in_namespace(request: ReleaseRequest, tree: Mapping) -> bool:
    return not request.namespace or string(tree, "metadata", "namespace") in ("", request.namespace)
