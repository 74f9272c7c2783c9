import re

import pytest

from analyzer.catalog import Catalog, rules_folder
from analyzer.formats.terraform.summaries.catalog import ModulesTable
from analyzer.model.facts import terraform as facts
from analyzer.syntax.embedded import decode

TABLE = Catalog().read(ModulesTable)
ROWS = TABLE.modules
STATEMENT = '{ actions = ["s3:GetObject"], resources = ["*"] }'


def call(module, body="", version=None, name="m", publisher="aws"):
    package, _, folder = module.partition("//")
    source = TABLE.publishers[publisher].registry.format(module=package) + (f"//modules/{folder}" if folder else "")
    pinned = f'version = "{version}"' if version else ""
    return f'module "{name}" {{\nsource = "{source}"\n{pinned}\n{body}\n}}\n'


def faults(found):
    return [each for each in found.diagnostics if not each.startswith("note")]


@pytest.fixture
def made(read, shown):
    """The arguments of the resources that some calls make, by type. Policies are decoded."""

    def run(text):
        found = read(text)
        assert faults(found) == []
        by_type = {}
        for each in (each for each in found.root.resources if not each.is_data):
            entries = each.arguments.entries
            arguments = {
                key: shown(decode(v) if key.endswith(("policy", "definitions")) else v) for key, v in entries.items()
            }
            by_type.setdefault(each.type, []).append(arguments)
        return by_type

    return run


@pytest.mark.parametrize("row", ROWS, ids=lambda row: f"{row.module}/{row.folders[0]}")
def test_with_every_input_unknown_each_resource_and_output_may_exist(read, row):
    summary, folder = row.configuration, row.folders[0]
    inputs = [name for name in summary.blocks["variable"] if not re.match("sets_|major|submodule", name)]
    inputs = [name for name in inputs if name not in row.renamed]
    body = "\n".join(f"{name} = var.all.{name}" for name in inputs)
    module = row.module + folder.removeprefix(".").replace("modules/", "//")
    found = read(
        'variable "all" {}\noutput "v" { value = { for k, v in module.m : k => v } }\n'
        + call(module, body, row.since or 5, publisher=row.publisher)
    )
    assert faults(found) == []
    assert {f"{each.type}.{each.name}" for each in found.root.resources if each.module == "module.m"} >= set(
        summary.blocks["resource"]
    )
    outputs = found.root.outputs["v"].entries
    assert [name for name in summary.blocks["output"] if not facts.alternatives(outputs[name])] == []
    assert set(row.main) <= set(summary.blocks["resource"])
    assert set(row.renamed.values()) <= set(summary.blocks["variable"])
    assert (
        read(call(module, "create = false", publisher=row.publisher) + 'output "v" { value = module.m }').root.managed(
            *{key.partition(".")[0] for key in summary.blocks["resource"]}
        )
        == []
    )


def test_every_file_belongs_to_a_summary_and_none_is_scanned(read):
    paths = sorted((rules_folder() / "modules").glob("*.hcl"))
    assert {path.stem for path in paths} == {"common", *TABLE.publishers, *(name for row in ROWS for name in row.files)}
    assert read({f"rules/modules/{path.name}": path.read_bytes() for path in paths}).roots == []


@pytest.mark.parametrize(
    "source",
    [
        "terraform-aws-modules/s3-bucket/aws",
        "registry.opentofu.org/terraform-aws-modules/s3-bucket/aws",
        "github.com/terraform-aws-modules/terraform-aws-s3-bucket",
        "git::https://github.com/terraform-aws-modules/terraform-aws-s3-bucket.git?ref=v4.1.0",
        "git@github.com:terraform-aws-modules/terraform-aws-s3-bucket.git",
    ],
)
def test_a_summary_stands_in_with_a_note_and_the_places_of_the_call(read, source):
    found = read(f'locals {{}}\nmodule "b" {{\n  source = "{source}"\n  bucket = "acme"\n}}')
    (bucket,) = found.root.managed("aws_s3_bucket")
    assert {"module.b", "acme"} <= set(bucket.names)
    assert (str(bucket.span), str(bucket.get("bucket").span)) == ("main.tf:2", "main.tf:4")
    (note,) = found.diagnostics
    assert note.startswith("note main.tf:2")
    assert "a built-in summary stands in" in note


