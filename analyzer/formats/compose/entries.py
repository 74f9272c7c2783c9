"""The Compose projects that users list under `deployments` in sandpath.yaml."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import Struct

from analyzer.config import fields
from analyzer.config.deployments import Entry, EntryType
from analyzer.files.workspace import within
from analyzer.model.spans import Span


class ComposeChoice(Struct, frozen=True):
    """Files that are merged, in order, into one project. `env_files` replace `.env` for interpolation.

    Projects with the same `host` run on one Docker host.
    """

    files: tuple[str, ...]
    name: str | None = None
    env_files: tuple[str, ...] = ()
    host: str | None = None
    span: Span | None = None

    @property
    def paths(self) -> tuple[str, ...]:
        return (*self.files, *self.env_files)

    def is_scanned(self, scanned: Sequence[str]) -> bool:
        return any(within(file, path) for file in self.files for path in scanned)


def _parse(entry: Entry) -> ComposeChoice:
    files = entry.paths("compose")
    if not files:
        fields.fail(entry.span, "a deployment needs `compose`: its files, in the order in which they are merged")
    return ComposeChoice(files, entry.string("name"), entry.paths("env_files"), entry.string("host"), entry.span)


TYPES = (EntryType("compose", ("name", "env_files", "host"), _parse),)
