"""Tells the errors and blind spots that a change adds or touches from those that were there before."""

from __future__ import annotations

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from datetime import date
from functools import cached_property
from typing import NamedTuple

from analyzer.analysis import Analysis
from analyzer.catalog.sandboxes import Signals
from analyzer.files.workspace import folder_of, within
from analyzer.loader import stray_settings
from analyzer.model.diagnostics import Code, Diagnostic, Level
from analyzer.model.spans import Span
from analyzer.model.structs import replace
from analyzer.model.unread import KeptRendering, Unread
from analyzer.policy import blind_spots
from analyzer.policy.footprint import block

_LAPSED = (
    "this change adds to or alters an accepted blind spot, so the entry does not cover it; if that is meant, "
    "use `--accept-policy-changes`, or in the hook stage a new `reason` for the entry"
)
_COMMENT = re.compile(r"""^\s*#.*|\s#[^"']*$""")
_VERSION = re.compile(r"(?<![\w.])(v?\d+\.\d+\.\d+|(v|~> ?)\d+(\.\d+)?)(?![\w.])")


class _Identity(NamedTuple):
    """A diagnostic without its line numbers, which move. `text` is what stands on its lines, if it has any."""

    code: Code
    file: str
    name: str | None
    text: str
    subject: Hashable = None


class Problems:
    """The diagnostics of the earlier sides of a change, seen from its head."""

    def __init__(self, bases: Sequence[Analysis], head: Analysis, today: date) -> None:
        self.head, self.base = head, bases[0]
        self._known: defaultdict[_Identity, set[Unread]] = defaultdict(set)
        self._mattered: set[_Identity] = set()
        self._counts: Counter[_Identity] = Counter()
        self._accepted: Counter[_Identity] = Counter()
        for base in bases:
            base.report_search_from(base.sandboxes)
            base.report_empty_zones()
            weighed = blind_spots.weighed(base, base.sandboxes, today)
            identities = [_identity(base, diagnostic) for diagnostic in weighed]
            self._counts |= Counter(identities)
            self._accepted |= Counter(_without_versions(base, excused) for excused in filter(_is_excused, weighed))
            for identity, diagnostic in zip(identities, weighed, strict=True):
                self._known[identity].update(blind_spots.described(base, diagnostic))
                if diagnostic.matters:
                    self._mattered.add(identity)

    def added(self) -> list[Diagnostic]:
        """The errors and blind spots that the base did not have."""
        problems = (problem for problem in self.head.diagnostics.sorted() if problem.level is not Level.NOTE)
        return [problem for problem in problems if not self._had(problem)]

    def marked(self, diagnostics: Iterable[Diagnostic], looked_again: bool) -> tuple[Diagnostic, ...]:
        """The head's weighed diagnostics, with `before` set on those that the change does not answer for.

        Where neither side has a sandbox, a broken file is only a blind spot unless it speaks of one.
        Unless the change's author has `looked_again` at the policy, an acceptance covers only what the base had.
        """
        marked = [replace(diagnostic, before=self._is_old(diagnostic)) for diagnostic in diagnostics]
        if not looked_again:
            marked = list(self._with_lapses(marked))
        if any(side.sandboxes or _candidates(side) for side in (self.base, self.head)):
            return tuple(marked)
        return tuple(map(self._softened, marked))

    def _softened(self, diagnostic: Diagnostic) -> Diagnostic:
        if self._may_hide_a_sandbox(diagnostic):
            return diagnostic
        return replace(diagnostic, level=Level.WARNING, matters=None)

    def _with_lapses(self, diagnostics: Sequence[Diagnostic]) -> Iterator[Diagnostic]:
        """The diagnostics, less the acceptance of each that matters and of which more than a version is new."""
        now = {
            diagnostic: _without_versions(self.head, diagnostic) for diagnostic in diagnostics if diagnostic.accepted
        }
        unseen = Counter(now.values()) - self._accepted
        for diagnostic in diagnostics:
            is_new = now.get(diagnostic) in unseen and not diagnostic.before and diagnostic.code is not Code.NO_SANDBOX
            if is_new and (diagnostic.matters or self._is_broken_sandbox(diagnostic)):
                yield replace(diagnostic, accepted=False)
                yield Diagnostic(Level.NOTE, Code.POLICY, _LAPSED, diagnostic.span)
            else:
                yield diagnostic

    def _is_broken_sandbox(self, diagnostic: Diagnostic) -> bool:
        is_broken = diagnostic.level is Level.ERROR and diagnostic.code is Code.INVALID_INPUT
        return is_broken and self._may_hide_a_sandbox(diagnostic)

    def _may_hide_a_sandbox(self, diagnostic: Diagnostic) -> bool:
        if diagnostic.span is None or diagnostic.code is not Code.INVALID_INPUT:
            return True
        file = diagnostic.span.file
        is_legible = bool(self.head.workspace.peek(file))
        return not is_legible or blind_spots.indicator_in(self.head, Unread((file,), files=(file,))) is not None

    def _is_old(self, diagnostic: Diagnostic) -> bool:
        if diagnostic.code is Code.NO_SANDBOX:
            return _candidates(self.head) <= _candidates(self.base)
        if diagnostic.code is Code.UNAVAILABLE and diagnostic.level is Level.ERROR:
            return False  # both sides lack the same files, so what the change does to them is not known
        identity = _identity(self.head, diagnostic)
        now_matters = diagnostic.matters and identity in self._known and identity not in self._mattered
        return self._had(diagnostic) and not now_matters

    def _had(self, diagnostic: Diagnostic) -> bool:
        """Whether it was there before, and the change leaves alone what it is about."""
        identity = _identity(self.head, diagnostic)
        if identity not in self._known:
            return bool(identity.file) and self._has_moved(diagnostic, identity.file)
        if not identity.file or diagnostic.level is Level.NOTE:
            return True
        if diagnostic.level is Level.ERROR:
            return not any(map(self._differs, self._affected_by(diagnostic, identity.file)))
        return self._head_counts[identity] <= self._counts[identity] and all(
            unread in self._known[identity] and not any(map(self._differs, unread.files))
            for unread in blind_spots.described(self.head, diagnostic)
        )

    @cached_property
    def _head_counts(self) -> Counter[_Identity]:
        return Counter(_identity(self.head, diagnostic) for diagnostic in self.head.diagnostics.sorted())

    def _affected_by(self, error: Diagnostic, file: str) -> list[str]:
        """The file of an error and, if it is a configuration that is not applied, the files that it was written for."""
        if error.code is not Code.UNAPPLIED_DECLARATION or not stray_settings.has_near_name(file):
            return [file]
        return [file, *(read for read in self.head.workspace.read_files if within(read, folder_of(file)))]

    def unused_values(self) -> Iterator[str]:
        """The values files beside a chart that the change edits, and that no scanned release has."""
        workspace = self.head.workspace
        for chart in sorted(file for file in workspace.read_files if posixpath.basename(file) == "Chart.yaml"):
            for file in workspace.tree.files_in(posixpath.dirname(chart) or "."):
                is_unused = _is_further_values(file) and file not in self._deployed and not workspace.excluded(file)
                if is_unused and self._differs(file):
                    yield file

    def stale_renderings(self) -> Iterator[KeptRendering]:
        """The committed renderings that the change leaves as they were, although it gives their release new values."""
        before = {(kept.files[0], kept.values) for kept in self.base.diagnostics.kept_renderings}
        for kept in self.head.diagnostics.kept_renderings:
            if (kept.files[0], kept.values) not in before and not any(map(self._differs, kept.files)):
                yield kept

    @cached_property
    def _deployed(self) -> set[str]:
        return {file for deployment in self.head.coverage().deployments for file in deployment.files}

    def _differs(self, file: str) -> bool:
        return self.base.workspace.peek(file) != self.head.workspace.peek(file)

    def _has_moved(self, diagnostic: Diagnostic, file: str) -> bool:
        """Whether the same text had a problem as grave under a name that is gone."""
        text = self._moved.get(diagnostic.level) and self.head.workspace.peek(file)
        return bool(text) and text in self._moved[diagnostic.level] and not self.base.workspace.tree.is_file(file)

    @cached_property
    def _moved(self) -> dict[Level, set[str]]:
        texts: dict[Level, set[str]] = {}
        for diagnostic in self.base.diagnostics.sorted():
            if diagnostic.span and not self.head.workspace.tree.is_file(diagnostic.span.file):
                texts.setdefault(diagnostic.level, set()).add(self.base.workspace.peek(diagnostic.span.file))
        return texts


