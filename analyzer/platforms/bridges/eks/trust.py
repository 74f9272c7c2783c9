"""The roles that take a service account's token: by their trust policy (IRSA), or by a Pod Identity association."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from analyzer.catalog import patterns as globs
from analyzer.model import patterns
from analyzer.model.assumptions import Assumption, all_of, assume, if_maybe
from analyzer.model.facts import terraform as tf
from analyzer.model.facts.terraform import Resource, Root
from analyzer.model.spans import Span
from analyzer.model.structs import replace
from analyzer.model.tree import Tree
from analyzer.model.values import SymbolicString, Tristate
from analyzer.platforms.aws.build import Aws
from analyzer.platforms.aws.iam.conditions import Key
from analyzer.platforms.aws.iam.policies import Entry, Statement
from analyzer.platforms.aws.iam.requests import Keys, Principal
from analyzer.platforms.bridges.cluster_match import Hosting
from analyzer.platforms.bridges.provider import Account, Claim, Trust
from analyzer.platforms.cloud import arguments

_WEB_IDENTITY = "sts:AssumeRoleWithWebIdentity"
_PROVIDER = "aws_iam_openid_connect_provider"
_SUBJECT = re.compile(r"system:serviceaccount:([\w.-]+):([\w.-]+)")


class _Federation(Struct, frozen=True, eq=False):
    """One statement of a role's trust for one provider. `role` has only that statement, and those that deny."""

    role: Principal
    statement: Statement
    provider: Entry
    root: Root
    clusters: tuple[Resource, ...]
    audiences: tuple[SymbolicString, ...]
    is_eks: bool


class _Association(Struct, frozen=True, eq=False):
    root: Root
    resource: Resource
    block: Tree
    namespace: SymbolicString
    account: SymbolicString
    roles: tuple[tuple[Principal, Assumption | None], ...]


