"""Flux Kustomizations and HelmReleases."""

from __future__ import annotations

import re
from collections.abc import Iterator

from analyzer.files.workspace import join
from analyzer.formats.kubernetes.builder import DeploymentBuilder
from analyzer.formats.kubernetes.gitops.context import GitOpsContext, data_of
from analyzer.formats.kubernetes.helm import values
from analyzer.formats.kubernetes.helm.values import Release, Values
from analyzer.formats.kubernetes.objects import identity
from analyzer.formats.kubernetes.trees import (
    entries,
    get,
    is_true,
    items,
    mapping,
    rewritten_mapping,
    scalar,
    string,
    strings,
    typed,
)
from analyzer.model.diagnostics import Code
from analyzer.model.structs import replace
from analyzer.model.tree import Mapping, Scalar, Sequence, Tree
from analyzer.model.unread import ANY_NAMESPACE, Unread, flattened

_OVERLAY = ("patches", "images", "components", "namePrefix", "nameSuffix", "patchesStrategicMerge")
_SUBSTITUTE = "kustomize.toolkit.fluxcd.io/substitute"
_VARIABLE = re.compile(r"(?<!\$)\$\{([A-Za-z_]\w*)(?::?[=-]([^{}]*))?\}")
_LONGEST_VARIABLE = 64 * 1024
_BOOTSTRAP_SOURCE = "flux-system"


def kustomization(tree: Mapping, holder: DeploymentBuilder, context: GitOpsContext) -> Iterator[DeploymentBuilder]:
    spec = get(tree, "spec") or tree
    at = (get(spec, "path") or tree).span
    folder = _locate(string(spec, "path"), get(spec, "sourceRef") or spec, tree, holder, context)
    if folder is None:
        context.not_here(tree, at, _unread(tree, holder, context))
        return
    overlay = _overlay(spec) | ({"namespace": target} if (target := get(spec, "targetNamespace")) else {})
    if context.sources.has_kustomization(folder):
        deployment = context.sources.kustomization(folder, at, overlay)
    else:
        deployment = context.sources.manifests(folder, at, overlay=overlay)
    if get(spec, "postBuild"):
        deployment = _substituted(deployment, tree, holder, context)
    yield context.deployed(deployment, tree, holder, _cluster(spec))


def helm_release(tree: Mapping, holder: DeploymentBuilder, context: GitOpsContext) -> Iterator[DeploymentBuilder]:
    folder = _chart(tree, holder, context)
    if folder is None:
        return
    spec, key = get(tree, "spec") or tree, identity(tree)
    settings, files = _release_values(folder, tree, holder, context)
    target = string(spec, "targetNamespace")
    release = Release(
        chart=folder,
        span=tree.span,
        name=string(spec, "releaseName") or "-".join(filter(None, (target, key.name)))[:53].rstrip("-"),
        namespace=target or key.namespace or holder.namespace,
        values=settings,
        alone=bool(files),
    )
    deployment = context.sources.release(release)
    post_renderers = [get(renderer, "kustomize") for renderer in items(spec, "postRenderers")]
    for step in (*post_renderers, spec):
        if deployment.objects and (overlay := _overlay(step)):
            deployment = context.sources.patched(deployment, tree.span, overlay)
    yield context.deployed(deployment, tree, holder, _cluster(spec), files)


def _release_values(
    folder: str, tree: Mapping, holder: DeploymentBuilder, context: GitOpsContext
) -> tuple[Values, list[str]]:
    """The values of a HelmRelease, and the files among their sources."""
    spec, chart = get(tree, "spec") or tree, get(tree, "spec", "chart", "spec")
    source = get(chart, "sourceRef") or spec
    is_published = string(source, "kind") == "HelmRepository"
    files, layers = [], []
    for given in items(chart, "valuesFiles"):
        path = join(folder, string(given)) if is_published else _locate(string(given), source, tree, holder, context)
        layers.append(context.sources.values_file(path, given.span))
        if path:
            files.append(path)
    settings = values.merged(layers)
    for reference in items(spec, "valuesFrom"):
        settings = _with_values_from(settings, reference, tree, holder, context)
    return values.merged([settings, values.of([get(spec, "values")])]), files


def _chart(tree: Mapping, holder: DeploymentBuilder, context: GitOpsContext) -> str | None:
    """The folder of a HelmRelease's chart. One that is not here is a blind spot."""
    if chart := get(tree, "spec", "chart", "spec"):
        return _chart_of_spec(chart, tree, holder, context)
    reference = get(tree, "spec", "chartRef")
    source = _referred(reference or tree, tree, holder, context)
    if string(source, "kind") == "HelmChart":
        return _chart_of_spec(get(source, "spec"), tree, holder, context)
    name = string(source, "spec", "url").rstrip("/").rpartition("/")[2] or string(reference, "name")
    return context.published_chart(
        name or identity(tree).name, (reference or tree).span, _unread(tree, holder, context)
    )


def _chart_of_spec(chart: Tree | None, tree: Mapping, holder: DeploymentBuilder, context: GitOpsContext) -> str | None:
    at = (get(chart, "chart") or tree).span
    if string(chart, "sourceRef", "kind") == "HelmRepository":
        return context.published_chart(string(chart, "chart"), at, _unread(tree, holder, context))
    folder = _locate(string(chart, "chart"), get(chart, "sourceRef") or tree, tree, holder, context)
    if folder is None or not context.sources.charts.is_chart(folder):
        context.not_here(tree, at, _unread(tree, holder, context))
        return None
    return folder


