"""Instances, providers, computed attributes, data sources and policies."""

import pytest

from analyzer.catalog import Catalog, prebuilt, table_names
from analyzer.formats.terraform import schema
from analyzer.model.facts import terraform as facts
from analyzer.syntax.embedded import decode, documents


def statements(policy):
    return [
        each
        for document in facts.alternatives(decode(policy))
        for each in facts.elements(facts.get(document, "Statement"))
    ]


@pytest.mark.parametrize(
    ("repeat", "expected"),
    [
        ("count = 2", {"t.r[0]": False, "t.r[1]": False}),
        ("count = 0", {}),
        ("count = var.a", {"t.r[*]": True}),
        ("count = var.a ? 1 : 0", {"t.r[*]": True}),
        ("count = var.a ? 2 : 1", {"t.r[0]": False, "t.r[1]": True}),
        ('count = length(concat(["x"], var.a))', {"t.r[0]": False, "t.r[*]": True}),
        ('for_each = toset(["b", "a"])', {'t.r["a"]': False, 't.r["b"]': False}),
        ("for_each = var.a", {"t.r[*]": True}),
        ("for_each = { for x in var.a : x.name => x }", {"t.r[*]": True}),
        ("for_each = merge({ x = 1 }, var.a ? { y = 2 } : {})", {'t.r["x"]': False, 't.r["y"]': True}),
        ('for_each = toset(["x-${var.a}", "y-${var.a}"])', {"t.r[*]": False, "t.r[*2]": False}),
    ],
)
def test_instances(evaluate, repeat, expected):
    found = evaluate("1", f'resource "t" "r" {{ {repeat} }}')
    assert {each.address: bool(each.assumption) for each in found.root.resources} == expected
    assert found.diagnostics == []


@pytest.mark.parametrize("repeat", ["count = null", 'count = "x"', "count = -1", "for_each = 3", "count = local.none"])
def test_a_count_that_cannot_be_evaluated_loses_no_resource(evaluate, repeat):
    found = evaluate("1", f'resource "t" "r" {{ {repeat} }}')
    assert found.addresses == ["t.r[*]"]
    assert len(found.diagnostics) == 1


def test_symbolic_instances_refer_to_each_other(read):
    root = read("""
        variable "teams" {}
        resource "aws_iam_role" "r" {
          for_each = var.teams
          name     = "team-${each.key}"
        }
        resource "aws_iam_role_policy" "by_key" {
          for_each = var.teams
          role     = aws_iam_role.r[each.key].name
        }
        resource "aws_iam_role_policy" "chained" {
          for_each = aws_iam_role.r
          role     = each.value.id
        }
    """).root
    role, *policies = root.resources
    for policy in policies:
        assert root.referenced(policy.get("role")) == [role]
        assert facts.text(policy.get("role")) == facts.text(role.attribute("name"))


def test_nested_and_dynamic_blocks(evaluate, shown):
    found = evaluate("[t.r.rule[0].port, t.r.rule[0].computed]", """
        resource "t" "r" {
          unset = null
          rule { port = 1 }
          dynamic "rule" {
            for_each = var.a ? [2] : []
            iterator = it
            content {
              port = it.value
              dynamic "inner" {
                for_each = { k = it.key }
                content { key = inner.key }
              }
            }
          }
          dynamic "none" {
            for_each = []
            content {}
          }
          lifecycle { ignore_changes = [rule] }
        }
    """)  # fmt: skip
    assert shown(found.root.resources[0].arguments) == {
        "rule": [{"port": 1}, {"?": {"port": 2, "inner": [{"key": "k"}]}}]
    }
    assert found.output() == [1, "${t.r.rule[0].computed}"]
    assert found.diagnostics == []


def test_one_bad_argument_spoils_nothing_else(read, shown):
    found = read('resource "t" "r" {\n  count = 2\n  block {\n    bad = abs(true)\n    good = 1\n  }\n}')
    assert shown(found.root.resources[0].get("block", "good")) == 1
    assert found.diagnostics == [
        "warning main.tf:4: `t.r.block.bad` cannot be evaluated, so it is taken as unknown: "
        "in `abs`, a number is needed, not true or false"
    ]


@pytest.mark.parametrize(
    ("resource", "expression", "expected"),
    [
        ('"aws_iam_role" "x" { name = "n" }', "aws_iam_role.x.arn", "arn:aws:iam::${account}:role/n"),
        ('"aws_iam_role" "x" { name_prefix = "n-" }', "aws_iam_role.x.id", "n-${aws_iam_role.x.name}"),
        ('"aws_iam_role" "x" { name = "n" }', 'split("/", aws_iam_role.x.arn)[1]', "n"),
        (
            '"aws_s3_bucket" "x" { bucket = var.a ? "p" : "q" }',
            "aws_s3_bucket.x.arn",
            ("arn:aws:s3:::p", "arn:aws:s3:::q"),
        ),
        (
            '"aws_ssm_parameter" "x" { name = "/a" }',
            "aws_ssm_parameter.x.arn",
            "arn:aws:ssm:${region}:${account}:parameter/a",
        ),
        ('"t" "x" {}', "t.x.id == null", False),
        ('"t" "x" {}', 't.x.id == "i-1"', False),
    ],
)
def test_computed_attributes(evaluate, resource, expression, expected):
    assert evaluate(expression, f"resource {resource}").output() == expected


