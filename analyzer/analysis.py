"""A repository as a linked trust graph, ready to be searched, with an account of what was read."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterable, Sequence
from functools import cached_property

from analyzer.link.context import Context
from analyzer.link.secrets.redaction import Excerpts
from analyzer.link.zones.selectors import Selectors
from analyzer.loader.repository import Repository
from analyzer.model.diagnostics import BlindSpot, Code, Level
from analyzer.model.edges import Access, Mechanism
from analyzer.model.findings import Coverage
from analyzer.model.graph import Graph
from analyzer.model.nodes import SYNTHETIC, Deployment, Kind, Node, Zone, distinct
from analyzer.model.spans import Span

NO_SANDBOX = (
    "no sandbox was found, so no path was searched. Declare one with the label `sandpath-zone: sandbox`, "
    "with `{flag} NAME`, or under `zones` in sandpath.yaml"
)
NO_PRODUCTION = (
    "no production was found, so only ways out to the host and the internet were searched. Declare it with the "
    "label `sandpath-zone: production`, with `--production NAME`, or under `zones` in sandpath.yaml"
)


class Analysis:
    """What `pipeline.analyse` gives."""

    def __init__(
        self,
        repository: Repository,
        deployments: Sequence[Deployment],
        context: Context,
        graph: Graph,
        selectors: Selectors,
    ) -> None:
        self.workspace, self.diagnostics = repository.workspace, repository.workspace.diagnostics
        self.settings, self.rules = repository.settings, repository.settings.rules
        self.catalog, self.partial = repository.catalog, repository.partial
        self.graph = graph
        self.sandboxes = context.sandboxes
        self.pod_views = context.inventory.pod_views
        self.excerpt = Excerpts(self.workspace, context.secrets, graph.nodes, self.catalog)
        self._inventory, self._deployments, self._selectors = context.inventory, deployments, selectors

    def select(self, selectors: Iterable[str], flag: str, prefer_workloads: bool = False) -> list[Node]:
        return self._selectors.select(selectors, flag, prefer_workloads)

    def matching(self, selector: str, prefer_workloads: bool = False) -> list[Node]:
        return self._selectors.names.select(selector, prefer_workloads)

    def is_reserved(self, selector: str) -> bool:
        return self._selectors.names.is_reserved(selector)

    @cached_property
    def images(self) -> dict[Node, set[str]]:
        """What each workload runs, less tags and digests."""
        programs = self._inventory.workloads
        return {each.node: {re.sub(r":[^/]*$", "", str(one).split("@")[0]) for one in each.images} for each in programs}

    def blind_spots(self, node: Node) -> list[tuple[Code, Span]]:
        return [(doubt.code, doubt.span) for doubt in self._inventory.blind_spots if doubt.node is node]

    def blind_spots_about(self, sources: Iterable[Node]) -> list[BlindSpot]:
        """What is not known about some nodes or the identities that they can take, each as said of one of the nodes."""
        if not self._inventory.blind_spots:
            return []
        pending = deque(sorted(sources, key=lambda node: node.id))
        owners = {node: node for node in pending}
        while pending:
            holder = pending.popleft()
            for edge in self.graph.edges(holder, Access.CONTROL):
                is_taken = edge.via is Mechanism.IDENTITY and edge.grants is Access.CONTROL
                if is_taken and edge.target.kind is Kind.IDENTITY and edge.target not in owners:
                    owners[edge.target] = owners[holder]
                    pending.append(edge.target)
        found = (
            doubt._replace(node=owners[doubt.node]) for doubt in self._inventory.blind_spots if doubt.node in owners
        )
        return list(dict.fromkeys(found))

    def finish(self, sources: Iterable[Node]) -> bool:
        """Report what is not known about the nodes that a search started at. Returns whether all input was read."""
        started = set(sources)
        for doubt in self.blind_spots_about(started):
            if doubt.code is Code.ASSUMED:
                self.diagnostics.note(doubt.code, doubt.message, doubt.span)
            else:
                self.diagnostics.blind_spot(doubt.code, doubt.message, doubt.span, name=doubt.name)
        for rule in () if self.partial else self.rules:
            filters = (each for query in rule.queries for each in (*query.source, *query.target))
            for name in (name for each in filters for name in each.name):
                if not self.is_reserved(name) and not self.matching(name):
                    self.diagnostics.note(
                        Code.POLICY,
                        f"rule `{rule.info.id}` names `{name}`, which matches nothing",
                        subject=(rule.info.id, name),
                    )
        for group, advice in self._inventory.inseparable:
            other = next((each for each in group if each.zone is Zone.PRODUCTION), None)
            for node in (each for each in group if other and each in started and each.zone is Zone.SANDBOX):
                self.diagnostics.note(Code.ASSUMED, f"{node} runs beside production {other}: {advice}", node.span)
        return all(diagnostic.level is Level.NOTE for diagnostic in self.diagnostics.sorted())

    def note_empty_zones(self) -> tuple[Node, ...]:
        """Reports it if there is no sandbox or no production, and returns production."""
        nodes = (node for node in self.graph.nodes if SYNTHETIC not in node.traits)
        production = distinct(node for node in nodes if node.zone is Zone.PRODUCTION)
        if not self.sandboxes:
            self.diagnostics.blind_spot(Code.NO_SANDBOX, NO_SANDBOX.format(flag="--sandbox"))
        elif not production:
            self.diagnostics.blind_spot(Code.NO_PRODUCTION, NO_PRODUCTION)
        return production

    def coverage(self) -> Coverage:
        workspace = self.workspace
        files = sorted(workspace.read_files)
        ignored = (file for file in files if file not in workspace.tree.files and not workspace.is_named(file))
        return Coverage(tuple(self._deployments), tuple(files), tuple(ignored), tuple(sorted(workspace.skipped)))
