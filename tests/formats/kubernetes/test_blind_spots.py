import pytest

from tests.support.kubernetes_samples import config_map, pod, policy

HEAD = "apiVersion: v1\nkind: Pod\nmetadata:\n"
POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:0\n"


@pytest.mark.parametrize(
    ("path", "content", "word"),
    [
        ("x.yaml.j2", HEAD + "  name: {{ name }}\n", "Jinja"),
        ("x.yaml", HEAD + "{% if a %}\n  name: a\n{% endif %}\n", "Jinja"),
        ("x.yaml", HEAD + "  name: {{ .Name }}\n", "Go template"),
        ("x.yaml", pod("a", "{{ space }}"), "Jinja"),
        ("x.yaml", pod("a", image="${IMAGE}"), "envsubst"),
        ("x.yaml.tmpl", pod("$NAME"), "envsubst"),
        ("main.jsonnet", "{apiVersion: 'v1', kind: 'Pod'}", "Jsonnet"),
        ("secret.yaml", b"\0GITCRYPT\0\xff\xfe", "git-crypt"),
        ("all.yaml", POINTER, "LFS"),
        (".gitmodules", '[submodule "x"]\n\tpath = team-b\n', "submodule `team-b`"),
    ],
)
def test_is_a_named_blind_spot(scan, path, content, word):
    read = scan({path: content})
    (said,) = read.said()
    assert read.said("warning") == [said]
    assert said.startswith(path) and word in said


def test_what_hides_no_infrastructure_is_quiet(scan):
    files = {
        "page.html.j2": "{{ title }}",
        "dashboard.jsonnet": "{panels: []}",
        "data/set.json": POINTER,
        ".gitmodules": "path = themes/dark\npath = infra\n",
        "infra/x.yaml": config_map("a", text="{{ x }} ${Y}") + pod("b", args=["${HOME}", "{{ x }}"]),
    }
    read = scan(files)
    assert read.said() == []
    assert read.value("ConfigMap", "data.text") == "{{ x }} ${Y}"


def test_placeholders_are_unknown_and_equal_themselves(scan):
    read = scan({"a.yaml": pod("a", image="${IMAGE}"), "b.yaml": HEAD + "  name: b\nspec: \n  x: {{ IMAGE }}\n"})
    assert read.value("Pod", "spec.containers.0.image", "a") == read.value("Pod", "spec.x", "b")
    assert read.value("Pod", "spec.x", "b").literal is None


def test_a_policy_under_a_condition_does_not_count(scan):
    read = scan({"x.yaml": pod("a") + "{% if sealed %}\n" + policy() + "---\n{% endif %}\n" + pod("b")})
    assert read.deployments == {}
    assert len(read.said("warning")) == 1


def test_a_link_out_of_the_repository_is_not_followed(scan, repo, tmp_path):
    (tmp_path / "outside.yaml").write_text(pod("a"))
    (repo({}) / "x.yaml").symlink_to(tmp_path / "outside.yaml")
    read = scan({})
    assert read.manifests == []
    assert "outside the repository" in read.said("warning")[0]
