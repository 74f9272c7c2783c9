"""Who gets the secrets in a Terraform state, on each cloud."""

import pytest

from analyzer import api

DB = """
resource "random_password" "db" {}
resource "aws_db_instance" "db" { password = random_password.db.result }
"""
EPHEMERAL = """
ephemeral "random_password" "db" {}
resource "aws_db_instance" "db" { password_wo = ephemeral.random_password.db.result }
"""
READ_BACK = """
resource "aws_secretsmanager_secret" "db" { name = "db" }
resource "aws_secretsmanager_secret_version" "db" {
  secret_id        = aws_secretsmanager_secret.db.id
  secret_string_wo = ephemeral.random_password.db.result
}
KIND "aws_secretsmanager_secret_version" "db" { secret_id = aws_secretsmanager_secret.db.id }
"""
S3 = 'bucket = "acme-state"\nkey = "live/app.tfstate"'
KEY = "arn:aws:kms:eu-west-1:111122223333:key/1234"
AWS = 'provider "aws" { allowed_account_ids = ["111122223333"] }\n'


def backend(kind, settings, more=""):
    return f'terraform {{\nbackend "{kind}" {{\n{settings}\n}}\n{more}\n}}\n'


def function(objects, more=""):
    return f"""{AWS}
resource "aws_iam_role" "box" {{ name = "box" }}
resource "aws_lambda_function" "box" {{
  role = aws_iam_role.box.arn
  tags = {{ sandpath-zone = "sandbox" }}
}}
resource "aws_iam_role_policy" "box" {{
  role   = aws_iam_role.box.name
  policy = jsonencode({{ Statement = [
    {{ Effect = "Allow", Action = "s3:GetObject", Resource = "arn:aws:s3:::{objects}" }}, {more}
  ] }})
}}
"""


def gained(repo, files, target="aws_db_instance.db"):
    """Whether the sandbox surely gets to the target, possibly does, or does not."""
    repo(files if isinstance(files, dict) else {"main.tf": files})
    result = api.reach()
    assert [each.message for each in result.diagnostics if each.level == "error"] == []
    paths = [path for path in result.paths if path.target.name == target and path.via != "network"]
    return "no" if not paths else "yes" if any(path.certain for path in paths) else "maybe"


@pytest.mark.parametrize(
    ("settings", "objects", "expected"),
    [
        (S3, "acme-state/*", "yes"),
        (S3, "acme-state/live/app.tfstate", "yes"),
        (S3, "*", "yes"),
        (S3, "acme-state/work/*", "no"),
        (S3, "other/*", "no"),
        (S3, "acme-state/env:/*", "maybe"),
        (S3 + '\nworkspace_key_prefix = "spaces"', "acme-state/spaces/*", "yes"),
        (S3 + '\nworkspace_key_prefix = "spaces"', "acme-state/env:/*", "no"),
        ('bucket = "acme-state"', "acme-state/*", "yes"),
        ('bucket = "acme-state"', "acme-state/work/*", "maybe"),
        ("", "acme-state/*", "maybe"),
        ('bucket = "acme-state"\nkey = "/"', "acme-state/work/*", "no"),
    ],
)
@pytest.mark.parametrize("is_declared", [False, True])
def test_a_grant_must_cover_the_object(repo, settings, objects, expected, is_declared):
    files = {"app/main.tf": backend("s3", settings) + AWS + DB, "box/main.tf": function(objects)}
    if is_declared:
        files["base/main.tf"] = AWS + 'resource "aws_s3_bucket" "it" { bucket = "acme-state" }'
    assert gained(repo, files) == expected


@pytest.mark.parametrize(("objects", "expected"), [("live/*", "yes"), ("work/*", "no")])
def test_the_buckets_own_policy_may_open_a_state(repo, objects, expected):
    bucket = f"""resource "aws_s3_bucket" "it" {{ bucket = "acme-state" }}
resource "aws_s3_bucket_policy" "it" {{
  bucket = aws_s3_bucket.it.id
  policy = jsonencode({{ Statement = [{{
    Effect    = "Allow"
    Principal = {{ AWS = aws_iam_role.box.arn }}
    Action    = "s3:GetObject"
    Resource  = "arn:aws:s3:::acme-state/{objects}"
  }}] }})
}}"""
    assert gained(repo, backend("s3", S3) + DB + function("other/*") + bucket) == expected


