"""Hands a `helm_release` to the chart renderer. A word stands in for each unknown until the chart is rendered."""

from __future__ import annotations

import re

from analyzer.formats.kubernetes import trees
from analyzer.formats.kubernetes.entries import KubernetesChoice, KubernetesSource
from analyzer.formats.kubernetes.helm import values as helm_values
from analyzer.formats.terraform.objects.kubernetes import DeclaredRelease
from analyzer.model.diagnostics import Code, Diagnostics
from analyzer.model.facts import terraform as facts
from analyzer.model.facts.kubernetes import Resource
from analyzer.model.spans import Span
from analyzer.model.structs import replace
from analyzer.model.tree import Mapping, Scalar, Sequence, Tree, plain
from analyzer.model.values import SymbolicString

_STAND_IN = re.compile(r"zq([0-9]{1,6})unset")


class Rendering:
    """`choice` is the request, under `name`."""

    def __init__(self, release: DeclaredRelease, name: str) -> None:
        self.release = release
        self._unknowns: list[SymbolicString] = []
        self._given: dict[int, Span] = {}
        self._seen: set[int] = set()
        span = release.by.span
        layers = helm_values.of(trees.rewritten(each, self._hidden) for each in release.values)
        for path, value, as_string in release.settings:
            spelt = plain(trees.rewritten(value, self._hidden))
            text = "{" + ",".join(map(_word, spelt)) + "}" if isinstance(spelt, list) else _word(spelt)
            layers = helm_values.assigned(layers, self._spelt(path), text.replace("\\,", ","), as_string)
        self.choice = KubernetesChoice(
            KubernetesSource.CHART,
            release.chart,
            span,
            name,
            self._spelt(release.namespace) or "default",
            release=self._spelt(release.name),
            values=_mapping(layers, span),
        )

    def restored(self, resource: Resource) -> Resource:
        tree = trees.rewritten_mapping(resource.tree, self._shown)
        for key, value in list(trees.entries(tree, "data").items()) if resource.kind == "Secret" else ():
            content = self._text(trees.decoded(trees.string(value)) or "")
            if content.symbols:  # what is partly unknown cannot be encoded
                trees.remove(trees.child(tree, "data", value.span), key)
                trees.put(trees.child(tree, "stringData", value.span), key, Scalar(content, value.span))
        return replace(
            resource, tree=tree, name=str(self._text(resource.name)), namespace=str(self._text(resource.namespace))
        )

    def report_lost(self, diagnostics: Diagnostics) -> None:
        """An unknown value that is nowhere in the result may have been a condition, which took it for true."""
        for span in [span for number, span in self._given.items() if number not in self._seen]:
            message = f"this value is not known, and may change what the chart `{self.release.chart}` deploys"
            diagnostics.blind_spot(Code.UNKNOWN_VALUE, f"{message}; it is rendered as if the value were set", span)

    def _hidden(self, scalar: Scalar) -> Tree:
        if not isinstance(scalar.value, SymbolicString):
            return scalar
        spelt = self._spelt(scalar.value)
        self._given |= {int(number): scalar.span for number in _STAND_IN.findall(spelt) if scalar.value.symbols}
        return Scalar(spelt, scalar.span)

    def _spelt(self, text: SymbolicString) -> str:
        words = []
        for piece in text.pieces:
            if not isinstance(piece, str):
                self._unknowns.append(SymbolicString((piece,), text.origins))
            words.append(piece if isinstance(piece, str) else f"zq{len(self._unknowns) - 1}unset")
        return "".join(words)

    def _shown(self, scalar: Scalar) -> Tree:
        text = facts.text(scalar)
        if text is None or not _STAND_IN.search(str(text)):
            return scalar
        pieces = (self._text(piece) if isinstance(piece, str) else piece for piece in text.pieces)
        return Scalar(SymbolicString.of(*pieces, origins=text.origins), scalar.span)

    def _text(self, spelt: str) -> SymbolicString:
        parts: list[str | SymbolicString] = []
        for index, part in enumerate(_STAND_IN.split(spelt)):
            is_ours = index % 2 == 1 and int(part) < len(self._unknowns)
            self._seen.update([int(part)] if is_ours else [])
            parts.append(self._unknowns[int(part)] if is_ours else part)
        return SymbolicString.of(*parts)


def _word(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _mapping(values: dict[str, object], span: Span) -> Mapping:
    return trees.mapping({key: _tree(value, span) for key, value in values.items()}, span)


def _tree(value: object, span: Span) -> Tree:
    if isinstance(value, dict):
        return _mapping(value, span)
    if isinstance(value, list):
        return Sequence([_tree(item, span) for item in value], span)
    return Scalar(value if isinstance(value, bool | int | float | str) else None, span)
