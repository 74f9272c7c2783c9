"""Puts nodes into zones: as declared, failing that as recognised, and for production failing that as inferred."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping

from analyzer.catalog import words
from analyzer.catalog.environments import EnvironmentsTable
from analyzer.catalog.sandboxes import SandboxesTable
from analyzer.link.context import Context
from analyzer.link.zones.detect_sandboxes import weigh
from analyzer.model.diagnostics import Code, Diagnostic, Diagnostics, Level, suggest
from analyzer.model.edges import Mechanism
from analyzer.model.evidence import Evidence
from analyzer.model.graph import GraphBuilder
from analyzer.model.inventory import Inventory
from analyzer.model.nodes import (
    CREDENTIAL_HOLDER,
    DATA_STORE,
    HOST_CREDENTIAL,
    LIKE_A_SANDBOX,
    MANAGER,
    MAYBE_A_SANDBOX,
    ONLY_IF_DECLARED,
    RESERVED,
    SYNTHETIC,
    UNMODELLED,
    Basis,
    Deployment,
    Kind,
    Node,
    Predicate,
    Zone,
    Zoning,
)
from analyzer.model.options import Declaration
from analyzer.model.structs import replace
from analyzer.model.zone_label import LABEL as LABEL


def find_sandboxes(context: Context) -> None:
    """Applies labels and declarations, completes the sandbox zone, and records the nodes at which paths start."""
    nodes = context.graph.nodes
    context.evidence = weigh(context.workloads, context.catalog)
    recognised = {node: evidence for node, evidence in context.evidence.items() if evidence.is_sandbox}
    _apply_labels(context.graph, context.diagnostics)
    _apply_declarations(context.declared, recognised)
    # Paths start at an identity or a node pool only if it is marked itself, and not by what it is in.
    marked = {node for node in nodes if node.zone is Zone.SANDBOX and node.kind in (Kind.IDENTITY, Kind.HOST)}
    _inherit_zones(nodes, recognised, context.diagnostics)
    _apply_recognised(recognised)
    _mark_candidates(context)
    _find_callers(context)
    context.sandboxes = [
        node for node in nodes if node in marked or (node.zone is Zone.SANDBOX and node.kind is Kind.WORKLOAD)
    ]


def relabel(graph: GraphBuilder, labels: Mapping[str, str | None]) -> None:
    """Gives nodes, by id, another zone label than their files do. None takes the label away."""
    for node in graph.nodes:
        if node.id in labels:
            others = {key: value for key, value in node.labels.items() if key != LABEL}
            node.labels = others | ({LABEL: label} if (label := labels[node.id]) else {})


def complete_zoned(inventory: Inventory, declared: Iterable[tuple[Declaration, list[Node]]]) -> None:
    """Completes the nodes that wait for a zone, if they are declared, labelled or described as workloads."""
    zoned = {node for _, nodes in declared for node in nodes} | {workload.node for workload in inventory.workloads}
    for node, complete in inventory.once_zoned.items():
        if node in zoned or LABEL in node.labels:
            complete()


def _apply_labels(graph: GraphBuilder, diagnostics: Diagnostics) -> None:
    for node in graph.nodes:
        if (label := node.labels.get(LABEL)) is None:
            continue
        try:
            node.zoning = Zoning(
                Zone(label.lower()), Basis.DECLARED, Predicate(f"is labelled `{LABEL}: {label.lower()}`")
            )
        except ValueError:
            message = f"the label `{LABEL}` of {node} must be sandbox, production or none.{suggest(label, Zone)}"
            diagnostics.add(Diagnostic(Level.ERROR, Code.INVALID_INPUT, message, node.span, subject=node.id))


def _apply_declarations(declared: Iterable[tuple[Declaration, list[Node]]], recognised: Container[Node]) -> None:
    """The command line beats sandpath.yaml, which beats labels. Within each, an exact name beats a wildcard."""
    for declaration, nodes in sorted(declared, key=lambda pair: _strength(pair[0])):
        span = declaration.span
        why = Predicate("is declared in", span) if span else Predicate(f"is declared by --{declaration.zone}")
        # A wildcard for production speaks of the rest: `--production '*'` leaves a sandbox a sandbox.
        spares_sandboxes = declaration.zone is Zone.PRODUCTION and "*" in declaration.selector
        for node in nodes:
            if not spares_sandboxes or not (node.zone is Zone.SANDBOX if node.zoning else node in recognised):
                node.zoning = Zoning(declaration.zone, Basis.DECLARED, why)
            if declaration.zone is Zone.SANDBOX and UNMODELLED in node.traits:
                node.kind = Kind.WORKLOAD  # its owner says that it runs code


def _strength(declaration: Declaration) -> tuple[bool, bool, bool]:
    return declaration.span is None, "*" not in declaration.selector, declaration.zone is Zone.SANDBOX


def _inherit_zones(nodes: Iterable[Node], recognised: Mapping[Node, Evidence], diagnostics: Diagnostics) -> None:
    """A node with no zone of its own takes that of what it is in, such as its namespace."""
    for node in nodes:
        outer = next((ancestor for ancestor in _ancestors(node) if ancestor.zoning), None)
        if node.zoning is None and outer and outer.zoning:
            node.zoning = replace(outer.zoning, why=Predicate(f"is in {outer}, declared `{outer.zone}`"))
            if node in recognised and node.zone is not Zone.SANDBOX:
                message = f"{node} looks like a sandbox ({recognised[node].reason}), but {node.zoning.reason}"
                message += "; label it to say which it is"
                diagnostics.add(Diagnostic(Level.WARNING, Code.POSSIBLE_SANDBOX, message, node.span, subject=node.id))


def _apply_recognised(recognised: Mapping[Node, Evidence]) -> None:
    for node, evidence in recognised.items():
        node.zoning = node.zoning or Zoning(Zone.SANDBOX, Basis.RECOGNISED, evidence.reason)
        node.traits |= {LIKE_A_SANDBOX, MANAGER} if evidence.manager else {LIKE_A_SANDBOX}


def _mark_candidates(context: Context) -> None:
    for node, evidence in context.evidence.items():
        if node.zoning is None and evidence.is_candidate:
            node.traits |= {MAYBE_A_SANDBOX}


def _find_callers(context: Context) -> None:
    """Records whom each sandbox works for: those that have its address, and the other end of its own channel."""
    channels, stores = context.catalog.read(SandboxesTable).channels, context.workloads.stores
    for setting, target in context.workloads.calls:
        if target.zone is Zone.SANDBOX and setting.holder not in stores:
            context.graph.add_caller(setting.holder, target)
        elif setting.holder.zone is Zone.SANDBOX and target not in stores and channels.match(setting.name):
            context.graph.add_caller(target, setting.holder)


def find_production(context: Context) -> None:
    """Recognises or infers the zone of each node that has none yet."""
    environments = context.catalog.read(EnvironmentsTable)
    # A marker that a sandbox has too, such as a tag on everything, tells nothing apart.
    shared: defaultdict[Deployment | None, set[str]] = defaultdict(set)
    for node in context.graph.nodes:
        if node.zone is Zone.SANDBOX:
            shared[node.deployment] |= _markers(node, environments)
    owned = _owned(context.graph)
    for node in context.graph.nodes:
        is_zoneless = node.kind is Kind.EXTERNAL or not node.traits.isdisjoint({SYNTHETIC, RESERVED, ONLY_IF_DECLARED})
        if node.zoning is None and not is_zoneless:
            markers = _markers(node, environments) - shared[node.deployment]
            node.zoning = _zoning(node, markers, node in owned, environments)


def _zoning(node: Node, markers: set[str], owned: bool, environments: EnvironmentsTable) -> Zoning | None:
    if HOST_CREDENTIAL in node.traits:
        return Zoning(
            Zone.PRODUCTION, Basis.RECOGNISED, Predicate("belongs to whoever deploys, and opens their accounts")
        )
    if said := sorted(markers & environments.production):
        return Zoning(Zone.PRODUCTION, Basis.RECOGNISED, Predicate(f"is marked `{said[0]}`"))
    if owned:
        return Zoning(Zone.NONE, Basis.INFERRED, "only sandboxes are handed it")
    if said := sorted(markers & environments.other | environments.sandbox.intersection(words(node.name))):
        return Zoning(Zone.NONE, Basis.RECOGNISED, Predicate(f"is marked `{said[0]}`"))
    if node.kind is Kind.STORE or DATA_STORE in node.traits:
        return Zoning(Zone.PRODUCTION, Basis.INFERRED, Predicate("is a data store that no sandbox owns"))
    if node.kind is Kind.SECRET:
        return Zoning(Zone.PRODUCTION, Basis.INFERRED, Predicate("is a secret that no sandbox owns"))
    if CREDENTIAL_HOLDER in node.traits:
        return Zoning(Zone.PRODUCTION, Basis.INFERRED, Predicate("holds credentials"))
    return None


def _owned(graph: GraphBuilder) -> set[Node]:
    """What only sandboxes mount or are handed."""
    by_sandboxes: set[Node] = set()
    by_others: set[Node] = set()
    for edge in graph.stored_edges():
        handed = edge.via in (Mechanism.SECRET, Mechanism.MOUNT) and edge.target.kind is not Kind.WORKLOAD
        if handed and edge.source.kind in (Kind.WORKLOAD, Kind.TOOL, Kind.PIPELINE):
            (by_sandboxes if edge.source.zone is Zone.SANDBOX else by_others).add(edge.target)
    return by_sandboxes - by_others


def _ancestors(node: Node) -> Iterator[Node]:
    while node.parent:
        node = node.parent
        yield node


def _markers(node: Node, environments: EnvironmentsTable) -> set[str]:
    """The words that may say which environment a node is in: of its name, and of its own and its ancestors' labels."""
    texts = [node.name]
    for holder in (node, *_ancestors(node)):
        texts += holder.markers
        texts += (value for key, value in holder.labels.items() if environments.labels.match(key))
    return {word for text in texts for word in words(text)}
