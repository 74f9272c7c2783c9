"""Says where a summary stood in, and what it left out."""

from __future__ import annotations

from collections.abc import Iterable

from analyzer.formats.terraform.modules import CallInstance
from analyzer.model.diagnostics import Code, Diagnostics

_ADVICE = "run `sandpath fetch` to have the module itself read"


def review(calls: Iterable[CallInstance], diagnostics: Diagnostics) -> None:
    """One note for each package, at its first call, and one blind spot for each input that is not modelled."""
    noted = set()
    for call in calls:
        source = call.module.source if call.module else None
        if source is None or source.summary is None or source.remote is None:
            continue
        if source.remote.package not in noted:
            noted.add(source.remote.package)
            message = f"`{source.remote.package}` is not here, so a built-in summary stands in for it; {_ADVICE}"
            diagnostics.note(Code.ASSUMED, message, call.arguments.span)
        for name, value in source.summary.left_out(call.arguments):
            written = call.block.body.attributes.get(name)
            span = call.arguments.scope.place(written.span) if written else value.span
            message = f"the summary of `{source.remote}` leaves out `{name}`, so what that grants is not analysed"
            diagnostics.blind_spot(Code.UNSUPPORTED, f"{message}; {_ADVICE}", span)
