"""The cloud identities as which a controller fetches secrets for a service account."""

from __future__ import annotations

from collections.abc import Iterable

from analyzer.model.assumptions import Assumption
from analyzer.model.nodes import Node
from analyzer.model.oidc import Acceptance, NamedIdentity
from analyzer.model.values import SymbolicString
from analyzer.platforms.bridges.cluster_match import Hosting
from analyzer.platforms.bridges.provider import Cloud
from analyzer.platforms.bridges.service_accounts import look_up, namings
from analyzer.platforms.bridges.table import JoinsTable
from analyzer.platforms.bridges.trusts.claims import Account
from analyzer.platforms.kubernetes.objects import Objects

Readers = list[tuple[Node, Assumption | None]] | None  # None if it is not known who reads


def of_account(
    cloud: Cloud, objects: Objects, hosting: Hosting, account: Account, name: SymbolicString | None = None
) -> Readers:
    """A controller asks for the identity with this name, or else for the one that the account names."""
    named = [look_up(cloud, wanted) for wanted in ([name] if name else _annotated(cloud, objects, account))]
    accepted = list(cloud.trusts.admitting(hosting, account))
    if meant := [acceptance for acceptance in accepted if _is_meant(acceptance, named)]:
        return _readers(meant)
    if not all(identity.candidates for identity in named):
        return _plainly_trusting(accepted) or _unless_all_declared(cloud, objects)
    if not named and not objects.find("", "ServiceAccount", *account):
        return _plainly_trusting(accepted) or None
    return []


def of_nodes(cloud: Cloud, hosting: Hosting, name: SymbolicString | None) -> Readers:
    """The identity that is named, or else any that the cluster's nodes have."""
    if name and (named := cloud.identities(name)):
        return [(identity, None) for identity in named]
    hosts = hosting.declared_in(cloud)
    return [(identity, host.assumption) for host in hosts for identity in cloud.node_identities(host.resource)] or None


def _annotated(cloud: Cloud, objects: Objects, account: Account) -> list[SymbolicString]:
    return [naming.name for naming in namings(objects, account) if naming.cloud == cloud.name]


def _is_meant(acceptance: Acceptance, named: list[NamedIdentity]) -> bool:
    return acceptance.chosen or any(identity.means(acceptance) for identity in named)


def _plainly_trusting(accepted: list[Acceptance]) -> Readers:
    return _readers(acceptance for acceptance in accepted if not acceptance.vague)


def _unless_all_declared(cloud: Cloud, objects: Objects) -> Readers:
    """An id that the cloud assigns matches no declaration, so it is no sign of an identity that is not in the files."""
    is_assigned = any(row.cloud == cloud.name and row.assigned for row in objects.catalog.read(JoinsTable).identities)
    return [] if is_assigned and cloud.trusts.accounts else None


def _readers(accepted: Iterable[Acceptance]) -> Readers:
    return [(acceptance.identity, acceptance.assumption) for acceptance in accepted]
