"""Finds what a cluster declares about its network, and hands each object to its reader."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from msgspec import Struct

from analyzer.model.addresses import IPV4, IPV6, Addresses
from analyzer.model.diagnostics import Code, Diagnostics, Level
from analyzer.model.facts.kubernetes import Cluster, Resource
from analyzer.model.structs import replace
from analyzer.model.values import SymbolicString
from analyzer.platforms.kubernetes.fields import Field
from analyzer.platforms.kubernetes.network import reading
from analyzer.platforms.kubernetes.network.admin import read_admin_policy
from analyzer.platforms.kubernetes.network.calico import CalicoReader, read_network_set
from analyzer.platforms.kubernetes.network.cilium import CiliumReader
from analyzer.platforms.kubernetes.network.conventions import Conventions
from analyzer.platforms.kubernetes.network.native import read_fqdn_policy, read_generated, read_network_policy
from analyzer.platforms.kubernetes.network.policy import NAMESPACE_NAME, OF_ACCOUNT, OF_NAMESPACE, Labels, Policy
from analyzer.platforms.kubernetes.network.services import Services, read_service

Reader = Callable[[Field], Iterable[Policy]]

_CALICO = ("projectcalico.org", "crd.projectcalico.org")
_ADMIN_KINDS = ("AdminNetworkPolicy", "BaselineAdminNetworkPolicy", "ClusterNetworkPolicy")


class Declared(Struct, frozen=True):
    """The labels of `namespaces` and `accounts` carry their prefixes. `ipv6` says that pods are known to have it."""

    policies: tuple[Policy, ...]
    unevaluated: tuple[Resource, ...]
    services: Services
    namespaces: dict[str, Labels]
    accounts: dict[tuple[str, str], Labels]
    pod_addresses: Addresses
    ipv6: bool


def read_declared(cluster: Cluster, known: Conventions, diagnostics: Diagnostics) -> Declared:
    by_kind: defaultdict[tuple[str, str], list[Resource]] = defaultdict(list)
    for resource in cluster.resources:
        by_kind[resource.group, resource.kind].append(resource)

    def objects(kind: str, groups: tuple[str, ...] = ("",)) -> list[Field]:
        return [Field.of(resource, diagnostics) for group in groups for resource in by_kind[group, kind]]

    namespaces = {root.resource.name: _labels(root, OF_NAMESPACE) for root in objects("Namespace")}
    services = Services([read_service(root, known) for root in objects("Service")], known)
    sets = [
        read_network_set(root, namespace_labels(namespaces, root.resource.namespace))
        for root in objects("NetworkSet", _CALICO) + objects("GlobalNetworkSet", _CALICO)
    ]
    calico = CalicoReader(services, sets, {root.resource.name: root for root in objects("Tier", _CALICO)})
    readers = _readers(known, CiliumReader(services, objects("CiliumCIDRGroup", ("cilium.io",))), calico)
    cidrs = [root.at("spec.cidr") for root in objects("IPPool", _CALICO)]
    pools = Addresses.union(reading.read_range(cidr) for cidr in cidrs if not cidr.unknown)
    return Declared(
        policies=tuple(policy for each in cluster.resources for policy in _policies(each, readers, known, diagnostics)),
        unevaluated=tuple(each for each in cluster.resources if _is_unevaluated(each, readers, known)),
        services=services,
        namespaces=namespaces,
        accounts={
            (root.resource.namespace, root.resource.name): _labels(root, OF_ACCOUNT)
            for root in objects("ServiceAccount")
        },
        pod_addresses=(pools & IPV4) or known.private,
        ipv6=bool(pools & IPV6) or any("IPv6" in root.at("spec.ipFamilies").strings() for root in objects("Service")),
    )


def namespace_labels(namespaces: dict[str, Labels], name: str) -> Labels:
    """The API server labels every namespace with its name."""
    return {**namespaces.get(name, {}), NAMESPACE_NAME: SymbolicString.of(name)}


def _labels(root: Field, prefix: str) -> Labels:
    return {prefix + key: value for key, value in root.at("metadata.labels").text_map().items()}


def _readers(known: Conventions, cilium: CiliumReader, calico: CalicoReader) -> dict[tuple[str, str], Reader]:
    return {
        **{(group, "NetworkPolicy"): read_network_policy for group in ("networking.k8s.io", "extensions", "")},
        ("networking.gke.io", "FQDNNetworkPolicy"): read_fqdn_policy,
        **{("policy.networking.k8s.io", kind): read_admin_policy for kind in _ADMIN_KINDS},
        **{("cilium.io", kind): cilium.read for kind in ("CiliumNetworkPolicy", "CiliumClusterwideNetworkPolicy")},
        **{(group, kind): calico.read for group in _CALICO for kind in ("NetworkPolicy", "GlobalNetworkPolicy")},
        **{(row.group, row.kind): partial(read_generated, generated=row) for row in known.table.generated_policies},
    }


def _is_unevaluated(resource: Resource, readers: dict[tuple[str, str], Reader], known: Conventions) -> bool:
    is_policy = f"{resource.group}/{resource.kind}" in known.table.unread_policies or resource.kind == "NetworkPolicy"
    return is_policy and (resource.group, resource.kind) not in readers


def _policies(
    resource: Resource, readers: dict[tuple[str, str], Reader], known: Conventions, diagnostics: Diagnostics
) -> Iterator[Policy]:
    reader = readers.get((resource.group, resource.kind))
    if reader is None:
        if _is_unevaluated(resource, readers, known):
            problem = "is of an API that Sandpath does not evaluate, so what it allows or denies is left out"
            Field.of(resource, diagnostics).blind_spot(Code.UNSUPPORTED, problem)
        return
    own = Diagnostics()
    root = Field.of(resource, own)
    policies = list(reader(root))
    found = own.sorted()
    for diagnostic in found:
        diagnostics.add(diagnostic)
    # The API server refuses a policy with an error in it, so such a policy must not seal anything.
    if any(diagnostic.level is Level.ERROR for diagnostic in found):
        yield from (replace(policy, doubt="it has an error") for policy in policies)
    elif not _is_served(Field.of(resource, diagnostics)["apiVersion"], known):
        yield from (replace(policy, doubt="no current API server accepts its `apiVersion`") for policy in policies)
    elif root["spec"].unknown:
        yield from (replace(policy, doubt="it is not known until deployment") for policy in policies)
    else:
        yield from policies


def _is_served(version: Field, known: Conventions) -> bool:
    served = known.table.served_versions.get(version.resource.group)
    if served is None or version.unknown or version.string().rpartition("/")[2] in served:
        return True
    if version.present:
        version.blind_spot(
            Code.INVALID_INPUT, "is not one that a current API server accepts, so the policy may not be in force"
        )
    return False
