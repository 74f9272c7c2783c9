"""The nodes of an EKS cluster: managed and self-managed groups, Fargate profiles, Auto Mode and Karpenter."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from analyzer.model.assumptions import Assumption, all_of
from analyzer.model.diagnostics import Code
from analyzer.model.edges import Access, Edge, Mechanism
from analyzer.model.facts import terraform as tf
from analyzer.model.facts.terraform import Resource, Root
from analyzer.model.nodes import Node
from analyzer.model.spans import Span
from analyzer.model.structs import replace
from analyzer.model.values import SymbolicString, Tristate
from analyzer.platforms.aws import metadata
from analyzer.platforms.aws.build import Aws
from analyzer.platforms.aws.iam.requests import Principal
from analyzer.platforms.bridges.cluster_match import Hosting
from analyzer.platforms.bridges.provider import Managed, Metadata, NodeGroup, hub, labels_in, taints_in
from analyzer.platforms.cloud import arguments
from analyzer.platforms.cloud.assets import Asset
from analyzer.platforms.kubernetes.build import Built

Principals = Callable[[SymbolicString], list[Principal]]

_ADVICE = 'set `http_tokens = "required"` and `http_put_response_hop_limit = 1` on the nodes, or block 169.254.169.254'


def groups(aws: Aws, cluster: Managed, built: Built, principals: Principals) -> list[NodeGroup]:
    alone = Hosting({cluster: None}, frozenset())
    found = [
        replace(_managed(aws, asset), assumption=all_of(asset.assumption, why))
        for asset in aws.resource_index.of_type("aws_eks_node_group")
        for why in alone.is_named(asset.root, asset.resource.get("cluster_name"))[:1]
    ]
    found += _self_managed(aws, cluster)
    for policy in built.objects.of_kind("vpcresources.k8s.aws", "SecurityGroupPolicy"):
        policy.at("spec.securityGroups").blind_spot(
            Code.UNSUPPORTED, "is not followed, so what these groups open to pods is not known"
        )
    if cluster.resource:
        found += _automatic(aws, cluster.root, cluster.resource, built)
        found += _classes(aws, cluster.root, cluster.resource, built, principals)
    found += [
        replace(_fargate(aws, root, profile), assumption=all_of(profile.assumption, why))
        for root, profile in aws.iam.directory.resources("aws_eks_fargate_profile")
        for why in alone.is_named(root, profile.get("cluster_name"))[:1]
    ]
    if not found and cluster.resource:
        # Whatever nodes there are, they are most likely in the cluster's subnets and its own security group.
        span = cluster.resource.span
        node = _placed(aws, cluster.root, cluster.resource, "nodes")
        found.append(NodeGroup(node, f"the nodes of {cluster}", span, _closed(span), more_labels=True, declared=False))
    return found


def _managed(aws: Aws, asset: Asset) -> NodeGroup:
    resource = asset.resource
    name = tf.text(resource.attribute("node_group_name")) or SymbolicString()
    labels = {"eks.amazonaws.com/nodegroup": name, **labels_in(resource.get("labels"))}
    group = _machine(aws, asset)
    if resource.get("launch_template") and len(aws.resource_index.templates(asset)) == 1:
        group = replace(group, metadata=group.metadata._replace(to_pods=Tristate.MAYBE))
    elif not resource.get("launch_template") and (tf.literal(resource.get("ami_type")) or "").startswith("AL2023"):
        # Without a launch template, EKS gives these images a hop limit of 1.
        group = replace(group, metadata=group.metadata._replace(to_pods=Tristate.NO))
    more_labels = tf.is_open(resource.get("labels"))
    return replace(group, labels=labels, more_labels=more_labels, taints=taints_in(resource.get("taint")))


def _machine(aws: Aws, asset: Asset) -> NodeGroup:
    options = metadata.options(aws.resource_index, asset)
    lines = (
        arguments.line(each.arguments, "metadata_options.http_put_response_hop_limit")
        for _, each in aws.resource_index.templates(asset)
    )
    span = next(filter(None, lines), asset.resource.span)
    served = Metadata(metadata.route(options, extra_hop=True), metadata.route(options, extra_hop=False), span, _ADVICE)
    return NodeGroup(asset.node, str(asset.node), asset.resource.span, served, more_labels=True)


def _self_managed(aws: Aws, cluster: Managed) -> Iterator[NodeGroup]:
    """Machines that join by themselves have a tag with the cluster's name, or a role that it admits as a node's."""
    alone = Hosting({cluster: None}, frozenset())
    admitted = {
        role
        for root, entry in aws.iam.directory.resources("aws_eks_access_entry")
        if (tf.literal(entry.get("type")) or "").startswith("EC2_") and alone.is_named(root, entry.get("cluster_name"))
        for role, _ in aws.iam.directory.declared(root, entry.get("principal_arn"), "role")
    }
    tag = SymbolicString.of("kubernetes.io/cluster/", cluster.name)
    for asset in aws.resource_index.of_type("aws_instance", "aws_launch_template", "aws_launch_configuration"):
        users = [each.resource for each in aws.resource_index.users(asset.resource)]
        if asset.root.deployment in cluster.root.deployment.alternatives or any("eks" in each.type for each in users):
            continue
        trees = [
            tree
            for each in (asset.resource, *users)
            for tree in arguments.items(each.arguments, ["tags", "tag", "tag_specifications.tags"])
        ]
        keys = [key for tree in trees for key in (*(key for key, _ in tf.entries(tree)), tf.text(tf.get(tree, "key")))]
        if tag in keys or _has_role(aws, asset, admitted):
            yield _machine(aws, asset)


def _has_role(aws: Aws, asset: Asset, roles: set[Principal]) -> bool:
    paths = ["iam_instance_profile.arn", "iam_instance_profile.name", "iam_instance_profile"]
    profiles = arguments.items(asset.resource.arguments, paths) if roles else []
    return any(role in roles for each in profiles for role, _ in _in_profile(aws, asset.root, tf.text(each)))


def _in_profile(aws: Aws, root: Root, name: SymbolicString | None) -> Iterator[tuple[Principal, Assumption | None]]:
    for profile in aws.resource_index.lookup.find(root, name, "aws_iam_instance_profile"):
        for role, assumption in aws.iam.directory.declared(profile.root, profile.resource.get("role"), "role"):
            yield role, all_of(profile.assumption, assumption)


def _automatic(aws: Aws, root: Root, cluster: Resource, built: Built) -> Iterator[NodeGroup]:
    """Auto Mode fixes the hop limit at 1."""
    for value, span in arguments.placed_items(cluster.arguments, ["compute_config.node_role_arn"]):
        node = _placed(aws, root, cluster, "auto-mode")
        for role, assumption in aws.iam.directory.declared(root, value, "role"):
            _run_as(built, node, role, span, assumption)
        served = Metadata(Tristate.NO, Tristate.YES, span, _ADVICE)
        yield NodeGroup(node, f"the Auto Mode nodes of `{cluster.address}`", span, served, more_labels=True)


def _classes(aws: Aws, root: Root, cluster: Resource, built: Built, principals: Principals) -> Iterator[NodeGroup]:
    """Those of Karpenter and of Auto Mode. Unless a class says otherwise, the hop limit is 1."""
    objects = built.objects
    for declared in objects.of_kind("karpenter.k8s.aws", "EC2NodeClass") + objects.of_kind(
        "eks.amazonaws.com", "NodeClass"
    ):
        name, role, options = declared.resource.name, declared.at("spec.role"), declared.at("spec.metadataOptions")
        node = _placed(aws, root, cluster, f"{declared.resource.kind}/{name}")
        for each in principals(role.text() or SymbolicString()):
            if each.node.deployment not in root.deployment.alternatives:
                _run_as(built, node, each, role.span, None)
        profile = declared.at("spec.instanceProfile")
        for each, assumption in _in_profile(aws, root, profile.text()):
            _run_as(built, node, each, profile.span, assumption)
        limit, is_on = options["httpPutResponseHopLimit"], options["httpEndpoint"].string() != "disabled"
        travels = (limit.integer() or 1) > 1 or options["httpTokens"].string() == "optional"
        to_pods = Tristate.of(is_on) & (Tristate.MAYBE if limit.unknown else Tristate.of(travels))
        served = Metadata(
            to_pods, Tristate.of(is_on), limit.span, "set `httpPutResponseHopLimit: 1` and require tokens"
        )
        yield NodeGroup(
            node, f"the nodes of {declared.resource.kind} `{name}`", declared.span, served, more_labels=True
        )


def _fargate(aws: Aws, root: Root, profile: Resource) -> NodeGroup:
    """Fargate has neither a metadata service nor the Pod Identity agent."""
    selectors = tuple(
        (tf.text(tf.get(block, "namespace")) or SymbolicString(), labels_in(tf.get(block, "labels")))
        for block in arguments.items(profile.arguments, ["selector"])
    )
    node, title = _placed(aws, root, profile, "pods"), f"Fargate profile `{profile.address}`"
    return NodeGroup(node, title, profile.span, _closed(profile.span), selectors=selectors, agent=Tristate.NO)


def _closed(span: Span) -> Metadata:
    return Metadata(Tristate.NO, Tristate.NO, span, "")


def _placed(aws: Aws, root: Root, resource: Resource, part: str) -> Node:
    node = hub(f"terraform/{root.scope}/{resource.address}/{part}", "the nodes of", resource.address, root.deployment)
    aws.networks.place(node, root, resource)
    return node


def _run_as(built: Built, node: Node, role: Principal, span: Span, assumption: Assumption | None) -> None:
    why = f"runs as {role.node}"
    built.objects.graph.connect(
        Edge(
            source=node,
            requires=Access.CONTROL,
            target=role.node,
            grants=Access.CONTROL,
            via=Mechanism.IDENTITY,
            why=why,
            span=span,
            assumes=assumption,
        )
    )
