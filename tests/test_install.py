"""The project installs whole from a wheel, from a git URL, as editable and as a hook. This uses the package index."""

import json
import shutil
import sys
import tomllib
import venv

import pytest
import yaml

from tests.support.checkout import DEMO, PRE_COMMIT, PROJECT, run, snapshot, stage_all

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")

USES_BUILT_TABLES = """
from analyzer import catalog
from analyzer.config import rules
from analyzer.model.structs import replace
from analyzer.syntax.hcl import grammar

for table in (grammar.prebuilt(), rules.prebuilt(), *map(catalog.prebuilt, catalog.table_names())):
    assert replace(table, make=None).load()
"""


@pytest.fixture(scope="module")
def pip_settings(tmp_path_factory):
    """Variables with which pip finds what the project declares, and nothing else. It searches the index only once."""
    folder = tmp_path_factory.mktemp("wheels")
    declared = tomllib.loads((PROJECT / "pyproject.toml").read_text(encoding="utf-8"))
    requirements = (*declared["build-system"]["requires"], *declared["project"]["dependencies"])
    run(sys.executable, "-m", "pip", "wheel", *requirements, cwd=folder)
    return {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(folder), "PIP_NO_COMPILE": "0"}  # pip reads 0 as --no-compile


def files_in(folder, prefix=""):
    found = (path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return {prefix + path.relative_to(folder).as_posix() for path in found}


def built_wheel(source, pip_settings):
    """It is built by way of the source distribution, which is so checked too."""
    run(sys.executable, "-m", "build", cwd=source, **pip_settings)
    return next(source.glob("dist/*.whl"))


def git_url(source, _):
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("requirement", [built_wheel, git_url])
def test_a_fresh_install_is_whole_and_scans_outside_the_checkout(requirement, pip_settings, tmp_path):
    source, env = snapshot(tmp_path / "source"), tmp_path / "env"
    expected = files_in(source / "analyzer") | files_in(source / "rules", "rules/")
    venv.create(env, symlinks=True)
    pip = (sys.executable, "-m", "pip", "--python", env / "bin" / "python")
    run(*pip, "install", requirement(source, pip_settings), cwd=tmp_path, **pip_settings)
    shutil.rmtree(source)

    installed = next(env.glob("lib/*/site-packages/analyzer"))
    assert files_in(installed) == expected | files_in(installed / "syntax/built", "syntax/built/")
    run(env / "bin" / "python", "-c", USES_BUILT_TABLES, cwd=tmp_path)

    sandpath, demo = env / "bin" / "sandpath", shutil.copytree(DEMO, tmp_path / "demo")
    assert "  fix  " in run(sandpath, "scan", cwd=demo / "leaky", expect=1)
    assert json.loads(run(sandpath, "scan", "--format", "sarif", cwd=demo / "leaky", expect=1))["runs"][0]["results"]
    assert json.loads(run(sandpath, "scan", "--format", "json", cwd=demo / "sealed"))["sandboxes"]


def test_an_editable_install_has_built_tables_and_follows_an_edit_of_the_rules(pip_settings, tmp_path):
    source, env = snapshot(tmp_path / "source"), tmp_path / "env"
    venv.create(env, symlinks=True)
    python = env / "bin" / "python"
    run(sys.executable, "-m", "pip", "--python", python, "install", "-e", source, cwd=tmp_path, **pip_settings)
    run(python, "-c", USES_BUILT_TABLES, cwd=tmp_path)
    assert not run("git", "status", "--porcelain", cwd=source)

    rule = source / "rules" / "open-egress.yaml"
    rule.write_text(rule.read_text(encoding="utf-8").replace("title: ", "title: Edited "), encoding="utf-8")
    assert "Edited" in run(env / "bin" / "sandpath", "rules", "open-egress", cwd=tmp_path)


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    """A folder with a configuration that names the project's repository. Its cache lets the twins share one install."""
    folder = tmp_path_factory.mktemp("published")
    source = snapshot(folder / "source")
    revision = run("git", "rev-parse", "HEAD", cwd=source).strip()
    repos = [{"repo": str(source), "rev": revision, "hooks": [{"id": "sandpath"}]}]
    (folder / "config.yaml").write_text(yaml.safe_dump({"repos": repos}))
    return folder


@pytest.mark.parametrize(("twin", "status", "outcome"), [("leaky", 1, "Failed"), ("sealed", 0, "Passed")])
def test_the_published_hook_blocks_the_leaky_twin_and_passes_the_sealed(
    twin, status, outcome, published, pip_settings, tmp_path
):
    work = shutil.copytree(DEMO / twin, tmp_path / "work")
    stage_all(work)
    variables = pip_settings | {"PRE_COMMIT_HOME": str(published / "cache")}

    output = run(*PRE_COMMIT, "run", "--config", published / "config.yaml", cwd=work, expect=status, **variables)

    assert outcome in output
    assert ("  fix  " in output) == (twin == "leaky")
