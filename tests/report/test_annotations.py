import json
from datetime import date, timedelta

import pytest

import analyzer
from analyzer.report import github, gitlab, markdown, sarif
from analyzer.report.verdict import judge_scan
from tests.support.scans import project

ESCAPING = {"privileged": True, "network_mode": "none", "labels": {"sandpath-zone": "sandbox"}}


@pytest.fixture
def many(repo):
    repo({"compose.yaml": project({f"box{index}": dict(ESCAPING) for index in range(12)})})
    return analyzer.scan()


def test_annotations_stay_within_githubs_limit_and_say_so(many):
    errors = [line for line in github.render_scan(many, judge_scan(many)).splitlines() if line.startswith("::error")]
    assert len(errors) == 10
    assert errors[0].startswith(
        "::error file=compose.yaml,line=4,title=sandpath%3A critical host-escape::sandbox `box0`"
    )
    assert "3 more results" in errors[-1]


def test_sarif_and_markdown_say_when_they_are_cut(many, monkeypatch):
    monkeypatch.setattr(sarif, "MOST_RESULTS", 5)
    monkeypatch.setattr(markdown, "MOST_CHARACTERS", 5000)
    (run,) = json.loads(sarif.render_scan(many))["runs"]
    assert len(run["results"]) == 5
    assert "results are cut" in run["invocations"][0]["toolExecutionNotifications"][-1]["message"]["text"]
    assert "left out for length" in markdown.render_scan(many, judge_scan(many))


def test_code_quality_has_a_distinct_fingerprint_for_each_issue(many):
    issues = json.loads(gitlab.render_scan(many))
    assert len({issue["fingerprint"] for issue in issues}) == len(issues) >= 12
    assert issues[0]["severity"] == "blocker"


def test_an_exception_that_ends_soon_shows_in_each_format(repo):
    last = date.today() + timedelta(days=5)
    exception = f"{{rule: host-escape, source: box, targets: [host], reason: for now, expires: {last}}}"
    repo({"compose.yaml": project({"box": ESCAPING}), "sandpath.yaml": f"version: 1\nexceptions: [{exception}]\n"})
    result = analyzer.scan()
    verdict = judge_scan(result)
    assert "::warning file=sandpath.yaml,line=2" in github.render_scan(result, verdict)
    for text in (
        github.render_scan(result, verdict),
        markdown.render_scan(result, verdict),
        gitlab.render_scan(result),
    ):
        assert f"ends after {last}" in text


def test_a_hostile_file_name_stays_text(repo):
    repo({"a,b\n::stop-commands::x` <img src=x> [l](u) @all/compose.yaml": project({"box": ESCAPING})})
    result = analyzer.scan()
    lines = github.render_scan(result, judge_scan(result)).splitlines()
    assert all(line.startswith(("::error file=a%2Cb", "::notice ", "::warning ", "sandpath ")) for line in lines)
    for line in markdown.render_scan(result, judge_scan(result)).splitlines():
        outside_code = "".join(line.split("`")[::2])
        assert not {"<", "[", "@"} & set(outside_code)
