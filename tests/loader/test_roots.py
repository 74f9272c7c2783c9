"""Paths from one Terraform root to another: by remote state, by Terragrunt, and by a shared account."""

import pytest

import analyzer
from analyzer.model.diagnostics import UsageError
from tests.support.scans import blind_spots

DATA = """
resource "aws_s3_bucket" "customers" {
  bucket_prefix = "customers-"
  tags          = { sandpath-zone = "production" }
}
resource "aws_s3_bucket" "scratch" {
  bucket_prefix = "scratch-"
  tags          = { sandpath-zone = "sandbox" }
}
output "customers" { value = aws_s3_bucket.customers.arn }
output "scratch" { value = aws_s3_bucket.scratch.arn }
output "whole" { value = aws_s3_bucket.customers }
"""


def role(arn):
    return f"""
resource "aws_iam_role" "sandbox" {{
  name               = "sandbox"
  assume_role_policy = jsonencode({{ Statement = [] }})
  tags               = {{ sandpath-zone = "sandbox" }}
}}
resource "aws_iam_role_policy" "read" {{
  role   = aws_iam_role.sandbox.id
  policy = jsonencode({{ Statement = [{{ Effect = "Allow", Action = "s3:GetObject", Resource = "${{{arn}}}/*" }}] }})
}}
"""


def backend(key):
    return f'terraform {{\n backend "s3" {{\n bucket = "state"\n key = "{key}"\n }}\n}}\n'


def state(key, name="data"):
    config = f'{{ bucket = "state", key = "{key}" }}'
    return f'data "terraform_remote_state" "{name}" {{\n backend = "s3"\n config = {config}\n}}\n'


def on_customers(**options):
    paths = analyzer.reach(sources=["sandbox"], targets=["aws_s3_bucket.customers"], **options).paths
    return next((f"{each.access}{'' if each.certain else '?'}" for each in paths), None)


def errors():
    return [each.message for each in analyzer.scan().diagnostics if each.level == "error"]


@pytest.mark.parametrize(("output", "access"), [("customers", "read"), ("whole.arn", "read"), ("scratch", None)])
def test_remote_state_gives_the_outputs_of_the_root_with_that_backend(repo, output, access):
    reader = state("data") + role(f"data.terraform_remote_state.data.outputs.{output}")
    decoy = backend("decoy") + 'output "customers" { value = "x" }'
    repo({"agents/main.tf": reader, "data/main.tf": backend("data") + DATA, "decoy/main.tf": decoy})
    assert on_customers() == access
    assert blind_spots(analyzer.scan()) == []


def test_a_local_state_is_found_by_its_path(repo):
    source = (
        'data "terraform_remote_state" "d" {\n backend = "local"\n config = { path = "../data/terraform.tfstate" }\n}'
    )
    repo({"agents/main.tf": source + role("data.terraform_remote_state.d.outputs.customers"), "data/main.tf": DATA})
    assert on_customers() == "read"


def test_a_state_that_no_root_writes_is_unknown_and_a_blind_spot(repo):
    reader = state("elsewhere") + role("data.terraform_remote_state.data.outputs.customers")
    repo({"agents/main.tf": reader, "data/main.tf": backend("data") + DATA})
    assert on_customers() != "read"
    assert any("no scanned root has the backend" in each for each in blind_spots(analyzer.scan()))


@pytest.mark.parametrize("length", [1, 40])
def test_roots_may_read_each_other_but_a_value_may_not_need_itself(repo, length):
    def root(own, other, value):
        chain = "".join(f"v{at} = local.v{at + 1}\n" for at in range(length))
        outputs = 'output "fixed" { value = "x" }\noutput "passed" { value = local.v0 }'
        last = f"v{length} = data.terraform_remote_state.data.outputs.{value}"
        return f"{backend(own)}{state(other)}locals {{\n{chain}{last}\n}}\n{outputs}"

    repo({"a/main.tf": root("a", "b", "passed"), "b/main.tf": root("b", "a", "fixed")})
    assert errors() == []
    repo({"b/main.tf": root("b", "a", "passed")})
    assert any("cycle" in each for each in errors())


