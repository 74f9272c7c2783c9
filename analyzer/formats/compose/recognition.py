"""Tells Compose files from the other YAML of a repository, by name and by content."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable
from enum import Enum, auto

from analyzer.catalog import words
from analyzer.files.workspace import folder_of, join
from analyzer.formats.compose.context import ComposeContext, beside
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
# A statement on a line of its own, or an expression where a key or a value starts.
_DIRECTIVE = re.compile(r"^[ \t]*+(\{%|\{#|<%|\{\{|\$\{\w+\}$|(- +|[\w.-]++: +)(\{\{|\{%))", re.MULTILINE)
_SCAFFOLD_VALUE = re.compile(r"^[^#\n]*?(?<!\$)\$\{\{ *+[\w.]+[^{}\n]*+\}\}", re.MULTILINE)


class Recognition(Enum):
    OTHER = auto()
    FRAGMENT = auto()  # has only Compose's keys, but nothing that no other file has: ours if it fits a project
    COMPOSE = auto()  # meant as a Compose file, even if it is broken


def recognise(context: ComposeContext, path: str) -> Recognition:
    if context.conventions.foreign_paths.match(f"/{path}"):
        return Recognition.OTHER
    has_compose_name = bool(context.conventions.file_names.match(posixpath.basename(path)))
    if has_compose_name or context.workspace.is_named(path):
        return _recognise_expected(context, path, has_compose_name)
    return Recognition.OTHER if _is_in_chart(context, path) else _recognise_unexpected(context, path)


def _recognise_expected(context: ComposeContext, path: str, has_compose_name: bool) -> Recognition:
    """The verdict on a file that its name or the user offers as a Compose file: it is one, unless it is another's."""
    keys = _top_keys(context.workspace.peek(path))
    is_foreign = not keys.isdisjoint(context.conventions.foreign_keys)
    if is_foreign and not (has_compose_name and "services" in keys):
        return Recognition.OTHER
    documents = _parse_on_trial(context, path)
    return Recognition.OTHER if documents and _is_playbook(context, documents[0]) else Recognition.COMPOSE


def _recognise_unexpected(context: ComposeContext, path: str) -> Recognition:
    """The verdict on any other YAML file, which its content alone decides."""
    text = context.workspace.peek(path)
    if "services" not in text and "include" not in text:
        return Recognition.OTHER
    keys = _top_keys(text)
    if keys.isdisjoint(("services", "include")) or not keys.isdisjoint(context.conventions.foreign_keys):
        return Recognition.OTHER
    documents = _parse_on_trial(context, path)
    if documents is None:
        return Recognition.COMPOSE if _is_broken_compose(text, keys) else Recognition.OTHER
    verdicts = [_by_content(context, path, document) for document in documents if isinstance(document, Mapping)]
    return max(verdicts, key=lambda verdict: verdict.value, default=Recognition.OTHER)


def _is_broken_compose(text: str, keys: set[str]) -> bool:
    return "services" in keys and bool(_IMAGE_LINE.search(text)) and not _TEMPLATE_LINE.search(text)


def _parse_on_trial(context: ComposeContext, path: str) -> list[Tree] | None:
    """The documents of a file, or None if it is broken. It does not count as read."""
    workspace = context.workspace
    was_read = path in workspace.read_files
    try:
        return workspace.yaml(path, YAML_12)
    except InputError:
        return None
    finally:
        if not was_read:
            workspace.pass_over(path)


def is_sample(context: ComposeContext, path: str) -> bool:
    """Whether a file is only an example. A template is not: what another tool renders from it is deployed."""
    conventions = context.conventions
    stem, ending = posixpath.splitext(posixpath.basename(path))
    return ending.lower() in conventions.sample_endings or not conventions.sample_words.isdisjoint(words(stem))


def is_copy_of_sample(context: ComposeContext, path: str, sample: str) -> bool:
    """Whether a file has the name of an example, less the word that marks that as one."""
    unmarked = {"yml", "yaml", "docker", *context.conventions.sample_words}
    return set(words(posixpath.basename(path))) - unmarked == set(words(posixpath.basename(sample))) - unmarked


