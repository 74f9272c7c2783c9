"""One scan: which of the paths that rules match are reported, under a policy and perhaps against an earlier state."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from datetime import date
from functools import cached_property, partial

from msgspec import Struct, field

from analyzer.analysis import Analysis
from analyzer.config import policy
from analyzer.engine import findings, fixes
from analyzer.engine.matches import Exposed, Exposure, Keep, Matcher, Narrow, Selective
from analyzer.engine.search import Searcher
from analyzer.model.diagnostics import Code
from analyzer.model.findings import Finding, Plan, ScanResult, Severity
from analyzer.model.nodes import MAYBE_A_SANDBOX, Node, distinct
from analyzer.model.policy import Suppression
from analyzer.model.spans import Span
from analyzer.model.structs import replace
from analyzer.policy import blind_spots, boundary_tests, meta_findings
from analyzer.policy.baseline import Baseline, Key, Novelty, Unvisited
from analyzer.policy.exceptions import Use, Waivers
from analyzer.policy.validate_edits import Editor

_OLD_BASELINE = (
    "this baseline is of version 1, which records no environments, ports or prefixes; "
    "write it again with `sandpath baseline`"
)


class Precedent(Struct, frozen=True):
    """What the authors of acceptances saw before a change: the paths that it `had`, and the entries `used` on some.

    An exception does not say which environment, cause, ports or parts it was for, but the earlier state does.
    """

    had: Callable[[Exposed], bool]
    used: frozenset[Use]

    @staticmethod
    def of(base: Analysis, had: Callable[[Exposed], bool], today: date) -> Precedent:
        decided = base.settings.policy
        suppressions = Waivers(decided.suppressions, decided.intended, today)
        paths = survey(base, suppressions.concern) if suppressions else []
        return Precedent(had, frozenset(use for exposed in paths for use in suppressions.uses(exposed)))


class ScanOptions(Struct, frozen=True):
    """`novelty` says how a path goes beyond an earlier state; one that does not is left out.

    `suspects` gives the only targets of a shared exposure that it need be asked about, or None for all.
    """

    today: date
    fail_on: Severity = Severity.HIGH
    inline_ignores: bool = True
    baseline: Baseline | None = None
    novelty: Callable[[Exposed], str | None] | None = None
    suspects: Callable[[Exposure], frozenset[str] | None] | None = None
    precedent: Precedent | None = None


class FindingFilter(Struct, dict=True):
    """Lets through the paths that are to be reported, and keeps an account of the others."""

    analysis: Analysis
    suppressions: Waivers
    terms: ScanOptions
    seen: Baseline = field(default_factory=Baseline)
    suppressed: set[tuple[Key, str]] = field(default_factory=set)
    unvisited: Unvisited = field(default_factory=Unvisited)
    novelties: dict[str, str] = field(default_factory=dict)
    _unchanged: set[tuple[Key, str]] = field(default_factory=set)

    def __call__(self, exposed: Exposed) -> bool:
        key, target, terms = Key.of(exposed), exposed.target.id, self.terms
        self.seen.record(exposed)
        if self._is_excepted(exposed) or self._is_in_baseline(exposed):
            self.suppressed.add((key, target))
        elif terms.novelty is None:
            return True
        elif novelty := terms.novelty(exposed):
            self.novelties.setdefault(findings.fingerprint(*key), novelty)
            return True
        else:
            self._unchanged.add((key, target))
        return False

    def _is_excepted(self, exposed: Exposed) -> bool:
        """An entry that has been used covers nothing new, but intended access may grow to the most that it allows."""
        if not self.suppressions.cover(exposed):
            return False
        precedent, uses = self.terms.precedent, self.suppressions.uses(exposed)
        if precedent is None or not uses <= precedent.used:
            return True
        novelty = self._novelty(exposed)
        return novelty is None or (novelty == Novelty.STRONGER and any(use.rule is None for use in uses))

    def _is_in_baseline(self, exposed: Exposed) -> bool:
        baseline, precedent = self.terms.baseline, self.terms.precedent
        if baseline is None or not baseline.covers(exposed, follows_moves=not self.analysis.partial):
            return False
        # Version 1 has no environments, ports or parts, so an entry is for those that the path had before.
        return not (baseline.version == 1 and precedent and precedent.had(exposed) and self._novelty(exposed))

    def _novelty(self, exposed: Exposed) -> str | None:
        return self.terms.novelty(exposed) if self.terms.novelty else None

    def count_unchanged(self) -> int:
        return self.unvisited.count_with(self._unchanged, self._matcher)

    def findings(self) -> list[Finding]:
        found = findings.evaluate(self._matcher, self.analysis.sandboxes, self._keep)
        return [replace(each, novelty=self.novelties.get(each.fingerprint)) for each in found]

    def plans(self, found: Sequence[Finding]) -> list[Plan]:
        least = self.terms.fail_on
        failing = {each.sandbox.id for each in found if each.sandbox and each.severity >= least}
        return fixes.plans(
            self._matcher, (each for each in self.analysis.sandboxes if each.id in failing), least, self._keep
        )

    def _asks(self, exposure: Exposure) -> frozenset[str] | None:
        """The targets that may be new or excepted. The others go on record as unchanged."""
        asked = self.terms.suspects(exposure) if self.terms.suspects else None
        if asked is not None:
            if self.suppressions:
                asked = asked.union(each.target.id for each in exposure.ranking.among(self.suppressions.concern))
            self.unvisited.add(exposure, asked)
        return asked

    @property
    def _keep(self) -> Keep | None:
        if self.terms.baseline is not None:
            return self
        if self.terms.novelty:
            return Narrow(self, self._asks)
        return Selective(self, self.suppressions.concern) if self.suppressions else None

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher(Searcher(self.analysis.graph), self.analysis.rules)


def survey(analysis: Analysis, concerns: Callable[[Node], bool] | None = None) -> list[Exposed]:
    """Every path that a rule matches, or those to the targets that it `concerns`."""
    found: list[Exposed] = []

    def record(exposed: Exposed) -> bool:
        found.append(exposed)
        return False

    keep = Selective(record, concerns) if concerns else record
    findings.evaluate(Matcher(Searcher(analysis.graph), analysis.rules), analysis.sandboxes, keep)
    return found


def inline_suppressions(analysis: Analysis) -> list[Suppression]:
    workspace, rules = analysis.workspace, analysis.settings.rule_ids
    files = sorted(workspace.read_files)
    return [each for file in files for each in policy.inline(workspace.peek(file), file, rules, analysis.diagnostics)]


def sieve_for(analysis: Analysis, terms: ScanOptions) -> FindingFilter:
    inline, decided = inline_suppressions(analysis), analysis.settings.policy
    if not terms.inline_ignores:
        for suppression in inline:
            if suppression.expires >= terms.today and terms.novelty is None:
                analysis.diagnostics.note(
                    Code.POLICY, "this inline exception is refused by --no-inline-ignores", suppression.span
                )
        inline = [suppression for suppression in inline if suppression.expires < terms.today]
    suppressions = Waivers([*decided.suppressions, *inline], decided.intended, terms.today)
    paths = partial(survey, analysis, suppressions.concern)
    for message, span in suppressions.drop_ambiguous(analysis.graph.nodes, paths) if suppressions else ():
        analysis.diagnostics.note(Code.POLICY, message, span)
    for message, span in suppressions.expiring():
        analysis.diagnostics.note(Code.EXPIRING, message, span)
    if terms.baseline and terms.baseline.version == 1:
        analysis.diagnostics.note(Code.POLICY, _OLD_BASELINE, Span(terms.baseline.file))
    return FindingFilter(analysis, suppressions, terms)


def conclude(sieve: FindingFilter, found: Sequence[Finding]) -> ScanResult:
    """Adds what the policy itself has to say, and the account of the scan."""
    analysis = sieve.analysis
    found = [
        *found,
        *sieve.suppressions.expired(),
        *boundary_tests.check(analysis.settings.policy.statements, analysis),
    ]
    if not analysis.partial and sieve.terms.novelty is None:
        found += sieve.suppressions.unused()
    complete = analysis.finish(analysis.sandboxes)
    production = analysis.note_empty_zones()
    used = {finding.rule.id for finding in found}
    editor = Editor(analysis.workspace)
    found = [replace(each, fixes=editor.checked(each.fixes)) for each in found]
    return ScanResult(
        complete=complete,
        diagnostics=blind_spots.weighed(analysis, analysis.sandboxes, sieve.terms.today),
        coverage=analysis.coverage(),
        excerpt=analysis.excerpt,
        sandboxes=distinct(analysis.sandboxes),
        production=production,
        rules=(
            *(rule.info for rule in analysis.rules),
            *(each for each in meta_findings.described().values() if each.id in used),
        ),
        findings=tuple(sorted(found, key=lambda finding: -finding.severity)),
        candidates=distinct(node for node in analysis.graph.nodes if MAYBE_A_SANDBOX in node.traits),
        nodes=tuple(analysis.graph.nodes),
        suppressed=len(sieve.suppressed),
        plans=tuple(replace(plan, fixes=editor.checked(plan.fixes)) for plan in sieve.plans(found)),
    )