ROOT_HCL = """
locals { shared = read_terragrunt_config(find_in_parent_folders("env.hcl")) }
remote_state {
  backend = "s3"
  config  = { bucket = "state", key = "${path_relative_to_include()}/tfstate" }
}
generate "provider" {
  path     = "provider.tf"
  contents = <<EOF
provider "aws" {
  region              = "${get_env("REGION")}"
  allowed_account_ids = ["${local.shared.locals.account}"]
}
EOF
}
inputs = { grants = { first = "arn:aws:s3:::none" }, name = basename(get_terragrunt_dir()) }
"""


def terragrunt(inputs, include="", parent="root.hcl"):
    finder = f'find_in_parent_folders("{parent}")'
    data = 'terraform { source = "../../../modules//data" }'
    module = 'variable "grants" {}\nvariable "name" {}\nterraform {\n backend "s3" {}\n}'
    return {
        f"live/{parent}": ROOT_HCL,
        "live/eu/env.hcl": 'locals { account = "111122223333" }',
        "live/eu/data/terragrunt.hcl": f"include {{ path = {finder} }}\n{data}",
        "live/eu/agents/terragrunt.hcl": f"""
            include "root" {{
              path   = {finder}
              expose = true
              {include}
            }}
            terraform {{ source = "${{get_repo_root()}}/modules/agents" }}
            dependency "data" {{
              config_path  = "../data"
              mock_outputs = {{ customers = "arn:aws:s3:::mock" }}
            }}
            locals {{ account = include.root.locals.shared.locals.account }}
            inputs = {inputs}
            """,
        "modules/data/main.tf": DATA,
        "modules/agents/main.tf": module + role('lookup(var.grants, "second", "none")'),
    }


@pytest.mark.parametrize("parent", ["root.hcl", "terragrunt.hcl"])
@pytest.mark.parametrize(("output", "access"), [("customers", "read"), ("scratch", None)])
def test_a_unit_is_a_root_with_the_outputs_of_its_dependencies(repo, parent, output, access):
    repo(terragrunt(f"{{ grants = {{ second = dependency.data.outputs.{output} }} }}", parent=parent))
    assert on_customers() == access
    result = analyzer.scan()
    assert [each.name for each in result.coverage.deployments] == ["live/eu/agents", "live/eu/data"]
    assert "arn:aws:iam::111122223333:role/sandbox" in result.sandboxes[0].names
    assert blind_spots(result) == []


def test_a_scanned_unit_brings_the_units_that_it_depends_on(repo):
    repo(terragrunt("{ grants = { second = dependency.data.outputs.customers } }"))
    assert on_customers(paths=["live/eu/agents"]) == "read"


@pytest.mark.parametrize(("strategy", "name"), [("shallow", "none-agents"), ("deep", "kept-agents")])
def test_included_inputs_are_merged(repo, strategy, name):
    files = terragrunt('{ grants = { second = "x" } }', f'merge_strategy = "{strategy}"')
    named = 'name = "${can(var.grants.first) ? "kept" : "none"}-${var.name}"'
    files["modules/agents/main.tf"] = files["modules/agents/main.tf"].replace('name               = "sandbox"', named)
    repo(files)
    assert name in analyzer.scan().sandboxes[0].names


def test_remote_state_finds_a_unit(repo):
    files = {path: text for path, text in terragrunt("{}").items() if "agents" not in path}
    repo(
        {**files, "own/main.tf": state("eu/data/tfstate") + role("data.terraform_remote_state.data.outputs.customers")}
    )
    assert on_customers() in ("read", "read?")


