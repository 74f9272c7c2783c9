"""The possible edges of opaque nodes: to what their arguments name, and between them and their outputs."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property, partial

from analyzer.catalog import Catalog
from analyzer.model.assumptions import Assumption, all_of, assume
from analyzer.model.edges import Access, Cause, Edge, Mechanism
from analyzer.model.facts import terraform as tf
from analyzer.model.inventory import ConfigValue, Inventory, ValueKind
from analyzer.model.nodes import DATA_STORE, RESERVED, SYNTHETIC, UNMODELLED, Kind, Node
from analyzer.model.values import SymbolicString
from analyzer.platforms.cloud import references
from analyzer.platforms.cloud.lookup import shown
from analyzer.platforms.cloud.opaque.index import Argument, Opaque, OpaqueIndex
from analyzer.platforms.cloud.opaque.table import OpaqueTable

_LAST_NAME = re.compile(r"(?:.*[/:])?([^@]*)")  # of an ARN, a resource id, a member or an email
_ONE_UNKNOWN = re.compile(r"\$\{([^{}]*)\}")


def connect(index: OpaqueIndex, inventory: Inventory, catalog: Catalog) -> None:
    """Runs when every cloud's identities and secrets are in the graph."""
    if not index.all:
        return
    holdings = _Holdings(index, inventory, catalog.read(OpaqueTable))
    inventory.graph.attach(holdings.identity_edges)
    for thing in index.all:
        holdings.connect_grant(thing)
        if DATA_STORE in thing.node.traits:
            holdings.hand_values(thing)
        else:
            inventory.once_zoned[thing.node] = partial(holdings.hand_secrets, thing)


