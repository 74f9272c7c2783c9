"""The workloads of a cluster: their nodes and names, and the defaults that their controllers apply."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec import Struct

from analyzer.catalog import image_name, words
from analyzer.catalog.kubernetes import WorkloadKind
from analyzer.catalog.sandboxes import Signals
from analyzer.catalog.services import Services
from analyzer.model.diagnostics import Code
from analyzer.model.inventory import Indicator, WorkloadSpec
from analyzer.model.nodes import Kind, Node
from analyzer.model.ports import NO_PORTS
from analyzer.model.spans import Span
from analyzer.model.structs import replace
from analyzer.model.values import Symbol, SymbolicString, Tristate
from analyzer.platforms.kubernetes.fields import Field
from analyzer.platforms.kubernetes.kinds import find_templates, workload_kinds
from analyzer.platforms.kubernetes.objects import Key, Objects, object_names
from analyzer.platforms.kubernetes.pod import ContainerPort, Endpoint
from analyzer.platforms.kubernetes.podspec import Container, PodSpec, Stage, around, read_pod

_BUILT_IN_GROUPS = ("", "apps", "batch", "extensions")


class Workload(Struct, frozen=True, eq=False):
    """The pods of one template. `root` is the whole object, and `labels` and `annotations` are the pods'."""

    node: Node
    kind: WorkloadKind
    root: Field
    pod: PodSpec
    labels: dict[str, SymbolicString]
    annotations: dict[str, Field]
    account: SymbolicString
    account_span: Span
    runtime: str

    @property
    def name(self) -> str:
        return self.root.resource.name

    @property
    def namespace(self) -> str:
        return self.root.resource.namespace


def read_workloads(objects: Objects) -> list[Workload]:
    kinds = objects.catalog.view(workload_kinds)
    referring = {(row["group"], row["kind"]) for row in objects.table["references"]}
    found: list[Workload] = []
    for resource in objects.cluster.resources:
        root, key = objects.root(resource), (resource.group, resource.kind)
        kind = kinds.get(key)
        if not kind and resource.group in _BUILT_IN_GROUPS:
            # Some controllers were once in `extensions`, and a slip in `apiVersion` must not hide a workload.
            kind = next(filter(None, (kinds.get((group, resource.kind)) for group in _BUILT_IN_GROUPS)), None)
        if kind:
            template = None if kind.template is None else root.at(kind.template)
            if key not in referring or (template and template.present):
                found.append(_workload(objects, kind, root, template))
        elif key not in referring and not objects.listed("not_workloads", resource.group):
            found += _unlisted(objects, root)
    claims = _add_referring_names(objects, found)
    return [_claimed(workload, claims.get(workload.node, [])) for workload in found]


def _unlisted(objects: Objects, root: Field) -> list[Workload]:
    group, kind = root.resource.group, root.resource.kind
    found = [_workload(objects, WorkloadKind(group, kind), root, template) for template in find_templates(root)]
    for index, workload in enumerate(found[1:], start=2):
        workload.node.id += f"#{index}"
    if not found and "sandbox" in words(kind):
        root.blind_spot(
            Code.UNREAD_DEPLOYMENT,
            "is of a kind that is not in the catalog of workloads, so its pods were not analysed",
        )
    return found


def _workload(objects: Objects, kind: WorkloadKind, root: Field, template: Field | None) -> Workload:
    resource = root.resource
    inline = [field for path in kind.inline if (field := root.at(path)).present]
    spec = template["spec"] if template else None if inline else root.at(kind.inline[0])
    pod = read_pod(spec, inline, own_volumes=bool(kind.host_paths))
    if not kind.sandbox and len(pod.containers) > 1 and (sandboxes := _sandbox_containers(objects, pod)):
        pod = around(pod, sandboxes)
    labels = template["metadata"]["labels"].text_map() if template else {}
    if not template:
        labels |= pod["labels"].text_map()
    written = {key: str(value) for key, value in labels.items()}
    node = objects.node(Kind.WORKLOAD, resource.kind, (resource.namespace, resource.name), resource.kind, root, written)
    node.names += _owner_names(objects, root)
    for key, value in kind.labels.items():
        added = Symbol(f"{node.id}#{key}", key) if value is None else value.replace("{name}", resource.name)
        labels.setdefault(key, SymbolicString.of(added))
    if not pod.containers and not kind.inline and spec and not spec["containers"].present:
        root.blind_spot(Code.MISSING_REFERENCE, "has no containers here, so what its pods run and hold is not known")
    account = next((pod[key] for key in ("serviceAccountName", "serviceAccount") if pod[key].string()), None)
    name = (account and account.text()) or SymbolicString.of(kind.account.replace("{name}", resource.name))
    annotations = template["metadata"]["annotations"].entries() if template else {}
    return Workload(node, kind, root, pod, labels, annotations, name, (account or root).span, _runtime(objects, pod))


def _sandbox_containers(objects: Objects, pod: PodSpec) -> list[Container]:
    """Those with the image of a code runner that is made to be deployed beside its application."""
    images = objects.catalog.view(Signals).beside_images
    main = (each for each in pod.containers if each.stage is Stage.MAIN)
    return [each for each in main if images.match(image_name(each.field["image"].string()))]


