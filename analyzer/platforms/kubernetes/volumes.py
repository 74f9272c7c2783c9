"""Where the data of each mount really lies, by way of claims, volumes and sub-paths."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from msgspec import Struct

from analyzer.catalog.host import Host
from analyzer.catalog.kubernetes import CsiDriver, SharedVolume
from analyzer.model.assumptions import Assumption
from analyzer.model.diagnostics import BlindSpot, Code
from analyzer.model.nodes import Node
from analyzer.model.spans import Span
from analyzer.model.structs import replace
from analyzer.model.values import Tristate
from analyzer.platforms.kubernetes.fields import Field
from analyzer.platforms.kubernetes.objects import Key, Objects
from analyzer.platforms.kubernetes.podspec import Container, Mount
from analyzer.platforms.kubernetes.selectors import read_selector
from analyzer.platforms.kubernetes.workloads import Workload

CLAIM = "PersistentVolumeClaim"
NODE_DISK = ("hostPath",)


class Place(NamedTuple):
    """A folder of some storage. Two places overlap if they have one `store` and one path starts the other."""

    store: tuple[str, ...]
    parts: tuple[str, ...] = ()

    def inside(self, path: str) -> Place:
        below = posixpath.normpath(f"/{path}").split("/")
        return Place(self.store, (*self.parts, *filter(None, below)))

    @property
    def path(self) -> str:
        return "/" + "/".join(self.parts)


class Source(Struct, frozen=True):
    """A claim, or a volume that a pod spells out. `kind` and `key` name it, and `span` is where its place is set.

    `owner` is the workload whose claim template it is made from.
    """

    place: Place
    kind: str
    key: Key
    noun: str
    span: Span
    declared: Field | None = None
    writable: Tristate = Tristate.YES
    owner: Node | None = None


class Use(Struct, frozen=True, eq=False):
    """One mount by one container. `place` is the part of `source` that it sees, and `at` its mount point."""

    workload: Workload
    source: Source
    place: Place
    at: str
    writable: Tristate
    span: Span
    assumption: Assumption | None

    @property
    def host_path(self) -> str | None:
        return self.place.path if self.place.store == NODE_DISK else None

    def can_hold_data(self, host: Host) -> bool:
        """Whether it is storage at all, unlike the engine's socket or a harmless file such as the node's clock."""
        path = self.host_path
        return path is None or not (host.is_harmless(path) or host.is_engine_socket(path))


class Volumes:
    """A cluster's claims, each bound to its volume, and what each workload mounts."""

    def __init__(self, objects: Objects, workloads: Iterable[Workload]) -> None:
        self._objects = objects
        self._reserved: dict[Key, Field] = {}
        self._free: dict[str, list[Field]] = {}
        named = {claim.at("spec.volumeName").string() for claim in objects.of_kind("", CLAIM)}
        for volume in objects.of_kind("", "PersistentVolume"):
            if (reference := volume.at("spec.claimRef")).present:
                self._reserved[reference["namespace"].string(), reference["name"].string()] = volume
            elif volume.resource.name not in named:
                self._free.setdefault(volume.at("spec.storageClassName").string(), []).append(volume)
        self.claims: dict[Key, Source] = {}
        for root in objects.of_kind("", CLAIM):
            self._claim((root.resource.namespace, root.resource.name), root.span)
        for workload in workloads:
            self._add_templates(workload)

    def _add_templates(self, workload: Workload) -> None:
        """A controller names the claim that it makes from a template TEMPLATE-OBJECT, with any ordinal after that."""
        if not workload.kind.claims:
            return
        for template in workload.root.at(workload.kind.claims).items():
            name = f"{template.at('metadata.name').string()}-{workload.name}"
            key = (workload.namespace, name)
            self.claims.setdefault(key, replace(self._bound(key, template, template.span), owner=workload.node))

    def uses(self, workload: Workload) -> Iterator[Use]:
        """The mounts of a workload whose data lies outside its pods."""
        for container in workload.pod.exposed:
            for mount in container.mounts:
                if source := self._source(workload, mount):
                    yield Use(
                        workload=workload,
                        source=source,
                        place=source.place.inside(_sub_path(workload, container, mount)),
                        at=mount.field["mountPath"].string(),
                        writable=mount.writable & source.writable,
                        span=(mount.volume or mount.field).span,
                        assumption=container.assumption,
                    )
            if container.inline and workload.kind.host_paths:
                for item in container.field[workload.kind.host_paths].items():
                    source = _on_node(item["hostPath"])
                    yield Use(
                        workload=workload,
                        source=source,
                        place=source.place,
                        at=item["mountPath"].string(),
                        writable=~item["readOnly"].truth(),
                        span=item.span,
                        assumption=None,
                    )

    def _source(self, workload: Workload, mount: Mount) -> Source | None:
        if mount.volume is None:
            return self.claims.get((workload.namespace, f"{mount.name}-{workload.name}"))
        reference = mount.volume["persistentVolumeClaim"]
        name = reference["claimName"]
        if not name.string():
            return self._spelled_out(mount.volume)
        if name.unknown:
            message = f"{workload.node} mounts a claim whose name is not known, so who shares it is not known either"
            self._objects.inventory.blind_spots.append(BlindSpot(workload.node, Code.UNKNOWN_VALUE, message, name.span))
        claim = self._claim((workload.namespace, name.string()), name.span)
        return replace(claim, writable=claim.writable & ~reference["readOnly"].truth())

    def _claim(self, key: Key, span: Span) -> Source:
        declared = self._objects.find("", CLAIM, *key)
        made = self.claims.get((key[0], re.sub(r"-\d+$", "", key[1])))
        if not declared and made and made.owner:
            return made
        if key not in self.claims:
            self.claims[key] = self._bound(key, declared, span)
        return self.claims[key]

    def _bound(self, key: Key, declared: Field | None, span: Span) -> Source:
        claim = Source(Place((CLAIM, *key)), CLAIM, key, "claim", span, declared)
        name = declared.at("spec.volumeName").string() if declared else ""
        volume = self._objects.find("", "PersistentVolume", "", name) if name else self._reserved.get(key)
        volume = volume or (self._matching(declared) if declared and not name else None)
        if volume and (source := self._spelled_out(volume["spec"])):
            return replace(claim, place=source.place, span=source.span, writable=source.writable)
        return claim

    def _matching(self, claim: Field) -> Field | None:
        """The one free volume of the claim's class that its selector accepts, if there is just one. It binds once."""
        wanted, selector = claim.at("spec.storageClassName"), read_selector(claim.at("spec.selector"))
        if not wanted.present and selector.empty:
            return None
        accepted = [
            volume
            for volume in self._free.get(wanted.string(), ())
            if selector.matches(volume.at("metadata.labels").text_map()) is not Tristate.NO
        ]
        if len(accepted) != 1:
            return None
        self._free[wanted.string()].remove(accepted[0])
        return accepted[0]

    def _spelled_out(self, volume: Field) -> Source | None:
        for key in ("hostPath", "local"):
            if volume[key].present:
                return _on_node(volume[key]["path"])
        for row in self._objects.table.shared_volumes:
            source = volume[row.source]
            if source.present and (place := self._place(row, source)):
                name = ":".join((place.store[-1], place.path) if place.parts else place.store[-1:])
                return Source(
                    place, row.source, ("", name), row.noun, source.span, writable=~source["readOnly"].truth()
                )
        return None

    def _place(self, row: SharedVolume, source: Field) -> Place | None:
        """Where the data of a network volume lies, if the fields that name its store are all given."""
        store = tuple(source[key].string() for key in row.store)
        path = "" if row.path is None else source[row.path].string()
        attributes = source["volumeAttributes"]
        place = Place((row.source, *store)).inside(path)
        for driver in self._objects.table.csi_drivers:
            if driver.driver == store[0]:
                place = _csi_place(driver, attributes, place)
                break
        return place if all(place.store[1:]) else None


