"""A Helm release as objects that point at their templates."""

from __future__ import annotations

import re

from analyzer.catalog.manifests import ManifestsTable
from analyzer.files.encoding import decode
from analyzer.formats.kubernetes import documents, objects
from analyzer.formats.kubernetes.builder import RENDERED
from analyzer.formats.kubernetes.helm import chart as charts
from analyzer.formats.kubernetes.helm import program
from analyzer.formats.kubernetes.helm.chart import Chart, ChartFile, HelmUnavailable, Unrenderable
from analyzer.formats.kubernetes.helm.discovery import CHART_FILE, file_of
from analyzer.formats.kubernetes.helm.generated import Generated
from analyzer.formats.kubernetes.helm.lines import TemplateLines
from analyzer.formats.kubernetes.helm.values import Release, data
from analyzer.formats.kubernetes.reader import Reader
from analyzer.formats.kubernetes.trees import moved, string
from analyzer.model.diagnostics import Code
from analyzer.model.spans import Span
from analyzer.model.tree import Mapping, Tree
from analyzer.model.unread import Unread, flattened

_SCHEMA = re.compile(r"(?m)^kind: CustomResourceDefinition\s*$")
_SOURCE = re.compile(r"^---\n# Source: (.*)\n", re.MULTILINE)
_ACTION = re.compile(rb"\{\{(?:[^{}]|\{(?!\{)|\}(?!\}))*+\}\}")
_NOW = re.compile(rb'("(?:[^"\\]|\\.)*+")|(?<![\w.$])now\b')
# The clock would be the same in two renderings a moment apart, so each is given its own, unlike in every part.
_CLOCKS = (b"2001-02-03T04:05:06", b"2112-11-25T17:48:59")


def render(release: Release, reader: Reader) -> tuple[list[Mapping], list[str]]:
    """The objects, and the files that they are made of. A chart that cannot be rendered is a blind spot."""
    files = [file_of(release.chart)]
    try:
        chart = charts.load(release.chart, reader)
        files += [file.path for file in chart.all_files() if file.path in reader.workspace.read_files]
        if release.alone:
            chart.files.pop("values.yaml", None)
        _report_missing(chart, release, reader)
        return _objects(chart, release, reader), files
    except Unrenderable as error:
        lacks_helm = isinstance(error, HelmUnavailable)
        advice = "install it" if lacks_helm else "give its values under `deployments` in sandpath.yaml"
        message = f"the Helm chart `{release.chart}` is not scanned, because {error}"
        reader.diagnostics.blind_spot(
            Code.UNAVAILABLE if lacks_helm else Code.UNREAD_CHART,
            f"{message}; {advice}, or run `helm template | sandpath scan -`",
            error.span or release.span,
        )
        unread = Unread(
            names=(release.chart, release.name),
            given=flattened(*release.values.values()),
            files=tuple(files),
            namespace=release.namespace,
        )
        reader.diagnostics.describe(error.span or release.span, unread)
        return [], files


def _report_missing(chart: Chart, release: Release, reader: Reader) -> None:
    for dependency, own_values in chart.missing(release.values):
        message = f"the chart's dependency `{string(dependency, 'name')}` is not here, so it is not scanned"
        reader.diagnostics.blind_spot(
            Code.UNREAD_CHART, f"{message}; run `helm dependency build` first", dependency.span
        )
        unread = Unread(
            names=(string(dependency, "name"), string(dependency, "alias")),
            given=flattened(dependency, own_values),
            namespace=release.namespace or reader.namespace,
        )
        reader.diagnostics.describe(dependency.span, unread)


def _objects(chart: Chart, release: Release, reader: Reader) -> list[Mapping]:
    name = release.name or re.sub(r"[^a-z0-9]+", "-", chart.name.lower())[:53].strip("-")
    namespace = release.namespace or reader.namespace
    files, values = list(chart.copy()), charts.as_json(data(release.values))

    def output(clock: bytes) -> str:
        copy = ((path, _with_clock(data, clock) if "templates/" in path else data) for path, data in files)
        return program.template(chart, files=copy, values=values, release=name, namespace=namespace, reader=reader)

    found = _placed(output(_CLOCKS[0]), chart, release)
    functions = "|".join(reader.catalog.read(ManifestsTable).generating_functions)
    generates = re.compile(rf"\b({functions})\b".encode()).search
    if generates(values) or any(generates(data) for _, data in files):
        generated = Generated(f"{namespace}/{name}")
        second = documents.parse(output(_CLOCKS[1]), "").documents
        found = [generated.object(first, again) for first, again in zip(found, second, strict=False)] + found[
            len(second) :
        ]
    kept = [tree for tree in objects.find(found, reader.kinds, reader.diagnostics) if not _is_test(tree)]
    for tree in kept:
        tree.tag = RENDERED
    return kept


def _with_clock(template: bytes, clock: bytes) -> bytes:
    if b"now" not in template:
        return template
    call = b'(toDate "2006-01-02T15:04:05" "%s")' % clock
    return _ACTION.sub(lambda action: _NOW.sub(lambda word: word[1] or call, action[0]), template)


def _placed(output: str, chart: Chart, release: Release) -> list[Tree]:
    parts = _SOURCE.split(output)
    templates: dict[str, TemplateLines] = {}
    found = []
    for source, text in zip(parts[1::2], parts[2::2], strict=True):
        file = chart.template(source)
        parsed = documents.parse(text, file.path)
        if parsed.broken:
            raise Unrenderable("a template gives invalid YAML", Span(file.path))
        if source not in templates:
            templates[source] = TemplateLines("" if file.packed else decode(file.data))
        # No finding points into a schema, and its thousands of like lines take minutes to align.
        lines = [(1, True)] if _SCHEMA.search(text) else templates[source].trace(text.split("\n"))
        found += [_traced(document, file, lines, release) for document in parsed.documents]
    return found


def _traced(document: Tree, file: ChartFile, lines: list[tuple[int, bool]], release: Release) -> Tree:
    is_asked_for = not release.span.file.endswith(CHART_FILE)
    chain = Span(file.path).through("rendered for", release.span).chain if is_asked_for else ()
    spans = [Span(file.path, line, chain=chain, approximate=is_guess) for line, is_guess in lines]
    return moved(document, lambda span: spans[min(span.line, len(spans)) - 1])


def _is_test(tree: Mapping) -> bool:
    hooks = string(tree, "metadata", "annotations", "helm.sh/hook").split(",")
    return all(hook.strip().startswith("test") for hook in hooks)
