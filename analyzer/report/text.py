"""The text report, for people: each finding reads like a compiler's error."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence

from analyzer.model.diagnostics import Code, Level, UsageError
from analyzer.model.findings import Finding, Fix, Path, ReachResult, Result, ScanResult, Severity
from analyzer.model.nodes import OWN_STORE, Zone, distinct
from analyzer.model.ports import ALL_PORTS
from analyzer.report import candidates, summary
from analyzer.report.hops import add_hops, place
from analyzer.report.page import Display, Page, Piece, Style
from analyzer.report.verdict import Verdict
from analyzer.report.wording import ability, count, listing, quoted, short_name

_MOST_TARGETS = 10
_MOST_TARGET_ROWS = 5
_MOST_FIX_LINES = 4
_SEVERITY_STYLES = {
    Severity.CRITICAL: Style.WORST,
    Severity.HIGH: Style.BAD,
    Severity.MEDIUM: Style.CAUTION,
    Severity.LOW: Style.MINOR,
}


def render_scan(result: ScanResult, verdict: Verdict, display: Display) -> str:
    page = Page(display)
    in_full = [finding for finding in result.findings if not _is_minor_posture(finding)]
    for alike in _group_alike(in_full):
        if alike[0].severity is Severity.LOW:
            _add_brief_finding(page, alike)
        else:
            _add_finding(page, alike, result)
            page.gap()
    _add_posture(page, filter(_is_minor_posture, result.findings))
    page.gap()
    summary.add_plans(page, result)
    is_undecided = _is_undecided(result)
    for candidate in result.offered if is_undecided else ():
        candidates.add_candidate(page, candidate)
    summary.add_history(page, result)
    summary.add_coverage(page, result.coverage)
    summary.add_zone(page, "Sandboxes", result.sandboxes)
    if not is_undecided:
        summary.add_candidates(page, result)
    summary.add_zone(page, "Production", result.production)
    if own := distinct(node for node in result.nodes if OWN_STORE in node.traits):
        summary.add_zone(page, "Their own", own)
    return _close(page, result, verdict, "sandpath scan --sandbox NAME")


def render_reach(result: ReachResult, verdict: Verdict, display: Display) -> str:
    page = Page(display)
    for path in result.paths:
        zone = "" if path.target.zone is Zone.NONE else f", {path.target.zone}"
        claim = f"{path.source} {ability(path)} {path.target}{_ports(path)}"
        page.add(Piece(claim, Style.STRONG), f" (via {path.via}{zone})", hang=2)
        add_hops(page, path, result)
        page.gap()
    summary.add_coverage(page, result.coverage)
    summary.add_zone(page, "Sources", result.sources)
    return _close(page, result, verdict, "sandpath reach --from NAME")


def render_outcome(result: Result, verdict: Verdict, display: Display) -> str:
    """What kept the run from passing and the verdict alone, for a run whose report goes to a file."""
    page = Page(display)
    causes = (
        diagnostic
        for diagnostic in result.diagnostics
        if diagnostic.level is Level.ERROR or diagnostic.fails(verdict.strict)
    )
    summary.add_diagnostics(page, causes)
    summary.add_verdict(page, verdict)
    return str(page)


def render_usage_error(error: UsageError, display: Display) -> str:
    page = Page(display)
    page.add(Piece("error", Style.BAD), f": {error}", hang=2)
    return str(page)


def _is_undecided(result: ScanResult) -> bool:
    """Whether the scan cannot pass until the reader says what is a sandbox."""
    codes = (Code.NO_SANDBOX, Code.POSSIBLE_SANDBOX)
    return any(diagnostic.code in codes and diagnostic.fails() for diagnostic in result.diagnostics)


def _close(page: Page, result: Result, verdict: Verdict, command: str) -> str:
    """Ends a report with its diagnostics and verdict. `command` shows how to name a source, should there be none."""
    page.gap()
    others = [diagnostic for diagnostic in result.diagnostics if diagnostic.code is not Code.NO_SANDBOX]
    summary.add_weighed_diagnostics(page, others, verdict.strict)
    if any(diagnostic.code is Code.NO_SANDBOX and diagnostic.fails() for diagnostic in result.diagnostics):
        summary.add_how_to_declare(page, command)
    page.gap()
    summary.add_verdict(page, verdict)
    return str(page)


def _group_alike(findings: Iterable[Finding]) -> list[list[Finding]]:
    """Findings that differ only in their sandbox, together and in their first one's place."""
    groups: defaultdict[object, list[Finding]] = defaultdict(list)
    for finding in findings:
        gains = frozenset((path.target.id, path.access, path.certain) for path in finding.paths)
        key = (finding.rule.id, finding.severity, finding.cause.key, gains, finding.omitted, finding.opening)
        groups[key].append(finding)
    return list(groups.values())


