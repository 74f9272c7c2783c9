"""Gathers what says where an asset runs: its own arguments, what it takes them from, and what puts it to use."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from msgspec import Struct, field

from analyzer.model.assumptions import Assumption, all_of
from analyzer.model.facts import terraform as tf
from analyzer.model.facts.terraform import Resource, Root
from analyzer.model.spans import Span
from analyzer.model.tree import Tree
from analyzer.platforms.cloud import arguments
from analyzer.platforms.cloud.assets import Assets

Rows = Mapping[str, Mapping[str, Any]]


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
    """One for each resource that puts it to use, or else its own."""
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
    row = rows.get(resource.type, {})
    fields = {
        name: given
        for name, paths in row.get("fields", {}).items()
        if (given := [Given(root, *each) for each in arguments.placed_items(resource.arguments, paths)])
    }
    for name, (attribute, *path) in row.get("assigned", {}).items():
        if value := tf.get(resource.attribute(attribute), *path):
            fields[name] = [Given(root, value, resource.span)]
    found = Placement(fields)
    for link in row.get("takes", ()) if depth else ():
        values = arguments.items(resource.arguments, link["paths"])
        matches = assets.at(root, resource.arguments, link["paths"], link["type"])
        if values and not matches:
            missing = rows[link["type"]].get("fields", {}).keys()
            found = found.over(Placement(missing=frozenset(missing)))
        for match in matches:
            found = found.over(settings(assets, rows, match.root, match.resource, depth - 1))
    return found
