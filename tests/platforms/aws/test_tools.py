import pytest

from tests.support.aws import PROVIDER, SANDBOX, block, resource
from tests.support.scans import findings, gains

BUCKETS = resource("s3_bucket.orders", 'bucket = "orders"') + resource("s3_bucket.manuals", 'bucket = "manuals"')
ORDERS = '"${aws_s3_bucket.orders.arn}/*"'
AGENT = resource("bedrockagent_agent.box", 'agent_name = "box"', SANDBOX)
BUCKET = "aws_s3_bucket.orders"


def role(name, action, on):
    policy = f'jsonencode({{ Statement = [{{ Effect = "Allow", Action = "{action}", Resource = {on} }}] }})'
    return resource(f"iam_role.{name}", f'name = "{name}"') + resource(
        f"iam_role_policy.{name}", f"role = aws_iam_role.{name}.id", f"policy = {policy}"
    )


def function(action="s3:GetObject", on=ORDERS):
    return role("tool", action, on) + resource("lambda_function.tool", "role = aws_iam_role.tool.arn")


def runtime(action, on, *lines):
    return role("box", action, on) + resource(
        "bedrockagentcore_agent_runtime.box", "role_arn = aws_iam_role.box.arn", *lines
    )


def nested(path, *lines):
    first, _, rest = path.partition(".")
    return block(first, *([nested(rest, *lines)] if rest else lines))


def action_group(*lines):
    executor = block("action_group_executor", "lambda = aws_lambda_function.tool.arn")
    return resource(
        "bedrockagent_agent_action_group.tools", "agent_id = aws_bedrockagent_agent.box.agent_id", executor, *lines
    )


def named(name):
    return nested("function_schema.member_functions.functions", f'name = "{name}"')


def reached(repo, *parts, via=None):
    repo({"main.tf": PROVIDER + BUCKETS + "".join(parts)})
    return gains(via, source="*.box")


@pytest.mark.parametrize(
    ("lines", "action", "access"),
    [
        ([], "s3:GetObject", "read+"),
        ([named("cancel_order")], "s3:PutObject", "write+"),
        ([named("get_order")], "s3:PutObject", "write?+"),
        (['action_group_state = "DISABLED"'], "s3:GetObject", None),
    ],
)
def test_an_action_group_acts_with_its_functions_role(repo, lines, action, access):
    assert reached(repo, AGENT, function(action), action_group(*lines), via="tool").get(BUCKET) == access


@pytest.mark.parametrize(("setting", "rule"), [("DISABLED", "ungated-tool"), ("ENABLED", "sensitive-action")])
def test_an_operation_can_ask_for_confirmation(repo, setting, rule):
    paths = f'{{ "/refund" = {{ post = {{ x-requireConfirmation = "{setting}" }} }} }}'
    reached(repo, AGENT, function(), action_group(block("api_schema", f"payload = jsonencode({{ paths = {paths} }})")))
    assert {found for found, _, target in findings() if target == "world:payment"} == {rule}


@pytest.mark.parametrize(
    ("authorizer", "action", "told", "access"),
    [
        ("CUSTOM_JWT", "logs:PutLogEvents", True, "read+"),
        ("CUSTOM_JWT", "logs:PutLogEvents", False, None),
        ("AWS_IAM", "logs:PutLogEvents", True, None),
        ("AWS_IAM", "bedrock-agentcore:InvokeGateway", False, "read+"),
    ],
)
def test_a_gateway_leads_to_its_targets(repo, authorizer, action, told, access):
    gateway = "aws_bedrockagentcore_gateway.tools"
    variables = f"environment_variables = {{ TOOLS = {gateway}.gateway_url }}" if told else ""
    parts = (
        runtime(action, f"{gateway}.gateway_arn", variables),
        resource("bedrockagentcore_gateway.tools", 'name = "tools"', f'authorizer_type = "{authorizer}"'),
        resource(
            "bedrockagentcore_gateway_target.orders",
            f"gateway_identifier = {gateway}.gateway_id",
            nested("target_configuration.mcp.lambda", "lambda_arn = aws_lambda_function.tool.arn"),
        ),
    )
    assert reached(repo, function(), *parts, via="tool").get(BUCKET) == access


GATEWAY = "aws_bedrockagentcore_gateway.tools"
BY_ROLE = nested("credential_provider_configuration.gateway_iam_role")


