"""Asks git which commits a change is compared with, and what this checkout lacks of them."""

from __future__ import annotations

import os
import re
from pathlib import Path

from analyzer.files import git
from analyzer.model.diagnostics import UsageError

_FULL_CHECKOUT = "check out with `fetch-depth: 0` on GitHub or `GIT_DEPTH: 0` on GitLab"
_UNREADABLE = "git is not installed or cannot read this repository, so there is no history; `git status` says why"


def merge_base(root: Path, ref: str) -> str:
    """The commit at which HEAD's history parted from that of `ref`."""
    commit = _commit(root, ref)
    is_shallow = git.run(root, "rev-parse", "--is-shallow-repository") == b"true\n"
    if git.run(root, "rev-parse", "--git-dir") is None:
        raise UsageError(_UNREADABLE)
    if commit is None:
        raise UsageError(_why_unknown(root, ref, is_shallow))
    if base := git.run(root, "merge-base", "HEAD", commit):
        return base.decode().strip()
    if is_shallow:
        raise UsageError(
            f"this clone is too shallow to hold the merge base with `{ref}`. Run `git fetch --unshallow`, "
            f"or {_FULL_CHECKOUT}"
        )
    raise UsageError(f"HEAD and `{ref}` have no commit in common; name the branch that this one is to be merged into")


def _why_unknown(root: Path, ref: str, is_shallow: bool) -> str:
    """The message for a `ref` that names no commit here, with the command that would fetch it."""
    fetch = "git fetch --unshallow" if is_shallow else "git fetch"
    if re.fullmatch("[0-9a-f]{40,64}", ref):
        return f"commit {ref[:12]} is not in this clone. Run `{fetch} origin {ref}`, or {_FULL_CHECKOUT}"
    if is_shallow and re.search("[~^]", ref):
        return f"this clone is too shallow to hold `{ref}`. Run `{fetch}`, or {_FULL_CHECKOUT}"
    if ref.startswith("-") or git.run(root, "check-ref-format", "--allow-onelevel", ref) is None:
        return f"`{ref}` is no commit here; `git log` lists those that are"
    remote, _, branch = ref.partition("/")
    if not branch or os.fsencode(remote) not in (b"origin", *(git.run(root, "remote") or b"").split()):
        remote, branch = "origin", ref
    fetch += f" {remote} {branch}:refs/remotes/{remote}/{branch}"
    return f"git does not know `{ref}` here. Run `{fetch}`, and compare with `{remote}/{branch}`"


def parents(root: Path) -> list[str]:
    """What the next commit will have as its parents: none for the first, and several for a merge."""
    where = git.run(root, "rev-parse", "--git-path", "MERGE_HEAD")
    if where is None:
        raise UsageError(_UNREADABLE)
    merging = root / os.fsdecode(where.rstrip(b"\n"))
    names = ["HEAD", *(merging.read_text().split() if merging.is_file() else ())]
    # While a merge that needs no help is being committed, only the environment names what is merged.
    names += sorted(name.removeprefix("GITHEAD_") for name in os.environ if name.startswith("GITHEAD_"))
    return list(dict.fromkeys(filter(None, (_commit(root, name) for name in names))))


def left_out(root: Path) -> set[str]:
    """The files that a sparse checkout does not put on disk. They are not deleted."""
    listing = git.list_files(root, "-t")
    if listing is None:
        raise UsageError(_UNREADABLE)
    skipped = (tagged[2:] for tagged in listing.names if tagged.startswith("S "))
    return {path for path in skipped if not os.path.lexists(root / path)}


def is_partial(root: Path) -> bool:
    return git.run(root, "config", "--get-regexp", r"^(remote\..*\.promisor|extensions\.partialclone)$") is not None


def is_ignored(root: Path, path: str) -> bool:
    return path != "." and git.run(root, "check-ignore", "--quiet", "--", f"./{path}") is not None


def absent_submodules(root: Path, commit: str) -> list[str]:
    """The submodules that the index has at another commit than `commit` does, and whose files are not here."""
    listing = git.run(root, "diff-index", "--cached", "-z", "--ignore-submodules=none", commit)
    if listing is None:
        raise UsageError(_UNREADABLE)
    fields = listing.split(b"\0")
    changes = zip(fields[::2], map(os.fsdecode, fields[1::2]), strict=False)
    moved = (path for details, path in changes if details.split()[1].decode() == git.SUBMODULE_MODE)
    return [path for path in moved if not os.path.lexists(root / path / ".git")]


def _commit(root: Path, name: str) -> str | None:
    found = git.run(root, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")
    return found.decode().strip() if found else None
