"""The rules that apply in a VPC network: hierarchical policies, its own rules, its policies, and the implied ones."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from analyzer.model.assumptions import Assumption, all_of, assume, if_maybe
from analyzer.model.ports import Ports
from analyzer.model.structs import replace
from analyzer.model.values import SymbolicString, Tristate
from analyzer.platforms.cloud.network import firewall
from analyzer.platforms.cloud.network.cidr import Block
from analyzer.platforms.cloud.network.firewall import FirewallRule, Mark, Selector
from analyzer.platforms.cloud.network.resources import Fields, NetworkResources, Part

TAG, ACCOUNT = "tag", "account"
# Traffic from a serverless connector, which a hidden rule lets in at the default priority.
CONNECTOR = Mark("connector", SymbolicString())

_HIERARCHY, _EARLY_POLICY, _CLASSIC, _POLICY, _IMPLIED = range(5)
_PRIORITIES = range(65536)
_DEFAULT_PRIORITY = 1000
_PRESET_PRIORITY = 65534


class RuleIndex:
    """The rules of one network, indexed by their targets so that an instance is not tried against every rule."""

    def __init__(self, resources: NetworkResources, network: Part) -> None:
        self._all = _in_network(resources, network)
        self._by_target: defaultdict[str | None, list[int]] = defaultdict(list)
        self._applying: dict[tuple[Mark, ...], list[FirewallRule]] = {}
        for at, rule in enumerate(self._all):
            own = rule.targets if rule.inbound else rule.sources
            targets = [mark.value.literal for selector in own[:1] for mark in selector.marks] or [None]
            for target in targets:
                self._by_target[target].append(at)

    def applying(self, marks: tuple[Mark, ...]) -> list[FirewallRule]:
        if marks not in self._applying:
            wanted = [None, *(mark.value.literal for mark in marks)]
            if None in wanted[1:]:
                wanted += [target for target in self._by_target if target and _may_be(target, marks)]
            found = {at for target in wanted for at in self._by_target.get(target, ())}
            self._applying[marks] = [self._all[at] for at in sorted(found)]
        return self._applying[marks]


def _may_be(spelt: str, marks: tuple[Mark, ...]) -> bool:
    return any(mark.value.equals(SymbolicString.of(spelt)) is not Tristate.NO for mark in marks)


def _in_network(resources: NetworkResources, network: Part) -> list[FirewallRule]:
    found = [rule for fields in resources.children(network, "rule") for rule in _classic(resources, fields)]
    own = resources.of(network)
    early = own and own.says("policy_order", "before_classic_firewall") is Tristate.YES
    for link in resources.children(network, "policy_link"):
        found += _policy(resources, link, _EARLY_POLICY if early else _POLICY, link.assumption)
    for link in resources.with_role("hierarchy_link"):
        everywhere = any(str(target.text).startswith("organizations/") for target in link["target"])
        assumption = None if everywhere else assume(f"its project lies under the folder of `{link.resource.address}`")
        found += _policy(resources, link, _HIERARCHY, all_of(link.assumption, assumption))
    return firewall.ordered([*found, *_implied(network)])


def _classic(resources: NetworkResources, fields: Fields) -> Iterator[FirewallRule]:
    for allows, name in ((Tristate.YES, "allow"), (Tristate.NO, "deny")):
        yield from _rules(fields, resources.nested(fields, name, "traffic"), allows, _CLASSIC)


def _policy(
    resources: NetworkResources, link: Fields, tier: int, assumption: Assumption | None
) -> Iterator[FirewallRule]:
    for policy, if_linked in resources.parts(link, "policy"):
        for fields in resources.children(policy, "policy_rule"):
            passes = fields.says("action", "goto_next") is Tristate.YES
            for rule in _rules(
                fields, resources.nested(fields, "traffic", "traffic"), ~fields.says("action", "deny"), tier
            ):
                unsure = all_of(if_linked, assume(f"{rule.name} selects it") if fields["other_selectors"] else None)
                assumed = all_of(assumption, unsure, rule.assumption)
                yield replace(rule, allows=None if passes else rule.allows, assumption=assumed)


def _rules(fields: Fields, listed: list[Fields], allows: Tristate, tier: int) -> Iterator[FirewallRule]:
    name, disabled = f"firewall rule `{fields.resource.address}`", fields.says("disabled", "true")
    if disabled is Tristate.YES:
        return
    assumption = all_of(fields.assumption, if_maybe(disabled, f"{name} is enabled"))
    # Its targets are the instances that it applies to: the senders, for a rule on the way out.
    applies = Selector(marks=_marks(fields, "target"))
    sources = Selector(firewall.blocks(fields, "source_ranges"), _marks(fields, "source"))
    destinations = Selector(firewall.blocks(fields, "destination_ranges"))
    inbound = fields.says("direction", "ingress", default=True)
    for block in listed:
        for ports, if_listed in firewall.traffic(block):
            assumed = all_of(assumption, block.assumption, if_listed)
            rule = FirewallRule(
                name=name,
                inbound=True,
                allows=True,
                priority=_DEFAULT_PRIORITY,
                ports=ports,
                span=fields.span,
                assumption=assumed,
                tier=tier,
            )
            for variant in firewall.variants(rule, fields, inbound, allows, _PRIORITIES):
                if variant.inbound:
                    yield replace(variant, sources=(sources,), targets=(applies, destinations))
                else:
                    yield replace(variant, sources=(applies, sources), targets=(destinations,))


def _marks(fields: Fields, side: str) -> tuple[Mark, ...]:
    return firewall.marks(fields, f"{side}_tags", TAG) + firewall.marks(fields, f"{side}_accounts", ACCOUNT)


def _implied(network: Part) -> Iterator[FirewallRule]:
    yield FirewallRule(name="the network's implied rule", inbound=False, allows=True, priority=0, tier=_IMPLIED)
    hidden = (Selector(marks=(CONNECTOR,)),)
    yield FirewallRule(
        name="the connector's implied rule",
        inbound=True,
        allows=True,
        priority=_DEFAULT_PRIORITY,
        sources=hidden,
        tier=_CLASSIC,
    )
    if network.resource:
        return
    preset = FirewallRule(
        name=f"the preset rules of network `{network.name}`",
        inbound=True,
        allows=True,
        priority=_PRESET_PRIORITY,
        tier=_CLASSIC,
    )
    if network.name == "default":
        yield replace(preset, sources=(Selector(((Block.of("10.128.0.0/9"), False),)),))
        yield replace(preset, ports=Ports.tcp(22, 3389))
    else:
        assumption = assume(f"network `{network.name}`, which is not in these files, has a rule that allows it")
        yield replace(preset, name="a rule that is not in these files", assumption=assumption)
