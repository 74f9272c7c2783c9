import pytest

import analyzer
from analyzer import UsageError
from analyzer.config import rules
from tests.support.scans import DB, findings, project

LEAKY = project({"sandbox": {}, "db": DB})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("version: 1\nzone: {}\n", r"sandpath.yaml:2: unknown key `zone`.*Did you mean `zones`"),
        ("version: 1\nzones:\n  prod: [db]\n", r"sandpath.yaml:3: unknown key `prod`"),
        ("zones: {}\n", "`version` is missing"),
        ("", "`version` is missing"),
        ("version: 2\nnew: 1\n", "reads `version: 1` only"),
        ("- version\n", "must be a mapping"),
        ("version: 1\nzones: [\n", r"sandpath.yaml:\d: invalid YAML"),
        ("version: 1\nzones: {sandbox: [{a: b}]}\n", "must be a string"),
        ("version: 1\nzones: {sandbox: [sandbx]}\n", r"sandpath.yaml:2: selector `sandbx` matches nothing. Did you"),
        ("version: 1\nrules: {open-egres: {}}\n", "Did you mean `open-egress`"),
        ("version: 1\nrules: {open-egress: {severity: hihg}}\n", "Did you mean `high`"),
        ("version: 1\nrules: {open-egress: {enabled: nope}}\n", "must be true or false"),
        ("version: 1\ncatalog: {sandbox: {}}\n", "Did you mean `sandboxes`"),
        ("version: 1\ncatalog: {sandboxes: {images: [x]}}\n", "sandpath.yaml:2: a row of `images` must be a mapping"),
        ("version: 1\ncatalog: {sandboxes: {images: [{name: x}]}}\n", "needs `images`"),
        ("version: 1\ncatalog: {sandboxes: {images: [{name: x, images: [1]}]}}\n", "must be a string"),
        ("version: 1\ncatalog: {host: {runtimes: [{name: x,\n nams: []}]}}\n", ":3: unknown key `nams`.*`names`"),
        ("version: 1\ncatalog: {host: {runtimes: [{name: x, names: [], assumes: }]}}\n", "but is empty"),
        ("version: 1\ncatalog: {services: {stores: [{name: x, images: [],\n ports: [a]}]}}\n", ":3: .* a number"),
        ("version: 1\ncatalog: {kubernetes: {workloads: [{group: a, kind: B}]}}\n", ":2: .* `template` or `inline`"),
        ("version: 1\nblind_spots: [{code: unread-chart, reason: ''}]\n", "`reason` must not be empty"),
        ("version: 1\nblind_spots: [{code: unread-chart, reason: ' '}]\n", "`reason` must not be empty"),
        ("version: 1\ndeployments: [{name: x}]\n", "a deployment needs"),
        ("version: 1\ndeployments: [{compose: ../compose.yaml}]\n", "inside the repository"),
    ],
)
def test_a_wrong_configuration_is_refused_with_its_line(repo, text, message):
    repo({"compose.yaml": LEAKY, "sandpath.yaml": text})
    with pytest.raises(UsageError, match=message):
        analyzer.scan()


def test_rules_can_be_turned_off_or_regraded(repo):
    settings = "version: 1\nrules: {metadata-access: {enabled: false}, open-egress: {severity: high}}\n"
    repo({"compose.yaml": LEAKY, "sandpath.yaml": settings.encode("utf-16")})
    assert findings() == {("network-path", "high", "db"), ("open-egress", "high", "internet")}


def test_excludes_are_relative_to_the_file(repo):
    settings = "version: 1\nexclude: [/old/]\n"
    repo({"ops/sandpath.yaml": settings, "ops/old/compose.yaml": LEAKY, "ops/new/old/compose.yaml": LEAKY})
    assert analyzer.scan("ops").coverage.files == ("ops/new/old/compose.yaml",)
    assert len(analyzer.scan(config="ops/sandpath.yaml").coverage.files) == 1


def test_a_deployment_merges_the_files_that_it_lists(repo):
    repo(
        {
            "a.yaml": project({"sandbox": {"network_mode": "none"}}),
            "b.yaml": project({"sandbox": {"privileged": "${ROOT}"}}),
            "prod.env": "ROOT=true\n",
            "sandpath.yaml": "version: 1\ndeployments: [{name: p, compose: [a.yaml, b.yaml], env_files: prod.env}]\n",
        }
    )
    assert findings() == {("host-escape", "critical", "host")}


def test_a_scan_of_a_subfolder_tolerates_selectors_for_the_rest(repo):
    settings = "version: 1\nzones: {sandbox: [far]}\n"
    repo({"a/compose.yaml": LEAKY, "b/compose.yaml": project({"far": {}}), "sandpath.yaml": settings})
    assert [node.name for node in analyzer.scan("a").sandboxes] == ["sandbox"]


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ("message: x\n", "needs a `severity`"),
        ("message: '{target.id}'\nseverity: low\n", "a message may use only"),
        ("message: x\nseverity: low\nmechanism: netwrk\n", "r.yaml:8: .*Did you mean `network`"),
        ("message: x\ncases: [{access: read}]\n", "a case needs a `severity`"),
    ],
)
def test_a_wrong_rule_is_refused(rest, message):
    with pytest.raises(UsageError, match=message):
        rules.parse("version: 1\nid: r\ntitle: t\ndescription: d\nremediation: r\n" + rest, "r.yaml")


def test_the_catalog_takes_the_users_images_and_kinds(repo):
    repo(
        {
            "compose.yaml": project({"a": {"image": "acme/evaluator:2"}}),
            "cell.yaml": """
                apiVersion: example.com/v1
                kind: Cell
                metadata: {name: b}
                spec: {podTemplate: {spec: {containers: [{name: main, image: alpine}]}}}
            """,
            "sandpath.yaml": """
                version: 1
                catalog:
                  sandboxes: {images: [{name: our runner, images: [acme/evaluator]}]}
                  kubernetes:
                    workloads: [{group: example.com, kind: Cell, template: spec.podTemplate, sandbox: a cell}]
            """,
        }
    )
    assert {node.name for node in analyzer.scan().sandboxes} == {"a", "b"}
