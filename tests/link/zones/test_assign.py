import pytest

import analyzer
from analyzer import UsageError
from tests.support.scans import DB, blind_spots, project

IDLE = {"command": "tail -f /dev/null"}
SOCKET = {"volumes": ["/var/run/docker.sock:/var/run/docker.sock"]}


def zones(repo, services, **options):
    repo({"compose.yaml": project(services)})
    result = analyzer.scan(**options)
    return {node.name for node in result.sandboxes}, {node.name for node in result.production}


@pytest.mark.parametrize(
    ("name", "service", "expected"),
    [
        ("sandbox", {}, True),
        ("js-faas", {}, True),
        ("sandbox2", {}, True),
        ("web-sandbox", {}, True),
        ("sandbox-web", {}, False),
        ("sandbox", {"volumes": ["/var/lib/mysql"], "environment": ["PGDATA"]}, True),
        ("codeInterpreter", {}, True),
        ("x", {"image": "registry.example.com:5000/langgenius/dify-sandbox:0.2@sha256:ab"}, True),
        ("x", {"image": "judge0/judge0", "command": "./scripts/workers"}, True),
        ("x", {"image": "judge0/judge0"}, False),
        ("x", {"image": "acme/python-sandbox"}, True),
        ("x", {"image": "acme/sandbox-proxy"}, False),
        ("x", {"runtime": "runsc"}, True),
        ("default", IDLE, True),
        ("tunnel", IDLE, False),
        ("runner", {}, False),
        ("runner", SOCKET, True),
        ("backend", SOCKET, False),
        ("agent", {"image": "datadog/agent", **SOCKET}, False),
        ("agent", {"environment": ["ANTHROPIC_API_KEY"]}, True),
        ("sandbox-proxy", {}, False),
        ("sandbox-front", {"image": "nginx"}, False),
        ("acme-sandbox-postgres", DB, False),
        ("api", {"environment": {"SANDBOX_TIMEOUT": "5", "PAYPAL_MODE": "sandbox"}}, False),
        ("sandbox", {"labels": {"sandpath-zone": "none"}}, False),
        ("web", {"labels": {"sandpath-zone": "sandbox"}}, True),
    ],
)
def test_recognising_a_sandbox(repo, name, service, expected):
    assert zones(repo, {name: service})[0] == ({name} if expected else set())


def test_who_is_called_to_run_code_is_the_sandbox_and_its_caller_is_not(repo):
    caller = {"environment": {"CODE_EXECUTION_ENDPOINT": "http://py:8194", "OPENAI_API_KEY": None}}
    assert zones(repo, {"agent": caller, "py": {}}) == ({"py"}, {"agent"})


def test_whoever_is_given_a_tool_gateway_is_an_agent(repo):
    services = {"planner": {"environment": {"TOOLS": "http://gw:8811/sse"}}, "gw": {"image": "docker/mcp-gateway"}}
    assert zones(repo, services)[0] == {"planner"}


def test_production_is_inferred_unless_marked_as_something_else(repo):
    services = {
        "sandbox": {"environment": {"OWN_TOKEN": "only-mine-1234"}},
        "orders": DB,
        "files": {"volumes": ["/var/lib/mysql"]},
        "mailer": {"environment": ["SMTP_PASSWORD"]},
        "site-prod": {},
        "docs": {"environment": {"NODE_ENV": "production"}},
        "test-db": DB,
        "copy": {**DB, "labels": {"environment": "staging"}},
        "sandbox-db": DB,
        "spare": {**DB, "labels": {"sandpath-zone": "none"}},
    }
    assert zones(repo, services)[1] == {"orders", "files", "mailer", "site-prod"}


def test_a_marker_that_the_sandbox_shares_says_nothing(repo):
    assert zones(repo, {"dev-sandbox": {}, "dev-db": DB})[1] == {"dev-db"}


def test_flags_beat_the_configuration_which_beats_labels(repo):
    labelled = {"labels": {"sandpath-zone": "production"}}
    repo({"sandpath.yaml": "version: 1\nzones: {none: [b, c]}\n"})
    assert zones(repo, {"a": labelled, "b": labelled, "c": labelled}, sandboxes="c") == ({"c"}, {"a"})


def test_declaring_all_as_production_leaves_the_sandboxes(repo):
    services = {"a": {"labels": {"sandpath-zone": "sandbox"}}, "sandbox": {}, "c": {}, "d": {}}
    assert zones(repo, services, production="*", sandboxes="c") == ({"a", "sandbox", "c"}, {"d"})


def test_a_misspelt_label_is_an_error(repo):
    repo({"compose.yaml": project({"a": {"labels": {"sandpath-zone": "sandbx"}}})})
    result = analyzer.scan()
    assert result.unread()
    assert "Did you mean `sandbox`?" in result.diagnostics[0].message


def test_a_selector_that_matches_nothing_suggests_near_names(repo):
    with pytest.raises(UsageError, match="Did you mean `worker`"):
        zones(repo, {"worker": {}}, sandboxes="wroker")


def test_a_selector_does_not_hide_the_broken_file_that_it_points_into(repo):
    repo({"compose.yaml": "services:\n  worker: [\n"})
    assert any("invalid YAML" in diagnostic.message for diagnostic in analyzer.scan(sandboxes="worker").diagnostics)


def test_no_sandbox_and_no_production_are_blind_spots(repo):
    repo({"compose.yaml": project({"web": {}})})
    assert "no sandbox" in blind_spots(analyzer.scan())[0]
    assert "no production" in blind_spots(analyzer.scan(sandboxes="web"))[0]


@pytest.mark.parametrize(
    ("store", "expected"),
    [
        ({"image": "redis:7"}, "write"),
        ({"image": "redis:7", "command": "redis-server --requirepass ${PW}"}, "reach"),
        ({"image": "redis:7", "command": "redis-server /etc/redis.conf"}, "write?"),
        ({"image": "mongo:7"}, "write"),
        ({"image": "mongo:7", "environment": ["MONGO_INITDB_ROOT_PASSWORD"]}, "reach"),
        ({"image": "postgres", "environment": {"POSTGRES_HOST_AUTH_METHOD": "trust"}}, "write"),
        ({"image": "postgres", "environment": ["POSTGRES_HOST_AUTH_METHOD"]}, "write?"),
        (DB, "reach"),
    ],
)
def test_a_store_that_asks_for_no_credential_needs_the_route_alone(repo, store, expected):
    repo({"compose.yaml": project({"sandbox": {}, "store": store})})
    worst = {"write": "critical", "write?": "high", "reach": "high"}[expected]
    path = analyzer.scan().findings[0].paths[0]
    assert f"{path.access}{'' if path.certain else '?'}" == expected
    assert str(analyzer.scan().findings[0].severity) == worst
