"""Scans a change: the work tree against a merge base, or the index against HEAD."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

from msgspec import Struct

from analyzer.analysis import Analysis
from analyzer.config.settings import Settings
from analyzer.diff import policy_changes
from analyzer.diff.blame import Openings
from analyzer.diff.classify import Before
from analyzer.diff.diagnostics import Problems
from analyzer.diff.policy_changes import Weakening
from analyzer.diff.renames import renamed
from analyzer.engine.matches import Exposed
from analyzer.files import git_history, git_trees
from analyzer.files.tree import FileTree, WorkTree
from analyzer.files.workspace import within
from analyzer.loader.request import PathLike, Request, View
from analyzer.loader.roots import work_tree_of
from analyzer.model.diagnostics import Code, Level, UsageError
from analyzer.model.findings import Closed, Comparison, Finding, ScanResult
from analyzer.model.nodes import Zone, Zoning, distinct
from analyzer.model.options import Declaration
from analyzer.model.posture import WEAKNESS
from analyzer.model.spans import Span
from analyzer.model.structs import replace
from analyzer.pipeline import analyse
from analyzer.policy import baseline_files, evaluate, keys, meta_findings
from analyzer.policy.baseline import Baseline, Key
from analyzer.policy.evaluate import Precedent, ScanOptions, survey
from analyzer.policy.keys import Weakens

_UNUSED_VALUES = (
    "this change edits values that no scanned release has, so what it opens is not known; "
    "list the release under `deployments` in sandpath.yaml"
)
_ABSENT_SUBMODULE = (
    "this change moves a submodule that is not checked out, so what it opens is not known; "
    "run `git submodule update --init`"
)


class Change(Struct, frozen=True):
    """With no `ref`, what is staged. `accepted` lets the change's own policy judge it."""

    ref: str | None
    accepted: bool
    baseline: PathLike | None = None


def scan(request: Request, declarations: Sequence[Declaration], terms: ScanOptions, change: Change) -> ScanResult:
    root = work_tree_of(request)
    commits = [git_history.merge_base(root, change.ref)] if change.ref else git_history.parents(root)
    with closing(git_trees.Objects(root)) as objects:

        def view(entries: Mapping[str, git_trees.Entry]) -> View:
            return partial(git_trees.Snapshot, entries=entries, objects=objects)

        head = request if change.ref else replace(request, view=view(git_trees.index_entries(root)))
        if not change.ref and _has_no_change(root, commits):
            return _scan_whole(head, declarations, terms, change)
        listings = [git_trees.commit_entries(root, commit) for commit in commits] or [{}]
        hidden = git_history.left_out(root) if change.ref else set()
        if hidden and not git_history.is_partial(root):
            entries = {path: entry for path, entry in git_trees.index_entries(root).items() if path in hidden}
            head = replace(request, view=partial(git_trees.FilledIn, entries=entries, objects=objects))
        else:
            listings[0] = {path: entry for path, entry in listings[0].items() if path not in hidden}
        bases = [replace(request, view=view(entries), lenient=True) for entries in listings]
        name = f"the merge base with {change.ref}" if change.ref else "HEAD" if commits else "an empty repository"
        review = _Review(head, bases, declarations, terms, change, root)
        review.absent = git_history.absent_submodules(root, commits[0]) if commits else ()
        return review.run(name)


def _has_no_change(root: Path, commits: Sequence[str]) -> bool:
    """Whether nothing is staged and no commit is being made, as under `pre-commit run --all-files`."""
    is_committing = "GIT_INDEX_FILE" in os.environ  # git sets it for the hooks of a commit
    committed = [git_trees.commit_entries(root, commit) for commit in commits] or [{}]
    return not is_committing and committed == [git_trees.index_entries(root)]


def _scan_whole(
    request: Request, declarations: Sequence[Declaration], terms: ScanOptions, change: Change
) -> ScanResult:
    analysis = analyse(request, declarations)
    analysis.diagnostics.note(Code.SCOPE, "nothing is staged, so all that is committed is scanned")
    baseline = baseline_files.load(change.baseline) if change.baseline else None
    sieve = evaluate.sieve_for(analysis, replace(terms, baseline=baseline))
    return evaluate.conclude(sieve, sieve.findings())


