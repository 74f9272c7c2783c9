import shutil

import pytest
import yaml

import analyzer
from analyzer.model.remotes import GitFolder, RemoteChart
from tests.support.downloads import store_download
from tests.support.manifests import obj, pod

needs_helm = pytest.mark.skipif(not shutil.which("helm"), reason="helm is not on PATH")
HTTPS, OCI, GIT = "https://charts.example", "oci://registry.example/charts", "https://git.example/them/charts.git"
VALUES = {"privileged": True}
POD = """
apiVersion: v1
kind: Pod
metadata: {name: {{ .Release.Name }}, labels: {sandpath-zone: sandbox}}
spec:
  containers:
    - name: main
      image: alpine
      securityContext:
        privileged: {{ .Values.privileged }}
"""


def chart(folder=".", version="1.2.0"):
    return {
        f"{folder}/Chart.yaml": f"apiVersion: v2\nname: cell\nversion: {version}",
        f"{folder}/values.yaml": "privileged: false",
        f"{folder}/templates/pod.yaml": POD,
    }


def argo(destination=None, **source):
    source = {"targetRevision": "1.2.0", "helm": {"valuesObject": VALUES}} | source
    spec = {"source": source, "destination": {"namespace": "work"} | (destination or {})}
    return {"app.yaml": yaml.safe_dump(obj("argoproj.io/v1alpha1", "Application", "argocd/box", spec=spec))}


def flux(kind, source, name="cell", **more):
    reference = {"kind": kind, "name": "charts"}
    template = {"chart": {"spec": {"chart": name, "version": "1.2.0", "sourceRef": reference}}}
    spec = ({"chartRef": reference} if kind == "OCIRepository" else template) | {"values": VALUES} | more
    objects = [
        obj("source.toolkit.fluxcd.io/v1", kind, "work/charts", spec=source),
        obj("helm.toolkit.fluxcd.io/v2", "HelmRelease", "work/box", spec=spec),
    ]
    return {"app.yaml": yaml.safe_dump_all(objects)}


def kustomize(**more):
    entry = {"name": "cell", "repo": HTTPS, "version": "1.2.0", "releaseName": "box", "valuesFile": "mine.yaml"}
    kustomization = {"namespace": "work", "helmCharts": [entry]} | more
    return {"k/kustomization.yaml": yaml.safe_dump(kustomization), "k/mine.yaml": "privileged: true"}


def helmfile(**more):
    release = {"name": "box", "namespace": "work", "chart": "them/cell", "version": "1.2.0", "values": [VALUES]} | more
    return {"helmfile.yaml": yaml.safe_dump({"repositories": [{"name": "them", "url": HTTPS}], "releases": [release]})}


def terraform(*lines):
    body = "\n".join(['name = "box"', 'namespace = "work"', 'version = "1.2.0"', *lines])
    return {"main.tf": f'resource "helm_release" "r" {{\n{body}\nset = [{{ name = "privileged", value = true }}]\n}}'}


PUBLISHED = {
    "argo": (argo(repoURL=HTTPS, chart="cell"), HTTPS),
    "argo-registry": (argo(repoURL=OCI.removeprefix("oci://"), chart="cell"), OCI),
    "argo-oci-source": (argo(repoURL=f"{OCI}/cell", path="."), OCI),
    "flux": (flux("HelmRepository", {"url": HTTPS}), HTTPS),
    "flux-oci": (flux("OCIRepository", {"url": f"{OCI}/cell", "ref": {"tag": "1.2.0"}}), OCI),
    "kustomize": (kustomize(), HTTPS),
    "helmfile": (helmfile(), HTTPS),
    "terraform": (terraform(f'repository = "{HTTPS}"', 'chart = "cell"'), HTTPS),
    "terraform-oci": (terraform(f'chart = "{OCI}/cell"'), OCI),
}
each_tool = pytest.mark.parametrize(("files", "repository"), PUBLISHED.values(), ids=PUBLISHED)
APPLICATION = PUBLISHED["argo"][0]


