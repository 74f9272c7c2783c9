"""Which files are projects, which go together, and which are alternatives."""

import pytest

from analyzer.formats.compose.entries import ComposeChoice

APP = "services: {app: {image: app}}"
DB = "services: {db: {image: postgres}}"
PORTS = "services: {app: {ports: ['80:80']}}"


def alternatives(result):
    return {
        each.deployment.name: sorted(alternative.name for alternative in each.deployment.alternatives)
        for each in result.projects
    }


@pytest.mark.parametrize(
    "text",
    [APP, '{"services": {"app": {"image": "app"}}}', "# stack\n---\n  'services':\n    app:\n      build: .\n"],
)
def test_found_by_content(load, text):
    assert load({"ops/stack.YML": text.encode()}).files == [("ops/stack.YML",)]


@pytest.mark.parametrize(
    "files",
    [
        {".gitlab-ci.yml": "services:\n  - docker:dind\ninclude:\n  - local: a.yml"},
        {"ci/jobs.yml": "include: [ci/more.yml]\n", "ci/more.yml": "build:\n  image: a\n  script: [x]"},
        {".travis.yml": "language: go\nservices: [docker]"},
        {"config/services.yaml": "services:\n  _defaults: {autowire: true}\n  App\\: {resource: ../src}"},
        {"chart/Chart.yaml": "name: a", "chart/values.yaml": "services: {api: {image: api}}"},
        {"values.yaml": "services:\n  api: {image: {repository: a}, replicas: 2, port: 80}"},
        {"chart/templates/a.yaml": "services:\n{{- range .Values.all }}\n  a:\n    image: {{ .image }}\n{{- end }}"},
        {"render.yaml": "services:\n  - {type: web, name: a}"},
        {"pod.yaml": "apiVersion: v1\nkind: ConfigMap\ndata:\n  c: |\n    services:\n      a: {image: a}"},
        {".github/workflows/docker-compose.yml": "jobs: {a: {services: {db: {image: db}}}}"},
        {"roles/a/tasks/docker-compose.yml": "- name: install\n  apt: {name: docker}"},
        {"notes.yml": "a: [unclosed\n"},
        {"limits.yml": "services: {api: {ports: [80]}}"},
    ],
)
def test_other_yaml_is_passed_over_quietly(load, files):
    result = load(files)
    assert (result.projects, result.said(), result.workspace.read_files) == ([], [], set())


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"compose.yaml": APP, "compose.override.yaml": PORTS}, [("compose.yaml", "compose.override.yaml")]),
        ({"compose.yaml": APP, "compose.override.yaml": "# nothing"}, [("compose.yaml", "compose.override.yaml")]),
        ({"compose.yaml": APP, "prod.yml": PORTS}, [("compose.yaml",), ("compose.yaml", "prod.yml")]),
        ({"compose.yaml": APP, "ops/gpu.yml": PORTS}, [("compose.yaml",), ("compose.yaml", "ops/gpu.yml")]),
        (
            {"compose.yaml": APP, "compose.box.yml": "services: {box: {image: box, depends_on: [app]}}"},
            [("compose.yaml",), ("compose.yaml", "compose.box.yml")],
        ),
        (
            {"compose.yaml": APP, "compose.x.yml": "services: {app: {image: x, ports: !reset []}}"},
            [("compose.yaml",), ("compose.yaml", "compose.x.yml")],
        ),
        (
            {"compose.yaml": APP, "compose.net.yml": "networks: {default: {internal: true}}"},
            [("compose.yaml",), ("compose.yaml", "compose.net.yml")],
        ),
        (
            {"compose.yaml": APP, "compose.a.yml": APP, "compose.a.gpu.yml": PORTS},
            [("compose.a.yml",), ("compose.a.yml", "compose.a.gpu.yml"), ("compose.yaml",)],
        ),
        ({"a.yml": APP, "b.yml": DB, "c.yml": PORTS}, [("a.yml",), ("a.yml", "c.yml"), ("b.yml",)]),
        ({"base.yml": PORTS, "one.yml": APP, "two.yml": APP}, [("base.yml", "one.yml"), ("base.yml", "two.yml")]),
        (
            {"compose.yaml": APP, "db.yml": DB, "tie.yml": "services: {app: {depends_on: [db]}}"},
            [("compose.yaml",), ("compose.yaml", "db.yml", "tie.yml"), ("db.yml",)],
        ),
        ({"compose.yaml": "include: [db/compose.yaml]", "db/compose.yaml": DB}, [("compose.yaml", "db/compose.yaml")]),
        ({"all.yml": "include: [db.yml]", "db.yml": DB}, [("all.yml", "db.yml")]),
        (
            {"compose.yaml": "services: {a: {extends: {file: lib.yml, service: app}}}", "lib.yml": APP},
            [("compose.yaml",)],
        ),
        (
            {"compose.yaml": APP, "ci.yml": "services: {a: {extends: {file: compose.yaml, service: app}}}"},
            [("ci.yml",), ("compose.yaml",)],
        ),
        ({".env": "COMPOSE_FILE=compose.yaml:db.yml", "compose.yaml": APP, "db.yml": DB}, [("compose.yaml", "db.yml")]),
    ],
)
def test_files_that_go_together(load, files, expected):
    result = load(files)
    assert (result.files, result.said()) == (expected, [])


