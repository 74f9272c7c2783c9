import random

import pytest

from analyzer.engine import reach
from analyzer.engine.search import Searcher, line_of
from analyzer.model.assumptions import assume
from analyzer.model.edges import Access, Cause, Edge, Mechanism, Need
from analyzer.model.graph import GraphBuilder
from analyzer.model.nodes import Kind, Node
from analyzer.model.spans import Span

AT = Span("f")
ACCESSES = [Access.REACH, Access.READ, Access.CONTROL]


def node(graph, name, kind=Kind.WORKLOAD):
    return graph.add(Node(name, kind, (name,), "thing"))


def connect(graph, source, target, access, holding=Access.CONTROL, via=Mechanism.NETWORK, **details):
    graph.connect(
        Edge(source=source, requires=holding, target=target, grants=access, via=via, why="goes", span=AT, **details)
    )


def search(graph, source, without=()):
    return list(Searcher(graph).search(source, frozenset(map(line_of, without))).derivations())


def naive(graph, source, certain_only):
    held = {(source, Access.CONTROL)}
    edges = [edge for edge in graph.stored_edges() if edge.target is not source]
    while (
        new := {
            (edge.target, edge.grants)
            for edge in edges
            if (edge.source, edge.requires) in held
            and not (certain_only and edge.assumption)
            and all({(need.node, need.access), (need.node, Access.CONTROL)} & held for need in edge.needs)
        }
        - held
    ):
        held |= new
    return held - {(source, Access.CONTROL)}


def random_graph(seed):
    dice, graph = random.Random(seed), GraphBuilder()
    nodes = [node(graph, f"n{index}", dice.choice([Kind.WORKLOAD, Kind.SECRET])) for index in range(6)]
    for index in range(40):
        connect(
            graph,
            *(dice.choice(choices) for choices in (nodes, nodes, ACCESSES, ACCESSES, list(Mechanism)[:2])),
            cause=Cause(str(index), "", AT, "") if dice.random() < 0.5 else None,
            assumes=assume("so") if dice.random() < 0.3 else None,
            needs=tuple(Need(dice.choice(nodes), dice.choice(ACCESSES)) for _ in range(dice.choice([0, 0, 1, 2]))),
        )
    return graph.freeze(), nodes


@pytest.mark.parametrize("large_hub", [1, 2, 1000])
@pytest.mark.parametrize("seed", range(60))
def test_the_search_agrees_with_a_naive_fixpoint(seed, large_hub):
    graph, nodes = random_graph(seed)
    searcher = Searcher(graph, large_hub=large_hub)
    for source in nodes:
        derivations = list(searcher.search(source).derivations())
        for certain_only in (False, True):
            found = {(each.edge.target, each.edge.grants) for each in derivations if each.certain or not certain_only}
            assert found == naive(graph, source, certain_only)
        for derivation in derivations:
            arrived = {source}
            for step in derivation.path(source).steps:
                assert {step.source, *(need.node for need in step.needs)} <= arrived
                arrived.add(step.target)


def test_a_search_without_a_cause_finds_the_other_way():
    graph = GraphBuilder()
    box, db = node(graph, "box"), node(graph, "db")
    causes = [Cause(key, "", AT, "") for key in "ab"]
    for cause in causes:
        connect(graph, box, db, Access.REACH, cause=cause)
    graph = graph.freeze()
    assert [each.cause for each in search(graph, box, without=causes[:1])] == causes[1:]
    assert search(graph, box, without=causes) == []


def test_a_gain_from_a_credential_and_a_route_has_the_credentials_via_and_the_pivots_of_both():
    graph = GraphBuilder()
    box, relay, db, key = node(graph, "box"), node(graph, "relay"), node(graph, "db"), node(graph, "key", Kind.SECRET)
    connect(graph, box, key, Access.READ, via=Mechanism.SECRET)
    connect(graph, key, db, Access.WRITE, Access.READ, needs=(Need(db, Access.REACH),))
    connect(graph, box, relay, Access.REACH)
    connect(graph, relay, db, Access.REACH, Access.REACH)
    graph = graph.freeze()
    found = [(path.via, path.access, path.pivots) for path in reach.paths(graph, [box], {db})]
    assert found == [(Mechanism.NETWORK, Access.REACH, (relay,)), (Mechanism.SECRET, Access.WRITE, (relay,))]


