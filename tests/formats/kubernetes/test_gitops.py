import shutil

import pytest

from tests.support.kubernetes_samples import POD_TEMPLATE, chart, config_map, document, pod, policy

needs_helm = pytest.mark.skipif(not shutil.which("helm"), reason="helm is not on PATH")
APP = chart("charts/app", {"pod.yaml": POD_TEMPLATE}, "image: default")
IMAGE = "spec.containers.0.image"
OWN = {"kind": "GitRepository", "name": "flux-system"}


def application(name, source, **destination):
    spec = {"source": {"repoURL": "https://git.example/us/repo.git"} | source, "destination": destination}
    return document("argoproj.io/v1alpha1", "Application", name, "argocd", spec=spec)


def sync(name, path, **spec):
    spec |= {"path": path, "sourceRef": OWN}
    return document("kustomize.toolkit.fluxcd.io/v1", "Kustomization", name, "flux-system", spec=spec)


def release(name, chart, source=OWN, **spec):
    spec |= {"chart": {"spec": {"chart": chart, "sourceRef": source}}}
    return document("helm.toolkit.fluxcd.io/v2", "HelmRelease", name, "apps", spec=spec)


def pods(read):
    return sorted(
        (each.cluster or "", resource.namespace, resource.name)
        for each in read.manifests
        for resource in each.resources
        if resource.kind == "Pod"
    )


def test_an_application_deploys_a_folder_into_its_namespace(scan):
    files = {"apps/x.yaml": application("a", {"path": "box"}, namespace="agents"), "box/p.yaml": pod("box")}
    read = scan(files)
    assert (pods(read), read.said()) == ([("", "agents", "box")], [])


def test_a_policy_that_an_application_leaves_out_seals_nothing(scan):
    source = {"path": "box", "directory": {"exclude": "{deny.yaml,other.yaml}"}}
    files = {"x.yaml": application("a", source), "box/p.yaml": pod("box"), "box/deny.yaml": policy()}
    assert scan(files | {"box/more/deny.yaml": policy("more")}).clusters == [
        ["Application/argocd/a", "Pod/default/box"]
    ]


def test_destinations_part_clusters(scan):
    apps = application("a", {"path": "a"}, server="https://kubernetes.default.svc")
    apps += application("b", {"path": "b"}, server="https://user:hunter2@eu.example")
    read = scan({"x.yaml": apps, "a/p.yaml": pod("a"), "b/p.yaml": pod("b")})
    assert pods(read) == [("eu.example", "default", "b"), ("in-cluster", "default", "a")]


def test_an_application_of_applications_is_followed_once(scan):
    kustomize = {"namePrefix": "p-", "images": ["app=other:2"]}
    files = {
        "apps/a.yaml": application("a", {"path": "a", "kustomize": kustomize}),
        "clusters/eu/root.yaml": application("root", {"path": "apps"}),
        "a/kustomization.yaml": "resources: [p.yaml]",
        "a/p.yaml": pod("a"),
    }
    read = scan(files)
    assert (pods(read), read.value("Pod", IMAGE)) == ([("eu", "default", "p-a")], "other:2")


@needs_helm
@pytest.mark.parametrize(
    ("helm", "image"),
    [
        ({}, "default"),
        ({"valueFiles": ["prod.yaml"]}, "file"),
        ({"valueFiles": ["$values/charts/app/prod.yaml", "none.yaml"], "ignoreMissingValueFiles": True}, "file"),
        ({"valueFiles": ["prod.yaml"], "values": "image: text"}, "text"),
        ({"valuesObject": {"image": "object"}}, "object"),
        ({"valuesObject": {"image": "object"}, "parameters": [{"name": "image", "value": "set"}]}, "set"),
    ],
)
def test_an_application_replaces_a_charts_defaults(scan, helm, image):
    app = application("web", {"path": "charts/app", "helm": helm}, namespace="shop")
    read = scan(APP | {"x.yaml": app, "charts/app/prod.yaml": "image: file"})
    assert (pods(read), read.value("Pod", IMAGE), read.said()) == ([("", "shop", "web")], image, [])