def test_another_publishers_module_is_a_blind_spot(read):
    found = read('module "b" { source = "acme/s3-bucket/aws" }')
    assert found.root.resources == ()
    assert "module `b` is not analysed" in faults(found)[0]


def test_an_output_that_is_left_out_is_unknown(read):
    found = read(call("s3-bucket") + 'output "v" { value = module.m.s3_bucket_website_endpoint }')
    assert facts.is_unknown(found.root.outputs["v"])


def test_an_input_that_is_left_out_is_a_blind_spot_unless_it_is_off_or_harmless(read):
    body = 'attach_aws_fsx_lustre_csi_policy = true\nattach_aws_gateway_controller_policy = false\ndescription = "d"'
    (warning,) = faults(read(call("eks-pod-identity", body)))
    assert warning.startswith("warning main.tf:4")
    assert "leaves out `attach_aws_fsx_lustre_csi_policy`" in warning


def test_so_is_one_inside_a_node_group(read):
    body = 'name = "c"\neks_managed_node_groups = {\na = { min_size = 1, network_interfaces = [{}] }\n}'
    (warning,) = faults(read(call("eks", body)))
    assert warning.startswith("warning main.tf:6")
    assert "`network_interfaces`" in warning


@pytest.mark.parametrize(
    ("version", "name", "hops"),
    [
        ("~> 20.8", "cluster_name", 2),
        (">= 19, < 21.0", "cluster_name", 2),
        ("21.1.0", "name", 1),
        (None, "cluster_name", 2),
        (">= 19", "name", 1),
    ],
)
def test_defaults_follow_the_version(made, version, name, hops):
    found = made(call("eks", f'{name} = "c"\neks_managed_node_groups = {{ a = {{}} }}', version))
    assert found["aws_launch_template"][0]["metadata_options"][0]["http_put_response_hop_limit"] == hops
    assert found["aws_eks_node_group"][0]["cluster_name"] == "c"


def test_eks_access_entries_and_node_roles(made):
    body = """name = "c"
        access_entries = { ci = { principal_arn = "arn:ci", policy_associations = {
          all = { policy_arn = "arn:admin", access_scope = { type = "cluster" } } } } }
        eks_managed_node_groups = { a = {
          iam_role_additional_policies = { s3 = "arn:s3" }, metadata_options = null } }"""
    found = made(call("eks", body))
    assert found["aws_eks_access_policy_association"] == [
        {
            "cluster_name": "c",
            "principal_arn": "arn:ci",
            "policy_arn": "arn:admin",
            "access_scope": [{"type": "cluster"}],
        }
    ]
    assert "arn:s3" in [each["policy_arn"] for each in found["aws_iam_role_policy_attachment"]]


@pytest.mark.parametrize(
    ("module", "body"),
    [
        ("iam-role-for-service-accounts", 'policies = { a = "arn:p" }\ntrust_condition_test = "StringLike"\nPROVIDERS'),
        (
            "iam-role-for-service-accounts-eks",
            'role_policy_arns = { a = "arn:p" }\nassume_role_condition_test = "StringLike"\nPROVIDERS',
        ),
        (
            "iam-assumable-role-with-oidc",
            'create_role = true\nrole_policy_arns = ["arn:p"]\nprovider_url = module.c.oidc_provider\nSUBJECTS',
        ),
    ],
)
def test_a_service_accounts_role_trusts_the_clusters_provider(made, module, body):
    providers = (
        'oidc_providers = { a = { provider_arn = module.c.oidc_provider_arn, namespace_service_accounts = ["ns:*"] } }'
    )
    body = body.replace("PROVIDERS", providers).replace(
        "SUBJECTS", 'oidc_subjects_with_wildcards = ["system:serviceaccount:ns:*"]'
    )
    found = made(call(f"iam//{module}", body) + call("eks", 'name = "c"', name="c"))
    (statement,) = found["aws_iam_role"][0]["assume_role_policy"]["Statement"]
    issuer = statement["Principal"]["Federated"][0].partition(":oidc-provider/")[2]
    assert "module.c.aws_eks_cluster" in issuer
    assert statement["Condition"] == {"StringLike": {f"{issuer}:sub": ["system:serviceaccount:ns:*"]}}
    assert found["aws_iam_role_policy_attachment"][0]["policy_arn"] == "arn:p"


