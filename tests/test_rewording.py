"""No verdict depends on how a message is worded."""

import json
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import analyzer
from tests.support.history import History
from tests.support.scans import FIXTURES

WORDING = {"message", "why", "summary", "advice", "how", "zone_reason", "assumption", "matters", "novelty", "removed"}
WORDING |= {"says", "claim", "declaration"}  # of a candidate
WORDING |= {"deployment", "deployments", "base"}  # a cluster and the base of a change are described, not named
SANDBOX = "labels: {sandpath-zone: sandbox}"
ORDERS = "orders: {image: postgres, environment: {POSTGRES_PASSWORD: example-orders-4c1d}, networks: [backend]}"
NETWORKS = "networks: {jail: {internal: true}, backend: {}}"
PRIVILEGED = f"services: {{box: {{image: alpine, privileged: true, {SANDBOX}}}, {ORDERS}}}\n{NETWORKS}"
POLICY = """
    version: 1
    exceptions:
      - {rule: host-escape, source: box, targets: [a, b, c, d, e], reason: for now, expires: 2020-01-31}
      - {rule: host-escape, source: box, targets: [other], reason: for now, expires: 2999-01-31}
    intended: [{source: box, target: other, access: read, reason: its inputs}]
    boundaries: [{from: box, never: host}]
    """
ROLE = """
    resource "aws_iam_role" "box" {
      tags               = { sandpath-zone = "sandbox" }
      assume_role_policy = "{}"
    }
    resource "aws_s3_bucket" "orders" {
      bucket = "orders"
      tags   = { sandpath-zone = "production" }
    }
    """
POD = """
    resource "kubernetes_pod" "NAME" {
      metadata {
        name   = "NAME"
        labels = { sandpath-zone = "ZONE" }
      }
      spec {
        container {
          name  = "main"
          image = "alpine"
        }
      }
    }
    """

# name: (words that the report has if the input gets to the place that it is for, files, the files of a change)
INPUTS = {
    "a gateway that asks for a token": (
        '"open-egress"',
        {
            "compose.yaml": f"""
                services:
                  box: {{image: alpine, {SANDBOX}, networks: [jail, default]}}
                  gateway:
                    image: docker/mcp-gateway
                    labels: {{sandpath-zone: none}}
                    command: [--servers=postgres]
                    environment:
                      MCP_GATEWAY_AUTH_TOKEN: example-token-71ce
                      POSTGRES_URL: postgres://app:example-orders-4c1d@orders/shop
                    networks: [jail, backend]
                  {ORDERS}
                {NETWORKS}
                """
        },
    ),
    "a dump that seeds a store": (
        "is seeded with a dump of",
        {
            "compose.yaml": f"""
                services:
                  box: {{image: alpine, {SANDBOX}, networks: [jail]}}
                  copy: {{image: postgres, volumes: ["dumps:/docker-entrypoint-initdb.d"], networks: [jail]}}
                  backup: {{image: postgres, command: pg_dump -h orders, volumes: ["dumps:/d"], networks: [backend]}}
                  {ORDERS}
                {NETWORKS}
                volumes: {{dumps: {{}}}}
                """
        },
    ),
    "a bucket that is filled from another": (
        "is filled by",
        {
            "main.tf": ROLE
            + """
            resource "aws_s3_bucket" "copy" { bucket = "copy" }
            resource "aws_instance" "job" { user_data = "aws s3 sync s3://orders/ s3://copy/" }
            resource "aws_iam_role_policy" "box" {
              role   = aws_iam_role.box.id
              policy = jsonencode({
                Statement = [{ Effect = "Allow", Action = "s3:GetObject", Resource = "arn:aws:s3:::copy/*" }]
              })
            }
            """
        },
    ),
    "a public ACL that only a block of policies opposes": (
        "the ACL of `aws_s3_bucket_acl.open`",
        {
            "main.tf": ROLE
            + """
            resource "aws_instance" "box" {
              tags                        = { sandpath-zone = "sandbox" }
              associate_public_ip_address = true
            }
            resource "aws_s3_bucket_acl" "open" {
              bucket = aws_s3_bucket.orders.id
              acl    = "public-read-write"
            }
            resource "aws_s3_bucket_public_access_block" "some" {
              bucket                  = aws_s3_bucket.orders.id
              restrict_public_buckets = true
            }
            """
        },
    ),
    "any number of elements": (
        "is not empty",
        {
            "main.tf": ROLE
            + """
            variable "names" { type = list(string) }
            resource "aws_iam_role_policy" "box" {
              for_each = toset(var.names)
              role     = aws_iam_role.box.id
              policy   = jsonencode({ Statement = [{ Effect = "Allow", Action = "s3:GetObject", Resource = "*" }] })
            }
            resource "aws_iam_role_policy" "many" {
              count  = length([for name in var.names : name]) > 1 ? 1 : 0
              role   = aws_iam_role.box.id
              policy = jsonencode({ Statement = [{ Effect = "Allow", Action = "s3:PutObject", Resource = "*" }] })
            }
            """
        },
    ),
    "a network policy that may not exist": (
        "the cluster is scanned with and without it",
        {
            "main.tf": POD.replace("NAME", "box").replace("ZONE", "sandbox")
            + POD.replace("NAME", "orders").replace("ZONE", "production")
            + """
            variable "sealed" { type = bool }
            resource "kubernetes_network_policy" "wall" {
              count = var.sealed ? 1 : 0
              metadata { name = "wall" }
              spec {
                pod_selector {}
                policy_types = ["Ingress", "Egress"]
              }
            }
            """
        },
    ),
    "a broken document among others": (
        '"host-escape"',
        {
            "pods.yaml": f"""
                apiVersion: v1
                kind: Pod
                metadata: {{name: box, {SANDBOX}}}
                spec: {{containers: [{{name: main, image: alpine, securityContext: {{privileged: true}}}}]}}
                ---
                apiVersion: v1
                kind: Pod
                metadata: {{name: [
                """
        },
    ),
    "an accepted blind spot": (
        '"accepted": true',
        {
            "app.yaml": """
                apiVersion: argoproj.io/v1alpha1
                kind: Application
                metadata: {name: interpreter}
                spec:
                  source: {repoURL: "https://charts.example.com", chart: interpreter, targetRevision: 1.0.0}
                  destination: {namespace: tools}
                """,
            "sandpath.yaml": """
                version: 1
                allow_no_sandbox: true
                blind_spots: [{code: unread-chart, file: app.yaml, name: interpreter in tools, reason: read elsewhere}]
                """,
        },
    ),
    "findings about the policy": ('"expired-exception"', {"compose.yaml": PRIVILEGED, "sandpath.yaml": POLICY}),
    "a change that weakens the policy": (
        "drops the boundary test",
        {"compose.yaml": PRIVILEGED, "sandpath.yaml": "version: 1\nboundaries: [{from: box, only: [orders]}]"},
        {"sandpath.yaml": POLICY + "exclude: [old/]\n    zones: {none: [orders]}"},
    ),
    "a change that renames a sandbox out of sight": (
        "is no longer recognised as a sandbox",
        {"compose.yaml": "services: {sandbox: {image: alpine, privileged: true}}"},
        {"compose.yaml": "services: {web: {image: busybox, privileged: true}}"},
    ),
}
SCAN = ["scan", "--format=json"]
FOLDERS = sorted(
    str(folder.relative_to(FIXTURES)) for folder in FIXTURES.glob("*/*") if folder.name in ("leaky", "sealed")
)


