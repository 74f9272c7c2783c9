"""Tells Compose files from the other YAML of a repository, by name and by content."""

from __future__ import annotations

import posixpath
import re
from enum import Enum, auto

from analyzer.catalog import words
from analyzer.files.workspace import folder_of, join
from analyzer.formats.compose.context import Context, beside
from analyzer.formats.compose.merging import members, section
from analyzer.formats.compose.schema import RESOURCES, SERVICE_KEYS, TOP_KEYS
from analyzer.model.diagnostics import InputError
from analyzer.model.tree import Mapping, Scalar, Sequence, Tree
from analyzer.syntax.yaml_tree import YAML_12

ENDINGS = (".yml", ".yaml")

_FIRST_CONTENT = re.compile(r"^( *+)(?!---|%)([^#\s])", re.MULTILINE)
_FLOW_KEY = re.compile(r"""["']?(services|include)["']?\s*:""")
_IMAGE_LINE = re.compile(r"""(^[ \t]++|[{,] *+)["']?(image["']? *: *[^\s{]|(build|extends)["']? *:)""", re.MULTILINE)
_TEMPLATE_LINE = re.compile(r"^[ \t]*+\{[{%]|\{\{-? *\.Values", re.MULTILINE)


class Verdict(Enum):
    OTHER = auto()
    FRAGMENT = auto()  # has only Compose's keys, but nothing that no other file has: ours if it fits a project
    COMPOSE = auto()  # meant as a Compose file, even if it is broken


def recognise(context: Context, path: str) -> Verdict:
    workspace = context.workspace
    by_name = bool(context.conventions.file_names.match(posixpath.basename(path)))
    is_expected = by_name or workspace.is_named(path)
    if context.conventions.foreign_paths.match(f"/{path}"):
        return Verdict.OTHER
    if not is_expected and _is_in_chart(context, path):
        return Verdict.OTHER
    text = workspace.peek(path)
    if not is_expected and "services" not in text and "include" not in text:
        return Verdict.OTHER
    keys = _top_keys(text)
    if not is_expected and keys.isdisjoint(("services", "include")):
        return Verdict.OTHER
    is_foreign = not keys.isdisjoint(context.conventions.foreign_keys)
    if is_foreign and not (by_name and "services" in keys):
        return Verdict.OTHER
    was_read = path in workspace.read_files
    try:
        documents = workspace.yaml(path, YAML_12)
    except InputError:
        by_content = "services" in keys and _IMAGE_LINE.search(text) and not _TEMPLATE_LINE.search(text)
        return Verdict.COMPOSE if is_expected or by_content else Verdict.OTHER
    finally:
        if not was_read:
            workspace.pass_over(path)
    if is_expected:
        return Verdict.OTHER if documents and _is_playbook(context, documents[0]) else Verdict.COMPOSE
    verdicts = [_by_content(context, path, each) for each in documents if isinstance(each, Mapping)]
    return max(verdicts, key=lambda verdict: verdict.value, default=Verdict.OTHER)


def is_sample(context: Context, path: str) -> bool:
    """An ending such as `.tpl` does not make one: what another tool renders from a template is deployed."""
    conventions = context.conventions
    stem, ending = posixpath.splitext(posixpath.basename(path))
    return ending.lower() in conventions.sample_endings or not conventions.sample_words.isdisjoint(words(stem))


def is_template(context: Context, path: str) -> bool:
    conventions = context.conventions
    return bool(conventions.template_paths.match(f"/{path}")) or path.lower().endswith(conventions.template_endings)


def defines_nothing(tree: Mapping) -> bool:
    return not any(section(tree, kind).entries for kind in (*RESOURCES, "include"))


def _is_in_chart(context: Context, path: str) -> bool:
    files = context.workspace.tree.files
    return any(beside(folder_of(path), name) in files for name in context.conventions.chart_files)


def _top_keys(text: str) -> set[str]:
    """Found without parsing, so that other YAML costs little and broken YAML can still be told."""
    first = _FIRST_CONTENT.search(text)
    if not first:
        return set()
    if first[2] == "{" and not text.startswith(("{{", "{%"), first.start(2)):
        return set(_FLOW_KEY.findall(text)) | set(re.findall(r'"(apiVersion)"', text))
    return set(re.findall(rf"""^(?:{first[1]})?["']?([\w.-]++)["']? *:""", text, re.MULTILINE))


def _is_playbook(context: Context, document: Tree) -> bool:
    keys = context.conventions.playbook_keys
    return isinstance(document, Sequence) and any(
        isinstance(item, Mapping) and not keys.isdisjoint(item.entries) and "image" not in item.entries
        for item in document.items
    )


def _by_content(context: Context, path: str, document: Mapping) -> Verdict:
    """Most keys have to be Compose's, not all: a file with a slip in it is still ours to report."""
    top = [key in TOP_KEYS for key in document.entries if not key.startswith("x-")]
    if sum(top) * 2 < len(top):
        return Verdict.OTHER
    services = members(document, "services").values()
    inner = [key in SERVICE_KEYS for service in services for key in service.entries if not key.startswith("x-")]
    if any(map(_is_runnable, services)) and sum(inner) * 3 >= len(inner) * 2:
        return Verdict.COMPOSE
    if all(top) and _includes_compose(context, path, document):
        return Verdict.COMPOSE
    return Verdict.FRAGMENT if inner and all(inner) and all(top) else Verdict.OTHER


def _is_runnable(service: Mapping) -> bool:
    return (
        isinstance(service.entries.get("image"), Scalar) or "build" in service.entries or "extends" in service.entries
    )


def _includes_compose(context: Context, path: str, document: Mapping) -> bool:
    include = document.entries.get("include")
    for item in include.items if isinstance(include, Sequence) else ():
        if isinstance(item, Mapping) and "path" in item.entries:
            return True
        if isinstance(item, Scalar) and (target := join(folder_of(path), item.raw)):
            text = context.workspace.peek(target)
            if context.conventions.file_names.match(posixpath.basename(target)):
                return True
            if (keys := _top_keys(text)) & TOP_KEYS and ("include" in keys or _IMAGE_LINE.search(text)):
                return all(key in TOP_KEYS or key.startswith("x-") for key in keys)
    return False
