"""The rows of rules/catalog/terraform_*.yaml: what providers compute. terraform_core.yaml explains the fields."""

from __future__ import annotations

from typing import Any

from msgspec import Struct, field

from analyzer.catalog import Catalog, rules_folder


class Row(Struct, frozen=True):
    type: str = ""
    name: str | None = None
    computed: dict[str, Any] = field(default_factory=dict)
    unique: list[str] = field(default_factory=list)
    secret: list[str] = field(default_factory=list)
    secret_if: dict[str, str] = field(default_factory=dict)
    carries: list[str] = field(default_factory=list)
    renders: dict[str, list[str]] = field(default_factory=dict)
    finds: list[str] = field(default_factory=list)
    finds_type: str | None = None
    same_for: list[str] = field(default_factory=list)


class ProviderRow(Struct, frozen=True):
    name: str = ""
    cloud: str = ""
    default_tags: list[str] = field(default_factory=list)
    settings: dict[str, dict[str, Any]] = field(default_factory=dict)


class Schema(Struct, frozen=True):
    providers: dict[str, ProviderRow]
    resources: dict[str, Row]
    data: dict[str, Row]


def build(catalog: Catalog) -> Schema:
    names = sorted(path.stem for path in (rules_folder() / "catalog").glob("terraform_*.yaml"))

    def rows(section: str) -> list[dict[str, Any]]:
        return [row for name in names for row in reversed(catalog.table(name).get(section, []))]

    return Schema(
        {row["name"]: ProviderRow(**row) for row in rows("providers")},
        {row["type"]: Row(**row) for row in rows("resources")},
        {row["type"]: Row(**row) for row in rows("data")},
    )
