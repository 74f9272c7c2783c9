"""The kinds of object that run pods, and where each keeps its pod template."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from analyzer.catalog import Catalog
from analyzer.catalog.kubernetes import KubernetesTable, WorkloadKind
from analyzer.platforms.kubernetes.fields import Field

_DEEPEST_TEMPLATE = 6


def workload_kinds(catalog: Catalog) -> Mapping[tuple[str, str], WorkloadKind]:
    """The listed kinds by API group and kind. A user's row comes first, and so replaces a built-in one."""
    kinds: dict[tuple[str, str], WorkloadKind] = {}
    for kind in catalog.read(KubernetesTable).workloads:
        kinds.setdefault((kind.group, kind.kind), kind)
    return kinds


def find_templates(place: Field, depth: int = 0) -> Iterator[Field]:
    """The pod templates anywhere in an object of an unlisted kind: mappings whose `spec.containers` have images."""
    if place.is_mapping and _is_template(place):
        yield place
    elif depth < _DEEPEST_TEMPLATE and (place.is_mapping or place.is_list):
        children = place.entries().values() if place.is_mapping else place.items()
        for child in children:
            yield from find_templates(child, depth + 1)


def _is_template(place: Field) -> bool:
    spec = place["spec"]
    if not spec.is_mapping or not spec["containers"].is_list:
        return False
    return any(item.is_mapping and item["image"].present for item in spec["containers"].items())
