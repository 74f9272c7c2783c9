"""The posture of a pod, the credentials that it inherits, and the other pods of its template."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain

from analyzer.catalog import words
from analyzer.catalog.host import Host
from analyzer.catalog.posture import PostureTable
from analyzer.catalog.supply import SupplyTable
from analyzer.model.blockers import Aspect, Blocker
from analyzer.model.nodes import Node
from analyzer.model.posture import Tenancy, Topic, Weakness
from analyzer.model.tree import Mapping, Scalar
from analyzer.model.values import Tristate
from analyzer.platforms.kubernetes.fields import Field
from analyzer.platforms.kubernetes.objects import Objects
from analyzer.platforms.kubernetes.podspec import Container
from analyzer.platforms.kubernetes.rbac.authorizer import Authorizer, Subject
from analyzer.platforms.kubernetes.rbac.roles import GROUP
from analyzer.platforms.kubernetes.volumes import Use
from analyzer.platforms.kubernetes.workloads import Workload

_APPARMOR = "container.apparmor.security.beta.kubernetes.io/"
_UNKNOWN = "?"


def describe(objects: Objects, authorizer: Authorizer, uses: dict[Workload, list[Use]]) -> None:
    """Tells the linker how to inspect each workload, should it be a sandbox, and which workloads are CI runners."""
    inventory = objects.inventory
    for workload, own in uses.items():
        if workload.root.resource.is_opaque:  # what its values leave out, its chart may well set
            continue
        inventory.posture.inspections[workload.node] = partial(_inspect, objects, authorizer, workload, own)
        inventory.posture.tenancies[workload.node] = partial(_tenancy, objects, workload)
    for row in objects.catalog.read(SupplyTable).runner_sets:
        for workload in uses:
            if workload.kind.kind == row.kind:
                places = (_value(workload.root, path) for path in row.places)
                known = (place for place in places if place not in ("", _UNKNOWN))
                inventory.supply.runners[workload.node] = next(known, "")


def _value(field: Field, path: str) -> str:
    """The scalar at a path, in lower case, or empty if it is not set.

    What is not known, or is no scalar, is no weakness and no error.
    """
    tree = field.tree
    for key in path.split("."):
        if not isinstance(tree, Mapping):
            return _UNKNOWN if isinstance(tree, Scalar) and tree.value is not None else ""
        tree = tree.entries.get(key)
    if isinstance(tree, Scalar):
        spelt = "" if tree.value is None else str(tree.value).lower()
        return _UNKNOWN if "${" in spelt else spelt
    return _UNKNOWN if tree else ""


def _inspect(
    objects: Objects, authorizer: Authorizer, workload: Workload, uses: Sequence[Use]
) -> Iterator[Weakness | Blocker]:
    """A pod's weaknesses, and what can be said in its favour for each aspect in which it has none."""
    # A launcher may add limits and a security context to the pods that it creates.
    containers, span = [] if workload.root.resource.started else workload.pod.main, workload.root.span
    if containers:
        yield Blocker(Aspect.LIMITS, "it has CPU and memory limits", span)
        yield Blocker(Aspect.LOGGING, "its node keeps the logs of its containers", span)
    if containers and all(use.writable is not Tristate.MAYBE for use in uses):
        yield Blocker(Aspect.RESET, "it mounts nothing writable that outlives it", span)
    for container in containers:
        yield from _limits(objects, workload, container)
        yield from _privileges(objects, workload, container)
    yield from _lasting_state(uses, objects.catalog.view(Host))
    yield from _legacy_tokens(objects, workload)
    yield from _standing_grants(objects, authorizer, workload)


def _lasting_state(uses: Sequence[Use], host: Host) -> Iterator[Weakness]:
    for use in uses:
        if use.writable is Tristate.YES and use.can_hold_data(host):
            advice = "use an `emptyDir` here, or mount it read-only"
            yield Weakness(Topic.RESET, f"`{use.source.key[1]}`", use.span, advice)


def _limits(objects: Objects, workload: Workload, container: Container) -> Iterator[Weakness]:
    """The pod may have limits as a whole, and a LimitRange gives its namespace's containers theirs."""
    defaults = _namespace_limits(objects, workload.namespace)
    for name, noun in (("cpu", "CPU"), ("memory", "memory")):
        own = (_value(holder, f"resources.limits.{name}") for holder in (container.field, *workload.pod.specs))
        inherited = (_value(limit, f"{key}.{name}") for limit in defaults for key in ("default", "max"))
        if not any(own) and not any(inherited):
            yield Weakness(Topic.LIMITS, f"no {noun} limit", container.field.span, f"set `resources.limits.{name}`")


def _namespace_limits(objects: Objects, namespace: str) -> list[Field]:
    ranges = [root for root in objects.of_kind("", "LimitRange") if root.resource.namespace == namespace]
    return [limit for root in ranges for limit in root.at("spec.limits").items()]


