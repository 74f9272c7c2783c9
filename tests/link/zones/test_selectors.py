import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import analyzer
from analyzer.link.zones.selectors import matches
from tests.support.pairs import hcl
from tests.support.scans import project


@given(st.text("ab*[]?", max_size=6), st.text("ab[]?", max_size=6))
def test_a_star_is_the_only_wildcard(selector, name):
    assert matches(selector, name) == bool(re.fullmatch(".*".join(map(re.escape, selector.split("*"))), name))


FILES = {
    "jobs/compose.yaml": project({"one": {"image": "registry.example.com/acme/task:3"}}),
    "shop/compose.yaml": project({"two": {"image": "acme/shop"}}),
    "cloud/main.tf": hcl(
        'provider "aws" {; allowed_account_ids = ["111122223333"]; }',
        'provider "aws" {; alias = "lab"; allowed_account_ids = ["444455556666"]; }',
        'aws_lambda_function.three: function_name = "three"',
        'aws_lambda_function.four: function_name = "four"; provider = aws.lab',
    ),
}


@pytest.mark.parametrize(
    ("selector", "name"),
    [
        ("path:jobs", "one"),
        ("path:./jobs/", "one"),
        ("path:sh*/compose.yaml", "two"),
        ("image:task", "one"),
        ("image:registry.example.com/*", "one"),
        ("image:acme/shop", "two"),
        ("account:444455556666", "aws_lambda_function.four"),
    ],
)
def test_a_selector_may_name_a_path_an_image_or_an_account(repo, selector, name):
    repo(FILES)
    assert [node.name for node in analyzer.scan(sandboxes=selector).sandboxes] == [name]
    assert [node.name for node in analyzer.reach(sources=selector).sources] == [name]


@pytest.mark.parametrize("selector", ["path:job", "path:", "image:tas", "account:4444", "host:"])
def test_one_that_matches_nothing_is_an_error(repo, selector):
    repo(FILES)
    with pytest.raises(analyzer.UsageError, match="matches nothing"):
        analyzer.scan(sandboxes=selector)


def test_a_path_for_production_leaves_sandboxes_alone_and_yields_to_a_name(repo):
    settings = "version: 1\nzones: {none: [docs], production: ['path:.']}\n"
    repo({"compose.yaml": project({"sandbox": {}, "web": {}, "docs": {}}), "sandpath.yaml": settings})
    result = analyzer.scan()
    assert [node.name for node in result.sandboxes] == ["sandbox"]
    assert [node.name for node in result.production if node.kind == "workload"] == ["web"]


def test_an_image_may_keep_its_tag_without_its_registry(repo):
    repo({"compose.yaml": project({f"v{tag}": {"image": f"ghcr.io/acme/tool:{tag}"} for tag in (1, 2)})})
    assert [node.name for node in analyzer.scan(sandboxes="image:acme/tool:2").sandboxes] == ["v2"]


@pytest.mark.parametrize("host", ["db.corp.example:5432", "https://db.corp.example"])
def test_a_host_that_could_never_match_is_an_error(repo, host):
    repo({"compose.yaml": project({"sandbox": {"environment": {"DB_URL": "https://db.corp.example:5432"}}})})
    with pytest.raises(analyzer.UsageError, match="matches nothing"):
        analyzer.scan(production=f"host:{host}")
