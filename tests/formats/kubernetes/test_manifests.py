import json

import pytest

from tests.support.kubernetes_samples import config_map, document, pod, policy


def test_each_folder_is_a_deployment_and_namespaces_are_filled_in(scan):
    files = {"a/x.yaml": pod("one") + pod("two", "other"), "b/y.yml": document("v1", "Namespace", "n", "ignored")}
    read = scan(files | {"examples/z.yaml": policy()}, namespace="given")
    assert read.deployments == {"a": ["Pod/given/one", "Pod/other/two"], "b": ["Namespace/n"]}
    assert read.said() == []


def test_lists_are_opened_and_typed_ones_type_their_items(scan):
    typed = {"apiVersion": "apps/v1", "kind": "DeploymentList", "items": [{"metadata": {"name": "web"}}]}
    read = scan({"all.json": json.dumps({"apiVersion": "v1", "kind": "List", "items": [typed]})})
    assert (read.one("Deployment").group, read.said()) == ("apps", [])


def test_json_may_have_tabs_surrogates_and_several_values(scan):
    body = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": {"x": "\U0001f600\x7f\t/"}}
    text = json.dumps(body, indent="\t").replace("/", "\\/")
    read = scan({"x.json": (text + "\n" + text.replace('"a"', '"b"')).encode()})
    assert read.value("ConfigMap", "data", "b") == body["data"]
    assert read.at("ConfigMap", "data.x", "a").span.line == 8


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_as_windows_saves_them(scan, encoding):
    read = scan({"x.yaml": (pod("a") + pod("b")).replace("\n", "\r\n").encode(encoding)})
    assert read.one("Pod", "b").span.line == 8


@pytest.mark.parametrize(
    "text",
    ["{apiVersion: v1, kind: Pod, metadata: {name: a}}", "# x\n  kind: Pod\n  apiVersion: v1\n  metadata: {name: a}"],
)
def test_manifests_need_not_start_at_the_margin(scan, text):
    assert scan({"x.yaml": text.encode()}).one("Pod").name == "a"


def test_a_broken_document_is_an_error_and_its_neighbours_are_read(scan):
    read = scan({"x.yaml": pod("a") + "---\napiVersion: v1\nkind: Pod\nmetadata: a: b\n" + pod("c")})
    assert [each.span.line for each in read.resources] == [3, 12]
    assert [said[:22] for said in read.said("error")] == ["x.yaml:9: invalid YAML"]


def test_braces_in_data_do_not_excuse_a_broken_file(scan):
    read = scan({"x.yaml": config_map("a", text="{{ x }}") + "oops: a: b\n"})
    assert len(read.said("error")) == 1


@pytest.mark.parametrize(
    ("old", "new", "line", "kept"),
    [
        ('apiVersion: "v1"', "apiVersion: 1", 2, "Pod/default/a"),
        ('apiVersion: "v1"', "apiVersion: {a: b}", 2, "Pod/default/a"),
        ('apiVersion: "v1"\n', "", 2, "Pod/default/a"),
        ('kind: "Pod"', "kind: pod", 3, "Pod/default/a"),
        ('kind: "Pod"', "kind: [Pod]", 3, "Pod/default/a"),
        ('kind: "Pod"', "kind: {a: b}", 3, None),
        ('{"name": "a"}', "text", 4, "Pod/default/unnamed"),
        ('{"name": "a"}', "[{name: a}]", 4, "Pod/default/a"),
        ('{"name": "a"}', "{name: 1.10}", 4, "Pod/default/1.10"),
        ('{"name": "a"}', "{name: {}}", 4, "Pod/default/unnamed"),
        ('{"name": "a"}', "{name: a, namespace: no}", 4, "Pod/no/a"),
        ('{"name": "a"}', "{}", 4, "Pod/default/unnamed"),
    ],
)
def test_a_wrong_type_in_the_head_is_one_error_with_its_line(scan, old, new, line, kept):
    read = scan({"x.yaml": pod("a").replace(old, new)})
    assert [said.split(": ")[0] for said in read.said("error")] == [f"x.yaml:{line}"]
    assert read.deployments.get(".") == ([kept] if kept else None)


