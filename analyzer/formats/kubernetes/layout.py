"""What the names of folders say about the cluster and the environment of a deployment."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import pairwise

from analyzer.catalog import Catalog, words
from analyzer.catalog.manifests import ManifestsTable
from analyzer.files.workspace import folder_of, within


class Layout:
    def __init__(self, catalog: Catalog, scanned: Iterable[str]) -> None:
        table = catalog.read(ManifestsTable)
        self._scanned = tuple(scanned)
        self._environments = table.environment_names()
        self._environment_folders = table.environment_folders
        self._cluster_folders = table.cluster_folders
        self._shared_folders = table.shared_folders

    def cluster(self, folder: str) -> str | None:
        parts = folder.split("/")
        names = [name for parent, name in pairwise(parts) if parent in self._cluster_folders]
        return names[-1] if names and names[-1] not in self._shared_folders else None

    def markers(self, folder: str) -> tuple[str, ...]:
        parts = folder.split("/")
        # Folders above a scanned path say where the user keeps it, not where it runs.
        above = max((top.count("/") for top in self._scanned if top != "." and within(folder, top)), default=0)
        return tuple(
            name
            for index, name in enumerate(parts)
            if (index >= above and name.lower() in self._environments)
            or (index and name not in self._shared_folders and self._holds_environments(parts[index - 1]))
        )

    def file_markers(self, path: str) -> tuple[str, ...]:
        """The environments in the name of a file that is one of several versions, as in `app-prod.yaml`."""
        return tuple(word for word in words(path.rpartition("/")[2]) if word in self._environments)

    def values_markers(self, path: str) -> tuple[str, ...]:
        return self.markers(folder_of(path)) + self.file_markers(path)

    def holds_values(self, name: str) -> bool:
        """Whether a folder of a chart may have the values of its environments."""
        return name == "values" or name in self._environment_folders

    def _holds_environments(self, name: str) -> bool:
        return name in self._environment_folders or name in self._cluster_folders
