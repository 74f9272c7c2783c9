"""Runs Squid's `http_access` rules against one client and one destination, for all ports at once."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from ipaddress import IPv4Network, IPv6Network
from typing import NamedTuple

from msgspec import Struct

from analyzer.model.addresses import EVERY_ADDRESS, IPV4, IPV6, Addresses
from analyzer.model.ports import LAST_PORT, NO_PORTS, Ports
from analyzer.model.values import Tristate
from analyzer.syntax.squid import AccessRule, Acl, Config, number

TCP = Ports.of([("tcp", 1, LAST_PORT)])
NAME_TYPES = ("dstdomain", "ssl::server_name")
PATTERN_TYPES = ("dstdom_regex", "url_regex", "ssl::server_name_regex")

_BUILT_IN = {
    "all": Acl("src", ["all"]),
    "localhost": Acl("src", ["127.0.0.1"]),
    "manager": Acl("proto", ["cache_object"]),
    "to_localhost": Acl("dst", ["127.0.0.0/8"]),
    "to_linklocal": Acl("dst", ["169.254.0.0/16"]),
    "CONNECT": Acl("method", ["CONNECT"]),
}
_ANY_TEXT = re.compile(r"\^?(?:https?\??(?::/{0,2})?)?(\.[*+]?)?\$?")
_SCHEME = re.compile(r"(?![^|]*+\|)(?:\^https?\??:|.*://)")
_EVERY = {"all": EVERY_ADDRESS, "ipv4": IPV4, "ipv6": IPV6}
_MOST_GROUPS = 200

Block = IPv4Network | IPv6Network


class Party(Struct, frozen=True):
    """Something with an address in one of `ranges`, most likely in `usual`. With no ranges, any host of the internet.

    It has none in `taken`, which are other networks' subnets. `names` all stand for its address. `name` is what the
    client calls it, and is empty for a bare address or a name of the client's own choosing.
    """

    ranges: tuple[Block, ...] = ()
    usual: tuple[Block, ...] = ()
    taken: tuple[Block, ...] = ()
    names: tuple[str, ...] = ()
    name: str = ""


class Request(NamedTuple):
    client: Party
    destination: Party
    method: str
    has_password: bool


class Passage(NamedTuple):
    """Ports that a rule lets through."""

    rule: AccessRule
    ports: Ports
    certain: bool


def passages(config: Config, request: Request) -> Iterator[Passage]:
    """The first rule that matches decides. If none does, Squid does the opposite of the last."""
    undecided, doubted = TCP, NO_PORTS
    last = [rule._replace(allows=True, acls=()) for rule in config.rules[-1:] if not rule.allows]
    for rule in (*config.rules, *last):
        sure, maybe = _matching(config, rule, request)
        if rule.allows:
            may_be_cut = config.cuts_tunnels and request.method == "CONNECT"
            certain = NO_PORTS if may_be_cut else (sure & undecided) - doubted
            found = ((certain, True), ((maybe & undecided) - certain, False))
            yield from (Passage(rule, ports, is_certain) for ports, is_certain in found if ports)
        else:
            doubted |= maybe
        undecided -= sure


def _matching(config: Config, rule: AccessRule, request: Request) -> tuple[Ports, Ports]:
    """The ports on which a rule surely matches, and those on which it may."""
    if rule.acls is None:
        return NO_PORTS, TCP
    return _all_of(config, rule.acls, request, rule.allows, iter(range(_MOST_GROUPS)))


def _all_of(
    config: Config, words: Iterable[str], request: Request, wanted: bool, budget: Iterator[int]
) -> tuple[Ports, Ports]:
    sure, maybe = TCP, TCP
    for word in words:
        name, negated = word.removeprefix("!"), word.startswith("!")
        acl = config.acls.get(name) or _BUILT_IN.get(name) or Acl("")
        if acl.type == "port":
            yes = _ports(acl)
            perhaps = yes if acl.complete else TCP
        elif acl.type in ("any-of", "all-of") and acl.complete and next(budget, None) is not None:
            yes = perhaps = NO_PORTS
            for group in acl.lines if acl.type == "all-of" else ([value] for value in acl.values):
                found = _all_of(config, group, request, wanted != negated, budget)
                yes, perhaps = yes | found[0], perhaps | found[1]
        else:
            truth = _matches(acl, request, wanted != negated)
            yes, perhaps = (TCP if truth is Tristate.YES else NO_PORTS), (NO_PORTS if truth is Tristate.NO else TCP)
        sure &= TCP - perhaps if negated else yes
        maybe &= TCP - yes if negated else perhaps
    return sure, maybe


def _ports(acl: Acl) -> Ports:
    ends = ((number(value.partition("-")[0]), number(value.rpartition("-")[2])) for value in acl.values)
    return Ports.of(("tcp", first, last) for first, last in ends if first is not None and last is not None)


def _matches(acl: Acl, request: Request, wanted: bool) -> Tristate:
    """`wanted` says whether a match helps the request through."""
    destination = request.destination
    if acl.type in ("src", "dst"):
        found = _has_address(acl, request.client if acl.type == "src" else destination, wanted)
    elif acl.type in NAME_TYPES:
        found = Tristate.of(any(_has_name(value.lower(), destination) for value in acl.values))
    elif acl.type in PATTERN_TYPES:
        # A tunnel's address is a host and a port, with no scheme.
        values = (value for value in acl.values if request.method != "CONNECT" or not _SCHEME.match(value))
        found = Tristate.any(_fits(value.lower(), destination, wanted) for value in values)
    elif acl.type == "method":
        tunnel = request.method == "CONNECT"
        found = Tristate.of(request.method in acl.values or (wanted and not tunnel and acl.values != ["CONNECT"]))
    elif acl.type == "proto":
        found = Tristate.of(request.method != "CONNECT" and "http" in map(str.lower, acl.values))
    else:
        return Tristate.YES if acl.type == "proxy_auth" and request.has_password else Tristate.MAYBE
    # A list of destinations that is not here is still a list, and not the whole internet.
    is_list = acl.type != "src" and not destination.ranges
    return found if acl.complete or is_list else found | Tristate.MAYBE


def _has_name(value: str, destination: Party) -> bool:
    if not destination.name:
        return not destination.ranges and value.rfind(".") == 0  # anyone can have a name under `.com`
    return destination.name == value or (value.startswith(".") and f".{destination.name}".endswith(value))


def _fits(pattern: str, destination: Party, wanted: bool) -> Tristate:
    """Expressions come from the scanned repository, so they are never run."""
    if _ANY_TEXT.fullmatch(pattern):
        return Tristate.YES
    if not destination.name:
        return Tristate.MAYBE if wanted and not destination.ranges and not pattern.endswith(("$", "/")) else Tristate.NO
    spelt = [word for word in re.findall(r"[a-z0-9-]{2,}", pattern) if word not in ("http", "https")]
    return Tristate.MAYBE if not spelt or any(word in destination.name for word in spelt) else Tristate.NO


def _has_address(acl: Acl, party: Party, wanted: bool) -> Tristate:
    if not set(party.names).isdisjoint(acl.values):
        return Tristate.YES
    listed = _addresses(tuple(acl.values))
    if not party.ranges:
        return Tristate.of(any(run.size >= IPV4.size // 2 for run in (listed & IPV4).runs()))
    if listed.covers(Addresses.of(*(party.usual if wanted and party.usual else party.ranges))):
        return Tristate.YES
    taken = [Addresses.of(block) for block in party.taken]
    free = (run for run in listed.runs() if not any(subnet.covers(run) for subnet in taken))
    return Tristate.MAYBE if Addresses.union(free) & Addresses.of(*party.ranges) else Tristate.NO


@lru_cache(maxsize=64)
def _addresses(values: tuple[str, ...]) -> Addresses:
    return Addresses.union(_EVERY.get(value) or _parsed(value) for value in values)


def _parsed(value: str) -> Addresses:
    first, dash, last = value.partition("-")
    try:
        return Addresses.between(first, last) if dash else Addresses.parse(value)
    except ValueError:  # a host name
        return Addresses()
