"""Tells a folder of tests from an environment that is called `test`."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cached_property
from typing import NamedTuple


class FolderNames(NamedTuple):
    """What the catalog says of folders. rules/catalog/folders.yaml explains each field."""

    may_be_environments: Collection[str] = ()
    environments: Collection[str] = ()
    parents: Collection[str] = ()
    deployment_endings: tuple[str, ...] = ()


class EnvironmentFolders:
    """The folders that are named like tests, and that their place and content show to be environments."""

    def __init__(self, files: Iterable[str], names: FolderNames) -> None:
        self._unsorted = files
        self._names = names
        self._verdicts: dict[str, bool] = {}

    def __contains__(self, folder: str) -> bool:
        if folder not in self._verdicts:
            self._verdicts[folder] = self._is_environment(folder)
        return self._verdicts[folder]

    def _is_environment(self, folder: str) -> bool:
        parent, _, name = folder.rpartition("/")
        if name.lower() not in self._names.may_be_environments:
            return False
        own = self._below(folder)
        is_listed = parent.rpartition("/")[2].lower() in self._names.parents
        if is_listed and self._is_mostly_deployed(own):
            return True
        peers = (
            files
            for sibling, files in self._by_subfolder(parent).items()
            if sibling != name and (is_listed or self._names_environment(sibling))
        )
        return any(self._are_alike(own, files) for files in peers)

    def _names_environment(self, name: str) -> bool:
        words = re.split(r"[-_.]", name.lower())
        return any(word in self._names.environments and word not in self._names.may_be_environments for word in words)

    def _are_alike(self, one: list[str], other: list[str]) -> bool:
        share_a_file = not self._deployed(one).isdisjoint(other)
        return share_a_file or (self._is_mostly_deployed(one) and self._is_mostly_deployed(other))

    def _is_mostly_deployed(self, files: list[str]) -> bool:
        return len(self._deployed(files)) * 2 >= len(files)

    def _deployed(self, files: list[str]) -> set[str]:
        return {path for path in files if path.lower().endswith(self._names.deployment_endings)}

    def _by_subfolder(self, folder: str) -> dict[str, list[str]]:
        found = defaultdict(list)
        for path in self._below(folder):
            subfolder, _, inner = path.partition("/")
            if inner:
                found[subfolder].append(inner)
        return found

    def _below(self, folder: str) -> list[str]:
        """The files below a folder, relative to it. The top's name is empty."""
        if not folder:
            return self._files
        # "0" is the character after "/".
        paths = self._files[bisect_left(self._files, folder + "/") : bisect_left(self._files, folder + "0")]
        return [path.removeprefix(folder + "/") for path in paths]

    @cached_property
    def _files(self) -> list[str]:
        return sorted(self._unsorted)
