"""Log stores, secret managers, backups and package sources that both zones use."""

import pytest

from analyzer import Severity
from tests.support.copies import NETWORK, ORIGIN, machine, two
from tests.support.pairs import (
    AWS,
    DIGEST,
    LIVE,
    MEMBER,
    NEITHER,
    PRODUCTION,
    SANDBOX,
    SPARE,
    aws,
    check,
    compose,
    egress,
    gcp,
    hcl,
    kube,
    pod,
    scan,
    trusting,
)

APP = "aws_lambda_function.app"
LOGS = "arn:aws:logs:eu-west-1:111122223333:log-group:"
POINTS = "arn:aws:backup:eu-west-1:111122223333:recovery-point:*"
TABLES = two("aws_dynamodb_table", 'name = "NAME"')
COPY = f'aws_s3_bucket.copy: bucket = "copy"; tags = {NEITHER}'
IMAGES = f'aws_ecr_repository.app: name = "app"; tags = {NEITHER}'
LATEST = 'data.aws_ecr_image.it: repository_name = aws_ecr_repository.app.name; image_tag = "latest"'
PINNED = "${aws_ecr_repository.app.repository_url}"
DATASETS = [
    *two("google_bigquery_dataset", 'dataset_id = "NAME"', "labels"),
    f'google_bigquery_dataset.masked: dataset_id = "masked"; labels = {SANDBOX}',
    "google_bigquery_dataset_iam_member.it: dataset_id = google_bigquery_dataset.masked.dataset_id; "
    f'role = "roles/bigquery.dataViewer"; {MEMBER}',
]
LOKI = f"loki: {{image: grafana/loki, networks: [«cell, ¦»default], ports: ['3100:3100'], {SPARE}}}"
DRIVER = "logging: {driver: loki, options: {loki-url: 'http://app:k7Qw2Zr9Lm4X@localhost:3100/loki/api/v1/push'}}"


def app(more=""):
    return f'{APP}: function_name = "app"; tags = {PRODUCTION}; {more}'


def build(more=""):
    return f'aws_codebuild_project.app: name = "app"; tags = {PRODUCTION}; {more}'


def backup(selection):
    return (
        *TABLES,
        'aws_backup_vault.it: name = "daily"',
        "aws_backup_plan.it: rule { target_vault_name = aws_backup_vault.it.name; }",
        f"aws_backup_selection.it: plan_id = aws_backup_plan.it.id; {selection}",
    )


def cluster(name, zone, spec="{}"):
    return kube("Cluster", name, f"spec: {spec}", "postgresql.cnpg.io/v1", f"{{sandpath-zone: {zone}}}")


def query(table):
    return (
        "google_bigquery_data_transfer_config.it: destination_dataset_id = google_bigquery_dataset.masked.dataset_id; "
        f'params = {{ query = "select sha256(email) from {table} where id > 0" }}'
    )


