"""What the files reveal of pods that are created at run time, and the Pod objects that stand for them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from msgspec import Struct, field

from analyzer.catalog import words
from analyzer.model.facts.kubernetes import Resource, Started
from analyzer.model.spans import Span
from analyzer.model.structs import replace, repr_without
from analyzer.model.tree import built
from analyzer.model.values import SymbolicString


class Sketch(Struct, frozen=True, kw_only=True):
    """Part of a pod. The first of `names` is the one to show, and each of `sources` reads after "going by".

    `spec` has the fields of its spec that are known, as plain data or trees, and `container` those of its first
    container. With `has_all_labels` it has no further label, so a policy that asks for one is about other pods.
    """

    names: tuple[str, ...]
    namespace: str
    span: Span
    sources: tuple[str, ...]
    labels: Mapping[str, SymbolicString] = field(default_factory=dict)
    has_all_labels: bool = False
    account: str = ""
    spec: Mapping[str, object] = field(default_factory=dict)
    container: Mapping[str, object] = field(default_factory=dict)
    is_template: bool = False
    markers: tuple[str, ...] = ()

    __repr__ = repr_without("spec", "container")


def merged(sketches: Iterable[Sketch]) -> list[Sketch]:
    """One sketch for each set of pods. Each is joined to the earlier ones that it fits best, if it fits any."""
    pods: list[Sketch] = []
    for sketch in sketches:
        fits = {index: _shared_words(pod, sketch) for index, pod in enumerate(pods) if _may_be_one(pod, sketch)}
        most = max(fits.values(), default=0)
        for index in (index for index, shared in fits.items() if shared == most):
            pods[index] = _joined(pods[index], sketch)
        if not fits:
            pods.append(sketch)
    return pods


def _shared_words(pod: Sketch, other: Sketch) -> int:
    return len(set(words(" ".join(pod.names))).intersection(words(" ".join(other.names))))


def _may_be_one(pod: Sketch, other: Sketch) -> bool:
    if pod.namespace != other.namespace or (pod.is_template and other.is_template):
        return False
    if pod.account and other.account and pod.account != other.account:
        return False
    if pod.has_all_labels:
        return other.labels.items() <= pod.labels.items()
    return all(pod.labels.get(key, value) == value for key, value in other.labels.items())


def _joined(pod: Sketch, other: Sketch) -> Sketch:
    """Both sketches as one. A pod is named after a policy or an account before it is named after its launcher."""
    first, second = (other, pod) if "/" in pod.names[0] and "/" not in other.names[0] else (pod, other)
    return replace(
        pod,
        names=tuple(dict.fromkeys((*first.names, *second.names))),
        span=first.span,
        sources=tuple(dict.fromkeys((*first.sources, *second.sources))),
        labels={**other.labels, **pod.labels},
        has_all_labels=pod.has_all_labels or other.has_all_labels,
        account=pod.account or other.account,
        spec={**other.spec, **pod.spec},
        container={**other.container, **pod.container},
    )


def as_pod(sketch: Sketch, name: str) -> Resource:
    """The object that stands for the pods. What the sketch leaves out has the platform's default."""
    listed = sketch.spec.get("containers")
    first, *further = listed if isinstance(listed, list) else [{}]
    containers = [{"name": "sandbox", **sketch.container, **(first if isinstance(first, dict) else {})}, *further]
    spec = {**sketch.spec, "containers": containers, "serviceAccountName": sketch.account or None}
    metadata = {"name": name, "namespace": sketch.namespace, "labels": dict(sketch.labels)}
    # No edit can be made to lines that only tell of the pod.
    tree = built({"metadata": metadata, "spec": spec}, sketch.span._replace(approximate=True))
    others = tuple(other for other in sketch.names if other != name)
    started = Started(reason=_reason(sketch), other_names=others)
    return Resource("", "Pod", name, sketch.namespace, tree, sketch.span, markers=sketch.markers, started=started)


def _reason(sketch: Sketch) -> str:
    assumed = {"no further labels": not sketch.has_all_labels, "the default account": not sketch.account}
    defaults = " and ".join(default for default, is_assumed in assumed.items() if is_assumed)
    reason = f"is created at run time, going by {' and '.join(sketch.sources[:3])}"
    return f"{reason} (assuming {defaults})" if defaults else reason
