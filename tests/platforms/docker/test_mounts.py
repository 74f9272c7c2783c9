import pytest

import analyzer
from tests.support.scans import DB, blind_spots, findings, gains, project

VOLUMES = {
    "vol": None,
    "same": {"name": "fixed"},
    "alias": {"name": "fixed"},
    "bound": {"driver_opts": {"type": "none", "o": "bind", "device": "/srv/data"}},
    "share": {"driver_opts": {"type": "nfs", "o": "addr=10.0.0.5", "device": ":/exports"}},
    "subshare": {"driver_opts": {"type": "nfs", "o": "addr=10.0.0.5", "device": ":/exports/db"}},
}


def part(name):
    return {"type": "volume", "source": "vol", "target": "/x", "volume": {"subpath": name}}


@pytest.mark.parametrize(
    ("sandbox", "app", "expected"),
    [
        (["vol:/w"], ["vol:/data"], "write"),
        (["vol:/w"], ["vol:/data:ro"], "write"),
        (["vol:/w:ro"], ["vol:/data"], "read"),
        (["vol:/w:ro"], ["vol:/data:ro"], None),
        (["same:/w"], ["alias:/data"], "write"),
        (["bound:/w"], ["/srv/data/app:/data"], "write"),
        (["share:/w"], ["subshare:/data"], "write"),
        ([part("a")], [part("b")], None),
        ([part("a")], ["vol:/data"], "write"),
        (["/data"], ["/data"], None),
        (["./data:/w"], ["./data/app:/data"], "write"),
        (["./data/app/in:/w"], ["./data/app:/data"], "write"),
        (["./data:/w"], ["./data-app:/data"], None),
        (["..:/w"], ["./data:/data"], "write"),
        ([".:/w"], ["../data:/data"], None),
        (["~/data:/w"], ["./data:/data"], None),
        (["${DATA}:/w"], ["${DATA}/app:/data"], "write"),
        (["./data:/w", "./data/app:/w/app:ro"], ["./data/app:/data:ro"], None),
        (["./data:/w", "./data/app:/w/app:ro"], ["./data/app:/data"], "read"),
        (["./data:/w", "/w/app"], ["./data/app:/data"], None),
        (["./data/in:/w"], ["./data:/data", "/data/in"], None),
        (["./src:/w"], ["./src/start.sh:/start.sh:ro"], "control"),
        (["./sql:/w"], ["./sql:/docker-entrypoint-initdb.d:ro"], "control"),
        (["/etc/localtime:/etc/localtime"], ["/etc/localtime:/etc/localtime"], None),
        (["/var/run/docker.sock:/s"], ["/var/run/docker.sock:/s"], None),
    ],
)
def test_shared_storage(repo, sandbox, app, expected):
    repo({"compose.yaml": project({"sandbox": {"volumes": sandbox}, "app": {"volumes": app}}, volumes=VOLUMES)})
    assert gains("mount").get("app") == expected


def test_code_that_another_service_runs_leads_on_to_its_secrets(repo):
    app = {
        "volumes": ["./app:/app"],
        "command": "python /app/main.py",
        "environment": {"DB_PASSWORD": "orders-pw-93ab"},
    }
    repo(
        {"compose.yaml": project({"sandbox": {"volumes": ["./app:/w"], "network_mode": "none"}, "app": app, "db": DB})}
    )
    found = gains("mount")
    assert (found["app"], found["db"]) == ("control", "write+")


@pytest.mark.parametrize(
    ("volumes", "borrowed", "expected"),
    [(["/data"], "db", "write"), (["/data"], "db:ro", "read"), ([], "db", "write?")],
)
def test_volumes_from(repo, volumes, borrowed, expected):
    repo({"compose.yaml": project({"sandbox": {"volumes_from": [borrowed]}, "db": {**DB, "volumes": volumes}})})
    assert gains("mount")["db"] == expected


@pytest.mark.parametrize(
    ("volumes", "expected"),
    [(["./deploy:/w:ro"], "credential"), (["./deploy:/w:ro", "/dev/null:/w/db.env:ro"], None), (["./src:/w"], None)],
)
def test_a_mounted_folder_gives_the_secrets_written_in_it(repo, volumes, expected):
    services = {
        "sandbox": {"volumes": volumes, "network_mode": "none"},
        "db": {"image": "postgres", "env_file": "deploy/db.env"},
    }
    repo({"compose.yaml": project(services), "deploy/db.env": "POSTGRES_PASSWORD=orders-pw-93ab\n"})
    assert gains("mount").get("db") == expected


@pytest.mark.parametrize(
    ("path", "leaks"),
    [
        ("~/.aws", True),
        ("${HOME}/.aws/credentials", True),
        ("/home/dev/.config", True),
        ("${SSH_AUTH_SOCK}", True),
        ("~/.aws/config", False),
        ("~/.ssh/known_hosts", False),
        ("~/.aws-sandbox", False),
        ("./.aws", False),
    ],
)
def test_the_deployers_credentials(repo, path, leaks):
    mount = {"type": "bind", "source": path, "target": "/m", "read_only": True}
    repo({"compose.yaml": project({"sandbox": {"volumes": [mount], "network_mode": "none"}})})
    assert {finding[:2] for finding in findings()} == ({("shared-secret", "high")} if leaks else set())


def test_an_unknown_source_is_a_blind_spot_for_a_sandbox_only(repo):
    repo({"compose.yaml": project({"sandbox": {"volumes": ["${WORK}:/w"]}, "db": {**DB, "volumes": ["${DATA}:/d"]}})})
    (message,) = blind_spots(analyzer.scan())
    assert "${WORK}" in message


@pytest.mark.parametrize(
    ("app", "expected"),
    [
        ({"working_dir": "/srv", "command": "node server.js"}, ("critical", True)),
        ({"working_dir": "/srv", "command": "npm start"}, ("high", False)),
        ({"working_dir": "/other", "command": "node server.js"}, None),
    ],
)
def test_code_in_the_working_directory(repo, app, expected):
    services = {"sandbox": {"volumes": ["./app:/w"]}, "app": {**app, "volumes": ["./app:/srv"], "privileged": True}}
    repo({"compose.yaml": project(services)})
    escapes = [finding for finding in analyzer.scan().findings if finding.rule.id == "host-escape"]
    assert [(str(finding.severity), finding.paths[0].certain) for finding in escapes] == (
        [expected] if expected else []
    )


def test_a_mounted_folder_gives_a_secret_file_that_is_not_here(repo):
    sandbox = {"volumes": ["./conf:/s:ro"], "network_mode": "none"}
    services = {"sandbox": sandbox, "db": {"image": "postgres", "secrets": ["pw"]}}
    repo({"compose.yaml": project(services, secrets={"pw": {"file": "./conf/pw.txt"}})})
    assert findings() == {("shared-mount", "high", "db")}


def test_an_external_volume_with_no_other_user_is_a_blind_spot(repo):
    repo({"compose.yaml": project({"sandbox": {"volumes": ["old:/w"]}, "db": DB}, volumes={"old": {"external": True}})})
    assert "external volume `old`" in blind_spots(analyzer.scan())[0]