def _csi_place(driver: CsiDriver, attributes: Field, written: Place) -> Place:
    """Where a known driver keeps a volume. The store of `written` is the volume's type, its driver and its handle."""
    volume_type, _, *handle = written.store
    if driver.handle_has_path:
        # An access point, the third part, is some folder of the file system.
        name, path, access_point = [*handle[0].split(":"), "", ""][:3]
        return Place((volume_type, driver.driver, name)).inside(f"{access_point}/{path}")
    store = tuple(attributes[key].string() for key in driver.store)
    if store and all(store):
        path = "/".join(attributes[key].string() for key in driver.path)
        return Place((driver.source or driver.driver, *store)).inside(path)
    return Place((driver.driver, *handle), written.parts) if driver.handle_is_store else written


def _on_node(path: Field) -> Source:
    # A path that is not known gets a folder of its own rather than the root.
    place = Place(NODE_DISK).inside(path.string("${path}"))
    return Source(place, "hostPath", ("", place.path), "node folder", path.span)


def _sub_path(workload: Workload, container: Container, mount: Mount) -> str:
    """A variable in `subPathExpr` that has no literal value, such as the pod's name, differs between workloads."""
    expression = mount.field["subPathExpr"].string()
    if not expression:
        return mount.field["subPath"].string()
    variables = [] if container.field["env"].is_mapping else container.field["env"].items()
    values = {variable["name"].string(): variable["value"].string() for variable in variables}
    return re.sub(r"\$\(([^()]+)\)", lambda match: values.get(match[1]) or f"{match[0]}@{workload.name}", expression)
