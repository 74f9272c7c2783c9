"""What rules/catalog/manifests.yaml says about kinds."""

from __future__ import annotations

import unicodedata
from difflib import get_close_matches

from analyzer.catalog import Catalog
from analyzer.catalog.globs import Globs
from analyzer.catalog.manifests import ManifestsTable

_NEAR = 0.85


class Kinds:
    def __init__(self, catalog: Catalog) -> None:
        table = catalog.read(ManifestsTable)
        self.built_in = {kind: row.group for row in table.built_in for kind in row.kinds}
        self.retired_groups = table.retired_groups
        self.foreign_groups = table.foreign_groups
        self.restricting = table.restricting
        self.passing_hooks = table.passing_hooks
        self.running = table.running
        self._cluster_scoped = Globs(kind if "/" in kind else f"*/{kind}" for kind in table.cluster_scoped)

    def is_cluster_scoped(self, group: str, kind: str) -> bool:
        return self._cluster_scoped.match(f"{group}/{kind}") is not None

    def misspelled(self, group: str, kind: str) -> str | None:
        """The built-in kind that this is a slip for."""
        if kind in self.built_in or group not in self.built_in.values() or self.is_cluster_scoped(group, kind):
            return None
        known = {name.lower(): name for name, own_group in self.built_in.items() if own_group == group}
        near = get_close_matches(unicodedata.normalize("NFKC", kind).lower(), known, n=1, cutoff=_NEAR)
        return known[near[0]] if near else None

    def is_built_in(self, group: str, kind: str) -> bool:
        return self.built_in.get(kind) == group
