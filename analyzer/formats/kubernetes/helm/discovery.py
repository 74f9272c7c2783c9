"""Finds the charts of a repository."""

from __future__ import annotations

import posixpath

from analyzer.catalog import words
from analyzer.catalog.manifests import ManifestsTable
from analyzer.files.workspace import folder_of, join
from analyzer.formats.kubernetes import documents
from analyzer.formats.kubernetes.reader import Reader
from analyzer.formats.kubernetes.trees import items, string
from analyzer.model.tree import Tree

CHART_FILE = "Chart.yaml"

_OWN_FOLDERS = ("templates", "charts", "crds", "ci", "files")
_OWN_FILES = ("values", "Chart.", "requirements.")


class Charts:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._is_chart: dict[str, bool] = {}
        paths = reader.workspace.candidates(CHART_FILE.lower())
        folders = {folder_of(path) for path in paths if posixpath.basename(path) == CHART_FILE}
        # Scanning part of a chart, as a hook does with a changed template, scans the chart.
        folders.update(filter(None, map(self.owner, reader.workspace.paths)))
        self._described = {folder: description_of(folder, reader) for folder in sorted(folders)}

    def is_chart(self, folder: str) -> bool:
        if folder not in self._is_chart:
            self._is_chart[folder] = self._reader.workspace.tree.is_file(file_of(folder))
        return self._is_chart[folder]

    def owner(self, path: str) -> str | None:
        """The chart that a file is part of. Other manifests may lie beside a chart, as at the top of a repository."""
        parts = path.split("/")
        for index, name in enumerate(parts):
            is_own = name in _OWN_FOLDERS or (index == len(parts) - 1 and name.startswith(_OWN_FILES))
            if is_own and self.is_chart(folder := "/".join(parts[:index]) or "."):
                return folder
        return None

    def installable(self) -> list[str]:
        """The folders of the charts that are no library, and no dependency of another."""
        parts = self._local_dependencies()
        found = [
            folder
            for folder, description in self._described.items()
            if string(description, "type") != "library"
            and (self.owner(folder) is None or folder in self._reader.workspace.paths)
        ]
        return [folder for folder in found if folder not in parts] or found

    def named(self, name: str) -> str | None:
        """The one chart here that has the name of a published one, unless it only wraps that one."""
        folders = [folder for folder, description in self._described.items() if is_published_as(description, name)]
        return folders[0] if len(folders) == 1 else None

    def environment_values(self, folder: str) -> list[str]:
        """The chart's values files that are named for an environment, as `values-prod.yaml` or `values/prod.yaml`."""
        return [
            path
            for path in self._reader.files_in(folder)
            if self._is_named_for_environment(path.removeprefix(f"{folder}/"))
            and not documents.looks_like_manifest(self._reader.workspace.peek(path))
        ]

    def _local_dependencies(self) -> set[str | None]:
        return {
            join(folder, string(dependency, "repository").removeprefix("file://"))
            for folder, description in self._described.items()
            for dependency in items(description, "dependencies")
            if string(dependency, "repository").startswith("file://")
        }

    def _is_named_for_environment(self, inner: str) -> bool:
        """Whether a path inside a chart is that of one environment's values."""
        layout, samples = self._reader.layout, self._reader.catalog.read(ManifestsTable).sample_values
        *folders, name = inner.split("/")
        if not name.endswith((".yaml", ".yml")) or (folders and not layout.holds_values(folders[0])):
            return False
        said = words(inner)
        is_values = ("values" in said or len(folders) == 1) and samples.isdisjoint(said)
        return is_values and any(map(layout.file_markers, (*folders, name)))


def description_of(folder: str, reader: Reader) -> Tree | None:
    path = file_of(folder)
    return next(iter(documents.parse(reader.workspace.peek(path), path).documents), None)


def is_published_as(description: Tree | None, name: str) -> bool:
    """Whether a chart has the name of a published one, and does not only wrap that one."""
    wrapped = (string(dependency, "name") for dependency in items(description, "dependencies"))
    return string(description, "name") == name and name not in wrapped


def file_of(folder: str) -> str:
    return posixpath.normpath(f"{folder}/{CHART_FILE}")
