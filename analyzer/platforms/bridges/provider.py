"""What the joins ask of a cloud, in terms that are the same for all three."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, NamedTuple, Protocol

from msgspec import Struct, field

from analyzer.model.assumptions import Assumption
from analyzer.model.edges import Cause, Edge
from analyzer.model.facts import terraform as tf
from analyzer.model.facts.terraform import Resource, Root
from analyzer.model.nodes import SYNTHETIC, Deployment, Kind, Node
from analyzer.model.spans import Span
from analyzer.model.tree import Tree
from analyzer.model.values import SymbolicString, Tristate
from analyzer.platforms.cloud.assets import Asset, Assets
from analyzer.platforms.cloud.network.cidr import Block
from analyzer.platforms.cloud.network.flows import Flow

if TYPE_CHECKING:
    from analyzer.platforms.bridges.cluster_match import Hosting
    from analyzer.platforms.kubernetes.build import Built

Account = tuple[str, str]  # the namespace and name of a Kubernetes service account


class Managed(Struct, frozen=True, eq=False):
    """A cluster in a cloud. With no `resource`, Terraform only refers to it."""

    cloud: Cloud
    root: Root
    name: SymbolicString
    resource: Resource | None = None

    def __str__(self) -> str:
        return f"`{self.resource.address if self.resource else self.name}`"


class Claim(NamedTuple):
    """What a token says. With no `audience`, its holder can have one made for any."""

    account: Account
    audience: SymbolicString | None

    @property
    def subject(self) -> SymbolicString:
        return SymbolicString.of("system:serviceaccount:{}:{}".format(*self.account))

    def is_for(self, audiences: Iterable[SymbolicString]) -> Tristate:
        wanted = self.audience
        return Tristate.any(Tristate.YES if wanted is None else each.equals(wanted) for each in audiences)


class Trust(NamedTuple):
    """An identity takes a token. It is `broad` if it takes those of other accounts too.

    It counts only where the manifests name the identity if too little is known (`vague`), or if the cloud hands it
    over only `on_request`. One that is `chosen` by the cloud needs no naming.
    """

    identity: Node
    why: str
    span: Span
    assumption: Assumption | None = None
    broad: bool = False
    vague: bool = False
    on_request: bool = False
    chosen: bool = False


class Metadata(NamedTuple):
    """Whether a node's metadata service gives its own credentials to pods, and to those on its own network."""

    to_pods: Tristate
    to_host: Tristate
    span: Span
    advice: str


class NodeGroup(Struct, frozen=True, eq=False):
    """Nodes that are alike. `node` has their identities and their place in the network as its edges.

    With `more_labels`, they may have others than `labels`. `taints` are the keys that keep other pods off them.
    `selectors`, if any, are the namespaces and labels of the only pods that run there.
    `agent` says whether they hand each pod the credentials of its own service account. A group that is not
    `declared` stands for nodes of which only the network is known.
    """

    node: Node
    title: str
    span: Span
    metadata: Metadata
    labels: Mapping[str, SymbolicString] = field(default_factory=dict)
    more_labels: bool = False
    taints: frozenset[str] = frozenset()
    selectors: tuple[tuple[SymbolicString, Mapping[str, SymbolicString]], ...] = ()
    agent: Tristate = Tristate.YES
    assumption: Assumption | None = None
    declared: bool = True
    runtime: str = ""  # how the name of the RuntimeClass starts, by which the cloud sends pods to these nodes alone


class Admission(NamedTuple):
    """Whoever acts as a cloud identity is `target` in the cluster."""

    target: Node
    why: str
    span: Span
    cause: Cause | None
    assumption: Assumption | None = None


class Cloud(Protocol):
    name: str  # as in rules/catalog/joins.yaml
    assets: Assets

    def identities(self, name: SymbolicString) -> list[Node]:
        """The identities that an annotation or a variable may mean by this."""

    def accounts(self) -> Iterable[Account]:
        """The service accounts that its own configuration names."""

    def trusts(self, hosting: Hosting, claim: Claim) -> Iterable[Trust]: ...

    def data_edges(self, identity: Node) -> Iterable[Edge]:
        """What an identity may do to data as it stands. This may be asked before the graph is complete."""

    def node_groups(self, cluster: Managed, built: Built) -> list[NodeGroup]: ...

    def node_identities(self, cluster: Resource) -> list[Node]:
        """Those that a driver on the cluster's nodes can be told to fetch secrets as."""

    def admissions(self, hosting: Hosting, built: Built, identity: Node) -> Iterable[Admission]: ...

    def blocks(self, asset: Asset) -> list[Block]:
        """Where its private address may lie, as far as that is known."""

    def exposure(self, asset: Asset) -> Flow:
        """How anyone on the internet can connect to it."""


def hub(id: str, noun: str, name: str, deployment: Deployment | None, kind: Kind = Kind.IDENTITY) -> Node:
    """A node that paths only pass through."""
    return Node(id, kind, (name,), noun, None, deployment, traits=frozenset({SYNTHETIC}))


def labels_in(tree: Tree | None) -> dict[str, SymbolicString]:
    return {str(key): text for key, value in tf.entries(tree) if (text := tf.text(value))}


def taints_in(tree: Tree | None) -> frozenset[str]:
    """The keys of the taints that surely keep pods off a node, from blocks or from `key=value:Effect`."""
    keys = []
    for taint in (each for each in tf.elements(tree) if not each.assumption):
        spelt = tf.literal(taint) or f"{tf.literal(tf.get(taint, 'key')) or ''}:{tf.literal(tf.get(taint, 'effect'))}"
        if spelt.rpartition(":")[2].replace("_", "").lower() in ("noschedule", "noexecute"):
            keys.append(spelt.rpartition(":")[0].partition("=")[0])
    return frozenset(filter(None, keys))
