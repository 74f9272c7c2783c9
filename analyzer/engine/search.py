"""Everything that one source can gain: a monotone fixpoint over edges with preconditions.

What lies beyond a large hub is the same for every source that gets there in the same way. It is searched once, from
placeholders for the derivations that arrive, so that 500 sandboxes on one flat network cost little more than one.
"""

from __future__ import annotations

from collections import OrderedDict, defaultdict, deque
from collections.abc import Collection, Iterable, Iterator
from heapq import heappop, heappush
from itertools import count, product

from msgspec import Struct, field

from analyzer.engine.derivations import COSTS, Derivation, extend
from analyzer.model.edge_sets import EdgeSet
from analyzer.model.edges import ENDS_PATH, Access, Cause, Edge, Need
from analyzer.model.graph import Graph
from analyzer.model.nodes import Deployment, Node
from analyzer.model.ports import Ports
from analyzer.model.structs import replace

LARGE_HUB = 64  # edges
_REMEMBERED = 32  # searches
_MODEST = 8  # a hub with up to this many times the edges of a large one
# For each cost, a bit for each cost that it beats.
_BEATEN_BY = [sum(1 << other for other in COSTS if other & cost == cost) for cost in COSTS]

# One change that an owner can make: a cause's key, file and line.
Line = tuple[str, str, int, int]


def way_out(edge: Edge) -> Cause:
    """The cause of a path on which no edge names one, made from its first edge."""
    return Cause(edge.target.id, str(edge.target), edge.span, f"remove the sandbox's access to {edge.target}")


def line_of(cause: Cause) -> Line:
    return cause.key, cause.span.file, cause.span.line, cause.span.column


class SharedSummary(Struct, eq=False):
    """The derivations that start at some large hubs, each with one of the `placeholders` as its first step."""

    placeholders: list[Derivation]
    derivations: list[Derivation]
    by_target: dict[Node, list[Derivation]]
    fixpoint: _Fixpoint


class Gains(Struct, eq=False):
    """What one source gains: its `own` derivations, and those `shared` with others beyond the hubs that it gets to."""

    source: Node
    own: list[Derivation]
    shared: SharedSummary | None = None
    adopted: dict[Derivation, Derivation] = field(default_factory=dict)

    def adopt(self, shared: Derivation) -> Derivation:
        """A shared derivation as it runs from this source."""
        pending = [shared]
        while pending:
            derivation = pending[-1]
            missing = [part for part in (derivation.before, *derivation.supports) if part and part not in self.adopted]
            if derivation in self.adopted:
                pending.pop()
            elif missing:
                pending += missing
            else:
                before = self.adopted[derivation.before] if derivation.before else None
                supports = tuple(self.adopted[support] for support in derivation.supports)
                self.adopted[derivation] = extend(before, derivation.edge, supports)
        return self.adopted[shared]

    def derivations(self, targets: Collection[Node] | None = None) -> Iterator[Derivation]:
        """Every derivation, or those to some targets."""
        yield from (derivation for derivation in self.own if targets is None or derivation.edge.target in targets)
        yield from map(self.adopt, self.beyond_hubs(targets))

    def beyond_hubs(self, targets: Collection[Node] | None = None) -> Iterator[Derivation]:
        """The shared derivations, not yet adopted. Adopting one changes neither its gain, mechanism nor cost."""
        if self.shared:
            shared: Iterable[Derivation] = self.shared.derivations
            if targets is not None:
                shared = (derivation for target in targets for derivation in self.shared.by_target.get(target, ()))
            yield from (derivation for derivation in shared if derivation.edge.target is not self.source)


