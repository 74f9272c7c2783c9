"""The Kubernetes objects and Helm releases that a root declares."""

from __future__ import annotations

import re
from collections.abc import Iterator

from msgspec import Struct

from analyzer.catalog import Catalog
from analyzer.catalog.globs import Globs
from analyzer.catalog.manifests import ManifestsTable
from analyzer.files.workspace import join
from analyzer.formats.terraform import budget
from analyzer.formats.terraform.functions.files import locate
from analyzer.formats.terraform.objects import manifest_files
from analyzer.formats.terraform.objects.blocks import Blocks, settled
from analyzer.formats.terraform.roots import Applied
from analyzer.formats.terraform.schema import KubernetesProviderTable
from analyzer.formats.terraform.values import Invalid, NotKnown
from analyzer.model.assumptions import Assumption, all_of
from analyzer.model.diagnostics import Code, Diagnostics
from analyzer.model.facts import kubernetes
from analyzer.model.facts import terraform as facts
from analyzer.model.facts.terraform import Provider, Resource
from analyzer.model.tree import Mapping, Scalar, Tree
from analyzer.model.unread import ANY_NAMESPACE, Unread, flattened
from analyzer.model.values import SymbolicString

_PREFIX = "kubernetes_"
_VERSION = re.compile(r"_v[0-9]+(?:(?:alpha|beta)[0-9]+)?")


class DeclaredObject(Struct, frozen=True):
    """An object, with the Terraform resource that applies it and what must hold for it to exist."""

    object: kubernetes.Resource
    by: Resource
    assumption: Assumption | None


class DeclaredRelease(Struct, frozen=True):
    """A release to render. `folder` is that of its chart, if it names one in the repository.

    `settings` are each a path, a value, and whether that stays a string. `unread` describes it for a blind spot.
    """

    folder: str | None
    by: Resource
    name: SymbolicString
    namespace: SymbolicString
    values: tuple[Tree, ...]
    has_all_values: bool
    settings: tuple[tuple[SymbolicString, Tree, bool], ...]
    unread: Unread


