import csv
import io
import json
import re
import sys
import time

import jsonschema
import networkx
import pytest
import yaml

import analyzer
from analyzer.cli import progress
from tests.support.projects import LEAKY, SEALED
from tests.support.scans import DB, FIXTURES, findings, project

DOCS = FIXTURES.parent / "docs"
SCHEMA = json.loads((DOCS / "sandpath.schema.json").read_text())
HOSTILE = 'x"]; <b>&\x07'


def yaml_blocks(page):
    return re.findall(r"```yaml\n(.*?)```", (DOCS / page).read_text(), re.S)


def custom_rule():
    """The manual's example, without the comment that names its file."""
    (block,) = [each for each in yaml_blocks("configuration.md") if "id: mail-relay" in each]
    return block.partition("\n")[2]


@pytest.mark.parametrize(
    ("text", "state", "why", "line"),
    [
        (SEALED, "contained", "network `cell` is internal", 11),
        (LEAKY, "open", "can connect to production service `db`", 4),
        (SEALED.replace("cell: {internal: true}", "cell: {internal: $X}"), "unknown", "may connect", 4),
    ],
)
def test_an_aspect_has_a_state_and_the_line_that_decides(repo, sandpath, text, state, why, line):
    repo({"compose.yaml": text})
    (account,) = json.loads(sandpath("explain", "sandbox", "--format=json"))["explanations"]
    network = account["aspects"]["network"]
    assert (len(account["aspects"]), network["state"], network["reasons"][0]["line"]) == (9, state, line)
    assert why in network["reasons"][0]["why"]
    for format in ("text", "markdown"):
        assert why in sandpath("explain", "sandbox", f"--format={format}")


def test_an_unread_file_leaves_nothing_contained(repo, sandpath):
    repo({"compose.yaml": SEALED, "other/compose.yaml": "services: ["})
    (account,) = json.loads(sandpath("explain", "sandbox", "--format=json", status=3))["explanations"]
    assert account["aspects"]["secrets"]["state"] == "unknown"


def states(sandpath, selector="sandbox"):
    (account,) = json.loads(sandpath("explain", selector, "--format=json"))["explanations"]
    return {aspect: each["state"] for aspect, each in account["aspects"].items()}


def test_with_no_production_nothing_is_known_to_be_kept_from_it(repo, sandpath):
    repo({"compose.yaml": project({"sandbox": {"network_mode": "none"}})})
    assert states(sandpath)["secrets"] == "unknown"


def test_a_blind_spot_anywhere_in_the_scan_may_hide_a_path(repo, sandpath):
    repo({"compose.yaml": SEALED, "main.tf": 'module "m" { source = "acme/unseen/aws" }'})
    assert "contained" not in states(sandpath).values()
    assert "has no known path" in sandpath("explain", "sandbox", "--to=db")


def test_nothing_contains_what_can_take_over_its_host(repo, sandpath):
    repo({"compose.yaml": project({"sandbox": {"network_mode": "none", "privileged": True}, "db": DB})})
    assert "contained" not in states(sandpath).values()
    assert "can take over the Docker host and `db`" in sandpath("explain", "sandbox")


def test_explain_gives_the_edits_that_a_scan_gives(repo):
    repo({"compose.yaml": project({"sandbox": {"network_mode": "none", "privileged": True}, "db": DB})})
    assert analyzer.explain("sandbox").accounts[0].plan.fixes == analyzer.scan().plans[0].fixes


@pytest.mark.parametrize("aspect", ["limits", "logging", "reset"])
@pytest.mark.parametrize(("twin", "state"), [("leaky", "open"), ("sealed", "contained")])
def test_posture_is_explained(monkeypatch, sandpath, aspect, twin, state):
    monkeypatch.chdir(FIXTURES / f"posture-{aspect}" / twin)
    assert states(sandpath)[aspect] == state


def test_a_log_driver_that_is_not_known_may_be_none(repo, sandpath):
    repo({"compose.yaml": project({"sandbox": {"logging": {"driver": "${DRIVER}"}}, "db": DB})})
    assert states(sandpath)["logging"] == "unknown"


def test_the_blast_radius_has_a_stronger_path_that_is_only_possible(repo):
    cache = {"image": "redis:7", "command": "redis-server /etc/redis.conf"}
    repo({"compose.yaml": project({"sandbox": {}, "cache": cache})})
    radius = analyzer.explain("sandbox").accounts[0].radius
    found = [(str(path.access), path.certain) for path in radius if path.target.name == "cache"]
    assert found == [("write", False), ("reach", True)]


