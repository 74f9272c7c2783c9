"""Finds the targets of Makefiles and the scripts of `package.json` files that a command names."""

from __future__ import annotations

import json
import posixpath
from collections import defaultdict
from functools import cached_property

from analyzer.files.scripts import BETWEEN_WORDS, MOST_SCRIPTS, ShellScripts
from analyzer.files.workspace import Workspace, folder_of, join
from analyzer.model.diagnostics import Code
from analyzer.model.facts.ci import Task
from analyzer.model.memo import remembered
from analyzer.model.spans import Span
from analyzer.syntax import makefile

_PACKAGE = "package.json"
_FILES = ("GNUmakefile", "makefile", "Makefile", _PACKAGE)


class Tasks:
    """The tasks of the repository whose top is the folder `top`."""

    def __init__(self, workspace: Workspace, top: str, scripts: ShellScripts) -> None:
        self._workspace = workspace
        self._top = top
        self._scripts = scripts
        self._declared: dict[str, dict[str, str]] = {}
        self._found: dict[tuple[str, str, str], tuple[Task, ...]] = {}

    def named_in(self, command: str, file: str, folder: str = "") -> tuple[Task, ...]:
        """The tasks that a command in a file names when it starts in a `folder`, and those that they name in turn."""
        key = (command, file, folder)
        if key not in self._found:
            texts = [command, *(text for _, text in self._scripts.named_in(command, file))]
            self._found[key] = self._search("\n".join(texts), join(self._top, folder) or self._top)
        return self._found[key]

    def _search(self, command: str, start: str) -> tuple[Task, ...]:
        found: dict[tuple[str, str], Task] = {}
        pending = [(command, start)]
        while pending and len(found) < 4 * MOST_SCRIPTS:
            for path, name in self._named(*pending.pop(0)):
                if (path, name) not in found:
                    body = self._in_file(path)[name]
                    files = self._scripts.named_in(body, path)
                    found[path, name] = Task("npm" if path.endswith(_PACKAGE) else "make", name, body, files)
                    pending.append(("\n".join([body, *dict(files).values()]), posixpath.dirname(path)))
        return tuple(found.values())

    @remembered
    def _named(self, text: str, folder: str) -> list[tuple[str, str]]:
        """The file and name of each task that is a word of a text."""
        words = dict.fromkeys(["", *BETWEEN_WORDS.split(text)])
        paths = dict.fromkeys(path for word in words for path in self._files(word, folder))
        return [(path, word) for path in paths for word in words if word in self._in_file(path)]

    @remembered
    def _files(self, word: str, folder: str) -> list[str]:
        """The file of tasks that a word names, or those in the folder that it names, as after `cd` or `make -C`.

        The empty word names the command's own folder.
        """
        if not (named := join(folder, word.rpartition("=")[2] or ".")):
            return []
        if named.endswith((".mk", *_FILES)):
            return [named] if named in self._workspace.tree.files else []
        return self._by_folder.get(named, [])

    @cached_property
    def _by_folder(self) -> dict[str, list[str]]:
        by_folder = defaultdict(list)
        files = [path for path in self._workspace.tree.files if path.rpartition("/")[2] in _FILES]
        for path in sorted(files, key=lambda path: _FILES.index(path.rpartition("/")[2])):
            by_folder[folder_of(path)].append(path)
        return by_folder

    def _in_file(self, path: str) -> dict[str, str]:
        if path not in self._declared:
            text = self._workspace.glance(path).removeprefix("\ufeff")
            self._declared[path] = self._of_package(path, text) if path.endswith(_PACKAGE) else makefile.targets(text)
        return self._declared[path]

    def _of_package(self, path: str, text: str) -> dict[str, str]:
        """With a script `x`, npm runs `prex` and `postx` too."""
        try:
            package = json.loads(text or "{}")
        except (ValueError, RecursionError) as error:
            message = f"`{path}` is not valid JSON, so an agent that one of its scripts starts is not seen"
            self._workspace.diagnostics.blind_spot(Code.INVALID_INPUT, message, Span(path, getattr(error, "lineno", 1)))
            return {}
        scripts = package.get("scripts") if isinstance(package, dict) else None
        if not isinstance(scripts, dict):
            return {}
        return {name: "\n".join(str(scripts.get(f"{at}{name}", "")) for at in ("pre", "", "post")) for name in scripts}
