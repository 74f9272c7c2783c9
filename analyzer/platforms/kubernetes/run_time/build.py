"""Gives the Pod objects that stand for a cluster's run-time sandboxes, to be read like any others."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import count, product

from analyzer.catalog.run_time import RunTimeSigns
from analyzer.model.diagnostics import Code
from analyzer.model.facts.kubernetes import Cluster, Resource
from analyzer.model.facts.run_time import DescribedPod
from analyzer.model.values import SymbolicString
from analyzer.platforms.kubernetes.objects import Objects
from analyzer.platforms.kubernetes.rbac.authorizer import Authorizer
from analyzer.platforms.kubernetes.run_time.launchers import Launcher, by_settings, find_launchers
from analyzer.platforms.kubernetes.run_time.sketches import Sketch, as_pod, merged
from analyzer.platforms.kubernetes.run_time.templates import by_templates
from analyzer.platforms.kubernetes.run_time.unused import Unused
from analyzer.platforms.kubernetes.workloads import Workload


def described_in(cluster: Cluster, clusters: Sequence[Cluster], pods: Sequence[DescribedPod]) -> list[DescribedPod]:
    """The descriptions that apply to a cluster. One whose namespace no cluster has applies to them all."""

    def has(candidate: Cluster, namespace: str) -> bool:
        return any(resource.namespace == namespace for resource in candidate.resources)

    return [pod for pod in pods if has(cluster, pod.namespace) or not any(has(c, pod.namespace) for c in clusters)]


def pods(
    objects: Objects, authorizer: Authorizer, workloads: list[Workload], described: Sequence[DescribedPod]
) -> Iterator[Resource]:
    """The described pods, and those that the files reveal."""
    taken = {(workload.namespace, workload.name) for workload in workloads if workload.kind.kind == "Pod"}
    for sketch in (*map(_described, described), *_revealed(objects, authorizer, workloads, described)):
        first = sketch.names[0]
        names = (f"{first}-{number}" if number > 1 else first for number in count(1))
        name = next(name for name in names if (sketch.namespace, name) not in taken)
        taken.add((sketch.namespace, name))
        yield as_pod(sketch, name)


def _revealed(
    objects: Objects, authorizer: Authorizer, workloads: list[Workload], described: Sequence[DescribedPod]
) -> list[Sketch]:
    launchers = list(find_launchers(objects, authorizer, workloads))
    # Where the files show sandboxes, a setting, a policy or an account is taken to be about those.
    shown = {pod.namespace for pod in described} | {each.namespace for each in workloads if each.kind.sandbox}
    named = shown | _with_named_sandbox(objects, workloads, launchers)
    unused = Unused(objects, workloads, launchers)
    launched = list(by_settings(objects, launchers, workloads))
    sketches = merged(
        [
            *by_templates(objects, launchers),
            *(sketch for sketch in launched if sketch.namespace not in shown or "securityContext" in sketch.container),
            *(sketch for sketch in unused.accounts(authorizer) if sketch.namespace not in named),
            *unused.policies(explained=named),
        ]
    )
    _report_assumed_labels(objects, launched, sketches)
    return sketches


def _report_assumed_labels(objects: Objects, launched: list[Sketch], sketches: list[Sketch]) -> None:
    """A policy may seem to seal a launcher's pods by labels that only the policy itself tells of."""
    for own, whole in product(launched, sketches):
        assumed = sorted(whole.labels.keys() - own.labels.keys())
        if assumed and own.names[0] in whole.names and not whole.is_template:
            objects.diagnostics.blind_spot(
                Code.RUN_TIME_SANDBOX,
                f"the pods `{own.names[0]}` are assumed to have the label `{assumed[0]}` that a policy selects, though "
                "no setting gives it to them; describe them under `run_time_sandboxes` in sandpath.yaml",
                own.span,
            )


def _with_named_sandbox(objects: Objects, workloads: list[Workload], launchers: list[Launcher]) -> set[str]:
    """The namespaces in which a workload is itself named or labelled as a sandbox."""
    signs, launching = objects.catalog.view(RunTimeSigns), {launcher.workload for launcher in launchers}
    return {
        workload.namespace
        for workload in workloads
        if workload not in launching and not workload.root.resource.is_opaque
        if workload.node.labels.get("sandpath-zone") == "sandbox"
        or (signs.says_sandbox(workload.name) and not signs.is_of_something_else(workload.name))
    }


def _described(pod: DescribedPod) -> Sketch:
    return Sketch(
        names=(pod.name,),
        namespace=pod.namespace,
        span=pod.span,
        sources=("its description",),
        labels={key: SymbolicString.of(value) for key, value in pod.labels.items()},
        has_all_labels=True,
        account=pod.account,
        spec={"runtimeClassName": pod.runtime or None},
    )
