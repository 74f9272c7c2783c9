"""Adds one cloud's identities to the graph, and answers questions about them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from analyzer.model.assumptions import Assumption, all_of, assume
from analyzer.model.blockers import Blocker
from analyzer.model.diagnostics import BlindSpot, Code
from analyzer.model.edges import Access, Edge, Mechanism, Need
from analyzer.model.facts.terraform import Resource, Root
from analyzer.model.inventory import Inventory
from analyzer.model.nodes import CREDENTIAL_HOLDER, SYNTHETIC, Kind, Node
from analyzer.model.spans import Span
from analyzer.model.structs import replace
from analyzer.model.tree import Tree
from analyzer.model.values import Piece, SymbolicString, Tristate
from analyzer.platforms.cloud.assets import Asset
from analyzer.platforms.cloud.compute import IdentityUse
from analyzer.platforms.cloud.roles.blockers import between
from analyzer.platforms.cloud.roles.directory import Directory
from analyzer.platforms.cloud.roles.evaluator import Evaluator, Permit
from analyzer.platforms.cloud.roles.gains import Gains
from analyzer.platforms.cloud.roles.model import Gate, Identity, Role, Scope, texts

Found = list[tuple[Identity, Assumption | None]]


class Holding(NamedTuple):
    """Compute runs as an identity. `limit` is what the tokens that it gets can be used for."""

    use: IdentityUse
    identity: Identity
    assumption: Assumption | None = None
    limit: Role | None = None


class Key(NamedTuple):
    """A resource that makes `value`, a credential of an identity. `limit` is what it can be used for."""

    resource: Resource
    value: SymbolicString
    identity: Identity
    limit: Role | None = None


class Cloud(NamedTuple):
    """What the shared code asks of each cloud. `identities` finds those that a string names."""

    identities: Callable[[Root, SymbolicString], Found]
    needs_route: Callable[[Asset], bool]
    api_route: Callable[[Asset], Tristate]
    gate: Callable[[Asset], Gate | None]


class Iam:
    """Making it completes the directory and attaches the edges. Others use `identities`, `permits` and `admin`."""

    def __init__(
        self, directory: Directory, cloud: Cloud, holdings: Iterable[Holding], keys: list[Key], inventory: Inventory
    ) -> None:
        self.directory = directory
        self._cloud = cloud
        self._keys = keys
        self._inventory = inventory
        self._evaluator = Evaluator(directory)
        self._gains = Gains(directory, self._evaluator, self._needs_route, cloud.gate)
        self._holdings: defaultdict[Node, list[Holding]] = defaultdict(list)
        self._limited: dict[tuple[Identity, Role], Identity] = {}
        directory.complete()
        self._scopes = {node: scope for scope in directory.scopes for node in scope.nodes}
        for holding in holdings:
            self._hold(holding)
        for identity in directory.identities.values():
            self._doubt(identity.node, identity)
        inventory.graph.attach(self._edges)

        def blockers(source: Node, target: Node | None) -> Iterable[Blocker]:
            return between(directory, source, target)

        inventory.graph.add_blockers(blockers)

    def identities(
        self, root: Root | None, value: Tree | SymbolicString | None
    ) -> list[tuple[Node, Assumption | None]]:
        """The identities that an email, a client, principal or resource id, or a reference names, each with what that
        assumes. For a value from outside Terraform `root` is None, and every root is searched."""
        roots = [root] if root else self.directory.resource_index.roots
        found = {
            identity.node: all_of(assumption, assumed)
            for text, assumption in ([(value, None)] if isinstance(value, SymbolicString) else texts(value))
            for each in roots
            for identity, assumed in self._cloud.identities(each, text)
            if identity.node in self.directory.identities
        }
        return list(found.items())

    def permits(
        self, holder: Node, permissions: Iterable[str], target: Resource | Node, inner: SymbolicString | None = None
    ) -> list[Permit]:
        """Which of these permissions an identity has on a resource of the estate, or on a node such as a cluster or
        another identity. Each permit has its `permission`, `span`, `cause` and `assumption`. Azure's data actions are
        written `data:ACTION`. `inner` narrows it to one object in a bucket."""
        identity = self.directory.identities.get(holder)
        scope = self._scopes.get(target) if isinstance(target, Node) else self.directory.by_resource.get(target)
        return list(self._evaluator.permits(identity, permissions, scope, inner)) if identity and scope else []

    def gains(self, holder: Node) -> Iterable[Edge]:
        """What an identity's roles allow. Unlike the graph, this may be asked before the settings are complete."""
        return self._gains.edges(self.directory.identities[holder])

    def admin(self, resource: Resource) -> Node | None:
        """The admin of the project or subscription that a resource lies in."""
        scope = self.directory.by_resource.get(resource)
        account = scope and self.directory.account_of(scope)
        return self.directory.admins[account].node if account else None

    def _needs_route(self, scope: Scope) -> bool:
        return any(
            map(self._cloud.needs_route, self.directory.resource_index.of(scope.resource) if scope.resource else ())
        )

    def _hold(self, holding: Holding) -> None:
        node, identity = holding.use.compute.node, holding.identity
        if identity.node in self._scopes:
            self._gains.runs_as[node].append(self._scopes[identity.node])
        if any(member.assignments for member in identity.memberships()):
            node.traits |= {CREDENTIAL_HOLDER}
        self._doubt(node, identity)
        self._holdings[node].append(holding)

    def _doubt(self, node: Node, identity: Identity) -> None:
        for message, span in _doubts(identity):
            self._inventory.blind_spots.append(BlindSpot(node, Code.MISSING_REFERENCE, message, span))

    def _edges(self, node: Node, holding: Access) -> Iterator[Edge]:
        yield from self._handed_keys.get((node, holding), ())
        if holding is Access.CONTROL:
            yield from map(self._runs_as, self._holdings.get(node, ()))
            if identity := self.directory.identities.get(node):
                yield from self._gains.edges(identity)

    def _runs_as(self, holding: Holding) -> Edge:
        use, identity = holding.use, holding.identity
        assumption = all_of(use.assumption, holding.assumption)
        if self._cloud.api_route(use.compute) is Tristate.NO:
            assumption = all_of(assumption, assume("it finds a way to the cloud's APIs, to which it is given no route"))
        needs = (Need(self._inventory.graph.metadata, Access.REACH),) if use.through_metadata else ()
        why = f"runs as {identity.node}"
        if holding.limit:
            identity, why = self._within(identity, holding.limit), f"{why}, within its access scopes"
        source, target = use.compute.node, identity.node
        return Edge(
            source=source,
            requires=Access.CONTROL,
            target=target,
            grants=Access.CONTROL,
            via=Mechanism.IDENTITY,
            why=why,
            span=use.span,
            assumes=assumption,
            needs=needs,
        )

    def _within(self, identity: Identity, limit: Role) -> Identity:
        """A limited token is less than the identity, so it has a node of its own."""
        if (identity, limit) not in self._limited:
            node = replace(
                identity.node, id=f"{identity.node.id}/{limit.name}", traits=frozenset({SYNTHETIC}), zoning=None
            )
            self._limited[identity, limit] = self.directory.identities[node] = replace(identity, node=node, limit=limit)
        return self._limited[identity, limit]

    @cached_property
    def _handed_keys(self) -> dict[tuple[Node, Access], list[Edge]]:
        """From a key, and from whatever holds its secret, to the key's identity. Settings are complete by now."""
        found: defaultdict[tuple[Node, Access], list[Edge]] = defaultdict(list)
        owners: dict[Piece, Node] = {}
        for key in self._keys:
            target = (self._within(key.identity, key.limit) if key.limit else key.identity).node
            owners |= dict.fromkeys(key.value.symbols, target)
            for asset in (
                each for each in self.directory.resource_index.of(key.resource) if each.node.kind is Kind.SECRET
            ):
                why, span = f"which is a key of {target}", key.resource.span
                edge = Edge(
                    source=asset.node,
                    requires=Access.READ,
                    target=target,
                    grants=Access.CONTROL,
                    via=Mechanism.SECRET,
                    why=why,
                    span=span,
                )
                found[asset.node, Access.READ].append(edge)
        for setting in self._inventory.settings if owners else ():
            pieces = {*setting.value.pieces, *(piece for origin in setting.value.origins for piece in origin.value)}
            holder = setting.holder
            holding = Access.READ if holder.kind in (Kind.SECRET, Kind.MOUNT) else Access.CONTROL
            for owner in sorted({owners[piece] for piece in pieces if piece in owners}, key=lambda each: each.id):
                why = f"{'which holds' if holding is Access.READ else 'is handed'} a key of {owner}"
                edge = Edge(
                    source=holder,
                    requires=holding,
                    target=owner,
                    grants=Access.CONTROL,
                    via=Mechanism.SECRET,
                    why=why,
                    span=setting.span,
                    cause=setting.cause,
                )
                found[holder, holding].append(replace(edge, assumes=setting.assumption))
        return found


def _doubts(identity: Identity) -> Iterator[tuple[str, Span]]:
    if not identity.is_declared and identity.node.span:
        message = f"{identity.node} is not declared in these files, so it may have more roles than they show"
        yield message, identity.node.span
    for assignment in (each for member in identity.memberships() for each in member.assignments):
        if not assignment.role.held:
            message = f"role `{assignment.role.name}` is not known, so what it may allow counts as possible"
            yield message, assignment.cause.span
