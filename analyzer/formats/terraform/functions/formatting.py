"""`format` and `formatlist`. An unknown argument leaves the rest of the string known."""

from __future__ import annotations

import re
from decimal import Decimal

from analyzer.formats.terraform import choices, values
from analyzer.formats.terraform.budget import spend, spend_on_text
from analyzer.formats.terraform.functions.documents import to_json
from analyzer.formats.terraform.functions.registry import FunctionCall, on_trees
from analyzer.formats.terraform.functions.strings import characters
from analyzer.formats.terraform.values import Invalid, NotKnown, Number
from analyzer.model.facts import terraform as facts
from analyzer.model.tree import Scalar, Sequence, Tree
from analyzer.model.values import SymbolicString

_VERB = re.compile(r"%([-+# 0]*)([0-9]{0,9})(?:\.([0-9]{0,9}))?(?:\[([0-9]{1,9})\])?(.?)", re.DOTALL)
_INTEGER_VERBS = {"b": "0b", "d": "", "o": "0", "x": "0x", "X": "0X"}  # with the prefix that the flag `#` adds
_FLOAT_VERBS = frozenset("eEfgG")


@on_trees("format")
def _format(at: FunctionCall, template: Tree, *arguments: Tree) -> Tree:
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


def _argument(at: FunctionCall, verb: re.Match[str], value: Tree) -> Tree:
    if isinstance(value, Scalar) and isinstance(value.value, str | SymbolicString) and verb[0] in ("%s", "%v"):
        return value
    spend_on_text(int(verb[2] or 0) + int(verb[3] or 0))
    try:
        return values.from_plain(_spell(verb, value), at.span, facts.origins(value))
    except NotKnown:
        return values.derive("format", [Scalar(verb[0], at.span), value], at.span)


def _spell(verb: re.Match[str], value: Tree) -> str:
    flags, width, letter = verb[1], int(verb[2] or 0), verb[5]
    precision = None if verb[3] is None else int(verb[3] or 0)
    data = values.to_plain(value)
    if letter == "t":
        return str(values.to_bool(value)).lower()
    if letter in _INTEGER_VERBS or letter in _FLOAT_VERBS:
        return _number(flags, width, precision, letter, value)
    if letter in ("s", "q"):
        return _padded(_string(value, precision, is_quoted=letter == "q"), flags, width)
    if letter == "v":
        return _padded(_default_form(value, data, as_json="#" in flags), flags, width)
    raise Invalid("a verb is not known")


def _string(value: Tree, precision: int | None, is_quoted: bool) -> str:
    spelt = "".join(characters(values.to_string(value))[: precision or None])
    return str(to_json(Scalar(spelt, value.span))) if is_quoted else spelt


def _default_form(value: Tree, data: object, as_json: bool) -> str:
    """What `%v` prints. `data` is the value as plain data."""
    if as_json or isinstance(data, bool) or not isinstance(data, str | int | float):
        return str(to_json(value))
    return data if isinstance(data, str) else _shortest(data)


def _padded(spelt: str, flags: str, width: int) -> str:
    padding = ("0" if "0" in flags else " ") * (width - len(characters(spelt)))
    return spelt + padding if "-" in flags else padding + spelt


def _number(flags: str, width: int, precision: int | None, letter: str, value: Tree) -> str:
    number = values.to_integer(value) if letter in _INTEGER_VERBS else values.to_number(value)
    prefix = _sign(number, flags)
    if letter in _INTEGER_VERBS and "#" in flags:
        prefix += _INTEGER_VERBS[letter]
    digits = _digits(abs(number), precision, letter)
    if "-" in flags:
        return (prefix + digits).ljust(width)
    return prefix + digits.rjust(width - len(prefix), "0") if "0" in flags else (prefix + digits).rjust(width)


def _sign(number: Number, flags: str) -> str:
    if number < 0:
        return "-"
    if "+" in flags:
        return "+"
    return " " if " " in flags else ""


def _digits(magnitude: Number, precision: int | None, letter: str) -> str:
    if letter in _INTEGER_VERBS:
        return format(magnitude, letter).zfill(precision or 0)
    if letter in "gG" and precision is None:
        return _shortest(magnitude).upper() if letter == "G" else _shortest(magnitude)
    return format(magnitude, f".{6 if precision is None else precision}{letter}")


def _shortest(number: Number) -> str:
    """Go's `%g`, which turns to an exponent from 1e+06 and below 1e-04."""
    exact = Decimal(repr(number)).normalize()
    if -4 <= exact.adjusted() < 6:
        return values.spell_number(number)
    return f"{exact.scaleb(-exact.adjusted())}e{exact.adjusted():+03}"


@on_trees("formatlist")
def _formatlist(at: FunctionCall, template: Tree, *arguments: Tree) -> Tree:
    lists = _list_arguments(arguments)
    if len(lists) > 1 and any(map(values.has_optional, lists.values())):
        raise NotKnown
    if len({len(items) for items in lists.values()}) > 1:
        raise Invalid("the lists differ in length")
    rows = zip(*lists.values(), strict=True) if lists else [()]  # with no list, it formats once
    results = []
    for row in rows:
        spend(len(arguments))
        picked = dict(zip(lists, row, strict=True))
        given = [values.certain(picked.get(index, argument)) for index, argument in enumerate(arguments)]
        results.append(facts.assuming(_format(at, template, *given), row[0].assumption if row else None))
    return Sequence(results, at.span)


def _list_arguments(arguments: tuple[Tree, ...]) -> dict[int, list[Tree]]:
    """The elements of the arguments that are lists, by position. If none is, an unknown most likely is the list."""
    lists = {index: argument.items for index, argument in enumerate(arguments) if isinstance(argument, Sequence)}
    return lists or {
        index: choices.as_list(argument) for index, argument in enumerate(arguments) if facts.is_unknown(argument)
    }