class RootObjects:
    """Reads the Kubernetes objects, Helm releases and cluster names of one root."""

    def __init__(self, applied: Applied, catalog: Catalog) -> None:
        self._applied = applied
        self._diagnostics = applied.files.workspace.diagnostics
        self._table = catalog.read(KubernetesProviderTable)
        self._blocks = catalog.view(Blocks)
        kinds = catalog.read(ManifestsTable).cluster_scoped
        self._cluster_scoped = Globs(kind if "/" in kind else f"*/{kind}" for kind in kinds)

    def declared(self) -> list[DeclaredObject]:
        objects = []
        for resource in self._applied.root.resources:
            if resource.is_data:
                continue
            for tree in self._trees(resource):
                if made := self._object(settled(tree), resource):
                    objects.append(DeclaredObject(made, resource, all_of(resource.assumption, tree.assumption)))
        self._report_deployers(objects)
        return objects

    def _report_deployers(self, objects: list[DeclaredObject]) -> None:
        deployers = [item for item in objects if f"{item.object.group}/{item.object.kind}" in self._table.deployers]
        if not deployers:
            return
        first, *others = deployers
        more = f" and {len(others)} more like it deploy" if others else " deploys"
        message = f"what {first.object.kind} `{first.object.name}`{more} is not followed from Terraform"
        self._diagnostics.blind_spot(
            Code.UNREAD_DEPLOYMENT, f"{message}; pipe its rendering into `sandpath scan -`", first.by.span
        )

    def releases(self) -> list[DeclaredRelease]:
        return [self._release(resource) for resource in self._applied.root.managed(*self._table.releases)]

    def _release(self, resource: Resource) -> DeclaredRelease:
        with budget.metered(budget.StepBudget()):
            folder = self._chart(resource)
        # Where the chart may not be read, its own blind spot covers values that cannot be.
        diagnostics = self._diagnostics if folder else Diagnostics()
        texts = facts.elements(resource.get("values"))
        by_text = [manifest_files.documents(text, resource.address, diagnostics) for text in texts]
        layers = [layer for found in by_text for layer in found]
        are_known = all(isinstance(layer, Mapping) and not facts.is_open(layer) for layer in layers)
        return DeclaredRelease(
            folder=folder,
            by=resource,
            name=facts.text(resource.get("name")) or SymbolicString(),
            namespace=facts.text(resource.get("namespace")) or SymbolicString(),
            values=tuple(map(settled, layers)),
            has_all_values=are_known and (folder is not None or not diagnostics.sorted()),
            settings=tuple(_set_blocks(resource)),
            unread=_unread_release(resource),
        )

    def cluster(self, provider: Provider) -> str | None:
        """The name of a provider's cluster. It needs one where the user gave one, or the root talks to several."""
        chosen = self._applied.choice.cluster if self._applied.choice else None
        servers = {self._server(other) for other in self._applied.root.providers if other.name == provider.name}
        if len(servers - {()}) < 2:
            return chosen
        aliases = self._aliases_of_server(provider)
        if not provider.alias or "" in aliases:
            return chosen or "default"
        return min(aliases, default=provider.alias)

    def _aliases_of_server(self, provider: Provider) -> list[str]:
        """The aliases of the providers that talk to the same cluster as this one. A default provider's is empty."""
        server = self._server(provider)
        if not server:
            return []
        return [other.alias or "" for other in self._applied.root.providers if self._server(other) == server]

    def _server(self, provider: Provider) -> tuple[SymbolicString | None, ...]:
        if provider.name not in ("kubernetes", "kubectl", "helm"):
            return ()
        block = facts.get(provider.arguments, "kubernetes") or provider.arguments
        found = tuple(facts.text(facts.get(block, key)) for key in self._table.cluster_arguments)
        return found if any(found) else ()

    def _chart(self, resource: Resource) -> str | None:
        chart, repository, files = resource.get("chart"), resource.get("repository"), self._applied.files
        try:
            if repository and facts.literal(repository) != "":
                folder = locate(files, repository)
                path = folder and join(folder, facts.literal(chart) or "..")
            else:
                path = locate(files, chart) if chart else None
        except (NotKnown, Invalid):
            return None
        return path if path and files.workspace.tree.is_file(join(path, "Chart.yaml") or "") else None

    def _read(self, text: Tree | None, resource: Resource) -> list[Tree]:
        return manifest_files.documents(text, resource.address, self._diagnostics)

    def _trees(self, resource: Resource) -> Iterator[Tree]:
        name = _VERSION.sub("", resource.type.removeprefix(_PREFIX))
        if argument := self._table.manifests.get(resource.type):
            for tree in self._read(resource.get(argument), resource):
                yield from _objects_in(tree)
        elif resource.type.startswith(_PREFIX) and name in self._table.kinds:
            version, _, kind = self._table.kinds[name].rpartition("/")
            tree = self._blocks.fields(resource.arguments, kind)
            for key, value in (("apiVersion", version), ("kind", kind)):
                tree.entries[key], tree.keys[key] = Scalar(value, resource.span), resource.span
            yield tree
        elif resource.type.startswith(_PREFIX) and name not in self._table.harmless:
            message = f"`{resource.type}` is not modelled, so what `{_block(resource)}` changes is not analysed"
            self._diagnostics.blind_spot(Code.UNSUPPORTED, message, resource.span)

    def _object(self, tree: Tree, resource: Resource) -> kubernetes.Resource | None:
        version, kind = (facts.literal(facts.get(tree, key)) for key in ("apiVersion", "kind"))
        if not isinstance(tree, Mapping) or not version or not kind:
            message = f"the `apiVersion` and `kind` of `{_block(resource)}` are not known, so it is not scanned"
            self._diagnostics.blind_spot(Code.UNREAD_DEPLOYMENT, message, resource.span)
            return None
        if kind == "CustomResourceDefinition":
            return None
        group = version.rpartition("/")[0]
        name = _object_name(tree, resource)
        namespace = (
            _spelt(resource.arguments, "override_namespace") or _spelt(tree, "metadata", "namespace") or "default"
        )
        if self._cluster_scoped.match(f"{group}/{kind}"):
            namespace = ""
        return kubernetes.Resource(
            group=group, kind=kind, name=name, namespace=namespace, tree=tree, span=tree.keys["kind"]
        )


def _objects_in(document: Tree) -> list[Tree]:
    """The items of a `List`, or else the document itself."""
    items = facts.get(document, "items")
    is_list = (facts.literal(facts.get(document, "kind")) or "").endswith("List")
    return facts.elements(items) if is_list and items else [document]


def _object_name(tree: Tree, resource: Resource) -> str:
    written = _spelt(tree, "metadata", "name") or _spelt(tree, "metadata", "generateName").rstrip("-.")
    return written or ("default" if "default_service_account" in resource.type else resource.name)


def _set_blocks(release: Resource) -> Iterator[tuple[SymbolicString, Tree, bool]]:
    for key in ("set", "set_list", "set_sensitive", "set_wo"):
        for block in facts.elements(release.get(key)):
            name, value = facts.text(facts.get(block, "name")), facts.get(block, "value")
            if name and value:
                yield name, settled(value), facts.literal(facts.get(block, "type")) in ("string", "literal")


def _spelt(tree: Tree, *path: str) -> str:
    return str(facts.text(facts.get(tree, *path)) or "")


def _unread_release(resource: Resource) -> Unread:
    names = (facts.literal(resource.get(key)) for key in ("name", "chart"))
    namespace = resource.get("namespace")
    return Unread(
        names=(_block(resource), *filter(None, names)),
        given=flattened(resource.arguments),
        namespace=(facts.literal(namespace) or ANY_NAMESPACE) if namespace else "default",
    )


def _block(resource: Resource) -> str:
    return f"{resource.type}.{resource.name}"