def test_the_old_assumable_role_is_opt_in_and_asks_for_a_second_factor(made):
    assert made(call("iam//iam-assumable-role", 'role_name = "r"')) == {}
    body = 'create_role = true\nrole_name = "r"\ntrusted_role_arns = ["arn:a"]\nattach_admin_policy = true'
    found = made(call("iam//iam-assumable-role", body))
    (statement,) = found["aws_iam_role"][0]["assume_role_policy"]["Statement"]
    assert (statement["Principal"], list(statement["Condition"])) == ({"AWS": ["arn:a"]}, ["Bool"])
    assert found["aws_iam_role_policy_attachment"] == [
        {"role": "r", "policy_arn": "arn:aws:iam::aws:policy/AdministratorAccess"}
    ]


@pytest.mark.parametrize("key", ["condition", "conditions"])
def test_statements_keep_their_conditions(made, key):
    statement = (
        f'{{ effect = "Deny", actions = ["*"], {key} = [{{ test = "Null", variable = "k", values = ["true"] }}] }}'
    )
    found = made(call("eks-pod-identity", f"attach_custom_policy = true\npolicy_statements = [{statement}]"))
    assert found["aws_iam_policy"][0]["policy"]["Statement"] == [
        {"Effect": "Deny", "Action": ["*"], "Condition": {"Null": {"k": ["true"]}}}
    ]


def test_a_preset_covers_everything_by_default_only_in_the_old_module(made):
    old = made(call("iam//iam-role-for-service-accounts-eks", "attach_external_secrets_policy = true"))
    assert ["arn:aws:secretsmanager:*:*:secret:*"] in [
        each["Resource"] for each in old["aws_iam_policy"][0]["policy"]["Statement"]
    ]
    assert "aws_iam_policy" not in made(
        call("iam//iam-role-for-service-accounts", "attach_external_secrets_policy = true")
    )


@pytest.mark.parametrize(
    ("flags", "gateways"),
    [("", 0), ("enable_nat_gateway = true", 2), ("enable_nat_gateway = true\nsingle_nat_gateway = true", 1)],
)
def test_private_subnets_get_out_only_by_nat(made, flags, gateways):
    subnets = """public_subnets = ["10.0.0.0/24"]
        private_subnets = ["10.0.1.0/24", "10.0.2.0/24"]
        intra_subnets = ["10.0.3.0/24"]"""
    found = made(call("vpc", f"{subnets}\n{flags}"))
    tables = [re.search(r"aws_route_table\.(\w+)", each["route_table_id"])[1] for each in found["aws_route"]]
    assert tables == ["public"] + ["private"] * gateways
    assert len(found["aws_route_table_association"]) == 4


def rules(found):
    return [
        (each["type"], each["protocol"], each["from_port"], each.get("self") or each["cidr_blocks"])
        for each in found["aws_security_group_rule"]
    ]


def test_named_rules_and_presets(made):
    body = """ingress_rules = ["ssh-tcp"]
        ingress_cidr_blocks = ["10.0.0.0/8"]
        ingress_with_cidr_blocks = [{ from_port = 1, to_port = 2, cidr_blocks = "10.1.0.0/16, ${var.v}" }]"""
    assert rules(made('variable "v" {}\n' + call("security-group", body))) == [
        ("ingress", "tcp", 22, ["10.0.0.0/8"]),
        ("ingress", "tcp", 1, ["10.1.0.0/16", "${var.v}"]),
    ]
    assert rules(made(call("security-group//postgresql", 'ingress_cidr_blocks = ["10.0.0.0/8"]'))) == [
        ("ingress", "tcp", 5432, ["10.0.0.0/8"]),
        ("ingress", "-1", 0, True),
        ("egress", "-1", 0, ["0.0.0.0/0"]),
    ]


