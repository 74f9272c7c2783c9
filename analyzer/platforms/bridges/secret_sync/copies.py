"""The record of a cloud's secret that a controller has copied into a cluster."""

from __future__ import annotations

from msgspec import Struct

from analyzer.model.assumptions import Assumption
from analyzer.model.spans import Span
from analyzer.platforms.cloud.assets import Asset
from analyzer.platforms.kubernetes.data import SecretData
from analyzer.platforms.kubernetes.workloads import Workload


class SecretCopy(Struct, frozen=True, kw_only=True):
    """A cloud's secret, or with `whole` off a part of it, is under `key` in `target`, or with no key spread over it.

    `only` is the one workload for which it is fetched.
    """

    secret: Asset
    target: SecretData
    key: str | None
    span: Span
    assumption: Assumption | None
    whole: bool = True
    only: Workload | None = None
