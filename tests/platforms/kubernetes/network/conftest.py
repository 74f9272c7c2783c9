import re
import textwrap

import pytest

from analyzer.catalog import Catalog
from analyzer.model.diagnostics import Diagnostics
from analyzer.model.edges import Access
from analyzer.model.facts.kubernetes import Cluster, Resource
from analyzer.model.inventory import Inventory
from analyzer.model.nodes import SYNTHETIC, Deployment, Kind, Node
from analyzer.model.ports import NO_PORTS
from analyzer.model.spans import Span
from analyzer.model.tree import Mapping, Sequence, plain
from analyzer.model.values import Symbol, SymbolicString
from analyzer.platforms.kubernetes.network.build import connect
from analyzer.platforms.kubernetes.objects import Objects
from analyzer.platforms.kubernetes.pod import ContainerPort, Endpoint
from analyzer.syntax.yaml_tree import KUBECTL, parse

POD_SPAN = Span("pods.yaml")


def text(word):
    return SymbolicString.of(Symbol(word, word)) if word.startswith("$") else SymbolicString.of(word)


def with_unknowns(tree):
    """A string that starts with `$` stands for a value that is not known until deployment."""
    if isinstance(tree, Mapping | Sequence):
        for child in tree.entries.values() if isinstance(tree, Mapping) else tree.items:
            with_unknowns(child)
    elif isinstance(tree.value, str) and tree.value.startswith("$"):
        tree.value = text(tree.value)
    return tree


def resource(tree):
    data = plain(tree)
    group, metadata = data["apiVersion"].rpartition("/")[0], data["metadata"]
    return Resource(group, data["kind"], metadata["name"], metadata.get("namespace", ""), tree, tree.span)


class Net:
    """A cluster of `manifests` and of pods, each written as `namespace/name` and then any of these words:

    `key=value` (a label; `app=NAME` is always there), `name:tcp/80` or `name:tcp/80:8080` (a port and its host
    port), `@account`, `hostNetwork`. An object of the manifests with the same name is the pod's own.
    """

    def __init__(self, pods, manifests=""):
        trees = parse(textwrap.dedent(manifests).lstrip("\n"), "net.yaml", KUBECTL)
        self.resources = tuple(resource(with_unknowns(tree)) for tree in trees)
        inventory, self.diagnostics = Inventory(), Diagnostics()
        self.host = inventory.graph.reserve("host", "host", Kind.HOST, "the node")
        self.pods = {endpoint.node.name: endpoint for endpoint in map(self._endpoint, pods)}
        cluster = Cluster(Deployment("test", "kubernetes", ()), "k8s", self.resources)
        self.network = connect(Objects(cluster, inventory, Catalog(), self.diagnostics), list(self.pods.values()))
        self.graph = inventory.graph.freeze()

    def _endpoint(self, description):
        title, *words = description.split()
        namespace, name = title.split("/")
        labels = {"app": name} | dict(word.split("=") for word in words if "=" in word)
        ports = tuple(
            ContainerPort(label, protocol, int(number), int(outer) if outer else None, POD_SPAN)
            for label, protocol, number, outer in re.findall(r"(\w+):(\w+)/(\d+):?(\d*)", description)
        )
        bare = Resource("", "Pod", name, namespace, Mapping({}, {}, POD_SPAN), POD_SPAN)
        return Endpoint(
            Node(title, Kind.WORKLOAD, (name,), "pod", POD_SPAN),
            next(
                (resource for resource in self.resources if (resource.namespace, resource.name) == (namespace, name)),
                bare,
            ),
            {key: text(value) for key, value in labels.items()},
            next((word[1:] for word in words if word.startswith("@")), "default"),
            ports,
            (self.host,),
            POD_SPAN if "hostNetwork" in words else None,
        )

    def paths(self, source, target):
        """The paths without pivots, each a tuple of edges."""
        found = []
        for first in self.graph.edges(self.pods[source].node, Access.CONTROL):
            onward = self.graph.edges(first.target, Access.REACH) if SYNTHETIC in first.target.traits else []
            found += [(first,), *((first, second) for second in onward)]
        return [path for path in found if path[-1].target.name == target]

    def ports(self, source, target):
        """The certain ports, and those that are only possible."""
        certain = possible = NO_PORTS
        for path in self.paths(source, target):
            possible |= path[-1].ports
            if not any(edge.assumption for edge in path):
                certain |= path[-1].ports
        return certain, possible - certain

    def reach(self, source, target):
        """Such as `tcp/80 udp/53?`, where `?` marks what is only possible."""
        certain, possible = self.ports(source, target)
        return " ".join(certain.names() + [f"{name}?" for name in possible.names()])

    @property
    def problems(self):
        return [(str(diagnostic.level), diagnostic.span.line) for diagnostic in self.diagnostics.sorted()]


@pytest.fixture(scope="session")
def net():
    return Net


@pytest.fixture(scope="session")
def manifest():
    """Writes one object, on three lines, with `spec` in YAML's flow style on the last."""
    versions = {
        "NetworkPolicy": "networking.k8s.io/v1",
        "Service": "v1",
        "SandboxTemplate": "extensions.agents.x-k8s.io/v1beta1",
    }

    def write(kind, title, spec, labels=""):
        group, _, kind = kind.rpartition("/")
        fallback = "cilium.io/v2" if kind.startswith("Cilium") else "policy.networking.k8s.io/v1alpha1"
        served = "v3" if group == "projectcalico.org" else "v1"
        version = f"{group}/{served}" if group else versions.get(kind, fallback)
        namespace, _, name = title.rpartition("/")
        metadata = f"{{name: {name}, namespace: '{namespace}', labels: {{{labels}}}}}"
        return f"---\n{{apiVersion: {version}, kind: {kind}, metadata: {metadata},\n  spec: {{{spec}}}}}\n"

    return write
