"""Who an AWS role or user is in an EKS cluster: access entries, access policies and the aws-auth ConfigMap."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from analyzer.model.assumptions import Assumption, all_of, assume
from analyzer.model.diagnostics import Code
from analyzer.model.edges import Access, Cause
from analyzer.model.facts import terraform as tf
from analyzer.model.facts.terraform import Resource, Root
from analyzer.model.nodes import Node
from analyzer.model.spans import Span
from analyzer.model.tree import Mapping, Tree
from analyzer.model.values import SymbolicString, Tristate
from analyzer.platforms.aws.build import Aws
from analyzer.platforms.aws.iam import arns, grants
from analyzer.platforms.aws.iam.answers import Answer
from analyzer.platforms.aws.iam.evaluator import Decision
from analyzer.platforms.aws.iam.requests import Principal, Tags, Target
from analyzer.platforms.bridges import rbac
from analyzer.platforms.bridges.cluster_match import Hosting
from analyzer.platforms.bridges.eks.nodes import Principals
from analyzer.platforms.bridges.provider import Admission, Managed
from analyzer.platforms.cloud import arguments
from analyzer.platforms.kubernetes.build import Built
from analyzer.platforms.kubernetes.fields import Field
from analyzer.platforms.kubernetes.rbac.authorizer import CLUSTER
from analyzer.syntax.embedded import decode

_ENTRY, _ASSOCIATION = "aws_eks_access_entry", "aws_eks_access_policy_association"

Clusters = Sequence[tuple[Managed, Resource, Assumption | None]]


class ClusterAccess:
    def __init__(self, aws: Aws, table: dict[str, Any], principals: Principals) -> None:
        self._iam = aws.iam
        self._principals = principals
        self._policies = {row["name"]: row for row in table["eks_access_policies"]}
        self._by_node = {each.node: each for each in aws.iam.directory.principals}
        self._named: defaultdict[Node, list[tuple[Root, Resource, Assumption | None]]] = defaultdict(list)
        self._mapped: dict[Built, dict[Node, list[tuple[Mapping, Span]]]] = {}
        for root, resource in aws.iam.directory.resources(_ENTRY, _ASSOCIATION):
            value = resource.get("principal_arn")
            found = [each for kind in ("role", "user") for each in aws.iam.directory.declared(root, value, kind)]
            for principal, assumption in found:
                self._named[principal.node].append((root, resource, all_of(assumption, resource.assumption)))

    def of(self, hosting: Hosting, built: Built, identity: Node, clusters: Clusters) -> Iterator[Admission]:
        modes = [_mode(resource) for _, resource, _ in clusters] or [None]
        by_entries, by_map = (any(mode != only for mode in modes) for only in ("CONFIG_MAP", "API"))
        for root, resource, assumption in self._named.get(identity, ()) if by_entries else ():
            for why in sorted(hosting.is_named(root, resource.get("cluster_name")), key=bool)[:1]:
                found = _entry(built, resource) if resource.type == _ENTRY else self._association(built, resource)
                yield from (rbac.assuming(each, all_of(assumption, why)) for each in found)
        for item, span in self._map(built).get(identity, ()) if by_map else ():
            cause = Cause(f"aws-auth:{identity.name}", "the aws-auth ConfigMap", span, "remove this mapping")
            yield from _as_subjects(built, item, "username", "groups", "which aws-auth maps to", cause)
        for cluster, resource, why in clusters:
            yield from (rbac.assuming(each, why) for each in self._lets_itself_in(built, identity, cluster, resource))

    def _association(self, built: Built, resource: Resource) -> Iterator[Admission]:
        name = str(arns.last_name(tf.text(resource.get("policy_arn")) or SymbolicString()))
        row, kind = self._policies.get(name), tf.literal(resource.get("access_scope", "type"))
        span = arguments.line(resource.arguments, "policy_arn") or resource.span
        scopes: list[tuple[str, Assumption | None]] = []
        if kind != "namespace":
            scopes.append((CLUSTER, None if kind else assume("its scope, which is not known, is the cluster")))
        for item in arguments.items(resource.arguments, ["access_scope.namespaces"]) if kind != "cluster" else ():
            scopes += rbac.namespaces(built, item)
        advice = "associate a policy that allows less, or scope it to the sandbox's own namespace"
        cause = Cause(f"access:{resource.address}", f"access policy `{name}`", span, advice)
        for scope, assumption in scopes:
            yield from rbac.with_role(built, row, "access policy", name, scope, cause, assumption)

    def _map(self, built: Built) -> dict[Node, list[tuple[Mapping, Span]]]:
        if built not in self._mapped:
            found = self._mapped[built] = {}
            declared = built.objects.find("", "ConfigMap", "kube-system", "aws-auth")
            for key, by in (("mapRoles", "rolearn"), ("mapUsers", "userarn")):
                for item, span in _mappings(declared["data"][key], by) if declared else ():
                    for principal in self._principals(tf.text(item.entries[by]) or SymbolicString()):
                        found.setdefault(principal.node, []).append((item, span))
        return self._mapped[built]

    def _lets_itself_in(
        self, built: Built, identity: Node, cluster: Managed, resource: Resource
    ) -> Iterator[Admission]:
        account, admin = self._iam.directory.account_of(cluster.root, resource), built.identities.admin
        if identity is account.admin and not account.controls:
            yield Admission(admin, f"which may give itself an access entry of {cluster}", resource.span, None)
        elif (caller := self._by_node.get(identity)) and caller.account is account:
            why = f"which may {{action}}, and so make itself an administrator of {cluster}"
            decision = self._may_associate(caller, resource)
            for edge in grants.edges(caller, decision, admin, Access.CONTROL, why):
                yield Admission(admin, edge.why, edge.span, edge.cause, edge.assumes)

    def _may_associate(self, caller: Principal, cluster: Resource) -> Decision:
        arn, evaluator = tf.text(cluster.attribute("arn")) or SymbolicString(), self._iam.evaluator
        fields = arns.parse(arn)
        if not fields:
            return Decision()
        whole = Target(arn, caller.account.id, region=fields.region, tags=Tags.of(cluster))
        start = fields._replace(resource=SymbolicString.of("access-entry/", arns.last_name(arn), "/")).text
        entry = Target(start, caller.account.id, open_ended=True, region=fields.region)
        has_entry = Answer.of(Tristate.of(caller.node in self._named), "")
        made = has_entry | evaluator.decide(caller, "eks:CreateAccessEntry", whole).answer
        if _mode(cluster) == "CONFIG_MAP":
            made &= evaluator.decide(caller, "eks:UpdateClusterConfig", whole).answer
        return evaluator.decide(caller, "eks:AssociateAccessPolicy", entry).provided(made)


def _mode(cluster: Resource) -> str | None:
    return tf.literal(cluster.get("access_config", "authentication_mode"))


def _entry(built: Built, resource: Resource) -> Iterator[Admission]:
    span = arguments.line(resource.arguments, "kubernetes_groups") or resource.span
    advice = "remove this access entry, or take it out of the group"
    cause = Cause(f"access:{resource.address}", f"access entry `{resource.address}`", span, advice)
    return _as_subjects(
        built, resource.arguments, "user_name", "kubernetes_groups", "whose access entry makes it", cause
    )


def _as_subjects(built: Built, tree: Tree, user: str, groups: str, how: str, cause: Cause) -> Iterator[Admission]:
    named = [("User", each) for each in arguments.items(tree, [user])]
    named += [("Group", each) for each in arguments.items(tree, [groups])]
    for kind, value in named:
        if name := tf.text(value):
            yield rbac.assuming(rbac.as_subject(built, kind, name, how, cause.span, cause), value.assumption)


def _mappings(listed: Field, by: str) -> Iterator[tuple[Mapping, Span]]:
    items = tf.elements(decode(listed.tree))
    if listed.string().strip() not in ("", "[]") and not (items and all(isinstance(each, Mapping) for each in items)):
        listed.blind_spot(Code.UNKNOWN_VALUE, "is no list that can be read, so who may use the cluster is not known")
    for item in items:
        if isinstance(item, Mapping) and by in item.entries:
            span = item.entries[by].span
            yield item, span if span.file == listed.span.file else listed.span
