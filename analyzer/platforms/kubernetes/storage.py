"""Storage that pods share: a write leads to whoever mounts it, and a read to whoever keeps data there."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator

from analyzer.catalog.host import Host
from analyzer.model.assumptions import if_maybe
from analyzer.model.edges import Access, Cause, Edge, Mechanism
from analyzer.model.edits import Action, Edit
from analyzer.model.nodes import Kind, Node
from analyzer.model.parts import folder
from analyzer.model.spans import Span
from analyzer.model.values import Tristate
from analyzer.platforms.kubernetes.objects import Key, Objects
from analyzer.platforms.kubernetes.pools import Pools
from analyzer.platforms.kubernetes.volumes import Place, Source, Use


def mount_cause(use: Use, advice: str) -> Cause:
    """A mount as a cause. Its edits remove the volume, and every mount of it in the pod."""
    name = use.source.key[1]
    mounts = (mount for container in use.workload.pod.containers for mount in container.mounts)
    spans = (use.span, *(mount.field.span for mount in mounts if mount.volume and mount.volume.span == use.span))
    edits = tuple(Edit(Action.REMOVE, span) for span in spans)
    return Cause(f"mount:{use.source.kind}/{name}", f"its mount of {use.source.noun} `{name}`", use.span, advice, edits)


class Storage:
    """The nodes for claims and shared folders, and the edges between those and the pods that mount them."""

    def __init__(self, objects: Objects, pools: Pools, claims: Iterable[Source], uses: Iterable[Use]) -> None:
        self._objects = objects
        self._pools = pools
        self._host = objects.catalog.view(Host)
        self._nodes: dict[tuple[str, Key, Place, Node | None], Node] = {}
        self._places: dict[Node, tuple[Place, Node | None]] = {}
        # Each use under its own place, and under every place that contains it.
        self._at: defaultdict[Place, list[Use]] = defaultdict(list)
        self._below: defaultdict[Place, list[Use]] = defaultdict(list)
        self.claims: list[tuple[Key, Node, Span]] = [
            (claim.key, self._node(claim, claim.place, None), claim.span) for claim in claims
        ]
        for use in uses:
            if use.can_hold_data(self._host):
                self._add(use)
        objects.graph.attach(self._users)

    def _add(self, use: Use) -> None:
        self._at[use.place].append(use)
        for depth in range(len(use.place.parts)):
            self._below[Place(use.place.store, use.place.parts[:depth])].append(use)
        if self._is_system_folder(use):
            return
        host = self._pools.host_of(use.workload) if use.source.kind == "hostPath" else None
        node = self._node(use.source, use.place, host)
        cause = mount_cause(use, "remove this mount, or give the sandbox storage of its own")
        for access, allowed in ((Access.READ, Tristate.YES), (Access.WRITE, use.writable)):
            if allowed is not Tristate.NO:
                why = f"mounts {node}" + (" writable" if access is Access.WRITE else "")
                assumption = use.assumption or if_maybe(allowed, "the mount is not read-only")
                self._objects.graph.connect(
                    Edge(
                        source=use.workload.node,
                        requires=Access.CONTROL,
                        target=node,
                        grants=access,
                        via=Mechanism.MOUNT,
                        why=why,
                        span=use.span,
                        cause=cause,
                        assumes=assumption,
                    )
                )

    def _is_system_folder(self, use: Use) -> bool:
        """Agents mount `/` to watch the node: that is an escape, and does not make all that lies below it theirs."""
        path = use.host_path
        return path is not None and (self._host.read_exposes_containers(path) or self._host.read_exposes_host(path))

    def _node(self, source: Source, place: Place, host: Node | None) -> Node:
        key = (source.kind, source.key, place, host)
        if key not in self._nodes:
            node = self._objects.node(Kind.MOUNT, source.kind, source.key, source.noun, source.declared)
            node.parent = source.owner or node.parent
            if part := "/".join(place.parts[len(source.place.parts) :]):
                # A folder is in the zone of those who use it, whichever namespace the claim is in.
                node.parent = source.owner
                node.id, node.noun = f"{node.id}#{part}", f"folder `{part}` of {source.noun}"
            self._nodes[key] = node
            self._places[node] = (place, host)
        return self._nodes[key]

    def _overlapping(self, place: Place) -> Iterator[Use]:
        for depth in range(len(place.parts) + 1):
            yield from self._at.get(Place(place.store, place.parts[:depth]), ())
        yield from self._below.get(place, ())

    def _users(self, storage: Node, held: Access) -> Iterator[Edge]:
        """The edges from storage to the pods that mount any part of it."""
        if storage not in self._places:
            return
        place, host = self._places[storage]
        for use in self._overlapping(place):
            together = self._pools.runs_on(use.workload, host) if host else Tristate.YES
            if together is Tristate.NO or self._is_system_folder(use):
                continue
            if held is Access.WRITE:
                access, does = (
                    (Access.CONTROL, "runs code from") if self._runs_code_from(use) else (Access.WRITE, "mounts too")
                )
            elif use.writable is not Tristate.NO:
                access, does = Access.READ, "keeps data in"
            else:
                continue
            same = use.source.key[1] == storage.name
            where = "which" if same else f"which overlaps {use.source.noun} `{use.source.key[1]}`, which"
            assumption = if_maybe(together, "both pods run on one node")
            user = use.workload.node
            why, parts = f"{where} {user} {does}", folder(place.parts[len(use.place.parts) :])
            yield Edge(
                source=storage,
                requires=held,
                target=user,
                grants=access,
                via=Mechanism.MOUNT,
                why=why,
                span=use.span,
                assumes=assumption,
                parts=parts,
            )

    def _runs_code_from(self, use: Use) -> bool:
        fields = (container.field[key] for container in use.workload.pod.containers for key in ("command", "args"))
        return bool(use.at) and self._host.runs_code_from(
            use.at, [word for field in fields for word in field.strings()]
        )
