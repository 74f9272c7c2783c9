"""EKS Pod Identity: associations that give a service account a role, whether or not the pod names it."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec import Struct

from analyzer.model.assumptions import Assumption, all_of, if_maybe
from analyzer.model.facts import terraform as tf
from analyzer.model.facts.terraform import Resource, Root
from analyzer.model.oidc import Acceptance, Claims
from analyzer.model.tree import Tree
from analyzer.model.values import SymbolicString, Tristate
from analyzer.platforms.aws.iam.build import Iam
from analyzer.platforms.aws.iam.conditions import Key
from analyzer.platforms.aws.iam.requests import Keys, Principal
from analyzer.platforms.bridges.trusts.claims import PodClaims
from analyzer.platforms.cloud import arguments


class Association(Struct, frozen=True, eq=False):
    """`block` is the whole of `resource`, or a block of an add-on. Each of `roles` has what naming it assumes."""

    root: Root
    resource: Resource
    block: Tree
    namespace: SymbolicString
    account: SymbolicString
    roles: tuple[tuple[Principal, Assumption | None], ...]


def associations(iam: Iam) -> Iterator[Association]:
    for root, resource in iam.directory.resources("aws_eks_pod_identity_association"):
        yield _association(iam, root, resource, resource.arguments)
    for root, addon in iam.directory.resources("aws_eks_addon"):
        for block in arguments.blocks(addon.arguments, "pod_identity_association"):
            yield _association(iam, root, addon, block)


def _association(iam: Iam, root: Root, resource: Resource, block: Tree) -> Association:
    return Association(
        root=root,
        resource=resource,
        block=block,
        namespace=tf.text(tf.get(block, "namespace")) or SymbolicString.of("kube-system"),
        account=tf.text(tf.get(block, "service_account")) or SymbolicString(),
        roles=tuple(iam.directory.named(root, resource, tf.get(block, "role_arn"), "role")),
    )


def evaluate(
    iam: Iam, association: Association, role: Principal, named: Assumption | None, service: str, claims: Claims
) -> Iterator[Acceptance]:
    """`service` is both the audience of the agent's tokens and the principal that the role must trust."""
    principal, resource = SymbolicString.of(service), association.resource
    if not isinstance(claims, PodClaims) or claims.audience not in (None, principal):
        return
    namespace, name = map(SymbolicString.of, claims.account)
    is_same = association.namespace.equals(namespace) & association.account.equals(name)
    if is_same is Tristate.NO:
        return
    in_cluster = claims.hosting.is_named(association.root, resource.get("cluster_name"))
    if not in_cluster:
        return
    keys: Keys = {
        SymbolicString.of("aws:RequestTag/kubernetes-namespace"): (namespace,),
        SymbolicString.of("aws:RequestTag/kubernetes-service-account"): (name,),
        SymbolicString.of("aws:SourceAccount"): (role.account.id,),
        SymbolicString.of("aws:SourceArn"): Key.CHOSEN,
    }
    trusted = iam.evaluator.trusts(role, "service", principal, "sts:AssumeRole", keys).answer
    if trusted.possible or role.trust is None:
        is_for_it = if_maybe(is_same, f"`{resource.address}` is for this service account")
        yield Acceptance(
            identity=role.node,
            span=arguments.line(association.block, "service_account") or resource.span,
            assumption=all_of(min(in_cluster, key=bool), named, resource.assumption, trusted.assumption, is_for_it),
            chosen=True,
            why=f"to which EKS Pod Identity gives {role.node}",
        )
