"""What `sandpath fetch` says as it goes, and at its end."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from analyzer.model.remotes import Fetched, Outcome
from analyzer.report.escaping import visible
from analyzer.report.verdict import Status, Verdict


def contact(host: str) -> str:
    return _line("contacting", host)


def outcome(fetched: Fetched) -> str:
    where = f" ({fetched.span}): {fetched.reason}" if fetched.outcome is Outcome.FAILED else ""
    return _line(fetched.outcome, f"{fetched.remote}{where}")


def judge(results: Sequence[Fetched]) -> Verdict:
    numbers = Counter(fetched.outcome for fetched in results)
    tally = ", ".join(f"{numbers[outcome]:,} {outcome}" for outcome in Outcome if numbers[outcome])
    if numbers[Outcome.FAILED]:
        return Verdict(Status.INCOMPLETE, "incomplete", tally, qualified=True)
    return Verdict(Status.PASSED, "done", tally or "the files name nothing that can be downloaded", qualified=False)


def _line(word: str, text: str) -> str:
    return f"{word:<11} {visible(text)}"
