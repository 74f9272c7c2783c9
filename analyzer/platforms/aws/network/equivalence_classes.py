"""Sorts sites into equivalence classes, so that they need not be compared in pairs.

Where each team or service has a security group of its own, most groups admit only a few other groups. Leaving those out
can only take connections away, and leaves a few classes of sites that look alike. So a source is compared with the
classes, and exactly with the sites that name it.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from math import isqrt

from analyzer.model.structs import replace
from analyzer.platforms.aws.network.filters import EGRESS, INGRESS, Groups
from analyzer.platforms.aws.network.parts import VpcPart
from analyzer.platforms.aws.network.sites import VpcSite


class SiteClasses:
    """The equivalence classes of some sites, in the form that `Reachability` asks for."""

    def __init__(self, groups: Groups, sites: Sequence[VpcSite]) -> None:
        self._groups = groups
        self._positions = {site: position for position, site in enumerate(sites)}
        members: defaultdict[VpcPart, list[VpcSite]] = defaultdict(list)
        for site in sites:
            for group in _groups_of(site):
                members[group].append(site)
        few = 2 * isqrt(len(sites))
        self._narrow = {
            group: group_sites
            for group, group_sites in members.items()
            if len(group_sites) <= few and self._admits_by_name(group)
        }
        self._expecting: defaultdict[VpcPart, list[VpcSite]] = defaultdict(list)
        for group, group_sites in self._narrow.items():
            for admitted in self._named_by([group], INGRESS):
                self._expecting[admitted] += group_sites

    def representative(self, site: VpcSite) -> VpcSite:
        if site.groups is None:
            return site
        return replace(site, groups=tuple(named for named in site.groups if named.part not in self._narrow))

    def partners(self, source: VpcSite) -> list[VpcSite] | None:
        own = _groups_of(source)
        called = self._named_by(own, EGRESS)
        if not all(map(_is_declared, (*own, *called))):  # it may be any of the others
            return None
        partners = {site for group in own for site in self._expecting.get(group, ())}
        partners.update(site for group in called for site in self._narrow.get(group, ()))
        return sorted(partners, key=self._positions.__getitem__)

    def _admits_by_name(self, group: VpcPart) -> bool:
        by_address = any(rule.blocks for rule in self._groups.rules(group, INGRESS))
        return not by_address and all(map(_is_declared, (group, *self._named_by([group], INGRESS))))

    def _named_by(self, groups: Iterable[VpcPart], way: str) -> set[VpcPart]:
        return {named.part for group in groups for rule in self._groups.rules(group, way) for named in rule.groups}


def _groups_of(site: VpcSite) -> list[VpcPart]:
    return [named.part for named in site.groups or ()]


def _is_declared(group: VpcPart) -> bool:
    """Whether a group is declared, and so cannot turn out to be another."""
    return group.resource is not None and not (group.owner or group.vague or group.foreign)
