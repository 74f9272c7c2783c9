"""Reads the `exceptions`, `intended` and `boundaries` of sandpath.yaml, and inline exceptions."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from datetime import date

from analyzer.config import fields
from analyzer.model.diagnostics import Diagnostics, suggest
from analyzer.model.edges import Access
from analyzer.model.policy import Claim, Intended, Policy, Statement, Suppression
from analyzer.model.spans import Span
from analyzer.model.tree import Tree

KEYS = ("exceptions", "intended", "boundaries")
INLINE_FORM = "sandpath: ignore RULE to TARGET[, TARGET] until YYYY-MM-DD: REASON"

_COMMENT = re.compile(r"(?:#|//)[ \t]*sandpath:[ \t]*ignore\b(.*)")
_INLINE = re.compile(r" +(?P<rule>\S+) +to +(?P<targets>\S.{0,2000}?) +until +(?P<expires>\S{10}): *\S.*")


def parse(top: dict[str, Tree], rules: Collection[str]) -> Policy:
    return Policy(
        tuple(_suppression(item, rules) for item in fields.items(top.get("exceptions"))),
        tuple(map(_intended, fields.items(top.get("intended")))),
        tuple(map(_statement, fields.items(top.get("boundaries")))),
    )


def inline(text: str, file: str, rules: Collection[str], diagnostics: Diagnostics) -> Iterator[Suppression]:
    """The span of each runs from its comment to the line that it is about: its own, or the next that is no comment."""
    if "sandpath:" not in text:
        return
    lines = text.split("\n")
    for index, line in enumerate(lines):
        if not (comment := _COMMENT.search(line)):
            continue
        last = index
        while last + 1 < len(lines) and lines[last].lstrip().startswith(("#", "//")):
            last += 1
        span = Span(file, index + 1, end_line=last + 1)
        parts = _INLINE.fullmatch(comment[1].rstrip())
        expires = _date(parts["expires"]) if parts else None
        if not parts or not expires or "*" in parts["targets"]:
            diagnostics.error(f"an inline exception reads `{INLINE_FORM}`, with no wildcard", span)
        elif parts["rule"] not in rules:
            diagnostics.error(f"this inline exception names no rule.{suggest(parts['rule'], rules)}", span)
        else:
            yield Suppression(
                parts["rule"], None, tuple(each.strip() for each in parts["targets"].split(",")), expires, span
            )


def _required(tree: Tree, what: str, keys: tuple[str, ...]) -> dict[str, Tree]:
    found = fields.entries(tree, what, keys)
    for key in keys:
        if key not in found or not fields.items(found[key]):
            fields.fail(tree.span, f"{what} needs `{key}`")
    if not fields.string(found["reason"], "`reason`").strip():
        fields.fail(found["reason"].span, f"{what} needs a `reason`")
    return found


def _exact(tree: Tree, what: str) -> str:
    name = fields.string(tree, what)
    # An instance whose key is not known is spelt `[*]`, which is a name like any other.
    if "*" in name.replace("[*]", ""):
        fields.fail(tree.span, f"{what} takes exact names: a wildcard would cover what is added later")
    return name


def _date(text: str) -> date | None:
    try:
        return date.fromisoformat(text) if re.fullmatch(r"\d{4}-\d\d-\d\d", text) else None
    except ValueError:
        return None


def _suppression(tree: Tree, rules: Collection[str]) -> Suppression:
    found = _required(tree, "an exception", ("rule", "source", "targets", "reason", "expires"))
    expires = _date(fields.string(found["expires"], "`expires`"))
    if expires is None:
        fields.fail(found["expires"].span, "`expires` must be a date, as in 2030-01-31")
    targets = tuple(_exact(item, "`targets`") for item in fields.items(found["targets"]))
    rule = fields.choice(found["rule"], "`rule`", rules)
    return Suppression(rule, _exact(found["source"], "`source`"), targets, expires, tree.span)


def _intended(tree: Tree) -> Intended:
    found = _required(tree, "intended access", ("source", "target", "access", "reason"))
    access = fields.choice(found["access"], "`access`", Access)
    return Intended(_exact(found["source"], "`source`"), _exact(found["target"], "`target`"), access, tree.span)


def _statement(tree: Tree) -> Statement:
    found = fields.entries(tree, "a boundary", ("from", "reason", *map(str, Claim)))
    claims = [claim for claim in Claim if claim in found]
    if "from" not in found or len(claims) != 1:
        fields.fail(tree.span, "a boundary needs `from`, and one of `never`, `only` and `reaches`")
    targets = tuple(fields.strings(found[claims[0]], f"`{claims[0]}`"))
    if not targets and claims[0] is not Claim.ONLY:
        fields.fail(tree.span, f"`{claims[0]}` needs a selector")
    return Statement(fields.string(found["from"], "`from`"), claims[0], targets, tree.span)
