import base64

import pytest

from analyzer import api
from tests.support.aws import PROVIDER, SANDBOX, block, resource, task, variables, write

SCRIPT = base64.b64encode(b"#!/bin/sh\nnpm install -g @anthropic-ai/claude-code\n").decode()


def sandboxes(repo, *pieces):
    write(repo, *pieces)
    return [node.name for node in api.scan().sandboxes]


@pytest.mark.parametrize(
    ("declared", "is_sandbox"),
    [
        (resource("bedrockagentcore_browser.it"), True),
        (resource("sagemaker_notebook_instance.it"), True),
        (resource("lambda_function.code_interpreter"), True),
        (resource("instance.agent_sandbox"), True),
        (resource("launch_template.it", f'user_data = "{SCRIPT}"'), True),
        (resource("launch_template.it", block("tag_specifications", SANDBOX)), True),
        (task("it", '{name = "sandbox"}'), True),
        (task("it", '{name = "a", image = "langgenius/dify-sandbox:1"}'), True),
        (resource("instance.sandbox"), False),
        (resource("instance.agent_sandbox", 'tags = { Environment = "sandbox" }'), False),
        (resource("lambda_function.sandbox_cleanup"), False),
        (resource("s3_bucket.sandbox") + resource("organizations_account.sandbox"), False),
        (resource("bedrockagentcore_browser.it", 'tags = { sandpath-zone = "none" }'), False),
    ],
)
def test_what_is_taken_for_a_sandbox(repo, declared, is_sandbox):
    assert bool(sandboxes(repo, declared)) is is_sandbox


def test_a_name_alone_makes_a_candidate(repo):
    write(repo, resource("instance.sandbox"))
    assert [node.name for node in api.scan().candidates] == ["aws_instance.sandbox"]


def test_a_module_named_sandbox_does_not_make_all_in_it_one(repo):
    repo({"env/main.tf": resource("instance.bastion") + resource("bedrockagentcore_browser.it")})
    assert sandboxes(repo, block('module "sandbox"', 'source = "./env"')) == [
        "module.sandbox.aws_bedrockagentcore_browser.it"
    ]


def test_a_container_that_prepares_the_sandbox_is_none(repo):
    image = 'image = "langgenius/dify-sandbox"'
    waits = 'dependsOn = [{containerName = "first", condition = "SUCCESS"}]'
    containers = f'{{name = "first", {image}}}, {{name = "run", {image}, {waits}}}'
    assert sandboxes(repo, task("t", containers)) == ["aws_ecs_task_definition.t#run"]


@pytest.mark.parametrize("tag", ['Environment = "production"', 'sandpath-zone = "production"', 'Environment = "dev"'])
def test_default_tags_that_the_sandbox_shares_say_nothing(repo, tag):
    provider = block('provider "aws"', block("default_tags", f"tags = {{ {tag} }}"))
    repo({"main.tf": provider + resource("bedrockagentcore_browser.it") + resource("s3_bucket.it")})
    result = api.scan()
    assert (len(result.sandboxes), [str(node.zoning.basis) for node in result.production]) == (1, ["inferred"])


def test_a_resource_answers_to_its_address_name_and_arn(repo):
    write(repo, resource("lambda_function.it", 'function_name = "worker"'))
    for name in ("aws_lambda_function.it", "worker", "arn:aws:lambda:eu-west-1:111122223333:function:worker"):
        assert [node.name for node in api.reach(sources=name).sources] == ["aws_lambda_function.it"]


def test_containers_that_are_not_known_are_a_blind_spot(repo):
    write(repo, variables("x"), resource("ecs_task_definition.it", SANDBOX, "container_definitions = var.x"))
    result = api.scan()
    assert [node.name for node in result.sandboxes] == ["aws_ecs_task_definition.it"]
    assert any("containers" in each.message and each.level == "warning" for each in result.diagnostics)


@pytest.mark.parametrize(
    "odd", ["3", "true", '"text"', "[]", "[[1], null]", "{}", "{ a = { b = [] } }", "var.x", "[var.x]"]
)
def test_a_field_of_any_type_is_survived(repo, odd):
    fields = {
        "instance.it": "subnet_id vpc_security_group_ids user_data metadata_options launch_template private_ip",
        "ecs_task_definition.it": "container_definitions volume network_mode",
        "lambda_function.it": "environment vpc_config file_system_config",
        "db_instance.it": "port engine password db_subnet_group_name",
        "ssm_parameter.it": "name type value",
        "security_group.it": "ingress egress vpc_id",
        "route_table.it": "route vpc_id",
        "network_acl.it": "ingress egress subnet_ids",
        "lb_listener.it": "load_balancer_arn default_action port",
    }
    odd_ones = [
        resource(address, SANDBOX, *(f"{name} = {odd}" for name in names.split())) for address, names in fields.items()
    ]
    keys = ("image", "command", "environment", "secrets", "portMappings", "mountPoints", "dependsOn", "privileged")
    container = task("odd", "{" + ", ".join(f"{key} = {odd}" for key in keys) + "}", SANDBOX, mode="bridge")
    placed = resource("instance.placed", SANDBOX, "vpc_security_group_ids = [aws_security_group.it.id]")
    repo({"main.tf": PROVIDER + variables("x") + "".join(odd_ones) + container + placed})
    assert len(api.scan().sandboxes) >= 5


@pytest.mark.parametrize("name", ["frontend", "agent_sandbox"])
def test_the_name_of_a_task_gives_way_to_those_of_its_containers(repo, name):
    found = sandboxes(repo, task(name, '{name = "api"}, {name = "sandbox"}'))
    assert found == [f"aws_ecs_task_definition.{name}#sandbox"]
