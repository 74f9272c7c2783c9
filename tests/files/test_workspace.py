import pytest

from analyzer.files.tree import WorkTree
from analyzer.files.workspace import Workspace, join
from analyzer.model.diagnostics import InputError
from analyzer.model.spans import Span

FILES = dict.fromkeys(["a.yml", "b.txt", "app/C.YML", "app/examples/d.yml", "application/e.yml"], "a: 1")


@pytest.mark.parametrize(
    ("paths", "found", "skipped"),
    [
        (["."], ["a.yml", "app/C.YML", "application/e.yml"], {"app/examples"}),
        (["app"], ["app/C.YML"], {"app/examples"}),
        (["app", "app/examples"], ["app/C.YML", "app/examples/d.yml"], set()),
        (["app/examples/d.yml"], ["app/examples/d.yml"], set()),
    ],
)
def test_candidates(repo, paths, found, skipped):
    workspace = Workspace(WorkTree(repo(FILES)), paths, passed_over=["examples"])
    assert (workspace.candidates(".yml"), workspace.skipped) == (found, skipped)


def test_excluded_files_are_no_candidates(repo):
    workspace = Workspace(WorkTree(repo(FILES)), excluded=lambda path: path.startswith("app"))
    assert workspace.candidates(".yml") == ["a.yml"]


def test_only_real_reads_are_recorded(repo):
    workspace = Workspace(WorkTree(repo(FILES)))
    assert (workspace.peek("a.yml"), workspace.peek("none"), workspace.text("b.txt")) == ("a: 1", "", "a: 1")
    assert workspace.read_files == {"b.txt"}


@pytest.mark.parametrize(("path", "cause"), [("none", "is not there"), ("app", "is a folder")])
def test_an_error_is_at_the_line_that_named_the_file(repo, path, cause):
    with pytest.raises(InputError, match=f"a.yml:3: `{path}` {cause}"):
        Workspace(WorkTree(repo(FILES))).text(path, Span("a.yml", 3))


@pytest.mark.parametrize(("path", "joined"), [("./b/", "a/b"), ("..", "."), ("../..", None), ("/etc", None)])
def test_join_stays_inside(path, joined):
    assert join("a", path) == joined
