"""Grants on each kind of data, declared or not, and how workloads come by their identities."""

from pathlib import Path

import pytest

import analyzer
from tests.support.aws_iam import (
    IAM,
    ID,
    OTHER,
    PROVIDERS,
    Raw,
    allow,
    block,
    bucket,
    document,
    gains,
    objects,
    paths,
    role,
    trusting,
    user,
    write,
)
from tests.support.scans import blind_spots

HERE = f"eu-west-1:{ID}"
SANDBOX = {"sandpath-zone": "sandbox"}
FUNCTION = block("aws_lambda_function", "f", function_name="f", role=Raw("aws_iam_role.agent.arn"), tags=SANDBOX)
SECRET = "secretsmanager:GetSecretValue"


def identity_findings(*parts):
    write(FUNCTION, *parts)
    found = analyzer.scan().findings
    return [finding for finding in found if finding.rule.id in ("identity-path", "broad-grant")]


@pytest.mark.parametrize(
    ("type", "name", "action", "resource", "expected"),
    [
        ("aws_dynamodb_table", "t", "dynamodb:Scan", f"dynamodb:{HERE}:table/t", "read"),
        ("aws_dynamodb_table", "t", "dynamodb:Scan", f"dynamodb:us-east-1:{ID}:table/*", None),
        ("aws_dynamodb_table", "t", "dynamodb:DescribeTable", "dynamodb:*:*:*", None),
        ("aws_secretsmanager_secret", "a/b", SECRET, f"secretsmanager:{HERE}:secret:a/b-??????", "read"),
        ("aws_secretsmanager_secret", "a/bc", SECRET, f"secretsmanager:{HERE}:secret:a/b-*", None),
        ("aws_ssm_parameter", "/a/b/c", "ssm:GetParametersByPath", f"ssm:{HERE}:parameter/a", "read"),
        ("aws_ssm_parameter", "/a/b/c", "ssm:GetParameter", f"ssm:{HERE}:parameter/a", None),
        ("aws_sqs_queue", "q", "sqs:SendMessage", f"sqs:{HERE}:q", "write"),
        ("aws_sqs_queue", "q", "sqs:SetQueueAttributes", f"sqs:{HERE}:q", "write"),
        ("aws_sns_topic", "n", "sns:Publish", f"sns:{HERE}:*", "write"),
        ("aws_ecr_repository", "r", "ecr:PutImage", f"ecr:{HERE}:repository/r", "write"),
    ],
)
def test_services(type, name, action, resource, expected):
    store = block(type, "it", name=name, **({"type": "SecureString"} if "ssm" in type else {}))
    assert gains(store, role("agent", allow(action, f"arn:aws:{resource}"))).get("it") == expected


def test_a_database_login_is_for_one_database_that_has_it_turned_on():
    databases = [
        block("aws_db_instance", name, iam_database_authentication_enabled=name != "off") for name in ("a", "b", "off")
    ]
    users = [f"arn:aws:rds-db:{HERE}:dbuser:${{aws_db_instance.{name}.resource_id}}/app" for name in ("a", "off")]
    assert gains(*databases, role("agent", allow("rds-db:connect", users))) == {"a": "credential"}


def test_whoever_may_set_the_tags_meets_a_condition_on_them():
    secret = block("aws_secretsmanager_secret", "s", name="s", tags={"team": "finance"})
    reading = allow(SECRET, Condition={"StringEquals": {"secretsmanager:ResourceTag/team": "ml"}})
    assert gains(secret, role("agent", reading)) == {}
    assert gains(secret, role("agent", reading, allow("secretsmanager:TagResource"))) == {"s": "read"}


VIA = {"StringEquals": {"kms:ViaService": "secretsmanager.eu-west-1.amazonaws.com"}}


@pytest.mark.parametrize(
    ("own", "key_policy", "expected"),
    [
        ([], None, {}),
        ([allow("kms:Decrypt")], None, {"s": "read", "k": "read"}),
        ([allow("kms:Decrypt", Condition=VIA)], None, {"s": "read"}),
        ([allow("kms:Decrypt")], allow("kms:*", Principal={"AWS": f"{IAM}:role/else"}), {}),
        ([], allow("kms:Decrypt", Principal={"AWS": f"{IAM}:role/agent"}, Condition=VIA), {"s": "read"}),
    ],
)
def test_encrypted_data_takes_its_key(own, key_policy, expected):
    key = block("aws_kms_key", "k", **({"policy": document(key_policy)} if key_policy else {}))
    secret = block("aws_secretsmanager_secret", "s", name="s", kms_key_id=Raw("aws_kms_key.k.arn"))
    assert gains(key, secret, role("agent", allow(SECRET, "${aws_secretsmanager_secret.s.arn}"), *own)) == expected


@pytest.mark.parametrize(("key", "expected"), [("alias/aws/secretsmanager", "read"), ("alias/elsewhere", "read?")])
def test_a_key_that_is_not_declared(key, expected):
    secret = block("aws_secretsmanager_secret", "s", name="s", kms_key_id=key)
    assert gains(secret, role("agent", allow(SECRET)))["s"] == expected


