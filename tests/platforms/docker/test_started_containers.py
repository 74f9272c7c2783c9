"""Sandbox containers that no file declares."""

from pathlib import Path

import pytest

import analyzer
from analyzer.model.diagnostics import Code, UsageError
from tests.support.scans import DB, INTERNAL, gains, project

SOCKET = ["/var/run/docker.sock:/var/run/docker.sock"]

pytestmark = pytest.mark.usefixtures("repo")


def write(volumes=SOCKET, **variables):
    services = {
        "portal": {"volumes": volumes, "environment": variables, "networks": ["data", "jobs"]},
        "db": DB | {"networks": ["data"]},
    }
    Path("compose.yaml").write_text(project(services, networks={"data": INTERNAL, "jobs": INTERNAL}))


def describe(entry):
    Path("sandpath.yaml").write_text(f"version: 1\nrun_time_sandboxes:\n  - {entry}\n")


def started():
    return [node.name for node in analyzer.scan().sandboxes if node.name != "portal"]


def has_blind_spot():
    return any(diagnostic.code is Code.RUN_TIME_SANDBOX for diagnostic in analyzer.scan().diagnostics)


@pytest.mark.parametrize(("network", "is_open"), [("data", True), ("jobs", False)])
def test_sandboxes_are_on_the_network_that_their_launcher_names(network, is_open):
    write(NOTEBOOK_IMAGE="acme/python", DOCKER_NETWORK_NAME=network)
    assert started() == ["started-by/portal"]
    assert ("db" in gains("network", "started-by/portal")) == is_open
    assert not has_blind_spot()
    assert not any(f.rule.id.startswith("posture") and f.sandbox.name != "portal" for f in analyzer.scan().findings)


def test_the_default_network_is_an_assumption_until_the_owner_describes_them():
    write(NOTEBOOK_IMAGE="acme/python")
    assert has_blind_spot()
    paths = analyzer.reach(sources=["started-by/portal"], targets=["internet"]).paths
    assert [path.certain for path in paths] == [False]
    describe("{name: notebook, network: data}")
    assert started() == ["notebook"]
    assert gains("network", "notebook")["db"] == "reach"
    assert not has_blind_spot()


@pytest.mark.parametrize(
    "settings",
    [
        {"volumes": [], "NOTEBOOK_IMAGE": "acme/python"},
        {"HELPER_IMAGE": "busybox", "DOCKER_NETWORK": "data"},
        {"SANDBOX_PROXY_IMAGE": "acme/squid"},
        {"PULL_SANDBOX_IMAGE": "true"},
    ],
)
def test_other_settings_start_no_sandbox(settings):
    write(**settings)
    assert started() == []


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("{network: data}", "needs a `name`"),
        ("{name: job}", "either `namespace`"),
        ("{name: job, network: data, account: a}", "unknown key `account`"),
        ("{name: job, namespace: lab, labels: [a]}", "`labels` must be a mapping"),
        ("{name: job, namespace: lab}", "Pod/lab/job"),
    ],
)
def test_a_wrong_description_is_an_error_with_its_line(entry, cause):
    write()
    describe(entry)
    with pytest.raises(UsageError, match=rf"sandpath\.yaml:3.*{cause}"):
        analyzer.scan()


@pytest.mark.parametrize(("image", "expected"), [("logo.png", []), ("acme/python", ["started-by/portal"])])
def test_a_picture_is_no_image_of_a_sandbox(image, expected):
    write(SESSION_IMAGE=image)
    assert started() == expected
