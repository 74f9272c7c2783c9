"""The pairs that should and should not connect, as CSV, for checking on the live system."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterator
from itertools import product

from analyzer.model.edges import Access
from analyzer.model.findings import Path, ReachResult
from analyzer.report.escaping import visible

_COLUMNS = ("source", "target", "expected", "via", "access", "ports", "pivots", "source_id", "target_id")


def render_reach(result: ReachResult) -> str:
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(_COLUMNS)
    rows = [*map(_connected, result.paths), *_unconnected(result)]
    writer.writerows(map(_cell, row) for row in sorted(rows))
    return out.getvalue()


def _connected(path: Path) -> tuple[str, ...]:
    ports = " ".join(path.ports.names() if path.ports else ())
    pivots = " ".join(pivot.name for pivot in path.pivots)
    gain = ("allowed" if path.certain else "possible", path.via, str(path.access), ports, pivots)
    return path.source.name, path.target.name, *gain, path.source.id, path.target.id


def _unconnected(result: ReachResult) -> Iterator[tuple[str, ...]]:
    """The pairs with no route. With part of the input unseen, they are unknown and not denied."""
    expected = "denied" if result.complete else "unknown"
    with_path = {(path.source.id, path.target.id) for path in result.paths}
    # A credential is no route, so the connection is still to be checked.
    with_route = {(path.source.id, path.target.id) for path in result.paths if path.access is not Access.CREDENTIAL}
    for source, target in product(result.sources, result.targets):
        if target.id != source.id and (source.id, target.id) not in with_route:
            via = "network" if (source.id, target.id) in with_path else ""
            yield source.name, target.name, expected, via, "", "", "", source.id, target.id


def _cell(value: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    text = visible(value)
    return f"'{text}" if text.startswith(("=", "+", "-", "@")) else text
