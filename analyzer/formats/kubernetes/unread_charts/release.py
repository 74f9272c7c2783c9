"""What the files say of a release whose chart was not read."""

from __future__ import annotations

from msgspec import Struct

from analyzer.model.spans import Span
from analyzer.model.structs import repr_without
from analyzer.model.tree import Tree


class UnreadRelease(Struct, frozen=True, kw_only=True):
    """`chart` is the chart's name, or an address that ends in it. `span` is the line of the release's blind spot.

    With no `name` the release has the chart's, and with no `namespace` that of its deployment. `values` are layers,
    of which later ones win, and `has_all_values` is false if some other layer could not be read. `labels` is the
    mapping of labels on what asks for the release, such as an Application. `alias` is set for a dependency of a
    chart: it is the dependency's alias or name, `name` is the parent's release, and `values` are the dependency's own.
    """

    chart: str
    span: Span
    version: str = ""
    name: str = ""
    namespace: str = ""
    values: tuple[Tree, ...] = ()
    has_all_values: bool = True
    labels: Tree | None = None
    alias: str = ""

    __repr__ = repr_without("values")

    @property
    def chart_name(self) -> str:
        return self.chart.rstrip("/").rpartition("/")[2].partition(":")[0].partition("@")[0]

    @property
    def release_name(self) -> str:
        return self.name or self.chart_name

    @property
    def own_name(self) -> str:
        """What its node is called. A dependency is told from the release that it is part of."""
        return f"{self.release_name}-{self.alias}" if self.alias else self.release_name

    def full_name(self, short_name: str) -> str:
        """The name that charts give their objects by convention, where `short_name` is the chart's or its override."""
        return self.release_name if short_name in self.release_name else f"{self.release_name}-{short_name}"
