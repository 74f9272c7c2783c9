"""Joins the holders of each secret, across deployments and formats."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable
from urllib.parse import unquote

from analyzer.catalog import Catalog, words
from analyzer.catalog.secrets import SecretFinder
from analyzer.catalog.tools import ToolFacts
from analyzer.files.workspace import within
from analyzer.link.context import Context
from analyzer.link.secrets import empty_passwords, occurrences
from analyzer.link.secrets.control_channel import Channel, Channels, Key
from analyzer.link.secrets.occurrences import Identity, Occurrence
from analyzer.link.workloads import Workloads
from analyzer.model.assumptions import Assumption, assume
from analyzer.model.edges import Access, Cause, Edge, Mechanism, Need
from analyzer.model.graph import GraphBuilder
from analyzer.model.inventory import ConfigValue, FileAccess, ValueKind
from analyzer.model.nodes import CREDENTIAL_HOLDER, SYNTHETIC, VAULTED, Kind, Node, Zone
from analyzer.model.parts import Parts
from analyzer.model.structs import replace

OWN_CHANNEL = frozenset({"own-channel"})  # the token of a sandbox's channel to its broker or gateway

_CONTAINERS = (Kind.SECRET, Kind.MOUNT)
_LOGIN = re.compile(r"://[^\s:/@]{0,256}:(?P<password>[^\s/]{1,512})@(?P<host>[\w.-]+)")


def connect(context: Context) -> None:
    """Adds a hub for each secret, from whoever holds it to whoever uses it."""
    inventory, workloads, catalog = context.inventory, context.workloads, context.catalog
    graph = inventory.graph
    finder = catalog.view(SecretFinder)
    settings = [*inventory.settings, *empty_passwords.filled_in(inventory.settings, workloads, finder)]
    held = occurrences.find(settings, finder, workloads.environment)
    by_secret: defaultdict[Identity, list[Occurrence]] = defaultdict(list)
    for holding in held:
        if not catalog.view(ToolFacts).is_test_key(holding.literal):
            by_secret[holding.secret].append(holding)
    joiner = _Joiner(graph, workloads, catalog)
    written: defaultdict[str, list[Node]] = defaultdict(list)
    hubs: dict[Identity, Node] = {}
    for identity, same in by_secret.items():
        secret = hubs[identity] = joiner.join(same)
        for file in dict.fromkeys(file for holding in same for file in holding.files):
            written[file].append(secret)
    _connect_files(graph, inventory.file_access, written)
    joiner.follow_urls(held, hubs)
    context.secrets = held


def _holding_access(node: Node) -> Access:
    return Access.READ if node.kind in _CONTAINERS else Access.CONTROL


def _is_user(node: Node) -> bool:
    return node.kind not in _CONTAINERS


class _Joiner:
    def __init__(self, graph: GraphBuilder, workloads: Workloads, catalog: Catalog) -> None:
        self.graph = graph
        self.workloads = workloads
        self.production_words = frozenset(catalog.table("environments")["production"])
        self.channels = Channels(graph, workloads, catalog)

    def join(self, same: list[Occurrence]) -> Node:
        users = [holding for holding in same if _is_user(holding.setting.holder)]
        key = Key({name for holding in same for name in holding.names}, {})
        for user in users:
            if user.setting.holder.zone is not Zone.SANDBOX:
                key.uses.setdefault(user.setting.holder, []).append(user.names)
        secret = self.node(same, key)
        opens_store = any(map(self.accepts, users))
        handed: defaultdict[tuple[Node, Cause | None], list[Occurrence]] = defaultdict(list)
        for holding in same:
            handed[holding.setting.holder, holding.setting.cause].append(holding)
        for (holder, _), together in handed.items():
            channel = None if opens_store else self.channels.of(holder, key)
            if channel is not Channel.INBOUND:
                self.hand_over(together, secret, OWN_CHANNEL if channel else frozenset())
        for user in users:
            user.setting.holder.traits |= {CREDENTIAL_HOLDER}
            self.lead_to(user, secret)
        for kept in (each for each in same if VAULTED in each.setting.holder.traits):
            vault = kept.setting.holder
            self.graph.connect(_gain(secret, vault, Access.CREDENTIAL, f"which is the value that {vault} keeps", kept))
        return secret

    def node(self, same: list[Occurrence], key: Key) -> Node:
        """A secret is only a way to its users, unless it has none here and its name says that it is production's."""
        first = min(same, key=lambda holding: (holding.setting.holder.id, holding.setting.name)).setting
        marked = sorted(name for name in key.names if not self.production_words.isdisjoint(words(name)))
        secret = Node(f"{first.holder.id}/secret/{first.name}", Kind.SECRET, (first.name,), "secret", first.span)
        if marked and not key.uses and all(each.setting.form is ValueKind.VARIABLE for each in same):
            secret.names, secret.deployment = (marked[0],), first.holder.deployment
            return self.graph.add(secret)
        secret.traits = frozenset({SYNTHETIC})
        return secret

    def accepts(self, holding: Occurrence) -> bool:
        """Whether the holder is a store that lets in whoever has this secret."""
        setting = holding.setting
        if setting.holder not in self.workloads.stores:
            return setting.holder.kind is Kind.STORE
        return setting.form is not ValueKind.VARIABLE or self.workloads.stores[setting.holder][0].accepts(setting.name)

    def hand_over(self, together: list[Occurrence], secret: Node, traits: frozenset[str]) -> None:
        """One line may hand over the same secret under several names."""
        holding = min(together, key=lambda each: bool(each.setting.assumption or each.assumption))
        setting = holding.setting
        aliases = len({each.setting.name for each in together}) - 1
        what = _what(holding) + (f" (and {aliases} more with its value)" if aliases else "")
        verb = "is handed" if _is_user(setting.holder) else "which holds"
        self.graph.connect(
            Edge(
                source=setting.holder,
                requires=_holding_access(setting.holder),
                target=secret,
                grants=Access.READ,
                via=Mechanism.SECRET,
                why=f"{verb} {what} {setting.how}".rstrip(),
                span=setting.span,
                cause=setting.cause,
                assumes=setting.assumption or holding.assumption,
                traits=traits,
                setting=setting.name,
            )
        )

    def lead_to(self, user: Occurrence, secret: Node) -> None:
        node = user.setting.holder
        if not self.accepts(user):
            why = f"which {node} holds too, as {_what(user)}"
            self.graph.connect(_gain(secret, node, Access.CREDENTIAL, why, user))
            return
        self.log_in(secret, node, f"which is the password of {node}", user)

    def log_in(
        self, secret: Node, node: Node, why: str, user: Occurrence, assumption: Assumption | None = None
    ) -> None:
        store = self.workloads.stores.get(node)
        route = Need(node, Access.REACH, store[0].ports if store else None)
        for edge in (
            _gain(secret, node, Access.CREDENTIAL, why, user),
            _gain(secret, node, Access.WRITE, f"and logs in to {node} with that secret", user, (route,)),
        ):
            self.graph.connect(replace(edge, assumes=assumption) if assumption else edge)

    def follow_urls(self, held: list[Occurrence], hubs: dict[Identity, Node]) -> None:
        """A password that a URL sends to a store may well be the store's, unless the files give it another."""
        accepted = [each for each in held if _is_user(each.setting.holder) and self.accepts(each)]
        settled = {each.setting.holder for each in accepted if each.literal is not None}
        joined = {(each.secret, each.setting.holder) for each in accepted}
        hostnames = {program.node: program.hostnames for program in self.workloads.all}
        by_setting: defaultdict[int, list[Occurrence]] = defaultdict(list)
        for holding in held:
            by_setting[id(holding.setting)].append(holding)
        for setting, target in self.workloads.calls:
            if target in settled or not (target in self.workloads.stores or target.kind is Kind.STORE):
                continue
            passwords = _passwords_for(setting, target, hostnames[target])
            for each in by_setting[id(setting)] if passwords else ():
                is_sent = each.literal in passwords if each.literal else any("${" in word for word in passwords)
                if is_sent and (each.secret, target) not in joined:
                    joined.add((each.secret, target))
                    assumption = assume(f"{target}, whose own password is not known, accepts it")
                    self.log_in(
                        hubs[each.secret], target, f"which a URL gives as the password of {target}", each, assumption
                    )


