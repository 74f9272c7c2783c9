"""The configuration files that ConfigMaps and Secrets hold, as plain data."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from analyzer.catalog.secrets import decoded
from analyzer.model.diagnostics import InputError
from analyzer.model.spans import Span
from analyzer.model.tree import Mapping, Scalar, plain
from analyzer.platforms.kubernetes.fields import Field
from analyzer.syntax import yaml_tree

_DEEPEST = 10
_DIRECTIVE_LINE = re.compile(r"^[ \t]*\{[{%][^{}\n]*[%}]\}[ \t]*$", re.MULTILINE)
_PLACEHOLDER = re.compile(r"\{\{[^{}\n]*\}\}")


class Section(NamedTuple):
    """A mapping in a file. `key` is the nearest key above it, and `parents` are the mappings around it."""

    key: str
    values: dict[str, object]
    parents: tuple[dict[str, object], ...]


def texts(holder: Field) -> Iterator[tuple[str, str, Span]]:
    """The key, text and line of each entry of a ConfigMap or Secret."""
    for part in ("data", "stringData"):
        tree = holder[part].tree
        is_encoded = holder.resource.kind == "Secret" and part == "data"
        for key, value in tree.entries.items() if isinstance(tree, Mapping) else ():
            text = str(value.value) if isinstance(value, Scalar) and value.value is not None else ""
            yield key, next(iter(decoded(text)), "") if is_encoded else text, value.span


def sections(name: str, text: str) -> Iterator[Section]:
    """Every mapping in a file of YAML, JSON or TOML. A file of another format has none."""
    documents: list[object] = []
    with suppress(InputError, tomllib.TOMLDecodeError, RecursionError):
        documents = [tomllib.loads(text)] if name.endswith(".toml") else _yaml(text)
    return _within(documents, name, ())


def _yaml(text: str) -> list[object]:
    """The documents of a text, in which a launcher may still have placeholders to fill."""
    filled = _PLACEHOLDER.sub("placeholder", _DIRECTIVE_LINE.sub("", text))
    return [plain(document) for document in yaml_tree.parse(filled, "", yaml_tree.KUBECTL)]


def _within(data: object, key: str, parents: tuple[dict[str, object], ...]) -> Iterator[Section]:
    if isinstance(data, list):
        for item in data:
            yield from _within(item, key, parents)
    elif isinstance(data, dict) and len(parents) < _DEEPEST:
        yield Section(key, data, parents)
        for name, value in data.items():
            yield from _within(value, name, (*parents, data))


def mapping_at(data: object, *path: str) -> dict[str, object]:
    """The mapping below these keys, or an empty one."""
    for key in path:
        data = data.get(key) if isinstance(data, dict) else None
    return data if isinstance(data, dict) else {}
