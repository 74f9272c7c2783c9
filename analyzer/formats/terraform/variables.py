"""The values of input variables."""

from __future__ import annotations

from analyzer.formats.terraform import choices, values
from analyzer.formats.terraform.configuration import constant
from analyzer.formats.terraform.constraints import convert
from analyzer.formats.terraform.expressions import Scope, evaluate
from analyzer.formats.terraform.functions.conversions import as_secret
from analyzer.model.facts import terraform as facts
from analyzer.model.structs import replace
from analyzer.model.tree import Scalar, Tree
from analyzer.model.values import Origin, Symbol
from analyzer.syntax.hcl.nodes import Attribute, Block


def of_root(block: Block, entry: Attribute | None, passed: Tree | None, root: str, scope: Scope) -> Tree:
    """The value of a root's variable. Each string has the variable as its origin, so that two holders of it are known
    to hold the same.

    What Terragrunt has `passed` comes through the environment, so an entry of a variable file beats it.
    """
    name, span = f"var.{block.labels[0]}", scope.place(block.span)
    given = evaluate(entry.value, replace(scope, module=None)) if entry else passed
    if given and given.assumption:
        default = block.body.value("default")
        given = choices.or_default(given, evaluate(default, scope)) if default else values.certain(given)
    value = _typed(block, given, Symbol(f"{root}:{name}", name), scope)
    is_secret = _is_set(block, "sensitive") or _is_set(block, "ephemeral")

    def mark(scalar: Scalar, path: str) -> Tree:
        text = facts.text(scalar)
        if text is None or not text.pieces:
            return scalar
        at = span if text.literal is None else scalar.span
        earlier = text.origins if passed and not entry else ()
        return values.reorigin(scalar, [*earlier, Origin(name + path, text.pieces, at, secret=is_secret)])

    return values.map_scalars(value, mark)


def of_module(block: Block, given: Tree | None, prefix: str, scope: Scope) -> Tree:
    name = f"{prefix}var.{block.labels[0]}"
    value = _typed(block, given, Symbol(f"{scope.files.folder}:{name}", name), scope)
    return as_secret(value, name, value.span) if _is_set(block, "sensitive") else value


def _typed(block: Block, given: Tree | None, unknown: Symbol, scope: Scope) -> Tree:
    default = block.body.value("default")
    if default and given is None:
        given = evaluate(default, scope)
    elif default and given and constant(block.body.value("nullable")) in (False, "false"):
        given = choices.or_default(given, evaluate(default, scope))
    return convert(given or values.symbolic(unknown, scope.place(block.span)), block.body.value("type"), scope)


def _is_set(block: Block, flag: str) -> bool:
    return constant(block.body.value(flag)) in (True, "true")
