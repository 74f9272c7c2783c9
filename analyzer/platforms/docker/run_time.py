"""Adds to each project the containers that are started at run time, by a launcher's settings or by description."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from analyzer.catalog import Catalog, image_name
from analyzer.catalog.host import Host
from analyzer.catalog.run_time import Launch, RunTimeSigns, Setting, Topic
from analyzer.model.diagnostics import Code, Diagnostics
from analyzer.model.evidence import Indicator
from analyzer.model.facts.docker import Container, HostPath, Located, Project
from analyzer.model.facts.run_time import DescribedContainer, started_by
from analyzer.model.structs import replace
from analyzer.model.values import SymbolicString, Tristate
from analyzer.platforms.docker.indicators import only_pulls_an_image


def with_started(
    projects: Sequence[Project], described: Sequence[DescribedContainer], catalog: Catalog, diagnostics: Diagnostics
) -> Iterator[Project]:
    """The projects with those containers. A description takes the place of what the launchers' settings show."""
    homes = {description: _homes(description, projects, catalog) for description in described}
    for project in projects:
        started = [_described(description, project) for description in described if project in homes[description]]
        revealed = _revealed(project, catalog, diagnostics, is_described=bool(started))
        names = {container.name for container in project.containers}
        for container in started:
            if container.name in names:
                message = f"a service is already named `{container.name}`; give this run-time sandbox another name"
                diagnostics.error(message, container.span)
        added = [container for container in (*started, *revealed) if container.name not in names]
        yield replace(project, containers=(*project.containers, *added)) if added else project


def _homes(description: DescribedContainer, projects: Sequence[Project], catalog: Catalog) -> Sequence[Project]:
    """The projects that have the described network; failing that those with a launcher, or else the first."""
    network = SymbolicString.of(description.network)
    with_network = [project for project in projects if _network_name(project, network)]
    with_launcher = [project for project in projects if any(_has_engine(each, catalog) for each in project.containers)]
    return with_network or with_launcher or projects[:1]


def _network_name(project: Project, given: SymbolicString) -> SymbolicString | None:
    """The name on the engine of the project's network that has this name there, or this key in the project."""
    named = (network for network in project.networks if given == network.name or str(given) == network.key)
    return next((network.name for network in named), None)


def _described(description: DescribedContainer, project: Project) -> Container:
    network = SymbolicString.of(description.network)
    return Container(
        name=description.name,
        span=description.span,
        runtime=description.runtime,
        network_mode=Located(_network_name(project, network) or network, description.span),
        at_run_time=True,
    )


def _revealed(project: Project, catalog: Catalog, diagnostics: Diagnostics, is_described: bool) -> Iterator[Container]:
    for launcher in project.containers:
        launch = _launch(launcher, catalog)
        if launch is None or _is_declared(launch, launcher, project, catalog):
            continue
        container = _container(launch, launcher, project)
        if is_described and not container.privileged:
            continue
        if container.network_mode is None:
            diagnostics.blind_spot(
                Code.RUN_TIME_SANDBOX,
                f"service `{launcher.name}` starts sandboxes at run time, on a network that no setting names; "
                "describe them under `run_time_sandboxes` in sandpath.yaml",
                container.span,
            )
        yield container


def _has_engine(container: Container, catalog: Catalog) -> bool:
    """Whether a container can start others: it has an engine's socket or address."""
    paths = (str(mount.source) for mount in container.mounts if isinstance(mount.source, HostPath))
    return (
        any(map(catalog.view(Host).is_engine_socket, paths))
        or (container.api_socket is not None and container.api_socket.value is not Tristate.NO)
        or any(variable.name == "DOCKER_HOST" and variable.value.pieces for variable in container.environment)
    )


def _launch(container: Container, catalog: Catalog) -> Launch | None:
    if not _has_engine(container, catalog):
        return None
    settings = [Setting(variable.name, variable.value, variable.span) for variable in container.environment]
    return catalog.view(RunTimeSigns).launch(settings, images=[container.image] if container.image else [])


def _is_declared(launch: Launch, launcher: Container, project: Project, catalog: Catalog) -> bool:
    """Whether a placeholder already stands for the sandboxes: a service that only pulls their image."""
    image = launch.value(Topic.IMAGE)
    signs = catalog.view(RunTimeSigns)
    return any(
        signs.says_sandbox(f"{other.name} {other.image}")
        and (image is None or image_name(str(other.image)) == image_name(str(image)))
        for other in project.containers
        if other is not launcher and only_pulls_an_image(other, catalog)
    )


def _container(launch: Launch, launcher: Container, project: Project) -> Container:
    network, privileged = launch.settings.get(Topic.NETWORK), launch.settings.get(Topic.PRIVILEGED)
    is_privileged = Tristate.YES if launch.literal(Topic.PRIVILEGED) else Tristate.MAYBE
    reason = f"is started at run time by `{launcher.name}`, going by `{launch.evidence.name}`"
    return Container(
        name=started_by(launcher.name),
        span=launch.evidence.span,
        image=launch.value(Topic.IMAGE),
        profiles=launcher.profiles,
        runtime=launch.literal(Topic.RUNTIME),
        indicators=(Indicator("kind", reason),),
        network_mode=Located(_network_name(project, network.value) or network.value, network.span) if network else None,
        privileged=Located(is_privileged, privileged.span) if privileged and launch.may_be_privileged else None,
        at_run_time=True,
    )