def _passwords_for(setting: ConfigValue, target: Node, hostnames: tuple[str, ...]) -> list[str]:
    """A host name with no dot is looked up in the holder's own namespace."""
    return [
        unquote(login["password"])
        for login in _LOGIN.finditer(str(setting.value))
        if login["host"].lower() in hostnames and ("." in login["host"] or setting.holder.parent is target.parent)
    ]


def _gain(secret: Node, node: Node, access: Access, why: str, user: Occurrence, needs: tuple[Need, ...] = ()) -> Edge:
    """A credential is one part of what its user holds, so that a second one by the same cause is a wider gain."""
    setting = user.setting
    edge = Edge(
        source=secret,
        requires=Access.READ,
        target=node,
        grants=access,
        via=Mechanism.SECRET,
        why=why,
        span=setting.span,
        assumes=setting.assumption,
        needs=needs,
    )
    return replace(edge, parts=Parts((posixpath.basename(setting.name),))) if access is Access.CREDENTIAL else edge


def _what(holding: Occurrence) -> str:
    setting = holding.setting
    if setting.form is ValueKind.COMMAND:
        return f"a secret in its {setting.name}"
    return f"a secret in `{setting.name}`" if setting.form is ValueKind.FILE else f"`{setting.name}`"


def _connect_files(graph: GraphBuilder, accesses: Iterable[FileAccess], written: dict[str, list[Node]]) -> None:
    by_holder: defaultdict[tuple[Node, Access], list[FileAccess]] = defaultdict(list)
    for access in accesses:
        by_holder[access.holder, _holding_access(access.holder)].append(access)

    def edges(node: Node, holding: Access) -> Iterable[Edge]:
        for access in by_holder.get((node, holding), ()):
            for file, secrets in written.items():
                if within(file, access.path) and not any(within(file, hidden) for hidden in access.hidden):
                    yield from (_from_file(access, holding, file, secret) for secret in secrets)

    graph.attach(edges)


def _from_file(access: FileAccess, holding: Access, file: str, secret: Node) -> Edge:
    loads = _is_user(access.holder)
    why = f"{'loads' if loads else 'which holds'} `{file}`, where `{secret.name}` is set"
    span = access.span if loads else secret.span or access.span
    return Edge(
        source=access.holder,
        requires=holding,
        target=secret,
        grants=Access.READ,
        via=Mechanism.SECRET,
        why=why,
        span=span,
        cause=access.cause,
        assumes=access.assumption,
    )
