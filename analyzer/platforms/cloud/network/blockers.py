"""The firewall rules and missing routes that stop a connection in Google Cloud or Azure, for explanations."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from analyzer.model.blockers import Aspect, Blocker
from analyzer.model.nodes import Node
from analyzer.model.structs import replace
from analyzer.model.values import Tristate
from analyzer.platforms.cloud.network import firewall
from analyzer.platforms.cloud.network.firewall import End, Mark
from analyzer.platforms.cloud.network.flows import OPEN, Flow
from analyzer.platforms.cloud.network.resources import NetworkResources
from analyzer.platforms.cloud.network.vpc import INTERNET, Fabric, Networks, Position, Site


class Tags(NamedTuple):
    """What a cloud's rules call an address in its private networks, and one on the internet."""

    private: tuple[Mark, ...] = ()
    internet: tuple[Mark, ...] = ()


def between(networks: Networks, tags: Tags, source: Node, target: Node | None) -> Iterator[Blocker]:
    assets = networks.assets
    ends = {
        each.node: each
        for each in assets.all
        if each.node in (source, target) and each.resource.type in networks.table["types"]
    }
    if source not in ends:
        return
    roots = [each for each in assets.roots if each.deployment not in ends[source].root.deployment.alternatives]
    fabric = networks.fabric(NetworkResources(assets, roots, networks.table))
    places = {
        node: list(fabric.positions(each, fabric.survey.read(each.root, each.resource))) for node, each in ends.items()
    }
    for near in (each.site for each in places[source]):
        if target is None or target is networks.graph.internet:
            yield from _outward(fabric, tags, near)
        elif target in places:
            for far in (each for each in places[target] if each.listens):
                yield from _across(fabric, tags, near, far, target)


def _outward(fabric: Fabric, tags: Tags, site: Site) -> Iterator[Blocker]:
    if not site.network or fabric.egress(site).anywhere:
        return
    ends = site.marked(*tags.private), INTERNET._replace(marks=tags.internet)
    if not fabric.sent(site, INTERNET):
        yield from _denials(fabric, site, False, ends, OPEN, "egress to the internet")
    if not fabric.routed(site, INTERNET):
        yield Blocker(Aspect.NETWORK, "no route: no public address or NAT takes it to the internet", site.span)


def _across(fabric: Fabric, tags: Tags, near: Site, position: Position, target: Node) -> Iterator[Blocker]:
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
        ends = near.marked(*tags.private), far.marked(*tags.private)
        yield from _denials(fabric, near, False, ends, wanted, f"egress to {target}")
        denials = list(_denials(fabric, far, True, ends, wanted, f"ingress from it to {target}"))
        yield from denials
        rules = list(fabric.rules_of(far))
        if far.managed and far.clients and firewall.selects(far.clients, near.end) is Tristate.NO:
            yield Blocker(Aspect.NETWORK, f"{target} does not list it among its clients", far.span)
        elif rules and not (denials or far.managed or firewall.decide(rules, True, *ends, far.span) & wanted):
            why = f"no firewall rule of network `{far.network.name}` lets it in to {target}"
            yield Blocker(Aspect.NETWORK, why, far.span)


def _denials(
    fabric: Fabric, site: Site, inbound: bool, ends: tuple[End, End], wanted: Flow, what: str
) -> Iterator[Blocker]:
    """The rules that are the first to fit some wanted port, and deny it."""
    left, rank = wanted, (0, 0)
    for rule in fabric.rules_of(site):
        if (rule.tier, rule.priority) < rank:  # the rules of another filter start, which must allow it too
            left = wanted
        rank = rule.tier, rule.priority
        fitting = firewall.decide([replace(rule, allows=True)], inbound, *ends, site.span)
        if rule.allows is None or (fitting & left).allows() is not Tristate.YES:
            continue
        if not rule.allows:
            yield Blocker(Aspect.NETWORK, f"{rule.name} denies {what}", rule.span or site.span)
        left &= Flow.through(ports=~rule.ports)
