"""The secrets of a cloud as a controller in the cluster finds them: by name, and if its identity may read them."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain

from msgspec import Struct

from analyzer.model import patterns
from analyzer.model.assumptions import Assumption, all_of, assume, if_maybe
from analyzer.model.edges import Access
from analyzer.model.facts import terraform as tf
from analyzer.model.inventory import ConfigValue, Inventory, ValueKind
from analyzer.model.nodes import Node
from analyzer.model.values import Symbol, SymbolicString, Tristate
from analyzer.platforms.bridges.cluster_match import Hosting
from analyzer.platforms.bridges.provider import Cloud
from analyzer.platforms.bridges.secret_sync.readers import Readers
from analyzer.platforms.bridges.table import VaultType
from analyzer.platforms.cloud.assets import Asset

FoundSecrets = list[tuple[Asset, Assumption | None]]

_LONGEST_NAME = 2048
_UNKNOWN_READER = assume("the identity that fetches it, which is not in these files, may read it")
_PLAIN_EXPRESSION = re.compile(r"(\^?)((?:\.\*|\\[./-]|[\w/.-])*)(\$?)")


class Vault(Struct, frozen=True):
    """One service of one cloud. `place` is the region, project or key vault, if that is said."""

    cloud: Cloud
    row: VaultType
    place: str = ""


class Vaults:
    """The secrets of all clouds, with what is known of their values."""

    def __init__(self, clouds: Sequence[Cloud], inventory: Inventory) -> None:
        self.clouds = {cloud.name: cloud for cloud in clouds}
        self._inventory = inventory
        self._readable: dict[Node, dict[Node, Assumption | None]] = {}
        self._names: dict[str, dict[str | None, list[tuple[Asset, SymbolicString]]]] = {}
        self._held: defaultdict[Node, list[ConfigValue]] = defaultdict(list)
        if clouds:
            for setting in inventory.settings:
                self._held[setting.holder].append(setting)

    def named(self, vault: Vault, name: SymbolicString, hosting: Hosting) -> FoundSecrets:
        index, spelt = self._index(vault), str(name)
        for spelling in vault.row.spellings:
            if (match := spelling.fullmatch(spelt[:_LONGEST_NAME])) and match[1] in index:
                spelt = match[1]
        exact: FoundSecrets = [(asset, None) for asset, _ in index.get(spelt, ())]
        return _within(vault, exact or self._perhaps_named(vault, name), hosting)

    def _perhaps_named(self, vault: Vault, name: SymbolicString) -> FoundSecrets:
        index = self._index(vault)
        candidates = chain(*index.values()) if name.literal is None else index.get(None, [])
        return [
            (asset, assume(f"it is {asset.node} that is meant"))
            for asset, own in candidates
            if _has_text(own) and _has_text(name) and own.equals(name) is not Tristate.NO
        ]

    def matching(
        self, vault: Vault, hosting: Hosting, *, expression: str, path: str, tags: Mapping[str, SymbolicString]
    ) -> FoundSecrets:
        """The secrets that a search finds."""
        secrets: FoundSecrets = []
        for asset, name in chain(*self._index(vault).values()):
            fits = matches_expression(expression, name) & patterns.matches(SymbolicString.of(path, "*"), name)
            fits &= Tristate.all(
                value.equals(SymbolicString.of(asset.node.labels.get(key, "\0"))) for key, value in tags.items()
            )
            if fits is not Tristate.NO:
                secrets.append((asset, if_maybe(fits, f"the search finds {asset.node}")))
        return _within(vault, secrets, hosting)

    def permitted(self, cloud: Cloud, readers: Readers, secrets: FoundSecrets) -> FoundSecrets:
        """Those of the secrets that one of the readers may read."""
        if readers is None:
            return [(asset, all_of(assumption, _UNKNOWN_READER)) for asset, assumption in secrets]
        allowed = []
        for asset, assumption in secrets:
            ways = [
                all_of(is_reader, readable[asset.node])
                for reader, is_reader in readers
                if asset.node in (readable := self._may_read(cloud, reader))
            ]
            if ways:
                allowed.append((asset, all_of(assumption, min(ways, key=bool))))
        return allowed

    def keys(self, asset: Asset) -> dict[str, SymbolicString]:
        """The known keys of a secret that is a JSON object."""
        own = asset.node.name, *(name.rpartition("/")[2] for name in asset.node.names), asset.resource.name, "value"
        return {setting.name: setting.value for setting in self._held[asset.node] if setting.name not in own}

    def value(self, asset: Asset, key: str = "") -> SymbolicString:
        """The value of a secret or of one key. An unknown one is the same symbol as for the cloud's own workloads."""
        known = [setting for setting in self._held[asset.node] if key in ("", setting.name)]
        if not known:
            value = SymbolicString.of(Symbol(f"{asset.node.id}:{key}", asset.node.name, unique=True))
            self.hold(asset, key or "value", value)
            return value
        if key or len(known) == 1:
            return known[0].value
        return SymbolicString.of(*(SymbolicString.of(setting.name, "=", setting.value, "\n") for setting in known))

    def hold(self, asset: Asset, key: str, value: SymbolicString) -> None:
        if all(setting.value != value for setting in self._held[asset.node]):
            setting = ConfigValue(asset.node, key, value, ValueKind.SECRET, asset.resource.span)
            self._held[asset.node].append(setting)
            self._inventory.settings.append(setting)

    def _may_read(self, cloud: Cloud, identity: Node) -> dict[Node, Assumption | None]:
        if identity not in self._readable:
            edges = (edge for edge in cloud.data_edges(identity) if edge.grants is Access.READ)
            surest_last = sorted(edges, key=lambda edge: not edge.assumes)
            self._readable[identity] = {edge.target: edge.assumes for edge in surest_last}
        return self._readable[identity]

    def _index(self, vault: Vault) -> dict[str | None, list[tuple[Asset, SymbolicString]]]:
        kind = vault.row.type
        if kind not in self._names:
            index = self._names[kind] = {}
            for asset in vault.cloud.assets.of_type(kind):
                name = tf.text(asset.resource.attribute(vault.row.name)) or SymbolicString()
                index.setdefault(name.literal, []).append((asset, name))
        return self._names[kind]


def _within(vault: Vault, secrets: FoundSecrets, hosting: Hosting) -> FoundSecrets:
    return [(asset, assumption) for asset, assumption in secrets if hosting.admits(asset.node) and _is_in(vault, asset)]


def _is_in(vault: Vault, secret: Asset) -> bool:
    """Whether a secret may be in the vault's region, project or key vault."""
    place = str(tf.text(secret.resource.attribute(vault.row.place)) or "").rpartition("/")[2].lower()
    return not vault.place or not place or "$" in place + vault.place or place == vault.place.lower()


def _has_text(name: SymbolicString) -> bool:
    return any(isinstance(piece, str) for piece in name.pieces)


def matches_expression(expression: str, name: SymbolicString) -> Tristate:
    """No regular expression from the input is run: one that is more than a pattern may match anything."""
    match = _PLAIN_EXPRESSION.fullmatch(expression) if len(expression) < 512 else None
    if not match:
        return Tristate.MAYBE
    body = re.sub(r"\.\*|\\.|\.", lambda part: {".*": "*", ".": "?"}.get(part[0], part[0][-1]), match[2])
    return patterns.matches(SymbolicString.of("" if match[1] else "*", body, "" if match[3] else "*"), name)
