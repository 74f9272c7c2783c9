from analyzer.loader.clusters import form
from analyzer.model.diagnostics import Diagnostics
from analyzer.model.facts.kubernetes import Manifests, Resource
from analyzer.model.nodes import Deployment
from analyzer.model.tree import plain
from analyzer.syntax import yaml_tree


def deployment(name, objects, markers=(), cluster=None):
    """`objects` maps `Kind/name` to the YAML of its body."""
    resources = []
    for key, body in objects.items():
        (tree,) = yaml_tree.parse(body, f"{name}.yaml")
        kind, _, object_name = key.partition("/")
        resources.append(Resource("", kind, object_name, "", tree, tree.span, markers))
    return Manifests(Deployment(name, "kubernetes", (f"{name}.yaml",)), tuple(resources), cluster)


def overlay(application, environment):
    return deployment(f"{application}-{environment}", {f"Pod/{application}": f"spec: {environment}"}, (environment,))


def members(*manifests):
    clusters = form(manifests, Diagnostics())
    return sorted([file.removesuffix(".yaml") for file in cluster.deployment.files] for cluster in clusters)


def test_no_deployments_form_no_cluster():
    assert members() == []


def test_deployments_that_agree_form_one_cluster_with_each_object_once():
    shared = {"Secret/s": "data: {a: b}"}
    (cluster,) = form([deployment("a", shared | {"Pod/a": "{}"}), deployment("b", shared)], Diagnostics())
    assert ([each.name for each in cluster.resources], cluster.scope) == (["s", "a"], "cluster")


def test_repeats_of_a_namespace_pool_their_labels_unless_those_disagree():
    bare, first, second = (
        deployment(name, {"Namespace/n": f"metadata: {{labels: {{{labels}}}}}"})
        for name, labels in (("bare", "x: y"), ("first", "a: one"), ("second", "a: two"))
    )
    (cluster,) = form([bare, first], Diagnostics())
    assert plain(cluster.resources[0].tree) == {"metadata": {"labels": {"x": "y", "a": "one"}}}
    assert members(bare, first, second) == [["bare", "first"], ["bare", "second"]]


def test_conflicting_deployments_are_rivals_and_a_note_says_why():
    diagnostics = Diagnostics()
    one, other = form([overlay("a", "dev"), overlay("a", "prod"), deployment("db", {"Pod/db": "{}"})], diagnostics)
    assert (one.deployment.alternatives, other.deployment.alternatives) == ({other.deployment}, {one.deployment})
    assert (one.scope, len(one.resources)) == (other.scope, 2)
    assert "both define Pod `a`" in diagnostics.sorted()[0].message


def test_like_environments_are_paired():
    found = members(overlay("a", "dev"), overlay("a", "prod"), overlay("b", "production"), overlay("b", "development"))
    assert found == [["a-dev", "b-development"], ["a-prod", "b-production"]]


def test_every_version_that_is_for_no_environment_meets_production():
    found = members(overlay("db", "dev"), overlay("db", "prod"), overlay("box", "gvisor"), overlay("box", "kata"))
    assert ["box-gvisor", "db-prod"] in found
    assert ["box-kata", "db-prod"] in found


def test_the_number_of_clusters_does_not_multiply():
    assert len(members(*(overlay(f"app{n}", f"v{n}x{version}") for n in range(40) for version in range(3)))) == 3


def test_named_clusters_are_apart_and_share_what_names_none():
    manifests = [deployment(name, {f"Pod/{name}": "{}"}, cluster=name) for name in ("eu", "us")]
    manifests.append(deployment("shared", {"Pod/shared": "{}"}))
    assert members(*manifests) == [["eu", "shared"], ["shared", "us"]]
    assert [(each.scope, each.deployment.alternatives) for each in form(manifests, Diagnostics())] == [
        ("eu", set()),
        ("us", set()),
    ]


def test_a_cluster_is_named_for_where_its_files_are():
    (cluster,) = form([deployment(".", {"Pod/a": "{}"})], Diagnostics())
    assert cluster.deployment.name == "cluster from the top folder"
