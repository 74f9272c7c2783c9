"""Host names and URLs in one format that name a store or workload which another declares."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Any, NamedTuple
from urllib.parse import unquote

from analyzer.catalog import Catalog
from analyzer.catalog.secrets import SecretFinder
from analyzer.catalog.services import Services
from analyzer.model.assumptions import Assumption, all_of, assume
from analyzer.model.edges import Access, Cause, Edge, Mechanism, Need
from analyzer.model.facts import terraform as tf
from analyzer.model.facts.kubernetes import Cluster
from analyzer.model.facts.terraform import Root
from analyzer.model.inventory import ConfigValue, Inventory, ValueKind
from analyzer.model.nodes import Kind, Node
from analyzer.model.structs import replace
from analyzer.model.values import Piece, Symbol, SymbolicString
from analyzer.platforms.bridges.provider import Cloud
from analyzer.platforms.cloud import arguments
from analyzer.platforms.cloud.assets import Asset

# While a value is searched, one private-use character stands for each of its symbols.
_FIRST, _MOST = 0xF0000, 0xFFFE
_NAME = r"[\w.\-\U000f0000-\U000ffffd]{1,253}"
_URL = re.compile(rf"://(?:[^\s/:@]{{0,256}}(?::(?P<password>[^\s/@]{{1,512}}))?@)?(?P<host>{_NAME})")
_BARE = re.compile(rf"(?P<host>{_NAME})(?::\d+)?")
_KEYED = re.compile(rf"(?i)\b(?:host|server|data source)=(?:tcp:)?(?P<host>{_NAME})")
_KEYED_PASSWORD = re.compile(r"(?i)\b(?:password|pwd)=(?P<password>[^\s;&]{1,512})")
# Azure's connection strings and signed URLs.
_ACCOUNT = re.compile(r"\bAccountName=(\w{3,24})(?:;|$)")
_ACCESS_KEY = re.compile(r"\b(?:AccountKey|SharedAccessKey|sig)=([^\s;&]{1,512})")


class Mention(NamedTuple):
    """A setting has the address of `target`, and perhaps a `password` to go with it."""

    setting: ConfigValue
    target: Node
    hostname: str | None
    password: SymbolicString | None
    assumption: Assumption | None


class Hostnames:
    """An `EdgeSource`. Making it tells the linker whose passwords the holders have."""

    def __init__(
        self, inventory: Inventory, clouds: Sequence[Cloud], clusters: Sequence[Cluster], catalog: Catalog
    ) -> None:
        self._inventory = inventory
        self._catalog = catalog
        self._table = table = catalog.table("joins")
        self._finder = catalog.view(SecretFinder)
        self._host_ending, self._password_ending = (
            re.compile(rf"(?i)[_.-]?(?:{'|'.join(table[key])})$") for key in ("host_endings", "password_endings")
        )
        self._assets = {asset.node: (cloud, asset) for cloud in clouds for asset in cloud.assets.all}
        self._by_symbol: dict[Piece, Node] = {}
        self._by_label: defaultdict[str, list[tuple[str, Node]]] = defaultdict(list)
        self._examples: dict[Node, str] = {}
        self._aliases = {cluster.deployment: _external_names(cluster) for cluster in clusters}
        self._programs = {program.node: program for program in inventory.workloads}
        self._settings: defaultdict[Node, list[ConfigValue]] = defaultdict(list)
        self._mentions: defaultdict[Node, list[Mention]] = defaultdict(list)
        self._logins: defaultdict[tuple[Node, Access], list[Edge]] = defaultdict(list)
        if len({_format(node) for node in inventory.graph.nodes} - {""}) > 1:
            self._index(clouds)
        for setting in inventory.settings if self._by_label or self._by_symbol else ():
            self._settings[setting.holder].append(setting)
        for holder, settings in self._settings.items():
            self._mentions[holder] = [mention for setting in settings for mention in self._read(setting)]
        for mention in (each for mentions in self._mentions.values() for each in mentions):
            self._log_in(mention)

    def mentions(self, holder: Node) -> list[Mention]:
        return self._mentions.get(holder, [])

    def called(self, holder: Node, target: Node) -> str | None:
        """The name by which the holder would call the target, or one of the same shape."""
        names = (each.hostname for each in self.mentions(holder) if each.target is target)
        return next(filter(None, names), self._examples.get(target))

    def __call__(self, node: Node, holding: Access, /) -> Iterator[Edge]:
        yield from self._logins.get((node, holding), ())
        if holding is Access.CONTROL and node.deployment not in self._aliases:
            for mention in self.mentions(node):
                yield from self._over_internet(mention)

    def _index(self, clouds: Sequence[Cloud]) -> None:
        for cloud in clouds:
            for row in self._table["hosts"]:
                for asset in cloud.assets.of_type(*row["types"]):
                    self._index_asset(asset, row)
            for root in cloud.assets.roots:
                self._index_records(cloud, root)
        for program in self._inventory.workloads:
            in_cluster = program.node.deployment in self._aliases
            for name in program.hostnames:
                # Shorter names are too common to tell one thing from another across formats.
                if ".svc" in name if in_cluster else "." in name:
                    self._add(name, program.node)

    def _index_records(self, cloud: Cloud, root: Root) -> None:
        for row in self._table["records"]:
            for record in root.managed(row["type"]):
                name = ".".join(str(tf.text(record.get(key)) or "") for key in row["name"])
                values = arguments.items(record.arguments, row["values"])
                for resource in (each for value in values for each in root.referenced(value)):
                    for asset in cloud.assets.of(resource):
                        self._add(name.rstrip("."), asset.node)

    def _index_asset(self, asset: Asset, row: dict[str, Any]) -> None:
        for attribute in row.get("attributes", ()):
            text = tf.text(asset.resource.attribute(attribute))
            if text and len(text.pieces) == 1 and text.symbols:
                self._by_symbol[text.pieces[0]] = asset.node
        name = tf.literal(asset.resource.attribute(row.get("name", "name")))
        for pattern in row.get("patterns", ()) if name else ():
            self._add(pattern.replace("{name}", name), asset.node)
            self._examples.setdefault(asset.node, pattern.replace("{name}", name).replace("*", "x").lower())

    def _add(self, pattern: str, node: Node) -> None:
        label = next((each for each in pattern.lower().split(".") if each not in self._table["host_prefixes"]), "")
        self._by_label[label].append((pattern.lower(), node))

    def _read(self, setting: ConfigValue) -> Iterator[Mention]:
        symbols = list(dict.fromkeys(setting.value.symbols))[:_MOST]
        marks: dict[Piece, str] = {symbol: chr(_FIRST + index) for index, symbol in enumerate(symbols)}
        spelt = "".join(each if isinstance(each, str) else marks.get(each, "") for each in setting.value.pieces)
        found = [(match["host"], unquote(match["password"] or "")) for match in _URL.finditer(spelt)]
        found += [(f"{name}.blob.core.windows.net", "") for name in _ACCOUNT.findall(spelt)]
        if len(found) == 1 and (key := _ACCESS_KEY.search(spelt)):
            found = [(found[0][0], key[1])]
        if len(keyed := _KEYED.findall(spelt)) == 1:
            found += [(keyed[0], match["password"] if (match := _KEYED_PASSWORD.search(spelt)) else "")]
        if bare := _BARE.fullmatch(spelt):
            found.append((bare["host"], ""))
        for host, password in dict.fromkeys(found):
            name = _restored(host, symbols)
            targets = self._targets(setting.holder, name)
            for target, hostname in targets:
                alternatives = target.deployment.alternatives if target.deployment else set()
                is_choice = any(each is not target and each.deployment not in alternatives for each, _ in targets)
                secret = (
                    SymbolicString.of(_restored(password, symbols), origins=setting.value.origins) if password else None
                )
                yield Mention(
                    setting, target, hostname, secret, assume(f"it is {target} that is meant") if is_choice else None
                )

    def _targets(self, holder: Node, name: SymbolicString) -> list[tuple[Node, str | None]]:
        if name.literal is None:
            found = [(self._by_symbol[name.pieces[0]], None)] if name.pieces[0] in self._by_symbol else []
            return [each for each in found if _format(each[0]) != _format(holder)]
        host = name.literal.lower().rstrip(".")
        aliases = self._aliases.get(holder.deployment, {}) if holder.deployment else {}
        namespace = holder.parent.name if holder.parent else ""
        host = aliases.get(".".join([*host.split("."), namespace][:2]), host) if _is_local(host) else host
        rows = (row for label in host.split(".")[:2] for row in self._by_label.get(label, ()))
        nodes = dict.fromkeys(node for pattern, node in rows if fnmatchcase(host, pattern))
        return [(node, host) for node in nodes if _format(node) != _format(holder)]

    def _log_in(self, mention: Mention) -> None:
        """The password beside a store's address is that store's, whether or not its own files show it."""
        holder, store = mention.setting.holder, mention.target
        if holder.kind is Kind.STORE or not self._is_store(store):
            return
        for setting, password in self._passwords(mention):
            if not self._finder.could_be_secret(str(password)):
                continue
            self._inventory.settings.append(
                ConfigValue(
                    store, "password", password, ValueKind.SECRET, mention.setting.span, assumption=mention.assumption
                )
            )
            holding = Access.READ if holder.kind in (Kind.SECRET, Kind.MOUNT) else Access.CONTROL
            verb = "which holds" if holding is Access.READ else "is handed"
            why = f"{verb} a password of {store} in `{setting.name}`"
            assumption = all_of(setting.assumption, mention.assumption)
            edge = Edge(
                source=holder,
                requires=holding,
                target=store,
                grants=Access.CREDENTIAL,
                via=Mechanism.SECRET,
                why=why,
                span=setting.span,
                cause=setting.cause,
                assumes=assumption,
            )
            login = replace(edge, grants=Access.WRITE, why=f"{why}, and logs in", needs=(Need(store, Access.REACH),))
            self._logins[holder, holding] += [edge, login]

    def _passwords(self, mention: Mention) -> Iterator[tuple[ConfigValue, SymbolicString]]:
        if mention.password:
            yield mention.setting, mention.password
            return
        stem, is_host = self._host_ending.subn("", mention.setting.name)
        for other in self._settings[mention.setting.holder] if is_host else ():
            if self._password_ending.subn("", other.name) == (stem, 1):
                yield other, other.value

    def _is_store(self, node: Node) -> bool:
        if program := self._programs.get(node):
            variables = {
                each.name: each.value for each in self._settings.get(node, ()) if each.form is ValueKind.VARIABLE
            }
            return self._catalog.view(Services).store(program, variables) is not None
        return node.kind is Kind.STORE

    def _over_internet(self, mention: Mention) -> Iterator[Edge]:
        if mention.target not in self._assets:
            return
        (cloud, asset), setting = self._assets[mention.target], mention.setting
        for ports, hops, assumption in cloud.exposure(asset).assuming(mention.assumption).passages:
            blamed = next((hop for hop in reversed(hops) if hop.advice), None)
            span, advice = (blamed.span, blamed.advice) if blamed else (asset.resource.span, "take it off the internet")
            yield Edge(
                source=setting.holder,
                requires=Access.CONTROL,
                target=asset.node,
                grants=Access.REACH,
                via=Mechanism.NETWORK,
                why=f"connects to the public address of {asset.node}, which `{setting.name}` names",
                span=setting.span,
                cause=Cause(f"public:{asset.node.name}", f"the public address of {asset.node}", span, advice),
                assumes=assumption,
                needs=(Need(self._inventory.graph.internet, Access.REACH, ports),),
                ports=ports,
            )


def _restored(spelt: str, symbols: list[Symbol]) -> SymbolicString:
    return SymbolicString.of(
        *(symbols[ord(each) - _FIRST] if 0 <= ord(each) - _FIRST < len(symbols) else each for each in spelt)
    )


def _format(node: Node) -> str:
    return node.deployment.format if node.deployment else ""


def _is_local(host: str) -> bool:
    return host.count(".") < 2 or host.split(".")[2] == "svc"


def _external_names(cluster: Cluster) -> dict[str, str]:
    """What each ExternalName Service stands for, by `name.namespace`."""
    services = (each for each in cluster.resources if each.kind == "Service" and not each.group)
    return {
        f"{each.name}.{each.namespace}": name.lower().rstrip(".")
        for each in services
        if (name := tf.literal(tf.get(each.tree, "spec", "externalName")))
    }
