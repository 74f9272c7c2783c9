import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from analyzer.formats.kubernetes.kustomize import items
from tests.support.kubernetes_samples import config_map, pod, policy

BASE = {
    "base/kustomization.yaml": "resources: [pod.yaml]\n",
    "base/pod.yaml": """
        apiVersion: v1
        kind: Pod
        metadata:
          name: box
        spec:
          containers:
            - name: main
              image: app
        """,
}
PATCH = "apiVersion: v1\nkind: Pod\nmetadata: {name: box}\nspec:\n  containers:\n    - name: main\n      tty: true\n"


def test_each_value_keeps_the_line_that_set_it(scan):
    overlay = """
        resources: [../../base]
        namespace: prod
        patches:
          - path: patch.yaml
          - target: {kind: Pod}
            patch: |-
              - op: add
                path: /spec/hostPID
                value: true
        """
    read = scan(BASE | {"overlays/eu/kustomization.yaml": overlay, "overlays/eu/patch.yaml": PATCH})
    paths = (
        "spec.containers.0.image",
        "spec.containers.0.name",
        "spec.containers.0.tty",
        "spec.hostPID",
        "metadata.namespace",
    )
    assert [str(read.at("Pod", path).span) for path in paths] == [
        "base/pod.yaml:8",
        "base/pod.yaml:7",
        "overlays/eu/patch.yaml:7",
        "overlays/eu/kustomization.yaml:9",
        "overlays/eu/kustomization.yaml:2",
    ]
    assert (read.deployments, read.one("Pod").markers) == ({"overlays/eu": ["Pod/prod/box"]}, ("eu",))


def test_an_overlay_with_a_policy_does_not_seal_one_without(scan):
    files = {"a/kustomization.yaml": "resources: [../base]", "b/kustomization.yaml": "resources: [../base, p.yaml]"}
    assert ["Pod/default/box"] in scan(BASE | files | {"b/p.yaml": policy()}).clusters


@pytest.mark.parametrize(
    "files",
    [
        {"base/policy.yaml": policy()},
        {"base/old-patch.yaml": PATCH},
        {"base/patches/old.yaml": PATCH},
        {"c/kustomization.yaml": "kind: Component\nresources: [p.yaml]", "c/p.yaml": policy()},
        {
            "base/kustomization.yaml": "resources:\n- pod.yaml\n#- ../net\n",
            "net/kustomization.yaml": "resources: [p.yaml]",
            "net/p.yaml": policy(),
        },
    ],
)
def test_what_is_left_undeployed_seals_and_replaces_nothing(scan, files):
    read = scan(BASE | files)
    assert read.clusters == [["Pod/default/box"]]
    assert len(read.said("note")) == len(read.said()) == 1


def test_an_unlisted_workload_is_still_read(scan):
    assert scan(BASE | {"base/job.yaml": pod("job")}).clusters == [["Pod/default/box", "Pod/default/job"]]


@pytest.mark.parametrize(
    ("line", "level", "words"),
    [
        ("bases: ['https://user:hunter2@git.example/x//y?ref=1']", "warning", "remote base"),
        ("bases: [git.example/org/repo/config?ref=1]", "warning", "remote base"),
        ("generators: [ksops.yaml]", "warning", "plugins are not run"),
        ("transformers: ['{apiVersion: x/v1, kind: Own}']", "warning", "not covered"),
        ("helmCharts: [{name: redis}]", "warning", "`redis` is not in this repository"),
        ("namspace: x", "warning", "Did you mean `namespace`"),
        ("secretGenerator: [{name: s, envs: [.env]}]", "warning", "`top/.env` is not there"),
        ("images: [{name: '(a+)+b'}]", "warning", "regular expression"),
        ("bases: [missing.yaml]", "error", "is not there"),
        ("bases: [../../outside]", "error", "outside the repository"),
        ("bases: [.]", "error", "includes itself"),
        ("bases: [../base]", "error", "a second time"),
        ("namespace: [a]", "error", "must be a string"),
        ("patches: [{patch: '{apiVersion: v1, kind: Pod, metadata: {name: other}}'}]", "error", "for no object"),
        ("patches: [{target: {}, patch: '[{op: remove, path: /a}]'}]", "error", "not there"),
        ("secretGenerator: [{name: s, literals: [hunter2]}]", "error", "KEY=VALUE"),
    ],
)
def test_what_cannot_be_done_is_said_and_the_rest_is_built(scan, line, level, words):
    read = scan(BASE | {"top/kustomization.yaml": f"resources: [../base]\n{line}\n"})
    (said,) = read.said()
    assert read.said(level) == [said]
    assert said.startswith("top/kustomization.yaml:2") and words in said and "hunter2" not in said
    assert read.one("Pod").name == "box"


