"""Firewall rules with priorities, of which the first that fits decides: VPC firewalls and network security groups."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from typing import NamedTuple

from msgspec import Struct

from analyzer.model.assumptions import Assumption, all_of, assume, if_maybe
from analyzer.model.facts import terraform as tf
from analyzer.model.ports import ALL_PORTS, LAST_PORT, NO_PORTS, Ports
from analyzer.model.spans import Span
from analyzer.model.structs import replace
from analyzer.model.values import SymbolicString, Tristate
from analyzer.platforms.cloud.network.cidr import Address, Block, covers
from analyzer.platforms.cloud.network.flows import CLOSED, Flow, Hop, Passage, first_match
from analyzer.platforms.cloud.network.resources import Fields

_PROTOCOLS = {"tcp": "tcp", "6": "tcp", "udp": "udp", "17": "udp", "sctp": "sctp", "132": "sctp"}
_PRIVATE = tuple(Address((Block.of(cidr),)) for cidr in ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16"))
_RANGE = re.compile(r"\s*(\d{1,5})(?:\s*-\s*(\d{1,5}))?\s*")


class Mark(NamedTuple):
    """What a rule selects by, other than an address: a network tag, a service account, a service tag."""

    kind: str
    value: SymbolicString
    unsure: bool = False


class End(NamedTuple):
    """One end of a connection. An address that is not known is still known to lie in none of `apart`."""

    address: Address
    marks: tuple[Mark, ...] = ()
    apart: tuple[Block, ...] = ()


class Selector(NamedTuple):
    """Selects what lies in any of the blocks or has any of the marks. With neither, it selects everything."""

    blocks: tuple[tuple[Block, bool], ...] = ()  # each with whether it is unsure to be listed
    marks: tuple[Mark, ...] = ()


class FirewallRule(Struct, frozen=True, kw_only=True):
    """One rule. A connection must fit all of `sources` and `targets`. An implied rule has no `span`.

    Tiers are tried in order, and within one the lowest priority first. With `allows` None the rule hands the decision
    to the next tier.
    """

    name: str
    inbound: bool
    allows: bool | None
    priority: int
    ports: Ports = ALL_PORTS
    sources: tuple[Selector, ...] = ()
    targets: tuple[Selector, ...] = ()
    span: Span | None = None
    assumption: Assumption | None = None
    tier: int = 0


def ordered(rules: Iterable[FirewallRule]) -> list[FirewallRule]:
    """The rules in the order in which they are tried. At one priority a deny beats an allow."""
    return sorted(rules, key=lambda rule: (rule.tier, rule.priority, rule.allows is not False))


def decide(rules: Sequence[FirewallRule], source: End, target: End, span: Span, *, inbound: bool) -> Flow:
    """What gets through rules that are `ordered`. `span` is the line to show for an implied one."""
    fitting: list[tuple[bool, Passage]] = []
    handed_on: dict[int, Flow] = {}
    for rule in rules:
        fits = _fits(rule, source, target) if rule.inbound is inbound else Tristate.NO
        if fits is Tristate.NO:
            continue
        assumption = all_of(rule.assumption, if_maybe(fits, f"{rule.name} covers the connection"))
        flow = Flow.through(_hop(rule, span), ports=rule.ports, assumption=assumption)
        flow = flow & handed_on[rule.tier] if rule.tier in handed_on else flow
        if rule.allows is None:
            kept = Flow.through(ports=~rule.ports)
            kept |= Flow.through(assumption=assumption.negated()) if assumption else CLOSED
            handed_on[rule.tier] = handed_on.get(rule.tier, kept) & kept
        else:
            fitting += [(rule.allows, passage) for passage in flow.passages]
    return first_match(fitting)


def variants(
    rule: FirewallRule, fields: Fields, inbound: Tristate, allows: Tristate, priorities: range
) -> Iterator[FirewallRule]:
    """The rules that one may be, given a direction, action or priority that is not known.

    `rule` has the default priority. One that is not known may be the first of `priorities`, and is at worst the last.
    """
    given = [tf.integer(priority.value) for priority in fields["priority"]]
    ranks: list[tuple[int, Assumption | None]] = [(given[0] or 0 if given else rule.priority, None)]
    if None in given or len(given) > 1:
        ranks = [(priorities[0], assume(f"{rule.name} has the first priority")), (priorities[-1], None)]
    ways = [inbound is Tristate.YES] if inbound is not Tristate.MAYBE else [True, False]
    assumption = all_of(rule.assumption, if_maybe(inbound, f"{rule.name} is for this direction"))
    for way, (priority, if_ranked) in product(ways, ranks):
        ranked = replace(rule, inbound=way, priority=priority, assumption=all_of(assumption, if_ranked))
        if allows is Tristate.MAYBE:
            yield replace(ranked, allows=False, assumption=all_of(ranked.assumption, assume(f"{rule.name} denies")))
        yield replace(ranked, allows=allows is not Tristate.NO)


def traffic(fields: Fields) -> Iterator[tuple[Ports, Assumption | None]]:
    """The ports that the fields `protocol` and `ports` list, each with what must be assumed for that."""
    for protocol, if_listed in _literals(fields, "protocol", default="all"):
        if_meant = assume("a protocol that is not known is the one in use") if protocol is None else None
        by_assumption: dict[Assumption | None, Ports] = {}
        for low, high, assumption in _port_ranges(fields):
            ports = Ports.of((name, low, high) for name in _protocols(protocol))
            by_assumption[assumption] = by_assumption.get(assumption, NO_PORTS) | ports
        for assumption, ports in by_assumption.items():
            if ports:
                yield ports, all_of(if_listed, if_meant, assumption)


def _literals(fields: Fields, name: str, default: str) -> list[tuple[str | None, Assumption | None]]:
    return [(given.text.literal, fields.assumption_for(given)) for given in fields[name]] or [(default, None)]


def _protocols(written: str | None) -> list[str]:
    if written is None or written.lower() in ("all", "*"):
        return sorted(set(_PROTOCOLS.values()))
    return [_PROTOCOLS[written.lower()]] if written.lower() in _PROTOCOLS else []


def _port_ranges(fields: Fields) -> Iterator[tuple[int, int, Assumption | None]]:
    for written, if_listed in _literals(fields, "ports", default="*"):
        if match := _RANGE.fullmatch(written or ""):
            yield int(match[1]), int(match[2] or match[1]), if_listed
        elif written == "*":
            yield 1, LAST_PORT, if_listed
        else:
            yield 1, LAST_PORT, all_of(if_listed, assume("a port that is not known is the one in use"))


def blocks(fields: Fields, name: str) -> tuple[tuple[Block, bool], ...]:
    return tuple((Block.of(given.text), bool(fields.assumption_for(given))) for given in fields[name])


def marks(fields: Fields, name: str, kind: str) -> tuple[Mark, ...]:
    return tuple(Mark(kind, given.text, bool(fields.assumption_for(given))) for given in fields[name])


def destinations(rules: Iterable[FirewallRule]) -> list[Block]:
    """The blocks on the internet, short of all of it, to which some rule lets connections out."""
    listed = (selector for rule in rules if rule.allows and not rule.inbound for selector in rule.targets)
    found = dict.fromkeys(block for selector in listed for block, _ in selector.blocks)
    return [block for block in found if block.is_public is Tristate.YES and block.is_wide is Tristate.NO]


def selects(selector: Selector, end: End, denies: bool = False) -> Tristate:
    if not selector.blocks and not selector.marks:
        return Tristate.YES
    by_mark = Tristate.any(_same_mark(wanted, mark) for wanted, mark in product(selector.marks, end.marks))
    answer = by_mark | _covers(selector, end.address, end, denies)
    if answer is Tristate.MAYBE and not end.address.anywhere and not end.address.known_block:
        # An address that is not known is private, so the three private blocks together cover it.
        return answer | Tristate.all(_covers(selector, private, end, denies) for private in _PRIVATE)
    return answer


def _same_mark(wanted: Mark, mark: Mark) -> Tristate:
    if wanted.kind != mark.kind:
        return Tristate.NO
    return wanted.value.equals(mark.value) & (Tristate.MAYBE if wanted.unsure or mark.unsure else Tristate.YES)


def _covers(selector: Selector, address: Address, end: End, denies: bool) -> Tristate:
    answers = []
    for block, unsure in selector.blocks:
        answer = covers(block, address)
        if address.anywhere and denies and block.length:
            # A deny closes the internet only if it covers all of it, as two halves may.
            answer &= Tristate.MAYBE if block.length <= 2 else Tristate.NO
        if answer is Tristate.MAYBE and any(covers(apart, Address((block,))) is Tristate.YES for apart in end.apart):
            answer = Tristate.NO
        answers.append(answer & Tristate.MAYBE if unsure else answer)
    return Tristate.any(answers)


def _fits(rule: FirewallRule, source: End, target: End) -> Tristate:
    pairs = [*((selector, source) for selector in rule.sources), *((selector, target) for selector in rule.targets)]
    return Tristate.all(selects(selector, end, not rule.allows) for selector, end in pairs)


def _hop(rule: FirewallRule, span: Span) -> Hop:
    way = "in" if rule.inbound else "out"
    if rule.span:
        advice = f"narrow {rule.name}, or deny the sandbox by a rule with a lower priority number"
    else:
        advice = f"add a rule that denies the sandbox's traffic {way}, and allow only what it needs before that"
    return Hop(f"and is let {way} by {rule.name}", rule.span or span, advice)
