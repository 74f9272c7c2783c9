"""Secrets and ConfigMaps: their keys and values, whether declared, made by a controller or only referred to."""

from __future__ import annotations

import base64
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

from msgspec import Struct, field

from analyzer.catalog.kubernetes import MirrorAnnotations, SecretSourceKind, SourceItems, SourceWholes
from analyzer.catalog.secrets import SecretFinder
from analyzer.model.diagnostics import Code
from analyzer.model.inventory import ConfigValue, ValueKind
from analyzer.model.keys import Stable
from analyzer.model.nodes import SYNTHETIC, VAULTED, Kind, Node
from analyzer.model.spans import Span
from analyzer.model.values import Symbol, SymbolicString
from analyzer.platforms.kubernetes.fields import Field
from analyzer.platforms.kubernetes.objects import Key, Objects

SECRET = "Secret"
CONFIG_MAP = "ConfigMap"
_ANY_KEY = "*"

# How SOPS spells an encrypted value, and how Vault's webhook and Argo CD's plugin spell one that they fill in.
_ENCRYPTED = "ENC["
_FILLED_IN = ("vault:", ">>vault:", "<path:")


class Entry(Struct, frozen=True):
    value: SymbolicString
    span: Span


class SecretData(Struct, eq=False):
    """A Secret or ConfigMap. Unless it is `complete` it may have more keys, whose values are symbols under `origin`.

    `span` is where it is declared, or else first referred to. `values` holds its keys for those who read it through
    the API. A pod that is handed it holds them itself, so that the linker can tell which are the pod's own.
    `remotes` are the secrets of an outside store that it has all keys of, each with the keys that anyone takes from it.
    """

    node: Node
    values: Node
    kind: str
    key: Key
    span: Span
    origin: str
    complete: bool = False
    entries: dict[str, Entry] = field(default_factory=dict)
    remotes: list[dict[str, SymbolicString]] = field(default_factory=list)

    def entry(self, key: str, span: Span) -> Entry:
        """The value of a key that is asked for at `span`. An undeclared one will have been set by other means."""
        if key not in self.entries:
            value = next((remote[key] for remote in self.remotes if key in remote), None) or self.unknown(key)
            self.entries[key] = Entry(value, span)
            for remote in self.remotes:
                remote.setdefault(key, value)
        return self.entries[key]

    def unknown(self, key: str) -> SymbolicString:
        return SymbolicString.of(Symbol(f"{self.origin}#{key}", f"{self.key[1]}.{key}"))

    def contents(self) -> dict[str, Entry]:
        """Every key with its value. What else an incomplete Secret holds stands under the Secret's own name."""
        if self.complete or self.kind != SECRET:
            return self.entries
        entries = dict(self.entries)
        for number, remote in enumerate(self.remotes or [{_ANY_KEY: self.unknown(_ANY_KEY)}], 1):
            for key, value in remote.items():
                name = Stable(f"{self.key[1]} (any key)") if key == _ANY_KEY else key
                is_taken = name in entries and entries[name].value != value
                entries.setdefault(f"{name} ({number})" if is_taken else name, Entry(value, self.span))
        return entries

    def mirror(self, original: SecretData) -> None:
        self.origin, self.complete = original.origin, original.complete
        self.entries, self.remotes = original.entries, original.remotes


