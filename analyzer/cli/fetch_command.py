"""The one command that uses the network."""

import sys
from typing import Annotated

import typer
from typer import Option

from analyzer import api
from analyzer.cli import options
from analyzer.cli.output import show
from analyzer.cli.runner import exit_statuses
from analyzer.model.remotes import FetchOptions
from analyzer.report import downloads

app = typer.Typer()


@app.command(epilog="Exit status: 0 all is downloaded, 2 wrong usage or configuration, 3 a download failed.")
@options.with_reading
def fetch(
    paths: options.Paths = None,
    hosts_of: Annotated[
        str | None,
        Option("--hosts-of", metavar="REF", help="Contact only the hosts that the merge base with REF names."),
    ] = None,
    allowed_hosts: Annotated[
        list[str] | None,
        Option("--allow-host", metavar="HOST", help="Contact only this host, and those of --hosts-of. Repeatable."),
    ] = None,
    timeout: Annotated[int, Option("--timeout", metavar="SECONDS", min=1, help="The time for one download.")] = 120,
    *,
    reading: api.ReadOptions,
) -> None:
    """Download remote charts, bases and modules, for later scans."""
    with exit_statuses():
        chosen = FetchOptions(seconds=timeout, hosts_of=hosts_of, allowed_hosts=tuple(allowed_hosts or ()))
        results = []
        for fetched in api.download(paths or (".",), chosen, lambda host: _say(downloads.contact(host)), **reading):
            results.append(fetched)
            _say(downloads.outcome(fetched))
        verdict = downloads.judge(results)
        show(lambda _: f"{verdict}\n", sys.stdout)
        raise typer.Exit(verdict.status.value)


def _say(progress: str) -> None:
    show(lambda _: f"{progress}\n", sys.stderr)
