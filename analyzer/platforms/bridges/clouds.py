"""Runs each cloud's platform on Terraform roots. A platform is imported only if it has resources."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from msgspec import Struct

from analyzer.catalog import Catalog
from analyzer.model.diagnostics import Diagnostics
from analyzer.model.facts.terraform import Root
from analyzer.model.inventory import Inventory
from analyzer.platforms.aws import build as aws
from analyzer.platforms.azure import build as azure
from analyzer.platforms.bridges.aks import Aks
from analyzer.platforms.bridges.eks.provider import Eks
from analyzer.platforms.bridges.gke import Gke
from analyzer.platforms.cloud import coverage, indirect
from analyzer.platforms.gcp import build as gcp

if TYPE_CHECKING:
    from analyzer.platforms.aws.build import Built as Aws
    from analyzer.platforms.azure.build import Built as Azure
    from analyzer.platforms.bridges.provider import Cloud
    from analyzer.platforms.gcp.build import Built as Gcp


class Clouds(Struct):
    """What was built, for the joins to other formats. None for a cloud of which nothing is declared."""

    aws: Aws | None = None
    gcp: Gcp | None = None
    azure: Azure | None = None


def build(roots: Sequence[Root], inventory: Inventory, catalog: Catalog, diagnostics: Diagnostics) -> Clouds:
    providers = {resource.type.partition("_")[0] for root in roots for resource in root.resources}
    clouds = Clouds()
    if providers & {"aws", "awscc"}:
        clouds.aws = aws.build(roots, inventory, catalog, diagnostics)
    if "google" in providers:
        clouds.gcp = gcp.build(roots, inventory, catalog, diagnostics)
    if providers & {"azurerm", "azuread", "azapi"}:
        clouds.azure = azure.build(roots, inventory, catalog, diagnostics)
    for built in (clouds.aws, clouds.gcp, clouds.azure):
        if built:
            indirect.connect(built.estate, inventory, catalog)
    coverage.note_unmodelled(roots, catalog, diagnostics)
    return clouds


def for_joins(clouds: Clouds, catalog: Catalog) -> list[Cloud]:
    found: list[Cloud] = []
    if clouds.aws:
        found.append(Eks(clouds.aws, catalog))
    if clouds.gcp:
        found.append(Gke(clouds.gcp, catalog))
    if clouds.azure:
        found.append(Aks(clouds.azure, catalog))
    return found
