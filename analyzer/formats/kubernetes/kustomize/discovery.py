"""Finds the kustomizations that are deployments, and the files and folders that are only parts of them."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable

from analyzer.files.workspace import folder_of
from analyzer.formats.kubernetes.helm.discovery import Charts
from analyzer.formats.kubernetes.kustomize import kustomization
from analyzer.formats.kubernetes.kustomize.kustomization import Kustomization
from analyzer.formats.kubernetes.reader import Reader
from analyzer.model.diagnostics import Code
from analyzer.model.spans import Span


class Kustomizations:
    """The kustomizations of a repository, by their folders.

    `parts` are the paths that any of them mentions; `left_out` those that one lists only in a comment.
    """

    def __init__(self, reader: Reader, charts: Charts) -> None:
        self.found: dict[str, Kustomization] = {}
        self.parts: set[str] = set()
        self.left_out: set[str] = set()
        self._reader = reader
        workspace = reader.workspace
        for path in workspace.candidates(*(name.lower() for name in kustomization.FILE_NAMES)):
            is_one = posixpath.basename(path) in kustomization.FILE_NAMES and folder_of(path) not in self.found
            if is_one and not charts.owner(path) and (loaded := kustomization.load(path, reader)):
                self.found[loaded.folder] = loaded
                self.parts.update([path], loaded.mentions())
                self.left_out.update(kustomization.commented_out(path, workspace))
        self.left_out -= self.parts

    def leaves(self) -> list[str]:
        """The folders of the kustomizations that are deployments. Components count only if there is nothing else."""
        tops = self._tops()
        if all(self.found[folder].is_component for folder in tops):
            return tops
        return [folder for folder in tops if self._is_deployed(self.found[folder])]

    def _tops(self) -> list[str]:
        """The folders that no other includes, and one of each circle, so that building it reports the circle."""
        included = {path for loaded in self.found.values() for path in loaded.includes()}
        tops = [folder for folder in self.found if folder not in included]
        reached = self._reached_from(tops)
        for folder in self.found:
            if folder not in reached:
                below = self._reached_from([folder])
                tops = [*(top for top in tops if top not in below), folder]
                reached |= below
        return tops

    def _is_deployed(self, top: Kustomization) -> bool:
        if top.is_component and top.folder not in self._reader.workspace.paths:
            message = f"no kustomization uses the component `{top.folder}`, so it is not scanned"
            self._reader.diagnostics.note(Code.NOT_DEPLOYED, message, Span(top.tree.span.file))
            return False
        return True

    def _reached_from(self, folders: Iterable[str]) -> set[str]:
        pending, reached = list(folders), set()
        while pending:
            folder = pending.pop()
            if folder in self.found and folder not in reached:
                reached.add(folder)
                pending += self.found[folder].includes()
        return reached
