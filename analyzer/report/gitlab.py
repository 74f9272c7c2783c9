"""GitLab's Code Quality report, which merge requests show on every tier."""

from __future__ import annotations

import hashlib

from analyzer.model.diagnostics import Code, Level
from analyzer.model.findings import ScanResult, Severity
from analyzer.model.spans import Span
from analyzer.report.escaping import visible
from analyzer.report.json_text import to_json
from analyzer.report.story import headline, story
from analyzer.report.wording import skipped_folders, weighed_message

_WHOLE_REPOSITORY = Span(".")  # every issue needs a path
_SEVERITIES = {Severity.CRITICAL: "blocker", Severity.HIGH: "critical", Severity.MEDIUM: "major", Severity.LOW: "minor"}


def render_scan(result: ScanResult) -> str:
    issues = [
        _issue(finding.rule.id, headline(finding), _SEVERITIES[finding.severity], finding.fingerprint, finding.span)
        | {"content": {"body": "\n".join(map(visible, story(finding)))}}
        for finding in result.findings
    ]
    for diagnostic in result.diagnostics:
        span = diagnostic.span or _WHOLE_REPOSITORY
        if diagnostic.fails(strict=True):
            check = "unread-input" if diagnostic.level is Level.ERROR else "blind-spot"
            severity = "critical" if diagnostic.fails() else "info"
            issues.append(
                _issue(check, weighed_message(diagnostic), severity, _identity(span, diagnostic.message), span)
            )
        elif diagnostic.code is Code.EXPIRING:
            issues.append(_issue("expiring", diagnostic.message, "info", _identity(span, diagnostic.message), span))
    if result.coverage.skipped:
        message = f"skipped {skipped_folders(result.coverage.skipped)}"
        issues.append(_issue("skipped", message, "info", _identity(_WHOLE_REPOSITORY, message), _WHOLE_REPOSITORY))
    return to_json(issues)


def _identity(span: Span, message: str) -> str:
    return hashlib.sha256(f"{span}\0{message}".encode(errors="replace")).hexdigest()[:32]


def _issue(check: str, description: str, severity: str, fingerprint: str, span: Span) -> dict[str, object]:
    return {
        "type": "issue",
        "check_name": check,
        "description": visible(description),
        "categories": ["Security"],
        "severity": severity,
        "fingerprint": fingerprint,
        "location": {"path": span.file, "lines": {"begin": max(span.line, 1)}},
    }
