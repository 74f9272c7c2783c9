"""Reads allow policies in all their forms, the roles that default accounts start with, and deny policies."""

from __future__ import annotations

import re
from collections.abc import Iterator
from urllib.parse import unquote

from analyzer.model.assumptions import Assumption, all_of, assume
from analyzer.model.diagnostics import Code, Diagnostics
from analyzer.model.edges import Cause
from analyzer.model.facts import terraform as tf
from analyzer.model.facts.terraform import Resource, Root
from analyzer.model.keys import Stable
from analyzer.model.spans import Span
from analyzer.model.tree import Mapping, Scalar, Tree
from analyzer.model.values import SymbolicString, Tristate
from analyzer.platforms.cloud import arguments
from analyzer.platforms.cloud.roles.directory import Directory
from analyzer.platforms.cloud.roles.model import (
    Assignment,
    Denial,
    Identity,
    Request,
    Row,
    Scope,
    attribute,
    listed_role,
    texts,
)
from analyzer.platforms.gcp.iam.conditions import Conditions
from analyzer.platforms.gcp.iam.hierarchy import PROJECT, Hierarchy
from analyzer.platforms.gcp.iam.members import ACCOUNT, ACCOUNTS_OF, EVERYONE, Members
from analyzer.platforms.gcp.iam.roles import Roles

_BASIC_MEMBER = re.compile(r"project(Viewer|Editor|Owner|Reader|Writer)")


