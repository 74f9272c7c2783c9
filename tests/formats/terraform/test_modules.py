"""Roots, variable files, kinds of file, and local and remote modules."""

import json

import pytest

from analyzer.formats.terraform.sources import Remote, parse_remote
from analyzer.model.facts import terraform as facts

ECHO = 'variable "x" { default = "default" }\noutput "v" { value = var.x }\n'
BUCKET = 'variable "name" {}\nresource "aws_s3_bucket" "this" {\n  bucket = var.name\n  acl = "private"\n}\n'
REMOTE = '\nmodule "b" {\n  source = "acme/bucket/aws//modules/b"\n  name   = "data"\n}\n'


def environments(found, shown):
    return {root.deployment.name: shown(root.outputs["v"]) for root in found.roots}


def test_roots_are_the_folders_that_nothing_calls(read):
    call = 'module "m" { source = "../../modules/m" }'
    found = read({"envs/a/main.tf": call, "envs/b/main.tf": call, "modules/m/main.tf": "", "examples/x/main.tf": ""})
    assert [root.folder for root in found.roots] == ["envs/a", "envs/b"]
    assert found.roots[0].deployment.files == ("envs/a/main.tf", "modules/m/main.tf")
    assert not found.roots[0].deployment.alternatives


def test_a_module_may_lie_outside_the_scanned_path_but_not_the_repository(read):
    calls = 'module "in" { source = "../m" }\nmodule "out" { source = "../../m" }'
    found = read(
        {"live/main.tf": calls, "m/main.tf": 'resource "t" "r" {}', "../m/main.tf": 'resource "t" "no" {}'}, ["live"]
    )
    assert found.addresses == ["module.in.t.r"]
    assert found.diagnostics == [
        "warning live/main.tf:2: module `out` is not analysed: its files lie outside the repository"
    ]


def test_files_outside_the_repository_are_not_read(evaluate, repo):
    root = repo({"../outside.txt": "private"})
    (root / "link.txt").symlink_to(root.parent / "outside.txt")
    found = evaluate(
        f'[file("../outside.txt"), file("{root.parent}/outside.txt"), file("link.txt"), filemd5("link.txt")]'
    )
    assert all(map(facts.is_unknown, found.root.outputs["v"].items))
    assert all("outside the repository" in each for each in found.diagnostics)


@pytest.mark.parametrize(
    ("files", "given", "expected"),
    [
        ([], [], "default"),
        (["terraform.tfvars.example", "example.tfvars"], [], "default"),
        (["terraform.tfvars"], [], "terraform.tfvars"),
        (["terraform.tfvars", "a.auto.tfvars", "b.auto.tfvars.json"], [], "b.auto.tfvars.json"),
        (["a.auto.tfvars", "dev.tfvars", "prod.tfvars"], ["prod.tfvars", "dev.tfvars"], "dev.tfvars"),
    ],
)
def test_precedence_of_variable_files(read, files, given, expected):
    texts = {name: json.dumps({"x": name}) if name.endswith(".json") else f'x = "{name}"' for name in files}
    assert read({"main.tf": ECHO, ".gitignore": "*.tfvars*"} | texts, var_files=tuple(given)).output() == expected


def test_each_environment_is_a_deployment_and_a_rival_of_the_others(read, shown):
    found = read({
        "main.tf": 'variable "x" {}\nvariable "y" {}\noutput "v" { value = "${var.x}${var.y}" }',
        "envs/common.tfvars": 'y = "!"',
        "envs/dev.tfvars": 'x = "dev"',
        "envs/prod/terraform.tfvars": 'x = "prod"',
        "envs/state.tfvars": 'bucket = "state"',
    })  # fmt: skip
    assert environments(found, shown) == {
        ". with envs/dev.tfvars": "dev!",
        ". with envs/prod/terraform.tfvars": "prod!",
    }
    first, second = found.roots
    assert (first.deployment.alternatives, first.scope) == ({second.deployment}, second.scope)


def test_variable_files_beside_a_root_belong_to_it(read, shown):
    found = read({"infra/main.tf": ECHO, "vars/prod.tfvars": 'x = "prod"', "vars/other.tfvars": "z = 1"})
    assert list(environments(found, shown).values()) == ["prod"]


def test_types_convert_and_optional_attributes_get_defaults(read):
    found = read("""
        variable "x" {
          type = map(object({
            port = number
            tags = optional(set(string), ["b", "a", "a"])
            deep = optional(object({ on = optional(bool, "true") }), {})
            none = optional(string)
          }))
          default = { k = { port = "80", tags = null, dropped = 1 } }
        }
        variable "y" { type = object({ size = optional(number, 1), name = string }) }
        output "v" { value = [var.x.k, var.y] }
    """)
    known = {"port": 80, "tags": ["a", "b"], "deep": {"on": True}, "none": None}
    assert found.output() == [known, {"size": ("${var.y.size}", 1), "name": "${var.y.name}"}]


@pytest.mark.parametrize(("nullable", "expected"), [("true", None), ("false", "default")])
def test_null_gives_the_default_only_where_the_variable_is_not_nullable(read, nullable, expected):
    inner = f'variable "x" {{\n default = "default"\n nullable = {nullable}\n}}\noutput "v" {{ value = var.x }}'
    outer = 'module "m" {\n source = "./m"\n x = null\n}\noutput "v" { value = module.m.v }'
    assert read({"main.tf": outer, "m/main.tf": inner}).output() == expected