class _Review:
    def __init__(
        self,
        head: Request,
        bases: list[Request],
        declarations: Sequence[Declaration],
        terms: ScanOptions,
        change: Change,
        root: Path,
    ) -> None:
        self.request, self.base_requests, self.declarations = head, bases, declarations
        self.terms, self.change = terms, change
        self.root = root
        self.absent: Sequence[str] = ()
        self.head = analyse(head, declarations)
        self.bases = [analyse(each, declarations) for each in bases]
        self.base_baseline, self.head_baseline = (
            baseline_files.load_from(change.baseline, root, each.workspace.tree, each is not self.head)
            if change.baseline
            else None
            for each in (self.bases[0], self.head)
        )
        self.labels: Mapping[str, str | None] = {}
        self.zonings: Mapping[str, Zoning] = {}
        self.ids = renamed(self.bases[0], self.head)

    def run(self, name: str) -> ScanResult:
        weakened = list(dict.fromkeys(self.weakenings())) if self.change.ref else []
        terms = replace(self.terms, baseline=self.head_baseline)
        excused: set[str] = set()
        if weakened and not self.change.accepted:
            terms = replace(terms, baseline=self.base_baseline)
            self.judge_by_base()
        elif self.head.settings.sections != self.bases[0].settings.sections:
            # A path is not new just because the change declares the sandbox that it starts at.
            self.bases.append(analyse(replace(self.base_requests[0], settings=self.head.settings), self.declarations))
            if self.change.accepted:
                excused = {node.id for node in self.bases[0].sandboxes} - {node.id for node in self.bases[-1].sandboxes}
                excused -= renamed(self.bases[0], self.bases[-1]).keys()
        if not self.change.accepted:
            # An inline exception that moves approves another line, so none can answer for a new path.
            terms = replace(terms, inline_ignores=False)
        before, problems = Before(self.bases, self.head), Problems(self.bases, self.head, terms.today)
        terms = replace(terms, novelty=before.novelty, suspects=before.suspects, precedent=self.precedent(before))
        sieve = evaluate.sieve_for(self.head, terms)
        found = sieve.findings()
        if found:
            openings = Openings(self.bases[0], self.head, partial(self.trial, terms))
            found = [replace(each, opening=openings.of(each)) for each in found]
        self.head.finish(self.head.sandboxes)
        gone = list(before.gone(sieve.seen, sieve.unvisited, problems.added(), excused))
        self.report_gaps(problems)
        result = evaluate.conclude(sieve, [*found, *self.objections(weakened, gone)])
        closed = tuple(each for each in gone if isinstance(each, Closed))
        diagnostics = problems.marked(result.diagnostics, looked_again=terms.precedent is None)
        return replace(result, diagnostics=diagnostics, comparison=Comparison(name, sieve.count_unchanged(), closed))

    def precedent(self, before: Before) -> Precedent | None:
        """None if the change's author has looked again: by accepting its policy, or by staging an edit of it."""
        if self.change.accepted and (self.change.ref or self.head.settings.sections != self.bases[0].settings.sections):
            return None
        return Precedent.of(self.bases[0], before.has, self.terms.today)

    def objections(self, weakened: list[Weakening], gone: list[Closed | Finding]) -> Iterator[Finding]:
        """With its policy accepted, what a change puts out of sight by that policy is accepted too."""
        for each in gone:
            if isinstance(each, Finding) and not (self.change.accepted and self.is_by_policy(each)):
                yield each
        for key, what, span in weakened:
            if self.change.accepted:
                self.head.diagnostics.note(Code.POLICY, f"accepted: this change {what}", span)
            else:
                yield meta_findings.finding("policy-weakened", key, f"this change {what}", span)

    def report_gaps(self, problems: Problems) -> None:
        """What could not be compared."""
        workspace, diagnostics = self.head.workspace, self.head.diagnostics
        for file in problems.unused_values():
            diagnostics.blind_spot(Code.UNUSED_VALUES, _UNUSED_VALUES, Span(file))
        for folder in self.absent:
            if any(within(folder, path) for path in workspace.paths) and not workspace.excluded(f"{folder}/"):
                diagnostics.blind_spot(Code.UNAVAILABLE, _ABSENT_SUBMODULE, Span(folder))
        for path in workspace.paths:
            if workspace.tree.is_folder(path) and git_history.is_ignored(self.root, path):
                diagnostics.note(
                    Code.IGNORED_FILE,
                    f"git ignores `{path}`, so it has no earlier state; scan it with `--baseline` instead",
                    subject=path,
                )

    def is_by_policy(self, lost: Finding) -> bool:
        nodes = [node for node in self.head.graph.nodes if node.span == lost.span]
        return self.head.workspace.excluded(lost.span.file) or any(map(policy_changes.is_declared, nodes))

    def weakenings(self) -> Iterator[Weakening]:
        base, head = self.bases[0], self.head
        top = Span(head.settings.file or base.settings.file or "sandpath.yaml")
        yield from policy_changes.of_settings(base.settings, head.settings)
        if base.settings.excludes and set(head.settings.excludes) <= set(base.settings.excludes):
            # The same patterns match other files in another order, or from another folder.
            files = sorted(base.workspace.read_files - head.workspace.read_files)
            if files := [file for file in files if head.settings.excluded(file) > base.settings.excluded(file)]:
                key = Weakens.EXCLUDED_FILES.key(keys.of_names(files))
                yield Weakening(
                    key, f"excludes {meta_findings.listed(files)} from the scan", head.settings.place("exclude") or top
                )
        zones = list(policy_changes.of_zones(base.graph.nodes, head.graph.nodes, self.ids, top))
        yield from zones or self.hidden_by_marks(top)
        if self.terms.inline_ignores:
            yield from policy_changes.of_suppressions(
                evaluate.inline_suppressions(base), evaluate.inline_suppressions(head)
            )
        if self.base_baseline is not None and self.head_baseline is not None:
            yield from policy_changes.of_baseline(self.base_baseline, self.head_baseline, self.head_baseline.file)
        for section in ("zones", "deployments", "catalog"):
            if (base.settings.sections.get(section) or None) != (head.settings.sections.get(section) or None):
                yield from self.hidden_by(section, base.settings, top)
                break

    def hidden_by_marks(self, top: Span) -> Iterator[Weakening]:
        """A new label `none`, or a mark such as `dev` on what was production, is a weakening if it hides a path."""
        before, after = self.bases[0].graph.nodes, self.head.graph.nodes
        labels, zonings = (
            policy_changes.labels(before, after, self.ids),
            policy_changes.unmarked(before, after, self.ids),
        )
        labelled = {node.id: None for node in after if policy_changes.is_labelled_none(node) and not labels[node.id]}
        if labelled or zonings:
            hidden = self.hidden_paths(_analysis(self.request, self.declarations, labelled, zonings))
            for node in distinct(each.target for each in hidden if each.target.zone is Zone.PRODUCTION):
                key = Weakens.NOT_PRODUCTION.key(keys.of_node(node))
                yield Weakening(key, f"marks {node} as not production, which hides a path to it", node.span or top)

    def hidden_by(self, section: str, settings: Settings, top: Span) -> Iterator[Weakening]:
        """Whether some edits are a weakening shows only in their effect: the files have what the edit hides."""
        otherwise = analyse(replace(self.request, settings=settings, lenient=True), self.declarations)
        where = self.head.settings.place(section) or top
        if hidden := sorted({each.target.name for each in self.hidden_paths(otherwise)}):
            key = Weakens.HIDDEN_PATHS.key(section, keys.of_names(hidden))
            yield Weakening(
                key, f"edits `{section}` in a way that hides paths to {meta_findings.listed(hidden)}", where
            )
        elif section != "zones" or settings.catalog != self.head.settings.catalog:
            kept = {(node.name, node.zone) for node in self.head.graph.nodes}
            present = {name for name, _ in kept}
            zoned = (node for node in otherwise.graph.nodes if node.zone is Zone.PRODUCTION and node.name in present)
            lost = {node.name for node in (*otherwise.sandboxes, *zoned) if (node.name, node.zone) not in kept}
            if lost := lost - {node.name for node in self.head.sandboxes}:
                key = Weakens.HIDDEN_NODES.key(section, keys.of_names(sorted(lost)))
                yield Weakening(
                    key, f"edits `{section}` in a way that hides {meta_findings.listed(sorted(lost))}", where
                )

    def hidden_paths(self, otherwise: Analysis) -> list[Exposed]:
        """The paths of another reading of the head's files that the head's own does not have."""
        seen = Baseline()
        paths = survey(self.head)
        for exposed in paths:
            seen.record(exposed)
        # A deployment that is given a name gives its nodes other ids.
        ids = {node.id for node in self.head.graph.nodes}
        names = {(exposed.sandbox.name, exposed.target.name) for exposed in paths}
        return [
            each
            for each in survey(otherwise)
            if WEAKNESS not in each.target.traits
            and not seen.has(Key.of(each), each.target.id)
            and (each.sandbox.id in ids or (each.sandbox.name, each.target.name) not in names)
        ]

    def judge_by_base(self) -> None:
        before, after = self.bases[0].graph.nodes, self.head.graph.nodes
        self.request = replace(self.request, settings=self.bases[0].settings, lenient=True)
        self.labels = policy_changes.labels(before, after, self.ids)
        self.zonings = policy_changes.unmarked(before, after, self.ids)
        self.head = _analysis(self.request, self.declarations, self.labels, self.zonings)

    def trial(self, terms: ScanOptions, changes: Mapping[str, bytes | None]) -> set[str] | None:
        def view(local: WorkTree) -> FileTree:
            return git_trees.Changed(self.request.view(local) if self.request.view else local, changes)

        request = replace(self.request, view=view, settings=self.head.settings, lenient=True)
        try:
            analysis = _analysis(request, self.declarations, self.labels, self.zonings)
        except UsageError:
            return None
        if not self.errors(analysis) <= self.errors(self.head):
            return None
        return {each.fingerprint for each in evaluate.sieve_for(analysis, terms).findings()}

    @staticmethod
    def errors(analysis: Analysis) -> set[str]:
        return {each.span.file for each in analysis.diagnostics.sorted() if each.span and each.level is Level.ERROR}


def _analysis(
    request: Request,
    declarations: Sequence[Declaration],
    labels: Mapping[str, str | None],
    zonings: Mapping[str, Zoning],
) -> Analysis:
    analysis = analyse(request, declarations, labels)
    for node in analysis.graph.nodes if zonings else ():
        node.zoning = zonings.get(node.id, node.zoning)
    analysis.sandboxes = [node for node in analysis.sandboxes if node.id not in zonings]
    return analysis
