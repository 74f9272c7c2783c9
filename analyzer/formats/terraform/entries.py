"""The roots that users list under `deployments` in sandpath.yaml."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import Struct

from analyzer.config.deployments import Entry, EntryType, overlaps
from analyzer.model.spans import Span


class TerraformChoice(Struct, frozen=True):
    """The root at `path` with these variable files, or with none given, every root at or below `path`.

    Roots with the same `account` work in one cloud account. `cluster` and `host` are where their Kubernetes and Docker
    objects go.
    """

    path: str
    span: Span
    name: str | None = None
    var_files: tuple[str, ...] = ()
    account: str | None = None
    cluster: str | None = None
    host: str | None = None

    @property
    def paths(self) -> tuple[str, ...]:
        return (self.path, *self.var_files)

    def is_scanned(self, scanned: Sequence[str]) -> bool:
        return overlaps(self.path, self.var_files, scanned)


def _parse(entry: Entry) -> TerraformChoice:
    return TerraformChoice(
        path=entry.path(),
        span=entry.span,
        name=entry.string("name"),
        var_files=entry.paths("var_files"),
        account=entry.string("account"),
        cluster=entry.string("cluster"),
        host=entry.string("host"),
    )


TYPES = (EntryType("terraform", ("var_files", "name", "account", "cluster", "host"), _parse),)
