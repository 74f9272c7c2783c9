"""What keeps a pod from the identities and secrets of a cloud, for explanations."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from analyzer.model.blockers import Aspect, Blocker
from analyzer.model.nodes import Kind, Node
from analyzer.model.values import Tristate
from analyzer.platforms.bridges.pods import Pod, Pods
from analyzer.platforms.bridges.provider import Cloud
from analyzer.platforms.bridges.secret_sync import external_secrets
from analyzer.platforms.bridges.service_accounts import Naming, account_of, namings
from analyzer.platforms.bridges.trusts.claims import Account
from analyzer.platforms.kubernetes.workloads import Workload


def between(clusters: Sequence[Pods], clouds: Sequence[Cloud], source: Node, target: Node | None) -> Iterator[Blocker]:
    if target and target.kind is not Kind.IDENTITY and not _is_in_a_cloud(target, clouds):
        return
    for pods in clusters:
        if (pod := pods.all.get(source)) and pod.workload:
            yield from _distrust(pods, clouds, pod.workload)
            yield from _closed_metadata(pods, pod)
            if target and target.kind is Kind.SECRET:
                yield from _closed_stores(pods, pod.namespace)


def _is_in_a_cloud(node: Node, clouds: Sequence[Cloud]) -> bool:
    return any(asset.node is node for cloud in clouds for asset in cloud.assets.all)


def _distrust(pods: Pods, clouds: Sequence[Cloud], workload: Workload) -> Iterator[Blocker]:
    """The identities that the pod's service account asks for, and that do not take its tokens."""
    account = account_of(workload)
    for naming in namings(pods.built.objects, account):
        for cloud in clouds:
            if cloud.name == naming.cloud:
                yield from _refusals(pods, cloud, account, naming)


def _refusals(pods: Pods, cloud: Cloud, account: Account, naming: Naming) -> Iterator[Blocker]:
    trusting = {acceptance.identity for acceptance in cloud.trusts.admitting(pods.hosting, account)}
    named = cloud.identities(naming.name)
    for identity in named:
        if identity not in trusting:
            why = f"{identity} does not trust service account `{account}`"
            yield Blocker(Aspect.IDENTITY, why, identity.span or naming.span)
    if not trusting and not named:
        yield Blocker(Aspect.IDENTITY, f"no identity in these files trusts service account `{account}`", naming.span)


def _closed_metadata(pods: Pods, pod: Pod) -> Iterator[Blocker]:
    for group, _ in pods.seats(pod):
        if group.declared and pod.has_metadata_of(group) is Tristate.NO:
            yield Blocker(Aspect.IDENTITY, f"{group.title} keeps its own credentials from pods", group.metadata.span)


def _closed_stores(pods: Pods, namespace: str) -> Iterator[Blocker]:
    for store in external_secrets.stores_closed_to(pods.built.objects, namespace):
        why = f"ClusterSecretStore `{store.resource.name}` does not serve namespace `{namespace}`"
        yield Blocker(Aspect.SECRETS, why, store.at("spec.conditions").span)