def _runtime(objects: Objects, pod: PodSpec) -> str:
    """The handler decides what runs the pod; a class may have any name."""
    name = pod["runtimeClassName"].string()
    declared = objects.find("node.k8s.io", "RuntimeClass", "", name)
    return declared["handler"].string(name) if declared else name


def _owner_names(objects: Objects, root: Field) -> tuple[str, ...]:
    """A Pod also answers to the name of its controller, and to the name of that one's."""
    names: list[str] = []
    namespace = root.resource.namespace
    owned = root if root.resource.kind == "Pod" else None
    for _ in ("controller", "its controller"):
        owners = owned["metadata"]["ownerReferences"].items() if owned else []
        owner = next((each for each in owners if each["controller"].truth(len(owners) == 1) is Tristate.YES), None)
        if not owner or not (name := owner["name"].string()):
            break
        kind, group = owner["kind"].string(), owner["apiVersion"].string().rpartition("/")[0]
        names += object_names(kind, namespace, name)
        owned = objects.find(group, kind, namespace, name)
    return tuple(
        name for name in dict.fromkeys(names) if name not in object_names("Pod", namespace, root.resource.name)
    )


def _add_referring_names(objects: Objects, workloads: list[Workload]) -> dict[Node, list[Field]]:
    """Warm pools and claims are further names for the workload of their template. Returns the claims on each."""
    claims: dict[Node, list[Field]] = {}
    nodes: dict[tuple[str, Key], Node] = {(w.kind.kind, (w.namespace, w.name)): w.node for w in workloads}
    for row in objects.table["references"]:
        for root in objects.of_kind(row["group"], row["kind"]):
            namespace, name = root.resource.namespace, root.resource.name
            for reference in (root.at(path) for path in row["names"]):
                if not reference.present or (row["kind"], (namespace, name)) in nodes:
                    continue
                if node := nodes.get((row["to"], (namespace, reference.string()))):
                    nodes[row["kind"], (namespace, name)] = node
                    node.names = tuple(dict.fromkeys(node.names + object_names(row["kind"], namespace, name)))
                    if row.get("claim"):
                        claims.setdefault(node, []).append(root["spec"])
                else:
                    reference.blind_spot(
                        Code.UNREAD_DEPLOYMENT,
                        f"names a {row['to']} that is not in these files, so its pods were not analysed",
                    )
    return claims


def _claimed(workload: Workload, claims: list[Field]) -> Workload:
    """Claims add variables and labels to a template's pods. A label on which they differ is not known."""
    if not claims:
        return workload
    added = [claim.at("additionalPodMetadata.labels").text_map() for claim in claims]
    labels: dict[str, SymbolicString] = {}
    for key, value in (item for each in added for item in each.items()):
        if key not in labels:
            is_agreed = all(each.get(key) == value for each in added)
            labels[key] = value if is_agreed else SymbolicString.of(Symbol(f"{workload.node.id}#{key}", key))
    given = (Container(claim.resource.name, Stage.CLAIM, claim, ()) for claim in claims if claim["env"].present)
    pod = PodSpec(workload.pod.specs, (*workload.pod.containers, *given))
    return replace(workload, pod=pod, labels=labels | workload.labels)


def endpoint(objects: Objects, workload: Workload, host: Node) -> Endpoint:
    shares = workload.pod["hostNetwork"]
    on_host = None if shares.truth() is Tristate.NO else shares.span
    ports = tuple(_ports(workload))
    store = objects.catalog.view(Services).store(program(objects, workload, ()), {})
    usual = (store[0].ports if store and store[1] else None) or NO_PORTS  # a name alone is too weak a sign
    return Endpoint(
        workload.node, workload.root.resource, workload.labels, str(workload.account), ports, (host,), on_host, usual
    )


def _ports(workload: Workload) -> Iterator[ContainerPort]:
    for container in workload.pod.containers:
        for port in [] if container.stage is Stage.INIT else container.field["ports"].items():
            if (number := port["containerPort"].integer()) is not None:
                protocol = port["protocol"].string("TCP").lower()
                yield ContainerPort(port["name"].string(), protocol, number, port["hostPort"].integer(), port.span)


def program(objects: Objects, workload: Workload, hostnames: tuple[str, ...]) -> WorkloadSpec:
    """Only the main containers say what a pod is: its helpers often come from a sandbox's own project."""
    main = [container for container in workload.pod.containers if container.stage is Stage.MAIN]
    images = tuple(image for container in main if (image := container.field["image"].text()) is not None)
    command = tuple(
        word for container in main[:1] for key in ("command", "args") for word in container.field[key].texts()
    )
    paths = tuple(mount.field["mountPath"].string() for container in main for mount in container.mounts)
    if workload.kind.sandbox:
        signs = [Indicator(f"is {workload.kind.sandbox}", strong=True)]
    else:
        signs = [
            Indicator(row["reason"], strong=True)
            for row in objects.table["sandbox_labels"]
            if row["label"] in workload.labels
        ]
    return WorkloadSpec(
        workload.node, images, command, hostnames, tuple(filter(None, paths)), workload.runtime, tuple(signs)
    )
