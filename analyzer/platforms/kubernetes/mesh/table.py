"""Istio's conventions. The comments of rules/catalog/mesh.yaml explain the fields."""

from __future__ import annotations

from analyzer.catalog.rows import Table


class MeshTable(Table, frozen=True):
    file = "mesh"

    root_namespace: str
    trust_domain: str
    sidecar: str
    sources: dict[str, str]
    conditions: dict[str, str]
    operations: dict[str, str]
    request_conditions: tuple[str, ...]
