import pytest

from tests.support.scans import findings, gains, project

API = {"environment": {"JWT_SECRET": "${JWT_SECRET}"}}


@pytest.mark.parametrize(
    ("dockerfile", "environment", "expected"),
    [
        ("FROM a\nARG JWT_SECRET\nENV KEY=${JWT_SECRET}\n", {}, "credential"),
        ("FROM a\nARG JWT_SECRET\nRUN make\n", {}, "credential?"),
        ("FROM a\nARG JWT_SECRET\nENV JWT_SECRET=$JWT_SECRET\n", {"JWT_SECRET": ""}, None),
    ],
)
def test_a_build_argument(repo, dockerfile, environment, expected):
    sandbox = {"build": {"args": ["JWT_SECRET"]}, "environment": environment}
    repo({"compose.yaml": project({"sandbox": sandbox, "api": API}), "Dockerfile": dockerfile})
    assert gains("secret").get("api") == expected


@pytest.mark.parametrize("section", ["secrets", "configs"])
@pytest.mark.parametrize(
    ("file", "expected"),
    [
        ("~/.ssh/id_ed25519", {("shared-secret", "high", "SSH keys")}),
        ("~/.ssh/id_ed25519.pub", set()),
        ("/var/run/docker.sock", {("host-escape", "critical", "host")}),
    ],
)
def test_a_file_of_the_host_is_mounted(repo, section, file, expected):
    sandbox = {section: ["given"], "network_mode": "none"}
    repo({"compose.yaml": project({"sandbox": sandbox}, **{section: {"given": {"file": file}}})})
    assert findings() == expected


@pytest.mark.parametrize("sandbox", [{"env_file": "app.conf"}, {"volumes": ["./app.conf:/app.conf:ro"]}])
@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("POSTGRES_PASSWORD=\n", "write?"),
        ("POSTGRES_PASSWORD=\nPOSTGRES_HOST_AUTH_METHOD=trust\n", None),
        ("MAIL_PASSWORD=\n", None),
    ],
)
def test_a_password_that_has_to_be_filled_in(repo, sandbox, content, expected):
    services = {"sandbox": sandbox, "db": {"image": "postgres", "env_file": "app.conf"}}
    repo({"compose.yaml": project(services), "app.conf": content})
    assert gains("secret").get("db") == expected


@pytest.mark.parametrize(("file", "expected"), [("ca.crt", None), ("ca.key", "read")])
def test_a_certificate_is_nobodys_data(repo, file, expected):
    services = {"sandbox": {"volumes": [f"./{file}:/ca:ro"]}, "api": {"volumes": [f"./{file}:/ca"], **API}}
    repo({"compose.yaml": project(services)})
    assert gains("mount").get("api") == expected


@pytest.mark.parametrize(("name", "severity"), [("SANDBOX_TOKEN", "low"), ("INTERNAL_TOKEN", "high")])
def test_the_token_by_which_a_sandbox_reports_back(repo, name, severity):
    sandbox = {"environment": {"REPORT_URL": "http://api/beat", "SANDBOX_TOKEN": "tok-71b3e0aa"}}
    repo({"compose.yaml": project({"sandbox": sandbox, "api": {"environment": {name: "tok-71b3e0aa"}}})})
    assert ("shared-secret", severity, "api") in findings()


def test_a_service_that_is_only_pulled_has_possible_routes(repo):
    repo({"compose.yaml": project({"sandbox": {"profiles": ["prepull"]}})})
    assert gains("network")["internet"] == "reach?"
