"""Copies of this project, and git repositories, for the tests that install it or commit."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[2]
DEMO = PROJECT / "fixtures" / "demo"
PRE_COMMIT = (sys.executable, "-m", "pre_commit")

# Git's variables are set when the tests themselves run from a hook, and would point it at the wrong repository.
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith(("GIT_", "PYTHONPATH"))} | {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
}


def run(*command, cwd, expect=0, **variables):
    done = subprocess.run(command, cwd=cwd, env=ENVIRONMENT | variables, capture_output=True, encoding="utf-8")
    assert done.returncode == expect, done.stdout + done.stderr
    return done.stdout + done.stderr


def stage_all(folder):
    run("git", "init", "-q", cwd=folder)
    run("git", "add", "--all", "--force", cwd=folder)


def commit(folder, **options):
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
    return run("git", *identity, "commit", "-qm", "Change", cwd=folder, **options)


def snapshot(folder):
    """A repository of the project as it is on disk, so that uncommitted work is tested and no build litters it."""
    for name in ("analyzer", "rules"):
        shutil.copytree(PROJECT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__", "built"))
    for file in PROJECT.iterdir():
        if file.is_file() and file.name != ".git":
            shutil.copy(file, folder)
    stage_all(folder)
    commit(folder)
    return folder
