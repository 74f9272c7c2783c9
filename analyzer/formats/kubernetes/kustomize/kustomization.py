"""Reads a kustomization file, and checks the types of its fields."""

from __future__ import annotations

import re
from collections.abc import Iterator

from msgspec import Struct

from analyzer.files.workspace import Workspace, folder_of, join
from analyzer.formats.kubernetes.reader import Reader
from analyzer.formats.kubernetes.trees import get, items, remove, scalars, shallow, string
from analyzer.model.diagnostics import Code, Diagnostics, suggest
from analyzer.model.spans import Span
from analyzer.model.tree import Mapping, Scalar, Sequence, Tree, describe

FILE_NAMES = ("kustomization.yaml", "kustomization.yml", "Kustomization")

_STRINGS = ("apiVersion", "kind", "namespace", "namePrefix", "nameSuffix")
_MAPPINGS = (
    *("metadata", "commonLabels", "commonAnnotations", "generatorOptions", "helmGlobals", "sortOptions", "openapi"),
)
_LISTS_OF_STRINGS = (
    *("resources", "bases", "components", "crds", "configurations", "patchesStrategicMerge"),
    *("generators", "transformers", "validators", "buildMetadata"),
)
_LISTS_OF_MAPPINGS = (
    *("patches", "patchesJson6902", "labels", "images", "imageTags", "replicas", "replacements", "vars"),
    *("configMapGenerator", "secretGenerator", "helmCharts", "helmChartInflationGenerator"),
)
_FIELDS = {name.lower(): name for name in (*_STRINGS, *_MAPPINGS, *_LISTS_OF_STRINGS, *_LISTS_OF_MAPPINGS)}
_COMMENTED_OUT = re.compile(r"^[ \t]*#[# \t]*-[ \t]+([\w./-]+)", re.MULTILINE)


class Kustomization(Struct, frozen=True):
    """A checked kustomization file. Paths in `tree` are relative to `folder`."""

    folder: str
    tree: Mapping

    @property
    def is_component(self) -> bool:
        return string(self.tree, "kind") == "Component"

    def mentions(self) -> Iterator[str]:
        """Whatever in it could be a path."""
        for value in scalars(self.tree):
            if "\n" not in value.raw and (path := join(self.folder, value.raw.rpartition("=")[2])):
                yield path

    def includes(self) -> list[str]:
        keys = ("resources", "bases", "components", "transformers", "generators")
        return [path for key in keys for entry in items(self.tree, key) if (path := join(self.folder, string(entry)))]


def file_in(folder: str, workspace: Workspace) -> str | None:
    paths = (join(folder, name) for name in FILE_NAMES)
    return next((path for path in paths if path and workspace.tree.is_file(path)), None)


def load(path: str, reader: Reader) -> Kustomization | None:
    """The kustomization in a file. None if it cannot be read, or only has the name, as Flux's objects often do."""
    document = next(iter(reader.documents(path, Span(path))), None)
    if document is None or "/" in string(document, "apiVersion").removeprefix("kustomize.config.k8s.io/"):
        return None
    if not isinstance(document, Mapping):
        reader.diagnostics.error(f"a kustomization must be a mapping, but is {describe(document)}", document.span)
        return None
    return Kustomization(folder_of(path), checked(document, reader.diagnostics))


def commented_out(path: str, workspace: Workspace) -> Iterator[str]:
    return filter(None, (join(folder_of(path), name) for name in _COMMENTED_OUT.findall(workspace.peek(path))))


def checked(document: Mapping, diagnostics: Diagnostics) -> Mapping:
    """The fields under their usual spelling (Kustomize ignores case), less those of a wrong type."""
    tree = shallow(document)
    for key, at in document.keys.items():
        remove(tree, key)
        name, value = _FIELDS.get(key.lower()), get(document, key)
        if name is None:
            hint = suggest(key, _FIELDS.values())
            diagnostics.blind_spot(
                Code.UNSUPPORTED, f"`{key}` is not a known field of a kustomization, so it is not applied.{hint}", at
            )
        elif value is not None and (kept := _of_its_type(name, value, at, diagnostics)):
            tree.entries[name], tree.keys[name] = kept, at
    return tree


def _of_its_type(name: str, value: Tree, at: Span, diagnostics: Diagnostics) -> Tree | None:
    if name not in _STRINGS and name not in _MAPPINGS:
        return _checked_list(name, value, at, diagnostics)
    wanted, noun = (Scalar, "string") if name in _STRINGS else (Mapping, "mapping")
    if isinstance(value, wanted):
        return value
    diagnostics.error(f"`{name}` must be a {noun}, but is {describe(value)}", at)
    return None


def _checked_list(name: str, value: Tree, at: Span, diagnostics: Diagnostics) -> Sequence:
    """The items of the right type. One value in the place of the list is an error, and is kept."""
    if isinstance(value, Sequence):
        given = items(value)
    else:
        diagnostics.error(f"`{name}` must be a list, but is {describe(value)}", at)
        given = [value]
    kept: list[Tree] = []
    wanted, noun = (Scalar, "string") if name in _LISTS_OF_STRINGS else (Mapping, "mapping")
    for item in given:
        # `patches` once took paths.
        if isinstance(item, wanted) or (name == "patches" and isinstance(item, Scalar)):
            kept.append(item)
        elif item is not value:
            diagnostics.error(f"each of `{name}` must be a {noun}, but this is {describe(item)}", item.span)
    return Sequence(kept, value.span)
