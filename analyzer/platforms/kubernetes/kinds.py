"""The kinds of object that run pods, and where each keeps its pod template."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from analyzer.catalog import Catalog
from analyzer.catalog.kubernetes import WorkloadKind
from analyzer.model.diagnostics import UsageError, suggest
from analyzer.platforms.kubernetes.fields import Field

_DEEPEST_TEMPLATE = 6


def workload_kinds(catalog: Catalog) -> Mapping[tuple[str, str], WorkloadKind]:
    kinds: dict[tuple[str, str], WorkloadKind] = {}
    for kind in map(_checked, catalog.table("kubernetes")["workloads"]):
        kinds.setdefault((kind.group, kind.kind), kind)
    return kinds


def _checked(row: Any) -> WorkloadKind:
    """Users add rows, so a mistake in one is a mistake of configuration."""
    where = "a row of `workloads` in the `kubernetes` catalog"
    if not isinstance(row, dict) or not {"group", "kind"} <= row.keys() or not {"template", "inline"} & row.keys():
        raise UsageError(f"{where} needs `group`, `kind`, and `template` or `inline`")
    example = WorkloadKind("", "", template="")
    known = example.__struct_fields__
    for key, value in row.items():
        if key not in known:
            raise UsageError(f"{where} has the unknown key `{key}`.{suggest(str(key), known)}")
        parts = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
        words = all(isinstance(part, str) or (part is None and key == "labels") for part in parts)
        if not isinstance(value, type(getattr(example, key))) or not words:
            raise UsageError(f"`{key}` in {where} has the wrong type")
    if row.get("linked_secret") and row["linked_secret"].keys() != {"name", "kind", "secret", "key"}:
        raise UsageError(f"`linked_secret` in {where} needs `name`, `kind`, `secret` and `key`")
    return WorkloadKind(**row)


def find_templates(place: Field, depth: int = 0) -> Iterator[Field]:
    """The pod templates anywhere in an object of an unlisted kind: mappings whose `spec.containers` have images."""
    if place.is_mapping and _is_template(place):
        yield place
    elif depth < _DEEPEST_TEMPLATE and (place.is_mapping or place.is_list):
        for child in place.entries().values() if place.is_mapping else place.items():
            yield from find_templates(child, depth + 1)


def _is_template(place: Field) -> bool:
    spec = place["spec"]
    if not spec.is_mapping or not spec["containers"].is_list:
        return False
    return any(item.is_mapping and item["image"].present for item in spec["containers"].items())
