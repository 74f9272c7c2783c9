"""The account of one sandbox: a verdict on each aspect, its blast radius, and what blocks the way to a target."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date
from typing import Any, NamedTuple

from analyzer.analysis import NO_PRODUCTION, Analysis
from analyzer.config.rules import built_in
from analyzer.engine import findings, fixes, reach
from analyzer.engine.matches import Matcher
from analyzer.engine.search import Searcher
from analyzer.model.blockers import Aspect, Blocker
from analyzer.model.diagnostics import Code, Level, UsageError
from analyzer.model.edges import Access, Mechanism
from analyzer.model.explanations import Account, Answer, Explanation, Reason, State, Verdict
from analyzer.model.findings import Finding, Path, Severity
from analyzer.model.nodes import RESERVED, SYNTHETIC, Kind, Node, Zone, distinct
from analyzer.model.posture import PLACEHOLDER
from analyzer.model.structs import replace
from analyzer.policy import blind_spots
from analyzer.policy.validate_edits import Editor

Row = dict[str, Any]

_NOT_SHOWN = Reason("these files do not show it")


class _Gap(NamedTuple):
    """Why a lack of findings proves nothing. It hides paths of one mechanism or, with None, of any."""

    reason: Reason
    via: Mechanism | None


def explain(analysis: Analysis, selector: str, targets: Sequence[str], today: date) -> Explanation:
    matched = analysis.select([selector], "selector", prefer_workloads=True)
    alternatives: defaultdict[str, list[Node]] = defaultdict(list)
    for node in (each for each in matched if each in analysis.sandboxes):
        alternatives[node.id].append(node)
    if matched and not alternatives:
        raise UsageError(f"`{selector}` is {matched[0]}, which runs no code. Name a workload or an identity")
    ends = distinct(analysis.select(targets, "--to"))
    if len(ends) == 1 and alternatives.keys() == {ends[0].id}:
        raise UsageError("--to names the sandbox itself")
    complete = analysis.finish(matched)
    zones = (each.zone for each in analysis.graph.nodes if SYNTHETIC not in each.traits)
    if not ends and Zone.PRODUCTION not in zones:
        analysis.diagnostics.blind_spot(Code.NO_PRODUCTION, NO_PRODUCTION)
    # A rule that is turned off or down closes no path.
    rules = {rule.info.id: rule for rule in (*analysis.rules, *built_in())}
    matcher = Matcher(Searcher(analysis.graph), tuple(rules.values()))
    accounts = tuple(_Sandbox(analysis, matcher, same).account(ends) for _, same in sorted(alternatives.items()))
    diagnostics = blind_spots.weighed(analysis, matched, today)
    return Explanation(complete, diagnostics, analysis.coverage(), analysis.excerpt, accounts)


class _Sandbox:
    """One sandbox, in all the alternative deployments that it stands in."""

    def __init__(self, analysis: Analysis, matcher: Matcher, same: list[Node]) -> None:
        self._analysis, self._matcher, self._same, self._node = analysis, matcher, same, same[0]
        self._findings = findings.evaluate(matcher, same)
        # `reach` prefers a sure and direct path, and a finding the worst.
        kinds: dict[tuple[str, Mechanism, Access], Path] = {}
        for path in (*reach.paths(analysis.graph, same), *(path for each in self._findings for path in each.paths)):
            if PLACEHOLDER not in path.target.traits:
                kinds.setdefault((path.target.id, path.via, path.access), path)
        self._paths = list(kinds.values())
        self._gaps = list(dict.fromkeys(self._find_gaps()))

    def account(self, targets: Sequence[Node]) -> Account:
        verdicts = tuple(self._verdicts(self._findings))
        plan = next(iter(fixes.plans(self._matcher, self._same, Severity.MEDIUM)), None)
        if plan:
            plan = replace(plan, fixes=Editor(self._analysis.workspace).checked(plan.fixes))
        answers = tuple(self._answer(target) for target in targets if target.id != self._node.id)
        return Account(self._node, verdicts, _radius(self._paths), plan, answers)

    def _find_gaps(self) -> Iterator[_Gap]:
        """A blind spot on a step of a path hides more of that kind. Any other may hide anything."""
        for path in self._paths:
            if RESERVED in path.target.traits and path.access is Access.CONTROL:
                why = f"it {'can' if path.certain else 'may'} take over {path.target}, and so undo any setting"
                yield _Gap(Reason(why, path.steps[0].span), None)
        ways = {step.span[:2]: path.via for path in self._paths for step in path.steps}
        doubted = {span[:2] for node in self._same for _, span in self._analysis.blind_spots(node)}
        homes = [node.deployment for node in self._same if node.deployment]
        alternatives = set.intersection(*(each.alternatives for each in homes)) if homes else set()
        deployments = self._analysis.coverage().deployments
        elsewhere = {file for each in alternatives for file in each.files}
        elsewhere -= {file for each in deployments if each not in alternatives for file in each.files}
        for each in self._analysis.diagnostics.sorted():
            if each.level is Level.ERROR:
                yield _Gap(Reason("what could not be read may hide more", each.span), None)
            elif each.level is Level.WARNING and not (each.span and each.span.file in elsewhere):
                why = "no production is known" if each.code is Code.NO_PRODUCTION else "a blind spot may hide more"
                line = each.span and each.span[:2]
                yield _Gap(Reason(why, each.span), ways.get(line) if line and line in doubted else None)

    def _blockers(self, target: Node | None) -> list[Blocker]:
        """Its own and those of the identities that it holds. A line that stops several things is told of once."""
        held = (path.target for path in self._paths if path.access is Access.CONTROL)
        holders = dict.fromkeys([*self._same, *(each for each in held if each.kind is Kind.IDENTITY)])
        # Alternative deployments each have a node of their own for one target.
        targets = [each for each in self._analysis.graph.nodes if each.id == target.id] if target else [None]
        first: dict[tuple[Aspect, str, int], Blocker] = {}
        for holder, end in ((holder, end) for holder in holders for end in targets or [target]):
            if end is None or not _are_alternatives(holder, end):
                for each in (each for ask in self._analysis.graph.blockers for each in ask(holder, end)):
                    first.setdefault((each.aspect, each.span.file, each.span.line), each)
        return list(first.values())

    def _verdicts(self, found: list[Finding]) -> Iterator[Verdict]:
        rows, blockers = self._analysis.catalog.table("aspects")["aspects"], self._blockers(None)
        for row in rows:
            own = [finding for finding in found if _belongs(finding, row, rows)]
            held = tuple(Reason(each.why, each.span) for each in blockers if each.aspect == row["aspect"])
            judge = self._of_paths if "mechanisms" in row else self._of_upkeep
            yield Verdict(row["aspect"], *judge(row, own, held))

    def _of_paths(self, row: Row, own: list[Finding], held: tuple[Reason, ...]) -> tuple[State, tuple[Reason, ...]]:
        """A possible path is graded one level lower, so it counts even if it is low."""
        ways = [
            each
            for each in own
            if each.severity > Severity.LOW or not each.paths[0].certain or each.rule.id in row.get("rules", ())
        ]
        if ways:
            is_certain = any(path.certain for each in ways for path in each.paths)
            return State.OPEN if is_certain else State.UNKNOWN, _claims(ways, "it")
        gaps = [gap.reason for gap in self._gaps if gap.via is None or gap.via in row["mechanisms"]]
        if gaps:
            return State.UNKNOWN, (gaps[0], *held, *_claims(own, "it"))
        if self._node.kind is not Kind.WORKLOAD and row["aspect"] != Aspect.IDENTITY:
            return State.UNKNOWN, (_NOT_SHOWN,)
        return State.CONTAINED, (*(held or [Reason(row["otherwise"], self._node.span)]), *_claims(own, "but it"))

    def _of_upkeep(self, _: Row, own: list[Finding], held: tuple[Reason, ...]) -> tuple[State, tuple[Reason, ...]]:
        if own:
            return State.OPEN, _claims(own, "it")
        if not held:
            return State.UNKNOWN, (_NOT_SHOWN,)
        gaps = [gap.reason for gap in self._gaps if gap.via is None and gap.reason.span]
        return (State.UNKNOWN, (gaps[0], *held)) if gaps else (State.CONTAINED, held)

    def _answer(self, target: Node) -> Answer:
        if found := [path for path in self._paths if path.target.id == target.id]:
            return Answer(target, tuple(sorted(found, key=lambda path: -path.access)))
        alike = [each for each in self._analysis.graph.nodes if each.id == target.id] or [target]
        if all(_are_alternatives(one, other) for one in self._same for other in alike):
            apart = Reason("they are in alternative deployments, which do not run together", target.span)
            return Answer(target, (), (apart,))
        blocks = [Reason(each.why, each.span) for each in self._blockers(target)]
        rest = Reason(f"no {'other ' if blocks else ''}route, grant, secret or mount was found that leads there")
        return Answer(target, (), (*blocks, rest), tuple(gap.reason for gap in self._gaps))


def _are_alternatives(one: Node, other: Node) -> bool:
    return one.deployment is not None and other.deployment in one.deployment.alternatives


def _claims(found: list[Finding], subject: str) -> tuple[Reason, ...]:
    return tuple(Reason(f"{subject} {each.claim}", each.span) for each in found)


def _belongs(finding: Finding, row: Row, rows: list[Row]) -> bool:
    if listing := [each for each in rows if finding.rule.id in (*each.get("rules", ()), *each.get("remarks", ()))]:
        return row in listing
    return any(path.via in row.get("mechanisms", ()) for path in finding.paths)


def _radius(paths: list[Path]) -> tuple[Path, ...]:
    """The strongest certain path to each thing, and a possible one where that is stronger."""

    def is_beyond(node: Node) -> bool:
        others = node.kind in (Kind.WORKLOAD, Kind.STORE, Kind.TOOL, Kind.PIPELINE, Kind.EXTERNAL)
        return others or node.zone is Zone.PRODUCTION or RESERVED in node.traits

    def order(path: Path) -> tuple[int, bool, bool, bool]:
        return (
            -path.access,
            not path.certain,
            RESERVED not in path.target.traits,
            path.target.zone is not Zone.PRODUCTION,
        )

    strongest: dict[tuple[str, bool], Path] = {}
    for path in sorted(paths, key=order):
        if is_beyond(path.target) and (path.target.id, True) not in strongest:
            strongest.setdefault((path.target.id, path.certain), path)
    return tuple(strongest.values())
