"""Moves each place of a result that lies in a download to the user's own line that led there."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any, TypeVar

from msgspec import Struct, structs

from analyzer.files.downloads import Downloads
from analyzer.model.diagnostics import Diagnostic
from analyzer.model.findings import Finding, Path, Plan
from analyzer.model.nodes import Deployment, Node
from analyzer.model.remotes import download_of
from analyzer.model.spans import Span

T = TypeVar("T")


def placed(result: T, downloads: Downloads) -> T:
    """A copy of any record of the model. Its nodes and deployments are changed in place, so this is a last step."""
    moved: T = _Placer(downloads).visit(result, None) if downloads.trees else result
    return moved


def own_place(span: Span, downloads: Downloads, deployment: Deployment | None = None) -> Span:
    """The first place of a span's chain that is the user's, or else the line that names the download.

    Where several lines do, one of the `deployment` is taken.
    """
    pending, seen = [span], set()
    for candidate in pending:
        places = candidate.with_chain()
        own = [index for index, place in enumerate(places) if not downloads.holds(place.file)]
        if own:
            first, chain = places[own[0]], tuple(candidate.chain[index - 1] for index in own[1:])
            return first if first.chain == chain else first._replace(chain=chain)
        top = download_of(places[-1].file) or ""
        if top not in seen:
            seen.add(top)
            files = deployment.files if deployment else ()
            pending += sorted(downloads.named_at(top), key=lambda place: place.file not in files)
    return span


class _Placer:
    def __init__(self, downloads: Downloads) -> None:
        self._downloads = downloads
        self._done: dict[Hashable, tuple[object, object]] = {}  # the old record is kept, so that its id is not reused

    def visit(self, value: Any, deployment: Deployment | None) -> Any:
        if isinstance(value, Span):
            return own_place(value, self._downloads, deployment)
        if not isinstance(value, Struct | tuple | list):
            return value
        key = id(value) if isinstance(value, Node | Deployment) else (id(value), deployment)
        if key not in self._done:
            self._done[key] = value, self._moved(value, _deployment_of(value) or deployment)
        return self._done[key][1]

    def _moved(self, value: Any, deployment: Deployment | None) -> object:
        if isinstance(value, Node):
            value.span, value.zoning = self.visit(value.span, deployment), self.visit(value.zoning, deployment)
        elif isinstance(value, Deployment):
            value.files = tuple(file for file in value.files if not self._downloads.holds(file))
        elif isinstance(value, Diagnostic):
            return self._diagnostic(value)
        else:
            return self._copied(value, deployment)
        return value

    def _copied(self, value: Any, deployment: Deployment | None) -> object:
        parts = structs.astuple(value) if isinstance(value, Struct) else value
        moved = [self.visit(part, deployment) for part in parts]
        if all(new is old for new, old in zip(moved, parts, strict=True)):
            return value
        if isinstance(value, Struct):
            return structs.replace(value, **dict(zip(value.__struct_fields__, moved, strict=True)))
        return getattr(value, "_make", type(value))(moved)

    def _diagnostic(self, diagnostic: Diagnostic) -> Diagnostic:
        span, message = diagnostic.span, diagnostic.message
        if span and self._downloads.holds(span.file):
            message = f"in the downloaded `{span}`, {message}"
        return structs.replace(diagnostic, message=message, span=self.visit(span, None))


def _deployment_of(record: object) -> Deployment | None:
    if isinstance(record, Finding | Plan):
        return record.sandbox.deployment if record.sandbox else None
    if isinstance(record, Path):
        return record.source.deployment
    return record.deployment if isinstance(record, Node) else None