class Data:
    """A cluster's Secrets and ConfigMaps, by kind and key."""

    def __init__(self, objects: Objects) -> None:
        self._objects = objects
        self.all: dict[tuple[str, Key], SecretData] = {}
        self._remotes: dict[str, dict[str, SymbolicString]] = {}
        self._pushed: dict[tuple[str, str], list[tuple[SecretData, list[str]]]] = {}
        for root in objects.of_kind("", SECRET):
            self._declare(SECRET, root, encoded="data", plain="stringData")
        for root in objects.of_kind("", CONFIG_MAP):
            self._declare(CONFIG_MAP, root, encoded="binaryData", plain="data")
        for row in objects.table.secret_sources:
            for root in objects.of_kind(row.group, row.kind):
                self._generate(row, root)
        for kind in (SECRET, CONFIG_MAP):
            for root in objects.of_kind("", kind):
                self._read_mirrors(kind, root)

    def get(self, kind: str, key: Key, span: Span, declared: Field | None = None) -> SecretData:
        """The Secret or ConfigMap of this name, which `span` refers to. It is added if it is not there yet."""
        if (kind, key) not in self.all:
            node = self._objects.node(Kind.SECRET if kind == SECRET else Kind.MOUNT, kind, key, kind, declared)
            if kind == CONFIG_MAP:
                # Configuration is not data: only the credentials in it, and the pods that load it, are targets.
                node.traits |= {SYNTHETIC}
            self.all[kind, key] = self._new(node, kind, key, span)
            for original, namespaces in self._pushed.get((kind, key[1]), ()):
                if any(_may_match(key[0], pattern) for pattern in namespaces):
                    self.all[kind, key].mirror(original)
        return self.all[kind, key]

    def outside(self, store: str, path: str, span: Span) -> SecretData:
        """A secret that is fetched from a store outside the cluster, such as Vault, and is the same for every pod."""
        if (store, ("", path)) not in self.all:
            node = self._objects.node(Kind.SECRET, store, ("", path), f"{store} secret", None)
            self.all[store, ("", path)] = self._new(node, SECRET, ("", path), span)
        return self.all[store, ("", path)]

    def _new(self, node: Node, kind: str, key: Key, span: Span) -> SecretData:
        values = self._objects.hub(f"{node.names[-1]}/values", node.noun, node.name, Kind.SECRET)
        return SecretData(node, values, kind, key, span, node.id)

    def publish(self) -> None:
        """Tells the linker what a read of each object yields. The keys that pods ask for must be known by now."""
        for data in self.all.values():
            for key, entry in data.contents().items():
                if not self._objects.table.public_keys.match(key):
                    value = ConfigValue(data.values, key, entry.value, _value_kind(data, key), entry.span)
                    self._objects.inventory.settings.append(value)

    def publish_unused(self, taken: Iterable[SecretData]) -> None:
        """A Secret that no pod here takes stands for its users: whoever holds its value holds their credential."""
        finder = self._objects.catalog.view(SecretFinder)
        # A mirror shares its original's entries.
        used = {id(data.entries) for data in taken}
        for data in self.all.values():
            if data.kind != SECRET or id(data.entries) in used:
                continue
            for key, entry in data.entries.items():
                if finder.is_distinctive(entry.value.literal or "") and not self._objects.table.public_keys.match(key):
                    data.node.traits |= {VAULTED}
                    value = ConfigValue(data.node, key, entry.value, ValueKind.SECRET, entry.span)
                    self._objects.inventory.settings.append(value)

    def _declare(self, kind: str, root: Field, encoded: str, plain: str) -> None:
        data = self.get(kind, (root.resource.namespace, root.resource.name), root.span, root)
        for section in (encoded, plain):
            for key, value in root[section].entries().items():
                data.entries[key] = Entry(_value(data, key, value, section == encoded), value.span)
        # An empty Secret is one that something else fills.
        data.complete = bool(data.entries) and not root[encoded].unknown and not root[plain].unknown

    def _generate(self, row: SecretSourceKind, root: Field) -> None:
        """Adds the Secret that a controller makes of an object such as a SealedSecret or an ExternalSecret."""
        resource = root.resource
        name = resource.name if row.name is None else root.at(row.name).string(resource.name)
        secret = self.get(SECRET, (resource.namespace, name), root.span, root)
        if row.remote is not None:
            self._take_whole(secret, self._remote_path(root, row.remote))
        if row.keys is not None:
            for key, value in root.at(row.keys).entries().items():
                secret.entry(key, value.span)
            secret.complete = bool(secret.entries)
        if row.items:
            self._take_items(secret, root, row.items)
        if row.wholes:
            self._take_wholes(secret, root, row.wholes)

    def _take_items(self, secret: SecretData, root: Field, items: SourceItems) -> None:
        """Fills single keys from the outside store. Those that name one remote value share its symbol."""
        for item in root.at(items.at).items():
            key = item[items.key].string()
            path, part = self._remote_path(item, items.remote), item.at(items.property).string(_ANY_KEY)
            value = SymbolicString.of(Symbol(f"{path}#{part}", f"{secret.key[1]}.{key}"))
            secret.entries[key] = Entry(self._keys_at(path).setdefault(part, value), item.span)

    def _take_wholes(self, secret: SecretData, root: Field, wholes: SourceWholes) -> None:
        for item in root.at(wholes.at).items():
            search = item[wholes.search]
            if search.present:
                search.blind_spot(Code.UNKNOWN_VALUE, "searches the store, so which secrets it takes is not known")
            elif item.at(wholes.remote[0]).present:
                self._take_whole(secret, self._remote_path(item, wholes.remote))

    def _remote_path(self, holder: Field, paths: Iterable[str]) -> str:
        """The id of a secret in an outside store, made of the fields at these paths."""
        parts = (holder.at(path).string() for path in paths)
        return "/".join((self._objects.cluster.scope, holder.resource.group, *parts))

    def _keys_at(self, path: str) -> dict[str, SymbolicString]:
        return self._remotes.setdefault(
            path, {_ANY_KEY: SymbolicString.of(Symbol(f"{path}#{_ANY_KEY}", "a remote secret"))}
        )

    def _take_whole(self, data: SecretData, path: str) -> None:
        data.origin = path
        data.remotes.append(self._keys_at(path))

    def _read_mirrors(self, kind: str, root: Field) -> None:
        """Follows the annotations by which a controller copies an object from another namespace, or into others."""
        annotations, resource = root.at("metadata.annotations"), root.resource
        if not annotations.is_mapping:
            return
        data = self.all[kind, (resource.namespace, resource.name)]
        for row in self._objects.table.mirrors:
            source = annotations[row.original]
            namespace, _, name = source.string().rpartition("/")
            if name:
                data.mirror(self.get(kind, (namespace or resource.namespace, name), source.span))
            if namespaces := _pushed_to(annotations, row):
                self._pushed.setdefault((kind, resource.name), []).append((data, namespaces.split(",")))


