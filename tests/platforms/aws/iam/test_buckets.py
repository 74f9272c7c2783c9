"""Ways to data besides a grant on its own ARN: ACLs, access points, replicas, snapshots and objects with secrets."""

import pytest

from tests.support.aws_iam import ID, Raw, allow, block, bucket, deny, document, gains, objects, role

SALES = Raw("aws_s3_bucket.sales.id")


def blocking(ignored):
    return block("aws_s3_bucket_public_access_block", "sales", bucket=SALES, ignore_public_acls=ignored)


@pytest.mark.parametrize(
    ("acl", "guard", "gained"),
    [
        ("public-read-write", blocking(False), {"sales": "write"}),
        ("public-read-write", "", {"sales": "write?"}),
        ("public-read-write", blocking(True), {}),
        ("public-read", blocking(False), {}),
    ],
)
def test_a_public_acl_counts_unless_it_is_ignored_or_only_lists(acl, guard, gained):
    assert (
        gains(bucket("sales"), block("aws_s3_bucket_acl", "sales", bucket=SALES, acl=acl), guard, role("agent"))
        == gained
    )


def test_an_object_is_read_by_its_own_acl():
    report = block("aws_s3_object", "report", bucket=SALES, key="q1.csv", acl="public-read")
    assert gains(bucket("sales"), report, blocking(False), role("agent")) == {"sales": "read"}


def test_an_access_point_works_where_the_bucket_leaves_the_decision_to_it():
    point = block("aws_s3_access_point", "agents", name="agents", bucket=SALES)
    agent = role("agent", allow("s3:GetObject", "${aws_s3_access_point.agents.arn}/object/*"))
    own_points = {"StringEquals": {"s3:DataAccessPointAccount": ID}}
    delegating = document(allow("s3:*", objects("sales"), Principal="*", Condition=own_points))
    assert gains(bucket("sales", policy=delegating), point, agent).get("sales") == "read"
    assert "sales" not in gains(bucket("sales"), point, agent)
    assert gains(bucket("sales", policy=delegating), point, role("agent")) == {}


@pytest.mark.parametrize(("region", "gained"), [("us-east-1", "read"), ("us-west-2", None)])
def test_a_grant_in_the_region_of_a_replica_covers_the_table(region, gained):
    table = block("aws_dynamodb_table", "orders", name="orders", replica=[{"region_name": region}])
    assert (
        gains(table, role("agent", allow("dynamodb:Scan", "arn:aws:dynamodb:us-east-1:*:table/*"))).get("orders")
        == gained
    )


def test_a_snapshot_of_its_own_reads_a_database_if_it_can_be_restored():
    database = block("aws_db_instance", "orders", identifier="orders")
    assert gains(database, role("agent", allow("rds:CreateDBSnapshot"))) == {}
    both = allow(["rds:CreateDBSnapshot", "rds:RestoreDBInstanceFromDBSnapshot"])
    assert gains(database, role("agent", both)) == {"orders": "read"}


WITH_SECRET = (
    bucket("sales"),
    block("random_password", "db", length=20),
    block("aws_db_instance", "db", password=Raw("random_password.db.result")),
    block(
        "aws_s3_object", "env", bucket=SALES, key="config/app.env", content="DB_PASSWORD=${random_password.db.result}"
    ),
)


@pytest.mark.parametrize(("folder", "gained"), [("config", "credential"), ("work", None)])
def test_whoever_may_read_an_object_has_the_secrets_in_it(folder, gained):
    assert gains(*WITH_SECRET, role("agent", allow("s3:GetObject", objects(f"sales/{folder}")))).get("db") == gained


@pytest.mark.parametrize(("file", "gained"), [("app.env", "credential"), ("agent.env", None)])
def test_a_container_has_the_secrets_in_its_environment_file(file, gained):
    files = f'[{{ type = "s3", value = "${{aws_s3_bucket.sales.arn}}/config/{file}" }}]'
    containers = Raw(f'jsonencode([{{ name = "agent", environmentFiles = {files} }}])')
    task = block("aws_ecs_task_definition", "agent", container_definitions=containers)
    assert gains(*WITH_SECRET, task, source="aws_ecs_task_definition.agent").get("db") == gained


def test_deleting_a_bucket_policy_lifts_its_deny():
    guarded = bucket("sales", policy=document(deny("s3:GetObject", Principal="*")))
    reading = allow("s3:GetObject", objects("sales"))
    assert gains(guarded, role("agent", reading)) == {}
    assert gains(guarded, role("agent", reading, allow("s3:DeleteBucketPolicy"))) == {"sales": "read"}


@pytest.mark.parametrize(("account", "gained"), [(ID, None), ("999988887777", "read")])
def test_a_resource_control_policy_guards_the_data_of_its_account(account, gained):
    content = document(deny("s3:GetObject", Principal="*"))
    control = block("aws_organizations_policy", "data", type="RESOURCE_CONTROL_POLICY", content=content)
    attachment = block(
        "aws_organizations_policy_attachment",
        "data",
        policy_id=Raw("aws_organizations_policy.data.id"),
        target_id=account,
    )
    agent = role("agent", allow(["s3:GetObject", "s3:DeleteBucketPolicy"], "arn:aws:s3:::sales*"))
    assert gains(bucket("sales"), control, attachment, agent).get("sales") == gained


@pytest.mark.parametrize(("name", "gained"), [("sales", "write"), ("scratch", None)])
def test_a_lifecycle_rule_deletes_a_buckets_objects(name, gained):
    agent = role("agent", allow("s3:PutLifecycleConfiguration", f"arn:aws:s3:::{name}"))
    assert gains(bucket("sales"), bucket("scratch"), agent).get("sales") == gained


@pytest.mark.parametrize(
    ("action", "on", "gained"),
    [
        ("RetrieveMemoryRecords", "${aws_bedrockagentcore_memory.support.arn}", "read"),
        ("CreateEvent", "arn:aws:bedrock-agentcore:*:*:memory/support-*", "write"),
        ("CreateEvent", "arn:aws:bedrock-agentcore:*:*:memory/scratch-*", None),
        ("GetMemory", "*", None),
    ],
)
def test_an_agents_memory_is_a_store(action, on, gained):
    memory = block("aws_bedrockagentcore_memory", "support", name="support")
    assert gains(memory, role("agent", allow(f"bedrock-agentcore:{action}", on))).get("support") == gained


@pytest.mark.parametrize(
    ("action", "on", "gained"),
    [
        ("redshift-data:ExecuteStatement", "sales", "write"),
        ("redshift-serverless:GetCredentials", "sales", "credential"),
        ("redshift-data:ExecuteStatement", "scratch", None),
        ("redshift-serverless:GetWorkgroup", "sales", None),
    ],
)
def test_a_serverless_workgroup_takes_a_route_unless_it_is_called_by_the_data_api(action, on, gained):
    groups = [block("aws_redshiftserverless_workgroup", name, workgroup_name=name) for name in ("sales", "scratch")]
    agent = role("agent", allow(action, f"${{aws_redshiftserverless_workgroup.{on}.arn}}"))
    assert gains(*groups, agent).get("sales") == gained