COPIES = {
    "a function's own log group": (aws("logs:FilterLogEvents", f"{LOGS}/aws/lambda/«*¦agent:*»", app()), APP),
    "one of its streams": (aws("logs:GetLogEvents", f"{LOGS}/aws/lambda/«app¦api»:log-stream:*", app()), APP),
    "a log group that is only named": (
        aws("logs:StartQuery", f"{LOGS}/shared:*", app('logging_config { log_group = "«/shared¦/own»"; }')),
        APP,
    ),
    "a build's log, unless it is off": (
        aws("logs:*", "*", build('logs_config { cloudwatch_logs { status = "«ENABLED¦DISABLED»"; }; }')),
        "aws_codebuild_project.app",
    ),
    "a task's log group": (
        aws(
            "logs:FilterLogEvents",
            f"{LOGS}/ecs/«*¦agent»",
            f'aws_ecs_task_definition.app: family = "app"; tags = {PRODUCTION}; container_definitions = jsonencode('
            '[{ name = "app", logConfiguration = { options = { awslogs-group = "/ecs/app" } } }])',
        ),
        "aws_ecs_task_definition.app",
    ),
    "a backup, by ARN": (
        aws("backup:StartRestoreJob", POINTS, *backup(f"resources = [aws_dynamodb_table.{ORIGIN}.arn]")),
        "aws_dynamodb_table.live",
    ),
    "a backup, by tag": (
        aws("backup:*", "*", *backup('selection_tag { key = "sandpath-zone"; value = "«production¦none»"; }')),
        "aws_dynamodb_table.live",
    ),
    "a cache's final snapshot": (
        AWS
        + NETWORK
        + hcl(
            *two("aws_elasticache_cluster", 'final_snapshot_identifier = "NAME-end"; security_group_ids = []'),
            "aws_elasticache_subnet_group.it: subnet_ids = [aws_subnet.main.id]",
            f'aws_elasticache_cluster.copy: engine = "redis"; snapshot_name = "{ORIGIN}-end"; tags = {NEITHER}; '
            "subnet_group_name = aws_elasticache_subnet_group.it.name; "
            "security_group_ids = [aws_security_group.agent.id]",
            machine(),
        ).replace("security_group_ids = []", "security_group_ids = [aws_security_group.closed.id]"),
        "aws_elasticache_cluster.live",
    ),
    **{
        name: (
            aws("s3:GetObject", "arn:aws:s3:::copy/*", COPY, *two("aws_s3_bucket", 'bucket = "NAME"'), block),
            "aws_s3_bucket.live",
        )
        for name, block in {
            "a copied object": f'aws_s3_object_copy.it: bucket = "copy"; source = "{ORIGIN}/users.csv"',
            "an access log": f'aws_s3_bucket_logging.it: bucket = "{ORIGIN}"; target_bucket = "copy"',
        }.items()
    },
    **{
        name: (gcp(*DATASETS, block), "google_bigquery_dataset.live")
        for name, block in {
            "a scheduled query": query(f"`acme.{ORIGIN}.users`"),
            "a scheduled query, by reference": query(f"${{google_bigquery_dataset.{ORIGIN}.dataset_id}}.users"),
            "an authorized view": f'google_bigquery_dataset_access.it: dataset_id = "{ORIGIN}"; '
            'view { dataset_id = "masked"; }',
        }.items()
    },
    "a subscription that fills a bucket": (
        gcp(
            *two("google_pubsub_topic", 'name = "NAME"', "labels"),
            f'google_storage_bucket.copy: name = "copy"; labels = {NEITHER}',
            f'google_storage_bucket_iam_member.it: bucket = "copy"; role = "roles/storage.objectViewer"; {MEMBER}',
            f'google_pubsub_subscription.it: name = "it"; topic = google_pubsub_topic.{ORIGIN}.id; '
            'cloud_storage_config { bucket = "copy"; }',
        ),
        "google_pubsub_topic.live",
    ),
    "Loki, by a log driver": (compose(LOKI, f"app: {{image: app, {LIVE}, {DRIVER}}}"), "app"),
    "Loki, by a variable": (compose(LOKI, f"app: {{image: app, {LIVE}, environment: [LOG=http://loki:3100]}}"), "app"),
    "a MinIO mirror": (
        compose(
            f"live: {{image: minio/minio, {LIVE}}}",
            f"made: {{image: minio/minio, {SPARE}}}",
            f"copy: {{image: minio/minio, networks: [cell], environment: [MINIO_ROOT_PASSWORD=$KEY], {SPARE}}}",
            f"sync: {{image: minio/mc, {SPARE}, environment: [MC_HOST_to=http://copy:9000], "
            f"command: 'mc alias set from http://{ORIGIN}:9000 && mc mirror --watch from/files to/files'}}",
            sandbox="environment: [AWS_SECRET_ACCESS_KEY=$KEY]",
        ),
        "live",
    ),
    "the address that an operator writes": (
        {
            "all.yaml": cluster("shop/live", "production")
            + cluster("shop/made", "none")
            + cluster(
                "preview",
                "sandbox",
                "{bootstrap: {pg_basebackup: {source: it}}, "
                f"externalClusters: [{{name: it, connectionParameters: {{host: {ORIGIN}-rw.shop}}}}]}}",
            )
            + pod("agent", "image: a, env: [{name: PGURL, valueFrom: {secretKeyRef: {name: preview-app, key: uri}}}]")
            + egress("agents")
        },
        "shop/live",
    ),
}
SUPPLIES = {
    "a build's cache": (
        aws(
            "s3:PutObject",
            "arn:aws:s3:::copy/«app¦app-2»/*",
            COPY,
            build('cache { type = "S3"; location = "copy/app"; }'),
        ),
        "aws_codebuild_project.app",
    ),
    "the upstream of a repository that a build is granted": (
        aws(
            "codeartifact:PublishPackageVersion",
            "arn:aws:codeartifact:eu-west-1:111122223333:package/acme/«shared¦other»/*",
            *(
                f'aws_codeartifact_repository.{name}: domain = "acme"; repository = "{name}"; tags = {NEITHER}; {more}'
                for name, more in (("shared", ""), ("other", ""), ("app", 'upstream { repository_name = "shared"; }'))
            ),
            f'aws_iam_role.app: name = "app"; {trusting("codebuild")}',
            'aws_iam_role_policy.app: role = "app"; policy = jsonencode({ Statement = [{ Effect = "Allow", '
            'Action = "codeartifact:ReadFromRepository", Resource = aws_codeartifact_repository.app.arn }] })',
            build("service_role = aws_iam_role.app.arn"),
        ),
        "aws_codebuild_project.app",
    ),
    "the latest digest": (
        aws(
            "ecr:PutImage",
            "*",
            IMAGES,
            LATEST,
            app(f'image_uri = "{PINNED}«@${{data.aws_ecr_image.it.image_digest}}¦{DIGEST}»"'),
        ),
        APP,
    ),
    "the latest image": (
        aws(
            "ecr:PutImage",
            "*",
            IMAGES,
            LATEST,
            app(f'image_uri = «data.aws_ecr_image.it.image_uri¦"{PINNED}{DIGEST}"»'),
        ),
        APP,
    ),
    "the latest version of an object": (
        aws(
            "s3:PutObject",
            "arn:aws:s3:::copy/*",
            COPY,
            'data.aws_s3_object.it: bucket = "copy"; key = "app.zip"',
            app('s3_bucket = "copy"; s3_key = "app.zip"; s3_object_version = «data.aws_s3_object.it.version_id¦"v1"»'),
        ),
        APP,
    ),
    "Airflow's DAGs": (
        aws(
            "s3:PutObject",
            "arn:aws:s3:::copy/«dags¦out»/*",
            COPY,
            f"aws_mwaa_environment.app: source_bucket_arn = aws_s3_bucket.copy.arn; "
            f'dag_s3_path = "dags"; tags = {PRODUCTION}',
        ),
        "aws_mwaa_environment.app",
    ),
    "a source repository": (
        gcp(
            'google_sourcerepo_repository.app: name = "app"',
            "google_sourcerepo_repository_iam_member.it: repository = google_sourcerepo_repository.app.name; "
            f'role = "roles/source.«writer¦reader»"; {MEMBER}',
            'google_project_iam_member.app: project = "acme"; role = "roles/storage.admin"; '
            "member = google_service_account.app.member",
            "google_cloudbuild_trigger.app: service_account = google_service_account.app.id; "
            "trigger_template { repo_name = google_sourcerepo_repository.app.name; }",
        ),
        "google_cloudbuild_trigger.app",
    ),
}