class Searcher:
    """Keeps the best derivations of each gain: for each mechanism and, if `by_cause`, each cause and set of traits."""

    def __init__(self, graph: Graph, by_cause: bool = True, large_hub: int = LARGE_HUB) -> None:
        self.graph = graph
        self.by_cause = by_cause
        self.large_hub = large_hub
        self._summaries: OrderedDict[object, SharedSummary] = OrderedDict()
        self._recent: deque[tuple[Gains, set[Line], frozenset[Line]]] = deque(maxlen=_REMEMBERED)
        self._is_last_hub: dict[tuple[Node, Access], bool] = {}

    def search(self, source: Node, without: frozenset[Line] = frozenset()) -> Gains:
        """The source starts under control. Edges that come of a line in `without` are left out, as if mended."""
        for gains, met, left_out in self._recent:
            if gains.source is source and without & met == left_out:  # it would take the very same steps
                return gains
        alternatives = frozenset(source.deployment.alternatives if source.deployment else ())
        fixpoint = _Fixpoint(self, source, alternatives, without)
        fixpoint.expand(None, source, Access.CONTROL)
        gains = Gains(source, fixpoint.derivations)
        if arrivals := fixpoint.run(stop_at_hubs=True):
            self._go_beyond_hubs(fixpoint, gains, arrivals)
        else:
            self._recent.append((gains, fixpoint.lines, without & fixpoint.lines))
        return gains

    def forget_old_summaries(self) -> None:
        """Keeps memory flat where each source arrives at the hubs in a way of its own."""
        while len(self._summaries) > _REMEMBERED:
            self._summaries.popitem(last=False)

    def is_shared(self, node: Node, access: Access) -> bool:
        """Whether to search beyond this node once, and reuse the result for every source.

        A modest hub just before another is not shared: each source may have its own, and they share only the second.
        """
        edges = self.graph.compact_edges(node, access)
        if not self.large_hub < len(edges) <= self.large_hub * _MODEST:
            return len(edges) > self.large_hub
        if (node, access) not in self._is_last_hub:
            onward = (self.graph.compact_edges(edge.target, edge.grants) for edge in edges if not edge.needs)
            self._is_last_hub[node, access] = (
                isinstance(node, EdgeSet) or max(map(len, onward), default=0) <= self.large_hub
            )
        return self._is_last_hub[node, access]

    def _go_beyond_hubs(self, fixpoint: _Fixpoint, gains: Gains, arrivals: list[Derivation]) -> None:
        """Completes a search that stopped at large hubs, with a shared summary where one holds for its source."""
        summary = self._summary(arrivals, fixpoint.alternatives)
        if mended := fixpoint.without & summary.fixpoint.lines:
            summary = self._summary(arrivals, fixpoint.alternatives, mended)
        if self._passes_through(summary, gains.source):
            for arrival in arrivals:
                fixpoint.expand(arrival, arrival.edge.target, arrival.edge.grants)
        else:
            gains.shared = summary
            gains.adopted.update(zip(summary.placeholders, arrivals, strict=True))
            fixpoint.join(gains, summary.fixpoint)
        fixpoint.run()

    def _passes_through(self, summary: SharedSummary, source: Node) -> bool:
        """Whether the shared search gains more by way of the source than the source has anyway, or yet may."""
        back = {each for each in summary.by_target.get(source, ()) if each.edge.grants is not Access.CONTROL}
        return any(
            edge.needs or any(onward.before in back for onward in summary.by_target.get(edge.target, ()))
            for access in {each.edge.grants for each in back}
            for edge in self.graph.compact_edges(source, access)
        )

    def _summary(
        self, arrivals: list[Derivation], alternatives: frozenset[Deployment], without: frozenset[Line] = frozenset()
    ) -> SharedSummary:
        key = (alternatives, without, *map(_way_of_arriving, arrivals))
        if key not in self._summaries:
            placeholders = [_placeholder(arrival, index) for index, arrival in enumerate(arrivals)]
            fixpoint = _Fixpoint(self, None, alternatives, without)
            for placeholder in placeholders:
                fixpoint.push(placeholder)
            fixpoint.run()
            fixpoint.beaten.clear()  # it is not run again
            derivations = [derivation for derivation in fixpoint.derivations if derivation.before]
            by_target: dict[Node, list[Derivation]] = {}
            for derivation in derivations:
                by_target.setdefault(derivation.edge.target, []).append(derivation)
            self._summaries[key] = SharedSummary(placeholders, derivations, by_target, fixpoint)
        self._summaries.move_to_end(key)
        return self._summaries[key]


def _gain(derivation: Derivation) -> tuple[object, ...]:
    return derivation.edge.target, derivation.edge.grants, derivation.ports


def _way_of_arriving(arrival: Derivation) -> tuple[object, ...]:
    """All that the search beyond a hub can see of the derivation that got there."""
    return *_gain(arrival), arrival.via, arrival.traits, arrival.cost, arrival.cause is None


def _placeholder(arrival: Derivation, index: int) -> Derivation:
    """An arrival at a hub without what led to it, and with a cause that is no source's own."""
    cause = arrival.cause and arrival.cause._replace(key=f"\0{index}")
    return replace(arrival, before=None, supports=(), cause=cause, length=1)


def _gains_along(derivation: Derivation | None) -> set[tuple[Node, Access]]:
    return {(step.edge.target, step.edge.grants) for step in derivation.chain()} if derivation else set()


def _may_use(derivation: Derivation | None, ports: Ports) -> bool:
    """Whether a connection may use one of these ports. Any other gain is not bound to ports."""
    return derivation is None or derivation.ports is None or bool(derivation.ports & ports)


