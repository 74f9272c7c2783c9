import json
from pathlib import Path

import jsonschema
import pytest

from analyzer.model.diagnostics import Code, Diagnostic, Level
from analyzer.model.findings import Severity
from analyzer.model.spans import Span
from analyzer.model.structs import replace
from analyzer.report import sarif
from tests.support.reports import FILE, finding, sandbox, scan_result

SCHEMA = Path(__file__).resolve().parents[3] / "shared/corpus/reference/sarif-schema-2.1.0.json"
DIAGNOSTICS = [
    Diagnostic(Level.ERROR, Code.INVALID_INPUT, "bad indent", Span("broken.yaml", 3)),
    Diagnostic(Level.WARNING, Code.NO_PRODUCTION, "no production"),
    Diagnostic(Level.NOTE, Code.ASSUMED, "an example stands in"),
]


def run_of(*findings, **options):
    return json.loads(sarif.render_scan(scan_result(*findings, **options)))["runs"][0]


def place_of(span):
    return run_of(finding(span=span))["results"][0]["locations"][0]["physicalLocation"]


def steps_of(result):
    return [step["location"] for flow in result["codeFlows"] for step in flow["threadFlows"][0]["locations"]]


@pytest.mark.skipif(not SCHEMA.exists(), reason="the OASIS schema is not beside the checkout")
@pytest.mark.parametrize(
    "result",
    [
        scan_result(),
        scan_result(*(finding(severity=each, targets=["a", "b"]) for each in Severity), diagnostics=DIAGNOSTICS),
        scan_result(finding(sandbox("{0}\x1b"), span=Span("a b/\udce9:#.yaml", 0), assumption="it is on")),
    ],
)
def test_it_is_valid_against_the_schema(result):
    log = json.loads(sarif.render_scan(result))
    assert list(jsonschema.Draft4Validator(json.loads(SCHEMA.read_bytes())).iter_errors(log)) == []


def test_a_rule_has_what_github_needs():
    run = run_of(finding())
    (result,) = run["results"]
    rule = run["tool"]["driver"]["rules"][result["ruleIndex"]]
    assert rule["id"] == result["ruleId"] == "network-path"
    assert rule["shortDescription"] == {"text": "A route to production"}
    assert rule["fullDescription"] == {"text": "It can connect."}
    assert "Part the networks." in rule["help"]["text"]
    assert 7 <= float(rule["properties"]["security-severity"]) < 9
    assert result["partialFingerprints"] == {"primaryLocationLineHash": "print-agent"}


def test_a_rule_is_rated_by_its_worst_finding():
    run = run_of(finding(severity=Severity.MEDIUM), finding(severity=Severity.LOW))
    assert 4 <= float(run["tool"]["driver"]["rules"][0]["properties"]["security-severity"]) < 7


def test_the_level_is_written_even_when_it_is_the_default():
    results = run_of(*(finding(severity=each) for each in Severity))["results"]
    assert [result["level"] for result in results] == ["note", "warning", "error", "error"]


def test_a_clean_scan_has_an_empty_list_of_results():
    run = run_of()
    assert run["results"] == []
    assert run["invocations"][0]["executionSuccessful"] is True


def test_diagnostics_are_notifications():
    (invocation,) = run_of(diagnostics=DIAGNOSTICS)["invocations"]
    assert invocation["executionSuccessful"] is False
    assert [each["level"] for each in invocation["toolExecutionNotifications"]] == ["error", "warning", "note"]


def test_each_path_is_a_code_flow():
    (result,) = run_of(finding(targets=["db", "cache"], assumption="it is on"))["results"]
    assert [step["message"]["text"] for step in steps_of(result)] == [
        "joins network `backend`, assuming that it is on",
        "which also holds service `db`",
        "joins network `backend`, assuming that it is on",
        "which also holds service `cache`",
    ]


@pytest.mark.parametrize(("length", "written", "omitted"), [(300, 900, 2), (1200, 1000, 4)])
def test_flows_stay_within_githubs_limit(length, written, omitted):
    found = finding(targets="abcde")
    paths = tuple(replace(path, steps=path.steps * (length // 2)) for path in found.paths)
    (result,) = run_of(replace(found, paths=paths))["results"]
    assert (len(steps_of(result)), result["properties"]["omittedPaths"]) == (written, omitted)


@pytest.mark.parametrize(
    ("span", "corners"),
    [
        (Span(FILE, 4, 5, 6, 2), (4, 5, 6, 2)),
        (Span(FILE, 4), (4, 1, 4, 24)),
        (Span(FILE, 0), (1, 1, 1, 24)),
        (Span(FILE, 4, 30, 4, 30), (4, 30, 4, 31)),
        (Span(FILE, 4, 5, 2, 9), (4, 5, 4, 24)),
    ],
)
def test_a_region_is_whole_and_ends_after_it_starts(span, corners):
    region = place_of(span)["region"]
    assert tuple(region[key] for key in ("startLine", "startColumn", "endLine", "endColumn")) == corners


def test_a_uri_is_relative_and_percent_encoded():
    assert place_of(Span("c:/my app/é#\udce9.yaml"))["artifactLocation"]["uri"] == "c%3A/my%20app/%C3%A9%23%E9.yaml"


@pytest.mark.parametrize(("name", "shown"), [("${0}", "${{0}}"), ('r["x"]', 'r["x"]'), ("[a](1)", r"\[a\](1)")])
def test_a_name_is_no_placeholder_or_link(name, shown):
    assert f"`{shown}`" in run_of(finding(sandbox(name)))["results"][0]["message"]["text"]
