"""Whether a pod can connect to pods of which only the namespace is known, such as those of a remote chart."""

from __future__ import annotations

from functools import partial

from msgspec import Struct

from analyzer.model.spans import Span
from analyzer.model.unread import ANY_NAMESPACE
from analyzer.model.values import Tristate
from analyzer.platforms.kubernetes.network.classes import PodIndex
from analyzer.platforms.kubernetes.network.declared import DeclaredNetwork, namespace_labels
from analyzer.platforms.kubernetes.network.outbound import DNS, all_ports
from analyzer.platforms.kubernetes.network.parties import Parties
from analyzer.platforms.kubernetes.network.policy import (
    ANY_NAME,
    NAMESPACE_NAME,
    OF_NAMESPACE,
    Direction,
    Labels,
    Peer,
    Pods,
    picks_pods,
)
from analyzer.platforms.kubernetes.network.verdict import PolicyStack, Selection, decide
from analyzer.platforms.kubernetes.pod import Endpoint
from analyzer.platforms.kubernetes.selectors import Selector


class PodNetwork(Struct, frozen=True, eq=False):
    """The network as the pods of one workload see it."""

    namespace: str
    account: str
    endpoint: Endpoint
    egress: PolicyStack
    declared: DeclaredNetwork
    index: PodIndex
    parties: Parties

    def policies(self) -> list[Span]:
        selecting = [selection.policy.resource for selection in self.egress.selections]
        unevaluated = [policy for policy in self.declared.unevaluated if policy.namespace in ("", self.namespace)]
        return [policy.span for policy in (*selecting, *unevaluated)]

    def reaches(self, namespace: str) -> bool:
        labels = None if namespace == ANY_NAMESPACE else namespace_labels(self.declared.namespaces, namespace)
        sent = all_ports(decide(self.egress, partial(self._may_be_there, labels), (ANY_NAME,))) - DNS
        if labels is None:
            return bool(sent)
        return bool(sent & all_ports(decide(self._guards(labels), self._is_caller, (ANY_NAME,))))

    def _may_be_there(self, labels: Labels | None, peer: Peer) -> Tristate:
        if not isinstance(peer, Pods):
            return self.parties.pod({}, peer)
        if self._is_meant_for_others(peer):
            return Tristate.NO
        if labels is None:
            return Tristate.MAYBE
        of_namespace = Selector(
            tuple(wanted for wanted in peer.selector.requirements if wanted.key.startswith(OF_NAMESPACE))
        )
        # Helm, and many people, put a `name` label on the namespaces that they create.
        return of_namespace.matches({f"{OF_NAMESPACE}name": labels[NAMESPACE_NAME], **labels}) & Tristate.MAYBE

    def _is_meant_for_others(self, peer: Pods) -> bool:
        """Whether a rule picks pods that the files show, and none of an unread release."""
        selected = self.index.select(peer) if picks_pods(peer) else {}
        return bool(selected) and not any(endpoint.resource.is_opaque for endpoint in selected)

    def _guards(self, labels: Labels) -> PolicyStack:
        """The ingress policies that select every pod of a namespace."""
        return PolicyStack.of(
            Selection(policy, Tristate.YES)
            for policy in self.declared.policies
            if policy.direction is Direction.INGRESS and isinstance(policy.subject, Pods)
            if not picks_pods(policy.subject) and policy.subject.matches(labels) is Tristate.YES
        )

    def _is_caller(self, peer: Peer) -> Tristate:
        if isinstance(peer, Pods):
            return self.index.select(peer).get(self.endpoint, Tristate.NO)
        return self.parties.pod({}, peer)
