"""Secrets that an API shows in the configuration of compute, and tags that can be changed to suit a condition."""

import pytest

from tests.support.aws_iam import IAM, Raw, allow, block, bucket, deny, gains, objects, role, trusting, user

PASSWORD = Raw("random_password.db.result")
DATABASE = block("random_password", "db", length=20) + block("aws_db_instance", "db", password=PASSWORD)
FUNCTION = """resource "aws_lambda_function" "api" {
  function_name = "api"
  environment {
    variables = { DB_PASSWORD = random_password.db.result }
  }
}
"""
SCRIPT = "export DB_PASSWORD=${random_password.db.result}"


def task(field, key, value):
    containers = Raw(f'jsonencode([{{ name = "api", {field} = [{{ name = "DB_PASSWORD", {key} = {value} }}] }}])')
    return block("aws_ecs_task_definition", "api", family="api", container_definitions=containers)


@pytest.mark.parametrize(
    ("action", "compute"),
    [
        ("lambda:GetFunctionConfiguration", FUNCTION),
        ("lambda:ListFunctions", FUNCTION),
        ("ec2:DescribeInstanceAttribute", block("aws_instance", "api", user_data=SCRIPT)),
        ("ec2:DescribeLaunchTemplateVersions", block("aws_launch_template", "api", user_data=SCRIPT)),
        ("ecs:DescribeTaskDefinition", task("environment", "value", PASSWORD)),
    ],
)
def test_describing_compute_shows_the_secrets_written_into_it(action, compute):
    assert gains(DATABASE, compute, role("agent", allow(action)))["db"] == "credential"
    assert gains(DATABASE, compute, role("agent", allow("ec2:DescribeInstances"))) == {}


def test_an_injected_secret_is_only_named_in_the_configuration():
    parameter = block("aws_ssm_parameter", "password", name="/db", type="SecureString", value=PASSWORD)
    injected = task("secrets", "valueFrom", "aws_ssm_parameter.password.arn")
    assert gains(DATABASE, parameter, injected, role("agent", allow("ecs:DescribeTaskDefinition"))) == {}


def test_a_listing_needs_a_grant_on_every_resource():
    named = "${aws_lambda_function.api.arn}"
    assert gains(DATABASE, FUNCTION, role("agent", allow("lambda:ListFunctions", named))) == {}
    assert "db" in gains(DATABASE, FUNCTION, role("agent", allow("lambda:GetFunction", named)))


def test_an_access_key_in_the_configuration_gives_its_user():
    key = block("aws_iam_access_key", "ci", user=Raw("aws_iam_user.ci.name"))
    function = FUNCTION.replace("random_password.db.result", "aws_iam_access_key.ci.secret")
    assert gains(user("ci"), key, function, role("agent", allow("lambda:GetFunction")))["ci"] == "control"


MACHINE = block("aws_instance", "web", tags={"team": "web"})
RESTART = ["ec2:StopInstances", "ec2:StartInstances", "ec2:ModifyInstanceAttribute"]
OWN_TEAM = {"StringEquals": {"aws:ResourceTag/team": "ml"}}


@pytest.mark.parametrize(
    ("tagging", "gained"),
    [
        ([allow("ec2:CreateTags")], "control"),
        ([allow("ec2:DeleteTags")], None),
        ([allow("ec2:CreateTags", Condition={"StringEquals": {"ec2:CreateAction": "RunInstances"}})], None),
        ([allow("ec2:CreateTags", Condition={"ForAllValues:StringEquals": {"aws:TagKeys": ["Name"]}})], None),
        (
            [allow("ec2:CreateTags"), deny("ec2:*", Condition={"ForAnyValue:StringEquals": {"aws:TagKeys": "team"}})],
            None,
        ),
    ],
)
def test_setting_a_tag_meets_a_condition_on_it(tagging, gained):
    assert gains(MACHINE, role("agent", allow(RESTART, Condition=OWN_TEAM), *tagging)).get("web") == gained


def test_one_role_may_delete_the_tag_that_holds_another_back():
    others = allow(RESTART, Condition={"StringNotEquals": {"aws:ResourceTag/team": "web"}})
    parts = MACHINE, role("operator", others, trust=f"{IAM}:role/agent"), role("agent", allow("ec2:DeleteTags"))
    assert gains(*parts)["web"] == "control"
    assert gains(*parts, source="aws_iam_role.operator") == {}


def test_tagging_a_role_lets_the_caller_assume_it():
    reader, assuming = role("reader", trust=trusting(f"{IAM}:root")), allow("sts:AssumeRole", Condition=OWN_TEAM)
    assert gains(reader, role("agent", assuming)) == {}
    assert gains(reader, role("agent", assuming, allow("iam:TagRole"))) == {"reader": "control"}


def test_a_role_that_may_tag_itself_chooses_its_team():
    reading = allow("s3:GetObject", objects("sales"), Condition={"StringEquals": {"aws:PrincipalTag/team": "sales"}})
    assert gains(bucket("sales"), role("agent", reading, allow("iam:TagRole", f"{IAM}:role/other"))) == {}
    assert gains(bucket("sales"), role("agent", reading, allow("iam:TagRole"))) == {"sales": "read"}


def test_the_cloud_control_provider_works_in_the_same_account():
    runtime = block("awscc_bedrockagentcore_runtime", "agent", role_arn=Raw("aws_iam_role.agent.arn"))
    other = block("awscc_bedrockagentcore_code_interpreter_custom", "python", name="python")
    parts = runtime, other, role("agent", allow("bedrock-agentcore:InvokeCodeInterpreter"))
    found = gains(*parts, source="awscc_bedrockagentcore_runtime.agent")
    assert found["python"] == "control"


@pytest.mark.parametrize(("qualifier", "gained"), [("live", "reach"), ("*", "reach"), ("beta", None)])
def test_a_function_is_called_by_an_alias_or_a_version(qualifier, gained):
    alias = block("aws_lambda_alias", "live", name="live", function_name=Raw("aws_lambda_function.api.function_name"))
    calling = allow("lambda:InvokeFunction", f"${{aws_lambda_function.api.arn}}:{qualifier}")
    assert gains(DATABASE, FUNCTION, alias, role("agent", calling)).get("api") == gained


def test_a_disk_is_read_by_a_snapshot_that_can_be_shared():
    assert gains(MACHINE, role("agent", allow("ec2:CreateSnapshot"))) == {}
    assert gains(MACHINE, role("agent", allow(["ec2:CreateSnapshot", "ec2:ModifySnapshotAttribute"]))) == {
        "web": "read"
    }
