import json

import pytest

from analyzer.formats.terraform.versions import allows

GIT = "git::https://example.com/o/r.git"


@pytest.mark.parametrize(
    ("constraint", "allowed", "refused"),
    [
        ("2.0.0", "2.0.0", "1.0.0"),
        ("= v2.0", "2.0.0", "2.0.1"),
        ("!= 2.0.0", "2.0.1", "2.0.0"),
        (">= 1.2, < 2", "1.10.0", "2.0.0"),
        ("~> 1.2", "1.9.0", "2.0.0"),
        ("~> 1.2.3", "1.2.10", "1.3.0"),
        ("~> 1.2.3", "1.2.3", "1.2.2"),
        ("> 1.0.0", "1.1.0", "1.1.0-beta"),
        ("1.1.0-beta", "1.1.0-beta", "1.1.0"),
        (">= 0", "0.1.0", ""),
    ],
)
def test_constraints(constraint, allowed, refused):
    assert allows(constraint, allowed)
    assert not allows(constraint, refused)


def downloaded(call, **row):
    return {
        "main.tf": f'module "m" {{\n{call}\n}}',
        ".terraform/modules/modules.json": json.dumps({"Modules": [{"Key": "m", "Dir": ".terraform/modules/m"} | row]}),
        ".terraform/modules/m/main.tf": 'resource "t" "r" {}',
        ".gitignore": ".terraform",
    }


@pytest.mark.parametrize(
    "files",
    [
        downloaded('source = "a/b/aws"\nversion = "2.0.0"', Source="registry.terraform.io/a/b/aws", Version="1.0.0"),
        downloaded('source = "a/b/aws"\nversion = "2.0.0"', Source="a/b/aws"),
        downloaded(f'source = "{GIT}?ref=v2"', Source=f"{GIT}?ref=v1"),
        downloaded(f'source = "{GIT}"', Source=f"{GIT}?ref=v1"),
    ],
)
def test_a_download_of_another_version_is_a_blind_spot(read, files):
    found = read(files)
    assert found.addresses == []
    (said,) = found.diagnostics
    assert said.startswith("warning main.tf:1")
    assert "holds another version" in said


@pytest.mark.parametrize(
    "files",
    [
        downloaded('source = "a/b/aws"\nversion = "~> 2.0"', Source="registry.terraform.io/a/b/aws", Version="2.3.0"),
        downloaded(f'source = "{GIT}?ref=a/b&depth=1"', Source=f"{GIT}?ref=a%2Fb"),
    ],
)
def test_a_download_that_fits_is_read(read, files):
    found = read(files)
    assert (found.addresses, found.diagnostics) == (["module.m.t.r"], [])
