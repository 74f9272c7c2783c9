"""Kubernetes: finds manifests, builds kustomizations, renders charts and follows GitOps objects."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from analyzer.catalog import Catalog
from analyzer.files.multi_root import mounted
from analyzer.files.unavailable import why_unavailable
from analyzer.files.workspace import Workspace
from analyzer.formats import Format, Part
from analyzer.formats.kubernetes import deployments, documents, entries, unread
from analyzer.formats.kubernetes.entries import KubernetesChoice
from analyzer.formats.kubernetes.releases.helmfile import is_helmfile
from analyzer.formats.kubernetes.releases.request import NamedRequest
from analyzer.model.facts import Facts
from analyzer.model.facts.kubernetes import Manifests

_TELLING_NAMES = ("chart.yaml", "kustomization")


class ClaimedFiles(NamedTuple):
    """An earlier format deploys these `files` itself, and asks for these `releases` to be installed."""

    part: Part
    files: frozenset[str]
    releases: tuple[NamedRequest, ...]


def _read(parts: Sequence[Part], catalog: Catalog, facts: Facts) -> Iterator[Manifests]:
    for part in parts:
        if part.mount:
            _report_submodules(part, catalog)
        workspace, options = part.workspace, part.options
        releases: list[NamedRequest] = []
        for claim in facts.of(ClaimedFiles):
            if claim.part is part:
                workspace = workspace.view(workspace.tree, workspace.paths, claim.files) if claim.files else workspace
                releases += claim.releases
        if releases or options.chosen(KubernetesChoice) or _may_hold_objects(workspace):
            yield from deployments.read(workspace, options, catalog, releases)
        else:
            unread.report(workspace, catalog, unread.empty_submodules(workspace), workspace.read_files.__contains__)


def _may_hold_objects(workspace: Workspace) -> bool:
    if not all(map(workspace.tree.is_folder, workspace.paths)):
        return True
    if any(posixpath.basename(path).lower().startswith(_TELLING_NAMES) for path in workspace.tree.files):
        return True
    if any(map(is_helmfile, workspace.candidates(".yaml", ".yml"))):
        return True
    texts = map(workspace.peek, workspace.candidates(*documents.ENDINGS))
    return any(not text or why_unavailable(text) or documents.looks_like_manifest(text) for text in texts)


def _report_submodules(part: Part, catalog: Catalog) -> None:
    """Report the empty submodules of one of several repositories, which lists them at its own top."""
    empty = unread.empty_submodules(Workspace(part.tree))
    places = {mounted(part.mount, path): at._replace(file=mounted(part.mount, at.file)) for path, at in empty.items()}
    unread.report(part.workspace, catalog, places, lambda _: True)


FORMAT = Format(_read, entries.TYPES)
