"""Keeps Docker projects apart that are said to run on different hosts."""

from __future__ import annotations

from analyzer.model.diagnostics import Diagnostics
from analyzer.model.facts import Facts
from analyzer.model.facts.docker import Container, Network, Project, Volume
from analyzer.model.keys import Stable
from analyzer.model.structs import replace
from analyzer.model.values import SymbolicString


def part_hosts(facts: Facts, diagnostics: Diagnostics) -> None:
    """A network or volume joins the projects that name it, so on a second host one of that name gets another."""
    first: dict[tuple[type, SymbolicString], str] = {}
    for project in facts.take(Project):
        used: list[Network | Volume] = [*project.networks, *project.volumes]
        host = project.host
        clashing = [each for each in used if host and first.setdefault((type(each), each.name), host) != host]
        facts.add([_renamed(project, clashing) if clashing else project])


def _renamed(project: Project, clashing: list[Network | Volume]) -> Project:
    where = Stable(f" on {project.host}")
    networks = {
        each: replace(each, name=SymbolicString.of(each.name, where)) for each in clashing if isinstance(each, Network)
    }
    volumes = {
        each: replace(each, name=SymbolicString.of(each.name, where)) for each in clashing if isinstance(each, Volume)
    }

    def moved(container: Container) -> Container:
        return replace(
            container,
            networks=tuple(
                replace(each, network=networks.get(each.network, each.network)) for each in container.networks
            ),
            mounts=tuple(
                replace(each, source=volumes.get(each.source, each.source)) if isinstance(each.source, Volume) else each
                for each in container.mounts
            ),
        )

    return replace(
        project,
        containers=tuple(map(moved, project.containers)),
        networks=tuple(networks.get(each, each) for each in project.networks),
        volumes=tuple(volumes.get(each, each) for each in project.volumes),
    )
