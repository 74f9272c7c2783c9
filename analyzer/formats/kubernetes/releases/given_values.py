"""Gathers the values that a release is given, layer by layer, with their positions."""

from __future__ import annotations

from analyzer.files.workspace import join
from analyzer.formats.kubernetes import documents
from analyzer.formats.kubernetes.helm import values
from analyzer.formats.kubernetes.helm.values import Values
from analyzer.formats.kubernetes.reader import Reader
from analyzer.formats.kubernetes.trees import entries
from analyzer.model.diagnostics import Code, Diagnostic, InputError, Level
from analyzer.model.spans import Span
from analyzer.model.tree import Mapping, Tree


class GivenValues:
    """The values for the chart in the folder `chart`, which is None if the chart is not read. Later layers win.

    `files` are the values files, and `gaps` the blind spots for the layers that could not be read.
    Values that stand `alone` replace the chart's own.
    """

    def __init__(self, reader: Reader, chart: str | None) -> None:
        self.chart = chart
        self.values: Values = {}
        self.files: list[str] = []
        self.gaps: list[Diagnostic] = []
        self.alone = False
        self._reader = reader

    def in_chart(self, relative: str) -> str | None:
        return join(self.chart, relative) if self.chart else None

    def add(self, layer: Values) -> None:
        self.values = values.merged([self.values, layer])

    def add_inline(self, holder: Tree | None) -> None:
        """Add a mapping, or values that are written as YAML in a string."""
        try:
            if holder is not None:
                self.add(entries(holder) if isinstance(holder, Mapping) else values.of(documents.embedded(holder)))
        except InputError as error:
            self._reader.workspace.report(error)

    def add_file(self, path: str | None, at: Span, is_optional: bool = False) -> None:
        if path is not None and self._reader.workspace.tree.is_file(path):
            self.files.append(path)
            self.add(values.of(self._reader.documents(path, at)))
        elif not is_optional:
            self.add_gap("this values file is not here, so the chart is rendered without it", at)

    def add_gap(self, message: str, at: Span, code: Code = Code.MISSING_FILE) -> None:
        self.gaps.append(Diagnostic(Level.WARNING, code, message, at))

    def note_patches(self, patches: Tree | None) -> None:
        """Patches may be for objects that only the chart itself would give, so nothing else can show their effect."""
        if patches is not None and self.chart is None:
            self.add_gap("these patches are for a chart that is not read", patches.span, Code.UNSUPPORTED)

    def assign(self, key: str, text: str, at: Span, as_string: bool = False) -> None:
        """Do as `--set key=text` does."""
        self.values = values.assigned(self.values, key, text, at, as_string=as_string)

    def assign_file(self, key: str, path: str | None, at: Span) -> None:
        """Do as `--set-file key=path` does."""
        text = self._reader.generator_input(path, at, may_be_binary=True) if path else None
        self.assign(key, text or "", at, as_string=True)

    def report_gaps(self) -> None:
        for gap in self.gaps:
            self._reader.diagnostics.add(gap)
