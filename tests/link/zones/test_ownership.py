import pytest

import analyzer
from tests.support import pairs
from tests.support.pairs import hcl
from tests.support.scans import DB, project

HANDED = "environment { variables = { BUCKET = aws_s3_bucket.files.id }; }"
BUCKET = 'aws_s3_bucket.files: bucket = "acme-files"'
READER = 'aws_lambda_function.reports: function_name = "reports"; environment { variables = { FROM = %s }; }'
OTHER_ROLE = f'aws_iam_role.other: name = "other"; {pairs.trusting("lambda")}'


def allowing(address, attached, resource, more=""):
    statement = f'{{ Effect = "Allow", Action = "s3:GetObject", Resource = "{resource}"{more} }}'
    return f"{address}: {attached}; policy = jsonencode({{ Statement = [{statement}] }})"


def production(repo, files):
    repo(files)
    result = analyzer.scan()
    assert result.sandboxes
    assert not result.unread(), result.diagnostics
    return {node.name for node in result.production}


def with_bucket(*blocks, handed=HANDED, bucket=BUCKET):
    grant = pairs.may("s3:*", "${" + bucket.partition(":")[0] + ".arn}/*")
    return {"main.tf": pairs.AWS + pairs.function(handed) + grant + hcl(bucket, *blocks)}


def with_parameter(name, script, *blocks):
    parameter = f'aws_ssm_parameter.{name}: name = "/ci/key"; type = "SecureString"; value = "unset"'
    runner = f'aws_instance.runner: user_data = base64gzip("gitlab-runner register {script}")'
    return {"main.tf": pairs.AWS + hcl(parameter, runner, *blocks)}


@pytest.mark.parametrize(
    ("name", "script", "is_own"),
    [
        ("runner_token", "--from /ci/key", True),
        ("runner_token", "--from ${aws_ssm_parameter.runner_token.name}", True),
        ("runner_token", "", False),
        ("orders_password", "--from /ci/key", False),
        ("prod_runner_token", "--from /ci/key", False),
    ],
)
def test_a_secret_is_a_runners_own_if_named_by_it_and_for_it(repo, name, script, is_own):
    assert (f"aws_ssm_parameter.{name}" not in production(repo, with_parameter(name, script))) is is_own


@pytest.mark.parametrize(
    "other",
    [
        [READER % '"/ci/key"'],
        [
            OTHER_ROLE,
            allowing("aws_iam_role_policy.other", "role = aws_iam_role.other.id", "arn:aws:ssm:::parameter/ci/*"),
        ],
    ],
)
def test_a_secret_with_another_user_stays_production(repo, other):
    assert "aws_ssm_parameter.runner_token" in production(repo, with_parameter("runner_token", "/ci/key", *other))


def test_what_an_own_secret_opens_is_still_reached(repo):
    value = "value = random_password.db.result"
    files = pairs.function("environment { variables = { FROM = aws_ssm_parameter.agent_key.name }; }") + hcl(
        "random_password.db: length = 20",
        f'aws_ssm_parameter.agent_key: name = "key"; type = "SecureString"; {value}',
        'aws_db_instance.orders: engine = "postgres"; password = random_password.db.result',
    )
    grant = pairs.may("ssm:GetParameter", "${aws_ssm_parameter.agent_key.arn}")
    assert production(repo, {"main.tf": pairs.AWS + files + grant}) == {"aws_db_instance.orders"}
    assert "aws_db_instance.orders" in {path.target.name for each in analyzer.scan().findings for path in each.paths}


def test_a_bucket_that_only_the_sandbox_is_handed_is_its_own(repo):
    versioning = "aws_s3_bucket_versioning.files: bucket = aws_s3_bucket.files.id"
    assert production(repo, with_bucket(versioning)) == set()


