"""Findings about the scan and its policy, which no rule's query gives."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

from analyzer.catalog import Catalog
from analyzer.engine.findings import LISTED_TARGETS, fingerprint
from analyzer.model.edges import Cause
from analyzer.model.findings import Finding, Fix, Path, RuleInfo, Severity
from analyzer.model.spans import Span


@cache
def described() -> dict[str, RuleInfo]:
    return {
        row["id"]: RuleInfo(
            row["id"],
            row["title"],
            row["description"].strip(),
            row["remediation"],
            Severity[row["severity"].upper()],
            tuple(row["tags"]),
        )
        for row in Catalog().table("checks")["checks"]
    }


def finding(check: str, key: str, message: str, span: Span, paths: Sequence[Path] = ()) -> Finding:
    """`key` tells this finding from others of its check, and holds no line or file name. It is never a message."""
    info = described()[check]
    advice = info.remediation[0].lower() + info.remediation[1:].rstrip(".")
    return Finding(
        rule=info,
        severity=info.severity,
        message=message,
        claim=message,
        fingerprint=fingerprint(check, key),
        sandbox=paths[0].source if paths else None,
        cause=Cause(key, "", span, advice),
        paths=tuple(paths[:LISTED_TARGETS]),
        omitted=max(len(paths) - LISTED_TARGETS, 0),
        fixes=(Fix(span, advice, len(paths)),),
    )


def listed(names: Sequence[str], most: int = 4) -> str:
    shown = ", ".join(f"`{name}`" for name in names[:most])
    return f"{shown} and {len(names) - most} more" if len(names) > most else shown
