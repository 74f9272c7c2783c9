"""Finds the files that a text may read, where the text itself is not evaluated."""

from __future__ import annotations

import fnmatch
import posixpath
import re
from collections.abc import Iterable, Iterator

from analyzer.files.workspace import Workspace, folder_of, join
from analyzer.model.memo import remembered

_COMMENT = r"(?<!\S)#.*"
_PLACEHOLDER = r"\{\{.*?\}\}"
_WORD = r"[\w.*/@+-]+"


class Inputs:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._named_in: dict[str, set[str]] = {}

    def of_file(self, path: str) -> list[str]:
        return [file for file in self._with_their_inputs([path]) if file != path]

    def of_text(self, text: str, folder: str) -> list[str]:
        """The files that a text names, and those that they name in turn."""
        return self._with_their_inputs(self._named(text, folder))

    def _with_their_inputs(self, files: Iterable[str]) -> list[str]:
        found = set(files)
        pending = list(found)
        while pending:
            file = pending.pop()
            if file not in self._named_in:
                self._named_in[file] = set(self._named(self._workspace.peek(file), folder_of(file)))
            pending += self._named_in[file] - found
            found |= self._named_in[file]
        return sorted(found)

    def _named(self, text: str, folder: str) -> Iterator[str]:
        """The files that a text names. A placeholder in a path may be anything."""
        text = re.sub(_COMMENT, "", text)
        chunks = " ".join({*text.split(), *re.sub(_PLACEHOLDER, "*", text).split()})
        for word in set(re.findall(_WORD, chunks)):
            if "/" in word or "*" in word or word.lower() in self._names_in(folder):
                yield from self._files_at(word, folder)

    @remembered
    def _names_in(self, folder: str) -> set[str]:
        """The files of a folder, with those that the checkout withholds: looking for one is what reports it."""
        tree = self._workspace.tree
        withheld = (path for path in tree.withheld if folder_of(path) == folder)
        return {posixpath.basename(path).lower() for path in (*tree.files_in(folder), *withheld)}

    @remembered
    def _files_at(self, word: str, folder: str) -> list[str]:
        """The files that one word means. A folder stands for its files, unless it holds the text itself."""
        tree, path = self._workspace.tree, join(folder, word)
        if not path or not word.strip("./*"):
            return []
        if "*" in word and "." in word:
            return fnmatch.filter(tree.files, path)
        if tree.is_file(path):
            return [path]
        if "/" in word and tree.is_folder(path) and not f"{folder}/".startswith(f"{path}/"):
            return [file for file in tree.files if file.startswith(f"{path}/")]
        return []
