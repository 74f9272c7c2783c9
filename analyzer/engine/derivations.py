"""Derivations of gains, and the paths that they are shown as."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache

from msgspec import Struct

from analyzer.model.edge_sets import EdgeSet
from analyzer.model.edges import Access, Cause, Edge, Mechanism, Need
from analyzer.model.findings import Path
from analyzer.model.nodes import Kind, Node
from analyzer.model.ports import ALL_PORTS, Ports

_PIVOT_KINDS = frozenset({Kind.WORKLOAD, Kind.HOST, Kind.TOOL, Kind.PIPELINE})

# The ways in which one derivation can be worse than another, as bits. Neither outweighs the other for every
# question, so the search keeps a derivation unless another has only a subset of its flaws.
_POSSIBLE = 1
_PIVOTED = 2
FLAWS = range((_POSSIBLE | _PIVOTED) + 1)


class Derivation(Struct, eq=False):
    """One derivation of a gain: its last edge, the trail before that, and the trails that meet the edge's needs."""

    edge: Edge
    before: Derivation | None
    supports: tuple[Derivation, ...]
    via: Mechanism
    cause: Cause | None
    traits: frozenset[str]
    ports: Ports | None
    flaws: int
    length: int

    @property
    def certain(self) -> bool:
        return not self.flaws & _POSSIBLE

    @property
    def direct(self) -> bool:
        return not self.flaws & _PIVOTED

    @property
    def is_at_edge_set(self) -> bool:
        return isinstance(self.edge.target, EdgeSet)

    def beats(self, flaws: int) -> bool:
        """Whether it has no flaw but these."""
        return self.flaws & flaws == self.flaws

    def meets(self, need: Need) -> bool:
        return self.edge.grants in (need.access, Access.CONTROL) and (
            need.ports is None or self.ports is None or bool(need.ports & self.ports)
        )

    def chain(self) -> Iterator[Derivation]:
        """This trail and those before it, last first."""
        derivation: Derivation | None = self
        while derivation:
            yield derivation
            derivation = derivation.before

    def last_step(self) -> tuple[Edge, Derivation | None]:
        """The last edge as a path shows it, and the trail before that."""
        before = self.before
        if before and isinstance(before.edge.target, EdgeSet):
            return before.edge.target.spliced(before.edge, self.edge), before.before
        return self.edge, before

    def path(self, source: Node) -> Path:
        steps: dict[Edge, None] = {}
        pending: list[Derivation | Edge] = [self]
        while pending:
            item = pending.pop()
            if isinstance(item, Edge):
                steps[item] = None
            else:
                edge, before = item.last_step()
                if edge not in steps:
                    pending += [edge, *reversed(item.supports), *([before] if before else [])]
        target = self.edge.target
        passed = (step.source for step in steps if step.source.kind in _PIVOT_KINDS)
        pivots = tuple(dict.fromkeys(node for node in passed if node is not source and node is not target))
        return Path(source, target, self.via, self.edge.grants, self.certain, pivots, self.ports, tuple(steps))


def extend(before: Derivation | None, edge: Edge, supports: tuple[Derivation, ...]) -> Derivation:
    flaws = _POSSIBLE if edge.assumes else 0
    # The source of a bundled edge is that of the entrance, which has been counted.
    if before and edge.source.kind in _PIVOT_KINDS and edge.target is not edge.source and not before.is_at_edge_set:
        flaws |= _PIVOTED
    length, cause = int(not isinstance(edge.target, EdgeSet)), (before.cause if before else None) or edge.cause
    for part in (before, *supports) if before else supports:
        flaws |= part.flaws
        length += part.length
        cause = cause or part.cause
    ports = None
    if edge.grants is Access.REACH:
        ports = edge.ports or (before.ports if before else None) or ALL_PORTS
    via = before.via if before else edge.via
    traits = _united(before.traits, edge.traits) if before else edge.traits
    return Derivation(edge, before, supports, via, cause, traits, ports, flaws, length)


@lru_cache(maxsize=1024)
def _united(first: frozenset[str], second: frozenset[str]) -> frozenset[str]:
    """Trails are many and their sets of traits few, so they share them."""
    return first | second
