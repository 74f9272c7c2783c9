"""The strongest paths for each source, target and mechanism."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable
from operator import attrgetter
from typing import NamedTuple

from analyzer.engine.derivations import Derivation
from analyzer.engine.search import Searcher
from analyzer.model.findings import Path
from analyzer.model.graph import Graph
from analyzer.model.nodes import OUTSIDE_HOST, SYNTHETIC, Node, Zone
from analyzer.model.posture import PLACEHOLDER
from analyzer.model.structs import replace


class _Choice(NamedTuple):
    source: Node
    derivation: Derivation


def paths(
    graph: Graph, sources: Iterable[Node], targets: Collection[Node] | None = None, surest: bool = False
) -> list[Path]:
    """For each source, target and mechanism: the strongest path, the strongest certain one and the best direct one.

    With `surest`, only the second of those.
    """
    choices: defaultdict[tuple[str, str, str], list[_Choice]] = defaultdict(list)
    searcher = Searcher(graph, by_cause=False)
    for source in sources:
        for derivation in searcher.search(source).derivations(targets):
            if _is_listed(derivation.edge.target, is_asked_for=targets is not None):
                choices[source.id, derivation.edge.target.id, derivation.via].append(_Choice(source, derivation))
    return [_with_all_ports(best, choices[key]) for key in sorted(choices) for best in _chosen(choices[key], surest)]


def _is_listed(target: Node, is_asked_for: bool) -> bool:
    """`internet` stands for the hosts that no file declares, unless one is production or is asked for."""
    if OUTSIDE_HOST in target.traits:
        return is_asked_for or target.zone is Zone.PRODUCTION
    return target.traits.isdisjoint((SYNTHETIC, PLACEHOLDER))


def _chosen(choices: list[_Choice], surest: bool) -> list[_Choice]:
    """The choices to list. A possible gain does not hide a certain one, nor a gain through pivots a direct one."""
    sure = max(choices, key=attrgetter("derivation.certain", "derivation.edge.grants", "derivation.direct"))
    if surest:
        return [sure]
    strongest = max(choices, key=attrgetter("derivation.edge.grants", "derivation.certain", "derivation.direct"))
    direct = max(choices, key=attrgetter("derivation.direct", "derivation.certain", "derivation.edge.grants"))
    return list(dict.fromkeys((strongest, sure, direct)))


def _with_all_ports(chosen: _Choice, choices: list[_Choice]) -> Path:
    source, best = chosen
    path = best.path(source)
    if path.ports is None:
        return path
    ports = path.ports
    for other_source, derivation in choices:
        if other_source is source and derivation.cost == best.cost and derivation.ports:
            ports |= derivation.ports
    return replace(path, ports=ports)
