"""Turns what helm printed into documents that point at their templates, and at the values that were set for them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from analyzer.files.encoding import decode
from analyzer.formats.kubernetes import documents
from analyzer.formats.kubernetes.helm.chart import Chart
from analyzer.formats.kubernetes.helm.discovery import CHART_FILE
from analyzer.formats.kubernetes.helm.lines import TemplateLines
from analyzer.formats.kubernetes.helm.origins import Origins
from analyzer.formats.kubernetes.helm.values import Release, leaves
from analyzer.formats.kubernetes.trees import entries, moved, string
from analyzer.model.spans import Link, Span
from analyzer.model.tree import Tree

_SOURCE = re.compile(r"^---\n# Source: (.*)\n", re.MULTILINE)


class Part(NamedTuple):
    """A piece of helm's output. `source` is helm's name for its template."""

    source: str
    text: str
    parsed: documents.Parsed


def parts_of(output: str) -> list[Part]:
    pieces = _SOURCE.split(output)
    return [
        Part(source, text, documents.parse(text, "")) for source, text in zip(pieces[1::2], pieces[2::2], strict=True)
    ]


class Placer:
    def __init__(self, chart: Chart, release: Release) -> None:
        self._chart, self._release = chart, release
        self._chain = () if release.span.file.endswith(CHART_FILE) else (Link("rendered for", release.span),)
        self._templates: dict[str, TemplateLines] = {}
        self._origins: dict[str, Origins] = {}

    def placed(self, part: Part) -> Iterator[Tree]:
        file = self._chart.template(part.source)
        for document in part.parsed.documents:
            if string(document, "kind") == "CustomResourceDefinition":  # no finding points into one
                yield moved(document, lambda _: Span(file.path, chain=self._chain, approximate=True))
            else:
                yield self._traced(document, part)

    def _traced(self, document: Tree, part: Part) -> Tree:
        file = self._chart.template(part.source)
        if part.source not in self._templates:
            self._templates[part.source] = TemplateLines(decode(file.data))
        template = self._templates[part.source]
        lines = template.trace(part.text.split("\n"))
        links = self._links(document, part.source, [template.text_of(line) for line, _ in lines])
        spans = [
            Span(
                file.path,
                1 if file.packed else line,
                chain=(links[number], *self._chain) if number in links else self._chain,
                approximate=is_guess or file.packed,
            )
            for number, (line, is_guess) in enumerate(lines, 1)
        ]
        return moved(document, lambda span: spans[min(span.line, len(spans)) - 1])

    def _links(self, document: Tree, source: str, written: list[str]) -> dict[int, Link]:
        """By rendered line, the value that it comes from. Inserted keys just above a scalar come from its value."""
        scope = source.partition("/templates/")[0]
        if scope not in self._origins:
            self._origins[scope] = Origins(self._chart.values_for(source, self._release.values))
        links: dict[int, Link] = {}
        previous = 0
        for path, value in leaves(entries(document)):
            line = min(value.span.line, len(written))
            if origin := self._origins[scope].of(path, value, written[line - 1]):
                inserted = (above for above in range(previous + 1, line) if written[above - 1] == written[line - 1])
                for number in (*inserted, line):
                    links.setdefault(number, Link("set at", origin))
            previous = max(previous, line)
        return links
