import os
import shutil
import subprocess
from contextlib import suppress
from itertools import product

import pytest

from analyzer.files.tree import Refused, WorkTree

needs_git = pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
FILES = {
    ".gitignore": "*.env\nbuild/\n!keep.env\n",
    "a.env": "",
    "keep.env": "",
    "build/x": "",
    "sub/.gitignore": "/local\n!b.env",
    "sub/local": "",
    "sub/b.env": "",
    "sub/deep/local": "",
    "é b.yml": "",
}
LISTED = {".gitignore", "keep.env", "sub/.gitignore", "sub/b.env", "sub/deep/local", "é b.yml"}


def git(root, *arguments):
    subprocess.run(["git", *arguments], cwd=root, check=True, capture_output=True)


def test_ignore_files_are_honoured_without_git(repo):
    assert WorkTree(repo(FILES)).files == LISTED


@needs_git
def test_git_lists_the_same_and_whatever_is_tracked(repo):
    root = repo(FILES | {"gone": "", "inner/c.yml": ""})
    git(root, "init")
    git(root / "inner", "init")
    git(root, "add", "--force", "a.env", "gone")
    (root / "gone").unlink()
    assert WorkTree(root).files == LISTED | {"a.env", "inner/c.yml"}
    tracked = WorkTree(root, tracked_only=True)
    assert (tracked.files, tracked.is_file("keep.env")) == ({"a.env"}, False)


@needs_git
def test_a_repository_is_walked_when_git_is_missing(repo, monkeypatch):
    root = repo(FILES)
    git(root, "init")
    monkeypatch.setenv("PATH", "")
    assert WorkTree(root).files == LISTED


@needs_git
def test_the_repository_cannot_have_git_run_a_program(repo):
    root = repo({"a": ""})
    git(root, "init")
    git(root, "add", "a")
    git(root, "config", "core.fsmonitor", "touch ran")
    assert WorkTree(root).files == {"a"}
    assert not (root / "ran").exists()


def test_links_are_followed_inside_the_repository(repo):
    root = repo({"real/a": "text"})
    (root / "link").symlink_to("real")
    tree = WorkTree(root)
    assert (tree.real_path("link/a"), tree.read("link/a", 2), tree.is_folder("link")) == ("real/a", b"te", True)


@pytest.mark.parametrize("path", ["out", "up/secret", "loop", "past-loop", "pipe", ".git/config", "a\0", "\ud800"])
def test_refused(repo, path):
    root = repo({"../secret": "x", ".git/config": "x"})
    for name, target in {"out": "../secret", "up": "..", "loop": "loop", "past-loop": "loop/../out"}.items():
        (root / name).symlink_to(target)
    os.mkfifo(root / "pipe")
    with pytest.raises(Refused):
        WorkTree(root).read(path, 10)


def test_no_spelling_of_a_path_leads_out_through_a_link(tmp_path):
    root = tmp_path.resolve() / "root"
    (root / "in").mkdir(parents=True)
    (tmp_path / "file").write_text("outside")
    (root / "in" / "file").write_text("inside")
    for name, target in {"out": "..", "in/out": "../..", "in/up": "..", "loop": "loop", "file": "../file"}.items():
        (root / name).symlink_to(target)
    names = ["in", "out", "up", "loop", "file", "gone", "root", "..", ".", ""]
    tree, read = WorkTree(root), set()
    for path in ("/".join(parts) for size in (1, 2, 3, 4) for parts in product(names, repeat=size)):
        if (real := tree.real_path(path)) is not None:
            assert os.path.realpath(root / real) == str(root / real), path
            with suppress(Refused):
                read.add(tree.read(path, 10))
    assert read == {b"inside"}
