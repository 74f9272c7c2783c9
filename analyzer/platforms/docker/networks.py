"""Routes: the networks that containers share, published ports, and the way out to the internet."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from ipaddress import ip_address

from msgspec import Struct

from analyzer.catalog import Catalog
from analyzer.catalog.sandboxes import SandboxesTable
from analyzer.model import edge_sets
from analyzer.model.assumptions import Assumption, all_of, assume
from analyzer.model.diagnostics import BlindSpot, Code
from analyzer.model.edges import Access, Cause, Edge, Mechanism, Need
from analyzer.model.facts.docker import Attachment, Network, Published
from analyzer.model.inventory import Inventory
from analyzer.model.nodes import SYNTHETIC, Kind, Node
from analyzer.model.ports import ALL_PORTS, Ports
from analyzer.model.spans import Span
from analyzer.model.structs import replace
from analyzer.model.values import SymbolicString, Tristate
from analyzer.platforms.docker.network_fix import own_network
from analyzer.platforms.docker.signs import only_pulls_an_image
from analyzer.platforms.docker.stacks import Machine, Service, Stack, same_thing

_METADATA_PORTS = Ports.tcp(80)
_ON_A_CLOUD = assume("the Docker host is a cloud machine")


def connect(stacks: Sequence[Stack], inventory: Inventory, catalog: Catalog) -> None:
    routes = _Routes(stacks, inventory, catalog)
    for stack in stacks:
        for service in stack.services.values():
            routes.place(service)
    routes.join_projects()


def _route(source: Node, target: Node, why: str, span: Span, **details: object) -> Edge:
    holding = Access.CONTROL if source.kind is Kind.WORKLOAD else Access.REACH
    edge = Edge(
        source=source, requires=holding, target=target, grants=Access.REACH, via=Mechanism.NETWORK, why=why, span=span
    )
    return replace(edge, **details)  # type: ignore[arg-type]


def _hub(id: str, name: str, stack: Stack | None = None, span: Span | None = None) -> Node:
    deployment = stack.project.deployment if stack else None
    return Node(id, Kind.NETWORK, (name,), "network", span, deployment, traits=frozenset({SYNTHETIC}))


def _shared_namespace(span: Span) -> Cause:
    advice = "give the sandbox a network namespace of its own, on an `internal` network"
    return Cause("network_mode", "a shared network namespace", span, advice)


def _turned_off(network: Network, option: str) -> bool:
    return network.options.get(f"com.docker.network.bridge.{option}", "").lower() in ("false", "0")


class _Member(Struct, frozen=True):
    """A container in a network namespace. `span` and `how` say what put it there, if it is another's."""

    service: Service
    span: Span | None = None
    how: str = ""
    assumption: Assumption | None = None
    borrows: bool = False


