"""The entries of a kustomization's `helmCharts`."""

from __future__ import annotations

from functools import partial

from analyzer.files.workspace import join
from analyzer.formats.kubernetes.helm.discovery import Charts
from analyzer.formats.kubernetes.kustomize.kustomization import Kustomization
from analyzer.formats.kubernetes.releases.given_values import GivenValues
from analyzer.formats.kubernetes.releases.request import ReleaseRequest, published
from analyzer.formats.kubernetes.trees import entries, get, items, string
from analyzer.model.structs import replace
from analyzer.model.tree import Tree
from analyzer.model.unread import Unread, flattened

_PATCHES = ("patches", "patchesStrategicMerge", "patchesJson6902")


def request(source: Kustomization, entry: Tree, charts: Charts) -> ReleaseRequest:
    name, version = string(entry, "name"), string(entry, "version")
    home = string(source.tree, "helmGlobals", "chartHome") or "charts"
    folders = (join(source.folder, f"{home}/{inner}") for inner in (name, f"{name}-{version}/{name}"))
    folder = next((path for path in folders if path and charts.is_chart(path)), None)
    namespace = string(entry, "namespace") or string(source.tree, "namespace")
    named = (get(entry, "valuesFile"), *items(entry, "additionalValuesFiles"))
    files = tuple(path for file in named if file and (path := join(source.folder, string(file))))
    return ReleaseRequest(
        chart=replace(published(string(entry, "repo"), name, version, entry.span), folder=folder),
        span=entry.span,
        name=string(entry, "releaseName") or "release-name",
        namespace=namespace,
        add_values=partial(_add_values, source, entry),
        unread=Unread((name, string(entry, "releaseName")), given=flattened(entry), files=files, namespace=namespace),
    )


def _add_values(source: Kustomization, entry: Tree, given: GivenValues) -> None:
    merging, inline = string(entry, "valuesMerge"), entries(entry, "valuesInline")
    if merging == "merge":
        given.add(inline)
    if merging != "replace" and (file := get(entry, "valuesFile")):
        given.add_file(join(source.folder, string(file)), file.span)
    if merging != "merge":
        given.add(inline)
    for file in items(entry, "additionalValuesFiles"):
        given.add_file(join(source.folder, string(file)), file.span)
    for key in _PATCHES:
        given.note_patches(get(source.tree, key))
