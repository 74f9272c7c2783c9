"""Secrets that External Secrets and the Secrets Store CSI driver fetch from a cloud, and the pods that get them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from analyzer.model.assumptions import all_of, if_maybe
from analyzer.model.edges import Access, Cause, Edge, Mechanism
from analyzer.model.facts.kubernetes import Cluster
from analyzer.model.inventory import Inventory
from analyzer.model.keys import Stable
from analyzer.model.nodes import VAULTED, Node
from analyzer.model.values import Tristate
from analyzer.platforms.bridges.cluster_match import Hosting
from analyzer.platforms.bridges.provider import Cloud
from analyzer.platforms.bridges.secret_sync import csi, external_secrets
from analyzer.platforms.bridges.secret_sync.copies import SecretCopy
from analyzer.platforms.bridges.secret_sync.external_secrets import Operator
from analyzer.platforms.bridges.secret_sync.stores import Vaults
from analyzer.platforms.bridges.table import JoinsTable
from analyzer.platforms.kubernetes.build import Built
from analyzer.platforms.kubernetes.data import Data, Entry, SecretData
from analyzer.platforms.kubernetes.fields import Field
from analyzer.platforms.kubernetes.objects import Objects
from analyzer.platforms.kubernetes.rbac.authorizer import Binding, Grant
from analyzer.platforms.kubernetes.rbac.permits import may
from analyzer.platforms.kubernetes.secrets import Take
from analyzer.platforms.kubernetes.workloads import Workload


class SecretSync:
    """Fills the Secrets of each cluster first, and connects them once the cluster's pods have taken them."""

    def __init__(self, clouds: Sequence[Cloud], hostings: Mapping[Cluster, Hosting], inventory: Inventory) -> None:
        self._vaults = Vaults(clouds, inventory)
        self._hostings = hostings
        self._graph = inventory.graph
        self._copies: defaultdict[SecretData, list[SecretCopy]] = defaultdict(list)

    def fill(self, objects: Objects, data: Data, workloads: Sequence[Workload]) -> None:
        hosting = self._hostings[objects.cluster]
        for read in (external_secrets.fill, csi.fill):
            for copy in read(objects, data, workloads, hosting, self._vaults):
                self._copies[copy.target].append(copy)
                if copy.assumption:
                    # To hold its value is then no proof of having it, and the copy's own edge says what is assumed.
                    copy.secret.node.traits -= {VAULTED}
        # Keys that others fetch one by one are in a secret that is copied whole, too.
        for secret in data.all.values():
            for copy in self._copies.get(secret, ()):
                if copy.key is None:
                    for key, value in self._vaults.keys(copy.secret).items():
                        secret.entries.setdefault(key, Entry(value, copy.span))

    def connect(self, built: Built) -> None:
        """A pod's edge leads straight to the cloud's secret, so that one which only sandboxes get is their own."""
        for secret in built.data.all.values():
            for copy in self._copies.get(secret, ()):
                if copy.key is None:
                    self._share_further_keys(copy)
                why = f"which is filled from {copy.secret.node}"
                self._graph.connect(_edge(secret.values, Access.READ, copy, copy.whole, why))
        for workload, takes in built.injection.takes.items():
            for take in takes:
                for edge in self._handed(workload, take):
                    self._graph.connect(edge)
        if self._vaults.clouds and (stores := external_secrets.stores(built.objects)):
            self._graph.attach(partial(self._requested, built, stores))

    def _requested(self, built: Built, stores: list[Field], node: Node, held: Access) -> Iterator[Edge]:
        """Whoever may write an ExternalSecret, and get at the Secret that it fills, has all that its store may read."""
        if held is not Access.CONTROL:
            return
        objects = built.objects
        for binding, namespace, allowed in _may_fetch(objects, built.identities.grants_of(node)):
            advice = "take ExternalSecrets out of the role, or keep the store from this namespace"
            cause = Cause(Stable(f"{binding.kind} `{binding.name}`"), str(binding), binding.span, advice)
            is_allowed = if_maybe(allowed, "the parts of its roles that are not known allow it")
            operator = Operator(objects, list(built.endpoints), self._hostings[objects.cluster], self._vaults)
            for store, secret, assumption in operator.offered(stores, namespace):
                yield Edge(
                    source=node,
                    requires=Access.CONTROL,
                    target=secret.node,
                    grants=Access.READ,
                    via=Mechanism.IDENTITY,
                    why=f"which may make an ExternalSecret that fetches {secret.node} by `{store.resource.name}`",
                    span=cause.span,
                    cause=cause,
                    assumes=all_of(assumption, is_allowed),
                )

    def _share_further_keys(self, copy: SecretCopy) -> None:
        """Keys that pods ask for and no file shows are in the secret that is copied whole."""
        for key, entry in copy.target.contents().items():
            if any(symbol.id.startswith(f"{copy.target.origin}#") for symbol in entry.value.symbols):
                self._vaults.hold(copy.secret, key, entry.value)

    def _handed(self, workload: Workload, take: Take) -> Iterator[Edge]:
        for copy in self._copies.get(take.data, ()):
            is_taken = take.key is None or copy.key == take.key or (copy.key is None and self._may_have(copy, take.key))
            if is_taken and copy.only in (None, workload):
                whole = copy.whole and (take.key is None or copy.key is not None)
                why = f"is handed {'' if whole else 'part of '}{copy.secret.node}, by way of {take.data.node}"
                yield _edge(workload.node, Access.CONTROL, copy, whole, why, take)

    def _may_have(self, copy: SecretCopy, key: str) -> bool:
        return not any(other.key == key for other in self._copies[copy.target])


def _may_fetch(objects: Objects, grants: Sequence[Grant]) -> Iterator[tuple[Binding, str, Tristate]]:
    """Each namespace in which the grants may both ask for a secret and take the result, with the binding that asks."""
    fetching = objects.catalog.read(JoinsTable).fetching
    for grant in grants:
        if not grant.binding or may([grant], fetching.asks, grant.scope) is Tristate.NO:
            continue
        for namespace in filter(grant.holds_in, objects.namespaces):
            may_take = Tristate.any(may(grants, rule, namespace) for rule in fetching.takes)
            if (allowed := may([grant], fetching.asks, namespace) & may_take) is not Tristate.NO:
                yield grant.binding, namespace, allowed


def _edge(source: Node, held: Access, copy: SecretCopy, whole: bool, why: str, take: Take | None = None) -> Edge:
    span, cause, assumption = copy.span, None, copy.assumption
    if take:
        node = take.data.node
        span, assumption = span.through("handed over at", take.span), all_of(assumption, take.assumption)
        cause = Cause(node.names[-1], str(node), take.span, f"give the pod a credential of its own in place of {node}")
    access = Access.READ if whole else Access.CREDENTIAL
    return Edge(
        source=source,
        requires=held,
        target=copy.secret.node,
        grants=access,
        via=Mechanism.SECRET,
        why=why,
        span=span,
        cause=cause,
        assumes=assumption,
    )