def command(folder, files, change=None):
    def write(files):
        for name, text in files.items():
            (folder / name).write_text(textwrap.dedent(text))
        return folder

    write(files)
    if change is None:
        return [str(folder), SCAN]
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        for name in ("GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE"):
            patch.delenv(name, raising=False)
        History(write).propose(files, change)
    return [str(folder), [*SCAN, "--diff-base=main"]]


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    """{name: ((status, report) as it is worded, (status, report) when it is reworded)}"""
    commands = {name: command(tmp_path_factory.mktemp("input"), *files) for name, (_, *files) in INPUTS.items()}
    commands |= {name: [str(FIXTURES / name), SCAN] for name in FOLDERS}
    script, top = Path(__file__).parent / "support" / "rewording.py", Path(analyzer.__file__).parents[1]
    runs = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(top))
        for wording in ("plain", "reworded"):
            text = json.dumps(list(commands.values()))
            done = subprocess.run([sys.executable, "-P", script, wording], input=text, capture_output=True, text=True)
            assert done.returncode == 0, done.stderr
            runs.append(json.loads(done.stdout))
    return dict(zip(commands, zip(*runs, strict=True), strict=True))


def without_wording(value):
    """Of each sentence, only whether it is there."""
    if isinstance(value, dict):
        return {key: bool(inner) if key in WORDING else without_wording(inner) for key, inner in value.items()}
    return [without_wording(inner) for inner in value] if isinstance(value, list) else value


def verdict(report):
    """Rules, severities, fingerprints, targets, certainty and the rest. Diagnostics of one line are in any order."""
    found = without_wording(json.loads(report))
    return found | {"diagnostics": sorted(map(json.dumps, found["diagnostics"]))}


@pytest.mark.parametrize("name", [*INPUTS, *FOLDERS])
def test_rewording_every_sentence_changes_no_verdict(outcomes, name):
    (status, report), (reworded_status, reworded_report) = outcomes[name]
    assert reworded_report != report
    assert reworded_status == status
    assert verdict(reworded_report) == verdict(report)


@pytest.mark.parametrize("name", INPUTS)
def test_an_input_gets_to_the_place_that_it_is_for(outcomes, name):
    (_, report), _ = outcomes[name]
    assert INPUTS[name][0] in report


@pytest.mark.parametrize(
    ("name", "stored"),
    [
        ("findings about the policy", "1d9ddbc4 5b6041c7 c5e907d3 60e23e87"),
        ("a change that weakens the policy", "554dddf3 9da3f90a 9e7fd160 262007c4 add8f7e7 27c14cdd c2a934a0"),
    ],
)
def test_findings_about_the_policy_keep_the_fingerprints_that_users_have_stored(outcomes, name, stored):
    (_, report), _ = outcomes[name]
    assert set(stored.split()) <= {finding["fingerprint"][:8] for finding in json.loads(report)["findings"]}
