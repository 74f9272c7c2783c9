import pytest

from analyzer.model.diagnostics import Code, Diagnostic, Level
from analyzer.model.findings import Severity
from analyzer.model.structs import replace
from analyzer.report.verdict import judge_reach, judge_scan
from tests.support.reports import finding, path, reach_result, sandbox, scan_result, store

ERROR, BLIND_SPOT, NOTE = (Diagnostic(level, Code.ASSUMED, "something") for level in Level)
HIGH, MEDIUM = finding(), finding(severity=Severity.MEDIUM)


@pytest.mark.parametrize(
    ("result", "options", "status", "word"),
    [
        (scan_result(), {}, 0, "clean"),
        (scan_result(diagnostics=[NOTE]), {"strict": True}, 0, "clean"),
        (scan_result(HIGH), {}, 1, "failed"),
        (scan_result(HIGH), {"fail_on": Severity.CRITICAL}, 0, "passed"),
        (scan_result(HIGH), {"fail_on": None}, 0, "passed"),
        (scan_result(MEDIUM), {}, 0, "passed"),
        (scan_result(MEDIUM), {"fail_on": Severity.MEDIUM}, 1, "failed"),
        (scan_result(HIGH, diagnostics=[ERROR]), {}, 1, "failed"),
        (scan_result(HIGH, diagnostics=[ERROR]), {"fail_on": None}, 3, "incomplete"),
        (scan_result(diagnostics=[ERROR]), {}, 3, "incomplete"),
        (scan_result(diagnostics=[BLIND_SPOT]), {}, 0, "passed with blind spots"),
        (scan_result(diagnostics=[BLIND_SPOT]), {"strict": True}, 3, "incomplete"),
        (replace(scan_result(), complete=False), {}, 0, "passed with blind spots"),
        (scan_result(sandboxes=()), {}, 0, "nothing checked"),
    ],
)
def test_scan(result, options, status, word):
    verdict = judge_scan(result, **options)
    assert (verdict.status, verdict.word) == (status, word)


def test_a_failing_verdict_still_says_that_input_was_unread():
    verdict = judge_scan(scan_result(HIGH, MEDIUM, diagnostics=[ERROR]))
    assert verdict.reason == "2 findings (1 high, 1 medium); 1 error left input unread"


@pytest.mark.parametrize(
    ("diagnostics", "strict", "status"),
    [([], True, 0), ([ERROR], False, 3), ([BLIND_SPOT], False, 0), ([BLIND_SPOT], True, 3)],
)
def test_reach_fails_only_on_what_it_could_not_read(diagnostics, strict, status):
    assert judge_reach(reach_result(path(sandbox(), store()), diagnostics=diagnostics), strict).status == status
