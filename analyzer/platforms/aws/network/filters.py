"""Security groups, which only allow and keep state, and network ACLs, which are ordered and keep none."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from msgspec import Struct

from analyzer.model.assumptions import Assumption, all_of, assume, if_maybe
from analyzer.model.facts import terraform as tf
from analyzer.model.facts.terraform import Root
from analyzer.model.ports import ALL_PORTS, LAST_PORT, NO_PORTS, PROTOCOLS, Ports
from analyzer.model.spans import Span
from analyzer.model.tree import Tree
from analyzer.model.values import Tristate
from analyzer.platforms.aws.network.parts import Named, VpcPart, VpcParts, same
from analyzer.platforms.aws.network.sites import Addressing, End, VpcSite
from analyzer.platforms.cloud import arguments
from analyzer.platforms.cloud.lookup import masked
from analyzer.platforms.cloud.network.cidr import Block
from analyzer.platforms.cloud.network.flows import CLOSED, OPEN, Flow, Hop, Passage, first_match

INGRESS, EGRESS = "ingress", "egress"

_BLOCKS = ("cidr_blocks", "ipv6_cidr_blocks", "prefix_list_ids", "cidr_ipv4", "cidr_ipv6", "prefix_list_id")
_GROUPS = ("security_groups", "source_security_group_id", "referenced_security_group_id")
_EVERYONE = ((Block.of("0.0.0.0/0"), None), (Block.of("::/0"), None))
_FIRST_EPHEMERAL = 32768
_DEFAULT_ACL_RULE = 100


class FilterRule(Struct, frozen=True):
    """A rule of a security group or an ACL. `span` is None if AWS puts it there. `number` orders those of an ACL."""

    ports: Ports
    span: Span | None
    blocks: tuple[tuple[Block, Assumption | None], ...] = ()
    groups: tuple[Named, ...] = ()
    assumption: Assumption | None = None
    allows: bool = True
    number: int = 0


def _ports(tree: Tree, protocols: dict[str, str]) -> tuple[Ports, Assumption | None]:
    protocol = tf.literal(arguments.first(tree, ["protocol", "ip_protocol"]))
    if protocol is None:
        return ALL_PORTS, assume("a rule whose protocol is not known has this port")
    if protocol.lower() in ("-1", "all"):
        return ALL_PORTS, None
    if protocol.lower() not in protocols:
        return NO_PORTS, None
    first, last = (tf.integer(tf.get(tree, key)) for key in ("from_port", "to_port"))
    assumption = assume("a rule whose ports are not known has this one") if first is None or last is None else None
    last = LAST_PORT if last is None or last == -1 else last
    return Ports.of([(protocols[protocol.lower()], first or 0, last)]), assumption


def _fits(addressing: Addressing, rule: FilterRule, peer: End) -> Iterator[Assumption | None]:
    """What must be assumed for each way in which a rule may apply to the other end."""
    for block, assumption in rule.blocks:
        covered = addressing.covers(block, peer)
        if covered is not Tristate.NO:
            assumed = if_maybe(covered, f"`{masked(block.text)}` covers the address")
            yield all_of(assumption, assumed)
    if peer.site is None:
        return
    for group, assumption in rule.groups:
        for other, attached in peer.site.groups or ():
            if (equal := same(group, other)) is not Tristate.NO:
                assumed = if_maybe(equal, f"{group} is {other}")
                yield all_of(assumption, attached, assumed)


class Groups:
    """The rules of security groups, and what they let through."""

    def __init__(self, parts: VpcParts, addressing: Addressing) -> None:
        self.parts = parts
        self.addressing = addressing
        self._rules: dict[tuple[VpcPart, str], list[FilterRule]] = {}
        self._either = parts.index("group", "aws_security_group_rule", "security_group_id")
        self._single = {
            way: parts.index("group", f"aws_vpc_security_group_{way}_rule", "security_group_id")
            for way in (INGRESS, EGRESS)
        }

    def flow(self, site: VpcSite, way: str, peer: End) -> Flow:
        """What the groups of a site let out to, or in from, the other end."""
        if site.groups is None:
            return OPEN
        passages = []
        for group, attached in site.groups:
            for rule in self.rules(group, way):
                for assumption in _fits(self.addressing, rule, peer):
                    hop = _hop(group, way, rule.span or site.span, peer)
                    passages.append(Passage(rule.ports, (hop,), all_of(attached, rule.assumption, assumption)))
        return Flow.of(passages) if passages else CLOSED

    def names(self, site: VpcSite, other: VpcSite) -> bool:
        """Whether a rule of one site lets in a group of the other, which only works where they are connected."""
        theirs = {named.part for named in other.groups or ()}
        return any(group in theirs for rule in self.rules_of(site, INGRESS) for group, _ in rule.groups)

    def rules_of(self, site: VpcSite, way: str) -> list[FilterRule]:
        return [rule for group, _ in site.groups or () for rule in self.rules(group, way)]

    def rules(self, group: VpcPart, way: str) -> list[FilterRule]:
        if (group, way) not in self._rules:
            self._rules[group, way] = [*self._declared(group, way), *_implied(group, way)]
        return self._rules[group, way]

    def _declared(self, group: VpcPart, way: str) -> Iterator[FilterRule]:
        for block in group.inline(way):
            yield self._rule(group, group.root, block, block.span, block.assumption)
        for root, resource, assumption in self._single[way].get(group, ()):
            yield self._rule(group, root, resource.arguments, resource.span, assumption)
        for root, resource, assumption in self._either.get(group, ()):
            kind = tf.literal(resource.get("type"))
            if kind in (way, None):
                assumed = None if kind else assume(f"`{resource.address}` is an {way} rule")
                yield self._rule(group, root, resource.arguments, resource.span, all_of(assumption, assumed))

    def _rule(self, group: VpcPart, root: Root, tree: Tree, span: Span, assumption: Assumption | None) -> FilterRule:
        ports, assumed = _ports(tree, self.parts.table.protocols)
        groups = self.parts.at("group", root, tree, *_GROUPS)
        if (itself := tf.truth(tf.get(tree, "self"))) is not Tristate.NO:
            groups.append(Named(group, None if itself is Tristate.YES else assume("its `self` is true")))
        blocks = self.addressing.blocks(root, tree, *_BLOCKS)
        return FilterRule(
            ports, span, blocks=tuple(blocks), groups=tuple(groups), assumption=all_of(assumption, assumed)
        )


def _implied(group: VpcPart, way: str) -> list[FilterRule]:
    """The rules that no file shows. Terraform strips AWS's own from a group that it makes or adopts."""
    if group.resource:
        return []
    if not group.is_default:
        named = f"{group}, whose rules are not in these files," if group.name else str(group)
        return [FilterRule(ALL_PORTS, None, _EVERYONE, assumption=assume(f"{named} allows it"))]
    return [
        FilterRule(ALL_PORTS, None, _EVERYONE) if way == EGRESS else FilterRule(ALL_PORTS, None, groups=(Named(group),))
    ]


