"""The files that a scan is likely to parse, in the order in which it will, for the workers of the parse cache."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from analyzer.files.workspace import Workspace
from analyzer.formats.kubernetes import documents
from analyzer.syntax import yaml_tree
from analyzer.syntax.cache import trees
from analyzer.syntax.cache.workers import Job

_MOST_READ = 64 << 20  # characters; the texts are all held until the workers have started


def jobs(workspace: Workspace) -> Iterator[Job]:
    from analyzer.syntax.hcl import native

    manifests = []
    for path, text in _texts(workspace):
        if path.endswith((".tf", ".tofu")):
            yield partial(native.parse, text, path)
        elif documents.looks_like_manifest(text):
            manifests.append(partial(documents.parse, text, path))
        elif "services:" in text:
            yield partial(yaml_tree.parse, text, path)
    yield from manifests


def _texts(workspace: Workspace) -> Iterator[tuple[str, str]]:
    """Only those that the cache would keep: a worker's work on any other is lost."""
    unread, left = [path for path in workspace.in_view() if path not in workspace.read_files], _MOST_READ
    for endings in ((".tf", ".tofu"), (".yaml", ".yml")):
        for path in (each for each in unread if each.endswith(endings)):
            text = workspace.peek(path)
            left -= len(text)
            if left < 0:
                return
            if len(text) in trees.SIZES:
                yield path, text
