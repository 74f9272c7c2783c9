"""Adds AWS identities to the graph: the roles that workloads hold, and on demand all that those allow."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property

from analyzer.catalog import Catalog
from analyzer.model.assumptions import Assumption, all_of, assume
from analyzer.model.blockers import Blocker
from analyzer.model.diagnostics import BlindSpot, Code, Diagnostics
from analyzer.model.edge_sets import expand_edge_sets
from analyzer.model.edges import AS_ADMIN, Access, Edge, Mechanism, Need
from analyzer.model.facts import terraform as tf
from analyzer.model.facts.terraform import Resource
from analyzer.model.inventory import Inventory
from analyzer.model.keys import Stable
from analyzer.model.nodes import CREDENTIAL_HOLDER, Kind, Node
from analyzer.model.spans import Span
from analyzer.model.structs import replace
from analyzer.model.tree import Tree
from analyzer.model.values import SymbolicString, Tristate
from analyzer.platforms.aws import tasks
from analyzer.platforms.aws.iam import access_keys, identities, inputs, opaque_grants, organizations, policies, public
from analyzer.platforms.aws.iam.answers import Answer
from analyzer.platforms.aws.iam.arns import Arns
from analyzer.platforms.aws.iam.blockers import Refusals
from analyzer.platforms.aws.iam.configurations import Configurations
from analyzer.platforms.aws.iam.data import DataAccess
from analyzer.platforms.aws.iam.directory import Directory, arn_of
from analyzer.platforms.aws.iam.endpoints import EndpointPolicies
from analyzer.platforms.aws.iam.evaluator import Decision, Evaluator
from analyzer.platforms.aws.iam.identities import Identities
from analyzer.platforms.aws.iam.requests import Account, Principal, Target
from analyzer.platforms.aws.iam.rewrites import Rewrites
from analyzer.platforms.aws.iam.sessions import Sessions
from analyzer.platforms.aws.iam.takeovers import Takeovers
from analyzer.platforms.aws.iam.unknown_arns import UnknownArns
from analyzer.platforms.aws.resource_index import ResourceIndex, RoleUse
from analyzer.platforms.cloud import public_access

_NO_ROUTE = assume("it finds a way to AWS's APIs, to which the configuration gives it no route")


def connect(resource_index: ResourceIndex, inventory: Inventory, catalog: Catalog, diagnostics: Diagnostics) -> Iam:
    """Adds the identities to the graph, and returns them for the modules that have further questions."""
    iam = Iam(resource_index, inventory, catalog, diagnostics)
    inventory.graph.attach(iam.edges)
    inventory.graph.attach(iam.configurations.edges)
    public_access.connect(inventory.graph, "S3", iam.openings)

    def blockers(source: Node, target: Node | None) -> Iterable[Blocker]:
        return Refusals(iam.directory, iam.evaluator.arns).between(source, target)

    inventory.graph.add_blockers(blockers)
    return iam


class Iam:
    """The principals of a scan and their evaluator. `edges` says what holding a workload or a principal gains."""

    def __init__(
        self, resource_index: ResourceIndex, inventory: Inventory, catalog: Catalog, diagnostics: Diagnostics
    ) -> None:
        self._resource_index = resource_index
        self._inventory = inventory
        self.directory = directory = Directory(resource_index, inventory.graph, catalog, diagnostics)
        self._assets = defaultdict(list)
        for asset in resource_index.all:
            self._assets[directory.account_of(asset.root, asset.resource)].append(asset)
        self._uses: defaultdict[Node, list[tuple[RoleUse, Principal, Assumption | None]]] = defaultdict(list)
        for use in resource_index.role_uses:
            self._add_role_use(use)
        identities.add_roles_elsewhere(directory)
        known = _known_arns(directory)
        organizations.bind(directory, known)
        self.evaluator = Evaluator(known, catalog)
        self._data = DataAccess(directory, self.evaluator, inventory.graph)
        self._endpoints = EndpointPolicies(directory, inventory.graph)
        self._rewrites = Rewrites(directory, self.evaluator)
        trusts = (policy for role in directory.principals for policy in role.trust or ())
        self.sessions = Sessions(self.evaluator, (*trusts, *(policy for _, policy in self._data.own_policies())))
        self._principals = {
            principal.node: principal for principal in (*directory.principals, *map(_admin, directory.accounts))
        }
        for principal in directory.principals:
            self._report_unseen_policies(principal.node, principal)
        self._report_unknown_principals()
        self._report_unknown_arns(UnknownArns(directory, known))

    def edges(self, node: Node, held: Access) -> Iterable[Edge]:
        yield from self._access_keys.get((node, held), ())
        if held is Access.CONTROL:
            yield from (self._runs_as(use, role, assumption) for use, role, assumption in self._uses.get(node, ()))
            if principal := self.principal(node):
                yield from self._as_admin(principal) if principal.kind == "admin" else self._allowed(principal)

    def principal(self, node: Node) -> Principal | None:
        return self._principals.get(node) or self._rewrites.changed.get(node) or self.sessions.by_node.get(node)

    def caller(self, node: Node, held: Access) -> Principal | None:
        """The principal as which whoever has this access on the node can call AWS."""
        return self.principal(node) if held is Access.CONTROL else None

    def is_unchanged(self, caller: Principal) -> bool:
        """Whether the caller is a role, a session or a user with the policies that these files give it."""
        return caller.kind != "admin" and (caller.session_of or caller.node) in self._principals

    def owns_account(self, caller: Principal) -> bool:
        """Whether the caller is, or surely can become, an admin that nothing holds back."""
        admin = caller.account.admin
        ways = (edge for edge in self._rewrites.of_itself(caller) if edge.target is admin and not edge.assumes)
        return caller.kind == "admin" or (not caller.account.controls and any(ways))

    def may_use(self, caller: Principal, store: Resource) -> bool:
        """Whether any policy could let the caller at a declared store: a quick test before `may`."""
        return self._data.may_use(caller, store)

    def may(self, caller: Principal, action: str, store: Resource | None, part: Target) -> Decision:
        """Whether the caller may act on a part of a store, such as an object. `store` is None if not declared."""
        return self._data.on_part(caller, action, store, part)

    def may_decrypt(self, caller: Principal, bucket: Resource | None, root: tf.Root, key: Tree | None) -> Answer:
        """Whether the caller may decrypt an object that a root writes under a key, or else under its bucket's."""
        return self._data.may_decrypt_object(caller, bucket, root, key)

    def through_endpoints(self, caller: Principal, edges_of: Callable[[Principal], Iterable[Edge]]) -> Iterator[Edge]:
        """A caller's edges, of which those that its VPC endpoints refuse need another way to AWS."""
        return self._endpoints.limit(caller, edges_of)

    def data_edges(self, principal: Principal) -> Iterator[Edge]:
        """What a principal may read and change as it stands, without becoming another."""
        return expand_edge_sets(self._data.edges(principal))

    def openings(self) -> Iterator[public_access.Opening]:
        return public.openings(self.directory, self.evaluator, self._data.buckets())

    @cached_property
    def _identities(self) -> Identities:
        return Identities(self.directory, self.evaluator)

    @cached_property
    def _takeovers(self) -> Takeovers:
        roles = {node: [role for _, role, _ in uses] for node, uses in self._uses.items()}
        return Takeovers(self.directory, self.evaluator, roles, self.configurations)

    @cached_property
    def configurations(self) -> Configurations:
        return Configurations(self._resource_index, self._inventory.graph, lambda: self._access_keys)

    def _add_role_use(self, use: RoleUse) -> None:
        node = use.compute.node
        if use.unknown_profile:
            message = f"the instance profile of {node} is not in these files, so what its role allows is not known"
            self._inventory.blind_spots.append(BlindSpot(node, Code.MISSING_REFERENCE, message, use.span))
            return
        for role, assumption in self.directory.named(use.root, use.compute.resource, use.role, "role"):
            self._uses[node].append((use, role, all_of(use.assumption, assumption)))
            self._report_unseen_policies(node, role)
            if trusts_only_services(role):
                role.confined_to += (use.compute,)
            if any(statement.allows for policy in role.policies for statement in policy.statements):
                node.traits |= {CREDENTIAL_HOLDER}

    def _report_unseen_policies(self, node: Node, principal: Principal) -> None:
        if not principal.resource:
            message = f"{principal.node} is not declared in these files, so it may have more policies than they show"
            self._inventory.blind_spots.append(BlindSpot(node, Code.MISSING_REFERENCE, message, principal.span))
        for policy in principal.policies:
            for statement in policy.statements:
                if statement.opaque:
                    message = f"the content of {policy.summary} is not known, so what it may allow counts as possible"
                    self._inventory.blind_spots.append(BlindSpot(node, Code.UNKNOWN_VALUE, message, statement.span))

    def _report_unknown_principals(self) -> None:
        """Adds a blind spot where a policy admits a variable with no value, which may be a workload's role."""
        admitted = self._admitted_variables()
        for node, uses in self._uses.items():
            for use, role, _ in uses:
                if not inputs.is_nameable(role):
                    continue
                for name, span in admitted[use.root].items():
                    if not inputs.suggests(name, role) and inputs.variable(role.arn) != name:
                        message = f"the principal `{name}` has no value, and is taken not to be {role.node}"
                        self._inventory.blind_spots.append(
                            BlindSpot(node, Code.UNKNOWN_VALUE, f"{message}; give it one with `--var-file`", span)
                        )

    def _admitted_variables(self) -> defaultdict[tf.Root, dict[str, Span]]:
        """The input variables that the trust and resource policies of each root name as principals."""
        directory = self.directory
        trust = ((directory.root_of(role), policy) for role in directory.principals for policy in role.trust or ())
        admitted: defaultdict[tf.Root, dict[str, Span]] = defaultdict(dict)
        for root, policy in (*trust, *self._data.own_policies()):
            admitted[root].update(inputs.admitted_by(policy))
        return admitted

    def _report_unknown_arns(self, unknown: UnknownArns) -> None:
        for principal in self.directory.principals:
            self._inventory.blind_spots += unknown.blind_spots(principal.node, principal)
        for node, uses in self._uses.items():
            for _, role, _ in uses:
                self._inventory.blind_spots += unknown.blind_spots(node, role)

    def _runs_as(self, use: RoleUse, role: Principal, assumption: Assumption | None) -> Edge:
        if self._resource_index.api_route(use.compute) is Tristate.NO:
            assumption = all_of(assumption, _NO_ROUTE)
        needs = (Need(self._inventory.graph.metadata, Access.REACH),) if use.through_metadata else ()
        why = f"runs as {role.node}"
        cause = tasks.shared_with_application(self._resource_index, self._inventory.graph, use.compute)
        return Edge(
            source=use.compute.node,
            requires=Access.CONTROL,
            target=role.node,
            grants=Access.CONTROL,
            via=Mechanism.IDENTITY,
            why=why,
            span=use.span,
            cause=cause,
            assumes=assumption,
            needs=needs,
        )

    def _allowed(self, caller: Principal) -> Iterator[Edge]:
        rewriting = list(self._rewrites.of_itself(caller))
        to_admin = [edge for edge in rewriting if edge.target is caller.account.admin]
        yield from rewriting
        yield from self._endpoints.limit(caller, self._data.edges)
        yield from opaque_grants.edges(caller, self.directory, self.evaluator)
        yield from self._endpoints.limit(caller, self._identities.assumed)
        yield from self._identities.tagged(caller, self.sessions)
        # Whatever else it could do in the account, the admin can too.
        if any(not edge.assumes for edge in to_admin):
            return
        if to_admin:
            caller = replace(caller, policies=tuple(map(policies.without_unseen, caller.policies)))
        yield from self._escalations(caller)
        yield from self._rewrites.of_others(caller)

    def _escalations(self, caller: Principal) -> Iterator[Edge]:
        yield from self._identities.retagged(caller)
        yield from self._identities.impersonated(caller)
        yield from self._endpoints.with_ways_out(self._identities.passed(caller))
        yield from self._endpoints.limit(caller, self._takeovers.edges)

    def _as_admin(self, admin: Principal) -> Iterator[Edge]:
        """The edges of an admin. Without a service control policy, everything in the account is its own."""
        account = admin.account
        allowed = [*self._data.edges(admin), *self._identities.assumed(admin)]
        allowed += self._identities.tagged(admin, self.sessions)
        if account.controls:
            yield from (*allowed, *self._escalations(admin))
            return
        own = self._nodes_in(account)
        for node in own:
            accesses = (Access.READ, Access.WRITE) if node.kind in (Kind.STORE, Kind.SECRET) else (Access.CONTROL,)
            for access in accesses:
                yield Edge(
                    source=admin.node,
                    requires=Access.CONTROL,
                    target=node,
                    grants=access,
                    via=Mechanism.IDENTITY,
                    why=f"which may do anything to {node}",
                    span=node.span or account.span,
                    traits=AS_ADMIN,
                )
        covered = set(own)
        yield from (edge for edge in allowed if edge.target not in covered)

    def _nodes_in(self, account: Account) -> list[Node]:
        assets = [asset.node for asset in self._assets[account]]
        return assets + [principal.node for principal in self.directory.roles_and_users(account)]

    @cached_property
    def _access_keys(self) -> dict[tuple[Node, Access], list[Edge]]:
        """The edges from holders of access keys, made at the first search, when every format has given its values."""
        return access_keys.edges_by_holder(self.directory, self._inventory)


def trusts_only_services(role: Principal) -> bool:
    named = [statement.principals for policy in role.trust or () for statement in policy.statements]
    return bool(named) and all(
        element and not element.negated and all(entry.kind == "service" for entry in element.entries)
        for element in named
    )


def _admin(account: Account) -> Principal:
    arn = SymbolicString.of("arn:", account.partition, ":iam::", account.id, ":root")
    return Principal(
        "admin", arn, account, account.admin, policies=(policies.allowing(Stable("administration"), account.span),)
    )


def _known_arns(directory: Directory) -> Arns:
    resource_index = directory.resource_index
    declared = [asset.full_name for asset in resource_index.all]
    declared += [principal.arn for principal in directory.principals if principal.resource]
    declared += [arn_of(resource) for _, resource in directory.resources("aws_iam_policy")]
    accounts = [
        [provider.settings["account"] for provider in root.providers if "account" in provider.settings]
        for root in resource_index.roots
    ]
    return Arns(declared, accounts)
