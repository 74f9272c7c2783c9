"""The declared data that policies can be about, each with its own policy, tags and key."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

from msgspec import Struct, field

from analyzer.model.assumptions import all_of
from analyzer.model.facts import terraform as tf
from analyzer.model.facts.terraform import Resource, Root
from analyzer.model.keys import Stable
from analyzer.model.nodes import Node
from analyzer.model.structs import replace, repr_without
from analyzer.model.tree import Tree
from analyzer.model.values import SymbolicString
from analyzer.platforms.aws.iam import arns, buckets, policies
from analyzer.platforms.aws.iam.directory import Directory
from analyzer.platforms.aws.iam.policies import Element, Entry, Policy
from analyzer.platforms.aws.iam.requests import Account, Tags, Target
from analyzer.platforms.cloud import arguments
from analyzer.platforms.cloud.assets import Asset

Row = dict[str, Any]


class Stray(NamedTuple):
    """A policy, and where it stands. The resource policies of what is not declared are kept as these."""

    root: Root
    account: Account
    policy: Policy


class Store(Struct, frozen=True, eq=False):
    """`keys` name the KMS keys that encrypt it. With no `asset`, it is known to the principals of `root` alone."""

    node: Node
    row: Row
    target: Target
    account: Account
    root: Root | None = None
    asset: Asset | None = None
    keys: tuple[Tree, ...] = ()
    access_points: tuple[Target, ...] = ()
    targets: dict[int, list[Target]] = field(default_factory=dict)

    __repr__ = repr_without("targets")


def actions_of(row: Row) -> list[str]:
    return [action for grant in row["grants"] for action in grant["actions"]]


def fields_of(root: Root, resource: Resource) -> Callable[[str], SymbolicString | None]:
    """For the templates of the catalog: a provider's setting, an attribute, or the name of what an argument names."""

    def value(name: str) -> SymbolicString | None:
        argument, _, inner = name.partition(".")
        found = resource.provider.settings.get(name) or tf.text(resource.attribute(argument))
        if found and not resource.get(argument) and name not in resource.provider.settings:
            found = _assigned(found)
        if not inner or not found:
            return found
        named = (tf.text(each.attribute(inner)) for each in root.referenced(found) if not each.is_data)
        return next(named, None) or arns.last_name(found)

    return value


def _assigned(text: SymbolicString) -> SymbolicString:
    """An attribute that is neither set nor computed is one that AWS will assign, and equals only itself."""
    whole = text.symbols if len(text.pieces) == 1 else []
    return SymbolicString((replace(whole[0], unique=True),), text.origins) if whole else text


class Declared:
    """For one row of the catalog."""

    def __init__(self, row: Row, directory: Directory) -> None:
        self.row = row
        self.directory = directory
        self.resource_index = directory.resource_index
        self.strays: list[Stray] = []

    def stores(self) -> list[Store]:
        attached, keys = self.attached_policies(), self.attached_keys()
        found = []
        for asset in self.resource_index.of_type(*self.row["types"]):
            resource, account = asset.resource, self.directory.account_of(asset.root, asset.resource)
            own = [each for each in self.row.get("policy", ()) if "." not in each and resource.get(each)]
            guards = [policies.on_resource(self.directory.document(resource, each)) for each in own] + attached[
                resource
            ]
            is_bucket = resource.type == buckets.BUCKET
            guards += buckets.acls(self.directory, asset) if is_bucket else ()
            if self.row.get("guarded"):
                guards = (
                    guards or [policies.allowing(Stable("the default key policy"), resource.span, account.id)]
                ) + self.key_grants(resource)
            target = Target(
                asset.full_name,
                account.id,
                region=resource.provider.settings.get("region"),
                tags=Tags.of(resource),
                policies=(*guards, *account.resource_controls),
                guarded=bool(self.row.get("guarded")),
                deployment=asset.root.deployment,
            )
            paths = [each for each in self.row.get("key", ()) if ":" not in each]
            used = (*arguments.items(resource.arguments, paths), *keys[resource])
            points = tuple(buckets.access_points(self.directory, asset, target)) if is_bucket else ()
            found.append(Store(asset.node, self.row, target, account, asset.root, asset, used, points))
        return found

    def attached_policies(self) -> defaultdict[Resource, list[Policy]]:
        found: defaultdict[Resource, list[Policy]] = defaultdict(list)
        for kind, _, argument in (each.partition(".") for each in self.row.get("policy", ()) if "." in each):
            for root, resource in self.directory.resources(kind):
                holder = next((each for each in self.row["policy"] if resource.get(each)), "policy")
                policy = policies.on_resource(self.directory.document(resource, holder))
                matches = self.resource_index.lookup.find(root, resource.get(argument), *self.row["types"])
                for match in matches:
                    found[match.resource].append(policy.assuming(match.assumption))
                if not matches:
                    self.strays.append(Stray(root, self.directory.account_of(root, resource), policy))
        return found

    def attached_keys(self) -> defaultdict[Resource, list[Tree]]:
        found: defaultdict[Resource, list[Tree]] = defaultdict(list)
        for link, _, path in (each.partition(":") for each in self.row.get("key", ()) if ":" in each):
            kind, _, argument = link.partition(".")
            for root, resource in self.directory.resources(kind):
                for match in self.resource_index.lookup.find(root, resource.get(argument), *self.row["types"]):
                    assumption = all_of(resource.assumption, match.assumption)
                    found[match.resource] += [
                        tf.assuming(each, assumption) for each in arguments.items(resource.arguments, [path])
                    ]
        return found

    def key_grants(self, key: Resource) -> list[Policy]:
        found = []
        for root, grant in self.directory.resources("aws_kms_grant"):
            grantee = tf.text(grant.get("grantee_principal"))
            if grantee and any(
                match.resource is key for match in self.resource_index.lookup.find(root, grant.get("key_id"), key.type)
            ):
                operations = filter(None, map(tf.text, tf.elements(grant.get("operations"))))
                actions = Element(tuple(Entry(SymbolicString.of("kms:", each)) for each in operations))
                found.append(
                    policies.allowing(Stable(f"grant `{grant.address}`"), grant.span, grantee, actions).assuming(
                        grant.assumption
                    )
                )
        return found
