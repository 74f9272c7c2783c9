"""Makes objects out of parts of a release's values, which keep their lines, and of plain data."""

from __future__ import annotations

from typing import NamedTuple

from analyzer.formats.kubernetes.trees import entries, get, scalar, string
from analyzer.formats.kubernetes.unread_charts.release import UnreadRelease
from analyzer.model.facts.kubernetes import RELEASE_ANNOTATION
from analyzer.model.spans import Span
from analyzer.model.tree import Mapping, Scalar, Sequence, Tree, built
from analyzer.model.values import SymbolicString

RBAC = "rbac.authorization.k8s.io"

Fields = dict[str, object]  # of trees and plain data, at any depth


class StandIns(NamedTuple):
    """`objects` are deployed as a rendering would be. Unless they are `complete`, the caller reports a blind spot."""

    objects: tuple[Mapping, ...]
    complete: bool


def as_text(tree: Tree | None) -> Scalar | None:
    """A scalar as a template's `quote` would give it."""
    if not isinstance(tree, Scalar) or tree.value is None:
        return None
    return tree if isinstance(tree.value, str | SymbolicString) else scalar(string(tree), tree.span)


def texts(tree: Tree | None, *path: str) -> Fields:
    """A mapping of scalars, such as labels, with each as text."""
    return {key: text for key, value in entries(tree, *path).items() if (text := as_text(value))}


def picked(tree: Tree | None, *keys: str) -> Fields:
    return {key: found for key in keys if (found := get(tree, key))}


def image_of(given: Tree | None) -> Scalar | None:
    """An image that is given as one string, or by its registry, repository and tag."""
    if not isinstance(given, Mapping):
        return as_text(given)
    name = as_text(get(given, "repository") or get(given, "name"))
    if name is None or not string(name):
        return None
    registry, tag, digest = (_text(given, key) for key in ("registry", "tag", "digest"))
    parts: list[str | SymbolicString] = [registry, "/"] if registry.pieces else []
    parts.append(_text(name))
    for mark, ending in ((":", tag), ("@", digest)):
        parts += [mark, ending] if ending.pieces else []
    return Scalar(SymbolicString.of(*parts), name.span)


def _text(tree: Tree, *path: str) -> SymbolicString:
    found = get(tree, *path)
    if isinstance(found, Scalar) and isinstance(found.value, SymbolicString):
        return found.value
    return SymbolicString.of(string(found))


def variables(given: Tree | None) -> list[Mapping]:
    """A container's `env`, from a list like Kubernetes' own or from a mapping by name."""
    if isinstance(given, Sequence):
        return [_variable(string(item, "name"), item) for item in given.items if string(item, "name")]
    return [_variable(name, value) for name, value in entries(given).items()]


def _variable(name: str, given: Tree) -> Mapping:
    value = as_text(get(given, "value") if isinstance(given, Mapping) else given)
    source = get(given, "valueFrom") or picked(given, "secretKeyRef", "configMapKeyRef") or None
    return built({"name": name, "value": value, "valueFrom": None if value else source}, given.span)


def manifest(
    release: UnreadRelease, type: str, name: str, span: Span, fields: Fields, metadata: Fields | None = None
) -> Mapping:
    """An object of the release. `type` is its `apiVersion` and its kind, as in `apps/v1/Deployment`."""
    version, _, kind = type.rpartition("/")
    namespace = None if kind.startswith("Cluster") else release.namespace or None
    own = {"name": name, "namespace": namespace, **(metadata or {})}
    return built({"apiVersion": version, "kind": kind, "metadata": own, **fields}, span)


def workload_metadata(release: UnreadRelease, labels: Fields) -> Fields:
    """The metadata by which a workload answers to its release's name, and has the labels of what asks for that."""
    return {"labels": texts(release.labels) | labels, "annotations": {RELEASE_ANNOTATION: release.own_name}}