def is_template(context: ComposeContext, path: str) -> bool:
    """Whether another tool fills a file in, by its name or place, or by a directive that keeps it from being read."""
    conventions, text = context.conventions, context.workspace.peek(path)
    if conventions.template_paths.match(f"/{path}") or path.lower().endswith(conventions.template_endings):
        return True
    return bool(_SCAFFOLD_VALUE.search(text) or (_DIRECTIVE.search(text) and _parse_on_trial(context, path) is None))


def is_tentative(context: ComposeContext, path: str) -> bool:
    """Whether a file was never meant to run as it stands."""
    is_model = is_sample(context, path) or is_template(context, path)
    return is_model and not context.workspace.is_named(path)


def defines_nothing(tree: Mapping) -> bool:
    return not any(section(tree, kind).entries for kind in (*RESOURCES, "include"))


def _is_in_chart(context: ComposeContext, path: str) -> bool:
    files = context.workspace.tree.files
    return any(beside(folder_of(path), name) in files for name in context.conventions.chart_files)


def _top_keys(text: str) -> set[str]:
    """The top-level keys, found without parsing, so that other YAML costs little and broken YAML can be told."""
    first = _FIRST_CONTENT.search(text)
    if not first:
        return set()
    if first[2] == "{" and not text.startswith(("{{", "{%"), first.start(2)):
        return set(_FLOW_KEY.findall(text)) | set(re.findall(r'"(apiVersion)"', text))
    return set(re.findall(rf"""^(?:{first[1]})?["']?([\w.-]++)["']? *:""", text, re.MULTILINE))


def _is_playbook(context: ComposeContext, document: Tree) -> bool:
    keys = context.conventions.playbook_keys
    return isinstance(document, Sequence) and any(
        isinstance(item, Mapping) and not keys.isdisjoint(item.entries) and "image" not in item.entries
        for item in document.items
    )


def _by_content(context: ComposeContext, path: str, document: Mapping) -> Recognition:
    """The verdict on one document. Most keys have to be Compose's, not all: a file with a slip is ours to report."""
    top = _are_known([document], TOP_KEYS)
    if sum(top) * 2 < len(top):
        return Recognition.OTHER
    services = members(document, "services").values()
    inner = _are_known(services, SERVICE_KEYS)
    if any(map(_is_runnable, services)) and sum(inner) * 3 >= len(inner) * 2:
        return Recognition.COMPOSE
    if all(top) and _includes_compose(context, path, document):
        return Recognition.COMPOSE
    return Recognition.FRAGMENT if inner and all(inner) and all(top) else Recognition.OTHER


def _are_known(mappings: Iterable[Mapping], known: frozenset[str]) -> list[bool]:
    """For each key that is no extension, whether Compose has it."""
    return [key in known for mapping in mappings for key in mapping.entries if not key.startswith("x-")]


def _is_runnable(service: Mapping) -> bool:
    return (
        isinstance(service.entries.get("image"), Scalar) or "build" in service.entries or "extends" in service.entries
    )


def _includes_compose(context: ComposeContext, path: str, document: Mapping) -> bool:
    """Whether its `include` is Compose's. The first item that tells decides."""
    include = document.entries.get("include")
    if not isinstance(include, Sequence):
        return False
    for item in include.items:
        if isinstance(item, Mapping) and "path" in item.entries:
            return True
        target = join(folder_of(path), item.raw) if isinstance(item, Scalar) else None
        if target and (is_compose := _is_included_compose(context, target)) is not None:
            return is_compose
    return False


def _is_included_compose(context: ComposeContext, path: str) -> bool | None:
    """None where the file shows neither."""
    text = context.workspace.peek(path)
    if context.conventions.file_names.match(posixpath.basename(path)):
        return True
    if (keys := _top_keys(text)) & TOP_KEYS and ("include" in keys or _IMAGE_LINE.search(text)):
        return all(key in TOP_KEYS or key.startswith("x-") for key in keys)
    return None