class _Fixpoint:
    """One search: from a source or, with none, from the placeholders of a shared summary.

    `lines` are the causes that it met, and `without` those whose edges it leaves out.
    """

    def __init__(
        self, searcher: Searcher, source: Node | None, alternatives: frozenset[Deployment], without: frozenset[Line]
    ) -> None:
        self.searcher = searcher
        self.source = source
        self.alternatives = alternatives
        self.without = without
        self.lines: set[Line] = set()
        self.derivations: list[Derivation] = []
        self.queue: list[tuple[int, int, int, Derivation]] = []
        self.order = count()
        # For each key, a bit for each cost that a derivation which was found already beats.
        self.beaten: dict[tuple[object, ...], int] = {}
        # The best derivations to each node whatever their cause, and the edges that would like to hear of more.
        self.held: defaultdict[Node, list[Derivation]] = defaultdict(list)
        self.waiting: defaultdict[Node, list[tuple[Derivation | None, Edge]]] = defaultdict(list)
        self.joined: tuple[Gains, _Fixpoint] | None = None

    def run(self, stop_at_hubs: bool = False) -> list[Derivation]:
        """Settles the queue, cheapest and shortest first. Returns the arrivals at the hubs where it stopped."""
        arrivals = []
        while self.queue:
            derivation = heappop(self.queue)[-1]
            key = self.key(derivation)
            beaten = self.beaten.get(key, 0)
            if beaten >> derivation.cost & 1:
                continue
            self.beaten[key] = beaten | _BEATEN_BY[derivation.cost]
            self.derivations.append(derivation)
            if ENDS_PATH in derivation.edge.traits:
                continue
            self.hold(derivation)
            node, access = derivation.edge.target, derivation.edge.grants
            if stop_at_hubs and self.searcher.is_shared(node, access):
                arrivals.append(derivation)
            else:
                self.expand(derivation, node, access)
        return arrivals

    def key(self, derivation: Derivation) -> tuple[object, ...]:
        """Derivations with the same key compete, and only the cheapest are kept."""
        edge = derivation.edge
        if self.searcher.by_cause:
            return (
                edge.target,
                edge.grants,
                derivation.ports,
                derivation.via,
                derivation.cause,
                derivation.traits,
                edge.parts,
            )
        return edge.target, edge.grants, derivation.ports, derivation.via, ENDS_PATH in edge.traits

    def join(self, gains: Gains, shared: _Fixpoint) -> None:
        """Let what the source holds meet the needs of the shared search, and the other way round."""
        self.joined = gains, shared
        for node in list(self.waiting):
            if node in shared.held:
                for before, edge in self.waiting[node]:
                    self.take(before, edge)
        for node, derivations in [*self.held.items(), (gains.source, [])]:
            if not derivations or not all(shared.has_better(derivation) for derivation in derivations):
                self.serve_shared(node)

    def serve_shared(self, node: Node) -> None:
        """Tries again the edges of the shared search that need something on this node."""
        if self.joined:
            gains, shared = self.joined
            for before, edge in shared.waiting.get(node, ()):
                if before and edge.target is not self.source:
                    self.take(gains.adopt(before), edge)

    def has_better(self, derivation: Derivation) -> bool:
        held = self.held.get(derivation.edge.target, ())
        return any(_gain(other) == _gain(derivation) and other.beats(derivation.cost) for other in held)

    def hold(self, derivation: Derivation) -> None:
        """Records a gain that is better than any so far, and tries again the edges that wait for its node."""
        if not self.has_better(derivation):
            self.held[derivation.edge.target].append(derivation)
            for before, edge in self.waiting.get(derivation.edge.target, ()):
                self.take(before, edge)
            self.serve_shared(derivation.edge.target)

    def expand(self, derivation: Derivation | None, node: Node, access: Access) -> None:
        """Takes every edge that this access on the node opens."""
        edges = self.searcher.graph.compact_edges(node, access)
        if not edges:
            return
        # Going round a loop gains nothing, but would pass for a new cause or trait.
        behind = _gains_along(derivation)
        # A source that is in none of several alternatives may enter each, but not go from one into another.
        apart = node.deployment.alternatives if node.deployment else ()
        for edge in edges:
            target = edge.target
            if target.deployment in apart or target.deployment in self.alternatives:
                continue
            if target is self.source or (target, edge.grants) in behind:
                continue
            if edge.cause or derivation is None:
                self.lines.add(line := line_of(edge.cause or way_out(edge)))
                if line in self.without:
                    continue
            if edge.on_ports is not None and not _may_use(derivation, edge.on_ports):
                continue
            for need in edge.needs:
                self.waiting[need.node].append((derivation, edge))
            self.take(derivation, edge)

    def take(self, before: Derivation | None, edge: Edge) -> None:
        if not edge.needs:
            self.push(extend(before, edge, ()))
            return
        for supports in product(*(self.meeting(need) for need in edge.needs if need.node is not self.source)):
            self.push(extend(before, edge, supports))

    def push(self, derivation: Derivation) -> None:
        if not self.beaten.get(self.key(derivation), 0) >> derivation.cost & 1:
            heappush(self.queue, (derivation.cost, derivation.length, next(self.order), derivation))

    def meeting(self, need: Need) -> list[Derivation]:
        supports = [derivation for derivation in self.held.get(need.node, ()) if derivation.meets(need)]
        if self.joined:
            gains, shared = self.joined
            supports += map(gains.adopt, shared.meeting(need))
        return supports
