"""Finds the files that a text may read, where the text itself is not evaluated."""

from __future__ import annotations

import fnmatch
import re
from collections.abc import Iterable, Iterator

from analyzer.files.workspace import Workspace, folder_of, join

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
        """A placeholder in a path may be anything. A folder stands for its files, unless it holds the text itself."""
        tree, text = self._workspace.tree, re.sub(_COMMENT, "", text)
        for word in set(re.findall(_WORD, f"{text} {re.sub(_PLACEHOLDER, '*', text)}")):
            path = join(folder, word) if word.strip("./*") else None
            if path is None:
                continue
            if "*" in word and "." in word:
                yield from fnmatch.filter(tree.files, path)
            elif tree.is_file(path):
                yield path
            elif "/" in word and tree.is_folder(path) and not f"{folder}/".startswith(f"{path}/"):
                yield from (file for file in tree.files if file.startswith(f"{path}/"))