class _Holdings:
    """Finds the nodes that arguments name. Making it puts what an opaque node makes inside that node."""

    def __init__(self, index: OpaqueIndex, inventory: Inventory, table: OpaqueTable) -> None:
        self._index = index
        self._inventory = inventory
        self._table = table
        self._things = {thing.node: thing for thing in index.all}
        self._own_identities: defaultdict[Node, list[Node]] = defaultdict(list)
        self._nodes = [node for node in inventory.graph.nodes if node.traits.isdisjoint({UNMODELLED, RESERVED})]
        for node in self._nodes:
            self._adopt(node)

    def _adopt(self, node: Node) -> None:
        """What is known only as an output, such as the bucket `module.db.arn`, is part of its maker."""
        unknown = _ONE_UNKNOWN.fullmatch(node.name)
        maker = self._index.maker(node.deployment, unknown[1] if unknown else node.name)
        if not maker or node.parent or SYNTHETIC in node.traits:
            return
        node.parent = maker.node
        if node.kind is Kind.IDENTITY:
            self._own_identities[maker.node].append(node)
        else:
            node.names += (maker.resource.address,)

    def identity_edges(self, node: Node, held: Access) -> Iterable[Edge]:
        thing = self._things.get(node)
        return self._identity_edges(thing) if thing and held is Access.CONTROL else ()

    def _identity_edges(self, thing: Opaque) -> Iterator[Edge]:
        for identity in self._own_identities.get(thing.node, ()):
            yield Edge(
                source=thing.node,
                requires=Access.CONTROL,
                target=identity,
                grants=Access.CONTROL,
                via=Mechanism.IDENTITY,
                why=f"may run as {identity}, which it makes",
                span=thing.resource.span,
                assumes=_unread(thing, f"runs as {identity}"),
            )
        for argument, identity in self._held(thing, Kind.IDENTITY, self._table.identity_keys):
            yield Edge(
                source=thing.node,
                requires=Access.CONTROL,
                target=identity,
                grants=Access.CONTROL,
                via=Mechanism.IDENTITY,
                why=f"is given {identity} in `{argument.name}`",
                span=argument.span,
                assumes=all_of(argument.assumption, _unread(thing, f"runs as {identity}")),
            )

    def hand_secrets(self, thing: Opaque) -> None:
        self.hand_values(thing)
        for argument, secret in self._held(thing, Kind.SECRET, self._table.secret_keys):
            self._connect_secret(thing, argument, secret, Access.READ, f"is given {secret}")
        for argument in self._own_arguments(thing):
            maker = self._index.behind(thing.root, argument.text)
            if maker and self._table.secret_keys.search(argument.text.symbols[0].name.rpartition(".")[2]):
                self._connect_secret(
                    thing, argument, maker.node, Access.CREDENTIAL, f"is given a secret of {maker.node}"
                )

    def hand_values(self, thing: Opaque) -> None:
        """Records its arguments as its settings, among which the linker finds the secrets that others hold too."""
        for argument in thing.arguments:
            is_script = self._table.script_keys.search(argument.key)
            value = ConfigValue(
                holder=thing.node,
                name=argument.name,
                value=argument.text,
                kind=ValueKind.FILE if is_script else ValueKind.VARIABLE,
                span=argument.span,
                how="among its arguments",
                cause=_cause(argument),
                assumption=all_of(argument.assumption, _unread(thing, "hands its arguments to what it runs")),
            )
            self._inventory.settings.append(value)

    def connect_grant(self, grant: Opaque) -> None:
        """Connects the members of a grant whose type is not modelled to the opaque node that it is on."""
        if not self._table.grants.match(grant.resource.type):
            return
        role = str(tf.text(grant.resource.get("role")))
        access = Access.READ if self._table.reading.search(role) else Access.WRITE
        cause = Cause(grant.resource.address, f"the grant {grant.node}", grant.resource.span, "remove this grant")
        members = [argument for argument in grant.arguments if argument.key in ("member", "members")]
        identities = [node for member in members for node in self._named(grant, member.text, Kind.IDENTITY)]
        for target in self._opaque_in(grant, besides=members):
            for identity in identities:
                edge = Edge(
                    source=identity,
                    requires=Access.CONTROL,
                    target=target.node,
                    grants=access,
                    via=Mechanism.IDENTITY,
                    why=f"which is granted a role on {target.node}",
                    span=grant.resource.span,
                    cause=cause,
                    assumes=all_of(grant.resource.assumption, _unread(target, "holds data that the role opens")),
                )
                self._inventory.graph.connect(edge)

    def _opaque_in(self, user: Opaque, besides: list[Argument]) -> list[Opaque]:
        """The opaque nodes that one refers to, in its other arguments than these."""
        origins = (origin for argument in user.arguments if argument not in besides for origin in argument.text.origins)
        addresses = sorted({origin.address for origin in origins if isinstance(origin, tf.Reference)})
        return list(filter(None, (self._index.at(user.root, address) for address in addresses)))

    def _connect_secret(self, thing: Opaque, argument: Argument, target: Node, access: Access, why: str) -> None:
        edge = Edge(
            source=thing.node,
            requires=Access.CONTROL,
            target=target,
            grants=access,
            via=Mechanism.SECRET,
            why=f"{why} in `{argument.name}`",
            span=argument.span,
            cause=_cause(argument),
            assumes=all_of(argument.assumption, _unread(thing, "hands its arguments to what it runs")),
        )
        self._inventory.graph.connect(edge)

    def _own_arguments(self, thing: Opaque) -> Iterator[Argument]:
        return (argument for argument in thing.arguments if not self._table.foreign_keys.search(argument.key))

    def _held(self, thing: Opaque, kind: Kind, keys: re.Pattern[str]) -> Iterator[tuple[Argument, Node]]:
        """Each node of a kind with the first argument that refers to it, or that names it under one of the `keys`."""
        found: dict[Node, Argument] = {}
        for argument in self._own_arguments(thing):
            for node in self._named(thing, argument.text, kind, by_name=bool(keys.search(argument.key))):
                found.setdefault(node, argument)
        return ((argument, node) for node, argument in found.items())

    def _named(self, thing: Opaque, text: SymbolicString, kind: Kind, by_name: bool = True) -> list[Node]:
        """The nodes of a kind that a text refers to, or else names: in its own root, or else in another."""
        deployment, names = thing.root.deployment, _spellings(text) if by_name else []
        referred = self._called(kind, self._addresses_behind(thing.root, text, names))
        named = self._called(kind, names)
        for candidates in (referred, named):
            if own := [node for node in candidates if node.deployment is deployment]:
                return own
        return [node for node in named if node.deployment not in deployment.alternatives] if text.literal else []

    def _addresses_behind(self, root: tf.Root, text: SymbolicString, names: list[str]) -> list[str]:
        """What a text refers to, also by way of something such as an instance profile that has one of these names."""
        through = self._table.through
        donors = [donor.arguments for donor in root.managed(*sorted(through)) if set(names) & set(donor.names)]
        return [resource.address for resource in references.behind(root, [text, *donors], through)]

    def _called(self, kind: Kind, names: list[str]) -> list[Node]:
        return [node for name in names for node in self._by_name[kind, name]]

    @cached_property
    def _by_name(self) -> defaultdict[tuple[Kind, str], list[Node]]:
        named: defaultdict[tuple[Kind, str], list[Node]] = defaultdict(list)
        for node in self._nodes:
            if node.kind in (Kind.IDENTITY, Kind.SECRET):
                for name in node.names:
                    named[node.kind, name].append(node)
        return named


def _spellings(text: SymbolicString) -> list[str]:
    """The names that the node of what a text names may have."""
    last = _LAST_NAME.match(str(text))
    after_prefix = text.trimprefix("serviceAccount:")
    return list(dict.fromkeys([shown(text), shown(after_prefix), str(text), last[1] if last else ""]))


def _unread(thing: Opaque, deed: str) -> Assumption | None:
    return all_of(thing.resource.assumption, assume(f"`{thing.resource.address}`, which is not read, {deed}"))


def _cause(argument: Argument) -> Cause:
    advice = f"take the secret out of `{argument.name}`, or give the sandbox a credential of its own"
    return Cause(f"argument:{argument.key.partition('.')[0]}", f"`{argument.name}`", argument.span, advice)
