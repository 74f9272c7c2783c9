"""Module calls that are not read, and resources whose type is not modelled."""

import pytest

import analyzer
from tests.support.scans import leaks

LEDGER = """
resource "aws_s3_bucket" "ledger" { bucket = "ledger" }
resource "aws_iam_role" "work" { name = "work" }
resource "aws_iam_instance_profile" "work" {
  name = "work-profile"
  role = aws_iam_role.work.name
}
"""
VPC = """
resource "aws_vpc" "main" { cidr_block = "10.0.0.0/16" }
resource "aws_subnet" "a" {
  vpc_id     = aws_vpc.main.id
  cidr_block = "10.0.1.0/24"
}
resource "aws_security_group" "box" {
  vpc_id = aws_vpc.main.id
  egress {
    protocol    = "-1"
    from_port   = 0
    to_port     = 0
    cidr_blocks = ["10.0.0.0/16"]
  }
}
resource "aws_security_group" "closed" { vpc_id = aws_vpc.main.id }
"""
BOX = """
resource "aws_instance" "box" {
  subnet_id              = aws_subnet.a.id
  vpc_security_group_ids = [aws_security_group.box.id]
  iam_instance_profile   = aws_iam_instance_profile.work.name
  tags                   = { sandpath-zone = "sandbox" }
}
"""
TAG = 'tags = { sandpath-zone = "sandbox" }'


def block(head, *lines):
    return "\n".join([f"{head} {{", *lines, "}\n"])


def module(name, *lines, source="git::https://example.com/infra.git//thing"):
    return block(f'module "{name}"', f'source = "{source}"', *lines)


def allow(action, resource, role="aws_iam_role.work.id"):
    statement = f'{{ Effect = "Allow", Action = "{action}", Resource = {resource} }}'
    policy = f"policy = jsonencode({{ Statement = [{statement}] }})"
    return block('resource "aws_iam_role_policy" "work"', f"role = {role}", policy)


READS = allow("s3:GetObject", '"${aws_s3_bucket.ledger.arn}/*"')


@pytest.fixture
def paths(repo):
    """The paths of the findings as (sandbox, target, access). A possible access ends in `?`."""

    def scan(*blocks, **options):
        repo({"main.tf": "".join(blocks)})
        return {
            (path.source.name, path.target.name, f"{path.access}{'' if path.certain else '?'}")
            for finding in leaks(analyzer.scan(**options))
            for path in finding.paths
            if path.target.name not in ("metadata", "internet")
        }

    return scan


@pytest.mark.parametrize(
    "argument",
    [
        "anything = aws_iam_role.work.arn",
        "settings = { machines = [{ profile = aws_iam_instance_profile.work.name }] }",
        'role_name = "work"',
        'instance_profile = "work-profile"',
    ],
)
def test_a_module_may_run_as_the_role_that_it_is_given(paths, argument):
    found = paths(LEDGER, READS, module("jobs", argument), sandboxes=["module.jobs"])
    assert found == {("module.jobs", "aws_s3_bucket.ledger", "read?")}


@pytest.mark.parametrize("argument", ['name = "work"', "trusted_role_arns = [aws_iam_role.work.arn]"])
def test_a_namesake_or_a_trusted_role_is_not_held(paths, argument):
    assert not paths(LEDGER, READS, module("jobs", TAG, argument))


def test_a_module_may_run_as_the_role_that_it_gives_out(paths):
    policy = allow("s3:GetObject", '"${aws_s3_bucket.ledger.arn}/*"', role="module.jobs.role_name")
    assert paths(LEDGER, policy, module("jobs", TAG)) == {("module.jobs", "aws_s3_bucket.ledger", "read?")}


def test_an_unread_sandbox_stays_a_blind_spot_and_has_no_posture(repo):
    key = 'env = { AWS_ACCESS_KEY_ID = "AKIAQ3EGRZ7XW2LMN4PD" }'
    repo({"main.tf": module("jobs", TAG, key) + block('resource "acme_job" "a"', TAG, 'role = "r"')})
    result = analyzer.scan()
    assert {node.name for node in result.sandboxes} == {"module.jobs", "acme_job.a"}
    assert leaks(result) == list(result.findings)
    assert {str(note.code) for note in result.diagnostics if note.matters} == {"unread-module", "unsupported"}