@pytest.mark.parametrize(
    "other",
    [
        [READER % "aws_s3_bucket.files.id"],
        ['aws_lambda_function.reports: function_name = "reports"; role = "arn:aws:iam::111122223333:role/agent"'],
        [READER % '"s3://acme-files/daily"'],
        [OTHER_ROLE, allowing("aws_iam_role_policy.other", "role = aws_iam_role.other.id", "arn:aws:s3:::acme-*")],
        [
            allowing(
                "aws_s3_bucket_policy.files",
                "bucket = aws_s3_bucket.files.id",
                "${aws_s3_bucket.files.arn}/*",
                ', Principal = { AWS = "arn:aws:iam::444455556666:root" }',
            )
        ],
        ["aws_cloudfront_distribution.site: origin { domain_name = aws_s3_bucket.files.bucket_domain_name; }"],
        ['terraform {; backend "s3" {; bucket = "acme-files"; key = "state"; }; }'],
        ['module "etl" {; source = "acme/etl/aws"; input = aws_s3_bucket.files.id; }'],
    ],
)
def test_a_bucket_with_another_user_stays_production(repo, other):
    assert "aws_s3_bucket.files" in production(repo, with_bucket(*other))


@pytest.mark.parametrize(
    "elsewhere",
    [
        {"compose.yaml": project({"web": {"environment": {"BUCKET": "acme-files"}}})},
        {"reports/main.tf": hcl(READER % '"acme-files"')},
    ],
)
def test_a_user_in_another_deployment_counts(repo, elsewhere):
    assert "aws_s3_bucket.files" in production(repo, with_bucket() | elsewhere)


def test_a_mark_of_production_beats_ownership(repo):
    marked = with_bucket(bucket=BUCKET + '; tags = { Environment = "prod" }')
    assert production(repo, marked) == {"aws_s3_bucket.files"}


@pytest.mark.parametrize(("name", "is_own"), [("invoices", False), ("build_cache", True), ("agent_output", True)])
def test_a_grant_alone_needs_a_name_that_says_whose_the_store_is(repo, name, is_own):
    files = with_bucket(handed="", bucket=f'aws_s3_bucket.{name}: bucket = "acme-1"')
    assert production(repo, files) == (set() if is_own else {f"aws_s3_bucket.{name}"})


@pytest.mark.parametrize(
    ("store", "is_handed", "is_own"),
    [
        ("aws_s3_bucket.customer_invoices", True, False),
        ("aws_s3_bucket.packages", False, True),
        ("aws_dynamodb_table.packages", True, False),
        ("aws_dynamodb_table.cache", True, True),
        ("aws_sqs_queue.mail_queue", False, False),
        ("aws_sqs_queue.mail_queue", True, True),
    ],
)
def test_a_name_is_read_by_the_type_of_the_store(repo, store, is_handed, is_own):
    handed = HANDED.replace("aws_s3_bucket.files", store) if is_handed else ""
    files = with_bucket(handed=handed, bucket=f"{store}: tags = {{}}")
    assert (store not in production(repo, files)) is is_own


def test_the_queue_that_feeds_the_sandbox_is_its_own_and_a_table_that_it_is_pointed_at_is_not(repo):
    blocks = hcl(
        'aws_sqs_queue.tasks: name = "tasks"',
        'aws_dynamodb_table.customers: name = "customers"',
        "aws_lambda_event_source_mapping.tasks: event_source_arn = aws_sqs_queue.tasks.arn; "
        "function_name = aws_lambda_function.agent.arn",
    )
    function = pairs.function("environment { variables = { TABLE = aws_dynamodb_table.customers.name }; }")
    assert production(repo, {"main.tf": pairs.AWS + function + blocks}) == {"aws_dynamodb_table.customers"}


@pytest.mark.parametrize(
    ("web", "expected"),
    [
        ({}, {"db"}),
        ({"environment": {"STORE": "cache"}}, {"db", "cache"}),
        ({"depends_on": ["cache"]}, {"db", "cache"}),
        ({"links": ["cache:store"]}, {"db", "cache"}),
        ({"environment": {"CACHE_URL": "${CACHE_URL}"}}, {"db", "cache"}),
        ({"env_file": ["web.env"]}, {"db", "cache", "web"}),
    ],
)
def test_a_container_that_is_the_cache_of_the_sandbox_alone_is_its_own(repo, web, expected):
    sandbox = {"environment": {"CACHE_URL": "redis://cache:6379", "DB_HOST": "db"}}
    services = {"sandbox": sandbox, "cache": {"image": "redis:7"}, "db": DB, "web": web}
    assert production(repo, {"compose.yaml": project(services)}) == expected


