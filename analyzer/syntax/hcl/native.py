"""HCL's native syntax: python-hcl2's rules, lowered to our own tree as the parser reduces them."""

from __future__ import annotations

import math
from itertools import pairwise
from typing import Any, NoReturn, cast

from analyzer.model.diagnostics import InputError
from analyzer.model.spans import Span
from analyzer.syntax.hcl import grammar, nodes
from analyzer.syntax.hcl.nodes import Attribute, Block, Body, Index, Literal, Name, Node, Splat, Step, Traversal
from analyzer.syntax.hcl.scanner import Scanner, Token, Within
from analyzer.syntax.hcl.templates import Characters, Marker, assemble, between

_CONSTANTS = {"true": True, "false": False, "null": None}
_LONGEST_NUMBER = 300
_LONGEST_TRAVERSAL = 1000
_Children = list[Any]
_Steps = tuple[tuple[Step, ...], Span]


def parse(text: str, file: str) -> Body:
    """The attributes and blocks of a file. Like the other two, it raises `InputError`."""
    return _parse(Scanner(text.removeprefix("\ufeff"), file, Within.FILE))


def parse_template(text: str, file: str) -> Node:
    return _parse(Scanner(text, file, Within.TEMPLATE)).attributes[""].value


def parse_expression(text: str, file: str) -> Node:
    return _parse(Scanner(text, file, Within.EXPRESSION)).attributes[""].value


def number(spelt: str, span: Span) -> int | float:
    if len(spelt) > _LONGEST_NUMBER or math.isinf(float(spelt)):
        raise InputError("this number is too large to read", span)
    if spelt.lstrip("-").isdigit():
        return int(spelt)
    value = float(spelt)
    return int(value) if value.is_integer() and abs(value) < 1e22 else value


def _parse(scanner: Scanner) -> Body:
    """The loop of an LALR parser. Lark's own takes three times as long, and importing it as long as a small root."""
    actions, rules, start, end = grammar.tables()
    states = [start]
    values: _Children = []
    for token in scanner.tokens():
        kind = token.type
        while (action := actions[states[-1]].get(kind)) is not None and action < 0:
            name, size, kept, transparent, method = rules[~action]
            if size == 1 and transparent and kept is None:
                states[-1] = actions[states[-2]][name]
                continue
            split = len(values) - size
            parts = values[split:] if kept is None else _kept(values[split:], kept)
            del values[split:], states[split + 1 :]
            if transparent and len(parts) == 1:
                values.append(parts[0])
            else:
                values.append(getattr(_LOWERING, method)(parts) if method else parts)
            states.append(actions[states[-1]][name])
            if kind == "$END" and states[-1] == end:
                return cast(Body, values[-1])
        if action is None:
            break
        states.append(action)
        values.append(token)
    raise scanner.error(f"{_describe(token)} is not expected here", token.span)


def _kept(parts: _Children, kept: tuple[tuple[int, bool], ...]) -> _Children:
    found: _Children = []
    for place, spliced in kept:
        if not spliced:
            found.append(parts[place])
        elif found:
            found += parts[place]
        else:
            found = parts[place]  # a repetition grows in place, or it would take quadratic time
    return found


def _describe(token: Token) -> str:
    if token.value == "\n" or token.type == "$END":
        return "the end of the line"
    kinds = {"NAME": "a name", "INT_LITERAL": "a number", "FLOAT_LITERAL": "a number", "DBLQUOTE": "a string"}
    return kinds.get(token.type) or ("text" if token.type == "STRING_CHARS" else f"`{token.value}`")


def _whole(children: _Children) -> Span:
    return between(children[0].span, children[-1].span)


def _expressions(children: _Children) -> tuple[Node, ...]:
    return tuple(child for child in children if isinstance(child, Node))


def _has(children: _Children, kind: str) -> bool:
    return any(isinstance(child, Token) and child.type == kind for child in children)


def _names(children: _Children) -> tuple[str, ...]:
    return tuple(child.value for child in children if isinstance(child, Token) and child.type == "NAME")


