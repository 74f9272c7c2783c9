import random

import pytest

import analyzer
from analyzer.engine.findings import group
from analyzer.engine.matches import Matcher
from analyzer.engine.search import Searcher
from analyzer.loader.request import Request
from analyzer.pipeline import analyse
from tests.support.scans import DB, INTERNAL, findings, leaks, project

SEALED = {"default": INTERNAL}


def test_a_flat_network_is_one_finding_that_lists_its_worst_targets(repo):
    stores = {f"db{index}": {"image": "postgres"} for index in range(60)}
    repo({"compose.yaml": project({"sandbox": {}, **stores, "queue": {"image": "redis"}}, networks=SEALED)})
    (finding,) = leaks(analyzer.scan())
    assert (str(finding.severity), finding.paths[0].target.name) == ("critical", "queue")
    assert (len(finding.paths), finding.omitted, [fix.closes for fix in finding.fixes]) == (50, 11, [61])


def test_each_cause_is_a_finding_though_they_lead_to_one_target(repo):
    sandbox = {"privileged": True, "use_api_socket": True, "network_mode": "none"}
    repo({"compose.yaml": project({"sandbox": sandbox})})
    assert sorted(each.cause.key for each in leaks(analyzer.scan())) == ["privileged", "use_api_socket"]


def test_every_line_of_a_cause_gets_a_fix(repo):
    holder = {"environment": ["A_TOKEN", "B_TOKEN"]}
    repo(
        {
            "compose.yaml": project(
                {"sandbox": {**holder, "network_mode": "none"}, "app": {"environment": ["A_TOKEN", "B_TOKEN"]}}
            )
        }
    )
    (finding,) = leaks(analyzer.scan())
    assert [fix.span.line for fix in finding.fixes] == [5, 6]


def test_a_possible_path_is_one_level_lower(repo):
    repo({"compose.yaml": project({"sandbox": {"privileged": "${X}", "network_mode": "none"}})})
    assert findings() == {("host-escape", "high", "host")}


def test_reach_to_the_caller_is_low_unless_it_is_declared_production(repo):
    app = {"environment": {"SANDBOX_URL": "http://sandbox", "API_TOKEN": None}}
    repo({"compose.yaml": project({"sandbox": {}, "app": app}, networks=SEALED)})
    assert findings() == {("network-neighbour", "low", "app")}
    assert findings(production="app") == {("network-path", "high", "app")}


def test_a_finding_names_the_profiles_that_it_needs(repo):
    services = {"sandbox": {"profiles": ["code"]}, "db": {**DB, "profiles": ["a", "b"]}}
    repo({"compose.yaml": project(services, networks=SEALED)})
    assert leaks(analyzer.scan())[0].message.endswith("with profile `code` and profile `a` or `b`")


def test_a_leak_in_several_alternatives_is_one_finding_with_a_fix_in_each(repo):
    text = project({"sandbox": {"privileged": True, "network_mode": "none"}})
    repo({"compose.yaml": text, "compose.gpu.yaml": text})
    (finding,) = leaks(analyzer.scan())
    assert [fix.span.file for fix in finding.fixes] == ["compose.yaml", "compose.gpu.yaml"]


def test_a_fingerprint_survives_moved_lines_a_renamed_file_and_a_new_target(repo):
    root = repo({"compose.yaml": project({"sandbox": {}, "db": DB})})
    before = {each.fingerprint for each in leaks(analyzer.scan())}
    (root / "compose.yaml").unlink()
    repo({"docker-compose.yml": "# moved\n" + project({"cache": {"image": "redis"}, "db": DB, "sandbox": {}})})
    assert len(before) == 3
    assert {each.fingerprint for each in leaks(analyzer.scan())} == before


@pytest.mark.parametrize("seed", range(25))
def test_sharing_the_search_beyond_hubs_changes_no_finding(repo, seed):
    dice = random.Random(seed)

    def service(image):
        calls = {"SANDBOX_URL": f"http://sandbox{dice.randrange(4)}"} if dice.random() < 0.3 else {}
        return {
            "image": image,
            "networks": dice.sample("abc", dice.randint(1, 2)),
            "environment": {"POSTGRES_PASSWORD": f"password-{dice.randrange(3)}", **calls},
            "volumes": [f"./{dice.choice(['x', 'x/y', 'z'])}:/data{dice.choice(['', ':ro'])}"],
            "ports": ["5432"] * (dice.random() < 0.3),
            "privileged": dice.random() < 0.2,
        }

    services = {f"sandbox{index}": service("alpine") for index in range(4)}
    services |= {f"s{index}": service(dice.choice(["alpine", "redis", "postgres"])) for index in range(10)}
    repo({"compose.yaml": project(services, networks={"a": None, "b": INTERNAL, "c": INTERNAL})})
    analysis = analyse(Request(["."]))

    def summary(large_hub):
        matcher = Matcher(Searcher(analysis.graph, large_hub=large_hub), analysis.rules)
        found = group(matcher, matcher.exposures(analysis.sandboxes))
        return [
            (
                each.fingerprint,
                each.severity,
                {(path.target, path.access, path.certain) for path in each.paths},
                each.omitted,
                {(fix.span, fix.closes) for fix in each.fixes},
            )
            for each in found
        ]

    assert summary(2) == summary(1000)
