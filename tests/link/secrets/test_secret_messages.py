"""A mistake in how a secret is written does not put it into a message."""

import pytest

import analyzer

SANDBOX = "services:\n  sandbox:\n    image: alpine\n    environment:\n      DB_PASSWORD: {}\n"
VARIABLE = 'variable "password" {{\n  sensitive = true\n  {}\n}}\noutput "it" {{\n  value = var.password\n}}\n'


@pytest.mark.parametrize(
    "written", ["one$planted", "$planted7", "one-$PLANTED", "$PLANTED!x", "a$PLANTED_B", "a${planted}"]
)
def test_what_follows_a_dollar_in_a_password_is_not_named(repo, written):
    repo({"compose.yaml": SANDBOX.format(written)})
    findings = repr(analyzer.scan().findings)
    assert "`***`" in findings
    assert "planted" not in findings.lower()


@pytest.mark.parametrize("written", ["{A_TOKEN:planted}", "[A_TOKEN planted]"])
def test_a_value_that_runs_into_its_name_is_not_named(repo, written):
    repo({"compose.yaml": f"services:\n  sandbox:\n    image: alpine\n    environment: {written}\n"})
    assert "planted" not in repr(analyzer.scan().findings)


@pytest.mark.parametrize("written", ["$MAIN_KEY", "${MAIN_KEY}", "one${MAIN_KEY}"])
def test_a_variable_of_the_shell_is_named(repo, written):
    repo({"compose.yaml": SANDBOX.format(written)})
    assert "`MAIN_KEY`" in repr(analyzer.scan().findings)


@pytest.mark.parametrize("written", ["planted", "planted.two", '"one${planted}"', "planted(1)", "[planted]"])
def test_an_unquoted_value_of_a_variable_file_is_not_named(repo, written):
    repo({"main.tf": VARIABLE.format(""), "terraform.tfvars": f"password = {written}\n"})
    (diagnostic,) = (
        diagnostic for diagnostic in analyzer.scan().diagnostics if "cannot be evaluated" in diagnostic.message
    )
    assert (diagnostic.span.file, diagnostic.span.line) == ("terraform.tfvars", 1)
    assert "planted" not in diagnostic.message


@pytest.mark.parametrize(
    ("written", "shown"), [("planted", "a name here"), ("planted.two", "a name here"), ("local.typo", "`local.typo`")]
)
def test_only_a_reference_is_named_in_a_configuration(repo, written, shown):
    repo({"main.tf": VARIABLE.format(f"default = {written}")})
    assert any(f"unknown: {shown} is not" in diagnostic.message for diagnostic in analyzer.scan().diagnostics)
