"""Builds one kustomization, in the order in which Kustomize does. A step that fails is reported and left out."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from analyzer.files.generated import why_generated
from analyzer.files.workspace import join
from analyzer.formats.kubernetes import documents, placeholders
from analyzer.formats.kubernetes.builder import DeploymentBuilder
from analyzer.formats.kubernetes.inputs import Inputs
from analyzer.formats.kubernetes.kustomize import (
    generators,
    kustomization,
    patches,
    references,
    remotes,
    replacements,
    transformers,
)
from analyzer.formats.kubernetes.kustomize.fields import BuildFields, KustomizeTables, field_specs
from analyzer.formats.kubernetes.kustomize.items import (
    BuildBudget,
    Item,
    NotCovered,
    as_kustomize_reads,
    failure,
    placed,
)
from analyzer.formats.kubernetes.kustomize.kustomization import Kustomization
from analyzer.formats.kubernetes.objects import Identity, is_local_config
from analyzer.formats.kubernetes.reader import Reader
from analyzer.formats.kubernetes.trees import copy_mapping, get, is_true, items, string
from analyzer.model.diagnostics import Code, InputError
from analyzer.model.remotes import FETCH_ADVICE
from analyzer.model.spans import Span
from analyzer.model.tree import Mapping, Scalar, Sequence, Tree
from analyzer.model.unread import Unread, flattened
from analyzer.syntax import limits

# Renders an entry of `helmCharts`.
Inflate = Callable[[Kustomization, Tree], DeploymentBuilder]

_COST_OF_A_STEP = 200
_NOT_COVERED = {
    "generators": "generator plugins are not run, so the objects that they make are not scanned",
    "helmChartInflationGenerator": "`helmChartInflationGenerator` is not covered, so its charts are not scanned",
    "openapi": "`openapi` is not covered, so patches replace the lists of custom resources instead of merging them",
    "crds": "`crds` is not covered, so references in custom resources do not follow a renamed object",
}


class KustomizeBuild:
    """One run of `kustomize build`. `files` gathers what it read. `whole` turns false once something is missing."""

    def __init__(self, reader: Reader, inflate: Inflate) -> None:
        self.reader = reader
        self.inflate = inflate
        self.kinds = reader.kinds
        self.fields = BuildFields(reader.catalog.view(KustomizeTables))
        self.budget = BuildBudget()
        self.files: set[str] = set()
        self.whole = True
        self._variables: dict[str, tuple[Item, str]] = {}
        self._applying: list[Kustomization] = []
        self._open: list[str] = []
        self._builds_plugins = False

    def finish(self, resources: list[Item]) -> list[Item]:
        """The steps that only the outermost kustomization takes."""
        references.follow(resources, self.fields["name_references"], self.kinds)
        if self._variables:
            replacements.expand(resources, self._variables, bool(self.fields["variable_fields"]), self.budget)
        return [item for item in resources if not is_local_config(item.tree)]

    def folder(self, folder: str, named_at: Span, resources: list[Item] | None = None) -> list[Item]:
        """Build the kustomization in a folder. A component is given the `resources` so far."""
        path = kustomization.file_in(folder, self.reader.workspace)
        real = self.reader.workspace.tree.real_path(folder) or folder
        if path is None:
            raise failure(f"`{folder}` has no kustomization.yaml", named_at)
        if real in self._open:
            raise failure(f"`{folder}` includes itself", named_at)
        if len(self._open) >= limits.INCLUDE_DEPTH:
            raise InputError(f"kustomizations include each other more than {limits.INCLUDE_DEPTH} deep", named_at)
        self.files.add(path)
        loaded = kustomization.load(path, self.reader)
        if loaded is None:
            self.whole = False
            return resources or []
        self.budget.spend(_COST_OF_A_STEP)
        self._open.append(real)
        built = self.apply(loaded, resources or [])
        self._open.pop()
        return built

    def file(self, path: str, named_at: Span, applied_directly: bool = False) -> list[Item]:
        self.files.add(path)
        if self._builds_plugins:
            found = [tree for tree in self.reader.documents(path, named_at) if isinstance(tree, Mapping)]
        else:
            found = self.reader.objects(path, named_at)
        self.whole &= self.reader.is_whole(path)
        return self.adopt(found, applied_directly)

    def adopt(self, objects: list[Mapping], applied_directly: bool = False) -> list[Item]:
        """Copies of objects to build on. Those that are `applied_directly` never pass through Kustomize's parser."""
        for tree in objects:
            self.budget.spend_on(tree)
        return [Item(copy_mapping(tree) if applied_directly else as_kustomize_reads(tree)) for tree in objects]

    def apply(self, source: Kustomization, resources: list[Item]) -> list[Item]:
        """Add a kustomization's objects to the resources, and transform them all."""
        tree = source.tree
        for key, message in _NOT_COVERED.items():
            if key in tree.entries:
                self.reader.diagnostics.blind_spot(Code.UNSUPPORTED, message, tree.keys[key])
                self.whole &= key in ("openapi", "crds")
        self._applying.append(source)
        try:
            self._add_resources(source, resources)
        finally:
            self._applying.pop()
        for entry in items(tree, "configurations"):
            for configuration in self._documents(source, entry):
                self.fields.configure(configuration)
        self._generate(source, resources)
        for entry in items(tree, "components"):
            with self._step(adds=True):
                resources = self.folder(self._part(source, entry), entry.span, resources)
        resources = self._transform(source, resources)
        for entry in items(tree, "transformers"):
            for plugin in self._plugins(source, entry):
                with self._step():
                    resources = self._run_plugin(source, plugin, resources)
        for entry in items(tree, "vars"):
            with self._step():
                self._variables[string(entry, "name")] = replacements.variable(resources, entry)
        return resources

    @contextmanager
    def _step(self, adds: bool = False) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            if isinstance(error, NotCovered):
                self.reader.diagnostics.blind_spot(Code.UNREAD_DEPLOYMENT, error.message, error.span)
            elif self.whole or adds:  # otherwise it is probably meant for what is missing, which has been reported
                self.reader.workspace.report(error)
            self.whole &= not adds

    def _add_resources(self, source: Kustomization, resources: list[Item]) -> None:
        known: set[Identity] = {placed(item.id) for item in resources}
        for entry in (*items(source.tree, "resources"), *items(source.tree, "bases")):
            with self._step(adds=True):
                added = self._resources_at(self._part(source, entry), entry.span)
                resources += added
                for item in added:
                    key = placed(item.id)
                    if key in known:
                        self.reader.workspace.report(failure(f"this adds a {key.kind} a second time", entry.span))
                    known.add(key)

    def _resources_at(self, path: str, named_at: Span) -> list[Item]:
        return self.folder(path, named_at) if self.reader.workspace.tree.is_folder(path) else self.file(path, named_at)

    def _generate(self, source: Kustomization, resources: list[Item]) -> None:
        def read(relative: str, at: Span, may_be_binary: bool) -> tuple[str, str | None]:
            path = self._path(source, Scalar(relative, at))
            self.files.add(path)
            text = self.reader.generator_input(path, at, may_be_binary)
            self.budget.spend(len(text or "") // 100)
            return path, text

        for key, kind in (("configMapGenerator", "ConfigMap"), ("secretGenerator", "Secret")):
            for entry in items(source.tree, key):
                with self._step():
                    new = generators.generate(kind, entry, get(source.tree, "generatorOptions"), read)
                    generators.absorb(resources, new, entry)
        for entry in items(source.tree, "helmCharts"):
            release = self.inflate(source, entry)
            self.whole &= bool(release.objects) and release.read_from.is_source
            self.files.update(release.files)
            resources += self.adopt(list(release.objects))

    def _transform(self, source: Kustomization, resources: list[Item]) -> list[Item]:
        tree, fields = source.tree, self.fields
        for entry in (*items(tree, "patchesStrategicMerge"), *items(tree, "patches")):
            resources = self._patch(source, entry, resources)
        if string(tree, "namespace"):
            transformers.set_namespace(resources, tree.entries["namespace"], fields, self.kinds)
        for key in ("namePrefix", "nameSuffix"):
            if string(tree, key):
                transformers.add_affix(
                    resources, tree.entries[key], is_prefix=key == "namePrefix", fields=fields, only=[]
                )
        for entry in items(tree, "labels"):
            specs = transformers.label_specs(
                fields, selectors=is_true(entry, "includeSelectors"), templates=is_true(entry, "includeTemplates")
            )
            transformers.add_pairs(resources, get(entry, "pairs"), specs + field_specs(items(entry, "fields")))
        transformers.add_pairs(
            resources, get(tree, "commonLabels"), transformers.label_specs(fields, selectors=True, templates=True)
        )
        transformers.add_pairs(resources, get(tree, "commonAnnotations"), transformers.annotation_specs(fields))
        for entry in items(tree, "patchesJson6902"):
            resources = self._patch(source, entry, resources)
        for entry in items(tree, "replicas"):
            transformers.set_replicas(resources, entry, fields)
        for entry in (*items(tree, "images"), *items(tree, "imageTags")):
            with self._step():
                transformers.set_image(resources, entry, fields)
        self._replace(source, tree, resources)
        return resources

    def _patch(self, source: Kustomization, entry: Tree, resources: list[Item]) -> list[Item]:
        given = entry if isinstance(entry, Scalar) else get(entry, "path") or get(entry, "patch")
        if given is None:
            self.reader.workspace.report(failure("this entry has no `path` or `patch`", entry.span))
            return resources
        for document in self._documents(source, given, is_inline=given is get(entry, "patch")):
            listed = items(document, "items") if string(document, "kind") == "List" else [document]
            for patch in listed:
                with self._step():
                    resources = patches.apply(
                        resources, patch, entry, kinds=self.kinds, tables=self.fields.tables, budget=self.budget
                    )
        return resources

    def _replace(self, source: Kustomization, holder: Tree, resources: list[Item]) -> None:
        for entry in items(holder, "replacements"):
            path = get(entry, "path")
            written = self._documents(source, path) if path else [entry]
            for document in written:
                listed = document.items if isinstance(document, Sequence) else [document]
                for replacement in listed:
                    with self._step():
                        replacements.apply(resources, replacement, self.budget)

    def _plugins(self, source: Kustomization, entry: Tree) -> list[Tree]:
        """The configurations of transformers. Those of a folder are what its kustomization builds."""
        if _is_inline(entry):
            return self._documents(source, entry)
        outer, self._builds_plugins = self._builds_plugins, True
        try:
            with self._step(adds=True):
                path = self._part(source, entry)
                return [item.tree for item in self._resources_at(path, entry.span)]
            return []
        finally:
            self._builds_plugins = outer

    def _run_plugin(self, source: Kustomization, plugin: Tree, resources: list[Item]) -> list[Item]:
        """Run one of Kustomize's own transformers, which is configured in a file."""
        kind = string(plugin, "kind").removesuffix("Transformer") if string(plugin, "apiVersion") == "builtin" else ""
        if kind in ("Patch", "PatchJson6902") and get(plugin, "jsonOp") is None:
            return self._patch(source, plugin, resources)
        if kind == "PatchStrategicMerge":
            for entry in (*items(plugin, "paths"), *filter(None, [get(plugin, "patches")])):
                resources = self._patch(source, entry, resources)
        elif kind == "Replacement":
            self._replace(source, plugin, resources)
        elif kind == "ReplicaCount" and (replica := get(plugin, "replica")):
            transformers.set_replicas(resources, replica, self.fields)
        else:
            self._set_fields(kind, plugin, resources)
        return resources

    def _set_fields(self, kind: str, plugin: Tree, resources: list[Item]) -> None:
        specs = field_specs(items(plugin, "fieldSpecs"))
        if kind in ("Label", "Annotations"):
            transformers.add_pairs(resources, get(plugin, "labels") or get(plugin, "annotations"), specs)
        elif kind == "Namespace" and (namespace := get(plugin, "metadata", "namespace")):
            transformers.set_namespace(resources, namespace, self.fields, self.kinds, options=plugin)
        elif kind in ("Prefix", "Suffix", "PrefixSuffix"):
            for key in ("prefix", "suffix"):
                if affix := get(plugin, key):
                    transformers.add_affix(resources, affix, is_prefix=key == "prefix", fields=self.fields, only=specs)
        elif kind == "ImageTag" and (image := get(plugin, "imageTag")):
            transformers.set_image(resources, image, self.fields)
        else:
            raise NotCovered("this transformer is not covered, so it is not applied", plugin.span)

    def _documents(self, source: Kustomization, given: Tree, is_inline: bool = False) -> list[Tree]:
        """The documents of the file that a string names, or of the string itself."""
        with self._step(adds=True):
            if is_inline or _is_inline(given):
                return documents.embedded(given)
            path = self._part(source, given)
            self.files.add(path)
            return self.reader.documents(path, given.span)
        return []

    def _changes_by(self, source: Kustomization) -> str:
        """The text of all that a kustomization does to its resources, with that of its patches and components."""
        workspace = self.reader.workspace
        steps = {key: tree for key, tree in source.tree.entries.items() if key not in ("resources", "bases")}
        text = flattened(*steps.values())
        components = (f"./{string(entry)}" for entry in items(source.tree, "components"))
        files = Inputs(workspace).of_text("\n".join([text, *components]), source.folder)
        return "\n".join([*steps, text, *map(workspace.peek, files)])

    def _part(self, source: Kustomization, given: Tree) -> str:
        """As `_path`, for what a build cannot do without. One that is only made at deploy time is a blind spot."""
        path, workspace = self._path(source, given), self.reader.workspace
        if self._is_here(path):
            return path
        if placeholders.may_have_any(string(given)):
            raise self._unread(source, given, "this path has a placeholder, so what it names is not scanned")
        if reason := why_generated(workspace, path):
            raise self._unread(source, given, f"`{path}` is not there, but {reason}; make it before the scan")
        return path

    def _path(self, source: Kustomization, given: Tree) -> str:
        path = join(source.folder, string(given))
        if remotes.is_remote(string(given)) and not (path and self._is_here(path)):
            return self._downloaded(source, given)
        if path is None:
            raise InputError("this path leads outside the repository, so it is not read", given.span)
        if self.reader.is_absent_submodule(path):
            raise NotCovered("this path is in a submodule that is not checked out, so it is not scanned", given.span)
        return path

    def _is_here(self, path: str) -> bool:
        return self.reader.workspace.tree.is_file(path) or self.reader.workspace.tree.is_folder(path)

    def _downloaded(self, source: Kustomization, given: Tree) -> str:
        remote = None if placeholders.may_have_any(string(given)) else remotes.git_folder(string(given))
        if remote and (path := self.reader.workspace.downloaded(remote, given.span)):
            return path
        advice = FETCH_ADVICE if remote else "keep a copy in the repository, or run `kustomize build | sandpath scan -`"
        raise self._unread(source, given, f"this remote base is not fetched, so its objects are not scanned; {advice}")

    def _unread(self, source: Kustomization, given: Tree, message: str) -> NotCovered:
        """The blind spot for an entry that cannot be read, of which all that is known is put on record."""
        names = (string(given).partition("?")[0].rpartition("@")[2], *string(given).split("/"))
        around = "\n".join(map(self._changes_by, [*self._applying, source]))
        unread = Unread(names, given=string(given), namespace=string(source.tree, "namespace"), around=around)
        self.reader.diagnostics.describe(given.span, unread)
        return NotCovered(message, given.span)


def _is_inline(given: Tree) -> bool:
    """Whether a string is YAML itself, and not the path of a file."""
    return re.search(r"\n|: ", string(given)) is not None
