"""Blind spots for the unknown values that matter only if a sandbox has the route to make use of them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from analyzer.link.addresses import has_unknown_host
from analyzer.link.context import Context
from analyzer.link.proxies.forwarding import THROUGH_PROXY
from analyzer.link.proxies.recognition import ProxiesTable
from analyzer.link.routes import routes_from
from analyzer.link.workloads import Workloads
from analyzer.model.diagnostics import BlindSpot, Code
from analyzer.model.edges import Access, Edge
from analyzer.model.graph import Graph
from analyzer.model.inventory import ValueKind
from analyzer.model.nodes import Kind, Node, Zone
from analyzer.model.oidc import Trust
from analyzer.model.values import Tristate


def derive(context: Context, graph: Graph) -> Iterable[Edge]:
    """Adds blind spots, and no edge."""
    inventory = context.inventory
    inventory.blind_spots += _unknown_owners(graph, inventory.trusts, context.sandboxes)
    inventory.blind_spots += _proxy_addresses(context, graph)
    return ()


def _unknown_owners(graph: Graph, trusts: Sequence[Trust], sandboxes: Sequence[Node]) -> Iterator[BlindSpot]:
    """An unknown owner may be a wildcard, which admits a repository that the sandbox makes for itself."""
    unsure = [
        (trust.identity, subject)
        for trust in trusts
        for subject in trust.wide
        if subject.admits_strangers is Tristate.MAYBE
    ]
    for sandbox in sandboxes:
        if unsure and _is_online(graph, sandbox):
            for identity, subject in unsure:
                message = (
                    f"{identity} trusts {subject.provider} repositories whose owner is not known, and may admit one "
                    "that a sandbox makes; give the subject a value, as with `--var-file`"
                )
                yield BlindSpot(sandbox, Code.UNKNOWN_VALUE, message, subject.span)


def _proxy_addresses(context: Context, graph: Graph) -> Iterator[BlindSpot]:
    inventory, workloads, sandboxes = context.inventory, context.workloads, set(context.sandboxes)
    variables = context.catalog.read(ProxiesTable).variables
    for setting in inventory.settings:
        sandbox = setting.holder
        if sandbox not in sandboxes or setting.kind is not ValueKind.VARIABLE or not variables.match(setting.name):
            continue
        if has_unknown_host(str(setting.value)) and (neighbour := _possible_proxy(graph, sandbox, workloads)):
            message = (
                f"the proxy that `{setting.name}` gives {sandbox} is not known, and may be {neighbour}, which has "
                "routes that the sandbox lacks; give the variable a value"
            )
            yield BlindSpot(sandbox, Code.UNKNOWN_VALUE, message, setting.span)


def _possible_proxy(graph: Graph, sandbox: Node, workloads: Workloads) -> Node | None:
    """A neighbour that is not followed as a proxy, and that would lead somewhere new if it were one."""
    own = routes_from(graph, sandbox)
    followed = {need.node for edge in _to_proxies(graph, sandbox) for need in edge.needs}
    for node in own:
        if node in followed or not _could_be_proxy(node, workloads):
            continue
        gained = routes_from(graph, node).keys() - own.keys() - {sandbox}
        if any(target is graph.internet or target.kind in (Kind.WORKLOAD, Kind.STORE) for target in gained):
            return node
    return None


def _could_be_proxy(node: Node, workloads: Workloads) -> bool:
    return node.kind is Kind.WORKLOAD and node.zone is not Zone.SANDBOX and node not in workloads.stores


def _is_online(graph: Graph, sandbox: Node) -> bool:
    own = routes_from(graph, sandbox)
    proxies = (edge.target for edge in _to_proxies(graph, sandbox) if all(need.node in own for need in edge.needs))
    return graph.internet in own or any(graph.internet in routes_from(graph, proxy) for proxy in proxies)


def _to_proxies(graph: Graph, sandbox: Node) -> list[Edge]:
    return [edge for edge in graph.edges(sandbox, Access.CONTROL) if edge.traits >= THROUGH_PROXY]
