"""Puts nodes into zones: as declared, failing that as recognised, and for production failing that as inferred."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping

from analyzer.catalog import Catalog, patterns, words
from analyzer.catalog.sandboxes import Signals
from analyzer.link.context import Context
from analyzer.link.workloads import Workloads
from analyzer.link.zones.detect_sandboxes import is_suggestive, recognise
from analyzer.model.diagnostics import Code, Diagnostic, Diagnostics, Level, suggest
from analyzer.model.edges import Mechanism
from analyzer.model.graph import GraphBuilder
from analyzer.model.nodes import (
    CREDENTIAL_HOLDER,
    DATA_STORE,
    HOST_CREDENTIAL,
    LIKE_A_SANDBOX,
    MANAGER,
    MAYBE_A_SANDBOX,
    RESERVED,
    SYNTHETIC,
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
    graph, workloads, catalog, diagnostics = context.graph, context.workloads, context.catalog, context.diagnostics
    recognised = recognise(workloads, catalog)
    _apply_labels(graph, diagnostics)
    _apply_declarations(context.declared, recognised)
    marked = {node for node in graph.nodes if node.zone is Zone.SANDBOX and node.kind in (Kind.IDENTITY, Kind.HOST)}
    for node in graph.nodes:
        outer = next((each for each in _ancestors(node) if each.zoning), None)
        if node.zoning is None and outer and outer.zoning:
            node.zoning = replace(outer.zoning, why=Predicate(f"is in {outer}, declared `{outer.zone}`"))
            if node in recognised and node.zone is not Zone.SANDBOX:
                message = f"{node} looks like a sandbox ({recognised[node].reason}), but {node.zoning.reason}"
                message += "; label it to say which it is"
                diagnostics.add(Diagnostic(Level.WARNING, Code.POSSIBLE_SANDBOX, message, node.span, subject=node.id))
    for node, (reason, manager) in recognised.items():
        node.zoning = node.zoning or Zoning(Zone.SANDBOX, Basis.RECOGNISED, reason)
        node.traits |= {LIKE_A_SANDBOX, MANAGER} if manager else {LIKE_A_SANDBOX}
    for program in workloads.all:
        if program.node.zoning is None and program.node not in workloads.stores and is_suggestive(program, catalog):
            program.node.traits |= {MAYBE_A_SANDBOX}
    _find_callers(graph, workloads, catalog)
    context.sandboxes = [
        node for node in graph.nodes if node in marked or (node.zone is Zone.SANDBOX and node.kind is Kind.WORKLOAD)
    ]


def relabel(graph: GraphBuilder, labels: Mapping[str, str | None]) -> None:
    for node in graph.nodes if labels else ():
        if node.id in labels:
            others = {key: value for key, value in node.labels.items() if key != LABEL}
            node.labels = others | ({LABEL: label} if (label := labels[node.id]) else {})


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
    for declaration, nodes in sorted(declared, key=lambda each: _strength(each[0])):
        span = declaration.span
        why = Predicate("is declared in", span) if span else Predicate(f"is declared by --{declaration.zone}")
        # A wildcard for production speaks of the rest: `--production '*'` leaves a sandbox a sandbox.
        spares_sandboxes = declaration.zone is Zone.PRODUCTION and "*" in declaration.selector
        for node in nodes:
            if not spares_sandboxes or not (node.zone is Zone.SANDBOX if node.zoning else node in recognised):
                node.zoning = Zoning(declaration.zone, Basis.DECLARED, why)


def _strength(declaration: Declaration) -> tuple[bool, bool, bool]:
    return declaration.span is None, "*" not in declaration.selector, declaration.zone is Zone.SANDBOX


def _find_callers(graph: GraphBuilder, workloads: Workloads, catalog: Catalog) -> None:
    channels = catalog.view(Signals).channels
    for setting, target in workloads.calls:
        if target.zone is Zone.SANDBOX and setting.holder not in workloads.stores:
            graph.add_caller(setting.holder, target)
        elif setting.holder.zone is Zone.SANDBOX and target not in workloads.stores and channels.match(setting.name):
            graph.add_caller(target, setting.holder)


def find_production(context: Context) -> None:
    graph, catalog = context.graph, context.catalog
    environments = catalog.view(_Environments)
    # A marker that a sandbox has too, such as a tag on everything, tells nothing apart.
    shared: defaultdict[Deployment | None, set[str]] = defaultdict(set)
    for node in graph.nodes:
        if node.zone is Zone.SANDBOX:
            shared[node.deployment] |= environments.markers(node)
    owned = _owned(graph)
    for node in graph.nodes:
        if node.zoning is None and node.traits.isdisjoint({SYNTHETIC, RESERVED}) and node.kind is not Kind.EXTERNAL:
            markers = environments.markers(node) - shared[node.deployment]
            node.zoning = _zoning(node, markers, node in owned, environments)


def _zoning(node: Node, markers: set[str], owned: bool, environments: _Environments) -> Zoning | None:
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


class _Environments:
    """rules/catalog/environments.yaml, ready to match."""

    def __init__(self, catalog: Catalog) -> None:
        table = catalog.table("environments")
        self.labels = patterns(table["labels"])
        self.production, self.other, self.sandbox = (set(table[key]) for key in ("production", "other", "sandbox"))

    def markers(self, node: Node) -> set[str]:
        said = [node.name]
        for each in (node, *_ancestors(node)):
            said += [*each.markers, *(value for key, value in each.labels.items() if self.labels.match(key))]
        return {word for text in said for word in words(text)}
