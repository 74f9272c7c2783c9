import pytest

from tests.support.scans import INTERNAL, gains, project


@pytest.mark.parametrize(
    ("command", "networks", "expected"),
    [
        ("TCP-LISTEN:7000,fork,reuseaddr TCP:cache:6379", ["jail", "back"], "write+"),
        ("sh -c 'socat tcp-l:${PORT},fork tcp-connect:cache:6379 & wait'", ["jail", "back"], "write+"),
        ("TCP-LISTEN:7000,fork TCP:cache:9121", ["jail", "back"], "reach+"),
        ("TCP-LISTEN:7000,fork TCP:cache:6379", ["jail"], None),
        ("TCP-LISTEN:7000,fork TCP:cache:6379", ["back"], None),
        ("TCP-LISTEN:7000,fork TCP:sandbox:80", ["jail", "back"], None),
    ],
)
def test_a_relay_passes_on_to_its_one_address(repo, command, networks, expected):
    services = {
        "sandbox": {"networks": ["jail"]},
        "bridge": {"image": "alpine/socat", "command": command, "networks": networks},
        "cache": {"image": "redis", "networks": ["back"]},
    }
    repo({"compose.yaml": project(services, networks={"jail": INTERNAL, "back": {}})})
    found = gains()
    assert found.get("cache") == expected
    assert "internet" not in found
    assert found.get("bridge") == ("reach" if "jail" in networks else None)
