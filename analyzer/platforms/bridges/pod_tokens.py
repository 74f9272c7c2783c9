"""The tokens for a cloud that a pod is given: by a webhook, by a projected volume, or by an agent on its node."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from analyzer.model.assumptions import Assumption, all_of, assume, if_maybe
from analyzer.model.facts import terraform as tf
from analyzer.model.ports import ALL_PORTS, Ports
from analyzer.model.spans import Span
from analyzer.model.values import SymbolicString, Tristate
from analyzer.platforms.bridges.pods import Pod, Pods
from analyzer.platforms.bridges.service_accounts import account_of, annotations_of
from analyzer.platforms.bridges.table import NodeAgent, WorkloadIdentity
from analyzer.platforms.kubernetes.fields import Field
from analyzer.platforms.kubernetes.releases import AS_VALUES_SAY
from analyzer.platforms.kubernetes.workloads import Workload

_NOT_DNS = ALL_PORTS - Ports.of([("tcp", 53, 53), ("udp", 53, 53), ("sctp", 53, 53)])
_NO_ROUTE = assume("it finds a way to the cloud's token service, to which network policy gives it no route")


class PodToken(NamedTuple):
    """With no `cloud`, it may be meant for any."""

    cloud: str | None
    audience: SymbolicString
    why: str
    span: Span
    assumption: Assumption | None = None


class PodTokens:
    def __init__(self, pods: Pods, rows: Mapping[str, WorkloadIdentity]) -> None:
        self._pods = pods
        self._rows = rows
        self._webhooks = [row for row in rows.values() if row.audience and self._has_webhook(row)]

    def usable(self, pod: Pod, workload: Workload, clouds: Iterable[str]) -> Iterator[PodToken]:
        """The tokens in its files and from the agents of these clouds, with what its network policy leaves of each."""
        unread = AS_VALUES_SAY if workload.root.resource.is_opaque else None
        for token in self.in_files(workload):
            exchange = self._rows[token.cloud].exchange if token.cloud else None
            is_cut_off = self._pods.may_send(pod, "0.0.0.0/0", _NOT_DNS, exchange) is Tristate.NO
            yield token._replace(assumption=all_of(token.assumption, unread, _NO_ROUTE if is_cut_off else None))
        for agent, token in self.from_agents(workload, clouds):
            if (served := self._is_served(pod, agent)) is not Tristate.NO:
                yield token._replace(assumption=all_of(unread, if_maybe(served, f"{agent.name} answers it")))

    def in_files(self, workload: Workload) -> Iterator[PodToken]:
        yield from self._from_webhooks(workload)
        yield from _projected(workload)

    def from_agents(self, workload: Workload, clouds: Iterable[str]) -> Iterator[tuple[NodeAgent, PodToken]]:
        """What the agent of each cloud would give it, if that answers."""
        for cloud in dict.fromkeys(clouds):
            if agent := self._rows[cloud].agent:
                yield agent, _of_account(workload, cloud, SymbolicString.of(agent.audience))

    def _has_webhook(self, row: WorkloadIdentity) -> bool:
        """A cluster that leaves the switch unset may have the webhook from a chart."""
        clusters = [cluster.resource for cluster in self._pods.hosting.hosts]
        if not row.switch or not clusters:
            return True
        return any(not cluster or tf.literal(cluster.get(row.switch)) != "false" for cluster in clusters)

    def _from_webhooks(self, workload: Workload) -> Iterator[PodToken]:
        """A webhook adds its token whether or not the account's own is mounted."""
        annotations = annotations_of(self._pods.built.objects, account_of(workload))
        for row in self._webhooks:
            if (injected := _is_injected(row, workload, annotations)) is not Tristate.NO:
                chosen = annotations.get(row.audience_annotation)
                token = _of_account(workload, row.cloud, (chosen and chosen.text()) or SymbolicString.of(row.audience))
                yield token._replace(assumption=if_maybe(injected, f"its label `{row.label}` is true"))

    def _is_served(self, pod: Pod, agent: NodeAgent) -> Tristate:
        seats = self._pods.seats(pod)
        runs = Tristate.any(seat.group.agent for seat in seats) if seats else Tristate.YES
        reached = Tristate.any(self._pods.may_send(pod, address, Ports.tcp(port)) for address, port in agent.addresses)
        if agent.intercepts:
            return runs & reached & ~pod.on_host
        return runs & (reached | Tristate.MAYBE)


def _of_account(workload: Workload, cloud: str, audience: SymbolicString) -> PodToken:
    return PodToken(cloud, audience, f"runs as service account `{account_of(workload)}`", workload.account_span)


def _is_injected(row: WorkloadIdentity, workload: Workload, annotations: Mapping[str, Field]) -> Tristate:
    if row.label:
        return workload.labels.get(row.label, SymbolicString()).equals(SymbolicString.of("true"))
    skipped = workload.annotations.get(row.skip_annotation)
    names = {name.strip() for name in skipped.string().split(",")} if skipped else set()
    is_skipped = bool(names) and all(container.name in names for container in workload.pod.exposed)
    return Tristate.of(row.annotation in annotations and bool(annotations[row.annotation].string()) and not is_skipped)


def _projected(workload: Workload) -> Iterator[PodToken]:
    why = f"is given a token of service account `{account_of(workload)}`"
    for container in workload.pod.exposed:
        volumes = [mount.volume for mount in container.mounts if mount.volume]
        for volume in volumes:
            for source in volume.at("projected.sources").items():
                token = source["serviceAccountToken"]
                if audience := token["audience"].text():
                    yield PodToken(None, audience, why, token.span, container.assumption)
