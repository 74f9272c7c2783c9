"""Turns what an identity is permitted into edges, by the `ways` of the cloud's table."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator

from analyzer.model.assumptions import all_of, assume, if_maybe
from analyzer.model.edges import AS_ADMIN, Access, Edge, Mechanism, Need
from analyzer.model.facts import terraform as tf
from analyzer.model.nodes import Node, Zone
from analyzer.model.parts import Parts
from analyzer.model.structs import replace
from analyzer.model.values import Tristate
from analyzer.platforms.cloud import arguments
from analyzer.platforms.cloud.assets import Asset
from analyzer.platforms.cloud.roles.directory import Directory
from analyzer.platforms.cloud.roles.evaluator import Evaluator, Permit, surest
from analyzer.platforms.cloud.roles.model import ANY_ROLE, Assignment, Gate, Identity, Request, Row, Scope


class Gains:
    """`needs_route` says whether a store's data can be had only by those who can connect to it."""

    def __init__(
        self,
        directory: Directory,
        evaluator: Evaluator,
        needs_route: Callable[[Scope], bool],
        gate: Callable[[Asset], Gate | None],
    ) -> None:
        self._directory = directory
        self._evaluator = evaluator
        self._needs_route = needs_route
        self._gate = gate
        self._with: dict[tuple[Identity, Scope | None, int], Permit | None] = {}
        # The scopes of the identities that each workload runs as.
        self.runs_as: defaultdict[Node, list[Scope]] = defaultdict(list)

    def edges(self, identity: Identity) -> list[Edge]:
        """For each gain and cause, the first edge that is certain, or else the first."""
        found: dict[tuple[Node, Access, str, bool, Parts], Edge] = {}
        for assignment in self._evaluator.assignments(identity):
            for edge in () if assignment.dormant else self._of(identity, assignment):
                key = (edge.target, edge.grants, assignment.cause.key, bool(edge.needs), edge.parts)
                if key not in found or (found[key].assumes and not edge.assumes):
                    found[key] = edge
        return [edge for edge in found.values() if edge.target is not identity.node]

    def _of(self, identity: Identity, assignment: Assignment) -> Iterator[Edge]:
        directory = self._directory
        if assignment.by_granting and assignment.role is ANY_ROLE:
            accounts = self._evaluator.by_kind(assignment.scope).get(directory.table["account"], [])
            for account in accounts:
                assumption = all_of(assignment.assumption, self._evaluator.below(assignment.scope)[account])
                granting = Permit(assignment.by_granting, assignment, assumption)
                why = f"which may give itself any role on {directory.describe(account)}, with {granting.permission}"
                yield self._edge(identity, granting, directory.admins[account].node, Access.CONTROL, why)
            if accounts:
                return
        for kind, scopes in self._evaluator.by_kind(assignment.scope).items():
            for way in directory.rows.get(kind, {}).get("ways", ()):
                if way.get("named") and assignment in directory.public:
                    continue
                permissions = [each for each in way["any"] if assignment.role.has(each) is not Tristate.NO]
                for scope in scopes if permissions else ():
                    permits = (
                        self._evaluator.permit(identity, assignment, Request(each, scope)) for each in permissions
                    )
                    if (best := surest(permits)) and (permit := self._provided(identity, best, way, scope)):
                        yield from _limited(self._along(identity, permit, way, scope), permit, scope)

    def _provided(self, identity: Identity, permit: Permit, way: Row, scope: Scope) -> Permit | None:
        """What else the way asks for."""
        permit = permit.assuming(scope.assumption).assuming(assume(way.get("assumes")))
        for key, wanted in (("if", Tristate.YES), ("unless", Tristate.NO)):
            state, argument = self._switch(scope, way[key]) if key in way else (None, "")
            if state is Tristate.MAYBE:
                permit = permit.assuming(assume(f"`{argument}` allows it"))
            elif state not in (None, wanted):
                return None
        further = []
        if "with" in way:
            further.append(self._somewhere(identity, way, self._directory.account_of(scope)))
        if "also" in way:
            further.append(surest(self._evaluator.permits(identity, way["also"], scope)))
        for own in (each for node in scope.nodes for each in self.runs_as[node]) if "acting" in way else ():
            further.append(surest(self._evaluator.permits(identity, way["acting"], own)))
        for other in further:
            if other is None:
                return None
            permit = permit.assuming(other.assumption)
        return permit

    def _switch(self, scope: Scope, name: str) -> tuple[Tristate | None, str]:
        """The state of a setting of the scope or of one that it lies in. None if that is not declared."""
        for each in scope.lineage():
            switch = self._directory.row(each).get("switches", {}).get(name)
            if switch and each.resource:
                for path, on in switch["paths"].items():
                    values = arguments.values(each.resource.arguments, path)
                    if any(tf.literal(value) is None or value.assumption for value in values):
                        return Tristate.MAYBE, path
                    if values:
                        return Tristate.of(str(tf.literal(values[0])).lower() == str(on).lower()), path
                return Tristate.of(switch["default"]), name
        return None, name

    def _somewhere(self, identity: Identity, way: Row, account: Scope | None) -> Permit | None:
        """Whether it may make or change compute, to which it could then attach an identity of this account."""
        key = (identity, account, id(way))
        if key not in self._with:
            self._with[key] = surest(
                self._evaluator.permit(identity, assignment, Request(permission, scope))
                for assignment in self._evaluator.assignments(identity)
                for permission in way["with"]
                if assignment.role.has(permission) is not Tristate.NO
                for scope in self._evaluator.below(assignment.scope)
                if self._hosts(scope, permission)
                and (not way.get("same_account") or account in (None, self._directory.account_of(scope)))
            )
        return self._with[key]

    def _hosts(self, scope: Scope, permission: str) -> bool:
        row = self._directory.row(scope)
        return bool(row.get("holds_compute")) or any(permission in way["any"] for way in row.get("ways", ()))

    def _along(self, identity: Identity, permit: Permit, way: Row, scope: Scope) -> Iterator[Edge]:
        access = Access[way["access"].upper()]
        for owner in self._owners(scope, way):
            for node in owner.nodes:
                why = _why(permit, way, node)
                if way.get("route") and self._needs_route(owner) and not self._evaluator.is_admin(identity):
                    yield self._edge(identity, permit, node, access, why, (Need(node, Access.REACH),))
                    yield self._edge(identity, permit, node, Access.CREDENTIAL, why)
                elif gate := self._gate_before(identity, scope):
                    yield self._edge(identity, permit, node, access, why, (Need(gate.inside, Access.REACH),))
                    if assumption := if_maybe(gate.closed, "it is open to the public") or gate.otherwise:
                        yield self._edge(identity, permit.assuming(assumption), node, access, why)
                else:
                    yield self._edge(identity, permit, node, access, why)

    def _gate_before(self, identity: Identity, scope: Scope) -> Gate | None:
        """That of the scope or of one that it lies in, unless the identity may open it."""
        for each in scope.lineage():
            opening = self._directory.row(each).get("gate", ())
            for asset in self._directory.resource_index.of(each.resource) if opening and each.resource else ():
                gate = self._gate(asset)
                if (
                    gate
                    and gate.closed is not Tristate.NO
                    and not any(self._evaluator.permits(identity, opening, each))
                ):
                    return gate
        return None

    def _owners(self, scope: Scope, way: Row) -> list[Scope]:
        """A key opens all that lies in its resource. What a part holds is its resource's data too."""
        found = list(self._evaluator.below(scope)) if way.get("whole") else [scope]
        if self._directory.row(scope).get("part") and not any(node.zone is Zone.SANDBOX for node in scope.nodes):
            found += [each for each in scope.lineage() if each is not scope and each.nodes][:1]
        return found

    def _edge(
        self, identity: Identity, permit: Permit, target: Node, access: Access, why: str, needs: tuple[Need, ...] = ()
    ) -> Edge:
        is_admin = self._evaluator.is_admin(identity)
        return Edge(
            source=identity.node,
            requires=Access.CONTROL,
            target=target,
            grants=access,
            via=Mechanism.IDENTITY,
            why=f"which may do anything to {target}" if is_admin else why,
            span=(target.span or permit.span) if is_admin else permit.span,
            cause=None if is_admin else permit.cause,
            assumes=permit.assumption,
            needs=needs,
            traits=AS_ADMIN if is_admin else frozenset(),
        )


def _limited(edges: Iterator[Edge], permit: Permit, scope: Scope) -> Iterator[Edge]:
    """The edges, for those parts of the scope that the condition of the grant leaves."""
    if condition := permit.assignment.condition:
        parts = condition.parts(Request(permit.permission, scope))
        return (replace(edge, parts=parts) for edge in edges)
    return edges


def _why(permit: Permit, way: Row, target: Node) -> str:
    assignment = permit.assignment
    deed = f"{way['does']} {target}" if "does" in way else f"{permit.permission.rpartition(':')[2]} on {target}"
    if assignment.by_granting:
        return f"which may give itself a role, with {assignment.by_granting}, and then {deed}"
    return f"which may {deed}, by `{assignment.role.name}`"