def test_an_object_in_the_wrong_group_is_a_blind_spot(scan):
    assert "would refuse" in scan({"x.yaml": pod("a").replace("Pod", "Deployment")}).said("warning")[0]


def test_json_after_a_comment_is_not_passed_over(scan):
    text = json.dumps({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}}, indent=2)
    assert len(scan({"x.json": "// exported\n" + text}).said("error")) == 1


def test_items_of_a_wrong_type(scan):
    read = scan({"x.yaml": "apiVersion: v1\nkind: List\nitems: {apiVersion: v1, kind: Pod, metadata: {name: a}}\n"})
    assert read.said() == ["x.yaml:3: `items` must be a list, but is a mapping"]
    assert read.one("Pod").name == "a"


def test_objects_with_generated_names_are_all_kept(scan):
    jobs = "".join(pod("x", image=image).replace('"name": "x"', '"generateName": "run-"') for image in "ab")
    read = scan({"x.yaml": jobs})
    assert (read.clusters, read.said()) == ([["Pod/default/run", "Pod/default/run-2"]], [])


def test_other_files_are_passed_over_quietly(scan):
    read = scan(
        {
            "ci.yml": "on: [push\n",
            "kind.yaml": "kind: Cluster\napiVersion: kind.x-k8s.io/v1alpha4\n",
            "catalog-info.yaml": document("backstage.io/v1alpha1", "Component", "x"),
            "skaffold.yaml": document("skaffold/v4", "Config", "x"),
            "kubeconfig.yaml": "apiVersion: v1\nkind: Config\nclusters: []\n",
            "values.yaml": "metadata: {}\ncontroller: {kind: Deployment}\n",
            "azure.json": '{"resources": [{"apiVersion": "2023-01-01", // a comment\n"kind": "StorageV2"}]}',
            "tsconfig.json": '{"metadata": 1, // a comment\n"kind": "Thing"}',
        }
    )
    assert (read.manifests, read.said(), read.workspace.read_files) == ([], [], set())


def test_a_definition_gives_its_kind_a_scope(scan):
    definition = """
        apiVersion: apiextensions.k8s.io/v1
        kind: CustomResourceDefinition
        metadata: {name: things.x.io}
        spec:
          versions:
            - schema:
                openAPIV3Schema:
                  type: object

                  properties: {}
          group: x.io
          names: {kind: Thing}
          scope: Cluster
        ---
        apiVersion: x.io/v1
        kind: Thing
        metadata: {name: a}
        """
    read = scan({"x.yaml": definition})
    assert (read.deployments, read.one("Thing").span.line) == ({".": ["Thing/a"]}, 16)


def test_two_versions_of_a_workload_keep_their_own_policies(scan):
    read = scan({"open.yaml": pod("box"), "shut.yaml": pod("box") + policy(), "db.yaml": pod("db")})
    both = ["Pod/default/box", "Pod/default/db"]
    assert read.clusters == [both, ["NetworkPolicy/default/deny", *both]]


def test_files_that_only_disagree_on_a_config_map_stay_together(scan):
    read = scan({"a.yaml": pod("box") + config_map("c", x="1"), "b.yaml": pod("db") + config_map("c", x="2")})
    assert read.clusters == [["ConfigMap/default/c", "Pod/default/box", "Pod/default/db"]] * 2


def test_neither_definition_in_one_file_wins(scan):
    assert len(scan({"x.yaml": pod("a", image="one") + pod("a", image="two")}).clusters) == 2
    assert len(scan({"x.yaml": pod("a") + pod("a")}).clusters) == 1


def test_folders_name_clusters_and_environments(scan):
    read = scan({"clusters/eu/apps/x.yaml": pod("a"), "envs/blue/x.yaml": pod("b"), "prod/x.yaml": pod("c")})
    assert [(each.cluster, each.resources[0].markers) for each in read.manifests] == [
        ("eu", ("eu",)),
        (None, ("blue",)),
        (None, ("prod",)),
    ]


def test_folders_above_the_scanned_one_mark_nothing(scan):
    assert scan({"test/case/x.yaml": pod("a")}, paths=["test/case"]).one("Pod").markers == ()
