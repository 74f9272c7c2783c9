"""Edges from a principal to the compute whose code, configuration or sessions it can take over, or read."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import partial

from msgspec import Struct

from analyzer.model.assumptions import all_of, assume
from analyzer.model.edges import Access, Edge, Need
from analyzer.model.facts import terraform as tf
from analyzer.model.facts.terraform import Resource, Root
from analyzer.model.keys import Stable
from analyzer.model.nodes import Node
from analyzer.model.ports import Ports
from analyzer.model.structs import replace
from analyzer.model.values import SymbolicString
from analyzer.platforms.aws.iam import abilities, arns, grants, policies, tagging
from analyzer.platforms.aws.iam.answers import YES, Answer
from analyzer.platforms.aws.iam.data import switched_on
from analyzer.platforms.aws.iam.directory import Directory, arn_of
from analyzer.platforms.aws.iam.evaluator import Decision, Evaluator, mentions
from analyzer.platforms.aws.iam.index import Index
from analyzer.platforms.aws.iam.policies import Element, Entry, Policy
from analyzer.platforms.aws.iam.requests import Principal, Tags, Target
from analyzer.platforms.aws.iam.settings import Configurations
from analyzer.platforms.aws.iam.sharing import Sharing
from analyzer.platforms.aws.iam.stores import Row, fields_of
from analyzer.platforms.cloud import arguments

_HTTPS = Ports.tcp(443)
_ANY = SymbolicString.of("*")


class Compute(Struct, frozen=True, eq=False):
    """A resource on which actions are checked, the nodes that taking it over gains, and the roles that they run as."""

    root: Root
    resource: Resource
    target: Target
    nodes: tuple[Node, ...]
    roles: tuple[Principal, ...]


class Takeovers:
    def __init__(
        self,
        directory: Directory,
        evaluator: Evaluator,
        roles: Mapping[Node, list[Principal]],
        configurations: Configurations,
    ) -> None:
        self._configurations = configurations
        self._directory = directory
        self._evaluator = evaluator
        self._roles = roles
        table = directory.catalog.table("aws_iam_escalations")
        by_type: defaultdict[str, list[Compute]] = defaultdict(list)
        for row in table["compute"]:
            permissions = self._permissions(row)
            for root, resource in directory.resources(*row["types"]):
                by_type[resource.type].append(self._compute(root, resource, row, permissions[resource]))
        self._tagging: dict[str, tagging.Tagging] = {}
        self._taggable: list[tuple[tagging.Tagging, list[tuple[Node, Target]]]] = []
        for row in table["tagging"]:
            if found := [each for kind in row["types"] for each in by_type[kind] if each.nodes]:
                ways = (way for way in table["takeovers"] if not set(way["types"]).isdisjoint(row["types"]))
                tags = tagging.tested(directory.policies(), [action for way in ways for action in _actions(way)])
                changes = tagging.Tagging(evaluator, row["set"], row["delete"], tags)
                self._tagging |= dict.fromkeys(row["types"], changes)
                self._taggable.append((changes, [(each.nodes[0], each.target) for each in found]))
        self._rows = [
            (row, Index(((each, _target(each, row)) for each in found), evaluator.arns), self._sharing(row))
            for row in table["takeovers"]
            if (found := [each for kind in row["types"] for each in by_type[kind]])
        ]
        self._reads = [(row, [each for kind in row["types"] for each in by_type[kind]]) for row in table["reads"]]
        self._readable: dict[int, tuple[Index[Compute], Sharing[Compute]]] = {}

    def edges(self, caller: Principal) -> Iterator[Edge]:
        for changes, things in self._taggable:
            yield from changes.edges(caller, things)
        for row, found in self._reads:
            if found and mentions(caller.policies, *row["actions"]):
                yield from self._read_all(caller, row, found)
        for row, index, sharing in self._rows:
            yield from sharing.edges(caller, index.candidates(caller, row["steps"][0]))

    def _sharing(self, row: Row) -> Sharing[Compute]:
        actions = [*_actions(row), "iam:PassRole"]
        return Sharing(partial(self._edges, row=row), lambda compute: compute.target.policies, actions)

    def _read_all(self, caller: Principal, row: Row, found: list[Compute]) -> Iterator[Edge]:
        if id(row) not in self._readable:
            secret = (each for each in found if any(map(self._configurations.of, each.nodes)))
            index = Index(((each, _described(each, row)) for each in secret), self._evaluator.arns)
            sharing = Sharing(partial(self._read, row=row), lambda each: each.target.policies, row["actions"])
            self._readable[id(row)] = index, sharing
        index, sharing = self._readable[id(row)]
        return sharing.edges(caller, index.candidates(caller, row["actions"]))

    def _read(self, caller: Principal, compute: Compute, row: Row) -> Iterator[Edge]:
        decision = self._evaluator.decide_any(caller, row["actions"], _described(compute, row))
        is_encrypted = arguments.items(compute.resource.arguments, row.get("key", ()))
        assumption = assume("it may use the key that encrypts the configuration") if is_encrypted else None
        decision = decision.provided(Answer.given(all_of(compute.resource.assumption, assumption)))
        for node in compute.nodes if decision.grants else ():
            if configuration := self._configurations.of(node):
                why = f"which may {{action}}, and so read the configuration of {node}"
                yield from grants.edges(caller, decision, configuration, Access.READ, why)

    def _edges(self, caller: Principal, compute: Compute, row: Row) -> Iterator[Edge]:
        decide = partial(abilities.take_steps, self._evaluator, caller, row["steps"], _target(compute, row))
        ways: Iterable[tuple[Decision, tuple[Need, ...]]]
        if compute.nodes and (changes := self._tagging.get(compute.resource.type)):
            ways = changes.ways(compute.nodes[0], tagging.tested(caller.policies, _actions(row)), decide)
        else:
            ways = [(decide(), ())]
        for decision, needs in ways:
            yield from self._taken(caller, compute, row, decision, needs) if decision.grants else ()

    def _taken(
        self, caller: Principal, compute: Compute, row: Row, decision: Decision, tags: tuple[Need, ...]
    ) -> Iterator[Edge]:
        decision = decision.provided(self._works(caller, compute, row))
        access = Access[row.get("access", "control").upper()]
        for node in compute.nodes:
            needs = (Need(node, Access.REACH, Ports.tcp(row["port"])),) if "port" in row else ()
            why = f"which may {{action}} on {node}, and so {row['how']}"
            if not self._directory.resource_index.of(compute.resource):
                why = f"which may {{action}} on `{compute.resource.address}`, and so {row['how']}, as {node}"
            for edge in grants.edges(caller, decision, node, access, why, (*needs, *tags)):
                yield replace(edge, ports=_HTTPS) if access is Access.REACH else edge

    def _works(self, caller: Principal, compute: Compute, row: Row) -> Answer:
        found = Answer.given(all_of(compute.resource.assumption, assume(row.get("assuming"))))
        if "when" in row:
            found &= switched_on(compute.resource, row["when"])
        if "passes" in row and compute.roles:
            found &= Answer.any(
                abilities.may_pass(self._evaluator, caller, role, row["passes"]).answer for role in compute.roles
            )
        if "agent" in row:
            managed = any(mentions(role.policies, *row["agent"]) for role in compute.roles)
            found &= (
                YES
                if managed
                else Answer.given(assume("Systems Manager manages the machine, which its role does not provide for"))
            )
        return found

    def _compute(self, root: Root, resource: Resource, row: Row, permissions: list[Policy]) -> Compute:
        resource_index = self._directory.resource_index
        assets = (
            [asset for asset, _ in resource_index.named(root, resource.get(row["runs"]))]
            if "runs" in row
            else resource_index.of(resource)
        )
        nodes = [asset.node for asset in assets]
        roles = [role for node in nodes for role in self._roles.get(node, ())]
        for value in arguments.items(resource.arguments, [row["roles"]] if "roles" in row else []):
            roles += [role for role, _ in self._directory.declared(root, value, "role")]
            nodes = [role.node for role in roles]
        tags = Tags.of(resource)
        if "tags" in row:
            tags = Tags(tuple(arguments.values(resource.arguments, row["tags"])), partial=True)
        target = Target(
            arn_of(resource),
            self._directory.account_of(root, resource).id,
            _spellings(root, resource, [*row["arns"], "{arn}"]),
            region=resource.provider.settings.get("region"),
            tags=tags,
            policies=tuple(permissions),
            deployment=root.deployment,
        )
        return Compute(root, resource, target, tuple(nodes), tuple(roles))

    def _permissions(self, row: Row) -> defaultdict[Resource, list[Policy]]:
        """Each resource such as `aws_lambda_permission` is one statement of its target's own policy."""
        found: defaultdict[Resource, list[Policy]] = defaultdict(list)
        kind, _, argument = row.get("policy", "").partition(".")
        for root, permission in self._directory.resources(kind):
            principal, action = tf.text(permission.get("principal")), tf.text(permission.get("action"))
            for_service = permission.get("source_arn") or permission.get("source_account")
            if principal and action and not for_service and ".amazonaws.com" not in str(principal):
                policy = policies.allowing(
                    Stable(f"permission `{permission.address}`"), permission.span, principal, Element((Entry(action),))
                )
                for match in self._directory.resource_index.lookup.find(root, permission.get(argument), *row["types"]):
                    found[match.resource].append(policy.assuming(all_of(permission.assumption, match.assumption)))
        return found


def _actions(row: Row) -> list[str]:
    return [action for step in row["steps"] for action in step]


def _described(compute: Compute, row: Row) -> Target:
    """An action that takes no resource is checked on `*`, which has no tags and no policy."""
    if not row.get("unscoped"):
        return _target(compute, row)
    return replace(compute.target, arn=_ANY, spellings=(_ANY,), tags=Tags(), policies=())


def _target(compute: Compute, row: Row) -> Target:
    if "arns" not in row:
        return compute.target
    return replace(compute.target, spellings=_spellings(compute.root, compute.resource, row["arns"]))


def _spellings(root: Root, resource: Resource, templates: list[str]) -> tuple[SymbolicString, ...]:
    fields = fields_of(root, resource)
    return tuple(dict.fromkeys(filter(None, (arns.fill(each, fields) for each in templates))))
