"""Which of a proxy's files are its rules, and which addresses those rules see."""

import pytest

import analyzer
from tests.support.scans import INTERNAL, findings, gains, project

OPEN, SHUT = "http_port 3128\nhttp_access allow all\n", "http_port 3128\nhttp_access deny all\n"
FOLDER = ["./squid:/etc/squid"]


def subnet(*blocks):
    return {"ipam": {"config": [{"subnet": block} for block in blocks]}}


def stack(repo, files, volumes=FOLDER, back=None, api=None, proxy=None, **sections):
    services = {
        "sandbox": {"networks": ["jail"]},
        "proxy": {"image": "ubuntu/squid", "networks": ["jail", "back"], "volumes": volumes, **(proxy or {})},
        "api": {"networks": {"back": api}, "labels": {"sandpath-zone": "production"}},
    }
    networks = {"jail": INTERNAL | subnet("172.30.0.0/24"), "back": back or {}}
    written = {f"squid/{name}": text for name, text in files.items()}
    repo({"compose.yaml": project(services, networks=networks, **sections), **written})
    return gains("network").get("api")


@pytest.mark.parametrize(
    ("acl", "verb", "back", "address", "api"),
    [
        ("dst 10.9.0.0/16", "allow", subnet("10.9.1.0/24"), None, "reach+"),
        ("dst 10.9.0.0/16", "allow", subnet("${BACK:-10.9.1.0/24}"), None, "reach+"),
        ("dst 10.9.0.0/16", "allow", subnet("${BACK}"), None, "reach?+"),
        ("dst 172.16.0.0/12", "allow", subnet("10.9.1.0/24"), None, None),
        ("dst 10.9.1.0/24", "deny", subnet("10.9.1.0/24"), None, None),
        ("dst 10.9.1.0/25", "deny", subnet("10.9.1.0/24"), None, "reach?+"),
        ("dst 10.0.0.0/8 172.16.0.0/12 192.168.0.0/16", "deny", subnet("100.64.0.0/24"), None, "reach+"),
        ("dst 10.9.1.0/24", "deny", subnet("10.9.1.0/24", "fd00:9::/64"), None, "reach+"),
        ("dst 10.9.1.0/24 fc00::/7", "deny", subnet("10.9.1.0/24", "fd00:9::/64"), None, None),
        ("dst 10.9.1.7", "allow", subnet("10.9.1.0/24"), "10.9.1.7", "reach+"),
        ("dst 10.9.1.8/32", "allow", subnet("10.9.1.0/24"), "10.9.1.7", None),
        ("dstdomain 10.9.1.7", "allow", subnet("10.9.1.0/24"), "10.9.1.7", "reach+"),
        ("dst 172.30.0.0/24", "allow", None, None, None),
        ("dst api", "deny", None, None, None),
        ("src 172.30.0.0/24", "allow", None, None, "reach+"),
        ("src 172.30.0.0/24", "deny", None, None, None),
        ("src 10.0.0.0/8", "allow", None, None, None),
    ],
)
def test_rules_see_the_subnets_and_addresses_that_compose_sets(repo, acl, verb, back, address, api):
    conf = f"http_port 3128\nacl some {acl}\nhttp_access {verb} some\n"
    assert stack(repo, {"squid.conf": conf}, back=back, api=address and {"ipv4_address": address}) == api


@pytest.mark.parametrize(
    ("volumes", "command", "api"),
    [
        (FOLDER, None, "reach+"),
        (FOLDER, "-f /etc/squid/squid-strict.conf -NYC", None),
        (["./squid/squid-strict.conf:/etc/squid/squid.conf", "./squid/squid.conf:/etc/squid/old.conf"], None, None),
        (FOLDER, "-f /elsewhere/own.conf", "reach?+"),
    ],
)
def test_of_several_configurations_it_is_the_one_that_squid_starts_with(repo, volumes, command, api):
    files = {"squid-strict.conf": SHUT, "squid.conf": OPEN}
    assert stack(repo, files, volumes, proxy=command and {"command": command}) == api


@pytest.mark.parametrize(("last", "api"), [("allow", "reach+"), ("deny", None)])
def test_a_configuration_may_leave_all_its_rules_to_a_folder(repo, last, api):
    files = {
        "squid.conf": "http_port 3128\ninclude /etc/squid/conf.d/*\n",
        "conf.d/10-hosts.conf": "acl hosts dstdomain .packages.example.com\nhttp_access allow hosts\n",
        "conf.d/20-rest": f"http_access {last} all\n",
        "00-old.conf": "http_access deny all\nhttp_access allow all\n",
    }
    assert stack(repo, files) == api


@pytest.mark.parametrize(("rest", "api"), [("", "reach?+"), ("http_access deny all\n", None)])
def test_after_a_lone_snippet_the_images_own_rules_go_on(repo, rest, api):
    snippet = f"acl hosts dstdomain .packages.example.com\nhttp_access allow hosts\n{rest}"
    assert stack(repo, {"hosts.conf": snippet}, ["./squid/hosts.conf:/etc/squid/conf.d/hosts.conf"]) == api


