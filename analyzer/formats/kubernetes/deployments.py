"""Finds the Kubernetes deployments of a repository, and reads each into the objects that it would apply."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import PurePosixPath

from analyzer.catalog import Catalog
from analyzer.files.stdin import STANDARD_INPUT
from analyzer.files.workspace import Workspace, folder_of
from analyzer.formats.kubernetes import (
    builder,
    configured,
    documents,
    folders,
    generated_names,
    shelves,
    unlisted,
    unread,
)
from analyzer.formats.kubernetes.builder import DeploymentBuilder
from analyzer.formats.kubernetes.entries import KubernetesChoice, KubernetesSource
from analyzer.formats.kubernetes.gitops.context import OWN_CLUSTER, Context
from analyzer.formats.kubernetes.gitops.walk import Walk, deployers
from analyzer.formats.kubernetes.helm.discovery import file_of
from analyzer.formats.kubernetes.helm.values import Release
from analyzer.formats.kubernetes.kustomize.discovery import Kustomizations
from analyzer.formats.kubernetes.objects import identity
from analyzer.formats.kubernetes.reader import Reader
from analyzer.formats.kubernetes.shelves import Shelf
from analyzer.formats.kubernetes.sources import Sources
from analyzer.model.diagnostics import Code
from analyzer.model.facts.kubernetes import Manifests
from analyzer.model.options import Options
from analyzer.model.spans import Span
from analyzer.model.structs import replace
from analyzer.model.tree import Mapping

_MOST_ENVIRONMENTS = 12
_UNLISTED = "no kustomization lists this file"


def read(workspace: Workspace, options: Options, catalog: Catalog) -> list[Manifests]:
    """What the configuration or a GitOps object deploys is read as it says. The rest is read as it stands."""
    reader = Reader(workspace, catalog, options.namespace)
    sources = Sources(reader)
    chosen = [configured.bundle(choice, sources) for choice in options.chosen(KubernetesChoice)]
    found = _Discovered(sources, _files(chosen))
    context = Context(sources)
    walk = Walk(context)
    walk.start_at([*chosen, *found.leaves, *found.folders(found.loose)])
    charts = _default_releases(sources, walk, _files([*chosen, *found.leaves]))
    rest = list(_without_stray_policies(found.remaining(walk.files, context.folders), walk.deployed, reader))
    listed = [
        *(
            bundle
            for bundle, choice in zip(chosen, options.chosen(KubernetesChoice), strict=True)
            if _is_kustomization(choice)
        ),
        *walk.deployed,
        *(bundle for bundle in rest if bundle.entry and not bundle.shelf),
    ]
    everything = [*chosen, *walk.deployed, *_with_lone_policies_shelved([*rest, *charts], listed, reader)]
    unread.report(workspace, catalog, reader.empty_submodules, found.is_accounted_for)
    if not context.destinations:  # with no other cluster to tell it from, Argo CD's own needs no name
        everything = [replace(each, cluster=None) if each.cluster == OWN_CLUSTER else each for each in everything]
    return builder.finish(list(generated_names.separated(everything, reader)), reader)


def _files(found: Iterable[DeploymentBuilder]) -> set[str]:
    return {path for bundle in found for path in bundle.files}


def _is_kustomization(choice: KubernetesChoice) -> bool:
    return choice.source is KubernetesSource.KUSTOMIZATION


def _namespaces_run_in(found: Iterable[DeploymentBuilder], reader: Reader) -> set[str]:
    return {
        key.namespace or bundle.namespace or reader.namespace
        for bundle in found
        for key in map(identity, bundle.objects)
        if key.kind in reader.kinds.running
    }


def _with_lone_policies_shelved(
    rest: Iterable[DeploymentBuilder], listed: list[DeploymentBuilder], reader: Reader
) -> Iterator[DeploymentBuilder]:
    """Policies that come with no workload may never be applied, where a kustomization or GitOps lists what is."""
    running = [bundle for bundle in listed if unlisted.runs(bundle.objects, reader)]
    managed, workload_files = _namespaces_run_in(running, reader), _files(running)
    for bundle in rest:
        is_lone = managed and not bundle.shelf and not unlisted.runs(bundle.objects, reader)
        policies = _policies_for(managed, bundle, reader) if is_lone else ()
        policies = tuple(
            tree for tree in policies if not shelves.is_named_apart(tree.span.file, workload_files, reader)
        )
        if not policies or any(deployers(bundle)):
            yield bundle
            continue
        message = "no kustomization or GitOps object deploys these policies with the workloads that they restrict"
        advice = "if you apply them, list them under `deployments` in sandpath.yaml"
        reader.diagnostics.note(Code.NOT_DEPLOYED, f"{message}; {advice}", policies[0].span)
        others = tuple(tree for tree in bundle.objects if tree not in policies)
        if others and not bundle.family:  # the grants and secrets beside them count either way
            yield replace(bundle, objects=others)
            yield replace(bundle, name=f"{bundle.name} (policies)", objects=policies, shelf=bundle.name)
        else:
            yield replace(bundle, shelf=bundle.name)


def _policies_for(namespaces: set[str], bundle: DeploymentBuilder, reader: Reader) -> Iterable[Mapping]:
    for tree in bundle.objects:
        group, kind, namespace, _ = identity(tree)
        is_there = (namespace or bundle.namespace or reader.namespace) in namespaces
        if kind in reader.kinds.restricting and (is_there or reader.kinds.is_cluster_scoped(group, kind)):
            yield tree


def _without_stray_policies(
    rest: Iterable[DeploymentBuilder], deployed: list[DeploymentBuilder], reader: Reader
) -> Iterator[DeploymentBuilder]:
    """Where GitOps fills a namespace, a folder that it does not deploy is not applied, unless it starts GitOps off."""
    managed = _namespaces_run_in(deployed, reader)
    for bundle in rest:
        keys = [identity(tree) for tree in bundle.objects] if managed else []
        if not keys or any(key.kind in reader.kinds.running for key in keys) or any(deployers(bundle)):
            yield bundle
            continue
        stray = [
            tree
            for tree, key in zip(bundle.objects, keys, strict=True)
            if (key.namespace or reader.namespace) in managed and not reader.workspace.is_named(tree.span.file)
            if not reader.kinds.is_cluster_scoped(key.group, key.kind)
        ]
        reason = "Argo CD or Flux deploys this namespace's workloads without this file"
        dropped = set(stray).difference(unlisted.without_policies(stray, reason, reader))
        yield replace(bundle, objects=tuple(tree for tree in bundle.objects if tree not in dropped))


def _default_releases(sources: Sources, walk: Walk, used: set[str]) -> list[DeploymentBuilder]:
    """Each chart that nothing installs, with its default values, and with those of each environment beside it."""
    reader = sources.reader

    def deploys_others(folder: str) -> bool:
        texts = (reader.workspace.peek(path) for path in reader.files_in(folder) if "templates/" in path)
        return any("argoproj.io/" in text or "toolkit.fluxcd.io/" in text for text in texts)

    found = []
    for folder in sorted(sources.charts.installable(), key=lambda folder: not deploys_others(folder)):
        entry = file_of(folder)
        if entry not in used and entry not in walk.files:
            releases = list(_releases(folder, sources))
            walk.start_at(releases)
            found += releases
    found = [bundle for bundle in found if bundle.objects and bundle.entry not in walk.files]
    for entry, count in Counter(bundle.entry for bundle in found if bundle.name != folder_of(bundle.entry)).items():
        message = f"the Helm chart `{folder_of(entry)}` is scanned with each environment's values file: {count} in all"
        reader.diagnostics.note(Code.ASSUMED, message, Span(entry))
    for bundle in (each for each in found if each.name == folder_of(each.entry)):
        message = f"the Helm chart `{bundle.name}` is scanned with its default values"
        reader.diagnostics.note(
            Code.ASSUMED, f"{message}; list its releases under `deployments` in sandpath.yaml", Span(bundle.entry)
        )
    return [_shelved(bundle, reader) for bundle in found]


def _shelved(release: DeploymentBuilder, reader: Reader) -> DeploymentBuilder:
    shelf = shelves.by_name(release.entry, reader)
    return replace(release, shelf=shelf.name) if shelf else release


def _releases(folder: str, sources: Sources) -> Iterator[DeploymentBuilder]:
    """No file says which of these is deployed, so they are alternatives, and none seals another."""
    reader, entry = sources.reader, file_of(folder)
    yield replace(_in_place(sources.release(Release(folder, Span(entry))), entry, reader), family=entry)
    files = sources.charts.environment_values(folder)
    for path in files[:_MOST_ENVIRONMENTS]:
        release = Release(folder, Span(path), values=sources.values_file(path, Span(path)))
        bundle = _in_place(sources.release(release), entry, reader)
        yield replace(
            bundle,
            name=f"{folder} ({path.removeprefix(f'{folder}/')})",
            files=tuple(sorted({*bundle.files, path})),
            markers=tuple(dict.fromkeys(bundle.markers + reader.layout.values_markers(path))),
            family=entry,
        )
    for path in files[_MOST_ENVIRONMENTS:]:
        message = f"only {_MOST_ENVIRONMENTS} values files of a chart are scanned unasked"
        reader.diagnostics.blind_spot(
            Code.UNUSED_VALUES, f"{message}; list this one under `deployments` in sandpath.yaml", Span(path)
        )


def _in_place(bundle: DeploymentBuilder, entry: str, reader: Reader) -> DeploymentBuilder:
    folder = folder_of(entry)
    return replace(bundle, entry=entry, markers=reader.layout.markers(folder), cluster=reader.layout.cluster(folder))


class _Discovered:
    """The kustomizations that no other includes, and the files of objects that none uses."""

    def __init__(self, sources: Sources, taken: set[str]) -> None:
        self._sources = sources
        self._reader = reader = sources.reader
        self._kustomizations = Kustomizations(reader, sources.charts)
        entries = (self._kustomizations.found[folder].tree.span.file for folder in self._kustomizations.leaves())
        self.leaves = [
            _in_place(sources.kustomization(folder_of(entry), Span(entry)), entry, reader)
            for entry in entries
            if entry not in taken
        ]
        self._used = taken | self._kustomizations.parts | _files(self.leaves)
        self.loose = {path: found for path in self._candidates() if (found := reader.discovered(path))}
        if reader.workspace.is_named(STANDARD_INPUT) and STANDARD_INPUT not in self.loose:
            reader.diagnostics.error("standard input holds no Kubernetes objects", Span(STANDARD_INPUT))

    def is_accounted_for(self, path: str) -> bool:
        is_read = path in self._used or path in self._reader.workspace.read_files
        return is_read or self._sources.charts.owner(path) is not None

    def folders(self, files: dict[str, list[Mapping]]) -> list[DeploymentBuilder]:
        by_folder: dict[str, dict[str, list[Mapping]]] = {}
        for path, found in files.items():
            by_folder.setdefault(path if path == STANDARD_INPUT else folder_of(path), {})[path] = found
        return [bundle for folder, each in by_folder.items() for bundle in folders.bundles(folder, each, self._reader)]

    def remaining(self, deployed: set[str], synced: set[str]) -> Iterator[DeploymentBuilder]:
        """What no GitOps object deploys. `synced` are the folders that those deploy from."""
        leaves = [leaf for leaf in self.leaves if leaf.entry not in deployed]
        loose = self._without_patches(deployed)
        shelved = {path: self._shelf_of_file(path, synced) for path in loose}
        shelved |= {leaf.entry: self._shelf_of_leaf(leaf, synced) for leaf in leaves}
        contents = loose | {leaf.entry: list(leaf.objects) for leaf in leaves}
        kept = unlisted.without_idle_policies(contents, shelved, self._reader)
        for leaf in leaves:
            shelf = shelved[leaf.entry]
            yield replace(leaf, objects=tuple(kept[leaf.entry]), shelf=shelf.name if shelf else "")
        # Files that still hold a policy are kept apart, so that the cluster can be scanned without them.
        apart = {
            shelf.name for path, shelf in shelved.items() if shelf and unlisted.restricts(kept[path], self._reader)
        }
        by_shelf: dict[str, dict[str, list[Mapping]]] = {"": {}}
        for path in loose:
            shelf = shelved[path]
            by_shelf.setdefault(shelf.name if shelf and shelf.name in apart else "", {})[path] = kept[path]
        for name, files in by_shelf.items():
            yield from (replace(bundle, shelf=name) for bundle in self.folders(files))

    def _without_patches(self, deployed: set[str]) -> dict[str, list[Mapping]]:
        built = {(key.kind, key.name) for leaf in self.leaves for key in map(identity, leaf.objects)}
        files = {}
        for path, found in self.loose.items():
            if path in deployed:
                continue
            is_beside = self._is_beside_listed(path)
            if is_beside or not self._kustomizations.found.keys().isdisjoint(_folders_around(path)):
                found = unlisted.without_patches(found, built if is_beside else (), self._reader)
            files[path] = found
        return files

    @cached_property
    def _listing(self) -> set[str]:
        return {folder_of(path) for path in self._kustomizations.parts if self._reader.workspace.tree.is_file(path)}

    def _is_beside_listed(self, path: str) -> bool:
        return folder_of(path) in self._listing and not self._reader.workspace.is_named(path)

    def _shelf_of_file(self, path: str, synced: set[str]) -> Shelf | None:
        if self._is_beside_listed(path):
            return Shelf(path, _UNLISTED)
        return self._shelf(path, synced) or self._below_kustomization(path)

    def _shelf_of_leaf(self, leaf: DeploymentBuilder, synced: set[str]) -> Shelf | None:
        """One that runs workloads is a deployment in its own right, even in the folder of another."""
        shelf = self._shelf(leaf.entry, synced)
        if shelf or unlisted.runs(leaf.objects, self._reader):
            return shelf
        return self._below_kustomization(folder_of(leaf.entry))

    def _shelf(self, path: str, synced: set[str]) -> Shelf | None:
        if self._reader.workspace.is_named(path):
            return None
        around = _folders_around(path)
        if not self._kustomizations.left_out.isdisjoint([path, *around]):
            return Shelf(path, "a kustomization has this commented out")
        if not synced.isdisjoint(around):
            return Shelf(path, "Argo CD or Flux deploys the folder around it without this file")
        return shelves.by_name(path, self._reader)

    def _below_kustomization(self, path: str) -> Shelf | None:
        around = shelves.folders_around(path, self._reader)
        return next((Shelf(folder, _UNLISTED) for folder in around if folder in self._kustomizations.found), None)

    def _candidates(self) -> list[str]:
        workspace = self._reader.workspace
        named = (path for path in workspace.paths if PurePosixPath(path).suffix in ("", ".txt"))
        paths = {*workspace.candidates(*documents.ENDINGS), *(path for path in named if workspace.tree.is_file(path))}
        return sorted(path for path in paths - self._used if not self._sources.charts.owner(path))


def _folders_around(path: str) -> list[str]:
    return [str(folder) for folder in PurePosixPath(path).parents]
