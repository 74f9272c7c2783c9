"""The way into this format. Most of its code is loaded only if there is something for it to read."""

from __future__ import annotations

import posixpath

from analyzer.catalog import Catalog
from analyzer.files.workspace import Workspace
from analyzer.formats.kubernetes import deployments, documents, unread
from analyzer.model.facts.kubernetes import Manifests
from analyzer.model.options import Options

_TELLING_NAMES = ("chart.yaml", "kustomization")


def read(workspace: Workspace, options: Options, catalog: Catalog) -> list[Manifests]:
    if options.kubernetes or _may_hold_objects(workspace):
        return deployments.read(workspace, options, catalog)
    unread.report(workspace, catalog, unread.empty_submodules(workspace), workspace.read_files.__contains__)
    return []


def _may_hold_objects(workspace: Workspace) -> bool:
    if not all(map(workspace.tree.is_folder, workspace.paths)):
        return True
    if any(posixpath.basename(path).lower().startswith(_TELLING_NAMES) for path in workspace.tree.files):
        return True
    texts = map(workspace.peek, workspace.candidates(*documents.ENDINGS))
    return any(not text or unread.stand_in(text) or documents.looks_like_manifest(text) for text in texts)