def rendering(release="box", label="cell-1.2.0", namespace=""):
    labels = {"app.kubernetes.io/instance": release, "helm.sh/chart": label, "sandpath-zone": "sandbox"}
    return yaml.safe_dump(pod(f"{namespace}/box", {"securityContext": VALUES}, labels))


def escapes(result):
    paths = (path for finding in result.findings for path in finding.paths)
    sources = (path.source for path in paths if path.via == "escape" and path.certain)
    return {name for source in sources for name in source.names if name.endswith("/box")} - {"Pod/box", "Pod/work/box"}


def unread(result):
    return [found.message for found in result.diagnostics if found.code in ("unread-chart", "unread-deployment")]


@each_tool
def test_a_chart_that_is_not_here_is_a_blind_spot_that_fetch_would_clear(repo, files, repository):
    repo(files)
    (message,) = unread(analyzer.scan())
    assert "sandpath fetch" in message


@needs_helm
@each_tool
def test_a_downloaded_chart_is_rendered_with_the_values_of_its_release(repo, files, repository):
    repo(files)
    store_download(RemoteChart(repository, "cell", "1.2.0"), chart())
    result = analyzer.scan()
    assert (escapes(result), unread(result)) == ({"work/box"}, [])
    (span,) = (finding.span for finding in result.findings if finding.rule.id == "host-escape")
    assert "privileged" in files[span.file].split("\n")[span.line - 1]


@each_tool
def test_a_kept_rendering_is_the_release_in_its_namespace(repo, files, repository):
    repo(files | {"rendered/box.yaml": rendering()})
    result = analyzer.scan()
    assert (escapes(result), unread(result)) == ({"work/box"}, [])


@pytest.mark.parametrize(
    "files",
    [
        {"rendered/box.yaml": rendering(release="other")},
        {"rendered/box.yaml": rendering(label="cell-1.1.0")},
        {"rendered/box.yaml": rendering(label="cell-operator-1.2.0")},
        {"rendered/box.yaml": rendering(namespace="other")},
        {"rendered/box.yaml": rendering().replace("kind: Pod", "kind: ConfigMap")},
        {"rendered/staging/box.yaml": rendering()},
        {"archive/box.yaml": rendering()},
    ],
)
def test_a_rendering_of_something_else_clears_nothing(repo, files):
    repo({"prod/app.yaml": APPLICATION["app.yaml"]} | files)
    assert len(unread(analyzer.scan())) == 1


@needs_helm
@pytest.mark.parametrize(("version", "is_taken"), [("1.2.0", True), ("0.0.0-dev", True), ("7.0.0", False)])
def test_a_chart_of_the_repository_is_the_published_one_if_its_version_fits(repo, version, is_taken):
    repo(APPLICATION | chart("charts/cell", version))
    result = analyzer.scan()
    assert (bool(escapes(result)), not unread(result)) == (is_taken, is_taken)


@needs_helm
@pytest.mark.parametrize(
    "files",
    [
        argo(repoURL=GIT, path="charts/cell", targetRevision="v1"),
        flux("GitRepository", {"url": GIT, "ref": {"branch": "main", "tag": "v1"}}, "./charts/cell"),
    ],
)
def test_a_chart_in_another_git_repository(repo, files):
    repo(files)
    assert len(unread(analyzer.scan())) == 1
    store_download(GitFolder(GIT, "v1"), chart("charts/cell"))
    result = analyzer.scan()
    assert (escapes(result), unread(result)) == ({"work/box"}, [])


def test_manifests_in_another_git_repository(repo):
    repo(argo(repoURL=GIT, path="deploy", targetRevision="HEAD", helm=None))
    assert "sandpath fetch" in unread(analyzer.scan())[0]
    store_download(GitFolder(GIT), {"deploy/pod.yaml": rendering()})
    result = analyzer.scan()
    assert (escapes(result), unread(result)) == ({"work/box"}, [])