def _privileges(objects: Objects, workload: Workload, container: Container) -> Iterator[Weakness]:
    def security(path: str) -> str:
        """A field of the container's `securityContext`, or else of the pod's."""
        values = (_value(holder, f"securityContext.{path}") for holder in (container.field, *workload.pod.specs))
        return next(filter(None, values), "")

    def weakness(what: str, advice: str) -> Weakness:
        return Weakness(Topic.PRIVILEGES, what, container.field.span, advice)

    user, non_root = security("runAsUser"), "set `runAsNonRoot: true` and a user other than root"
    if user == "0":
        yield weakness("root as its user", non_root)
    elif not user and security("runAsNonRoot") in ("", "false"):
        yield weakness("no `runAsNonRoot` to keep it from root", non_root)
    if security("readOnlyRootFilesystem") in ("", "false"):
        yield weakness("a writable root filesystem", "set `readOnlyRootFilesystem: true`")
    # A pod has no seccomp profile unless it asks for one. A runtime with a kernel of its own needs none.
    profile, own_kernels = security("seccompProfile.type"), objects.catalog.read(PostureTable).own_kernels
    if profile == "unconfined" or (not profile and not own_kernels.match(workload.runtime)):
        yield weakness("seccomp off", "set `seccompProfile.type: RuntimeDefault`")
    annotation = workload.annotations.get(_APPARMOR + container.name)
    if "unconfined" in (security("appArmorProfile.type"), annotation and annotation.string()):
        yield weakness("AppArmor off", "set `appArmorProfile.type: RuntimeDefault`")


def _legacy_tokens(objects: Objects, workload: Workload) -> Iterator[Weakness]:
    for name in chain.from_iterable(map(_secret_names, workload.pod.exposed)):
        secret = objects.find("", "Secret", workload.namespace, name.string())
        if secret and secret["type"].string() == "kubernetes.io/service-account-token":
            advice = "use a projected `serviceAccountToken`, which expires"
            yield Weakness(Topic.LONG_LIVED, f"the legacy token in `{name.string()}`", name.span, advice)


def _secret_names(container: Container) -> Iterator[Field]:
    variables = container.field["env"]
    if not variables.is_mapping:
        yield from (variable.at("valueFrom.secretKeyRef.name") for variable in variables.items())
    yield from (source.at("secretRef.name") for source in container.field["envFrom"].items())
    for volume in container.volumes:
        yield volume.at("secret.secretName")
        yield from (source.at("secret.name") for source in volume.at("projected.sources").items())


def _standing_grants(objects: Objects, authorizer: Authorizer, workload: Workload) -> Iterator[Weakness]:
    """RBAC has no time limits, but a janitor deletes the objects that carry its annotation."""
    table = objects.catalog.read(PostureTable)
    for binding, _ in authorizer.bindings_of(Subject.account(workload.namespace, workload.account)):
        root = objects.find(GROUP, binding.kind, binding.scope if binding.kind == "RoleBinding" else "", binding.name)
        if root is None:
            continue
        spaced = f" {' '.join(words(root.resource.name + ' ' + root.at('roleRef.name').string()))} "
        marks = [*root.at("metadata.annotations").entries(), *root.at("metadata.labels").entries()]
        if any(f" {phrase} " in spaced for phrase in table.temporary) and not any(
            map(table.expiry_annotations.match, marks)
        ):
            advice = "delete this binding, and make it only for as long as it is needed"
            yield Weakness(Topic.STANDING_GRANT, f"{root.resource.kind} `{root.resource.name}`", root.span, advice)


def _tenancy(objects: Objects, workload: Workload) -> Tenancy | None:
    def is_private(storage: Node) -> bool:
        """Whether each pod has its own: it is from a claim template, or a sub-path with the pod's name in it."""
        return storage.parent is workload.node or "$(" in storage.id

    table, root = objects.catalog.read(PostureTable), workload.root
    how = f"they are all made from one {root.resource.kind}" if root.resource.kind in table.pool_kinds else None
    scalers = (
        scaler for scaler in objects.of_kind("autoscaling", "HorizontalPodAutoscaler") if _scales(scaler, workload)
    )
    for holder in (root, *scalers):
        for path in table.replica_paths:
            count = _value(holder, path)
            if count.isdecimal() and count.lstrip("0") not in ("", "1"):
                how = f"it has up to {count} replicas"
    return Tenancy((workload.node,), how, root.span, is_private=is_private) if how else None


def _scales(scaler: Field, workload: Workload) -> bool:
    target = (_value(scaler, f"spec.scaleTargetRef.{key}") for key in ("kind", "name"))
    return (scaler.resource.namespace, *target) == (workload.namespace, workload.kind.kind.lower(), workload.name)
