"""Keeps Docker projects apart that are said to run on different hosts."""

from __future__ import annotations

from analyzer.model.diagnostics import Diagnostics
from analyzer.model.facts import Facts
from analyzer.model.facts.docker import Container, Network, Project, Volume
from analyzer.model.keys import Stable
from analyzer.model.structs import replace
from analyzer.model.values import SymbolicString


def part_hosts(facts: Facts, diagnostics: Diagnostics) -> None:
    """Rename the networks and volumes whose name another host has too, since one name would tie their projects."""
    first: dict[tuple[type, SymbolicString], str] = {}
    for project in facts.take(Project):
        used: list[Network | Volume] = [*project.networks, *project.volumes]
        host = project.host
        clashing = [
            resource for resource in used if host and first.setdefault((type(resource), resource.name), host) != host
        ]
        facts.add([_renamed(project, clashing) if clashing else project])


def _renamed(project: Project, clashing: list[Network | Volume]) -> Project:
    where = Stable(f" on {project.host}")
    networks: dict[Network, Network] = {}
    volumes: dict[Volume, Volume] = {}
    for resource in clashing:
        name = SymbolicString.of(resource.name, where)
        if isinstance(resource, Network):
            networks[resource] = replace(resource, name=name)
        else:
            volumes[resource] = replace(resource, name=name)
    return replace(
        project,
        containers=tuple(_moved(container, networks, volumes) for container in project.containers),
        networks=tuple(networks.get(network, network) for network in project.networks),
        volumes=tuple(volumes.get(volume, volume) for volume in project.volumes),
    )


def _moved(container: Container, networks: dict[Network, Network], volumes: dict[Volume, Volume]) -> Container:
    attachments = (
        replace(attachment, network=networks.get(attachment.network, attachment.network))
        for attachment in container.networks
    )
    mounts = (
        replace(mount, source=volumes.get(mount.source, mount.source)) if isinstance(mount.source, Volume) else mount
        for mount in container.mounts
    )
    return replace(container, networks=tuple(attachments), mounts=tuple(mounts))
