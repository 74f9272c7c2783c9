"""What the External Secrets operator puts into Secrets, where a store admits the namespace and may read the secret."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from analyzer.catalog import image_name
from analyzer.model.assumptions import Assumption, all_of, assume, if_maybe
from analyzer.model.facts import terraform as tf
from analyzer.model.nodes import Node
from analyzer.model.structs import replace
from analyzer.model.values import Piece, SymbolicString, Tristate
from analyzer.platforms.bridges.cluster_match import Hosting
from analyzer.platforms.bridges.provider import Cloud
from analyzer.platforms.bridges.secret_sync.copies import SecretCopy
from analyzer.platforms.bridges.secret_sync.readers import Readers, of_account
from analyzer.platforms.bridges.secret_sync.stores import FoundSecrets, Vault, Vaults, matches_expression
from analyzer.platforms.bridges.service_accounts import account_of, declared_accounts
from analyzer.platforms.bridges.table import JoinsTable, VaultType
from analyzer.platforms.bridges.trusts.claims import Account
from analyzer.platforms.cloud.assets import Asset
from analyzer.platforms.kubernetes.data import SECRET, Data, Entry, SecretData
from analyzer.platforms.kubernetes.fields import Field
from analyzer.platforms.kubernetes.objects import Objects
from analyzer.platforms.kubernetes.selectors import read_selector
from analyzer.platforms.kubernetes.workloads import Workload

_GROUP = "external-secrets.io"
_ACTION = re.compile(r"(\{\{.{0,512}?\}\})", re.DOTALL)
_FIELD = re.compile(r"""(?<![\w)])\.(\w+)|index \. "([^"]+)\"""")


class _Source(NamedTuple):
    """A vault that a store leads to, and who reads it there."""

    vault: Vault
    readers: Readers
    assumption: Assumption | None = None
    prefix: str = ""


def fill(
    objects: Objects, data: Data, workloads: Sequence[Workload], hosting: Hosting, vaults: Vaults
) -> Iterator[SecretCopy]:
    operator = Operator(objects, workloads, hosting, vaults)
    for root in objects.of_kind(_GROUP, "ExternalSecret"):
        name = root.at("spec.target.name").string(root.resource.name)
        yield from operator.sync(root["spec"], data.get(SECRET, (root.resource.namespace, name), root.span, root))
    for root in objects.of_kind(_GROUP, "ClusterExternalSecret"):
        outer = root["spec"]
        name = outer.at("externalSecretSpec.target.name").string(outer["externalSecretName"].string(root.resource.name))
        for namespace in list(objects.namespaces):
            if (chosen := _selects(objects, outer, namespace)) is not Tristate.NO:
                target = data.get(SECRET, (namespace, name), root.span, root)
                copies = operator.sync(outer["externalSecretSpec"], target)
                assumption = if_maybe(chosen, f"`{root.resource.name}` selects namespace `{namespace}`")
                yield from (replace(copy, assumption=all_of(copy.assumption, assumption)) for copy in copies)


def stores_closed_to(objects: Objects, namespace: str) -> list[Field]:
    stores = objects.of_kind(_GROUP, "ClusterSecretStore")
    return [store for store in stores if _serves(objects, store, namespace) is Tristate.NO]


def _serves(objects: Objects, store: Field, namespace: str) -> Tristate:
    conditions = store.at("spec.conditions").items()
    if not conditions:
        return Tristate.YES
    return Tristate.any(_selects(objects, condition, namespace) for condition in conditions)


def stores(objects: Objects) -> list[Field]:
    return objects.of_kind(_GROUP, "ClusterSecretStore") + objects.of_kind(_GROUP, "SecretStore")


class Operator:
    """The External Secrets operator of one cluster."""

    def __init__(self, objects: Objects, workloads: Sequence[Workload], hosting: Hosting, vaults: Vaults) -> None:
        self._objects = objects
        self._workloads = workloads
        self._hosting = hosting
        self._vaults = vaults
        self._table = objects.catalog.read(JoinsTable)
        self._rows = [row for row in self._table.vaults if row.cloud in vaults.clouds]

    def sync(self, spec: Field, target: SecretData) -> list[SecretCopy]:
        copies = [copy for item in spec["dataFrom"].items() for copy in self._spread(spec, item, target)]
        for item in spec["data"].items():
            copies += self._one(spec, item, target)
        return _templated(spec.at("target.template"), target, copies)

    def offered(self, stores: list[Field], namespace: str) -> Iterator[tuple[Field, Asset, Assumption | None]]:
        """All that some stores would fetch into a namespace."""
        for store in stores:
            if store.resource.kind == "SecretStore" and store.resource.namespace != namespace:
                continue
            for source in self._behind(store, namespace) or ():
                held = self._vaults.matching(source.vault, self._hosting, expression="", path=source.prefix, tags={})
                for secret, assumption in self._permitted(source, held):
                    yield store, secret, assumption

    def _one(self, spec: Field, item: Field, target: SecretData) -> Iterator[SecretCopy]:
        """An item of `data` fetches one secret, or a property of it, into one key."""
        key, remote = item["secretKey"].string(), item["remoteRef"]
        sources = self._sources(spec, item, target.key[0])
        named: FoundSecrets = []
        permitted: FoundSecrets = []
        for source in sources or ():
            candidates = self._named(source, remote["key"])
            named += candidates
            permitted += self._permitted(source, candidates)
        if sources is None or (named and not permitted):
            # Nothing is fetched, so the key is no longer the one that others fetch.
            target.entries.pop(key, None)
        for secret, assumption in permitted:
            part, span = remote["property"].string(), remote["key"].span
            target.entries[key] = Entry(self._vaults.value(secret, part), item.span)
            yield SecretCopy(secret=secret, target=target, key=key, whole=not part, span=span, assumption=assumption)

    def _spread(self, spec: Field, item: Field, target: SecretData) -> Iterator[SecretCopy]:
        """An item of `dataFrom` fetches all keys of one secret, or all secrets that a search finds."""
        name = item["extract"]["key"]
        for source in self._sources(spec, item, target.key[0]) or ():
            for secret, assumption in self._permitted(source, self._named(source, name)):
                target.entries |= {key: Entry(value, item.span) for key, value in self._vaults.keys(secret).items()}
                target.origin = secret.node.id
                yield SecretCopy(secret=secret, target=target, key=None, span=name.span, assumption=assumption)
            if item["find"].present:
                yield from self._searched(source, item, target)

    def _searched(self, source: _Source, item: Field, target: SecretData) -> Iterator[SecretCopy]:
        search = item["find"]
        matching = self._vaults.matching(
            source.vault,
            self._hosting,
            expression=search.at("name.regexp").string(),
            path=search["path"].string(),
            tags=search["tags"].text_map(),
        )
        for secret, assumption in self._permitted(source, matching):
            name = re.sub(r"[^\w.-]", "_", str(tf.text(secret.resource.attribute(source.vault.row.name))))
            target.entries[name] = Entry(self._vaults.value(secret), item.span)
            key = None if item["rewrite"].present else name
            yield SecretCopy(secret=secret, target=target, key=key, span=search.span, assumption=assumption)

    def _named(self, source: _Source, name: Field) -> FoundSecrets:
        text = name.text()
        return self._vaults.named(source.vault, SymbolicString.of(source.prefix, text), self._hosting) if text else []

    def _permitted(self, source: _Source, secrets: FoundSecrets) -> FoundSecrets:
        allowed = self._vaults.permitted(source.vault.cloud, source.readers, secrets)
        return [(secret, all_of(source.assumption, assumption)) for secret, assumption in allowed]

    def _sources(self, spec: Field, item: Field, namespace: str) -> list[_Source] | None:
        """Where an item may be fetched from. None if its store does not serve the namespace."""
        reference = item.at("sourceRef.storeRef")
        reference = reference if reference.present else spec["secretStoreRef"]
        kind, name = reference["kind"].string("SecretStore"), reference["name"].string()
        store = self._objects.find(_GROUP, kind, namespace if kind == "SecretStore" else "", name)
        if not store:
            unseen = assume(f"{kind} `{name}`, which is not in these files, leads there")
            return [_Source(Vault(self._vaults.clouds[row.cloud], row), None, unseen) for row in self._rows]
        return self._behind(store, namespace)

    def _behind(self, store: Field, namespace: str) -> list[_Source] | None:
        kind, name = store.resource.kind, store.resource.name
        admitted = Tristate.YES if kind == "SecretStore" else _serves(self._objects, store, namespace)
        if admitted is Tristate.NO:
            return None
        assumption = if_maybe(admitted, f"{kind} `{name}` admits namespace `{namespace}`")
        providers = [(row, store.at("spec.provider")[row.provider]) for row in self._rows]
        return [
            self._source(row, provider, namespace)._replace(assumption=assumption)
            for row, provider in providers
            if provider.present and provider["service"].string(row.service) == row.service
        ]

    def _source(self, row: VaultType, provider: Field, namespace: str) -> _Source:
        cloud = self._vaults.clouds[row.cloud]
        place = provider[row.store_place].string().removeprefix("https://").partition(".")[0]
        readers = self._readers(cloud, row, provider, namespace)
        return _Source(Vault(cloud, row, place), readers, prefix=provider["prefix"].string())

    def _readers(self, cloud: Cloud, row: VaultType, provider: Field, namespace: str) -> Readers:
        """The identities as which a store signs in."""
        if role := provider["role"].text():
            return [(identity, None) for identity in cloud.identities(role)] or None
        reference = provider.at(row.account)
        if reference.present:
            own = namespace if provider.resource.kind == "SecretStore" else reference["namespace"].string(namespace)
            return of_account(cloud, self._objects, self._hosting, Account(own, reference["name"].string()))
        if any(provider.at(path).present for path in row.credentials):
            return None
        return self._own_readers(cloud)

    def _own_readers(self, cloud: Cloud) -> Readers:
        """With no identity of its own, the operator falls back on that of its node, which is not known."""
        readers: list[tuple[Node, Assumption | None]] = []
        for account in self._own_accounts(cloud):
            readers += of_account(cloud, self._objects, self._hosting, account) or ()
        return readers or None

    def _own_accounts(self, cloud: Cloud) -> list[Account]:
        """The accounts of the operator's pods, or else those that have its name."""
        if accounts := [account_of(workload) for workload in self._workloads if self._is_operator(workload)]:
            return accounts
        known = dict.fromkeys([*declared_accounts(self._objects), *cloud.trusts.accounts])
        return [account for account in known if self._table.operator_names.match(account.name)]

    def _is_operator(self, workload: Workload) -> bool:
        images = (image_name(container.field["image"].string()) for container in workload.pod.containers)
        return any(map(self._table.operator_names.match, images))


