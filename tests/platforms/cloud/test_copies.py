"""Snapshots, replicas, clones, replication and logs, in each cloud."""

import pytest

from analyzer import Severity
from tests.support.copies import NETWORK, ORIGIN, machine, two
from tests.support.pairs import (
    AWS,
    GROUP,
    MEMBER,
    NEITHER,
    PRODUCTION,
    SANDBOX,
    assigned,
    aws,
    azure,
    check,
    gcp,
    hcl,
    scan,
)


def placed(group):
    return (
        'engine = "postgres"; db_subnet_group_name = aws_db_subnet_group.main.name; '
        f"vpc_security_group_ids = [aws_security_group.{group}.id]"
    )


def rds(kind, made_from, *blocks, login="password"):
    name = "cluster_identifier" if "cluster" in kind else "identifier"
    return (
        AWS
        + NETWORK
        + hcl(
            *two(kind, f'{name} = "orders-NAME"; {placed("closed")}'),
            f'{kind}.copy: {name} = "orders-masked"; {placed("agent")}; {made_from}; tags = {NEITHER}'
            + (f"; {login} = random_password.it.result" if login else ""),
            machine('user_data = "export PGPASSWORD=${random_password.it.result}"' if login else ""),
            *blocks,
        )
    )


DB, CLUSTER = "aws_db_instance", "aws_rds_cluster"
BUCKETS = [
    *two("aws_s3_bucket", 'bucket = "orders-NAME"'),
    f'aws_s3_bucket.copy: bucket = "orders-preview"; tags = {SANDBOX}',
]
READ_COPY = ("s3:GetObject", "${aws_s3_bucket.copy.arn}/*", *BUCKETS)
VOLUMES = two("aws_ebs_volume", "size = 8")
SQL = "google_sql_database_instance"


def cloud_sql(made_from):
    return gcp(
        *two(SQL, 'name = "orders-NAME"; database_version = "POSTGRES_16"', "settings { user_labels = ZONE; }"),
        f'{SQL}.copy: name = "orders-copy"; database_version = "POSTGRES_16"; {made_from};'
        f"settings {{ user_labels = {NEITHER}; "
        'ip_configuration { authorized_networks { value = "0.0.0.0/0"; }; }; }',
        "random_password.it: length = 32",
        f'google_sql_user.agent: name = "agent"; instance = {SQL}.copy.name; password = random_password.it.result',
        container='env { name = "PGPASSWORD"; value = random_password.it.result; }',
    )


