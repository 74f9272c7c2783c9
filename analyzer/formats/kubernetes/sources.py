"""Turns a kustomization, a folder or a chart into objects, for whoever deploys it."""

from __future__ import annotations

import posixpath
from collections.abc import Callable

from analyzer.files.workspace import folder_of, join, within
from analyzer.formats.kubernetes import documents
from analyzer.formats.kubernetes.builder import DeploymentBuilder
from analyzer.formats.kubernetes.helm import values
from analyzer.formats.kubernetes.helm.discovery import Charts
from analyzer.formats.kubernetes.helm.render import render
from analyzer.formats.kubernetes.helm.values import Release, Values
from analyzer.formats.kubernetes.kustomize import kustomization
from analyzer.formats.kubernetes.kustomize.build import KustomizeBuild
from analyzer.formats.kubernetes.kustomize.items import Item, TooLarge
from analyzer.formats.kubernetes.kustomize.kustomization import Kustomization
from analyzer.formats.kubernetes.reader import Reader
from analyzer.formats.kubernetes.trees import get, items, mapping, string
from analyzer.model.diagnostics import Code, InputError
from analyzer.model.spans import Span
from analyzer.model.structs import replace
from analyzer.model.tree import Mapping, Tree
from analyzer.model.unread import Unread, flattened

_MOST_TOO_LARGE = 3


class Sources:
    """Builds and renders what is deployed.

    An `overlay` holds the fields of a kustomization that a controller applies on top of what it deploys.
    """

    def __init__(self, reader: Reader) -> None:
        self.reader = reader
        self.charts = Charts(reader)
        self._too_large = 0

    def has_kustomization(self, folder: str) -> bool:
        path = kustomization.file_in(folder, self.reader.workspace)
        return path is not None and kustomization.load(path, self.reader) is not None

    def kustomization(self, folder: str, at: Span, overlay: dict[str, Tree] | None = None) -> DeploymentBuilder:
        return self._build(folder, at, lambda build: build.folder(folder, at), overlay)

    def manifests(
        self,
        path: str,
        at: Span,
        wanted: Callable[[str], bool] = lambda _: True,
        overlay: dict[str, Tree] | None = None,
    ) -> DeploymentBuilder:
        """The `wanted` files at or below a path. A kustomization among them stands for its folder."""

        def gather(build: KustomizeBuild) -> list[Item]:
            files = self.reader.files_in(path) if self.reader.workspace.tree.is_folder(path) else [path]
            files = [file for file in files if wanted(file) and not self.charts.owner(file)]
            marked = (folder_of(file) for file in files if posixpath.basename(file) in kustomization.FILE_NAMES)
            tops: list[str] = []
            for folder in sorted(set(marked)):
                if not any(within(folder, top) for top in tops) and self.has_kustomization(folder):
                    tops.append(folder)
            found = [item for top in tops for item in build.folder(top, at)]
            for file in files:
                is_loose = file.lower().endswith(documents.ENDINGS) and not any(within(file, top) for top in tops)
                if is_loose and self.reader.discovered(file):
                    found += build.file(file, at)
            return found

        return self._build(path, at, gather, overlay)

    def release(self, release: Release) -> DeploymentBuilder:
        objects, files = render(release, self.reader)
        return DeploymentBuilder(release.chart, tuple(objects), tuple(sorted(set(files))), release.namespace)

    def patched(self, deployment: DeploymentBuilder, at: Span, overlay: dict[str, Tree]) -> DeploymentBuilder:
        built = self._build(deployment.name, at, lambda build: build.adopt(list(deployment.objects)), overlay)
        return replace(deployment, objects=built.objects)

    def values_file(self, path: str | None, at: Span) -> Values:
        if path is None or not self.reader.workspace.tree.is_file(path):
            self.reader.diagnostics.blind_spot(
                Code.MISSING_FILE, "this values file is not here, so the chart is rendered without it", at
            )
            return {}
        return values.of(self.reader.documents(path, at))

    def inline_values(self, holder: Tree | None) -> Values:
        """Values that are written as YAML in a string."""
        try:
            return values.of(documents.embedded(holder)) if holder else {}
        except InputError as error:
            self.reader.workspace.report(error)
            return {}

    def _build(
        self, name: str, at: Span, start: Callable[[KustomizeBuild], list[Item]], overlay: dict[str, Tree] | None
    ) -> DeploymentBuilder:
        build = KustomizeBuild(self.reader, self._inflate)
        found: list[Item] = []
        try:
            if self._too_large >= _MOST_TOO_LARGE:
                raise TooLarge("is not tried after several builds that were too large")
            started = start(build)
            if overlay:
                fields = kustomization.checked(mapping(overlay, at), self.reader.diagnostics)
                started = build.apply(Kustomization(name, fields), started)
            found = build.finish(started)
        except TooLarge as error:
            self._too_large += 1
            self.reader.diagnostics.error(f"building `{name}` {error}, so it is not scanned", at)
        except InputError as error:
            self.reader.workspace.report(error)
        hashed = frozenset(item.tree for item in found if item.hashed)
        return DeploymentBuilder(name, tuple(item.tree for item in found), tuple(sorted(build.files)), hashed=hashed)

    def _inflate(self, source: Kustomization, entry: Tree) -> tuple[list[Mapping], list[str]]:
        """An entry of a kustomization's `helmCharts`."""
        home, name = string(source.tree, "helmGlobals", "chartHome") or "charts", string(entry, "name")
        fetched = f"{name}-{string(entry, 'version')}/{name}"
        folders = (join(source.folder, f"{home}/{inner}") for inner in (name, fetched))
        folder = next((path for path in folders if path and self.charts.is_chart(path)), None)
        namespace = string(entry, "namespace") or string(source.tree, "namespace")
        if folder is None:
            self._report_absent_chart(source, entry, namespace)
            return [], []
        release = Release(
            chart=folder,
            span=entry.span,
            name=string(entry, "releaseName") or "release-name",
            namespace=namespace,
            values=self._chart_values(source, entry),
        )
        deployment = self.release(release)
        return list(deployment.objects), list(deployment.files)

    def _report_absent_chart(self, source: Kustomization, entry: Tree, namespace: str) -> None:
        name = string(entry, "name")
        message = f"the Helm chart `{name}` is not here, so it is not scanned"
        self.reader.diagnostics.blind_spot(
            Code.UNREAD_CHART, f"{message}; run `kustomize build --enable-helm | sandpath scan -`", entry.span
        )
        named = (get(entry, "valuesFile"), *items(entry, "additionalValuesFiles"))
        files = tuple(path for given in named if given and (path := join(source.folder, string(given))))
        unread = Unread((name, string(entry, "releaseName")), given=flattened(entry), files=files, namespace=namespace)
        self.reader.diagnostics.describe(entry.span, unread)

    def _chart_values(self, source: Kustomization, entry: Tree) -> Values:
        def layer(given: Tree | None) -> Values:
            return self.values_file(join(source.folder, string(given)), given.span) if given else {}

        layers = [layer(get(entry, "valuesFile")), values.of([get(entry, "valuesInline")])]
        layers = {"merge": layers[::-1], "replace": layers[1:]}.get(string(entry, "valuesMerge"), layers)
        layers += map(layer, items(entry, "additionalValuesFiles"))
        return values.merged(layers)
