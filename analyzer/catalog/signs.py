"""The signs for and against a workload being a sandbox, and how they add up."""

from __future__ import annotations

from collections.abc import Iterable

from analyzer.catalog import Catalog
from analyzer.catalog.globs import Globs
from analyzer.catalog.rows import Row, Table
from analyzer.model.evidence import Evidence, Indicator, Sign


class SignRow(Row, frozen=True):
    id: str
    weight: int
    says: str
    group: str = ""
    images: Globs | None = None
    scripts: Globs | None = None
    variables: Globs | None = None
    mounts: Globs | None = None


class SignsTable(Table, frozen=True):
    file = "signs"

    sandbox_at: int
    candidate_at: int
    signs: tuple[SignRow, ...]


class Scale:
    """Weighs the signs that were seen of a workload."""

    def __init__(self, catalog: Catalog) -> None:
        self.table = catalog.read(SignsTable)
        self._rows = {row.id: row for row in self.table.signs}

    def weigh(self, indicators: Iterable[Indicator]) -> Evidence:
        """The sum of these signs. Each counts once, and of a group only the heaviest does."""
        heaviest: dict[str, Sign] = {}
        for indicator in sorted(indicators, key=lambda indicator: -abs(self._rows[indicator.sign].weight)):
            row = self._rows[indicator.sign]
            heaviest.setdefault(row.group or row.id, Sign(row.id, row.weight, row.says.format(indicator.detail)))
        weight = sum(sign.weight for sign in heaviest.values())
        return Evidence(
            weight=weight,
            signs=tuple(heaviest.values()),
            is_sandbox=weight >= self.table.sandbox_at,
            is_candidate=self.table.candidate_at <= weight < self.table.sandbox_at,
        )
