import pytest

from tests.support.scans import DB, INTERNAL, findings, gains, project

SOCKET = "/var/run/docker.sock:/var/run/docker.sock"


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, None),
        ({"privileged": True}, "control"),
        ({"privileged": False}, None),
        ({"privileged": "${DEBUG}"}, "control?"),
        ({"privileged": True, "runtime": "runsc"}, None),
        ({"privileged": True, "runtime": "kata-runtime"}, "control?"),
        ({"volumes": [SOCKET], "runtime": "runsc"}, "control"),
        ({"volumes": [SOCKET + ":ro"]}, "control"),
        ({"volumes": ["/var/run:/host:ro"]}, "control"),
        ({"volumes": ["/:/host:ro"]}, "control"),
        ({"volumes": ["${XDG_RUNTIME_DIR}/podman/podman.sock:/s"]}, "control"),
        ({"volumes": ["${SOCKET}:/var/run/docker.sock"]}, "control?"),
        ({"volumes": [r"\\.\pipe\docker_engine:\\.\pipe\docker_engine"]}, "control"),
        ({"volumes": ["./run:/var/run"]}, None),
        ({"volumes": ["/etc:/host"]}, "control"),
        ({"volumes": ["/etc:/host:ro"]}, "read"),
        ({"volumes": ["/etc/localtime:/etc/localtime"]}, None),
        ({"volumes": ["/srv/jobs:/jobs", "~/projects/app:/app", "/home/dev/work:/work"]}, None),
        ({"volumes": ["~:/home/dev"]}, "control"),
        ({"use_api_socket": True}, "control"),
        ({"cap_add": ["cap_sys_admin"], "cap_drop": ["ALL"]}, "control"),
        ({"cap_add": ["NET_ADMIN", "SYS_PTRACE"]}, None),
        ({"cap_add": ["${EXTRA}"]}, "control?"),
        ({"cap_add": ["SYS_PTRACE"], "pid": "host"}, "control"),
        ({"pid": "host"}, "read"),
        ({"ipc": "host"}, "read?"),
        ({"devices": ["/dev/sda1:/dev/disk"]}, "control"),
        ({"devices": ["/dev/kvm", "/dev/fuse", "nvidia.com/gpu=all"]}, None),
        ({"device_cgroup_rules": ["b *:* rwm"]}, "control"),
        ({"device_cgroup_rules": ["c 189:* rwm"]}, None),
        ({"security_opt": ["systempaths=unconfined"]}, "control?"),
        ({"environment": {"DOCKER_HOST": "tcp://host.docker.internal:2375"}}, "control"),
        ({"environment": {"DOCKER_HOST": "tcp://host.docker.internal:2375"}, "network_mode": "none"}, None),
        ({"environment": {"DOCKER_HOST": "tcp://host.docker.internal:2376"}}, None),
    ],
)
def test_ways_to_the_host(repo, settings, expected):
    repo({"compose.yaml": project({"sandbox": settings})})
    assert gains("escape").get("host") == expected


def test_the_host_leads_to_its_own_containers_only(repo):
    repo({"compose.yaml": project({"sandbox": {"privileged": True}, "db": DB}), "x/compose.yaml": project({"far": {}})})
    found = gains("escape")
    assert (found["db"], found.get("far")) == ("control+", None)


def test_the_configuration_can_put_projects_on_one_host(repo):
    repo(
        {
            "a/compose.yaml": project({"sandbox": {"privileged": True}}),
            "b/compose.yaml": project({"db": DB}),
            "sandpath.yaml": """
                version: 1
                deployments:
                  - {compose: a/compose.yaml, host: vm}
                  - {compose: b/compose.yaml, host: vm}
            """,
        }
    )
    assert gains("escape")["db"] == "control+"


def test_a_socket_that_comes_by_volumes_from(repo):
    repo({"compose.yaml": project({"sandbox": {"volumes_from": ["tool:ro"]}, "tool": {"volumes": [SOCKET]}})})
    assert gains("escape")["host"] == "control"


def test_a_shared_process_namespace_works_both_ways(repo):
    repo({"compose.yaml": project({"sandbox": {"cap_add": ["SYS_PTRACE"]}, "db": {**DB, "pid": "service:sandbox"}})})
    assert gains("escape")["db"] == "control"


DIND = {"image": "docker:27-dind", "privileged": True}
PROXY = {"image": "tecnativa/docker-socket-proxy", "volumes": [SOCKET]}


@pytest.mark.parametrize(
    ("engine", "sandbox", "expected"),
    [
        ({**DIND, "environment": {"DOCKER_TLS_CERTDIR": ""}}, {}, {("host-escape", "critical", "host")}),
        ({**DIND, "environment": {"DOCKER_TLS_CERTDIR": "${CERTS}"}}, {}, {("host-escape", "high", "host")}),
        ({**DIND, "environment": {"DOCKER_TLS_CERTDIR": ""}}, {"network_mode": "none"}, set()),
        (DIND, {}, set()),
        (
            {**DIND, "volumes": ["vol:/certs/client"]},
            {"volumes": ["vol:/certs:ro"]},
            {("host-escape", "critical", "host")},
        ),
        ({**DIND, "volumes": ["vol:/certs/client"]}, {"volumes": ["vol:/certs:ro"], "network_mode": "none"}, set()),
        ({**DIND, "volumes": ["vol:/var/run"]}, {"volumes": ["vol:/run/d:ro"]}, {("host-escape", "critical", "host")}),
        ({**PROXY, "environment": {"CONTAINERS": 1, "POST": 1}}, {}, {("host-escape", "critical", "host")}),
        ({**PROXY, "environment": {"CONTAINERS": 1}}, {}, {("host-escape", "high", "db")}),
        (PROXY, {}, set()),
    ],
)
def test_an_engine_api_needs_a_route_and_whatever_credential_it_asks_for(repo, engine, sandbox, expected):
    services = {"sandbox": sandbox, "engine": engine, "db": {**DB, "networks": ["data"]}}
    repo({"compose.yaml": project(services, networks={"default": INTERNAL, "data": INTERNAL}, volumes={"vol": None})})
    assert findings() == expected