def _selects(objects: Objects, condition: Field, namespace: str) -> Tristate:
    """Any one of a condition's lists and selectors is enough."""
    name = SymbolicString.of(namespace)
    answers = [listed.equals(name) for listed in condition["namespaces"].texts()]
    answers += [matches_expression(expression, name) for expression in condition["namespaceRegexes"].strings()]
    declared = objects.find("", "Namespace", "", namespace)
    labels = {**(declared.at("metadata.labels").text_map() if declared else {}), "kubernetes.io/metadata.name": name}
    for field in (condition["namespaceSelector"], *condition["namespaceSelectors"].items()):
        if field.present:
            selector = read_selector(field)
            is_unseen = not declared and any(wanted.key not in labels for wanted in selector.requirements)
            answers.append(Tristate.MAYBE if is_unseen else selector.matches(labels))
    return Tristate.any(answers)


def _templated(template: Field, target: SecretData, copies: list[SecretCopy]) -> list[SecretCopy]:
    """A template's keys replace the fetched ones, unless it asks for both."""
    fields = template["data"].entries()
    if not fields:
        return copies
    fetched, rendered = dict(target.entries), []
    if template["mergePolicy"].string() == "Merge" or template["templateFrom"].present:
        rendered += copies
    else:
        target.entries.clear()
        target.complete = True
    for key, field in fields.items():
        parts: list[Piece | SymbolicString] = []
        for index, part in enumerate(_ACTION.split(field.string())):
            if index % 2 == 0:  # the text between two actions
                parts.append(part)
                continue
            names = _fields_in(part)
            parts += [fetched[name].value if name in fetched else target.unknown(name) for name in names]
            rendered += _used_by(names, copies, key)
        target.entries[key] = Entry(SymbolicString.of(*parts), field.span)
    return rendered


def _fields_in(action: str) -> list[str]:
    return [dotted or indexed for dotted, indexed in _FIELD.findall(action)]


def _used_by(names: list[str], copies: list[SecretCopy], key: str) -> Iterator[SecretCopy]:
    """What an action that uses these fields puts under a key. A field of a secret that is spread is a part of it."""
    for copy in copies:
        if copy.key in names:
            yield replace(copy, key=key)
        elif copy.key is None:
            yield replace(copy, key=key, whole=copy.whole and not names)