def _hop(group: VpcPart, way: str, span: Span, peer: End) -> Hop:
    if way == INGRESS:
        source = "it" if peer.site else "the whole internet"
        return Hop(
            f"where {group} lets {source} in", span, f"narrow this rule of {group} so that it leaves the sandbox out"
        )
    advice = f"limit what {group} lets out to the addresses and endpoints that the sandbox needs"
    return Hop(f"and {group} lets it out", span, advice)


class Acls:
    """The network ACLs of subnets, and what they let through."""

    def __init__(self, parts: VpcParts, addressing: Addressing) -> None:
        self.parts = parts
        self.addressing = addressing
        self._rules: dict[tuple[VpcPart, str], list[FilterRule]] = {}
        self._separate = parts.index("acl", "aws_network_acl_rule", "network_acl_id")
        self._of_subnet: defaultdict[VpcPart, list[Named]] = defaultdict(list)
        for kind in ("aws_network_acl", "aws_default_network_acl"):
            for subnet, acls in parts.index("subnet", kind, "subnet_ids").items():
                self._of_subnet[subnet] += [
                    Named(parts.of("acl", root, acl), assumption) for root, acl, assumption in acls
                ]
        for subnet, associations in parts.index("subnet", "aws_network_acl_association", "subnet_id").items():
            for root, resource, assumption in associations:
                for acl, assumed in parts.at("acl", root, resource.arguments, "network_acl_id"):
                    self._of_subnet[subnet].append(Named(acl, all_of(assumption, assumed)))

    def of(self, subnet: VpcPart, vpc: VpcPart) -> list[Named]:
        """The ACL of a subnet, or those that it may have. One that is not declared is taken to filter nothing."""
        acls = self._of_subnet.get(subnet, [])
        if not all(assumption for _, assumption in acls):
            return acls
        default = self.parts.default("acl", vpc) if subnet.is_known else self.parts.unknown("acl", vpc.root)
        return [*acls, Named(default, assume(f"{subnet} has the default ACL") if acls else None)]

    def flow(self, subnet: VpcPart, vpc: VpcPart, way: str, peer: End) -> Flow:
        """What crosses the border of a subnet one way, and has its answer let through the other way."""
        return Flow.any(
            self._there_and_back(acl, way, peer).assuming(assumption) for acl, assumption in self.of(subnet, vpc)
        )

    def _there_and_back(self, acl: VpcPart, way: str, peer: End) -> Flow:
        if not acl.resource and acl not in self._separate:
            return OPEN
        back = self._one_way(acl, INGRESS if way == EGRESS else EGRESS, peer)
        answered = (
            Passage(Ports.of([(protocol, 1, LAST_PORT)]), (), passage.assumption)
            for protocol in PROTOCOLS
            for passage in back.passages
            if passage.ports & Ports.of([(protocol, _FIRST_EPHEMERAL, LAST_PORT)])
        )
        return self._one_way(acl, way, peer) & Flow.of(answered)

    def _one_way(self, acl: VpcPart, way: str, peer: End) -> Flow:
        return first_match(
            (rule.allows, Passage(rule.ports, (), all_of(rule.assumption, assumption)))
            for rule in self.rules(acl, way)
            for assumption in _fits(self.addressing, rule, peer)
        )

    def rules(self, acl: VpcPart, way: str) -> list[FilterRule]:
        if (acl, way) not in self._rules:
            rules = [self._rule(acl.root, block, block.assumption) for block in acl.inline(way)]
            for root, resource, assumption in self._separate.get(acl, ()):
                outbound = tf.truth(resource.get("egress"))
                applies = outbound if way == EGRESS else ~outbound
                if applies is not Tristate.NO:
                    assumed = if_maybe(applies, f"`{resource.address}` is an {way} rule")
                    rules.append(self._rule(root, resource.arguments, all_of(assumption, assumed)))
            if not acl.resource:
                assumed = None if acl.is_default else assume(f"{acl} allows it")
                rules.append(FilterRule(ALL_PORTS, None, _EVERYONE, assumption=assumed, number=_DEFAULT_ACL_RULE))
            self._rules[acl, way] = sorted(rules, key=lambda rule: rule.number)
        return self._rules[acl, way]

    def _rule(self, root: Root, tree: Tree, assumption: Assumption | None) -> FilterRule:
        ports, assumed = _ports(tree, self.parts.table.protocols)
        action = tf.literal(arguments.first(tree, ["action", "rule_action"]))
        number = tf.integer(arguments.first(tree, ["rule_no", "rule_number"]))
        if action is None or number is None:
            assumed = all_of(assumed, assume("a rule of the network ACL that is not wholly known decides"))
        blocks = tuple(self.addressing.blocks(root, tree, "cidr_block", "ipv6_cidr_block"))
        return FilterRule(
            ports,
            tree.span,
            blocks=blocks,
            assumption=all_of(assumption, assumed),
            allows=(action or "").lower() != "deny",
            number=number or 0,
        )
