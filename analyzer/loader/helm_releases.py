"""Hands a `helm_release` to the chart renderer. Unknown values pass through it as placeholders."""

from __future__ import annotations

import posixpath
import re

from analyzer.formats.kubernetes import trees
from analyzer.formats.kubernetes.helm import values as helm_values
from analyzer.formats.kubernetes.releases.given_values import GivenValues
from analyzer.formats.kubernetes.releases.request import ChartReference, NamedRequest, ReleaseRequest, published
from analyzer.formats.terraform.objects.kubernetes import DeclaredRelease
from analyzer.model.diagnostics import Code, Diagnostics
from analyzer.model.facts import terraform as facts
from analyzer.model.facts.kubernetes import Resource
from analyzer.model.spans import Span
from analyzer.model.structs import replace
from analyzer.model.tree import Mapping, Scalar, Sequence, Tree, plain
from analyzer.model.values import SymbolicString

_PLACEHOLDER = re.compile(r"zq([0-9]{1,6})unset")


class Rendering:
    """One release on its way through the renderer. `request` asks for it under `name`."""

    def __init__(self, release: DeclaredRelease, name: str) -> None:
        self.release = release
        self._unknowns: list[SymbolicString] = []
        self._given: dict[int, Span] = {}
        self._seen: set[int] = set()
        self._chart_folder: str | None = None
        span = release.by.span
        layers = helm_values.of(trees.rewritten(layer, self._hidden) for layer in release.values)
        for path, value, as_string in release.settings:
            spelt = plain(trees.rewritten(value, self._hidden))
            text = "{" + ",".join(map(_word, spelt)) + "}" if isinstance(spelt, list) else _word(spelt)
            layers = helm_values.assigned(layers, self._spelt(path), text.replace("\\,", ","), value.span, as_string)
        self._values = layers
        request = ReleaseRequest(
            chart=_chart(release),
            span=span,
            name=self._spelt(release.name),
            namespace=self._spelt(release.namespace) or "default",
            add_values=self._add_values,
            unread=release.unread,
            post_renderer=_post_renderer(release.by),
        )
        self.request = NamedRequest(name, request)

    def _add_values(self, given: GivenValues) -> None:
        given.add(self._values)
        if not self.release.has_all_values:
            by = self.release.by
            message = f"some `values` of `{by.type}.{by.name}` are not known, so its chart is rendered without them"
            given.add_gap(message, by.span, Code.UNKNOWN_VALUE)
        self._chart_folder = given.chart

    def restored(self, resource: Resource) -> Resource:
        """A rendered object with the unknowns back in the place of their placeholders."""
        tree = trees.rewritten_mapping(resource.tree, self._shown)
        if resource.kind == "Secret":
            self._restore_encoded(tree)
        return replace(
            resource, tree=tree, name=str(self._text(resource.name)), namespace=str(self._text(resource.namespace))
        )

    def report_lost(self, diagnostics: Diagnostics) -> None:
        """Report the unknowns that are nowhere in the result. Each may have been a condition, which took it as true."""
        if self._chart_folder is None:
            return
        chart = self.release.folder or self.request.request.chart.name
        for number, span in self._given.items():
            if number in self._seen:
                continue
            message = f"this value is not known, and may change what the chart `{chart}` deploys"
            diagnostics.blind_spot(Code.UNKNOWN_VALUE, f"{message}; it is rendered as if the value were set", span)

    def _restore_encoded(self, secret: Mapping) -> None:
        for key, value in list(trees.entries(secret, "data").items()):
            content = self._text(trees.decoded(trees.string(value)) or "")
            if content.symbols:  # what is partly unknown cannot be encoded
                trees.remove(trees.child(secret, "data", value.span), key)
                trees.put(trees.child(secret, "stringData", value.span), key, Scalar(content, value.span))

    def _hidden(self, scalar: Scalar) -> Tree:
        if not isinstance(scalar.value, SymbolicString):
            return scalar
        spelt = self._spelt(scalar.value)
        self._given |= {int(number): scalar.span for number in _PLACEHOLDER.findall(spelt) if scalar.value.symbols}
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
        if text is None or not _PLACEHOLDER.search(str(text)):
            return scalar
        pieces = (self._text(piece) if isinstance(piece, str) else piece for piece in text.pieces)
        return Scalar(SymbolicString.of(*pieces, origins=text.origins), scalar.span)

    def _text(self, spelt: str) -> SymbolicString:
        parts: list[str | SymbolicString] = []
        for index, part in enumerate(_PLACEHOLDER.split(spelt)):
            if index % 2 == 1 and int(part) < len(self._unknowns):
                self._seen.add(int(part))
                parts.append(self._unknowns[int(part)])
            else:
                parts.append(part)
        return SymbolicString.of(*parts)


def _chart(release: DeclaredRelease) -> ChartReference:
    by = release.by
    if release.folder:
        return ChartReference(name=posixpath.basename(release.folder), span=by.span, folder=release.folder)
    repository, name, version = (_argument(by, key) for key in ("repository", "chart", "version"))
    if name is None or name.startswith((".", "/")):
        return ChartReference(name=posixpath.basename(name or "") or by.name, span=by.span, version=None)
    return published(repository or "", name, version, by.span)


def _argument(resource: facts.Resource, key: str) -> str | None:
    """The text of an argument. It is empty if the argument is not given, and None if it is not known."""
    value = resource.get(key)
    return facts.literal(value) if facts.alternatives(value) else ""


def _post_renderer(resource: facts.Resource) -> Span | None:
    """Where the release names a program that changes its rendering."""
    value = resource.get("postrender")
    is_set = value is not None and (not isinstance(value, Sequence) or value.items) and facts.alternatives(value)
    return resource.arguments.keys["postrender"] if is_set else None


def _word(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
