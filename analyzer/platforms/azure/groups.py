"""The rules of network security groups, with the default ones that every group ends in."""

from __future__ import annotations

from collections.abc import Iterator

from analyzer.model.assumptions import all_of, assume
from analyzer.model.values import SymbolicString, Tristate
from analyzer.platforms.cloud.network import firewall
from analyzer.platforms.cloud.network.cidr import Block
from analyzer.platforms.cloud.network.firewall import FirewallRule, Mark, Selector
from analyzer.platforms.cloud.network.resources import Fields, NetworkResources, Part

_SERVICE_TAG, _APPLICATION = "service-tag", "application"
_PRIORITIES = range(100, 4097)
_EVERYTHING = Block.of("0.0.0.0/0")


def service_tag(name: str, unsure: bool = False) -> Mark:
    return Mark(_SERVICE_TAG, SymbolicString.of(name.lower()), unsure)


VIRTUAL_NETWORK, INTERNET_TAG = service_tag("VirtualNetwork"), service_tag("Internet")

_OWN = (Selector(marks=(VIRTUAL_NETWORK,)),)
DEFAULTS = [
    FirewallRule(name="the default rule `AllowVnetInBound`", inbound=True, allows=True, priority=65000, sources=_OWN),
    FirewallRule(name="the default rule `AllowVnetOutBound`", inbound=False, allows=True, priority=65000, targets=_OWN),
    FirewallRule(
        name="the default rule `AllowInternetOutBound`",
        inbound=False,
        allows=True,
        priority=65001,
        targets=(Selector(marks=(INTERNET_TAG,)),),
    ),
]


def rules(resources: NetworkResources, group: Part) -> list[FirewallRule]:
    found = [rule for fields in resources.children(group, "rule") for rule in _rules(resources, fields)]
    if not group.resource:
        assumption = assume(f"security group `{group.name}`, which is not in these files, allows it")
        found += [
            FirewallRule(
                name="a rule that is not here",
                inbound=way,
                allows=True,
                priority=_PRIORITIES[-1],
                assumption=assumption,
            )
            for way in (True, False)
        ]
        return firewall.ordered(found)
    return firewall.ordered([*found, *DEFAULTS])


def applications(resources: NetworkResources, fields: Fields, name: str) -> tuple[Mark, ...]:
    """The application security groups that a field lists."""
    listed = resources.parts(fields, name, "application")
    return tuple(Mark(_APPLICATION, part.id, bool(assumption or fields.assumption)) for part, assumption in listed)


def _rules(resources: NetworkResources, fields: Fields) -> Iterator[FirewallRule]:
    name = f"rule `{fields['name'][0].text if fields['name'] else fields.resource.address}`"
    sources, targets = (_selector(resources, fields, side) for side in ("source", "destination"))
    inbound = fields.says("direction", "inbound") if fields["direction"] else Tristate.MAYBE
    allows = fields.says("access", "allow") if fields["access"] else Tristate.MAYBE
    # A client picks its own port, so a rule for some source ports can be met, and a deny for them dodged.
    if allows is Tristate.NO and fields.says("source_ports", "*", "0-65535", "1-65535", default=True) is Tristate.NO:
        return
    for ports, assumed in firewall.traffic(fields):
        assumption = all_of(fields.assumption, assumed)
        rule = FirewallRule(
            name=name,
            inbound=True,
            allows=True,
            priority=_PRIORITIES[-1],
            ports=ports,
            sources=(sources,),
            targets=(targets,),
            span=fields.span,
            assumption=assumption,
        )
        yield from firewall.variants(rule, fields, inbound, allows, _PRIORITIES)


def _selector(resources: NetworkResources, fields: Fields, side: str) -> Selector:
    blocks, marks = [], [mark._replace(unsure=False) for mark in applications(resources, fields, f"{side}_groups")]
    for given in fields[side]:
        spelt, block, unsure = given.text.literal, Block.of(given.text), bool(fields.assumption_for(given))
        if spelt is None or block.network:
            blocks.append((block, unsure))
        elif spelt.lower() in ("*", "any"):
            blocks.append((_EVERYTHING, unsure))
        else:
            # A regional tag, `Sql.WestEurope`, is taken for the whole service's.
            marks.append(service_tag(spelt.partition(".")[0], unsure))
    return Selector(tuple(blocks), tuple(marks))