def test_a_named_rule_that_is_not_listed_has_unknown_ports(read):
    (rule,) = read(call("security-group", 'egress_rules = ["storm-ui-tcp"]')).root.managed("aws_security_group_rule")
    assert facts.is_unknown(rule.get("from_port"))


def test_a_bucket_policy_names_its_bucket_by_placeholder(made):
    policy = 'jsonencode({ Statement = [{ Resource = "_S3_BUCKET_ARN_/*", Principal = { AWS = var.v } }] })'
    found = made('variable "v" {}\n' + call("s3-bucket", f'bucket = "b"\nattach_policy = true\npolicy = {policy}'))
    assert found["aws_s3_bucket_policy"][0]["policy"]["Statement"] == [
        {"Resource": "arn:aws:s3:::b/*", "Principal": {"AWS": "${var.v}"}}
    ]


@pytest.mark.parametrize(("flags", "kept"), [("", False), ("manage_master_user_password = false", True)])
def test_a_database_takes_the_password_only_if_rds_does_not_manage_it(made, flags, kept):
    (database,) = made(call("rds", f'password = "p"\n{flags}', "~> 6.0"))["aws_db_instance"]
    assert ("password" in database) is kept


@pytest.mark.parametrize(("flag", "policies"), [("true", 1), ("false", 0)])
def test_a_functions_statements_count_only_when_attached(made, flag, policies):
    body = f'function_name = "f"\nenvironment_variables = {{ A = "b" }}\nattach_policy_statements = {flag}'
    found = made(call("lambda", f"{body}\npolicy_statements = {{ s = {STATEMENT} }}"))
    assert len(found.get("aws_iam_role_policy", [])) == policies
    assert found["aws_lambda_function"][0]["environment"] == [{"variables": {"A": "b"}}]
    assert found["aws_lambda_function"][0]["role"].endswith(":role/f")


@pytest.mark.parametrize("ports", ["port_mappings", "portMappings"])
def test_a_service_has_its_containers_and_keeps_its_two_roles_apart(read, shown, ports):
    body = f"""cluster_name = "c"
        services = {{ s = {{
          subnet_ids = ["subnet-1"]
          tasks_iam_role_statements = [{STATEMENT}]
          container_definitions = {{ app = {{ image = "i", cpu = 1, {ports} = [{{ containerPort = 80 }}] }} }}
        }} }}"""
    found = read(call("ecs", body))
    (task,) = found.root.managed("aws_ecs_task_definition")
    assert faults(found) == []
    assert 'module.m.module.service["s"]' in task.names
    assert shown(decode(task.get("container_definitions"))) == [
        {"name": "app", "image": "i", "portMappings": [{"containerPort": 80}], "readonlyRootFilesystem": True}
    ]
    roles = [found.root.referenced(task.get(key), "aws_iam_role") for key in ("task_role_arn", "execution_role_arn")]
    assert [role.name for (role,) in roles] == ["tasks", "task_exec"]


def test_null_attributes_are_unset_and_a_statement_keeps_its_line(read):
    statement = '{ actions = ["s3:*"], resources = ["*"], conditions = null, effect = null }'
    body = f"""attach_policy_statements = true
        allowed_triggers = {{ s3 = {{ service = "s3", principal = null }} }}
        policy_statements = [
          {statement}
        ]"""
    root = read(call("lambda", body)).root
    (policy,), (trigger,) = root.managed("aws_iam_role_policy"), root.managed("aws_lambda_permission")
    assert [each.span.line for each in facts.elements(facts.get(decode(policy.get("policy")), "Statement"))] == [7]
    assert facts.literal(trigger.get("principal")) == "s3.amazonaws.com"
