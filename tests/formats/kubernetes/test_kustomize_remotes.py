"""Bases and components in other repositories."""

import pytest

from analyzer.catalog import Catalog
from analyzer.files.downloads import Downloads
from analyzer.files.store import Store
from analyzer.files.tree import WorkTree
from analyzer.files.workspace import Workspace
from analyzer.formats.kubernetes.deployments import read
from analyzer.formats.kubernetes.kustomize.remotes import git_folder
from analyzer.model.options import Options
from analyzer.model.remotes import FETCH_ADVICE, GitFolder
from analyzer.model.tree import plain
from tests.support.kubernetes_samples import pod

URL = "https://git.example/org/repo"


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (URL, (URL, "", ".")),
        (f"{URL}/a/b?ref=v1&timeout=90s", (URL, "v1", "a/b")),
        (f"git::{URL}//a/?version=release/1", (URL, "release/1", "a")),
        (f"{URL}/inner.git/a", (f"{URL}/inner.git", "", "a")),
        (f"{URL}/inner//a", (f"{URL}/inner", "", "a")),
        (f"{URL}/_git/inner/a", (f"{URL}/_git/inner", "", "a")),
        ("github.com/org/repo/a?ref=v1", ("https://github.com/org/repo", "v1", "a")),
        ("github.com:org/repo/a", ("https://github.com/org/repo", "", "a")),
        ("git@git.example:org/repo.git//a", ("git@git.example:org/repo.git", "", "a")),
        ("git@github.com/org/repo/a", ("git@github.com:org/repo", "", "a")),
        ("ssh://git@git.example:2222/org/repo/a", ("ssh://git@git.example:2222/org/repo", "", "a")),
        ("https://raw.githubusercontent.com/o/r/refs/tags/v1/a/b.yaml", ("https://github.com/o/r", "v1", "a/b.yaml")),
        ("https://github.com/o/r/releases/download/v1/install.yaml", None),
        ("file:///srv/repo//a", None),
    ],
)
def test_the_spellings_of_an_address(written, expected):
    assert git_folder(written) == (expected and GitFolder(*expected))


def test_advice_to_fetch_is_given_only_where_it_helps(scan):
    base, file = scan({"kustomization.yaml": f"resources:\n- {URL}//a\n- https://web.example/a/b.yaml"}).said("warning")
    assert (FETCH_ADVICE in base, FETCH_ADVICE in file) == (True, False)


def test_a_downloaded_base_and_component_are_built(repo, tmp_path):
    store = Store(tmp_path / "store")
    files = {
        "base/kustomization.yaml": "resources: [../pod.yaml]",
        "pod.yaml": pod("box"),
        "more/kustomization.yaml": "kind: Component\nimages: [{name: app, newTag: '2'}]",
    }
    with store.adding(GitFolder(URL, "v1")) as entry:
        for name, text in files.items():
            (entry.files / name).parent.mkdir(exist_ok=True)
            (entry.files / name).write_text(text)
    top = f"resources: ['{URL}//base?ref=v1']\ncomponents: ['{URL}.git/more?ref=v1']\nnamespace: lab"
    workspace = Workspace(WorkTree(repo({"kustomization.yaml": top})), downloads=Downloads(store))

    (manifests,) = read(workspace, Options(), Catalog())

    (box,) = manifests.resources
    assert (box.namespace, plain(box.tree)["spec"]["containers"][0]["image"]) == ("lab", "app:2")
    assert workspace.diagnostics.sorted() == ()
