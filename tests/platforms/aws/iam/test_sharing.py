"""Sharing the edges of a grant among principals changes no path."""

import random

import pytest

import analyzer
from analyzer.model import edge_sets
from tests.support.aws_iam import IAM, Raw, allow, block, bucket, deny, document, objects, role, trusting, write

ROLES = [f"r{number}" for number in range(8)]
IS_FIRST = {"ArnEquals": {"aws:PrincipalArn": f"{IAM}:role/r0"}}
OF_TEAM = {"StringEquals": {"aws:PrincipalTag/team": "a"}}
STATEMENTS = [
    allow("s3:*"),
    allow("s3:GetObject", objects("b*")),
    allow("s3:GetObject", Condition=OF_TEAM),
    allow("s3:GetObject", objects("b$${aws:PrincipalTag/team}")),
    deny("s3:*", objects("ba")),
    deny("s3:*", Condition={"IpAddress": {"aws:SourceIp": "10.0.0.0/8"}}),
    allow("sts:AssumeRole"),
    allow("lambda:UpdateFunctionCode"),
    allow(["sqs:*", "kms:Decrypt"]),
    allow("sqs:*"),
]
GUARDS = {
    "ba": None,
    "bb": allow("s3:GetObject", objects("bb"), Principal="*"),
    "bc": allow("s3:*", objects("bc"), Principal={"AWS": f"{IAM}:role/r1"}),
    "bd": deny("s3:*", objects("bd"), Principal="*", Condition=IS_FIRST),
}


def account(dice):
    sets = [dice.sample(STATEMENTS, 3) for _ in range(3)]
    trusts = ["lambda", f"{IAM}:root", f"{IAM}:role/r2", trusting(f"{IAM}:root", Condition=OF_TEAM)]
    for name in ROLES:
        yield role(name, *dice.choice(sets), trust=dice.choice(trusts), tags={"team": dice.choice("ab")})
    for name, guard in GUARDS.items():
        yield bucket(name, **({"policy": document(guard)} if guard else {}))
    key_user = dice.choice([f"{IAM}:root", f"{IAM}:role/r3"])
    yield block("aws_kms_key", "key", policy=document(allow("kms:*", Principal={"AWS": key_user})))
    yield block("aws_sqs_queue", "jobs", name="jobs", kms_master_key_id=Raw("aws_kms_key.key.arn"))
    yield block("aws_lambda_function", "job", function_name="job", role=Raw("aws_iam_role.r7.arn"))


def edges():
    graph = analyzer.graph(whole=True)
    return sorted((source, target, sorted(data.items())) for source, target, data in graph.edges(data=True))


def findings():
    result = analyzer.scan(sandboxes=[f"aws_iam_role.{name}" for name in ROLES[:4]])
    return [
        (finding.fingerprint, finding.fixes, [(path.target.id, path.access, len(path.steps)) for path in finding.paths])
        for finding in result.findings
    ]


@pytest.mark.parametrize("seed", range(8))
def test_bundled_grants_give_the_same_edges_and_findings(monkeypatch, seed):
    write(*account(random.Random(seed)))
    apart = edges(), findings()
    monkeypatch.setattr(edge_sets, "MOST_REPEATED_EDGES", 0)
    assert all(apart)
    assert (edges(), findings()) == apart
