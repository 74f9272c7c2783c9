"""Counts the resource types that a scan met and does not model."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from analyzer.catalog import Catalog, patterns
from analyzer.model.diagnostics import Code, Diagnostics
from analyzer.model.facts import terraform as tf
from analyzer.model.facts.terraform import Resource, Root

_NAMED = 5


def note_unmodelled(roots: Sequence[Root], catalog: Catalog, diagnostics: Diagnostics) -> None:
    table = catalog.table("coverage")
    understood = frozenset(catalog.table("coverage_types")["understood"])
    passed_over = patterns([*table["reported_elsewhere"], *table["inert"]])
    # Instances of one block, and one block in several deployments, count once.
    blocks = {
        (_type(each), each.span.file, each.span.line) for root in roots for each in root.resources if not each.is_data
    }
    counts = Counter(kind for kind, _, _ in sorted(blocks) if kind not in understood and not passed_over.match(kind))
    if counts:
        named = ", ".join(f"`{kind}` ({count})" for kind, count in counts.most_common(_NAMED))
        more = f" and {len(counts) - _NAMED} more" if len(counts) > _NAMED else ""
        subject = "1 resource type is" if len(counts) == 1 else f"{len(counts)} resource types are"
        message = f"{subject} not modelled, so no path leads through: {named}{more}"
        diagnostics.note(Code.UNSUPPORTED, message, subject=(len(counts), *counts.most_common(_NAMED)))


def _type(resource: Resource) -> str:
    declared = tf.text(resource.get("type")) if resource.type == "azapi_resource" else None
    return str(declared).partition("@")[0].lower() if declared else resource.type
