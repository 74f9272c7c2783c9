"""How every text report ends: what was read, the zones and their reasons, diagnostics and the verdict."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from analyzer.model.diagnostics import Code, Diagnostic, Level
from analyzer.model.findings import Coverage, Fix, Plan, ScanResult
from analyzer.model.nodes import Node, Predicate
from analyzer.report import edits
from analyzer.report.hops import place
from analyzer.report.page import Page, Piece, Style
from analyzer.report.verdict import NO_SANDBOX, Status, Verdict
from analyzer.report.wording import count, listing, short_name, skipped_folders

_LABEL_WIDTH = 12
_MOST_ROWS = 8
_MOST_NAMES = 8
_MOST_PLACES = 3
_MOST_PLANS = 4
_LEVELS = {
    Level.ERROR: Piece("error", Style.BAD),
    Level.WARNING: Piece("blind spot", Style.CAUTION),
    Level.NOTE: Piece("note", Style.MINOR),
}


def add_plans(page: Page, result: ScanResult) -> None:
    """The smallest fix for each sandbox, unless the only one repeats the fix of a finding."""
    plans = result.plans
    shown = (set(finding.fixes) for finding in result.findings if finding.fixes)
    if len(plans) == 1 and set(plans[0].fixes) in shown:
        return
    for plan in plans[:_MOST_PLANS]:
        add_plan(page, plan, "failing path", "failing paths")
    if len(plans) > _MOST_PLANS:
        rest = count(len(plans) - _MOST_PLANS, "more sandbox", "more sandboxes")
        page.add(f"`--format json` has the smallest fix for {rest}")
    page.gap()


def add_plan(page: Page, plan: Plan, singular: str, plural: str) -> None:
    outcome = "closes" if plan.proven else "closes only some of"
    heading = Piece(f"Smallest fix for `{plan.sandbox.name}`", Style.GOOD)
    page.add(heading, f": this {outcome} its {count(plan.paths, singular, plural)}", hang=2)
    for fix in plan.fixes[:_MOST_ROWS]:
        alone = Piece(f" (closes {fix.closes:,} by itself)" if len(plan.fixes) > 1 else "", Style.FAINT)
        page.add("  ", place(fix.span), f"  {fix.advice}", alone, hang=4)
        add_edits(page, fix, indent=4)
    if len(plan.fixes) > _MOST_ROWS:
        page.add(f"  and {count(len(plan.fixes) - _MOST_ROWS, 'more change')}, which `--format json` lists")


def add_edits(page: Page, fix: Fix, indent: int) -> None:
    for edit in fix.edits:
        label, document = Piece(f"{' ' * indent}edit: ", Style.GOOD), edits.document(edit)
        if document and edit.text in page.written_out:
            page.add(label, "add the document that is written out above", hang=indent + 6)
            continue
        page.add(label, edits.describe(edit), hang=indent + 6)
        for line in document:
            page.add(" " * (indent + 2), line)
        if document:
            page.written_out.add(edit.text)


def add_history(page: Page, result: ScanResult) -> None:
    if comparison := result.comparison:
        _add_rows(page, "Compared", [f"with {comparison.base}; {count(comparison.unchanged, 'older path')} left out"])
        _add_rows(page, "Closed", _capped([closed.message for closed in comparison.closed]))
    if result.suppressed:
        _add_rows(
            page, "Suppressed", [f"{count(result.suppressed, 'path')}, by exceptions, intended access or the baseline"]
        )


def add_coverage(page: Page, coverage: Coverage) -> None:
    deployments = [f"`{deployment.name}` ({deployment.format})" for deployment in coverage.deployments]
    total = f"{count(len(coverage.files), 'file')} in {count(len(deployments), 'deployment')}"
    if len(deployments) == 1:
        _add_rows(page, "Read", [f"{total}: {deployments[0]}"])
    else:
        _add_rows(page, "Read", [total, *_capped(deployments)] if deployments else ["no deployment was found"])
    if coverage.ignored_read:
        files = listing(coverage.ignored_read, _MOST_NAMES)
        _add_rows(page, "Also read", [f"{files}: ignored by git, but named by a deployment"])
    if coverage.skipped:
        _add_rows(page, "Skipped", [skipped_folders(coverage.skipped)])


def add_zone(page: Page, label: str, nodes: Iterable[Node]) -> None:
    """One row for each reason, naming the nodes that it holds for."""
    by_reason: defaultdict[str | Predicate, list[str]] = defaultdict(list)
    for node in nodes:
        by_reason[_zone_reason(node)].append(short_name(node))
    rows = [_with_reason(names, reason) for reason, names in by_reason.items()]
    if len(rows) > _MOST_ROWS + 1:
        rest = [name for names in list(by_reason.values())[_MOST_ROWS:] for name in names]
        rows[_MOST_ROWS:] = [f"{listing(rest, _MOST_NAMES)}: `--format json` gives each reason"]
    _add_rows(page, label, rows or ["none found"])


def add_candidates(page: Page, result: ScanResult) -> None:
    """One row for each candidate that is offered, and one for the rest."""
    rows = [f"{short_name(candidate.node)}: {candidate.evidence.reason}" for candidate in result.offered]
    offered = {candidate.node.id for candidate in result.offered}
    if rest := [short_name(node) for node in result.candidates if node.id not in offered]:
        rows.append(f"{listing(rest, _MOST_NAMES)}, with fewer signs")
    _add_rows(page, "Candidates", rows)


def add_diagnostics(page: Page, diagnostics: Iterable[Diagnostic]) -> None:
    """Every error has a line of its own. A blind spot or a note that several places share is said once."""
    groups: defaultdict[object, list[Diagnostic]] = defaultdict(list)
    for diagnostic in diagnostics:
        key = diagnostic if diagnostic.level is Level.ERROR else (diagnostic.level, diagnostic.message)
        groups[key].append(diagnostic)
    for alike in groups.values():
        _add_diagnostic(page, alike)


def _add_diagnostic(page: Page, alike: Sequence[Diagnostic]) -> None:
    places = listing((place(diagnostic.span).text for diagnostic in alike if diagnostic.span), _MOST_PLACES)
    where = [Piece(places, Style.PLACE), Piece(": ")] if places else []
    before = Piece(" (as before)" if all(diagnostic.before for diagnostic in alike) else "", Style.FAINT)
    page.add(_LEVELS[alike[0].level], before, ": ", *where, alike[0].message, hang=2)
    for diagnostic in alike:
        if diagnostic.level is Level.WARNING and diagnostic.fails():
            page.add(f"  It matters because {diagnostic.matters}.", hang=2)
            break


def add_weighed_diagnostics(page: Page, diagnostics: Sequence[Diagnostic], strict: bool) -> None:
    """The blind spots that do not fail the run are counted, and the first that does shows how to accept one."""
    errors, failing, minor, notes = [], [], [], []
    for diagnostic in diagnostics:
        # With no production to lose, no scan fails; but the reader must see why it is so quiet.
        if diagnostic.level is Level.NOTE or diagnostic.code is Code.NO_PRODUCTION:
            notes.append(diagnostic)
        elif diagnostic.level is Level.ERROR and not diagnostic.accepted:
            errors.append(diagnostic)
        elif diagnostic.fails(strict):
            failing.append(diagnostic)
        else:
            minor.append(diagnostic)
    add_diagnostics(page, [*errors, *failing])
    if failing:
        page.add("To accept a blind spot, put it in sandpath.yaml:")
        page.add("  ", Piece(f"blind_spots: [{_acceptance(failing[0])}]", Style.PLACE))
    if minor:
        page.add(Piece("other blind spots" if failing else "blind spots", Style.MINOR), f": {_tally(minor)}", hang=2)
    add_diagnostics(page, notes)


def _acceptance(diagnostic: Diagnostic) -> str:
    fields = {"file": diagnostic.span and diagnostic.span.file, "name": diagnostic.name, "reason": "..."}
    given = (f"{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in fields.items() if value)
    return f"{{code: {diagnostic.code}, {', '.join(given)}}}"


def _tally(minor: Sequence[Diagnostic]) -> str:
    kinds = Counter(map(_why_minor, minor))
    files = listing((diagnostic.span.file for diagnostic in minor if diagnostic.span), _MOST_PLACES)
    counts = ", ".join(f"{number:,} {kind}" for kind, number in kinds.items())
    return f"{counts}{f' ({files})' if files else ''}; `--format json` lists them"


def _why_minor(diagnostic: Diagnostic) -> str:
    if diagnostic.accepted:
        return "accepted"
    return "from before this change" if diagnostic.before else "that no sandbox depends on"


def add_how_to_declare(page: Page, command: str) -> None:
    page.add(_LEVELS[Level.WARNING], f": {NO_SANDBOX}, so no path was searched. To declare one:", hang=2)
    page.add("  give it the label        ", Piece("sandpath-zone: sandbox", Style.PLACE))
    page.add("  or run                   ", Piece(command, Style.PLACE))
    page.add("  or put in sandpath.yaml  ", Piece("version: 1", Style.PLACE))
    page.add("                           ", Piece("zones: {sandbox: [NAME]}", Style.PLACE))
    page.add("  If there is none, put in sandpath.yaml  ", Piece("allow_no_sandbox: true", Style.PLACE))


def add_verdict(page: Page, verdict: Verdict) -> None:
    style = Style.BAD if verdict.status is not Status.PASSED else Style.CAUTION if verdict.qualified else Style.GOOD
    page.add(Piece(verdict.word, style), Piece(f": {verdict.reason}", Style.STRONG), hang=2)


def _zone_reason(node: Node) -> str | Predicate:
    """Why a node is in its zone. The selectors of one file are one reason, though each has a line of its own."""
    why = node.zoning.why if node.zoning else ""
    if isinstance(why, Predicate) and why.place:
        return Predicate(f"{why.words} {why.place.file}")
    return why


def _with_reason(names: Sequence[str], reason: str | Predicate) -> str:
    if isinstance(reason, Predicate) and len(set(names)) > 1:
        reason = f"each {reason.words}"
    return listing(names, _MOST_NAMES) + (f": {reason}" if reason else "")


def _capped(rows: Sequence[str]) -> Sequence[str]:
    return rows if len(rows) <= _MOST_ROWS + 1 else [*rows[:_MOST_ROWS], f"and {len(rows) - _MOST_ROWS:,} more"]


def _add_rows(page: Page, label: str, rows: Iterable[str]) -> None:
    for index, row in enumerate(rows):
        page.add(Piece(("" if index else label).ljust(_LABEL_WIDTH), Style.STRONG), row, hang=_LABEL_WIDTH + 2)
