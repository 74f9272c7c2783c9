"""The weaknesses of each sandbox, as edges to nodes that stand for them: its posture and inherited credentials."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from analyzer.catalog.posture import LongLivedCredential, PostureTable, ToolLog
from analyzer.link.context import Context
from analyzer.link.workloads import Workloads, command_line, image_names
from analyzer.model.blockers import Blocker
from analyzer.model.edges import Access, Cause, Edge, Mechanism
from analyzer.model.facts.terraform import Reference
from analyzer.model.inventory import ConfigValue
from analyzer.model.nodes import RESERVED, UNMODELLED, Kind, Node
from analyzer.model.posture import PLACEHOLDER, WEAKNESS, Topic, Weakness
from analyzer.model.spans import Span

_MOST_LISTED = 4


def connect(context: Context) -> None:
    inspections = context.inventory.posture.inspections
    read = (sandbox for sandbox in context.sandboxes if UNMODELLED not in sandbox.traits)
    inspected = {sandbox: list(inspections.get(sandbox, tuple)()) for sandbox in read}
    by_sandbox = _weaknesses(context, inspected)
    for sandbox, weaknesses in by_sandbox.items():
        for topic in Topic:
            for edge in _edges(sandbox, topic, [weakness for weakness in weaknesses if weakness.topic is topic]):
                context.graph.connect(edge)

    def blockers(source: Node, target: Node | None) -> Iterator[Blocker]:
        """What is sound about a sandbox, in the aspects in which it has no weakness."""
        if target is None and source in inspected:
            weak = {weakness.topic.value for weakness in by_sandbox[source]}
            yield from (
                seen for seen in inspected[source] if isinstance(seen, Blocker) and seen.aspect.value not in weak
            )

    context.graph.add_blockers(blockers)


def _weaknesses(context: Context, inspected: dict[Node, list[Weakness | Blocker]]) -> dict[Node, list[Weakness]]:
    """For each sandbox, the weaknesses that its platform saw and those that are the same on all platforms."""
    table = context.catalog.read(PostureTable)
    by_sandbox: dict[Node, list[Weakness]] = {}
    for sandbox, observations in inspected.items():
        by_sandbox[sandbox] = [seen for seen in observations if isinstance(seen, Weakness)]
        for setting in context.settings.get(sandbox, ()):
            by_sandbox[sandbox] += _long_lived(setting, context.workloads, table.long_lived)
    for caller, weakness in _unlogged_calls(context.workloads, table.tool_logs):
        if caller in by_sandbox:
            by_sandbox[caller].append(weakness)
    return by_sandbox


def _edges(sandbox: Node, topic: Topic, weaknesses: list[Weakness]) -> Iterator[Edge]:
    """One edge for each line with a weakness. They share the key of their cause, and so make one finding."""
    by_line: defaultdict[Span, list[Weakness]] = defaultdict(list)
    for weakness in weaknesses:
        by_line[weakness.span].append(weakness)
    lead = "state that outlives a run in " if topic is Topic.RESET else ""
    summary = lead + _listed(weakness.what for weakness in weaknesses)
    traits = frozenset({PLACEHOLDER, WEAKNESS, RESERVED, topic.value})
    node = Node(f"posture/{topic}", Kind.EXTERNAL, (topic.value,), summary, traits=traits)
    for span, here in by_line.items():
        cause = Cause(topic.value, summary, span, "; ".join(dict.fromkeys(weakness.advice for weakness in here)))
        why = f"has {lead}{_listed(weakness.what for weakness in here)}"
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


def _long_lived(setting: ConfigValue, workloads: Workloads, rows: Sequence[LongLivedCredential]) -> Iterator[Weakness]:
    """The credentials in a setting that last until someone revokes them."""
    if not setting.value.pieces:
        return
    made_by = {f"{origin.type}.{origin.attribute}" for origin in setting.value.origins if isinstance(origin, Reference)}
    for row in rows:
        if row.names.match(setting.name) or row.values.match(str(setting.value)):
            variables = workloads.variables(setting.holder)
            lasts = not row.unless.match_any(name for name, value in variables.items() if value.pieces)
        else:
            lasts = not made_by.isdisjoint(row.resources)
        if lasts:
            yield Weakness(Topic.LONG_LIVED, row.what, setting.span, row.advice)


def _unlogged_calls(workloads: Workloads, rows: Sequence[ToolLog]) -> Iterator[tuple[Node, Weakness]]:
    """Each caller of a tool gateway whose log of calls is turned off, with that weakness."""
    turned_off_by = {
        workload.node: row.off
        for workload in workloads.all
        for row in rows
        if row.off in command_line(workload) and row.images.match_any(image_names(workload))
    }
    for setting, gateway in workloads.calls:
        if gateway in turned_off_by:
            what = f"no log of its calls to `{gateway.name}`"
            advice = f"remove `{turned_off_by[gateway]}` from {gateway}"
            yield setting.holder, Weakness(Topic.LOGGING, what, gateway.span or setting.span, advice)