def test_an_ignored_override_is_noted_and_not_read(load):
    result = load({"compose.yaml": APP, "compose.override.yaml": PORTS, ".gitignore": "*.override.yaml"})
    assert result.files == [("compose.yaml",)]
    assert "ignored by git" in result.said("note")[0]


def test_a_scanned_overlay_brings_in_its_base(load):
    assert load({"compose.yaml": APP, "prod.yml": PORTS}, paths=["prod.yml"]).files == [("compose.yaml", "prod.yml")]


def test_an_overlay_with_no_base_is_a_blind_spot(load):
    result = load({"compose.prod.yml": PORTS})
    assert result["app"].published
    assert len(result.said("warning")) == len(result.said()) == 1


def test_a_sample_beside_a_real_project_is_skipped(load):
    result = load({"compose.yaml": APP, "compose.example.yaml": "services: ["})
    assert (result.files, result.said()) == ([("compose.yaml",)], [])
    assert result.workspace.skipped == {"compose.example.yaml"}


def test_a_lone_sample_is_read_and_its_faults_are_blind_spots(load):
    result = load({"a/compose.example.yaml": APP, "b/compose.sample.yaml": "services: ["})
    assert result.files == [("a/compose.example.yaml",)]
    assert len(result.said("warning")) == len(result.said()) == 1


def test_alternatives_are_rivals(load):
    result = load({"compose.yaml": APP, "compose.b.yml": APP, "other/compose.yaml": APP})
    assert alternatives(result) == {
        "compose.b.yml": ["compose.yaml"],
        "compose.yaml": ["compose.b.yml"],
        "other/compose.yaml": [],
    }
    assert [(each.scope, each.host) for each in result.projects] == [(".", None), (".", None), ("other", None)]


def test_one_name_in_two_folders_makes_rivals(load):
    result = load({"a/compose.yaml": f"name: shop\n{APP}", "b/compose.yaml": f"name: shop\n{APP}"})
    assert alternatives(result) == {"a/compose.yaml": ["b/compose.yaml"], "b/compose.yaml": ["a/compose.yaml"]}


@pytest.mark.parametrize(("env", "scope", "network"), [("", ".", "repo"), ("COMPOSE_PROJECT_NAME=x", "x", "x")])
def test_disjoint_files_of_a_folder_run_side_by_side(load, env, scope, network):
    result = load({"compose.app.yml": APP, "compose.db.yml": DB, ".env": env})
    assert alternatives(result) == {"compose.app.yml": [], "compose.db.yml": []}
    found = {(each.scope, each.host, str(each.networks[0].name)) for each in result.projects}
    assert found == {(scope, scope, f"{network}_default")}


def test_given_files_are_the_one_project(load):
    files = {"a.yml": APP, "b.yml": DB, "compose.yaml": "[", ".devcontainer.json": "dockerComposeFile"}
    result = load(files, compose_files=("a.yml", "b.yml"))
    assert (result.files, result.said()) == ([("a.yml", "b.yml")], [])


def test_discovery_leaves_chosen_files_alone(load):
    choice = ComposeChoice(("a.yml", "b.yml"), name="live", env_files=("live.env",), host="one")
    files = {"a.yml": "services: {app: {image: $A}}", "b.yml": PORTS, "x/c.yml": DB, "live.env": "A=b", ".env": "A=a"}
    chosen, found = load(files, choices=(choice,)).projects
    assert (chosen.scope, chosen.host, str(chosen.containers[0].image)) == ("live", "one", "b")
    assert found.deployment.files == ("x/c.yml",)
