"""What a checkout keeps from a scan is an error, and never an empty file."""

import errno
import os
from pathlib import Path

import pytest

import analyzer
from analyzer import UsageError
from analyzer.files import git
from tests.support.projects import LEAKY, SEALED, failing

POD = "apiVersion: v1\nkind: Pod\nmetadata: {name: web}\nspec: {containers: [{name: main, image: alpine}]}\n"
POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n"


def unavailable(*paths, **options):
    found = analyzer.scan(*paths, **options).diagnostics
    return [(str(each.level), each.span.file) for each in found if each.code == "unavailable"]


@pytest.fixture
def blobless(history, tmp_path, monkeypatch):
    def clone():
        history.git("config", "uploadpack.allowFilter", "true")
        history.git("clone", "-q", "--filter=blob:none", history.root.as_uri(), tmp_path / "clone")
        monkeypatch.chdir(tmp_path / "clone")

    return clone


@pytest.mark.parametrize("change", [{"compose.yaml": LEAKY}, {"sandpath.yaml": None}])
def test_a_base_that_a_partial_clone_lacks_stops_the_scan_and_is_not_fetched(history, blobless, change):
    history.propose({"compose.yaml": SEALED, "sandpath.yaml": "version: 1\nzones: {sandbox: [sandbox]}"}, change)
    blobless()
    history.git("config", "protocol.file.allow", "always")
    with pytest.raises(UsageError, match="git fetch --refetch --no-filter"):
        analyzer.scan(diff_base="origin/main")
    history.git("fetch", "--refetch", "--no-filter")
    assert analyzer.scan(diff_base="origin/main").comparison


def test_a_partial_clone_that_has_what_is_compared_is_scanned(history, blobless):
    history.propose({"compose.yaml": LEAKY, "notes": "a"}, {"notes": "b"})
    blobless()
    assert failing(analyzer.scan(diff_base="origin/main")) == []


def test_a_submodule_that_lacks_the_base_commit_stops_the_scan(history):
    history.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},infra")
    history.git("commit", "-q", "-m", "change")
    history.git("init", "-q", "infra")
    with pytest.raises(UsageError, match="submodule `infra`"):
        analyzer.scan(diff_base="main")


def test_a_submodule_is_listed_by_its_own_index_in_a_hook(history, monkeypatch):
    history.write({"infra/compose.yaml": LEAKY, "infra/.gitignore": "*.yaml"})
    history.git("init", "-q", "infra")
    history.git("-C", "infra", "add", "--force", ".")
    monkeypatch.setenv("GIT_INDEX_FILE", str(history.root / ".git/index"))
    assert failing(analyzer.scan()) == ["network-path"]


@pytest.mark.parametrize(
    ("path", "content", "is_missed"),
    [
        ("deploy/compose.yaml", LEAKY, True),
        ("deploy/stack.yaml", LEAKY, True),
        ("deploy/web.yaml", POD, True),
        ("deploy/main.tf", "", True),
        ("deploy/prod.tfvars", "a = 1", True),
        ("docs/mkdocs.yml", "site_name: x", False),
        ("web/package.json", "{}", False),
        ("web/main.py", "", False),
        ("examples/compose.yaml", LEAKY, False),
    ],
)
class TestWithheldFiles:
    def test_in_a_sparse_checkout(self, history, path, content, is_missed):
        history.commit({"app/compose.yaml": SEALED, path: content})
        history.git("sparse-checkout", "set", "app")
        assert unavailable() == [("error", path)] * is_missed
        assert unavailable("app") == []

    def test_when_git_refuses_the_checkout(self, history, path, content, is_missed):
        history.commit({"app/compose.yaml": SEALED, path: content})
        history.write({".gitignore": path.partition("/")[0], ".git/index": "broken"})
        assert unavailable() == [("error", path)] * is_missed
        assert unavailable("app") == []


