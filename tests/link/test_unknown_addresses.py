"""A sandbox's own tool server or proxy, at an address that is not known."""

import json

import pytest

import analyzer
from tests.support.scans import DB, INTERNAL, project


def blind_spots(repo, sandbox, files=None, **others):
    services = {"sandbox": {"networks": ["jail"], **sandbox}, **others}
    repo({"compose.yaml": project(services, networks={"jail": INTERNAL, "back": {}}), **(files or {})})
    return [each.message for each in analyzer.reach(sources=["sandbox"]).diagnostics if each.code == "unknown-value"]


@pytest.mark.parametrize(
    ("name", "value", "blind"),
    [
        ("MCP_URL", "${X}", True),
        ("MCP_GATEWAY", "http://${X}:8811", True),
        ("BACKEND", "https://${X}/mcp", True),
        ("MCP_URL", "https://user:${X}@tools.example.com:${PORT}/${PATH}", False),
        ("MCP_API_KEY", "${X}", False),
        ("MODEL_URL", "${X}", False),
    ],
)
def test_a_tool_server_in_a_variable(repo, name, value, blind):
    found = blind_spots(repo, {"environment": {name: value}})
    assert [f"`{name}`" in each for each in found] == [True] * blind


@pytest.mark.parametrize(("url", "count"), [("${TOOLS}/mcp", 1), ("https://tools.example.com/${KEY}/mcp", 0)])
def test_a_tool_server_in_an_mcp_file(repo, url, count):
    files = {"work/.mcp.json": json.dumps({"mcpServers": {"tools": {"url": url}}})}
    assert len(blind_spots(repo, {"volumes": ["./work:/work"]}, files)) == count


@pytest.mark.parametrize(
    ("neighbour", "blind"),
    [
        ({"networks": ["jail", "back"]}, True),
        ({"networks": ["jail"]}, False),
        ({"networks": ["back"]}, False),
        ({"networks": ["jail", "back"], **DB}, False),
        ({"networks": ["jail", "back"], "image": "ubuntu/squid"}, False),  # it is followed as a proxy
    ],
)
def test_a_proxy_may_be_a_neighbour_with_more_routes(repo, neighbour, blind):
    found = blind_spots(repo, {"environment": {"HTTPS_PROXY": "${X}"}}, relay=neighbour)
    assert ["`relay`" in each for each in found] == [True] * blind
