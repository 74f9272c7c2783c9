"""The account of a sandbox, as text, JSON and Markdown."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from analyzer.model.explanations import Account, Answer, Explanation, Reason, State
from analyzer.model.nodes import MANAGER
from analyzer.report import json_report, summary
from analyzer.report.hops import add_hops, place
from analyzer.report.markdown import inline
from analyzer.report.page import Display, Page, Piece, Style
from analyzer.report.wording import ability, count, listing, short_name

_MOST_REASONS = 2
_MOST_NAMES = 8
_MANAGER = "This is about the manager. The sandboxes that it starts are in no file."
_STYLES = {State.CONTAINED: Style.GOOD, State.OPEN: Style.BAD, State.UNKNOWN: Style.CAUTION}


def render_text(result: Explanation, display: Display) -> str:
    page = Page(display)
    for account in result.accounts:
        where = [place(account.sandbox.span)] if account.sandbox.span else []
        page.add(Piece(f"{account.sandbox}  ", Style.STRONG), *where)
        if MANAGER in account.sandbox.traits:
            page.add(Piece(_MANAGER, Style.FAINT))
        if account.answers:
            _add_answers(page, account, result)
        else:
            _add_account(page, account)
        page.gap()
    summary.add_diagnostics(page, result.diagnostics)
    return str(page)


def _add_account(page: Page, account: Account) -> None:
    for verdict in account.verdicts:
        lead = [Piece(f"  {verdict.aspect:<10}", Style.STRONG), Piece(f"{verdict.state:<11}", _STYLES[verdict.state])]
        for reason in verdict.reasons[:_MOST_REASONS]:
            page.add(*lead, *_reason(reason), hang=25)
            lead = [Piece(" " * 23)]
        if len(verdict.reasons) > _MOST_REASONS:
            page.add(*lead, Piece(f"and {len(verdict.reasons) - _MOST_REASONS} more", Style.FAINT))
    page.gap()
    page.add(Piece("Blast radius", Style.STRONG))
    for row in _radius(account):
        page.add(f"  {row}", hang=4)
    if account.plan:
        page.gap()
        summary.add_plan(page, account.plan, "path at medium or above", "paths at medium or above")


def _add_answers(page: Page, account: Account, result: Explanation) -> None:
    for answer in account.answers:
        for path in answer.paths:
            page.add(Piece(f"{ability(path)} {path.target}", Style.BAD), f" (via {path.via})", hang=2)
            add_hops(page, path, result)
        if not answer.paths:
            known, style = ("known ", Style.CAUTION) if answer.may_hide else ("", Style.GOOD)
            page.add(Piece(f"has no {known}path to {answer.target}", style))
            for reason in (*answer.blocks, *answer.may_hide[:1]):
                page.add("  ", *_reason(reason), hang=4)


def _reason(reason: Reason) -> list[Piece]:
    return [Piece(f"{reason.why}  "), place(reason.span)] if reason.span else [Piece(reason.why)]


def _radius(account: Account) -> list[str]:
    rows: defaultdict[str, list[str]] = defaultdict(list)
    for path in account.radius:
        rows[ability(path)].append(short_name(path.target))
    return [f"{gain} {listing(names, _MOST_NAMES)}" for gain, names in rows.items()] or ["nothing was found"]


def render_markdown(result: Explanation) -> str:
    lines = [line for account in result.accounts for line in _markdown(account)]
    for diagnostic in result.diagnostics:
        lines.append(f"- {diagnostic.level}: {inline(_said(Reason(diagnostic.message, diagnostic.span)))}")
    return "\n".join(lines).rstrip() + "\n"


def _said(reason: Reason) -> str:
    return f"{reason.why} (`{reason.span}`)" if reason.span else reason.why


def _markdown(account: Account) -> Iterator[str]:
    yield f"## {inline(str(account.sandbox))}\n"
    if MANAGER in account.sandbox.traits:
        yield f"{_MANAGER}\n"
    for answer in account.answers:
        yield from _markdown_answer(answer)
    yield "| aspect | state | why |\n| --- | --- | --- |"
    for verdict in account.verdicts:
        why = "<br>".join(inline(_said(reason)).replace("|", "\\|") for reason in verdict.reasons)
        yield f"| {verdict.aspect} | {verdict.state} | {why} |"
    yield "\n### Blast radius\n"
    yield from (f"- {inline(row)}" for row in _radius(account))
    if account.plan:
        yield f"\n### Smallest fix, for {count(account.plan.paths, 'path')}\n"
        yield from (f"- {inline(_said(Reason(fix.advice, fix.span)))}" for fix in account.plan.fixes)
    yield ""


def _markdown_answer(answer: Answer) -> Iterator[str]:
    for path in answer.paths:
        yield f"It {ability(path)} {inline(str(path.target))}, via {path.via}:\n"
        yield from (f"1. {inline(_said(Reason(step.why, step.span)))}" for step in path.steps)
        yield ""
    if not answer.paths:
        yield f"No path to {inline(str(answer.target))} was found:\n"
        yield from (f"- {inline(_said(reason))}" for reason in (*answer.blocks, *answer.may_hide))
        yield ""


def render_json(result: Explanation) -> str:
    return json_report.document(result, explanations=list(map(_account_json, result.accounts)))


def _account_json(account: Account) -> json_report.Json:
    return {
        "sandbox": json_report.node_json(account.sandbox),
        "aspects": {
            verdict.aspect: {"state": verdict.state, "reasons": _reasons_json(verdict.reasons)}
            for verdict in account.verdicts
        },
        "blast_radius": list(map(json_report.path_json, account.radius)),
        "fix": list(map(json_report.fix_json, account.plan.fixes if account.plan else ())),
        "to": list(map(_answer_json, account.answers)),
    }


def _answer_json(answer: Answer) -> json_report.Json:
    return {
        "target": json_report.node_json(answer.target),
        "paths": list(map(json_report.path_json, answer.paths)),
        "blocked_by": _reasons_json(answer.blocks),
        "may_hide": _reasons_json(answer.may_hide),
    }


def _reasons_json(reasons: tuple[Reason, ...]) -> list[json_report.Json]:
    return [{"why": reason.why, **json_report.place(reason.span)} for reason in reasons]