def _add_heading(page: Page, alike: Sequence[Finding]) -> None:
    first = alike[0]
    names = dict.fromkeys(finding.sandbox.name for finding in alike if finding.sandbox)
    message = first.message if len(names) <= 1 else f"each of sandboxes {quoted(names)} {first.claim}"
    message = f"{first.novelty}: {message}" if first.novelty else message
    label = Piece(f"{first.severity}[{first.rule.id}]", _SEVERITY_STYLES[first.severity])
    page.add(label, Piece(f": {message}", Style.STRONG), hang=2)
    if first.opening and first.opening.removed:
        page.add(Piece("  opened by removing ", Style.CAUTION), first.opening.removed, hang=4)
    elif first.opening:
        page.add(Piece("  opened at ", Style.CAUTION), place(first.opening.span))


def _add_finding(page: Page, alike: Sequence[Finding], result: Result) -> None:
    first = alike[0]
    _add_heading(page, alike)
    if first.paths:
        add_hops(page, first.paths[0], result)
        _add_other_targets(page, first)
    _add_fixes(page, alike)


def _add_brief_finding(page: Page, alike: Sequence[Finding]) -> None:
    _add_heading(page, alike)
    firsts = [finding.fixes[0] if finding.fixes else finding.cause for finding in alike]
    places = listing(place(fix.span).text for fix in firsts)
    page.add(Piece("  fix: ", Style.GOOD), Piece(places, Style.PLACE), f"  {firsts[0].advice}", hang=7)


def _is_minor_posture(finding: Finding) -> bool:
    return finding.is_posture and finding.severity is Severity.LOW


def _add_posture(page: Page, findings: Iterable[Finding]) -> None:
    """One line a sandbox. The other formats have each rule and its fixes."""
    by_sandbox: defaultdict[str, list[Finding]] = defaultdict(list)
    for finding in findings:
        by_sandbox[finding.paths[0].source.id].append(finding)
    for own in by_sandbox.values():
        sandbox, weaknesses = own[0].paths[0].source, "; ".join(finding.cause.summary for finding in own)
        label = Piece(f"{Severity.LOW}[posture]", _SEVERITY_STYLES[Severity.LOW])
        page.add(label, f": sandbox `{sandbox.name}` has {weaknesses}  ", place(sandbox.span or own[0].span), hang=2)


def _add_other_targets(page: Page, finding: Finding) -> None:
    """One row for each way of gaining them, in place of a path to each."""
    rows: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for path in finding.paths[1:]:
        pivots = f", by way of {listing(map(short_name, path.pivots), 3)}" if path.pivots else ""
        rows[ability(path), pivots].append(short_name(path.target))
    for (gain, pivots), names in list(rows.items())[:_MOST_TARGET_ROWS]:
        page.add(Piece("  also: ", Style.STRONG), f"{gain} {listing(names, _MOST_TARGETS)}{pivots}", hang=8)
    rest = finding.omitted + sum(map(len, list(rows.values())[_MOST_TARGET_ROWS:]))
    if rest:
        page.add(Piece("  also: ", Style.STRONG), f"{count(rest, 'more target')}, which `sandpath reach` lists", hang=8)


def _add_fixes(page: Page, alike: Sequence[Finding]) -> None:
    """The first few lines to change for each sandbox, with each piece of advice said once."""
    places: defaultdict[str, dict[Piece, str]] = defaultdict(dict)
    examples: dict[str, Fix] = {}
    for finding in alike:
        for where, fixes in list(_fixes_by_line(finding).items())[:_MOST_FIX_LINES]:
            places[fixes[0].advice].setdefault(where, _share(finding, fixes))
            examples.setdefault(fixes[0].advice, fixes[0])
    for advice, shares in places.items():
        first, *others = shares
        page.add(Piece("  fix: ", Style.GOOD), first, f"  {advice}", Piece(shares[first], Style.FAINT), hang=7)
        summary.add_edits(page, examples[advice], indent=7)
        if others:
            page.add("       likewise at ", Piece(listing(other.text for other in others), Style.PLACE), hang=9)
    rest = {place(fix.span) for finding in alike for fix in finding.fixes}.difference(*places.values())
    if rest:
        page.add(Piece("  fix: ", Style.GOOD), f"{count(len(rest), 'more place')}, which `--format json` lists", hang=7)


def _fixes_by_line(finding: Finding) -> dict[Piece, list[Fix]]:
    lines: defaultdict[Piece, list[Fix]] = defaultdict(list)
    for fix in finding.fixes:
        lines[place(fix.span)].append(fix)
    return lines


def _share(finding: Finding, fixes: Sequence[Fix]) -> str:
    """How many of a finding's targets one line is behind, if that is not all of them."""
    closes, targets = sum(fix.closes for fix in fixes), len(finding.paths) + finding.omitted
    return f" ({closes:,} of {targets:,} targets)" if 0 < closes < targets else ""


def _ports(path: Path) -> str:
    return f" on {listing(path.ports.names(), 6)}" if path.ports and path.ports != ALL_PORTS else ""
