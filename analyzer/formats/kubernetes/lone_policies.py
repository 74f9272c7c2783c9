"""Policies that nothing is seen to deploy with the workloads which they would seal."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from analyzer.formats.kubernetes import (
    shelves,
    unlisted,
)
from analyzer.formats.kubernetes.builder import DeploymentBuilder, files_of
from analyzer.formats.kubernetes.gitops.walk import deployers
from analyzer.formats.kubernetes.objects import identity
from analyzer.formats.kubernetes.reader import Reader
from analyzer.model.diagnostics import Code
from analyzer.model.structs import replace
from analyzer.model.tree import Mapping


def _namespaces_run_in(deployments: Iterable[DeploymentBuilder], reader: Reader) -> set[str]:
    return {
        key.namespace or deployment.namespace or reader.namespace
        for deployment in deployments
        for key in map(identity, deployment.objects)
        if key.kind in reader.kinds.running
    }


def with_lone_policies_shelved(
    rest: Iterable[DeploymentBuilder], listed: list[DeploymentBuilder], reader: Reader
) -> Iterator[DeploymentBuilder]:
    """The deployments, with policies shelved that come with no workload and would restrict the `listed` ones.

    Where a kustomization or GitOps lists what is applied, such policies may never be.
    """
    running = [deployment for deployment in listed if unlisted.runs(deployment.objects, reader)]
    managed, workload_files = _namespaces_run_in(running, reader), files_of(running)
    for deployment in rest:
        policies = _lone_policies(deployment, managed, workload_files, reader)
        if policies and not any(deployers(deployment)):
            yield from _shelve_policies(deployment, policies, reader)
        else:
            yield deployment


def _lone_policies(
    deployment: DeploymentBuilder, managed: set[str], workload_files: set[str], reader: Reader
) -> tuple[Mapping, ...]:
    if not managed or deployment.shelf or unlisted.runs(deployment.objects, reader):
        return ()
    policies = _policies_for(managed, deployment, reader)
    return tuple(tree for tree in policies if not shelves.is_named_apart(tree.span.file, workload_files, reader))


def _shelve_policies(
    deployment: DeploymentBuilder, policies: tuple[Mapping, ...], reader: Reader
) -> Iterator[DeploymentBuilder]:
    message = "no kustomization or GitOps object deploys these policies with the workloads that they restrict"
    advice = "if you apply them, list them under `deployments` in sandpath.yaml"
    reader.diagnostics.note(Code.NOT_DEPLOYED, f"{message}; {advice}", policies[0].span)
    others = tuple(tree for tree in deployment.objects if tree not in policies)
    if others and not deployment.family:  # the grants and secrets beside them count either way
        yield replace(deployment, objects=others)
        yield replace(deployment, name=f"{deployment.name} (policies)", objects=policies, shelf=deployment.name)
    else:
        yield replace(deployment, shelf=deployment.name)


def _policies_for(namespaces: set[str], deployment: DeploymentBuilder, reader: Reader) -> Iterable[Mapping]:
    for tree in deployment.objects:
        group, kind, namespace, _ = identity(tree)
        is_there = (namespace or deployment.namespace or reader.namespace) in namespaces
        if kind in reader.kinds.restricting and (is_there or reader.kinds.is_cluster_scoped(group, kind)):
            yield tree


def without_stray_policies(
    rest: Iterable[DeploymentBuilder], deployed: list[DeploymentBuilder], reader: Reader
) -> Iterator[DeploymentBuilder]:
    """The deployments, less their policies for namespaces that GitOps fills without them.

    One that runs workloads, or starts GitOps off, keeps its policies.
    """
    managed = _namespaces_run_in(deployed, reader)
    for deployment in rest:
        if not managed or unlisted.runs(deployment.objects, reader) or any(deployers(deployment)):
            yield deployment
            continue
        stray = [tree for tree in deployment.objects if _is_stray(tree, managed, reader)]
        reason = "Argo CD or Flux deploys this namespace's workloads without this file"
        dropped = set(stray).difference(unlisted.without_policies(stray, reason, reader))
        yield replace(deployment, objects=tuple(tree for tree in deployment.objects if tree not in dropped))


def _is_stray(tree: Mapping, managed: set[str], reader: Reader) -> bool:
    group, kind, namespace, _ = identity(tree)
    if reader.workspace.is_named(tree.span.file) or reader.kinds.is_cluster_scoped(group, kind):
        return False
    return (namespace or reader.namespace) in managed
