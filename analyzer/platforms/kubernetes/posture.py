"""The posture of a pod, the credentials that it inherits, and the other pods of its template."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

from analyzer.catalog import patterns, words
from analyzer.catalog.host import Host
from analyzer.model.blockers import Aspect, Blocker
from analyzer.model.nodes import Node
from analyzer.model.posture import Tenancy, Topic, Weakness
from analyzer.model.tree import Mapping, Scalar
from analyzer.model.values import Tristate
from analyzer.platforms.kubernetes.fields import Field
from analyzer.platforms.kubernetes.objects import Objects
from analyzer.platforms.kubernetes.podspec import Container, Stage
from analyzer.platforms.kubernetes.rbac.authorizer import Authorizer, Subject
from analyzer.platforms.kubernetes.volumes import Use
from analyzer.platforms.kubernetes.workloads import Workload

_RBAC = "rbac.authorization.k8s.io"
_APPARMOR = "container.apparmor.security.beta.kubernetes.io/"
_UNKNOWN = "?"


def describe(objects: Objects, authorizer: Authorizer, uses: dict[Workload, list[Use]]) -> None:
    inventory = objects.inventory
    for workload, own in uses.items():
        inventory.posture.inspections[workload.node] = partial(_inspect, objects, authorizer, workload, own)
        inventory.posture.tenancies[workload.node] = partial(_tenancy, objects, workload)
    for row in objects.catalog.table("supply")["runner_sets"]:
        for workload in (each for each in uses if each.kind.kind == row["kind"]):
            places = (_value(workload.root, path) for path in row["places"])
            inventory.supply.runners[workload.node] = next((each for each in places if each not in ("", _UNKNOWN)), "")


def _value(field: Field, path: str) -> str:
    """In lower case; empty if it is not set. What is not known, or is no scalar, is no weakness and no error."""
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
    containers, span = [each for each in workload.pod.containers if each.stage is Stage.MAIN], workload.root.span
    if containers:
        yield Blocker(Aspect.LIMITS, "it has CPU and memory limits", span)
        yield Blocker(Aspect.LOGGING, "its node keeps the logs of its containers", span)
    if containers and all(use.writable is not Tristate.MAYBE for use in uses):
        yield Blocker(Aspect.RESET, "it mounts nothing writable that outlives it", span)
    for container in containers:
        yield from _limits(objects, workload, container)
        yield from _privileges(objects, workload, container)
    host = objects.catalog.view(Host)
    for use in uses:
        path = use.host_path
        if use.writable is Tristate.YES and not (path and (host.is_harmless(path) or host.is_engine_socket(path))):
            what = f"`{use.source.key[1]}`"
            yield Weakness(Topic.RESET, what, use.span, "use an `emptyDir` here, or mount it read-only")
    yield from _legacy_tokens(objects, workload)
    yield from _standing_grants(objects, authorizer, workload)


def _limits(objects: Objects, workload: Workload, container: Container) -> Iterator[Weakness]:
    """The pod may have limits as a whole, and a LimitRange gives its namespace's containers theirs."""
    ranges = (each for each in objects.of_kind("", "LimitRange") if each.resource.namespace == workload.namespace)
    defaults = [item for each in ranges for item in each.at("spec.limits").items()]
    for name, noun in (("cpu", "CPU"), ("memory", "memory")):
        own = (_value(each, f"resources.limits.{name}") for each in (container.field, *workload.pod.specs))
        if not any(own) and not any(_value(each, f"{key}.{name}") for each in defaults for key in ("default", "max")):
            yield Weakness(Topic.LIMITS, f"no {noun} limit", container.field.span, f"set `resources.limits.{name}`")


