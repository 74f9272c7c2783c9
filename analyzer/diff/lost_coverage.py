"""Tells what a change closed or removed from what it only put out of sight."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from analyzer.analysis import Analysis
from analyzer.diff.renames import most_alike
from analyzer.engine.exposures import Exposed
from analyzer.engine.findings import LISTED_TARGETS
from analyzer.files.workspace import folder_of, within
from analyzer.model.diagnostics import Code, Diagnostic
from analyzer.model.edges import Access, Edge
from analyzer.model.nodes import Kind, Node
from analyzer.model.spans import Span


class Loss(NamedTuple):
    """Why something can no longer be seen, and where."""

    why: str
    span: Span


class LostCoverage:
    """`ids` are the head's ids of nodes that moved, and `problems` the errors and blind spots that the change adds."""

    def __init__(self, base: Analysis, head: Analysis, ids: dict[str, str], problems: Sequence[Diagnostic]) -> None:
        self._base, self._head, self._ids, self._problems = base, head, ids, problems
        self._nodes = {node.id: node for node in head.graph.nodes}
        self._sources = {node.id for node in head.sandboxes}
        self._unseen: dict[str, Loss | None] = {}

    def of_sandbox(self, sandbox: Node) -> Loss | None:
        """Why a sandbox of the base is not to be seen; None if it is, or is really gone."""
        node = self._in_head(sandbox, paths=())
        if node is None:
            return self._of_files(_files_of(sandbox, paths=()), blind_spots=[])
        if loss := self._unrecognised(node):
            return loss
        # A sealed sandbox that now refers to something missing: was that deleted, or only moved out of sight?
        blind_spots = self._blind_spots(node)
        if any((problem.code, problem.span) in blind_spots for problem in self._problems):
            return self._first_unseen(sorted(self._base.workspace.read_files))
        return None

    def of_paths(self, paths: Sequence[Exposed]) -> Loss | None:
        """Why some paths of one sandbox of the base are not to be seen; None if they are really gone."""
        sandbox = paths[0].sandbox
        node = self._in_head(sandbox, paths)
        if node and (loss := self._unrecognised(node)):
            return loss
        return self._of_files(_files_of(sandbox, paths), self._blind_spots(node) if node else [])

    def _in_head(self, sandbox: Node, paths: Sequence[Exposed]) -> Node | None:
        return self._nodes.get(self._ids.get(sandbox.id, sandbox.id)) or self._successor(sandbox, paths)

    def _unrecognised(self, node: Node) -> Loss | None:
        if node.id not in self._sources and node.span:
            return Loss(f"{node} is no longer recognised as a sandbox", node.span)
        return None

    def _blind_spots(self, node: Node) -> list[tuple[Code, Span]]:
        return self._head.blind_spots(node) if self._problems else []

    def _of_files(self, files: Sequence[str], blind_spots: list[tuple[Code, Span]]) -> Loss | None:
        """A new problem near one of the files, or else that one is no longer read. `blind_spots` are the sandbox's."""
        for problem in self._problems:
            span = problem.span
            if span and any(_is_near(span.file, file) for file in files):
                # Deleting a role or its trust closes the path, and leaves a reference to it dangling.
                is_unchanged = self._base.workspace.peek(span.file) == self._head.workspace.peek(span.file)
                if not (is_unchanged and (problem.code, span) in blind_spots):
                    return Loss(problem.message, span)
        return self._first_unseen(files)

    def _first_unseen(self, files: Sequence[str]) -> Loss | None:
        for file in files:
            if file not in self._unseen:
                self._unseen[file] = self._out_of_scope(file)
        return next(filter(None, map(self._unseen.get, files)), None)

    def _successor(self, sandbox: Node, paths: Sequence[Exposed]) -> Node | None:
        """The same workload under another name: a new one beside it, with its images or else its way out."""
        beside = self._newcomers_beside(sandbox)
        images = self._base.images.get(sandbox)
        alike = [node for node in beside if images and self._head.images.get(node) == images]
        if not alike and paths:
            way = _way_out(paths[0].path().steps[0])
            alike = [node for node in beside if way in map(_way_out, self._head.graph.edges(node, Access.CONTROL))]
        return max(alike, key=lambda node: node.id in self._sources, default=None)

    def _newcomers_beside(self, sandbox: Node) -> list[Node]:
        if sandbox.span is None:
            return []
        return [node for node in self._newcomers if node.span and _is_near(node.span.file, sandbox.span.file)]

    @cached_property
    def _newcomers(self) -> list[Node]:
        old = {self._ids.get(node.id, node.id) for node in self._base.graph.nodes}
        return [node for node in self._nodes.values() if node.kind is Kind.WORKLOAD and node.id not in old]

    def _out_of_scope(self, file: str) -> Loss | None:
        before, after = self._base.workspace, self._head.workspace
        if file in after.read_files:
            return None
        if after.tree.is_file(file):
            skipped = any(within(file, folder) for folder in after.skipped)
            if skipped or file not in after.tree.files or after.excluded(file):
                return Loss(f"`{file}` is no longer read", Span(file))
            return None
        unread = sorted(after.tree.files - before.tree.files - after.read_files)
        moved = most_alike(before.peek(file), unread, after.peek, file)
        return Loss(f"`{file}` is now `{moved}`, which is not read", Span(moved)) if moved else None


def _files_of(sandbox: Node, paths: Sequence[Exposed]) -> list[str]:
    """The files that declare a sandbox, and the targets and steps of some of its paths."""
    spans = [sandbox.span, *(exposed.target.span for exposed in paths)]
    for exposed in paths[:LISTED_TARGETS]:
        spans += (step.span for step in exposed.path().steps)
    return sorted({place.file for span in spans if span for place in span.with_chain()})


def _way_out(edge: Edge) -> object:
    """What an edge has in common with its like from a workload of another name."""
    by = edge.cause.key.replace(edge.source.id, "") if edge.cause else edge.target.name
    return edge.via, edge.grants, edge.target.kind, edge.setting or by


def _is_near(one: str, other: str) -> bool:
    """Whether two files may be of one deployment: one lies in the other's folder, or below it."""
    return within(one, folder_of(other)) or within(other, folder_of(one))
