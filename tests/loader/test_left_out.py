"""Folders and files that discovery leaves out, and that are deployed all the same."""

import pytest

import analyzer
from tests.support.projects import SEALED

POD = "apiVersion: v1\nkind: Pod\nmetadata: {name: web}\nspec: {containers: [{name: main, image: alpine}]}\n"
CONTENT = {"compose.yaml": SEALED, "web.yaml": POD, "db.yaml": POD, "main.tf": 'resource "aws_vpc" "a" {}'}
ROOT = 'variable "open" { default = false }\nvariable "password" { sensitive = true }\n'


@pytest.mark.parametrize(
    ("path", "beside", "is_scanned"),
    [
        ("overlays/test/web.yaml", [], True),
        ("clusters/e2e/web.yaml", ["clusters/blue/web.yaml"], True),
        ("test/compose.yaml", ["prod/compose.yaml", "test/a.sh", "test/b.sh"], True),
        ("infra/Test/main.tf", ["infra/prod-eu/main.tf"], True),
        ("k8s/tests/web.yaml", ["k8s/staging/db.yaml"], True),
        ("tests/compose.yaml", ["app/compose.yaml"], False),
        ("tests/compose.yaml", ["e2e/compose.yaml"], False),
        ("tests/web.yaml", ["tests/a.py", "tests/b.py", "dev/compose.yaml"], False),
        ("test/web.yaml", ["staging/a.go"], False),
        ("envs/tests/web.yaml", ["envs/tests/a.py", "envs/tests/b.py", "envs/maze/a.py"], False),
        ("examples/overlays/test/web.yaml", ["examples/overlays/prod/web.yaml"], False),
        ("envs/test/fixtures/web.yaml", ["envs/prod/web.yaml"], False),
    ],
)
def test_a_test_folder_is_scanned_if_it_is_an_environment(repo, path, beside, is_scanned):
    repo({each: CONTENT.get(each.rpartition("/")[2], "") for each in (path, *beside)})
    coverage = analyzer.scan().coverage
    assert (path in coverage.files, not coverage.skipped) == (is_scanned, is_scanned)


def ignored_files(**options):
    return [each.span.file for each in analyzer.scan(**options).diagnostics if each.code == "ignored-file"]


@pytest.mark.parametrize(
    ("path", "content", "is_reported"),
    [
        ("infra/prod.tfvars", "open = true", True),
        ("infra/prod.tfvars", "open = ", True),
        ("infra/private/prod.tfvars.json", '{"open": true}', True),
        ("infra/envs/test/terraform.tfvars", "open = true", True),
        ("private/prod.tfvars", "open = true", True),
        ("infra/secrets.tfvars", "open = true", True),
        ("infra/secrets.tfvars", 'password = "x"', False),
        ("infra/terraform.tfvars", "open = true", False),
        ("infra/example.tfvars", "open = true", False),
        ("infra/other.tfvars", "size = 1", False),
        ("infra/.terraform/modules/a/prod.tfvars", "open = true", False),
    ],
)
def test_an_ignored_variable_file_that_would_give_another_deployment_is_a_blind_spot(repo, path, content, is_reported):
    repo({".gitignore": "*.tfvars\nprivate/", "infra/main.tf": ROOT, path: content})
    assert ignored_files() == [path] * is_reported


def test_ignored_variable_files_are_not_missed_once_the_user_has_chosen(repo):
    repo({".gitignore": "*.tfvars", "main.tf": ROOT, "prod.tfvars": "open = true", "dev.tfvars": "open = false"})
    assert ignored_files() == ["dev.tfvars", "prod.tfvars"]
    assert ignored_files(var_files=["prod.tfvars"]) == []
    assert ignored_files(tracked_only=True) == []