def _privileges(objects: Objects, workload: Workload, container: Container) -> Iterator[Weakness]:
    def setting(path: str) -> str:
        found = (_value(each, f"securityContext.{path}") for each in (container.field, *workload.pod.specs))
        return next(filter(None, found), "")

    def weakness(what: str, advice: str) -> Weakness:
        return Weakness(Topic.PRIVILEGES, what, container.field.span, advice)

    user = setting("runAsUser")
    if user == "0" or (not user and setting("runAsNonRoot") in ("", "false")):
        what = "root as its user" if user else "no `runAsNonRoot` to keep it from root"
        yield weakness(what, "set `runAsNonRoot: true` and a user other than root")
    if setting("readOnlyRootFilesystem") in ("", "false"):
        yield weakness("a writable root filesystem", "set `readOnlyRootFilesystem: true`")
    # A pod has no seccomp profile unless it asks for one. A runtime with a kernel of its own needs none.
    profile, own_kernel = setting("seccompProfile.type"), patterns(objects.catalog.table("posture")["own_kernels"])
    if profile == "unconfined" or (not profile and not own_kernel.match(workload.runtime)):
        yield weakness("seccomp off", "set `seccompProfile.type: RuntimeDefault`")
    annotation = workload.annotations.get(_APPARMOR + container.name)
    if "unconfined" in (setting("appArmorProfile.type"), annotation and annotation.string()):
        yield weakness("AppArmor off", "set `appArmorProfile.type: RuntimeDefault`")


def _legacy_tokens(objects: Objects, workload: Workload) -> Iterator[Weakness]:
    for name in (each for container in workload.pod.exposed for each in _secret_names(container)):
        secret = objects.find("", "Secret", workload.namespace, name.string())
        if secret and secret["type"].string() == "kubernetes.io/service-account-token":
            advice = "use a projected `serviceAccountToken`, which expires"
            yield Weakness(Topic.LONG_LIVED, f"the legacy token in `{name.string()}`", name.span, advice)


def _secret_names(container: Container) -> Iterator[Field]:
    variables = container.field["env"]
    yield from (each.at("valueFrom.secretKeyRef.name") for each in ([] if variables.is_mapping else variables.items()))
    yield from (each.at("secretRef.name") for each in container.field["envFrom"].items())
    for volume in (mount.volume for mount in container.mounts if mount.volume):
        yield volume.at("secret.secretName")
        yield from (each.at("secret.name") for each in volume.at("projected.sources").items())


def _standing_grants(objects: Objects, authorizer: Authorizer, workload: Workload) -> Iterator[Weakness]:
    """RBAC has no time limits, but a janitor deletes the objects that carry its annotation."""
    table = objects.catalog.table("posture")
    expiry = patterns(table["expiry_annotations"])
    for binding, _ in authorizer.bindings_of(Subject.account(workload.namespace, workload.account)):
        root = objects.find(_RBAC, binding.kind, binding.scope if binding.kind == "RoleBinding" else "", binding.name)
        if root is None:
            continue
        spaced = f" {' '.join(words(root.resource.name + ' ' + root.at('roleRef.name').string()))} "
        marks = [*root.at("metadata.annotations").entries(), *root.at("metadata.labels").entries()]
        if any(f" {each} " in spaced for each in table["temporary"]) and not any(map(expiry.match, marks)):
            advice = "delete this binding, and make it only for as long as it is needed"
            yield Weakness(Topic.STANDING_GRANT, f"{root.resource.kind} `{root.resource.name}`", root.span, advice)


def _tenancy(objects: Objects, workload: Workload) -> Tenancy | None:
    def is_private(storage: Node) -> bool:
        """A claim template, or a sub-path that has the pod's name in it."""
        return storage.parent is workload.node or "$(" in storage.id

    table, root = objects.catalog.table("posture"), workload.root
    how = f"they are all made from one {root.resource.kind}" if root.resource.kind in table["pool_kinds"] else None
    scalers = (each for each in objects.of_kind("autoscaling", "HorizontalPodAutoscaler") if _scales(each, workload))
    for holder in (root, *scalers):
        for count in (_value(holder, path) for path in table["replica_paths"]):
            if count.isdecimal() and count.lstrip("0") not in ("", "1"):
                how = f"it has up to {count} replicas"
    return Tenancy((workload.node,), how, root.span, is_private=is_private) if how else None


def _scales(scaler: Field, workload: Workload) -> bool:
    target = (_value(scaler, f"spec.scaleTargetRef.{key}") for key in ("kind", "name"))
    return (scaler.resource.namespace, *target) == (workload.namespace, workload.kind.kind.lower(), workload.name)