def gateway(*target):
    return (
        runtime("bedrock-agentcore:InvokeGateway", f"{GATEWAY}.gateway_arn")
        + role("gate", "s3:GetObject", ORDERS)
        + resource("bedrockagentcore_gateway.tools", 'name = "tools"', "role_arn = aws_iam_role.gate.arn")
        + resource("bedrockagentcore_gateway_target.one", f"gateway_identifier = {GATEWAY}.gateway_id", *target)
    )


def server(protocol="MCP"):
    lines = "role_arn = aws_iam_role.tool.arn", nested("protocol_configuration", f'server_protocol = "{protocol}"')
    return resource("bedrockagentcore_agent_runtime.orders", 'agent_runtime_name = "orders"', *lines)


SERVER = "aws_bedrockagentcore_agent_runtime.orders.agent_runtime_arn"
API = resource("api_gateway_rest_api.orders") + resource(
    "api_gateway_integration.orders",
    "rest_api_id = aws_api_gateway_rest_api.orders.id",
    "uri = aws_lambda_function.tool.invoke_arn",
)


@pytest.mark.parametrize(
    ("kind", "line", "access"),
    [
        ("smithy_model.s3", 'uri = "s3://models/s3.json"', "read+"),
        ("mcp_server", f'endpoint = "https://example.com/runtimes/${{urlencode({SERVER})}}/invocations"', "read+"),
        ("mcp_server", 'endpoint = "https://mcp.example.com/mcp"', None),
        ("api_gateway", "rest_api_id = aws_api_gateway_rest_api.orders.id", "read+"),
        ("api_gateway", 'rest_api_id = "elsewhere"', None),
    ],
)
def test_a_gateway_has_targets_that_are_no_function(repo, kind, line, access):
    target = nested(f"target_configuration.mcp.{kind}", line)
    assert reached(repo, function(), server(), API, gateway(target, BY_ROLE), via="tool").get(BUCKET) == access


@pytest.mark.parametrize(("key", "access"), [("sk_live_example-0001", "credential+"), ("sk_test_example-0002", None)])
def test_a_gateway_calls_an_api_with_the_key_of_its_provider(repo, key, access):
    provider = "bedrockagentcore_api_key_credential_provider.stripe"
    found = reached(
        repo,
        gateway(
            nested("target_configuration.mcp.open_api_schema.s3", 'uri = "s3://models/api.json"'),
            nested(
                "credential_provider_configuration.api_key", f"provider_arn = aws_{provider}.credential_provider_arn"
            ),
        ),
        resource(provider, 'name = "stripe"', f'api_key = "{key}"'),
        resource("lambda_function.billing", block("environment", 'variables = { KEY = "sk_live_example-0001" }')),
        via="tool",
    )
    assert (found.get("aws_lambda_function.billing"), found.get(BUCKET)) == (access, None)
    assert ("world:payment" in found) is bool(access)


@pytest.mark.parametrize(("protocol", "access"), [("MCP", "read+"), ("HTTP", None)])
def test_a_runtime_that_speaks_mcp_is_a_tool_server(repo, protocol, access):
    caller = runtime("bedrock-agentcore:InvokeAgentRuntime", SERVER)
    assert reached(repo, function(), server(protocol), caller, via="tool").get(BUCKET) == access


HELPER = (
    resource("bedrockagent_agent.helper", 'agent_name = "helper"')
    + resource("bedrockagent_agent_alias.helper", "agent_id = aws_bedrockagent_agent.helper.agent_id")
    + action_group().replace("agent.box", "agent.helper")
)
ALIAS = "aws_bedrockagent_agent_alias.helper.agent_alias_arn"


@pytest.mark.parametrize(("action", "access"), [("InvokeAgent", "read+"), ("GetAgent", None)])
def test_whoever_may_invoke_an_agent_has_its_tools(repo, action, access):
    assert reached(repo, function(), HELPER, runtime(f"bedrock:{action}", ALIAS), via="tool").get(BUCKET) == access


@pytest.mark.parametrize(("alias", "access"), [(ALIAS, "read+"), ("var.other", None)])
def test_an_agent_has_the_tools_of_its_collaborators(repo, alias, access):
    lines = "agent_id = aws_bedrockagent_agent.box.agent_id", block("agent_descriptor", f"alias_arn = {alias}")
    link = resource("bedrockagent_agent_collaborator.helper", *lines) + 'variable "other" {}\n'
    assert reached(repo, function(), AGENT, HELPER, link, via="tool").get(BUCKET) == access


