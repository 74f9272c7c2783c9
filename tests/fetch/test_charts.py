"""Charts and Kustomize bases, and the lines at which what they hold is reported."""

import json
import shutil
import subprocess

import pytest

import analyzer
from analyzer.fetch.web import basic
from tests.support.scans import leaks

pytestmark = pytest.mark.skipif(not shutil.which("helm"), reason="helm is not installed")

POD = """apiVersion: v1
kind: Pod
metadata:
  name: runner
  labels: {sandpath-zone: sandbox}
spec:
  containers:
    - name: runner
      image: alpine
      securityContext:
        privileged: %s
"""
CHART = {"values.yaml": "root: false\n", "templates/pod.yaml": POD % "{{ .Values.root }}"}
RELEASE = """apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: runner}
spec:
  destination: {namespace: agents}
  source:
    repoURL: %s
    chart: runner
    targetRevision: "%s"
    helm:
      valuesObject:
        root: true
"""


def escapes(**options):
    return [str(finding.span) for finding in leaks(analyzer.scan(**options)) if finding.rule.id == "host-escape"]


@pytest.fixture(params=["any host", "limited hosts"])
def fetch_from(request, sandpath):
    return lambda site: sandpath("fetch", *([f"--allow-host={site.host}"] if request.param == "limited hosts" else []))


def test_fetch_then_scan_finds_a_privileged_sandbox_at_the_users_value(repo, serve, sandpath, fetch_from):
    site = serve()
    for version, files in {"1.2.0": {}, "1.10.0": CHART, "2.0.0": {}}.items():
        site.chart("runner", version, files)
    repo({"app.yaml": RELEASE % (site.url, "^1.2")})
    assert (escapes(), site.requests) == ([], [])

    assert fetch_from(site)[0] == 0

    site.requests.clear()
    assert (escapes(), site.requests) == (["app.yaml:12"], [])


def test_no_report_points_into_a_download(repo, serve, sandpath):
    site = serve()
    site.chart("runner", "1.0.0", {"templates/pod.yaml": POD % "true"})
    repo({"app.yaml": RELEASE % (site.url, "1.0.0")})
    sandpath("fetch")
    scans = [("scan", f"--format={format}") for format in ("text", "json", "sarif", "github", "gitlab", "html")]
    for command in [*scans, ("reach", "--format=json"), ("explain", "runner"), ("graph", "--format=json")]:
        output = sandpath(*command)[1]
        assert ("app.yaml" in output, "pod.yaml" in output) == (True, False), command


def test_the_credentials_that_helm_has_are_used(repo, serve, fetch_from):
    site = serve()
    site.chart("runner", "1.0.0", CHART)
    site.authorization = basic("me:s3cret-word")
    repo({"app.yaml": RELEASE % (site.url, "1.0.0")})
    status, output = fetch_from(site)
    assert (status, "401" in output) == (3, True)
    subprocess.run(["helm", "repo", "add", "mine", site.url, "--username=me", "--password=s3cret-word"], check=True)
    assert (fetch_from(site)[0], bool(escapes())) == (0, True)


def test_credentials_in_a_url_are_never_shown(repo, serve, sandpath, fetch_from):
    site = serve()
    site.chart("runner", "1.0.0", CHART)
    site.authorization = basic("me:s3cret-word")
    url = site.url.replace("://", "://me:s3cret-word@")
    repo(
        {"a.yaml": RELEASE % (url, "1.0.0"), "b.yaml": RELEASE.replace("{name: runner}", "{name: b}") % (url, "9.0.0")}
    )
    _, output = fetch_from(site)
    assert output.endswith("incomplete: 1 downloaded, 1 failed\n")
    assert "s3cret" not in output + sandpath("scan", "--format=json")[1]


@pytest.mark.parametrize("led_by", ["index", "redirect"])
def test_a_repository_leads_to_another_host_only_if_that_is_allowed(repo, serve, sandpath, led_by):
    site, storage = serve(), serve()
    storage.chart("runner", "1.0.0", CHART)
    link = f"{storage.url}/runner-1.0.0.tgz"
    site.chart("runner", "1.0.0", {}, link=link if led_by == "index" else "moved.tgz")
    site.pages["/moved.tgz"] = (302, {"Location": link}, b"")
    repo({"app.yaml": RELEASE % (site.url, "1.0.0")})
    assert (sandpath("fetch", f"--allow-host={site.host}")[0], storage.requests) == (3, [])
    assert sandpath("fetch", f"--allow-host={site.host}", f"--allow-host={storage.host}")[0] == 0
    assert escapes()


def test_a_dependency_comes_from_an_oci_registry(repo, serve, fetch_from):
    site = serve()
    site.oci_chart("runner", "1.0.0", CHART)
    dependency = {"name": "runner", "version": "1.x", "repository": f"oci://{site.host}/charts"}
    description = {"apiVersion": "v2", "name": "agents", "version": "0.1.0", "dependencies": [dependency]}
    repo({"agents/Chart.yaml": json.dumps(description), "agents/values.yaml": "runner:\n  root: true\n"})
    status, output = fetch_from(site)
    assert status == 0, output
    assert escapes() == ["agents/values.yaml:2"]


def test_a_remote_base_is_reported_where_it_is_named(repo, serve, sandpath):
    site = serve()
    ignored = POD % "true  # sandpath: ignore host-escape until 2999-01-01: the vendor says so"
    site.git("base", {"deploy/kustomization.yaml": "resources: [pod.yaml]\n", "deploy/pod.yaml": ignored})
    repo({"kustomization.yaml": f"resources:\n  - {site.url}/base.git//deploy?ref=v1.0.0\n"})
    assert sandpath("fetch")[0] == 0
    assert escapes() == ["kustomization.yaml:2"]
    assert [deployment.files for deployment in analyzer.scan().coverage.deployments] == [("kustomization.yaml",)]


def test_a_new_version_is_blamed_on_the_line_that_asks_for_it(history, serve, sandpath):
    site = serve()
    site.chart("runner", "1.0.0", {"templates/pod.yaml": POD % "false"})
    site.chart("runner", "1.1.0", CHART)
    history.propose({"app.yaml": RELEASE % (site.url, "1.0.0")}, {"app.yaml": RELEASE % (site.url, "1.1.0")})
    assert sandpath("fetch", "--hosts-of=main")[1].endswith("done: 2 downloaded\n")
    assert escapes(diff_base="main") == ["app.yaml:9"]


def test_what_a_download_cannot_render_is_reported_and_accepted_at_the_users_file(repo, serve, sandpath):
    site = serve()
    site.chart("runner", "1.0.0", {"templates/pod.yaml": POD % '{{ required "give it" .Values.absent }}'})
    repo({"app.yaml": RELEASE % (site.url, "1.0.0")})
    sandpath("fetch")
    (spot,) = (diagnostic for diagnostic in analyzer.scan().diagnostics if diagnostic.span and diagnostic.fails(True))
    assert (spot.span.file, "templates/pod.yaml" in spot.message) == ("app.yaml", True)
    acceptance = {"code": spot.code, "file": "app.yaml", "reason": "known"} | ({"name": spot.name} if spot.name else {})
    repo({"sandpath.yaml": json.dumps({"version": 1, "allow_no_sandbox": True, "blind_spots": [acceptance]})})
    assert not analyzer.scan().incomplete(strict=True)
