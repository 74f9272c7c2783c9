"""A Helm release as objects that point at their templates."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import nullcontext

from analyzer.catalog.manifests import ManifestsTable
from analyzer.formats.kubernetes import objects
from analyzer.formats.kubernetes.builder import RENDERED
from analyzer.formats.kubernetes.helm import actions, cluster, dependencies, guesses, unrendered, values
from analyzer.formats.kubernetes.helm.actions import Files
from analyzer.formats.kubernetes.helm.attempts import Attempts, Failure, Outcome
from analyzer.formats.kubernetes.helm.chart import Chart, ChartFile, Loader, Unrenderable, as_json
from analyzer.formats.kubernetes.helm.discovery import file_of
from analyzer.formats.kubernetes.helm.generated import Generated, agree
from analyzer.formats.kubernetes.helm.messages import Messages
from analyzer.formats.kubernetes.helm.placing import Part, Placer, parts_of
from analyzer.formats.kubernetes.helm.program import HelmFailed, Invocation, Rendering
from analyzer.formats.kubernetes.helm.values import Release
from analyzer.formats.kubernetes.reader import Reader
from analyzer.formats.kubernetes.trees import string
from analyzer.model.structs import replace
from analyzer.model.tree import Mapping, Tree

# The clock would be the same in two renderings a moment apart, so each is given its own, unlike in every part.
_CLOCKS = (
    b'(toDate "2006-01-02T15:04:05" "2001-02-03T04:05:06")',
    b'(toDate "2006-01-02T15:04:05" "2112-11-25T17:48:59")',
)

# Documents, each with the template that it comes from.
_Documents = list[tuple[ChartFile, Tree]]


def render(release: Release, reader: Reader) -> tuple[list[Mapping], list[str]]:
    """The objects, and the files that they are made of. What cannot be rendered is a blind spot."""
    files = [file_of(release.chart)]
    stand_ins: list[Mapping] = []
    try:
        loader = Loader(reader)
        chart = loader.folder(release.chart, 0)
        if release.alone:
            chart.files.pop("values.yaml", None)
        missing = list(dependencies.add_to(chart, release.values, loader))
        files += [file.path for file in chart.all_files() if file.path in reader.workspace.read_files]
        renderer = _Renderer(chart, release, reader)
        for dependency in missing:
            stand_ins += unrendered.standing_for(dependency, renderer.name, renderer.namespace, reader)
        return [*renderer.objects(lacks_dependency=bool(missing)), *stand_ins], files
    except Unrenderable as error:
        unrendered.report_chart(error, release, files, reader)
        return stand_ins, files


class _Renderer:
    """Runs helm for one release: once, and again if the chart generates values or asks the cluster.

    The further runs go on side by side, while the documents of the first are traced to their templates.
    """

    def __init__(self, chart: Chart, release: Release, reader: Reader) -> None:
        self._chart, self._release, self._reader = chart, release, reader
        self._table = reader.catalog.read(ManifestsTable)
        self._messages = Messages(chart, release.values, reader.catalog)
        self._gaps = unrendered.TemplateGaps(chart, release, reader)
        self.name = release.name or re.sub(r"[^a-z0-9]+", "-", chart.name.lower())[:53].strip("-")
        self.namespace = release.namespace or reader.namespace
        self._invocation = Invocation(
            release=self.name,
            namespace=self.namespace,
            values=as_json(values.data(release.values)),
            version=cluster.version_for(string(chart.description, "kubeVersion"), self._table),
            apis=cluster.built_in_apis(self._table),
        )

    def objects(self, lacks_dependency: bool) -> list[Mapping]:
        as_given = self._attempt(self._files(), self._invocation)
        outcome = self._with_guesses(as_given)
        with (
            self._second_rendering(outcome.files) or nullcontext() as second,
            self._on_full_cluster(outcome.files) or nullcontext() as full,
        ):
            parts = parts_of(outcome.output)
            found = self._placed(parts)
            if second:
                found = self._with_symbols(found, second)
            if full:
                self._compare_with_full_cluster(found, full)
        documents = (document for _, document in found)
        kept = [
            tree for tree in objects.find(documents, self._reader.kinds, self._reader.diagnostics) if not _is_test(tree)
        ]
        failures = self._failures(outcome, parts)
        for failure in failures:
            self._gaps.failed(failure, kept, lacks_dependency)
        for failure in as_given.failures:
            if all(failure.file != other.file for other in failures):
                self._gaps.failed(failure, kept, lacks_dependency, is_guessed=True)
        for tree in kept:
            tree.tag = RENDERED
        return kept

    def _with_guesses(self, outcome: Outcome) -> Outcome:
        """A rendering with guesses for required values, if fewer templates fail in it.

        A named release is rendered only with the values that it is given.
        """
        failed = {failure.file for failure in outcome.failures}
        paths = guesses.unset(self._chart, self._release, failed) if failed and not self._release.name else []
        if not paths:
            return outcome
        invocation = replace(self._invocation, values=as_json(values.data(guesses.added(self._release, paths))))
        try:
            second = self._attempt(self._files(), invocation)
        except Unrenderable:
            return outcome  # the failures without guesses are reported
        if not {failure.file for failure in second.failures} < failed:
            return outcome
        self._invocation = invocation
        return second

    def _files(self) -> Files:
        files = {path: file.data for path, file in self._chart.copy()}
        if self._invocation.version == self._table.kubernetes_version:
            files = cluster.without_previews(files, self._table)
        return actions.rewritten(files, actions.replacing(b"now", _CLOCKS[0]))

    def _attempt(self, files: Files, invocation: Invocation) -> Outcome:
        with Rendering(files, invocation, self._reader) as first:
            return Attempts(self._chart, first, self._messages, self._reader).render()

    def _placed(self, parts: list[Part]) -> _Documents:
        placer = Placer(self._chart, self._release)
        return [(self._chart.template(part.source), document) for part in parts for document in placer.placed(part)]

    def _failures(self, outcome: Outcome, parts: list[Part]) -> list[Failure]:
        broken = (self._chart.template(part.source) for part in parts if part.parsed.broken)
        return [*outcome.failures, *(Failure(file, 1, "it gives invalid YAML") for file in broken)]

    def _documents(self, output: str) -> _Documents:
        return [
            (self._chart.template(part.source), tree) for part in parts_of(output) for tree in part.parsed.documents
        ]

    def _second_rendering(self, files: Files) -> Rendering | None:
        """A rendering in which generated and guessed values come out otherwise, if there may be any."""
        texts = (self._invocation.values, *files.values())  # with `tpl`, any of them may be a template
        again = replace(self._invocation, values=self._invocation.values.replace(*guesses.WORDS))
        if again == self._invocation and not any(
            _CLOCKS[0] in text or actions.may_call(self._table.generating_functions, text) for text in texts
        ):
            return None
        return Rendering({path: data.replace(*_CLOCKS) for path, data in files.items()}, again, self._reader)

    def _with_symbols(self, found: _Documents, rendering: Rendering) -> _Documents:
        """The documents with a symbol for whatever comes out otherwise in a second rendering."""
        try:
            second = self._documents(rendering.output())
        except HelmFailed as failed:
            raise Unrenderable(f"it fails at times. Helm says: {self._messages.shown(failed.errors)}") from None
        generated = Generated(f"{self.namespace}/{self.name}")
        pairs = zip(found, second, strict=False)
        return [(file, generated.object(first, other)) for (file, first), (_, other) in pairs] + found[len(second) :]

    def _on_full_cluster(self, files: Files) -> Rendering | None:
        """A rendering for a cluster that has all that the templates ask for, if they ask for anything."""
        answered = cluster.with_lookups_answered(files)
        apis = cluster.custom_apis(files, self._invocation.values, self._table)
        if answered == files and not apis:
            return None
        return Rendering(answered, replace(self._invocation, apis=self._invocation.apis + apis), self._reader)

    def _compare_with_full_cluster(self, found: _Documents, rendering: Rendering) -> None:
        """Reports the templates whose workloads or policies change on a full cluster."""
        before = after = self._weighty(found)
        try:
            full = Attempts(self._chart, rendering, self._messages, self._reader).render()
            after, failed = self._weighty(self._documents(full.output)), {failure.file for failure in full.failures}
        except Unrenderable:
            failed = set(self._chart.all_files())
        for file in self._chart.all_files():
            is_changed = not agree(before[file], after[file], self._table.immaterial_fields)
            if is_changed or self._is_untried(file, has_failed=file in failed):
                self._gaps.depends_on_cluster(file, before[file] + after[file])

    def _is_untried(self, file: ChartFile, has_failed: bool) -> bool:
        """Whether two renderings that agree prove nothing, as for a policy made from what `lookup` finds."""
        if file.is_helper or not file.name.startswith("templates/"):
            return False
        if has_failed:
            return self._gaps.may_be_weighty(file)
        return cluster.looks_up(file) and self._gaps.may_be_policy(file)

    def _weighty(self, documents: Iterable[tuple[ChartFile, Tree]]) -> defaultdict[ChartFile, list[Tree]]:
        by_template = defaultdict(list)
        for file, document in documents:
            if self._gaps.is_weighty(document) and not _is_test(document):
                by_template[file].append(document)
        return by_template


def _is_test(tree: Tree) -> bool:
    hooks = string(tree, "metadata", "annotations", "helm.sh/hook").split(",")
    return all(hook.strip().startswith("test") for hook in hooks)
