"""configMapGenerator and secretGenerator. Names get no hash, so that they last when the content changes."""

from __future__ import annotations

import base64
import posixpath
from collections.abc import Iterator
from typing import Protocol

from analyzer.formats.kubernetes.kustomize.items import Item, failure
from analyzer.formats.kubernetes.trees import child, entries, get, is_true, items, mapping, put, scalar, string
from analyzer.model.diagnostics import InputError
from analyzer.model.spans import Span
from analyzer.model.tree import Mapping, Scalar, Tree
from analyzer.model.values import Symbol, SymbolicString
from analyzer.syntax import limits


class FileReader(Protocol):
    def __call__(self, relative: str, at: Span, may_be_binary: bool) -> tuple[str, str | None]:
        """The path in the repository of a file that a kustomization names, and its text if it is there."""


def generate(kind: str, entry: Tree, defaults: Tree | None, source: FileReader) -> Item:
    at, name = entry.span, get(entry, "name")
    if name is None:
        raise failure("this generator has no `name`", at)
    options = (defaults, get(entry, "options"))
    metadata = _metadata(name, entry, options)
    tree = mapping({"apiVersion": scalar("v1", at), "kind": scalar(kind, at), "metadata": metadata}, at)
    if kind == "Secret":
        put(tree, "type", get(entry, "type") or scalar("Opaque", at))
    if any(is_true(layer, "immutable") for layer in options):
        put(tree, "immutable", Scalar(True, at, "true"))
    for key, pair in _pairs(entry, source):
        if kind == "Secret" and isinstance(pair.value, str):
            pair = scalar(base64.b64encode(pair.value.encode(errors="replace")).decode(), pair.span)
        put(child(tree, "data", at), key, pair)
    return Item(tree, hashed=not any(is_true(layer, "disableNameSuffixHash") for layer in options))


def _metadata(name: Tree, entry: Tree, options: tuple[Tree | None, ...]) -> Mapping:
    metadata = mapping({"name": scalar(string(name), name.span)}, entry.span)
    if namespace := get(entry, "namespace"):
        put(metadata, "namespace", scalar(string(namespace), namespace.span))
    for section in ("labels", "annotations"):
        for layer in options:
            for key, value in entries(layer, section).items():
                put(child(metadata, section, entry.span), key, scalar(string(value), value.span))
    return metadata


def absorb(resources: list[Item], new: Item, entry: Tree) -> None:
    """Add a generated object, or change the one that it is to merge with or replace."""
    behavior, wanted = string(entry, "behavior"), new.id
    old = next((item for item in resources if item.has_been(wanted)), None)
    if old is None or behavior not in ("merge", "replace"):
        resources.append(new)
        if old is not None:
            raise failure(f"there is a {wanted.kind} of this name already, and no `behavior`", entry.span)
        if behavior in ("merge", "replace"):
            raise failure(f"there is no {wanted.kind} of this name to {behavior}", entry.span)
        return
    metadata = child(old.tree, "metadata", entry.span)
    for section in ("labels", "annotations"):
        _update(metadata, get(new.tree, "metadata"), section)
    if behavior == "merge":
        _update(old.tree, new.tree, "data")
    else:
        put(new.tree, "metadata", metadata)
        old.tree = new.tree
    old.hashed = old.hashed and new.hashed


def _update(target: Mapping, source: Tree | None, section: str) -> None:
    for key, value in entries(source, section).items():
        put(child(target, section, value.span), key, value)


def _pairs(entry: Tree, source: FileReader) -> Iterator[tuple[str, Scalar]]:
    for named in (*items(entry, "envs"), *filter(None, [get(entry, "env")])):
        yield from _env_pairs(named, source)
    for literal in items(entry, "literals"):
        yield _literal_pair(literal)
    for named in items(entry, "files"):
        yield _file_pair(named, source)


def _env_pairs(named: Tree, source: FileReader) -> Iterator[tuple[str, Scalar]]:
    path, text = source(string(named), named.span, may_be_binary=False)
    if text is None:
        return
    if len(text) > limits.STRING_CHARACTERS:
        raise InputError(f"`{path}` is larger than the limit of {limits.STRING_CHARACTERS >> 20} MiB", named.span)
    for number, line in enumerate(text.split("\n"), 1):
        # Kustomize takes the rest of the line as it stands: quotes are part of the value.
        key, _, value = line.lstrip().partition("=")
        if key and not key.startswith("#"):
            yield key, scalar(value, Span(path, number).through("generated at", named.span))


def _literal_pair(literal: Tree) -> tuple[str, Scalar]:
    key, equals, value = string(literal).partition("=")
    if not key or not equals:
        raise failure("a literal must be written as KEY=VALUE", literal.span)
    is_quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "'\""
    return key, scalar(value[1:-1] if is_quoted else value, literal.span)


def _file_pair(named: Tree, source: FileReader) -> tuple[str, Scalar]:
    key, _, relative = string(named).rpartition("=")
    path, text = source(relative, named.span, may_be_binary=True)
    key = key or posixpath.basename(relative)
    if text is None:
        return key, Scalar(SymbolicString.of(Symbol(f"file:{path}", key)), named.span)
    return key, scalar(text, named.span)
