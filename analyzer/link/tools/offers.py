"""The tools that a server offers of one product: what they act with, whether they write, and which keys they get."""

from __future__ import annotations

from msgspec import Struct

from analyzer.catalog.tools import ServerRow, ToolFacts, globs
from analyzer.model.assumptions import Assumption
from analyzer.model.values import Tristate


class Offer(Struct, frozen=True, eq=False):
    """The enabled `tools` of one `product`. No `tools` means all that it has, and no `product` one that is not known.

    In a gateway an offer has a `name`, and gets only the credentials that are meant for it, or with `strays` those that
    are named for no server. `uses` is what it acts with, if that is known in place of the product.
    """

    product: ServerRow | None
    tools: tuple[str, ...] | None = None
    name: str = ""
    read_only: bool = False
    assumption: Assumption | None = None
    strays: bool = False
    uses: tuple[str, ...] = ()

    @property
    def store_products(self) -> tuple[str, ...]:
        """The kinds of store that the product is made for, if the catalog names any."""
        return self.product.stores if self.product else ()

    def acts_with(self, facts: ToolFacts) -> set[str]:
        """What of the server's the tools use, in the words that rules/catalog/tools.yaml lists under `uses`."""
        if self.tools and all(map(facts.table.harmless_tools.match, self.tools)):
            return set()
        uses = set(self.uses or (self.product.uses if self.product else facts.table.unknown_uses))
        if self._has_only_extras():
            uses.discard("api")
        for row in facts.table.tool_uses:
            if row.tools.match_any(self.tools or ()):
                uses |= row.uses
        return uses

    def writes(self, facts: ToolFacts) -> Tristate:
        """Whether some tool writes. Of code that is not known, the names of its tools are only a hint."""
        if self.read_only or (self.product and self.product.reads):
            return Tristate.NO
        if self.tools is None or not all(map(facts.only_reads, self.tools)):
            return Tristate.YES
        return Tristate.NO if self.product or "api" in self.acts_with(facts) else Tristate.MAYBE

    def is_handed(self, names: tuple[str, ...], facts: ToolFacts) -> bool:
        """Whether the offer gets a value with these names. A gateway hands each server those named `SERVER.KEY`."""
        if self.strays:
            return not any("." in name for name in names)
        if not self.name:
            return True
        stem = facts.bare(self.name).partition("-")[0] or self.name
        return globs(f"*{stem}*").match_any(names) or bool(self.product and self.product.keys.match_any(names))

    def _has_only_extras(self) -> bool:
        """Whether no enabled tool is one of the product's main ones. Servers for an API bundle unrelated tools too."""
        if not self.tools or self.product is None or self.product.reads:
            return False
        return bool(self.product.tools.patterns) and not self.product.tools.match_any(self.tools)
