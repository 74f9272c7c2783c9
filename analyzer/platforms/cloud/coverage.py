"""Counts the resource types that a scan met and does not model."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from analyzer.catalog import Catalog
from analyzer.catalog.globs import Globs
from analyzer.catalog.rows import Table
from analyzer.model.diagnostics import Code, Diagnostics
from analyzer.model.facts import terraform as tf
from analyzer.model.facts.terraform import Resource, Root

_NAMED = 5


class CoverageTable(Table, frozen=True):
    file = "coverage"

    composed: tuple[str, ...]
    reported_elsewhere: Globs
    inert: Globs


class CoverageTypesTable(Table, frozen=True):
    file = "coverage_types"

    understood: frozenset[str]


def note_unmodelled(roots: Sequence[Root], catalog: Catalog, diagnostics: Diagnostics) -> None:
    # Instances of one block, and one block in several deployments, count once.
    managed = (resource for root in roots for resource in root.resources if not resource.is_data)
    blocks = {(declared_type(resource), resource.span.file, resource.span.line) for resource in managed}
    counts = Counter(kind for kind, _, _ in sorted(blocks) if _is_unmodelled(kind, catalog))
    if counts:
        diagnostics.note(Code.UNSUPPORTED, _message(counts), subject=(len(counts), *counts.most_common(_NAMED)))


def unmodelled(root: Root, catalog: Catalog) -> list[Resource]:
    managed = [(resource, declared_type(resource)) for resource in root.resources if not resource.is_data]
    types = {kind for kind in {kind for _, kind in managed} if _is_unmodelled(kind, catalog)}
    return [resource for resource, kind in managed if kind in types]


def _is_unmodelled(kind: str, catalog: Catalog) -> bool:
    if kind in catalog.read(CoverageTypesTable).understood:
        return False
    table = catalog.read(CoverageTable)
    return not (table.reported_elsewhere.match(kind) or table.inert.match(kind))


def _message(counts: Counter[str]) -> str:
    named = ", ".join(f"`{kind}` ({count})" for kind, count in counts.most_common(_NAMED))
    more = f" and {len(counts) - _NAMED} more" if len(counts) > _NAMED else ""
    subject = "1 resource type is" if len(counts) == 1 else f"{len(counts)} resource types are"
    return f"{subject} not modelled, so only what the arguments name is followed: {named}{more}"


def declared_type(resource: Resource) -> str:
    """The type of a resource, which for an `azapi_resource` is that in Resource Manager."""
    declared = tf.text(resource.get("type")) if resource.type == "azapi_resource" else None
    return str(declared).partition("@")[0].lower() if declared else resource.type