@pytest.mark.parametrize(("action", "access"), [("ses:SendEmail", "write"), ("ses:GetSendQuota", None)])
def test_a_grant_says_what_can_be_done_in_the_world(repo, action, access):
    assert reached(repo, runtime(action, '"*"')).get("world:email") == access


BASE = "aws_bedrockagent_knowledge_base.docs"
COLLECTION = "aws_opensearchserverless_collection.vectors"


def knowledge(source=f"{BUCKET}.arn"):
    kept = nested("storage_configuration.opensearch_serverless_configuration", f"collection_arn = {COLLECTION}.arn")
    filled = nested("data_source_configuration.s3_configuration", f"bucket_arn = {source}")
    return (
        resource("opensearchserverless_collection.vectors", 'name = "vectors"')
        + resource("bedrockagent_knowledge_base.docs", 'name = "docs"', kept)
        + resource("bedrockagent_data_source.docs", f"knowledge_base_id = {BASE}.id", filled)
    )


@pytest.mark.parametrize(
    ("action", "source", "expected"),
    [
        ("bedrock:Retrieve", f"{BUCKET}.arn", {BASE, BUCKET}),
        ("bedrock:Retrieve", "aws_s3_bucket.manuals.arn", {BASE, "aws_s3_bucket.manuals"}),
        ("bedrock:Retrieve", '"arn:aws:s3:::elsewhere"', {BASE, "elsewhere"}),
        ("bedrock:GetKnowledgeBase", f"{BUCKET}.arn", set()),
    ],
)
def test_a_knowledge_base_exposes_its_sources(repo, action, source, expected):
    found = reached(repo, runtime(action, f"{BASE}.arn"), knowledge(source))
    assert {name for name, access in found.items() if access.startswith("read")} == expected


@pytest.mark.parametrize(("state", "access"), [("ENABLED", "read+"), ("DISABLED", None)])
def test_an_agent_queries_its_knowledge_base(repo, state, access):
    link = resource(
        "bedrockagent_agent_knowledge_base_association.docs",
        "agent_id = aws_bedrockagent_agent.box.id",
        f"knowledge_base_id = {BASE}.id",
        f'knowledge_base_state = "{state}"',
    )
    assert reached(repo, AGENT, knowledge(), link, via="tool").get(BUCKET) == access


@pytest.mark.parametrize(
    ("action", "index", "public", "access"),
    [
        ("aoss:APIAccessAll", "vectors", "true", "read"),
        ("aoss:APIAccessAll", "vectors", "false", "read?"),
        ("aoss:APIAccessAll", "other", "true", None),
        ("aoss:ListCollections", "vectors", "true", None),
    ],
)
def test_a_collection_takes_a_grant_and_a_data_access_policy(repo, action, index, public, access):
    rules = f'[{{ Resource = ["index/{index}/*"], Permission = ["aoss:ReadDocument"] }}]'
    data = f"policy = jsonencode([{{ Rules = {rules}, Principal = [aws_iam_role.box.arn] }}])"
    network = f'policy = jsonencode([{{ Rules = [{{ Resource = ["collection/vec*"] }}], AllowFromPublic = {public} }}])'
    policies = resource("opensearchserverless_access_policy.data", data)
    policies += resource("opensearchserverless_security_policy.network", network)
    assert reached(repo, runtime(action, f"{COLLECTION}.arn"), knowledge(), policies).get(BUCKET) == access


@pytest.mark.parametrize(("action", "access"), [("kendra:Query", "read+"), ("kendra:DescribeIndex", None)])
def test_a_kendra_index_exposes_its_bucket(repo, action, access):
    source = nested("configuration.s3_configuration", f"bucket_name = {BUCKET}.id")
    parts = resource("kendra_index.docs") + resource(
        "kendra_data_source.docs", "index_id = aws_kendra_index.docs.id", source
    )
    assert reached(repo, runtime(action, "aws_kendra_index.docs.arn"), parts).get(BUCKET) == access


@pytest.mark.parametrize(("action", "access"), [("s3vectors:GetVectors", "read"), ("s3vectors:ListIndexes", None)])
def test_a_vector_index_is_a_store(repo, action, access):
    index = resource("s3vectors_index.docs", 'index_name = "docs"', 'vector_bucket_name = "vectors"')
    found = reached(repo, runtime(action, "aws_s3vectors_index.docs.index_arn"), index)
    assert found.get("aws_s3vectors_index.docs") == access
