"""Where each container sees files of the repository: through its mounts, and below those in its image."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial

from analyzer.model.facts.docker import Base, Volume
from analyzer.model.inventory import Inventory
from analyzer.model.placed_files import FilePlaces, PlacedFile
from analyzer.platforms.docker.places import View, contains, split, views
from analyzer.platforms.docker.stacks import Service


def place_files(services: Iterable[Service], inventory: Inventory) -> None:
    for service in services:
        if service.container.image_files or _bound(service):
            inventory.file_places[service.node] = partial(_places_in, service)


def _bound(service: Service) -> list[View]:
    """The mounts that show a part of the repository."""
    return [view for view in views(service) if view.place.root is Base.REPOSITORY]


def _places_in(service: Service) -> FilePlaces:
    container, bound = service.container, _bound(service)
    # A new volume is filled from the image, so it hides nothing.
    hiding = [mount for mount in container.mounts if mount.tmpfs or not isinstance(mount.source, Volume | None)]
    covered = [split(each.target) for each in hiding] + [split(use.target) for use in container.blobs]

    def places(path: str) -> list[PlacedFile]:
        built_in = container.image_files(path) if container.image_files else []
        shown = [placed for placed in built_in if not any(contains(above, split(placed.at)) for above in covered)]
        return [*shown, *(_mounted(view, path) for view in bound if _shows(view, path))]

    return places


def _shows(view: View, path: str) -> bool:
    return ".." not in view.place.parts and contains(view.place.parts, split(path)) and view.shows(split(path))


def _mounted(view: View, path: str) -> PlacedFile:
    return PlacedFile(path, view.inside_container(split(path)), view.span, mounted=True, assumption=view.assumption)