def _is_further_values(file: str) -> bool:
    """Whether a file is named like a chart's values, but is not the one that every release has."""
    name = posixpath.basename(file)
    return "values" in name and name.endswith((".yaml", ".yml")) and name != "values.yaml"


def _candidates(analysis: Analysis) -> set[str]:
    """The names of the workloads that have some sign of a sandbox, and none of being something else."""
    signals = analysis.catalog.view(Signals)
    maybe = {node.name for node in analysis.candidates}
    others = {name for name in maybe if signals.names_helper(name) or signals.names_other(name)}
    return maybe - others


def _is_excused(diagnostic: Diagnostic) -> bool:
    return diagnostic.accepted and replace(diagnostic, accepted=False).fails()


def _identity(analysis: Analysis, diagnostic: Diagnostic) -> _Identity:
    span = diagnostic.span
    if span is None:
        return _Identity(diagnostic.code, file="", name=diagnostic.name, text="", subject=diagnostic.subject)
    # A whole file has no line, and what is described is compared by its description.
    has_lines = span != Span(span.file) and not analysis.diagnostics.unread_at(span)
    return _Identity(diagnostic.code, span.file, diagnostic.name, _text_at(analysis, span) if has_lines else "")


def _text_at(analysis: Analysis, span: Span) -> str:
    """The lines of a span and those indented under it, without comments and spacing."""
    lines = analysis.workspace.peek(span.file).split("\n")
    last = span.end_line if span.end_column > 1 else span.end_line - 1
    spanned = lines[span.line - 1 : max(last, *block(lines, span.line))]
    return " ".join(word for line in spanned for word in _COMMENT.sub("", line).split())


def _without_versions(analysis: Analysis, diagnostic: Diagnostic) -> _Identity:
    """The identity of a diagnostic with all that it leaves unread, but for version numbers."""
    identity = _identity(analysis, diagnostic)
    texts = [identity.text]
    for unread in blind_spots.described(analysis, diagnostic):
        texts += (unread.given, unread.around, *sorted(unread.neighbours), *map(analysis.workspace.peek, unread.files))
    if diagnostic.level is Level.ERROR:
        texts.append(analysis.workspace.peek(identity.file) if identity.file else "")
    name = identity.name and _VERSION.sub("", identity.name)
    return identity._replace(name=name, text=_VERSION.sub("", "\n".join(texts)))
