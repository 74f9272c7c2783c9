"""A mount whose source is not known is a blind spot at its line, where it may matter to the sandbox."""

from pathlib import Path

import pytest

import analyzer
from tests.support.scans import project


def doubted_lines():
    found = (
        diagnostic.span
        for diagnostic in analyzer.reach(sources=["box"]).diagnostics
        if diagnostic.code == "unknown-value"
    )
    return {Path(span.file).read_text().split("\n")[span.line - 1].strip("- ") for span in found}


@pytest.mark.parametrize("source", ["${X}", "${X}/work", "./work/${X}", "/srv/${X}", "~/${X}", "/${X}"])
def test_its_own_unknown_folder(repo, source):
    repo({"compose.yaml": project({"box": {"volumes": [f"{source}:/work"]}})})
    assert doubted_lines() == {f"{source}:/work"}


@pytest.mark.parametrize(("name", "blind"), [("${X}", True), ("${X}-db", True), ("${X}-work", False)])
def test_its_own_volume_of_an_unknown_name(repo, name, blind):
    services = {"box": {"volumes": ["work:/work"]}, "db": {"volumes": ["db:/data"]}}
    repo({"compose.yaml": project(services, volumes={"work": {"name": name}, "db": {"name": "shop-db"}})})
    assert doubted_lines() == ({"work:/work"} if blind else set())


@pytest.mark.parametrize(
    ("own", "other", "blind"),
    [
        ("work:/work", "${X}:/data", True),
        ("/work", "${X}:/data", False),
        ("work:/work", "${X}/db:/data", False),
        ("./data:/work", "${X}/db:/data", True),
        ("./data:/work:ro", "${X}/db:/data:ro", False),
        ("./data/db:/work", "./data/${X}:/data", True),
        ("./data:/work", "./data/${X}:/data", False),  # that is a path
        ("./data/work:/work", "./data/db-${X}:/data", False),
        ("./work:/work", "/srv/${X}:/data", False),
    ],
)
def test_that_of_another_container(repo, own, other, blind):
    repo({"compose.yaml": project({"box": {"volumes": [own]}, "db": {"volumes": [other]}}, volumes={"work": {}})})
    assert doubted_lines() == ({other} if blind else set())


@pytest.mark.parametrize(("network", "blind"), [("shared", True), ("apart", False)])
def test_that_of_another_project_counts_on_the_same_host(repo, network, blind):
    box = project({"box": {"volumes": ["/srv/work:/work"]}}, networks={"default": {"name": "shared"}})
    shop = project({"db": {"volumes": ["${X}:/data"]}}, networks={"default": {"name": network, "external": True}})
    repo({"box/compose.yaml": box, "shop/compose.yaml": shop})
    assert doubted_lines() == ({"${X}:/data"} if blind else set())