@pytest.mark.parametrize(("name", "expected"), [("acme-state", "yes"), ("other", "no")])
def test_whoever_may_rewrite_the_buckets_policy_gets_the_state(repo, name, expected):
    rewrite = f'{{ Effect = "Allow", Action = "s3:PutBucketPolicy", Resource = "arn:aws:s3:::{name}" }}'
    bucket = 'resource "aws_s3_bucket" "it" { bucket = "acme-state" }'
    assert gained(repo, backend("s3", S3) + DB + function("other/*", rewrite) + bucket) == expected


def test_a_partial_backend_is_not_in_the_sandboxs_own_bucket(repo):
    bucket = 'resource "aws_s3_bucket" "it" { bucket = "scratch" }'
    assert gained(repo, backend("s3", "") + DB + function("scratch/*") + bucket) == "no"


@pytest.mark.parametrize(
    ("resources", "expected"),
    [
        (DB.replace("password =", "password_wo ="), "yes"),
        ('resource "aws_db_instance" "db" { password = "k3-vX81-mqPz" }', "yes"),
        ('variable "pw" {}\nresource "aws_db_instance" "db" { password = var.pw }', "yes"),
        ('variable "pw" { ephemeral = true }\nresource "aws_db_instance" "db" { password_wo = var.pw }', "no"),
        ('resource "aws_db_instance" "db" { manage_master_user_password = true }', "no"),
        (EPHEMERAL, "no"),
        (EPHEMERAL + READ_BACK.replace("KIND", "ephemeral"), "no"),
        (EPHEMERAL + READ_BACK.replace("KIND", "data"), "yes"),
    ],
)
def test_what_is_written_to_the_state(repo, resources, expected):
    assert gained(repo, backend("s3", S3) + resources + "\n" + function("acme-state/*")) == expected


def test_an_access_key_that_nobody_is_handed_is_in_the_state(repo):
    user = 'resource "aws_iam_user" "ci" { name = "ci" }\nresource "aws_iam_access_key" "ci" { user = "ci" }\n'
    assert gained(repo, backend("s3", S3) + user + function("acme-state/*"), "aws_iam_user.ci") == "yes"


@pytest.mark.parametrize(
    ("statement", "expected"),
    [("", "maybe"), (f'{{ Effect = "Allow", Action = "kms:Decrypt", Resource = "{KEY}" }}', "yes")],
)
def test_the_backends_key_must_be_usable(repo, statement, expected):
    files = backend("s3", f'{S3}\nkms_key_id = "{KEY}"') + DB + function("acme-state/*", statement)
    assert gained(repo, files) == expected


def test_a_declared_key_that_the_sandbox_may_not_use_seals(repo):
    key = """resource "aws_kms_key" "it" {}
resource "aws_kms_alias" "it" {
  name          = "alias/state"
  target_key_id = aws_kms_key.it.key_id
}"""
    assert gained(repo, backend("s3", f'{S3}\nkms_key_id = "alias/state"') + DB + function("*") + key) == "no"


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("state { method = method.aes_gcm.it }", "no"),
        ("state { enforced = true }", "no"),
        ("state {\nmethod = method.aes_gcm.it\nfallback { method = method.unencrypted.old }\n}", "maybe"),
        ("state { method = method.unencrypted.old }", "yes"),
        ("plan { method = method.aes_gcm.it }", "yes"),
    ],
)
def test_state_encryption(repo, content, expected):
    assert gained(repo, backend("s3", S3, f"encryption {{\n{content}\n}}") + DB + function("*")) == expected


@pytest.mark.parametrize(
    ("objects", "more", "expected"),
    [("app/*", "", "yes"), ("box/*", "", "no"), ("app/*", 'encryption = { key_provider = "pbkdf2" }', "no")],
)
def test_terragrunt(repo, objects, more, expected):
    config = '{ bucket = "acme-state", key = "${path_relative_to_include()}/terraform.tfstate" }'
    unit = 'include "root" { path = find_in_parent_folders("root.hcl") }'
    files = {
        "root.hcl": f'remote_state {{\nbackend = "s3"\nconfig = {config}\n{more}\n}}',
        "app/terragrunt.hcl": unit,
        "app/main.tf": AWS + DB,
        "box/terragrunt.hcl": unit,
        "box/main.tf": function(f"acme-state/{objects}"),
    }
    assert gained(repo, files) == expected