def test_a_remote_source_is_summarised_or_a_blind_spot(repo):
    unit = (
        'terraform {{ source = "{}" }}\ninputs = {{ bucket = "customers", tags = {{ sandpath-zone = "production" }} }}'
    )
    repo(
        {
            "data/terragrunt.hcl": unit.format("tfr:///terraform-aws-modules/s3-bucket/aws?version=4.1.0"),
            "other/terragrunt.hcl": unit.format("git::ssh://git@example.com/modules.git//x?ref=v1"),
            "agents/terragrunt.hcl": """
                dependency "data" { config_path = "../data" }
                inputs = { arn = dependency.data.outputs.s3_bucket_arn }
                """,
            "agents/main.tf": 'variable "arn" {}' + role("var.arn"),
        }
    )
    paths = analyzer.reach(sources=["sandbox"], targets=["customers"]).paths
    assert [(str(each.access), each.certain) for each in paths] == [("read", True)]
    (only,) = blind_spots(analyzer.scan())
    assert "example.com/modules//x" in only


def test_a_unit_runs_nothing_and_does_not_see_our_environment(repo, monkeypatch):
    monkeypatch.setenv("ARN", "*")
    inputs = 'inputs = { arn = get_env("ARN", "arn:aws:s3:::none"), ran = run_cmd("touch", "ran") }'
    root = repo({"terragrunt.hcl": inputs, "main.tf": 'variable "arn" {}' + role("var.arn") + DATA})
    assert on_customers() is None
    assert not (root / "ran").exists()


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("inputs = {", "invalid"),
        ('include { path = "terragrunt.hcl" }', "cannot include another"),
        ('include { path = "../../outside.hcl" }', "is not here"),
        ('inputs = read_terragrunt_config("terragrunt.hcl").inputs', "cycle"),
        ('dependency "d" { config_path = "gone" }\ninputs = { arn = dependency.d.outputs.x }', "is not here"),
        ("inputs = 3", "a map is needed"),
        ('terraform { source = "../../outside" }', "outside the repository"),
        ("terraform { source = [] }", "not known"),
    ],
)
def test_a_broken_unit_is_reported(repo, text, said):
    repo({"terragrunt.hcl": text, "main.tf": 'variable "arn" {}' + role("var.arn")})
    assert any(said in each.message for each in analyzer.scan().diagnostics)


@pytest.mark.parametrize(
    ("ours", "theirs", "access"),
    [("main", "main", "read"), ("lab", "main", None), ("111122223333", "444455556666", None)],
)
def test_the_configuration_says_which_roots_share_an_account(repo, ours, theirs, access):
    rows = f"[{{terraform: agents, account: '{ours}'}}, {{terraform: data, account: '{theirs}'}}]"
    data = DATA.replace('bucket_prefix = "customers-"', 'bucket = "customers"')
    config = f"version: 1\ndeployments: {rows}"
    repo({"agents/main.tf": role('"arn:aws:s3:::customers"'), "data/main.tf": data, "sandpath.yaml": config})
    assert on_customers() == access


@pytest.mark.parametrize(("chosen", "access"), [("open", "read"), ("closed", None)])
def test_the_configuration_chooses_the_variable_files_of_a_root(repo, chosen, access):
    main = 'variable "open" {}' + DATA + role("(var.open ? aws_s3_bucket.customers : aws_s3_bucket.scratch).arn")
    config = f"version: 1\ndeployments: [{{terraform: infra, var_files: [infra/{chosen}.tfvars]}}]"
    variables = {"infra/open.tfvars": "open = true", "infra/closed.tfvars": "open = false"}
    repo({"infra/main.tf": main, "sandpath.yaml": config, **variables})
    assert on_customers() == access


@pytest.mark.parametrize("row", ["{terraform: gone}", "{terraform: ., var_files: [gone.tfvars]}", "{terraform: [a]}"])
def test_a_wrong_terraform_deployment_is_a_usage_error(repo, row):
    repo({"main.tf": DATA, "sandpath.yaml": f"version: 1\ndeployments:\n  - {row}"})
    with pytest.raises(UsageError, match=r"sandpath\.yaml:3"):
        analyzer.scan()