class _Routes:
    def __init__(self, stacks: Sequence[Stack], inventory: Inventory, catalog: Catalog) -> None:
        self.inventory = inventory
        self.graph = inventory.graph
        self.catalog = catalog
        self.network_variables = catalog.read(SandboxesTable).network_variables
        self.hubs: dict[tuple[Stack, str], Node] = {}
        self.machine_hubs: dict[tuple[Machine, str], Node] = {}
        self.created_by: dict[tuple[Stack, str, int], list[Network]] = {}
        self.namespaces: dict[Service, Node] = {}
        self.by_name: defaultdict[SymbolicString, list[tuple[Stack, Network]]] = defaultdict(list)
        for stack in stacks:
            for network in stack.project.networks:
                self.by_name[network.name].append((stack, network))

    def place(self, service: Service) -> None:
        """Put a container into its network namespace, which may be that of another."""
        owner, member, seen = service, _Member(service), {service}
        while (mode := owner.container.network_mode) and str(mode.value).startswith(("service:", "container:")):
            span = member.span or mode.span
            found = [each for each in owner.stack.resolve(str(mode.value)) if each not in seen]
            if not found:
                if not owner.stack.resolve(str(mode.value)):  # else a cycle, which the format has reported
                    self.unknown_mode(service, span)
                return
            owner = found[0]
            seen.add(owner)
            member = _Member(service, span, f", in the namespace of `{owner.node.name}`", borrows=True)
        if member.span:
            self.share_namespace(owner, service, member.span)
        if mode is None:
            self.attach_all(owner, member)
        elif mode.value.literal is None:
            self.unknown_mode(service, member.span or mode.span)
        elif mode.value.literal == "host":
            self.use_host_network(service, member.span or mode.span)
        elif mode.value.literal != "none":
            self.attach_by_mode(member, mode.value, mode.span)
        if mode is None or mode.value.literal not in ("host", "none"):
            for published in owner.container.published:
                self.publish(service, published)

    def attach_all(self, owner: Service, member: _Member) -> None:
        attachments = owner.container.networks
        if self.is_placeholder(owner):
            if real := list(self.real_attachments(owner.stack)):
                attachments = tuple(real)
                member = replace(member, how=", where the sandboxes that it stands for are started")
            else:
                member = replace(
                    member, assumption=assume("the containers that this placeholder stands for are attached alike")
                )
        for attachment in attachments:
            self.attach(member, owner.stack, attachment)

    def is_placeholder(self, service: Service) -> bool:
        container = service.container
        return "sandbox" in f"{container.name} {container.image}".lower() and only_pulls_an_image(
            container, self.catalog
        )

    def real_attachments(self, stack: Stack) -> Iterator[Attachment]:
        variables = [each for service in stack.services.values() for each in service.container.environment]
        naming = [each for each in variables if self.network_variables.match(each.name)]
        for network in stack.project.networks:
            if found := next(
                (each for each in naming if each.value in (network.name, SymbolicString.of(network.key))), None
            ):
                yield Attachment(network, found.span)

    def attach(self, member: _Member, stack: Stack, attachment: Attachment) -> None:
        network, node, span = attachment.network, member.service.node, member.span or attachment.span
        hub = self.hub(stack, network)

        def cause(advice: str) -> Cause:
            if member.borrows:
                return _shared_namespace(span)
            return Cause(f"network:{network.key}", str(hub), span, advice, own_network(member.service, attachment))

        definitions = self.definitions(stack, network)
        if not definitions:
            message = f"{node} joins the external {hub}, whose other members are not in these files"
            self.inventory.blind_spots.append(BlindSpot(node, Code.MISSING_REFERENCE, message, span))
        joins = f"{'is on the implicit' if attachment.implicit else 'joins'} {hub}{member.how}"
        if not definitions or not all(_turned_off(each, "enable_icc") for each in definitions):
            advice = f"take the sandbox off {hub}: give it an `internal` network that it shares only with its callers"
            self.graph.connect(_route(node, hub, joins, span, cause=cause(advice), assumes=member.assumption))
        self.graph.connect(_route(hub, node, f"which {node} is on too", span, assumes=member.assumption))
        internal = Tristate.all(each.internal for each in definitions) if definitions else Tristate.MAYBE
        if internal is not Tristate.YES:
            assumption = member.assumption if internal is Tristate.NO else assume(f"{hub} is not internal")
            advice = f"put the sandbox only on networks with `internal: true`, which {hub} is not"
            self.leave(member.service, f"{joins}, which is not internal", cause(advice), assumption)

    def leave(self, service: Service, why: str, cause: Cause, assumption: Assumption | None) -> None:
        """The routes of a container whose network is not internal."""
        graph, node = self.graph, service.node
        for target in (graph.internet, service.stack.machine.node):
            sentence = why if target is graph.internet else f"{why}, and so reaches the host"
            graph.connect(_route(node, target, sentence, cause.span, cause=cause, assumes=assumption))
        assumption = all_of(assumption, _ON_A_CLOUD)
        graph.connect(
            _route(node, graph.metadata, why, cause.span, cause=cause, assumes=assumption, ports=_METADATA_PORTS)
        )

    def attach_by_mode(self, member: _Member, mode: SymbolicString, span: Span) -> None:
        """`bridge` is the engine's own default network, and any other mode the name of a network."""
        stack = member.service.stack
        name = SymbolicString.of("bridge") if mode.literal == "default" else mode
        network = next((each for each in stack.project.networks if each.name == name), None)
        if network is None:
            network = Network(str(name), name, span, named=True, external=name.literal != "bridge")
            if (stack, network.key) not in self.hubs:
                self.by_name[name].append((stack, network))
        self.attach(member, stack, Attachment(network, span))

    def use_host_network(self, service: Service, span: Span, assumption: Assumption | None = None) -> None:
        node, machine = service.node, service.stack.machine
        advice = "remove `network_mode: host`, and give the sandbox an `internal` network"
        cause = Cause("network_mode", "the host's network", span, advice)
        self.leave(service, "uses the host's network", cause, assumption)
        why = "uses the host's loopback address"
        self.graph.connect(_route(node, self.loopback(machine), why, span, cause=cause, assumes=assumption))
        why = f"where {node} listens"
        self.graph.connect(_route(machine.node, node, why, span, assumes=assumption, ports=ALL_PORTS))
        if not assumption:
            message = (
                f"{node} uses the host's network. Paths are followed to published ports only, though a Linux host "
                "can also connect to its containers by their addresses"
            )
            self.inventory.blind_spots.append(BlindSpot(node, Code.UNSUPPORTED, message, span))

    def unknown_mode(self, service: Service, span: Span) -> None:
        self.use_host_network(service, span, assume("its `network_mode`, which is not known, is the host's"))
        member = _Member(
            service, span, assumption=assume("its `network_mode`, which is not known, leads to this network")
        )
        for network in service.stack.project.networks:
            self.attach(member, service.stack, Attachment(network, span))

    def share_namespace(self, owner: Service, service: Service, span: Span) -> None:
        """Containers in one namespace reach each other on its loopback address, whatever networks it is on."""
        members = [service] if owner in self.namespaces else [owner, service]
        hub = self.namespaces.setdefault(owner, _hub(f"{owner.node.id}/loopback", "loopback", owner.stack))
        for node in (each.node for each in members):
            why = f"shares the network namespace of `{owner.node.name}`"
            self.graph.connect(_route(node, hub, why, span, cause=_shared_namespace(span)))
            self.graph.connect(_route(hub, node, f"where {node} listens", span))

    def publish(self, service: Service, published: Published) -> None:
        machine, address = service.stack.machine, published.host_ip.literal
        why = f"on which {service.node} publishes {', '.join(published.ports.names())}"
        edge = _route(machine.node, service.node, why, published.span, ports=published.ports)
        if address is None:
            self.graph.connect(replace(edge, assumes=assume("the port is not published on a loopback address only")))
        if address is None or _is_loopback(address):
            edge = replace(edge, needs=(Need(self.loopback(machine), Access.REACH),))
        self.graph.connect(edge)

    def join_projects(self) -> None:
        every = [each for same in self.by_name.values() for each in same]
        shared: dict[tuple[Node, ...], edge_sets.EdgeSet] = {}
        for stack, network in every:
            same = self.same_network(stack, network)
            if len(same) > edge_sets.MOST_REPEATED_EDGES:
                hubs = tuple(self.hub(*each) for each in same)
                if hubs not in shared:
                    edges = (self.joining(stack, network, *each) for each in same)
                    shared[hubs] = edge_sets.EdgeSet.of(edges, keeps_spans=False)
                self.graph.connect(shared[hubs].entrance(self.hub(stack, network), network.span))
            else:
                for other, each in same:
                    if (other, each.key) != (stack, network.key):
                        self.graph.connect(self.joining(stack, network, other, each))
            for other, each in every if network.external and network.name.literal is None else ():
                if other.project.scope != stack.project.scope and network.name.equals(each.name) is Tristate.MAYBE:
                    assumption = assume(f"the external network `{network.key}`, whose name is not known, is this one")
                    self.graph.connect(replace(self.joining(stack, network, other, each), assumes=assumption))

    def joining(self, stack: Stack, network: Network, other: Stack, its: Network) -> Edge:
        why = f"which is network `{its.key}` of project `{other.project.deployment.name}`"
        return _route(self.hub(stack, network), self.hub(other, its), why, network.span)

    def same_network(self, stack: Stack, network: Network) -> list[tuple[Stack, Network]]:
        """This declaration of a network, and those in other projects."""
        return [
            (other, each)
            for other, each in self.by_name[network.name]
            if (other, each.key) == (stack, network.key)
            or (other.machine is stack.machine and same_thing(stack, network, other, each))
        ]

    def definitions(self, stack: Stack, network: Network) -> list[Network]:
        """The declarations that create a network."""
        if not network.external:
            return [network]
        key = (stack, network.key, len(self.by_name[network.name]))  # a `network_mode` may add one
        if key not in self.created_by:
            self.created_by[key] = [each for _, each in self.same_network(stack, network) if not each.external]
        return self.created_by[key]

    def hub(self, stack: Stack, network: Network) -> Node:
        if (stack, network.key) not in self.hubs:
            hub = _hub(stack.id("network", network.key), network.key, stack, network.span)
            self.hubs[stack, network.key] = self.graph.add(hub)
        return self.hubs[stack, network.key]

    def loopback(self, machine: Machine) -> Node:
        return self.machine_hubs.setdefault((machine, "loopback"), _hub(f"{machine.node.id}/loopback", "loopback"))


def _is_loopback(address: str) -> bool:
    try:
        return ip_address(address.strip("[]")).is_loopback
    except ValueError:
        return address == "localhost"