GOOGLE = """
provider "google" { project = "acme" }
resource "google_service_account" "box" { account_id = "box" }
resource "google_cloud_run_v2_service" "box" {
  labels = { sandpath-zone = "sandbox" }
  template { service_account = google_service_account.box.email }
}
resource "random_password" "db" {}
resource "google_sql_database_instance" "db" { root_password = random_password.db.result }
"""


def viewer(kind, on, prefix=None):
    name = f"projects/_/buckets/acme-state/objects/{prefix}"
    condition = f"condition {{ expression = \"resource.name.startsWith('{name}')\" }}" if prefix else ""
    return f"""resource "google_{kind}_iam_member" "it" {{
  {on}
  role   = "roles/storage.objectViewer"
  member = google_service_account.box.member
  {condition}
}}
"""


@pytest.mark.parametrize(
    ("grant", "expected"),
    [
        (viewer("storage_bucket", 'bucket = "acme-state"'), "yes"),
        (viewer("storage_bucket", 'bucket = "acme-state"', "live/"), "yes"),
        (viewer("storage_bucket", 'bucket = "acme-state"', "work/"), "no"),
        (viewer("storage_bucket", 'bucket = "other"'), "no"),
        (viewer("project", 'project = "acme"'), "yes"),
        (viewer("project", 'project = "other"'), "no"),
    ],
)
@pytest.mark.parametrize("bucket", ["", 'resource "google_storage_bucket" "it" { name = "acme-state" }'])
def test_gcs(repo, grant, expected, bucket):
    files = backend("gcs", 'bucket = "acme-state"\nprefix = "live/"') + GOOGLE + grant + bucket
    assert gained(repo, files, "google_sql_database_instance.db") == expected


GROUP = "/subscriptions/0000/resourceGroups/base"
ACCOUNT = f"{GROUP}/providers/Microsoft.Storage/storageAccounts/acmestate"
READER = "Storage Blob Data Reader"
AZURE = (
    backend(
        "azurerm",
        'resource_group_name = "base"\nstorage_account_name = "acmestate"\ncontainer_name = "tf"\nkey = "live/app"',
    )
    + """
provider "azurerm" { subscription_id = "0000" }
resource "azurerm_user_assigned_identity" "box" { name = "box" }
resource "azurerm_container_group" "box" {
  tags = { sandpath-zone = "sandbox" }
  identity {
    type         = "UserAssigned"
    identity_ids = [azurerm_user_assigned_identity.box.id]
  }
  container { environment_variables = {} }
}
resource "random_password" "db" {}
resource "azurerm_mssql_server" "db" { administrator_login_password = random_password.db.result }
"""
)
STORAGE = 'resource "azurerm_storage_account" "it" {\nname = "acmestate"\nresource_group_name = "base"\n}\n'


@pytest.mark.parametrize(
    ("role", "scope", "prefix", "expected"),
    [
        (READER, ACCOUNT, None, "yes"),
        (READER, GROUP, None, "yes"),
        (READER, f"{ACCOUNT}/blobServices/default/containers/tf", None, "yes"),
        (READER, f"{ACCOUNT}/blobServices/default/containers/work", None, "no"),
        (READER, ACCOUNT, "live/", "yes"),
        (READER, ACCOUNT, "work/", "no"),
        ("Storage Account Key Operator Service Role", ACCOUNT, None, "yes"),
        ("Storage Queue Data Reader", ACCOUNT, None, "no"),
        ("Reader", GROUP, None, "no"),
    ],
)
@pytest.mark.parametrize("account", ["", STORAGE])
def test_azurerm(repo, role, scope, prefix, expected, account):
    path = "@Resource[Microsoft.Storage/storageAccounts/blobServices/containers/blobs:path]"
    condition = f"condition = \"{path} StringStartsWith '{prefix}'\"" if prefix else ""
    grant = f"""resource "azurerm_role_assignment" "it" {{
  scope                = "{scope}"
  role_definition_name = "{role}"
  principal_id         = azurerm_user_assigned_identity.box.principal_id
  {condition}
}}
"""
    assert gained(repo, AZURE + grant + account, "azurerm_mssql_server.db") == expected


def test_the_key_of_a_storage_account_opens_its_states(repo):
    files = AZURE.replace("= {}", "= { A = azurerm_storage_account.it.secondary_access_key }") + STORAGE
    assert gained(repo, files, "azurerm_mssql_server.db") == "yes"


