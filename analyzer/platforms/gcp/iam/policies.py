"""Reads allow policies in all their forms, the roles that default accounts start with, and deny policies."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from urllib.parse import unquote

from analyzer.model.assumptions import Assumption, all_of, assume
from analyzer.model.diagnostics import Code, Diagnostics
from analyzer.model.edges import Cause
from analyzer.model.facts import terraform as tf
from analyzer.model.facts.terraform import Resource, Root
from analyzer.model.keys import Stable
from analyzer.model.spans import Span
from analyzer.model.structs import replace
from analyzer.model.tree import Mapping, Scalar, Tree
from analyzer.model.values import SymbolicString, Tristate
from analyzer.platforms.cloud import arguments
from analyzer.platforms.cloud.roles.directory import Directory
from analyzer.platforms.cloud.roles.model import (
    Assignment,
    Denial,
    Identity,
    Request,
    Scope,
    attribute,
    listed_role,
    texts,
)
from analyzer.platforms.cloud.roles.rows import ScopeKind
from analyzer.platforms.gcp.iam.conditions import Conditions
from analyzer.platforms.gcp.iam.hierarchy import PROJECT, Hierarchy
from analyzer.platforms.gcp.iam.members import ACCOUNT, ACCOUNTS_OF, EVERYONE, Members
from analyzer.platforms.gcp.iam.roles import Roles
from analyzer.platforms.gcp.iam.rows import GoogleIamTable

_BASIC_MEMBER = re.compile(r"project(Viewer|Editor|Owner|Reader|Writer)")


class Policies:
    """Turns Google Cloud's policies into the assignments and denials of the directory."""

    def __init__(
        self,
        directory: Directory,
        hierarchy: Hierarchy,
        members: Members,
        roles: Roles,
        table: GoogleIamTable,
        diagnostics: Diagnostics,
    ) -> None:
        self._directory = directory
        self._hierarchy = hierarchy
        self._members = members
        self._roles = roles
        self._table = table
        self._diagnostics = diagnostics
        self._conditions = Conditions(directory, hierarchy, roles.named, table.present_years)

    def read_grants(self) -> None:
        for row in self._directory.rows.values():
            for prefix, argument in row.iam.items():
                types = (f"{prefix}_iam_{suffix}" for suffix in ("member", "binding", "policy"))
                for root, resource in self._directory.resources(*types):
                    self._read_grant(root, resource, row, argument)
        self._read_dataset_access()

    def read_denials(self) -> None:
        for root, policy in self._directory.resources("google_iam_deny_policy"):
            parent = attribute(policy, "parent")
            decoded = (unquote(piece) if isinstance(piece, str) else piece for piece in parent.pieces)
            name = SymbolicString.of(*decoded, origins=parent.origins)
            if not name.fits(r".*s/[^/]+"):
                name = _encoded_container(root, parent) or name
            scope = self._hierarchy.container(root, name, PROJECT, policy.span)
            for rule in arguments.blocks(policy.arguments, "rules.deny_rule"):
                self._directory.denials.append(self._denial(root, policy, scope, rule))

    def grant_defaults(self) -> None:
        """A default account starts as an editor of its project, unless an organisation policy prevents it."""
        stripped = set(self._without_default_grant())
        for project, identity in self._members.defaults:
            if stripped.isdisjoint(project.lineage()) and all(scope.inner.get(project, True) for scope in stripped):
                role = self._roles.named(identity.root, SymbolicString.of(self._table.default_grant.role))
                span = identity.node.span or project.span
                advice = "give the sandbox a service account of its own, with only the roles that it needs"
                cause = Cause(Stable("default service account"), "the project's default service account", span, advice)
                assumption = assume(f"the default account still has `{role.name}`, which older organisations grant it")
                identity.assignments.append(Assignment(role, project, identity.root, cause, assumption))

    def _without_default_grant(self) -> Iterator[Scope]:
        grant = self._table.default_grant
        for root, remover in self._directory.resources(grant.removed_by):
            yield self._hierarchy.project_of(root, remover)
        for row in grant.policies:
            for root, policy in self._directory.resources(row.type):
                is_enforced = (tf.literal(policy.get(*row.enforced.split("."))) or "").lower() == "true"
                if is_enforced and str(attribute(policy, row.constraint)).endswith(grant.constraint):
                    yield self._hierarchy.container(root, attribute(policy, row.on), row.kind, policy.span)

    def _read_grant(self, root: Root, resource: Resource, row: ScopeKind, argument: str) -> None:
        is_whole = resource.type.endswith("_policy")
        bindings = list(self._bindings(root, resource)) if is_whole else [resource.arguments]
        replaces_defaults = is_whole and bindings and not resource.assumption and resource.type.startswith(row.types)
        for name, chosen in texts(resource.attribute(argument)):
            for scope, assumed in self._targets(root, resource, row, name):
                if replaces_defaults:
                    scope.has_default_access = _lists_basic_role(bindings, "members")
                for binding in bindings:
                    given = arguments.items(binding, ["member", "members"])
                    self._bind(root, binding, given, scope, all_of(resource.assumption, chosen, assumed))

    def _targets(
        self, root: Root, resource: Resource, row: ScopeKind, name: SymbolicString
    ) -> list[tuple[Scope, Assumption | None]]:
        if row.kind != ACCOUNT:
            return self._hierarchy.named(root, resource, row, name)
        found = self._members.accounts(root, name, resource.span)
        return [(self._members.scopes[identity], assumption) for identity, assumption in found]

    def _bindings(self, root: Root, policy: Resource) -> Iterator[Tree]:
        data = policy.get("policy_data")
        if sources := root.referenced(data, "google_iam_policy"):
            yield from (block for source in sources for block in arguments.blocks(source.arguments, "binding"))
        elif data and isinstance(document := arguments.document(data), Mapping):
            yield from arguments.blocks(document, "bindings")
        else:
            message = f"the content of `{policy.address}` is not known, so what it grants is missing"
            self._diagnostics.blind_spot(Code.UNKNOWN_VALUE, message, policy.span)

    def _read_dataset_access(self) -> None:
        directory, row = self._directory, self._directory.rows["dataset"]
        entries: list[tuple[Root, Tree, Scope, Assumption | None]] = []
        for root, dataset in directory.resources(*row.types):
            scope, blocks = directory.by_resource[dataset], arguments.blocks(dataset.arguments, "access")
            entries += [(root, block, scope, None) for block in blocks]
            may_list_none = all(block.assumption for block in blocks)
            scope.has_default_access = may_list_none or _lists_basic_role(blocks, "special_group")
        for root, access in directory.resources("google_bigquery_dataset_access"):
            for scope, assumed in self._hierarchy.named(root, access, row, attribute(access, "dataset_id")):
                entries.append((root, access.arguments, scope, all_of(access.assumption, assumed)))
        for root, entry, scope, assumption in entries:
            self._bind(root, entry, list(_dataset_members(entry, row)), scope, assumption)

    def _bind(self, root: Root, binding: Tree, given: list[Tree], scope: Scope, assumption: Assumption | None) -> None:
        """Gives the role of a binding to these members."""
        expression = tf.get(binding, "condition", "expression")
        condition = self._conditions.read(root, tf.text(expression) or SymbolicString()) if expression else None
        if expression and expression.assumption not in (None, binding.assumption):
            condition, assumption = None, all_of(assumption, assume("the grant has no condition, or one that holds"))
        span = arguments.line(binding, "role") or binding.span
        members = [member for value in given for member in texts(value)]
        for name, chosen in texts(tf.get(binding, "role")):
            role = self._roles.named(root, name)
            cause = self._directory.cause(role, scope, span)
            for member, listed in members:
                assumed = all_of(assumption, chosen, listed)
                self._assign(member, Assignment(role, scope, root, cause, assumption=assumed, condition=condition))

    def _assign(self, member: SymbolicString, grant: Assignment) -> None:
        if member.literal in EVERYONE:
            cause = grant.cause._replace(advice=f"remove `{member.literal}` from this grant")
            self._directory.public.append(replace(grant, cause=cause))
        for identity, meant in self._members.named(grant.root, member, grant.cause.span):
            # A pod gets a service account's tokens only if its own account is annotated with it too.
            dormant = identity in self._members.workloads and grant.role.id == "roles/iam.workloadIdentityUser"
            identity.assignments.append(replace(grant, assumption=all_of(grant.assumption, meant), dormant=dormant))

    def _denial(self, root: Root, policy: Resource, scope: Scope, rule: Mapping) -> Denial:
        denied, spared = (
            self._principals(root, tf.get(rule, f"{key}_principals"), rule.span) for key in ("denied", "exception")
        )
        lists = [self._permissions(tf.get(rule, f"{key}_permissions")) for key in ("denied", "exception")]
        permissions = listed_role("denied", [(lists[0], lists[1])])
        expression = tf.text(tf.get(rule, "denial_condition", "expression"))
        condition = self._conditions.read(root, expression) if expression else None
        exists = Tristate.MAYBE if policy.assumption or rule.assumption else Tristate.YES

        def binds(identity: Identity) -> Tristate:
            return exists & _among(identity, denied) & ~_among(identity, spared)

        def covers(request: Request) -> Tristate:
            return permissions.has(request.permission) & (condition.holds(request) if condition else Tristate.YES)

        return Denial(
            f"deny policy `{attribute(policy, 'name').literal or policy.address}`",
            scope,
            root,
            binds,
            covers,
            policy.span,
        )

    def _principals(self, root: Root, listed: Tree | None, span: Span) -> dict[object, Assumption | None]:
        """Identities by their name, projects for all their accounts, and None for everyone."""
        found: dict[object, Assumption | None] = {}
        for member, assumption in texts(listed):
            if member.literal in EVERYONE:
                found[None] = assumption
            elif home := member.match(ACCOUNTS_OF):
                found[self._hierarchy.container(root, home[0], PROJECT, span)] = assumption
            for identity, assumed in self._members.named(root, member, span):
                found[identity.name] = all_of(assumption, assumed)
        return found

    def _permissions(self, listed: Tree | None) -> list[tuple[str, Tree | None]]:
        """Deny policies write `storage.objects.get` as `storage.googleapis.com/objects.get`."""
        found: list[tuple[str, Tree | None]] = []
        for permission in tf.elements(listed):
            service, slash, rest = (tf.literal(permission) or "").partition(".googleapis.com/")
            spelt = f"{self._table.denied_as.get(service, service)}.{rest}"
            found.append(
                ("", Scalar(spelt, permission.span, assumption=permission.assumption) if slash else permission)
            )
        return found


