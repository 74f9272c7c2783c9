"""The evidence, in its Compose service and its Dockerfile, that a container is a sandbox."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from analyzer.catalog import Catalog
from analyzer.catalog.host import Host
from analyzer.catalog.sandboxes import SandboxesTable, Signals
from analyzer.model.evidence import Indicator
from analyzer.model.facts.docker import Container, HostPath
from analyzer.model.values import Tristate


def indicators_of(containers: Sequence[Container], catalog: Catalog) -> dict[str, tuple[Indicator, ...]]:
    """The evidence for each service, by name. What several of a project have in common singles out none of them."""
    signals = catalog.view(Signals)
    builds = Counter(container.build.names for container in containers if container.build)
    strong_words = {
        container.name: signals.strong_word(str(container.container_name or "")) for container in containers
    }
    word_counts = Counter(strong_words.values())

    def indicators(container: Container) -> Iterator[Indicator]:
        yield from container.indicators
        yield from _from_service(container, catalog.view(Host))
        if container.build:
            yield from _from_build(container, signals, alone=builds[container.build.names] == 1)
        word = strong_words[container.name]
        if word and word_counts[word] == 1 and not signals.names_helper(str(container.container_name)):
            yield Indicator("container-name", word)

    return {container.name: tuple(indicators(container)) for container in containers}


def only_pulls_an_image(container: Container, catalog: Catalog) -> bool:
    """Whether a service is a placeholder, whose real sandboxes are started with settings that no file shows."""
    table = catalog.read(SandboxesTable)
    command = " ".join(map(str, container.command.value)) if container.command else ""
    return bool(
        container.replicas == 0
        or table.placeholder_commands.match(command.replace('"', "").replace("'", ""))
        or (container.profiles and set(container.profiles) <= table.placeholder_profiles)
    )


def _from_service(container: Container, host: Host) -> Iterator[Indicator]:
    if container.models:
        yield Indicator("model")
    if _mounts_engine_socket(container, host):
        yield Indicator("engine-socket")
    if container.network_mode and container.network_mode.value.literal == "none":
        yield Indicator("no-network")
    if container.privileged and container.privileged.value is Tristate.YES:
        yield Indicator("privileged")
    if container.interactive:
        yield Indicator("terminal")
    if _is_confined(container):
        yield Indicator("confined")


def _mounts_engine_socket(container: Container, host: Host) -> bool:
    sources = (mount.source for mount in container.mounts)
    return any(isinstance(source, HostPath) and host.is_engine_socket(str(source)) for source in sources)


def _is_confined(container: Container) -> bool:
    return "pids" in container.limits and any(str(dropped.value).upper() == "ALL" for dropped in container.cap_drop)


def _from_build(container: Container, signals: Signals, alone: bool) -> Iterator[Indicator]:
    """An application may have an agent in its image too, but it serves a port and is given no terminal."""
    build = container.build
    if build is None:
        return
    if name := signals.installed_by(build.scripts):
        strong = container.interactive or (alone and not container.published)
        yield Indicator("installs" if strong else "shared-build", name)
    for row in signals.image_rows(build.base):
        if not row.is_conditional:
            yield Indicator("known-base" if alone else "shared-build", row.name)
    if not any(map(signals.names_helper, build.names)):
        for part in build.names:
            if alone and signals.strong_word(part):
                yield Indicator("build-name", part)