def test_a_role_named_after_another_refers_to_itself(evaluate):
    roles = (
        'resource "aws_iam_role" "x" { name = "x" }\nresource "aws_iam_role" "y" { name = "${aws_iam_role.x.name}-y" }'
    )
    root = evaluate("aws_iam_role.y.arn", roles).root
    assert [each.name for each in root.referenced(root.outputs["v"])] == ["y"]


def test_providers_give_accounts_regions_and_default_tags(read, shown):
    root = read({
        "main.tf": """
            variable "other" {}
            data "aws_caller_identity" "me" {}
            provider "aws" {
              region = "eu-west-1"
              default_tags { tags = { Env = "prod" } }
            }
            provider "aws" {
              alias  = "china"
              region = "cn-north-1"
            }
            provider "aws" {
              alias = "literal"
              assume_role { role_arn = "arn:aws:iam::111122223333:role/deploy" }
            }
            provider "aws" {
              alias = "variable"
              assume_role { role_arn = "arn:aws:iam::${var.other}:role/deploy" }
            }
            provider "aws" {
              alias = "same"
              assume_role { role_arn = "arn:aws:iam::${data.aws_caller_identity.me.account_id}:role/deploy" }
            }
            provider "aws" {
              alias   = "profile"
              profile = "p"
            }
            resource "aws_sqs_queue" "q" {
              provider = aws.china
              name     = "q"
            }
            module "inherits" { source = "./m" }
            module "passed" {
              source    = "./m"
              providers = { aws = aws.literal }
            }
        """,
        "m/main.tf": 'resource "aws_iam_role" "r" { name = "r" }',
    }).root  # fmt: skip
    accounts = {each.alias: each.settings["account"] for each in root.providers}
    assert accounts[None] == accounts["china"] == accounts["same"] != accounts["profile"]
    assert (str(accounts["literal"]), str(accounts["variable"])) == ("111122223333", "${var.other}")
    assert shown(root.at("aws_sqs_queue.q").attribute("arn")) == "arn:aws-cn:sqs:cn-north-1:${account}:q"
    assert "arn:aws:iam::111122223333:role/r" in root.at("module.passed.aws_iam_role.r").names
    inherits = root.at("module.inherits.aws_iam_role.r")
    assert (shown(inherits.provider.default_tags), inherits.get("tags")) == ({"Env": "prod"}, None)


def test_data_sources_find_managed_resources(read):
    found = read({
        "main.tf": """
            module "m" { source = "./m" }
            data "aws_s3_bucket" "ours" { bucket = "data" }
            data "aws_s3_bucket" "theirs" { bucket = "elsewhere" }
            resource "aws_s3_bucket" "logs" { bucket = "${data.aws_s3_bucket.ours.id}-logs" }
            data "aws_s3_bucket" "logs" { bucket = "data-logs" }
            data "aws_vpc" "main" {
              filter {
                name   = "tag:Name"
                values = ["main"]
              }
            }
            module "waits" {
              source = "./empty"
              count  = data.aws_vpc.main.id == "" ? 0 : 1
            }
            output "v" { value = data.aws_vpc.main.id }
        """,
        "m/main.tf": 'resource "aws_s3_bucket" "b" { bucket = "data" }',
        "m/vpc.tf": 'resource "aws_vpc" "v" { tags = { Name = "main" } }',
        "empty/main.tf": "",
    })  # fmt: skip
    finds = [each.finds for each in found.root.data("aws_s3_bucket", "aws_vpc")]
    assert finds == ["module.m.aws_s3_bucket.b", None, "aws_s3_bucket.logs", "module.m.aws_vpc.v"]
    assert found.output() == "${module.m.aws_vpc.v.id}"
    assert found.diagnostics == []


def test_two_lookups_of_one_secret_agree(evaluate):
    lookup = 'data "aws_secretsmanager_secret_version" "{}" {{ secret_id = "{}" }}\n'
    lookups = lookup.format("x", "db") + lookup.format("y", "db") + lookup.format("z", "api")
    references = ", ".join(f"data.aws_secretsmanager_secret_version.{name}.secret_string" for name in "xyz")
    x, y, z = evaluate(f"[{references}]", lookups).root.outputs["v"].items
    assert x.value == y.value != z.value
    assert any(origin.secret for origin in x.value.origins)


