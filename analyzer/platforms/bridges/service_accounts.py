"""The cloud identities that a service account or a pod asks for by name."""

from __future__ import annotations

from typing import NamedTuple

from analyzer.model.oidc import NamedIdentity
from analyzer.model.spans import Span
from analyzer.model.values import SymbolicString
from analyzer.platforms.bridges.provider import Cloud
from analyzer.platforms.bridges.table import JoinsTable
from analyzer.platforms.bridges.trusts.claims import Account
from analyzer.platforms.kubernetes.fields import Field
from analyzer.platforms.kubernetes.objects import Objects
from analyzer.platforms.kubernetes.workloads import Workload


class Naming(NamedTuple):
    """An annotation or a variable that says which identity to ask for. `by` reads as "whose annotation"."""

    cloud: str
    name: SymbolicString
    by: str
    span: Span


def account_of(workload: Workload) -> Account:
    return Account(workload.namespace, str(workload.account))


def declared_accounts(objects: Objects) -> dict[Account, Span]:
    declared = objects.of_kind("", "ServiceAccount")
    return {Account(root.resource.namespace, root.resource.name): root.span for root in declared}


def annotations_of(objects: Objects, account: Account) -> dict[str, Field]:
    declared = objects.find("", "ServiceAccount", *account)
    return declared.at("metadata.annotations").entries() if declared else {}


def namings(objects: Objects, account: Account) -> list[Naming]:
    """What the account's annotations ask for."""
    annotations = annotations_of(objects, account)
    return [
        Naming(row.cloud, name, "whose annotation", field.span)
        for row in objects.catalog.read(JoinsTable).identities
        if (field := annotations.get(row.annotation)) and (name := field.text()) and name.pieces
    ]


def look_up(cloud: Cloud, name: SymbolicString) -> NamedIdentity:
    return NamedIdentity(cloud.name, tuple(cloud.identities(name)), is_unknown(name))


def is_unknown(name: SymbolicString) -> bool:
    """Whether no part of a name is known."""
    return len(name.pieces) == 1 and name.literal is None
