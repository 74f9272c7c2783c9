"""What a pod may connect to outside the cluster: the internet, the metadata service, or a given range."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial

from analyzer.model.addresses import IPV4, IPV6, Addresses
from analyzer.model.assumptions import Assumption, assume
from analyzer.model.ports import NO_PORTS, Ports
from analyzer.model.values import Tristate
from analyzer.platforms.kubernetes.network.conventions import Conventions
from analyzer.platforms.kubernetes.network.parties import outside
from analyzer.platforms.kubernetes.network.policy import Action, Block, Domain, Policy, Rule
from analyzer.platforms.kubernetes.network.verdict import Grant, Stack, decide

DNS = Ports.of([("tcp", 53, 53), ("udp", 53, 53), ("sctp", 53, 53)])
_METADATA = Ports.tcp(80)

# A policy that allows more public addresses than a /8, or a /16 of IPv6, lists nobody in particular.
_LONGEST_LISTS = ((IPV4, 1 << 24), (IPV6, 1 << 112))


def to_internet(stack: Stack, known: Conventions, ipv6: bool) -> list[tuple[Grant, bool]]:
    """Each grant, and whether it is for listed destinations only."""
    reached: defaultdict[Grant, list[Addresses]] = defaultdict(list)
    for family in (IPV4, IPV6):
        for part in _parts(stack, known.public & family):
            for grant in decide(stack, partial(outside, part, None)):
                # Pods have no IPv6 address unless the cluster, or the rule itself, speaks of IPv6.
                if family is IPV4 or ipv6 or _is_ipv6_rule(grant.rule):
                    reached[grant].append(part)
    breadth: defaultdict[tuple[Policy | None, Ports], list[Addresses]] = defaultdict(list)
    for grant, parts in reached.items():
        breadth[grant.policy, grant.ports] += parts
    wide = {key for key, parts in breadth.items() if _is_wide(Addresses.union(parts))}
    open_grants = [grant for grant in reached if (grant.policy, grant.ports) in wide]
    listed = [grant for grant in reached if (grant.policy, grant.ports) not in wide]
    for domain in _domains(stack, known):
        grants = _by_name(stack, known.public & IPV4, domain.pattern)
        (open_grants if _is_any_name(domain) else listed).extend(grants)
    return [
        (grant, is_list)
        for grants, is_list in ((open_grants, False), (listed, True))
        for grant in _merge(grants)
        if grant.ports - DNS
    ]


def to_metadata(stack: Stack, known: Conventions, ipv6: bool) -> list[Grant]:
    grants = _at(stack, known.metadata & IPV4)
    for name in known.table.metadata_names:
        grants += _by_name(stack, known.metadata & IPV4, name)
    if ipv6 and not any(grant.ports & _METADATA for grant in grants):
        assumption = assume("the metadata service answers on IPv6")
        grants = [grant._replace(assumption=assumption) for grant in _at(stack, known.metadata & IPV6)]
    return _merge(grant._replace(ports=_METADATA) for grant in grants if grant.ports & _METADATA)


def to_range(stack: Stack, addresses: Addresses, hostname: str | None) -> list[Grant]:
    """What is allowed to one address somewhere in the range. Ports that only a part of it allows are possible."""
    verdicts = [decide(stack, partial(outside, part, hostname)) for part in _parts(stack, addresses)]
    somewhere_not = NO_PORTS
    for verdict in verdicts:
        somewhere_not |= ~all_ports(grant for grant in verdict if grant.assumption is None)
    grants = []
    for grant in (grant for verdict in verdicts for grant in verdict):
        assumption = grant.assumption or assume("its address is in the part of the range that policy allows")
        grants.append(grant._replace(ports=grant.ports - somewhere_not, assumption=None))
        grants.append(grant._replace(ports=grant.ports & somewhere_not, assumption=assumption))
    return _merge(grant for grant in grants if grant.ports)


def all_ports(grants: Iterable[Grant]) -> Ports:
    return Ports.of(each for grant in grants for each in grant.ports.ranges)


def _at(stack: Stack, addresses: Addresses) -> list[Grant]:
    return [grant for part in _parts(stack, addresses) for grant in decide(stack, partial(outside, part, None))]


def _parts(stack: Stack, addresses: Addresses) -> list[Addresses]:
    """The addresses, cut so that each block of a rule holds a part wholly or not at all."""
    parts = [addresses] if addresses else []
    for block in dict.fromkeys(rule.peer.addresses for rule in stack.rules if isinstance(rule.peer, Block)):
        cut = []
        for part in parts:
            inside = part & block
            cut += [inside, part - block] if inside and inside != part else [part]
        parts = cut
    return parts


def _by_name(stack: Stack, addresses: Addresses, hostname: str) -> Iterator[Grant]:
    for grant in decide(stack, partial(outside, addresses, hostname)):
        if grant.rule and isinstance(grant.rule.peer, Domain):
            yield grant


def _domains(stack: Stack, known: Conventions) -> list[Domain]:
    """The allowed names that are on the internet."""
    inner = (".svc", ".internal", ".local", *(f".{domain}" for domain in known.table.cluster_domains))
    allowed = dict.fromkeys(rule.peer for rule in stack.rules if rule.action is Action.ALLOW)
    return [peer for peer in allowed if isinstance(peer, Domain) and not peer.pattern.endswith(inner)]


def _is_any_name(domain: Domain) -> bool:
    """Whether anyone can register a name that matches, as with `*` or `*.com`."""
    return any(not label.strip("*") for label in domain.pattern.split(".")[-2:])


def _is_ipv6_rule(rule: Rule | None) -> bool:
    return rule is not None and isinstance(rule.peer, Block) and not rule.peer.addresses & IPV4


def _is_wide(addresses: Addresses) -> bool:
    return any((addresses & family).size > longest for family, longest in _LONGEST_LISTS)


def _merge(grants: Iterable[Grant]) -> list[Grant]:
    """One grant for each policy and assumption, shown at a rule that allows more than DNS if there is one."""
    merged: dict[tuple[Policy | None, Assumption | None], Grant] = {}
    for grant in sorted(grants, key=lambda each: not each.ports - DNS):
        first = merged.setdefault((grant.policy, grant.assumption), grant)
        merged[grant.policy, grant.assumption] = first._replace(ports=first.ports | grant.ports)
    return list(merged.values())


def certainty(grants: Iterable[Grant]) -> Tristate:
    return Tristate.any(Tristate.MAYBE if grant.assumption else Tristate.YES for grant in grants)
