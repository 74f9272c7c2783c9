"""The evidence, in its Compose service and its Dockerfile, that a container is a sandbox."""

from __future__ import annotations

import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from analyzer.catalog import Catalog, image_name
from analyzer.catalog.host import Host
from analyzer.catalog.sandboxes import Signals
from analyzer.catalog.services import Services
from analyzer.model.evidence import Indicator
from analyzer.model.facts.docker import Build, Container, HostPath
from analyzer.model.values import Tristate

_COMMENT = re.compile(r"^[ \t]*+#.*", re.MULTILINE)


def indicators_of(containers: Sequence[Container], catalog: Catalog) -> dict[str, tuple[Indicator, ...]]:
    """The evidence for each service, by name. What several of a project have in common singles out none of them."""
    signals = catalog.view(Signals)
    builds = Counter(container.build.names for container in containers if container.build)
    strong_words = {container.name: _word_in_container_name(container, catalog) for container in containers}
    word_counts = Counter(strong_words.values())
    hardened = [container for container in containers if _drops_capabilities(container)]

    def indicators(container: Container) -> Iterator[Indicator]:
        yield from container.indicators
        yield from _from_grants(container, catalog)
        yield from _from_service(container)
        yield from _from_machine(container, signals)
        if container.build:
            yield from _from_build(container.build, signals, alone=builds[container.build.names] == 1)
        if (word := strong_words[container.name]) and word_counts[word] == 1:
            yield Indicator("container-name", word)
        if hardened == [container] and len(containers) > 1:
            yield Indicator("hardened")

    return {container.name: tuple(indicators(container)) for container in containers}


def scripts_of(container: Container) -> tuple[str, ...]:
    """What its Dockerfile starts from and runs, and the mounted scripts that its command names."""
    command = _command(container)
    started = (str(mount.content) for mount in container.mounts if mount.content and _is_script(mount.target, command))
    built = (container.build.base, *container.build.scripts) if container.build else ()
    return (*built, *(_COMMENT.sub("", script) for script in started))


def only_pulls_an_image(container: Container, catalog: Catalog) -> bool:
    """Whether a service is a placeholder, whose real sandboxes are started with settings that no file shows."""
    signals = catalog.view(Signals)
    return bool(
        container.replicas == 0
        or signals.only_exits(_command(container))
        or (container.profiles and set(container.profiles) <= signals.table.placeholder_profiles)
    )


def _command(container: Container) -> str:
    return " ".join(map(str, container.command.value)) if container.command else ""


def _is_script(path: str, command: str) -> bool:
    return path.endswith(".sh") and posixpath.basename(path) in command


def _word_in_container_name(container: Container, catalog: Catalog) -> str | None:
    """The word that speaks of a sandbox. In the name of a store or a helper it is only the project's."""
    signals, name, image = catalog.view(Signals), str(container.container_name or ""), str(container.image or "")
    is_helper = signals.names_helper(name) or signals.table.helper_images.match(image_name(image))
    return None if is_helper or catalog.view(Services).is_store_image(image) else signals.strong_word(name)


def _from_grants(container: Container, catalog: Catalog) -> Iterator[Indicator]:
    sources = (str(mount.source) for mount in container.mounts if isinstance(mount.source, HostPath))
    has_api_socket = container.api_socket and container.api_socket.value is Tristate.YES
    if has_api_socket or any(map(catalog.view(Host).is_engine_socket, sources)):
        yield Indicator("engine-socket")
    if container.privileged and container.privileged.value is Tristate.YES:
        yield Indicator("privileged")
    grants = (*container.cap_add, *container.devices, *container.security_options)
    yield from catalog.view(Signals).nesting(str(grant.value) for grant in grants)


def _from_service(container: Container) -> Iterator[Indicator]:
    if container.models:
        yield Indicator("given-model")
    if container.network_mode and container.network_mode.value.literal == "none":
        yield Indicator("no-network")
    if container.interactive:
        yield Indicator("terminal")
    if "pids" in container.limits and _drops_capabilities(container):
        yield Indicator("confined")
    if container.published:
        yield Indicator("port")


def _from_machine(container: Container, signals: Signals) -> Iterator[Indicator]:
    """The signs that a container has its privileges to serve the machine."""
    devices = (str(device.value) for device in container.devices)
    yield from (Indicator("device", device) for device in devices if signals.table.hardware_devices.match(device))
    viewed = (mount.source for mount in container.mounts if mount.read_only is Tristate.YES)
    sees_files = any(isinstance(source, HostPath) and str(source) == "/" for source in viewed)
    if sees_files and container.pid and container.pid.value.literal == "host":
        yield Indicator("watches-host")


def _drops_capabilities(container: Container) -> bool:
    return any(str(dropped.value).upper() == "ALL" for dropped in container.cap_drop)


def _from_build(build: Build, signals: Signals, alone: bool) -> Iterator[Indicator]:
    yield from (Indicator("known-base", row.name) for row in signals.image_rows(build.base) if not row.is_conditional)
    if not alone:
        yield Indicator("shared-build")
    elif not any(map(signals.names_helper, build.names)):
        yield from (Indicator("build-name", part) for part in build.names if signals.strong_word(part))
        yield from (Indicator("weak-origin", word) for word in map(signals.weak_word, build.names) if word)
