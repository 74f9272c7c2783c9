"""Who uses each managed store or secret, by the resources that refer to it or spell out its name."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import repeat
from typing import TypeVar

from analyzer.catalog.ownership import OwnershipTable
from analyzer.model.facts import terraform as tf
from analyzer.model.facts.terraform import Reference, Resource, Root
from analyzer.model.inventory import Use
from analyzer.model.nodes import Deployment, Kind, Node
from analyzer.model.tree import Tree
from analyzer.model.values import SymbolicString
from analyzer.platforms.cloud import references
from analyzer.platforms.cloud.lookup import cloud_names
from analyzer.platforms.cloud.opaque.index import OpaqueIndex

_NAME = re.compile(r"[\w.-]{3,}\*?")
# Each ending of a path, since a name such as `/ci/token` may stand at the end of an ARN.
_PATH = re.compile(r"(?=((?:/|(?<![\w.-]))[\w.-]+/[\w./-]{0,200}\*?|/[\w.-]+))")
_KEPT = (Kind.STORE, Kind.SECRET)
_RUN_CODE = (Kind.WORKLOAD, Kind.HOST, Kind.TOOL, Kind.PIPELINE)
_Value = TypeVar("_Value")


class StoreUses:
    """Finds the users of stores. It indexes the references once, for the sandboxes and every candidate."""

    def __init__(
        self, roots: Sequence[Root], opaque: OpaqueIndex, nodes: Iterable[Node], table: OwnershipTable
    ) -> None:
        self._deployments = {root.deployment for root in roots}
        self._index = cache(partial(_Uses, roots, opaque, nodes, table))

    def beside(self, sandboxes: Collection[Node]) -> Iterator[Use]:
        """The uses of the stores that are declared beside a sandbox. One that is declared elsewhere has users there."""
        if homes := self._deployments & {sandbox.deployment for sandbox in sandboxes}:
            index = self._index()
            for store, root in index.stores.items():
                if root.deployment in homes:
                    yield from index.of(store)


class _Uses:
    """The references between the resources of all roots, in both directions."""

    def __init__(
        self, roots: Sequence[Root], opaque: OpaqueIndex, nodes: Iterable[Node], table: OwnershipTable
    ) -> None:
        self._table = table
        self._roots = {resource: root for root in roots for resource in root.resources}
        self._roots |= {thing.resource: thing.root for thing in opaque.all}
        self._nodes = _nodes_by_resource(self._roots, nodes)
        self.stores = {
            resource: root
            for resource, root in self._roots.items()
            if not resource.is_data and self._as(resource, *_KEPT)
        }
        self._by_name = _inverted({store: (store.address, *cloud_names(store)) for store in self.stores})
        self._with_state = {store for root in roots for store in self._state_stores(root)}
        self._exported = _in_outputs(roots)
        self._referred = {resource: self._named_by(resource) for resource in self._roots}
        self._referrers = _inverted(self._referred)

    def of(self, store: Resource) -> Iterator[Use]:
        is_plain = bool(self._table.plain_stores.match(store.type))
        terraform = [(None, False)] if store in self._with_state else []
        for user, is_handed in (*terraform, *self._users(store)):
            for node in self._as(store, *_KEPT):
                yield Use(
                    store=node, user=user, is_plain=is_plain, is_handed=is_handed, is_exported=store in self._exported
                )

    def _users(self, store: Resource) -> Iterator[tuple[Node | None, bool]]:
        """Follows references back to identities and workloads, and says of each whether no grant lay on the way."""
        pending = [(referrer, True) for referrer in self._referrers[store]]
        seen = {(store, True), (store, False)}
        while pending:
            resource, is_handed = step = pending.pop()
            if step in seen:
                continue
            seen.add(step)
            if users := self._as(resource, *_RUN_CODE):
                yield from zip(users, repeat(is_handed))
            elif identities := self._as(resource, Kind.IDENTITY):
                yield from zip(identities, repeat(False))
            elif onward := self._onward(resource):
                is_handed = is_handed and not self._table.grants.match(resource.type)
                pending += ((following, is_handed) for following in onward)
            elif not self._is_accessory(resource, store):
                yield None, False

    def _onward(self, link: Resource) -> list[Resource]:
        """What refers to a resource that runs nothing, and whom it serves: a policy's role, a trigger's function."""
        kinds = (Kind.IDENTITY,) if self._table.grants.match(link.type) else _RUN_CODE
        served = [] if self._table.watchers.match(link.type) else self._referred[link]
        return [*self._referrers[link], *(target for target in served if self._as(target, *kinds))]

    def _is_accessory(self, resource: Resource, store: Resource) -> bool:
        """Whether a resource that leads to nobody only sets a store up. A grant that allows lets in a stranger."""
        if self._table.watchers.match(resource.type) or resource.is_data:
            return True
        if self._table.grants.match(resource.type):
            text = " ".join(references.strings(resource.arguments))
            is_for_someone = "Allow" in text or resource.get("role") or resource.get("principal_id")
            return not is_for_someone
        return resource.type.split("_")[:2] == store.type.split("_")[:2] and resource not in self.stores

    def _as(self, resource: Resource, *kinds: Kind) -> list[Node]:
        return [node for node in self._nodes.get(resource, ()) if node.kind in kinds]

    def _named_by(self, resource: Resource) -> list[Resource]:
        """What a resource refers to, and the stores that it names in text, by a prefix or through a remote state."""
        root, origins = self._roots[resource], tf.origins(resource.arguments)
        names = {origin.address for origin in origins if isinstance(origin, Reference) and not root.at(origin.address)}
        if self.stores and (resource.is_data or not self._as(resource, Kind.STORE)):
            packed = (str(SymbolicString(origin.value)) for origin in origins if isinstance(origin, tf.Packed))
            for text in (*references.strings(resource.arguments), *packed):
                names.update(_NAME.findall(text), _PATH.findall(text))
        spelt = (store for store in self._spelt(names, root) if store is not resource)
        return list(dict.fromkeys([*root.referenced(resource.arguments), *spelt]))

    def _state_stores(self, root: Root) -> Iterable[Resource]:
        """The stores that a root's backend names."""
        return self._spelt(_names_in(root.backend[1]), root) if root.backend else ()

    def _spelt(self, names: set[str], root: Root) -> Iterator[Resource]:
        return (store for name in self._known(names) for store in self._meant(name, root))

    def _known(self, names: set[str]) -> list[str]:
        """The names of stores that are among some names, or that one with a final `*` covers."""
        prefixes = tuple(name.removesuffix("*") for name in names if name.endswith("*"))
        covered = {name for name in self._by_name if name.startswith(prefixes)} if prefixes else set()
        return sorted(covered | (self._by_name.keys() & names))

    def _meant(self, name: str, root: Root) -> list[Resource]:
        """A name means the root's own store, if it has one."""
        stores = self._by_name[name]
        own = [store for store in stores if self.stores[store] is root]
        return own or [store for store in stores if self.stores[store].deployment not in root.deployment.alternatives]


def _in_outputs(roots: Sequence[Root]) -> set[Resource]:
    return {resource for root in roots for output in root.outputs.values() for resource in root.referenced(output)}


def _names_in(tree: Tree) -> set[str]:
    return {name for text in references.strings(tree) for name in _NAME.findall(text)}


def _inverted(values_of: Mapping[Resource, Iterable[_Value]]) -> defaultdict[_Value, list[Resource]]:
    """For each value, the resources that have it."""
    resources: defaultdict[_Value, list[Resource]] = defaultdict(list)
    for resource, values in values_of.items():
        for value in values:
            resources[value].append(resource)
    return resources


def _nodes_by_resource(roots: dict[Resource, Root], nodes: Iterable[Node]) -> dict[Resource, list[Node]]:
    by_name: defaultdict[tuple[Deployment | None, str], list[Node]] = defaultdict(list)
    for node in nodes:
        for name in node.names:
            by_name[node.deployment, name].append(node)
    keys = {resource: (root.deployment, resource.address) for resource, root in roots.items()}
    return {resource: by_name[key] for resource, key in keys.items() if key in by_name}
