"""What text reports say besides findings: what was read, the zones and their reasons, diagnostics and the verdict."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from typing import NamedTuple

from analyzer.model.diagnostics import Code, Diagnostic, Level
from analyzer.model.findings import Coverage, Plan, Result, ScanResult
from analyzer.model.nodes import Node, Predicate
from analyzer.report.hops import place
from analyzer.report.next_steps import Commands, verdict_pieces
from analyzer.report.page import Display, Page, Piece, Style
from analyzer.report.verdict import NO_SANDBOX, Verdict
from analyzer.report.wording import count, listing, short_fingerprint, short_name, skipped_folders

LABEL_WIDTH = 12

_MOST_PLACES = 2
_LEVELS = {
    Level.ERROR: Piece("error", Style.BAD),
    Level.WARNING: Piece("blind spot", Style.CAUTION),
    Level.NOTE: Piece("note", Style.MINOR),
}


class Weighed(NamedTuple):
    """Diagnostics by what they mean for a run. `warnings` fail nothing, but say why it is quiet, or until when."""

    errors: list[Diagnostic]
    failing: list[Diagnostic]
    warnings: list[Diagnostic]
    minor: list[Diagnostic]
    notes: list[Diagnostic]


def weigh(diagnostics: Iterable[Diagnostic], strict: bool) -> Weighed:
    """That no sandbox was found is left out, since the verdict says so."""
    weighed = Weighed([], [], [], [], [])
    for diagnostic in diagnostics:
        if diagnostic.code is Code.NO_SANDBOX:
            continue
        if diagnostic.code in (Code.NO_PRODUCTION, Code.EXPIRING):
            weighed.warnings.append(diagnostic)
        elif diagnostic.level is Level.NOTE:
            weighed.notes.append(diagnostic)
        elif diagnostic.fails(strict):
            (weighed.errors if diagnostic.level is Level.ERROR else weighed.failing).append(diagnostic)
        else:
            weighed.minor.append(diagnostic)
    return weighed


def is_undecided(result: ScanResult) -> bool:
    """Whether the scan cannot pass until the reader says what is a sandbox."""
    codes = (Code.NO_SANDBOX, Code.POSSIBLE_SANDBOX)
    return any(diagnostic.code in codes and diagnostic.fails() for diagnostic in result.diagnostics)


def add_plan(page: Page, plan: Plan, singular: str, plural: str, said: Container[str] = ()) -> None:
    """Advice that the report has `said` already is not repeated."""
    outcome = "closes" if plan.proven else "closes only some of"
    heading = Piece(f"Smallest fix for `{plan.sandbox.name}`", Style.GOOD)
    page.add(heading, f": this {outcome} its {count(plan.paths, singular, plural)}", hang=2)
    for fix in plan.fixes:
        alone = Piece(f" (closes {fix.closes:,} by itself)" if len(plan.fixes) > 1 else "", Style.FAINT)
        page.add("  ", place(fix.span), "  as above" if fix.advice in said else f"  {fix.advice}", alone, hang=4)


def add_history(page: Page, result: ScanResult) -> None:
    if comparison := result.comparison:
        _add_rows(page, "Compared", [f"with {comparison.base}; {count(comparison.unchanged, 'older path')} left out"])
        _add_rows(page, "Closed", [closed.message for closed in comparison.closed])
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
        _add_rows(page, "Read", [total, *deployments] if deployments else ["no deployment was found"])
    if coverage.ignored_read:
        files = listing(coverage.ignored_read)
        _add_rows(page, "Also read", [f"{files}: ignored by git, but named by a deployment"])
    if coverage.skipped:
        _add_rows(page, "Skipped", [skipped_folders(coverage.skipped, most=None)])


def by_reason(nodes: Iterable[Node]) -> dict[str | Predicate, list[Node]]:
    groups: defaultdict[str | Predicate, list[Node]] = defaultdict(list)
    for node in nodes:
        groups[_zone_reason(node)].append(node)
    return groups


def add_zone(page: Page, label: str, nodes: Iterable[Node]) -> None:
    """One row for each reason, naming the nodes that it holds for."""
    _add_rows(page, label, [with_reason(alike, reason) for reason, alike in by_reason(nodes).items()] or ["none found"])


def add_candidates(page: Page, result: ScanResult) -> None:
    """One row for each candidate that is offered, unless it has been described, and one for the rest."""
    described = () if is_undecided(result) else result.offered
    rows = [f"{short_name(candidate.node)}: {candidate.evidence.reason}" for candidate in described]
    offered = {candidate.node.id for candidate in result.offered}
    if rest := [short_name(node) for node in result.candidates if node.id not in offered]:
        rows.append(f"{listing(rest)}, with fewer signs")
    _add_rows(page, "Candidates", rows)


def group_alike(diagnostics: Iterable[Diagnostic]) -> list[list[Diagnostic]]:
    """Every error stands alone. A blind spot or a note that several places share is said once."""
    groups: defaultdict[object, list[Diagnostic]] = defaultdict(list)
    for diagnostic in diagnostics:
        key = diagnostic if diagnostic.level is Level.ERROR else (diagnostic.level, diagnostic.message)
        groups[key].append(diagnostic)
    return list(groups.values())


def add_diagnostics(page: Page, diagnostics: Iterable[Diagnostic]) -> None:
    for block in diagnostic_blocks(group_alike(diagnostics), page.display):
        page.extend(block)


def diagnostic_blocks(
    groups: Iterable[Sequence[Diagnostic]], display: Display, most: int | None = None
) -> Iterator[Page]:
    """Each group of diagnostics, in at `most` so many lines, and why it matters unless that was just said."""
    said = None
    for alike in groups:
        page = Page(display)
        _add_message(page, alike, most)
        matters = None
        if failing := [each for each in alike if each.level is Level.WARNING and each.fails()]:
            if prints := [short_fingerprint(each.fingerprint) for each in alike if each.fingerprint]:
                page.append(Piece(f"({listing(prints, most and _MOST_PLACES)})", Style.FAINT), gap=1, hang=2)
            matters = failing[0].matters
        if matters and matters != said:
            page.add(f"  It matters because {matters}.", hang=2, most=most and 2)
        said = matters
        yield page


def _add_message(page: Page, alike: Sequence[Diagnostic], most: int | None) -> None:
    places = listing((place(each.span).text for each in alike if each.span), most and _MOST_PLACES)
    where = [Piece(places, Style.PLACE), Piece(": ")] if places else []
    state = " (accepted)" if all(each.accepted for each in alike) else ""
    state = " (as before)" if all(each.before for each in alike) else state
    page.add(_LEVELS[alike[0].level], Piece(state, Style.FAINT), ": ", *where, alike[0].message, hang=2, most=most)


def add_what_to_do(page: Page, result: ScanResult, weighed: Weighed, commands: Commands) -> None:
    """How to accept the first blind spot that fails a scan, and how to declare a sandbox if there is none."""
    if fingerprint := next((diagnostic.fingerprint for diagnostic in weighed.failing), None):
        page.add("To accept a blind spot:")
        page.append(Piece(commands.accepting(fingerprint), Style.PLACE), gap=1, hang=2)
    add_how_to_declare(page, result, "sandpath scan --sandbox NAME")


def add_how_to_accept(page: Page, diagnostic: Diagnostic) -> None:
    """The entry itself, for a blind spot that `sandpath accept` may not meet, since it searches from sandboxes."""
    page.add("To accept a blind spot, put it in sandpath.yaml:")
    page.add("  ", Piece(f"blind_spots: [{_acceptance(diagnostic)}]", Style.PLACE))


def _acceptance(diagnostic: Diagnostic) -> str:
    fields = {"file": diagnostic.span and diagnostic.span.file, "name": diagnostic.name, "reason": "..."}
    given = (f"{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in fields.items() if value)
    return f"{{code: {diagnostic.code}, {', '.join(given)}}}"


def tally_minor(minor: Sequence[Diagnostic]) -> str:
    """The errors and blind spots that do not fail the run, counted by the reason."""
    kinds = Counter((_LEVELS[diagnostic.level].text, _why_minor(diagnostic)) for diagnostic in minor)
    files = listing((diagnostic.span.file for diagnostic in minor if diagnostic.span), 1)
    counts = ", ".join(f"{count(number, noun)} {why}" for (noun, why), number in kinds.items())
    return f"{counts} ({files})" if files else counts


def _why_minor(diagnostic: Diagnostic) -> str:
    if diagnostic.accepted:
        return "accepted"
    if diagnostic.before:
        return "from before this change"
    return "with an assumption to check" if diagnostic.code is Code.ASSUMED else "that no sandbox depends on"


def add_how_to_declare(page: Page, result: Result, command: str) -> None:
    """Says so if the run fails for lack of a source. `command` shows how to name one."""
    if not any(diagnostic.code is Code.NO_SANDBOX and diagnostic.fails() for diagnostic in result.diagnostics):
        return
    page.add(_LEVELS[Level.WARNING], f": {NO_SANDBOX}, so no path was searched. To declare one:", hang=2, most=2)
    page.add("  give it the label        ", Piece("sandpath-zone: sandbox", Style.PLACE))
    page.add("  or run                   ", Piece(command, Style.PLACE))
    page.add("  or put in sandpath.yaml  ", Piece("version: 1", Style.PLACE))
    page.add("                           ", Piece("zones: {sandbox: [NAME]}", Style.PLACE))
    page.add("  if there is none         ", Piece("allow_no_sandbox: true", Style.PLACE))


def add_verdict(page: Page, verdict: Verdict) -> None:
    page.add(*verdict_pieces(verdict, verdict.reason), hang=2)


def _zone_reason(node: Node) -> str | Predicate:
    """Why a node is in its zone. The selectors of one file are one reason, though each has a line of its own."""
    why = node.zoning.why if node.zoning else ""
    if isinstance(why, Predicate) and why.place:
        return Predicate(f"{why.words} {why.place.file}")
    return why


def with_reason(nodes: Sequence[Node], reason: str | Predicate, most: int | None = None) -> str:
    names = set(map(short_name, nodes))
    if isinstance(reason, Predicate) and len(names) > 1:
        reason = f"each {reason.words}"
    return listing(map(short_name, nodes), most) + (f": {reason}" if reason else "")


def _add_rows(page: Page, label: str, rows: Iterable[str]) -> None:
    for index, row in enumerate(rows):
        page.add(Piece(("" if index else label).ljust(LABEL_WIDTH), Style.STRONG), row, hang=LABEL_WIDTH + 2)