def _value_kind(data: SecretData, key: str) -> ValueKind:
    if data.kind == SECRET:
        return ValueKind.SECRET
    return ValueKind.FILE if "." in key else ValueKind.VARIABLE


def _pushed_to(annotations: Field, row: MirrorAnnotations) -> str:
    """The patterns, with commas between them, for the namespaces into which an object is copied."""
    listed = next(filter(None, (annotations[key].string() for key in row.to)), "")
    if row.switch is None:
        return listed
    return (listed or ".*") if annotations[row.switch].string().lower() == "true" else ""


def _may_match(namespace: str, pattern: str) -> bool:
    """A regular expression from the repository is never run: one with more in it than `.*` may match anything."""
    glob = pattern.strip().removeprefix("^").removesuffix("$").replace(".*", "*")
    return fnmatchcase(namespace, glob) if re.fullmatch(r"[a-z0-9*-]*", glob) else True


def filled_in(text: SymbolicString) -> SymbolicString:
    """A pointer into a secret store stands for the secret there, which equal pointers share."""
    literal = text.literal or ""
    is_pointer = literal.startswith(_FILLED_IN) and "#" in literal
    return SymbolicString.of(Symbol(literal.removeprefix(">>"), "a Vault secret")) if is_pointer else text


def _value(data: SecretData, key: str, value: Field, encoded: bool) -> SymbolicString:
    text = value.text() if value.present else SymbolicString()
    if text is None or (text.literal or "").startswith(_ENCRYPTED):
        return data.unknown(key)
    text = filled_in(text)
    if not encoded or text.literal is None:
        return text
    try:
        raw = base64.b64decode("".join(text.literal.split()), validate=True)
    except ValueError:
        # Templates and examples often hold a placeholder here, so this is no reason to fail the scan.
        value.blind_spot(Code.UNKNOWN_VALUE, "is not base64, so its value is taken as unknown")
        return data.unknown(key)
    try:
        return filled_in(SymbolicString.of(raw.decode(), origins=text.origins))
    except UnicodeDecodeError:
        return text