@pytest.mark.parametrize(("member", "is_own"), [("${google_service_account.agent.email}", True), ("etl@x.iam", False)])
def test_a_google_bucket_is_the_own_of_the_sandbox_whose_account_alone_is_granted_it(repo, member, is_own):
    blocks = hcl(
        'google_service_account.agent: account_id = "agent"',
        f"google_compute_instance.box: labels = {pairs.SANDBOX}; "
        'service_account { email = google_service_account.agent.email; scopes = ["cloud-platform"]; }',
        'google_storage_bucket.cache: name = "acme-1"',
        "google_storage_bucket_iam_member.cache: bucket = google_storage_bucket.cache.name; "
        f'role = "roles/storage.objectAdmin"; member = "serviceAccount:{member}"',
    )
    assert ("google_storage_bucket.cache" not in production(repo, {"main.tf": blocks})) is is_own


def stage(name):
    provider = f'provider "aws" {{; default_tags {{ tags = {{ Environment = "{name}" }}; }}; }}'
    table = 'module "sessions" {; source = "acme/table/aws"; name = "sessions"; }'
    role = f'aws_iam_role.agent: name = "agent"; {pairs.trusting("lambda")}'
    return hcl(provider, table, role) + pairs.function() + pairs.may("dynamodb:PutItem", "${module.sessions.arn}")


@pytest.mark.parametrize("has_production", [True, False])
def test_what_an_unread_module_makes_in_staging_is_staging_if_production_is_elsewhere(repo, has_production):
    live = {"live/main.tf": hcl('aws_dynamodb_table.sessions: name = "sessions-prod"')} if has_production else {}
    found = production(repo, {"next/main.tf": stage("staging"), **live})
    assert ("module.sessions.arn" in found) is not has_production


EXPORTED = ['output "bucket" {; value = aws_s3_bucket.NAME.id; }']
GRANTED_BY_WILDCARD = [
    OTHER_ROLE,
    "aws_iam_role_policy_attachment.other: role = aws_iam_role.other.name; "
    'policy_arn = "arn:aws:iam::aws:policy/AmazonS3FullAccess"',
    'aws_lambda_function.web: function_name = "web"; role = aws_iam_role.other.arn',
]


@pytest.mark.parametrize("other", [EXPORTED, GRANTED_BY_WILDCARD])
@pytest.mark.parametrize(("name", "is_own"), [("files", False), ("cache", True)])
def test_a_bucket_that_others_may_use_needs_a_name_for_the_work(repo, other, name, is_own):
    blocks = (block.replace("NAME", name) for block in other)
    files = with_bucket(*blocks, handed=HANDED.replace("files", name), bucket=BUCKET.replace("files", name))
    assert (f"aws_s3_bucket.{name}" not in production(repo, files)) is is_own


@pytest.mark.parametrize(("name", "is_own"), [("orders", False), ("runner", True)])
def test_a_database_named_after_a_sandbox_is_its_own_only_by_its_role(repo, name, is_own):
    services = {name: {"image": "acme/code-sandbox", "environment": {"DB_HOST": f"{name}-db"}}, f"{name}-db": DB}
    assert (f"{name}-db" not in production(repo, {"compose.yaml": project(services)})) is is_own


@pytest.mark.parametrize(
    ("other", "named", "is_own"),
    [
        ([], [], True),
        ([], ["aws_iam_role.agent"], False),
        (["aws_lambda_function.web: role = aws_iam_role.agent.arn"], [], False),
    ],
)
def test_a_production_account_spares_the_role_of_the_sandbox_alone(repo, other, named, is_own):
    repo(with_bucket(*other))
    found = {node.name for node in analyzer.scan(production=["account:111122223333", *named]).production}
    assert "aws_s3_bucket.files" in found
    assert ("aws_iam_role.agent" not in found) is is_own
