"""The strongest paths for each source, target and mechanism."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple

from analyzer.engine.derivations import Derivation
from analyzer.engine.search import Searcher
from analyzer.model.findings import Path
from analyzer.model.graph import Graph
from analyzer.model.nodes import SYNTHETIC, Node
from analyzer.model.posture import STAND_IN
from analyzer.model.structs import replace


class _Choice(NamedTuple):
    source: Node
    trail: Derivation


def paths(
    graph: Graph, sources: Iterable[Node], targets: Collection[Node] | None = None, surest: bool = False
) -> list[Path]:
    """For each: the strongest path, the strongest certain one and the best without pivots; or only the `surest`."""
    found: defaultdict[tuple[str, str, str], list[_Choice]] = defaultdict(list)
    searcher = Searcher(graph, by_cause=False)
    for source in sources:
        for trail in searcher.search(source).trails(targets):
            if trail.edge.target.traits.isdisjoint((SYNTHETIC, STAND_IN)):
                found[source.id, trail.edge.target.id, trail.via].append(_Choice(source, trail))
    return [_with_all_ports(each, found[key]) for key in sorted(found) for each in _chosen(found[key], surest)]


def _chosen(choices: list[_Choice], surest: bool) -> list[_Choice]:
    """A possible gain does not hide a certain one, nor does a gain through pivots hide a direct one."""
    sure = max(choices, key=lambda each: (each.trail.certain, each.trail.edge.grants, each.trail.direct))
    if surest:
        return [sure]
    strongest = max(choices, key=lambda each: (each.trail.edge.grants, each.trail.certain, each.trail.direct))
    direct = max(choices, key=lambda each: (each.trail.direct, each.trail.certain, each.trail.edge.grants))
    return list(dict.fromkeys((strongest, sure, direct)))


def _with_all_ports(chosen: _Choice, choices: list[_Choice]) -> Path:
    source, best = chosen
    path = best.path(source)
    if path.ports is None:
        return path
    ports = path.ports
    for other_source, trail in choices:
        if other_source is source and trail.flaws == best.flaws and trail.ports:
            ports |= trail.ports
    return replace(path, ports=ports)
