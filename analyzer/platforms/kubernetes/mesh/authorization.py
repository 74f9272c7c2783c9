"""Istio's AuthorizationPolicy: the ports on which a destination's policies let one caller in."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from ipaddress import ip_network
from typing import Any, NamedTuple

from msgspec import Struct

from analyzer.model.ports import LAST_PORT, NO_PORTS, Ports
from analyzer.model.spans import Span
from analyzer.model.values import SymbolicString, Tristate
from analyzer.platforms.kubernetes.fields import Field

TCP = Ports.of([("tcp", 1, LAST_PORT)])
_POD_BLOCKS = ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "240.0.0.0/4", "fc00::/7")


class Caller(NamedTuple):
    """Who a connection is from. Without mutual TLS, all three are empty."""

    domain: str = ""
    namespace: str = ""
    account: str = ""


class Extent(NamedTuple):
    """The ports on which something surely holds, and those on which it may."""

    sure: Ports = NO_PORTS
    maybe: Ports = NO_PORTS

    @staticmethod
    def of(truth: Tristate, ports: Ports = TCP) -> Extent:
        return Extent(ports if truth is Tristate.YES else NO_PORTS, NO_PORTS if truth is Tristate.NO else ports)

    def __and__(self, other: Extent) -> Extent:
        return Extent(self.sure & other.sure, self.maybe & other.maybe)

    def __or__(self, other: Extent) -> Extent:
        return Extent(self.sure | other.sure, self.maybe | other.maybe)

    def __invert__(self) -> Extent:
        return Extent(TCP - self.maybe, TCP - self.sure)


EVERYWHERE = Extent(TCP, TCP)


class Test(NamedTuple):
    subject: str
    values: tuple[SymbolicString, ...]
    negated: bool


class Rule(NamedTuple):
    """It matches if, in each of its `parts`, all the tests of one alternative pass."""

    parts: list[list[list[Test]]]
    span: Span


class Policy(Struct, frozen=True, eq=False):
    name: str
    namespace: str
    action: str
    rules: tuple[Rule, ...]


def read_policy(root: Field, table: dict[str, Any]) -> Policy:
    spec = root["spec"]
    rules = [_rule(item, table) for item in spec["rules"].items()]
    action = spec["action"].string("ALLOW")
    if spec["rules"].unknown or spec["action"].unknown:
        action, rules = "CUSTOM", [Rule([], spec.span)]
    elif action not in ("ALLOW", "DENY", "AUDIT", "CUSTOM"):
        spec["action"].error("must be one of ALLOW, DENY, AUDIT, CUSTOM")
    return Policy(root.resource.name, root.resource.namespace, action, tuple(rules))


def _rule(item: Field, table: dict[str, Any]) -> Rule:
    sources = [list(_tests(each["source"], table["sources"])) for each in item["from"].items()]
    operations = [list(_tests(each["operation"], table["operations"])) for each in item["to"].items()]
    conditions = [Test("", (), False) for key in ("from", "to", "when") if item[key].unknown]
    for each in item["when"].items():
        key = each["key"].string()
        subject = "request" if key.startswith(tuple(table["request_conditions"])) else table["conditions"].get(key, "")
        for name, negated in (("values", False), ("notValues", True)):
            if values := _values(each[name]):
                conditions.append(Test(subject, values, negated))
    return Rule([part for part in (sources, operations, [conditions]) if part], item.span)


def _tests(holder: Field, subjects: dict[str, str]) -> Iterator[Test]:
    for key, field in holder.entries().items():
        negated = key.startswith("not")
        if values := _values(field):
            yield Test(subjects.get(key[3:4].lower() + key[4:] if negated else key, ""), values, negated)


def _values(field: Field) -> tuple[SymbolicString, ...]:
    return tuple(field.texts())


def admitted(
    policies: Sequence[tuple[Policy, Tristate]], caller: Caller, sees_http: bool
) -> tuple[Extent, Span | None]:
    """A DENY wins. If any ALLOW policy applies, one of its rules must match. Returns that rule's line too."""
    denied, allowed, restricted, line = Extent(), Extent(), Tristate.NO, None
    for policy, applies in policies:
        for rule in policy.rules:
            found = _matches(rule, policy, caller, sees_http) & Extent.of(applies)
            if policy.action == "ALLOW":
                allowed |= found
                line = line or (rule.span if found.maybe else None)
            elif policy.action == "DENY":
                denied |= found
            elif policy.action == "CUSTOM":
                denied |= found & Extent.of(Tristate.MAYBE)
        restricted |= applies & Tristate.of(policy.action == "ALLOW")
    return (allowed | Extent.of(~restricted)) & ~denied, line


def _matches(rule: Rule, policy: Policy, caller: Caller, sees_http: bool) -> Extent:
    found = EVERYWHERE
    for part in rule.parts:
        either = Extent()
        for tests in part:
            either |= _all(_passes(test, policy, caller, sees_http) for test in tests)
        found &= either
    return found


def _all(extents: Iterable[Extent]) -> Extent:
    found = EVERYWHERE
    for extent in extents:
        found &= extent
    return found


def _passes(test: Test, policy: Policy, caller: Caller, sees_http: bool) -> Extent:
    if test.subject == "request":
        # The caller writes the request that suits it. What cannot see HTTP fails safe: it denies, and does not allow.
        allows, covers_all = policy.action == "ALLOW", any(each.literal in ("*", "/*") for each in test.values)
        if not sees_http:
            return Extent.of(Tristate.of(not allows))
        return Extent.of(Tristate.of(not test.negated if covers_all else allows))
    if not test.subject:
        return Extent.of(Tristate.MAYBE)
    found = Extent()
    for value in (each.literal for each in test.values):
        if value is None:
            found |= Extent.of(Tristate.MAYBE)
        elif test.subject == "port":
            found |= Extent.of(
                Tristate.YES, Ports.tcp(int(value)) if value.isdecimal() and len(value) < 6 else NO_PORTS
            )
        else:
            found |= Extent.of(_is_caller(test.subject, value, policy, caller))
    return ~found if test.negated else found


def _is_caller(subject: str, value: str, policy: Policy, caller: Caller) -> Tristate:
    if subject == "address":
        return _holds_pods(value)
    if not caller.namespace:
        return Tristate.NO
    if subject == "namespace":
        # Unlike in other fields, a star counts anywhere.
        return _fits(value, caller.namespace) | Tristate.of(fnmatchcase(caller.namespace, value))
    if subject == "account":
        return _fits(value if "/" in value else f"{policy.namespace}/{value}", f"{caller.namespace}/{caller.account}")
    path = f"/ns/{caller.namespace}/sa/{caller.account}"
    # Another trust domain may be this mesh's own, or an alias of it.
    elsewhere = _fits(value, value.partition("/")[0] + path) & (Tristate.MAYBE if "/" in value else Tristate.NO)
    return _fits(value, caller.domain + path) | elsewhere


def _fits(pattern: str, name: str) -> Tristate:
    """A star counts only at the start or the end."""
    if pattern.startswith("*"):
        found = name.endswith(pattern[1:])
    else:
        found = name.startswith(pattern[:-1]) if pattern.endswith("*") else name == pattern
    return Tristate.MAYBE if not found and "${" in name else Tristate.of(found)


def _holds_pods(block: str) -> Tristate:
    try:
        network = ip_network(block, strict=False)
    except ValueError:
        return Tristate.MAYBE
    if network.prefixlen == 0:
        return Tristate.YES
    return Tristate.MAYBE if any(network.overlaps(ip_network(each)) for each in _POD_BLOCKS) else Tristate.NO