def test_the_key_of_an_account_that_is_only_looked_up_opens_its_states(repo):
    files = AZURE.replace("= {}", "= { A = data.azurerm_storage_account.it.primary_access_key }")
    assert gained(repo, files + STORAGE.replace("resource ", "data "), "azurerm_mssql_server.db") == "yes"


CONTAINER_SAS = "azurerm_storage_account_blob_container_sas"
READS = "permissions { read = true }\n"
OBJECTS = "resource_types { object = true }\n"


@pytest.mark.parametrize(
    ("kind", "settings", "expected"),
    [
        (CONTAINER_SAS, READS + 'container_name = "tf"', "yes"),
        (CONTAINER_SAS, READS + "container_name = var.container", "maybe"),
        (CONTAINER_SAS, READS + 'container_name = "work"', "no"),
        (CONTAINER_SAS, 'permissions { write = true }\ncontainer_name = "tf"', "no"),
        ("azurerm_storage_account_sas", READS + OBJECTS + "services { blob = true }", "yes"),
        ("azurerm_storage_account_sas", READS + OBJECTS + "services { queue = true }", "no"),
    ],
)
def test_a_signature_opens_the_states_that_it_reads(repo, kind, settings, expected):
    token = f"""variable "container" {{}}
data "{kind}" "it" {{
  connection_string = azurerm_storage_account.it.primary_connection_string
  {settings}
}}"""
    files = AZURE.replace("= {}", f"= {{ A = data.{kind}.it.sas }}") + STORAGE + token
    assert gained(repo, files, "azurerm_mssql_server.db") == expected


@pytest.mark.parametrize(
    ("name", "level", "expected"), [("tf", "blob", "yes"), ("tf", "private", "no"), ("site", "blob", "no")]
)
def test_an_anonymous_container(repo, name, level, expected):
    container = f"""resource "azurerm_storage_container" "it" {{
  name                  = "{name}"
  storage_account_id    = azurerm_storage_account.it.id
  container_access_type = "{level}"
}}"""
    assert gained(repo, AZURE + STORAGE + container, "azurerm_mssql_server.db") == expected


@pytest.mark.parametrize(
    ("settings", "prefix", "expected"),
    [
        (S3, "", "yes"),
        (S3, "live/", "yes"),
        (S3, "site/", "no"),
        ('bucket = "acme-state"', "site/", "maybe"),
        (f'{S3}\nkms_key_id = "{KEY}"', "", "no"),
    ],
)
def test_a_public_bucket(repo, settings, prefix, expected):
    bucket = f"""resource "aws_s3_bucket" "it" {{
  bucket = "acme-state"
  policy = jsonencode({{ Statement = [{{
    Effect = "Allow", Principal = "*", Action = "s3:GetObject", Resource = "arn:aws:s3:::acme-state/{prefix}*"
  }}] }})
}}"""
    files = backend("s3", settings) + DB + function("other/*").replace("role = aws_iam_role.box.arn", "") + bucket
    assert gained(repo, files) == expected


@pytest.mark.parametrize(("account", "expected"), [("111122223333", "yes"), ("444455556666", "no")])
def test_an_admin_reads_the_states_in_its_account(repo, account, expected):
    database = 'resource "google_sql_database_instance" "db" { root_password = "k3-vX81-mqPz" }'
    files = {
        "app/main.tf": backend("s3", S3) + AWS.replace("111122223333", account) + database,
        "box/main.tf": function("other/*", '{ Effect = "Allow", Action = "iam:*", Resource = "*" }'),
    }
    assert gained(repo, files, "google_sql_database_instance.db") == expected


@pytest.mark.parametrize(
    ("output", "expected"), [("random_password.db.result", "yes"), ("aws_db_instance.db.id", "no")]
)
def test_a_state_holds_all_the_outputs_of_one_that_its_root_reads(repo, output, expected):
    reader = """data "terraform_remote_state" "app" {
  backend = "s3"
  config  = { bucket = "acme-state", key = "live/app.tfstate" }
}"""
    files = {
        "app/main.tf": backend("s3", S3) + AWS + DB + f'output "it" {{ value = {output} }}',
        "box/main.tf": backend("s3", S3.replace("live", "box")) + function("acme-state/box/*") + reader,
    }
    assert gained(repo, files) == expected