def test_a_rule_that_is_turned_off_contains_nothing(repo, sandpath):
    repo({"compose.yaml": LEAKY, "sandpath.yaml": "version: 1\nrules: {network-path: {enabled: false}}\n"})
    assert states(sandpath)["network"] == "open"


def test_only_what_runs_code_is_explained(repo, sandpath):
    repo({"main.tf": 'resource "aws_s3_bucket" "b" { bucket = "files" }'})
    assert "runs no code" in sandpath("explain", "files", status=2)
    assert "selector `fils` matches nothing. Did you mean" in sandpath("explain", "fils", status=2)


def test_to_shows_the_path_or_what_blocks_it(repo, sandpath):
    repo({"compose.yaml": LEAKY})
    assert "joins network `data`" in sandpath("explain", "sandbox", "--to=db")
    repo({"compose.yaml": SEALED})
    assert "no route: service `db` is on network `data`" in sandpath("explain", "sandbox", "--to=db")


def test_the_library_gives_a_networkx_graph_of_the_paths_or_of_everything(repo):
    repo({"compose.yaml": LEAKY.replace("networks:\n  cell", "  far: {image: x, networks: [cell]}\nnetworks:\n  cell")})
    paths, whole = analyzer.graph(), analyzer.graph(whole=True)
    ends = [f"compose:./service/{name}" for name in ("sandbox", "db", "far")]
    assert [paths.nodes[id]["name"] for id in networkx.shortest_path(paths, *ends[:2])] == ["sandbox", "data", "db"]
    assert "posture" not in {mechanism for *_, mechanism in paths.edges(data="mechanism")}
    assert (ends[2] in paths, ends[2] in whole) == (False, True)


def test_every_graph_format_keeps_a_hostile_name_as_text(repo, sandpath):
    repo({"compose.yaml": project({"sandbox": {"volumes": [f"./{HOSTILE}:/w"]}})})
    exported = {
        format: sandpath("graph", "--all", f"--format={format}") for format in ("dot", "mermaid", "graphml", "json")
    }
    names = [data["name"] for _, data in networkx.parse_graphml(exported["graphml"]).nodes(data=True)]
    assert './x"]; <b>&\\x07' in names
    assert f"./{HOSTILE}" in [node["name"] for node in json.loads(exported["json"])["nodes"]]
    assert './x\\"]; <b>&amp;' in exported["dot"]
    assert "./x#34;#93;#59; #60;b#62;" in exported["mermaid"]


@pytest.mark.parametrize(("text", "expected"), [(LEAKY, "allowed"), (SEALED, "denied")])
def test_the_csv_has_allowed_and_denied_pairs(repo, sandpath, text, expected):
    repo({"compose.yaml": text})
    rows = {row["target"]: row["expected"] for row in csv.DictReader(io.StringIO(sandpath("reach", "--format=csv")))}
    assert rows == {"db": expected, "internet": "denied", "metadata": "denied"}


def test_a_credential_without_a_route_is_still_a_connection_to_deny(repo, sandpath):
    sandbox = {"network_mode": "none", "environment": dict(DB["environment"])}
    repo({"compose.yaml": project({"sandbox": sandbox, "db": DB})})
    rows = csv.DictReader(io.StringIO(sandpath("reach", "--format=csv", "--to=db")))
    assert [(row["via"], row["expected"]) for row in rows] == [("secret", "allowed"), ("network", "denied")]


def test_init_writes_a_file_that_changes_no_finding_and_never_overwrites(repo, sandpath):
    root = repo({"compose.yaml": LEAKY.replace("networks:\n  cell", "  job-runner: {image: x}\nnetworks:\n  cell")})
    before = findings()
    sandpath("init")
    text = (root / "sandpath.yaml").read_text()
    jsonschema.validate(yaml.safe_load(text), SCHEMA)
    assert yaml.safe_load(text)["zones"] == {"sandbox": ["sandbox"], "production": ["db"], "none": None}
    assert '# - "job-runner"' in text
    assert findings() == before
    assert "is there already" in sandpath("init", status=2)
    assert (root / "sandpath.yaml").read_text() == text


def test_init_without_a_sandbox_offers_no_empty_fingerprint(repo, sandpath):
    repo({"compose.yaml": "services: {web: {image: nginx}}"})
    output = sandpath("init")
    assert "no sandbox was found" in output
    assert "()" not in output


def test_what_one_file_declares_is_one_row_of_the_summary(repo, sandpath):
    zones = "version: 1\nzones:\n  production:\n    - a\n    - b\n"
    repo({"compose.yaml": project({"a": {}, "b": {}}), "sandpath.yaml": zones})
    assert "`a` and `b`: each is declared in sandpath.yaml\n" in sandpath("scan", status=3)


