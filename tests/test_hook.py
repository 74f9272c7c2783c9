"""The pre-commit hook, run from this environment. test_install.py installs it as published."""

import shlex
import shutil
import sys

import pytest
import yaml

from tests.support.checkout import DEMO, PRE_COMMIT, PROJECT, commit, run, stage_all

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")


def local_config():
    hook, _ = yaml.safe_load((PROJECT / ".pre-commit-hooks.yaml").read_text())
    # The published hook, run from this environment to save an install.
    entry = hook["entry"].replace("sandpath", shlex.join([sys.executable, "-m", "analyzer"]), 1)
    return yaml.safe_dump({"repos": [{"repo": "local", "hooks": [hook | {"language": "system", "entry": entry}]}]})


@pytest.mark.parametrize(("twin", "status"), [("leaky", 1), ("sealed", 0)])
def test_on_all_files_it_scans_what_is_committed(twin, status, tmp_path):
    work = shutil.copytree(DEMO / twin, tmp_path / "work")
    (work / ".pre-commit-config.yaml").write_text(local_config())
    variables = {"PRE_COMMIT_HOME": str(tmp_path / "cache"), "PYTHONPATH": str(PROJECT)}
    stage_all(work)
    commit(work)

    output = run(*PRE_COMMIT, "run", "--all-files", cwd=work, expect=status, **variables)

    assert ("  fix  " in output) == (twin == "leaky")


def test_a_commit_that_only_deletes_is_blocked_when_it_opens_a_path(repo, tmp_path):
    work = repo(
        {
            ".pre-commit-config.yaml": local_config(),
            "compose.yaml": """
                services:
                  agent: {image: python, privileged: true, labels: {sandpath-zone: sandbox}, network_mode: none}
            """,
            "compose.override.yaml": "services: {agent: {privileged: false}}",
        }
    )
    variables = {"PRE_COMMIT_HOME": str(tmp_path / "cache"), "PYTHONPATH": str(PROJECT)}
    stage_all(work)
    run(*PRE_COMMIT, "install", cwd=work, **variables)
    assert "Passed" in commit(work, **variables)

    run("git", "rm", "-q", "compose.override.yaml", cwd=work)

    assert "critical[host-escape]" in commit(work, expect=1, **variables)