def test_a_policy_document_merges_its_sources_and_overrides(read, shown):
    root = read("""
        variable "debug" {}
        data "aws_iam_policy_document" "base" {
          count = 1
          statement {
            sid     = "Replaced"
            actions = ["s3:*"]
          }
          statement {
            actions   = ["s3:GetObject"]
            resources = ["arn:aws:s3:::home/&{aws:username}"]
            principals {
              type        = "AWS"
              identifiers = ["a"]
            }
            principals {
              type        = "AWS"
              identifiers = ["b"]
            }
            condition {
              test     = "StringEquals"
              variable = "${var.debug}:sub"
              values   = ["x"]
            }
          }
        }
        data "aws_iam_policy_document" "all" {
          source_policy_documents   = data.aws_iam_policy_document.base[*].json
          override_policy_documents = [jsonencode({ Statement = { Sid = "Replaced", Effect = "Deny" } }), var.debug]
          dynamic "statement" {
            for_each = var.debug ? [1] : []
            content { not_actions = ["iam:*"] }
          }
        }
        output "v" { value = data.aws_iam_policy_document.all.json }
    """).root
    found = statements(root.outputs["v"])
    assert [shown(each) for each in found] == [
        {"Sid": "Replaced", "Effect": "Deny"},
        {
            "Effect": "Allow",
            "Action": ["s3:GetObject"],
            "Resource": ["arn:aws:s3:::home/${aws:username}"],
            "Principal": {"AWS": ["a", "b"]},
            "Condition": {"StringEquals": {"${var.debug}:sub": ["x"]}},
        },
        {"?": {"Effect": "Allow", "NotAction": ["iam:*"]}},
        "${var.debug}",
    ]
    assert [each.span.line for each in found[:3]] == [28, 8, 29]


POLICY = """{
\t"Statement": [
\t\t{"Action": "a", "Resource": "${bucket}/*"},
%{ if debug ~}
\t\t{"Action": "b", "Resource": ${jsonencode([bucket])}},
%{ endif ~}
\t\t{"Action": "c", "Resource": "*"}
\t]
}
"""


@pytest.mark.parametrize(
    ("expression", "file", "offset"),
    [
        ('templatefile("p.tpl", { bucket = t.b.arn, debug = var.a })', "p.tpl", 0),
        ("<<-E\n" + POLICY.replace("bucket", "t.b.arn").replace("debug", "var.a") + "E", "main.tf", 5),
    ],
)
def test_statements_in_a_template_keep_their_lines_and_references(evaluate, repo, shown, expression, file, offset):
    repo({"p.tpl": POLICY.encode()})
    root = evaluate(expression, 'resource "t" "b" {}').root
    found = {shown(each.entries["Action"]): each for each in statements(root.outputs["v"])}
    places = {action: (each.span.file, each.span.line - offset) for action, each in found.items()}
    assert places == {"a": (file, 3), "b": (file, 5), "c": (file, 7)}
    assert [shown(each.entries["Resource"]) for each in found.values()] == ["${t.b.arn}/*", ["${t.b.arn}"], "*"]
    assert [len(root.referenced(each)) for each in found.values()] == [1, 1, 0]
    assert {action: each.assumption and str(each.assumption) for action, each in found.items()} == {
        "a": None,
        "b": "`var.a` is true",
        "c": None,
    }


def test_a_file_of_yaml_documents_keeps_its_lines(evaluate, repo):
    repo({"m.yaml": "kind: A\n---\n\nkind: B\n"})
    found = documents(evaluate('file("${path.module}/m.yaml")').root.outputs["v"])
    assert [str(each.span) for each in found] == ["m.yaml:1", "m.yaml:4"]


def test_a_choice_of_policies_loses_neither(evaluate, shown):
    policy = evaluate('var.a ? jsonencode({ Statement = ["x"] }) : "{\\"Statement\\": [\\"y\\"]}"').root.outputs["v"]
    assert [shown(each) for each in statements(policy)] == [{"?": "x"}, {"?": "y"}]


def test_the_old_template_data_source_is_rendered(evaluate):
    source = 'data "template_file" "t" {\n template = "a-$${x}"\n vars = { x = var.a }\n}'
    assert evaluate("data.template_file.t.rendered", source).output() == "a-${var.a}"


def test_a_function_that_is_not_known_is_reported_even_inside_try(evaluate):
    found = evaluate('try(newer("x"), "")')
    assert found.output() == ("${newer()}", "")
    assert "the function `newer` is not known" in found.diagnostics[0]


def test_the_schema_has_the_rows_of_every_providers_file():
    built = Catalog().view(schema.build)
    files = [prebuilt(name).load() for name in table_names() if name.startswith("terraform_")]
    for section, key in (("providers", "name"), ("resources", "type"), ("data", "type")):
        assert set(getattr(built, section)) == {row[key] for file in files for row in file.get(section, [])}
