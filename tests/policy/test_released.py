"""The files in `released/` were written and read with the first release. Never write them again with a later one."""

import shutil
from pathlib import Path

import pytest

import analyzer
from tests.support.projects import failing

BASELINE = "sandpath.baseline.json"


@pytest.fixture
def stored(history):
    shutil.copytree(Path(__file__).parent / "released", history.root, dirs_exist_ok=True)
    history.commit({})
    return history


def paths(result):
    return {(each.rule.id, path.source.name, path.target.name) for each in result.findings for path in each.paths}


def test_the_configuration_custom_rule_and_catalog_row_apply(stored):
    result = analyzer.scan()
    assert {node.name for node in result.sandboxes} == {"grader", "cell", "aws_lambda_function.job"}
    assert ("mail-relay", "grader", "relay") in paths(result)
    assert [target for _, source, target in paths(result) if source == "grader" and target in ("db", "api")] == []
    assert "unused-exception" not in [each.rule.id for each in result.findings]


def test_the_baseline_covers_all_that_it_was_written_for(stored):
    assert len(failing(analyzer.scan())) == 3
    result = analyzer.scan(baseline=BASELINE)
    assert failing(result) == []
    assert any("version 1" in each.message for each in result.diagnostics)


def test_the_baseline_does_not_cover_a_change_that_widens_a_path(stored):
    stored.stage({"infra/main.tf": Path("infra/main.tf").read_text().replace("/public/*", "/*")})
    assert [each.novelty for each in analyzer.scan(diff_base="main", baseline=BASELINE).findings] == ["wider access"]


def test_writing_the_baseline_again_weakens_nothing(stored):
    stored.stage({BASELINE: analyzer.baseline()[0]})
    assert analyzer.scan(diff_base="main", baseline=BASELINE).findings == ()
