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
        unmatched = [
            selector for selector, nodes in targets.items() if not nodes and not analysis.is_reserved(selector)
        ]
        unmatched = [statement.source] if not sources else unmatched if statement.claim is not Claim.ONLY else []
        if unmatched and analysis.partial:
            analysis.diagnostics.note(
                Code.POLICY, f"the boundary test {statement} is about files that were not scanned", statement.span
            )
        elif unmatched:
            yield _failure(statement, f"cannot be decided: {meta_findings.listed(unmatched)} matches nothing")
        elif failure := _decide(statement, sources, targets, analysis):
            yield failure


def _decide(
    statement: Statement, sources: list[Node], targets: dict[str, list[Node]], analysis: Analysis
) -> Finding | None:
    named = dict.fromkeys(node for nodes in targets.values() for node in nodes)
    paths = reach.paths(analysis.graph, sources, None if statement.claim is Claim.ONLY else named, surest=True)
    if statement.claim is Claim.REACHES:
        return _missing_route(statement, sources, targets, paths)
    if statement.claim is Claim.ONLY:
        paths = [path for path in paths if path.target not in named and _counts(path)]
    paths.sort(key=lambda path: (not path.certain, -path.access, len(path.steps)))
    if paths:
        worst = paths[0]
        verdict, verb = ("is broken", "gets") if worst.certain else ("cannot be decided", "may get")
        return _failure(statement, f"{verdict}: {worst.source} {verb} to {worst.target}", paths)
    analysis.finish(sources)
    ends = [*sources, *named]
    if unknown := next((each for each in analysis.diagnostics.sorted() if _bears_on(each, ends)), None):
        return _failure(statement, f"cannot be decided: {f'{unknown.span}: ' if unknown.span else ''}{unknown.message}")
    return None


def _counts(path: Path) -> bool:
    return path.target.kind not in _OWN_KINDS or path.target.zone is Zone.PRODUCTION or path.target.name == "admin"


def _missing_route(
    statement: Statement, sources: list[Node], targets: dict[str, list[Node]], paths: list[Path]
) -> Finding | None:
    """Each source must get to something that each selector matches. Holding a credential is no route."""
    for source in sources:
        for selector, nodes in targets.items():
            ids = {node.id for node in nodes}
            found = [path for path in paths if path.source.id == source.id and path.target.id in ids]
            found = [path for path in found if path.access is not Access.CREDENTIAL]
            if not found:
                return _failure(statement, f"is broken: {source} has no way to `{selector}`")
            if not any(path.certain for path in found):
                return _failure(statement, f"cannot be decided: {source} only may get to `{selector}`", found)
    return None


def _bears_on(diagnostic: Diagnostic, nodes: list[Node]) -> bool:
    """A file that was not read could say anything. A blind spot matters among the files of either end's deployment."""
    if diagnostic.level is not Level.WARNING or diagnostic.span is None:
        return diagnostic.level is not Level.NOTE
    deployments = {node.deployment for node in nodes if node.deployment}
    return any(within(diagnostic.span.file, folder_of(file)) for each in deployments for file in each.files)


def _failure(statement: Statement, verdict: str, paths: Iterable[Path] = ()) -> Finding:
    return meta_findings.finding(
        "boundary", keys.of_boundary(statement), f"the boundary test {statement} {verdict}", statement.span, [*paths]
    )
