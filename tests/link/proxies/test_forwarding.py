import pytest

import analyzer
from tests.support.scans import DB, INTERNAL, findings, gains, leaks, project

ACLS = """http_port 3128
acl private dst 10.0.0.0/8 172.16.0.0/12 \\
    192.168.0.0/16 169.254.0.0/16  # and the metadata service
acl web port 80 443
acl packages dstdomain .packages.example.com
acl listed dstdomain "/etc/squid/hosts.txt"
"""
EVERYTHING = {"api": "reach+", "db": "reach+", "internet": "reach+", "metadata": "reach?+"}


def stack(repo, conf="", image="ubuntu/squid", mount="./squid:/etc/squid", sandbox=None):
    services = {
        "sandbox": {"networks": ["jail"], **(sandbox or {})},
        "proxy": {"image": image, "networks": ["jail", "back"], "volumes": [mount]},
        "api": {"networks": ["back"], "labels": {"sandpath-zone": "production"}},
        "db": {**DB, "networks": ["back"]},
    }
    compose = project(services, networks={"jail": INTERNAL, "back": {}})
    repo({"compose.yaml": compose, "squid/squid.conf": conf.encode(), "squid/hosts.txt": "api\n"})


def beyond():
    return {name: access for name, access in gains("network").items() if name != "proxy"}


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        (["allow all"], EVERYTHING),
        (["deny all", "allow all"], {}),
        ([], {}),
        (["deny private"], {"internet": "reach+"}),
        (["deny !web", "allow all"], {"api": "reach+", "internet": "reach+", "metadata": "reach?+"}),
        (["allow packages", "deny all"], {"internet": "reach+"}),
        (["deny !packages", "allow all"], {"internet": "reach+"}),
        (["deny listed", "allow all"], EVERYTHING),
        (["allow listed"], {"api": "reach+", "internet": "reach+"}),
        (["allow localhost", "deny all"], {}),
        (["allow undefined"], dict.fromkeys(EVERYTHING, "reach?+")),
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_squid_passes_on_what_its_first_matching_rule_allows(repo, rules, expected, newline):
    conf = ACLS + "".join(f"http_access {rule}\n" for rule in rules) + "# http_access allow all"
    stack(repo, conf.replace("\n", newline))
    assert beyond() == expected


@pytest.mark.parametrize(("rule", "rules"), [("allow packages", set()), ("deny private", {"open-egress"})])
def test_an_allow_list_is_not_open_egress(repo, rule, rules):
    stack(repo, f"{ACLS}http_access {rule}\n", mount="./squid/squid.conf:/etc/squid/squid.conf")
    assert {rule for rule, _, _ in findings()} == rules


@pytest.mark.parametrize(
    ("conf", "api"),
    [
        ("acl near dst 172.16.0.0/12\nhttp_access allow near", "reach+"),
        ("acl near dst 172.16.0.0/12\nhttp_access deny near", "reach?+"),
        ("acl far dst 203.0.113.0/24\nhttp_access allow far", None),
        ("acl hosts dstdom_regex (a+)+\\.example\\.org$\nhttp_access allow hosts", None),
        ("include /etc/other/*.cfg\nhttp_access deny all", "reach?+"),
        ("http_port 8194 accel vhost\nhttp_access allow all", None),
    ],
)
def test_what_the_files_do_not_settle_is_possible(repo, conf, api):
    stack(repo, conf)
    assert beyond().get("api") == api


@pytest.mark.parametrize(
    ("image", "variables", "api"),
    [("vimagick/tinyproxy", {}, "reach?+"), ("nginx", {"HTTP_PROXY": "proxy:8080"}, "reach?+"), ("nginx", {}, None)],
)
def test_any_other_forward_proxy_is_possible_and_a_reverse_proxy_is_no_way_out(repo, image, variables, api):
    stack(repo, image=image, sandbox={"environment": variables})
    assert beyond().get("api") == api


def test_a_direct_route_is_not_blamed_on_the_proxy_too(repo):
    sandbox = {"networks": ["back"], "environment": {"https_proxy": "http://proxy:3128"}}
    stack(repo, "http_access allow all", sandbox=sandbox)
    causes = {finding.cause.key for finding in leaks(analyzer.scan())}
    assert causes == {"network:back", "proxy-variable"}


@pytest.mark.parametrize("mount", ["./squid:/etc/squid", "./squid/squid.conf:/etc/squid/squid.conf"])
def test_a_path_shows_the_rule_that_allows_it(repo, mount):
    stack(repo, "http_port 3128\nhttp_access allow all\n", mount=mount)
    [path] = analyzer.reach(targets=["api"]).paths
    assert str(path.steps[-1].span) == "squid/squid.conf:2"
