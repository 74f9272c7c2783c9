"""`format` and `formatlist`. An unknown argument leaves the rest of the string known."""

from __future__ import annotations

import re
from decimal import Decimal

from analyzer.formats.terraform import choices, values
from analyzer.formats.terraform.budget import spend, spend_on_text
from analyzer.formats.terraform.functions.documents import to_json
from analyzer.formats.terraform.functions.registry import Call, on_trees
from analyzer.formats.terraform.functions.strings import characters
from analyzer.formats.terraform.values import Invalid, NotKnown, Number
from analyzer.model.facts import terraform as facts
from analyzer.model.tree import Scalar, Sequence, Tree
from analyzer.model.values import SymbolicString

_VERB = re.compile(r"%([-+# 0]*)([0-9]{0,9})(?:\.([0-9]{0,9}))?(?:\[([0-9]{1,9})\])?(.?)", re.DOTALL)


@on_trees("format")
def _format(at: Call, template: Tree, *arguments: Tree) -> Tree:
    spec = values.to_string(template)
    parts: list[Tree] = []
    end = position = highest = 0
    for verb in _VERB.finditer(spec):
        parts.append(Scalar(spec[end : verb.start()], at.span))
        end = verb.end()
        if verb[5] == "%":
            parts.append(Scalar("%", at.span))
            continue
        position = int(verb[4] or position + 1)
        if not 0 < position <= len(arguments):
            raise Invalid("there are more verbs than arguments")
        highest = max(highest, position)
        parts.append(_argument(at, verb, arguments[position - 1]))
    if highest < len(arguments):
        raise Invalid("there are more arguments than verbs")
    parts.append(Scalar(SymbolicString.of(spec[end:], origins=facts.origins(template)), at.span))
    return choices.join(parts, at.span)


def _argument(at: Call, verb: re.Match[str], value: Tree) -> Tree:
    if isinstance(value, Scalar) and isinstance(value.value, str | SymbolicString) and verb[0] in ("%s", "%v"):
        return value
    spend_on_text(int(verb[2] or 0) + int(verb[3] or 0))
    try:
        return values.from_plain(_spell(verb, value), at.span, facts.origins(value))
    except NotKnown:
        return values.derive("format", [Scalar(verb[0], at.span), value], at.span)


def _spell(verb: re.Match[str], value: Tree) -> str:
    flags, width, precision, letter = verb[1], int(verb[2] or 0), verb[3] and int(verb[3]), verb[5]
    precision = None if verb[3] is None else precision or 0
    data = values.to_plain(value)
    if letter == "t":
        return str(values.to_bool(value)).lower()
    if letter and letter in "bdoxXeEfgG":
        return _number(flags, width, precision, letter, value)
    if letter in ("s", "q"):
        spelt = "".join(characters(values.to_string(value))[: precision or None])
        spelt = str(to_json(Scalar(spelt, value.span))) if letter == "q" else spelt
    elif letter != "v":
        raise Invalid("a verb is not known")
    elif "#" in flags or isinstance(data, bool) or not isinstance(data, str | int | float):
        spelt = str(to_json(value))
    else:
        spelt = data if isinstance(data, str) else _shortest(data)
    padding = ("0" if "0" in flags else " ") * (width - len(characters(spelt)))
    return spelt + padding if "-" in flags else padding + spelt


def _number(flags: str, width: int, precision: int | None, letter: str, value: Tree) -> str:
    number = values.to_integer(value) if letter in "bdoxX" else values.to_number(value)
    sign = "-" if number < 0 else "+" if "+" in flags else " " if " " in flags else ""
    if letter in "bdoxX":
        digits = format(abs(number), letter).zfill(precision or 0)
        sign += {"b": "0b", "o": "0", "d": ""}.get(letter, "0" + letter) if "#" in flags else ""
    elif letter in "gG" and precision is None:
        digits = _shortest(abs(number)).upper() if letter == "G" else _shortest(abs(number))
    else:
        digits = format(abs(number), f".{6 if precision is None else precision}{letter}")
    if "-" in flags:
        return (sign + digits).ljust(width)
    return sign + digits.rjust(width - len(sign), "0") if "0" in flags else (sign + digits).rjust(width)


def _shortest(number: Number) -> str:
    """Go's `%g`, which turns to an exponent from 1e+06 and below 1e-04."""
    exact = Decimal(repr(number)).normalize()
    if -4 <= exact.adjusted() < 6:
        return values.spell_number(number)
    return f"{exact.scaleb(-exact.adjusted())}e{exact.adjusted():+03}"


@on_trees("formatlist")
def _formatlist(at: Call, template: Tree, *arguments: Tree) -> Tree:
    lists = {index: each.items for index, each in enumerate(arguments) if isinstance(each, Sequence)}
    if not lists:  # then an unknown is most likely the list
        lists = {index: choices.as_list(each) for index, each in enumerate(arguments) if facts.is_unknown(each)}
    if len(lists) > 1 and any(item.assumption for items in lists.values() for item in items):
        raise NotKnown
    if len({len(items) for items in lists.values()}) > 1:
        raise Invalid("the lists differ in length")
    results = []
    for row in zip(*lists.values(), strict=True) if lists else [()]:
        spend(len(arguments))
        picked = dict(zip(lists, row, strict=True))
        result = _format(
            at, template, *(values.certain(picked.get(index, each)) for index, each in enumerate(arguments))
        )
        results.append(facts.assuming(result, row[0].assumption if row else None))
    return Sequence(results, at.span)