class Trusts:
    def __init__(self, aws: Aws, table: dict[str, Any]) -> None:
        self._iam = aws.iam
        self._table = table
        self._row = next(row for row in table["identities"] if row["cloud"] == "aws")
        self._others = globs(table["other_issuers"])
        self._eks = globs(table["eks_issuers"])
        self._federations = [each for role in aws.iam.directory.of_kind("role") for each in self._federations_of(role)]
        self._associations = list(self._read_associations())
        self._unseen = [role for role in aws.iam.directory.of_kind("role") if role.trust is None]

    def accounts(self) -> list[Account]:
        subjects = (value.literal or "" for each in self._federations for value in _values(each.statement, ":sub"))
        found = [(match[1], match[2]) for match in map(_SUBJECT.fullmatch, subjects) if match]
        named = ((each.namespace.literal, each.account.literal) for each in self._associations)
        return found + [(namespace, name) for namespace, name in named if namespace and name]

    def of(self, hosting: Hosting, claim: Claim) -> Iterator[Trust]:
        for federation in self._federations:
            yield from self._federated(hosting, claim, federation)
        if claim.audience in (None, SymbolicString.of(self._row["agent"]["audience"])):
            for association in self._associations:
                yield from self._associated(hosting, claim, association)
        if claim.is_for([SymbolicString.of(self._row["audience"])]) is not Tristate.NO:
            for role in self._unseen:
                assumption = assume(f"{role.node}, whose trust policy is not in these files, trusts the account")
                yield Trust(role.node, "which may trust it", role.span, assumption, vague=True)

    def _federations_of(self, role: Principal) -> Iterator[_Federation]:
        root = self._iam.directory.root_of(role)
        for policy in role.trust or ():
            denies = tuple(each for each in policy.statements if not each.allows)
            for statement in (each for each, _ in policy.covering(_WEB_IDENTITY) if each.allows and each.principals):
                alone = replace(role, trust=(replace(policy, statements=(statement, *denies)),))
                for entry in statement.principals.entries if statement.principals else ():
                    if entry.kind in ("federated", "*"):
                        yield from self._federation(alone, statement, entry, root)

    def _federation(self, role: Principal, statement: Statement, entry: Entry, root: Root) -> Iterator[_Federation]:
        matches = self._iam.directory.resource_index.lookup.find(root, entry.text, _PROVIDER)
        providers = [each.resource for each in matches] or root.referenced(entry.text, _PROVIDER)
        root = matches[0].root if matches else root
        issuers = [entry.text, *filter(None, (tf.text(each.get("url")) for each in providers))]
        if any(self._others.match(str(each)) for each in issuers):
            return
        kinds = [row["type"] for row in self._table["clusters"]]
        clusters = tuple(dict.fromkeys(each for issuer in issuers for each in root.referenced(issuer, *kinds)))
        listed = (item for each in providers for item in arguments.items(each.arguments, ["client_id_list"]))
        audiences = tuple(filter(None, map(tf.text, listed))) or (
            SymbolicString.of(self._row["audience"]),
            *_values(statement, ":aud"),
        )
        is_eks = bool(clusters) or any(self._eks.match(str(each)) for each in issuers)
        yield _Federation(role, statement, entry, root, clusters, audiences, is_eks)

    def _federated(self, hosting: Hosting, claim: Claim, federation: _Federation) -> Iterator[Trust]:
        statement = federation.statement
        issued = [why for each in federation.clusters for why in hosting.is_resource(federation.root, each)]
        accepted = claim.is_for(federation.audiences)
        if accepted is Tristate.NO or (federation.clusters and not issued):
            return
        subjects = _values(statement, ":sub")
        is_vague = statement.opaque or not (
            federation.is_eks or any("system:service" in str(each) for each in subjects)
        )
        keys: Keys = {
            condition.key: (claim.subject,) if is_subject else (claim.audience,) if claim.audience else Key.CHOSEN
            for policy in federation.role.trust or ()
            for each in policy.statements
            for condition in each.conditions
            if (is_subject := str(condition.key).endswith(":sub")) or str(condition.key).endswith(":aud")
        }
        decision = self._iam.evaluator.trusts(
            federation.role, "federated", federation.provider.text, _WEB_IDENTITY, keys
        )
        if decision.grants:
            assumption = all_of(min(issued, key=bool, default=None), decision.answer.assumption)
            assumption = all_of(assumption, if_maybe(accepted, "the token's audience is one that AWS takes"))
            is_broad = not statement.opaque and (not subjects or any(map(patterns.has_wildcard, subjects)))
            why = f"and {federation.role.node} trusts that service account"
            yield Trust(federation.role.node, why, _admitting(statement, claim), assumption, is_broad, is_vague)

    def _read_associations(self) -> Iterator[_Association]:
        directory = self._iam.directory
        blocks = [
            (root, each, each.arguments) for root, each in directory.resources("aws_eks_pod_identity_association")
        ]
        for root, addon in directory.resources("aws_eks_addon"):
            blocks += [(root, addon, each) for each in arguments.blocks(addon.arguments, "pod_identity_association")]
        for root, resource, block in blocks:
            namespace = tf.text(tf.get(block, "namespace")) or SymbolicString.of("kube-system")
            account = tf.text(tf.get(block, "service_account")) or SymbolicString()
            roles = directory.named(root, resource, tf.get(block, "role_arn"), "role")
            yield _Association(root, resource, block, namespace, account, tuple(roles))

    def _associated(self, hosting: Hosting, claim: Claim, association: _Association) -> Iterator[Trust]:
        namespace, name = map(SymbolicString.of, claim.account)
        same = association.namespace.equals(namespace) & association.account.equals(name)
        resource = association.resource
        here = hosting.is_named(association.root, resource.get("cluster_name")) if same is not Tristate.NO else []
        for role, named in association.roles if here else ():
            keys: Keys = {
                SymbolicString.of("aws:RequestTag/kubernetes-namespace"): (namespace,),
                SymbolicString.of("aws:RequestTag/kubernetes-service-account"): (name,),
                SymbolicString.of("aws:SourceAccount"): (role.account.id,),
                SymbolicString.of("aws:SourceArn"): Key.CHOSEN,
            }
            service = SymbolicString.of(self._row["agent"]["audience"])
            trusted = self._iam.evaluator.trusts(role, "service", service, "sts:AssumeRole", keys).answer
            if trusted.possible or role.trust is None:
                assumption = all_of(min(here, key=bool), named, resource.assumption, trusted.assumption)
                assumption = all_of(assumption, if_maybe(same, f"`{resource.address}` is for this service account"))
                span = arguments.line(association.block, "service_account") or resource.span
                yield Trust(role.node, f"to which EKS Pod Identity gives {role.node}", span, assumption, chosen=True)


def _admitting(statement: Statement, claim: Claim) -> Span:
    """The line that names the token's subject, or else the statement."""
    conditions = (each for each in statement.conditions if str(each.key).endswith(":sub"))
    values = (value for each in conditions for value in each.values)
    fitting = (value.span for value in values if patterns.matches(value.text, claim.subject) is not Tristate.NO)
    return next(filter(None, fitting), statement.span)


def _values(statement: Statement, ending: str) -> list[SymbolicString]:
    conditions = (each for each in statement.conditions if str(each.key).endswith(ending))
    return [value.text for condition in conditions for value in condition.values]
