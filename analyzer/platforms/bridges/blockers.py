"""What keeps a pod from the identities and secrets of a cloud, for explanations."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from analyzer.model.blockers import Aspect, Blocker
from analyzer.model.nodes import Kind, Node
from analyzer.model.values import Tristate
from analyzer.platforms.bridges.pods import Pods
from analyzer.platforms.bridges.provider import Claim, Cloud
from analyzer.platforms.bridges.secret_sync import external_secrets
from analyzer.platforms.bridges.workload_identity import account_of, namings
from analyzer.platforms.kubernetes.workloads import Workload


def between(all_pods: Sequence[Pods], clouds: Sequence[Cloud], source: Node, target: Node | None) -> Iterator[Blocker]:
    in_a_cloud = any(each.node is target for cloud in clouds for each in cloud.assets.all)
    if target and not in_a_cloud and target.kind is not Kind.IDENTITY:
        return
    for pods in all_pods:
        if not ((pod := pods.all.get(source)) and pod.workload):
            continue
        yield from _distrust(pods, clouds, pod.workload)
        for group, _ in pods.seats(pod):
            served = group.metadata
            if group.declared and served.to_pods | (pod.on_host & served.to_host) is Tristate.NO:
                yield Blocker(Aspect.IDENTITY, f"{group.title} keeps its own credentials from pods", served.span)
        if target and target.kind is Kind.SECRET:
            namespace = pod.workload.namespace
            for store in external_secrets.stores_closed_to(pods.built.objects, namespace):
                why = f"ClusterSecretStore `{store.resource.name}` does not serve namespace `{namespace}`"
                yield Blocker(Aspect.SECRETS, why, store.at("spec.conditions").span)


def _distrust(pods: Pods, clouds: Sequence[Cloud], workload: Workload) -> Iterator[Blocker]:
    """The identities that its service account asks for, and that do not take its tokens."""
    account = account_of(workload)
    for naming in namings(pods.built.objects, account):
        for cloud in (each for each in clouds if each.name == naming.cloud):
            trusting = {each.identity for each in cloud.trusts(pods.hosting, Claim(account, None))}
            for identity in (each for each in cloud.identities(naming.name) if each not in trusting):
                why = f"{identity} does not trust service account `{'/'.join(account)}`"
                yield Blocker(Aspect.IDENTITY, why, identity.span or naming.span)
            if not trusting and not cloud.identities(naming.name):
                why = f"no identity in these files trusts service account `{'/'.join(account)}`"
                yield Blocker(Aspect.IDENTITY, why, naming.span)
