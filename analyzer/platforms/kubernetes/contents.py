"""Hubs for all that a namespace, a node or the cluster holds of one sort, with their edges worked out on demand."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from analyzer.model.edges import THROUGH_HOST, Access, Edge, Mechanism
from analyzer.model.keys import Stable
from analyzer.model.nodes import RESERVED, Kind, Node
from analyzer.model.spans import Span
from analyzer.model.structs import replace
from analyzer.platforms.kubernetes.accounts import Accounts
from analyzer.platforms.kubernetes.data import CONFIG_MAP, SECRET, Data
from analyzer.platforms.kubernetes.objects import Objects
from analyzer.platforms.kubernetes.pod import Endpoint
from analyzer.platforms.kubernetes.pools import Pools
from analyzer.platforms.kubernetes.rbac.authorizer import CLUSTER, EVERY_NAMESPACE
from analyzer.platforms.kubernetes.secrets import SecretInjection
from analyzer.platforms.kubernetes.storage import Storage

# The sorts of content. The workloads of one kind are a sort too, under `workloads_of`.
ACCOUNTS = "ServiceAccount"
CLAIMS = "PersistentVolumeClaim"
PODS = "pod"
SERVED = Stable("served pod")  # pods under the names of their Services
SPECS = Stable("pod spec")
# Sorts that lead into a cloud, whose members the bridges add.
TOKENS = Stable("cloud token")
ADDRESSES = Stable("pod address")

# What a new pod can be given in its namespace, whatever Pod Security allows.
MOUNTABLE = (
    (ACCOUNTS, Access.CONTROL, "run as any service account"),
    (SECRET, Access.READ, "mount any Secret"),
    (CONFIG_MAP, Access.READ, "mount any ConfigMap"),
    (CLAIMS, Access.READ, "mount any claim"),
    (CLAIMS, Access.WRITE, "mount any claim"),
    (TOKENS, Access.CONTROL, "be given a token of any service account"),
    (ADDRESSES, Access.CONTROL, "use the network"),
)

EVERY_SECRET = "every-secret"  # the trait of the node for a grant on all Secrets, declared or not


class Member(NamedTuple):
    """One object in a hub. `names` are patterns for what the API calls it."""

    node: Node
    namespace: str
    names: tuple[str, ...]
    span: Span


def workloads_of(group: str, kind: str) -> str:
    return f"{kind}.{group}"


def is_wide(scope: str) -> bool:
    """Whether a scope takes in every namespace."""
    return scope in (CLUSTER, EVERY_NAMESPACE)


def where(scope: str) -> str:
    return "in every namespace" if is_wide(scope) else f"in namespace `{scope}`"


def hub_name(what: Stable, scope: str) -> Stable:
    return Stable(f"{what} in every namespace" if is_wide(scope) else f"{what} in namespace `{scope}`")


class Contents:
    """What a cluster holds, by sort and namespace, so that a grant on all of one sort is one edge to a hub."""

    def __init__(
        self,
        objects: Objects,
        pools: Pools,
        accounts: Accounts,
        data: Data,
        injection: SecretInjection,
        storage: Storage,
    ) -> None:
        self._objects = objects
        self._pools = pools
        self._accounts = accounts
        self._injection = injection
        self._members: defaultdict[tuple[str, str], list[Member]] = defaultdict(list)
        self._hubs: dict[object, Node] = {}
        self._out: dict[Node, tuple[Access, Callable[[Node], Iterable[Edge]]]] = {}
        for secret_data in data.all.values():
            if secret_data.key[0]:
                for node in (secret_data.node, secret_data.values):
                    self.add(secret_data.kind, Member(node, secret_data.key[0], secret_data.key[1:], secret_data.span))
        for key, account in accounts.all.items():
            self.add(ACCOUNTS, Member(account.node, key[0], key[1:], account.span))
        for key, node, span in storage.claims:
            self.add(CLAIMS, Member(node, key[0], key[1:], span))
        for workload in injection.takes:
            member = Member(workload.node, workload.namespace, (workload.name,), workload.root.span)
            self.add(workloads_of(workload.kind.group, workload.kind.kind), member)
            pod_names = tuple(pattern.replace("{name}", workload.name) for pattern in workload.kind.pods)
            self.add(PODS, member._replace(names=pod_names))
        objects.graph.attach(self._edges)

    def add_specs(self) -> None:
        """Whoever may get a pod sees the variables that its spec spells out."""
        for (workload, written), pod in zip(self._injection.written.items(), self.members(PODS, CLUSTER), strict=True):
            if written:
                spec = self._objects.hub(
                    f"{workload.kind.kind}/{workload.namespace}/{workload.name}/spec",
                    "the spec of",
                    workload.name,
                    Kind.MOUNT,
                )
                self._objects.inventory.settings += [replace(value, holder=spec, cause=None) for value in written]
                self.add(SPECS, pod._replace(node=spec))

    def add_database(self, pods: Endpoint) -> None:
        resource = pods.resource
        self.add(PODS, Member(pods.node, resource.namespace, (f"{resource.name}-*",), resource.span))

    def add_served(self, pods: Endpoint, hostnames: tuple[str, ...]) -> None:
        self.add(SERVED, Member(pods.node, pods.resource.namespace, hostnames, pods.resource.span))

    def add(self, sort: str, member: Member) -> None:
        for scope in {CLUSTER, member.namespace}:
            self._members[sort, scope].append(member)

    def members(self, sort: str, scope: str) -> list[Member]:
        return self._members.get((sort, CLUSTER if is_wide(scope) else scope), [])

    def hub(self, key: object, name: Stable, access: Access, edges: Callable[[Node], Iterable[Edge]]) -> Node:
        """The one hub for `key`, which has `edges` for whoever gains `access` on it. `name` is its id too."""
        if key not in self._hubs:
            node = self._objects.hub(name, name, name)
            node.traits |= {RESERVED}
            self._hubs[key] = node
            self._out[node] = (access, edges)
        return self._hubs[key]

    def every(self, sort: str, scope: str, access: Access, key: object = None) -> Node:
        """The hub that gives `access` on every member of a sort in a scope. A `key` makes it a separate one."""

        def edges(hub: Node) -> Iterator[Edge]:
            for member in self.members(sort, scope):
                yield Edge(
                    source=hub,
                    requires=access,
                    target=member.node,
                    grants=access,
                    via=Mechanism.IDENTITY,
                    why=f"including {member.node}",
                    span=member.span,
                )

        return self.hub((sort, scope, access, key), hub_name(Stable(f"every {sort}"), scope), access, edges)

    def every_secret(self, scope: str) -> Node:
        """The hub for all Secrets of a scope. It is a target itself, as it stands for those that no file declares."""
        node = self.every(SECRET, CLUSTER if is_wide(scope) else scope, Access.READ, key=EVERY_SECRET)
        name = "Secret/*" if is_wide(scope) else f"Secret/{scope}/*"
        node.id, node.names, node.kind = f"{self._objects.cluster.scope}/{name}", (name,), Kind.EXTERNAL
        node.traits = frozenset({RESERVED, EVERY_SECRET})
        return node

    def pod_files(self, host: Node) -> Node:
        """The files of the pods on a node, among which are their tokens and Secrets."""

        def edges(hub: Node) -> Iterator[Edge]:
            for guest, assumption in self._pools.guests(host):
                gains = [(guest.node, Access.READ, f"including those of {guest.node}", guest.root.span)]
                if token := self._accounts.tokens.get(guest):
                    gains.append(
                        (token.account.node, Access.CONTROL, f"including the token of {token.account.node}", token.span)
                    )
                for take in self._injection.takes[guest]:
                    for node in (take.data.node, take.data.values):
                        gains.append((node, Access.READ, f"including {node}", take.span))
                for node, access, why, span in gains:
                    yield Edge(
                        source=hub,
                        requires=Access.READ,
                        target=node,
                        grants=access,
                        via=Mechanism.ESCAPE,
                        why=why,
                        span=span,
                        assumes=assumption,
                        traits=THROUGH_HOST,
                    )

        return self.hub(host, Stable(f"the files of the pods on {host.noun}"), Access.READ, edges)

    def _edges(self, node: Node, held: Access) -> Iterable[Edge]:
        if node not in self._out:
            return ()
        requires, edges = self._out[node]
        return edges(node) if held is requires else ()
