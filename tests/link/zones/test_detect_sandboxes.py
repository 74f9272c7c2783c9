import pytest

import analyzer
from tests.support.scans import project

SOCKET = {"volumes": ["/var/run/docker.sock:/var/run/docker.sock"]}
AGENT = "FROM node:22\nRUN apt-get update \\\n  # the agent\n  && npm i -g @openai/codex\n"
STAGES = "FROM node AS base\nFROM base AS tools\nRUN pipx install aider-chat\nFROM tools AS shell\nFROM base\n"


def sandboxes(repo, services, files=None):
    repo({"compose.yaml": project(services), **(files or {})})
    result = analyzer.scan()
    assert not result.unread(), result.diagnostics
    return {node.name for node in result.sandboxes}


@pytest.mark.parametrize(
    ("name", "service", "expected"),
    [
        ("x", {"image": "gitea/act_runner:nightly"}, True),
        ("x", {"image": "opensandbox/server", **SOCKET}, True),
        ("x", {"image": "opensandbox/server"}, False),
        ("x", {"image": "${REGISTRY}/piston"}, True),
        ("x", {"image": "ghcr.io/windmill-labs/windmill", "environment": ["MODE=worker"]}, True),
        ("x", {"image": "ghcr.io/windmill-labs/windmill", "environment": ["MODE=server"]}, False),
        ("x", {"command": "claude -p hello"}, True),
        ("x", {"command": "claude-usage-report"}, False),
        ("x", {"container_name": "shop-sandbox"}, True),
        ("x", {"container_name": "shop-sandbox-proxy"}, False),
        ("x", {"container_name": "shop-sandbox", "image": "redis"}, False),
        ("agent", {"tty": True}, True),
        ("web", {"tty": True}, False),
        ("executor", {"cap_drop": ["ALL"], "pids_limit": 64}, True),
        ("executor", {"cap_drop": ["ALL"]}, False),
        ("runner", {"environment": ["RUNNER_LABELS=linux"]}, True),
        ("test-runner", SOCKET, False),
        ("agent", {"image": "acme/metrics-collector", **SOCKET}, False),
        ("sandbox-mail", {"image": "axllent/mailpit"}, False),
        ("x", {"build": "./services/sandbox"}, True),
        ("x", {"build": {"dockerfile": "Dockerfile.sandbox"}}, True),
        ("x", {"build": "./sandbox/proxy"}, False),
        ("x", {"build": {"dockerfile_inline": AGENT}}, True),
    ],
)
def test_signs_in_a_service(repo, name, service, expected):
    assert sandboxes(repo, {name: service}) == ({name} if expected else set())


@pytest.mark.parametrize(
    ("dockerfile", "service", "expected"),
    [
        (AGENT, {}, True),
        (AGENT.replace("\n", "\r\n"), {}, True),
        (AGENT, {"ports": ["80:80"]}, False),
        (AGENT, {"ports": ["80:80"], "stdin_open": True}, True),
        ("FROM node\n# RUN npm i -g @openai/codex\n", {}, False),
        ("FROM node\nRUN <<END\nnpm i -g @openai/codex\nEND\n", {}, True),
        ("FROM --platform=linux/amd64 quay.io/jupyter/base-notebook\n", {}, True),
        (STAGES, {}, False),
        (STAGES, {"build": {"target": "shell"}}, True),
        ("FROM a AS a\nFROM\n", {}, False),
        ("", {}, False),
    ],
)
def test_signs_in_a_dockerfile(repo, dockerfile, service, expected):
    assert bool(sandboxes(repo, {"x": {"build": ".", **service}}, {"Dockerfile": dockerfile})) is expected


def test_what_services_have_in_common_singles_out_none(repo):
    services = {name: {"build": ".", "container_name": f"sandbox-{name}"} for name in ("api", "jobs")}
    assert sandboxes(repo, services, {"Dockerfile": AGENT}) == set()


def test_the_folder_of_the_whole_project_says_nothing(repo):
    assert sandboxes(repo, {"db": {}}, {"sandbox/compose.yaml": project({"api": {"build": "."}})}) == set()


def test_the_caller_of_a_sandbox_is_not_one_for_its_dockerfile(repo):
    services = {"api": {"build": ".", "environment": {"SANDBOX_URL": "http://py"}}, "py": {}}
    assert sandboxes(repo, services, {"Dockerfile": AGENT}) == {"py"}


def test_a_providers_trial_address_runs_no_code(repo):
    assert sandboxes(repo, {"shop": {"environment": {"PAYPAL_SANDBOX_URL": "http://fake"}}, "fake": {}}) == set()


@pytest.mark.parametrize(
    ("name", "expected"), [("prod-agent", False), ("non-prod-agent", True), ("prod-sandbox", True)]
)
def test_a_mark_of_production_weighs_against_a_weak_name(repo, name, expected):
    assert (name in sandboxes(repo, {name: {"environment": ["OPENAI_API_KEY=${KEY}"]}})) is expected
