"""Argo CD Applications."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase

from analyzer.files.workspace import join
from analyzer.formats.kubernetes.builder import DeploymentBuilder
from analyzer.formats.kubernetes.gitops.context import OWN_CLUSTER, GitOpsContext, data_of
from analyzer.formats.kubernetes.helm import values
from analyzer.formats.kubernetes.helm.values import Release, Values
from analyzer.formats.kubernetes.trees import entries, get, is_true, items, mapping, scalar, string
from analyzer.model.diagnostics import Code
from analyzer.model.structs import replace
from analyzer.model.tree import Mapping, Sequence, Tree
from analyzer.model.unread import Unread, flattened

OWN_SERVER = "https://kubernetes.default.svc"

_OVERLAY = (
    "patches",
    "components",
    "namePrefix",
    "nameSuffix",
    "namespace",
    "replicas",
    "commonLabels",
    "commonAnnotations",
)
_SECRET_TYPE = "argocd.argoproj.io/secret-type"


def application(tree: Mapping, holder: DeploymentBuilder, context: GitOpsContext) -> Iterator[DeploymentBuilder]:
    cluster = _cluster(get(tree, "spec", "destination"), context)
    namespace = string(tree, "spec", "destination", "namespace")
    for source in items(tree, "spec", "sources") or filter(None, [get(tree, "spec", "source")]):
        if string(source, "ref") and not string(source, "path") and not string(source, "chart"):
            continue
        files: list[str] = []
        if deployment := _source(source, tree, files, context):
            deployment = replace(
                deployment, namespace=namespace, objects=(*deployment.objects, *_managed_namespace(tree))
            )
            yield context.deployed(deployment, tree, holder, cluster, files)


def registered_clusters(context: GitOpsContext) -> list[tuple[str, str, Mapping]]:
    """The name, server and Secret of each cluster that the repository registers with Argo CD."""
    secrets = (
        secret for secret in context.all_of("Secret") if string(secret, "metadata", "labels", _SECRET_TYPE) == "cluster"
    )
    found = ((data_of(secret) or {}, secret) for secret in secrets)
    return [(string(data.get("name")), string(data.get("server")), secret) for data, secret in found if data]


def _cluster(destination: Tree | None, context: GitOpsContext) -> str:
    """The name of a destination's cluster. It is empty for the one that the Application itself is in."""
    name, server = string(destination, "name"), string(destination, "server").rstrip("/")
    if name or not server or server.startswith(OWN_SERVER):
        return "" if name == OWN_CLUSTER else name
    registered = (name for name, known, _ in registered_clusters(context) if known.rstrip("/") == server)
    return next(registered, re.sub(r"^\w+://([^/]*@)?|\?.*", "", server))


def _source(source: Tree, tree: Mapping, files: list[str], context: GitOpsContext) -> DeploymentBuilder | None:
    at = (get(source, "chart") or get(source, "path") or source).span
    sources = context.sources
    if string(source, "chart"):
        folder = context.published_chart(string(source, "chart"), at, _unread(source, tree, context))
        return sources.release(_release(folder, source, tree, files, context)) if folder else None
    folder = context.locate(string(source, "path"), string(source, "repoURL"), at)
    if folder is None:
        context.not_here(tree, at, _unread(source, tree, context))
        return None
    if plugin := get(source, "plugin"):
        context.diagnostics.blind_spot(
            Code.UNSUPPORTED, "Argo CD plugins are not run, so the files are scanned as they are", plugin.span
        )
    if not get(source, "directory"):
        if sources.charts.is_chart(folder):
            return sources.release(_release(folder, source, tree, files, context))
        if sources.has_kustomization(folder):
            return sources.kustomization(folder, at, _overlay(get(source, "kustomize")))
    return sources.manifests(folder, at, _directory(folder, get(source, "directory")))


def _unread(source: Tree, tree: Mapping, context: GitOpsContext) -> Unread:
    """What is known of a source, should it not be here. Only values files that another source brings can be."""
    named = [given for given in items(source, "helm", "valueFiles") if string(given).startswith("$")]
    files = (context.locate(string(given).partition("/")[2], "", given.span) for given in named)
    return Unread(
        names=(string(tree, "metadata", "name"), string(source, "path")),
        given=flattened(source),
        files=tuple(filter(None, files)),
        namespace=string(tree, "spec", "destination", "namespace"),
    )


