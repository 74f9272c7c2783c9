"""Checks the boundary tests of sandpath.yaml. One that cannot be decided does not pass."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from analyzer.analysis import Analysis
from analyzer.engine import reach
from analyzer.files.workspace import folder_of, within
from analyzer.model.diagnostics import Code, Diagnostic, Level
from analyzer.model.edges import Access
from analyzer.model.findings import Finding, Path
from analyzer.model.nodes import Kind, Node, Zone
from analyzer.model.policy import Claim, Statement
from analyzer.policy import keys, meta_findings

# What a workload has for itself. `only` speaks of these when they are production's, and of all other kinds always.
_OWN_KINDS = (Kind.IDENTITY, Kind.SECRET, Kind.MOUNT, Kind.NETWORK)


def check(statements: Iterable[Statement], analysis: Analysis) -> Iterator[Finding]:
    for statement in statements:
        sources = analysis.matching(statement.source, prefer_workloads=True)
        targets = {selector: analysis.matching(selector) for selector in statement.targets}
        unmatched = _unmatched(statement, sources, targets, analysis)
        if unmatched and analysis.partial:
            analysis.diagnostics.note(
                Code.POLICY, f"the boundary test {statement} is about files that were not scanned", statement.span
            )
        elif unmatched:
            yield _failure(statement, f"cannot be decided: {meta_findings.listed(unmatched)} matches nothing")
        elif failure := _decide(statement, sources, targets, analysis):
            yield failure


def _unmatched(
    statement: Statement, sources: list[Node], targets: dict[str, list[Node]], analysis: Analysis
) -> list[str]:
    """The selectors that match nothing, and so keep the test from being decided. `only` may allow what is not there."""
    if not sources:
        return [statement.source]
    if statement.claim is Claim.ONLY:
        return []
    return [selector for selector, nodes in targets.items() if not nodes and not analysis.is_reserved(selector)]


def _decide(
    statement: Statement, sources: list[Node], targets: dict[str, list[Node]], analysis: Analysis
) -> Finding | None:
    named = dict.fromkeys(node for nodes in targets.values() for node in nodes)
    paths = reach.paths(analysis.graph, sources, None if statement.claim is Claim.ONLY else named, surest=True)
    if statement.claim is Claim.REACHES:
        return _missing_route(statement, sources, targets, paths)
    if statement.claim is Claim.ONLY:
        paths = [path for path in paths if path.target not in named and _counts(path)]
    if paths:
        return _forbidden_route(statement, paths)
    analysis.report_search_from(sources)
    return _undecided(statement, [*sources, *named], analysis)


def _forbidden_route(statement: Statement, paths: list[Path]) -> Finding:
    paths = sorted(paths, key=lambda path: (not path.certain, -path.access, len(path.steps)))
    worst = paths[0]
    verdict, verb = ("is broken", "gets") if worst.certain else ("cannot be decided", "may get")
    return _failure(statement, f"{verdict}: {worst.source} {verb} to {worst.target}", paths)


def _undecided(statement: Statement, ends: list[Node], analysis: Analysis) -> Finding | None:
    """The failure of a test that no path breaks, if something unread may hide one."""
    for diagnostic in analysis.diagnostics.sorted():
        if _bears_on(diagnostic, ends):
            place = f"{diagnostic.span}: " if diagnostic.span else ""
            return _failure(statement, f"cannot be decided: {place}{diagnostic.message}")
    return None


def _counts(path: Path) -> bool:
    return path.target.kind not in _OWN_KINDS or path.target.zone is Zone.PRODUCTION or path.target.name == "admin"


def _missing_route(
    statement: Statement, sources: list[Node], targets: dict[str, list[Node]], paths: list[Path]
) -> Finding | None:
    """The failure of a `reaches` test: each source must get to something that each selector matches."""
    for source in sources:
        for selector, nodes in targets.items():
            routes = _routes(source, nodes, paths)
            if not routes:
                return _failure(statement, f"is broken: {source} has no way to `{selector}`")
            if not any(path.certain for path in routes):
                return _failure(statement, f"cannot be decided: {source} only may get to `{selector}`", routes)
    return None


def _routes(source: Node, targets: list[Node], paths: list[Path]) -> list[Path]:
    """The paths from the source to any of the targets. Holding a credential is no route."""
    ends = {(source.id, target.id) for target in targets}
    return [path for path in paths if (path.source.id, path.target.id) in ends and path.access is not Access.CREDENTIAL]


def _bears_on(diagnostic: Diagnostic, nodes: list[Node]) -> bool:
    """A file that was not read could say anything. A blind spot matters among the files of either end's deployment."""
    if diagnostic.level is not Level.WARNING or diagnostic.span is None:
        return diagnostic.level is not Level.NOTE
    deployments = {node.deployment for node in nodes if node.deployment}
    folders = {folder_of(file) for deployment in deployments for file in deployment.files}
    return any(within(diagnostic.span.file, folder) for folder in folders)


def _failure(statement: Statement, verdict: str, paths: Iterable[Path] = ()) -> Finding:
    return meta_findings.finding(
        "boundary", keys.of_boundary(statement), f"the boundary test {statement} {verdict}", statement.span, [*paths]
    )
