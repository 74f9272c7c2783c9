"""What the files declare, as typed facts. Each format is a package with a `FORMAT`, listed in pipeline.py."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from msgspec import Struct

from analyzer.catalog import Catalog
from analyzer.config.deployments import EntryType
from analyzer.files.tree import FileTree
from analyzer.files.workspace import Workspace
from analyzer.model.facts import Facts
from analyzer.model.options import Options


class Part(Struct, frozen=True):
    """One repository of the scan. Formats read through its workspace, in which no other repository is to be seen.

    Among several, `mount` is its name, and `tree` the repository without that name before its paths.
    """

    workspace: Workspace
    options: Options
    mount: str
    tree: FileTree


class Format(Struct, frozen=True):
    """`read` finds the format's files in each repository and gives their facts. It may use those of earlier formats.

    It raises nothing for bad input: problems go to the workspace's diagnostics, and the rest is still read.
    `entries` are what users may list for it under `deployments` in sandpath.yaml.
    """

    read: Callable[[Sequence[Part], Catalog, Facts], Iterable[object]]
    entries: tuple[EntryType, ...] = ()