def _release(folder: str, source: Tree, tree: Mapping, files: list[str], context: GitOpsContext) -> Release:
    """The release that a source asks for. `files` gains its values files."""
    helm = get(source, "helm")
    layers = list(_values_files(folder, helm, files, context))
    inline = get(helm, "valuesObject") or get(helm, "values")
    layers.append(values.of([inline]) if isinstance(inline, Mapping) else context.sources.inline_values(inline))
    return Release(
        chart=folder,
        span=source.span,
        name=string(helm, "releaseName") or string(tree, "metadata", "name"),
        namespace=string(helm, "namespace") or string(tree, "spec", "destination", "namespace"),
        values=_with_parameters(values.merged(layers), folder, helm, context),
    )


def _values_files(folder: str, helm: Tree | None, files: list[str], context: GitOpsContext) -> Iterator[Values]:
    for given in items(helm, "valueFiles"):
        name = string(given)
        from_top = name.startswith(("$", "/"))
        path = context.locate(name.partition("/")[2], "", given.span) if from_top else join(folder, name)
        if path and context.reader.workspace.tree.is_file(path):
            files.append(path)
        elif is_true(helm, "ignoreMissingValueFiles"):
            continue
        yield context.sources.values_file(path, given.span)


def _with_parameters(settings: Values, folder: str, helm: Tree | None, context: GitOpsContext) -> Values:
    for parameter in items(helm, "parameters"):
        name, value = string(parameter, "name"), string(parameter, "value")
        settings = values.assigned(settings, name, value, parameter.span, as_string=is_true(parameter, "forceString"))
    for parameter in items(helm, "fileParameters"):
        path = join(folder, string(parameter, "path"))
        text = context.reader.generator_input(path, parameter.span, may_be_binary=True) if path else None
        settings = values.assigned(settings, string(parameter, "name"), text or "", parameter.span, as_string=True)
    return settings


def _overlay(kustomize: Tree | None) -> dict[str, Tree]:
    overlay = {key: value for key in _OVERLAY if (value := get(kustomize, key))}
    if is_true(kustomize, "labelWithoutSelector") and (labels := overlay.pop("commonLabels", None)):
        entry = {
            "pairs": labels,
            "includeTemplates": get(kustomize, "labelIncludeTemplates") or scalar("", labels.span),
        }
        overlay["labels"] = Sequence([mapping(entry, labels.span)], labels.span)
    if images := get(kustomize, "images"):
        overlay["images"] = Sequence([_image(image) for image in items(images)], images.span)
    return overlay


def _image(given: Tree) -> Tree:
    """A kustomization's entry for `old=new:tag`, in which only the tag or the new name is needed."""
    old, _, new = string(given).rpartition("=")
    new, _, digest = new.partition("@")
    name, _, tag = new.rpartition(":") if ":" in new.rpartition("/")[2] else (new, "", "")
    parts = {"name": old or name, "newName": name, "newTag": tag, "digest": digest}
    return mapping({key: scalar(value, given.span) for key, value in parts.items()}, given.span)


def _directory(folder: str, options: Tree | None) -> Callable[[str], bool]:
    include, exclude = (string(options, key).strip("{}").split(",") for key in ("include", "exclude"))

    def is_wanted(path: str) -> bool:
        name = path.removeprefix(folder + "/")
        return (
            ("/" not in name or is_true(options, "recurse"))
            and any(fnmatchcase(name, glob.strip() or "*") for glob in include)
            and not any(fnmatchcase(name, glob.strip()) for glob in exclude)
        )

    return is_wanted


def _managed_namespace(tree: Mapping) -> list[Mapping]:
    """The Namespace that Argo CD makes, whose labels policies may select."""
    metadata, name = (
        get(tree, "spec", "syncPolicy", "managedNamespaceMetadata"),
        get(tree, "spec", "destination", "namespace"),
    )
    if metadata is None or name is None:
        return []
    at = metadata.span
    fields = mapping(entries(metadata) | {"name": name}, at)
    return [mapping({"apiVersion": scalar("v1", at), "kind": scalar("Namespace", at), "metadata": fields}, at)]
