"""Everything that one source can gain: a monotone fixpoint over edges with preconditions.

What lies beyond a large hub is the same for every source that gets there in the same way. It is searched once, from
stand-ins for the trails that arrive, so that 500 sandboxes on one flat network cost little more than one.
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Iterator
from heapq import heappop, heappush
from itertools import count, product

from msgspec import Struct, field

from analyzer.engine.derivations import FLAWS, Derivation, extend
from analyzer.model.edge_sets import EdgeSet
from analyzer.model.edges import Access, Cause, Edge, Need
from analyzer.model.graph import Graph
from analyzer.model.nodes import Deployment, Node
from analyzer.model.structs import replace

LARGE_HUB = 64  # edges
_REMEMBERED = 32  # searches
_MODEST = 8  # times as many
_NO_BETTER_THAN = [sum(1 << other for other in FLAWS if other & flaws == flaws) for flaws in FLAWS]

# One change that an owner can make: a cause's key, file and line.
Line = tuple[str, str, int, int]


def way_out(edge: Edge) -> Cause:
    """A path on which no edge names a cause is put down to its first edge."""
    return Cause(edge.target.id, str(edge.target), edge.span, f"remove the sandbox's access to {edge.target}")


def line_of(cause: Cause) -> Line:
    return cause.key, cause.span.file, cause.span.line, cause.span.column


class SharedSummary(Struct, eq=False):
    """The trails that start at some large hubs, each with one of the `stand_ins` as its first step."""

    stand_ins: list[Derivation]
    derivations: list[Derivation]
    by_target: dict[Node, list[Derivation]]
    fixpoint: _Fixpoint


class Gains(Struct, eq=False):
    """What one source gains: its `own` trails, and those `beyond` the hubs at which some of them arrive."""

    source: Node
    own: list[Derivation]
    beyond: SharedSummary | None = None
    adopted: dict[Derivation, Derivation] = field(default_factory=dict)

    def adopt(self, shared: Derivation) -> Derivation:
        """A shared trail as it runs from this source."""
        pending = [shared]
        while pending:
            derivation = pending[-1]
            missing = [each for each in (derivation.before, *derivation.supports) if each and each not in self.adopted]
            if derivation in self.adopted:
                pending.pop()
            elif missing:
                pending += missing
            else:
                before = self.adopted[derivation.before] if derivation.before else None
                self.adopted[derivation] = extend(
                    before, derivation.edge, tuple(self.adopted[each] for each in derivation.supports)
                )
        return self.adopted[shared]

    def derivations(self, targets: Collection[Node] | None = None) -> Iterator[Derivation]:
        """Every trail, or those to some targets."""
        yield from (derivation for derivation in self.own if targets is None or derivation.edge.target in targets)
        if self.beyond:
            shared: Iterable[Derivation] = self.beyond.derivations
            if targets is not None:
                shared = (derivation for target in targets for derivation in self.beyond.by_target.get(target, ()))
            yield from (self.adopt(derivation) for derivation in shared if derivation.edge.target is not self.source)


class Searcher:
    """Keeps the best derivations of each gain: for each mechanism and, if `by_cause`, each cause and set of traits."""

    def __init__(self, graph: Graph, by_cause: bool = True, large_hub: int = LARGE_HUB) -> None:
        self.graph = graph
        self.by_cause = by_cause
        self.large_hub = large_hub
        self._beyond: dict[object, SharedSummary] = {}
        self._recent: deque[tuple[Gains, set[Line], frozenset[Line]]] = deque(maxlen=_REMEMBERED)
        self._is_last: dict[tuple[Node, Access], bool] = {}

    def search(self, source: Node, without: frozenset[Line] = frozenset()) -> Gains:
        """The source starts under control. Edges that come of a line in `without` are left out, as if mended."""
        for gains, met, left_out in self._recent:
            if gains.source is source and without & met == left_out:  # it would take the very same steps
                return gains
        fixpoint = _Fixpoint(
            self, source, frozenset(source.deployment.alternatives if source.deployment else ()), without
        )
        fixpoint.expand(None, source, Access.CONTROL)
        arrivals = fixpoint.run(stopping=True)
        gains = Gains(source, fixpoint.found)
        beyond = self._shared(arrivals, fixpoint.alternatives) if arrivals else None
        if beyond and (mended := without & beyond.fixpoint.lines):
            beyond = self._shared(arrivals, fixpoint.alternatives, mended)
        if beyond and not self._passes_through(beyond, source):
            gains.beyond = beyond
            gains.adopted.update(zip(beyond.stand_ins, arrivals, strict=True))
            fixpoint.join(gains, beyond.fixpoint)
        else:
            for derivation in arrivals:
                fixpoint.expand(derivation, derivation.edge.target, derivation.edge.grants)
        fixpoint.run()
        if not arrivals:
            self._recent.append((gains, fixpoint.lines, without & fixpoint.lines))
        return gains

    def is_shared(self, node: Node, access: Access) -> bool:
        """Not so a modest hub just before another: each source may have its own, and they share only the second."""
        edges = self.graph.compact_edges(node, access)
        if not self.large_hub < len(edges) <= self.large_hub * _MODEST:
            return len(edges) > self.large_hub
        if (node, access) not in self._is_last:
            onward = (self.graph.compact_edges(each.target, each.grants) for each in edges if not each.needs)
            self._is_last[node, access] = (
                isinstance(node, EdgeSet) or max(map(len, onward), default=0) <= self.large_hub
            )
        return self._is_last[node, access]

    def _passes_through(self, beyond: SharedSummary, source: Node) -> bool:
        """Whether the shared search gains more by way of the source than the source has anyway."""
        back = (derivation.edge.grants for derivation in beyond.by_target.get(source, ()))
        return any(access is not Access.CONTROL and self.graph.compact_edges(source, access) for access in back)

    def _shared(
        self, arrivals: list[Derivation], alternatives: frozenset[Deployment], without: frozenset[Line] = frozenset()
    ) -> SharedSummary:
        key = (
            alternatives,
            without,
            *((*_gain(each), each.via, each.traits, each.flaws, each.cause is None) for each in arrivals),
        )
        if key not in self._beyond:
            stand_ins = [_stand_in(derivation, index) for index, derivation in enumerate(arrivals)]
            fixpoint = _Fixpoint(self, None, alternatives, without)
            for derivation in stand_ins:
                fixpoint.push(derivation)
            fixpoint.run()
            fixpoint.beaten.clear()  # it is not run again
            derivations = [derivation for derivation in fixpoint.found if derivation.before]
            by_target: dict[Node, list[Derivation]] = {}
            for derivation in derivations:
                by_target.setdefault(derivation.edge.target, []).append(derivation)
            self._beyond[key] = SharedSummary(stand_ins, derivations, by_target, fixpoint)
        return self._beyond[key]


def _gain(derivation: Derivation) -> tuple[object, ...]:
    return derivation.edge.target, derivation.edge.grants, derivation.ports


def _stand_in(derivation: Derivation, index: int) -> Derivation:
    cause = derivation.cause and derivation.cause._replace(key=f"\0{index}")
    return replace(derivation, before=None, supports=(), cause=cause, length=1)


class _Fixpoint:
    def __init__(
        self, searcher: Searcher, source: Node | None, alternatives: frozenset[Deployment], without: frozenset[Line]
    ) -> None:
        self.searcher = searcher
        self.source = source
        self.alternatives = alternatives
        self.without = without
        self.lines: set[Line] = set()
        self.found: list[Derivation] = []
        self.queue: list[tuple[int, int, int, Derivation]] = []
        self.order = count()
        # For each key, a bit for each set of flaws that a trail which was found already beats.
        self.beaten: dict[tuple[object, ...], int] = {}
        # The best trails to each node whatever their cause, and the edges that would like to hear of more.
        self.held: defaultdict[Node, list[Derivation]] = defaultdict(list)
        self.waiting: defaultdict[Node, list[tuple[Derivation | None, Edge]]] = defaultdict(list)
        self.joined: tuple[Gains, _Fixpoint] | None = None

    def run(self, stopping: bool = False) -> list[Derivation]:
        """Soundest and shortest first. If `stopping`, it goes no further than large hubs, and returns the arrivals."""
        arrivals = []
        while self.queue:
            derivation = heappop(self.queue)[-1]
            key = self.key(derivation)
            beaten = self.beaten.get(key, 0)
            if beaten >> derivation.flaws & 1:
                continue
            self.beaten[key] = beaten | _NO_BETTER_THAN[derivation.flaws]
            self.found.append(derivation)
            self.hold(derivation)
            node, access = derivation.edge.target, derivation.edge.grants
            if stopping and self.searcher.is_shared(node, access):
                arrivals.append(derivation)
            else:
                self.expand(derivation, node, access)
        return arrivals

    def key(self, derivation: Derivation) -> tuple[object, ...]:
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
        return edge.target, edge.grants, derivation.ports, derivation.via

    def join(self, gains: Gains, shared: _Fixpoint) -> None:
        """Let what the source holds meet the needs of the shared search, and the other way round."""
        self.joined = gains, shared
        for node in [node for node in self.waiting if node in shared.held]:
            for before, edge in self.waiting[node]:
                self.take(before, edge)
        for node, derivations in [*self.held.items(), (gains.source, [])]:
            if not derivations or not all(shared.has_better(derivation) for derivation in derivations):
                self.serve_shared(node)

    def serve_shared(self, node: Node) -> None:
        if self.joined:
            gains, shared = self.joined
            for before, edge in shared.waiting.get(node, ()):
                if before and edge.target is not self.source:
                    self.take(gains.adopt(before), edge)

    def has_better(self, derivation: Derivation) -> bool:
        held = self.held.get(derivation.edge.target, ())
        return any(_gain(each) == _gain(derivation) and each.beats(derivation.flaws) for each in held)

    def hold(self, derivation: Derivation) -> None:
        if not self.has_better(derivation):
            self.held[derivation.edge.target].append(derivation)
            for before, edge in self.waiting.get(derivation.edge.target, ()):
                self.take(before, edge)
            self.serve_shared(derivation.edge.target)

    def expand(self, derivation: Derivation | None, node: Node, holding: Access) -> None:
        edges = self.searcher.graph.compact_edges(node, holding)
        # Going round a loop gains nothing, but would pass for a new cause or trait.
        behind = (
            {(each.edge.target, each.edge.grants) for each in derivation.chain()} if derivation and edges else set()
        )
        ports = derivation.ports if derivation else None
        # A source that is in none of several alternatives may enter each, but not go from one into another.
        apart = node.deployment.alternatives if node.deployment else ()
        for edge in edges:
            target = edge.target
            if target.deployment in apart:
                continue
            if target is self.source or target.deployment in self.alternatives or (target, edge.grants) in behind:
                continue
            if cause := edge.cause or (way_out(edge) if derivation is None else None):
                self.lines.add(line := line_of(cause))
                if line in self.without:
                    continue
            if edge.on_ports is not None and ports is not None and not ports & edge.on_ports:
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
        if not self.beaten.get(self.key(derivation), 0) >> derivation.flaws & 1:
            heappush(self.queue, (derivation.flaws, derivation.length, next(self.order), derivation))

    def meeting(self, need: Need) -> list[Derivation]:
        found = [derivation for derivation in self.held.get(need.node, ()) if derivation.meets(need)]
        if self.joined:
            gains, shared = self.joined
            found += map(gains.adopt, shared.meeting(need))
        return found
