"""The weaknesses of each sandbox, as edges to nodes that stand for them: its posture and inherited credentials."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator

from analyzer.catalog import Catalog, image_name, patterns
from analyzer.link.context import Context
from analyzer.link.workloads import Workloads
from analyzer.model.blockers import Blocker
from analyzer.model.edges import Access, Cause, Edge, Mechanism
from analyzer.model.facts.terraform import Reference
from analyzer.model.inventory import ConfigValue
from analyzer.model.nodes import RESERVED, Kind, Node
from analyzer.model.posture import PLACEHOLDER, WEAKNESS, Topic, Weakness
from analyzer.model.spans import Span

_MOST_LISTED = 4


def connect(context: Context) -> None:
    inventory, sandboxes, workloads, catalog = context.inventory, context.sandboxes, context.workloads, context.catalog
    inspected = {node: list(inventory.posture.inspections.get(node, tuple)()) for node in sandboxes}
    found = {node: [each for each in seen if isinstance(each, Weakness)] for node, seen in inspected.items()}
    lasting = catalog.view(_LongLived)
    for setting in inventory.settings:
        if setting.holder in found:
            found[setting.holder] += lasting.weaknesses(setting, workloads)
    for sandbox, weakness in _unlogged_calls(workloads, catalog):
        found.get(sandbox, []).append(weakness)
    for sandbox, weaknesses in found.items():
        for topic in Topic:
            for edge in _edges(sandbox, topic, [each for each in weaknesses if each.topic is topic]):
                inventory.graph.connect(edge)

    def blockers(source: Node, target: Node | None) -> Iterator[Blocker]:
        weak = {each.topic.value for each in found.get(source, ())}
        seen = () if target else inspected.get(source, ())
        return (each for each in seen if isinstance(each, Blocker) and each.aspect.value not in weak)

    inventory.graph.add_blockers(blockers)


def _edges(sandbox: Node, topic: Topic, weaknesses: list[Weakness]) -> Iterator[Edge]:
    """One for each line. They share the key of their cause, and so make one finding."""
    by_line: defaultdict[Span, list[Weakness]] = defaultdict(list)
    for weakness in weaknesses:
        by_line[weakness.span].append(weakness)
    lead = "state that outlives a run in " if topic is Topic.RESET else ""
    summary = lead + _listed(each.what for each in weaknesses)
    traits = frozenset({PLACEHOLDER, WEAKNESS, RESERVED, topic.value})
    node = Node(f"posture/{topic}", Kind.EXTERNAL, (topic.value,), summary, traits=traits)
    for span, here in by_line.items():
        cause = Cause(topic.value, summary, span, "; ".join(dict.fromkeys(each.advice for each in here)))
        why = f"has {lead}{_listed(each.what for each in here)}"
        yield Edge(
            source=sandbox,
            requires=Access.CONTROL,
            target=node,
            grants=Access.REACH,
            via=Mechanism.POSTURE,
            why=why,
            span=span,
            cause=cause,
        )


def _listed(phrases: Iterable[str]) -> str:
    shown = list(dict.fromkeys(phrases))
    if len(shown) > _MOST_LISTED + 1:
        shown[_MOST_LISTED:] = [f"{len(shown) - _MOST_LISTED} more"]
    return " and ".join(filter(None, (", ".join(shown[:-1]), *shown[-1:])))


class _LongLived:
    """The `long_lived` rows of rules/catalog/posture.yaml, ready to match."""

    def __init__(self, catalog: Catalog) -> None:
        self._rows = [
            (row, patterns(row.get("names", ())), patterns(row.get("values", ())), patterns(row.get("unless", ())))
            for row in catalog.table("posture")["long_lived"]
        ]

    def weaknesses(self, setting: ConfigValue, workloads: Workloads) -> Iterator[Weakness]:
        made_by = {f"{each.type}.{each.attribute}" for each in setting.value.origins if isinstance(each, Reference)}
        for row, names, values, unless in self._rows if setting.value.pieces else ():
            is_one = names.match(setting.name) or values.match(str(setting.value))
            if is_one and any(
                unless.match(name) and each.pieces for name, each in workloads.variables(setting.holder).items()
            ):
                continue
            if is_one or not made_by.isdisjoint(row.get("resources", ())):
                yield Weakness(Topic.LONG_LIVED, row["what"], setting.span, row["advice"])


def _unlogged_calls(workloads: Workloads, catalog: Catalog) -> Iterator[tuple[Node, Weakness]]:
    """For whoever calls a tool gateway whose log of calls is turned off."""
    rows = [(patterns(row["images"]), row["off"]) for row in catalog.table("posture")["tool_logs"]]
    silent = {
        program.node: flag
        for program in workloads.all
        for images, flag in rows
        if flag in " ".join(map(str, program.command)) and any(images.match(image_name(str(i))) for i in program.images)
    }
    for setting, gateway in workloads.calls:
        if gateway in silent:
            what, advice = f"no log of its calls to `{gateway.name}`", f"remove `{silent[gateway]}` from {gateway}"
            yield setting.holder, Weakness(Topic.LOGGING, what, gateway.span or setting.span, advice)
