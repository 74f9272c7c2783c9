"""Workflow commands, by which a GitHub Actions job annotates a pull request with no token and no code scanning."""

from __future__ import annotations

from analyzer.model.diagnostics import Code, Level
from analyzer.model.findings import Finding, ScanResult, Severity
from analyzer.model.spans import Span
from analyzer.report.escaping import visible
from analyzer.report.story import headline, story
from analyzer.report.verdict import Verdict
from analyzer.report.wording import count, skipped_folders, weighed_message

MOST_OF_A_LEVEL = 10  # GitHub shows no more annotations of one level from a step

_LEVELS = {Severity.CRITICAL: "error", Severity.HIGH: "error", Severity.MEDIUM: "warning", Severity.LOW: "notice"}
_DATA = str.maketrans({"%": "%25", "\n": "%0A"})
_PROPERTY = str.maketrans({"%": "%25", ":": "%3A", ",": "%2C"})


def render_scan(result: ScanResult, verdict: Verdict) -> str:
    commands: dict[str, list[str]] = {"error": [], "warning": [], "notice": []}
    for finding in result.findings:
        commands[_LEVELS[finding.severity]].append(_annotation(finding))
    for diagnostic in result.diagnostics:
        if diagnostic.fails(strict=True):
            title = "sandpath: unread input" if diagnostic.level is Level.ERROR else "sandpath: blind spot"
            level = "error" if diagnostic.fails(verdict.strict) else "warning"
            commands[level].append(_command(level, title, [weighed_message(diagnostic)], diagnostic.span))
        elif diagnostic.code is Code.EXPIRING:
            commands["warning"].append(
                _command("warning", "sandpath: expires soon", [diagnostic.message], diagnostic.span)
            )
    if result.coverage.skipped:
        skipped = _command("notice", "sandpath: skipped", [skipped_folders(result.coverage.skipped)], None)
        commands["notice"].insert(0, skipped)
    lines = [line for level in commands for line in _capped(level, commands[level])]
    return "".join(f"{line}\n" for line in (*lines, f"sandpath {visible(str(verdict))}"))


def _capped(level: str, commands: list[str]) -> list[str]:
    if len(commands) <= MOST_OF_A_LEVEL:
        return commands
    shown = commands[: MOST_OF_A_LEVEL - 1]
    rest = f"{count(len(commands) - len(shown), 'more result')} cannot be annotated; see the full report"
    return [*shown, _command(level, "sandpath: results are cut", [rest], None)]


def _annotation(finding: Finding) -> str:
    title = f"sandpath: {finding.severity} {finding.rule.id}"
    return _command(_LEVELS[finding.severity], title, [headline(finding), *story(finding)], finding.span)


def _command(level: str, title: str, lines: list[str], span: Span | None) -> str:
    properties = {"file": span.file, "line": str(max(span.line, 1))} if span else {}
    joined = ",".join(
        f"{key}={visible(value).translate(_PROPERTY)}" for key, value in (properties | {"title": title}).items()
    )
    data = "\n".join(map(visible, lines)).translate(_DATA)
    return f"::{level} {joined}::{data}"
