"""The graph is built, then frozen, then asked; a format or a pass needs only its line in a list."""

from typing import NamedTuple

import pytest

import analyzer
from analyzer import pipeline
from analyzer.formats import Format
from analyzer.model.edges import Access, Edge, Mechanism
from analyzer.model.graph import FrozenGraphError
from analyzer.model.inventory import WorkloadSpec
from analyzer.model.nodes import Deployment, Kind, Node
from analyzer.model.spans import Span
from tests.support.scans import gains, project

FILES = {"compose.yaml": project({"sandbox": {"network_mode": "none"}})}


def online(node, graph):
    return Edge(
        source=node,
        requires=Access.CONTROL,
        target=graph.internet,
        grants=Access.REACH,
        via=Mechanism.NETWORK,
        why="is online",
        span=node.span,
    )


def adds(context, *_):
    context.graph.connect(online(context.sandboxes[0], context.graph))


def attaches(context, *_):
    context.graph.attach(lambda node, held: ())


def asks(context):
    context.graph.edges(context.sandboxes[0], Access.CONTROL)


def asks_as_it_is_made(context):
    context.graph.attach_derived(lambda graph: graph.edges(context.sandboxes[0], Access.CONTROL))


def derives(context, graph):
    yield online(context.sandboxes[0], graph)


@pytest.fixture
def add_pass(repo, monkeypatch):
    repo(FILES)

    def add(phase, step):
        passes = pipeline.PASSES._replace(**{phase: (*getattr(pipeline.PASSES, phase), step)})
        monkeypatch.setattr(pipeline, "PASSES", passes)

    return add


@pytest.mark.parametrize(("phase", "step"), [("connect", adds), ("derive", derives)])
def test_a_pass_in_its_phase_adds_its_edge(add_pass, phase, step):
    assert gains() == {}
    add_pass(phase, step)
    assert gains() == {"internet": "reach"}


@pytest.mark.parametrize(
    ("phase", "step", "error"),
    [
        ("derive", adds, FrozenGraphError),
        ("derive", attaches, FrozenGraphError),
        ("connect", asks, AttributeError),
        ("connect", asks_as_it_is_made, AttributeError),
        ("connect", derives, TypeError),
    ],
)
def test_a_pass_in_the_wrong_phase_fails_at_once(add_pass, phase, step, error):
    add_pass(phase, step)
    with pytest.raises(error):
        analyzer.scan()


class Job(NamedTuple):
    name: str
    span: Span
    deployment: Deployment


def read_jobs(parts, catalog, facts):
    for part in parts:
        for path in part.workspace.candidates(".job"):
            yield Job(part.workspace.text(path), Span(path, 1), Deployment(path, "job", (path,)))


def build_jobs(facts, inventory, catalog, diagnostics):
    for job in facts.of(Job):
        node = Node(f"job/{job.name}", Kind.WORKLOAD, (job.name,), "job", job.span, job.deployment)
        inventory.workloads.append(WorkloadSpec(inventory.graph.add(node)))
        inventory.graph.connect(online(node, inventory.graph))


def test_a_format_is_a_line_in_each_list(repo, monkeypatch):
    monkeypatch.setattr(pipeline, "FORMATS", (*pipeline.FORMATS, Format(read_jobs)))
    monkeypatch.setattr(pipeline, "PLATFORMS", (*pipeline.PLATFORMS, build_jobs))
    repo({"review.job": "review"})
    result = analyzer.scan(sandboxes=["review"])
    assert [(finding.rule.id, str(finding.span)) for finding in result.findings] == [("open-egress", "review.job:1")]
    assert [deployment.format for deployment in result.coverage.deployments] == ["job"]
