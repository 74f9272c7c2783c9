"""Storage that workloads mount: directories of EFS file systems, and the volumes that a task's containers share."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator

from msgspec import Struct

from analyzer.catalog import Catalog
from analyzer.catalog.host import Host
from analyzer.model.assumptions import Assumption, all_of, assume, if_maybe
from analyzer.model.edges import Access, Cause, Edge, Mechanism
from analyzer.model.facts import terraform as tf
from analyzer.model.graph import GraphBuilder
from analyzer.model.nodes import SYNTHETIC, Kind, Node, Zone
from analyzer.model.spans import Span
from analyzer.model.structs import replace
from analyzer.model.tree import Tree
from analyzer.model.values import Tristate
from analyzer.platforms.aws import tasks
from analyzer.platforms.aws.resource_index import ResourceIndex
from analyzer.platforms.cloud import arguments, environment
from analyzer.platforms.cloud.assets import Asset

_FILE_SYSTEM = "aws_efs_file_system"
_ACCESS_POINT = "aws_efs_access_point"

Directory = tuple[str, ...]


class _Mount(Struct, frozen=True):
    """`user` sees `directory` of `storage` at `path`. A part of the directory that is not known starts with `${`."""

    user: Asset
    storage: Node
    directory: Directory
    path: str
    read_only: Tristate
    span: Span
    assumption: Assumption | None


def connect(resource_index: ResourceIndex, graph: GraphBuilder, catalog: Catalog) -> None:
    reader = _Reader(resource_index, graph)
    by_storage: defaultdict[Node, list[_Mount]] = defaultdict(list)
    for asset in resource_index.all:
        for mount in reader.mounts(asset):
            by_storage[mount.storage].append(mount)
    views: dict[Node, _Mount] = {}
    for storage, mounts in by_storage.items():
        nodes: dict[Directory, Node] = {(): storage}
        for mount in mounts:
            if mount.directory not in nodes:
                name = f"{storage.name}/{'/'.join(mount.directory)}"
                nodes[mount.directory] = Node(
                    f"{storage.id}/{name}", Kind.MOUNT, (name,), "directory", traits=frozenset({SYNTHETIC})
                )
            views.setdefault(nodes[mount.directory], mount)
            _connect_mount(graph, mount, nodes[mount.directory])

    def onward(node: Node, holding: Access) -> Iterable[Edge]:
        view = views.get(node)
        if holding not in (Access.READ, Access.WRITE) or not (view or node in by_storage):
            return ()
        storage, directory = (view.storage, view.directory) if view else (node, ())
        return list(_users(resource_index, catalog.view(Host), node, holding, directory, by_storage[storage]))

    graph.attach(onward)


def _connect_mount(graph: GraphBuilder, mount: _Mount, view: Node) -> None:
    advice = "give the sandbox storage of its own, or an access point to a directory that nothing else uses"
    cause = Cause(f"mount:{mount.storage.name}", f"its mount of `{view.name}`", mount.span, advice)
    edge = Edge(
        source=mount.user.node,
        requires=Access.CONTROL,
        target=view,
        grants=Access.READ,
        via=Mechanism.MOUNT,
        why=f"mounts {view}",
        span=mount.span,
        cause=cause,
        assumes=mount.assumption,
    )
    graph.connect(edge)
    if mount.read_only is not Tristate.YES:
        assumption = all_of(mount.assumption, if_maybe(mount.read_only, "the mount is writable"))
        graph.connect(replace(edge, grants=Access.WRITE, assumes=assumption))


def _users(
    resource_index: ResourceIndex, host: Host, view: Node, holding: Access, directory: Directory, mounts: list[_Mount]
) -> Iterator[Edge]:
    """Whoever else sees part of a directory, and with them the file system whose data that is."""

    def edge(target: Node, access: Access, why: str, mount: _Mount, assumption: Assumption | None) -> Edge:
        return Edge(
            source=view,
            requires=holding,
            target=target,
            grants=access,
            via=Mechanism.MOUNT,
            why=why,
            span=mount.span,
            assumes=assumption,
        )

    for mount in mounts:
        overlaps = _overlap(directory, mount.directory)
        if overlaps is Tristate.NO or tasks.is_preparatory(resource_index, mount.user):
            continue
        user = mount.user.node
        assumption = all_of(mount.assumption, if_maybe(overlaps, "the two directories overlap"))
        if holding is Access.WRITE and host.runs_code_from(mount.path, map(str, environment.command(mount.user))):
            yield edge(user, Access.CONTROL, f"which {user} runs code from", mount, assumption)
        elif holding is Access.WRITE or mount.read_only is not Tristate.YES:
            yield edge(user, holding, f"which {user} mounts too", mount, assumption)
        if directory and user.zone is not Zone.SANDBOX:
            yield edge(mount.storage, holding, f"which holds data of {user} on {mount.storage}", mount, assumption)
    if directory and all(mount.user.node.zone is Zone.SANDBOX for mount in mounts):
        storage = mounts[0].storage
        yield edge(storage, holding, f"which is on {storage}", mounts[0], assume("others keep data in that directory"))


def _overlap(first: Directory, second: Directory) -> Tristate:
    pairs = [(one, other) for one, other in zip(first, second, strict=False) if one != other]
    if not pairs:
        return Tristate.YES
    return Tristate.MAYBE if "${" in "".join(pairs[0]) else Tristate.NO


class _Reader:
    def __init__(self, resource_index: ResourceIndex, graph: GraphBuilder) -> None:
        self.resource_index = resource_index
        self.graph = graph
        self.nodes: dict[tuple[tf.Root, str], Node] = {}

    def mounts(self, asset: Asset) -> Iterator[_Mount]:
        for point, volume in tasks.mounts(asset):
            path, read_only = tf.literal(tf.get(point, "containerPath")) or "", tf.truth(tf.get(point, "readOnly"))
            for storage, directory, assumption in self._volume(asset, volume):
                yield _Mount(
                    asset, storage, directory, path, read_only, point.span, all_of(assumption, point.assumption)
                )
        for block in arguments.blocks(asset.resource.arguments, "file_system_config"):
            path = tf.literal(tf.get(block, "local_mount_path")) or ""
            for storage, directory, assumption in self._efs(asset, None, tf.get(block, "arn"), None):
                yield _Mount(
                    asset, storage, directory, path, Tristate.NO, block.span, all_of(assumption, block.assumption)
                )
        for block in arguments.blocks(asset.resource.arguments, "file_system_locations"):
            path, location = tf.literal(tf.get(block, "mount_point")) or "", tf.get(block, "location")
            directory = _directory(str(tf.text(location) or "").rpartition(":")[2])
            for storage, _, assumption in self._efs(asset, location, None, None):
                yield _Mount(
                    asset, storage, directory, path, Tristate.NO, block.span, all_of(assumption, block.assumption)
                )

    def _volume(self, asset: Asset, volume: Tree) -> Iterator[tuple[Node, Directory, Assumption | None]]:
        efs = arguments.blocks(volume, "efs_volume_configuration")
        for block in efs:
            point = tf.get(block, "authorization_config", "access_point_id")
            yield from self._efs(asset, tf.get(block, "file_system_id"), point, tf.get(block, "root_directory"))
        if not efs:
            name = f"{asset.resource.address}/{tf.text(tf.get(volume, 'name'))}"
            yield self._node(asset, name, Kind.MOUNT, "volume", volume.span), (), None

    def _efs(
        self, asset: Asset, system: Tree | None, point: Tree | None, root: Tree | None
    ) -> Iterator[tuple[Node, Directory, Assumption | None]]:
        """An access point confines its clients to its own root directory."""
        points = self.resource_index.lookup.find(asset.root, point, _ACCESS_POINT)
        choices = [
            (
                each.root,
                each.resource.get("file_system_id"),
                each.resource.get("root_directory", "path"),
                each.assumption,
            )
            for each in points
        ]
        for where, value, path, assumption in choices or [(asset.root, system or point, point or root, None)]:
            directory = _directory(str(tf.text(path) or ""))
            if point and not points:
                directory = (f"${{{directory[-1] if directory else ''}}}",) if system else ()
            found = self.resource_index.named(where, value, _FILE_SYSTEM)
            yield from ((each.node, directory, all_of(assumption, assumed)) for each, assumed in found)
            if not found and value and (name := tf.text(value)):
                yield self._node(asset, str(name), Kind.STORE, "file system", value.span), directory, assumption

    def _node(self, asset: Asset, name: str, kind: Kind, noun: str, span: Span) -> Node:
        root = asset.root
        if (root, name) not in self.nodes:
            node = Node(f"terraform/{root.scope}/{name}", kind, (name,), noun, span, root.deployment)
            self.nodes[root, name] = self.graph.add(node)
        return self.nodes[root, name]


def _directory(path: str) -> Directory:
    return tuple(part for part in path.split("/") if part not in ("", "."))