class _Lowering:
    """One method for each rule. It is given what the rule's parts were lowered to, and its tokens."""

    def _first(self, children: _Children) -> Any:
        return children[0]

    start = identifier = binary_operator = new_line_or_comment = _first

    def _all(self, children: _Children) -> _Children:
        return children

    binary_term = arguments = for_intro = for_cond = _all

    def body(self, children: _Children) -> Body:
        for before, after in pairwise(children):
            if not isinstance(before, Token) and not isinstance(after, Token):
                raise InputError("invalid HCL: each argument or block must start on a line of its own", after.span)
        attributes: dict[str, Attribute] = {}
        for child in children:
            if isinstance(child, Attribute) and attributes.setdefault(child.name, child) is not child:
                line = attributes[child.name].span.line
                raise InputError(f"invalid HCL: this argument is already set on line {line}", child.span)
        return Body(attributes, tuple(child for child in children if isinstance(child, Block)))

    def attribute(self, children: _Children) -> Attribute:
        return Attribute(children[0].value, children[2], children[0].span)

    def block(self, children: _Children) -> Block:
        header = children[:-3]
        for label in header:
            if not isinstance(label, Token | Literal):
                raise InputError("invalid HCL: the label of a block cannot be a template", label.span)
        return Block(header[0].value, tuple(label.value for label in header[1:]), children[-2], _whole(header))

    def expr_term(self, children: _Children) -> Any:
        first = children[0]
        if len(children) == 3:
            return nodes.Parentheses(_whole(children), children[1])
        if not isinstance(first, Token):
            return first
        if first.value in _CONSTANTS:
            return Literal(first.span, _CONSTANTS[first.value])
        return Name(first.span, first.value)

    def int_lit(self, children: _Children) -> Node:
        return Literal(children[0].span, number(children[0].value, children[0].span))

    float_lit = int_lit

    def string(self, children: _Children) -> Node:
        return assemble(children[1:-1], _whole(children), indented=children[0].value == "<<-")

    def string_part(self, children: _Children) -> Any:
        part = children[0]
        return Characters(part.value, part.span) if isinstance(part, Token) else part

    def interpolation(self, children: _Children) -> Marker:
        keyword = children[1].value if isinstance(children[1], Token) else ""
        strips = children[0].value.endswith("~"), children[-1].value.startswith("~")
        return Marker(keyword, _whole(children), *strips, next(iter(_expressions(children)), None), _names(children))

    template_if_start = template_else = template_endif = template_for_start = template_endfor = interpolation

    def conditional(self, children: _Children) -> Node:
        return nodes.Conditional(_whole(children), *children[::2])

    def binary_op(self, children: _Children) -> Node:
        left, (operator, right) = children
        return nodes.Binary(between(left.span, right.span), operator.value, left, right)

    def unary_op(self, children: _Children) -> Node:
        return nodes.Unary(_whole(children), children[0].value, children[1])

    def tuple(self, children: _Children) -> Node:
        return nodes.Tuple(_whole(children), _expressions(children))

    def object(self, children: _Children) -> Node:
        for before, after in pairwise(children):
            if isinstance(before, list) and isinstance(after, list):
                raise InputError("invalid HCL: a comma or a new line must come before this key", after[0].span)
        return nodes.Object(_whole(children), (*((item[0], item[2]) for item in children if isinstance(item, list)),))

    object_elem = _all

    def object_elem_key(self, children: _Children) -> Any:
        key = children[0]
        if isinstance(key, Name):
            return Literal(key.span, key.name)
        return Literal(key.span, "null") if isinstance(key, Literal) and key.value is None else key

    def keyword(self, children: _Children) -> NoReturn:
        """The grammar takes one for a key. The scanner makes one only where it begins an expression or a clause."""
        cause = f"invalid HCL: `{children[0].value}` is a keyword here; quote it if it is a key"
        raise InputError(cause, children[0].span)

    def function_call(self, children: _Children) -> Node:
        given = children[2] if len(children) == 4 else []
        return nodes.Call(_whole(children), children[0].value, _expressions(given), _has(given, "ELLIPSIS"))

    def for_tuple_expr(self, children: _Children) -> Node:
        intro, *condition = (child for child in children if isinstance(child, list))
        *key_name, value_name = _names(intro)
        *key, value = _expressions(children)
        return nodes.For(
            span=_whole(children),
            key_name=key_name[0] if key_name else None,
            value_name=value_name,
            collection=_expressions(intro)[0],
            key=key[0] if key else None,
            value=value,
            condition=condition[0][1] if condition else None,
            groups=_has(children, "ELLIPSIS"),
        )

    for_object_expr = for_tuple_expr

    # The grammar nests the steps after a splat wrongly, so they are kept as one flat run for the evaluator to group.

    def get_attr(self, children: _Children) -> _Steps:
        return (children[1].value,), children[1].span

    def braces_index(self, children: _Children) -> _Steps:
        return (Index(children[1]),), children[2].span

    def short_index(self, children: _Children) -> _Steps:
        return (Index(self.int_lit(children[1:]), dotted=True),), children[1].span

    def attr_splat(self, children: _Children) -> _Steps:
        splat, *rest = children
        steps = (Splat(splat.type == "ATTR_SPLAT"), *(step for run, _ in rest for step in run))
        return steps, rest[-1][1] if rest else splat.span

    full_splat = attr_splat

    def index_expr_term(self, children: _Children) -> Node:
        source, (steps, end) = children
        span = between(source.span, end)
        if not isinstance(source, Traversal):
            return Traversal(span, source, steps)
        if len(source.steps) > _LONGEST_TRAVERSAL:
            raise InputError(f"this reference has more than {_LONGEST_TRAVERSAL:,} steps", span)
        return Traversal(span, source.source, source.steps + steps)

    get_attr_expr_term = attr_splat_expr_term = full_splat_expr_term = index_expr_term


_LOWERING = _Lowering()