def _lists_basic_role(blocks: Iterable[Tree], key: str) -> bool:
    """Whether the holders of a basic role, such as `projectViewer`, are among the members."""
    return any(_BASIC_MEMBER.match(str(member)) for block in blocks for member, _ in texts(tf.get(block, key)))


def _dataset_members(entry: Tree, row: ScopeKind) -> Iterator[Tree]:
    """The members of an entry of a dataset's access list, as IAM writes them. People are left out."""
    for argument, prefix in row.members.items():
        for name, _ in texts(tf.get(entry, argument)):
            if prefix != "serviceAccount:" or name.literal is None or name.literal.endswith(".gserviceaccount.com"):
                yield Scalar(SymbolicString.of(prefix, name), entry.span)


def _among(identity: Identity, principals: dict[object, Assumption | None]) -> Tristate:
    own: dict[object, Assumption | None] = {
        member.name: assumption for member, assumption in identity.memberships().items()
    }
    own |= dict.fromkeys([None, *(identity.account.lineage() if identity.account else ())])
    return Tristate.any(
        Tristate.MAYBE if own[key] or principals[key] else Tristate.YES for key in own if key in principals
    )


def _encoded_container(root: Root, parent: SymbolicString) -> SymbolicString | None:
    """The project, folder or organisation behind `urlencode`, which hides a name but not what it was made from."""
    for kind, name in (("google_project", "id"), ("google_folder", "name"), ("google_organization", "name")):
        if len(found := root.referenced(parent, kind)) == 1:
            return attribute(found[0], name)
    return None
