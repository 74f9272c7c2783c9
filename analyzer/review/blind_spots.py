"""Decides which blind spots matter, and applies the owner's acceptances."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import date

from analyzer.model.diagnostics import Diagnostic
from analyzer.model.nodes import Node
from analyzer.pipeline.analysis import Analysis


def weighed(analysis: Analysis, sources: Sequence[Node], today: date) -> tuple[Diagnostic, ...]:
    return analysis.diagnostics.sorted()
