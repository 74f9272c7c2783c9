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
from analyzer.platforms.aws.network.parts import VpcPart, same
from analyzer.platforms.aws.network.sites import ANYWHERE, End, VpcSite
from analyzer.platforms.cloud.assets import Asset
from analyzer.platforms.cloud.network.flows import OPEN, Flow
from analyzer.platforms.cloud.network.reachability import Reachability


class NetworkView(Protocol):
    vpcs: Vpcs
    reachability: Reachability[VpcSite]


def between(
    assets: Mapping[Node, Asset], view_of: Callable[[Root], NetworkView], source: Node, target: Node | None
) -> Iterator[Blocker]:
    """What stops connections from the source to the target or, with no target, to the internet."""
    if source not in assets:
        return
    view = view_of(assets[source].root)
    for site, _ in view.reachability.places.get(source, ()):
        for near in view.vpcs.addressing.ends(site):
            if target is not None and target is not view.reachability.graph.internet:
                yield from _toward(view, near, target)
            elif not view.vpcs.egress(site).anywhere:
                yield from _outward(view.vpcs, site, near)


def _toward(view: NetworkView, near: End, target: Node) -> Iterator[Blocker]:
    vpcs = view.vpcs
    for site, member in view.reachability.places.get(target, ()):
        if not member.listens:
            yield Blocker(Aspect.NETWORK, f"{target} listens on no port", member.span)
            continue
        for far in vpcs.addressing.ends(site):
            yield from _filters(vpcs, near, EGRESS, far, wanted=member.listens, verdict=f"lets nothing out to {target}")
            yield from _route(vpcs, near, far)
            refusal = f"does not let it in to {target}"
            yield from _filters(vpcs, far, INGRESS, near, wanted=member.listens, verdict=refusal)


def _outward(vpcs: Vpcs, site: VpcSite, near: End) -> Iterator[Blocker]:
    anywhere = ANYWHERE[4]
    yield from _filters(
        vpcs, near, EGRESS, anywhere, wanted=OPEN, verdict="does not let it out to the internet at large"
    )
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
    for here, there in ((near, far), (far, near)):
        if not (here.site and here.subnet and there.site) or same(here.site.vpc, there.site.vpc) is not Tristate.NO:
            return
        if not vpcs.routes.across(here, there):
            yield from _no_route(vpcs, here.site, here.subnet, str(there.site.vpc))


def _no_route(vpcs: Vpcs, site: VpcSite, subnet: VpcPart, where: str) -> Iterator[Blocker]:
    for table, _ in vpcs.routes.tables(subnet, site.vpc):
        yield _at(table if table.resource else subnet, site, f"no route: {table} does not lead to {where}")


def _at(part: VpcPart, site: VpcSite, why: str) -> Blocker:
    return Blocker(Aspect.NETWORK, why, part.resource.span if part.resource else site.span)
