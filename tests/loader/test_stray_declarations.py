import pytest

import analyzer

ZONES = "version: 1\nzones: {sandbox: [worker]}\n"
COMPOSE = "services:\n  worker:\n    image: alpine\n"
DEPLOYMENT = """
apiVersion: apps/v1
kind: Deployment
metadata: {name: worker, %s}
spec:
  selector: {matchLabels: {app: worker}}
  template:
    metadata: {%s}
    spec: {containers: [{name: main, image: alpine}]}
"""
CRON_JOB = """
apiVersion: batch/v1
kind: CronJob
metadata: {name: worker}
spec:
  jobTemplate:
    metadata: {labels: {sandpath-zone: sandbox}}
    spec: {template: {spec: {containers: [{name: main, image: alpine}]}}}
"""
FUNCTION = 'resource "aws_lambda_function" "worker" {\n  function_name = "worker"\n  %s\n}\n'
PROVIDER = 'provider "aws" {\n  default_tags {\n    tags = { %s }\n  }\n}\n'


def unapplied(*paths, **options):
    found = [
        each for each in analyzer.scan(paths or ["."], **options).diagnostics if each.code == "unapplied-declaration"
    ]
    assert all(each.level == "error" for each in found)
    return [each.span.file for each in found]


@pytest.mark.parametrize(
    "name",
    [
        "deploy/sandpath.yaml",
        "deploy/sandpath.yml",
        ".github/sandpath.yaml",
        ".sandpath.yaml",
        "Sandpath.YML",
        "sandpath.config.yaml",
        ".sandpath/config.yaml",
        ".sandpathrc",
        "sandpaht.yaml",
        "sandpath.yaml.yml",
    ],
)
def test_a_configuration_that_is_not_used_is_an_error(repo, name):
    repo({"deploy/compose.yaml": COMPOSE, name: ZONES})
    assert unapplied() == [name]


@pytest.mark.parametrize(
    ("name", "text"),
    [("sandpath.json", '{"zones": {"sandbox": ["worker"]}}'), ("sandpath.toml", '[zones]\nsandbox = ["worker"]\n')],
)
def test_so_is_one_in_another_language(repo, name, text):
    repo({"compose.yaml": COMPOSE, name: text})
    assert unapplied() == [name]


def test_of_two_in_one_folder_the_second_is_an_error(repo):
    repo({"compose.yaml": COMPOSE, "sandpath.yaml": ZONES, "sandpath.yml": ZONES})
    assert unapplied() == ["sandpath.yml"]


def test_configurations_around_the_scanned_paths_count(repo):
    repo({"a/compose.yaml": COMPOSE, "a/sandpath.yaml": ZONES, "b/compose.yaml": COMPOSE, ".sandpath.yml": ZONES})
    assert unapplied("a/compose.yaml", "b/compose.yaml") == [".sandpath.yml", "a/sandpath.yaml"]
    assert unapplied("a") == []


@pytest.mark.parametrize(
    "files",
    [
        {"examples/a/sandpath.yaml": ZONES},
        {"legacy/sandpath.yaml": ZONES, "sandpath.yaml": "version: 1\nexclude: [legacy/]"},
        {".github/workflows/sandpath.yml": "name: scan\non: push\njobs: {}"},
        {"sandpath.example.yaml": ZONES},
    ],
)
def test_other_files_of_that_name_are_quiet(repo, files):
    repo({"compose.yaml": COMPOSE, **files})
    assert unapplied() == []


def test_a_saved_report_is_no_configuration(repo):
    repo({"compose.yaml": COMPOSE, "sandpath.json": '{"version": 1, "findings": [], "sandboxes": [], "rules": []}'})
    assert unapplied() == []


def test_a_chosen_configuration_replaces_the_usual_one(repo):
    repo({"compose.yaml": COMPOSE, "sandpath.yaml": ZONES, "ci/sandpath.yaml": ZONES})
    assert unapplied(config="ci/sandpath.yaml") == []


def test_a_nested_configuration_cannot_exclude_itself_or_take_a_sandbox_away(repo):
    nested = "version: 1\nexclude: ['*']\nzones: {none: [worker]}"
    repo({"sandpath.yaml": ZONES, "deploy/compose.yaml": COMPOSE, "deploy/sandpath.yaml": nested})
    assert unapplied() == ["deploy/sandpath.yaml"]
    assert [each.name for each in analyzer.scan().sandboxes] == ["worker"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        *(
            ("compose.yaml", f"{COMPOSE}    labels: {{'{key}': sandbox}}")
            for key in ("sandpath_zone", "Sandpath-Zone", "sandpath.zone", "sandpath.io/zone", "com.sandpath.zone")
        ),
        ("compose.yaml", COMPOSE + "    annotations: [sandpath-zone=sandbox]"),
        ("compose.yaml", COMPOSE + "    deploy: {labels: {sandpath-zone: sandbox}}"),
        ("compose.yaml", COMPOSE + "    x-sandpath-zone: sandbox"),
        ("compose.yaml", COMPOSE + "    secrets: [s]\nsecrets: {s: {external: true, labels: {sandpath_zone: none}}}"),
        ("app.yaml", DEPLOYMENT % ("annotations: {sandpath-zone: sandbox}", "")),
        ("app.yaml", DEPLOYMENT % ("", "annotations: {sandpath-zone: sandbox}")),
        ("app.yaml", DEPLOYMENT % ("", "labels: {sandpath/zone: sandbox}")),
        ("app.yaml", CRON_JOB),
        ("app.yaml", "apiVersion: v1\nkind: Namespace\nmetadata: {name: a, annotations: {sandpath-zone: sandbox}}"),
        ("main.tf", FUNCTION % 'tags = { SandpathZone = "sandbox" }'),
        ("main.tf", FUNCTION % 'tags = { "sandpath:zone" = "sandbox" }'),
        ("main.tf", FUNCTION % "" + PROVIDER % 'sandpath_zone = "sandbox"'),
    ],
)
def test_a_label_that_declares_nothing_is_one_error(repo, name, text):
    repo({name: text})
    assert unapplied() == [name]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("compose.yaml", COMPOSE + "    labels: [sandpath-zone=sandbox]\n    annotations: {sandpath-zone: sandbox}"),
        ("compose.yaml", COMPOSE + "    environment: {SANDPATH_ZONE: sandbox}"),
        ("app.yaml", DEPLOYMENT % ("labels: {sandpath-zone: sandbox}", "annotations: {sandpath-zone: sandbox}")),
        ("app.yaml", DEPLOYMENT % ("", "labels: {sandpath-zone: sandbox}")),
        ("main.tf", FUNCTION % "tags = { sandpath-zone = local.sandpath_zone }" + 'locals { sandpath_zone = "none" }'),
        ("main.tf", FUNCTION % "" + PROVIDER % 'sandpath-zone = "production"'),
    ],
)
def test_a_label_that_is_applied_is_quiet(repo, name, text):
    repo({name: text})
    assert unapplied() == []


@pytest.mark.parametrize("joint", [": ", ":", " ", " = ", "/", "-"])
def test_a_listed_label_joined_to_its_value_by_another_sign_is_an_error(repo, joint):
    repo({"compose.yaml": f'{COMPOSE}    labels: ["sandpath-zone{joint}sandbox"]\n'})
    assert unapplied() == ["compose.yaml"]


def test_a_longer_key_is_another_label(repo):
    repo({"compose.yaml": f'{COMPOSE}    labels: ["sandpath-zone-owner=ops"]\n'})
    assert unapplied() == []