@pytest.mark.parametrize(
    ("action", "resource", "expected"),
    [
        ("s3:GetObject", "*", [("broad-grant", "medium", "s3:*")]),
        ("dynamodb:*", f"arn:aws:dynamodb:us-east-2:{ID}:table/*", [("broad-grant", "medium", "dynamodb:*")]),
        ("s3:GetObject", "arn:aws:s3:::acme-prod-*", [("broad-grant", "medium", "acme-prod-*")]),
        ("s3:GetObject", "arn:aws:s3:::uploads-*", []),
        ("s3:GetObject", objects("payroll"), [("identity-path", "high", "payroll")]),
        (SECRET, f"arn:aws:secretsmanager:{HERE}:secret:stripe-??????", [("identity-path", "high", "stripe")]),
        ("sqs:ReceiveMessage", f"arn:aws:sqs:eu-west-1:{OTHER}:orders", [("identity-path", "medium", "orders")]),
        ("ssm:GetParameter", f"arn:aws:ssm:{HERE}:parameter/app/log-level", []),
        ("s3:GetObject", objects("prod-eu-west-1-starport-layer-bucket"), []),
        ("s3:ListAllMyBuckets", "*", []),
    ],
)
def test_data_that_is_not_declared(action, resource, expected):
    found = identity_findings(role("agent", allow(action, resource)))
    assert [(finding.rule.id, str(finding.severity), finding.paths[0].target.name) for finding in found] == expected


def test_one_policy_is_one_finding_with_a_fix_for_each_statement():
    statements = 'statement {\n actions = ["s3:GetObject"]\n resources = ["arn:aws:s3:::%s/*"]\n}\n'
    data = f'data "aws_iam_policy_document" "d" {{\n{statements % "a"}{statements % "b"}}}\n'
    granted = block("aws_iam_role_policy", "p", role="agent", policy=Raw("data.aws_iam_policy_document.d.json"))
    [finding] = identity_findings(role("agent"), bucket("a"), bucket("b"), data, granted)
    lines = Path("main.tf").read_text().splitlines()
    assert [lines[fix.span.line - 1] for fix in finding.fixes] == ["statement {"] * 2


def test_a_role_that_is_only_looked_up_keeps_what_is_attached_here():
    lookup = 'data "aws_iam_role" "r" {\n name = "shared"\n}\n'
    function = block("aws_lambda_function", "f", role=Raw("data.aws_iam_role.r.arn"))
    granted = block("aws_iam_role_policy", "p", role="shared", policy=document(allow("s3:GetObject", objects("a"))))
    assert gains(lookup, function, granted, bucket("a"), source="aws_lambda_function.f") == {
        "shared": "control",
        "a": "read",
    }
    assert blind_spots(analyzer.reach(sources=["aws_lambda_function.f"])) == [
        "role `shared` is not declared in these files, so it may have more policies than they show"
    ]


@pytest.mark.parametrize(("endpoint", "expected"), [("enabled", {"agent": "control"}), ("disabled", {})])
def test_an_instance_gets_its_role_from_the_metadata_service(endpoint, expected):
    profile = block("aws_iam_instance_profile", "p", name="p", role="agent")
    options = f'metadata_options {{\n http_endpoint = "{endpoint}"\n }}'
    instance = f'resource "aws_instance" "i" {{\n iam_instance_profile = "p"\n {options}\n}}\n'
    assert gains(role("agent", trust="ec2"), profile, instance, source="aws_instance.i") == expected


def test_an_access_key_leads_to_its_user():
    key = block("aws_iam_access_key", "k", user=Raw("aws_iam_user.bot.name"))
    function = (
        'resource "aws_lambda_function" "f" {\n environment {\n variables = { A = aws_iam_access_key.k.%s }\n }\n}\n'
    )
    parts = (user("bot", allow("s3:GetObject", objects("a"))), bucket("a"), key)
    assert gains(*parts, function % "secret", source="aws_lambda_function.f") == {"bot": "control", "a": "read"}
    assert gains(*parts, function % "id", source="aws_lambda_function.f") == {}


def test_a_name_that_is_made_from_a_secret_does_not_show_it():
    variable = 'variable "token" {\n sensitive = true\n default = "pale-otter-4471"\n}\n'
    found = paths(variable, role("agent", allow("s3:GetObject", objects("in-${var.token}"))))
    assert [path.target.name for path in found if "in-" in path.target.name] == ["in-${var.token}"]


@pytest.mark.parametrize("buckets", [1, 100])
def test_a_caller_from_another_root_does_not_cross_between_alternatives(repo, buckets):
    """Only `dev` lets the agent in, and only `prod` has the buckets."""
    trusted = trusting('${var.prod ? "arn:aws:iam::' + ID + ':role/app" : "arn:aws:iam::' + ID + ':role/agent"}')
    reader = role("reader", allow("s3:GetObject"), trust=trusted).replace('\\"', '"')
    data = block("aws_s3_bucket", "sales", count=Raw(f"var.prod ? {buckets} : 0"), bucket="sales-${count.index}")
    repo(
        {
            "agents/main.tf": PROVIDERS + role("agent"),
            "app/main.tf": PROVIDERS + 'variable "prod" {}\n' + reader + data,
            "app/dev.tfvars": "prod = false\n",
            "app/prod.tfvars": "prod = true\n",
        }
    )
    targets = {path.target.name for path in analyzer.reach(sources=["aws_iam_role.agent"]).paths}
    assert "aws_iam_role.reader" in targets
    assert "aws_s3_bucket.sales[0]" not in targets
