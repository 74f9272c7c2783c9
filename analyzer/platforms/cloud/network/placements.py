"""Gathers what says where an asset runs: its own arguments, what it takes them from, and what puts it to use."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal, NamedTuple

from msgspec import Struct, field

from analyzer.catalog.rows import Row
from analyzer.model.assumptions import Assumption, all_of
from analyzer.model.facts import terraform as tf
from analyzer.model.facts.terraform import Resource, Root
from analyzer.model.spans import Span
from analyzer.model.tree import Tree
from analyzer.platforms.cloud import arguments
from analyzer.platforms.cloud.assets import Assets


class Donor(Row, frozen=True):
    """A resource that another names at `paths`, and whose fields that takes where it has none."""

    type: str
    paths: tuple[str, ...]


class PlacementRow(Row, frozen=True):
    """Where one type of resource says how it sits in a network. rules/catalog/aws_network.yaml explains the fields."""

    type: str
    fields: dict[str, tuple[str, ...]] = field(default_factory=dict)
    assigned: dict[str, tuple[str, ...]] = field(default_factory=dict)
    takes: tuple[Donor, ...] = ()
    runs_in: str | None = None
    unplaced: Literal["outside", "default", "anywhere"] | None = None
    modes: dict[str, Literal["outside", "vpc", "both", "sealed"]] = field(default_factory=lambda: {"": "vpc"})
    public: bool | Literal["subnet"] | None = None
    inverted: bool = False
    no_groups: Literal["unknown", "open"] | None = None
    listens: bool = False


Rows = Mapping[str, PlacementRow]


class Given(NamedTuple):
    root: Root
    value: Tree
    span: Span


class Placement(Struct, frozen=True):
    """The values of each field. `missing` are the fields that something which is not declared would have given."""

    fields: dict[str, list[Given]] = field(default_factory=dict)
    missing: frozenset[str] = frozenset()
    assumption: Assumption | None = None
    user: Resource | None = None

    def over(self, other: Placement) -> Placement:
        """These settings, and the other's where there are none."""
        assumption = all_of(self.assumption, other.assumption)
        return Placement(other.fields | self.fields, self.missing | other.missing, assumption, self.user)


def placements(assets: Assets, rows: Rows, root: Root, resource: Resource) -> list[Placement]:
    """Where a resource runs: one placement for each resource that puts it to use, or else its own."""
    own = settings(assets, rows, root, resource)
    used = [
        Placement(assumption=user.assumption, user=user.resource)
        .over(settings(assets, rows, user.root, user.resource))
        .over(own)
        for user in assets.users(resource)
        if user.resource.type in rows
    ]
    return used or [own]


def settings(assets: Assets, rows: Rows, root: Root, resource: Resource, depth: int = 3) -> Placement:
    row = rows.get(resource.type)
    if row is None:
        return Placement()
    fields = {
        name: given
        for name, paths in row.fields.items()
        if (given := [Given(root, *placed) for placed in arguments.placed_items(resource.arguments, paths)])
    }
    for name, (attribute, *path) in row.assigned.items():
        if value := tf.get(resource.attribute(attribute), *path):
            fields[name] = [Given(root, value, resource.span)]
    found = Placement(fields)
    if not depth:
        return found
    for link in row.takes:
        values = arguments.items(resource.arguments, link.paths)
        matches = assets.at(root, resource.arguments, link.paths, link.type)
        if values and not matches:
            missing = rows[link.type].fields.keys()
            found = found.over(Placement(missing=frozenset(missing)))
        for match in matches:
            found = found.over(settings(assets, rows, match.root, match.resource, depth - 1))
    return found
