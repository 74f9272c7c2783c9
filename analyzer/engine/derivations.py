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

# A cost is a set of bits: the ways in which a derivation is worse than the best. Neither outweighs the other for every
# question, so the search keeps a derivation unless another's cost is a subset of its own.
_POSSIBLE = 1
_PIVOTED = 2
COSTS = range((_POSSIBLE | _PIVOTED) + 1)


class Derivation(Struct, eq=False):
    """One way to a gain: its last edge, the derivation `before` that, and the `supports` that meet the edge's needs."""

    edge: Edge
    before: Derivation | None
    supports: tuple[Derivation, ...]
    via: Mechanism
    cause: Cause | None
    traits: frozenset[str]
    ports: Ports | None
    cost: int
    length: int

    @property
    def certain(self) -> bool:
        return not self.cost & _POSSIBLE

    @property
    def direct(self) -> bool:
        return not self.cost & _PIVOTED

    @property
    def is_at_edge_set(self) -> bool:
        return isinstance(self.edge.target, EdgeSet)

    def beats(self, cost: int) -> bool:
        """Whether this derivation is, in every respect, at least as good as one of that cost."""
        return self.cost & cost == self.cost

    def meets(self, need: Need) -> bool:
        return self.edge.grants in (need.access, Access.CONTROL) and (
            need.ports is None or self.ports is None or bool(need.ports & self.ports)
        )

    def chain(self) -> Iterator[Derivation]:
        """This derivation and those before it, last first."""
        derivation: Derivation | None = self
        while derivation:
            yield derivation
            derivation = derivation.before

    def first(self) -> Derivation:
        *_, first = self.chain()
        return first

    def last_step(self) -> tuple[Edge, Derivation | None]:
        """The last edge as a path shows it, and the derivation before that."""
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
                    pending += [edge, *reversed(item.supports)]
                    if before:
                        pending.append(before)
        target = self.edge.target
        passed = (step.source for step in steps if step.source.kind in _PIVOT_KINDS)
        pivots = tuple(dict.fromkeys(node for node in passed if node is not source and node is not target))
        return Path(
            source=source,
            target=target,
            via=self.via,
            access=self.edge.grants,
            certain=self.certain,
            pivots=pivots,
            ports=self.ports,
            steps=tuple(steps),
        )


def extend(before: Derivation | None, edge: Edge, supports: tuple[Derivation, ...]) -> Derivation:
    """The derivation that takes one more edge. With nothing `before`, it is the first."""
    cost = _POSSIBLE if edge.assumes else 0
    length = int(not isinstance(edge.target, EdgeSet))
    if before is None:
        via, cause, traits, ports = edge.via, edge.cause, edge.traits, edge.ports
    else:
        via, cause, ports = before.via, before.cause or edge.cause, edge.ports or before.ports
        traits = _united(before.traits, edge.traits)
        cost |= before.cost
        length += before.length
        # The source of an edge in an edge set is that of the entrance, which has been counted.
        if edge.source.kind in _PIVOT_KINDS and edge.target is not edge.source and not before.is_at_edge_set:
            cost |= _PIVOTED
    for support in supports:
        cost |= support.cost
        length += support.length
        cause = cause or support.cause
    ports = (ports or ALL_PORTS) if edge.grants is Access.REACH else None
    return Derivation(edge, before, supports, via, cause, traits, ports, cost, length)  # by position, for speed


@lru_cache(maxsize=1024)
def _united(first: frozenset[str], second: frozenset[str]) -> frozenset[str]:
    """The union of two sets of traits. Derivations are many and such sets few, so they share them."""
    return first | second
