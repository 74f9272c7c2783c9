"""Gives the objects that stand for a release whose chart was not read."""

from __future__ import annotations

from typing import NamedTuple

from analyzer.catalog import Catalog
from analyzer.formats.kubernetes.unread_charts.release import UnreadRelease
from analyzer.model.tree import Mapping


class StandIns(NamedTuple):
    """`objects` are deployed as a rendering would be. Unless they are `complete`, the caller reports a blind spot."""

    objects: tuple[Mapping, ...]
    complete: bool


def stand_ins(release: UnreadRelease, catalog: Catalog) -> StandIns:
    """The objects that the release is known or taken to make."""
    return StandIns(objects=(), complete=False)
