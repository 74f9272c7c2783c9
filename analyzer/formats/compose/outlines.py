"""What a Compose file defines and lacks when it is read alone, and which bases an overlay therefore fits."""

from __future__ import annotations

import posixpath
from collections.abc import Sequence

from msgspec import Struct

from analyzer.catalog import words
from analyzer.files.workspace import folder_of
from analyzer.formats.compose.context import ComposeContext
from analyzer.formats.compose.environment import project_environment
from analyzer.formats.compose.loading import load
from analyzer.formats.compose.merging import OVERRIDE, RESET, members, section
from analyzer.formats.compose.references import lacks_image, undefined
from analyzer.formats.compose.schema import RESOURCES
from analyzer.model.diagnostics import InputError
from analyzer.model.tree import Mapping, Tree
from analyzer.syntax.yaml_tree import YAML_12

Name = tuple[str, str]  # a section and a key in it; the section `image` stands for a service's image or build


class Outline(Struct, frozen=True):
    """A Compose file when it is read alone.

    `amends` says that it only makes sense after another file. `rank` is higher for the name of a likelier base.
    """

    path: str
    defines: frozenset[Name]
    needs: frozenset[Name]
    amends: bool
    rank: int
    included: tuple[str, ...]
    extended: tuple[str, ...]

    @property
    def is_overlay(self) -> bool:
        return self.amends or bool(self.needs)


def outline(context: ComposeContext, path: str) -> Outline:
    """Reads the file on trial: nothing is reported, and nothing counts as read."""
    workspace = context.workspace
    read_before, workspace.read_files = workspace.read_files, set()
    trial = context.fresh()
    model = load(trial, [path], project_environment(trial, folder_of(path)))
    try:
        documents = workspace.yaml(path, YAML_12)
    except InputError:
        documents = []
    workspace.read_files = read_before
    defines, needs = _defined_and_needed(model.tree)
    has_only_resources = bool(defines) and not members(model.tree, "services")
    return Outline(
        path=path,
        defines=frozenset(defines),
        needs=frozenset(needs),
        amends=any(map(_has_merge_tag, documents)) or has_only_resources or "override" in _words(path),
        rank=_rank(context, path),
        included=_with_real_paths(context, model.included),
        extended=_with_real_paths(context, model.extended),
    )


def _defined_and_needed(tree: Mapping) -> tuple[set[Name], set[Name]]:
    defines = {(kind, key) for kind in RESOURCES for key in section(tree, kind).entries}
    needs = {(reference.kind, reference.key) for reference in undefined(tree) if "${" not in reference.key}
    for name, service in members(tree, "services").items():
        (needs if lacks_image(service) else defines).add(("image", name))
    return defines, needs


def stacks(overlay: Outline, others: Sequence[Outline]) -> list[tuple[str, ...]]:
    """The lists of files that an overlay is most likely used in, each ending with it."""
    bases = [other for other in others if _may_be_base(other, overlay)]
    best = max((_fit(overlay, base) for base in bases), default=None)
    return [_completed(base, overlay, others) for base in bases if _fit(overlay, base) == best]


def _may_be_base(base: Outline, overlay: Outline) -> bool:
    if base.path == overlay.path or (base.is_overlay and not base.rank):
        return False
    return _touches(overlay, base) and not _outranks(overlay, base)


def completes(overlay: Outline, base: Outline) -> bool:
    """Whether a file supplies what a base leaves open, such as the image of one of its services."""
    return bool(base.rank > overlay.rank and base.needs & overlay.defines)


def _outranks(overlay: Outline, base: Outline) -> bool:
    if completes(base, overlay) and folder_of(overlay.path) == folder_of(base.path):
        return True
    return base.is_overlay and overlay.rank >= base.rank and folder_of(overlay.path) == folder_of(base.path)


def _touches(overlay: Outline, base: Outline) -> bool:
    if overlay.needs:
        return bool(overlay.needs & base.defines) or completes(overlay, base)
    return bool(overlay.defines & base.defines) or bool(base.rank and folder_of(base.path) == folder_of(overlay.path))


def _fit(overlay: Outline, base: Outline) -> tuple[int, ...]:
    stem = posixpath.splitext(base.path)[0]
    is_namesake = overlay.path.startswith(stem) and not overlay.path[len(stem)].isalnum()
    return (
        len(overlay.needs & base.defines),
        folder_of(base.path) == folder_of(overlay.path),
        len(_words(base.path)) * is_namesake,
        base.rank,
        len(overlay.defines & base.defines),
    )


def _completed(base: Outline, overlay: Outline, others: Sequence[Outline]) -> tuple[str, ...]:
    """The files of a base and an overlay, with the further overlays that supply what the two still lack."""
    between: list[str] = []
    defined = base.defines | overlay.defines
    needs = (base.needs | overlay.needs) - defined
    for other in others:
        if needs & other.defines and (other.is_overlay or not other.defines & base.defines):
            between.append(other.path)
            defined |= other.defines
            needs = (needs | other.needs) - defined
    return (base.path, *between, overlay.path)


def _with_real_paths(context: ComposeContext, paths: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys((*paths, *filter(None, map(context.workspace.tree.real_path, paths)))))


def _rank(context: ComposeContext, path: str) -> int:
    if posixpath.basename(path) in context.conventions.standard_names:
        return 2
    return int(not context.conventions.base_words.isdisjoint(_words(path)))


def _words(path: str) -> tuple[str, ...]:
    return words(posixpath.basename(path))


def _has_merge_tag(tree: Tree) -> bool:
    """Whether a tag is aimed at an earlier file. Those in a service that `extends` another are aimed at that."""
    if tree.tag in (RESET, OVERRIDE):
        return True
    return (
        isinstance(tree, Mapping) and "extends" not in tree.entries and any(map(_has_merge_tag, tree.entries.values()))
    )
