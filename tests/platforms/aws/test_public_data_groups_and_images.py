"""Ways to production besides a grant on its data: public buckets, security groups and machine images."""

import pytest

import analyzer
from tests.support.aws import SANDBOX, block, findings, gains, group, instance, resource, route, rule, vpc
from tests.support.aws_iam import allow, deny, document, objects, role
from tests.support.scans import gains as gains_of
from tests.support.scans import project

PRODUCTION = 'tags = { sandpath-zone = "production" }'
SALES = "bucket = aws_s3_bucket.sales.id"
BUCKET = resource("s3_bucket.sales", 'bucket = "sales"')
ANYONE = allow("s3:GetObject", objects("sales"), Principal="*")
KMS = block("rule", block("apply_server_side_encryption_by_default", 'kms_master_key_id = "alias/sales"'))


def interpreter(mode="PUBLIC"):
    network = block("network_configuration", f'network_mode = "{mode}"')
    return resource("bedrockagentcore_code_interpreter.agent", 'name = "agent"', network)


def policy(*statements):
    return resource("s3_bucket_policy.sales", SALES, f"policy = {document(*statements)}")


def blocking(*lines):
    return resource("s3_bucket_public_access_block.sales", SALES, *lines)


def only_if(operator, key, value, statement=ANYONE):
    return statement | {"Condition": {operator: {key: value}}}


NOBODY = deny("s3:*", Principal="*")
OPEN_OBJECT = resource("s3_object.report", SALES, 'key = "q1"', 'acl = "public-read"')


@pytest.mark.parametrize(
    ("settings", "gained"),
    [
        (policy(ANYONE), "read"),
        (policy(allow("s3:GetObject", objects("sales/reports"), Principal={"AWS": "*"})), "read"),
        (policy(allow("s3:PutObject", objects("sales"), Principal="*")), "write"),
        (policy(ANYONE, only_if("Bool", "aws:SecureTransport", "false", NOBODY)), "read"),
        (policy(ANYONE) + blocking("restrict_public_buckets = false"), "read"),
        (policy(ANYONE) + blocking("block_public_policy = true"), "read?"),
        (policy(only_if("IpAddress", "aws:SourceIp", "203.0.113.0/24")), "read?"),
        (OPEN_OBJECT + blocking("restrict_public_buckets = true"), "read"),
        (OPEN_OBJECT + blocking("ignore_public_acls = true"), None),
        (policy(ANYONE) + blocking("restrict_public_buckets = true"), None),
        (policy(ANYONE) + resource("s3_account_public_access_block.all", "restrict_public_buckets = true"), None),
        (policy(ANYONE) + resource("s3_bucket_server_side_encryption_configuration.sales", SALES, KMS), None),
        (policy(only_if("StringEquals", "aws:PrincipalOrgID", "o-abc")), None),
        (policy(ANYONE, only_if("StringNotEquals", "aws:SourceVpce", "vpce-1", NOBODY)), None),
        (policy(ANYONE | {"Principal": {"Service": "cloudfront.amazonaws.com"}}), None),
        ("", None),
    ],
)
def test_a_public_bucket_needs_no_role(repo, settings, gained):
    assert gains(repo, interpreter(), BUCKET, settings, via="identity").get("aws_s3_bucket.sales") == gained


def test_a_public_bucket_takes_a_route_to_the_internet(repo):
    assert gains(repo, interpreter("SANDBOX"), BUCKET, policy(ANYONE), via="identity") == {}


@pytest.mark.parametrize(("to", "gained"), [("0.0.0.0/0", "read"), ("10.9.0.0/16", None)])
def test_a_machine_reads_a_public_bucket_if_its_subnet_has_a_way_out(repo, to, gained):
    out = resource("internet_gateway.main") + route("out", "main", to, "gateway_id = aws_internet_gateway.main.id")
    agent = group("agent", rule("egress")) + instance("agent", SANDBOX, "associate_public_ip_address = true")
    found = gains(repo, vpc("main", "10.0"), out, agent, BUCKET, policy(ANYONE), via="identity")
    assert found.get("aws_s3_bucket.sales") == gained


def test_the_fix_for_a_public_bucket_is_at_its_policy_whatever_the_sandboxs_format(repo):
    repo({"main.tf": BUCKET + policy(ANYONE), "compose.yaml": project({"sandbox": {}})})
    (finding,) = (finding for finding in analyzer.scan().findings if finding.rule.id == "identity-path")
    assert "aws_s3_bucket_policy.sales" in finding.message


def test_a_website_is_meant_to_be_read(repo):
    site = resource("s3_bucket_website_configuration.sales", SALES)
    assert ("identity-path", "high") in findings(repo, interpreter(), BUCKET, policy(ANYONE))
    assert ("identity-path", "high") not in findings(repo, interpreter(), BUCKET, policy(ANYONE), site)


def agent(*statements, egress=True):
    profile = resource("iam_instance_profile.agent", 'name = "agent"', "role = aws_iam_role.agent.name")
    return (
        vpc("main", "10.0")
        + group("agent", rule("egress", port=None if egress else 443))
        + instance("agent", SANDBOX, "iam_instance_profile = aws_iam_instance_profile.agent.name")
        + profile
        + role("agent", *statements, trust="ec2")
    )


