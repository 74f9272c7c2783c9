"""What evaluation keeps of values that exist only at deploy time."""

import pytest

from analyzer.model.facts import terraform as facts

PASSWORD = 'resource "random_password" "p" {}'
BUCKETS = 'resource "aws_s3_bucket" "x" { bucket = "x" }\nresource "aws_s3_bucket" "y" { bucket = "y" }'


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ('"a-${var.a}"', "a-${var.a}"),
        ('format("%s/%s", "a", var.a)', "a/${var.a}"),
        ('join("-", ["a", var.a])', "a-${var.a}"),
        ('upper("a-${var.a}")', "A-${upper(var.a)}"),
        ('trimprefix("https://${var.a}", "https://")', "${var.a}"),
        ('replace("https://${var.a}/x", "https://", "")', "${var.a}/x"),
        ('startswith("arn:${var.a}", "arn")', True),
        ('"x-${var.a}" == "y"', False),
        ("var.a == var.a", True),
        ("var.a && false", False),
        ("var.a || true", True),
        ('var.a ? "x" : "y"', ("x", "y")),
        ('var.a ? "x" : "x"', "x"),
        ('"${var.a ? "x" : "y"}-z"', ("x-z", "y-z")),
        ('upper(var.a ? "x" : "y")', ("X", "Y")),
        ('(var.a ? "x" : "y") == "z"', False),
        ('var.a ? ["x", "y"] : ["x"]', ["x", {"?": "y"}]),
        ('concat(["x"], var.a)', ["x", {"?": "${var.a[*]}"}]),
        ('length(concat(["x"], var.a)) > 0', True),
        ('contains(concat(var.a, ["x"]), "x")', True),
        ('concat(var.a ? ["x"] : [], ["y"])[0]', ("x", "y")),
        ('[for each in var.a : "${each}/*"]', [{"?": "${var.a[*]}/*"}]),
        ('[for each in ["x", "y"] : each if each == var.a]', [{"?": "x"}, {"?": "y"}]),
        ("[for x in var.a : x if x != [for y in var.a : y][length(var.a) - 1]]", [{"?": "${var.a[*]}"}]),
        ("merge(var.a, { x = 1 }).x", 1),
        ("merge(var.a, { x = 1 }).y", "${var.a.y}"),
        ("merge({ x = 1 }, var.a ? { x = 2, y = 3 } : {})", {"x": (1, 2), "y": {"?": 3}}),
        ("{ x = 1, y = 2 }[var.a]", (1, 2)),
        ('lookup({ x = "1" }, var.a, "2")', ("1", "2")),
        ('try(var.a.x, "y")', ("${var.a.x}", "y")),
        ('try((var.a ? { x = "1" } : {}).x, "2")', ("1", "2")),
        ('coalesce(var.a, "x")', ("${var.a}", "x")),
        ('one(var.a ? ["x"] : [])', ("x", None)),
        ('var.a ? {}.x : "y"', "y"),
        ('jsondecode(jsonencode({ x = [var.a, "y"] })).x[1]', "y"),
        ('yamldecode("x: [${var.a}, z]").x', ["${var.a}", "z"]),
    ],
)
def test_the_known_part_survives(evaluate, expression, expected):
    found = evaluate(expression)
    assert found.output() == expected
    assert found.diagnostics == []


@pytest.mark.parametrize(
    "expression",
    [
        'var.a == "x"',
        "var.a == var.b",
        "var.a == null",
        'contains(var.a, "x")',
        "length(var.a) > 0",
        'can(regex("x", var.a))',
        "can(var.a.x)",
        "var.a[0] == var.a[1]",
        "tolist(var.a)[0] == tolist(var.a)[1]",
        '(var.a ? "x" : "y") == (var.b ? "x" : "y")',
        'fileexists("/etc/hostname")',
        "var.a != null && null.x",
    ],
)
def test_unknown_is_never_no(evaluate, expression):
    assert facts.truth(evaluate(expression).root.outputs["v"]).name == "MAYBE"


def test_the_same_unknown_through_the_same_function_is_the_same_symbol(evaluate):
    first, second, other = evaluate("[md5(var.a), md5(var.a), md5(var.b)]").root.outputs["v"].items
    assert first.value == second.value != other.value


def test_an_assumption_is_put_in_words_and_quotes_no_value(evaluate):
    first, second = evaluate('[var.a ? 1 : 2, var.b == "hunter2" ? 1 : 2]').root.outputs["v"].items
    assert [str(each.assumption) for each in first.options] == ["`var.a` is true", "`var.a` is false"]
    assert str(second.options[0].assumption) == "the condition on `var.b` at main.tf:5 holds"


@pytest.mark.parametrize(
    "wrap",
    [
        "base64encode(X)",
        "base64gzip(jsonencode({ p = X }))",
        "yamlencode([X])",
        'templatefile("missing.sh", { p = X })',
        'format("%q", X)',
        'split(",", X)[0]',
        'var.a ? X : "other"',
        "nonsensitive(urlencode(X))",
        '"%{ for x in var.a }${X}%{ endfor }"',
        '"%{ if var.a }${X}%{ endif }"',
        'join(",", concat(var.a, [X]))',
        "provider::x::y(X)",
        "jsondecode(X).key",
    ],
)
@pytest.mark.parametrize("secret", ["var.secret", "random_password.p.result"])
def test_a_secret_keeps_its_origin(evaluate, wrap, secret):
    value = evaluate(wrap.replace("X", secret), PASSWORD).root.outputs["v"]
    assert [origin.name for origin in facts.origins(value) if origin.secret] == [secret]


def test_a_known_secret_keeps_its_origin_too(evaluate):
    declared = 'variable "known" {\n default = "hunter2"\n sensitive = true\n}'
    (origin,) = facts.origins(evaluate("base64encode(var.known)", declared).root.outputs["v"])
    assert (origin.name, origin.value, origin.secret) == ("var.known", ("hunter2",), True)


@pytest.mark.parametrize("expression", ['var.secret == "" ? "x" : "y"', "length(var.secret)", "[var.secret, var.a][1]"])
def test_what_only_depends_on_a_secret_does_not_hold_it(evaluate, expression):
    assert not any(origin.secret for origin in facts.origins(evaluate(expression).root.outputs["v"]))


@pytest.mark.parametrize(
    "expression",
    [
        "var.a ? aws_s3_bucket.x.arn : aws_s3_bucket.y.arn",
        "md5(join(var.a, [aws_s3_bucket.x.id, aws_s3_bucket.y.id]))",
        "[aws_s3_bucket.x, aws_s3_bucket.y][var.a].arn",
        '[for each in [aws_s3_bucket.x, aws_s3_bucket.y] : lookup(each, "hosted_zone_id")]',
    ],
)
def test_references_survive(evaluate, expression):
    root = evaluate(expression, BUCKETS).root
    assert [each.name for each in root.referenced(root.outputs["v"])] == ["x", "y"]


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ('trimprefix("${var.a}-token", "/")', "${trimprefix(var.a)}-token"),
        ('trimprefix("${var.a}-token", "app-")', "${trimprefix(var.a)}token"),
        ('trimsuffix("jobs/${var.a}", "/")', "jobs${trimsuffix(var.a)}"),
        ('trimsuffix("jobs/${var.a}", ".")', "jobs/${trimsuffix(var.a)}"),
    ],
)
def test_trimming_keeps_what_the_affix_cannot_reach(evaluate, expression, expected):
    assert evaluate(expression).output() == expected
