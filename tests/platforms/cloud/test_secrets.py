import pytest

from analyzer import api
from tests.support.aws import SANDBOX, block, data, findings, gains, resource, task, variables, write

DB, SECRET = "aws_db_instance.it", "aws_secretsmanager_secret.it"
PASSWORD = "random_password.it.result"
STORE = 'resource "random_password" "it" {}\n' + resource("db_instance.it", f"password = {PASSWORD}")
ARN = "arn:aws:secretsmanager:eu-west-1:111122223333:secret:billing-AbCdEf"


def secret(content):
    version = resource("secretsmanager_secret_version.it", f"secret_id = {SECRET}.id", f"secret_string = {content}")
    return resource("secretsmanager_secret.it", 'name = "billing"') + version


def function(value, name="box", tags=SANDBOX):
    return resource(f"lambda_function.{name}", tags, block("environment", f"variables = {{ SETTING = {value} }}"))


def injected(source, name="box", tags=SANDBOX):
    return task(name, f'{{name = "a", secrets = [{{name = "SETTING", valueFrom = {source}}}]}}', tags)


def app_runner(setting):
    source = block("source_configuration", block("image_repository", block("image_configuration", setting)))
    return resource("apprunner_service.box", SANDBOX, source)


def build(source, kind):
    variable = block("environment_variable", 'name = "X"', f'type = "{kind}"', f"value = {source}")
    return resource("codebuild_project.box", SANDBOX, block("environment", variable))


@pytest.mark.parametrize(
    "sandbox",
    [
        function(PASSWORD),
        function(f'"postgres://app:${{{PASSWORD}}}@db/app"'),
        function("aws_secretsmanager_secret_version.it.secret_string"),
        injected(f"{SECRET}.arn"),
        app_runner(f"runtime_environment_secrets = {{ A = {SECRET}.arn }}"),
        injected(f'"{ARN}"'),
        build('"billing"', "SECRETS_MANAGER"),
        resource("launch_template.box", SANDBOX, f'user_data = base64encode("run ${{{PASSWORD}}}")'),
        resource(
            "batch_job_definition.box",
            SANDBOX,
            f'container_properties = jsonencode({{environment = [{{name = "A", value = {PASSWORD}}}]}})',
        ),
    ],
)
def test_a_handed_password_leads_to_its_secret_and_its_store(repo, sandbox):
    assert {DB, SECRET} <= gains(repo, STORE, secret(PASSWORD), sandbox, via="secret").keys()


@pytest.mark.parametrize(
    "sandbox", [function(f"{SECRET}.arn"), function(f"{DB}.address"), build(f"{SECRET}.arn", "PLAINTEXT")]
)
def test_the_name_of_a_secret_is_not_its_value(repo, sandbox):
    assert gains(repo, STORE, secret(PASSWORD), sandbox, via="secret") == {}


@pytest.mark.parametrize(("key", "opens"), [("password", True), ("user", False), ("", True)])
def test_one_key_of_a_secret_gives_only_that(repo, key, opens):
    content = secret(f'jsonencode({{user = "app", password = {PASSWORD}}})')
    assert (DB in gains(repo, STORE, content, injected(f'"${{{SECRET}.arn}}:{key}::"'), via="secret")) is opens


def test_a_secret_that_is_not_declared_joins_those_who_are_handed_it(repo):
    found = gains(
        repo, injected(f'"{ARN}"'), injected(f'"{ARN}"', "app", ""), injected(f'"{ARN}2"', "other", ""), via="secret"
    )
    assert found == {ARN: "read", "aws_ecs_task_definition.app#a": "credential"}


def test_a_looked_up_secret_is_a_node(repo):
    lookup = data("secretsmanager_secret_version.it", 'secret_id = "prod/billing"')
    value = "data.aws_secretsmanager_secret_version.it.secret_string"
    write(repo, lookup, function(value), function(value, "app", ""))
    assert len(api.reach(targets=["prod/billing", "aws_lambda_function.app"]).paths) == 2


def test_a_password_that_aws_manages_opens_its_store(repo):
    store = resource("db_instance.it", "manage_master_user_password = true")
    assert DB in gains(repo, store, injected(f'"${{{DB}.master_user_secret[0].secret_arn}}:password::"'), via="secret")


def test_the_key_into_a_sidecar_sandbox_is_no_leak(repo):
    key = 'secrets = [{name = "API_KEY", valueFrom = aws_ssm_parameter.sandbox_key.name}]'
    app = f'{{name = "app", {key}, environment = [{{name = "CODE_EXECUTION_ENDPOINT", value = "http://localhost:8194"}}]}}'
    box = f'{{name = "code", {key}, portMappings = [{{containerPort = 8194}}]}}'
    parameter = resource(
        "ssm_parameter.sandbox_key", 'name = "/SANDBOX_KEY"', 'type = "SecureString"', "value = var.key"
    )
    found = findings(repo, variables("key"), parameter, task("t", f"{app}, {box}"))
    assert ("network-neighbour", "low") in found
    assert not [each for each in found if each[0] == "shared-secret"]


@pytest.mark.parametrize(
    ("name", "kind", "counts"),
    [("/region", "String", False), ("/region", "SecureString", True), ("/db/password", "String", True)],
)
def test_a_plain_parameter_is_not_production(repo, name, kind, counts):
    write(repo, resource("ssm_parameter.it", f'name = "{name}"', f'type = "{kind}"', 'value = "abc-def"'))
    assert bool(api.scan().production) is counts


def test_a_literal_secret_is_in_no_output(repo):
    value = '"Tr0ub4dor-and-more"'
    write(repo, resource("db_instance.it", f"password = {value}"), secret(value), function(value))
    result = api.scan()
    steps = [step for finding in result.findings for path in finding.paths for step in path.steps]
    assert DB in [step.target.name for step in steps]
    assert "Tr0ub4dor" not in str([(step.why, step.assumption, result.excerpt(step.span)) for step in steps])


@pytest.mark.parametrize(("arn", "expected"), [(ARN, "read"), (ARN[:-7], "read"), (ARN.replace("1111", "9999"), None)])
def test_an_arn_copied_from_an_account_names_its_secret(repo, arn, expected):
    assert gains(repo, secret('"x"'), injected(f'"{arn}"'), via="secret").get(SECRET) == expected
