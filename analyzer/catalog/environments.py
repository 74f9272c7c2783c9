"""The words and labels that say which environment something is in."""

from analyzer.catalog.globs import Globs
from analyzer.catalog.rows import Table


class EnvironmentsTable(Table, frozen=True):
    file = "environments"

    labels: Globs
    production: frozenset[str]
    other: frozenset[str]
    sandbox: frozenset[str]
