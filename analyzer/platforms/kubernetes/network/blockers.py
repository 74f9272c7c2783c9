"""The network policies that keep a pod in, or keep it from another, for explanations."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import partial

from analyzer.model.addresses import IPV4
from analyzer.model.blockers import Aspect, Blocker
from analyzer.model.graph import GraphBuilder
from analyzer.model.nodes import Kind, Node
from analyzer.model.values import Tristate
from analyzer.platforms.kubernetes.network import outbound
from analyzer.platforms.kubernetes.network.classes import PodClass
from analyzer.platforms.kubernetes.network.parties import Parties, outside
from analyzer.platforms.kubernetes.network.policy import Action
from analyzer.platforms.kubernetes.network.verdict import Matcher, PolicyStack, decide
from analyzer.platforms.kubernetes.pod import Endpoint


def between(
    graph: GraphBuilder, classes: Mapping[Endpoint, PodClass], parties: Parties, source: Node, target: Node | None
) -> Iterator[Blocker]:
    """The policies that keep the source from the target or, with no target, that limit its egress at all."""
    ends = {endpoint.node: pods for endpoint, pods in classes.items() if endpoint.node in (source, target)}
    if source not in ends:
        return
    egress, known = ends[source].egress, parties.known
    if target is None:
        yield from _limits(egress)
    elif target in ends:
        yield from _between_pods(parties, ends[source], ends[target], target)
    elif target in (graph.internet, graph.metadata):
        addresses = known.public if target is graph.internet else known.metadata
        yield from _refusals(egress, partial(outside, addresses & IPV4, None), f"egress to {target}")
    elif target.kind in (Kind.STORE, Kind.WORKLOAD) and not outbound.to_range(egress, known.private, None):
        yield from _refusals(egress, partial(outside, known.private, None), "egress to private addresses")


def _limits(egress: PolicyStack) -> Iterator[Blocker]:
    for selection in egress.selections:
        policy = selection.policy
        if policy.isolates or any(rule.action is Action.DENY for rule in policy.rules):
            yield Blocker(Aspect.NETWORK, f"{policy} limits its egress", policy.resource.span)


def _between_pods(parties: Parties, near: PodClass, far: PodClass, target: Node) -> Iterator[Blocker]:
    """Both ends must allow a port. If each allows only ports that the other does not, both are to thank."""
    is_near, is_far = (parties.node if end.on_node else partial(parties.pod, end.selected_by) for end in (near, far))
    sent = outbound.all_ports(decide(near.egress, is_far, far.named_ports))
    admitted = outbound.all_ports(decide(far.ingress, is_near, far.named_ports))
    if sent & admitted:
        return
    if not sent or admitted:
        but = f", except on {', '.join(sent.names())}" if sent else ""
        yield from _refusals(near.egress, is_far, f"egress to {target}{but}")
    if not admitted or sent:
        but = f", except on {', '.join(admitted.names())}" if admitted else ""
        yield from _refusals(far.ingress, is_near, f"ingress from it to {target}{but}")


def _refusals(stack: PolicyStack, matches: Matcher, what: str) -> list[Blocker]:
    """The rules that deny a connection or, with none, the policies that isolate the pod."""
    policies = [selection.policy for selection in stack.selections if selection.truth is Tristate.YES]
    denials = [
        Blocker(Aspect.NETWORK, f"{policy} denies {what}", rule.span)
        for policy in policies
        for rule in policy.rules
        if rule.action is Action.DENY and matches(rule.peer) is Tristate.YES
    ]
    return denials or [
        Blocker(Aspect.NETWORK, f"{policy} allows no {what}", policy.resource.span)
        for policy in policies
        if policy.isolates
    ]
