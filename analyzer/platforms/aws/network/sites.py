"""Where something sits in a VPC, and the addresses that it may have there."""

from __future__ import annotations

from collections.abc import Hashable
from functools import cached_property

from msgspec import Struct

from analyzer.model.assumptions import Assumption, all_of
from analyzer.model.facts import terraform as tf
from analyzer.model.facts.terraform import Reference, Resource, Root
from analyzer.model.spans import Span
from analyzer.model.structs import ComparedInPart
from analyzer.model.tree import Tree
from analyzer.model.values import SymbolicString, Tristate
from analyzer.platforms.aws.network.parts import Named, VpcPart, VpcParts, same
from analyzer.platforms.cloud import arguments
from analyzer.platforms.cloud.network import cidr as addresses
from analyzer.platforms.cloud.network.cidr import Address, Block

_PREFIX_LIST = "aws_ec2_managed_prefix_list"


class VpcSite(ComparedInPart, frozen=True):
    """A place in a VPC. Things with equal sites are treated alike by every route and filter.

    `groups` is None where no security group applies. `public` says whether there is a public address, or is None if
    the subnet decides. `host` is the private address, if that is fixed or a rule may name it.
    """

    vpc: VpcPart
    subnets: tuple[Named, ...]
    groups: tuple[Named, ...] | None
    public: Tristate | None
    host: Block | None
    span: Span
    public_addresses: tuple[Block, ...] = ()  # those of its own that a rule names

    def _compared(self) -> Hashable:
        return self.vpc, self.subnets, self.groups, self.public, self.host, self.public_addresses


class End(Struct, frozen=True):
    """One end of a connection: a site in one of its subnets or, with no site, somewhere on the internet."""

    address: Address
    site: VpcSite | None = None
    subnet: VpcPart | None = None
    assumption: Assumption | None = None


ANYWHERE = {version: End(Address(anywhere=True, version=version)) for version in (4, 6)}


class Addressing:
    """The addresses that sites may have, and whether the blocks of rules and routes cover them."""

    def __init__(self, parts: VpcParts) -> None:
        self.parts = parts
        self._ends: dict[VpcSite, list[End]] = {}
        self._extended = parts.index("vpc", "aws_vpc_ipv4_cidr_block_association", "vpc_id")

    def ends(self, site: VpcSite) -> list[End]:
        if site not in self._ends:
            self._ends[site] = [
                End(self._address(site, subnet), site, subnet, assumption) for subnet, assumption in site.subnets
            ]
        return self._ends[site]

    def covers(self, block: Block, end: End) -> Tristate:
        """Whether a block covers an end. One that is not known may still be that of one VPC, subnet or machine."""
        answer = addresses.covers(block, end.address)
        if answer is not Tristate.MAYBE or block.network:
            return answer
        if any(isinstance(origin, Reference) and origin.attribute.endswith("_ip") for origin in block.text.origins):
            return Tristate.NO
        owners = self._owners.get(block)
        if not owners:
            return answer
        return Tristate.any(self._holds(owner, end) for owner in owners)

    def _holds(self, owner: VpcPart, end: End) -> Tristate:
        if end.site is None or end.subnet is None:
            return Tristate.NO
        return same(owner, end.site.vpc if owner.kind == "vpc" else end.subnet)

    def _address(self, site: VpcSite, subnet: VpcPart) -> Address:
        blocks = (site.host, self._block(subnet), None if site.vpc in self._extended else self._block(site.vpc))
        return Address(tuple(filter(None, blocks)))

    def _block(self, part: VpcPart) -> Block | None:
        if part.kind == "vpc" and part.is_default:
            return Block.of(self.parts.table.default_vpc_block)
        text = tf.text(part.attribute("cidr_block"))
        return Block.of(text) if text else None

    @cached_property
    def _owners(self) -> dict[Block, list[VpcPart]]:
        by_block: dict[Block, list[VpcPart]] = {}
        for root in self.parts.roots:
            for kind in ("vpc", "subnet"):
                for resource in (*root.managed(f"aws_{kind}"), *root.data(f"aws_{kind}")):
                    text = tf.text(resource.attribute("cidr_block"))
                    if text and text.literal is None:
                        owners = self.parts.named(kind, root, resource.attribute("id"))
                        by_block.setdefault(Block.of(text), []).extend(owner.part for owner in owners)
        return by_block

    def blocks(self, root: Root, tree: Tree, *paths: str) -> list[tuple[Block, Assumption | None]]:
        """The blocks at some paths, a prefix list standing for its entries. AWS's own lists have none of ours."""
        blocks = []
        for path in paths:
            for value in arguments.items(tree, [path]):
                listed = self._listed(root, value) if "prefix_list" in path else [value]
                version = 6 if "ipv6" in path else 4
                texts = ((tf.text(cidr), all_of(value.assumption, cidr.assumption)) for cidr in listed)
                blocks += [(Block.of(text, version), assumption) for text, assumption in texts if text]
        return blocks

    def _listed(self, root: Root, value: Tree) -> list[Tree]:
        """The blocks of the prefix list that a value names. A list that is not known stands for its own blocks."""
        assets = self.parts.assets
        lists = [match.resource for match in assets.lookup.find(root, value, _PREFIX_LIST)]
        if not lists:
            return [] if _is_list_of_aws(root, value) else [value]
        entries = [
            match.resource.arguments
            for prefix_list in lists
            for match in assets.naming(prefix_list, "aws_ec2_managed_prefix_list_entry", "prefix_list_id")
        ]
        entries += [entry for prefix_list in lists for entry in arguments.blocks(prefix_list.arguments, "entry")]
        return [cidr for entry in entries for cidr in arguments.items(entry, ["cidr"])]


def _is_list_of_aws(root: Root, value: Tree) -> bool:
    """Whether a value names one of the prefix lists that hold the addresses of AWS's own services."""
    for source in root.referenced(value, "aws_vpc_endpoint", "aws_prefix_list", _PREFIX_LIST):
        names = map(tf.text, arguments.items(source.arguments, ["name", "filter.values"]))
        if source.type != _PREFIX_LIST or any("com.amazonaws." in str(name) for name in names):
            return True
    return False


def host_block(address: SymbolicString) -> Block:
    return Block.of(SymbolicString.of(address, "/32"))


def public_blocks(owners: list[Resource]) -> list[Block]:
    return [host_block(text) for owner in owners if (text := tf.text(owner.attribute("public_ip")))]


def has_ipv6(subnet: VpcPart) -> Tristate:
    return Tristate.of(subnet.resource.get("ipv6_cidr_block") is not None) if subnet.resource else Tristate.MAYBE
