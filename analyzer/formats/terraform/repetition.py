"""`count` and `for_each`: the instances of a block, and the value that refers to them all."""

from __future__ import annotations

import json
from collections.abc import Sequence as Many
from functools import partial

from msgspec import Struct, field

from analyzer.formats.terraform import budget, choices, values
from analyzer.formats.terraform.bodies import each_object, value_cell
from analyzer.formats.terraform.expressions import Scope, evaluate
from analyzer.formats.terraform.values import AtLeast, Invalid, Word, certain, is_known
from analyzer.model.assumptions import Assumption, ConditionKind, assume
from analyzer.model.diagnostics import Code
from analyzer.model.facts import terraform as facts
from analyzer.model.facts.terraform import PartialMapping, assuming
from analyzer.model.spans import Span
from analyzer.model.tree import Mapping, Scalar, Sequence, Tree
from analyzer.model.values import SymbolicString
from analyzer.syntax.hcl.nodes import Block

ANY = "[*]"


class Repeat(Struct, frozen=True):
    """One instance. `suffix` ends its address, and `other_suffix` another name. `names` are `count` or `each`."""

    suffix: str = ""
    other_suffix: str = ""
    key: SymbolicString | None = None
    names: dict[str, Tree] = field(default_factory=dict)
    assumption: Assumption | None = None


def repeats(address: str, block: Block, scope: Scope) -> list[Repeat]:
    """The instances of a block. What cannot be counted is one symbolic instance, as dropping it could hide a path."""
    name = next((name for name in ("count", "for_each") if name in block.body.attributes), None)
    if name is None:
        return [Repeat()]
    attribute, label = block.body.attributes[name], f"{address}.{name}"
    cell = value_cell(label, scope.place(attribute.span), partial(evaluate, attribute.value, scope))
    unknown = cell.fallback
    expand = partial(_counted, address=address, scope=scope) if name == "count" else _keyed
    try:
        return expand(scope.cells.get(cell))
    except Invalid as error:
        scope.cells.report(label, error, cell.span)
        return expand(unknown())


def gather(block: Block, instances: Many[tuple[Repeat, Tree]], span: Span) -> Tree:
    """What a reference to a block gives: its one instance, a list for `count`, or a map for `for_each`."""
    if "count" in block.body.attributes:
        return Sequence([assuming(value, repeat.assumption) for repeat, value in instances], span)
    if "for_each" not in block.body.attributes and instances:
        return instances[0][1]
    mapping = PartialMapping({}, {}, span)
    for repeat, value in instances:
        choices.put(mapping, repeat.key or SymbolicString(), assuming(value, repeat.assumption), span)
    return mapping


def _counted(value: Tree, address: str, scope: Scope) -> list[Repeat]:
    options = facts.alternatives(value)
    if not options:
        raise Invalid("it is null")
    if not all(map(is_known, options)):
        least = value.least if isinstance(value, AtLeast) else 0
        return [*_indexes(range(min(least, budget.COUNT)), value.span), _any_index(value)]
    counts = sorted(((values.to_integer(option), option.assumption) for option in options), key=lambda pair: pair[0])
    least, most = counts[0][0], counts[-1][0]
    if least < 0:
        raise Invalid("it is negative")
    if most > budget.COUNT:
        message = f"`{address}` has more than {budget.COUNT:,} instances, so one stands for them all"
        scope.cells.diagnostics.blind_spot(Code.UNSUPPORTED, message, value.span)
        return [_any_index(values.symbolic(Word(f"count:{address}", f"{address}.count"), value.span))]
    if (least, most) == (0, 1):
        return [Repeat(ANY, "[0]", names=_count(Scalar(0, value.span)), assumption=counts[-1][1])]
    found = _indexes(range(least), value.span)
    for count, condition in counts:
        found += _indexes(range(len(found), count), value.span, condition)
    return found


def _indexes(indexes: range, span: Span, condition: Assumption | None = None) -> list[Repeat]:
    return [
        Repeat(
            suffix=f"[{index}]",
            other_suffix=f"[{index}]",
            key=None,
            names=_count(Scalar(index, span)),
            assumption=condition,
        )
        for index in indexes
    ]


def _any_index(count: Tree) -> Repeat:
    index = values.symbolic(Word(f"index:{values.fingerprint(count)}", "count.index"), count.span)
    first = count.least if isinstance(count, AtLeast) else 0
    condition = assume(f"the range that {values.subject(count)} sets is not empty", ConditionKind.NOT_EMPTY)
    return Repeat(ANY, f"[{first}]", names=_count(index), assumption=condition)


def _count(index: Tree) -> dict[str, Tree]:
    return {"count": Mapping({"index": index}, {"index": index.span}, index.span)}


def _keyed(value: Tree) -> list[Repeat]:
    if any(isinstance(option, Sequence) for option in facts.alternatives(value)):
        items = facts.elements(Sequence(choices.as_list(value), value.span))
        pairs = [(certain(item), item) for item in choices.distinct(items)]
    else:
        pairs = choices.pairs(value)
    found: dict[str, Repeat] = {}
    for key, item in pairs:
        text = values.to_text(key)
        is_shown = text.literal is not None and not any(origin.secret for origin in text.origins)
        suffix = f"[{json.dumps(text.literal, ensure_ascii=False)}]" if is_shown else ANY
        if suffix in found:
            suffix = f"[*{len(found) + 1}]"
        names: dict[str, Tree] = {"each": each_object(key, item)}
        found[suffix] = Repeat(
            suffix=suffix, other_suffix=suffix if is_shown else ANY, key=text, names=names, assumption=item.assumption
        )
    return list(found.values())
