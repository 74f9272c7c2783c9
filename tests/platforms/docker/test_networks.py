import pytest

import analyzer
from tests.support.scans import DB, INTERNAL, blind_spots, gains, project

OUTSIDE = {"internet": "reach", "host": "reach", "metadata": "reach?"}
CELLS = {"a": INTERNAL, "b": INTERNAL}


def routes(repo, services, **sections):
    repo({"compose.yaml": project(services, **sections)})
    return gains("network")


def test_the_default_network_is_flat_and_open(repo):
    assert routes(repo, {"sandbox": {}, "db": DB}) == {"db": "reach", **OUTSIDE}


def test_an_internal_network_does_not_part_its_members(repo):
    assert routes(repo, {"sandbox": {}, "db": DB}, networks={"default": INTERNAL}) == {"db": "reach"}


def test_a_service_on_two_networks_is_no_router(repo):
    services = {"sandbox": {"networks": ["a"]}, "app": {"networks": ["a", "b"]}, "db": {**DB, "networks": ["b"]}}
    assert routes(repo, services, networks=CELLS) == {"app": "reach"}


def test_a_network_that_may_be_internal_gives_possible_egress(repo):
    assert routes(repo, {"sandbox": {}}, networks={"default": {"internal": "${SEALED}"}})["internet"] == "reach?"


def test_turning_off_traffic_between_containers(repo):
    network = {"driver_opts": {"com.docker.network.bridge.enable_icc": "false"}}
    assert routes(repo, {"sandbox": {}, "db": DB}, networks={"default": network}) == OUTSIDE


@pytest.mark.parametrize(
    ("port", "mode", "expected"),
    [
        ("5432:5432", None, "reach+"),
        ("127.0.0.1:5432:5432", None, None),
        ("[::1]:5432:5432", None, None),
        ("${ADDRESS}:5432:5432", None, "reach?+"),
        ("127.0.0.1:5432:5432", "host", "reach+"),
        ("5432:5432", "none", None),
    ],
)
def test_published_ports_are_reached_through_the_host(repo, port, mode, expected):
    sandbox = {"network_mode": mode} if mode else {}
    found = routes(repo, {"sandbox": sandbox, "db": {**DB, "networks": ["b"], "ports": [port]}}, networks={"b": None})
    assert found.get("db") == expected


def test_a_published_port_is_not_reached_from_an_internal_network(repo):
    assert routes(repo, {"sandbox": {"networks": ["a"]}, "db": {**DB, "ports": ["5432:5432"]}}, networks=CELLS) == {}


def test_only_the_published_ports_are_open(repo):
    cache = {"image": "redis:7", "networks": ["b"], "ports": ["9121:9121", "5000-5002:5000-5002/udp"]}
    repo({"compose.yaml": project({"sandbox": {}, "cache": cache}, networks={"b": None})})
    (path,) = analyzer.reach(targets="cache").paths
    assert (str(path.access), path.ports.names()) == ("reach", ["tcp/9121", "udp/5000-5002"])


def test_the_hosts_network_gives_reach_and_no_control(repo):
    found = routes(repo, {"sandbox": {"network_mode": "host"}, "app": {"network_mode": "host"}})
    assert found == {"app": "reach+", **OUTSIDE}


def test_a_shared_namespace_brings_its_networks_and_its_other_members(repo):
    services = {
        "sandbox": {"network_mode": "service:tunnel"},
        "tunnel": {"network_mode": "container:edge-1"},
        "edge": {"container_name": "edge-1", "networks": ["a"]},
        "db": {**DB, "networks": ["a"]},
    }
    assert routes(repo, services, networks=CELLS) == {"tunnel": "reach", "edge": "reach", "db": "reach"}


def test_a_namespace_with_no_network_still_has_its_loopback(repo):
    services = {"sandbox": {"network_mode": "none"}, "db": {**DB, "network_mode": "service:sandbox"}}
    assert routes(repo, services) == {"db": "reach"}


def test_the_engines_bridge_is_not_the_projects_default_network(repo):
    services = {"sandbox": {"network_mode": "bridge"}, "app": {"network_mode": "bridge"}, "db": DB}
    assert routes(repo, services) == {"app": "reach", **OUTSIDE}


def test_an_unknown_mode_may_be_any(repo):
    found = routes(repo, {"sandbox": {"network_mode": "${MODE}"}, "db": DB})
    assert (found["db"], found["internet"]) == ("reach?", "reach?")


@pytest.mark.parametrize(("name", "expected"), [("shop_a", "reach"), ("shop_b", None), ("${NETWORK}", "reach?")])
def test_an_external_network_joins_projects(repo, name, expected):
    repo(
        {
            "lab/compose.yaml": project(
                {"sandbox": {"networks": ["x"]}}, networks={"x": {"external": True, "name": name}}
            ),
            "shop/compose.yaml": project(
                {"db": {**DB, "networks": ["a"]}, "docs": {"networks": ["b"]}}, networks=CELLS
            ),
        }
    )
    assert gains("network").get("db") == expected
    assert ("internet" in gains("network")) == (expected == "reach?")


def test_an_external_network_that_nobody_defines_is_a_blind_spot(repo):
    found = routes(repo, {"sandbox": {"networks": ["x"]}}, networks={"x": {"external": True}})
    assert found["internet"] == "reach?"
    assert any("other members are not in these files" in message for message in blind_spots(analyzer.scan()))


def test_folders_with_one_name_share_nothing(repo):
    repo({"a/docker/compose.yaml": project({"sandbox": {}}), "b/docker/compose.yaml": project({"db": DB})})
    assert "db" not in gains()


def test_alternatives_are_never_joined(repo):
    network = {"default": {"name": "shop"}}
    repo(
        {
            "compose.yaml": project({"sandbox": {"privileged": True}, "app": {}}, networks=network),
            "compose.plain.yaml": project({"app": {}, "db": DB}, networks=network),
        }
    )
    assert "db" not in gains()


def test_a_placeholder_stands_where_a_variable_says_the_sandboxes_attach(repo):
    services = {
        "sandbox": {"deploy": {"replicas": 0}},
        "app": {"environment": {"SANDBOX_NETWORK": "cell"}, "networks": ["default", "a"]},
        "db": DB,
    }
    assert routes(repo, services, networks={"a": {"name": "cell", **INTERNAL}}) == {"app": "reach"}


@pytest.mark.parametrize("settings", [{"network_mode": "service:sandbox"}, {"volumes_from": ["sandbox"]}])
def test_a_cycle_of_services_is_an_error(repo, settings):
    repo({"compose.yaml": project({"sandbox": settings})})
    result = analyzer.scan()
    assert result.unread()
    assert "in a cycle: `sandbox` -> `sandbox`" in result.diagnostics[0].message
