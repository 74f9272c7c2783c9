"""The commands for looking at a boundary and getting started: explain, graph, init and rules."""

import os
import sys
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from analyzer import api
from analyzer.cli import options, progress
from analyzer.cli.output import Output, show
from analyzer.cli.runner import exit_statuses, finish
from analyzer.config.rules import built_in
from analyzer.config.settings import FILE_NAMES
from analyzer.model.diagnostics import UsageError, suggest
from analyzer.model.findings import Candidate
from analyzer.report import candidates, explanation, graphs, rule_pages, starter
from analyzer.report.graphs import GraphFormat
from analyzer.report.page import Display
from analyzer.report.text import render_outcome
from analyzer.report.verdict import judge_done
from analyzer.report.wording import count

app = typer.Typer()


class ExplainFormat(StrEnum):
    TEXT = "text"
    JSON = "json"
    MARKDOWN = "markdown"


@app.command()
@options.with_reading
def explain(
    selector: Annotated[str, Argument(metavar="SELECTOR", help="The sandbox. Any workload is taken for one.")],
    paths: options.Paths = None,
    targets: Annotated[
        list[str] | None, Option("--to", metavar="SEL", help="Show the path there, or what blocks it. Repeatable.")
    ] = None,
    format: Annotated[ExplainFormat, Option("--format", help="The form of the report.")] = ExplainFormat.TEXT,
    output: options.OutputFile = None,
    strict: options.Strict = False,
    production: options.Production = None,
    *,
    reading: api.ReadOptions,
    verbose: options.Verbose = False,
) -> None:
    """Say what one sandbox can see, reach and change, and why."""
    with exit_statuses():
        with progress.shown(verbose):
            result = api.explain(
                selector, paths or (".",), targets=targets or (), production=production or (), **reading
            )

        def render(display: Display) -> str:
            if format is ExplainFormat.TEXT:
                return explanation.render_text(result, display)
            if format is ExplainFormat.JSON:
                return explanation.render_json(result)
            return explanation.render_markdown(result)

        done = f"the account of {count(len(result.accounts), 'sandbox', 'sandboxes')}"
        finish(result, judge_done(result, done, strict), [Output(render, output)])


@app.command()
@options.with_reading
def graph(
    paths: options.Paths = None,
    format: Annotated[GraphFormat, Option("--format", help="The form of the graph.")] = GraphFormat.DOT,
    whole: Annotated[bool, Option("--all", help="The whole graph, not only the paths of findings.")] = False,
    output: options.OutputFile = None,
    strict: options.Strict = False,
    sandboxes: options.Sandboxes = None,
    production: options.Production = None,
    *,
    reading: api.ReadOptions,
    verbose: options.Verbose = False,
) -> None:
    """Export the paths, or the whole trust graph."""
    with exit_statuses():
        with progress.shown(verbose):
            exported = api.graph(
                paths or (".",), whole=whole, sandboxes=sandboxes or (), production=production or (), **reading
            )
        result = exported.graph["result"]
        verdict = judge_done(result, f"a graph of {count(len(exported), 'node')}", strict)
        if verdict.qualified and output is None:  # a graph has no room for what was not read
            show(partial(render_outcome, result, verdict), sys.stderr)
        finish(result, verdict, [Output(lambda _: graphs.render(format, exported), output)])


@app.command()
def init(
    folder: Annotated[str, Argument(metavar="FOLDER", help="What to scan, and where to write.")] = ".",
    namespace: options.Namespace = "default",
    no_cache: options.NoCache = False,
    verbose: options.Verbose = False,
) -> None:
    """Write a first sandpath.yaml from what is recognised, and on a terminal ask about the rest. Never overwrites."""
    with exit_statuses():
        file, *others = (Path(folder, name) for name in FILE_NAMES)
        if there := next(filter(os.path.lexists, (file, *others)), None):
            raise UsageError(f"`{there}` is there already, and is left as it is")
        with progress.shown(verbose):
            result = api.scan(folder, namespace=namespace, no_cache=no_cache)
        asked = result.offered if sys.stdin.isatty() and sys.stdout.isatty() else ()
        confirmed = [candidate.node for candidate in asked if _is_confirmed(candidate)]
        try:
            with file.open("x", encoding="utf-8", newline="\n") as opened:
                opened.write(starter.render(result, confirmed))
        except OSError as error:
            raise UsageError(f"`{file}` cannot be written: {error.strerror}") from None
        sandboxes = count(len(result.sandboxes) + len(confirmed), "sandbox", "sandboxes")
        unsure = count(len(result.candidates) - len(confirmed), "candidate")
        done = f"`{file}` with {sandboxes} and {unsure}. Read it, then run `sandpath scan`"
        if confirmed:  # which blind spots matter depends on the sandboxes
            result = api.scan(folder, namespace=namespace, no_cache=no_cache)
        finish(result, judge_done(result, done), [])


def _is_confirmed(candidate: Candidate) -> bool:
    show(partial(candidates.render_case, candidate), sys.stdout)
    try:
        return typer.confirm("Does it run untrusted code?", default=False)
    except typer.Abort:
        raise UsageError("no answer was given, so nothing was written") from None


def _rule_ids() -> list[str]:
    return [rule.info.id for rule in built_in()]


@app.command()
def rules(
    id: Annotated[str | None, Argument(metavar="ID", help="Describe this rule.", autocompletion=_rule_ids)] = None,
    markdown: Annotated[bool, Option("--markdown", help="Write the reference in Markdown.")] = False,
    config: options.Config = None,
) -> None:
    """List the rules, your own included, or describe one."""
    with exit_statuses():
        known = {rule.id: rule for rule in api.list_rules(config=config)}
        if id is not None and id not in known:
            raise UsageError(f"there is no rule `{id}`.{suggest(id, known)}")
        chosen = [known[id]] if id else list(known.values())
        if markdown:
            show(lambda _: rule_pages.render_reference(chosen), sys.stdout)
        elif id:
            show(partial(rule_pages.render_one, known[id]), sys.stdout)
        else:
            show(partial(rule_pages.render_list, chosen), sys.stdout)