@pytest.mark.parametrize(("path", "content"), [("app/.env", "A=1"), ("sandpath.yaml", "version: 1")])
def test_a_sparse_checkout_may_hide_a_file_that_the_scan_looks_for(history, path, content):
    history.commit({"app/compose.yaml": SEALED, path: content})
    history.git("sparse-checkout", "set", "--no-cone", "/app/compose.yaml")
    assert unavailable("app") == [("error", path)]


def test_a_sparse_checkout_may_hide_what_an_unevaluated_file_imports(history):
    main = "local p = import 'params.libsonnet';\n{apiVersion: 'v1', kind: 'Pod', metadata: {name: p.name}}"
    history.commit({"compose.yaml": SEALED, "app/main.jsonnet": main, "app/params.libsonnet": "{name: 'sandbox'}"})
    history.git("sparse-checkout", "set", "--no-cone", "/*", "!params.libsonnet")
    assert unavailable() == [("error", "app/params.libsonnet")]


def test_a_change_outside_a_sparse_checkout_does_not_pass(history):
    history.propose({"app/compose.yaml": SEALED, "deploy/compose.yaml": SEALED}, {"deploy/compose.yaml": LEAKY})
    history.git("sparse-checkout", "set", "app")
    assert failing(analyzer.scan(diff_base="main")) == ["network-path"]


def test_a_harmless_change_passes_in_a_sparse_checkout(history):
    history.propose({"app/compose.yaml": SEALED, "deploy/compose.yaml": LEAKY}, {"app/notes": "x"})
    history.git("sparse-checkout", "set", "app")
    result = analyzer.scan(diff_base="main")
    assert (failing(result), bool(result.unread())) == ([], False)


def test_without_git_ignored_files_that_are_read_anyway_are_not_missed(history, monkeypatch):
    files = {"main.tf": 'variable "a" {}', "terraform.tfvars": "a = 1", "compose.yaml": SEALED, ".env": "A=1"}
    history.write(files | {".gitignore": "*.tfvars\n.env\nsandpath.yaml", "sandpath.yaml": "version: 1"})
    monkeypatch.setenv("PATH", "")
    assert unavailable() == []
    assert unavailable(tracked_only=True) == [("error", ".")]


def denying(function, name):
    """Permissions do not bind root, who may be running the tests."""

    def deny(path, *arguments, **options):
        if str(path).endswith(name):
            raise PermissionError(errno.EACCES, "Permission denied")
        return function(path, *arguments, **options)

    return deny


@pytest.mark.parametrize("name", ["stack.yaml", "web.json", "devcontainer.json"])
def test_a_file_without_permission_is_an_error(repo, monkeypatch, name):
    repo({"compose.yaml": SEALED, name: ""})
    monkeypatch.setattr(Path, "open", denying(Path.open, name))
    assert unavailable() == [("error", name)]


def test_a_folder_that_git_cannot_open_is_an_error(history, monkeypatch):
    history.write({"compose.yaml": SEALED, "deploy/compose.yaml": LEAKY})
    monkeypatch.setattr(git, "list_files", lambda *_, **__: git.Listing(["? compose.yaml"], has_warnings=True))
    monkeypatch.setattr(os, "scandir", denying(os.scandir, "deploy"))
    assert unavailable() == [("error", "deploy")]


def test_an_lfs_pointer_does_not_pass_for_the_file_that_terraform_reads(repo):
    repo({"main.tf": 'output "policy" { value = file("policy.txt") }', "policy.txt": POINTER})
    assert unavailable() == [("warning", "policy.txt")]


@pytest.mark.parametrize(("name", "is_reported"), [("deploy", True), (".devcontainer.json", True), ("result", False)])
def test_a_link_out_of_the_repository_may_hide_deployments(repo, name, is_reported):
    (repo({"compose.yaml": SEALED}) / name).symlink_to("../elsewhere")
    spots = [each.span.file for each in analyzer.scan().diagnostics if each.code == "unread-deployment"]
    assert spots == [name] * is_reported
