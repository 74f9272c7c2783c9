"""Puts nodes into the zones that are declared for them, and recognised sandboxes into theirs."""

from __future__ import annotations

from collections.abc import Container, Iterable, Mapping

from analyzer.catalog.sandboxes import SandboxesTable
from analyzer.link.context import Context
from analyzer.link.zones.detect_sandboxes import weigh
from analyzer.link.zones.selectors import is_broad
from analyzer.model.diagnostics import Code, Diagnostic, Diagnostics, Level, suggest
from analyzer.model.evidence import Evidence
from analyzer.model.graph import GraphBuilder
from analyzer.model.inventory import Inventory
from analyzer.model.nodes import (
    LIKE_A_SANDBOX,
    MANAGER,
    MAYBE_A_SANDBOX,
    UNMODELLED,
    Basis,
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
        spares_sandboxes = declaration.zone is Zone.PRODUCTION and is_broad(declaration.selector)
        for node in nodes:
            if not spares_sandboxes or not (node.zone is Zone.SANDBOX if node.zoning else node in recognised):
                node.zoning = Zoning(declaration.zone, Basis.DECLARED, why)
            if declaration.zone is Zone.SANDBOX and UNMODELLED in node.traits:
                node.kind = Kind.WORKLOAD  # its owner says that it runs code


def _strength(declaration: Declaration) -> tuple[bool, bool, bool]:
    return declaration.span is None, not is_broad(declaration.selector), declaration.zone is Zone.SANDBOX


def _inherit_zones(nodes: Iterable[Node], recognised: Mapping[Node, Evidence], diagnostics: Diagnostics) -> None:
    """A node with no zone of its own takes that of what it is in, such as its namespace."""
    for node in nodes:
        outer = next((ancestor for ancestor in node.ancestors() if ancestor.zoning), None)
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
