"""Groups the paths that rules match into findings: one for each sandbox, rule and cause."""

from __future__ import annotations

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from itertools import islice

from analyzer.engine.matches import Exposure, Keep, Match, Matcher, worst_first
from analyzer.model.edges import Access, Cause
from analyzer.model.findings import Finding, Fix, Path
from analyzer.model.nodes import MANAGER, Node, Zone
from analyzer.model.spans import Span

LISTED_TARGETS = 50

_VERBS = {
    Access.REACH: "connect to",
    Access.CREDENTIAL: "use a credential of",
    Access.READ: "read",
    Access.WRITE: "write to",
    Access.CONTROL: "take over",
}


def evaluate(matcher: Matcher, sandboxes: Iterable[Node], keep: Keep | None = None) -> list[Finding]:
    """Worst first. A sandbox that stands in several alternative deployments has each finding once.

    `keep` is asked about every target of every cause, and findings are made of those that it keeps.
    """
    findings = [finding for same in alternatives_of(sandboxes) for finding in _findings_of(matcher, same, keep)]
    return sorted(findings, key=lambda f: (-f.severity, f.paths[0].source.id, f.rule.id, f.cause.key))


def alternatives_of(sandboxes: Iterable[Node]) -> list[list[Node]]:
    """For each sandbox, its nodes in the deployments that it stands in."""
    alternatives: defaultdict[str, list[Node]] = defaultdict(list)
    for sandbox in sorted(sandboxes, key=_plainest_first):
        alternatives[sandbox.id].append(sandbox)
    return list(alternatives.values())


def fingerprint(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:32]


def _plainest_first(sandbox: Node) -> tuple[int, int]:
    """Among alternatives, a finding is shown in the base, not in an overlay or a variant with a longer name."""
    return (len(sandbox.deployment.files), len(sandbox.deployment.name)) if sandbox.deployment else (0, 0)


def _findings_of(matcher: Matcher, sandboxes: list[Node], keep: Keep | None) -> list[Finding]:
    groups: defaultdict[tuple[str, str], list[Exposure]] = defaultdict(list)
    for sandbox in sandboxes:
        for exposure in filter(None, (each.sifted(keep) if keep else each for each in matcher.exposures(sandbox))):
            groups[exposure.rule.info.id, next(iter(exposure)).cause.key].append(exposure)
    return [_finding(matcher, exposures) for exposures in groups.values()]


def _fixes(matcher: Matcher, exposures: list[Exposure], listed: frozenset[str]) -> tuple[Fix, ...]:
    """One for each line, the one behind the worst path first."""
    lines: dict[Span, tuple[Cause, list[Exposure]]] = {}
    for worst, exposure in sorted(
        ((next(iter(each)), each) for each in exposures), key=lambda each: worst_first(each[0])
    ):
        cause = worst.cause.advising(worst.case.advice)
        lines.setdefault(worst.cause.span._replace(chain=()), (cause, []))[1].append(exposure)
    return tuple(
        Fix(
            span,
            cause.advice,
            matcher.count(behind),
            frozenset[str]().union(*((listed & each.ranking.targets) - each.apart for each in behind)),
            cause.edits,
        )
        for span, (cause, behind) in lines.items()
    )


def _finding(matcher: Matcher, exposures: list[Exposure]) -> Finding:
    rule, targets = exposures[0].rule, matcher.count(exposures)
    by_target: dict[str, Match] = {}
    for match in sorted((match for each in exposures for match in islice(each, LISTED_TARGETS)), key=worst_first):
        by_target.setdefault(match.target.id, match)
    listed = list(by_target.values())[:LISTED_TARGETS]
    paths = tuple(match.derivation.path(match.sandbox) for match in listed)
    worst = listed[0]
    claim = _claim(worst, paths[0], targets - 1)
    subject = "sandbox manager" if MANAGER in worst.sandbox.traits else "sandbox"
    return Finding(
        rule=rule.info,
        severity=worst.severity,
        message=f"{subject} `{worst.sandbox.name}` {claim}",
        claim=claim,
        fingerprint=fingerprint(rule.info.id, worst.sandbox.id, worst.cause.key),
        sandbox=worst.sandbox,
        cause=worst.cause,
        paths=paths,
        omitted=targets - len(listed),
        fixes=_fixes(matcher, exposures, frozenset(path.target.id for path in paths)),
    )


def _claim(worst: Match, path: Path, others: int) -> str:
    claim = worst.case.message.format(
        can="can" if path.certain else "may",
        verb=_VERBS[path.access],
        target=f"production {path.target}" if path.target.zone is Zone.PRODUCTION else path.target,
        more=f" (the worst of {others + 1} targets)" if others else "",
        cause=worst.cause.summary,
    )
    conditions = dict.fromkeys(node.condition for node in (path.source, *path.pivots, path.target) if node.condition)
    return f"{claim}, with {' and '.join(conditions)}" if conditions else claim