AUTHORIZE = "ec2:AuthorizeSecurityGroupIngress"


@pytest.mark.parametrize(
    ("sandbox", "where", "gained"),
    [
        (agent(allow(AUTHORIZE)), "main", "tcp/5432"),
        (agent(allow(AUTHORIZE, "${aws_security_group.db.arn}")), "main", "tcp/5432"),
        (agent(allow(AUTHORIZE, "arn:aws:ec2:*:*:security-group/*")), "main", "tcp/5432"),
        (agent(allow(AUTHORIZE), egress=False), "main", "tcp/5432?"),
        (agent(allow("ec2:ModifySecurityGroupRules")), "main", "tcp/5432?"),
        (agent(allow("ec2:ModifyInstanceAttribute")), "main", "tcp/5432?"),
        (agent(allow(AUTHORIZE)), "other", None),
        (agent(allow(AUTHORIZE, "${aws_security_group.agent.arn}")), "main", None),
        (agent(only_if("StringEquals", "aws:ResourceTag/team", "agents", allow(AUTHORIZE))), "main", None),
        (agent(allow("ec2:DescribeSecurityGroups")), "main", None),
    ],
    ids=range(10),
)
def test_whoever_may_edit_a_security_group_opens_a_route_within_its_vpc(repo, sandbox, where, gained):
    database = (
        group("db", vpc=f"aws_vpc.{where}.id")
        + resource("db_subnet_group.db", 'name = "db"', f"subnet_ids = [aws_subnet.{where}.id]")
        + resource(
            "db_instance.db",
            'engine = "postgres"',
            "db_subnet_group_name = aws_db_subnet_group.db.name",
            "vpc_security_group_ids = [aws_security_group.db.id]",
        )
    )
    assert gains(repo, sandbox, vpc("other", "10.1"), database, via="identity").get("aws_db_instance.db") == gained


DECLARED = resource("ssm_parameter.ami", 'name = "/images/web"', 'type = "String"', 'value = "ami-1"')
LOOKED_UP = resource("ssm_parameter.ami", 'name = "/images/web"', mode="data")


@pytest.mark.parametrize(
    ("parameter", "ami", "follows"),
    [
        ("", '"resolve:ssm:/images/web"', True),
        (DECLARED, '"resolve:ssm:/images/web"', True),
        (DECLARED, "aws_ssm_parameter.ami.value", True),
        (LOOKED_UP, "data.aws_ssm_parameter.ami.value", True),
        (DECLARED + LOOKED_UP, "data.aws_ssm_parameter.ami.value", True),
        (DECLARED, '"resolve:ssm:/images/web:3"', False),
        (DECLARED, '"ami-1"', False),
    ],
)
@pytest.mark.parametrize("folder", ["images", "scratch"])
def test_a_machine_runs_the_image_that_its_parameter_names(repo, parameter, ami, follows, folder):
    sandbox = agent(allow("ssm:PutParameter", f"arn:aws:ssm:*:*:parameter/{folder}/*"))
    web = resource("instance.web", f"ami = {ami}", PRODUCTION)
    gained = gains(repo, sandbox, parameter, web, via="identity").get("aws_instance.web")
    assert gained == ("control?" if follows and folder == "images" else None)


@pytest.mark.parametrize(
    ("handed", "gained"),
    [
        ("base64encode(random_password.db.result)", "credential"),
        *((f"{name}(random_password.db.result)", None) for name in ("sha256", "md5", "bcrypt", "base64sha512")),
        ("random_password.db.bcrypt_hash", None),
    ],
)
def test_the_hash_of_a_password_is_not_the_password(repo, handed, gained):
    database = block('resource "random_password" "db"') + resource(
        "db_instance.db", "password = random_password.db.result"
    )
    function = resource("lambda_function.agent", SANDBOX, block("environment", f"variables = {{ CHECK = {handed} }}"))
    assert gains(repo, database, function, via="secret").get("aws_db_instance.db") == gained


@pytest.mark.parametrize(("listed", "gained"), [("agents", "reach"), ("office", None)])
def test_a_public_database_lets_in_the_nat_addresses_of_a_vpc_module(repo, listed, gained):
    settings = 'azs = ["eu-west-1a"]', 'private_subnets = ["10.0.1.0/24"]', 'public_subnets = ["10.0.2.0/24"]'
    source = 'source = "terraform-aws-modules/vpc/aws"', 'cidr = "10.0.0.0/16"', "enable_nat_gateway = true"
    modules = [block(f'module "{name}"', *source, *settings) for name in ("agents", "office")]
    sandbox = group("agent", rule("egress"), vpc="module.agents.vpc_id") + resource(
        "instance.agent",
        "subnet_id = module.agents.private_subnets[0]",
        "vpc_security_group_ids = [aws_security_group.agent.id]",
    )
    admitted = rule("ingress", f'cidr_blocks = [for ip in module.{listed}.nat_public_ips : "${{ip}}/32"]', 5432)
    database = resource("security_group.db", admitted) + resource(
        "db_instance.db", "publicly_accessible = true", "vpc_security_group_ids = [aws_security_group.db.id]"
    )
    repo({"main.tf": "".join([*modules, sandbox, database])})
    assert gains_of(source="aws_instance.agent").get("aws_db_instance.db") == gained