@pytest.fixture
def two(repo):
    """Two git work trees, `app` and `infra`."""
    return lambda files: repo({"app/.git/HEAD": "", "infra/.git/HEAD": "", **files})


def test_a_path_crosses_repositories_and_names_the_files_of_each(two):
    reader = state("data") + role("data.terraform_remote_state.data.outputs.customers")
    two({"app/main.tf": reader, "infra/main.tf": backend("data") + DATA})
    (finding,) = analyzer.scan(["app", "infra"]).findings
    assert (finding.paths[0].source.span.file, finding.paths[0].target.span.file) == ("app/main.tf", "infra/main.tf")


def test_no_repository_reads_the_files_of_another(two):
    compose = "services: {sandbox: {image: alpine, env_file: ../infra/private.env}}"
    main = 'module "m" { source = "../infra/module" }\noutput "o" { value = file("../infra/private.env") }'
    root = two({"app/compose.yaml": compose, "app/main.tf": main, "infra/private.env": "A=b", "infra/module/a.tf": ""})
    (root / "app/.env").symlink_to("../infra/private.env")
    result = analyzer.scan(["app", "infra"])
    assert "infra/private.env" not in result.coverage.files
    assert any("module `m` is not analysed" in each for each in blind_spots(result))


def test_each_repository_has_its_own_configuration_and_ignores_and_config_covers_all(two):
    service = "services: {{{}: {{image: alpine}}}}".format
    two(
        {
            "app/compose.yaml": service("one"),
            "app/old/compose.yaml": service("sandbox"),
            "app/sandpath.yaml": "version: 1\nzones: {sandbox: [one]}\nexclude: [old]",
            "infra/old/compose.yaml": service("two"),
            "infra/local/compose.yaml": service("sandbox"),
            "infra/.gitignore": "local",
            "infra/sandpath.yaml": "version: 1\nzones: {sandbox: [two]}",
            "all.yaml": "version: 1\nzones: {sandbox: [two]}\nexclude: [app/old]",
        }
    )
    assert {each.name for each in analyzer.scan(["app", "infra"]).sandboxes} == {"one", "two"}
    assert {each.name for each in analyzer.scan(["app", "infra"], config="all.yaml").sandboxes} == {"two"}


def test_the_configuration_of_one_repository_cannot_name_the_files_of_another(two):
    two({"app/sandpath.yaml": "version: 1\ndeployments: [{terraform: ../infra}]", "infra/main.tf": DATA})
    with pytest.raises(UsageError, match="stay inside the repository"):
        analyzer.scan(["app", "infra"])


def test_an_empty_submodule_of_one_repository_is_a_blind_spot(two):
    two({"app/.gitmodules": '[submodule "k"]\n\tpath = deploy', "infra/main.tf": DATA})
    assert any("submodule `app/deploy` is empty" in each for each in blind_spots(analyzer.scan(["app", "infra"])))


def test_terragrunt_runs_in_the_account_of_its_provider(repo):
    same = "var.account == data.aws_caller_identity.own.account_id"
    main = 'variable "account" {}\ndata "aws_caller_identity" "own" {}' + DATA
    main += role(f"({same} ? aws_s3_bucket.customers : aws_s3_bucket.scratch).arn")
    repo({"terragrunt.hcl": "inputs = { account = get_aws_account_id() }", "main.tf": main})
    assert on_customers() == "read"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_units_saved_on_windows_read_the_same(repo, encoding):
    files = terragrunt("{ grants = { second = dependency.data.outputs.customers } }")
    repo({path: text.replace("\n", "\r\n").encode(encoding) for path, text in files.items()})
    assert on_customers() == "read"
    assert blind_spots(analyzer.scan()) == []
