"""Shorthand for writing the Terraform of one account, and for what a role in it gets to."""

import json
from pathlib import Path

import analyzer

ID = "123456789012"
OTHER = "210987654321"
IAM = f"arn:aws:iam::{ID}"
PROVIDERS = f"""
provider "aws" {{
  region              = "eu-west-1"
  allowed_account_ids = ["{ID}"]
}}
provider "aws" {{
  alias               = "other"
  region              = "eu-west-1"
  allowed_account_ids = ["{OTHER}"]
}}
"""


class Raw(str):
    """An expression, written without quotes."""


def block(type, label, /, **arguments):
    lines = [f"  {key} = {value if isinstance(value, Raw) else json.dumps(value)}" for key, value in arguments.items()]
    return "\n".join([f'resource "{type}" "{label}" {{', *lines, "}", ""])


def statement(effect, action, resource, more):
    fields = {"Effect": effect, "Action": action, "Resource": resource, **more}
    return {key: value for key, value in fields.items() if value is not None}


def allow(action, resource="*", **more):
    return statement("Allow", action, resource, more)


def deny(action, resource="*", **more):
    return statement("Deny", action, resource, more)


def document(*statements):
    return Raw(f"jsonencode({json.dumps({'Version': '2012-10-17', 'Statement': statements})})")


def trusting(principal, **more):
    named = (
        {"AWS": principal} if principal.startswith(("arn:", "$", "*")) else {"Service": f"{principal}.amazonaws.com"}
    )
    return allow("sts:AssumeRole", None, Principal=named, **more)


def role(name, *statements, trust="lambda", **arguments):
    trust = document(trusting(trust) if isinstance(trust, str) else trust)
    text = block("aws_iam_role", name, name=name, assume_role_policy=trust, **arguments)
    where = {key: value for key, value in arguments.items() if key == "provider"}
    inline = {"role": Raw(f"aws_iam_role.{name}.id"), "policy": document(*statements), **where}
    return text + (block("aws_iam_role_policy", name, **inline) if statements else "")


def user(name, *statements):
    inline = {"user": Raw(f"aws_iam_user.{name}.name"), "policy": document(*statements)}
    return block("aws_iam_user", name, name=name) + (block("aws_iam_user_policy", name, **inline) if statements else "")


def policy(name, *statements):
    return block("aws_iam_policy", name, name=name, policy=document(*statements))


def attach(name, arn, label="attached"):
    return block("aws_iam_role_policy_attachment", label, role=Raw(f"aws_iam_role.{name}.name"), policy_arn=arn)


def bucket(name, **arguments):
    return block("aws_s3_bucket", name, bucket=name, **arguments)


def objects(name):
    return f"arn:aws:s3:::{name}/*"


def write(*parts, providers=PROVIDERS):
    Path("main.tf").write_text(providers + "".join(parts))


def paths(*parts, source="aws_iam_role.agent", **options):
    write(*parts, **options)
    result = analyzer.reach(sources=[source])
    assert not result.unread(), result.diagnostics
    return [path for path in result.paths if path.via != "network"]


def gains(*parts, **options):
    """{target's last name: access}. A possible gain ends in `?`."""
    return {
        path.target.name.rpartition(".")[2]: f"{path.access}{'' if path.certain else '?'}"
        for path in paths(*parts, **options)
    }
