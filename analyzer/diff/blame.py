"""Finds the changed line that opened a path, by undoing the change one piece at a time."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from difflib import SequenceMatcher

from msgspec import Struct

from analyzer.analysis import Analysis
from analyzer.diff.renames import most_alike
from analyzer.model.findings import Finding, Opening
from analyzer.model.spans import Span

_MOST_TRIALS = 12  # each is a whole analysis
_LONGEST_DIFF = 20_000  # lines
_MOST_LINES = 6  # of one piece that are undone one by one
_KEY = re.compile(r" *[:=]")
_NAMING = re.compile(r"\s*(kind:|name:|resource\s|module\s)")

# The fingerprints of the findings that are still new when some files have other content; None if that breaks them.
Trial = Callable[[Mapping[str, bytes | None]], set[str] | None]


class _Hunk(Struct, frozen=True):
    """Lines `added` of the head's `file` stand in place of lines `removed` of the base's `old_file`."""

    file: str
    added: range
    old_file: str
    removed: range

    def distance(self, span: Span) -> int:
        first, last = self.added.start + 1, max(self.added.stop, self.added.start + 1)
        return max(first - max(span.end_line, span.line), span.line - last, 0)


class Openings:
    """Blames the findings of one change. What a trial shows serves all of them."""

    def __init__(self, base: Analysis, head: Analysis, trial: Trial) -> None:
        self._base, self._head, self._trial = base, head, trial
        self._hunks = list(self._compare())
        self._outcomes: dict[_Hunk, set[str] | None] = {}

    def of(self, finding: Finding) -> Opening | None:
        """The changed line that opened a finding's paths, if any line changed."""
        if not self._hunks:
            return None
        spans = _places_of(finding)
        hunk = self._guilty(finding, spans)
        if not hunk.added:
            return Opening(self._beside(hunk, finding), self._removed(hunk))
        on_path = (span.line for span in spans if span.file == hunk.file and span.line - 1 in hunk.added)
        return Opening(Span(hunk.file, next(on_path, None) or self._culprit(hunk, finding)))

    def _guilty(self, finding: Finding, spans: list[Span]) -> _Hunk:
        """The hunk whose undoing closes the finding, or else the one nearest to its paths."""
        suspects = sorted(self._hunks, key=lambda hunk: _suspicion(hunk, spans))
        if len(suspects) == 1:
            return suspects[0]
        return next((hunk for hunk in suspects if self._closes(hunk, finding)), suspects[0])

    def _closes(self, hunk: _Hunk, finding: Finding) -> bool:
        if hunk not in self._outcomes:
            if len(self._outcomes) >= _MOST_TRIALS:
                return False
            lines = _lines(self._head, hunk.file)
            lines[hunk.added.start : hunk.added.stop] = _lines(self._base, hunk.old_file)[
                hunk.removed.start : hunk.removed.stop
            ]
            self._outcomes[hunk] = self._trial({hunk.file: "\n".join(lines).encode() if lines else None})
        remaining = self._outcomes[hunk]
        return remaining is not None and finding.fingerprint not in remaining

    def _compare(self) -> Iterator[_Hunk]:
        before, after = self._base.workspace, self._head.workspace
        deleted = sorted(file for file in before.read_files if not after.tree.is_file(file))
        for file in sorted(after.read_files | before.read_files.difference(deleted)):
            old_file = file if before.tree.is_file(file) else self._former_name(file, deleted)
            old, new = _lines(self._base, old_file), _lines(self._head, file)
            if old == new:
                continue
            if max(len(old), len(new)) > _LONGEST_DIFF:
                yield _Hunk(file, range(len(new)), old_file, range(len(old)))
                continue
            for tag, old_start, old_stop, start, stop in SequenceMatcher(None, old, new).get_opcodes():
                if tag != "equal":
                    yield _Hunk(file, range(start, stop), old_file, range(old_start, old_stop))
        yield from (_Hunk(file, range(0), file, range(len(_lines(self._base, file)))) for file in deleted)

    def _former_name(self, file: str, deleted: list[str]) -> str:
        """The deleted file that this one is a renaming of, which then no longer counts as deleted."""
        best = most_alike(self._head.workspace.peek(file), deleted, self._base.workspace.peek, file)
        if best is None:
            return file
        deleted.remove(best)
        return best

    def _culprit(self, hunk: _Hunk, finding: Finding) -> int:
        """Of the added lines that say something new, the one whose undoing closes the path, or else the first."""
        old, new = _lines(self._base, hunk.old_file), _lines(self._head, hunk.file)
        said = {"".join(old[at].split()) for at in hunk.removed} | {""}
        meant = [
            at for at in hunk.added if "".join(new[at].split()) not in said and not new[at].lstrip().startswith("#")
        ]
        if 1 < len(meant) <= _MOST_LINES:
            former = {_KEY.split(old[at])[0]: range(at, at + 1) for at in hunk.removed}
            for at in meant:
                line = _Hunk(hunk.file, range(at, at + 1), hunk.old_file, former.get(_KEY.split(new[at])[0], range(0)))
                if self._closes(line, finding):
                    return at + 1
        return (meant[0] if meant else hunk.added.start) + 1

    def _beside(self, hunk: _Hunk, finding: Finding) -> Span:
        """A deletion leaves no line, so the one after it stands in; a deleted file leaves only the cause."""
        lines = len(_lines(self._head, hunk.file))
        return Span(hunk.file, min(hunk.added.start + 1, lines)) if lines else finding.cause.span

    def _removed(self, hunk: _Hunk) -> str:
        first, last = hunk.removed.start + 1, hunk.removed.stop
        place = f"{hunk.old_file}:{first}" + (f"-{last}" if last > first else "")
        shown = (self._base.excerpt(Span(hunk.old_file, line + 1)) or "" for line in hunk.removed[:40])
        telling = _telling(shown)
        return f"{place} ({', '.join(f'`{line}`' for line in telling)})" if telling else place


def _lines(analysis: Analysis, file: str) -> list[str]:
    text = analysis.workspace.peek(file) if analysis.workspace.tree.is_file(file) else ""
    return text.removesuffix("\n").split("\n") if text else []


def _places_of(finding: Finding) -> list[Span]:
    """The places of a finding's cause and steps, and those that led to them."""
    spans = [finding.cause.span, *(step.span for path in finding.paths for step in path.steps)]
    return list(dict.fromkeys(place for span in spans for place in span.with_chain()))


def _telling(excerpts: Iterable[str]) -> list[str]:
    """The lines that say best what was removed: those that name it, or else the first."""
    lines = [line.strip() for line in excerpts if line.strip(" -")]
    return [line for line in lines if _NAMING.match(line)][:2] or lines[:1]


def _suspicion(hunk: _Hunk, spans: list[Span]) -> tuple[int, int, int]:
    """Hunks on the path come first, then those near it, then those in the folders around it."""
    near = [(hunk.distance(span), index) for index, span in enumerate(spans) if span.file == hunk.file]
    if near:
        return (0, *min(near))
    return 1, -max(len(posixpath.commonprefix([hunk.file, span.file])) for span in spans), 0
