"""Reads the files of a summary, and turns what they add to Terraform's language into plain Terraform."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache
from itertools import chain

from analyzer.catalog import rules_folder
from analyzer.formats.terraform.configuration import Configuration, dotted_name
from analyzer.model.spans import Span
from analyzer.model.structs import replace
from analyzer.syntax.hcl import native, nodes
from analyzer.syntax.hcl.nodes import Attribute, Block, Body, Node

ASKS = "sets_"  # `var.sets_x` is whether the call sets the input x
_NOWHERE = Span("")  # every place in a summary is reported as the call's
# The modules take statements as a list or a map, and call their conditions by either name.
_STATEMENTS = '[for each in it : summary::layered({ condition = lookup(each, "conditions", []) }, each)]'


def load(files: Iterable[str], defaults: dict[str, str]) -> Configuration:
    found = Configuration()
    inputs: dict[str, Node] = {}
    for block in chain.from_iterable(_parsed(file).blocks for file in files):
        written = {name: attribute.value for name, attribute in block.body.attributes.items()}
        if block.type == "inputs":
            inputs |= written
        elif block.type == "outputs":
            for name, value in written.items():
                found.blocks["output"][name] = _block("output", name, value=_or_null(value))
        elif block.type == "locals":
            found.locals |= block.body.attributes
        else:
            found.blocks[block.type][".".join(block.labels)] = _expanded(block, written)
    for name, default in (inputs | {name: _expression(text) for name, text in defaults.items()}).items():
        found.blocks["variable"][name] = _block("variable", name, default=default, nullable=_expression("false"))
        found.blocks["variable"][ASKS + name] = _block("variable", ASKS + name)
    return found


@cache
def _parsed(name: str) -> Body:
    return native.parse((rules_folder() / "modules" / f"{name}.hcl").read_text(encoding="utf-8"), f"{name}.hcl")


@cache
def _expression(text: str) -> Node:
    return native.parse_expression(text, "")


def _attributes(written: dict[str, Node]) -> dict[str, Attribute]:
    return {name: Attribute(name, value, _NOWHERE) for name, value in written.items()}


def _block(kind: str, name: str, **written: Node) -> Block:
    return Block(kind, (name,), Body(_attributes(written), ()), _NOWHERE)


def _expanded(block: Block, written: dict[str, Node]) -> Block:
    if not written:  # such as the caller's identity
        return block
    for name in _names(written.pop("from_inputs", None)):
        written[name] = _expression(f"var.{name}")
    for name in _names(written.pop("from_each", None)):
        written[name] = _expression(f'lookup(each.value, "{name}", null)')
    if "statement" in written:
        written["statement"] = _applied(_STATEMENTS, written["statement"])
    if "for_each" in written:
        keyed = _applied("{ for key, each in it : key => each }", written["for_each"])
        written["for_each"] = _if_created(keyed, "{}")
    elif "when" in written:
        written["count"] = _if_created(_applied("it ? 1 : 0", written.pop("when")), "0")
    else:
        written["count"] = _if_created(written.get("count", _expression("1")), "0")
    return replace(block, body=Body(_attributes(written), block.body.blocks))


def _names(listed: Node | None) -> list[str]:
    return [name for item in listed.items if (name := dotted_name(item))] if isinstance(listed, nodes.Tuple) else []


def _applied(expression: str, value: Node) -> Node:
    """An expression in which `it` is the value: `[for it in [value] : expression][0]`."""
    once = nodes.For(
        span=_NOWHERE,
        key_name=None,
        value_name="it",
        collection=nodes.Tuple(_NOWHERE, (value,)),
        key=None,
        value=_expression(expression),
        condition=None,
        groups=False,
    )
    return nodes.Traversal(_NOWHERE, once, (nodes.Index(_expression("0")),))


def _or_null(value: Node) -> Node:
    """`try({ it = value }, { it = null }).it`. A bare `try` would assume that a function of an unknown may fail."""
    wrapped = nodes.Object(_NOWHERE, ((_expression('"it"'), value),))
    attempt = nodes.Call(_NOWHERE, "try", (wrapped, _expression("{ it = null }")), expands=False)
    return nodes.Traversal(_NOWHERE, attempt, ("it",))


def _if_created(value: Node, otherwise: str) -> Node:
    return nodes.Conditional(_NOWHERE, _expression("var.create"), value, _expression(otherwise))
