"""What the External Secrets operator puts into Secrets, where a store admits the namespace and may read the secret."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct

from analyzer.catalog import image_name, patterns
from analyzer.model.assumptions import Assumption, all_of, assume, if_maybe
from analyzer.model.facts import terraform as tf
from analyzer.model.spans import Span
from analyzer.model.structs import replace
from analyzer.model.values import Piece, SymbolicString, Tristate
from analyzer.platforms.bridges.cluster_match import Hosting
from analyzer.platforms.bridges.provider import Account, Cloud
from analyzer.platforms.bridges.secret_sync.stores import Found, Readers, Row, Vault, Vaults, matches_expression
from analyzer.platforms.bridges.workload_identity import account_of
from analyzer.platforms.cloud.assets import Asset
from analyzer.platforms.kubernetes.data import SECRET, Data, Entry, SecretData
from analyzer.platforms.kubernetes.fields import Field
from analyzer.platforms.kubernetes.objects import Objects
from analyzer.platforms.kubernetes.selectors import read_selector
from analyzer.platforms.kubernetes.workloads import Workload

_GROUP = "external-secrets.io"
_ACTION = re.compile(r"(\{\{.{0,512}?\}\})", re.DOTALL)
_FIELD = re.compile(r"""(?<![\w)])\.(\w+)|index \. "([^"]+)\"""")


class Copy(Struct, frozen=True):
    """A cloud's secret, or with `whole` off a part of it, is under `key` in a bundle, or with no key spread over it.

    `only` is the one workload for which it is fetched.
    """

    bundle: SecretData
    key: str | None
    secret: Asset
    whole: bool
    span: Span
    assumption: Assumption | None
    only: Workload | None = None


class _Source(NamedTuple):
    vault: Vault
    readers: Readers
    assumption: Assumption | None = None
    prefix: str = ""


def fill(
    objects: Objects, data: Data, workloads: Sequence[Workload], hosting: Hosting, vaults: Vaults
) -> Iterator[Copy]:
    operator = Operator(objects, workloads, hosting, vaults)
    for root in objects.of_kind(_GROUP, "ExternalSecret"):
        name = root.at("spec.target.name").string(root.resource.name)
        yield from operator.sync(root["spec"], data.get(SECRET, (root.resource.namespace, name), root.span, root))
    for root in objects.of_kind(_GROUP, "ClusterExternalSecret"):
        outer = root["spec"]
        name = outer.at("externalSecretSpec.target.name").string(outer["externalSecretName"].string(root.resource.name))
        for namespace in list(objects.namespaces):
            if (chosen := _selects(objects, outer, namespace)) is not Tristate.NO:
                copies = operator.sync(
                    outer["externalSecretSpec"], data.get(SECRET, (namespace, name), root.span, root)
                )
                assumption = if_maybe(chosen, f"`{root.resource.name}` selects namespace `{namespace}`")
                yield from (replace(each, assumption=all_of(each.assumption, assumption)) for each in copies)


def stores_closed_to(objects: Objects, namespace: str) -> list[Field]:
    stores = objects.of_kind(_GROUP, "ClusterSecretStore")
    return [store for store in stores if _serves(objects, store, namespace) is Tristate.NO]


def _serves(objects: Objects, store: Field, namespace: str) -> Tristate:
    conditions = store.at("spec.conditions").items()
    return Tristate.any(_selects(objects, each, namespace) for each in conditions) if conditions else Tristate.YES


def stores(objects: Objects) -> list[Field]:
    return objects.of_kind(_GROUP, "ClusterSecretStore") + objects.of_kind(_GROUP, "SecretStore")


class Operator:
    def __init__(self, objects: Objects, workloads: Sequence[Workload], hosting: Hosting, vaults: Vaults) -> None:
        self._objects = objects
        self._workloads = workloads
        self._hosting = hosting
        self._vaults = vaults
        self._table = objects.catalog.table("joins")
        self._rows = [row for row in self._table["vaults"] if row["cloud"] in vaults.clouds]

    def sync(self, spec: Field, bundle: SecretData) -> list[Copy]:
        copies = [copy for item in spec["dataFrom"].items() for copy in self._spread(spec, item, bundle)]
        for item in spec["data"].items():
            copies += self._one(spec, item, bundle)
        return _templated(spec.at("target.template"), bundle, copies)

    def offered(self, stores: list[Field], namespace: str) -> Iterator[tuple[Field, Asset, Assumption | None]]:
        """All that some stores would fetch into a namespace."""
        for store in (
            each for each in stores if each.resource.kind != "SecretStore" or each.resource.namespace == namespace
        ):
            for source in self._behind(store, namespace) or ():
                found = self._vaults.matching(source.vault, "", source.prefix, {}, self._hosting)
                yield from ((store, *each) for each in self._permitted(source, found))

    def _one(self, spec: Field, item: Field, bundle: SecretData) -> Iterator[Copy]:
        key, remote = item["secretKey"].string(), item["remoteRef"]
        sources = self._sources(spec, item, bundle.key[0])
        named = [(source, self._named(source, remote["key"])) for source in sources or ()]
        found = [each for source, candidates in named for each in self._permitted(source, candidates)]
        if sources is None or (not found and any(candidates for _, candidates in named)):
            # Nothing is fetched, so the key is no longer the one that others fetch.
            bundle.entries.pop(key, None)
        for asset, assumption in found:
            part = remote["property"].string()
            bundle.entries[key] = Entry(self._vaults.value(asset, part), item.span)
            yield Copy(bundle, key, asset, not part, remote["key"].span, assumption)

    def _spread(self, spec: Field, item: Field, bundle: SecretData) -> Iterator[Copy]:
        extract, search = item["extract"], item["find"]
        for source in self._sources(spec, item, bundle.key[0]) or ():
            for asset, assumption in self._permitted(source, self._named(source, extract["key"])):
                bundle.entries |= {key: Entry(value, item.span) for key, value in self._vaults.keys(asset).items()}
                bundle.origin = asset.node.id
                yield Copy(bundle, None, asset, True, extract["key"].span, assumption)
            if search.present:
                terms = search.at("name.regexp").string(), search["path"].string(), search["tags"].text_map()
                for asset, assumption in self._permitted(
                    source, self._vaults.matching(source.vault, *terms, self._hosting)
                ):
                    key = re.sub(r"[^\w.-]", "_", str(tf.text(asset.resource.attribute(source.vault.row["name"]))))
                    bundle.entries[key] = Entry(self._vaults.value(asset), item.span)
                    yield Copy(bundle, None if item["rewrite"].present else key, asset, True, search.span, assumption)

    def _named(self, source: _Source, name: Field) -> Found:
        text = name.text()
        return self._vaults.named(source.vault, SymbolicString.of(source.prefix, text), self._hosting) if text else []

    def _permitted(self, source: _Source, found: Found) -> Found:
        allowed = self._vaults.permitted(source.vault.cloud, source.readers, found)
        return [(asset, all_of(source.assumption, why)) for asset, why in allowed]

    def _sources(self, spec: Field, item: Field, namespace: str) -> list[_Source] | None:
        """Where an item may be fetched from. None if its store does not serve the namespace."""
        reference = item.at("sourceRef.storeRef")
        reference = reference if reference.present else spec["secretStoreRef"]
        kind, name = reference["kind"].string("SecretStore"), reference["name"].string()
        store = self._objects.find(_GROUP, kind, namespace if kind == "SecretStore" else "", name)
        if not store:
            unseen = assume(f"{kind} `{name}`, which is not in these files, leads there")
            return [_Source(Vault(self._vaults.clouds[row["cloud"]], row), None, unseen) for row in self._rows]
        return self._behind(store, namespace)

    def _behind(self, store: Field, namespace: str) -> list[_Source] | None:
        kind, name = store.resource.kind, store.resource.name
        admitted = Tristate.YES if kind == "SecretStore" else _serves(self._objects, store, namespace)
        if admitted is Tristate.NO:
            return None
        assumption = if_maybe(admitted, f"{kind} `{name}` admits namespace `{namespace}`")
        providers = [(row, store.at("spec.provider")[row["provider"]]) for row in self._rows]
        return [
            self._source(row, provider, namespace)._replace(assumption=assumption)
            for row, provider in providers
            if provider.present and provider["service"].string(row.get("service", "")) == row.get("service", "")
        ]

    def _source(self, row: Row, provider: Field, namespace: str) -> _Source:
        cloud = self._vaults.clouds[row["cloud"]]
        place = provider[row["store_place"]].string().removeprefix("https://").partition(".")[0]
        readers = self._readers(cloud, row, provider, namespace)
        return _Source(Vault(cloud, row, place), readers, prefix=provider["prefix"].string())

    def _readers(self, cloud: Cloud, row: Row, provider: Field, namespace: str) -> Readers:
        if role := provider["role"].text():
            return [(each, None) for each in cloud.identities(role)] or None
        reference = provider.at(row["account"])
        if reference.present:
            own = namespace if provider.resource.kind == "SecretStore" else reference["namespace"].string(namespace)
            accounts = [(own, reference["name"].string())]
        elif any(provider.at(path).present for path in row["credentials"]):
            return None
        else:
            accounts = self._own_accounts(cloud)
        found = [self._vaults.readers(cloud, self._objects, self._hosting, each, None) for each in accounts]
        readers = [reader for each in found for reader in each or ()]
        # With no identity of its own, the operator falls back on that of its node.
        return readers if readers or (reference.present and None not in found) else None

    def _own_accounts(self, cloud: Cloud) -> list[Account]:
        is_operator = patterns(self._table["operator_names"]).match
        found = [
            account_of(each)
            for each in self._workloads
            if any(is_operator(image_name(container.field["image"].string())) for container in each.pod.containers)
        ]
        declared = [
            (each.resource.namespace, each.resource.name) for each in self._objects.of_kind("", "ServiceAccount")
        ]
        return found or [each for each in dict.fromkeys([*declared, *cloud.accounts()]) if is_operator(each[1])]


def _selects(objects: Objects, condition: Field, namespace: str) -> Tristate:
    """Any one of a condition's lists and selectors is enough."""
    name = SymbolicString.of(namespace)
    answers = [each.equals(name) for each in condition["namespaces"].texts()]
    answers += [matches_expression(each, name) for each in condition["namespaceRegexes"].strings()]
    declared = objects.find("", "Namespace", "", namespace)
    labels = {**(declared.at("metadata.labels").text_map() if declared else {}), "kubernetes.io/metadata.name": name}
    for field in (condition["namespaceSelector"], *condition["namespaceSelectors"].items()):
        if field.present:
            selector = read_selector(field)
            is_unseen = not declared and any(each.key not in labels for each in selector.requirements)
            answers.append(Tristate.MAYBE if is_unseen else selector.matches(labels))
    return Tristate.any(answers)


def _templated(template: Field, bundle: SecretData, copies: list[Copy]) -> list[Copy]:
    """A template's keys replace the fetched ones, unless it asks for both."""
    fields = template["data"].entries()
    if not fields:
        return copies
    fetched, found = dict(bundle.entries), []
    if template["mergePolicy"].string() == "Merge" or template["templateFrom"].present:
        found += copies
    else:
        bundle.entries.clear()
        bundle.complete = True
    for key, field in fields.items():
        parts: list[Piece | SymbolicString] = []
        for index, part in enumerate(_ACTION.split(field.string())):
            names = [first or second for first, second in _FIELD.findall(part)] if index % 2 else []
            parts += [fetched[name].value if name in fetched else bundle.unknown(name) for name in names]
            parts += [] if index % 2 else [part]
            used = [each for each in copies if each.key in names or (each.key is None and index % 2)]
            found += [replace(each, key=key, whole=each.whole and (each.key is not None or not names)) for each in used]
        bundle.entries[key] = Entry(SymbolicString.of(*parts), field.span)
    return found