def test_a_remote_chart_for_another_cluster_changes_no_id(repo):
    repo({"pods/box.yaml": rendering(release="other")})
    before = {finding.fingerprint for finding in analyzer.scan().findings}
    repo(argo({"name": "eu"}, repoURL=HTTPS, chart="redis"))
    assert before
    assert before <= {finding.fingerprint for finding in analyzer.scan().findings}


PATCHES = [{"target": {"name": ".*"}, "patch": "[{op: replace, path: /spec/absent/field, value: 1}]"}]


@pytest.mark.parametrize(
    "files",
    [
        kustomize(patches=PATCHES),
        flux("HelmRepository", {"url": HTTPS}, postRenderers=[{"kustomize": {"patches": PATCHES}}]),
    ],
)
def test_a_patch_for_a_chart_that_is_not_read_is_no_error(repo, files):
    repo(files)
    result = analyzer.scan()
    assert [found for found in result.diagnostics if found.level == "error"] == []
    assert len(unread(result)) == 1


@needs_helm
@pytest.mark.parametrize(
    ("files", "count"),
    [
        (terraform('chart = "./cell"'), 0),
        (terraform('chart = "./cell"', 'postrender = { binary_path = "./x" }'), 1),
        (terraform('chart = "./cell"', 'postrender {\nbinary_path = "./x"\n}'), 1),
        (helmfile(chart="./cell"), 0),
        (helmfile(chart="./cell", postRenderer="./x"), 1),
    ],
)
def test_a_post_renderer_is_a_blind_spot_that_matters(repo, files, count):
    repo(files | chart("cell"))
    result = analyzer.scan()
    assert escapes(result) == {"work/box"}
    assert len([found for found in result.diagnostics if found.code == "unsupported" and found.matters]) == count


@pytest.mark.parametrize("more", [{"namespace": "{{ .Values.space }}"}, {"condition": "box.enabled"}])
def test_a_helmfile_that_is_not_plain_stays_a_blind_spot(repo, more):
    repo(helmfile(**more))
    (message,) = unread(analyzer.scan())
    assert "Helmfile is not evaluated" in message


@pytest.mark.parametrize(("wanted", "count"), [("1.x", 0), ("2.x", 1)])
def test_a_rendering_must_be_in_the_range_of_versions(repo, wanted, count):
    repo(argo(repoURL=HTTPS, chart="cell", targetRevision=wanted) | {"rendered/box.yaml": rendering()})
    assert len(unread(analyzer.scan())) == count


@pytest.mark.parametrize("query", ["sig=swordfish", "sig=a/swordfish"])
def test_the_query_of_a_charts_address_is_in_no_message(repo, query):
    repo(terraform(f'chart = "https://me:swordfish@charts.example/cell-1.2.0.tgz?{query}"'))
    (found,) = [found for found in analyzer.scan().diagnostics if found.code == "unread-chart"]
    assert "`cell-1.2.0.tgz`" in found.message
    assert "swordfish" not in f"{found.message} {found.name}" and "sandpath fetch" not in found.message


@pytest.mark.parametrize(
    ("group", "matters"),
    [("system:serviceaccounts", True), ("system:authenticated", True), ("system:serviceaccounts:shop", False)],
)
def test_an_unread_release_matters_if_it_names_every_account(repo, group, matters):
    values = {"extraObjects": [{"kind": "ClusterRoleBinding", "subjects": [{"kind": "Group", "name": group}]}]}
    deny = obj("networking.k8s.io/v1", "NetworkPolicy", "lab/deny", spec={"podSelector": {}, "policyTypes": ["Egress"]})
    sealed = yaml.safe_dump_all([pod("lab/agent", {}, {"sandpath-zone": "sandbox"}), deny])
    repo(argo(repoURL=HTTPS, chart="metrics", helm={"valuesObject": values}) | {"lab/all.yaml": sealed})
    (found,) = [found for found in analyzer.scan().diagnostics if found.code == "unread-chart"]
    assert bool(found.matters) is matters