def test_a_circle_that_nothing_includes_is_an_error(scan):
    read = scan({"a/kustomization.yaml": "resources: [../b]", "b/kustomization.yaml": "resources: [../a]"})
    assert "includes itself" in read.said("error")[0]


def test_bombs_are_errors(scan, monkeypatch):
    monkeypatch.setattr(items, "_MOST_VALUES", 20_000)
    fan = {f"{n}/kustomization.yaml": f"resources: [../{n + 1}, ../{n + 1}]" for n in range(30)}
    copies = json.dumps([{"op": "copy", "from": "/spec", "path": f"/spec/{n}"} for n in range(60)])
    doubling = f"resources: [../base]\npatches: [{{target: {{}}, patch: '{copies}'}}]"
    read = scan(BASE | fan | {"30/kustomization.yaml": "resources: []", "top/kustomization.yaml": doubling})
    assert [said.split(",")[0] for said in read.said()] == [
        "0/kustomization.yaml:1: building `0` makes more than 20",
        "top/kustomization.yaml:1: building `top` makes more than 20",
    ]


def test_applications_that_generate_the_same_name_share_a_cluster(scan):
    files = {}
    for name in ("box", "db"):
        files[f"{name}/kustomization.yaml"] = (
            f"resources: [p.yaml]\nsecretGenerator: [{{name: env, literals: [A={name}]}}]"
        )
        files[f"{name}/p.yaml"] = pod(name, envFrom=[{"secretRef": {"name": "env"}}])
    read = scan(files)
    assert read.clusters == [["Pod/default/box", "Pod/default/db", "Secret/default/env", "Secret/default/env-db"]]
    assert read.value("Pod", "spec.containers.0.envFrom.0.secretRef.name", "db") == "env-db"


def test_local_configuration_is_not_deployed(scan):
    local = config_map("c").replace('"c"', '"c", "annotations": {"config.kubernetes.io/local-config": "true"}')
    assert scan({"kustomization.yaml": "resources: [x.yaml]", "x.yaml": local + pod("a")}).clusters == [
        ["Pod/default/a"]
    ]


VOCABULARY = """patches patch target path op value from add copy remove name kind Pod labels pairs fields images
    replacements source targets select fieldPaths options create delimiter index spec.containers.0 metadata /spec
    /metadata /kind secretGenerator literals files a=b vars objref namespace namePrefix transformers configurations
    replicas components helmCharts commonLabels behavior merge $patch replace * . ../base"""
WORDS = st.sampled_from(VOCABULARY.split())
ANYTHING = st.recursive(
    WORDS | st.none() | st.booleans() | st.integers(-1, 2),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=4),
    max_leaves=20,
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.dictionaries(WORDS, ANYTHING, max_size=4))
def test_no_field_of_any_type_loses_the_workload_in_silence(scan, fields):
    read = scan(BASE | {"top/kustomization.yaml": json.dumps(fields | {"resources": ["../base"]})})
    assert any(each.kind == "Pod" for each in read.resources) or read.said()
