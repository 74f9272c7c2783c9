"""The security groups, network ACLs and missing routes that stop a connection, for explanations."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Protocol

from analyzer.model.blockers import Aspect, Blocker
from analyzer.model.facts.terraform import Root
from analyzer.model.nodes import Node
from analyzer.model.values import Tristate
from analyzer.platforms.aws.network.fabric import Vpcs
from analyzer.platforms.aws.network.filters import EGRESS, INGRESS
from analyzer.platforms.aws.network.parts import Part, same
from analyzer.platforms.aws.network.sites import ANYWHERE, End, Site
from analyzer.platforms.cloud.assets import Asset
from analyzer.platforms.cloud.network.flows import OPEN, Flow
from analyzer.platforms.cloud.network.reachability import Reachability


class View(Protocol):
    vpcs: Vpcs
    reachability: Reachability[Site]


def between(
    assets: Mapping[Node, Asset], view_of: Callable[[Root], View], source: Node, target: Node | None
) -> Iterator[Blocker]:
    if source not in assets:
        return
    view = view_of(assets[source].root)
    vpcs, places = view.vpcs, view.reachability.places
    for site, _ in places.get(source, ()):
        for near in vpcs.addressing.ends(site):
            if target is None or target is view.reachability.graph.internet:
                yield from _outward(vpcs, site, near) if not vpcs.egress(site).anywhere else ()
                continue
            for other, member in places.get(target, ()):
                if not member.listens:
                    yield Blocker(Aspect.NETWORK, f"{target} listens on no port", member.span)
                for far in vpcs.addressing.ends(other) if member.listens else ():
                    yield from _filters(vpcs, near, EGRESS, far, member.listens, f"lets nothing out to {target}")
                    yield from _route(vpcs, near, far)
                    yield from _filters(vpcs, far, INGRESS, near, member.listens, f"does not let it in to {target}")


def _outward(vpcs: Vpcs, site: Site, near: End) -> Iterator[Blocker]:
    anywhere = ANYWHERE[4]
    yield from _filters(vpcs, near, EGRESS, anywhere, OPEN, "does not let it out to the internet at large")
    if near.subnet and not vpcs.routes.outward(site, near.subnet, anywhere):
        if any(route and route.kind == "gateway" for route, _ in vpcs.routes.chosen(near.subnet, site.vpc, anywhere)):
            yield Blocker(Aspect.NETWORK, "it has no public address, and no NAT gateway", site.span)
        else:
            yield from _no_route(vpcs, site, near.subnet, "the internet")


def _filters(vpcs: Vpcs, end: End, way: str, peer: End, wanted: Flow, verdict: str) -> Iterator[Blocker]:
    site, subnet = end.site, end.subnet
    if site is None or subnet is None:
        return
    if not vpcs.groups.flow(site, way, peer) & wanted:
        yield from (_at(group, site, f"{group} {verdict}") for group, _ in site.groups or ())
    # An ACL sees only what crosses the border of its subnet.
    if subnet is not peer.subnet and not vpcs.acls.flow(subnet, site.vpc, way, peer) & wanted:
        yield from (_at(acl, site, f"{acl} {verdict}") for acl, _ in vpcs.acls.of(subnet, site.vpc))


def _route(vpcs: Vpcs, near: End, far: End) -> Iterator[Blocker]:
    for one, other in ((near, far), (far, near)):
        if not (one.site and one.subnet and other.site) or same(one.site.vpc, other.site.vpc) is not Tristate.NO:
            return
        if not vpcs.routes.across(one, other):
            yield from _no_route(vpcs, one.site, one.subnet, str(other.site.vpc))


def _no_route(vpcs: Vpcs, site: Site, subnet: Part, where: str) -> Iterator[Blocker]:
    for table, _ in vpcs.routes.tables(subnet, site.vpc):
        yield _at(table if table.resource else subnet, site, f"no route: {table} does not lead to {where}")


def _at(part: Part, site: Site, why: str) -> Blocker:
    return Blocker(Aspect.NETWORK, why, part.resource.span if part.resource else site.span)
