"""What is a sandbox's own: the secrets and mounts that only sandboxes are handed, and the stores that only they use."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Container, Iterator

from analyzer.catalog import words
from analyzer.catalog.ownership import OwnershipTable
from analyzer.link.context import Context
from analyzer.model.edges import Mechanism
from analyzer.model.graph import GraphBuilder
from analyzer.model.inventory import Use
from analyzer.model.nodes import MANAGER, Basis, Kind, Node, Zone

_NAME = re.compile(r"[\w.-]+")


def handed_only_to_sandboxes(graph: GraphBuilder) -> set[Node]:
    """What only sandboxes mount or are handed."""
    by_sandboxes: set[Node] = set()
    by_others: set[Node] = set()
    for edge in graph.stored_edges():
        handed = edge.via in (Mechanism.SECRET, Mechanism.MOUNT) and edge.target.kind is not Kind.WORKLOAD
        if handed and edge.source.kind in (Kind.WORKLOAD, Kind.TOOL, Kind.PIPELINE):
            (by_sandboxes if edge.source.zone is Zone.SANDBOX else by_others).add(edge.target)
    return by_sandboxes - by_others


def own_stores(context: Context, marked: Container[Node]) -> list[Node]:
    """The stores, of those inferred to be production, that only sandboxes use. `marked` ones have a mark of production.

    A store's real users may be in another repository, and a leak must not excuse itself. So a grant is never enough:
    the store must be a plain place to work in that the sandbox is handed, or be named for such work or for its user.
    """
    table = context.catalog.read(OwnershipTable)
    uses: defaultdict[Node, list[Use]] = defaultdict(list)
    for use in _uses(context):
        zoning = use.store.zoning
        if zoning and zoning.zone is Zone.PRODUCTION and zoning.basis is Basis.INFERRED:
            uses[use.store].append(use)
    own = [
        store
        for store, its_uses in uses.items()
        if all(use.user and use.user.zone is Zone.SANDBOX for use in its_uses)
        and any(_shows_ownership(use, store in marked, table) for use in its_uses)
    ]
    return _unmentioned(own, context)


def _uses(context: Context) -> Iterator[Use]:
    if context.sandboxes:
        for describe in context.inventory.store_uses:
            yield from describe(context.sandboxes)
    for setting, target in context.workloads.calls:
        if target in context.workloads.stores:
            yield Use(store=target, user=setting.holder, is_handed=True)


def _shows_ownership(use: Use, is_marked: bool, table: OwnershipTable) -> bool:
    """A manager is an application too, so what is named after it holds its users' data."""
    if use.is_plain and use.is_handed and not is_marked:
        return True
    name = _own_words(use.store, table)
    if (use.is_plain or use.is_handed) and not table.working_words.isdisjoint(name):
        return True
    user = _own_words(use.user, table) if use.user and MANAGER not in use.user.traits else set()
    return bool(user) and user <= name


def _own_words(node: Node, table: OwnershipTable) -> set[str]:
    """The words of a node's own name. A block that is called `this` goes by the module that it is in."""
    steps = re.sub(r"\[.*?]|#.*", "", node.name).rpartition("/")[2].split(".")
    names = (set(words(step)) for step in steps[::-2])
    return next((name for name in names if not name <= table.common_words), set())


def _unmentioned(stores: Collection[Node], context: Context) -> list[Node]:
    """The stores whose names stand in no setting of anything but a sandbox, in whatever format."""
    mentioned: set[str] = set()
    for setting in context.inventory.settings if stores else ():
        holder = setting.holder
        if holder.kind is Kind.WORKLOAD and holder.zone is not Zone.SANDBOX and holder not in context.workloads.stores:
            mentioned |= set(_NAME.findall(str(setting.value).lower()))
    return [store for store in stores if mentioned.isdisjoint(map(str.lower, store.names))]