class Policies:
    def __init__(
        self, directory: Directory, hierarchy: Hierarchy, members: Members, roles: Roles, diagnostics: Diagnostics
    ) -> None:
        self._directory = directory
        self._hierarchy = hierarchy
        self._members = members
        self._roles = roles
        self._diagnostics = diagnostics
        self._conditions = Conditions(directory, hierarchy, roles.named)

    def read_grants(self) -> None:
        for row in self._directory.rows.values():
            for prefix, argument in row.get("iam", {}).items():
                types = (f"{prefix}_iam_{form}" for form in ("member", "binding", "policy"))
                for root, resource in self._directory.resources(*types):
                    self._read_grant(root, resource, row, argument)
        self._read_dataset_access()

    def read_denials(self) -> None:
        for root, policy in self._directory.resources("google_iam_deny_policy"):
            parent = attribute(policy, "parent")
            decoded = (unquote(each) if isinstance(each, str) else each for each in parent.pieces)
            name = SymbolicString.of(*decoded, origins=parent.origins)
            if not name.fits(r".*s/[^/]+"):
                name = _encoded_container(root, parent) or name
            scope = self._hierarchy.container(root, name, PROJECT, policy.span)
            for rule in arguments.blocks(policy.arguments, "rules.deny_rule"):
                self._directory.denials.append(self._denial(root, policy, scope, rule))

    def grant_defaults(self) -> None:
        """A default account starts as an editor of its project, unless an organisation policy prevents it."""
        rule = self._directory.table["default_grant"]
        stripped = {
            self._hierarchy.project_of(root, each) for root, each in self._directory.resources(rule["removed_by"])
        }
        for row in rule["policies"]:
            for root, policy in self._directory.resources(row["type"]):
                is_enforced = (tf.literal(policy.get(*row["enforced"].split("."))) or "").lower() == "true"
                if is_enforced and str(attribute(policy, row["constraint"])).endswith(rule["constraint"]):
                    stripped.add(
                        self._hierarchy.container(root, attribute(policy, row["on"]), row["kind"], policy.span)
                    )
        for project, identity in self._members.defaults:
            if stripped.isdisjoint(project.lineage()) and all(each.inner.get(project, True) for each in stripped):
                role, span = (
                    self._roles.named(identity.root, SymbolicString.of(rule["role"])),
                    identity.node.span or project.span,
                )
                advice = "give the sandbox a service account of its own, with only the roles that it needs"
                cause = Cause(Stable("default service account"), "the project's default service account", span, advice)
                assumption = assume(f"the default account still has `{role.name}`, which older organisations grant it")
                identity.assignments.append(Assignment(role, project, identity.root, cause, assumption))

    def _read_grant(self, root: Root, resource: Resource, row: Row, argument: str) -> None:
        is_whole = resource.type.endswith("_policy")
        bindings = list(self._bindings(root, resource)) if is_whole else [resource.arguments]
        for name, chosen in texts(resource.attribute(argument)):
            for scope, assumed in self._targets(root, resource, row, name):
                if (
                    is_whole
                    and not resource.assumption
                    and bindings
                    and resource.type.startswith(tuple(row.get("types", ())))
                ):
                    listed = (text for each in bindings for text, _ in texts(tf.get(each, "members")))
                    scope.has_default_access = any(_BASIC_MEMBER.match(str(each)) for each in listed)
                for binding in bindings:
                    given = arguments.items(binding, ["member", "members"])
                    self._bind(root, binding, given, scope, all_of(resource.assumption, chosen, assumed))

    def _targets(
        self, root: Root, resource: Resource, row: Row, name: SymbolicString
    ) -> list[tuple[Scope, Assumption | None]]:
        if row["kind"] != ACCOUNT:
            return self._hierarchy.named(root, resource, row, name)
        found = self._members.accounts(root, name, resource.span)
        return [(self._members.scopes[identity], assumption) for identity, assumption in found]

    def _bindings(self, root: Root, policy: Resource) -> Iterator[Tree]:
        data = policy.get("policy_data")
        if sources := root.referenced(data, "google_iam_policy"):
            yield from (block for each in sources for block in arguments.blocks(each.arguments, "binding"))
        elif data and isinstance(document := arguments.document(data), Mapping):
            yield from arguments.blocks(document, "bindings")
        else:
            message = f"the content of `{policy.address}` is not known, so what it grants is missing"
            self._diagnostics.blind_spot(Code.UNKNOWN_VALUE, message, policy.span)

    def _read_dataset_access(self) -> None:
        directory, row = self._directory, self._directory.rows["dataset"]
        entries: list[tuple[Root, Tree, Scope, Assumption | None]] = []
        for root, dataset in directory.resources(*row["types"]):
            scope, blocks = directory.by_resource[dataset], arguments.blocks(dataset.arguments, "access")
            entries += [(root, each, scope, None) for each in blocks]
            groups = (str(name) for each in blocks for name, _ in texts(tf.get(each, "special_group")))
            scope.has_default_access = all(each.assumption for each in blocks) or any(map(_BASIC_MEMBER.match, groups))
        for root, entry in directory.resources("google_bigquery_dataset_access"):
            for scope, assumed in self._hierarchy.named(root, entry, row, attribute(entry, "dataset_id")):
                entries.append((root, entry.arguments, scope, all_of(entry.assumption, assumed)))
        for root, block, scope, assumption in entries:
            given: list[Tree] = [
                Scalar(SymbolicString.of(prefix, name), block.span)
                for argument, prefix in row["members"].items()
                for name, _ in texts(tf.get(block, argument))
                if prefix != "serviceAccount:" or name.literal is None or name.literal.endswith(".gserviceaccount.com")
            ]
            self._bind(root, block, given, scope, assumption)

    def _bind(self, root: Root, binding: Tree, given: list[Tree], scope: Scope, assumption: Assumption | None) -> None:
        expression = tf.get(binding, "condition", "expression")
        condition = self._conditions.read(root, tf.text(expression) or SymbolicString()) if expression else None
        if expression and expression.assumption not in (None, binding.assumption):
            condition, assumption = None, all_of(assumption, assume("the grant has no condition, or one that holds"))
        span = arguments.line(binding, "role") or binding.span
        for name, chosen in texts(tf.get(binding, "role")):
            role = self._roles.named(root, name)
            cause = self._directory.cause(role, scope, span)
            for member, listed in (each for value in given for each in texts(value)):
                assumed = all_of(assumption, chosen, listed)
                if member.literal in EVERYONE:
                    public = cause._replace(advice=f"remove `{member.literal}` from this grant")
                    self._directory.public.append(Assignment(role, scope, root, public, assumed, condition))
                for identity, meant in self._members.named(root, member, span):
                    # A pod gets a service account's tokens only if its own account is annotated with it too.
                    dormant = identity in self._members.workloads and role.id == "roles/iam.workloadIdentityUser"
                    assignment = Assignment(role, scope, root, cause, all_of(assumed, meant), condition, None, dormant)
                    identity.assignments.append(assignment)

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
        for each in tf.elements(listed):
            service, slash, rest = (tf.literal(each) or "").partition(".googleapis.com/")
            spelt = f"{self._directory.table['denied_as'].get(service, service)}.{rest}"
            found.append(("", Scalar(spelt, each.span, assumption=each.assumption) if slash else each))
        return found


def _among(identity: Identity, principals: dict[object, Assumption | None]) -> Tristate:
    own: dict[object, Assumption | None] = {
        each.name: assumption for each, assumption in identity.memberships().items()
    }
    own |= dict.fromkeys([None, *(identity.account.lineage() if identity.account else ())])
    return Tristate.any(
        Tristate.MAYBE if own[each] or principals[each] else Tristate.YES for each in own if each in principals
    )


def _encoded_container(root: Root, parent: SymbolicString) -> SymbolicString | None:
    """`urlencode` hides a name that is partly unknown, but not what it was made from."""
    for kind, name in (("google_project", "id"), ("google_folder", "name"), ("google_organization", "name")):
        if len(found := root.referenced(parent, kind)) == 1:
            return attribute(found[0], name)
    return None
