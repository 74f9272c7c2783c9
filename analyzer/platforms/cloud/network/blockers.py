"""The firewall rules and missing routes that stop a connection in Google Cloud or Azure, for explanations."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from analyzer.model.blockers import Aspect, Blocker
from analyzer.model.nodes import Node
from analyzer.model.structs import replace
from analyzer.model.values import Tristate
from analyzer.platforms.cloud.network import firewall
from analyzer.platforms.cloud.network.firewall import End, Mark
from analyzer.platforms.cloud.network.flows import OPEN, Flow
from analyzer.platforms.cloud.network.vpc import INTERNET, NetworkFabric, Networks, NetworkSite, Position


class Tags(NamedTuple):
    """What a cloud's rules call an address in its private networks, and one on the internet."""

    private: tuple[Mark, ...] = ()
    internet: tuple[Mark, ...] = ()


def between(networks: Networks, tags: Tags, source: Node, target: Node | None) -> Iterator[Blocker]:
    """What stops a connection to a target, or with no target, to the internet."""
    if source not in networks.placed:
        return
    fabric = networks.new_fabric(networks.placed[source].root)
    sites = [position.site for position in fabric.positions_of(networks.placed[source])]
    if target is None or target is networks.graph.internet:
        for site in sites:
            yield from _outward(fabric, tags, site)
    elif target in networks.placed:
        for site, position in product(sites, fabric.positions_of(networks.placed[target])):
            if position.listens:
                yield from _across(fabric, tags, site, position, target)


def _outward(fabric: NetworkFabric, tags: Tags, site: NetworkSite) -> Iterator[Blocker]:
    if not site.network or fabric.egress(site).anywhere:
        return
    ends = site.marked(*tags.private), INTERNET._replace(marks=tags.internet)
    if not fabric.sent(site, INTERNET):
        yield from _denials(fabric, site, ends, OPEN, "egress to the internet", inbound=False)
    if not fabric.routed(site, INTERNET):
        yield Blocker(Aspect.NETWORK, "no route: no public address or NAT takes it to the internet", site.span)


def _across(
    fabric: NetworkFabric, tags: Tags, near: NetworkSite, position: Position, target: Node
) -> Iterator[Blocker]:
    far, wanted = position.site, position.listens
    if fabric.between(near, far) & wanted:
        return
    if not far.network or not near.network:
        if not fabric.exposure(far) & wanted:
            yield Blocker(Aspect.NETWORK, f"no route: {target} shares no network with it, and is not public", far.span)
    elif near.network.same(far.network) is Tristate.NO and not fabric.peered(near.network, far.network):
        why = f"no route: {target} is in network `{far.network.name}`, which is not peered with `{near.network.name}`"
        yield Blocker(Aspect.NETWORK, why, far.span)
    else:
        yield from _by_filters(fabric, tags, near, position, target)


def _by_filters(
    fabric: NetworkFabric, tags: Tags, near: NetworkSite, position: Position, target: Node
) -> Iterator[Blocker]:
    """What stops a connection for which there is a route."""
    far, wanted = position.site, position.listens
    ends = near.marked(*tags.private), far.marked(*tags.private)
    yield from _denials(fabric, near, ends, wanted, f"egress to {target}", inbound=False)
    denials = list(_denials(fabric, far, ends, wanted, f"ingress from it to {target}", inbound=True))
    yield from denials
    if far.managed:
        if far.clients and firewall.selects(far.clients, near.end) is Tristate.NO:
            yield Blocker(Aspect.NETWORK, f"{target} does not list it among its clients", far.span)
    elif far.network and not denials:
        rules = list(fabric.rules_of(far))
        if rules and not firewall.decide(rules, *ends, far.span, inbound=True) & wanted:
            why = f"no firewall rule of network `{far.network.name}` lets it in to {target}"
            yield Blocker(Aspect.NETWORK, why, far.span)


def _denials(
    fabric: NetworkFabric, site: NetworkSite, ends: tuple[End, End], wanted: Flow, what: str, *, inbound: bool
) -> Iterator[Blocker]:
    """The rules that are the first to fit some wanted port, and deny it."""
    left, rank = wanted, (0, 0)
    for rule in fabric.rules_of(site):
        if (rule.tier, rule.priority) < rank:  # the rules of another filter start, which must allow it too
            left = wanted
        rank = rule.tier, rule.priority
        fitting = firewall.decide([replace(rule, allows=True)], *ends, site.span, inbound=inbound)
        if rule.allows is None or (fitting & left).allows() is not Tristate.YES:
            continue
        if not rule.allows:
            yield Blocker(Aspect.NETWORK, f"{rule.name} denies {what}", rule.span or site.span)
        left &= Flow.through(ports=~rule.ports)
