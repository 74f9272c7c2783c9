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
from analyzer.platforms.bridges.secret_sync.external_secrets import Copy, Operator
from analyzer.platforms.bridges.secret_sync.stores import Vaults
from analyzer.platforms.kubernetes.build import Built
from analyzer.platforms.kubernetes.data import Data, Entry, SecretData
from analyzer.platforms.kubernetes.fields import Field
from analyzer.platforms.kubernetes.objects import Objects
from analyzer.platforms.kubernetes.rbac.permits import may
from analyzer.platforms.kubernetes.secrets import Take
from analyzer.platforms.kubernetes.workloads import Workload


class Synced:
    def __init__(self, clouds: Sequence[Cloud], hostings: Mapping[Cluster, Hosting], inventory: Inventory) -> None:
        self._vaults = Vaults(clouds, inventory)
        self._hostings = hostings
        self._graph = inventory.graph
        self._copies: defaultdict[SecretData, list[Copy]] = defaultdict(list)

    def fill(self, objects: Objects, data: Data, workloads: Sequence[Workload]) -> None:
        hosting = self._hostings[objects.cluster]
        for read in (external_secrets.fill, csi.fill):
            for copy in read(objects, data, workloads, hosting, self._vaults):
                self._copies[copy.bundle].append(copy)
                if copy.assumption:
                    # Holding its value is then no proof of having it, and the copy's own edge says what is assumed.
                    copy.secret.node.traits -= {VAULTED}
        # Keys that others fetch one by one are in a secret that is copied whole, too.
        for bundle in data.all.values():
            for copy in (each for each in self._copies.get(bundle, ()) if each.key is None):
                for key, value in self._vaults.keys(copy.secret).items():
                    bundle.entries.setdefault(key, Entry(value, copy.span))

    def connect(self, built: Built) -> None:
        """A pod's edge leads straight to the cloud's secret, so that one which only sandboxes get is their own."""
        for bundle in built.data.all.values():
            for copy in self._copies.get(bundle, ()):
                self._share_further_keys(copy)
                why = f"which is filled from {copy.secret.node}"
                self._graph.connect(_edge(bundle.values, Access.READ, copy, copy.whole, why))
        for workload, takes in built.injection.takes.items():
            for take in takes:
                for edge in self._handed(workload, take):
                    self._graph.connect(edge)
        if self._vaults.clouds and (stores := external_secrets.stores(built.objects)):
            self._graph.attach(partial(self._requested, built, stores))

    def _requested(self, built: Built, stores: list[Field], node: Node, holding: Access) -> Iterator[Edge]:
        """Whoever may write an ExternalSecret, and get at the Secret that it fills, has all that its store may read."""
        grants = built.identities.grants_of(node) if holding is Access.CONTROL else []
        objects, table = built.objects, built.objects.catalog.table("joins")["fetching"]
        for grant in (each for each in grants if may([each], table["asks"], each.scope) is not Tristate.NO):
            for namespace in (each for each in objects.namespaces if grant.holds_in(each)):
                allowed = may([grant], table["asks"], namespace)
                allowed &= Tristate.any(may(grants, rule, namespace) for rule in table["takes"])
                if allowed is Tristate.NO or not grant.binding:
                    continue
                advice = "take ExternalSecrets out of the role, or keep the store from this namespace"
                key = Stable(f"{grant.binding.kind} `{grant.binding.name}`")
                cause = Cause(key, str(grant.binding), grant.binding.span, advice)
                operator = Operator(objects, list(built.endpoints), self._hostings[objects.cluster], self._vaults)
                for store, secret, assumption in operator.offered(stores, namespace):
                    why = f"which may make an ExternalSecret that fetches {secret.node} by `{store.resource.name}`"
                    assumption = all_of(
                        assumption, if_maybe(allowed, "the parts of its roles that are not known allow it")
                    )
                    yield Edge(
                        source=node,
                        requires=holding,
                        target=secret.node,
                        grants=Access.READ,
                        via=Mechanism.IDENTITY,
                        why=why,
                        span=cause.span,
                        cause=cause,
                        assumes=assumption,
                    )

    def _share_further_keys(self, copy: Copy) -> None:
        """Keys that pods ask for and no file shows are in the secret that is copied whole."""
        for key, entry in copy.bundle.contents().items() if copy.key is None else ():
            if any(symbol.id.startswith(f"{copy.bundle.origin}#") for symbol in entry.value.symbols):
                self._vaults.hold(copy.secret, key, entry.value)

    def _handed(self, workload: Workload, take: Take) -> Iterator[Edge]:
        for copy in self._copies.get(take.data, ()):
            is_taken = take.key is None or copy.key == take.key or (copy.key is None and self._may_have(copy, take.key))
            if is_taken and copy.only in (None, workload):
                whole = copy.whole and (take.key is None or copy.key is not None)
                why = f"is handed {'' if whole else 'part of '}{copy.secret.node}, by way of {take.data.node}"
                yield _edge(workload.node, Access.CONTROL, copy, whole, why, take)

    def _may_have(self, copy: Copy, key: str) -> bool:
        return not any(each.key == key for each in self._copies[copy.bundle])


def _edge(source: Node, holding: Access, copy: Copy, whole: bool, why: str, take: Take | None = None) -> Edge:
    span, cause, assumption = copy.span, None, copy.assumption
    if take:
        node = take.data.node
        span, assumption = span.through("handed over at", take.span), all_of(assumption, take.assumption)
        cause = Cause(node.names[-1], str(node), take.span, f"give the pod a credential of its own in place of {node}")
    access = Access.READ if whole else Access.CREDENTIAL
    return Edge(
        source=source,
        requires=holding,
        target=copy.secret.node,
        grants=access,
        via=Mechanism.SECRET,
        why=why,
        span=span,
        cause=cause,
        assumes=assumption,
    )
