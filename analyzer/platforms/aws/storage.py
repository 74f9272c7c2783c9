"""Storage that workloads mount: directories of EFS file systems, and the volumes that a task's containers share."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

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


class _StoragePlace(NamedTuple):
    """A directory of a file system or volume."""

    storage: Node
    directory: Directory
    assumption: Assumption | None


class _Mount(Struct, frozen=True):
    """A mount by which `user` sees `directory` of `storage` at `path`. An unknown part of it starts with `${`."""

    user: Asset
    storage: Node
    directory: Directory
    path: str
    read_only: Tristate
    span: Span
    assumption: Assumption | None


def connect(resource_index: ResourceIndex, graph: GraphBuilder, catalog: Catalog) -> None:
    reader = _MountReader(resource_index, graph)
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

    def onward(node: Node, held: Access) -> Iterable[Edge]:
        view = views.get(node)
        if held not in (Access.READ, Access.WRITE) or not (view or node in by_storage):
            return ()
        storage, directory = (view.storage, view.directory) if view else (node, ())
        return list(_users(resource_index, catalog.view(Host), node, held, directory, by_storage[storage]))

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
    resource_index: ResourceIndex, host: Host, view: Node, held: Access, directory: Directory, mounts: list[_Mount]
) -> Iterator[Edge]:
    """Edges to whoever else sees part of a directory, and with them to the file system whose data that is."""
    edge = partial(Edge, source=view, requires=held, via=Mechanism.MOUNT)
    for mount in mounts:
        overlaps = _overlap(directory, mount.directory)
        if overlaps is Tristate.NO or tasks.is_preparatory(resource_index, mount.user):
            continue
        assumption = all_of(mount.assumption, if_maybe(overlaps, "the two directories overlap"))
        for target, access, why in _gains(host, mount, held, is_whole=not directory):
            yield edge(target=target, grants=access, why=why, span=mount.span, assumes=assumption)
    if directory and all(mount.user.node.zone is Zone.SANDBOX for mount in mounts):
        storage, shared = mounts[0].storage, assume("others keep data in that directory")
        yield edge(target=storage, grants=held, why=f"which is on {storage}", span=mounts[0].span, assumes=shared)


def _gains(host: Host, mount: _Mount, held: Access, is_whole: bool) -> Iterator[tuple[Node, Access, str]]:
    """What access to some or the whole of a storage gains by way of one of its mounts, and why."""
    user = mount.user.node
    if held is Access.WRITE and host.runs_code_from(mount.path, map(str, environment.command(mount.user))):
        yield user, Access.CONTROL, f"which {user} runs code from"
    elif held is Access.WRITE or mount.read_only is not Tristate.YES:
        yield user, held, f"which {user} mounts too"
    if not is_whole and user.zone is not Zone.SANDBOX:
        yield mount.storage, held, f"which holds data of {user} on {mount.storage}"


def _overlap(first: Directory, second: Directory) -> Tristate:
    pairs = [(ours, theirs) for ours, theirs in zip(first, second, strict=False) if ours != theirs]
    if not pairs:
        return Tristate.YES
    return Tristate.MAYBE if "${" in "".join(pairs[0]) else Tristate.NO


class _MountReader:
    """Reads what an asset mounts, and adds nodes for volumes and undeclared file systems."""

    def __init__(self, resource_index: ResourceIndex, graph: GraphBuilder) -> None:
        self.resource_index = resource_index
        self.graph = graph
        self.nodes: dict[tuple[tf.Root, str], Node] = {}

    def mounts(self, asset: Asset) -> Iterator[_Mount]:
        yield from self._of_container(asset)
        yield from self._of_function(asset)
        yield from self._of_build(asset)

    def _of_container(self, asset: Asset) -> Iterator[_Mount]:
        for point, volume in tasks.mounts(asset):
            for place in self._volume(asset, volume):
                yield _mount(asset, place, point, "containerPath", read_only=tf.truth(tf.get(point, "readOnly")))

    def _of_function(self, asset: Asset) -> Iterator[_Mount]:
        for block in arguments.blocks(asset.resource.arguments, "file_system_config"):
            for place in self._efs(asset, point=tf.get(block, "arn")):
                yield _mount(asset, place, block, "local_mount_path")

    def _of_build(self, asset: Asset) -> Iterator[_Mount]:
        for block in arguments.blocks(asset.resource.arguments, "file_system_locations"):
            location = tf.get(block, "location")
            directory = _directory(str(tf.text(location) or "").rpartition(":")[2])
            for place in self._efs(asset, system=location):
                yield _mount(asset, place._replace(directory=directory), block, "mount_point")

    def _volume(self, asset: Asset, volume: Tree) -> Iterator[_StoragePlace]:
        efs = arguments.blocks(volume, "efs_volume_configuration")
        for block in efs:
            yield from self._efs(
                asset,
                system=tf.get(block, "file_system_id"),
                point=tf.get(block, "authorization_config", "access_point_id"),
                path=tf.get(block, "root_directory"),
            )
        if not efs:
            name = f"{asset.resource.address}/{tf.text(tf.get(volume, 'name'))}"
            yield _StoragePlace(self._node(asset, name, Kind.MOUNT, "volume", volume.span), (), None)

    def _efs(
        self, asset: Asset, system: Tree | None = None, point: Tree | None = None, path: Tree | None = None
    ) -> Iterator[_StoragePlace]:
        """The EFS directories that may be meant. An access point confines its clients to its own root directory."""
        points = self.resource_index.lookup.find(asset.root, point, _ACCESS_POINT)
        for root, resource, assumption in points:
            directory = _directory_in(resource.get("root_directory", "path"))
            for storage, assumed in self._file_systems(asset, root, resource.get("file_system_id")):
                yield _StoragePlace(storage, directory, all_of(assumption, assumed))
        if points:
            return
        directory = _directory_in(path)
        if point:  # it is not declared, so its directory is an unknown that is named after it
            name = "".join(_directory_in(point)[-1:])
            directory = (f"${{{name}}}",) if system else ()
        for storage, assumed in self._file_systems(asset, asset.root, system or point):
            yield _StoragePlace(storage, directory, assumed)

    def _file_systems(self, asset: Asset, root: tf.Root, value: Tree | None) -> list[tuple[Node, Assumption | None]]:
        """The declared file systems that a value names, or else a node for the undeclared one."""
        if declared := self.resource_index.named(root, value, _FILE_SYSTEM):
            return [(system.node, assumption) for system, assumption in declared]
        if value and (name := tf.text(value)):
            return [(self._node(asset, str(name), Kind.STORE, "file system", value.span), None)]
        return []

    def _node(self, asset: Asset, name: str, kind: Kind, noun: str, span: Span) -> Node:
        root = asset.root
        if (root, name) not in self.nodes:
            node = Node(f"terraform/{root.scope}/{name}", kind, (name,), noun, span, root.deployment)
            self.nodes[root, name] = self.graph.add(node)
        return self.nodes[root, name]


def _mount(user: Asset, place: _StoragePlace, block: Tree, path_key: str, read_only: Tristate = Tristate.NO) -> _Mount:
    """The mount that a block makes, at the path that it has under `path_key`."""
    return _Mount(
        user=user,
        storage=place.storage,
        directory=place.directory,
        path=tf.literal(tf.get(block, path_key)) or "",
        read_only=read_only,
        span=block.span,
        assumption=all_of(place.assumption, block.assumption),
    )


def _directory_in(value: Tree | None) -> Directory:
    return _directory(str(tf.text(value) or ""))


def _directory(path: str) -> Directory:
    return tuple(part for part in path.split("/") if part not in ("", "."))
