"""Finds the workloads that KEDA starts for the jobs in a CI queue."""

from __future__ import annotations

from collections.abc import Iterator

from analyzer.catalog.sandboxes import SandboxesTable
from analyzer.model.evidence import Indicator
from analyzer.platforms.kubernetes.fields import Field
from analyzer.platforms.kubernetes.objects import Objects

_GROUP = "keda.sh"


def signs(objects: Objects, workload: Field) -> Iterator[Indicator]:
    """A ScaledJob has its own triggers. Other workloads have those of the ScaledObjects that name them."""
    scalers = [scaler for scaler in objects.of_kind(_GROUP, "ScaledObject") if _scales(scaler, workload)]
    if workload.resource.group == _GROUP:
        scalers.append(workload)
    types = (trigger["type"].string() for scaler in scalers for trigger in scaler.at("spec.triggers").items())
    if not objects.catalog.read(SandboxesTable).ci_scalers.isdisjoint(types):
        yield Indicator("ci-queue")


def _scales(scaler: Field, workload: Field) -> bool:
    target, resource = scaler.at("spec.scaleTargetRef"), workload.resource
    named = (target["kind"].string("Deployment"), scaler.resource.namespace, target["name"].string())
    return named == (resource.kind, resource.namespace, resource.name)