def test_the_schema_has_the_keys_that_the_reader_takes_and_fits_the_manuals_examples(repo):
    repo({"sandpath.yaml": "version: 1\nqqq: 1\n"})
    with pytest.raises(analyzer.UsageError, match=f"Use one of: {', '.join(sorted(SCHEMA['properties']))}\\."):
        analyzer.scan()
    for block in (*yaml_blocks("configuration.md"), *yaml_blocks("troubleshooting.md")):
        example = yaml.load(block, yaml.BaseLoader) if "expires" in block else yaml.safe_load(block)
        if (example.keys() - {"version"}) & SCHEMA["properties"].keys():
            jsonschema.validate({"version": 1} | example, SCHEMA)


def test_the_rule_reference_is_fresh(repo, sandpath):
    repo({})
    assert sandpath("rules", "--markdown") == (DOCS / "rule-reference.md").read_text(), (
        "run `sandpath rules --markdown`"
    )
    assert "Fix: " in sandpath("rules", "host-escape")
    assert "Did you mean `host-escape`" in sandpath("rules", "host-escap", status=2)


def test_the_manuals_custom_rule_works_as_it_says(repo, sandpath):
    names = ("sandpath.yaml", "security/mail-relay.yaml", "security/catalog/sandboxes.yaml")
    rows = "version: 1\nimages:\n  - {name: our code runner, images: [acme/evaluator]}\n"
    files = dict(zip(names, ("version: 1\ncustom: security\n", custom_rule(), rows), strict=True))
    repo({**files, "compose.yaml": project({"job": {"image": "acme/evaluator"}, "relay": {}})})
    assert ("mail-relay", "high", "relay") in findings()
    assert "mail-relay" in sandpath("rules")
    repo({names[1]: files[names[1]].replace("mechanism: network", "mechanism: !!python/name:os.system x")})
    assert f"{names[1]}:7: `mechanism` cannot be" in sandpath("scan", status=2)
    repo({**files, names[2]: "version: 1\nimages:\n  - {name: x, imgaes: []}\n"})
    assert f"{names[2]}:3: unknown key `imgaes`" in sandpath("scan", status=2)


@pytest.mark.parametrize(
    ("target", "status", "said"),
    [
        ("{has: data-stor}", 2, "own/a.yaml:6: there is no trait `data-stor`. Did you mean `data-store`"),
        ('{name: "relay-*"}', 2, "own/a.yaml:6: a `name` in a rule is exact"),
        ("{name: relay}", 0, "rule `mail-relay` names `relay`, which matches nothing"),
    ],
)
def test_a_custom_rule_that_cannot_match_says_so(repo, sandpath, target, status, said):
    rule = custom_rule().replace("{name: relay}", target)
    repo({"sandpath.yaml": "version: 1\ncustom: own\n", "own/a.yaml": rule, "compose.yaml": SEALED})
    assert said in sandpath("scan", "--all", status=status)


def test_a_custom_rule_may_test_every_trait_that_the_manual_lists(repo, sandpath):
    rows = [row for row in (DOCS / "reference.md").read_text().splitlines() if row.startswith("| `has`, `lacks` |")]
    traits = [each for row in rows for each in re.findall("`(.*?)`", row)[2:]]
    rule = custom_rule() + f"lacks: {traits}\n"
    repo({"sandpath.yaml": "version: 1\ncustom: own\n", "own/a.yaml": rule})
    assert traits
    assert "mail-relay" in sandpath("rules")


@pytest.mark.parametrize(("terminal", "expected"), [(True, True), (False, False)])
def test_progress_shows_only_on_a_terminal(monkeypatch, terminal, expected):
    stream = io.StringIO()
    stream.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr(progress, "PATIENCE_S", 0)
    with progress.shown(verbose=False):
        while terminal and not stream.getvalue():
            time.sleep(0.01)
    assert ("sandpath: " in stream.getvalue()) == expected


def test_verbose_names_the_stages(repo, sandpath):
    repo({"compose.yaml": SEALED})
    assert "reading the files" in sandpath("scan", "-v", "-o", "out.txt")


@pytest.mark.parametrize(("typed", "offered"), [("ex", "explain"), ("rules host-e", "host-escape")])
def test_the_shell_completes_commands_and_rules(monkeypatch, sandpath, typed, offered):
    monkeypatch.setenv("_SANDPATH_COMPLETE", "complete_bash")
    monkeypatch.setenv("COMP_WORDS", f"sandpath {typed}")
    monkeypatch.setenv("COMP_CWORD", str(len(typed.split())))
    assert sandpath().split() == [offered]