GCS = [
    *two("google_storage_bucket", 'name = "orders-NAME"', "labels"),
    f'google_storage_bucket.copy: name = "orders-preview"; labels = {NEITHER}',
]
GCS.append(
    "google_storage_bucket_iam_member.it: bucket = google_storage_bucket.copy.name; "
    f'role = "roles/storage.objectViewer"; {MEMBER}'
)
DATASETS = [
    *two("google_bigquery_dataset", 'dataset_id = "NAME"', "labels"),
    f'google_bigquery_dataset.copy: dataset_id = "preview"; labels = {NEITHER}',
]
DATASETS.append(
    "google_bigquery_dataset_iam_member.it: dataset_id = google_bigquery_dataset.copy.dataset_id; "
    f'role = "roles/bigquery.dataViewer"; {MEMBER}'
)
FLEXIBLE = "azurerm_postgresql_flexible_server"
LOGIN = "secure_environment_variables = { PGPASSWORD = random_password.it.result }"
ACCOUNTS = [
    *two("azurerm_storage_account", f'name = "ordersNAME"; {GROUP}'),
    f'azurerm_storage_account.copy: name = "preview"; {GROUP}; tags = {NEITHER}',
]
APP = "azurerm_container_app.app"
CASES = {
    "RDS, a snapshot": (
        rds(
            DB,
            "snapshot_identifier = aws_db_snapshot.it.id",
            f'aws_db_snapshot.it: db_snapshot_identifier = "seed"; db_instance_identifier = {DB}.{ORIGIN}.identifier',
        ),
        f"{DB}.live",
    ),
    "RDS, an automatic snapshot": (
        rds(DB, f'snapshot_identifier = "rds:orders-{ORIGIN}-2026-03-01-04-10"'),
        f"{DB}.live",
    ),
    "RDS, a point in time": (
        rds(DB, f"restore_to_point_in_time {{ source_db_instance_identifier = {DB}.{ORIGIN}.identifier; }}"),
        f"{DB}.live",
    ),
    "RDS, a replica": (rds(DB, f"replicate_source_db = {DB}.{ORIGIN}.arn"), f"{DB}.live"),
    "Aurora, a clone": (
        rds(
            CLUSTER,
            f"restore_to_point_in_time {{ source_cluster_identifier = {CLUSTER}.{ORIGIN}.cluster_identifier; "
            'restore_type = "copy-on-write"; }',
            login="master_password",
        ),
        f"{CLUSTER}.live",
    ),
    "Aurora, a snapshot": (
        rds(
            CLUSTER,
            "snapshot_identifier = data.aws_db_cluster_snapshot.it.id",
            f"data.aws_db_cluster_snapshot.it: db_cluster_identifier = {CLUSTER}.{ORIGIN}.id",
            login="master_password",
        ),
        f"{CLUSTER}.live",
    ),
    "RDS, a snapshot that it may restore": (
        aws(
            "rds:RestoreDBInstanceFromDBSnapshot",
            "${aws_db_snapshot.it.db_snapshot_arn}",
            *two(DB, 'identifier = "NAME"'),
            f'aws_db_snapshot.it: db_snapshot_identifier = "seed"; db_instance_identifier = {DB}.{ORIGIN}.identifier',
        ),
        f"{DB}.live",
    ),
    "RDS, an export": (
        aws(
            *READ_COPY,
            *two(DB, 'identifier = "NAME"'),
            f"data.aws_db_snapshot.it: db_instance_identifier = {DB}.{ORIGIN}.identifier",
            "aws_rds_export_task.it: source_arn = data.aws_db_snapshot.it.db_snapshot_arn; "
            "s3_bucket_name = aws_s3_bucket.copy.id",
        ),
        f"{DB}.live",
    ),
    "EBS, an attached volume": (
        AWS
        + NETWORK
        + hcl(
            *VOLUMES,
            machine(),
            f"aws_ebs_snapshot.it: volume_id = aws_ebs_volume.{ORIGIN}.id",
            "aws_ebs_volume.copy: snapshot_id = aws_ebs_snapshot.it.id",
            "aws_volume_attachment.it: volume_id = aws_ebs_volume.copy.id; instance_id = aws_instance.agent.id",
        ),
        "aws_ebs_volume.live",
    ),
    "EBS, a block device": (
        AWS
        + NETWORK
        + hcl(
            *VOLUMES,
            machine("ebs_block_device { snapshot_id = aws_ebs_snapshot.it.id; }"),
            f"aws_ebs_snapshot.it: volume_id = aws_ebs_volume.{ORIGIN}.id",
        ),
        "aws_ebs_volume.live",
    ),
    "EC2, an image of a machine": (
        AWS
        + NETWORK
        + hcl(
            *two("aws_instance", "vpc_security_group_ids = [aws_security_group.closed.id]"),
            machine("ami = aws_ami_from_instance.it.id"),
            f"aws_ami_from_instance.it: source_instance_id = aws_instance.{ORIGIN}.id",
        ),
        "aws_instance.live",
    ),
    "S3, replication": (
        aws(
            *READ_COPY,
            f"aws_s3_bucket_replication_configuration.it: bucket = aws_s3_bucket.{ORIGIN}.id; "
            'rule { status = "Enabled"; destination { bucket = aws_s3_bucket.copy.arn; }; }',
        ),
        "aws_s3_bucket.live",
    ),
    "S3, replication that is off": (
        aws(
            *READ_COPY,
            "aws_s3_bucket_replication_configuration.it: bucket = aws_s3_bucket.live.id; "
            'rule { status = "«Enabled¦Disabled»"; destination { bucket = aws_s3_bucket.copy.arn; }; }',
        ),
        "aws_s3_bucket.live",
    ),
    "S3, a command": (
        aws(*READ_COPY, f'aws_instance.job: user_data = "aws s3 sync s3://orders-{ORIGIN}/ s3://orders-preview/"'),
        "aws_s3_bucket.live",
    ),
    "S3, DataSync": (
        aws(
            *READ_COPY,
            f"aws_datasync_location_s3.from: s3_bucket_arn = aws_s3_bucket.{ORIGIN}.arn",
            "aws_datasync_location_s3.to: s3_bucket_arn = aws_s3_bucket.copy.arn",
            "aws_datasync_task.it: source_location_arn = aws_datasync_location_s3.from.arn; "
            "destination_location_arn = aws_datasync_location_s3.to.arn",
        ),
        "aws_s3_bucket.live",
    ),
    "DMS": (
        aws(
            *READ_COPY,
            *two(DB, 'identifier = "NAME"'),
            f"aws_dms_endpoint.from: server_name = {DB}.{ORIGIN}.address",
            "aws_dms_s3_endpoint.to: bucket_name = aws_s3_bucket.copy.id",
            "aws_dms_replication_task.it: source_endpoint_arn = aws_dms_endpoint.from.endpoint_arn; "
            "target_endpoint_arn = aws_dms_s3_endpoint.to.endpoint_arn",
        ),
        f"{DB}.live",
    ),
    "DynamoDB, a restore": (
        aws(
            "dynamodb:Scan",
            "${aws_dynamodb_table.copy.arn}",
            *two("aws_dynamodb_table", 'name = "NAME"'),
            f'aws_dynamodb_table.copy: name = "preview"; restore_source_name = aws_dynamodb_table.{ORIGIN}.name',
        ),
        "aws_dynamodb_table.live",
    ),
    "Firehose": (
        aws(
            *READ_COPY,
            *two("aws_kinesis_stream", 'name = "NAME"'),
            "aws_kinesis_firehose_delivery_stream.it: kinesis_source_configuration { kinesis_stream_arn = "
            f"aws_kinesis_stream.{ORIGIN}.arn; }}; "
            "extended_s3_configuration { bucket_arn = aws_s3_bucket.copy.arn; }",
        ),
        "aws_kinesis_stream.live",
    ),
    "CloudWatch, a shared group": (
        aws(
            "logs:«FilterLogEvents¦PutLogEvents»",
            "${aws_cloudwatch_log_group.all.arn}:*",
            'aws_cloudwatch_log_group.all: name = "/ecs/all"',
            f"aws_ecs_task_definition.app: tags = {PRODUCTION}; "
            'container_definitions = jsonencode([{ name = "app", logConfiguration = { options = '
            "{ awslogs-group = aws_cloudwatch_log_group.all.name } } }])",
        ),
        "aws_ecs_task_definition.app",
    ),
    "CloudWatch, a function's own group": (
        aws(
            "logs:GetLogEvents",
            "arn:aws:logs:eu-west-1:111122223333:log-group:/aws/lambda/«¦agent»*",
            'aws_cloudwatch_log_group.app: name = "/aws/lambda/app"',
            f'aws_lambda_function.app: function_name = "app"; tags = {PRODUCTION}',
        ),
        "aws_lambda_function.app",
    ),
    "Cloud SQL, a clone": (cloud_sql(f"clone {{ source_instance_name = {SQL}.{ORIGIN}.name; }}"), f"{SQL}.live"),
    "Cloud SQL, a replica": (cloud_sql(f"master_instance_name = {SQL}.{ORIGIN}.name"), f"{SQL}.live"),
    "Cloud Storage, a transfer": (
        gcp(
            *GCS,
            "google_storage_transfer_job.it: transfer_spec { gcs_data_source { bucket_name = "
            f"google_storage_bucket.{ORIGIN}.name; }}; "
            "gcs_data_sink { bucket_name = google_storage_bucket.copy.name; }; }",
        ),
        "google_storage_bucket.live",
    ),
    "BigQuery, a copy": (
        gcp(
            *DATASETS,
            "google_bigquery_data_transfer_config.it: destination_dataset_id = "
            "google_bigquery_dataset.copy.dataset_id; "
            f"params = {{ source_dataset_id = google_bigquery_dataset.{ORIGIN}.dataset_id }}",
        ),
        "google_bigquery_dataset.live",
    ),
    "Compute Engine, a snapshot": (
        gcp(
            *two("google_compute_disk", 'name = "NAME"', "labels"),
            f'google_compute_snapshot.it: name = "nightly"; source_disk = google_compute_disk.{ORIGIN}.id',
            'google_compute_disk.copy: name = "copy"; snapshot = google_compute_snapshot.it.self_link',
            f'google_compute_instance.box: name = "box"; labels = {SANDBOX}; '
            "attached_disk { source = google_compute_disk.copy.id; }",
        ),
        "google_compute_disk.live",
    ),
    "Cloud Logging, a sink": (
        gcp(
            *GCS,
            f'google_cloud_run_v2_service.app: name = "app"; labels = {PRODUCTION}',
            "google_logging_project_sink.it: destination = "
            '"storage.googleapis.com/${google_storage_bucket.«copy¦made».name}"',
        ),
        "google_cloud_run_v2_service.app",
    ),
    "Azure PostgreSQL, a restore": (
        azure(
            *two(FLEXIBLE, f'name = "NAME"; {GROUP}; public_network_access_enabled = false'),
            "random_password.it: length = 32",
            f'{FLEXIBLE}.copy: name = "copy"; {GROUP}; tags = {NEITHER}; create_mode = "PointInTimeRestore"; '
            f"source_server_id = {FLEXIBLE}.{ORIGIN}.id; administrator_password = random_password.it.result",
            f'{FLEXIBLE}_firewall_rule.azure: server_id = {FLEXIBLE}.copy.id; start_ip_address = "0.0.0.0"; '
            'end_ip_address = "0.0.0.0"',
            container=LOGIN,
        ),
        f"{FLEXIBLE}.live",
    ),
    "Azure SQL, a copy": (
        azure(
            *two("azurerm_mssql_server", f'name = "NAME"; {GROUP}; public_network_access_enabled = false'),
            "random_password.it: length = 32",
            f'azurerm_mssql_server.copy: name = "copy"; {GROUP}; tags = {NEITHER}; '
            "administrator_login_password = random_password.it.result",
            "azurerm_mssql_firewall_rule.azure: server_id = azurerm_mssql_server.copy.id; "
            'start_ip_address = "0.0.0.0"; end_ip_address = "0.0.0.0"',
            f'azurerm_mssql_database.origin: name = "orders"; server_id = azurerm_mssql_server.{ORIGIN}.id',
            'azurerm_mssql_database.copy: name = "orders"; server_id = azurerm_mssql_server.copy.id; '
            'create_mode = "Copy"; creation_source_database_id = azurerm_mssql_database.origin.id',
            container=LOGIN,
        ),
        "azurerm_mssql_server.live",
    ),
    "Azure Storage, replication": (
        azure(
            *ACCOUNTS,
            assigned("Storage Blob Data Reader", "azurerm_storage_account.copy.id"),
            "azurerm_storage_object_replication.it: source_storage_account_id = "
            f"azurerm_storage_account.{ORIGIN}.id; destination_storage_account_id = azurerm_storage_account.copy.id",
        ),
        "azurerm_storage_account.live",
    ),
    "Azure disk, a snapshot": (
        azure(
            *two("azurerm_managed_disk", f'name = "NAME"; {GROUP}'),
            f'azurerm_snapshot.it: name = "nightly"; source_uri = azurerm_managed_disk.{ORIGIN}.id',
            'azurerm_managed_disk.copy: name = "copy"; source_resource_id = azurerm_snapshot.it.id',
            f'azurerm_linux_virtual_machine.box: name = "box"; {GROUP}; tags = {SANDBOX}',
            "azurerm_virtual_machine_data_disk_attachment.it: managed_disk_id = azurerm_managed_disk.copy.id; "
            "virtual_machine_id = azurerm_linux_virtual_machine.box.id",
        ),
        "azurerm_managed_disk.live",
    ),
    "a log workspace": (
        azure(
            *(f'azurerm_log_analytics_workspace.{name}: name = "{name}"; {GROUP}' for name in ("all", "own")),
            'azurerm_container_app_environment.main: name = "main"; '
            "log_analytics_workspace_id = azurerm_log_analytics_workspace.all.id",
            f'{APP}: name = "app"; {GROUP}; tags = {PRODUCTION}; '
            "container_app_environment_id = azurerm_container_app_environment.main.id",
            assigned("Log Analytics Reader", "azurerm_log_analytics_workspace.«all¦own».id"),
        ),
        APP,
    ),
}
POSSIBLE = {
    "a route to a replica, with no password": (
        rds(DB, f"replicate_source_db = {DB}.{ORIGIN}.identifier", login=None),
        f"{DB}.live",
    ),
    "a project's logs": (
        gcp(
            f'google_cloud_run_v2_service.app: name = "app"; labels = {PRODUCTION}',
            f'google_project_iam_member.logs: project = "acme"; role = "roles/logging.«viewer¦logWriter»"; {MEMBER}',
        ),
        "google_cloud_run_v2_service.app",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_a_read_of_a_copy_exposes_its_origin(repo, case):
    files, target = CASES[case]
    check(repo, files, "data-copy", target)


@pytest.mark.parametrize("case", POSSIBLE)
def test_what_may_expose_an_origin_is_medium(repo, case):
    files, target = POSSIBLE[case]
    check(repo, files, "data-copy", target, Severity.MEDIUM)
    assert max(each.severity for each in scan(repo, files, 1).findings) is Severity.MEDIUM