def test_values_keep_the_line_that_spelt_them_and_resources_their_calls(read):
    call = 'locals { names = ["a"] }\n'
    call += 'module "m" {\n  source = "./m"\n  for_each = toset(local.names)\n  name = each.key\n}'
    (bucket,) = read({"main.tf": call, "m/main.tf": BUCKET}).root.resources
    assert bucket.names == ('module.m["a"].aws_s3_bucket.this', "a", "arn:aws:s3:::a")
    assert (str(bucket.get("bucket").span), str(bucket.get("acl").span)) == ("main.tf:1", "m/main.tf:4")
    assert [str(link.span) for link in bucket.span.chain] == ["main.tf:2"]


def test_modules_may_feed_each_other(read):
    both = 'variable "x" {}\noutput "fixed" { value = "f" }\noutput "echo" { value = var.x }'
    call = 'module "{}" {{\n source = "./m"\n x = module.{}.fixed\n}}\n'
    found = read(
        {
            "main.tf": call.format("a", "b") + call.format("b", "a") + 'output "v" { value = merge(module.a) }',
            "m/main.tf": both,
        }
    )
    assert (found.output(), found.diagnostics) == ({"fixed": "f", "echo": "f"}, [])


def test_overrides_and_tofu_files(read, shown):
    found = read({
        "main.tf": 'resource "t" "r" {\n a = 1\n b = local.x\n rule { n = 1 }\n rule { n = 2 }\n}\nlocals { x = 1 }',
        "a_override.tf": 'resource "t" "r" {\n a = 2\n rule { n = 3 }\n}\nlocals { x = 2 }',
        "extra.tf": 'resource "t" "terraform" {}',
        "extra.tofu": 'resource "t" "tofu" {}',
    })  # fmt: skip
    assert found.addresses == ["t.tofu", "t.r"]
    assert shown(found.root.at("t.r").arguments) == {"a": 2, "b": 2, "rule": [{"n": 3}]}


def test_json_syntax(read, shown):
    dynamic = {"rule": {"for_each": "${var.ports}", "content": {"port": "${rule.value}"}}}
    document = {
        "//": "a comment",
        "variable": {"ports": {"type": "list(number)", "default": ["1"]}, "raw": {"default": "${x}"}},
        "provider": {"aws": [{"alias": "west", "region": "us-west-2"}]},
        "resource": {
            "t": {"r": {"provider": "aws.west", "name": "n-${var.raw}", "dynamic": dynamic, "block": {"a": 1}}}
        },
        "output": {"v": {"value": "${t.r.block[0].a}"}},
    }
    found = read({"main.tf.json": json.dumps(document, indent=1)})
    (resource,) = found.root.resources
    assert shown(resource.arguments) == {"name": "n-${x}", "block": {"a": 1}, "rule": [{"port": 1}]}
    assert (resource.provider.alias, resource.get("name").span.line) == ("west", resource.span.line + 2)
    assert (found.output(), found.diagnostics) == (1, [])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(read, encoding):
    text = 'output "v" {\n  value = <<-E\n    é\n    E\n}'.replace("\n", "\r\n")
    assert read({"main.tf": text.encode(encoding)}).output() == "é\n"


def test_an_unreadable_file_is_reported_once_and_the_rest_is_read(read):
    found = read({"bad.tf": 'locals {\n  x = "${\n}', "main.tf": 'resource "t" "r" { a = local.x }'})
    assert found.addresses == ["t.r"]
    assert [each.split(":")[0] for each in found.diagnostics] == ["error bad.tf"]


def test_a_remote_module_is_a_named_blind_spot(read):
    found = read(REMOTE + 'resource "t" "r" { a = module.b.arn }')
    assert found.diagnostics == [
        "warning main.tf:1: module `b` is not analysed: its files are in `acme/bucket/aws//modules/b` and not here;"
        " run `sandpath fetch` to have it read"
    ]
    assert facts.is_unknown(found.root.at("t.r").get("a"))
    assert facts.literal(found.root.missing_modules[0].arguments.entries["name"]) == "data"


def installed(source):
    row = {"Key": "b", "Source": source, "Dir": ".terraform/modules/b/modules/b"}
    return {
        "main.tf": REMOTE,
        ".gitignore": ".terraform",
        ".terraform/modules/modules.json": json.dumps({"Modules": [row]}),
        ".terraform/modules/b/modules/b/main.tf": BUCKET,
    }


def test_an_installed_module_is_read_and_reported_at_its_call(read):
    found = read(installed("registry.terraform.io/acme/bucket/aws//modules/b"))
    (bucket,) = found.root.resources
    assert [str(each.span) for each in (bucket, bucket.get("acl"), bucket.get("bucket"))] == [
        "main.tf:1",
        "main.tf:1",
        "main.tf:3",
    ]
    assert (found.root.deployment.files, found.diagnostics) == (("main.tf",), [])


def test_an_installed_module_from_another_source_is_stale(read):
    assert read(installed("other/bucket/aws")).addresses == []


@pytest.mark.parametrize(
    "address",
    [
        "git::https://user:hunter2@example.com/o/r.git//sub?ref=v1",
        "git::ssh://git@example.com/o/r.git//sub?depth=1&ref=v1",
        "git@example.com:o/r.git//sub?ref=v1",
        "example.com/o/r//sub?ref=v1",
    ],
)
def test_remote_addresses_have_one_form_without_credentials(address):
    assert parse_remote(address) == Remote("example.com/o/r", "sub", "v1")


def test_what_is_passed_over_is_said(read):
    found = read({"main.tf": ECHO, "a/terragrunt.stack.hcl": "", "other.tfvars": "y = 1"}, var_files=("other.tfvars",))
    assert [each.split(":")[0] for each in found.diagnostics] == [
        "warning a/terragrunt.stack.hcl",
        "warning other.tfvars",
    ]
