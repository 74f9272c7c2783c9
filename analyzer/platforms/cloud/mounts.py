"""The buckets, file shares and disks that the compute of Google Cloud and Azure mounts."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from msgspec import Struct

from analyzer.model.assumptions import Assumption, all_of, assume, if_maybe
from analyzer.model.edges import Access, Cause, Edge, Mechanism
from analyzer.model.facts import terraform as tf
from analyzer.model.facts.terraform import Root
from analyzer.model.graph import GraphBuilder
from analyzer.model.nodes import Kind, Node
from analyzer.model.spans import Span
from analyzer.model.structs import replace
from analyzer.model.tree import Tree
from analyzer.model.values import Tristate
from analyzer.platforms.cloud import arguments
from analyzer.platforms.cloud.assets import Asset, Assets
from analyzer.platforms.cloud.types import MountBlock, MountedStorage


class _Mount(Struct, frozen=True):
    """One mount of a bucket, share or disk. `directory` is None where it is not known."""

    user: Node
    storage: Node
    directory: str | None
    read_only: Tristate
    span: Span
    assumption: Assumption | None


def connect(assets: Assets, graph: GraphBuilder) -> None:
    by_storage: defaultdict[Node, list[_Mount]] = defaultdict(list)
    for asset in assets.all:
        for rule in asset.type.mounts:
            for block in arguments.blocks(asset.resource.arguments, rule.block):
                for mount in _mounts(assets, asset, asset.root, block, rule, block.span):
                    by_storage[mount.storage].append(mount)
    for mounts in by_storage.values():
        for mount in mounts:
            for edge in _edges(mount, mounts):
                graph.connect(edge)


def _mounts(assets: Assets, user: Asset, root: Root, block: Tree, rule: MountedStorage, span: Span) -> Iterator[_Mount]:
    if isinstance(rule, MountBlock) and (link := rule.through):
        for match in assets.at(root, block, rule.storage, link.type):
            inner = tf.assuming(match.resource.arguments, all_of(match.assumption, block.assumption))
            yield from _mounts(assets, user, match.root, inner, link, span)
        return
    kinds = [name for name, kind in assets.types.items() if kind.kind in (Kind.STORE, Kind.MOUNT)]
    given = tf.get(block, rule.directory) if rule.directory else None
    directory = tf.literal(given) if given else ""
    for match in assets.at(root, block, rule.storage, *kinds):
        for storage in assets.of(match.resource):
            read_only = arguments.any_is(block, rule.read_only)
            yield _Mount(user.node, storage.node, directory, read_only, span, match.assumption)


def _edges(mount: _Mount, mounts: list[_Mount]) -> Iterator[Edge]:
    """The edges from a user to its storage, and from the storage back to it. `mounts` are all of that storage."""
    storage, user = mount.storage, mount.user
    others = (other for other in mounts if other.user is not user)
    is_apart = len(mounts) > 1 and not any(_overlap(mount.directory, other.directory) for other in others)
    reading = Edge(
        source=user,
        requires=Access.CONTROL,
        target=storage,
        grants=Access.READ,
        via=Mechanism.MOUNT,
        why=f"mounts {storage}",
        span=mount.span,
        cause=Cause(
            f"mount:{storage.name}", f"its mount of `{storage.name}`", mount.span, "give it storage of its own"
        ),
        assumes=all_of(mount.assumption, assume("others keep data in its directory") if is_apart else None),
    )
    shared = Edge(
        source=storage,
        requires=Access.WRITE,
        target=user,
        grants=Access.WRITE,
        via=Mechanism.MOUNT,
        why=f"which {user} mounts too",
        span=mount.span,
        assumes=mount.assumption,
    )
    yield reading
    if mount.read_only is not Tristate.YES:
        writable = all_of(reading.assumes, if_maybe(mount.read_only, "the mount is writable"))
        yield replace(reading, grants=Access.WRITE, assumes=writable)
        yield replace(shared, requires=Access.READ, grants=Access.READ)
    yield shared


def _overlap(first: str | None, second: str | None) -> bool:
    if first is None or second is None:
        return True
    parts = ([part for part in directory.split("/") if part] for directory in (first, second))
    return all(one == other for one, other in zip(*parts, strict=False))
