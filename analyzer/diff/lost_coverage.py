"""Tells what a change closed or removed from what it only put out of sight."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from analyzer.analysis import Analysis
from analyzer.diff.renames import most_alike
from analyzer.engine.findings import LISTED_TARGETS
from analyzer.engine.matches import Exposed
from analyzer.files.workspace import folder_of, within
from analyzer.model.diagnostics import Diagnostic
from analyzer.model.edges import Access, Edge
from analyzer.model.nodes import Kind, Node
from analyzer.model.spans import Span


class Loss(NamedTuple):
    why: str
    span: Span


class Sight:
    """`ids` are the head's ids of nodes that moved, and `problems` the errors and blind spots that the change adds."""

    def __init__(self, base: Analysis, head: Analysis, ids: dict[str, str], problems: Sequence[Diagnostic]) -> None:
        self._base, self._head, self._ids, self._problems = base, head, ids, problems
        self._nodes = {node.id: node for node in head.graph.nodes}
        self._sources = {node.id for node in head.sandboxes}
        self._unseen: dict[str, Loss | None] = {}

    def lost(self, sandbox: Node, paths: Sequence[Exposed] = ()) -> Loss | None:
        """Why a sandbox of the base, or these paths of it, are not to be seen; None if they are really gone."""
        node = self._nodes.get(self._ids.get(sandbox.id, sandbox.id)) or self._successor(sandbox, paths)
        if node and node.id not in self._sources and node.span:
            return Loss(f"{node} is no longer recognised as a sandbox", node.span)
        doubts = self._head.blind_spots(node) if node and self._problems else []
        if node and not paths:
            # A sealed sandbox that now refers to something missing: was that deleted, or only moved out of sight?
            is_in_doubt = any((each.code, each.span) in doubts for each in self._problems)
            return self._first_unseen(sorted(self._base.workspace.read_files)) if is_in_doubt else None
        places = (step.span for exposed in paths[:LISTED_TARGETS] for step in exposed.path().steps)
        ends = (each.span for each in (sandbox, *(exposed.target for exposed in paths)) if each.span)
        spans = {span for place in (*places, *ends) for span in (place, *(link.span for link in place.chain))}
        files = sorted({span.file for span in spans})
        for problem in self._problems:
            span = problem.span
            if span and any(_is_near(span.file, file) for file in files):
                # Deleting a role or its trust closes the path, and leaves a reference to it dangling.
                is_unchanged = self._base.workspace.peek(span.file) == self._head.workspace.peek(span.file)
                if not (is_unchanged and (problem.code, span) in doubts):
                    return Loss(problem.message, span)
        return self._first_unseen(files)

    def _first_unseen(self, files: Sequence[str]) -> Loss | None:
        for file in files:
            if file not in self._unseen:
                self._unseen[file] = self._out_of_scope(file)
        return next(filter(None, map(self._unseen.get, files)), None)

    def _successor(self, sandbox: Node, paths: Sequence[Exposed]) -> Node | None:
        """The same workload under another name: a new one beside it, with its images or else its way out."""
        beside = [
            node
            for node in self._newcomers
            if node.span and sandbox.span and _is_near(node.span.file, sandbox.span.file)
        ]
        images = self._base.images.get(sandbox)
        alike = [node for node in beside if images and self._head.images.get(node) == images]
        if not alike and paths:
            way = _way_out(paths[0].path().steps[0])
            alike = [node for node in beside if way in map(_way_out, self._head.graph.edges(node, Access.CONTROL))]
        return max(alike, key=lambda node: node.id in self._sources, default=None)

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


def _way_out(edge: Edge) -> object:
    """What an edge has in common with its like from a workload of another name."""
    by = edge.cause.key.replace(edge.source.id, "") if edge.cause else edge.target.name
    return edge.via, edge.grants, edge.target.kind, edge.setting or by


def _is_near(one: str, other: str) -> bool:
    """Whether two files may be of one deployment: one lies in the other's folder, or below it."""
    return within(one, folder_of(other)) or within(other, folder_of(one))
