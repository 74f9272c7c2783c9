"""Where each pod may run and what it may send, be it declared or made by an attacker."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property

from msgspec import Struct

from analyzer.catalog import patterns as globs
from analyzer.model import patterns
from analyzer.model.assumptions import Assumption, all_of, assume, if_maybe
from analyzer.model.edges import Cause
from analyzer.model.facts.kubernetes import Resource
from analyzer.model.nodes import Node
from analyzer.model.ports import ALL_PORTS, Ports
from analyzer.model.spans import Span
from analyzer.model.values import Symbol, SymbolicString, Tristate
from analyzer.platforms.bridges.cluster_match import Hosting
from analyzer.platforms.bridges.provider import NodeGroup, hub
from analyzer.platforms.kubernetes.build import Built
from analyzer.platforms.kubernetes.contents import ADDRESSES, Member
from analyzer.platforms.kubernetes.network.build import Egress
from analyzer.platforms.kubernetes.pools import Placement
from analyzer.platforms.kubernetes.selectors import read_selector
from analyzer.platforms.kubernetes.workloads import Workload

Seat = tuple[NodeGroup, Assumption | None]  # a group, and what it assumes that a pod runs there

_ANY_TAINT = ""


class Pod(Struct, frozen=True, eq=False):
    """With no `workload`, it is one that an attacker makes, with the labels and the nodes that suit it."""

    node: Node
    namespace: str
    span: Span
    workload: Workload | None = None
    on_host: Tristate = Tristate.NO


class Pods:
    def __init__(self, built: Built, hosting: Hosting) -> None:
        self.built = built
        self.hosting = hosting
        self.all: dict[Node, Pod] = {}
        self._objects = objects = built.objects
        self._own_labels = globs(objects.catalog.table("joins")["node_labels"])
        self._by_namespace: defaultdict[str, list[Workload]] = defaultdict(list)
        self._seats: dict[Placement, list[Seat]] = {}
        self.groups: list[Seat] = [
            (group, all_of(why, group.assumption))
            for cluster, why in hosting.hosts.items()
            for group in cluster.cloud.node_groups(cluster, built)
        ]
        for workload in built.endpoints:
            on_host = workload.pod["hostNetwork"].truth()
            self.all[workload.node] = Pod(workload.node, workload.namespace, workload.root.span, workload, on_host)
            self._by_namespace[workload.namespace].append(workload)
        for name, namespace in objects.namespaces.items() if self.groups else ():
            span, cluster = namespace.span or self.groups[0][0].span, objects.cluster
            node = hub(f"{namespace.id}/new-pod", "an address in namespace", name, cluster.deployment)
            self.all[node] = Pod(node, name, span)
            built.contents.add(ADDRESSES, Member(node, name, (), span))

    def seats(self, pod: Pod) -> list[Seat]:
        """The node groups that it can be scheduled on. A group that selects it takes it from all others."""
        if not pod.workload:
            return self.groups
        selecting = [(group, why, _selects(group, pod.workload)) for group, why in self.groups if group.selectors]
        found = [_seat(group, why, truth) for group, why, truth in selecting if truth is not Tristate.NO]
        if any(truth is Tristate.YES for _, _, truth in selecting):
            return found
        runtime = pod.workload.pod["runtimeClassName"].string()
        if isolating := [seat for seat in self.groups if seat[0].runtime and runtime.startswith(seat[0].runtime)]:
            wants = Placement(self.built.pools.placement_of(pod.workload).wants, frozenset({_ANY_TAINT}))
            return [_seat(*seat, fit) for seat in isolating if (fit := self._fits(wants, seat[0])) is not Tristate.NO]
        placement = self.built.pools.placement_of(pod.workload)
        if placement not in self._seats:
            fits = [(group, why, self._fits(placement, group)) for group, why in self.groups if not group.selectors]
            self._seats[placement] = [_seat(*each) for each in fits if each[2] is not Tristate.NO]
        return found + self._seats[placement]

    def egress(self, pod: Pod, cidr: str, hostname: str | None = None) -> list[Egress]:
        """What policy lets it send to an address outside the cluster."""
        network, endpoints = self.built.network, self.built.endpoints
        if pod.workload:
            return list(network.egress_to(endpoints[pod.workload], cidr, hostname))
        models = self._by_namespace.get(pod.namespace, [])
        is_fenced = not self._fenced.isdisjoint({pod.namespace, ""})
        if is_fenced and models:
            return list(
                dict.fromkeys(way for each in models for way in network.egress_to(endpoints[each], cidr, hostname))
            )
        cause = Cause("egress", "its namespace", pod.span, "deny egress by default in this namespace")
        assumption = assume("the network policies of its namespace let it out") if is_fenced else None
        return [Egress(ALL_PORTS, "no policy need select it", pod.span, cause, assumption)]

    def goes_by_name(self, pod: Pod) -> bool:
        models = [pod.workload] if pod.workload else self._by_namespace.get(pod.namespace, [])
        return any(self.built.network.goes_by_name(self.built.endpoints[each]) for each in models)

    def may_send(self, pod: Pod, cidr: str, ports: Ports, hostname: str | None = None) -> Tristate:
        ways = (way for way in self.egress(pod, cidr, hostname) if way.ports & ports)
        return Tristate.any(Tristate.MAYBE if way.assumption else Tristate.YES for way in ways)

    @cached_property
    def _fenced(self) -> set[str]:
        """The namespaces whose every pod may have its egress limited. The empty one stands for all."""
        policies = (each for each in self._objects.cluster.resources if each.kind.endswith("NetworkPolicy"))
        return {each.namespace for each in policies if self._fences(each)}

    def _fences(self, policy: Resource) -> bool:
        if policy.group != "networking.k8s.io":
            return True
        spec = self._objects.root(policy)["spec"]
        limits_egress = "Egress" in spec["policyTypes"].strings() or spec["egress"].present
        return limits_egress and read_selector(spec["podSelector"]).empty

    def _fits(self, placement: Placement, group: NodeGroup) -> Tristate:
        if _ANY_TAINT not in placement.tolerates and not group.taints <= placement.tolerates:
            return Tristate.NO
        return Tristate.all(want.matches(self._labels(group, want.key)) for want in placement.wants)

    def _labels(self, group: NodeGroup, key: str) -> Mapping[str, SymbolicString]:
        """Kubernetes and the cloud put labels on a node that no file shows."""
        if key not in group.labels and (group.more_labels or self._own_labels.match(key)):
            return {key: SymbolicString.of(Symbol(f"{group.node.id}#{key}", key))}
        return group.labels


def _seat(group: NodeGroup, why: Assumption | None, fits: Tristate) -> Seat:
    return group, all_of(why, if_maybe(fits, f"it can be scheduled on {group.title}"))


def _selects(group: NodeGroup, workload: Workload) -> Tristate:
    def answers() -> Iterator[Tristate]:
        for namespace, labels in group.selectors:
            held = (
                patterns.matches(value, workload.labels.get(key, SymbolicString.of("\0")))
                for key, value in labels.items()
            )
            yield patterns.matches(namespace, SymbolicString.of(workload.namespace)) & Tristate.all(held)

    return Tristate.any(answers())
