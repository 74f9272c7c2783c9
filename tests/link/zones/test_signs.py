"""Each kind of sandbox beside its look-alike, which differs by one sign."""

import json

import pytest

import analyzer
from analyzer.catalog import Catalog
from analyzer.catalog.signs import Scale, SignsTable
from analyzer.model.evidence import Indicator
from tests.support.scans import gains, project

SOCKET = "/var/run/docker.sock:/var/run/docker.sock"
KEY = {"environment": ["OPENAI_API_KEY"]}
BUILT = {"build": "."}
AGENT = "RUN npm i -g @openai/codex"
BROWSER = "RUN apt-get install x11vnc && playwright install chromium"
MAIN = {"name": "main", "image": "acme/app"}
PRIVILEGED = {"securityContext": {"privileged": True}}
ENGINE = {"name": "engine", "image": "docker:dind", **PRIVILEGED}
SLEEPER = {"name": "main", "image": "e2bdev/base", "command": ["sleep", "infinity"]}


def sandboxes():
    return {node.name for node in analyzer.scan().sandboxes}


def manifest(kind, name, **pod):
    spec = {"template": {"spec": pod}}
    return json.dumps({"apiVersion": "apps/v1", "kind": kind, "metadata": {"name": name}, "spec": spec})


@pytest.mark.parametrize(
    ("name", "service", "dockerfile", "expected"),
    [
        ("webhook", {**BUILT, "volumes": [SOCKET]}, AGENT, True),
        ("webhook", BUILT, AGENT, False),
        ("ui", {**BUILT, "volumes": [SOCKET]}, "", False),
        ("app", {**BUILT, **KEY}, BROWSER, True),
        ("app", {**BUILT, "cap_add": ["SYS_ADMIN"]}, BROWSER, False),
        ("app", {**KEY, "volumes": [SOCKET]}, "", True),
        ("app", {**KEY, "volumes": [SOCKET], "image": "ghcr.io/open-webui/open-webui"}, "", False),
        ("app", {**KEY, "volumes": [SOCKET], "image": "containrrr/watchtower"}, "", False),
        ("app", {**KEY, "tty": True, "volumes": ["./work:/workspace"]}, "", True),
        ("app", {"tty": True, "volumes": ["./work:/workspace", SOCKET]}, "", False),
        ("judge", {"privileged": True}, "", True),
        ("judge", {}, "", False),
        ("sing-box", {"privileged": True, "cap_add": ["NET_ADMIN"]}, "", False),
        ("api", {**BUILT, "privileged": True}, "COPY --from=tools /src/nsjail /usr/bin/", True),
        ("api", {**BUILT, "privileged": True}, "COPY nsjail.md /docs/", False),
        ("grader", BUILT, "RUN apt-get install g++ default-jdk rustc", True),
        ("grader", BUILT, "RUN apt-get install g++ clang", False),
        ("lab", BUILT, 'CMD ["jupyter", "lab"]', True),
        ("lab", {**BUILT, "command": "python train.py"}, 'CMD ["jupyter", "lab"]', False),
        ("code", {"image": "codercom/code-server"}, "", True),
        ("builds", {"image": "acme.azurecr.io/github-runner:2"}, "", True),
        ("builds", {"image": "mirror.acme.example/hub/n8nio/runners"}, "", True),
        ("flows", {"image": "kestra/kestra", "volumes": [SOCKET]}, "", True),
        ("flows", {"image": "kestra/kestra", **KEY}, "", False),
        ("worker", {"volumes": [SOCKET]}, "", False),
        ("agent", {"volumes": [SOCKET]}, "", True),
        ("agent", {"volumes": [SOCKET, "/:/host"], "pid": "host"}, "", True),
        ("agent", {"volumes": [SOCKET, "/:/host:ro"], "pid": "host"}, "", False),
        ("app", {**KEY, "volumes": [SOCKET], "devices": ["/dev/dri"]}, "", True),
        ("agent", {"volumes": [SOCKET, "/proc:/host/proc:ro"]}, "", False),
    ],
)
def test_signs_of_a_service_add_up(repo, name, service, dockerfile, expected):
    repo({"compose.yaml": project({name: service}), "Dockerfile": f"FROM debian\n{dockerfile}\n"})
    assert sandboxes() == ({name} if expected else set())


@pytest.mark.parametrize(("script", "expected"), [("npm i -g @openai/codex", {"x"}), ("# @openai/codex", set())])
def test_a_start_up_script_is_searched(repo, script, expected):
    service = {"command": "sh /start.sh", "volumes": ["./start.sh:/start.sh"]}
    repo({"compose.yaml": project({"x": service}), "start.sh": script})
    assert sandboxes() == expected


@pytest.mark.parametrize(
    ("kind", "name", "containers", "expected"),
    [
        ("Deployment", "flows-worker", [MAIN, ENGINE], True),
        ("Deployment", "flows-worker", [MAIN], False),
        ("Deployment", "images", [SLEEPER], True),
        ("DaemonSet", "images", [SLEEPER], False),
        ("Deployment", "agent", [MAIN | PRIVILEGED], True),
        ("DaemonSet", "agent", [MAIN | PRIVILEGED], False),
    ],
)
def test_signs_of_a_pod_add_up(repo, kind, name, containers, expected):
    repo({"app.yaml": manifest(kind, name, containers=containers)})
    assert sandboxes() == ({name} if expected else set())


@pytest.mark.parametrize(
    ("init", "command", "escapes"), [("task", "true", True), ("code-runner", "serve", True), ("task", "serve", False)]
)
def test_an_init_container_may_be_the_work(repo, init, command, escapes):
    pod = {"initContainers": [MAIN | PRIVILEGED | {"name": init}], "containers": [MAIN | {"command": [command]}]}
    repo({"app.yaml": manifest("Deployment", "sandbox", **pod)})
    assert bool(gains(via="escape")) is escapes


@pytest.mark.parametrize(
    ("file", "name", "expected"),
    [("example.yml", "trial", False), ("pod.yml", "trial", True), ("example.yml", "sandbox", True)],
)
def test_a_bare_pod_in_a_sample_file_needs_more_than_its_image(repo, file, name, expected):
    spec = {"containers": [MAIN | {"image": "jupyter/base-notebook"}]}
    repo({file: json.dumps({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec})})
    assert sandboxes() == ({name} if expected else set())


def test_the_reason_lists_the_signs_for_and_against():
    seen = [Indicator("privileged"), Indicator("engine-socket"), Indicator("helper-name"), Indicator("agent-command")]
    assert str(Scale(Catalog()).weigh(seen).reason) == (
        "it starts a coding agent and holds a container engine's socket, although it is named like a helper"
    )


def test_signs_have_their_own_ids_and_refer_to_known_ones():
    rows = Catalog().read(SignsTable).signs
    ids = {row.id for row in rows}
    assert len(ids) == len(rows)
    assert {other for row in rows for other in row.needs | row.unless} <= ids | {row.group for row in rows}