def _unread(tree: Mapping, holder: DeploymentBuilder, context: GitOpsContext) -> Unread:
    """What is known of a Kustomization or a HelmRelease, should its source not be here."""
    spec, key = get(tree, "spec"), identity(tree)
    referred = [_referred(reference, tree, holder, context) for reference in items(spec, "valuesFrom")]
    data = [value for source in referred if source for value in (data_of(source) or {}).values()]
    usual = (key.namespace or holder.namespace) if key.kind == "HelmRelease" else ANY_NAMESPACE
    return Unread(
        names=(key.name, string(spec, "path")),
        given=flattened(spec, *data),
        namespace=string(spec, "targetNamespace") or usual,
    )


def _referred(reference: Tree, tree: Mapping, holder: DeploymentBuilder, context: GitOpsContext) -> Mapping | None:
    namespace = string(reference, "namespace") or identity(tree).namespace
    return context.find(string(reference, "kind"), string(reference, "name"), namespace, holder)


def _locate(path: str, source: Tree, tree: Mapping, holder: DeploymentBuilder, context: GitOpsContext) -> str | None:
    name = string(source, "name")
    if string(source, "kind") == "ExternalArtifact":
        original = _in_artifact(join(".", path.lstrip("/")) or path, name, context)
        return None if original is None else context.locate(original, "", tree.span)
    url = string(_referred(source, tree, holder, context), "spec", "url") or name
    return context.locate(path, "" if name == _BOOTSTRAP_SOURCE else url, tree.span)


def _in_artifact(path: str, name: str, context: GitOpsContext) -> str | None:
    """Where an ArtifactGenerator copies a path of an artifact from."""
    for generator in context.all_of("ArtifactGenerator"):
        for rule in _copy_rules(generator, name):
            origin, target = (string(rule, key).partition("/")[2].rstrip("*").rstrip("/") for key in ("from", "to"))
            if not target or f"{path}/".startswith(f"{target}/"):
                return f"{origin}/{path.removeprefix(target)}"
    return None


def _copy_rules(generator: Mapping, name: str) -> Iterator[Tree]:
    """The rules that fill the artifact of this name. The last wins, so it comes first."""
    for artifact in items(generator, "spec", "artifacts"):
        if string(artifact, "name") == name:
            yield from reversed(items(artifact, "copy"))


def _overlay(spec: Tree | None) -> dict[str, Tree]:
    overlay = {key: value for key in _OVERLAY if (value := get(spec, key))}
    if labels := get(spec, "commonMetadata", "labels"):
        overlay["labels"] = Sequence([mapping({"pairs": labels}, labels.span)], labels.span)
    return overlay


def _cluster(spec: Tree) -> str:
    names = (string(reference, "name") for reference in entries(spec, "kubeConfig").values())
    return next(filter(None, names), "").removesuffix("-kubeconfig")


def _with_values_from(
    settings: Values, reference: Tree, tree: Mapping, holder: DeploymentBuilder, context: GitOpsContext
) -> Values:
    source = _referred(reference, tree, holder, context)
    given = (data_of(source) or {}).get(string(reference, "valuesKey") or "values.yaml") if source else None
    path = string(reference, "targetPath")
    if given is not None:
        if path:
            return values.assigned(settings, path, string(given), given.span)
        return values.merged([settings, context.sources.inline_values(given)])
    if source or not is_true(reference, "optional"):
        message = "these values are not here, or are encrypted, so the chart is rendered without them"
        context.diagnostics.blind_spot(Code.MISSING_FILE, message, reference.span)
    return settings


def _substituted(
    deployment: DeploymentBuilder, tree: Mapping, holder: DeploymentBuilder, context: GitOpsContext
) -> DeploymentBuilder:
    """The objects with `postBuild` applied. A variable that could be set in something absent stays a placeholder."""
    variables: dict[str, str] = {}
    all_known = True
    for reference in items(tree, "spec", "postBuild", "substituteFrom"):
        source = _referred(reference, tree, holder, context)
        data = data_of(source) if source else None
        all_known &= data is not None
        variables |= {key: string(value) for key, value in (data or {}).items()}
    variables |= strings(tree, "spec", "postBuild", "substitute")

    def value_of(match: re.Match[str]) -> str:
        if match[1] not in variables and not all_known:
            return match[0]
        return (variables.get(match[1]) or match[2] or "")[:_LONGEST_VARIABLE]

    def change(old: Scalar) -> Tree:
        if not isinstance(old.value, str) or "${" not in old.value or len(old.value) > _LONGEST_VARIABLE:
            return old
        new = _VARIABLE.sub(value_of, old.value)
        # Flux substitutes in the YAML's text, so a whole value takes the type that it is spelled as.
        return typed(new, old.span) if _VARIABLE.fullmatch(old.value) else scalar(new, old.span)

    def is_disabled(manifest: Mapping) -> bool:
        return any(string(manifest, "metadata", key, _SUBSTITUTE) == "disabled" for key in ("labels", "annotations"))

    changed = {
        manifest: manifest if is_disabled(manifest) else rewritten_mapping(manifest, change)
        for manifest in deployment.objects
    }
    return replace(
        deployment,
        objects=tuple(changed.values()),
        hashed=frozenset(changed[manifest] for manifest in deployment.hashed),
    )
