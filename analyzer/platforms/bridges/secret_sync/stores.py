"""The secrets of a cloud as a controller in the cluster finds them: by name, and if its identity may read them."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from msgspec import Struct

from analyzer.model import patterns
from analyzer.model.assumptions import Assumption, all_of, assume
from analyzer.model.edges import Access
from analyzer.model.facts import terraform as tf
from analyzer.model.inventory import ConfigValue, Inventory, ValueKind
from analyzer.model.nodes import Node
from analyzer.model.values import Symbol, SymbolicString, Tristate
from analyzer.platforms.bridges.cluster_match import Hosting
from analyzer.platforms.bridges.provider import Account, Claim, Cloud
from analyzer.platforms.bridges.workload_identity import is_meant, namings
from analyzer.platforms.cloud.assets import Asset
from analyzer.platforms.kubernetes.objects import Objects

Row = Mapping[str, Any]
Found = list[tuple[Asset, Assumption | None]]
Readers = list[tuple[Node, Assumption | None]] | None  # None if it is not known who reads

_UNKNOWN_READER = assume("the identity that fetches it, which is not in these files, may read it")
_PLAIN_EXPRESSION = re.compile(r"(\^?)((?:\.\*|\\[./-]|[\w/.-])*)(\$?)")


class Vault(Struct, frozen=True):
    """One service of one cloud. `place` is the region, project or key vault, if that is said."""

    cloud: Cloud
    row: Row
    place: str = ""


class Vaults:
    def __init__(self, clouds: Sequence[Cloud], inventory: Inventory) -> None:
        self.clouds = {cloud.name: cloud for cloud in clouds}
        self._inventory = inventory
        self._readable: dict[Node, dict[Node, Assumption | None]] = {}
        self._names: dict[str, dict[str | None, list[tuple[Asset, SymbolicString]]]] = {}
        self._held: defaultdict[Node, list[ConfigValue]] = defaultdict(list)
        for setting in inventory.settings if clouds else ():
            self._held[setting.holder].append(setting)

    def named(self, vault: Vault, name: SymbolicString, hosting: Hosting) -> Found:
        index = self._index(vault)
        spelt = str(name)
        for expression in vault.row.get("spellings", ()):
            match = re.fullmatch(expression, spelt[:2048])
            spelt = match[1] if match and match[1] in index else spelt
        found: Found = [(asset, None) for asset, _ in index.get(spelt, ())]
        if not found:
            unsure = (
                index.get(None, []) if name.literal is not None else [each for same in index.values() for each in same]
            )
            found = [
                (asset, assume(f"it is {asset.node} that is meant"))
                for asset, own in unsure
                if _has_text(own) and _has_text(name) and own.equals(name) is not Tristate.NO
            ]
        return self._within(vault, found, hosting)

    def matching(
        self, vault: Vault, expression: str, path: str, tags: Mapping[str, SymbolicString], hosting: Hosting
    ) -> Found:
        """Those that a search finds."""
        found: Found = []
        for asset, name in (each for same in self._index(vault).values() for each in same):
            fits = matches_expression(expression, name) & patterns.matches(SymbolicString.of(path, "*"), name)
            fits &= Tristate.all(
                value.equals(SymbolicString.of(asset.node.labels.get(key, "\0"))) for key, value in tags.items()
            )
            if fits is not Tristate.NO:
                found.append((asset, None if fits is Tristate.YES else assume(f"the search finds {asset.node}")))
        return self._within(vault, found, hosting)

    def readers(
        self, cloud: Cloud, objects: Objects, hosting: Hosting, account: Account, name: SymbolicString | None
    ) -> Readers:
        """The identities that a controller gets for a service account. It asks for the one that is named."""
        names = [name] if name else [each.name for each in namings(objects, account) if each.cloud == cloud.name]
        identities = objects.catalog.table("joins")["identities"]
        trusts = list(cloud.trusts(hosting, Claim(account, None)))
        found = [each for each in trusts if each.chosen or any(is_meant(cloud, each, name) for name in names)]
        if not found and not all(map(cloud.identities, names)):
            found = [each for each in trusts if not each.vague]
            # An id that the cloud assigns matches no declaration, so it is no sign of an identity that is not here.
            is_assigned = any(row["cloud"] == cloud.name and row.get("assigned") for row in identities)
            unseen: Readers = [] if is_assigned and any(cloud.accounts()) else None
            return [(each.identity, each.assumption) for each in found] or unseen
        if not found and not names and not objects.find("", "ServiceAccount", *account):
            return [(each.identity, each.assumption) for each in trusts if not each.vague] or None
        return [(each.identity, each.assumption) for each in found]

    def permitted(self, cloud: Cloud, readers: Readers, found: Found) -> Found:
        if readers is None:
            return [(asset, all_of(why, _UNKNOWN_READER)) for asset, why in found]
        allowed = []
        for asset, why in found:
            ways = [
                all_of(held, readable[asset.node])
                for reader, held in readers
                if asset.node in (readable := self._may_read(cloud, reader))
            ]
            allowed += [(asset, all_of(why, way)) for way in sorted(ways, key=bool)[:1]]
        return allowed

    def keys(self, asset: Asset) -> dict[str, SymbolicString]:
        """The known keys of a secret that is a JSON object."""
        own = asset.node.name, *(name.rpartition("/")[2] for name in asset.node.names), asset.resource.name, "value"
        return {each.name: each.value for each in self._held[asset.node] if each.name not in own}

    def value(self, asset: Asset, key: str = "") -> SymbolicString:
        """What is not in these files is a symbol, the same as for the cloud's own workloads."""
        held = [each.value for each in self._held[asset.node] if not key or each.name == key]
        if len(held) == 1 or (held and key):
            return held[0]
        if held:
            names = (each.name for each in self._held[asset.node])
            return SymbolicString.of(
                *(part for name, value in zip(names, held, strict=True) for part in (name, "=", value, "\n"))
            )
        value = SymbolicString.of(Symbol(f"{asset.node.id}:{key}", asset.node.name, unique=True))
        self.hold(asset, key or "value", value)
        return value

    def hold(self, asset: Asset, key: str, value: SymbolicString) -> None:
        if all(each.value != value for each in self._held[asset.node]):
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
        kind = vault.row["type"]
        if kind not in self._names:
            index = self._names[kind] = {}
            for asset in vault.cloud.assets.of_type(kind):
                name = tf.text(asset.resource.attribute(vault.row["name"])) or SymbolicString()
                index.setdefault(name.literal, []).append((asset, name))
        return self._names[kind]

    def _within(self, vault: Vault, found: Iterable[tuple[Asset, Assumption | None]], hosting: Hosting) -> Found:
        def is_there(asset: Asset) -> bool:
            place = str(tf.text(asset.resource.attribute(vault.row["place"])) or "").rpartition("/")[2].lower()
            return not vault.place or not place or "$" in place + vault.place or place == vault.place.lower()

        return [(asset, why) for asset, why in found if hosting.admits(asset.node) and is_there(asset)]


def _has_text(name: SymbolicString) -> bool:
    return any(isinstance(piece, str) for piece in name.pieces)


def matches_expression(expression: str, name: SymbolicString) -> Tristate:
    """No regular expression from the input is run: one that is more than a pattern may match anything."""
    match = _PLAIN_EXPRESSION.fullmatch(expression) if len(expression) < 512 else None
    if not match:
        return Tristate.MAYBE
    body = re.sub(r"\.\*|\\.|\.", lambda each: {".*": "*", ".": "?"}.get(each[0], each[0][-1]), match[2])
    return patterns.matches(SymbolicString.of("" if match[1] else "*", body, "" if match[3] else "*"), name)
