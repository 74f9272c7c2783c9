"""How a path tells of a connection: the line that allows it, the reason, and the change that would stop it."""

from __future__ import annotations

from typing import NamedTuple

from analyzer.model.edges import Cause
from analyzer.model.spans import Span
from analyzer.platforms.kubernetes.network.policy import Entity, Pods, Policy
from analyzer.platforms.kubernetes.network.policy_fix import egress_policy
from analyzer.platforms.kubernetes.network.verdict import AllowedPorts
from analyzer.platforms.kubernetes.pod import Endpoint


class Explanation(NamedTuple):
    """Why one end allows a connection. `reason` reads after a colon: "no policy limits its egress"."""

    reason: str
    span: Span
    cause: Cause


def leaving(endpoint: Endpoint, grant: AllowedPorts) -> Explanation:
    if endpoint.host_network is not None:
        advice = "remove `hostNetwork`, so that network policies apply to this pod"
        cause = Cause(f"host-network:{endpoint.node.id}", "`hostNetwork`", endpoint.host_network, advice).removable()
        return Explanation("it uses the node's network, where no policy applies", cause.span, cause)
    if grant.policy is None or grant.rule is None:
        advice = (
            f"add a NetworkPolicy in namespace `{endpoint.resource.namespace}` that selects this pod, with "
            "`policyTypes: [Egress]` and rules for only what it needs"
        )
        cause = Cause(f"no-egress-policy:{endpoint.node.id}", "egress that no policy limits", _home(endpoint), advice)
        return Explanation("no policy limits this egress", cause.span, cause._replace(edits=egress_policy(endpoint)))
    if grant.rule.span == grant.policy.resource.span and not isinstance(grant.policy.subject, Pods):
        advice = "give it a network policy of its own, in place of the default, that lists only what it needs"
    elif grant.rule.peer is Entity.ANYONE:
        advice = "name the destinations of this rule: with none, it allows them all"
    else:
        advice = "narrow this rule to the destinations and ports that the pod needs"
    return _allowed(grant.policy, grant.rule.span, advice)


def entering(endpoint: Endpoint, grant: AllowedPorts) -> Explanation:
    if endpoint.host_network is not None:
        advice = "remove `hostNetwork`, so that network policies can protect this pod"
        cause = Cause(f"host-listener:{endpoint.node.id}", "`hostNetwork`", endpoint.host_network, advice)
        return Explanation("it listens on the node's network, where no policy applies", cause.span, cause)
    if grant.policy is not None and grant.rule is not None:
        return _allowed(grant.policy, grant.rule.span, "narrow this rule to the pods that need to connect")
    advice = (
        f"add a NetworkPolicy in namespace `{endpoint.resource.namespace}` that selects this pod and admits only "
        "its clients"
    )
    cause = Cause(f"no-ingress-policy:{endpoint.node.id}", "ingress that no policy limits", _home(endpoint), advice)
    return Explanation("no policy limits this ingress", cause.span, cause)


def _allowed(policy: Policy, span: Span, advice: str) -> Explanation:
    resource = policy.resource
    key = f"{policy.direction}-policy:{resource.kind}/{resource.namespace}/{resource.name}"
    cause = Cause(key, f"the {policy.direction} that {policy} allows", span, advice)
    return Explanation(f"{policy} allows the {policy.direction}", span, cause)


def _home(endpoint: Endpoint) -> Span:
    return endpoint.node.span or endpoint.resource.span
