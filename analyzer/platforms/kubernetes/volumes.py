"""Where the data of each mount really lies, by way of claims, volumes and sub-paths."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from msgspec import Struct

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


class Volumes:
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
        for template in workload.root.at(workload.kind.claims).items() if workload.kind.claims else ():
            name = f"{template.at('metadata.name').string()}-{workload.name}"
            key = (workload.namespace, name)
            self.claims.setdefault(key, replace(self._bound(key, template, template.span), owner=workload.node))

    def uses(self, workload: Workload) -> Iterator[Use]:
        for container in workload.pod.exposed:
            for mount in container.mounts:
                if source := self._source(workload, mount):
                    place = source.place.inside(_sub_path(workload, container, mount))
                    span = (mount.volume or mount.field).span
                    at = mount.field["mountPath"].string()
                    yield Use(workload, source, place, at, mount.writable & source.writable, span, container.assumption)
            listed = container.inline and workload.kind.host_paths
            for item in container.field[workload.kind.host_paths].items() if listed else ():
                source = _on_node(item["hostPath"])
                yield Use(
                    workload,
                    source,
                    source.place,
                    item["mountPath"].string(),
                    ~item["readOnly"].truth(),
                    item.span,
                    None,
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
        found = [
            volume
            for volume in self._free.get(wanted.string(), ())
            if selector.matches(volume.at("metadata.labels").text_map()) is not Tristate.NO
        ]
        if len(found) != 1:
            return None
        self._free[wanted.string()].remove(found[0])
        return found[0]

    def _spelled_out(self, volume: Field) -> Source | None:
        for key in ("hostPath", "local"):
            if volume[key].present:
                return _on_node(volume[key]["path"])
        for row in self._objects.table["shared_volumes"]:
            source = volume[row["source"]]
            if source.present and (place := self._place(row, source)):
                name = ":".join((place.store[-1], place.path) if place.parts else place.store[-1:])
                return Source(
                    place, row["source"], ("", name), row["noun"], source.span, None, ~source["readOnly"].truth()
                )
        return None

    def _place(self, row: dict[str, Any], source: Field) -> Place | None:
        store = tuple(source[key].string() for key in row["store"])
        path = source[row["path"]].string() if "path" in row else ""
        label = row["source"]
        drivers: list[dict[str, Any]] = self._objects.table["csi_drivers"]
        driver = next((each for each in drivers if each["driver"] == store[0]), {})
        attributes = source["volumeAttributes"]
        if driver.get("handle_has_path"):
            # An access point, the third part, is some folder of the file system.
            name, path, point = [*store[1].split(":"), "", ""][:3]
            store, path = (store[0], name), f"{point}/{path}"
        elif driver and all(named := tuple(attributes[key].string() for key in driver["store"])):
            store, label = named, driver.get("source", driver["driver"])
            path = "/".join(attributes[key].string() for key in driver.get("path", ()))
        elif driver.get("handle_is_store"):
            store, label = store[1:], driver["driver"]
        return Place((label, *store)).inside(path) if all(store) else None


def _on_node(path: Field) -> Source:
    # A path that is not known gets a folder of its own rather than the root.
    place = Place(NODE_DISK).inside(path.string("${path}"))
    return Source(place, "hostPath", ("", place.path), "node folder", path.span)


def _sub_path(workload: Workload, container: Container, mount: Mount) -> str:
    """A variable in `subPathExpr` that has no literal value, such as the pod's name, differs between workloads."""
    expression = mount.field["subPathExpr"].string()
    if not expression:
        return mount.field["subPath"].string()
    listed = container.field["env"]
    values = {item["name"].string(): item["value"].string() for item in ([] if listed.is_mapping else listed.items())}
    return re.sub(r"\$\(([^()]+)\)", lambda match: values.get(match[1]) or f"{match[0]}@{workload.name}", expression)
