"""Functions on numbers."""

from __future__ import annotations

import math
import string
from functools import reduce
from typing import Any

from analyzer.formats.terraform import values
from analyzer.formats.terraform.functions.registry import pure
from analyzer.formats.terraform.operators import calculate
from analyzer.formats.terraform.values import Invalid, Number
from analyzer.model.spans import Span

_LONGEST_RANGE = 1024  # Terraform's own limit
_DIGITS = string.digits + string.ascii_lowercase + string.ascii_uppercase


@pure("abs")
def _abs(number: Number) -> Number:
    return abs(number)


@pure("ceil")
def _ceil(number: Number) -> int:
    return math.ceil(number)


@pure("floor")
def _floor(number: Number) -> int:
    return math.floor(number)


@pure("log")
def _log(number: Number, base: Number) -> float:
    return math.log(number) / math.log(base)


@pure("pow")
def _pow(number: Number, power: Number) -> float:
    return math.pow(number, power)


@pure("signum")
def _signum(number: int) -> int:
    return (number > 0) - (number < 0)


@pure("max")
def _max(first: Number, *others: Number) -> Number:
    return max((first, *others))


@pure("min")
def _min(first: Number, *others: Number) -> Number:
    return min((first, *others))


@pure("sum")
def _sum(numbers: Any) -> Number:
    if not isinstance(numbers, list) or not numbers:
        raise Invalid("a list of at least one number is needed")
    converted = (values.to_number(values.from_plain(item, Span(""))) for item in numbers)
    return reduce(lambda total, number: calculate("+", total, number), converted)


@pure("parseint")
def _parseint(spelt: str, base: int) -> int:
    digits = spelt[1:] if spelt.startswith(("-", "+")) else spelt
    if not 2 <= base <= len(_DIGITS) or not 0 < len(digits) <= 1000:
        raise ValueError
    total = 0
    if base <= 36:
        digits = digits.lower()
    for digit in digits:
        total = total * base + _DIGITS[:base].index(digit)
    return -total if spelt.startswith("-") else total


@pure("range")
def _range(first: Number, *others: Number) -> list[Number]:
    start, limit, *given = (first, *others) if others else (0, first)
    (step,) = given or [1 if limit >= start else -1]
    if step == 0 or (limit - start) * step < 0:
        raise Invalid("the step does not lead to the limit")
    if (limit - start) / step > _LONGEST_RANGE:
        raise Invalid(f"the list would have more than {_LONGEST_RANGE:,} elements, which Terraform refuses too")
    found: list[Number] = []
    while (start < limit if step > 0 else start > limit) and len(found) < _LONGEST_RANGE:
        found.append(start)
        start = calculate("+", start, step)
    return found
