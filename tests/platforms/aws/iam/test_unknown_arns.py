"""A grant on an unknown ARN gives a possible path or a blind spot."""

import pytest

import analyzer
from tests.support.aws_iam import Raw, allow, block, bucket, deny, gains, role, write

INPUTS = 'variable "x" {}\nvariable "env" {}\ndata "aws_ssm_parameter" "p" { name = "p" }\n'
GENERATED = block("aws_s3_bucket", "data", bucket_prefix="data-")
FUNCTION = block("aws_lambda_function", "box", function_name="box", role=Raw("aws_iam_role.agent.arn"))


def blind_spots(*parts):
    write(INPUTS, FUNCTION, *parts)
    found = analyzer.reach(sources=["aws_lambda_function.box"]).diagnostics
    return [note.message for note in found if note.code == "unknown-value"]


@pytest.mark.parametrize("resource", ["${var.x}", "${var.x}/*", "${data.aws_ssm_parameter.p.value}"])
@pytest.mark.parametrize("store", [GENERATED, block("aws_s3_bucket", "data", bucket="${var.env}-data")])
def test_it_may_cover_a_resource_whose_name_is_not_fixed(resource, store):
    (message,) = blind_spots(role("agent", allow("s3:GetObject", resource)), store)
    assert "aws_s3_bucket.data" in message


def test_an_unknown_name_may_cover_a_generated_one():
    (message,) = blind_spots(role("agent", allow("s3:GetObject", "arn:aws:s3:::${var.x}/*")), GENERATED)
    assert "`var.x`" in message


def test_it_may_cover_a_role():
    deploy = block("aws_iam_role", "deploy", name_prefix="deploy-")
    (message,) = blind_spots(role("agent", allow("iam:PutRolePolicy", "${var.x}")), deploy)
    assert "aws_iam_role.deploy" in message


@pytest.mark.parametrize(
    ("statement", "store"),
    [
        (allow("s3:GetObject", "${var.x}"), bucket("data")),
        (allow("s3:GetObject", "arn:aws:s3:::${var.x}/*"), bucket("data")),
    ],
)
def test_a_possible_path_needs_no_blind_spot(statement, store):
    assert gains(INPUTS, role("agent", statement), store)["data"] == "read?"
    assert blind_spots(role("agent", statement), store) == []


@pytest.mark.parametrize(
    "statement",
    [
        allow("sqs:SendMessage", "${var.x}"),
        allow("lambda:InvokeFunction", "${var.x}"),
        allow("s3:GetObject", "arn:aws:s3:::${var.x}-logs/*"),
        deny("s3:GetObject", "${var.x}"),
        allow("s3:GetObject", ["${var.x}", "${aws_s3_bucket.data.arn}/*"]),
        allow("s3:GetObject", "${data.aws_s3_bucket.other.arn}/*"),
    ],
)
def test_it_is_quiet_where_a_wildcard_would_gain_nothing_declared(statement):
    assert blind_spots(role("agent", statement), GENERATED, 'data "aws_s3_bucket" "other" { bucket = "other" }\n') == []
