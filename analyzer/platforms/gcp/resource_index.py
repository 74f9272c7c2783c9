"""The Google Cloud resources of every root in a scan, and the service accounts that its compute runs as."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from analyzer.catalog import Catalog
from analyzer.catalog.rows import Table
from analyzer.model.assumptions import all_of, assume
from analyzer.model.facts import terraform as tf
from analyzer.model.facts.terraform import Resource, Root
from analyzer.model.graph import GraphBuilder
from analyzer.model.tree import Scalar, Tree
from analyzer.model.values import SymbolicString, Tristate
from analyzer.platforms.cloud import arguments
from analyzer.platforms.cloud.assets import Asset, Assets
from analyzer.platforms.cloud.compute import IdentityUse
from analyzer.platforms.cloud.types import ResourceSections, RunsAs


class GcpResources(ResourceSections, Table, frozen=True):
    file = "gcp_resources"


class ResourceIndex(Assets):
    """The assets of Google Cloud.

    `Asset.full_name` is the id, as `projects/p/secrets/s`. `Asset.account` is only the provider's project: ask
    `project` for the resource's. `lookup.find` also finds resources that are no asset, such as service accounts.
    """

    def __init__(self, roots: Sequence[Root], catalog: Catalog, graph: GraphBuilder) -> None:
        super().__init__(roots, catalog.read(GcpResources), graph)
        self.identity_uses = [use for asset in self.all for use in self._accounts(asset)]
        # Whether compute can call Google's APIs. The networks, once read, say no where they block every route.
        self.api_route: Callable[[Asset], Tristate] = lambda _: Tristate.YES

    def project(self, resource: Resource) -> SymbolicString:
        """The id of the project that a resource lies in."""
        return tf.text(resource.attribute("project")) or SymbolicString()

    def needs_route(self, asset: Asset) -> bool:
        """Whether its data is served on its own ports, so that a grant needs reach to it as well."""
        return asset.type.ports is not None

    def _accounts(self, asset: Asset) -> Iterator[IdentityUse]:
        rule = asset.type.runs_as
        if rule and Tristate.any(tf.truth(asset.resource.get(flag)) for flag in rule.unless) is Tristate.YES:
            rule = rule.instead
        if not rule:
            return
        for root, resource in self.templates(asset):
            if not rule.block:
                yield from self._uses(asset, rule, root, resource, resource.arguments)
                return
            if blocks := arguments.items(resource.arguments, [rule.block]):
                yield from (use for block in blocks for use in self._uses(asset, rule, root, resource, block))
                return

    def _uses(self, asset: Asset, rule: RunsAs, root: Root, resource: Resource, block: Tree) -> Iterator[IdentityUse]:
        use = partial(
            IdentityUse, compute=asset, root=root, through_metadata=asset.type.machine, scopes=_scopes(block, rule)
        )
        named = [
            (email, span) for email, span in arguments.placed_items(block, rule.email) if tf.literal(email) != "default"
        ]
        for email, span in named:
            yield use(identity=email, span=span, assumption=email.assumption)
        may_be_unset = len(named) == 1 and named[0][0].assumption not in (None, block.assumption)
        if rule.default and (not named or may_be_unset):
            span = block.span if rule.block else resource.span
            assumption = all_of(block.assumption, assume("no service account is set") if named else None)
            yield use(identity=None, span=span, assumption=assumption, implied=rule.default)


def _scopes(block: Tree, rule: RunsAs) -> tuple[Tree, ...] | None:
    """The OAuth scopes that limit the tokens of compute. None for a type that has no such limit."""
    if not rule.scopes:
        return None
    return tuple(arguments.items(block, rule.scopes) or (Scalar(scope, block.span) for scope in rule.default_scopes))