@pytest.mark.parametrize("case", COPIES)
def test_a_read_of_a_shared_store_exposes_what_fills_it(repo, case):
    files, target = COPIES[case]
    check(repo, files, "data-copy", target)


@pytest.mark.parametrize("case", SUPPLIES)
def test_a_write_to_a_shared_source_is_control_of_its_consumer(repo, case):
    files, target = SUPPLIES[case]
    check(repo, files, "supply-chain", target)


def test_a_shipper_may_send_any_log_and_a_viewer_sends_none(repo):
    relay = "relay: {image: grafana/«promtail¦grafana», environment: [URL=http://loki:3100], " + LIVE + "}"
    files = compose(LOKI.replace("«cell, ¦»", "cell, "), relay, f"app: {{image: app, {LIVE}}}")
    check(repo, files, "data-copy", "app", Severity.MEDIUM)


def test_a_log_store_that_only_the_sandbox_fills_is_not_read_as_production(repo):
    files = compose(
        "loki: {image: grafana/loki, networks: [cell, default], environment: [S3_SECRET_KEY=$KEY]}",
        f"app: {{image: app, {LIVE}, environment: [«LOG=http://loki:3100¦TZ=UTC»]}}",
        sandbox="environment: [LOG=http://loki:3100]",
    )
    worst = [max(finding.severity for finding in scan(repo, files, side).findings) for side in (1, 2)]
    assert worst[0] is Severity.HIGH
    assert worst[1] < Severity.HIGH


def test_a_log_store_behind_tls_is_only_possibly_open(repo):
    files = compose(LOKI, f"app: {{image: app, {LIVE}, environment: [LOG=https://loki:3100]}}")
    check(repo, files, "data-copy", "app", Severity.MEDIUM)
    assert max(finding.severity for finding in scan(repo, files, 1).findings) is Severity.MEDIUM


def test_the_root_token_of_a_vault_gives_the_secrets_of_its_clients(repo):
    files = compose(
        f"vault: {{image: hashicorp/vault, networks: [cell, default], "
        f"environment: [VAULT_DEV_ROOT_TOKEN_ID=$ROOT], {SPARE}}}",
        f"app: {{image: app, environment: [VAULT_ADDR=http://vault:8200], {LIVE}}}",
        sandbox="environment: [VAULT_TOKEN=$«ROOT¦OWN»]",
    )
    check(repo, files, "shared-secret", "app")


def test_a_workload_that_is_told_where_a_secret_is_uses_it(repo):
    files = aws(
        "secretsmanager:GetSecretValue",
        "${aws_secretsmanager_secret.«stripe¦other».arn}",
        *(f'aws_secretsmanager_secret.{name}: name = "{name}"; tags = {NEITHER}' for name in ("stripe", "other")),
        app("environment { variables = { STRIPE_ARN = aws_secretsmanager_secret.stripe.arn }; }"),
    )
    check(repo, files, "identity-path", APP)


@pytest.mark.parametrize("own", ["SANDBOX_GH_TOKEN", "GH_TEST_TOKEN", "WORKER_GH_TOKEN"])
def test_a_variable_that_is_set_for_the_sandbox_is_not_inherited(repo, own):
    variables = f"environment: {{GH_TOKEN: '${{«GH_TOKEN¦{own}»}}'}}"
    files = {"compose.yaml": f"services:\n  worker: {{image: a, labels: {{sandpath-zone: sandbox}}, {variables}}}\n"}
    rules = [{finding.rule.id for finding in scan(repo, files, side).findings} for side in (1, 2)]
    assert ["host-variable" in rule_ids for rule_ids in rules] == [True, False]