def test_reach_gives_the_certain_path_and_the_one_without_pivots():
    graph = GraphBuilder()
    box, relay, db = node(graph, "box"), node(graph, "relay"), node(graph, "db")
    connect(graph, box, relay, Access.CONTROL)
    connect(graph, relay, db, Access.REACH)
    connect(graph, box, db, Access.REACH, assumes=assume("so"))
    graph = graph.freeze()
    assert [(path.pivots, path.certain) for path in reach.paths(graph, [box], {db})] == [((relay,), True), ((), False)]
    assert {each.certain for each in search(graph, box) if each.edge.target is db} == {True, False}


@pytest.mark.parametrize(
    ("assumption", "expected"),
    [
        (None, [(Access.CONTROL, True), (Access.REACH, False)]),
        ("so", [(Access.CONTROL, True), (Access.READ, True), (Access.REACH, False)]),
    ],
)
def test_a_connection_does_not_hide_a_takeover_by_the_same_mechanism(assumption, expected):
    graph = GraphBuilder()
    box, engine, db = node(graph, "box"), node(graph, "engine"), node(graph, "db")
    connect(graph, box, db, Access.REACH)
    connect(graph, box, engine, Access.CONTROL)
    connect(graph, engine, db, Access.READ)
    connect(graph, engine, db, Access.CONTROL, assumes=assume(assumption))
    graph = graph.freeze()
    assert [(path.access, bool(path.pivots)) for path in reach.paths(graph, [box], {db})] == expected
    assert [path.access for path in reach.paths(graph, [box], {engine})] == [Access.CONTROL]


def test_edges_are_asked_for_only_where_the_search_gets():
    graph, asked = GraphBuilder(), []
    box, near = node(graph, "box"), node(graph, "near")
    node(graph, "far")
    connect(graph, box, near, Access.REACH)
    graph.attach(lambda each, holding: asked.append((each.name, holding)) or [])
    graph = graph.freeze()
    search(graph, box)
    search(graph, box)
    assert asked == [("box", Access.CONTROL), ("near", Access.REACH)]


def test_sources_with_modest_hubs_of_their_own_share_the_large_hub_behind_them():
    graph = GraphBuilder()
    admin, stores = node(graph, "admin"), [node(graph, f"store{index}") for index in range(20)]
    boxes, roles = ([node(graph, f"{name}{index}") for index in range(2)] for name in ("box", "role"))
    for store in stores:
        connect(graph, admin, store, Access.WRITE)
    for box, role in zip(boxes, roles, strict=True):
        connect(graph, box, role, Access.CONTROL)
        for target in (admin, *stores[:3]):
            connect(graph, role, target, Access.CONTROL)
    searcher = Searcher(graph.freeze(), large_hub=2)
    first, second = map(searcher.search, boxes)
    assert first.shared
    assert first.shared is second.shared


@pytest.mark.parametrize("leads_further", [False, True])
def test_a_way_back_to_the_source_ends_the_sharing_only_if_it_leads_further(leads_further):
    graph = GraphBuilder()
    box, host, other = node(graph, "box"), node(graph, "host", Kind.HOST), node(graph, "other")
    connect(graph, box, host, Access.CONTROL)
    for target in (box, node(graph, "a"), node(graph, "b")):
        connect(graph, host, target, Access.REACH)
    connect(graph, box, other if leads_further else host, Access.CONTROL, holding=Access.REACH)
    gains = Searcher(graph.freeze(), large_hub=2).search(box)
    assert (gains.shared is None) == leads_further
    assert {each.edge.target.name for each in gains.derivations()} == {"host", "a", "b"}
