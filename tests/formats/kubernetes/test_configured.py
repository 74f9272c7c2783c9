"""Deployments from sandpath.yaml, and standard input."""

import io
import shutil

import pytest

from analyzer.formats.kubernetes.deployments import read
from analyzer.loader.repository import open_repository
from analyzer.loader.request import Request
from analyzer.model.diagnostics import UsageError
from analyzer.pipeline import FORMATS
from tests.support.kubernetes_samples import POD_TEMPLATE, chart, pod


def found(*paths):
    repository = open_repository(Request(paths), FORMATS)
    manifests = read(repository.workspace, repository.options, repository.catalog)
    resources = [(each.cluster, one.namespace, one.name, str(one.span)) for each in manifests for one in each.resources]
    return resources, [each.message for each in repository.workspace.diagnostics.sorted()]


def configuration(*deployments):
    return {"sandpath.yaml": f"version: 1\ndeployments: [{', '.join(deployments)}]\n"}


def test_folders_and_kustomizations_go_where_they_are_told(repo):
    files = {"examples/deep/a.yaml": pod("a"), "k/kustomization.yaml": "resources: [b.yaml]", "k/b.yaml": pod("b")}
    repo(files | configuration("{manifests: examples, namespace: x}", "{kustomization: k, cluster: eu}"))
    assert found(".") == ([(None, "x", "a", "examples/deep/a.yaml:3"), ("eu", "default", "b", "k/b.yaml:3")], [])


@pytest.mark.skipif(not shutil.which("helm"), reason="helm is not on PATH")
def test_releases_replace_a_charts_defaults(repo):
    template = POD_TEMPLATE.replace(".Release.Name }}", ".Release.Name }}-{{ .Values.a }}{{ .Values.b }}")
    releases = ("{chart: app, release: one, namespace: x, values_files: v.yaml, values: {b: 3}}", "{chart: app}")
    repo(
        chart("app", {"p.yaml": template}, "{a: 1, b: 1, image: i}")
        | {"v.yaml": "{a: 2, b: 2}"}
        | configuration(*releases)
    )
    resources, said = found(".")
    assert ([each[1:3] for each in resources], said) == ([("x", "one-23"), ("default", "app-11")], [])


@pytest.mark.parametrize(
    ("deployment", "words"),
    [
        ("{chart: a, manifests: a}", "exactly one of"),
        ("{manifests: a, release: x}", "unknown key `release`"),
        ("{chart: a, values: [v.yaml]}", "values_files"),
        ("{chart: a}", "Chart.yaml"),
        ("{manifests: b}", "`b` is not there"),
        ("{kustomization: ../a}", "inside the repository"),
    ],
)
def test_a_wrong_deployment_is_a_usage_error_with_its_line(repo, deployment, words):
    repo({"a/x.yaml": pod("a")} | configuration(deployment))
    with pytest.raises(UsageError, match=rf"sandpath\.yaml:2: .*{words}"):
        found(".")


def test_standard_input_is_read_alone_or_with_paths(repo, monkeypatch):
    repo({"x.yaml": pod("file")})
    for paths, count in ((["-"], 1), (["-", "."], 2)):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(pod("piped").encode())))
        resources, said = found(*paths)
        assert (resources[0], len(resources), said) == ((None, "default", "piped", "<stdin>:3"), count, [])


def test_an_empty_pipe_is_an_error(repo, monkeypatch):
    repo({})
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO()))
    assert found("-") == ([], ["standard input holds no Kubernetes objects"])
