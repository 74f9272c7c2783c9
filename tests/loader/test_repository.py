import subprocess

import pytest

import analyzer
from analyzer import UsageError
from tests.support.scans import DB, project

LEAKY = project({"sandbox": {}, "db": DB})


def git_init(folder):
    subprocess.run(["git", "init", "-q", folder], check=True)


def files(*paths, **options):
    return analyzer.scan(*paths, **options).coverage.files


def test_files_are_named_from_the_top_of_the_work_tree(repo, monkeypatch):
    root = repo({"ops/app/compose.yaml": LEAKY})
    git_init(root)
    monkeypatch.chdir(root / "ops")
    assert files("app") == files(root) == ("ops/app/compose.yaml",)


def test_outside_git_the_repository_is_the_working_directory_or_else_the_path(repo, monkeypatch):
    root = repo({"app/compose.yaml": LEAKY, "elsewhere/notes": ""})
    assert files("app") == ("app/compose.yaml",)
    monkeypatch.chdir(root / "elsewhere")
    assert files("../app") == files("../app/compose.yaml") == ("compose.yaml",)


def test_a_folder_that_git_ignores_is_scanned_when_it_is_named(repo):
    git_init(repo({"build/compose.yaml": LEAKY, ".gitignore": "build/\n"}))
    assert files() == ()
    assert files("build") == ("build/compose.yaml",)


def test_an_ignored_env_file_is_listed_and_can_be_left_out(repo):
    root = repo(
        {"compose.yaml": project({"sandbox": {"env_file": "a.env"}}), "a.env": "A=1\n", ".gitignore": "*.env\n"}
    )
    git_init(root)
    subprocess.run(["git", "add", "."], check=True)
    assert analyzer.scan().coverage.ignored_read == ("a.env",)
    assert files(tracked_only=True) == ("compose.yaml",)


@pytest.mark.parametrize("options", [{"paths": "gone"}, {"compose_files": "gone"}, {"config": "gone"}])
def test_a_path_that_is_not_there_is_wrong_usage(repo, options):
    with pytest.raises(UsageError, match="`gone` cannot be opened"):
        analyzer.scan(**options)
