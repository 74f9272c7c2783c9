"""Opens baseline files."""

from __future__ import annotations

from pathlib import Path

from analyzer.files.tree import FileTree, Refused, as_text, read_given
from analyzer.loader.request import PathLike
from analyzer.model.diagnostics import UsageError
from analyzer.policy.baseline import Baseline

_MOST_BYTES = 64 << 20


def load(file: PathLike) -> Baseline:
    try:
        return Baseline.from_json(as_text(read_given(Path(file), _MOST_BYTES)), str(file))
    except Refused as refusal:
        raise UsageError(f"the baseline `{file}` {refusal}") from None


def load_from(file: PathLike, root: Path, tree: FileTree, is_base: bool) -> Baseline:
    """The baseline as one side of a change has it. One that lies outside the repository is the same on both."""
    path = Path(file).parent.resolve() / Path(file).name
    if not path.is_relative_to(root):
        return load(file)
    name = path.relative_to(root).as_posix()
    try:
        return Baseline.from_json(as_text(tree.read(name, _MOST_BYTES)), name)
    except (Refused, UsageError) as error:
        if is_base:
            return Baseline(name)
        raise UsageError(f"the baseline `{file}` {error}" if isinstance(error, Refused) else str(error)) from None
