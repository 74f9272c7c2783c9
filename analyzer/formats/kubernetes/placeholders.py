"""Manifests that are templates: `${X}` and `{{ x }}` become unknown values, and the file a blind spot."""

from __future__ import annotations

import re

from analyzer.catalog import Catalog
from analyzer.catalog.manifests import ManifestsTable
from analyzer.formats.kubernetes import documents
from analyzer.formats.kubernetes.kinds import Kinds
from analyzer.formats.kubernetes.objects import identity
from analyzer.formats.kubernetes.trees import items, rewritten_mapping, scalars
from analyzer.formats.kubernetes.unread import PIPE_IT, template_language
from analyzer.model.diagnostics import Code, Diagnostics
from analyzer.model.spans import Span
from analyzer.model.tree import Mapping, Scalar, Tree
from analyzer.model.values import Piece, Symbol, SymbolicString

_EXPRESSION = re.compile(r"\{\{[^{}\n]*\}\}|<%=[^%\n]*%>")
_STATEMENT = re.compile(
    r"\{%[^%]*%\}|\{#[^#]*#\}|%\{[^{}\n]*\}|<%[^=%][^%]*%>|\{\{-? *(?:if|else|end|range|with|/\*)[^{}]*\}\}"
    r"|^[ \t]*(?:\{\{[^{}\n]*\}\}|\$\{[^{}\n]*\})[ \t]*$",
    re.MULTILINE,
)
_VARIABLE = r"(?<!\$)\$\{([A-Za-z_][\w.]*)(?:[:=-][^{}]*)?\}|(?<![^/:-])\$([A-Z][A-Z0-9_]{2,})\b"
_VARIABLES = re.compile(_VARIABLE)
_VARIABLES_AND_EXPRESSIONS = re.compile(_VARIABLE + r"|\{\{[- ]*\.?([A-Za-z_][\w.]*)[^{}]*\}\}")
_OUTERMOST_STATEMENT = re.compile(r"^(\{[{%#]|<%)", re.MULTILINE)  # with no indentation, it is part of no string
_TEMPLATE_SYNTAX = re.compile(r"\{\{|\{%|%\{|<%|\$\{")


def may_have_any(text: str) -> bool:
    return _TEMPLATE_SYNTAX.search(text) is not None or re.search(r"\$[A-Z]", text) is not None


def salvage(broken: documents.Broken, path: str, diagnostics: Diagnostics) -> list[Tree] | None:
    """What can be read of a document that is broken for being a template. None if it is just broken."""
    if not _TEMPLATE_SYNTAX.search(broken.text):
        return None
    bare, statements = _STATEMENT.subn(lambda match: "\n" * match[0].count("\n"), broken.text)
    parsed = documents.parse(_EXPRESSION.sub(_as_variable, bare), path)
    at = broken.error.span
    line = "".join(broken.text.split("\n")[at.line - 1 : at.line])
    if parsed.broken and not _TEMPLATE_SYNTAX.search(line) and not _OUTERMOST_STATEMENT.search(broken.text):
        return None
    # Which branch of a condition is taken cannot be told, and a policy in one must not count.
    found = [] if statements else parsed.documents
    outcome = "its values are taken as unknown" if found else "it is not scanned"
    language = template_language(broken.text, path)
    diagnostics.blind_spot(
        Code.UNREAD_TEMPLATE, f"this manifest is {language}, so {outcome}; render it and {PIPE_IT}", at
    )
    return found


def _as_variable(match: re.Match[str]) -> str:
    name = re.search(r"[A-Za-z_][\w.]*", match[0])
    return f"${{{name[0] if name else 'value'}}}"


class Placeholders:
    def __init__(self, catalog: Catalog) -> None:
        table = catalog.read(ManifestsTable)
        self._kinds = catalog.view(Kinds)
        self._free_text = table.free_text
        self._own_templates = table.own_templates

    def as_symbols(self, tree: Mapping, places: list[Span]) -> Mapping:
        """The object with placeholders as symbols. `places` gains those that do more than hand a value on."""
        group, kind, _, _ = identity(tree)
        if self._own_templates.match(group) and kind not in self._kinds.running | self._kinds.restricting:
            return tree
        handed = set(_handed_over(tree))
        if kind == "Secret":
            handed.update(
                leaf for key in ("data", "stringData") if key in tree.entries for leaf in scalars(tree.entries[key])
            )

        def change(old: Scalar) -> Tree:
            if not isinstance(old.value, str) or "\n" in old.value.rstrip():
                return old
            text = _text(old.value, _VARIABLES if old in handed else _VARIABLES_AND_EXPRESSIONS)
            if text.literal is not None:
                return old
            if old not in handed:
                places.append(old.span)
            return Scalar(text, old.span, old.raw)

        return rewritten_mapping(tree, change, self._free_text | ({"data"} if kind == "ConfigMap" else set()))


def _handed_over(tree: Tree) -> list[Scalar]:
    """Environment variables and annotations, in which `{{ x }}` is for whatever reads them."""
    if not isinstance(tree, Mapping):
        return [leaf for item in items(tree) for leaf in _handed_over(item)]
    found = [leaf for key in ("env", "annotations") if key in tree.entries for leaf in scalars(tree.entries[key])]
    return found + [leaf for value in tree.entries.values() for leaf in _handed_over(value)]


def _text(value: str, pattern: re.Pattern[str]) -> SymbolicString:
    pieces: list[Piece] = []
    end = 0
    for match in pattern.finditer(value):
        name = next(filter(None, match.groups()))
        pieces += [value[end : match.start()], Symbol(f"template:{name}", name)]
        end = match.end()
    return SymbolicString.of(*pieces, value[end:])