@pytest.mark.parametrize(("listed", "api"), [(".packages.example.com", None), ("api", "reach+")])
@pytest.mark.parametrize(
    ("name", "volumes"),
    [
        ("allowlist", FOLDER),
        ("hosts.txt", ["./squid/squid.conf:/etc/squid/squid.conf", "./squid/hosts.txt:/etc/squid/allowlist"]),
    ],
)
def test_a_list_is_found_under_the_name_that_squid_knows(repo, name, volumes, listed, api):
    conf = 'http_port 3128\nacl hosts dstdomain "/etc/squid/allowlist"\nhttp_access allow hosts\n'
    assert stack(repo, {"squid.conf": conf, name: f"# hosts\n{listed}\n"}, volumes) == api


@pytest.mark.parametrize(
    ("rules", "api"),
    [
        ("acl both any-of near hosts\nhttp_access allow both", "reach+"),
        ("acl both all-of near hosts\nhttp_access allow both", None),
        ("acl both all-of near !hosts\nhttp_access allow both", "reach+"),
        ("acl both any-of both\nhttp_access allow both", "reach?+"),
        ("acl any url_regex ^https?://\nhttp_access allow any", "reach+"),
        ("acl any url_regex ^https?://\nhttp_access deny any", "reach+"),
        ("acl any dstdom_regex -i ^.*$\nhttp_access allow any", "reach+"),
        ("acl one url_regex ^https?://pypi\\.org/\nhttp_access allow one", None),
    ],
)
def test_groups_of_acls_and_patterns_that_fit_everything(repo, rules, api):
    conf = f"http_port 3128\nacl near dst 172.16.0.0/12\nacl hosts dstdomain .packages.example.com\n{rules}\n"
    assert stack(repo, {"squid.conf": conf}) == api


@pytest.mark.parametrize(("bump", "level"), [("", "medium"), ("ssl_bump terminate all", "low")])
def test_a_tunnel_that_squid_may_cut_is_only_possible(repo, bump, level):
    conf = f"http_port 3128\nacl near dst 10.0.0.0/8 169.254.0.0/16\nhttp_access allow CONNECT !near\n{bump}\n"
    stack(repo, {"squid.conf": conf}, back=subnet("10.9.1.0/24"))
    assert {found for rule, found, _ in findings() if rule == "open-egress"} == {level}


def test_a_squid_that_is_built_here_is_known_by_its_name(repo):
    services = {
        "sandbox": {"networks": ["jail"]},
        "squid": {"image": "example/egress", "networks": ["jail", "back"]},
        "api": {"networks": ["back"]},
    }
    repo({"compose.yaml": project(services, networks={"jail": INTERNAL, "back": {}})})
    assert gains("network")["api"] == "reach?+"


def test_a_rule_inside_another_file_is_shown_on_its_own_line(repo):
    root = repo(
        {
            "compose.yaml": """
            services:
              sandbox: {image: alpine, networks: [jail]}
              proxy:
                image: ubuntu/squid
                networks: [jail, default]
                configs: [{source: rules, target: /etc/squid/squid.conf}]
              api: {image: alpine}
            networks: {jail: {internal: true}}
            configs:
              rules:
                content: |
                  http_port 3128

                  http_access allow all
            """
        }
    )
    [path] = analyzer.reach(targets=["api"]).paths
    assert (root / "compose.yaml").read_text().splitlines()[path.steps[-1].span.line - 1].endswith("allow all")


MACHINES = """
resource "aws_vpc" "main" { cidr_block = "10.0.0.0/16" }
resource "aws_subnet" "each" {
  for_each   = { sandbox = 1, proxy = 1, api = 2 }
  vpc_id     = aws_vpc.main.id
  cidr_block = "10.0.${each.value}.0/24"
}
resource "aws_security_group" "each" {
  for_each = { sandbox = "10.0.1.0/24", proxy = "0.0.0.0/0", api = "0.0.0.0/0" }
  vpc_id   = aws_vpc.main.id
  ingress  = [{ from_port = 0, to_port = 0, protocol = "-1", cidr_blocks = ["10.0.0.0/16"] }]
  egress   = [{ from_port = 0, to_port = 0, protocol = "-1", cidr_blocks = [each.value] }]
}
resource "aws_instance" "each" {
  for_each               = { sandbox = "", proxy = file("start.sh"), api = "" }
  subnet_id              = aws_subnet.each[each.key].id
  vpc_security_group_ids = [aws_security_group.each[each.key].id]
  user_data              = each.value
  tags                   = { sandpath-zone = each.key == "sandbox" ? "sandbox" : "none" }
}
"""


@pytest.mark.parametrize(("denied", "api"), [("10.0.3.0/24", "reach+"), ("10.0.0.0/16", None)])
def test_a_start_up_script_sets_up_squid_among_the_subnets_of_aws(repo, denied, api):
    rules = f"acl vpc src 10.0.0.0/16\nacl kept dst {denied}\nhttp_access allow vpc !kept"
    repo({"main.tf": MACHINES, "start.sh": f"cat > /etc/squid/squid.conf <<END\nhttp_port 3128\n{rules}\nEND\n"})
    assert gains("network", 'aws_instance.each["sandbox"]').get('aws_instance.each["api"]') == api
