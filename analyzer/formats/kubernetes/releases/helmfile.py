"""The releases of Helmfiles that are plain YAML. One that is a template stays a blind spot."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from functools import partial

from analyzer.files.workspace import Workspace, folder_of, join
from analyzer.formats.kubernetes import documents
from analyzer.formats.kubernetes.builder import DeploymentBuilder
from analyzer.formats.kubernetes.releases.given_values import GivenValues
from analyzer.formats.kubernetes.releases.request import ChartReference, ReleaseRequest, published
from analyzer.formats.kubernetes.sources import Sources
from analyzer.formats.kubernetes.trees import entries, get, is_true, items, string
from analyzer.model.diagnostics import Code
from analyzer.model.structs import replace
from analyzer.model.tree import Mapping, Tree
from analyzer.model.unread import ANY_NAMESPACE, Unread, flattened

_NAMES = ("helmfile.yaml", "helmfile.yml")
_FOLDER = "helmfile.d"
# With these, what is installed depends on other files or on the chosen environment.
_INDIRECT = frozenset(["bases", "helmfiles", "inherit", "defaultInherit", "condition", "valuesTemplate", "setTemplate"])
_POST_RENDERERS = ("postRenderer", "jsonPatches", "strategicMergePatches", "transformers", "dependencies")


def is_helmfile(path: str) -> bool:
    folder, name = posixpath.split(path)
    return name.lower().endswith(_NAMES) or (posixpath.basename(folder) == _FOLDER and name.endswith((".yaml", ".yml")))


def find(workspace: Workspace) -> dict[str, Tree]:
    """The plain Helmfiles, by path."""
    paths = filter(is_helmfile, workspace.candidates(".yaml", ".yml"))
    return {path: helmfile for path in paths if (helmfile := _plain(path, workspace.peek(path)))}


def deployments(helmfile: Tree, sources: Sources) -> Iterator[DeploymentBuilder]:
    path, layout = helmfile.span.file, sources.reader.layout
    sources.reader.workspace.record(path)
    releases = [release for release in items(helmfile, "releases") if string(release, "installed") != "false"]
    has_several_clusters = len({_context(release, helmfile) for release in releases}) > 1
    for release in releases:
        deployment = sources.installer.install(_request(release, helmfile, sources))
        cluster = (_context(release, helmfile) or "default") if has_several_clusters else None
        yield replace(
            deployment,
            name=f"{string(release, 'name')} ({path})",
            files=tuple(sorted({*deployment.files, path})),
            markers=tuple(dict.fromkeys(layout.values_markers(path) + deployment.markers)),
            cluster=cluster or layout.cluster(folder_of(path)),
        )


def _plain(path: str, text: str) -> Tree | None:
    """A Helmfile, if it says by itself what it installs."""
    parsed = documents.parse(text, path)
    if "{{" in text or parsed.broken or len(parsed.documents) != 1:
        return None
    (helmfile,) = parsed.documents
    releases = items(helmfile, "releases")
    is_direct = all(_INDIRECT.isdisjoint(entries(part)) for part in (helmfile, *releases))
    return helmfile if releases and is_direct and all(string(release, "chart") for release in releases) else None


def _context(release: Tree, helmfile: Tree) -> str:
    return string(release, "kubeContext") or string(helmfile, "helmDefaults", "kubeContext")


def _request(release: Tree, helmfile: Tree, sources: Sources) -> ReleaseRequest:
    folder = folder_of(release.span.file)
    name, namespace = string(release, "name"), string(helmfile, "namespace") or string(release, "namespace")
    changes = (get(release, key) or get(helmfile, "helmDefaults", key) for key in _POST_RENDERERS)
    files = (join(folder, string(layer)) for layer in items(release, "values") if string(layer))
    return ReleaseRequest(
        chart=_chart(release, helmfile, sources),
        span=release.span,
        name=name,
        namespace=namespace,
        add_values=partial(_add_values, release, folder),
        unread=Unread(
            names=("", name),  # an acceptance names the file alone
            given=flattened(release),
            files=tuple(filter(None, files)),
            namespace=namespace or ANY_NAMESPACE,
        ),
        code=Code.UNREAD_DEPLOYMENT,
        post_renderer=next((change.span for change in changes if change), None),
    )


def _chart(release: Tree, helmfile: Tree, sources: Sources) -> ChartReference:
    """The chart, which is a folder, an OCI address, or `REPOSITORY/NAME`."""
    written, at = string(release, "chart"), (get(release, "chart") or release).span
    folder = join(folder_of(at.file), written)
    is_chart = folder is not None and sources.charts.is_chart(folder)
    if is_chart or written.startswith((".", "/")):
        return ChartReference(
            name=posixpath.basename(written.rstrip("/")), span=at, folder=folder if is_chart else None
        )
    alias, _, name = written.partition("/")
    for repository in items(helmfile, "repositories"):
        if string(repository, "name") == alias:
            url = string(repository, "url")
            url = f"oci://{url.removeprefix('oci://')}" if is_true(repository, "oci") else url
            return published(url, name, string(release, "version"), at)
    return published("", written, string(release, "version"), at)


def _add_values(release: Tree, folder: str, given: GivenValues) -> None:
    for layer in items(release, "values"):
        if isinstance(layer, Mapping):
            given.add_inline(layer)
        elif string(layer).endswith(".gotmpl"):
            message = "this values file is a template, so the chart is rendered without it"
            given.add_gap(message, layer.span, Code.UNKNOWN_VALUE)
        else:
            given.add_file(join(folder, string(layer)), layer.span)
    for layer in items(release, "secrets"):
        given.add_gap("these values are encrypted, so the chart is rendered without them", layer.span)
    for key in ("set", "setString"):
        for setting in items(release, key):
            _assign(setting, folder, given, as_string=key == "setString")


def _assign(setting: Tree, folder: str, given: GivenValues, as_string: bool) -> None:
    key = string(setting, "name")
    if file := string(setting, "file"):
        given.assign_file(key, join(folder, file), setting.span)
    elif listed := items(setting, "values"):
        given.assign(key, "{" + ",".join(map(string, listed)) + "}", setting.span)
    else:
        given.assign(key, string(setting, "value"), (get(setting, "value") or setting).span, as_string=as_string)
