"""Storage that containers share, and the credentials that mounts bring in from the host."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import chain

from analyzer.catalog import Catalog
from analyzer.catalog.host import Host
from analyzer.catalog.services import Services
from analyzer.model import edge_sets
from analyzer.model.assumptions import Assumption, assume
from analyzer.model.diagnostics import BlindSpot, Code
from analyzer.model.edges import Access, Cause, Edge, Mechanism, Need
from analyzer.model.facts.docker import Base, Volume
from analyzer.model.inventory import ConfigValue, FileAccess, Inventory, ValueKind, WorkloadSpec
from analyzer.model.nodes import HOST_CREDENTIAL, Kind, Node
from analyzer.model.parts import folder
from analyzer.model.structs import replace
from analyzer.model.values import Tristate
from analyzer.platforms.docker.places import (
    Parts,
    Place,
    View,
    contains,
    host_files,
    image_volumes,
    may_share,
    split,
    views,
)
from analyzer.platforms.docker.secrets import repository_path
from analyzer.platforms.docker.stacks import Machine, Service


def connect(programs: Mapping[Service, WorkloadSpec], inventory: Inventory, catalog: Catalog) -> None:
    storage = _Storage(programs, inventory, catalog)
    for service in programs:
        for view in views(service):
            storage.add(view)
        for view in host_files(service):
            storage.hand_credentials(view, str(view.host_path))
    storage.doubt_external_volumes()
    storage.doubt_own_sources()
    storage.doubt_others_sources()
    inventory.graph.attach(storage.users)


def mount_cause(view: View, advice: str) -> Cause:
    if view.lender:
        name = view.lender.node.name
        advice = f"remove `{name}` from `volumes_from`, and mount only what the sandbox needs"
        return Cause(f"volumes_from:{name}", f"the volumes of `{name}`", view.span, advice).removable(in_item=True)
    return Cause(f"mount:{view.mount.target}", f"its mount of `{_name(view)}`", view.span, advice).removable(
        in_item=True
    )


def _name(view: View) -> str:
    source = view.mount.source
    return source.key if isinstance(source, Volume) else str(source or view.mount.target)


class _Storage:
    def __init__(self, programs: Mapping[Service, WorkloadSpec], inventory: Inventory, catalog: Catalog) -> None:
        self.programs = programs
        self.inventory = inventory
        self.graph = inventory.graph
        self.host = catalog.view(Host)
        self.services = catalog.view(Services)
        self.nodes: dict[tuple[object, ...], Node] = {}
        self.shown: dict[Node, View] = {}
        # Each view under its own place, and under every place that contains it.
        self.at: defaultdict[Place, list[View]] = defaultdict(list)
        self.below: defaultdict[Place, list[View]] = defaultdict(list)
        self.credentials: dict[tuple[Machine, str], Node] = {}
        self.external: list[tuple[View, Volume]] = []
        self.mounted: list[View] = []
        self.unknown: defaultdict[Machine, list[View]] = defaultdict(list)
        self.lenders: set[Service] = set()
        self.bundles: dict[tuple[object, ...], edge_sets.EdgeSet] = {}

    def add(self, view: View) -> None:
        path, node = view.host_path, view.service.node
        if path and path.base is not Base.REPOSITORY:
            if self.host.is_engine_socket(str(path)) or self.host.is_harmless(str(path)):
                return
            if self.hand_credentials(view, str(path)):
                return
        if view.unknown_source and not self.host.is_engine_socket(view.mount.target):
            self.unknown[view.service.stack.machine].append(view)
        if isinstance(volume := view.mount.source, Volume) and volume.external:
            self.external.append((view, volume))
        if view.lender and view.lender not in self.lenders:
            self.lenders.add(view.lender)
            self.register(image_volumes(view.lender))
        self.register(view)
        if view.mount.source is None and not view.lender:
            return
        storage = self.node(view)
        self.mounted.append(view)
        advice = f"remove this mount, or give the sandbox storage of its own in place of `{_name(view)}`"
        cause = mount_cause(view, advice)
        for access, allowed, how in ((Access.READ, Tristate.YES, ""), (Access.WRITE, view.writable, ", writable")):
            if allowed is not Tristate.NO:
                assumption = view.assumption if allowed is Tristate.YES else assume("the mount is not read-only")
                why = f"mounts {storage}{how}"
                self.graph.connect(
                    Edge(
                        source=node,
                        requires=Access.CONTROL,
                        target=storage,
                        grants=access,
                        via=Mechanism.MOUNT,
                        why=why,
                        span=view.span,
                        cause=cause,
                        assumes=assumption,
                    )
                )
        if view.mount.content:
            content, target = view.mount.content, view.mount.target
            file = repository_path(path)
            self.inventory.settings.append(
                ConfigValue(
                    node,
                    _name(view),
                    content,
                    ValueKind.FILE,
                    view.span,
                    "by a mount",
                    cause,
                    None,
                    file,
                    target,
                    mounted=True,
                )
            )

    def doubt_external_volumes(self) -> None:
        for view, volume in self.external:
            if all(user.service is view.service for user, _ in self.overlapping(view)):
                node = view.service.node
                message = f"{node} mounts the external volume `{volume.key}`, whose other users are not in these files"
                self.inventory.blind_spots.append(
                    BlindSpot(node, Code.MISSING_REFERENCE, message, view.span, volume.key)
                )

    def doubt_own_sources(self) -> None:
        """An unknown folder may be any. An unknown volume matters only if it may be another container's."""
        for view in chain.from_iterable(self.unknown.values()):
            if view.host_path or any(may_share(view, other) for other in self.mounted):
                node, source = view.service.node, view.unknown_source
                message = (
                    f"{node} mounts `{source}`, which is not known; set the variable in `.env` to have it followed"
                )
                self.inventory.blind_spots.append(
                    BlindSpot(node, Code.UNKNOWN_VALUE, message, view.span, str(view.unknown_source))
                )

    def doubt_others_sources(self) -> None:
        """Tells each container of the first unknown source on its host that may be something that it mounts."""
        told = set()
        for view in self.mounted:
            node, unknown = view.service.node, self.unknown[view.service.stack.machine]
            is_doubted_itself = view.host_path and view.unknown_source
            if node in told or is_doubted_itself or view.mount.content is not None:
                continue
            if other := next((each for each in unknown if may_share(each, view)), None):
                told.add(node)
                message = (
                    f"{other.service.node} mounts `{other.unknown_source}`, which is not known and may be what {node} "
                    "mounts; set the variable in `.env` to have it followed"
                )
                self.inventory.blind_spots.append(
                    BlindSpot(node, Code.UNKNOWN_VALUE, message, other.span, str(other.unknown_source))
                )

    def register(self, view: View) -> None:
        root, parts = view.place
        self.at[view.place].append(view)
        for depth in range(len(parts)):
            self.below[Place(root, parts[:depth])].append(view)

    def hand_credentials(self, view: View, path: str) -> bool:
        """Returns whether the mount is of nothing but credentials."""
        node, machine = view.service.node, view.service.stack.machine
        names = self.host.credentials(path)
        for name in names:
            if (machine, name) not in self.credentials:
                secret = Node(f"{machine.node.id}/credentials/{name}", Kind.SECRET, (name,), "host secret", view.span)
                secret.traits = frozenset({HOST_CREDENTIAL})
                self.credentials[machine, name] = self.graph.add(secret)
            secret = self.credentials[machine, name]
            cause = mount_cause(view, "remove this mount; hand the sandbox a short-lived credential of its own")
            why = f"mounts `{path}`, with the host user's {name}"
            self.graph.connect(
                Edge(
                    source=node,
                    requires=Access.CONTROL,
                    target=secret,
                    grants=Access.READ,
                    via=Mechanism.SECRET,
                    why=why,
                    span=view.span,
                    cause=cause,
                )
            )
            why = f"which {node} uses too"
            self.graph.connect(
                Edge(
                    source=secret,
                    requires=Access.READ,
                    target=node,
                    grants=Access.CREDENTIAL,
                    via=Mechanism.SECRET,
                    why=why,
                    span=view.span,
                )
            )
        return len(names) == 1 and view.writable is Tristate.NO

    def node(self, view: View) -> Node:
        """Containers of a project that see the same part of a place share a node."""
        stack, source = view.service.stack, view.mount.source
        key = (stack, view.place, view.holes)
        if key not in self.nodes:
            volume = source if isinstance(source, Volume) else None
            noun = "path" if view.host_path and not volume else "volume"
            self.nodes[key] = node = Node(
                stack.id(noun, _name(view)),
                Kind.MOUNT,
                (_name(view),),
                noun,
                volume.span if volume else view.mount.span,
                stack.project.deployment,
                volume.labels if volume else {},
            )
            self.graph.add(node)
            self.shown[node] = view
            if view.place.root is Base.REPOSITORY and not view.mount.content and (path := _part_of_repository(view)):
                hidden = tuple("/".join(hole) for hole in view.holes)
                self.inventory.file_access.append(FileAccess(node, path, view.span, hidden))
        return self.nodes[key]

    def users(self, storage: Node, holding: Access) -> Iterator[Edge]:
        view = self.shown.get(storage)
        if view is None:
            return
        # Every project that mounts a place has a node for it, and all of those lead to the same containers.
        key = (view.place, view.holes, holding)
        if key not in self.bundles:
            edges = list(self.to_users(storage, holding, view))
            if len(edges) <= edge_sets.MOST_REPEATED_EDGES:
                yield from edges
                return
            self.bundles[key] = edge_sets.EdgeSet.of(edges)
        yield self.bundles[key].entrance(storage)

    def to_users(self, storage: Node, holding: Access, view: View) -> Iterator[Edge]:
        for user, shared in self.overlapping(view):
            if view.shows(shared) and user.shows(shared):
                yield from self.gains(storage, holding, user, shared)

    def overlapping(self, view: View) -> Iterator[tuple[View, Parts]]:
        """Each view that has a part in common with this one, and that part."""
        root, parts = view.place
        for depth in range(len(parts) + 1):
            if contains(parts[:depth], parts):
                yield from ((user, parts) for user in self.at.get(Place(root, parts[:depth]), ()))
        above_repository = bool(parts) and set(parts) == {".."}
        for user in self.below.get(Place(root, () if above_repository else parts), ()):
            if user.place.parts != parts and contains(parts, user.place.parts):
                yield user, user.place.parts

    def gains(self, storage: Node, holding: Access, user: View, shared: Parts) -> Iterator[Edge]:
        node, program, path = user.service.node, self.programs[user.service], user.inside_container(shared)
        where = (
            "which" if user.place.parts == self.shown[storage].place.parts else f"which overlaps `{_name(user)}`, which"
        )

        def edge(access: Access, does: str, *needs: Need, assuming: Assumption | None = user.assumption) -> Edge:
            why = f"{where} {node} {does}"
            found = Edge(
                source=storage,
                requires=holding,
                target=node,
                grants=access,
                via=Mechanism.MOUNT,
                why=why,
                span=user.span,
                assumes=assuming,
                needs=needs,
            )
            return replace(found, parts=folder(shared[len(user.place.parts) :]))

        working_dir = user.service.container.working_dir
        if holding is Access.WRITE:
            if self.host.runs_code_from(path, map(str, program.command), working_dir):
                yield edge(Access.CONTROL, "runs code from")
                return
            yield edge(Access.WRITE, "mounts too")
            if self.host.may_run_code_from(path, working_dir):
                yield edge(Access.CONTROL, "works in", assuming=assume(f"`{node.name}` runs code from `{path}`"))
            return
        if engine := self.services.engine(program):
            if self.host.holds_engine_socket(path):
                yield edge(Access.CONTROL, "keeps the socket of its engine in")
            if engine.certificates and contains(split(path), split(engine.certificates)):
                yield edge(Access.CONTROL, "keeps its client certificates in", Need(node, Access.REACH))
        # A single file has been searched for secrets, and what the other container only reads is not its data.
        if user.mount.content is None and not self.host.is_public(_name(user)):
            if user.writable is not Tristate.NO:
                yield edge(Access.READ, "keeps data in")
            elif self.host.may_hold_secrets(_name(user)):
                yield edge(Access.CREDENTIAL, "reads too", assuming=assume(f"`{_name(user)}` holds a credential"))


def _part_of_repository(view: View) -> str | None:
    parts = view.place.parts
    return "." if set(parts) == {".."} else repository_path(view.host_path) and ("/".join(parts) or ".")