@pytest.mark.parametrize(
    ("generator", "path", "namespace"),
    [
        ({"list": {"elements": [{"n": "a"}, {"n": "b"}]}}, "apps/{{n}}", "{{ .n }}"),
        ({"git": {"directories": [{"path": "apps/*"}]}}, "{{path}}", "{{.path.basename}}"),
        ({"git": {"files": [{"path": "apps/**/app.json"}]}}, "{{.path.path}}", "{{team.space}}"),
        (
            {"matrix": {"generators": [{"clusters": {}}, {"git": {"directories": [{"path": "apps/*"}]}}]}},
            "{{path}}",
            "{{path[1]}}",
        ),
    ],
)
def test_application_sets(scan, generator, path, namespace):
    template = {"metadata": {"name": "x"}, "spec": {"source": {"path": path}, "destination": {"namespace": namespace}}}
    files = {
        "x.yaml": document(
            "argoproj.io/v1alpha1", "ApplicationSet", "s", spec={"generators": [generator], "template": template}
        )
    }
    for name in "ab":
        files |= {f"apps/{name}/p.yaml": pod("p"), f"apps/{name}/app.json": f'{{"team": {{"space": "{name}"}}}}'}
    read = scan(files)
    assert (pods(read), read.said()) == ([("", "a", "p"), ("", "b", "p")], [])


@pytest.mark.parametrize(
    "text",
    [
        application("a", {"chart": "redis"}),
        application("a", {"path": "elsewhere"}),
        application("a", {"path": ".", "repoURL": "https://git.example/them/other"}),
        sync("a", "../outside"),
        release("a", "redis", {"kind": "HelmRepository", "name": "x"}),
        document(
            "argoproj.io/v1alpha1", "ApplicationSet", "s", spec={"generators": [{"pullRequest": {}}], "template": {}}
        ),
    ],
)
def test_what_is_not_here_is_a_blind_spot(scan, text):
    read = scan({"x.yaml": text})
    assert len(read.said("warning")) == len(read.said()) == 1


def test_flux_gives_each_cluster_its_own_rendering(scan):
    files = {"apps/p.yaml": pod("${name:=box}", image="${image}", tty="${tty}")}
    for cluster in ("eu", "us"):
        post_build = {"substitute": {"tty": "true"}, "substituteFrom": [{"kind": "ConfigMap", "name": "vars"}]}
        patches = [{"target": {"kind": "Pod"}, "patch": "[{op: add, path: /spec/hostPID, value: true}]"}]
        files[f"clusters/{cluster}/apps.yaml"] = sync(
            "apps", "./apps", targetNamespace=cluster, postBuild=post_build, patches=patches
        )
        files[f"clusters/{cluster}/vars.yaml"] = config_map("vars", "flux-system", image=cluster)
        files[f"clusters/{cluster}/flux-system/sync.yaml"] = sync("flux-system", f"./clusters/{cluster}")
        files[f"clusters/{cluster}/flux-system/kustomization.yaml"] = "resources: [sync.yaml]"
    read = scan(files)
    assert (pods(read), read.said()) == ([("eu", "eu", "box"), ("us", "us", "box")], [])
    read.manifests = [each for each in read.manifests if each.cluster == "us"]
    assert read.value("Pod", "spec") == {"containers": [{"name": "main", "image": "us", "tty": True}], "hostPID": True}


def test_a_variable_from_a_secret_that_is_not_here_stays_unknown(scan):
    post_build = {"substituteFrom": [{"kind": "Secret", "name": "vars"}]}
    read = scan({"x.yaml": sync("a", "apps", postBuild=post_build), "apps/p.yaml": pod("a", image="${image:=app}")})
    assert read.value("Pod", IMAGE).literal is None


@needs_helm
def test_a_helm_release_takes_values_and_patches(scan):
    patches = [{"target": {"kind": "Pod"}, "patch": "[{op: add, path: /spec/hostPID, value: true}]"}]
    values_from = [{"kind": "ConfigMap", "name": "values"}, {"kind": "Secret", "name": "none", "optional": True}]
    text = release(
        "web",
        "./charts/app",
        targetNamespace="shop",
        valuesFrom=values_from,
        postRenderers=[{"kustomize": {"patches": patches}}],
    )
    read = scan(APP | {"x.yaml": text + config_map("values", "apps", **{"values.yaml": "image: mine"})})
    assert (pods(read), read.said()) == ([("", "shop", "shop-web")], [])
    assert (read.value("Pod", IMAGE), read.value("Pod", "spec.hostPID")) == ("mine", True)
