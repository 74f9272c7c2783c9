"""Pushes to ECR that a write to a declared repository does not cover: over immutable tags, and to undeclared ones."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

from analyzer.catalog import Catalog
from analyzer.catalog.supply import SupplyTable
from analyzer.model.assumptions import assume
from analyzer.model.edges import Access, Edge
from analyzer.model.inventory import Inventory
from analyzer.model.nodes import SYNTHETIC, Node
from analyzer.model.structs import replace
from analyzer.model.supply import SUPPLIED, Pull
from analyzer.model.values import SymbolicString, Tristate
from analyzer.platforms.aws.iam import grants
from analyzer.platforms.aws.iam.answers import Answer
from analyzer.platforms.aws.iam.build import Iam
from analyzer.platforms.aws.iam.evaluator import mentions
from analyzer.platforms.aws.iam.requests import Principal, Target
from analyzer.platforms.aws.iam.tables import IamTable
from analyzer.platforms.aws.resource_index import ResourceIndex
from analyzer.platforms.cloud import supply
from analyzer.platforms.cloud.assets import Asset

_REPOSITORY = "aws_ecr_repository"
_PUSH = "ecr:PutImage"
_IMAGE = r"([^.]+)\.dkr\.ecr\.([^.]+)\.amazonaws\.com/([^:]+)(?::.*)?"


def connect(resource_index: ResourceIndex, iam: Iam, inventory: Inventory, catalog: Catalog) -> None:
    inventory.graph.attach(_Pushes(resource_index, iam, inventory, catalog).edges)


class _Pushes:
    """Gives the edges from a principal to the images that it can replace by a push."""

    def __init__(self, resource_index: ResourceIndex, iam: Iam, inventory: Inventory, catalog: Catalog) -> None:
        self._resource_index = resource_index
        self._iam = iam
        self._inventory = inventory
        self._freeing = catalog.read(IamTable).freeing_tags
        self._locked: list[tuple[Asset, Node]] = []
        row = next(row for row in catalog.read(SupplyTable).registries if _REPOSITORY in row.types)
        for asset in resource_index.of_type(_REPOSITORY):
            if (registry := supply.registry(asset, row)) and registry.immutable is Tristate.YES:
                tags = replace(asset.node, id=f"{asset.node.id}/tags", traits=frozenset({SYNTHETIC}))
                inventory.supply.registries.append(replace(registry, node=tags, immutable=Tristate.NO))
                self._locked.append((asset, tags))

    def edges(self, node: Node, held: Access) -> Iterator[Edge]:
        caller = self._iam.caller(node, held)
        if caller and caller.kind != "admin" and mentions(caller.policies, _PUSH):
            yield from self._over_tags(caller)
            yield from self._to_undeclared(caller)

    def _over_tags(self, caller: Principal) -> Iterator[Edge]:
        if not mentions(caller.policies, *self._freeing):
            return
        for asset, tags in self._locked:
            target = Target(asset.full_name, asset.account, (asset.full_name,))
            push, *freeing = (
                self._iam.may(caller, action, asset.resource, target) for action in (_PUSH, *self._freeing)
            )
            decision = push.provided(Answer.any(decision.answer for decision in freeing))
            why = f"which may free an immutable tag of {asset.node}, and {_PUSH} in its place"
            yield from grants.edges(caller, decision, tags, Access.WRITE, why)

    def _to_undeclared(self, caller: Principal) -> Iterator[Edge]:
        for target, pulls in self._undeclared:
            decision = self._iam.may(caller, _PUSH, None, target)
            decision = decision.provided(
                Answer.given(assume("the tags of that repository, which is not here, can be replaced"))
            )
            for pull in pulls:
                why = f"which may {_PUSH} on the repository from which {pull.node} takes its image"
                edges = grants.edges(caller, decision, pull.node, Access.CONTROL, why)
                yield from (replace(edge, traits=SUPPLIED) for edge in edges)

    @cached_property
    def _undeclared(self) -> list[tuple[Target, list[Pull]]]:
        """The undeclared repositories, each with its pulls. Those of every format are known by the time of a search."""
        declared = {
            str(repository.full_name).partition(":repository/")[2]
            for repository in self._resource_index.of_type(_REPOSITORY)
        }
        by_repository: dict[tuple[SymbolicString, ...], list[Pull]] = {}
        for pull in self._inventory.pulls():
            if (parts := pull.image.match(_IMAGE)) and str(parts[2]) not in declared:
                by_repository.setdefault(parts, []).append(pull)
        return [
            (Target(SymbolicString.of("arn:aws:ecr:", region, ":", account, ":repository/", name), account), pulls)
            for (account, region, name), pulls in by_repository.items()
        ]
