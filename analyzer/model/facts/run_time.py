"""Sandboxes that are started at run time, as their owner describes them."""

from __future__ import annotations

from collections.abc import Mapping

from msgspec import Struct

from analyzer.model.spans import Span


class DescribedPod(Struct, frozen=True, eq=False):
    """Pods that a launcher creates. `account` and `runtime` are empty where they are left to the cluster."""

    name: str
    span: Span
    namespace: str
    labels: Mapping[str, str]
    account: str
    runtime: str


class DescribedContainer(Struct, frozen=True, eq=False):
    """Containers that a launcher starts on a Docker network."""

    name: str
    span: Span
    network: str
    runtime: str


Description = DescribedPod | DescribedContainer


def started_by(launcher: str) -> str:
    """The name of the sandboxes that a workload starts."""
    return f"started-by/{launcher}"
