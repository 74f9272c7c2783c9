"""The Kubernetes objects and Helm releases that a root declares."""

from __future__ import annotations

import re
from collections.abc import Iterator

from msgspec import Struct

from analyzer.catalog import Catalog, patterns
from analyzer.files.workspace import join
from analyzer.formats.terraform import budget
from analyzer.formats.terraform.functions.files import locate
from analyzer.formats.terraform.objects import manifest_files
from analyzer.formats.terraform.objects.blocks import Blocks, settled
from analyzer.formats.terraform.roots import Applied
from analyzer.formats.terraform.values import Invalid, NotKnown
from analyzer.model.assumptions import Assumption, all_of
from analyzer.model.diagnostics import Code
from analyzer.model.facts import kubernetes
from analyzer.model.facts import terraform as facts
from analyzer.model.facts.terraform import Provider, Resource
from analyzer.model.tree import Mapping, Scalar, Tree
from analyzer.model.unread import ANY_NAMESPACE, Unread, flattened
from analyzer.model.values import SymbolicString

_PREFIX = "kubernetes_"
_VERSION = re.compile(r"_v[0-9]+(?:(?:alpha|beta)[0-9]+)?")


class Declared(Struct, frozen=True):
    """An object, with the Terraform resource that applies it and what must hold for it to exist."""

    object: kubernetes.Resource
    by: Resource
    assumption: Assumption | None


class Release(Struct, frozen=True):
    """A chart of the repository to render. `settings` are each a path, a value, and whether that stays a string."""

    chart: str
    by: Resource
    name: SymbolicString
    namespace: SymbolicString
    values: tuple[Tree, ...]
    settings: tuple[tuple[SymbolicString, Tree, bool], ...]


class Objects:
    def __init__(self, applied: Applied, catalog: Catalog) -> None:
        self._applied = applied
        self._diagnostics = applied.files.workspace.diagnostics
        self._table = catalog.table("terraform_kubernetes")
        self._blocks = catalog.view(Blocks)
        rows = catalog.table("manifests")["cluster_scoped"]
        self._cluster_scoped = patterns(row if "/" in row else f"*/{row}" for row in rows)

    def declared(self) -> list[Declared]:
        found = [
            Declared(made, resource, all_of(resource.assumption, tree.assumption))
            for resource in self._applied.root.resources
            if not resource.is_data
            for tree in self._trees(resource)
            if (made := self._object(settled(tree), resource))
        ]
        deployers = [each for each in found if f"{each.object.group}/{each.object.kind}" in self._table["deployers"]]
        for first in deployers[:1]:
            more = f" and {len(deployers) - 1} more like it deploy" if deployers[1:] else " deploys"
            message = f"what {first.object.kind} `{first.object.name}`{more} is not followed from Terraform"
            self._diagnostics.blind_spot(
                Code.UNREAD_DEPLOYMENT, f"{message}; pipe its rendering into `sandpath scan -`", first.by.span
            )
        return found

    def releases(self) -> list[Release]:
        found = []
        for resource in self._applied.root.managed(*self._table["releases"]):
            with budget.metered(budget.Budget()):
                chart = self._chart(resource)
            if chart is None:
                message = f"the chart of `{_block(resource)}` is not in this repository, so it is not scanned"
                self._diagnostics.blind_spot(
                    Code.UNREAD_CHART, f"{message}; pipe its rendering into `sandpath scan -`", resource.span
                )
                self._diagnostics.describe(resource.span, _unread_release(resource))
                continue
            layers = [each for text in facts.elements(resource.get("values")) for each in self._read(text, resource)]
            if not all(isinstance(each, Mapping) and not facts.is_open(each) for each in layers):
                message = f"some `values` of `{_block(resource)}` are not known, so its chart is rendered without them"
                self._diagnostics.blind_spot(Code.UNKNOWN_VALUE, message, resource.span)
            settings = [
                (name, settled(value), facts.literal(facts.get(each, "type")) in ("string", "literal"))
                for key in ("set", "set_list", "set_sensitive", "set_wo")
                for each in facts.elements(resource.get(key))
                if (name := facts.text(facts.get(each, "name"))) and (value := facts.get(each, "value"))
            ]
            name, namespace = (facts.text(resource.get(key)) or SymbolicString() for key in ("name", "namespace"))
            found.append(Release(chart, resource, name, namespace, tuple(map(settled, layers)), tuple(settings)))
        return found

    def cluster(self, provider: Provider) -> str | None:
        """The name of a provider's cluster. It needs one where the user gave one, or the root talks to several."""
        chosen = self._applied.choice.cluster if self._applied.choice else None
        own = [each for each in self._applied.root.providers if self._server(each)]
        server = self._server(provider)
        usual = [self._server(each) for each in own if not each.alias]
        if len({self._server(each) for each in own if each.name == provider.name}) < 2:
            return chosen
        if not provider.alias or server in usual:
            return chosen or "default"
        return min(each.alias or "" for each in own if self._server(each) == server) if server else provider.alias

    def _server(self, provider: Provider) -> tuple[SymbolicString | None, ...]:
        if provider.name not in ("kubernetes", "kubectl", "helm"):
            return ()
        block = facts.get(provider.arguments, "kubernetes") or provider.arguments
        found = tuple(facts.text(facts.get(block, key)) for key in self._table["cluster_arguments"])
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
        if argument := self._table["manifests"].get(resource.type):
            for tree in self._read(resource.get(argument), resource):
                is_list = (facts.literal(facts.get(tree, "kind")) or "").endswith("List") and facts.get(tree, "items")
                yield from facts.elements(facts.get(tree, "items")) if is_list else [tree]
        elif resource.type.startswith(_PREFIX) and name in self._table["kinds"]:
            version, _, kind = self._table["kinds"][name].rpartition("/")
            tree = self._blocks.fields(resource.arguments, kind)
            for key, value in (("apiVersion", version), ("kind", kind)):
                tree.entries[key], tree.keys[key] = Scalar(value, resource.span), resource.span
            yield tree
        elif resource.type.startswith(_PREFIX) and name not in self._table["harmless"]:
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
        name, prefix, namespace = (_spelt(tree, "metadata", key) for key in ("name", "generateName", "namespace"))
        name = (
            name or prefix.rstrip("-.") or ("default" if "default_service_account" in resource.type else resource.name)
        )
        namespace = str(facts.text(resource.get("override_namespace")) or "") or namespace or "default"
        if self._cluster_scoped.match(f"{group}/{kind}"):
            namespace = ""
        return kubernetes.Resource(group, kind, name, namespace, tree, tree.keys["kind"])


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
