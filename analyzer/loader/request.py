"""What a caller asks to have read."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence

from msgspec import Struct

from analyzer.config.settings import Settings
from analyzer.files.tree import FileTree, WorkTree

PathLike = str | os.PathLike[str]
View = Callable[[WorkTree], FileTree]


class Request(Struct, frozen=True):
    """What to read. Paths are as the user gave them, relative to the working directory; `-` is standard input.

    A `view` stands another state of the repository, such as a commit, in for its work tree, and `settings` replace its
    own. A `lenient` request is one that the user cannot mend: its configuration and selectors stop nothing.
    """

    paths: Sequence[PathLike]
    config: PathLike | None = None
    compose_files: Sequence[PathLike] = ()
    var_files: Sequence[PathLike] = ()
    namespace: str = "default"
    tracked_only: bool = False
    no_cache: bool = False
    view: View | None = None
    settings: Settings | None = None
    lenient: bool = False

    @property
    def reads_standard_input(self) -> bool:
        return "-" in map(str, self.paths)

    def viewed(self, local: WorkTree) -> FileTree:
        """The state of a repository that is asked for."""
        return self.view(local) if self.view else local