def test_a_resource_that_is_given_nothing_is_a_sandbox_only_if_it_is_named(repo):
    repo({"main.tf": block('resource "acme_desk" "a"', TAG)})
    assert not analyzer.scan().sandboxes
    assert [node.name for node in analyzer.scan(sandboxes=["acme_desk.a"]).sandboxes] == ["acme_desk.a"]


def test_a_module_may_read_the_secret_that_it_is_given(paths):
    secret = block('resource "aws_secretsmanager_secret" "prod"', 'name = "prod/db"')
    found = paths(secret, module("jobs", TAG, "login = aws_secretsmanager_secret.prod.arn"))
    assert found == {("module.jobs", "aws_secretsmanager_secret.prod", "read?")}


def test_a_root_of_modules_alone_has_paths(paths):
    subnets = "subnet_ids = module.net.private_subnets"
    jobs = module("jobs", subnets, "db_password = module.orders.password", source="acme/jobs/aws")
    found = paths(
        module("net"),
        jobs,
        module("orders", subnets, source="acme/orders/aws"),
        sandboxes=["module.jobs"],
        production=["module.orders"],
    )
    assert found == {("module.jobs", "module.orders", "reach?"), ("module.jobs", "module.orders", "credential?")}


def test_a_password_that_a_database_module_has_too_is_its_credential(paths):
    password = "password = random_password.db.result"
    found = paths('resource "random_password" "db" {}\n', module("jobs", TAG, password), module("db", password))
    assert ("module.jobs", "module.db", "credential?") in found


@pytest.mark.parametrize(
    ("group", "expected"),
    [("module.db.security_group_id", {("aws_instance.box", "module.db", "reach?")}), (None, set())],
)
def test_a_rule_to_the_group_of_a_module_leads_to_it(paths, group, expected):
    lines = ('type = "ingress"', 'protocol = "tcp"', "from_port = 5432", "to_port = 5432")
    ends = (f"security_group_id = {group}", "source_security_group_id = aws_security_group.box.id")
    rule = block('resource "aws_security_group_rule" "db"', *lines, *ends) if group else ""
    db = module("db", "subnet_ids = [aws_subnet.a.id]", "groups = [aws_security_group.closed.id]")
    assert paths(LEDGER, VPC, BOX, db, rule) == expected


@pytest.mark.parametrize(
    ("action", "target", "access"),
    [("dynamodb:GetItem", "module.books.arn", "read"), ("qldb:SendCommand", "module.books", "write?")],
)
def test_a_grant_on_an_output_leads_to_the_module(repo, action, target, access):
    repo({"main.tf": LEDGER + VPC + BOX + allow(action, "module.books.arn") + module("books")})
    found = analyzer.reach(targets=["module.books"]).paths
    assert {(path.target.name, f"{path.access}{'' if path.certain else '?'}") for path in found} == {(target, access)}


def test_harmless_resources_are_no_sandboxes_and_no_targets(repo):
    attachment = block('resource "aws_acme_attachment" "prod"', "subnet_ids = [aws_subnet.a.id]")
    others = attachment + block('resource "aws_acme_record" "box"', TAG) + module("prod_dns")
    repo({"main.tf": LEDGER + VPC + BOX + others + block('resource "aws_acme_plan" "box"', 'role = "work"')})
    result = analyzer.scan(sandboxes=["*.box"])
    assert [node.name for node in result.sandboxes] == ["aws_instance.box"]
    assert {path.target.name for finding in leaks(result) for path in finding.paths} <= {"metadata"}


