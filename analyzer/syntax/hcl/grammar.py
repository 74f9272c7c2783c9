"""python-hcl2's grammar as the tables of an LALR parser. Lark makes them when Sandpath is built."""

from __future__ import annotations

import re
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from analyzer.syntax.prebuilt import Prebuilt

# The grammar has no `!!x` or `--x`.
_REPAIRS = "\n%override !unary_op : (MINUS | NOT) unary_expr\n"


class Production(NamedTuple):
    """One rule of the grammar, as the parser reduces by it.

    `kept` has, for each of the `size` parts that count, its place and whether it is a list to splice in.

    It is None if all count as they are. A rule that is `transparent` stands for its part, when it has only one.
    `method` lowers the parts, and is None for a rule whose parts are spliced into another.
    """

    name: str
    size: int
    kept: tuple[tuple[int, bool], ...] | None
    transparent: bool
    method: str | None


class ParserTables(NamedTuple):
    """For each state and symbol, the state to go to, or the complement of the number of the rule to reduce by."""

    actions: list[dict[str, int]]
    rules: list[Production]
    start: int
    end: int


@cache
def tables() -> ParserTables:
    return prebuilt().load()


def prebuilt() -> Prebuilt[ParserTables]:
    source = _installed("hcl2").with_name("hcl2.lark")
    return Prebuilt("grammar", [source, Path(__file__)], lambda: _build(_grammar(source)), ParserTables)


def _installed(package: str) -> Path:
    # Importing it would take longer than parsing most roots does.
    spec = find_spec(package)
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError(f"{package} is not installed", name=package)
    return Path(spec.origin)


def _grammar(source: Path) -> str:
    text = source.read_text(encoding="utf-8")
    # Our scanner leaves newlines in bodies only. Without the other places for them, the tables are far smaller.
    return re.sub(r"(?m)^(?!body\b).*$", lambda rule: rule[0].replace("new_line_or_comment?", ""), text) + _REPAIRS


def _build(grammar: str) -> ParserTables:
    from lark import Lark  # slow to import, and not needed once the tables are built

    parser = Lark(grammar, parser="lalr", lexer="basic", maybe_placeholders=False)
    built: Any = parser.parse_interactive("").parser_state.parse_conf
    numbers = {rule: number for number, rule in enumerate(parser.rules)}
    actions = [
        {str(symbol): to if isinstance(to, int) else ~numbers[to] for symbol, (_, to) in built.states[state].items()}
        for state in range(len(built.states))
    ]
    return ParserTables(actions, [_rule(rule) for rule in parser.rules], built.start_state, built.end_state)


def _rule(rule: Any) -> Production:
    """Lark's rules for shaping a tree."""
    name, options = str(rule.origin.name), rule.options
    kept = tuple(
        (place, not part.is_term and part.name.startswith("_"))
        for place, part in enumerate(rule.expansion)
        if options.keep_all_tokens or not (part.is_term and part.filter_out)
    )
    is_plain = len(kept) == len(rule.expansion) and not any(spliced for _, spliced in kept)
    method = None if name.startswith("_") else str(rule.alias or name)
    return Production(
        name=name,
        size=len(rule.expansion),
        kept=None if is_plain else kept,
        transparent=options.expand1 and not rule.alias,
        method=method,
    )
