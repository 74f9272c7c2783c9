"""The buckets, file shares and disks that the compute of Google Cloud and Azure mounts."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping

from msgspec import Struct

from analyzer.model.assumptions import Assumption, all_of, assume, if_maybe
from analyzer.model.edges import Access, Cause, Edge, Mechanism
from analyzer.model.facts import terraform as tf
from analyzer.model.facts.terraform import Root
from analyzer.model.graph import GraphBuilder
from analyzer.model.nodes import Kind, Node
from analyzer.model.spans import Span
from analyzer.model.tree import Tree
from analyzer.model.values import Tristate
from analyzer.platforms.cloud import arguments
from analyzer.platforms.cloud.assets import Asset, Assets
from analyzer.platforms.cloud.types import MountBlock, MountedStorage


class _Mount(Struct, frozen=True):
    """`directory` is None where it is not known."""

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
            _connect(graph, mount, mounts)


def is_set(tree: Tree, wanted: Mapping[str, str]) -> Tristate:
    """Whether any of some arguments has the value given for it."""
    return Tristate.any(
        Tristate.MAYBE if tf.literal(value) is None or value.assumption not in (None, tree.assumption) else Tristate.YES
        for path, spelt in wanted.items()
        for value in arguments.values(tree, path)
        if tf.literal(value) in (spelt, None)
    )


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
            read_only = is_set(block, rule.read_only)
            yield _Mount(user.node, storage.node, directory, read_only, span, match.assumption)


def _connect(graph: GraphBuilder, mount: _Mount, mounts: list[_Mount]) -> None:
    storage, user = mount.storage, mount.user
    others = (each for each in mounts if each.user is not user)
    is_apart = len(mounts) > 1 and not any(_overlap(mount.directory, each.directory) for each in others)
    cause = Cause(f"mount:{storage.name}", f"its mount of `{storage.name}`", mount.span, "give it storage of its own")
    assumption = all_of(mount.assumption, assume("others keep data in its directory") if is_apart else None)

    def connect(
        source: Node, holding: Access, target: Node, access: Access, why: str, unsure: Assumption | None
    ) -> None:
        blamed = cause if source is user else None
        graph.connect(
            Edge(
                source=source,
                requires=holding,
                target=target,
                grants=access,
                via=Mechanism.MOUNT,
                why=why,
                span=mount.span,
                cause=blamed,
                assumes=unsure,
            )
        )

    connect(user, Access.CONTROL, storage, Access.READ, f"mounts {storage}", assumption)
    if mount.read_only is not Tristate.YES:
        writable = all_of(assumption, if_maybe(mount.read_only, "the mount is writable"))
        connect(user, Access.CONTROL, storage, Access.WRITE, f"mounts {storage}", writable)
        connect(storage, Access.READ, user, Access.READ, f"which {user} mounts too", mount.assumption)
    connect(storage, Access.WRITE, user, Access.WRITE, f"which {user} mounts too", mount.assumption)


def _overlap(first: str | None, second: str | None) -> bool:
    if first is None or second is None:
        return True
    parts = ([part for part in each.split("/") if part] for each in (first, second))
    return all(one == other for one, other in zip(*parts, strict=False))