@pytest.mark.parametrize(
    ("name", "argument", "is_sandbox"),
    [
        ("jobs", 'user_data = "curl -O https://example.com/actions-runner.tgz"', True),
        ("code_interpreter", 'role_arn = "r"', True),
        ("sandbox", 'role_arn = "r"', False),
        ("code_interpreter_vpc", 'role_arn = "r"', False),
    ],
)
def test_a_module_is_recognised_by_what_it_is_given(repo, name, argument, is_sandbox):
    repo({"main.tf": module(name, argument)})
    assert bool(analyzer.scan().sandboxes) is is_sandbox


def test_on_google_cloud_a_module_has_its_account_and_its_network(paths):
    member = 'member = "serviceAccount:${google_service_account.work.email}"'
    role = 'role = "roles/storage.objectViewer"'
    network = "network = google_compute_network.main.id"
    allowed = ('source_tags = ["jobs"]', 'allow { protocol = "tcp" }')
    found = paths(
        block('resource "google_service_account" "work"', 'account_id = "work"'),
        block('resource "google_storage_bucket" "ledger"', 'name = "ledger"'),
        block(
            'resource "google_storage_bucket_iam_member" "a"',
            "bucket = google_storage_bucket.ledger.name",
            role,
            member,
        ),
        block('resource "google_acme_lake" "books"'),
        block('resource "google_acme_lake_iam_member" "a"', "lake = google_acme_lake.books.name", role, member),
        block('resource "google_compute_network" "main"', 'name = "main"'),
        block('resource "google_compute_firewall" "jobs"', network, *allowed),
        module("jobs", "email = google_service_account.work.email", network, 'tags = ["jobs"]'),
        module("redis", network),
        sandboxes=["module.jobs"],
        production=["google_acme_lake.books"],
    )
    assert found == {
        ("module.jobs", "google_storage_bucket.ledger", "read?"),
        ("module.jobs", "google_acme_lake.books", "read?"),
        ("module.jobs", "module.redis", "reach?"),
    }


@pytest.mark.parametrize(("folder", "is_reached"), [("jobs", True), ("shop", False)])
def test_the_unknown_network_of_a_module_is_not_that_of_another_root(repo, folder, is_reached):
    source = "acme/thing/google"
    jobs = module("a") + module(
        "jobs", 'labels = { sandpath-zone = "sandbox" }', "network = module.a.id", source=source
    )
    redis = module("b") + module("redis", "network = module.b.id", source=source)
    repo({"jobs/main.tf": jobs, f"{folder}/redis.tf": redis})
    assert any(path.target.name == "module.redis" for path in analyzer.reach().paths) is is_reached


def test_on_azure_a_module_has_its_own_identity_and_its_subnet(paths):
    grant = ('role_definition_name = "Storage Blob Data Reader"', "principal_id = module.jobs.principal_id")
    subnet = "subnet_id = azurerm_subnet.a.id"
    found = paths(
        block('resource "azurerm_storage_account" "ledger"', 'name = "ledger"'),
        block('resource "azurerm_role_assignment" "a"', "scope = azurerm_storage_account.ledger.id", *grant),
        block('resource "azurerm_acme_lake" "books"', 'tags = { sandpath-zone = "production" }'),
        block('resource "azurerm_role_assignment" "b"', "scope = azurerm_acme_lake.books.id", *grant),
        block('resource "azurerm_virtual_network" "main"', 'name = "main"', 'address_space = ["10.0.0.0/16"]'),
        block('resource "azurerm_subnet" "a"', "virtual_network_name = azurerm_virtual_network.main.name"),
        module("jobs", TAG, subnet),
        module("postgres", subnet),
    )
    assert found == {
        ("module.jobs", "azurerm_storage_account.ledger", "read?"),
        ("module.jobs", "azurerm_acme_lake.books", "read?"),
        ("module.jobs", "module.postgres", "reach?"),
    }


def test_a_container_whose_name_is_unknown_is_shown_by_its_address_and_still_recognised(repo):
    container = block('resource "docker_container" "seat"', 'name = "sandbox-${var.owner}"', 'image = "ubuntu"')
    repo({"main.tf": 'variable "owner" {}\n' + container})
    assert [node.name for node in analyzer.scan().sandboxes] == ["docker_container.seat"]
