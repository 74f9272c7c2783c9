"""The documents of a manifest file. A broken document does not take the others with it."""

from __future__ import annotations

import json
import re

from msgspec import Struct, field

from analyzer.formats.kubernetes.trees import moved, string
from analyzer.model.diagnostics import InputError, LimitError
from analyzer.model.spans import Span
from analyzer.model.tree import Tree
from analyzer.syntax import yaml_tree

ENDINGS = (".yaml", ".yml", ".json")

_TOP_KEY = re.compile(r"""^["']?(apiVersion|kind|metadata)["']?[ \t]*:""", re.MULTILINE)
_FIRST_KEY = re.compile(r"""(?:\s|#.*+|[-\[{])*+["']?(apiVersion|kind)["']?[ \t]*:""")
# Not a schema's property, nor the date or expression that Azure's templates have there.
_JSON_VERSION = re.compile(r'"apiVersion"\s*:\s*+(?!\{|"[0-9\[])')
_DOCUMENT_START = re.compile(r"^(?=---(?:\s|$))", re.MULTILINE)
_SCHEMA = re.compile(r"^( +)openAPIV3Schema:\n(?:\1 .*\n|\n)*+", re.MULTILINE)
_JSON_START = re.compile(r'\s*(\[\s*)?\{\s*"')
_JSON_LINE = re.compile(r'^\{\s*"(apiVersion|kind)"', re.MULTILINE)  # after something that is not JSON
_JSON_STRING = re.compile(r'("(?:[^"\\\n]|\\.)*+"?)(\s*+:)?')
_NOT_FOR_YAML = re.compile(r"\\u[dD][89a-fA-F]|[\x7f-\x9f\u2028\u2029\ufffe\uffff]")
_MOST_ERRORS = 20


class Broken(Struct, frozen=True):
    """A document that did not parse. `text` is padded so that its lines keep their numbers."""

    text: str
    error: InputError


class Parsed(Struct):
    documents: list[Tree] = field(default_factory=list)
    broken: list[Broken] = field(default_factory=list)


def looks_like_manifest(text: str) -> bool:
    """A cheap test that also holds for a manifest that is broken, or is a template."""
    has_version, has_kind = "apiVersion" in text, "kind" in text
    if has_version + has_kind + ("metadata" in text) < 2:
        return False
    if _JSON_START.match(text):
        return _JSON_VERSION.search(text) is not None or _FIRST_KEY.match(text) is not None
    if len(set(_TOP_KEY.findall(text))) > 1:
        return True
    return has_version and has_kind and bool(_FIRST_KEY.match(text) or _JSON_LINE.search(text))


def parse(text: str, file: str) -> Parsed:
    parsed = Parsed()
    if _JSON_START.match(text):
        text = _json_as_yaml(text)
    if "openAPIV3Schema:" in text:
        # Schemas are most of the bytes of an operator's bundle, and say nothing about access.
        short = _SCHEMA.sub(lambda match: f"{match[1]}openAPIV3Schema: {{}}" + "\n" * match[0].count("\n"), text)
        _parse_parts(_DOCUMENT_START.split(short), 0, file, parsed)
        if not parsed.broken:
            return parsed
        parsed = Parsed()
    _parse_parts(_DOCUMENT_START.split(text), 0, file, parsed)
    return parsed


def _parse_parts(parts: list[str], lines_before: int, file: str, parsed: Parsed) -> None:
    """Halve the text until each broken document stands alone."""
    text = "\n" * lines_before + "".join(parts)
    try:
        parsed.documents += yaml_tree.parse(text, file, yaml_tree.KUBECTL)
    except InputError as error:
        # A limit holds for the file, so that it cannot be had once for each document.
        if len(parts) == 1 or len(parsed.broken) >= _MOST_ERRORS or isinstance(error, LimitError):
            parsed.broken.append(Broken(text, error))
            return
        first, second = parts[: len(parts) // 2], parts[len(parts) // 2 :]
        _parse_parts(first, lines_before, file, parsed)
        _parse_parts(second, lines_before + sum(part.count("\n") for part in first), file, parsed)


def _json_as_yaml(text: str) -> str:
    """JSON is YAML, but for tabs, surrogate pairs, a few characters and values that follow each other."""
    text = _JSON_STRING.sub(_yaml_string, text).replace("\t", " ")
    return re.sub(r"^\}\n\{", "}\n--- {", text, flags=re.MULTILINE)


def _yaml_string(match: re.Match[str]) -> str:
    quoted, colon = match[1], match[2] or ""
    if _NOT_FOR_YAML.search(quoted):
        try:
            value = json.loads(quoted).encode(errors="replace").decode()
        except ValueError:
            return match[0]  # the parser will say what is wrong
        quoted = _NOT_FOR_YAML.sub(_escaped, json.dumps(value, ensure_ascii=False))
    return quoted + colon[-1:] + colon[:-1] + " " * bool(colon[:-1])


def _escaped(match: re.Match[str]) -> str:
    return f"\\u{ord(match[0]):04x}" if len(match[0]) == 1 else match[0]


def embedded(holder: Tree) -> list[Tree]:
    """The documents in a string, such as an inline patch, placed in the file that holds it. Raises `InputError`."""
    text, at = string(holder), holder.span
    is_block = at.end_line - at.line > text.rstrip("\n").count("\n")

    def place(span: Span) -> Span:
        return Span(at.file, at.line + span.line, chain=at.chain) if is_block else at

    try:
        found = yaml_tree.parse(_json_as_yaml(text) if _JSON_START.match(text) else text, at.file, yaml_tree.KUBECTL)
    except InputError as error:
        raise InputError(error.message, place(error.span)) from None
    return [moved(document, place) for document in found]
