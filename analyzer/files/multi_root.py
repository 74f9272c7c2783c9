"""Several repositories as one file tree, each under a name of its own."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from functools import cached_property

from analyzer.files.stdin import NoFiles
from analyzer.files.tree import FileTree, Refused, Withheld


def mounted(name: str, path: str) -> str:
    """A path of the repository that is mounted as `name`. An empty name mounts it at the top."""
    return path if not name else name if path == "." else f"{name}/{path}"


class Mounts:
    """Repositories side by side. The top belongs to none of them, so it is no folder."""

    def __init__(self, trees: Mapping[str, FileTree]) -> None:
        self._trees = trees

    @property
    def name(self) -> str:
        return "+".join(self._trees)

    @cached_property
    def files(self) -> frozenset[str]:
        return frozenset(mounted(name, path) for name, tree in self._trees.items() for path in tree.files)

    @property
    def unlisted(self) -> dict[str, str]:
        return {mounted(name, path): why for name, tree in self._trees.items() for path, why in tree.unlisted.items()}

    @property
    def withheld(self) -> dict[str, Withheld]:
        return {mounted(name, path): file for name, tree in self._trees.items() for path, file in tree.withheld.items()}

    def ignored(self, folder: str, skipped: Collection[str]) -> list[str]:
        name, tree, inner = self._split(folder)
        return [mounted(name, path) for path in tree.ignored(inner, skipped)]

    def is_file(self, path: str) -> bool:
        _, tree, inner = self._split(path)
        return tree.is_file(inner)

    def is_folder(self, path: str) -> bool:
        _, tree, inner = self._split(path)
        return tree.is_folder(inner)

    def files_in(self, folder: str) -> list[str]:
        name, tree, inner = self._split(folder)
        return [mounted(name, path) for path in tree.files_in(inner)]

    def real_path(self, path: str) -> str | None:
        name, tree, inner = self._split(path)
        real = tree.real_path(inner) if name in self._trees else None
        return real and mounted(name, real)

    def read(self, path: str, most: int) -> bytes:
        name, tree, inner = self._split(path)
        if name not in self._trees:
            raise Refused("leads outside the repository, so it is not read")
        return tree.read(inner, most)

    def _split(self, path: str) -> tuple[str, FileTree, str]:
        name, _, inner = path.partition("/")
        return name, self._trees.get(name) or NoFiles(), inner or "."
